//! How pointers are aligned.
//!
//! An alloca, a global, an attribute or `!align` states an alignment, and an access implies its own.
//! An offset keeps as much of it as divides the offset.

use attributor_core::{Bounded, Change, Lattice};
use attributor_ir::{
    AttrFlags, CastOp, ConstKind, Detail, Func, GlobalKind, Inst, IrAttribute, MetadataItem,
    Module, Opcode, Type, Value,
};

use super::{CertainUse, Offset, ValueAt, ValueProperty};
use crate::FunctionFacts;

/// A power of two that divides an address: the property behind `align`; LLVM's `AAAlign`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Align(pub u64);

impl Align {
    /// The greatest that divides `address`.
    fn of_address(address: u128) -> Self {
        Self(1 << address.trailing_zeros().min(Self::best().0.ilog2()))
    }

    /// The live loads and stores that assume less alignment than their size could use, each with the
    /// index of its address and that size.
    pub(crate) fn weak_accesses(
        function: FunctionFacts<'_>,
    ) -> impl Iterator<Item = (Inst, usize, u64)> {
        let (module, body) = (function.analysis.module(), function.body);
        function.live_insts().filter_map(move |inst| {
            let (address, value): (usize, Value) = match body.inst(inst).opcode {
                Opcode::Load => (0, Value::Inst(inst)),
                Opcode::Store => (1, body.operands(inst)[0]),
                _ => return None,
            };
            let size: u64 = module.store_size(module.value_type(function.func, value))?;
            let is_weak = size.is_power_of_two() && module.alignment(function.func, inst)? < size;
            is_weak.then_some((inst, address, size))
        })
    }
}

impl Lattice for Align {
    fn join(&mut self, other: &Self) -> Change {
        let change = Change::when(other < self);
        *self = (*self).min(*other);
        change
    }
}

impl Bounded for Align {
    /// The most that LLVM can say.
    fn best() -> Self {
        Self(1 << 32)
    }

    fn worst() -> Self {
        Self(1)
    }
}

impl ValueProperty for Align {
    type State = Self;
    const NAME: &'static str = "align";

    #[inline]
    fn applies(module: &Module, ty: Type) -> bool {
        module.is_pointer(ty)
    }

    fn known(at: &ValueAt<'_>) -> Self {
        if let Some((global, offset)) = at.place_in_global()
            && let GlobalKind::Variable(variable) = &at.module().global(global).kind
        {
            return Self(variable.align.unwrap_or(1)).min(Self::of_address(offset as u128));
        }
        match at.inst().map(|inst| (inst.opcode, inst.detail)) {
            None if at.constant() == Some(&ConstKind::Null) => Self::best(),
            Some((_, Detail::Alloca { align_log2: Some(log2), .. })) => Self(1 << log2),
            Some((Opcode::Cast(CastOp::IntToPtr), _)) => {
                let address = at.operand(0).and_then(|it| it.range()?.as_constant());
                address.map_or(Self::worst(), Self::of_address)
            }
            Some((Opcode::Load, _)) => {
                let items = at.attachment("align").and_then(|it| at.module().metadata_tuple(it));
                match items.as_deref() {
                    Some(&[MetadataItem::Integer { value: bytes @ 1.., .. }]) => {
                        Self::of_address(bytes)
                    }
                    _ => Self::worst(),
                }
            }
            _ => Self(at.attributes().filter_map(|attrs| attrs.align()).max().unwrap_or(1)),
        }
    }

    fn both(a: &Self, b: &Self) -> Self {
        *a.max(b)
    }

    fn attribute(state: &Self) -> Option<IrAttribute> {
        (state.0 > 1).then_some(IrAttribute::Align(state.0))
    }

    #[inline]
    fn implied_by(used: &CertainUse<'_>) -> Self {
        // The alignment of a `byval` argument is that of the copy.
        let flags = used.flags();
        if flags.contains(AttrFlags::NO_UNDEF) && !flags.intersects(AttrFlags::PASSED_BY_COPY) {
            return Self(used.attributes().filter_map(|attrs| attrs.align()).max().unwrap_or(1));
        }
        Self(used.alignment().unwrap_or(1))
    }

    #[inline]
    fn offset(at: &ValueAt<'_>) -> Option<Offset> {
        at.offset()
    }

    fn at_offset(base: &Self, offset: Offset) -> Self {
        Self(base.0.min(offset.alignment()))
    }

    fn at_base(derived: &Self, offset: Offset) -> Self {
        Self::at_offset(derived, offset)
    }

    fn trusts_uses_in(module: &Module, func: Func) -> bool {
        !module.is_sanitized(func)
    }

    fn queried_values(function: FunctionFacts<'_>) -> Vec<Value> {
        let accesses = Self::weak_accesses(function);
        accesses.map(|(inst, address, _)| function.body.operands(inst)[address]).collect()
    }
}
