//! Where the paths from each block meet again: its immediate post-dominator.
//!
//! Paths that cannot return are left out. They end the program, or unwind.

use attributor_ir::{Block, Opcode};

use super::actions::Code;
use super::obstacle::Obstacle;
use super::steps::Steps;

const UNKNOWN: usize = usize::MAX;

/// The post-dominator tree of the blocks that can return.
pub(super) struct Joins {
    /// Those blocks, in a postorder of the reversed graph. The position after the last is the exit.
    blocks: Vec<Block>,
    positions: Vec<usize>,
    /// By position.
    parents: Vec<usize>,
}

impl Joins {
    pub(super) fn new(code: &Code<'_>, steps: &Steps) -> Result<Self, Obstacle> {
        let blocks = backward_postorder(code);
        let mut positions = vec![UNKNOWN; code.body.block_count()];
        for (position, block) in blocks.iter().enumerate() {
            positions[block.index()] = position;
        }
        let exit = blocks.len();
        let mut parents = vec![UNKNOWN; exit];
        parents.push(exit);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (position, &block) in blocks.iter().enumerate().rev() {
                let successors = code.body.successors(block);
                let mut common = if successors.is_empty() { exit } else { UNKNOWN };
                for next in successors {
                    steps.take()?;
                    let mut other = positions[next.index()];
                    if other == UNKNOWN || parents[other] == UNKNOWN {
                        continue;
                    }
                    while common != UNKNOWN && common != other {
                        steps.take()?;
                        let lower = if common < other { &mut common } else { &mut other };
                        *lower = parents[*lower];
                    }
                    common = other;
                }
                has_changed |= std::mem::replace(&mut parents[position], common) != common;
            }
        }
        Ok(Self { blocks, positions, parents })
    }

    pub(super) fn can_return(&self, block: Block) -> bool {
        self.positions[block.index()] != UNKNOWN
    }

    /// The first block after `block` on all its paths; `None` if they meet only at the exit.
    pub(super) fn of(&self, block: Block) -> Option<Block> {
        self.blocks.get(*self.parents.get(self.positions[block.index()])?).copied()
    }
}

fn backward_postorder(code: &Code<'_>) -> Vec<Block> {
    let (body, cfg) = (code.body, &code.flow.cfg);
    let returns = |&block: &Block| body.inst(body.terminator(block)).opcode == Opcode::Ret;
    let mut is_seen = vec![false; body.block_count()];
    let mut order: Vec<Block> = Vec::new();
    for last in cfg.reverse_postorder().iter().copied().filter(returns) {
        let mut stack = vec![(last, cfg.predecessors(last).iter())];
        while let Some((block, predecessors)) = stack.last_mut() {
            match predecessors.find(|earlier| !is_seen[earlier.index()]) {
                Some(&earlier) => {
                    is_seen[earlier.index()] = true;
                    stack.push((earlier, cfg.predecessors(earlier).iter()));
                }
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
    }
    order
}
