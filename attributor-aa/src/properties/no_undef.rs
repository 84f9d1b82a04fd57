//! Which values are neither undef nor poison.
//!
//! A value is defined if it is computed from defined ones by an operation that makes no poison, or if
//! it is accessed, called, branched on or passed as `noundef`. An attribute such as `nonnull` makes a
//! wrong value poison, so nothing is carried past one.

use attributor_core::Holds;
use attributor_ir::{
    AttrFlags, AttrSet, BinaryOp, Call, CastOp, ConstKind, Func, InstData, InstFlags, IrAttribute,
    Module, Opcode, Type, TypeData, Value,
};

use super::{Boundary, CertainUse, Offset, UseKind, ValueAt, ValueProperty};
use crate::FunctionFacts;

/// LangRef, "Parameter Attributes": `dereferenceable` implies `noundef`.
const DEFINED: AttrFlags = AttrFlags::NO_UNDEF.union(AttrFlags::DEREFERENCEABLE);

/// The flags of an instruction that cannot make its result poison.
const HARMLESS: InstFlags = InstFlags::TAIL
    .union(InstFlags::MUSTTAIL)
    .union(InstFlags::NOTAIL)
    .union(InstFlags::NSZ)
    .union(InstFlags::CONTRACT);

/// The property behind `noundef`; LLVM's `AANoUndef`.
pub struct NoUndef;

impl ValueProperty for NoUndef {
    type State = Holds;
    const NAME: &'static str = "noundef";

    #[inline]
    fn applies(module: &Module, ty: Type) -> bool {
        use TypeData::{Label, Metadata, Other, Token, Void};
        !matches!(module.ty(ty), Void | Label | Metadata | Token | Other(_))
    }

    fn known(at: &ValueAt<'_>) -> Holds {
        Holds(match (at.constant(), at.inst().map(|inst| inst.opcode)) {
            (Some(constant), _) => is_defined(at.module(), constant),
            (_, Some(Opcode::Alloca | Opcode::Freeze)) => true,
            (_, Some(Opcode::Load)) => at.attachment("noundef").is_some(),
            _ => at.attributes().any(|attrs| attrs.has(DEFINED)),
        })
    }

    fn both(a: &Holds, b: &Holds) -> Holds {
        Holds(a.0 || b.0)
    }

    fn attribute(state: &Holds) -> Option<IrAttribute> {
        state.0.then_some(IrAttribute::Flags(AttrFlags::NO_UNDEF))
    }

    fn transfer(at: &ValueAt<'_>, operand: &mut dyn FnMut(usize) -> Holds) -> Option<Holds> {
        let inst: &InstData = at.inst()?;
        let has_poisoning_flag: bool = !HARMLESS.contains(inst.flags);
        match inst.opcode {
            Opcode::Call if !has_poisoning_flag && !at.is_call_that_poisons() && is_total(at) => {
                Some(Holds((0..at.operands().len() - 1).all(|index| operand(index).0)))
            }
            Opcode::Phi | Opcode::Call | Opcode::Invoke => {
                (has_poisoning_flag || at.is_call_that_poisons()).then_some(Holds(false))
            }
            _ if has_poisoning_flag || !only_passes_poison_on(at, inst.opcode) => {
                (inst.opcode == Opcode::Select).then_some(Holds(false))
            }
            _ => Some(Holds((0..at.operands().len()).all(|index| operand(index).0))),
        }
    }

    #[inline]
    fn implied_by(used: &CertainUse<'_>) -> Holds {
        Holds(match used.kind() {
            UseKind::Access => used.accessed_bytes() != Some(0),
            UseKind::Callee | UseKind::Condition => true,
            UseKind::Argument(_) => used.flags().intersects(DEFINED),
        })
    }

    #[inline]
    fn offset(at: &ValueAt<'_>) -> Option<Offset> {
        // Without flags, `transfer` knows more.
        (!at.inst()?.flags.is_empty()).then_some(Offset::UNKNOWN)
    }

    fn at_base(derived: &Holds, _: Offset) -> Holds {
        *derived
    }

    fn across(state: Holds, _: Boundary, attrs: &AttrSet) -> Holds {
        Holds(state.0 && !may_poison(attrs))
    }

    fn trusts_uses_in(module: &Module, func: Func) -> bool {
        !module.is_sanitized(func)
    }

    fn queried_values(_: FunctionFacts<'_>) -> Vec<Value> {
        Vec::new()
    }
}

/// Whether `attrs` turn some defined value into poison, without that being undefined behaviour.
pub(crate) fn may_poison(attrs: &AttrSet) -> bool {
    let limits = AttrFlags::NON_NULL | AttrFlags::ALIGN | AttrFlags::RANGE | AttrFlags::NO_FP_CLASS;
    attrs.has(limits) && !attrs.has(DEFINED)
}

fn is_defined(module: &Module, constant: &ConstKind) -> bool {
    use ConstKind::{Aggregate, Bytes, Global, Int, Literal, Null, Splat, Zero};
    let is_plain =
        |kind: &ConstKind| matches!(kind, Int(_) | Literal(_) | Null | Zero | Global(_) | Bytes(_));
    match constant {
        Aggregate(_) | Splat(_) => {
            constant.parts().iter().all(|&part| is_plain(&module.constant(part).kind))
        }
        _ => is_plain(constant),
    }
}

/// Whether the call `at` is of an intrinsic that has a result for all operands.
fn is_total(at: &ValueAt<'_>) -> bool {
    const TOTAL: &[&str] = &[
        "smin",
        "smax",
        "umin",
        "umax",
        "ctpop",
        "bswap",
        "bitreverse",
        "fshl",
        "fshr",
        "fabs",
        "copysign",
        "canonicalize",
        "sqrt",
        "fma",
        "fmuladd",
        "floor",
        "ceil",
        "trunc",
        "round",
        "roundeven",
        "rint",
        "nearbyint",
        "minnum",
        "maxnum",
        "minimum",
        "maximum",
    ];
    let Some(Value::Inst(inst)) = at.value() else { return false };
    let limits_argument =
        |call: Call<'_>| call.argument_attrs.iter().any(|&it| may_poison(at.module().attrs(it)));
    at.intrinsic_name().is_some_and(|name| TOTAL.contains(&name))
        && !at.function().body.call(inst).is_some_and(limits_argument)
}

/// Whether `at`, which has no flags, is defined if all its operands are.
fn only_passes_poison_on(at: &ValueAt<'_>, opcode: Opcode) -> bool {
    match opcode {
        Opcode::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) => {
            let amount = at.operand(1).and_then(|it| it.range()?.unsigned_bounds());
            let width = at.module().integer_width(at.ty());
            amount.zip(width).is_some_and(|((_, most), width)| most < width.into())
        }
        Opcode::Cast(op) => !matches!(op, CastOp::FpToSi | CastOp::FpToUi | CastOp::AddrSpaceCast),
        Opcode::Binary(_)
        | Opcode::Float(_)
        | Opcode::ICmp(_)
        | Opcode::FCmp(_)
        | Opcode::Select
        | Opcode::GetElementPtr
        | Opcode::ExtractValue
        | Opcode::InsertValue => true,
        _ => false,
    }
}
