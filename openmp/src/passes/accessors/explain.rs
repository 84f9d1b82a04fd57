//! Says why a getter stayed.

use attributor_aa::internals::{Definition, Equalities, Node};
use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::internals::Variable;
use attributor_core::{
    Edits, Facts, Journal, Location, Note, Pass, Remark, RemarkKind, Stage, Topic,
};
use attributor_ir::Inst;
use hashbrown::HashSet;

use super::findings::Findings;
use super::getters::{self, Getter, is_pinned};
use crate::engine::{Descriptions, HIDDEN_STATE, Step};

const KEPT: Topic = Topic::new(HIDDEN_STATE, "getter-kept");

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

/// Adds a missed remark for each getter that is left, with the place that keeps its value from being
/// known.
pub struct ExplainGetters;

impl Pass for ExplainGetters {
    fn name(&self) -> &'static str {
        "explain"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![HIDDEN_STATE]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        if edits.journal().wants_remarks() && Descriptions::of_module(facts).has_state() {
            facts.aside(facts.settings().clone(), |last| {
                let analysis = Analysis::of(last);
                explain(&Findings::new(last.get(), &analysis), edits.journal());
            });
        }
    }
}

fn explain(findings: &Findings<'_>, journal: &mut Journal) {
    // A merged call lives on in the place of one that it stands for. A call that starts the
    // runtime stays even if its result is replaced.
    let settles_call = |remark: &&Remark| match remark.kind {
        RemarkKind::Passed => REPLACEMENTS.contains(&remark.topic.name),
        RemarkKind::Missed => remark.topic.pass == HIDDEN_STATE,
        _ => false,
    };
    let earlier = journal.remarks().iter().filter(settles_call);
    let reported: HashSet<u32> = earlier.filter_map(|it| it.location.ir_line).collect();
    let analysis = findings.analysis;
    for facts in analysis.functions() {
        let Some(classes) = findings.equalities.get(&facts.func()) else { continue };
        for getter in getters::find(findings, &facts) {
            let Some(description) =
                getter.step.description().filter(|description| description.is_removable)
            else {
                continue;
            };
            if reported.contains(&analysis.module().source_line(facts.func(), getter.inst)) {
                continue;
            }
            if let Some(variable) = description.gets().iter().next() {
                journal.remark(|| kept(findings, &facts, classes, &getter, variable));
            }
        }
    }
}

/// The remark for `getter`, which reads `variable`.
fn kept(
    findings: &Findings<'_>,
    facts: &FunctionFacts<'_>,
    classes: &Equalities,
    getter: &Getter<'_>,
    variable: Variable,
) -> Remark {
    let Findings { analysis, tracker, .. } = findings;
    let module = analysis.module();
    let func = facts.func();
    let state = tracker.descriptions.variables.name(variable);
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
            let advice = advice(findings, facts, inst, variable);
            format!("{} may change {state}; {advice}", name_of(inst))
        }
        None if !tracker.descriptions.can_be_set(variable) => {
            format!("{state} depends on the caller; if it has the value, pass it as an argument")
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
    findings: &Findings<'_>,
    facts: &FunctionFacts<'_>,
    blocker: Inst,
    variable: Variable,
) -> String {
    let Findings { analysis, tracker, .. } = findings;
    let step = tracker.step_at(facts.func(), blocker).filter(|step| step.callee.is_none());
    let callee = facts.body().call(blocker).and_then(|call| analysis.module().callee(&call));
    let is_unknown = |step: &&Step| {
        callee.is_some() && step.description().is_none_or(|it| it.undescribed.contains(variable))
    };
    let mut assumptions = tracker.descriptions.variables.assumptions().iter();
    let assumption = assumptions.rfind(|it| it.variables.contains(variable));
    match (step.filter(is_unknown), assumption) {
        (Some(_), Some(assumption)) => {
            format!("if it does not, declare it with the assumption \"{}\"", assumption.name)
        }
        (Some(_), None) => "if it does not, describe it in a model file".to_owned(),
        (None, _) => "if the value is known there, keep it in a variable".to_owned(),
    }
}

/// An instruction after which `version`, or a version that flows into it, is not known.
fn find_blocker(facts: &FunctionFacts<'_>, classes: &Equalities, version: Node) -> Option<Inst> {
    let mut pending: Vec<Node> = vec![version];
    let mut seen: HashSet<Node> = HashSet::new();
    while seen.len() < MAX_SEARCHED {
        let node = classes.leader(pending.pop()?);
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
