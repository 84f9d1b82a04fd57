//! The `attributor` command, with a pass for a single-threaded garbage collector.
//!
//! A function shows its pointers to the collector with `gc_push`, and takes each back with `gc_pop`
//! before it returns. If no collection can happen in between, it needs neither call.

use std::process::ExitCode;

use attributor_aa::{Analysis, Effects};
use attributor_core::{Attribute, Deduced, Edits, Facts, Holds, Pass, Position, Query};
use attributor_core::{States, Topic};
use attributor_driver::Driver;
use attributor_ir::{Exactness, Func, Inst, MemoryEffects};

const ROOTS_DELETED: Topic = Topic::new("gc-roots", "roots-deleted");

fn is_push_or_pop(facts: &Facts<'_>, func: Func, inst: Inst) -> bool {
    let Some(callee) = facts.runtime_callee(func, inst) else { return false };
    callee.is("gc_push", "void (ptr)") || callee.is("gc_pop", "void ()")
}

/// Holds for a function during which the collector cannot run.
struct NeverCollects<'a, 'm> {
    facts: &'a Facts<'m>,
    analysis: Analysis<'a>,
    effects: Effects<'a>,
}

impl Attribute for NeverCollects<'_, '_> {
    type State = Holds;

    fn update(&mut self, position: Position, query: &mut Query<'_, Holds>) -> Holds {
        let Position::Function(func) = position else { return Holds(false) };
        // The collector writes tables of its own. `strlen` and `memcpy` write no such memory.
        let written = self.effects.function(func).memory() & MemoryEffects::WRITE;
        if MemoryEffects::ARGUMENT.contains(written) {
            return Holds(true);
        }
        // The linker may replace a body that is not exact.
        let module = self.facts.module();
        if module.exactness(module.function(func).global) != Exactness::Exact {
            return Holds(false);
        }
        let Some(values) = self.analysis.function(func) else { return Holds(false) };
        Holds(values.live_insts().all(|inst| {
            let Some(call) = values.body().call(inst) else { return true };
            let Some(callee) = module.callee(&call) else { return false };
            // States start at their best, so recursion alone spoils nothing.
            is_push_or_pop(self.facts, func, inst) || query.own(Position::Function(callee)).0
        }))
    }
}

/// The solved attribute, which any pass of the same round can ask for.
struct CollectionFree(States<Holds>);

impl Deduced for CollectionFree {
    fn deduce(facts: &Facts<'_>) -> Self {
        let mut attribute =
            NeverCollects { facts, analysis: Analysis::of(facts), effects: Effects::of(facts) };
        let functions = facts.module().bodies().map(|(func, _)| Position::Function(func));
        Self(facts.solve(&mut attribute, functions))
    }
}

struct DeleteRoots;

impl Pass for DeleteRoots {
    fn name(&self) -> &'static str {
        "gc-roots"
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        for (func, body) in facts.module().bodies() {
            let calls: Vec<Inst> =
                body.insts().filter(|&inst| is_push_or_pop(facts, func, inst)).collect();
            let Some(&first) = calls.first() else { continue };
            let why = || "nothing here can collect, so no roots are needed".to_owned();
            // One rewrite takes all the calls, so that `--bisect` never parts a push from its pop.
            if facts.get::<CollectionFree>().0.get(Position::Function(func)) == Some(&Holds(true))
                && let Some(mut rewrite) =
                    edits.rewrite(ROOTS_DELETED, Position::CallSite(func, first), why)
            {
                calls.iter().for_each(|&call| rewrite.body(func).delete(call));
                // Without those calls, the function may deserve attributes such as `nounwind`.
                rewrite.revisit(func);
            }
        }
    }
}

fn main() -> ExitCode {
    Driver::new().with_pass(DeleteRoots).main()
}
