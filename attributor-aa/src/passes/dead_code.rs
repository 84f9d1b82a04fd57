//! Deletes the instructions, blocks and local functions that the other edits leave unused.

use attributor_core::{Edits, Facts, Journal, Location, Pass, Topic};
use attributor_ir::{Func, Module, Patch};

use super::VALUES;

const SWEPT: Topic = Topic::new("values", "functions-swept").routine();
const DELETED: Topic = Topic::new("values", "functions-deleted").routine();

/// Cleans up after each round.
pub struct DeleteDeadCode;

impl Pass for DeleteDeadCode {
    fn name(&self) -> &'static str {
        "dead-code"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![VALUES]
    }

    fn run(&self, _: &Facts<'_>, edits: &mut Edits<'_>) {
        let (patches, journal) = edits.patches();
        if journal.is_limited() {
            edits.edit_module(sweep_one_by_one);
        } else {
            patches.iter_mut().for_each(Patch::remove_dead_code);
        }
        edits.edit_module(delete_functions);
    }
}

/// Makes the sweep of each function a rewrite of its own, so that bisection can single it out.
fn sweep_one_by_one(module: &mut Module, journal: &mut Journal) {
    let functions: Vec<Func> = module.bodies().map(|(func, _)| func).collect();
    for func in functions {
        if journal.is_exhausted() {
            return;
        }
        let mut sweep = Patch::new(func);
        sweep.remove_dead_code();
        let applied = module.apply(sweep);
        journal.count_removed(applied);
        if applied.changed {
            let message = "dead code was deleted".to_owned();
            let _ = journal.permit(SWEPT, || (Location::new(module, func, None), message));
        }
    }
}

fn delete_functions(module: &mut Module, journal: &mut Journal) {
    // The editor holds the module while it asks, so the places are noted first.
    let mut places: Vec<Option<Location>> = Vec::new();
    if journal.wants_remarks() {
        places.resize(module.function_count(), None);
        for (func, _) in module.bodies() {
            places[func.index()] = Some(Location::new(module, func, None));
        }
    }
    module.delete_dead_functions(&mut |func| {
        journal.permit(DELETED, || {
            let place = places[func.index()].take().expect("only a definition is deleted");
            (place, "nothing calls this function".to_owned())
        })
    });
}
