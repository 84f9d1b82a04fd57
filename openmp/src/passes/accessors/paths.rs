//! A search forwards along the live paths of one function.

use attributor_aa::FunctionFacts;
use attributor_ir::{Block, Body, Inst};
use hashbrown::HashSet;

use crate::allowance::Allowance;

/// The most instructions that one search looks at.
const MAX_STEPS: usize = 20_000;

/// The instructions and edges that all searches of one kind may look at, for each instruction.
const STEPS_PER_INSTRUCTION: usize = 64;

/// What the searches of one kind in a function share.
pub(super) fn allowance_for(body: &Body) -> Allowance {
    Allowance::for_body(body, STEPS_PER_INSTRUCTION)
}

/// What an instruction means to a search.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Pass,
    /// This path ends here.
    Stop,
    /// The search ends here.
    Found,
}

/// Whether a path from just after one of `starts` finds something, through the blocks that
/// `may_enter` accepts. `None` if that takes too long.
pub(super) fn search(
    facts: FunctionFacts<'_>,
    allowance: &Allowance,
    starts: &[Inst],
    mut may_enter: impl FnMut(Block) -> bool,
    mut judge: impl FnMut(Inst) -> Verdict,
) -> Option<bool> {
    let body = facts.body();
    let mut pending: Vec<(Block, Option<Inst>)> =
        starts.iter().map(|&it| (body.inst(it).block, Some(it))).collect();
    let mut seen: HashSet<Block> = HashSet::new();
    let mut steps_left: usize = MAX_STEPS;
    'paths: while let Some((block, start)) = pending.pop() {
        for inst in facts.live_insts_after(block, start) {
            steps_left = steps_left.checked_sub(1)?;
            allowance.take(1)?;
            match judge(inst) {
                Verdict::Pass => {}
                Verdict::Stop => continue 'paths,
                Verdict::Found => return Some(true),
            }
        }
        allowance.take(body.successors(block).len())?;
        for (index, &next) in body.successors(block).iter().enumerate() {
            if facts.is_edge_live(block, index) && seen.insert(next) && may_enter(next) {
                pending.push((next, None));
            }
        }
    }
    Some(false)
}
