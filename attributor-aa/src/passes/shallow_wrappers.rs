//! Moves each body that the linker may replace behind a wrapper, so that it can be annotated.

use attributor_core::{Edits, Facts, Location, Pass, Stage, Topic};
use attributor_ir::{Exactness, Func};

const WRAPPED: Topic = Topic::new("attributes", "shallow-wrappers").routine();

/// Wraps the definitions that are not exact. It belongs to no group: adding it is the choice.
pub struct ShallowWrappers;

impl Pass for ShallowWrappers {
    fn name(&self) -> &'static str {
        "wrappers"
    }

    fn groups(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn stage(&self) -> Stage {
        Stage::Prepare
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        let is_inexact =
            |func: &Func| module.exactness(module.function(*func).global) != Exactness::Exact;
        let inexact: Vec<Func> = module.bodies().map(|(func, _)| func).filter(is_inexact).collect();
        edits.edit_module(move |module, journal| {
            for func in inexact {
                // Only the editor knows whether it can wrap a function, so the journal hears afterwards.
                if !journal.is_exhausted() && module.shallow_wrap(func).is_some() {
                    let message = "the body moved behind a wrapper".to_owned();
                    let _ =
                        journal.permit(WRAPPED, || (Location::new(module, func, None), message));
                }
            }
        });
    }
}
