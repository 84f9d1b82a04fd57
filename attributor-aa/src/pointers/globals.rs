//! The global variables whose contents are followed.
//!
//! A constant, and an internal global that is never written, hold their initializer. If an internal
//! global does not escape and every store hits a fixed scalar, that scalar holds its initial value or
//! any value ever stored. The order of the stores is ignored, so threads and signals do not matter.

use attributor_core::Program;
use attributor_ir::{Const, ConstKind, Exactness, Global, GlobalKind, Module, Type, TypeData};

use super::{Cell, Object, PointerUse, Pointers, UseKind};
use crate::fact::{Fact, is_scalar, tracked_width};

/// What is known about the contents of a global.
#[derive(Clone)]
pub(crate) struct Contents {
    pub(crate) initializer: Const,
    /// All that is ever written. No two overlap.
    pub(crate) written: Vec<Cell>,
}

/// By global index.
pub(crate) struct Globals(Vec<Option<Contents>>);

impl Globals {
    const MAX_WRITTEN_CELLS: usize = 32;

    pub(crate) fn new(program: &Program<'_>, pointers: &Pointers) -> Self {
        let module = program.module();
        let mut globals = Self(vec![None; module.global_count()]);
        let mut named_by_constants: Vec<Const> = Vec::new();
        for global in module.globals() {
            let data = module.global(global);
            match &data.kind {
                GlobalKind::Variable(variable) => {
                    named_by_constants.extend(variable.initializer);
                    // The linker names a section's bounds, through which anyone can reach it.
                    let is_private =
                        !module.is_visible_outside(global) && !module.has_section(global);
                    let is_followed = (variable.is_constant || is_private)
                        && !variable.externally_initialized
                        && module.exactness(global) != Exactness::Unknown;
                    globals.0[global.index()] = (variable.initializer.filter(|_| is_followed))
                        .map(|initializer| Contents { initializer, written: Vec::new() });
                }
                GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                    named_by_constants.push(*target)
                }
                GlobalKind::Function(func) => {
                    let function = module.function(*func);
                    let parts = [function.personality, function.prefix, function.prologue];
                    named_by_constants.extend(parts.into_iter().flatten());
                }
                _ => {}
            }
        }
        for &global in &pointers.constants.hidden {
            globals.lose(module, global);
        }
        for constant in named_by_constants {
            if let Some(Object::Global(global)) = pointers.constants.of(constant).object {
                globals.lose(module, global);
            }
        }
        for found in module.bodies().flat_map(|(func, _)| &pointers.of(func).uses) {
            let Some(object @ Object::Global(global)) = found.origin.object else { continue };
            match (found.kind, found.origin.offset) {
                (UseKind::Store(ty), Some(offset)) if is_scalar(module, ty) => {
                    globals.note_store(module, global, Cell { object, offset, ty });
                }
                _ if found.effect.intersects(PointerUse::UNTRACKABLE | PointerUse::WRITE) => {
                    globals.lose(module, global);
                }
                _ => {}
            }
        }
        globals
    }

    pub(crate) fn contents(&self, global: Global) -> Option<&Contents> {
        self.0[global.index()].as_ref()
    }

    /// Gives up on `global`, unless nobody may write it anyway.
    fn lose(&mut self, module: &Module, global: Global) {
        if !matches!(&module.global(global).kind, GlobalKind::Variable(v) if v.is_constant) {
            self.0[global.index()] = None;
        }
    }

    fn note_store(&mut self, module: &Module, global: Global, cell: Cell) {
        let Some(contents) = &mut self.0[global.index()] else { return };
        if contents.written.contains(&cell) {
            return;
        }
        if contents.written.len() == Self::MAX_WRITTEN_CELLS || contents.is_written(module, cell) {
            self.0[global.index()] = None;
        } else {
            contents.written.push(cell);
        }
    }
}

impl Contents {
    /// Whether some store overlaps `cell`.
    pub(crate) fn is_written(&self, module: &Module, cell: Cell) -> bool {
        let overlaps = |written: &Cell| {
            written.overlaps(module, Some(cell.offset), module.store_size(cell.ty))
        };
        self.written.iter().any(overlaps)
    }
}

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
