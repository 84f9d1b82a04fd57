//! Turns a draft into a body: merges blocks, drops what is dead and numbers the rest.

use super::draft::Draft;
use crate::graph::NONE;
use crate::{
    Applied, Block, BlockData, Body, CallData, ConstKind, Context, Detail, Inst, Opcode, Span,
    Type, Value, Wrapped, WrappedValues,
};

/// What a new body still lacks: the poison constants, which only its owner can intern.
#[derive(Default)]
pub(super) struct Compacted {
    poisoned_operands: Vec<(usize, Type)>,
    /// An index into the body's wrapped values, and one into that entry.
    poisoned_metadata: Vec<(usize, usize, Type)>,
    pub(super) applied: Applied,
}

impl Compacted {
    pub(super) fn fill_in_poison(&self, body: &mut Body, context: &mut Context) {
        let mut poison = |ty| Value::Const(context.intern_constant(ty, ConstKind::Poison));
        for &(slot, ty) in &self.poisoned_operands {
            body.operands[slot] = poison(ty);
        }
        for &(wrapped, index, ty) in &self.poisoned_metadata {
            body.wrapped[wrapped].values[index] = poison(ty);
        }
    }
}

/// The new id of each block and instruction of a draft, or `NONE`.
struct Numbering {
    blocks: Vec<u32>,
    insts: Vec<u32>,
}

impl Numbering {
    /// `None` if the value is deleted.
    fn value(&self, value: Value) -> Option<Value> {
        let known = |id: u32| (id != NONE).then_some(id);
        Some(match value {
            Value::Inst(inst) => Value::Inst(Inst(known(self.insts[inst.index()])?)),
            Value::Label(block) => Value::Label(Block(known(self.blocks[block.index()])?)),
            _ => value,
        })
    }
}

/// Copies spans from one pool to the end of another. Most follow on from the one before, and a whole
/// run of those is copied at once.
struct Mover<'a, T> {
    from: &'a [T],
    to: &'a mut Vec<T>,
    /// What is yet to be copied.
    run: Span,
}

impl<'a, T: Copy> Mover<'a, T> {
    fn new(from: &'a [T], to: &'a mut Vec<T>) -> Self {
        Self { from, to, run: Span::default() }
    }

    /// Where `span` will be, after the next flush.
    #[inline]
    fn take(&mut self, span: Span) -> Span {
        if span.start != self.run.end {
            self.flush();
            self.run.start = span.start;
        }
        self.run.end = span.end;
        let moved = |position: u32| self.to.len() as u32 + (position - self.run.start);
        Span { start: moved(span.start), end: moved(span.end) }
    }

    fn flush(&mut self) {
        self.to.extend_from_slice(&self.from[std::mem::take(&mut self.run).range()]);
    }
}

impl Draft<'_> {
    fn is_address_taken(&self, block: Block) -> bool {
        self.original.blocks.get(block.index()).is_some_and(|data| data.address_taken)
    }

    /// For each block, whether it joins its only predecessor.
    pub(super) fn find_merges(&self, is_live: &[bool]) -> Vec<bool> {
        let mut merges = vec![false; self.blocks.len()];
        for &block in &self.reachable {
            if let &[next] = self.successors(block)
                && self.body.inst(self.blocks[block.index()].terminator).opcode == Opcode::Br
                && self.blocks[next.index()].edges_in == 1
                && next != Block::ENTRY
                && !self.is_address_taken(next)
            {
                let first = self.insts_of(next).iter().find(|inst| is_live[inst.index()]);
                merges[next.index()] =
                    first.is_some_and(|&inst| self.body.inst(inst).opcode != Opcode::Phi);
            }
        }
        merges
    }

    /// Whether any instruction is added or deleted in a reachable block.
    pub(super) fn gains_or_loses_code(&self, is_live: &[bool]) -> bool {
        self.layout
            .iter()
            .any(|inst| is_live[inst.index()] != (inst.index() < self.original.inst_count()))
    }

    /// Whether the original has an unreachable block that compacting would drop or empty.
    pub(super) fn has_unreachable_code(&self) -> bool {
        let body = self.original;
        body.blocks().filter(|&block| self.insts_of(block).is_empty()).any(|block| {
            let mut insts = body.block_insts(block).map(|inst| body.inst(inst));
            !body.is_address_taken(block)
                || !insts.all(|data| data.is_debug() || data.opcode == Opcode::Unreachable)
        })
    }

    /// Makes `to` the new body.
    pub(super) fn compact(mut self, is_live: &[bool], merges: &[bool], to: &mut Body) -> Compacted {
        let mut numbering =
            Numbering { blocks: vec![NONE; self.blocks.len()], insts: vec![NONE; is_live.len()] };
        to.clear();
        let order = self.arrange(is_live, merges, &mut numbering, &mut to.blocks);
        copy_insts(self.body, order.into_iter(), to);
        let mut out = Compacted::default();
        self.renumber(&numbering, to, &mut out);

        let count = |body: &Body| body.insts.iter().filter(|data| !data.is_debug()).count();
        let added = self
            .insertions
            .iter()
            .filter(|&&(_, inst)| is_live[inst.index()] && !self.body.inst(inst).is_debug());
        // The terminators of new blocks are no insertions. A head's stands for its split's jump.
        let added = added.count()
            + self.reachable.iter().filter(|&&block| self.is_inside_split(block, merges)).count();
        let is_removed =
            |block: &Block| merges[block.index()] || numbering.blocks[block.index()] == NONE;
        out.applied = Applied {
            changed: true,
            instructions_removed: (count(self.original) + added).saturating_sub(count(to)) as u32,
            blocks_removed: self.original.blocks().filter(is_removed).count() as u32,
        };
        out
    }

    /// Fills `blocks`, and returns the instructions that their spans refer to.
    fn arrange(
        &mut self,
        is_live: &[bool],
        merges: &[bool],
        numbering: &mut Numbering,
        blocks: &mut Vec<BlockData>,
    ) -> Vec<Inst> {
        let mut order = Vec::with_capacity(self.layout.len());
        for index in 0..self.blocks.len() {
            let head = self.text_order.get(index).copied().unwrap_or(Block(index as u32));
            let address_taken = self.is_address_taken(head);
            let is_reachable = !self.insts_of(head).is_empty();
            if merges[head.index()] || !(is_reachable || address_taken) {
                continue;
            }
            let start = order.len() as u32;
            numbering.blocks[head.index()] = blocks.len() as u32;
            let mut part = head;
            while let Some((_, insts)) = self.insts_of(part).split_last() {
                let next = self.successors(part).first().filter(|next| merges[next.index()]);
                let kept = if next.is_some() { insts } else { self.insts_of(part) };
                for &inst in kept.iter().filter(|inst| is_live[inst.index()]) {
                    numbering.insts[inst.index()] = order.len() as u32;
                    order.push(inst);
                }
                let Some(&next) = next else { break };
                numbering.blocks[next.index()] = blocks.len() as u32;
                part = next;
            }
            if !is_reachable {
                order.push(self.append(
                    Opcode::Unreachable,
                    Type::VOID,
                    &[],
                    self.original.terminator(head),
                ));
            }
            let name = self.original.blocks.get(head.index()).and_then(|data| data.name);
            blocks.push(BlockData {
                name,
                insts: Span { start, end: order.len() as u32 },
                address_taken,
            });
        }
        order
    }

    /// Gives the operands and targets of `to` their new ids.
    fn renumber(&mut self, numbering: &Numbering, to: &mut Body, out: &mut Compacted) {
        for target in &mut to.targets {
            *target = Block(numbering.blocks[target.index()]);
        }
        for (slot, operand) in to.operands.iter_mut().enumerate() {
            *operand = match *operand {
                Value::Wrapped(wrapped) => {
                    self.copy_wrapped(wrapped, numbering, &mut to.wrapped, out)
                }
                value => numbering.value(value).unwrap_or_else(|| {
                    out.poisoned_operands.push((slot, self.type_of(value)));
                    value
                }),
            };
        }
    }

    fn copy_wrapped(
        &mut self,
        wrapped: Wrapped,
        numbering: &Numbering,
        to: &mut Vec<WrappedValues>,
        out: &mut Compacted,
    ) -> Value {
        let mut copy: WrappedValues = self.body.wrapped[wrapped.index()].clone();
        let id = to.len();
        for (index, value) in copy.values.iter_mut().enumerate() {
            // A replacement that only debug information wanted is deleted, but the original may stay.
            match numbering.value(self.resolve(*value)).or_else(|| numbering.value(*value)) {
                Some(new) => *value = new,
                None => out.poisoned_metadata.push((id, index, self.type_of(*value))),
            }
        }
        to.push(copy);
        Value::Wrapped(Wrapped(id as u32))
    }
}

/// Fills the blocks of `to` with the instructions in `order`, which keep their old operands.
pub(super) fn copy_insts(from: &Body, order: impl Iterator<Item = Inst>, to: &mut Body) {
    let mut operands = Mover::new(&from.operands, &mut to.operands);
    let mut targets = Mover::new(&from.targets, &mut to.targets);
    let mut attachments = Mover::new(&from.attachments, &mut to.attachments);
    let mut argument_attrs = Mover::new(&from.argument_attrs, &mut to.argument_attrs);
    let mut bundles = Mover::new(&from.bundles, &mut to.bundles);
    to.insts.extend(order.map(|inst| *from.inst(inst)));
    let mut block = 0;
    for (index, data) in (0..).zip(&mut to.insts) {
        block += usize::from(index == to.blocks[block].insts.end);
        data.block = Block(block as u32);
        data.operands = operands.take(data.operands);
        data.targets = targets.take(data.targets);
        data.attachments = attachments.take(data.attachments);
        if let Detail::Call(call) = &mut data.detail {
            let old = from.calls[std::mem::replace(call, to.calls.len() as u32) as usize];
            to.calls.push(CallData {
                argument_attrs: argument_attrs.take(old.argument_attrs),
                bundles: bundles.take(old.bundles),
                ..old
            });
        }
    }
    operands.flush();
    targets.flush();
    attachments.flush();
    argument_attrs.flush();
    bundles.flush();
}
