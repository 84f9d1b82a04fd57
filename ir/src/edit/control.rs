//! Edits of terminators, and the phis that depend on them.

use super::draft::{Draft, DraftBlock, Fate};
use super::patch::Edit;
use crate::graph::Lists;
use crate::{Block, Inst, Opcode, Operand, Patch, Span, Type, Value};

impl Draft<'_> {
    /// Makes the edits that remove edges. The order lets several apply to one terminator.
    pub(super) fn edit_control(&mut self, patch: &Patch) {
        for edit in &patch.edits {
            match *edit {
                Edit::MakeUnreachable(inst) => self.make_unreachable(inst),
                Edit::BranchTo(terminator, target) => self.branch_to(terminator, target),
                _ => {}
            }
        }
        for (&switch, dead) in &patch.dead_cases {
            self.remove_cases(switch, dead);
        }
        for edit in &patch.edits {
            match *edit {
                Edit::NeverUnwinds(invoke) => self.never_unwinds(invoke),
                Edit::Delete(inst) | Edit::Discard(inst)
                    if self.fates[inst.index()] != Fate::Unstated =>
                {
                    self.never_unwinds(inst);
                }
                _ => {}
            }
        }
        for edit in &patch.edits {
            if let Edit::NeverReturns(invoke) = *edit {
                self.never_returns(invoke);
            }
        }
    }

    /// The block that `inst` still ends, if it has this opcode.
    fn block_ended_by(&self, inst: Inst, opcode: Opcode) -> Option<Block> {
        let data = self.body.inst(inst);
        (data.opcode == opcode && self.blocks[data.block.index()].terminator == inst)
            .then_some(data.block)
    }

    /// Ends the block of `like` with a branch to `target`, or with `unreachable`.
    fn terminate(&mut self, like: Inst, target: Option<Block>) {
        let opcode = if target.is_some() { Opcode::Br } else { Opcode::Unreachable };
        let terminator = self.append(opcode, Type::VOID, &[], like);
        self.set_targets(terminator, target.as_slice());
        self.copy_attachments(terminator, like, |kind| {
            kind == b"dbg" || (kind == b"llvm.loop" && target.is_some())
        });
        self.blocks[self.body.inst(like).block.index()].terminator = terminator;
        self.changed = true;
    }

    fn make_unreachable(&mut self, inst: Inst) {
        let Some(inst) = self.first_ordinary(inst) else { return };
        let data = self.original.inst(inst);
        let splits_tail_call = self.forced_tail_call(data.block).is_some_and(|call| call < inst);
        let kept = &mut self.blocks[data.block.index()].kept;
        if data.opcode != Opcode::Unreachable && !splits_tail_call && inst.0 <= kept.end {
            kept.end = inst.0;
            self.terminate(inst, None);
        }
    }

    fn branch_to(&mut self, terminator: Inst, target: Block) {
        let opcode = self.original.inst(terminator).opcode;
        if matches!(opcode, Opcode::Br | Opcode::Switch | Opcode::IndirectBr)
            && self.block_ended_by(terminator, opcode).is_some()
            && !self.original.operands(terminator).is_empty()
            && self.original.targets(terminator).contains(&target)
        {
            self.terminate(terminator, Some(target));
        }
    }

    fn remove_cases(&mut self, switch: Inst, dead: &[usize]) {
        if self.block_ended_by(switch, Opcode::Switch).is_none() {
            return;
        }
        let (operands, targets) = (self.body.operands(switch), self.body.targets(switch));
        let mut is_live = vec![true; targets.len()];
        for &index in dead.iter().filter(|&&index| index < targets.len()) {
            is_live[index] = false;
        }
        let mut live: Vec<usize> = (0..targets.len()).filter(|&index| is_live[index]).collect();
        if live.len() == targets.len() {
            return;
        }
        if live.len() <= 1 {
            return self.terminate(switch, live.first().map(|&index| targets[index]));
        }
        if !is_live[0] {
            live.rotate_right(1);
        }
        let targets: Vec<Block> = live.iter().map(|&index| targets[index]).collect();
        // The condition stands where the default's value would.
        live[0] = 0;
        let operands: Vec<Value> = live.iter().map(|&index| operands[index]).collect();
        self.set_operands(switch, &operands);
        self.set_targets(switch, &targets);
        self.copy_attachments(switch, switch, |kind| kind != b"prof");
        self.changed = true;
    }

    fn never_unwinds(&mut self, invoke: Inst) {
        let Some(block) = self.block_ended_by(invoke, Opcode::Invoke) else { return };
        self.terminate(invoke, Some(self.body.targets(invoke)[0]));
        self.blocks[block.index()].kept.end += 1;
        self.inst_mut(invoke).opcode = Opcode::Call;
        self.set_targets(invoke, &[]);
        self.copy_attachments(invoke, invoke, |kind| kind != b"prof" && kind != b"llvm.loop");
    }

    fn never_returns(&mut self, invoke: Inst) {
        let data = self.original.inst(invoke);
        let terminator = self.blocks[data.block.index()].terminator;
        match (data.opcode, self.body.inst(terminator).opcode) {
            (Opcode::Invoke, Opcode::Br) => self.terminate(invoke, None),
            (Opcode::Invoke, Opcode::Invoke) => {
                let &[normal, unwind] = self.body.targets(invoke) else { return };
                if self.is_dead_end(normal) {
                    return;
                }
                let terminator = self.append(Opcode::Unreachable, Type::VOID, &[], invoke);
                self.set_targets(invoke, &[Block(self.blocks.len() as u32), unwind]);
                self.blocks.push(DraftBlock::ending_in(terminator));
                self.changed = true;
            }
            _ => {}
        }
    }

    /// Whether `block` does nothing before it is `unreachable`.
    fn is_dead_end(&self, block: Block) -> bool {
        let DraftBlock { kept, terminator, .. } = self.blocks[block.index()];
        let mut insts = self.original.insts[kept.range()].iter();
        self.body.inst(terminator).opcode == Opcode::Unreachable
            && insts.all(|data| data.opcode == Opcode::Phi || data.is_debug())
    }

    /// The positions in the layout of the phis of `block`.
    fn phi_positions(&self, block: Block) -> std::ops::Range<usize> {
        let Span { start, .. } = self.blocks[block.index()].laid_out;
        let phis = self
            .insts_of(block)
            .iter()
            .take_while(|&&inst| self.body.inst(inst).opcode == Opcode::Phi);
        start as usize..start as usize + phis.count()
    }

    fn predecessors(&self) -> Lists<Block> {
        let mut edges = Vec::new();
        for block in (0..self.blocks.len() as u32).map(Block) {
            if !self.insts_of(block).is_empty() {
                edges.extend(self.successors(block).iter().map(|next| (next.0, block)));
            }
        }
        Lists::new(self.blocks.len(), &edges)
    }

    /// Gives each phi one entry for each edge that is left.
    pub(super) fn match_phis_to_edges(&mut self) {
        if !self.changed && self.insertions.is_empty() && self.reachable.len() == self.blocks.len()
        {
            return;
        }
        let mut tables = None;
        for index in 0..self.reachable.len() {
            let block = self.reachable[index];
            for position in self.phi_positions(block) {
                let phi = self.layout[position];
                let is_new = phi.index() >= self.original.inst_count();
                // An edge that an edit adds has its entry already, so equal counts mean the same edges.
                if !is_new
                    && self.body.targets(phi).len() == self.blocks[block.index()].edges_in as usize
                {
                    continue;
                }
                let (predecessors, scratch) =
                    tables.get_or_insert_with(|| (self.predecessors(), vec![0; self.blocks.len()]));
                let edges = predecessors.get(block.index());
                if is_new {
                    self.spread_new_phi(phi, edges, scratch);
                } else {
                    self.prune_phi(phi, edges, scratch);
                }
            }
        }
    }

    /// `edges_left` has a zero for each block, before and after.
    fn prune_phi(&mut self, phi: Inst, edges: &[Block], edges_left: &mut [usize]) {
        edges.iter().for_each(|source| edges_left[source.index()] += 1);
        let (mut values, mut sources) = (Vec::new(), Vec::new());
        for (&value, &source) in self.body.operands(phi).iter().zip(self.body.targets(phi)) {
            if edges_left[source.index()] > 0 {
                edges_left[source.index()] -= 1;
                values.push(value);
                sources.push(source);
            }
        }
        edges.iter().for_each(|source| edges_left[source.index()] = 0);
        self.set_operands(phi, &values);
        self.set_targets(phi, &sources);
    }

    /// `choices` has a zero for each block, before and after. That picks poison.
    fn spread_new_phi(&mut self, phi: Inst, edges: &[Block], choices: &mut [usize]) {
        let Some(poison) = self.lower(Operand::Poison(self.body.inst(phi).ty)) else { return };
        let offered = [&[poison], self.body.operands(phi)].concat();
        let sources = self.body.targets(phi);
        for (index, source) in sources.iter().enumerate() {
            choices[source.index()] = index + 1;
        }
        let values: Vec<Value> =
            edges.iter().map(|source| offered[choices[source.index()]]).collect();
        sources.iter().for_each(|source| choices[source.index()] = 0);
        self.set_operands(phi, &values);
        self.set_targets(phi, edges);
    }

    /// Replaces each phi that has one input apart from itself. That input dominates the block.
    pub(super) fn fold_phis(&mut self) {
        for index in 0..self.reachable.len() {
            for position in self.phi_positions(self.reachable[index]) {
                let phi = self.layout[position];
                let slots = self.body.inst(phi).operands.range();
                let inputs = slots.map(|slot| self.resolve(self.body.operands[slot]));
                let mut inputs = inputs.filter(|&input| input != Value::Inst(phi));
                if let Some(first) = inputs.next()
                    && inputs.all(|input| input == first)
                {
                    self.replace(Value::Inst(phi), first);
                }
            }
        }
    }
}
