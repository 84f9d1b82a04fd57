//! Spares the calls in a loop that no proof can move out of it.
//!
//! The loop keeps what it knows about the state in local variables, and a run-time test skips each call
//! that would tell or change nothing. That needs no alias analysis, and no call runs that the program
//! would not have made. LLVM then peels the first iteration, after which most of the tests fold.
//!
//! | Module | Job |
//! |---|---|
//! | `nest` | the loops of a function, and what stays the same in them |
//! | `remember` | getters that give their last answer again |
//! | `defer`, `deferred_code` | setters that run only once the state is read, and only if it differs |
//! | `preludes` | the new code before each instruction |

mod defer;
mod deferred_code;
mod nest;
mod preludes;
mod remember;

use std::collections::BTreeSet;

use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::internals::VariableSet;
use attributor_core::{Edits, Facts, Journal, Location, Pass, Stage, Topic};
use attributor_ir::{Func, Inst, MemoryEffects, Patch};

use self::defer::Deferral;
use self::deferred_code::DeferredCode;
use self::nest::Nest;
use self::preludes::Preludes;
use self::remember::Memo;
use super::findings::Findings;
use crate::engine::{Descriptions, HIDDEN_STATE};

pub(super) const REMEMBERED: Topic = Topic::new(HIDDEN_STATE, "getters-remembered");
pub(super) const DEFERRED: Topic = Topic::new(HIDDEN_STATE, "setters-deferred");

/// The most rewrites of each kind in one function. Each may add code at every call in its loop.
const MAX_REWRITES: usize = 16;

/// Lets getters and setters in loops run only when they must.
pub struct SpareCallsInLoops;

impl Pass for SpareCallsInLoops {
    fn name(&self) -> &'static str {
        "calls-in-loops"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![HIDDEN_STATE]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        if Descriptions::of_module(facts).variables.dynamic().is_empty() {
            return;
        }
        let analysis = Analysis::of(facts);
        let findings = Findings::new(facts.get(), &analysis);
        let mut only_reading: Vec<Func> = Vec::new();
        let (patches, journal) = edits.patches();
        for patch in patches {
            if let Some(nest) =
                analysis.function(patch.func()).and_then(|it| Nest::new(&findings, it))
            {
                only_reading.extend(rewrite(&nest, patch, journal));
            }
        }
        // Otherwise LLVM takes the call to change its own key, and the test never folds.
        if !only_reading.is_empty() {
            edits.edit_module(|module, _| {
                for getter in only_reading {
                    module.restrict_memory(getter, MemoryEffects::READ);
                }
            });
        }
    }
}

/// Returns the getters that LLVM may be told only read.
fn rewrite(nest: &Nest<'_>, patch: &mut Patch, journal: &mut Journal) -> Vec<Func> {
    let mut permit = |topic: Topic, inst: Inst, what: &str| {
        journal.permit(topic, || {
            (
                Location::new(nest.module, nest.facts.func(), Some(inst)),
                format!("{} {what}", nest.callee_name(inst)),
            )
        })
    };
    let mut answered: BTreeSet<Inst> = BTreeSet::new();
    let mut deferrals: Vec<Deferral<'_>> = Deferral::find(nest);
    deferrals.retain(|it| {
        permit(
            DEFERRED,
            it.setters[0].inst,
            "runs in this loop only when another value is about to be read",
        )
    });
    for deferral in &mut deferrals {
        deferral.getters.retain(|it| {
            !answered.contains(&it.0)
                && permit(
                    REMEMBERED,
                    it.0,
                    "is answered from what its loop has set or asked before",
                )
        });
        answered.extend(deferral.getters.iter().map(|it| it.0));
    }
    let mut memos: Vec<Memo<'_>> = Memo::find(nest);
    memos.retain(|it| {
        !answered.contains(&it.inst()) && permit(REMEMBERED, it.inst(), it.explanation())
    });

    // At one instruction, what an earlier loop owes comes first, and what replaces the instruction last.
    let mut preludes = Preludes::new(patch);
    let deferred: Vec<DeferredCode<'_>> =
        deferrals.iter().map(|it| DeferredCode::new(it, &mut preludes)).collect();
    deferred.iter().for_each(|it| it.write_exits(&mut preludes));
    deferred.iter().for_each(|it| it.write_barriers(&mut preludes));
    let flags: Vec<_> = memos.iter().map(|it| it.write_resets(&mut preludes)).collect();
    deferred.iter().for_each(|it| it.replace_calls(&mut preludes));
    memos.iter().zip(flags).for_each(|(memo, flag)| memo.replace_call(flag, &mut preludes));
    preludes.finish();
    memos.iter().filter_map(Memo::only_reading_callee).collect()
}

/// The calls whose bodies must be trusted for the rewrites of one function. `findings` are
/// from a trial that trusts all.
pub(super) fn calls_to_trust(findings: &Findings<'_>, facts: FunctionFacts<'_>) -> BTreeSet<Inst> {
    let Some(nest) = Nest::new(findings, facts) else { return BTreeSet::new() };
    let of_setters = Deferral::find(&nest).into_iter().map(|it| (it.scope, it.variables));
    let of_getters = Memo::find(&nest).into_iter().map(|it| (it.scope, it.variables()));
    let harmless = |(scope, variables): (_, VariableSet)| {
        let steps = nest.steps_in(scope).filter(|it| it.callee.is_some());
        steps.filter(move |it| (it.mod_ref.writes & variables).is_empty()).map(|it| it.inst)
    };
    of_setters.chain(of_getters).flat_map(harmless).collect()
}
