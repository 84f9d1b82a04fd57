//! Says why a getter stayed.

use attributor_aa::internals::{Definition, Equalities, Node};
use attributor_aa::{Analysis, FunctionFacts, Trust};
use attributor_core::internals::{Variable, VariableSet};
use attributor_core::{
    Edits, Facts, Journal, KeyPart, Location, Pass, Remark, RemarkKind, Stage, Topic,
};
use attributor_ir::{Body, Call, ConstKind, Func, Inst, Loops, Module, Value};
use hashbrown::HashSet;

use super::explain_setters;
use super::findings::Findings;
use super::getters::{self, Getter, is_pinned};
use super::keys::{Identity, Keys, Relation};
use crate::engine::{Descriptions, HIDDEN_STATE, Step};
use crate::icv::TABLE;
use crate::passes::trial_settings;

const KEPT: Topic = Topic::new(HIDDEN_STATE, "getter-kept");
const NEEDED: Topic = Topic::new(HIDDEN_STATE, "getter-needed").routine();

/// The topics of the rewrites that give a call's uses another value.
const REPLACEMENTS: [&str; 7] = [
    "getters-folded",
    "getters-forwarded",
    "getters-hoisted",
    "getters-merged",
    "getters-remembered",
    "values-folded",
    "values-forwarded",
];

const AS_ARGUMENT: &str =
    "if this runs often, ask once further out and pass the value as an argument";

/// How many phis, and how many operands of each, are searched for the instruction that made a version unknown.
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
            // A private copy would have been made if it helped, so an ODR body is never the cause.
            facts.aside(trial_settings(facts, facts.setting(), Trust::AsIfCopied), |last| {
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
    let deferring: HashSet<String> = explain_setters::deferring_functions(journal);
    let (analysis, descriptions) = (findings.analysis, &findings.tracker.descriptions);
    let settable: VariableSet =
        descriptions.variables.iter().filter(|&it| descriptions.can_be_set(it)).collect();
    for facts in analysis.functions() {
        let Some(classes) = findings.equalities.get(&facts.func()) else { continue };
        let Some((body, flow)) = analysis.program().body(facts.func()) else { continue };
        let loops = Loops::new(body, &flow.cfg, &flow.dominators);
        // The calls that stand for deferred setters cannot be told from the program's own.
        if !deferring.contains(&*analysis.module().function_name(facts.func())) {
            explain_setters::explain(findings, &facts, &loops, journal);
        }
        let is_in_callback: bool = is_callback(analysis, facts.func());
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
                let can_be_set: bool = settable.contains(variable);
                let kept =
                    Kept { getter: &getter, variable, can_be_set, loops: &loops, is_in_callback };
                journal.remark(|| describe(findings, &facts, classes, &kept));
            }
        }
    }
}

/// A getter that stays.
struct Kept<'a> {
    getter: &'a Getter<'a>,
    /// What it reads.
    variable: Variable,
    /// Whether the module declares a setter of that.
    can_be_set: bool,
    /// Those of its function.
    loops: &'a Loops,
    is_in_callback: bool,
}

fn describe(
    findings: &Findings<'_>,
    facts: &FunctionFacts<'_>,
    classes: &Equalities,
    &Kept { getter, variable, can_be_set, loops, is_in_callback }: &Kept<'_>,
) -> Remark {
    let Findings { analysis, tracker, .. } = findings;
    let module = analysis.module();
    let func = facts.func();
    let state = tracker.descriptions.variables.name(variable);
    let name_of = |inst: Inst| name_of(module, facts.body(), inst);
    let header = loops.innermost(facts.body().inst(getter.inst).block);
    let is_in_loop: bool = header.is_some();
    let keys = Keys::new(findings, *facts);
    let key: &[KeyPart] =
        getter.step.description().and_then(|it| it.getter_of(variable)).map_or(&[], |it| &it.keys);
    let entry: Option<Vec<Identity>> = keys.of_call(getter.step, key);
    let sets_other_entry = |inst: Inst| {
        let step: &Step = tracker.step_at(func, inst)?;
        let written: &[KeyPart] = &step.description()?.setter_of(variable)?.keys;
        Some(keys.relation(step, written, entry.as_ref()?) == Relation::Different)
    };
    let blocker_of =
        |inst: Inst| find_blocker(facts, classes, facts.version_before(inst, variable)?);
    let blocker = std::iter::successors(blocker_of(getter.inst), |&it| blocker_of(it))
        .take(MAX_SEARCHED)
        .find(|&it| sets_other_entry(it) != Some(true))
        // What comes before the loop does not keep a call in it.
        .filter(|&it| {
            !is_modelled(state)
                || header.is_none_or(|header| loops.contains(header, facts.body().inst(it).block))
        });
    let place = Location::new(module, func, Some(getter.inst));
    let stays = |reason: &str| format!("{} stays: {reason}", name_of(getter.inst));
    let missed = |reason: &str| Remark::missed(KEPT, place.clone(), stays(reason));
    let in_variable = "call it once, and keep the result in a variable";
    let is_generated = (module.callee(&getter.call))
        .is_some_and(|callee| module.name_starts_with(callee, "__kmpc_"));
    let may_run_early = (getter.step.description())
        .is_some_and(|it| it.getters.iter().all(|(_, read)| read.speculatable));
    let is_variable = |index: u32| {
        facts.argument(getter.inst, index as usize).is_some_and(|it| facts.constant(it).is_none())
    };
    let has_key: bool = key.iter().filter_map(|it| it.argument()).any(is_variable);
    match blocker {
        // The programmer did not write this call, and cannot move it.
        _ if is_generated => {
            Remark::new(RemarkKind::Analysis, NEEDED, place, stays("the compiler's code needs it"))
        }
        _ if !attributor_aa::may_rewrite(module, func) => missed("its function may not be edited")
            .blocked_by("a function that is optnone, naked or a coroutine")
            .with_advice(in_variable),
        _ if is_pinned(module, &getter.call) => {
            missed("it is convergent or nomerge, and its value is not a constant")
                .blocked_by("a getter that is convergent or nomerge")
                .with_advice(in_variable)
        }
        _ if getter.accessor.is_none()
            && getter.step.description().is_some_and(|it| it.setters.is_empty()) =>
        {
            missed("its model does not say that it is stable for this key")
                .blocked_by("a key that is not stable")
        }
        _ if entry.is_none() => missed("its key is a text that may change")
            .blocked_by("a key that is no constant text")
            .with_advice(in_variable),
        None if is_in_loop && has_key && is_modelled(state) => {
            missed("its key may differ in each iteration")
                .blocked_by("a key that changes in the loop")
        }
        Some(inst) => missed(&format!("{} may change {state}", name_of(inst)))
            .blocked_by(name_of(inst))
            .with_advice(advice(
                findings,
                facts,
                inst,
                variable,
                "ask once before it, and keep the result in a variable",
            ))
            .with_note(
                Location::new(module, func, Some(inst)),
                format!("{state} is not known after this"),
            ),
        None if is_in_loop && !may_run_early && is_modelled(state) => {
            missed("it is not speculatable, and the loop may not reach it")
                .blocked_by("a getter that is not speculatable")
                .with_advice(
                    "if it is safe to call at any time, mark its `returns` as `speculatable` in \
                     the model; or call it once before the loop",
                )
        }
        None if is_in_loop => {
            missed(&format!("no earlier call gives {state}, and this one cannot move"))
                .blocked_by("a loop that the getter cannot leave")
                .with_advice("call it once before the loop, and keep the result in a variable")
        }
        None if !can_be_set && is_in_callback => {
            let message = stays("each thread has to ask once");
            Remark::new(RemarkKind::Analysis, NEEDED, place, message)
        }
        None if !can_be_set => missed(&format!("{state} depends on the caller"))
            .blocked_by(format!("callers that do not pass {state}"))
            .with_advice(AS_ARGUMENT),
        None if analysis.program().call_graph().has_unknown_callers(func) => {
            missed(&format!("{state} may come from a caller that is unknown"))
                .blocked_by("callers in other files")
                .with_advice(format!(
                    "{AS_ARGUMENT}; if all callers set one value, it may be enough to make the \
                     function static, or to use --whole-program"
                ))
        }
        None => {
            missed(&format!("{state} comes from callers that do not all give it one known value"))
                .blocked_by(format!("callers that do not pass {state}"))
                .with_advice(AS_ARGUMENT)
        }
    }
}

/// What a remark calls `inst`, which touches a state.
pub(super) fn name_of(module: &Module, body: &Body, inst: Inst) -> String {
    let is_assembly = |call: Call<'_>| matches!(call.callee, Value::Const(it) if matches!(module.constant(it).kind, ConstKind::InlineAsm(_)));
    match body.call(inst).map(|call| module.callee(&call)) {
        _ if body.call(inst).is_some_and(is_assembly) => "inline assembly".to_owned(),
        Some(Some(callee)) => format!("the call of {}", module.function_name(callee)),
        Some(None) => "an indirect call".to_owned(),
        None => "synchronisation with another thread".to_owned(),
    }
}

/// Whether the user can describe what calls do to `state`. A model cannot speak of OpenMP's.
fn is_modelled(state: &str) -> bool {
    TABLE.values().all(|icv| icv.name != state)
}

/// Whether only a runtime calls `func`, so that the program cannot give it another argument.
fn is_callback(analysis: &Analysis<'_>, func: Func) -> bool {
    let graph = analysis.program().call_graph();
    // With `-g`, clang puts the code of a region in a second function, which the first calls.
    let is_inner = analysis.module().function_name(func).contains("omp_outlined_debug__");
    let func = match graph.callers(func) {
        [only] if is_inner && !only.is_callback() => only.caller,
        _ => func,
    };
    let callers = graph.callers(func);
    !callers.is_empty() && callers.iter().all(|site| site.is_callback())
}

/// What the user can do about `blocker`, after which `variable` is not known. `by_hand` is the last resort.
pub(super) fn advice(
    findings: &Findings<'_>,
    facts: &FunctionFacts<'_>,
    blocker: Inst,
    variable: Variable,
    by_hand: &str,
) -> String {
    let Findings { analysis, tracker, .. } = findings;
    let step = tracker.step_at(facts.func(), blocker).filter(|step| step.callee.is_none());
    let callee = facts.body().call(blocker).and_then(|call| analysis.module().callee(&call));
    let is_unknown = |step: &&Step| {
        callee.is_some() && step.description().is_none_or(|it| it.undescribed.contains(variable))
    };
    let mut assumptions = tracker.descriptions.variables.assumptions().iter();
    let assumption = assumptions.rfind(|it| it.variables.contains(variable));
    let state = tracker.descriptions.variables.name(variable);
    match (step.filter(is_unknown), assumption) {
        (Some(_), Some(assumption)) => {
            format!("if it does not, declare it with the assumption \"{}\"", assumption.name)
        }
        (Some(_), None) if is_modelled(state) => {
            "if it does not, describe it in a model file".to_owned()
        }
        _ => format!("if it does not, {by_hand}"),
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
            Definition::Phi(_) => {
                let start: usize = pending.len();
                let incoming = facts.live_operands(node).rev().take(MAX_SEARCHED);
                pending.extend(incoming.map(|(_, node)| node));
                pending[start..].reverse();
            }
            Definition::Select([_, a, b]) => pending.extend([a, b]),
            _ => {}
        }
    }
    None
}
