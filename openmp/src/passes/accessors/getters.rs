//! The getters of one function, and what their rewrites have in common.

use attributor_aa::FunctionFacts;
use attributor_aa::internals::{Equalities, Node};
use attributor_core::internals::Variable;
use attributor_core::{ControlFlow, Journal, Location, Term, Topic};
use attributor_ir::{AttrFlags, Call, Inst, Module, Operand, Patch, Value};

use super::available::Available;
use super::changes::Changes;
use super::findings::Findings;
use super::keys::Keys;
use super::materializer::Materializer;
use super::wrappers::Accessor;
use crate::engine::{HIDDEN_STATE, Step};

pub(super) const FORWARDED: Topic = Topic::new(HIDDEN_STATE, "getters-forwarded");

/// A live call that hands back hidden state.
#[derive(Clone, Copy)]
pub(super) struct Getter<'f> {
    pub(super) inst: Inst,
    pub(super) call: Call<'f>,
    pub(super) step: &'f Step,
    /// `None` if the call must stay.
    pub(super) accessor: Option<Accessor>,
}

impl Getter<'_> {
    /// Whether the argument with this index is part of the answer, and not just of a key.
    pub(super) fn uses_argument(&self, index: usize) -> bool {
        let Some(description) = self.step.description() else { return true };
        description
            .getters
            .iter()
            .any(|(_, read)| read.value.mentions(&Term::Argument(index as u32)))
    }
}

/// The rewriting of one function's getters.
pub(super) struct Getters<'f, 'e> {
    pub(super) findings: &'f Findings<'f>,
    pub(super) module: &'f Module,
    pub(super) facts: FunctionFacts<'f>,
    pub(super) classes: &'f Equalities,
    pub(super) keys: Keys<'f>,
    pub(super) flow: &'f ControlFlow,
    pub(super) available: &'f Available<'f>,
    pub(super) materializer: Materializer<'f>,
    pub(super) patch: &'e mut Patch,
    pub(super) journal: &'e mut Journal,
    pub(super) changes: &'e mut Changes,
}

/// The live getters of a function, wrappers included.
pub(super) fn find<'f>(findings: &'f Findings<'f>, facts: &FunctionFacts<'f>) -> Vec<Getter<'f>> {
    let mut getters: Vec<Getter<'f>> = Vec::new();
    for step in findings.tracker.steps(facts.func()) {
        if !step.has_accesses() || !facts.is_live(step.inst) {
            continue;
        }
        let Some(call) = facts.body().call(step.inst) else { continue };
        let any_accessor = findings.accessor(facts, step);
        let gets = match (step.description(), any_accessor) {
            (Some(description), _) => description.gets(),
            (None, Some(wrapper)) => wrapper.gets,
            (None, None) => continue,
        };
        let accessor = any_accessor.filter(|accessor| accessor.sets.is_empty());
        if !gets.is_empty() && (step.callee.is_none() || accessor.is_some()) {
            getters.push(Getter { inst: step.inst, call, step, accessor });
        }
    }
    getters
}

/// Whether `call` may be neither merged nor moved.
pub(super) fn is_pinned(module: &Module, call: &Call<'_>) -> bool {
    module.call_flags(call).intersects(AttrFlags::CONVERGENT | AttrFlags::NO_MERGE)
}

impl Getters<'_, '_> {
    pub(super) fn permit(&mut self, topic: Topic, getter: &Getter<'_>, what: &str) -> bool {
        let Self { module, facts, .. } = *self;
        self.journal.permit(topic, || {
            let name = module
                .callee(&getter.call)
                .map(|callee| module.function_name(callee))
                .unwrap_or_default();
            (Location::new(module, facts.func(), Some(getter.inst)), format!("{name} {what}"))
        })
    }

    /// Gives the call's uses `result`, and deletes the call if that is allowed.
    pub(super) fn retire(&mut self, getter: &Getter<'_>, result: Option<Operand>) {
        if let Some(result) = result {
            self.patch.replace(Value::Inst(getter.inst), result);
        }
        self.changes.answered.insert((self.facts.func(), getter.inst));
        if getter.accessor.is_some() {
            self.patch.discard(getter.inst);
            self.changes.deleted.insert((self.facts.func(), getter.inst));
        }
    }

    /// What the last write with the same key stored, if all the writes since have other keys.
    pub(super) fn keyed_value(&self, getter: &Getter<'_>, variable: Variable) -> Option<Node> {
        let read = getter.step.description()?.getter_of(variable)?;
        let is_stable: bool = getter.accessor.is_some() || read.stable == Term::Constant(1);
        if read.value != Term::Current || !is_stable {
            return None;
        }
        self.keys.value_before(getter.inst, variable, &self.keys.of_call(getter.step, &read.keys)?)
    }
}
