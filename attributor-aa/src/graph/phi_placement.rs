//! Where variables need phis: at the iterated dominance frontier of their definitions.

use attributor_core::ControlFlow;
use attributor_ir::{Block, Body};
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
    pub(super) first_lost: u32,
}

/// Places phis for `definitions`. The variables below `required` are never given up.
pub(super) fn place(
    body: &Body,
    flow: &ControlFlow,
    mut definitions: Vec<(u32, DefinitionSite)>,
    required: u32,
) -> Placement {
    let mut placement = Placement { phis: Vec::new(), first_lost: u32::MAX };
    definitions.retain(|&(_, definition)| definition != DefinitionSite::In(Block::ENTRY));
    if definitions.is_empty() {
        return placement;
    }
    definitions.sort_unstable();
    definitions.dedup();
    let mut allowance = 400 * body.block_count() + 10_000;
    let frontiers = frontiers(body, flow);
    let mut has_phi = vec![u32::MAX; body.block_count()];
    let mut pending: Vec<Block> = Vec::new();
    for group in definitions.chunk_by(|a, b| a.0 == b.0) {
        let variable = group[0].0;
        if allowance == 0 && variable >= required {
            placement.first_lost = variable;
            break;
        }
        let mut add = |block: Block, pending: &mut Vec<Block>| {
            allowance = allowance.saturating_sub(1);
            if std::mem::replace(&mut has_phi[block.index()], variable) != variable {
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
            frontiers[block.index()].iter().for_each(|&join| add(join, &mut pending));
        }
    }
    placement.phis.sort_unstable();
    placement
}

fn joins(flow: &ControlFlow) -> impl Iterator<Item = Block> {
    let blocks = flow.cfg.reverse_postorder().iter().copied();
    blocks.filter(|&block| flow.cfg.predecessors(block).len() > 1)
}

/// `None` if they grow quadratically, as in a deep nest of loops. A phi at every join then serves.
fn frontiers(body: &Body, flow: &ControlFlow) -> Option<Vec<SmallVec<[Block; 2]>>> {
    let mut allowance = 32 * body.block_count() + 1000;
    let mut frontiers: Vec<SmallVec<[Block; 2]>> = vec![SmallVec::new(); body.block_count()];
    for join in joins(flow) {
        for &predecessor in flow.cfg.predecessors(join) {
            let mut runner = Some(predecessor);
            while runner != flow.dominators.immediate(join)
                && let Some(block) = runner
                && frontiers[block.index()].last() != Some(&join)
            {
                allowance = allowance.checked_sub(1)?;
                frontiers[block.index()].push(join);
                runner = flow.dominators.immediate(block);
            }
        }
    }
    Some(frontiers)
}
