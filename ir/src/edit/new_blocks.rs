//! Adds the new blocks of a patch to a draft, and cuts the original ones round them.
//!
//! A split is an inserted jump to its head. The other edits see whole blocks, and only then is each
//! block cut at those jumps: the first piece keeps the id, and the last gets the terminator. Heads
//! are merged into the pieces before them at the end.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::draft::{Draft, DraftBlock, Fate};
use super::patch::{Place, Recipe, new_index};
use crate::graph::NONE;
use crate::{
    Block, Body, Detail, Inst, InstFlags, IntrinsicFlags, Module, Opcode, Patch, Span, Split, Type,
    Value,
};

/// The terminator of a new block that has none yet.
const OPEN: Inst = Inst(NONE);

impl Draft<'_> {
    /// Gives the patch's blocks the ids that follow the original ones.
    pub(super) fn add_new_blocks(&mut self, patch: &Patch) {
        self.blocks.extend(patch.new_blocks.iter().map(|_| DraftBlock::ending_in(OPEN)));
    }

    /// The block of the draft that a patch means by `block`.
    pub(super) fn lower_block(&self, block: Block) -> Block {
        new_index(block.0)
            .map_or(block, |index| Block((self.original.block_count() + index) as u32))
    }

    pub(super) fn set_new_targets(&mut self, inst: Inst, targets: &[Block]) {
        let targets: Vec<Block> = targets.iter().map(|&block| self.lower_block(block)).collect();
        self.set_targets(inst, &targets);
    }

    /// Appends a jump to a block of the patch.
    pub(super) fn jump(&mut self, target: Block, near: Inst) -> Inst {
        let jump = self.append_located(Opcode::Br, Type::VOID, &[], near);
        self.set_new_targets(jump, &[target]);
        jump
    }

    /// Appends the terminator of a new block, if its operand and targets are legal.
    pub(super) fn terminator(
        &mut self,
        patch: &Patch,
        opcode: Opcode,
        operands: &[Value],
        targets: &[Block],
        weights: Option<[u32; 2]>,
        near: Inst,
    ) -> Option<Inst> {
        let can_enter = |&block: &Block| {
            new_index(block.0).is_some() && patch.added_block(block).split.head != block
        };
        let ty = operands.first().map_or(Type::VOID, |&operand| self.type_of(operand));
        let is_legal = match opcode {
            Opcode::Ret => {
                ty == self.module.function(self.func).result_type && self.funclet_of(near).is_none()
            }
            _ => (operands.is_empty() || ty == Type::I1) && targets.iter().all(can_enter),
        };
        if !is_legal {
            return None;
        }
        let inst = self.append_located(opcode, Type::VOID, operands, near);
        self.set_new_targets(inst, targets);
        if let Some(weights) = weights {
            // The attachments of `inst` are the last in their pool.
            self.body.attachments.push(self.interned.weights[&weights]);
            self.inst_mut(inst).attachments.end += 1;
        }
        Some(inst)
    }

    /// Appends the call or invoke `of` with another callee, for the end of a block that leads to `tail`.
    pub(super) fn repeat_call(
        &mut self,
        of: Inst,
        callee: Value,
        _block: Block,
        tail: Block,
        near: Inst,
    ) -> Option<Inst> {
        let data = *self.original.inst(of);
        let mut operands = self.original.operands(of).to_vec();
        let is_legal = matches!(data.opcode, Opcode::Call | Opcode::Invoke)
            && data.block == self.original.inst(near).block
            && !self.is_in_forced_tail(of)
            && self.type_of(operands.pop()?) == self.type_of(callee)
            && self.can_call(of, callee);
        if !is_legal {
            return None;
        }
        operands.push(callee);
        let inst = self.append(data.opcode, data.ty, &operands, of);
        self.copy_attachments(inst, of, |kind| {
            !matches!(kind, b"prof" | b"callees" | b"llvm.loop")
        });
        // Other edits change the entry of `of` in place, so the copy needs its own.
        let Detail::Call(index) = data.detail else { return None };
        self.inst_mut(inst).detail = Detail::Call(self.body.calls.len() as u32);
        // Another edit of the patch may give the callee a pointer into this frame.
        self.inst_mut(inst).flags = data.flags - InstFlags::TAIL;
        self.body.calls.push(self.original.calls[index as usize]);

        if let &[_, pad] = self.original.targets(of) {
            self.set_new_targets(inst, &[tail, pad]);
        }
        Some(inst)
    }

    /// Gives the phis of each pad an entry for each repeated invoke. Many may share a pad, so each
    /// phi is copied once for all of them.
    fn receive_from_repeated_invokes(&mut self, patch: &Patch) -> Option<()> {
        // For each pad, the old and the new block of each invoke.
        let mut pads: BTreeMap<Block, Vec<(Block, Block)>> = BTreeMap::new();
        for new in &patch.new_insts {
            if let (&Recipe::RepeatCall(of), Place::In(block)) = (&new.recipe, new.place)
                && let &[_, pad] = self.original.targets(of)
            {
                pads.entry(pad).or_default().push((self.original.inst(of).block, block));
            }
        }
        for (pad, invokes) in pads {
            for phi in self.original.phis(pad) {
                let mut values: Vec<Value> = self.body.operands(phi).to_vec();
                let mut sources: Vec<Block> = self.body.targets(phi).to_vec();
                let received: HashMap<Block, Value> =
                    sources.iter().copied().zip(values.iter().copied()).collect();
                for (old, new) in &invokes {
                    values.push(*received.get(old)?);
                    sources.push(*new);
                }
                self.set_operands(phi, &values);
                self.set_new_targets(phi, &sources);
            }
        }
        Some(())
    }

    /// Makes `terminator` end a block of the patch, unless that has an end already.
    pub(super) fn end_new_block(
        &mut self,
        patch: &Patch,
        block: Block,
        terminator: Inst,
    ) -> Option<()> {
        let index = self.lower_block(block).index();
        if patch.added_block(block).split.tail == block || self.blocks[index].terminator != OPEN {
            return None;
        }
        self.blocks[index].terminator = terminator;
        Some(())
    }

    /// Lets each new block without a terminator jump to its tail. A tail gets its own when it is
    /// cut off.
    pub(super) fn end_open_blocks(&mut self, patch: &Patch) -> Option<()> {
        self.receive_from_repeated_invokes(patch)?;
        for (index, new) in (self.original.block_count()..).zip(&patch.new_blocks) {
            if self.blocks[index].terminator == OPEN {
                let near = self.insertion_point(new.before)?;
                self.blocks[index].terminator =
                    match self.lower_block(new.split.tail).index() == index {
                        true => self.append(Opcode::Unreachable, Type::VOID, &[], near),
                        false => self.jump(new.split.tail, near),
                    };
            }
        }
        Some(())
    }

    /// Cuts the blocks at the splits, or gives up if that would move what must not move.
    pub(super) fn split_blocks(&mut self, patch: &Patch) -> Option<()> {
        if patch.new_blocks.is_empty() {
            return Some(());
        }
        self.keep_allocas_in_entry(patch);
        let mut last_pieces: Vec<Block> = self.original.blocks().collect();
        // For each head, the block that it is cut from and its rank among all splits.
        let mut places = vec![(NONE, 0); patch.new_blocks.len()];
        for index in 0..self.insertions.len() {
            let (before, jump) = self.insertions[index];
            let Some(split) = self.split_made_by(patch, jump) else { continue };
            let block = self.body.inst(jump).block;
            let piece = last_pieces[block.index()];
            let whole = self.blocks[piece.index()];
            if before > whole.kept.end {
                continue; // Another edit made the place unreachable.
            }
            if piece == block
                && self.original.has_tied_intrinsic(self.module, (before..whole.kept.end).map(Inst))
            {
                return None;
            }
            let tail = self.lower_block(split.tail);
            self.blocks[piece.index()] =
                DraftBlock { kept: Span { end: before, ..whole.kept }, terminator: jump, ..whole };
            self.blocks[tail.index()] = DraftBlock {
                kept: Span { start: before, ..whole.kept },
                first_insertion: index as u32 + 1,
                ..whole
            };
            last_pieces[block.index()] = tail;
            places[new_index(split.head.0)?] = (block.0, index);
        }
        self.redirect_phis(&last_pieces);
        self.order_text(patch, &places);
        Some(())
    }

    /// The split whose jump `inst` is.
    fn split_made_by(&self, patch: &Patch, inst: Inst) -> Option<Split> {
        match patch.new_insts.get(inst.index() - self.original.inst_count())?.recipe {
            Recipe::Split(split) => Some(split),
            _ => None,
        }
    }

    /// Moves the allocas of a fixed size above the first split of the entry block. In another block
    /// they would be no part of the frame, and could not be promoted to registers.
    fn keep_allocas_in_entry(&mut self, patch: &Patch) {
        let end = self.original.blocks[0].insts.end;
        let in_entry = self.insertions.partition_point(|&(before, _)| before < end);
        let is_split = |&(_, inst): &(u32, Inst)| self.split_made_by(patch, inst).is_some();
        let Some(first) = self.insertions[..in_entry].iter().position(is_split) else { return };
        let cut = self.insertions[first].0;

        let (mut moved, others): (Vec<_>, Vec<_>) = self.insertions[first..in_entry]
            .iter()
            .partition(|&&(_, inst)| self.body.is_fixed_alloca(inst));
        for old in (cut..end).map(Inst) {
            if self.body.is_fixed_alloca(old) && self.fates[old.index()] != Fate::Deleted {
                let new = Inst(self.body.inst_count() as u32);
                self.body.insts.push(*self.body.inst(old));
                self.fates.push(self.fates[old.index()]);
                self.fates[old.index()] = Fate::Deleted;
                self.replace(Value::Inst(old), Value::Inst(new));
                moved.push((cut, new));
            }
        }
        let moved = moved.into_iter().map(|(_, inst)| (cut, inst));
        self.insertions.splice(first..in_entry, moved.chain(others));
    }

    /// Makes each phi receive from the piece that now holds the terminator of its source.
    fn redirect_phis(&mut self, last_pieces: &[Block]) {
        let body = &mut *self.body;
        for phi in body.insts.iter().filter(|data| data.opcode == Opcode::Phi) {
            for source in &mut body.targets[phi.targets.range()] {
                *source = last_pieces.get(source.index()).copied().unwrap_or(*source);
            }
        }
    }

    /// Puts the blocks of each split after the block that it cuts, with the tail last.
    fn order_text(&mut self, patch: &Patch, places: &[(u32, usize)]) {
        let mut order: Vec<Block> = (0..self.blocks.len() as u32).map(Block).collect();
        order.sort_by_key(|&block| {
            let index = block.index().checked_sub(self.original.block_count());
            let Some(new) = index.and_then(|index| patch.new_blocks.get(index)) else {
                return (block.0, None);
            };
            let head = self.lower_block(new.split.head).index() - self.original.block_count();
            let (original, rank) = places[head];
            (original, Some((rank, self.lower_block(new.split.tail) == block)))
        });
        self.text_order = order;
    }

    /// Joins each head to the code before its split.
    pub(super) fn merge_heads(&self, patch: &Patch, merges: &mut [bool]) {
        for new in &patch.new_blocks {
            merges[self.lower_block(new.split.head).index()] = true;
        }
    }

    /// Whether `block` is a block of new code that stays apart in the text.
    pub(super) fn is_inside_split(&self, block: Block, merges: &[bool]) -> bool {
        !self.text_order.is_empty()
            && self.blocks[block.index()].original_end == 0
            && !merges[block.index()]
    }
}

impl Body {
    pub(super) fn is_fixed_alloca(&self, inst: Inst) -> bool {
        self.inst(inst).is_fixed_alloca(self.operands(inst))
    }

    /// Whether any of `insts` is an intrinsic that cannot move to another block.
    pub(super) fn has_tied_intrinsic(
        &self,
        module: &Module,
        insts: impl Iterator<Item = Inst>,
    ) -> bool {
        insts
            .filter_map(|inst| module.called_intrinsic(&self.call(inst)?))
            .any(|intrinsic| intrinsic.has(IntrinsicFlags::TIED_TO_BLOCK))
    }
}
