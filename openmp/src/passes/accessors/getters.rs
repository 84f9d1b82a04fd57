//! Deletes unused getters, and replaces those whose value the program already has.
//!
//! A getter is just a name for a version of its variable, so it can be replaced by anything else that
//! equals that version: a constant, a setter's argument, an earlier getter, or a phi of such values.

use attributor_aa::FunctionFacts;
use attributor_aa::internals::{Definition, Equalities, Node};
use attributor_core::internals::{Target, Variable};
use attributor_core::{ControlFlow, Destination, Journal, Location, Position, Term, Topic};
use attributor_ir::{
    AttrFlags, Call, Inst, Module, Opcode, Operand, Patch, Type, Value, sign_extend,
};

use super::supply::Supply;
use super::wrappers::Accessor;
use super::{Findings, Rewrites};
use crate::engine::Step;

const UNUSED: Topic = Topic::new("hidden-state", "getters-deleted");
const FOLDED: Topic = Topic::new("hidden-state", "getters-folded");
pub(super) const FORWARDED: Topic = Topic::new("hidden-state", "getters-forwarded");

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
    pub(super) supply: Supply<'f>,
    pub(super) patch: &'e mut Patch,
    journal: &'e mut Journal,
    pub(super) rewrites: &'e mut Rewrites,
}

/// The live getters of a function, wrappers included.
pub(super) fn find<'f>(findings: &'f Findings<'f>, facts: &FunctionFacts<'f>) -> Vec<Getter<'f>> {
    let steps =
        findings.tracker.steps(facts.func()).iter().filter(|step| !step.effect.accesses.is_empty());
    let getter = |step: &'f Step| {
        let accessor = findings.wrappers.accessor(findings.analysis, facts, step);
        let gets = step
            .description()
            .map(|description| description.gets())
            .or(accessor.map(|accessor| accessor.gets))?;
        let accessor = accessor.filter(|accessor| accessor.sets.is_empty());
        let is_getter = !gets.is_empty()
            && facts.is_live(step.inst)
            && (step.callee.is_none() || accessor.is_some());
        Some(Getter { inst: step.inst, call: facts.body().call(step.inst)?, step, accessor })
            .filter(|_| is_getter)
    };
    steps.filter_map(getter).collect()
}

pub(super) fn rewrite(
    findings: &Findings<'_>,
    patch: &mut Patch,
    journal: &mut Journal,
    rewrites: &mut Rewrites,
) {
    let (func, analysis) = (patch.func(), findings.analysis);
    let (Some(facts), Some(classes), Some((body, flow))) =
        (analysis.function(func), findings.equalities.get(&func), analysis.program().body(func))
    else {
        return;
    };
    let mut getters = find(findings, &facts);
    // Inside a funclet every call needs a bundle, and some blocks can hold nothing new.
    if getters.is_empty()
        || body
            .insts()
            .any(|inst| matches!(body.inst(inst).opcode, Opcode::CatchSwitch | Opcode::CleanupPad))
    {
        return;
    }
    let module = analysis.module();
    // A call that is about to go is no source for others, and a convergent call is never merged.
    let is_offered = |inst: Inst| match body.call(inst) {
        Some(call)
            if findings
                .tracker
                .step_at(func, inst)
                .is_some_and(|step| !step.effect.accesses.is_empty()) =>
        {
            facts.is_used(Value::Inst(inst)) && !is_pinned(module, &call)
        }
        _ => true,
    };
    let supply = Supply::new(findings, facts, classes, flow, is_offered);
    // The keys differ, and a stable sort would take a copy of these large items.
    getters.sort_unstable_by_key(|getter| supply.preorder_key(getter.inst));
    let mut rewriter =
        Getters { findings, module, facts, classes, flow, supply, patch, journal, rewrites };
    getters.retain(|getter| !rewriter.delete_unused(getter) && !rewriter.forward(getter));
    getters.retain(|getter| getter.accessor.is_some());
    for getter in &getters {
        // Its uses may turn out to be dead code.
        if getter.accessor.is_some_and(Accessor::is_pure)
            && body.inst(getter.inst).opcode == Opcode::Call
            && !rewriter.journal.is_exhausted()
        {
            rewriter.patch.discard(getter.inst);
        }
    }
    getters.retain(|getter| !is_pinned(module, &getter.call));
    rewriter.merge_and_hoist(&getters);
}

/// Whether `call` may be neither merged nor moved.
pub(super) fn is_pinned(module: &Module, call: &Call<'_>) -> bool {
    module.call_flags(call).intersects(AttrFlags::CONVERGENT | AttrFlags::NO_MERGE)
}

impl<'f> Getters<'f, '_> {
    pub(super) fn permit(&mut self, topic: Topic, getter: &Getter<'_>, what: &str) -> bool {
        let (module, func) = (self.module, self.facts.func());
        self.journal.permit(topic, || {
            let name = module
                .callee(&getter.call)
                .map(|callee| module.function_name(callee))
                .unwrap_or_default();
            (Location::new(module, func, Some(getter.inst)), format!("{name} {what}"))
        })
    }

    /// Gives the call's uses `result`, and deletes the call if it may go.
    pub(super) fn retire(&mut self, getter: &Getter<'_>, result: Option<Operand>) {
        if let Some(result) = result {
            self.patch.replace(Value::Inst(getter.inst), result);
        }
        self.rewrites.answered.insert((self.facts.func(), getter.inst));
        if getter.accessor.is_some() {
            self.patch.discard(getter.inst);
            self.rewrites.deleted.insert((self.facts.func(), getter.inst));
        }
    }

    pub(super) fn identity(&self, node: Node) -> Identity {
        let leader = self.classes.leader(node);
        self.facts
            .constant(node)
            .or(self.facts.constant(leader))
            .map_or(Identity::Class(leader), Identity::Constant)
    }

    fn delete_unused(&mut self, getter: &Getter<'_>) -> bool {
        let is_unused = !self.facts.is_used(Value::Inst(getter.inst))
            && getter.accessor.is_some_and(Accessor::is_pure);
        if is_unused && self.permit(UNUSED, getter, "is deleted: nothing uses its result") {
            self.retire(getter, None);
            self.rewrites.conclusive += 1;
        }
        is_unused
    }

    /// Replaces `getter` by a value that is known or already there. Says whether it did.
    fn forward(&mut self, getter: &Getter<'f>) -> bool {
        let reads = getter.step.description().map_or(&[][..], |description| &description.getters);
        let result = Position::Floating(self.facts.func(), getter.inst);
        if self.findings.analysis.feeds_constancy_test(result) {
            return false;
        }
        let may_start = getter.accessor.is_some_and(|accessor| accessor.may_start);
        if reads.iter().any(|(_, read)| read.destination != Destination::Result) {
            return !may_start && self.forward_through_pointers(getter);
        }
        // The call stays, and value analysis gives its uses any constant that it is known to return.
        if may_start {
            return false;
        }
        if self.facts.body().inst(getter.inst).ty == Type::VOID
            || self
                .facts
                .body()
                .inst(getter.inst)
                .flags
                .contains(attributor_ir::InstFlags::MUSTTAIL)
            || (getter.accessor.is_none() && !self.facts.is_used(Value::Inst(getter.inst)))
        {
            return false;
        }
        let node = match reads {
            [(variable, read)] if read.key.is_some() => self.keyed_value(getter, *variable),
            _ => Some(self.facts.node(Value::Inst(getter.inst))),
        };
        let Some(value) = node.and_then(|node| self.supply.value(node, getter.inst, self.patch))
        else {
            return false;
        };
        let (topic, what) = match value {
            Operand::Int(ty, value) => {
                let width = self.module.integer_width(ty).unwrap_or(128);
                (FOLDED, format!("is replaced by {}", sign_extend(value, width)))
            }
            _ if is_pinned(self.module, &getter.call) => return false,
            _ => (FORWARDED, "is replaced by a value that is already known".to_owned()),
        };
        if self.permit(topic, getter, &what) {
            self.retire(getter, Some(value));
            // A function that has lost its getter may have become one whose calls can go.
            let is_root =
                self.findings.analysis.program().call_graph().callers(self.facts.func()).is_empty();
            self.rewrites.conclusive += u64::from(topic == FOLDED && is_root);
        }
        true
    }

    /// What the last write with the same key stored, if all the writes since have other keys.
    pub(super) fn keyed_value(&self, getter: &Getter<'_>, variable: Variable) -> Option<Node> {
        let (_, read) = getter
            .step
            .description()?
            .getters
            .iter()
            .find(|(read_from, _)| *read_from == variable)?;
        let key = self.identity(self.facts.argument(getter.inst, read.key? as usize)?);
        let mut version = self
            .facts
            .version_before(getter.inst, variable)
            .filter(|_| read.value == Term::Current)?;
        for _ in 0..MAX_KEYED_WRITES {
            version = self.classes.leader(version);
            let Definition::Other(inst) = self.facts.definition(version) else { return None };
            let step = self.findings.tracker.step_at(self.facts.func(), inst)?;
            let (_, write) =
                step.description()?.setters.iter().find(|(written, _)| *written == variable)?;
            // The other version that this call makes is the one for its unwind edge.
            (self.facts.version_after(inst, variable)? == version).then_some(())?;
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
