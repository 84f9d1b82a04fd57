//! Deletes the calls that a [simplifier](attributor_core::CallSimplifier) calls pure, once their
//! results are constant or unused.

use attributor_core::{Edits, Facts, Pass, Position, Topic};
use attributor_ir::Value;

use super::VALUES;
use crate::simplified::SimplifiedCalls;
use crate::{Analysis, may_rewrite};

const DELETED: Topic = Topic::new("values", "calls-simplified").routine();

/// Finishes the work of the call simplifiers. [`FoldValues`](super::FoldValues) replaces the results.
pub struct DiscardSimplifiedCalls;

impl Pass for DiscardSimplifiedCalls {
    fn name(&self) -> &'static str {
        "simplified-calls"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![VALUES]
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let analysis = Analysis::of(facts);
        for (func, inst) in facts.get::<SimplifiedCalls>().pure_calls() {
            let Some(values) = analysis.function(func) else { continue };
            let (result, at) = (Value::Inst(inst), Position::CallSiteResult(func, inst));
            let is_folded = values.constant(values.node(result)).is_some()
                && !analysis.feeds_constancy_test(at);
            let why = || "this call only computes a result, which is not needed".to_owned();
            if values.is_live(inst)
                && may_rewrite(facts.module(), func)
                && (is_folded || !values.is_used(result))
                && let Some(mut rewrite) = edits.rewrite(DELETED, at, why)
            {
                rewrite.body(func).discard(inst);
            }
        }
    }
}
