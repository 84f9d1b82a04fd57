//! `align`, as another crate would define it.

use attributor_aa::properties::{CertainUse, Offset, ValueAt, ValueProperty};
use attributor_core::{Bounded, Change, Lattice};
use attributor_ir::{AttrFlags, CastOp, Detail, IrAttribute, Module, Opcode, Type};

/// A power of two that divides the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Align(pub(crate) u64);

impl Lattice for Align {
    fn join(&mut self, other: &Self) -> Change {
        let change = Change::when(other < self);
        *self = (*self).min(*other);
        change
    }
}

impl Bounded for Align {
    /// The most that LLVM 14 can say.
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

    fn applies(module: &Module, ty: Type) -> bool {
        module.address_space(ty) == Some(0)
    }

    fn known(at: &ValueAt<'_>) -> Self {
        let bytes = match at.inst().map(|inst| (inst.opcode, inst.detail)) {
            Some((_, Detail::Alloca { align_log2: Some(log2), .. })) => 1 << log2,
            Some((Opcode::Cast(CastOp::IntToPtr), _)) => {
                match at.operand(0).and_then(|address| address.range()?.unsigned_bounds()) {
                    Some((low, high)) if low == high => 1 << low.trailing_zeros().min(32),
                    _ => 1,
                }
            }
            _ => at.attributes().filter_map(|attrs| attrs.align()).max().unwrap_or(1),
        };
        Self(bytes)
    }

    fn implied_by(used: &CertainUse<'_>) -> Self {
        // The alignment of a `byval` argument is that of the copy.
        let flags = used.flags();
        if flags.contains(AttrFlags::NO_UNDEF) && !flags.intersects(AttrFlags::PASSED_BY_COPY) {
            return Self(used.attributes().filter_map(|attrs| attrs.align()).max().unwrap_or(1));
        }
        Self(used.alignment().unwrap_or(1))
    }

    fn offset(at: &ValueAt<'_>) -> Option<Offset> {
        at.offset()
    }

    fn at_offset(base: &Self, offset: Offset) -> Self {
        Self(base.0.min(offset.alignment()))
    }

    fn at_base(derived: &Self, offset: Offset) -> Self {
        Self::at_offset(derived, offset)
    }

    fn both(a: &Self, b: &Self) -> Self {
        *a.max(b)
    }

    fn attribute(state: &Self) -> Option<IrAttribute> {
        (state.0 > 1).then_some(IrAttribute::Align(state.0))
    }
}
