//! The pieces of memory that a function follows like variables.
//!
//! A cell is a scalar at a fixed offset in one of these:
//!
//! - An alloca, or a heap object that is allocated once, which does not escape. Nothing but the listed
//!   uses can touch it.
//! - What a parameter points to that the function only reads. The cell is an extra parameter: a caller
//!   passes a fact for it only if the memory stays as it is for the whole call, and "anything"
//!   otherwise.
//! - What a parameter points to that the function writes, if a caller lends it a local. The cell is an
//!   extra result too. The function itself reads it only if the parameter is sole.

use std::ops::Range;

use attributor_ir::{Body, Module, Type, Value};

use super::origin::{Object, Origin};
use super::uses::{Use, UseKind};
use crate::fact::tracked_width;
use crate::semantics::{MemoryIntrinsic, PointerUse};

/// A scalar at a fixed place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cell {
    pub(crate) object: Object,
    pub(crate) offset: i32,
    pub(crate) ty: Type,
}

impl Cell {
    /// Whether it may share a byte with `size` bytes at `offset`. `None` means any.
    pub(crate) fn overlaps(&self, module: &Module, offset: Option<i32>, size: Option<u64>) -> bool {
        let Some(offset) = offset else { return true };
        let ends_by = |start: i32, size: Option<u64>, limit: i32| {
            size.is_some_and(|size| i128::from(start) + i128::from(size) <= limit.into())
        };
        !ends_by(offset, size, self.offset)
            && !ends_by(self.offset, module.store_size(self.ty), offset)
    }

    /// Whether it is a narrower integer inside the integer `whole`, of the same object.
    pub(crate) fn is_piece_of(&self, module: &Module, whole: &Self) -> bool {
        self.ty != whole.ty
            && tracked_width(module, whole.ty).is_some()
            && u64::try_from(self.offset - whole.offset)
                .is_ok_and(|offset| module.bit_position(whole.ty, self.ty, offset).is_some())
    }

    /// Whether it lies within `size` bytes at `offset`.
    pub(crate) fn is_inside(&self, module: &Module, offset: i32, size: u64) -> bool {
        let start = u64::try_from(self.offset - offset).ok();
        start.zip(module.store_size(self.ty)).is_some_and(|(start, own)| start + own <= size)
    }
}

/// A parameter through which a function writes cells.
#[derive(Clone)]
pub(super) struct Written {
    pub(super) parameter: u32,
    /// The bytes that it may write, if they are bounded.
    pub(super) extent: Option<Range<i32>>,
}

/// The cells of one function.
#[derive(Clone, Default)]
pub(crate) struct Cells {
    /// Sorted, so that those behind parameters come first.
    cells: Box<[Cell]>,
    written: Box<[Written]>,
}

impl Cells {
    /// For those that are read, and again for those that are written.
    const MAX_BEHIND_PARAMETERS: usize = 8;
    const MAX_IN_ONE_OBJECT: usize = 32;

    /// The first of `wanted` in sorted order that stay within the limits.
    pub(super) fn trimmed(mut wanted: Vec<Cell>, written: &[Written]) -> Self {
        wanted.sort_unstable();
        wanted.dedup();
        let mut cells = Self { cells: Box::default(), written: written.into() };
        let mut object: Option<Object> = None;
        let mut in_object: usize = 0;
        let mut behind_parameters: [usize; 2] = [0; 2];
        wanted.retain(|cell| {
            if object != Some(cell.object) {
                object = Some(cell.object);
                in_object = 0;
            }
            in_object += 1;
            if let Object::Argument(_) = cell.object {
                let count = &mut behind_parameters[usize::from(cells.is_written(cell.object))];
                *count += 1;
                if *count > Self::MAX_BEHIND_PARAMETERS {
                    return false;
                }
            }
            in_object <= Self::MAX_IN_ONE_OBJECT
                && cell.offset.unsigned_abs() < Origin::OFFSET_LIMIT
        });
        cells.cells = wanted[..].into();
        cells
    }

    pub(super) fn written(&self, object: Object) -> Option<&Written> {
        self.written.iter().find(|it| Object::Argument(it.parameter) == object)
    }

    /// Whether `object` is behind a parameter through which cells are written.
    pub(crate) fn is_written(&self, object: Object) -> bool {
        self.written(object).is_some()
    }

    /// Whether the cell with this index is a result of the function.
    pub(crate) fn is_output(&self, index: usize) -> bool {
        self.is_written(self.cells[index].object)
    }

    /// Whether the function may write `cell`, which is behind a parameter that it writes through.
    pub(crate) fn may_write(&self, module: &Module, cell: Cell) -> bool {
        let extent = self.written(cell.object).and_then(|written| written.extent.as_ref());
        extent.is_none_or(|it| cell.overlaps(module, Some(it.start), Some(it.len() as u64)))
    }

    pub(crate) fn all(&self) -> &[Cell] {
        &self.cells
    }

    pub(crate) fn behind_parameters(&self) -> &[Cell] {
        &self.cells[..self.cells.partition_point(|cell| matches!(cell.object, Object::Argument(_)))]
    }

    pub(crate) fn find(&self, cell: Cell) -> Option<usize> {
        self.cells.binary_search(&cell).ok()
    }

    /// The indices of the cells in `object`.
    pub(crate) fn in_object(&self, object: Object) -> Range<usize> {
        let start = self.cells.partition_point(|cell| cell.object < object);
        start..start + self.cells[start..].iter().take_while(|cell| cell.object == object).count()
    }

    /// The cells in `object`.
    pub(super) fn of_object(&self, object: Object) -> &[Cell] {
        &self.cells[self.in_object(object)]
    }

    /// The indices of the cells that `found` may write.
    pub(crate) fn written_by(
        &self,
        module: &Module,
        body: &Body,
        found: &Use,
    ) -> impl Iterator<Item = usize> {
        let candidates = match found.origin.object {
            Some(object) if found.effect.contains(PointerUse::WRITE) => self.in_object(object),
            _ => 0..0,
        };
        let size = match found.kind {
            _ if candidates.is_empty() => None,
            UseKind::Store(ty) => module.store_size(ty),
            UseKind::Lifetime | UseKind::Free => None,
            _ => block_length(module, body, found),
        };
        // A callee may step backwards from the pointer that it is given.
        let is_bounded = size.is_some() || matches!(found.kind, UseKind::Store(_));
        let offset = if is_bounded { found.origin.offset } else { None };
        candidates.filter(move |&index| self.cells[index].overlaps(module, offset, size))
    }
}

/// The constant length of the `memset` or `memcpy` that `found` is in.
pub(crate) fn block_length(module: &Module, body: &Body, found: &Use) -> Option<u64> {
    let call = body.call(found.inst)?;
    if MemoryIntrinsic::of(module, &call)? == MemoryIntrinsic::Lifetime {
        return None;
    }
    let Value::Const(length) = call.arguments[2] else { return None };
    module.integer(length)?.try_into().ok()
}
