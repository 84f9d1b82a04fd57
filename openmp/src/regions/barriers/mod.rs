//! Deletes the barriers that order nothing.
//!
//! **Why that is sound.** Without a barrier, what one thread does since the team last met may overlap
//! with what another does until it next meets. The barrier goes if one of those two sides does nothing
//! that others could notice. It also goes if both sides only compute and access plain memory, and no
//! thread writes on one side what another touches on the other. Then the program stays free of races,
//! and every load gives what it gave before. LLVM may reorder the two sides only where no thread can
//! tell. No task can be pending either: making one, like any unknown call, is not plain.
//!
//! All threads must skip the barrier together, which [`teams`] proves. The barriers of a function
//! are judged one after another, each without those that went before it. No proof rests on a barrier
//! of another function. So any prefix of the deletions is right.
//!
//! **What it gives up on.** Barriers that can be cancelled; those next to the entry or the return of a
//! function that is no region's body; and indices that are not affine, or whose inner loops are not
//! known to stay within a row.

mod actions;
mod atoms;
mod conflicts;
mod counters;
mod divergence;
mod joins;
mod locals;
mod obstacle;
mod polynomial;
mod shares;
mod steps;
mod teams;
mod unseen;
mod values;
mod window;

use attributor_aa::{Aliases, Analysis};
use attributor_core::{Edits, Facts, Location, Pass, Position, Remark, Stage, Topic};
use attributor_ir::{Func, Inst, Module, Opcode, Patch};

use self::actions::{Action, BARRIER, Code};
use self::conflicts::{Judge, Need, Reason};
use self::obstacle::Obstacle;
use self::teams::{InStep, Refusal};
use self::window::Walker;
use crate::passes::OPENMP;

const DELETED: Topic = Topic::new("openmp", "barriers-deleted");
const KEPT: Topic = Topic::new("openmp", "barrier-kept");

/// Deletes the barriers that order nothing.
pub struct DeleteBarriers;

impl Pass for DeleteBarriers {
    fn name(&self) -> &'static str {
        "barriers"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![OPENMP, self.name()]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        let is_called = |&func: &Func| {
            module.function(func).is_declaration()
                && !facts.program().call_graph().callers(func).is_empty()
        };
        let Some(barrier) = module.find_function(BARRIER).filter(is_called) else { return };
        if !super::has_constructs(module) {
            return;
        }
        let analysis = Analysis::of(facts);
        let needs_fences: bool = super::has_tags_for_one_call(module);
        for (code, team) in teams::find(&analysis, barrier) {
            match team {
                Ok(team) => delete_in(facts, &code, &team, needs_fences, edits),
                Err(refusal) => {
                    for inst in barriers(&code) {
                        edits
                            .journal()
                            .remark(|| explain(module, code.func, inst, &Need::Refused(refusal)));
                    }
                }
            }
        }
    }
}

fn barriers(code: &Code<'_>) -> impl Iterator<Item = Inst> {
    let blocks = code.flow.cfg.reverse_postorder().iter();
    blocks
        .flat_map(|&block| code.body.block_insts(block))
        .filter(|&inst| code.action(inst) == Action::Barrier)
}

fn delete_in(
    facts: &Facts<'_>,
    code: &Code<'_>,
    team: &InStep,
    needs_fences: bool,
    edits: &mut Edits<'_>,
) {
    let aliases = Aliases::of(facts);
    let judge = Judge::new(&aliases, code);
    let mut walker = Walker::new(code, team);
    for barrier in barriers(code) {
        match judge.judge(&walker, barrier) {
            Ok(reason) => {
                let why = || format!("this barrier is deleted: {}", words(reason));
                if let Some(mut rewrite) =
                    edits.rewrite(DELETED, Position::CallSite(code.func, barrier), why)
                {
                    walker.deleted.insert(barrier);
                    let patch = rewrite.body(code.func);
                    // LLVM may take a loop that no longer synchronises to end, and delete it.
                    if walker.leads_to(barrier, barrier) != Ok(false) {
                        let effect = patch.declare("llvm.sideeffect", "void ()");
                        patch.before(barrier).call(effect, &[]);
                    }
                    if needs_fences {
                        patch.before(barrier).compiler_fence();
                    }
                    if needs_fences && walker.deleted.len() == 1 {
                        keep_frame_to_the_end(code, patch);
                    }
                    patch.delete(barrier);
                }
            }
            Err(need) => edits.journal().remark(|| explain(code.module, code.func, barrier, &need)),
        }
    }
}

/// LLVM does not know that a task has one of flang's locals. It would make the last barrier a tail
/// call, which gives up the frame before that task has run.
fn keep_frame_to_the_end(code: &Code<'_>, patch: &mut Patch) {
    if code.locals.exposed.is_empty() {
        return;
    }
    for inst in code.body.insts().filter(|&inst| code.body.inst(inst).opcode == Opcode::Ret) {
        patch.before(inst).compiler_fence();
    }
}

fn words(reason: Reason) -> &'static str {
    match reason {
        Reason::NothingBefore => "the team has only just met",
        Reason::NothingAfter => "the team meets again right after it",
        Reason::DisjointData => "neither side writes what the other uses",
        Reason::OwnElements => "each thread keeps to its own elements on both sides",
    }
}

fn explain(module: &Module, func: Func, barrier: Inst, need: &Need) -> Remark {
    let at = |func: Func, inst: Inst| Location::new(module, func, Some(inst));
    let missed = |obstacle: Obstacle| {
        let (blocker, advice) = obstacle.words();
        Remark::missed(KEPT, at(func, barrier), format!("this barrier stays because of {blocker}"))
            .blocked_by(blocker)
            .with_advice(advice)
    };
    match *need {
        Need::Conflict(first, second) => missed(Obstacle::Conflict)
            .with_note(at(func, first), "one thread may access it here")
            .with_note(at(func, second), "and another here"),
        Need::Refused(Refusal { obstacle, cause: None }) => missed(obstacle),
        Need::Refused(Refusal { obstacle, cause: Some((func, inst)) }) => {
            missed(obstacle).with_note(at(func, inst), "that is here")
        }
    }
}
