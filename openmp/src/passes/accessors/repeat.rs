//! Turns a partial round into a whole one where hidden state may gain from it.

use std::collections::BTreeSet;

use attributor_aa::Analysis;
use attributor_core::internals::Transfers;
use attributor_core::{Edits, Facts, Pass, Round};
use attributor_ir::Func;

use crate::engine::{HIDDEN_STATE, Tracker};

/// Repeats the first round if a call becomes direct in a function that follows hidden state, or in a
/// callee of one. A partial round follows no state.
pub struct RepeatForState;

impl Pass for RepeatForState {
    fn name(&self) -> &'static str {
        "repeat-for-state"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![HIDDEN_STATE]
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let tracker: &Tracker = facts.get();
        if facts.round() != Round::First || !tracker.descriptions.has_state() {
            return;
        }
        let follows_state = |func: Func| !tracker.tracked(func).is_empty();
        let analysis = Analysis::of(facts);
        let may_gain = |func: Func| {
            let callers = facts.program().call_graph().callers(func);
            (follows_state(func) || callers.iter().any(|site| follows_state(site.caller)))
                && analysis.function(func).is_some_and(|values| values.resolves_a_callee())
        };
        let revisits: BTreeSet<Func> = edits.revisits().collect();
        if revisits.into_iter().any(may_gain) {
            edits.repeat_round();
        }
    }
}
