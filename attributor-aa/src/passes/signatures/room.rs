//! How many bytes a caller may load at a pointer that it passes, and how they are aligned.

use attributor_core::Program;
use attributor_ir::{AttrFlags, CallSite, Func, Module};
use cranelift_entity::SecondaryMap;

use crate::pointers::{Object, Pointers, static_size};

/// Readable bytes, and the alignment of the first.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) bytes: u64,
    pub(super) align: u64,
}

impl Room {
    const NONE: Self = Self { bytes: 0, align: 1 };

    fn after(self, offset: i32) -> Option<Self> {
        let offset = u64::try_from(offset).ok()?;
        Some(Self {
            bytes: self.bytes.checked_sub(offset)?,
            align: 1 << (self.align | offset).trailing_zeros(),
        })
    }
}

/// The room at each parameter, in every call.
pub(super) struct Rooms {
    /// That in the allocas which sole parameters point to.
    lent: SecondaryMap<Func, Vec<Room>>,
}

impl Rooms {
    pub(super) fn new(program: &Program<'_>, pointers: &Pointers) -> Self {
        let (module, graph) = (program.module(), program.call_graph());
        let mut rooms = Self { lent: SecondaryMap::new() };
        for &func in graph.bottom_up().iter().rev() {
            let of_parameter = |index: u32| {
                if let Some(copy) = Self::of_copy(module, func, index) {
                    return Some(copy);
                }
                let sites =
                    pointers.loans.is_sole(func, index).then(|| graph.callers(func))?.iter();
                let passed = sites
                    .map(|&it| rooms.passed(program, pointers, it, index).unwrap_or(Room::NONE));
                passed.reduce(|a, b| Room {
                    bytes: a.bytes.min(b.bytes),
                    align: a.align.min(b.align),
                })
            };
            let count = module.function(func).parameters.len() as u32;
            rooms.lent[func] =
                (0..count).map(|it| of_parameter(it).unwrap_or(Room::NONE)).collect();
        }
        rooms
    }

    /// The room at the parameter `index` of `func` when it is called.
    pub(super) fn of(&self, module: &Module, func: Func, index: u32) -> Room {
        let attrs = module.attrs(module.function(func).parameters[index as usize].attrs);
        let lent: Room = self.lent[func][index as usize];
        match attrs.dereferenceable() {
            0 => lent,
            bytes => Room {
                bytes: bytes.max(lent.bytes),
                align: attrs.align().unwrap_or(1).max(lent.align),
            },
        }
    }

    fn of_copy(module: &Module, func: Func, index: u32) -> Option<Room> {
        let attrs = module.function(func).parameters[index as usize].attrs;
        let is_copy: bool = module.attrs(attrs).has(AttrFlags::BY_VAL);
        let ty = is_copy.then(|| module.pointee_type(attrs))??;
        let align: u64 = module.attrs(attrs).align().unwrap_or(1);
        Some(Room { bytes: module.store_size(ty)?, align })
    }

    fn passed(
        &self,
        program: &Program<'_>,
        pointers: &Pointers,
        site: CallSite,
        index: u32,
    ) -> Option<Room> {
        let module: &Module = program.module();
        let body = module.function(site.caller).body()?;
        let argument: usize = program.call_graph().argument(module, site, index as usize)?;
        let (object, offset) =
            pointers.origin(site.caller, body.operands(site.inst)[argument]).exact()?;
        let whole: Room = match object {
            Object::Alloca(slot) => Room {
                bytes: static_size(module, body, slot)?,
                align: module.alignment(site.caller, slot).unwrap_or(1),
            },
            Object::Argument(index) => *self.lent[site.caller].get(index as usize)?,
            Object::Heap(_) | Object::Global(_) => return None,
        };
        whole.after(offset)
    }
}
