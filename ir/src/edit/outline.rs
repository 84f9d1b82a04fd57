//! Moves pieces of a body into functions of their own.
//!
//! Each parameter is a pointer or an integer of that size, so a broker can forward it. Other inputs
//! and all results pass through the caller's stack. An instruction whose result is used after its
//! piece turns into the load of that result, so no use is redirected.
//!
//! To a debugger the moved code looks inlined into an artificial function, without its variables.

use hashbrown::HashMap;

use super::can_inline::MODE_KEYWORDS;
use super::inline_metadata::InlinedMetadata;
use super::isolate::{Isolated, load, store};
use super::open_body::{OpenBody, OpenInst};
use crate::graph::NONE;
use crate::{
    AttrFlags, Attribute, Attrs, Block, CallData, Cfg, ConstKind, Detail, Func, Function, Inst,
    InstFlags, Module, Opcode, Span, Type, TypeData, Value,
};

/// Code with one way in and one place where it goes on. It has no `ret`, no pad, no instruction that
/// unwinds, no block whose address is taken, and no `alloca` but those of the frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Piece {
    /// Its first instruction. If that starts a block, the piece may loop back to it.
    pub first: Inst,
    /// Where it ends.
    pub end: PieceEnd,
    /// The types of parameters that come before those that it needs. The call passes poison.
    pub leading: Vec<Type>,
    /// Instructions of the piece that run before the call instead, in this order.
    pub staying: Vec<Inst>,
    /// Allocas, and addresses within them, that the new function makes again for itself, in this
    /// order. Those that are in the piece must stay too.
    pub repeated: Vec<Inst>,
    /// The repeated allocas whose contents are copied in, and back out.
    pub carried: Vec<Inst>,
    /// Unused instructions to delete, anywhere in the body.
    pub dropped: Vec<Inst>,
    /// Edges within the piece that get a block, each as a terminator and the index of a target.
    pub marked_edges: Vec<(Inst, usize)>,
}

/// Where a [`Piece`] ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PieceEnd {
    /// After this instruction, which is no phi or terminator.
    After(Inst),
    /// On each edge to this block.
    At(Block),
}

impl Piece {
    /// The code from `first` to `end`, as it is.
    pub fn new(first: Inst, end: PieceEnd) -> Self {
        Self {
            first,
            end,
            leading: Vec::new(),
            staying: Vec::new(),
            repeated: Vec::new(),
            carried: Vec::new(),
            dropped: Vec::new(),
            marked_edges: Vec::new(),
        }
    }
}

/// What has become of a [`Piece`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outlined {
    /// The new function.
    pub func: Func,
    /// Its call, in the old function.
    pub call: Inst,
    /// The stores by which it hands back its results.
    pub result_stores: Vec<Inst>,
    /// The jump in the block of each marked edge.
    pub edge_jumps: Vec<Inst>,
    moved: HashMap<Inst, Inst>,
}

impl Outlined {
    /// The instruction of the new function that `old` has become.
    pub fn moved(&self, old: Inst) -> Option<Inst> {
        self.moved.get(&old).copied()
    }
}

impl Module {
    /// Whether [`Module::outline`] can take pieces from `func`. This reads its body.
    pub fn can_outline_from(&self, func: Func) -> bool {
        let function = self.function(func);
        let Some(body) = function.body() else { return false };
        let needs_its_frame = |inst: Inst| {
            let call = body.call(inst);
            call.is_some_and(|call| self.call_flags(&call).contains(AttrFlags::RETURNS_TWICE))
        };
        let global = self.symbol_of(func);
        let mut is_tied_to_comdat = false;
        self.visit_references(body, &mut |constant| {
            self.visit_globals(constant, &mut |used| {
                is_tied_to_comdat |= self.is_local_to_comdat(used);
            });
        });
        self.is_editable(func)
            && function.gc.is_none()
            && global.address_space == 0
            && self.layout.alloca_address_space() == 0
            && !is_tied_to_comdat
            && !self.has_section(function.global)
            && !self.attrs(function.attrs).has(AttrFlags::PRESPLIT_COROUTINE)
            && self.string_attribute(function.attrs, "coroutine.presplit").is_none()
            && !body.has_tied_intrinsic(self, body.insts())
            && !body.insts().any(needs_its_frame)
            && Cfg::new(body).reverse_postorder().len() == body.block_count()
    }

    /// Moves each of `pieces`, which do not overlap, to a new internal function, `NAME.SUFFIX`.
    ///
    /// The ids in `func` are stale afterwards. Of the moved code's metadata, only locations, types
    /// and what concerns branches are kept.
    ///
    /// # Panics
    ///
    /// It may if [`Module::can_outline_from`] does not hold, or if a piece breaks its rules.
    pub fn outline(&mut self, func: Func, pieces: &[Piece], suffix: &str) -> Vec<Outlined> {
        let mut body = OpenBody::new(self.body_of(func));
        let source = self.body_of(func);
        let mut frame: Vec<Inst> =
            body.blocks[0].insts.extract_if(.., |inst| source.is_fixed_alloca(*inst)).collect();
        // From the last to the first, a split moves each instruction only once.
        let mut order: Vec<usize> = (0..pieces.len()).collect();
        order.sort_by_key(|&index| std::cmp::Reverse(pieces[index].first));
        let mut isolated: Vec<(usize, Isolated)> =
            order.into_iter().map(|index| (index, body.isolate(&pieces[index]))).collect();
        isolated.sort_by_key(|&(index, _)| index);
        remove_unlisted(&mut body, pieces);
        let is_result = find_results(&body, &isolated);

        let mut outlined: Vec<Outlined> = Vec::new();
        for (index, place) in &isolated {
            let mover = Mover {
                module: self,
                caller: func,
                old: &mut body,
                frame: &mut frame,
                place,
                new: OpenBody::empty(),
                values: HashMap::new(),
                parameters: Vec::new(),
                arguments: Vec::new(),
            };
            outlined.push(mover.run(&pieces[*index], &is_result, suffix));
        }
        body.blocks[0].insts.splice(..0, frame);
        let ids = body.final_ids();
        self.poison_lost_values(&mut body, &ids);
        self.set_body(func, body);
        for piece in &mut outlined {
            piece.call = ids[piece.call.index()];
        }
        outlined
    }

    /// Makes debug information forget the instructions that have left `body`.
    fn poison_lost_values(&mut self, body: &mut OpenBody, ids: &[Inst]) {
        for value in body.wrapped.iter_mut().flat_map(|wrapped| &mut wrapped.values) {
            if let Value::Inst(inst) = *value
                && ids[inst.index()].0 == NONE
            {
                *value = self.poison_value(body.insts[inst.index()].data.ty);
            }
        }
    }

    fn poison_value(&mut self, ty: Type) -> Value {
        Value::Const(self.context.intern_constant(ty, ConstKind::Poison))
    }

    /// The attributes of `func` that say how its code is compiled, and nothing about what it does.
    fn compilation_attrs(&mut self, func: Func) -> Attrs {
        let others = ["uwtable", "optsize", "minsize", "noredzone", "nocf_check", "vscale_range"];
        let is_kept = |member: &Attribute| match *member {
            Attribute::Keyword { name, .. } => MODE_KEYWORDS
                .iter()
                .chain(&others)
                .any(|start| self.text(name).starts_with(start.as_bytes())),
            Attribute::String { key, .. } => !self.text(key).starts_with(b"instrument-function"),
            Attribute::Group(_) => false,
        };
        let members = &self.attrs(self.function(func).attrs).members;
        let kept: Vec<Attribute> = members.iter().copied().filter(is_kept).collect();
        self.context.intern_attrs(&kept)
    }
}

/// Takes what is dropped out of its block, and what stays out of the block that it has left.
fn remove_unlisted(body: &mut OpenBody, pieces: &[Piece]) {
    for &inst in pieces.iter().flat_map(|piece| &piece.dropped) {
        body[inst].data.block = Block(NONE);
    }
    let OpenBody { insts, blocks, .. } = body;
    for (index, block) in blocks.iter_mut().enumerate() {
        block.insts.retain(|inst| insts[inst.index()].data.block.index() == index);
    }
}

/// For each instruction, whether code outside its piece uses it.
fn find_results(body: &OpenBody, isolated: &[(usize, Isolated)]) -> Vec<bool> {
    let mut owners: Vec<Option<usize>> = vec![None; body.blocks.len()];
    for (index, place) in isolated {
        place.blocks.iter().for_each(|block| owners[block.index()] = Some(*index));
    }
    let mut is_result: Vec<bool> = vec![false; body.insts.len()];
    for (block, owner) in body.blocks.iter().zip(&owners) {
        for operand in block.insts.iter().flat_map(|&inst| &body[inst].operands) {
            if let Value::Inst(used) = *operand {
                is_result[used.index()] |= owners[body[used].data.block.index()] != *owner;
            }
        }
    }
    is_result
}

/// Moves one isolated piece.
struct Mover<'a> {
    module: &'a mut Module,
    caller: Func,
    old: &'a mut OpenBody,
    /// What joins the start of the caller's entry block in the end.
    frame: &'a mut Vec<Inst>,
    place: &'a Isolated,
    new: OpenBody,
    /// What each value of the caller is in the new function.
    values: HashMap<Value, Value>,
    parameters: Vec<Type>,
    arguments: Vec<Value>,
}

impl Mover<'_> {
    fn run(mut self, piece: &Piece, is_result: &[bool], suffix: &str) -> Outlined {
        for &ty in &piece.leading {
            let poison = self.module.poison_value(ty);
            self.pass(poison, ty);
        }
        for &inst in &piece.repeated {
            let mut copy = OpenInst::of(self.module.body_of(self.caller), inst);
            copy.operands.iter_mut().for_each(|operand| *operand = self.value(*operand));
            copy.data.name = None;
            copy.attachments.clear();
            let copy = self.new.append(Block::ENTRY, copy);
            self.values.insert(Value::Inst(inst), Value::Inst(copy));
        }
        let mut location = self.old[piece.first].attachments.clone();
        location.retain(|found| self.module.text(found.kind) == b"dbg");
        let offset = self.old[piece.first].data.offset;
        let moved: Vec<(Inst, Inst)> = self.move_blocks();
        let results: Vec<(Inst, Inst)> =
            moved.iter().copied().filter(|(old, _)| is_result[old.index()]).collect();
        let result_stores: Vec<Inst> = self.hand_back(&results);
        let func = self.add_function(suffix);

        let callee = Value::Const(self.module.intern_address(func));
        let operands: Vec<Value> = [&self.arguments[..], &[callee]].concat();
        let mut call = OpenInst::new(Opcode::Call, Type::VOID, operands, Vec::new());
        call.argument_attrs = vec![Attrs::NONE; self.arguments.len()];
        call.call = Some(CallData::plain(self.module.function(func).signature, Span::default()));
        call.data.offset = offset;
        call.attachments.extend(location.pop().or(self.module.unknown_location(self.caller)));
        let call = self.old.append(self.place.before, call);
        results.iter().for_each(|&(load, _)| self.old.place(self.place.before, load));
        self.old.append_jump(self.place.before, self.place.after);

        let ids = self.new.final_ids();
        self.module.set_body(func, self.new);
        let moved: HashMap<Inst, Inst> =
            moved.into_iter().map(|(old, new)| (old, ids[new.index()])).collect();
        Outlined {
            func,
            call,
            result_stores: result_stores.iter().map(|inst| ids[inst.index()]).collect(),
            edge_jumps: self.place.edge_jumps.iter().map(|jump| moved[jump]).collect(),
            moved,
        }
    }

    /// Empties the piece's blocks into the new body, and returns each instruction with its copy.
    fn move_blocks(&mut self) -> Vec<(Inst, Inst)> {
        let mut blocks: HashMap<Block, Block> = HashMap::new();
        let mut moved: Vec<(Inst, Inst)> = Vec::new();
        let mut last = Block::ENTRY;
        for &block in &self.place.blocks {
            if !blocks.is_empty() {
                last = self.new.add_block_after(last);
            }
            blocks.insert(block, last);
            for inst in std::mem::take(&mut self.old.blocks[block.index()].insts) {
                if !self.old[inst].data.is_debug() {
                    let copy = self.new.add(self.old[inst].clone());
                    self.values.insert(Value::Inst(inst), Value::Inst(copy));
                    moved.push((inst, copy));
                }
            }
        }
        // Inputs are loaded in the entry block, so they are all found before its code is placed.
        for &(_, copy) in &moved {
            let operands = std::mem::take(&mut self.new[copy].operands);
            self.new[copy].operands = operands.into_iter().map(|it| self.value(it)).collect();
        }
        for &(inst, copy) in &moved {
            let new = &mut self.new[copy];
            new.data.name = None;
            new.data.flags -= InstFlags::TAIL;
            new.targets.iter_mut().for_each(|target| *target = blocks[&*target]);
            new.attachments.retain(|found| {
                matches!(self.module.text(found.kind), b"dbg" | b"tbaa" | b"prof" | b"llvm.loop")
            });
            self.new.place(blocks[&self.old[inst].data.block], copy);
        }
        moved
    }

    /// What `value` is in the new function, which takes it as an input if need be.
    fn value(&mut self, value: Value) -> Value {
        let ty = match value {
            Value::Inst(inst) => self.old[inst].data.ty,
            Value::Arg(_) => self.module.value_type(self.caller, value),
            Value::Const(_) | Value::Wrapped(_) | Value::Label(_) => return value,
        };
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let pointer = self.module.pointer_to(Type::I8, 0);
        let word_bits = self.module.store_size(pointer).map(|bytes| bytes as u32 * 8);
        let is_word = self.module.address_space(ty) == Some(0)
            || self.module.integer_width(ty).is_some_and(|bits| Some(bits) == word_bits);
        let input = if is_word {
            self.pass(value, ty)
        } else {
            let (slot, parameter) = self.pass_slot(ty);
            self.old.append(self.place.before, store(value, slot, None));
            Value::Inst(self.new.append(Block::ENTRY, load(ty, parameter, None)))
        };
        self.values.insert(value, input);
        input
    }

    /// Adds an argument, and returns its parameter.
    fn pass(&mut self, argument: Value, ty: Type) -> Value {
        self.arguments.push(argument);
        self.parameters.push(ty);
        Value::Arg(self.parameters.len() as u32 - 1)
    }

    /// Passes a new slot of the caller's, and returns it with its parameter.
    fn pass_slot(&mut self, ty: Type) -> (Value, Value) {
        let pointer = self.module.pointer_to(ty, 0);
        let mut slot = OpenInst::new(Opcode::Alloca, pointer, Vec::new(), Vec::new());
        slot.data.detail = Detail::Alloca { ty, align_log2: None };
        let slot = self.old.add(slot);
        self.frame.push(slot);
        (Value::Inst(slot), self.pass(Value::Inst(slot), pointer))
    }

    /// Stores each copy before the `ret`, turns its original into a load, and returns the stores.
    fn hand_back(&mut self, results: &[(Inst, Inst)]) -> Vec<Inst> {
        let last = Block(self.new.blocks.len() as u32 - 1);
        let ret = self.new.blocks[last.index()].insts.pop();
        let mut stores: Vec<Inst> = Vec::new();
        for &(old, copy) in results {
            let ty = self.old[old].data.ty;
            let (slot, parameter) = self.pass_slot(ty);
            stores.push(self.new.append(last, store(Value::Inst(copy), parameter, None)));
            self.old[old] = load(ty, slot, None);
        }
        self.new.blocks[last.index()].insts.extend(ret);
        stores
    }

    /// Adds the function, still without its body, and moves the body's locations into it.
    fn add_function(&mut self, suffix: &str) -> Func {
        let module = &mut *self.module;
        let parameters: Box<[Type]> = self.parameters.as_slice().into();
        let signature = TypeData::Function { result: Type::VOID, parameters, variadic: false };
        let signature = module.add_type(signature).expect("pointers and integers can be passed");
        let attrs = module.compilation_attrs(self.caller);
        let blank = Function::blank(module, module.function(self.caller).global, signature);
        let func = module.add_internal(self.caller, suffix, Function { attrs, ..blank });
        let global = module.function(func).global;
        module.globals[global.index()].attachments.clear();
        module.add_subprogram(func, self.caller);
        let mut metadata = InlinedMetadata::new(module, func, self.caller, &[]);
        for inst in &mut self.new.insts {
            metadata.adapt(module, inst);
        }
        func
    }
}
