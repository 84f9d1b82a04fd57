//! Says why a getter stayed, and what the state is where it can be told.

use attributor_aa::{Analysis, Definition, Equalities, FunctionFacts, Node};
use attributor_core::{
    CallSimplifier, Journal, Location, Note, Remark, RemarkKind, Topic, Variable,
};
use attributor_ir::{Func, Inst, Module};
use hashbrown::HashSet;

use super::getters::{self, Getter, is_pinned};
use super::rewrite::Findings;
use super::tracking::{Step, Tracker};

const KEPT: Topic = Topic::new("hidden-state", "getter-kept");
const VALUE: Topic = Topic::new("hidden-state", "state-value");

/// The topics of the rewrites that give a call's uses another value.
const REPLACEMENTS: [&str; 6] = [
    "getters-folded",
    "getters-forwarded",
    "getters-hoisted",
    "getters-merged",
    "values-folded",
    "values-forwarded",
];

/// How many phis are searched for the instruction that made a version unknown.
const MAX_SEARCHED: usize = 64;

impl Tracker<'_> {
    /// Adds a missed remark for each getter, with the place that keeps its value from being known.
    ///
    /// `analysis` must be of the module after its last edit. The calls in `explained`, which is
    /// sorted, and those that `journal` has reported as replaced get none.
    pub fn explain(
        &self,
        analysis: &Analysis<'_>,
        explained: &[(Func, Inst)],
        journal: &mut Journal,
    ) {
        if !journal.wants_remarks() || !self.descriptions.has_state() {
            return;
        }
        // A merged call lives on in the place of one that it stands for. A call that starts the
        // runtime stays even if its result is replaced.
        let is_replacement = |remark: &&Remark| {
            remark.kind == RemarkKind::Passed && REPLACEMENTS.contains(&remark.topic.name)
        };
        let replacements = journal.remarks().iter().filter(is_replacement);
        let replaced: HashSet<u32> = replacements.filter_map(|it| it.location.ir_line).collect();
        let findings = Findings::new(self, analysis);
        for facts in analysis.functions() {
            let Some(classes) = findings.equalities.get(&facts.func()) else { continue };
            for getter in getters::find(&findings, &facts) {
                let Some(description) =
                    getter.step.description.filter(|description| description.is_removable)
                else {
                    continue;
                };
                if explained.binary_search(&(facts.func(), getter.inst)).is_ok()
                    || replaced.contains(&analysis.module().source_line(facts.func(), getter.inst))
                {
                    continue;
                }
                if let Some(variable) = description.gets().iter().next() {
                    journal.remark(|| self.kept(analysis, &facts, classes, &getter, variable));
                }
            }
        }
    }

    /// Adds an analysis remark with the value of each piece of state before each of its getters.
    pub fn report_values(&self, analysis: &Analysis<'_>, journal: &mut Journal) {
        let module = analysis.module();
        for facts in analysis.functions() {
            for step in self.steps(facts.func()).iter().filter(|step| facts.is_live(step.inst)) {
                for variable in
                    step.description.iter().flat_map(|description| description.gets().iter())
                {
                    journal.remark(|| {
                        let message = self.describe(
                            &facts,
                            facts.version_before(step.inst, variable),
                            variable,
                        );
                        Remark::new(
                            RemarkKind::Analysis,
                            VALUE,
                            Location::new(module, facts.func(), Some(step.inst)),
                            message,
                        )
                    });
                }
            }
        }
    }

    /// What the getter or setter `inst` finds or leaves, such as `nthreads = 4`.
    pub fn state_at(&self, facts: &FunctionFacts<'_>, inst: Inst) -> Vec<String> {
        let description = self.step_at(facts.func(), inst).and_then(|step| step.description);
        let accessed = description
            .map(|description| description.gets() | description.sets())
            .unwrap_or_default();
        let tracked = accessed & self.tracked(facts.func());
        tracked
            .iter()
            .map(|variable| self.describe(facts, facts.version_after(inst, variable), variable))
            .collect()
    }

    fn describe(
        &self,
        facts: &FunctionFacts<'_>,
        version: Option<Node>,
        variable: Variable,
    ) -> String {
        let name = self.descriptions.name(variable);
        let range =
            version.and_then(|version| facts.range(version)).filter(|range| !range.is_full());
        match range.and_then(|range| Some((range, range.signed_bounds()?))) {
            Some((_, (low, high))) if low == high => format!("{name} = {low}"),
            Some((range, _)) => format!("{name} in {range}"),
            None => format!("{name} is unknown"),
        }
    }

    fn kept(
        &self,
        analysis: &Analysis<'_>,
        facts: &FunctionFacts<'_>,
        classes: &Equalities,
        getter: &Getter<'_>,
        variable: Variable,
    ) -> Remark {
        let module = analysis.module();
        let (func, state) = (facts.func(), self.descriptions.name(variable));
        let name_of = |inst: Inst| {
            let callee = facts.body().call(inst).map(|call| module.callee(&call));
            match callee {
                Some(Some(callee)) => format!("the call of {}", module.function_name(callee)),
                Some(None) => "an indirect call".to_owned(),
                None => "synchronisation with another thread".to_owned(),
            }
        };
        let blocker = facts
            .version_before(getter.inst, variable)
            .and_then(|version| find_blocker(facts, classes, version));
        let reason = match blocker {
            _ if !attributor_aa::may_rewrite(module, func) => {
                "its function may not be edited".to_owned()
            }
            _ if is_pinned(module, &getter.call) => {
                "it is convergent or nomerge, and its value is not a constant".to_owned()
            }
            Some(inst) => {
                let advice = self.advice(module, facts, inst, variable);
                format!("{} may change {state}; {advice}", name_of(inst))
            }
            None if !self.descriptions.can_be_set(variable) => {
                format!(
                    "{state} depends on the caller; if it has the value, pass it as an argument"
                )
            }
            None if analysis.program().call_graph().has_unknown_callers(func) => format!(
                "{state} may come from a caller that is unknown; set it in this function, \
                 make the function static, or use --whole-program"
            ),
            None => format!(
                "{state} comes from callers that do not all give it one known value; \
                 pass it as an argument"
            ),
        };
        let message = format!("{} stays: {reason}", name_of(getter.inst));
        let mut remark = Remark::new(
            RemarkKind::Missed,
            KEPT,
            Location::new(module, func, Some(getter.inst)),
            message,
        );
        let note = |inst: Inst| {
            Note::new(
                Location::new(module, func, Some(inst)),
                format!("{state} is not known after this"),
            )
        };
        remark.notes.extend(blocker.map(note));
        remark
    }

    /// What the user can do about `blocker`, after which `variable` is not known.
    fn advice(
        &self,
        module: &Module,
        facts: &FunctionFacts<'_>,
        blocker: Inst,
        variable: Variable,
    ) -> String {
        let step = self.step_at(facts.func(), blocker).filter(|step| step.callee.is_none());
        let callee = facts.body().call(blocker).and_then(|call| module.callee(&call));
        let is_unknown = |step: &&Step<'_>| {
            callee.is_some() && step.description.is_none_or(|it| it.undescribed.contains(variable))
        };
        let mut assumptions = self.descriptions.assumptions.iter();
        let assumption = assumptions.rfind(|(_, _, variables)| variables.contains(variable));
        match (step.filter(is_unknown), assumption) {
            (Some(_), Some((name, ..))) => {
                format!("if it does not, declare it with the assumption \"{name}\"")
            }
            (Some(_), None) => "if it does not, describe it in a model file".to_owned(),
            (None, _) => "if the value is known there, keep it in a variable".to_owned(),
        }
    }
}

/// An instruction after which `version`, or a version that flows into it, is not known.
fn find_blocker(facts: &FunctionFacts<'_>, classes: &Equalities, version: Node) -> Option<Inst> {
    let (mut pending, mut seen) = (vec![version], HashSet::new());
    while let Some(node) =
        pending.pop().map(|node| classes.leader(node)).filter(|_| seen.len() < MAX_SEARCHED)
    {
        match facts.definition(node) {
            _ if !seen.insert(node) || facts.constant(node).is_some() => {}
            Definition::Other(inst) | Definition::LeftBy(inst, ..) => return Some(inst),
            Definition::Phi(_, incoming) => pending.extend(incoming.iter().map(|&(_, node)| node)),
            Definition::Select([_, a, b]) => pending.extend([a, b]),
            _ => {}
        }
    }
    None
}
