//! The pass: getters first, and then the setters that they free.

use attributor_aa::passes::VALUES;
use attributor_aa::{Analysis, may_rewrite};
use attributor_core::internals::{Transfers, VariableSet};
use attributor_core::{Edits, Facts, Journal, Pass, Round};
use attributor_ir::{Func, Inst, Patch};
use cranelift_entity::EntitySet;

use super::changes::Changes;
use super::findings::Findings;
use super::{forwarding, setters};
use crate::engine::{HIDDEN_STATE, InstModRef, ModRef, Step, Tracker};

/// Forwards, merges, hoists and deletes getters and setters.
pub struct RewriteAccessors;

impl Pass for RewriteAccessors {
    fn name(&self) -> &'static str {
        "accessors"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![HIDDEN_STATE]
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let tracker: &Tracker = facts.get();
        if !tracker.descriptions.has_state() || facts.round() == Round::Last {
            return;
        }
        let before = edits.journal().rewrites();
        let changes = rewrite(facts, edits);
        let may_free_more = edits.journal().rewrites() - before > changes.conclusive;
        let deletes_dead_code = facts.round() == Round::First && facts.runs(VALUES);
        if may_free_more || (deletes_dead_code && has_dead_writes(tracker, &Analysis::of(facts))) {
            edits.repeat_round();
        }
    }
}

impl RewriteAccessors {
    /// The calls that this pass would delete or move under `facts`, in order. Nothing is edited.
    pub fn needless_calls(facts: &Facts<'_>) -> Vec<(Func, Inst)> {
        let mut calls: Vec<(Func, Inst)> = dry_run(facts).deleted.into_iter().collect();
        calls.sort_unstable();
        calls
    }
}

/// What the pass would do under `facts`.
pub(super) fn dry_run(facts: &Facts<'_>) -> Changes {
    rewrite(facts, &mut Edits::new(facts.module(), &mut Journal::default()))
}

/// This takes the patches themselves, because a replacement is built before its rewrite is asked
/// for: only the attempt shows whether there is one.
fn rewrite(facts: &Facts<'_>, edits: &mut Edits<'_>) -> Changes {
    let analysis = Analysis::of(facts);
    let findings = Findings::new(facts.get(), &analysis);
    let is_wanted =
        |func: Func| findings.equalities.contains_key(&func) && may_rewrite(facts.module(), func);
    let (patches, journal) = edits.patches();
    let mut patches: Vec<&mut Patch> =
        patches.iter_mut().filter(|patch| is_wanted(patch.func())).collect();
    let mut changes = Changes::default();
    for patch in &mut patches {
        forwarding::rewrite_getters(&findings, patch, journal, &mut changes);
    }
    setters::delete_setters(&findings, &mut patches, journal, &mut changes);
    changes
}

/// Whether dead code makes the summary of a function too harsh, where a function with a getter
/// calls it. Summaries ignore liveness, so they improve once that code is deleted.
fn has_dead_writes(tracker: &Tracker, analysis: &Analysis<'_>) -> bool {
    let improving = functions_with_only_dead_writes(tracker, analysis);
    analysis.functions().any(|facts| {
        let steps = tracker.steps(facts.func());
        let tracked = tracker.tracked(facts.func());
        let described = || steps.iter().filter_map(Step::description);
        let set = described().fold(VariableSet::EMPTY, |all, it| all | it.sets());
        let is_too_harsh = |step: &Step| {
            let ModRef { reads, writes, unwind_writes, .. } = step.mod_ref;
            step.callee.is_some_and(|callee| improving.contains(callee))
                && !(((writes | unwind_writes) & tracked) | (reads & set)).is_empty()
        };
        described().any(|it| !it.getters.is_empty()) && steps.iter().any(is_too_harsh)
    })
}

/// The functions that write a variable which they do not follow, but only in dead code.
fn functions_with_only_dead_writes(tracker: &Tracker, analysis: &Analysis<'_>) -> EntitySet<Func> {
    let mut found: EntitySet<Func> = EntitySet::with_capacity(analysis.module().function_count());
    for &func in analysis.program().call_graph().bottom_up() {
        let Some(facts) = analysis.function(func) else { continue };
        let tracked = tracker.tracked(func);
        let writes = |local: &&InstModRef| !(tracker.mod_ref(local).writes - tracked).is_empty();
        let is_harmless = |local: &InstModRef| {
            !facts.is_live(local.inst) || local.callee.is_some_and(|callee| found.contains(callee))
        };
        let mut writers = tracker.insts(func).iter().filter(writes).peekable();
        if writers.peek().is_some() && writers.all(is_harmless) {
            found.insert(func);
        }
    }
    found
}
