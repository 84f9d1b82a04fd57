//! Deletes unused getters, and replaces those whose value the program already has.
//!
//! A getter is just a name for a version of its variable, so it can be replaced by anything else that
//! equals that version: a constant, a setter's argument, an earlier getter, or a phi of such values.

use attributor_core::{Destination, Journal, Position, Topic};
use attributor_ir::{Inst, InstFlags, Opcode, Operand, Patch, Type, Value, sign_extend};

use super::available::Available;
use super::changes::Changes;
use super::findings::Findings;
use super::getters::{self, FORWARDED, Getter, Getters, is_pinned};
use super::keys::Keys;
use super::materializer::Materializer;
use super::wrappers::Accessor;
use crate::engine::HIDDEN_STATE;

const UNUSED: Topic = Topic::new(HIDDEN_STATE, "getters-deleted");
const FOLDED: Topic = Topic::new(HIDDEN_STATE, "getters-folded");

/// Rewrites the getters of the function of `patch`. Those that cannot be replaced are merged and hoisted.
pub(super) fn rewrite_getters(
    findings: &Findings<'_>,
    patch: &mut Patch,
    journal: &mut Journal,
    changes: &mut Changes,
) {
    let func = patch.func();
    let Some(facts) = findings.analysis.function(func) else { return };
    let Some(classes) = findings.equalities.get(&func) else { return };
    let Some((body, flow)) = findings.analysis.program().body(func) else { return };
    let mut getters = getters::find(findings, &facts);
    // Inside a funclet every call needs a bundle, and some blocks can hold nothing new.
    let is_funclet_pad =
        |inst: Inst| matches!(body.inst(inst).opcode, Opcode::CatchSwitch | Opcode::CleanupPad);
    if getters.is_empty() || body.insts().any(is_funclet_pad) {
        return;
    }
    let module = findings.analysis.module();
    // A call that is about to be deleted is no source for others, and a convergent call is never merged.
    let is_offered = |inst: Inst| match body.call(inst) {
        Some(call) if findings.tracker.has_accesses(func, inst) => {
            facts.is_used(Value::Inst(inst)) && !is_pinned(module, &call)
        }
        _ => true,
    };
    let available = &Available::new(facts, classes, flow, is_offered);
    // The keys differ, and a stable sort would take a copy of these large items.
    getters.sort_unstable_by_key(|getter| available.preorder_key(getter.inst));
    let materializer = Materializer::new(findings, facts, classes, available);
    let mut rewriter = Getters {
        findings,
        module,
        facts,
        classes,
        keys: Keys::new(findings, facts),
        flow,
        available,
        materializer,
        patch,
        journal,
        changes,
    };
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

impl<'f> Getters<'f, '_> {
    fn delete_unused(&mut self, getter: &Getter<'_>) -> bool {
        let is_unused = !self.facts.is_used(Value::Inst(getter.inst))
            && getter.accessor.is_some_and(Accessor::is_pure);
        if is_unused && self.permit(UNUSED, getter, "is deleted: nothing uses its result") {
            self.retire(getter, None);
            self.changes.conclusive += 1;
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
        let data = self.facts.body().inst(getter.inst);
        if data.ty == Type::VOID
            || data.flags.contains(InstFlags::MUSTTAIL)
            || (getter.accessor.is_none() && !self.facts.is_used(Value::Inst(getter.inst)))
        {
            return false;
        }
        let node = match reads {
            [(variable, read)] if !read.keys.is_empty() => self.keyed_value(getter, *variable),
            _ => Some(self.facts.node(Value::Inst(getter.inst))),
        };
        let Some(value) =
            node.and_then(|node| self.materializer.value(node, getter.inst, self.patch))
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
            // A function that has lost its getter may have become one whose calls can be deleted.
            let is_root =
                self.findings.analysis.program().call_graph().callers(self.facts.func()).is_empty();
            self.changes.conclusive += u64::from(topic == FOLDED && is_root);
        }
        true
    }
}
