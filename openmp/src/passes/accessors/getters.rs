//! The getters of one function, and what their rewrites have in common.

use attributor_aa::FunctionFacts;
use attributor_aa::internals::{Definition, Equalities, Node};
use attributor_core::internals::{Target, Variable};
use attributor_core::{ControlFlow, Journal, Location, Term, Topic};
use attributor_ir::{AttrFlags, Call, Inst, Module, Operand, Patch, Value};

use super::available::Available;
use super::changes::Changes;
use super::findings::Findings;
use super::materializer::Materializer;
use super::wrappers::Accessor;
use crate::engine::{HIDDEN_STATE, Step};

pub(super) const FORWARDED: Topic = Topic::new(HIDDEN_STATE, "getters-forwarded");

/// How many keyed writes a keyed read looks back through.
const MAX_KEYED_WRITES: usize = 32;

/// A live call that hands back hidden state.
#[derive(Clone, Copy)]
pub(super) struct Getter<'f> {
    pub(super) inst: Inst,
    pub(super) call: Call<'f>,
    pub(super) step: &'f Step,
    /// `None` if the call must stay.
    pub(super) accessor: Option<Accessor>,
}

/// Names a value so that equal names mean equal values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    Constant(Operand),
    Class(Node),
}

/// The rewriting of one function's getters.
pub(super) struct Getters<'f, 'e> {
    pub(super) findings: &'f Findings<'f>,
    pub(super) module: &'f Module,
    pub(super) facts: FunctionFacts<'f>,
    pub(super) classes: &'f Equalities,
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

    pub(super) fn identity(&self, node: Node) -> Identity {
        let leader = self.classes.leader(node);
        self.facts
            .constant(node)
            .or(self.facts.constant(leader))
            .map_or(Identity::Class(leader), Identity::Constant)
    }

    /// What the last write with the same key stored, if all the writes since have other keys.
    pub(super) fn keyed_value(&self, getter: &Getter<'_>, variable: Variable) -> Option<Node> {
        let reads = &getter.step.description()?.getters;
        let (_, read) = reads.iter().find(|(read_from, _)| *read_from == variable)?;
        if read.value != Term::Current {
            return None;
        }
        let key = self.identity(self.facts.argument(getter.inst, read.key? as usize)?);
        let mut version = self.facts.version_before(getter.inst, variable)?;
        for _ in 0..MAX_KEYED_WRITES {
            version = self.classes.leader(version);
            let Definition::Other(inst) = self.facts.definition(version) else { return None };
            let step = self.findings.tracker.step_at(self.facts.func(), inst)?;
            let (_, write) =
                step.description()?.setters.iter().find(|(written, _)| *written == variable)?;
            // The other version that this call makes is the one for its unwind edge.
            if self.facts.version_after(inst, variable)? != version {
                return None;
            }
            match (self.identity(self.facts.argument(inst, write.key? as usize)?), key) {
                (written, _) if written == key => {
                    return self.facts.assigned(inst, step.assignment(Target::Note, variable)?);
                }
                (
                    Identity::Constant(Operand::Int(a, _)),
                    Identity::Constant(Operand::Int(b, _)),
                ) if a == b => {}
                _ => return None,
            }
            version = self.facts.version_before(inst, variable)?;
        }
        None
    }
}
