//! Where variables need phis: at the iterated dominance frontier of their definitions.

use std::ops::Range;

use attributor_core::ControlFlow;
use attributor_ir::{Block, Body, Inst, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// Where a variable gets a new value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum DefinitionSite {
    In(Block),
    /// On an edge into a block that has other edges too.
    Entering(Block),
}

pub(super) struct Placement {
    /// Each phi as its block and variable, sorted.
    pub(super) phis: Vec<(Block, u32)>,
    /// The variables from this one on got no phis, because there would have been too many.
    pub(super) first_lost: Option<u32>,
}

/// A phi whose operands the predecessors fill in.
#[derive(Clone, Copy)]
pub(super) struct PendingPhi {
    pub(super) first_operand: u32,
    pub(super) source: PhiSource,
}

#[derive(Clone, Copy)]
pub(super) enum PhiSource {
    /// A phi of the IR, and where its values start in [`PendingPhis::incoming_values`].
    Inst(Inst, u32),
    Variable(u32),
}

/// All phis of a function: those of the IR, and those that were placed.
#[derive(Default)]
pub(super) struct PendingPhis {
    /// Where each block's phis start in `all`, and then where the last block's end.
    pub(super) first: Vec<u32>,
    pub(super) all: Vec<PendingPhi>,
    /// The values of each phi of the IR, in the order of its block's incoming edges.
    pub(super) incoming_values: Vec<Value>,
}

impl PendingPhis {
    pub(super) fn of(&self, block: Block) -> Range<usize> {
        self.first[block.index()] as usize..self.first[block.index() + 1] as usize
    }

    pub(super) fn clear(&mut self) {
        self.first.clear();
        self.all.clear();
        self.incoming_values.clear();
    }
}

/// Places phis for `definitions`. The variables below `required` are never given up.
pub(super) fn place(
    body: &Body,
    flow: &ControlFlow,
    mut definitions: Vec<(u32, DefinitionSite)>,
    required: u32,
) -> Placement {
    let mut placement = Placement { phis: Vec::new(), first_lost: None };
    definitions.retain(|&(_, definition)| definition != DefinitionSite::In(Block::ENTRY));
    if definitions.is_empty() {
        return placement;
    }
    definitions.sort_unstable();
    definitions.dedup();
    // A small function may have many variables, but a large one only so many for each block.
    let blocks: usize = body.block_count();
    let mut allowance: usize = (400 * blocks + 10_000).min(48 * blocks + 200_000);
    let frontiers = frontiers(body, flow);
    // The last variable that got a phi in each block.
    let mut has_phi: SecondaryMap<Block, u32> = SecondaryMap::with_default(u32::MAX);
    has_phi.resize(body.block_count());
    let mut pending: Vec<Block> = Vec::new();
    for group in definitions.chunk_by(|a, b| a.0 == b.0) {
        let variable = group[0].0;
        if allowance == 0 && variable >= required {
            placement.first_lost = Some(variable);
            break;
        }
        let mut add = |block: Block, pending: &mut Vec<Block>| {
            allowance = allowance.saturating_sub(1);
            if has_phi[block] != variable {
                has_phi[block] = variable;
                allowance = allowance.saturating_sub(flow.cfg.predecessors(block).len());
                placement.phis.push((block, variable));
                pending.push(block);
            }
        };
        let Some(frontiers) = &frontiers else {
            joins(flow).for_each(|block| add(block, &mut pending));
            continue;
        };
        for &(_, definition) in group {
            match definition {
                DefinitionSite::In(block) => pending.push(block),
                DefinitionSite::Entering(block) => add(block, &mut pending),
            }
        }
        while let Some(block) = pending.pop() {
            frontiers[block].iter().for_each(|&join| add(join, &mut pending));
        }
    }
    placement.phis.sort_unstable();
    placement
}

fn joins(flow: &ControlFlow) -> impl Iterator<Item = Block> {
    let blocks = flow.cfg.reverse_postorder().iter().copied();
    blocks.filter(|&block| flow.cfg.predecessors(block).len() > 1)
}

type Frontiers = SecondaryMap<Block, SmallVec<[Block; 2]>>;

/// `None` if they grow quadratically, as in a deep nest of loops. A phi at every join then serves.
fn frontiers(body: &Body, flow: &ControlFlow) -> Option<Frontiers> {
    let mut allowance = 32 * body.block_count() + 1000;
    let mut frontiers = Frontiers::new();
    frontiers.resize(body.block_count());
    for join in joins(flow) {
        for &predecessor in flow.cfg.predecessors(join) {
            let mut runner = Some(predecessor);
            while runner != flow.dominators.immediate(join)
                && let Some(block) = runner
                && frontiers[block].last() != Some(&join)
            {
                allowance = allowance.checked_sub(1)?;
                frontiers[block].push(join);
                runner = flow.dominators.immediate(block);
            }
        }
    }
    Some(frontiers)
}
