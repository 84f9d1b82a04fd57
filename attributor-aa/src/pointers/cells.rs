//! The pieces of memory that a function follows like variables.
//!
//! A cell is a scalar at a fixed offset in an alloca that does not escape, or behind a parameter that
//! the function only reads. Nothing but the listed uses can touch the first kind. The second kind is
//! an extra parameter: a caller passes a fact for it only if the memory stays as it is for the whole
//! call, and "anything" otherwise.

use attributor_core::internals::Transfers;
use attributor_core::{Program, Term};
use attributor_ir::{AttrFlags, Body, Func, Module, Type, Value};

use super::{Object, PointerUse, Pointers, Use, UseKind};
use crate::fact::{is_scalar, small_struct, tracked_width};
use crate::per_function::map_in_order;
use crate::semantics::MemoryIntrinsic;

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

/// The cells of one function, sorted, so that those behind parameters come first.
#[derive(Clone, Default)]
pub(crate) struct Cells(Vec<Cell>);

impl Cells {
    const MAX_BEHIND_PARAMETERS: usize = 8;
    const MAX_IN_ONE_OBJECT: usize = 32;
    /// How many copies in a row a value is followed through.
    const MAX_COPIES: usize = 3;

    /// The cells of every function, by function index.
    pub(crate) fn of_module(
        program: &Program<'_>,
        pointers: &Pointers,
        transfers: &dyn Transfers,
    ) -> Vec<Self> {
        map_in_order(program, program.call_graph().bottom_up(), |func, finished| {
            let Some((body, _)) = program.body(func) else { return Self::default() };
            Finder { module: program.module(), pointers, transfers, func, body }.find(finished)
        })
    }

    pub(crate) fn all(&self) -> &[Cell] {
        &self.0
    }

    pub(crate) fn behind_parameters(&self) -> &[Cell] {
        &self.0[..self.0.partition_point(|cell| matches!(cell.object, Object::Argument(_)))]
    }

    pub(crate) fn find(&self, cell: Cell) -> Option<usize> {
        self.0.binary_search(&cell).ok()
    }

    /// The indices of the cells in `object`.
    pub(crate) fn in_object(&self, object: Object) -> std::ops::Range<usize> {
        let start = self.0.partition_point(|cell| cell.object < object);
        start..start + self.0[start..].iter().take_while(|cell| cell.object == object).count()
    }

    /// The indices of the cells that `found` may write.
    pub(crate) fn written_by(
        &self,
        module: &Module,
        body: &Body,
        found: &Use,
    ) -> impl Iterator<Item = usize> {
        let object = found.origin.object.filter(|_| found.effect.contains(PointerUse::WRITE));
        let candidates = object.map_or(0..0, |object| self.in_object(object));
        let size = match found.kind {
            _ if candidates.is_empty() => None,
            UseKind::Store(ty) => module.store_size(ty),
            UseKind::Lifetime => None,
            _ => block_length(module, body, found),
        };
        // A callee may step backwards from the pointer that it is given.
        let is_bounded = size.is_some() || matches!(found.kind, UseKind::Store(_));
        let offset = found.origin.offset.filter(|_| is_bounded);
        candidates.filter(move |&index| self.0[index].overlaps(module, offset, size))
    }
}

/// The constant length of the `memset` or `memcpy` that `found` is in.
pub(crate) fn block_length(module: &Module, body: &Body, found: &Use) -> Option<u64> {
    let call = body.call(found.inst)?;
    MemoryIntrinsic::of(module, &call).filter(|&kind| kind != MemoryIntrinsic::Lifetime)?;
    let Value::Const(length) = call.arguments[2] else { return None };
    module.integer(length)?.try_into().ok()
}

struct Finder<'a> {
    module: &'a Module,
    pointers: &'a Pointers,
    transfers: &'a dyn Transfers,
    func: Func,
    body: &'a Body,
}

impl Finder<'_> {
    fn find(&self, finished: &[Cells]) -> Cells {
        let uses = &self.pointers.of(self.func).uses;
        let mut lost: Vec<Object> = uses
            .iter()
            .filter(|found| found.effect.intersects(PointerUse::UNTRACKABLE))
            .filter_map(|found| found.origin.object.filter(|o| matches!(o, Object::Alloca(_))))
            .collect();
        lost.sort_unstable();
        let is_followed = |object: Object| match object {
            Object::Argument(index) => self.only_reads(index),
            Object::Alloca(_) => lost.binary_search(&object).is_err(),
            Object::Global(_) => false,
        };
        let (mut cells, mut copies) = (Vec::new(), Vec::new());
        for found in uses {
            let Some((object, offset)) = found.origin.exact().filter(|&(o, _)| is_followed(o))
            else {
                continue;
            };
            self.wanted_by(found, finished, |at, ty| {
                cells.push(Cell { object, offset: offset + at, ty })
            });
            if let UseKind::Argument { index: 1, .. } = found.kind {
                copies.extend(self.copy_destination(found).map(|to| ((object, offset), to)));
            }
        }
        // A second return from `setjmp` arrives along an edge that the CFG does not show.
        if cells.is_empty() || self.returns_twice() {
            return Cells::default();
        }
        let mut cells = self.trimmed(cells);
        let pieces = self.pieces_of(&cells);
        if !pieces.is_empty() {
            cells = self.trimmed([cells.0, pieces].concat());
        }
        for _ in 0..Cells::MAX_COPIES.min(copies.len()) {
            let mut more = cells.0.clone();
            for &((object, from), (target, to, length)) in &copies {
                let copied = cells.0[cells.in_object(target)].iter();
                let copied = copied.filter(|cell| cell.is_inside(self.module, to, length));
                more.extend(copied.map(|cell| Cell {
                    object,
                    offset: cell.offset - to + from,
                    ty: cell.ty,
                }));
            }
            cells = self.trimmed(more);
        }
        cells
    }

    /// Cells that cover each integer of `cells` which is stored piece by piece.
    fn pieces_of(&self, cells: &Cells) -> Vec<Cell> {
        let (module, mut stored) = (self.module, Vec::new());
        for found in &self.pointers.of(self.func).uses {
            if let (UseKind::Store(ty), Some((object, offset))) = (found.kind, found.origin.exact())
                && module.integer_width(ty).is_some()
            {
                let piece = Cell { object, offset, ty };
                let wholes = cells.0[cells.in_object(object)].iter();
                stored.extend(
                    wholes.filter(|it| piece.is_piece_of(module, it)).map(|&it| (it, piece)),
                );
            }
        }
        stored.sort_unstable();
        stored.dedup();
        let mut pieces: Vec<Cell> = stored.iter().map(|&(_, piece)| piece).collect();
        for group in stored.chunk_by(|a, b| a.0 == b.0) {
            let whole = group[0].0;
            let bytes = (whole.offset..).map(|offset| Cell { offset, ty: Type::I8, ..whole });
            let is_gap = |byte: &Cell| {
                !group.iter().any(|(_, piece)| piece.overlaps(module, Some(byte.offset), Some(1)))
            };
            pieces.extend(bytes.take_while(|byte| byte.is_piece_of(module, &whole)).filter(is_gap));
        }
        pieces
    }

    fn returns_twice(&self) -> bool {
        let mut calls = self.body.insts().filter_map(|inst| self.body.call(inst));
        calls.any(|call| crate::semantics::returns_twice(self.module, &call))
    }

    fn only_reads(&self, index: u32) -> bool {
        let parameter = &self.module.function(self.func).parameters[index as usize];
        (self.pointers.parameter_use(self.func, index) - PointerUse::COMPARE) == PointerUse::READ
            && !self
                .module
                .attrs(parameter.attrs)
                .has(AttrFlags::PASSED_BY_COPY - AttrFlags::BY_VAL)
    }

    /// Reports the offset and type of each scalar that `found` reads.
    fn wanted_by(&self, found: &Use, finished: &[Cells], mut want: impl FnMut(i32, Type)) {
        match found.kind {
            UseKind::Load(ty) if is_scalar(self.module, ty) => want(0, ty),
            UseKind::Load(ty) => {
                for (index, &field) in (0..).zip(small_struct(self.module, ty).unwrap_or_default())
                {
                    if let Some(offset) = self.module.field_offset(ty, index) {
                        want(offset as i32, field);
                    }
                }
            }
            UseKind::Argument { index, receiver } => {
                if let Some((callee, index)) = receiver.or_else(|| self.copier(found, index)) {
                    let cells = &finished[callee.index()];
                    let behind = &cells.0[cells.in_object(Object::Argument(index))];
                    return behind.iter().for_each(|cell| want(cell.offset, cell.ty));
                }
                let transfer = self.transfers.transfer(self.func, found.inst);
                for assignment in transfer.iter().flat_map(|transfer| &transfer.assignments) {
                    if let Some(variable) = assignment.variable
                        && assignment.term.mentions(&Term::Pointee(index))
                    {
                        want(0, self.transfers.variables()[variable.index()].ty);
                    }
                }
            }
            UseKind::Store(_) | UseKind::Lifetime | UseKind::Other => {}
        }
    }

    /// The `byval` parameter that gets a copy of what the argument `index` points to.
    fn copier(&self, found: &Use, index: u32) -> Option<(Func, u32)> {
        let call = self.body.call(found.inst)?;
        let callee = self.module.callee(&call)?;
        let parameter = self.module.function(callee).parameters.get(index as usize)?;
        self.module.attrs(parameter.attrs).has(AttrFlags::BY_VAL).then_some((callee, index))
    }

    /// Where and how much the `memcpy` that `source` feeds writes.
    fn copy_destination(&self, source: &Use) -> Option<(Object, i32, u64)> {
        let length = block_length(self.module, self.body, source)?;
        let destination = self.body.operands(source.inst)[0];
        let (object, offset) = self.pointers.origin(self.func, destination).exact()?;
        Some((object, offset, length))
    }

    fn trimmed(&self, mut cells: Vec<Cell>) -> Cells {
        cells.sort_unstable();
        cells.dedup();
        let (mut run, mut behind_parameters) = ((None, 0), 0);
        cells.retain(|cell| {
            run = (Some(cell.object), if run.0 == Some(cell.object) { run.1 + 1 } else { 1 });
            let is_behind_parameter = matches!(cell.object, Object::Argument(_));
            behind_parameters += usize::from(is_behind_parameter);
            run.1 <= Cells::MAX_IN_ONE_OBJECT
                && cell.offset.unsigned_abs() < 1 << 15
                && !(is_behind_parameter && behind_parameters > Cells::MAX_BEHIND_PARAMETERS)
        });
        Cells(cells)
    }
}
