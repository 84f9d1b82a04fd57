//! Gives a [`Piece`] blocks of its own, with one edge in and one edge out.
//!
//! Old blocks keep their ids and their ways in, so the pieces of one body can be isolated one after
//! another, even where they touch.

use hashbrown::HashSet;

use super::open_body::{OpenBody, OpenInst};
use crate::{Access, Block, Detail, Inst, Opcode, Piece, PieceEnd, Type, Value};

/// A piece between two blocks of the caller.
pub(super) struct Isolated {
    /// What leads to the piece. It has no terminator yet.
    pub(super) before: Block,
    /// The first has no predecessor, and the last ends in `ret`.
    pub(super) blocks: Vec<Block>,
    /// What follows the piece.
    pub(super) after: Block,
    /// The jump on each of the piece's marked edges.
    pub(super) edge_jumps: Vec<Inst>,
}

impl OpenBody {
    pub(super) fn isolate(&mut self, piece: &Piece) -> Isolated {
        let exit = match piece.end {
            PieceEnd::At(block) => block,
            PieceEnd::After(inst) => {
                let rest = self.split_before(self.after(inst));
                self.append_jump(self[inst].data.block, rest);
                rest
            }
        };
        let head = self[piece.first].data.block;
        let start = self.split_before(piece.first);
        let mut blocks = self.blocks_between(head, start, exit);
        self.redirect(&blocks, head, start);
        let inside: HashSet<Block> = blocks.iter().copied().collect();

        let before = self.add_block_after(head);
        let entry = self.add_block_after(before);
        for phi in self.phis(start) {
            self.split_phi(phi, |source| !inside.contains(&source), head, entry);
        }
        self.append_jump(head, before);
        let last = self.add_block_after(entry);
        let after = self.add_block_after(last);
        self.redirect(&blocks, exit, last);
        for phi in self.phis(exit) {
            self.split_phi(phi, |source| inside.contains(&source), last, after);
        }

        let mut edge_jumps: Vec<Inst> = Vec::new();
        for &(branch, index) in &piece.marked_edges {
            let jump = self.split_edge(branch, index);
            blocks.push(self[jump].data.block);
            edge_jumps.push(jump);
        }
        for &inst in &piece.staying {
            self.place(before, inst);
        }
        for &slot in &piece.carried {
            self.copy_contents(slot, before, entry);
            self.copy_contents(slot, last, after);
        }
        self.append_jump(entry, start);
        self.append(last, OpenInst::new(Opcode::Ret, Type::VOID, Vec::new(), Vec::new()));
        self.append_jump(after, exit);
        Isolated { before, blocks: [&[entry], &blocks[..], &[last]].concat(), after, edge_jumps }
    }

    pub(super) fn append_jump(&mut self, block: Block, target: Block) -> Inst {
        self.append(block, OpenInst::new(Opcode::Br, Type::VOID, Vec::new(), vec![target]))
    }

    fn terminator(&self, block: Block) -> Inst {
        *self.blocks[block.index()].insts.last().expect("a block of a piece has a terminator")
    }

    /// The blocks that `start` reaches without passing `head` or `exit`.
    fn blocks_between(&self, head: Block, start: Block, exit: Block) -> Vec<Block> {
        let mut seen: HashSet<Block> = HashSet::from([head, start, exit]);
        let mut blocks: Vec<Block> = vec![start];
        let mut next: usize = 0;
        while let Some(&block) = blocks.get(next) {
            let targets = &self[self.terminator(block)].targets;
            blocks.extend(targets.iter().filter(|&&target| seen.insert(target)));
            next += 1;
        }
        blocks
    }

    fn redirect(&mut self, blocks: &[Block], old: Block, new: Block) {
        for &block in blocks {
            let terminator = self.terminator(block);
            for target in self[terminator].targets.iter_mut().filter(|target| **target == old) {
                *target = new;
            }
        }
    }

    /// Moves some entries of `phi` to a new phi in `home`, which it then receives from `source`.
    fn split_phi(&mut self, phi: Inst, moves: impl Fn(Block) -> bool, home: Block, source: Block) {
        let old = &self[phi];
        let entries = old.operands.iter().copied().zip(old.targets.iter().copied());
        let (moved, mut kept): (Vec<_>, Vec<_>) = entries.partition(|&(_, block)| moves(block));
        let (values, sources) = moved.into_iter().unzip();
        let new = self.append(home, OpenInst::new(Opcode::Phi, old.data.ty, values, sources));
        kept.push((Value::Inst(new), source));
        (self[phi].operands, self[phi].targets) = kept.into_iter().unzip();
    }

    /// Puts a block on an edge of `branch`, and returns its jump.
    fn split_edge(&mut self, branch: Inst, index: usize) -> Inst {
        let (source, target) = (self[branch].data.block, self[branch].targets[index]);
        let block = self.add_block_after(source);
        self[branch].targets[index] = block;
        for phi in self.phis(target) {
            if let Some(entry) = self[phi].targets.iter_mut().find(|entry| **entry == source) {
                *entry = block;
            }
        }
        let jump = self.append_jump(block, target);
        self[jump].data.offset = self[branch].data.offset;
        jump
    }

    /// Loads `slot` at the end of `from`, and stores that to it at the end of `to`.
    fn copy_contents(&mut self, slot: Inst, from: Block, to: Block) {
        let Detail::Alloca { ty, align_log2 } = self[slot].data.detail else {
            panic!("the carried slot {slot} is no alloca");
        };
        let value = self.append(from, load(ty, Value::Inst(slot), align_log2));
        self.append(to, store(Value::Inst(value), Value::Inst(slot), align_log2));
    }
}

pub(super) fn load(ty: Type, pointer: Value, align_log2: Option<u8>) -> OpenInst {
    let mut load = OpenInst::new(Opcode::Load, ty, vec![pointer], Vec::new());
    load.data.detail = Detail::Access(Access { align_log2, ..Access::default() });
    load
}

pub(super) fn store(value: Value, pointer: Value, align_log2: Option<u8>) -> OpenInst {
    let mut store = OpenInst::new(Opcode::Store, Type::VOID, vec![value, pointer], Vec::new());
    store.data.detail = Detail::Access(Access { align_log2, ..Access::default() });
    store
}
