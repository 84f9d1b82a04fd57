//! Chooses the cells of each function: the scalars that it or its callees read, their sources, and
//! what it writes for its callers.

use std::cell::OnceCell;
use std::ops::Range;

use attributor_core::internals::Transfers;
use attributor_core::{Program, Term};
use attributor_ir::{AttrFlags, Body, Func, Inst, Loops, Module, Type};

use super::Pointers;
use super::cells::{Cell, Cells, Written, block_length};
use super::origin::Object;
use super::uses::{Use, UseKind};
use crate::fact::{is_scalar, small_struct};
use crate::per_function::map_in_order;
use crate::semantics::{PointerUse, parameter_bit};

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
            let (module, loops) = (program.module(), OnceCell::new());
            Finder { program, module, pointers, transfers, func, body, loops }.find(finished)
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
    program: &'a Program<'a>,
    module: &'a Module,
    pointers: &'a Pointers,
    transfers: &'a dyn Transfers,
    func: Func,
    body: &'a Body,
    loops: OnceCell<Loops>,
}

impl Finder<'_> {
    fn find(&self, finished: &[Cells]) -> Cells {
        let pointers = self.pointers.of(self.func);
        if pointers.returns_twice {
            return Cells::default();
        }
        let count = self.module.function(self.func).parameters.len().min(u32::BITS as usize) as u32;
        let written: Vec<Written> =
            (0..count).filter_map(|it| self.written(it, finished)).collect();
        let is_written =
            |object: Object| written.iter().any(|it| Object::Argument(it.parameter) == object);
        let is_followed = |object: Object| match object {
            Object::Argument(index) => is_written(object) || self.only_reads(index),
            Object::Alloca(_) => !pointers.is_lost(object),
            Object::Heap(call) => !pointers.is_lost(object) && self.runs_once(call),
            Object::Global(_) => false,
        };
        let mut cells: Vec<Cell> = Vec::new();
        let mut copies: Vec<BlockCopy> = Vec::new();
        for found in &pointers.uses {
            let Some((object, offset)) = found.origin.exact().filter(|&(o, _)| is_followed(o))
            else {
                continue;
            };
            let mut want = |at: i32, ty: Type| cells.push(Cell { object, offset: offset + at, ty });
            match (found.kind, object) {
                (UseKind::Store(ty), _) if is_written(object) && is_scalar(self.module, ty) => {
                    want(0, ty)
                }
                (UseKind::Load(_), Object::Argument(index))
                    if is_written(object) && !self.pointers.loans.is_sole(self.func, index) => {}
                _ => self.wanted_by(found, finished, want),
            }
            if let UseKind::Argument { index: 1, .. } = found.kind {
                copies.extend(self.copy_from(found));
            }
        }
        let mut cells = Cells::trimmed(cells, &written);
        if cells.all().is_empty() {
            return cells;
        }
        let pieces: Vec<Cell> = self.pieces_of(&cells);
        if !pieces.is_empty() {
            cells = Cells::trimmed([cells.all(), &pieces].concat(), &written);
        }
        for _ in 0..MAX_COPIES.min(copies.len()) {
            cells = Cells::trimmed(self.with_sources(&cells, &copies), &written);
        }
        cells
    }

    /// `cells`, and the places that `copies` fill them from.
    fn with_sources(&self, cells: &Cells, copies: &[BlockCopy]) -> Vec<Cell> {
        let mut wanted: Vec<Cell> = cells.all().to_vec();
        for copy in copies {
            for cell in cells.of_object(copy.target) {
                if cell.is_inside(self.module, copy.target_offset, copy.length) {
                    let offset: i32 = cell.offset - copy.target_offset + copy.source_offset;
                    wanted.push(Cell { object: copy.source, offset, ty: cell.ty });
                }
            }
        }
        wanted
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

    fn runs_once(&self, inst: Inst) -> bool {
        let Some((body, flow)) = self.program.body(self.func) else { return false };
        let loops = self.loops.get_or_init(|| Loops::new(body, &flow.cfg, &flow.dominators));
        loops.is_reducible() && loops.innermost(body.inst(inst).block).is_none()
    }

    /// The parameter `index`, if a caller may want to know what is written through it, and each such
    /// write is sure to be through no other.
    fn written(&self, index: u32, finished: &[Cells]) -> Option<Written> {
        let uses: PointerUse = self.pointers.parameter_use(self.func, index);
        if !self.pointers.loans.is_lent(self.func, index)
            || !uses.contains(PointerUse::WRITE)
            || uses.intersects(PointerUse::UNTRACKABLE)
        {
            return None;
        }
        // Any write widens this empty range.
        let mut extent: Option<Range<i32>> = Some(Range { start: i32::MAX, end: i32::MIN });
        for found in &self.pointers.of(self.func).uses {
            if found.origin.arguments & parameter_bit(index) == 0
                || !found.effect.contains(PointerUse::WRITE)
            {
                continue;
            }
            if found.origin.object != Some(Object::Argument(index)) {
                return None;
            }
            let both = extent.zip(self.bytes_written_by(found, finished));
            extent = both.map(|(old, new)| old.start.min(new.start)..old.end.max(new.end));
        }
        Some(Written { parameter: index, extent: extent.filter(|it| !it.is_empty()) })
    }

    fn bytes_written_by(&self, found: &Use, finished: &[Cells]) -> Option<Range<i32>> {
        let bytes: Range<i32> = match found.kind {
            UseKind::Store(ty) => 0..self.module.store_size(ty)?.try_into().ok()?,
            UseKind::Argument { receiver: Some((callee, index)), .. } => {
                finished[callee.index()].written(Object::Argument(index))?.extent.clone()?
            }
            _ => 0..block_length(self.module, self.body, found)?.try_into().ok()?,
        };
        let start: i32 = found.origin.offset?;
        Some(start.checked_add(bytes.start)?..start.checked_add(bytes.end)?)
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
            UseKind::Store(_) | UseKind::Lifetime | UseKind::Free | UseKind::Other => {}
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
