//! A body in the middle of an edit.
//!
//! Instructions keep their ids until the end, and new ones are appended to the tables. Which of them
//! a block holds is decided late, by [`Draft::lay_out`].

use super::interned::Interned;
use super::patch::NewValue;
use crate::{
    Attachment, Block, Body, Func, Inst, InstData, InstFlags, IntrinsicKind, Module, Opcode,
    Operand, Span, Type, TypeData, Value,
};

/// What the patch says about keeping an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    /// Nothing.
    Unstated,
    /// It stays only if it is used.
    Discarded,
    Deleted,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct DraftBlock {
    /// The original instructions that are left before the terminator.
    pub(super) kept: Span,
    pub(super) terminator: Inst,
    /// The end of the original block that it is a piece of; 0 if it holds only new code.
    pub(super) original_end: u32,
    /// The insertions below this index belong to earlier pieces of that block.
    pub(super) first_insertion: u32,
    /// Its part of `Draft::layout`; empty if it is unreachable.
    pub(super) laid_out: Span,
    /// How many edges lead to it from reachable blocks.
    pub(super) edges_in: u32,
}

impl DraftBlock {
    /// A block that holds no original code.
    pub(super) fn ending_in(terminator: Inst) -> Self {
        Self {
            kept: Span::default(),
            terminator,
            original_end: 0,
            first_insertion: 0,
            laid_out: Span::default(),
            edges_in: 0,
        }
    }
}

pub(super) struct Draft<'a> {
    /// Its bodies may be lent out, so it is asked nothing about them.
    pub(super) module: &'a Module,
    pub(super) interned: &'a Interned,
    pub(super) func: Func,
    parameter_count: usize,
    pub(super) original: &'a Body,
    /// The working copy. Its table of blocks stays that of the original.
    pub(super) body: &'a mut Body,
    pub(super) blocks: Vec<DraftBlock>,
    pub(super) fates: Vec<Fate>,
    /// What stands for each argument and then each instruction; empty while nothing is replaced.
    replacements: Vec<Option<Value>>,
    /// New instructions, each with the original one that it stands before, or with the
    /// [`Draft::insertion_key`] of its new block.
    pub(super) insertions: Vec<(u32, Inst)>,
    /// The blocks in the order of the new text; empty if that is the order of their ids.
    pub(super) text_order: Vec<Block>,
    /// For each original block, the pad of its funclet; empty until it is needed.
    pub(super) funclets: Vec<Option<Inst>>,
    /// The reachable blocks, each after its dominators.
    pub(super) reachable: Vec<Block>,
    /// The instructions of the reachable blocks, in that order.
    pub(super) layout: Vec<Inst>,
    /// Whether anything but debug information differs from the original.
    pub(super) changed: bool,
}

impl<'a> Draft<'a> {
    pub(super) fn new(
        module: &'a Module,
        interned: &'a Interned,
        func: Func,
        original: &'a Body,
        body: &'a mut Body,
    ) -> Self {
        // The original is seldom in the cache, and a plain copy is the fastest way to fetch it.
        body.copy_from(original);
        let blocks = original.blocks.iter().map(|block| DraftBlock {
            kept: Span { end: block.insts.end - 1, ..block.insts },
            original_end: block.insts.end,
            ..DraftBlock::ending_in(Inst(block.insts.end - 1))
        });
        Self {
            module,
            interned,
            func,
            parameter_count: module.function(func).parameters.len(),
            original,
            body,
            blocks: blocks.collect(),
            fates: vec![Fate::Unstated; original.inst_count()],
            replacements: Vec::new(),
            insertions: Vec::new(),
            text_order: Vec::new(),
            funclets: Vec::new(),
            reachable: Vec::with_capacity(original.block_count()),
            layout: Vec::new(),
            changed: false,
        }
    }

    /// The value that `operand` stands for. The patch's instructions are the first ones appended.
    pub(super) fn lower(&self, operand: Operand) -> Option<Value> {
        match operand {
            Operand::Value(value) => Some(value),
            Operand::New(NewValue(index)) => {
                Some(Value::Inst(Inst(self.original.inst_count() as u32 + index)))
            }
            _ => self.interned.constants.get(&operand).copied().map(Value::Const),
        }
    }

    pub(super) fn type_of(&self, value: Value) -> Type {
        match value {
            Value::Inst(inst) => self.body.inst(inst).ty,
            _ => self.module.value_type(self.func, value),
        }
    }

    pub(super) fn is_token(&self, value: Value) -> bool {
        matches!(self.module.ty(self.type_of(value)), TypeData::Token)
    }

    pub(super) fn successors(&self, block: Block) -> &[Block] {
        self.body.targets(self.blocks[block.index()].terminator)
    }

    /// The instructions of `block`, once it is laid out.
    pub(super) fn insts_of(&self, block: Block) -> &[Inst] {
        &self.layout[self.blocks[block.index()].laid_out.range()]
    }

    /// Appends an instruction that has the source position of `like`, and is in no block yet.
    pub(super) fn append(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        like: Inst,
    ) -> Inst {
        let body = &mut *self.body;
        let InstData { block, offset, .. } = *body.inst(like);
        let operands = Span::push(&mut body.operands, operands.iter().copied());
        body.insts.push(InstData { block, operands, offset, ..InstData::new(opcode, ty) });
        self.fates.push(Fate::Unstated);
        Inst(body.insts.len() as u32 - 1)
    }

    pub(super) fn inst_mut(&mut self, inst: Inst) -> &mut InstData {
        &mut self.body.insts[inst.index()]
    }

    pub(super) fn set_operands(&mut self, inst: Inst, operands: &[Value]) {
        let body = &mut *self.body;
        body.insts[inst.index()].operands =
            Span::push(&mut body.operands, operands.iter().copied());
    }

    pub(super) fn set_targets(&mut self, inst: Inst, targets: &[Block]) {
        let body = &mut *self.body;
        body.insts[inst.index()].targets = Span::push(&mut body.targets, targets.iter().copied());
    }

    /// Gives `inst` those attachments of `from` whose kind `keep` accepts, and no others.
    pub(super) fn copy_attachments(
        &mut self,
        inst: Inst,
        from: Inst,
        keep: impl Fn(&[u8]) -> bool,
    ) {
        let all = self.body.attachments(from).iter().copied();
        let kept: Vec<Attachment> =
            all.filter(|found| keep(self.module.text(found.kind))).collect();
        let body = &mut *self.body;
        body.insts[inst.index()].attachments = Span::push(&mut body.attachments, kept);
    }

    /// The call at the end of the original `block` that only its `ret` may follow.
    pub(super) fn forced_tail_call(&self, block: Block) -> Option<Inst> {
        let body = self.original;
        let mut insts = body.block_insts(block).rev().filter(|&inst| !body.inst(inst).is_debug());
        insts.next().filter(|&last| body.inst(last).opcode == Opcode::Ret)?;
        // The LangRef allows one bitcast in between.
        let inst = insts.take(2).find(|&inst| body.inst(inst).opcode == Opcode::Call)?;
        let kind: Option<IntrinsicKind> = self.module.intrinsic_kind(&body.call(inst)?);
        (body.inst(inst).flags.contains(InstFlags::MUSTTAIL)
            || kind == Some(IntrinsicKind::Deoptimize))
        .then_some(inst)
    }

    /// Whether `inst` is a forced tail call or follows one. A new instruction never is.
    pub(super) fn is_in_forced_tail(&self, inst: Inst) -> bool {
        inst.index() < self.original.inst_count()
            && self
                .forced_tail_call(self.original.inst(inst).block)
                .is_some_and(|call| call <= inst)
    }

    fn replacement_index(&self, value: Value) -> Option<usize> {
        match value {
            Value::Arg(index) => Some(index as usize),
            Value::Inst(inst) => Some(self.parameter_count + inst.index()),
            _ => None,
        }
    }

    pub(super) fn has_replacements(&self) -> bool {
        !self.replacements.is_empty()
    }

    #[inline]
    fn replacement(&self, value: Value) -> Option<Value> {
        *self.replacements.get(self.replacement_index(value)?)?
    }

    pub(super) fn is_replaced(&self, value: Value) -> bool {
        self.replacement(value).is_some()
    }

    /// Makes `with` stand for `value`, unless `value` is replaced already or that closes a cycle.
    pub(super) fn replace(&mut self, value: Value, with: Value) {
        let Some(index) = self.replacement_index(value) else { return };
        let with = self.resolve(with);
        if with != value && !self.is_replaced(value) {
            if self.replacements.len() <= index {
                self.replacements.resize(self.parameter_count + self.body.inst_count(), None);
            }
            self.replacements[index] = Some(with);
        }
    }

    /// The end of the chain of replacements that starts at `value`.
    pub(super) fn resolve(&mut self, mut value: Value) -> Value {
        let mut end = value;
        while let Some(next) = self.replacement(end) {
            end = next;
        }
        while value != end
            && let Some(index) = self.replacement_index(value)
        {
            value = self.replacements[index].replace(end).unwrap_or(end);
        }
        end
    }

    /// What stands for a new block among the insertions. It is above every original instruction.
    pub(super) fn insertion_key(&self, new_block: Block) -> u32 {
        self.original.inst_count() as u32 + new_block.0
    }

    /// Orders the insertions by place. New phis come before whatever else is new there.
    pub(super) fn sort_insertions(&mut self) {
        let body = &self.body;
        self.insertions
            .sort_by_key(|&(before, inst)| (before, body.inst(inst).opcode != Opcode::Phi));
    }

    /// Finds the reachable blocks and lists their instructions.
    pub(super) fn lay_out(&mut self) {
        self.reachable.push(Block::ENTRY);
        let mut visited = 0;
        while let Some(&block) = self.reachable.get(visited) {
            visited += 1;
            for &next in self.body.targets(self.blocks[block.index()].terminator) {
                self.blocks[next.index()].edges_in += 1;
                if self.blocks[next.index()].edges_in == 1 && next != Block::ENTRY {
                    self.reachable.push(next);
                }
            }
        }

        self.layout.reserve(self.body.inst_count());
        for block in &self.reachable {
            let DraftBlock { kept, terminator, original_end, first_insertion, .. } =
                self.blocks[block.index()];
            let start = self.layout.len() as u32;
            if block.index() >= self.original.block_count() {
                let key = self.insertion_key(*block);
                let first = self.insertions.partition_point(|&(before, _)| before < key);
                let own = self.insertions[first..].iter().take_while(|&&(before, _)| before == key);
                self.layout.extend(own.map(|&(_, inst)| inst));
            }
            let first = self.insertions.partition_point(|&(before, _)| before < kept.start);
            let mut next = kept.start;
            for &(before, inst) in &self.insertions[first.max(first_insertion as usize)..] {
                if before > kept.end || before >= original_end || inst == terminator {
                    break;
                }
                self.layout.extend((next..before).map(Inst));
                self.layout.push(inst);
                next = before;
            }
            self.layout.extend((next..kept.end).map(Inst));
            self.layout.push(terminator);
            self.blocks[block.index()].laid_out = Span { start, end: self.layout.len() as u32 };
        }
    }
}
