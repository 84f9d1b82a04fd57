//! Which pointers are never null.
//!
//! A pointer is non-null if value analysis says so, if it is in bounds and past the start of an
//! object, or if it is accessed, called, or passed where null is undefined behaviour.

use attributor_core::Holds;
use attributor_ir::{
    AttrFlags, ConstKind, Detail, Func, Inst, InstFlags, IntPredicate, IrAttribute, Module, Opcode,
    Type, Value,
};

use super::certain_use::{CertainUse, UseKind};
use super::offset::Offset;
use super::property::ValueProperty;
use super::value_at::ValueAt;
use crate::FunctionFacts;
use crate::pointers::gep_offset;

/// The property behind `nonnull`; LLVM's `AANonNull`.
pub struct NonNull;

impl ValueProperty for NonNull {
    type State = Holds;
    const NAME: &'static str = "nonnull";

    #[inline]
    fn applies(module: &Module, ty: Type) -> bool {
        module.is_pointer(ty)
    }

    fn known(at: &ValueAt<'_>) -> Holds {
        Holds(at.is_non_null() || is_past_start(*at))
    }

    fn both(a: &Holds, b: &Holds) -> Holds {
        Holds(a.0 || b.0)
    }

    fn attribute(state: &Holds) -> Option<IrAttribute> {
        state.0.then_some(IrAttribute::Flags(AttrFlags::NON_NULL))
    }

    #[inline]
    fn implied_by(used: &CertainUse<'_>) -> Holds {
        if used.module().address_space(used.ty()) != Some(0) {
            return Holds(false);
        }
        Holds(match used.kind() {
            UseKind::Access => used.accessed_bytes() != Some(0),
            UseKind::Callee => true,
            UseKind::Condition => false,
            UseKind::Argument(_) => {
                let flags = used.flags();
                flags.contains(AttrFlags::NON_NULL | AttrFlags::NO_UNDEF)
                    || flags.contains(AttrFlags::DEREFERENCEABLE)
                    || used.accessed_bytes().is_some_and(|bytes| bytes > 0)
            }
        })
    }

    /// An in-bounds offset from null is null or poison, and from anything else is not null. How far
    /// it is does not matter.
    #[inline]
    fn offset(at: &ValueAt<'_>) -> Option<Offset> {
        let inst = at.inst()?;
        let is_in_bounds =
            inst.opcode != Opcode::GetElementPtr || inst.flags.contains(InstFlags::INBOUNDS);
        (is_in_bounds && at.module().address_space(inst.ty) == Some(0)).then_some(Offset::UNKNOWN)
    }

    fn at_offset(base: &Holds, _: Offset) -> Holds {
        *base
    }

    fn at_base(derived: &Holds, _: Offset) -> Holds {
        *derived
    }

    /// Using null must be undefined behaviour that nobody has asked to be told about.
    fn trusts_uses_in(module: &Module, func: Func) -> bool {
        !module.attrs(module.function(func).attrs).has(AttrFlags::NULL_POINTER_IS_VALID)
            && !module.is_sanitized(func)
    }

    fn queried_values(_: FunctionFacts<'_>) -> Vec<Value> {
        Vec::new()
    }

    fn queried_operands(function: FunctionFacts<'_>) -> Vec<(Inst, usize)> {
        // Where null is valid or a sanitizer watches, a test is there to be made.
        if !Self::trusts_uses_in(function.analysis.module(), function.func) {
            return Vec::new();
        }
        let body = function.body;
        let comparisons =
            body.insts().filter(|&it| matches!(body.inst(it).opcode, Opcode::ICmp(_)));
        let tests = comparisons.filter_map(|inst| NullTest::new(function, inst));
        tests.filter(|it| function.is_undecided(it.inst)).map(|it| (it.inst, it.pointer)).collect()
    }
}

/// An `icmp eq` or `icmp ne` of a pointer and null.
#[derive(Clone, Copy)]
pub(crate) struct NullTest {
    pub(crate) inst: Inst,
    /// The index of the operand that is tested.
    pub(crate) pointer: usize,
    /// The result for a pointer that is not null.
    pub(crate) if_non_null: bool,
}

impl NullTest {
    #[inline]
    pub(crate) fn new(function: FunctionFacts<'_>, inst: Inst) -> Option<Self> {
        let if_non_null = match function.body.inst(inst).opcode {
            Opcode::ICmp(IntPredicate::Eq) => false,
            Opcode::ICmp(IntPredicate::Ne) => true,
            _ => return None,
        };
        let module = function.analysis.module();
        let is_null = |value: Value| match value {
            Value::Const(constant) => module.constant(constant).kind == ConstKind::Null,
            _ => false,
        };
        let pointer = match *function.body.operands(inst) {
            [_, right] if is_null(right) => 0,
            [left, _] if is_null(left) => 1,
            _ => return None,
        };
        Some(Self { inst, pointer, if_non_null })
    }
}

/// Whether `at` is in bounds of an object and not at the start of it, where null would be.
fn is_past_start(mut at: ValueAt<'_>) -> bool {
    const MAX_CHAIN: usize = 8;
    let module = at.module();
    for _ in 0..MAX_CHAIN {
        let (Some(inst), Some(base)) = (at.inst(), at.operand(0)) else { break };
        let Detail::Indexed(source) = inst.detail else { break };
        if !inst.flags.contains(InstFlags::INBOUNDS) || module.address_space(inst.ty) != Some(0) {
            break;
        }
        // Every partial sum is in bounds too, so the constant indices in front are enough.
        let indices = &at.operands()[1..];
        let constant = |position: usize| match indices[position] {
            Value::Const(constant) => module.signed_integer(constant),
            _ => None,
        };
        let count = (0..indices.len()).take_while(|&position| constant(position).is_some()).count();
        if gep_offset(module, source, count, constant).is_some_and(|offset| offset as i32 != 0) {
            return NonNull::trusts_uses_in(module, at.function().func());
        }
        at = base;
    }
    false
}
