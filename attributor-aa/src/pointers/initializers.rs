//! Folds a load from a constant, such as the initializer of a global.

use attributor_ir::{Const, ConstKind, Module, Type, TypeData};

use crate::fact::{Fact, tracked_width};

/// The scalar of type `ty` at `offset` in `constant`.
pub(crate) fn read_constant(module: &Module, constant: Const, offset: i64, ty: Type) -> Fact {
    u64::try_from(offset)
        .ok()
        .and_then(|at| {
            descend(module, constant, at, ty).or_else(|| read_bytes(module, constant, at, ty))
        })
        .unwrap_or(Fact::UNKNOWN)
}

/// An integer that straddles the scalars of `constant`, as when a small struct is passed in one.
fn read_bytes(module: &Module, constant: Const, offset: u64, ty: Type) -> Option<Fact> {
    let width = tracked_width(module, ty).filter(|&width| width > 8)?;
    let mut value = 0;
    for index in 0..u64::from(width / 8) {
        let position = module.bit_position(ty, Type::I8, index)?;
        value |= descend(module, constant, offset + index, Type::I8)?.as_integer()? << position;
    }
    Some(Fact::integer(width, value))
}

fn descend(module: &Module, mut constant: Const, mut offset: u64, ty: Type) -> Option<Fact> {
    loop {
        let data = module.constant(constant);
        if offset == 0 && data.ty == ty {
            return Some(Fact::of_constant(module, constant));
        }
        let (index, start) = match (&data.kind, module.structure(data.ty)) {
            (ConstKind::Zero, _) => {
                let fits =
                    offset.checked_add(module.store_size(ty)?)? <= module.store_size(data.ty)?;
                return fits.then(|| Fact::zero(module, ty));
            }
            (ConstKind::Int(value), _) => {
                let position = module.bit_position(data.ty, ty, offset)?;
                return Some(Fact::integer(
                    tracked_width(module, ty)?,
                    value.checked_shr(position)?,
                ));
            }
            (ConstKind::Bytes(bytes), _) if ty == Type::I8 => {
                let byte = *module.text(*bytes).get(usize::try_from(offset).ok()?)?;
                return Some(Fact::integer(8, byte.into()));
            }
            (ConstKind::Aggregate(_), TypeData::Array { element, .. }) => {
                let size = module.alloc_size(*element)?;
                (offset.checked_div(size)?, offset - offset % size)
            }
            (ConstKind::Aggregate(parts), TypeData::Struct { .. }) => (0..parts.len() as u64)
                .map_while(|index| Some((index, module.field_offset(data.ty, index)?)))
                .take_while(|&(_, start)| start <= offset)
                .last()?,
            _ => return None,
        };
        constant = *data.kind.parts().get(usize::try_from(index).ok()?)?;
        offset -= start;
    }
}
