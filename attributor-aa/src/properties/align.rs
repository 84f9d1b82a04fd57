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

    /// If `inst` is a load or a store that assumes less alignment than its size could use: the index of
    /// its address, and that size.
    #[inline]
    pub(crate) fn weak_access(function: FunctionFacts<'_>, inst: Inst) -> Option<(usize, u64)> {
        let (module, data) = (function.analysis.module(), function.body.inst(inst));
        let Detail::Access(access) = data.detail else { return None };
        let stated: Option<u64> = access.align_log2.map(|log2| 1 << log2);
        let (address, ty): (usize, Type) = match data.opcode {
            Opcode::Load => (0, data.ty),
            Opcode::Store => (1, module.value_type(function.func, function.body.operands(inst)[0])),
            _ => return None,
        };
        let size: u64 = module.store_size(ty).filter(|size| size.is_power_of_two())?;
        (stated.or_else(|| module.alignment(function.func, inst))? < size)
            .then_some((address, size))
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
                let items =
                    at.attachment("align").and_then(|it| at.module().short_metadata_tuple(it));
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

    fn queried_values(_: FunctionFacts<'_>) -> Vec<Value> {
        Vec::new()
    }

    fn queried_operands(function: FunctionFacts<'_>) -> Vec<(Inst, usize)> {
        let weak = |inst: Inst| Some((inst, Self::weak_access(function, inst)?.0));
        function.body.insts().filter_map(weak).filter(|&(inst, _)| function.is_live(inst)).collect()
    }
}
