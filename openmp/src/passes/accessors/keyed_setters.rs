//! Which writes of one entry of keyed state change nothing, or are overwritten unread.

use attributor_aa::FunctionFacts;
use attributor_core::internals::Variable;
use attributor_core::{Term, Write};
use attributor_ir::{Inst, Opcode};

use super::changes::Changes;
use super::expressions::Expressions;
use super::findings::Findings;
use super::keys::{Identity, Keys, Relation};
use super::paths::{Verdict, search};
use crate::allowance::Allowance;
use crate::engine::Step;

/// A call of a setter with a key that has a name.
pub(super) struct KeyedSetter<'f> {
    findings: &'f Findings<'f>,
    facts: FunctionFacts<'f>,
    keys: Keys<'f>,
    step: &'f Step,
    variable: Variable,
    key: Vec<Identity>,
}

impl<'f> KeyedSetter<'f> {
    pub(super) fn at(
        findings: &'f Findings<'f>,
        facts: FunctionFacts<'f>,
        inst: Inst,
        variable: Variable,
    ) -> Option<Self> {
        let step: &Step = findings.tracker.step_at(facts.func(), inst)?;
        let write: &Write =
            step.description()?.setter_of(variable).filter(|it| !it.keys.is_empty())?;
        let keys = Keys::new(findings, facts);
        Some(Self { findings, facts, keys, step, variable, key: keys.of_call(step, &write.keys)? })
    }

    pub(super) fn is_redundant(&self) -> bool {
        let expressions = Expressions {
            facts: &self.facts,
            classes: &self.findings.equalities[&self.facts.func()],
        };
        let Some(new) = self.keys.written(self.step, self.variable) else { return false };
        let old = self.keys.value_before(self.step.inst, self.variable, &self.key);
        old.is_some_and(|old| expressions.are_same(old, new))
    }

    /// Whether every path from it sets the same entry again before that can be read. The paths stop at
    /// the head of a loop, where the names of keys get new values.
    pub(super) fn is_overwritten(&self, changes: &Changes, allowance: &Allowance) -> bool {
        let (func, body) = (self.facts.func(), self.facts.body());
        let Some((_, flow)) = self.findings.analysis.program().body(func) else { return false };
        let may_read = |inst: Inst| {
            let data = body.inst(inst);
            let goes_back = |&next| flow.cfg.order(next) <= flow.cfg.order(data.block);
            let has_new_read = changes
                .new_reads
                .get(&(func, data.block))
                .is_some_and(|it| it.contains(self.variable));
            if data.opcode.is_terminator()
                && (has_new_read
                    || !matches!(data.opcode, Opcode::Br | Opcode::Switch)
                    || body.targets(inst).iter().any(goes_back))
            {
                return Verdict::Found;
            }
            if changes.deleted.contains(&(func, inst)) { Verdict::Pass } else { self.verdict(inst) }
        };
        body.inst(self.step.inst).opcode == Opcode::Call
            && search(self.facts, allowance, &[self.step.inst], |_| true, may_read) == Some(false)
    }

    /// `Found` if `inst` may read the entry, and `Stop` if it overwrites it.
    fn verdict(&self, inst: Inst) -> Verdict {
        let step: Option<&Step> = self.findings.tracker.step_at(self.facts.func(), inst);
        let accessor = step.filter(|it| self.findings.accessor(&self.facts, it).is_some());
        let Some((step, description)) = accessor.and_then(|it| Some((it, it.description()?)))
        else {
            let is_call: bool = self.facts.body().inst(inst).opcode.is_call();
            let may_read: bool = step
                .is_some_and(|it| it.mod_ref.touches().contains(self.variable))
                || is_call && self.facts.call_may_unwind(inst);
            return if may_read { Verdict::Found } else { Verdict::Pass };
        };
        let relation = |keys| self.keys.relation(step, keys, &self.key);
        let is_read: bool = step.touches_besides().contains(self.variable)
            || description
                .getter_of(self.variable)
                .is_some_and(|it| relation(&it.keys) != Relation::Different);
        match description.setter_of(self.variable) {
            _ if is_read => Verdict::Found,
            None => Verdict::Pass,
            Some(write) => {
                let terms = [&write.value, &write.removable].into_iter().chain(&write.result);
                let looks: bool = terms
                    .flat_map(Term::walk)
                    .any(|it| matches!(it, Term::Current | Term::Unknown));
                match (relation(&write.keys), looks) {
                    (Relation::Different, _) | (Relation::Unknown, false) => Verdict::Pass,
                    (Relation::Same, false) => Verdict::Stop,
                    (_, true) => Verdict::Found,
                }
            }
        }
    }
}
