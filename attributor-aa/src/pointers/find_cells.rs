//! Chooses the cells of each function: the scalars that it or its callees read, and their sources.

use attributor_core::internals::Transfers;
use attributor_core::{Program, Term};
use attributor_ir::{AttrFlags, Body, Func, Module, Type};

use super::Pointers;
use super::cells::{Cell, Cells, block_length};
use super::origin::Object;
use super::uses::{Use, UseKind};
use crate::fact::{is_scalar, small_struct};
use crate::per_function::map_in_order;
use crate::semantics::{PointerUse, returns_twice};

/// How many copies in a row a value is followed through.
const MAX_COPIES: usize = 3;

impl Cells {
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
}

/// A `memcpy` of a constant length between exact places.
struct BlockCopy {
    source: Object,
    source_offset: i32,
    target: Object,
    target_offset: i32,
    length: u64,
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
        let mut cells: Vec<Cell> = Vec::new();
        let mut copies: Vec<BlockCopy> = Vec::new();
        for found in uses {
            let Some((object, offset)) = found.origin.exact().filter(|&(o, _)| is_followed(o))
            else {
                continue;
            };
            self.wanted_by(found, finished, |at, ty| {
                cells.push(Cell { object, offset: offset + at, ty })
            });
            if let UseKind::Argument { index: 1, .. } = found.kind {
                copies.extend(self.copy_from(found));
            }
        }
        // A second return from `setjmp` arrives along an edge that the CFG does not show.
        if cells.is_empty() || self.returns_twice() {
            return Cells::default();
        }
        let mut cells = Cells::trimmed(cells);
        let pieces: Vec<Cell> = self.pieces_of(&cells);
        if !pieces.is_empty() {
            cells = Cells::trimmed([cells.all(), &pieces].concat());
        }
        for _ in 0..MAX_COPIES.min(copies.len()) {
            cells = self.with_sources(&cells, &copies);
        }
        cells
    }

    /// `cells`, and the places that `copies` fill them from.
    fn with_sources(&self, cells: &Cells, copies: &[BlockCopy]) -> Cells {
        let mut wanted: Vec<Cell> = cells.all().to_vec();
        for copy in copies {
            for cell in cells.of_object(copy.target) {
                if cell.is_inside(self.module, copy.target_offset, copy.length) {
                    let offset: i32 = cell.offset - copy.target_offset + copy.source_offset;
                    wanted.push(Cell { object: copy.source, offset, ty: cell.ty });
                }
            }
        }
        Cells::trimmed(wanted)
    }

    /// Cells that cover each integer of `cells` which is stored piece by piece.
    fn pieces_of(&self, cells: &Cells) -> Vec<Cell> {
        let module: &Module = self.module;
        // Each whole integer, with a piece of it that is stored.
        let mut stored: Vec<(Cell, Cell)> = Vec::new();
        for found in &self.pointers.of(self.func).uses {
            if let (UseKind::Store(ty), Some((object, offset))) = (found.kind, found.origin.exact())
                && module.integer_width(ty).is_some()
            {
                let piece = Cell { object, offset, ty };
                let wholes = cells.of_object(object).iter();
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
        calls.any(|call| returns_twice(self.module, &call))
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
                if let Some((callee, index)) =
                    receiver.or_else(|| self.byval_receiver(found, index))
                {
                    let behind = finished[callee.index()].of_object(Object::Argument(index));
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
    fn byval_receiver(&self, found: &Use, index: u32) -> Option<(Func, u32)> {
        let call = self.body.call(found.inst)?;
        let callee = self.module.callee(&call)?;
        let parameter = self.module.function(callee).parameters.get(index as usize)?;
        self.module.attrs(parameter.attrs).has(AttrFlags::BY_VAL).then_some((callee, index))
    }

    /// The `memcpy` whose source is `found`.
    fn copy_from(&self, found: &Use) -> Option<BlockCopy> {
        let length: u64 = block_length(self.module, self.body, found)?;
        let (source, source_offset) = found.origin.exact()?;
        let destination = self.body.operands(found.inst)[0];
        let (target, target_offset) = self.pointers.origin(self.func, destination).exact()?;
        Some(BlockCopy { source, source_offset, target, target_offset, length })
    }
}
