//! Removes `convergent` from the functions that run no convergent operation. A compiler for GPUs puts
//! it on all of them, and it keeps LLVM from moving, unrolling and unswitching their calls.

use attributor_core::{Claims, Edits, Facts, Pass, Position, Stage, Subject, Topic};
use attributor_ir::{AttrFlags, AttrPosition, CallSite, Func};

use super::ATTRIBUTES;
use super::annotatable::Annotatables;
use crate::{Analysis, Effects};

const DROPPED: Topic = Topic::new(ATTRIBUTES, "convergent-dropped").routine();
const WHY: &str = "this runs no convergent operation";

/// Removes `convergent` where nothing needs it.
pub struct DropConvergent;

impl Pass for DropConvergent {
    fn name(&self) -> &'static str {
        "convergence"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![ATTRIBUTES]
    }

    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        for (func, _) in facts.module().bodies().filter(|&(func, _)| is_needless(facts, func)) {
            if let Some(mut rewrite) =
                edits.rewrite(DROPPED, Position::Function(func), || WHY.into())
            {
                rewrite.module(move |module| {
                    module.remove_attributes(func, AttrPosition::Function, AttrFlags::CONVERGENT);
                });
            }
        }
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        if let Subject::At(Position::Function(func)) = subject
            && is_needless(facts, func)
        {
            claims.notes.push(WHY.to_owned());
        }
    }
}

fn is_needless(facts: &Facts<'_>, func: Func) -> bool {
    let (module, graph) = (facts.module(), facts.program().call_graph());
    // The verifier allows a token of convergence only on a convergent call.
    let has_bundle = |site: &CallSite| {
        let call = module.function(site.caller).body().and_then(|body| body.call(site.inst));
        call.is_none_or(|call| !call.bundles.is_empty())
    };
    module.attrs(module.function(func).attrs).has(AttrFlags::CONVERGENT)
        && !Effects::of(facts).function(func).is_convergent()
        && facts.get::<Annotatables>().get(&Analysis::of(facts), func).is_some()
        && !graph.callers(func).iter().any(has_bundle)
        && !graph.calls(func).iter().any(has_bundle)
}
