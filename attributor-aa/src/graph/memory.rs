//! The nodes for loads, stores and the calls that write followed memory.

use attributor_ir::{BinaryOp, Call, CastOp, Detail, Inst, InstFlags, Opcode, Type, Value};
use smallvec::SmallVec;

use super::builder::{Builder, NO_PROMISE, Nodes};
use super::{Node, Op, Table};
use crate::fact::{Fact, is_scalar, small_struct, tracked_width};
use crate::pointers::{Cell, Object, Origin, block_length, gep_offset, read_constant};
use crate::semantics::{MemoryIntrinsic, PointerUse};

impl Builder<'_> {
    pub(super) fn origin(&self, pointer: Value) -> Origin {
        self.pointers.origins.of(&self.pre_analysis.pointers.constants, pointer)
    }

    /// The scalar of type `ty` at `offset` bytes past `pointer`, if it is followed.
    pub(super) fn read(&mut self, pointer: Value, offset: i32, ty: Type) -> Option<Node> {
        let (object, start) = self.origin(pointer).exact()?;
        let cell = Cell { object, offset: start.checked_add(offset)?, ty };
        let Object::Global(global) = object else {
            let version = self.names.version(self.cell_variable(self.cells.find(cell)?))?;
            return Some(match (object, self.graph.node(self.names.original(version)).op) {
                (Object::Argument(index), _) if self.cells.is_written(object) => {
                    self.pre_analysis.pointers.loans.is_sole(self.func, index).then_some(version)?
                }
                // Where a caller says "anything", two reads behind a parameter may differ.
                (Object::Argument(_), _) => self.emit(Op::Observe, ty, &[version]),
                (_, Op::Opaque(NO_PROMISE) | Op::Phi) => self.assemble(cell).unwrap_or(version),
                _ => version,
            });
        };
        let contents = self.pre_analysis.globals.contents(global)?;
        let initial = read_constant(self.module, contents.initializer, cell.offset.into(), ty);
        match contents.written.iter().position(|written| *written == cell) {
            _ if initial.is_unknown() => None,
            Some(index) => {
                let initial = self.constant(initial, ty);
                Some(self.emit(Op::LoadGlobal(global, index as u8), ty, &[initial]))
            }
            None => (!contents.is_written(self.module, cell)).then(|| self.constant(initial, ty)),
        }
    }

    /// The integer in `whole`, from narrower cells that cover it.
    ///
    /// This is done at the read. Merging each store into the old value would keep a poison that has
    /// been overwritten.
    fn assemble(&mut self, whole: Cell) -> Option<Node> {
        let Self { module, cells, .. } = *self;
        let mut pieces: SmallVec<[(Node, u32); 4]> = SmallVec::new();
        let mut covered: u64 = 0;
        for index in cells.in_object(whole.object) {
            let piece = cells.all()[index];
            if piece.offset == whole.offset + covered as i32 && piece.is_piece_of(module, &whole) {
                let position = module.bit_position(whole.ty, piece.ty, covered)?;
                let version = self.names.version(self.cell_variable(index))?;
                pieces.push((version, position));
                covered += u64::from(module.integer_width(piece.ty)? / 8);
            }
        }
        if covered * 8 != u64::from(module.integer_width(whole.ty)?) {
            return None;
        }
        let mut result = None;
        for (piece, position) in pieces {
            let wide = self.emit(Op::Cast(CastOp::ZExt, InstFlags::empty()), whole.ty, &[piece]);
            let placed = self.shift(BinaryOp::Shl, wide, position)?;
            let or = Op::Binary(BinaryOp::Or, InstFlags::empty());
            result = Some(result.map_or(placed, |rest| self.emit(or, whole.ty, &[rest, placed])));
        }
        result
    }

    fn shift(&mut self, op: BinaryOp, value: Node, bits: u32) -> Option<Node> {
        let ty = self.graph.node(value).ty;
        let amount = self.constant(Fact::integer(tracked_width(self.module, ty)?, bits.into()), ty);
        Some(self.emit(Op::Binary(op, InstFlags::empty()), ty, &[value, amount]))
    }

    /// Like [`Builder::read`], for a value that a callee may rely on until the present call returns.
    pub(super) fn read_for_callee(
        &mut self,
        pointer: Value,
        offset: i32,
        ty: Type,
    ) -> Option<Node> {
        let object = self.origin(pointer).object?;
        let mut uses = self.pointers.uses_at(self.inst).iter();
        let is_written = uses.any(|found| {
            found.origin.object == Some(object) && found.effect.contains(PointerUse::WRITE)
        });
        if is_written { None } else { self.read(pointer, offset, ty) }
    }

    pub(super) fn visit_load(&mut self, inst: Inst) -> Node {
        let data = self.body.inst(inst);
        let pointer = self.body.operands(inst)[0];
        // Most pointers are only addresses. Those in variables have a node already.
        let is_wanted: bool = self.graph.use_counts.as_value(inst) > 0
            || self.pointers.origins.spilled_in(pointer).is_some();
        if !is_wanted || !self.is_analysed(data.ty) {
            return Node::UNKNOWN;
        }
        let known = match small_struct(self.module, data.ty) {
            _ if !data.is_simple_access() => None,
            Some(fields) => self.read_struct(pointer, data.ty, fields),
            None if let Some(places) = self.pointers.choices.places(self.body, pointer) => {
                let contents = places.iter().map(|&place| self.read(place, 0, data.ty));
                contents.collect::<Option<Nodes>>().and_then(|it| self.any_of(&it, data.ty))
            }
            None => self.read(pointer, 0, data.ty).or_else(|| self.look_up(pointer, data.ty)),
        };
        let promise = self.literal(self.metadata_promise(inst));
        match known {
            Some(node) if promise == NO_PROMISE => node,
            Some(node) if self.fact(promise).is_unknown() => node,
            Some(node) => self.emit(Op::Restrict(promise), data.ty, &[node]),
            None => self.emit(Op::Opaque(promise), data.ty, &[]),
        }
    }

    /// A value that is one of `nodes`.
    fn any_of(&mut self, nodes: &[Node], ty: Type) -> Option<Node> {
        nodes.iter().copied().reduce(|one, other| {
            let condition = self.opaque(Type::I1);
            self.emit(Op::Select, ty, &[condition, one, other])
        })
    }

    fn read_struct(&mut self, pointer: Value, ty: Type, fields: &[Type]) -> Option<Node> {
        let mut parts: SmallVec<[Node; 4]> = SmallVec::new();
        for (index, &field) in (0..).zip(fields) {
            parts.push(self.read(pointer, self.module.field_offset(ty, index)? as i32, field)?);
        }
        Some(self.emit(Op::Struct, ty, &parts))
    }

    /// An element of an array that is never written, at an index that is not a constant.
    fn look_up(&mut self, pointer: Value, ty: Type) -> Option<Node> {
        let Value::Inst(address) = pointer else { return None };
        let Detail::Indexed(source) = self.body.inst(address).detail else { return None };
        let (&base, indices) = self.body.operands(address).split_first()?;
        let (Object::Global(global), start) = self.origin(base).exact()? else { return None };
        let contents =
            self.pre_analysis.globals.contents(global).filter(|c| c.written.is_empty())?;
        let variable = indices.iter().position(|index| !matches!(index, Value::Const(_)))?;
        let offset_at = |chosen: i128| {
            gep_offset(self.module, source, indices.len(), |position| match indices[position] {
                Value::Const(constant) => self.module.signed_integer(constant),
                _ => (position == variable).then_some(chosen),
            })
        };
        let (first, second) = (offset_at(0)?, offset_at(1)?);
        let table = Table {
            initializer: contents.initializer,
            offset: first.checked_add(start.into())?,
            stride: second.checked_sub(first)?,
        };
        let index = self.value(indices[variable]);
        tracked_width(self.module, self.graph.node(index).ty)?;
        self.graph.rare_mut().tables.push(table);
        Some(self.emit(Op::Lookup(self.graph.rare().tables.len() as u32 - 1), ty, &[index]))
    }

    pub(super) fn visit_store(&mut self, inst: Inst) {
        let &[value, pointer] = self.body.operands(inst) else { return };
        let ty = self.module.value_type(self.func, value);
        let choice = self.pointers.choices.places(self.body, pointer);
        for &place in choice.unwrap_or(&[pointer]) {
            self.store_to_global(value, ty, self.origin(place));
        }
        let origin = self.origin(pointer);
        if let Some(places) = choice {
            self.write_cells(|builder, cell| builder.maybe_stored(value, ty, places, cell));
        } else if origin.object.is_some_and(|object| !self.cells.in_object(object).is_empty()) {
            self.write_cells(|builder, cell| {
                builder.stored_part(value, ty, cell.offset - origin.offset?, cell.ty)
            });
        }
    }

    fn store_to_global(&mut self, value: Value, ty: Type, origin: Origin) {
        let Some((object @ Object::Global(global), offset)) = origin.exact() else { return };
        let written = self.pre_analysis.globals.contents(global).map_or(&[][..], |c| &c.written);
        if let Some(index) = written.iter().position(|cell| *cell == Cell { object, offset, ty }) {
            let stored = self.value(value);
            self.emit(Op::StoreGlobal(global, index as u8), Type::VOID, &[stored]);
        }
    }

    /// What `cell` holds after `value` has been stored to one of `places`.
    fn maybe_stored(
        &mut self,
        value: Value,
        ty: Type,
        places: &[Value],
        cell: Cell,
    ) -> Option<Node> {
        let size = self.module.store_size(ty);
        let is_all_or_nothing = |&place: &Value| {
            self.origin(place).exact().is_some_and(|(object, offset)| {
                cell == Cell { object, offset, ty }
                    || object != cell.object
                    || !cell.overlaps(self.module, Some(offset), size)
            })
        };
        let old = self.names.version(self.cell_variable(self.cells.find(cell)?))?;
        let new = places.iter().all(is_all_or_nothing).then(|| self.value(value))?;
        self.any_of(&[old, new], ty)
    }

    /// The scalar of type `wanted` at `offset` in `value`, which has the type `ty`.
    fn stored_part(&mut self, value: Value, ty: Type, offset: i32, wanted: Type) -> Option<Node> {
        if offset == 0 && ty == wanted && is_scalar(self.module, ty) {
            return Some(self.value(value));
        }
        if let Value::Const(constant) = value {
            let fact = read_constant(self.module, constant, offset.into(), wanted);
            return (!fact.is_unknown()).then(|| self.constant(fact, wanted));
        }
        if tracked_width(self.module, ty).is_some() {
            let position = self.module.bit_position(ty, wanted, u64::try_from(offset).ok()?)?;
            let whole = self.value(value);
            let low = self.shift(BinaryOp::LShr, whole, position)?;
            return Some(self.emit(Op::Cast(CastOp::Trunc, InstFlags::empty()), wanted, &[low]));
        }
        let offset = u64::try_from(offset).ok()?;
        let module = self.module;
        let starts_there = |index: usize| module.field_offset(ty, index as u64) == Some(offset);
        let Some(fields) = small_struct(self.module, ty) else {
            let field = self.inserted_field(value, starts_there)?;
            return (self.module.value_type(self.func, field) == wanted).then(|| self.value(field));
        };
        let index =
            (0..fields.len()).find(|&index| fields[index] == wanted && starts_there(index))?;
        let whole = self.value(value);
        Some(self.field(whole, index, wanted))
    }

    /// What an `insertvalue` has put into the field of the struct `whole` that `is_wanted`. Flang
    /// builds the descriptors of arrays so.
    pub(super) fn inserted_field(
        &self,
        mut whole: Value,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Option<Value> {
        const MAX_INSERTIONS: usize = 16;
        for _ in 0..MAX_INSERTIONS {
            let Value::Inst(inst) = whole else { return None };
            let (Opcode::InsertValue, &[rest, field, Value::Const(index), ref inner @ ..]) =
                (self.body.inst(inst).opcode, self.body.operands(inst))
            else {
                return None;
            };
            if is_wanted(self.module.integer(index)?.try_into().ok()?) {
                return inner.is_empty().then_some(field);
            }
            whole = rest;
        }
        None
    }

    /// Gives every cell that the present instruction may write the version that `new_value` makes, or
    /// else an unknown one. Returns their variables and types.
    pub(super) fn write_cells(
        &mut self,
        mut new_value: impl FnMut(&mut Self, Cell) -> Option<Node>,
    ) -> SmallVec<[(u32, Type); 4]> {
        let cells = self.cells;
        let mut versions: SmallVec<[(u32, Node); 4]> = SmallVec::new();
        if cells.all().is_empty() {
            return SmallVec::new();
        }
        for found in self.pointers.uses_at(self.inst) {
            for index in cells.written_by(self.module, self.body, found) {
                let cell = cells.all()[index];
                let version = new_value(self, cell).unwrap_or(Node::UNKNOWN);
                versions.push((self.cell_variable(index), self.typed(version, cell.ty)));
            }
        }
        // Only now, since a `memmove` may read what it also writes.
        versions.iter().for_each(|&(variable, version)| self.names.define(variable, version));
        versions
            .iter()
            .map(|&(variable, version)| (variable, self.graph.node(version).ty))
            .collect()
    }

    /// What the lifetime marker `call` leaves in `cell`: undef, if it is sure to cover the cell.
    pub(super) fn discard(&mut self, call: &Call<'_>, cell: Cell) -> Option<Node> {
        let (size, pointer) = match *call.arguments {
            [pointer] => (u64::MAX, pointer),
            // Before LLVM 22 a marker has a size, which is -1 for the whole object.
            [Value::Const(size), pointer] => (self.module.integer(size)?.try_into().ok()?, pointer),
            _ => return None,
        };
        let is_covered = self.origin(pointer).exact() == Some((cell.object, 0))
            && cell.is_inside(self.module, 0, size);
        is_covered.then(|| self.constant(Fact::UNDEF, cell.ty))
    }

    /// What a `memset` or `memcpy` leaves in `cell`.
    pub(super) fn block_write(
        &mut self,
        call: &Call<'_>,
        kind: MemoryIntrinsic,
        cell: Cell,
    ) -> Option<Node> {
        let (_, start) = self.origin(call.arguments[0]).exact()?;
        let length =
            block_length(self.module, self.body, self.pointers.uses_at(self.inst).first()?)?;
        match (kind, call.arguments[1]) {
            _ if !cell.is_inside(self.module, start, length) => None,
            (MemoryIntrinsic::Copy, source) => self.read(source, cell.offset - start, cell.ty),
            (MemoryIntrinsic::Set, Value::Const(byte)) => {
                let fact =
                    match (self.module.integer(byte)? as u8, tracked_width(self.module, cell.ty)) {
                        (0, _) => Fact::zero(self.module, cell.ty),
                        (byte, Some(width)) if width % 8 == 0 => {
                            Fact::integer(width, u128::from_le_bytes([byte; 16]))
                        }
                        _ => return None,
                    };
                (!fact.is_unknown()).then(|| self.constant(fact, cell.ty))
            }
            _ => None,
        }
    }
}
