//! The global variables whose contents are followed.
//!
//! A constant, and an internal global that is never written, hold their initializer. If an internal
//! global does not escape and every store hits a fixed scalar, that scalar holds its initial value or
//! any value ever stored. The order of the stores is ignored, so threads and signals do not matter.

use attributor_core::Program;
use attributor_ir::{Const, Exactness, Global, GlobalKind, Module};
use cranelift_entity::SecondaryMap;

use super::{Cell, Object, Pointers, UseKind, constants_in_header};
use crate::fact::is_scalar;
use crate::semantics::PointerUse;

/// What is known about the contents of a global.
#[derive(Clone)]
pub(crate) struct Contents {
    pub(crate) initializer: Const,
    /// All that is ever written. No two overlap.
    pub(crate) written: Vec<Cell>,
}

/// The contents of the globals that are followed.
pub(crate) struct Globals(SecondaryMap<Global, Option<Contents>>);

impl Globals {
    const MAX_WRITTEN_CELLS: usize = 32;

    pub(crate) fn new(program: &Program<'_>, pointers: &Pointers) -> Self {
        let module = program.module();
        let mut globals = Self(SecondaryMap::with_capacity(module.global_count()));
        let mut named_by_constants: Vec<Const> = Vec::new();
        for global in module.globals() {
            named_by_constants.extend(constants_in_header(module, global));
            let GlobalKind::Variable(variable) = &module.global(global).kind else { continue };
            // The linker names a section's bounds, through which anyone can reach it.
            let is_private = !module.is_visible_outside(global) && !module.has_section(global);
            let is_followed = (variable.is_constant || is_private)
                && !variable.externally_initialized
                && module.exactness(global) != Exactness::Unknown;
            if is_followed && let Some(initializer) = variable.initializer {
                globals.0[global] = Some(Contents { initializer, written: Vec::new() });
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
        self.0[global].as_ref()
    }

    /// Gives up on `global`, unless nobody may write it anyway.
    fn lose(&mut self, module: &Module, global: Global) {
        if !matches!(&module.global(global).kind, GlobalKind::Variable(v) if v.is_constant) {
            self.0[global] = None;
        }
    }

    fn note_store(&mut self, module: &Module, global: Global, cell: Cell) {
        let Some(contents) = &mut self.0[global] else { return };
        if contents.written.contains(&cell) {
            return;
        }
        if contents.written.len() == Self::MAX_WRITTEN_CELLS || contents.is_written(module, cell) {
            self.0[global] = None;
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
