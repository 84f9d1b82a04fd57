//! Turns a draft into a body: merges blocks, drops what is dead and numbers the rest.

use super::draft::Draft;
use crate::graph::NONE;
use crate::{
    Applied, Block, BlockData, Body, CallData, ConstKind, Context, Detail, Inst, InstData, Opcode,
    Span, Type, Value, Wrapped, WrappedValues,
};

/// A finished body, but for the poison constants that only its owner can intern.
pub(super) struct Compacted {
    body: Body,
    poisoned_operands: Vec<(usize, Type)>,
    /// An index into the body's wrapped values, and one into that entry.
    poisoned_metadata: Vec<(usize, usize, Type)>,
    pub(super) applied: Applied,
}

impl Compacted {
    pub(super) fn into_body(mut self, context: &mut Context) -> Body {
        let mut poison = |ty| Value::Const(context.intern_constant(ty, ConstKind::Poison));
        for (slot, ty) in self.poisoned_operands {
            self.body.operands[slot] = poison(ty);
        }
        for (wrapped, index, ty) in self.poisoned_metadata {
            self.body.wrapped[wrapped].values[index] = poison(ty);
        }
        self.body
    }
}

/// The new id of each block and instruction of a draft, or `NONE`.
struct Numbering {
    blocks: Vec<u32>,
    insts: Vec<u32>,
}

impl Numbering {
    /// `None` if the value is gone.
    fn value(&self, value: Value) -> Option<Value> {
        let known = |id: u32| (id != NONE).then_some(id);
        Some(match value {
            Value::Inst(inst) => Value::Inst(Inst(known(self.insts[inst.index()])?)),
            Value::Label(block) => Value::Label(Block(known(self.blocks[block.index()])?)),
            _ => value,
        })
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

    /// Whether any instruction comes or goes in a reachable block.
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

    pub(super) fn compact(mut self, is_live: &[bool], merges: &[bool]) -> Compacted {
        let mut numbering =
            Numbering { blocks: vec![NONE; self.blocks.len()], insts: vec![NONE; is_live.len()] };
        let (blocks, order) = self.arrange(is_live, merges, &mut numbering);
        let operand_count = order.iter().map(|&inst| self.body.operands(inst).len()).sum();
        let mut out = Compacted {
            body: Body {
                insts: Vec::with_capacity(order.len()),
                operands: Vec::with_capacity(operand_count),
                ..Body::default()
            },
            poisoned_operands: Vec::new(),
            poisoned_metadata: Vec::new(),
            applied: Applied::default(),
        };
        for (index, block) in blocks.iter().enumerate() {
            for &inst in &order[block.insts.range()] {
                self.copy_inst(inst, Block(index as u32), &numbering, &mut out);
            }
        }

        let count = |body: &Body| body.insts.iter().filter(|data| !data.is_debug()).count();
        let added = self
            .insertions
            .iter()
            .filter(|&&(_, inst)| is_live[inst.index()] && !self.body.inst(inst).is_debug());
        let gone = |block: &Block| merges[block.index()] || numbering.blocks[block.index()] == NONE;
        out.applied = Applied {
            changed: true,
            instructions_removed: (count(self.original) + added.count())
                .saturating_sub(count(&out.body)) as u32,
            blocks_removed: self.original.blocks().filter(gone).count() as u32,
        };
        out.body.blocks = blocks;
        out
    }

    /// The new blocks, and the instructions that their spans refer to.
    fn arrange(
        &mut self,
        is_live: &[bool],
        merges: &[bool],
        numbering: &mut Numbering,
    ) -> (Vec<BlockData>, Vec<Inst>) {
        let (mut blocks, mut order) = (Vec::new(), Vec::with_capacity(self.layout.len()));
        for head in (0..self.blocks.len() as u32).map(Block) {
            let address_taken = self.is_address_taken(head);
            let is_reachable = !self.insts_of(head).is_empty();
            if merges[head.index()] || !(is_reachable || address_taken) {
                continue;
            }
            let start = order.len() as u32;
            numbering.blocks[head.index()] = blocks.len() as u32;
            let mut part = head;
            while let Some((&terminator, insts)) = self.insts_of(part).split_last() {
                let next = self.successors(part).first().filter(|next| merges[next.index()]);
                let insts = insts.iter().chain(next.is_none().then_some(&terminator));
                for &inst in insts.filter(|inst| is_live[inst.index()]) {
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
        (blocks, order)
    }

    fn copy_inst(&mut self, inst: Inst, block: Block, numbering: &Numbering, out: &mut Compacted) {
        let mut data = InstData { block, ..*self.body.inst(inst) };
        let start = out.body.operands.len() as u32;
        for slot in data.operands.range() {
            let value = match self.body.operands[slot] {
                Value::Wrapped(wrapped) => self.copy_wrapped(wrapped, numbering, out),
                value => numbering.value(value).unwrap_or_else(|| {
                    out.poisoned_operands.push((out.body.operands.len(), self.type_of(value)));
                    value
                }),
            };
            out.body.operands.push(value);
        }

        let (from, to) = (&*self.body, &mut out.body);
        data.operands = Span { start, end: to.operands.len() as u32 };
        let targets =
            from.targets(inst).iter().map(|target| Block(numbering.blocks[target.index()]));
        data.targets = Span::push(&mut to.targets, targets);
        data.attachments = Span::push(&mut to.attachments, from.attachments(inst).iter().copied());
        if let Detail::Call(index) = data.detail {
            let call = from.calls[index as usize];
            let argument_attrs = from.argument_attrs[call.argument_attrs.range()].iter().copied();
            data.detail = Detail::Call(to.calls.len() as u32);
            to.calls.push(CallData {
                argument_attrs: Span::push(&mut to.argument_attrs, argument_attrs),
                bundles: Span::push(
                    &mut to.bundles,
                    from.bundles[call.bundles.range()].iter().copied(),
                ),
                ..call
            });
        }
        to.insts.push(data);
    }

    fn copy_wrapped(
        &mut self,
        wrapped: Wrapped,
        numbering: &Numbering,
        out: &mut Compacted,
    ) -> Value {
        let mut copy: WrappedValues = self.body.wrapped[wrapped.index()].clone();
        let id = out.body.wrapped.len();
        for (index, value) in copy.values.iter_mut().enumerate() {
            // A replacement that only debug information wanted is gone, but the original may not be.
            match numbering.value(self.resolve(*value)).or_else(|| numbering.value(*value)) {
                Some(new) => *value = new,
                None => out.poisoned_metadata.push((id, index, self.type_of(*value))),
            }
        }
        out.body.wrapped.push(copy);
        Value::Wrapped(Wrapped(id as u32))
    }
}
