//! Changes the signatures of functions whose calls are all known.
//!
//! `unused` drops parameters and results, and `by_value` passes what a pointer points to in its place.
//! They come last, since they only tell LLVM more, and the other passes read signatures as the front
//! end wrote them.

mod by_value;
mod lambdas;
mod room;
mod unused;

use attributor_core::{Deduced, Edits, Facts, Position, Program, Schedule, Topic};
use attributor_ir::{CallSite, Func, Module, Patch, SignatureChange, VariadicBroker};
use cranelift_entity::EntitySet;

use self::by_value::PassByValue;
pub(super) use self::by_value::Promotions;
use self::lambdas::CopyLambdas;
use self::unused::DropUnused;
use crate::per_function::map_functions;
use crate::semantics::Beliefs;
use crate::{Trust, may_rewrite};

/// The group of the passes that change signatures.
pub const SIGNATURES: &str = "signatures";

/// Lists the brokers of a module whose variadic arguments may change.
pub type FindBrokers = fn(&Module) -> Vec<VariadicBroker>;

/// Adds the passes that change signatures. They are of `Stage::Finish`.
pub fn add_signature_passes(schedule: &mut Schedule, brokers: FindBrokers) {
    schedule.add(CopyLambdas);
    schedule.add(DropUnused { brokers });
    // A closure gives way to the addresses that it holds, and those to their values. One more step is
    // for a function that hands the closure on.
    for follows_another in [false, true, true] {
        schedule.add(PassByValue { brokers, follows_another });
    }
}

/// The functions that are called, only from known places, and by a convention that has no fixed
/// parameters.
struct Changeable(EntitySet<Func>);

impl Deduced for Changeable {
    fn deduce(facts: &Facts<'_>) -> Self {
        let (program, beliefs) =
            (facts.program(), Beliefs::new(facts.module(), Trust::ExactBodies));
        let answers: Vec<bool> = map_functions(program, |(), it| may_change(program, &beliefs, it));
        let mut functions: EntitySet<Func> = EntitySet::with_capacity(answers.len());
        functions.extend(facts.module().functions().filter(|func| answers[func.index()]));
        Self(functions)
    }
}

/// `_FORTIFY_SOURCE` needs the `allocsize` of an allocator, which names parameters by position.
fn may_change(program: &Program<'_>, beliefs: &Beliefs, func: Func) -> bool {
    let (module, graph) = (program.module(), program.call_graph());
    let convention = module.function(func).convention.map(|it| module.text(it));
    let is_ordinary = |site: &CallSite| {
        let call = module.function(site.caller).body().and_then(|body| body.call(site.inst));
        let callee = call.and_then(|call| beliefs.followed_callee(module, site.caller, &call));
        (beliefs.believes(site.caller) || may_rewrite(module, site.caller))
            && (site.is_callback() || callee == Some(func))
    };
    !graph.has_unknown_callers(func)
        && !graph.callers(func).is_empty()
        && matches!(convention, None | Some(b"fastcc" | b"coldcc" | b"spir_func"))
        && may_rewrite(module, func)
        && !module.has_keyword(module.function(func).attrs, "allocsize")
        && graph.callers(func).iter().all(is_ordinary)
}

pub(super) fn has_loop(program: &Program<'_>, func: Func) -> bool {
    program.body(func).is_some_and(|(_, flow)| flow.cfg.has_cycle())
}

/// The changes that one pass has been permitted.
struct Changes<'a> {
    program: &'a Program<'a>,
    accepted: Vec<SignatureChange>,
}

impl<'a> Changes<'a> {
    fn new(program: &'a Program<'a>) -> Self {
        Self { program, accepted: Vec::new() }
    }

    /// Takes `change` if the editor and the journal agree to it, and says whether they did.
    fn offer(
        &mut self,
        change: SignatureChange,
        edits: &mut Edits<'_>,
        topic: Topic,
        why: impl FnOnce() -> String,
    ) -> bool {
        let graph = self.program.call_graph();
        let is_accepted: bool =
            self.program.module().check_signature_change(graph, &change).is_ok()
                && edits.rewrite(topic, Position::Function(change.func), why).is_some();
        if is_accepted {
            self.accepted.push(change);
        }
        is_accepted
    }

    /// The functions that change and their callers, in order.
    fn edited(&self) -> Vec<Func> {
        let functions = || self.accepted.iter().map(|it| it.func);
        let callers = functions().flat_map(|it| self.program.call_graph().callers(it));
        let mut edited: Vec<Func> = functions().chain(callers.map(|it| it.caller)).collect();
        edited.sort_unstable();
        edited.dedup();
        edited
    }

    /// Has the changes made, and what they leave unused deleted.
    fn make(self, edits: &mut Edits<'_>) {
        if self.accepted.is_empty() {
            return;
        }
        let edited: Vec<Func> = self.edited();
        let (graph, changes) = (self.program.call_graph().clone(), self.accepted);
        edits.edit_module(move |module, journal| {
            module.change_signatures(&graph, &changes);
            let mut sweeps: Vec<Patch> = edited.into_iter().map(Patch::new).collect();
            sweeps.iter_mut().for_each(Patch::remove_dead_code);
            module.apply_all(sweeps).into_iter().for_each(|applied| journal.count_removed(applied));
        });
    }
}

/// "parameter 1" or "parameters 1, 2".
fn name_parameters(indices: impl Iterator<Item = usize>) -> String {
    let numbers: Vec<String> = indices.map(|index| index.to_string()).collect();
    format!("parameter{} {}", if numbers.len() == 1 { "" } else { "s" }, numbers.join(", "))
}
