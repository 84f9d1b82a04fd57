//! Says why a setter stayed in its loop.

use attributor_aa::FunctionFacts;
use attributor_core::{Journal, Location, Remark, RemarkKind, Term, Topic};
use attributor_ir::{Loops, Value};

use super::explain::{advice, name_of};
use super::findings::Findings;
use super::in_loops::DEFERRED;
use crate::engine::{Description, HIDDEN_STATE, Step};

const KEPT: Topic = Topic::new(HIDDEN_STATE, "setter-kept");

pub(super) fn explain(
    findings: &Findings<'_>,
    facts: &FunctionFacts<'_>,
    loops: &Loops,
    journal: &mut Journal,
) {
    let (module, func) = (findings.analysis.module(), facts.func());
    // The calls that stand for deferred setters cannot be told from the program's own.
    let is_deferral = |it: &Remark| {
        it.kind == RemarkKind::Passed
            && it.topic == DEFERRED
            && it.location.function == module.function_name(func)
    };
    let dynamic = findings.tracker.descriptions.variables.dynamic();
    let setters: Vec<(&Step, &Description)> = (findings.tracker.steps(func).iter())
        .filter(|it| facts.is_live(it.inst) && loops.depth(facts.body().inst(it.inst).block) > 0)
        .filter_map(|it| Some((it, it.description()?)))
        // A function that only may clobber is a setter to the engine, but not to the user.
        .filter(|(_, it)| {
            it.setters
                .iter()
                .any(|(variable, write)| dynamic.contains(*variable) && takes_value(&write.value))
        })
        .collect();
    if !setters.is_empty() && !journal.remarks().iter().any(is_deferral) {
        for (step, description) in setters {
            journal.remark(|| describe(findings, facts, loops, step, description));
        }
    }
}

fn takes_value(value: &Term) -> bool {
    value
        .walk()
        .any(|term| matches!(term, Term::Argument(_) | Term::Pointee(_) | Term::Constant(_)))
}

fn describe(
    findings: &Findings<'_>,
    facts: &FunctionFacts<'_>,
    loops: &Loops,
    step: &Step,
    description: &Description,
) -> Remark {
    let (module, func, body) = (findings.analysis.module(), facts.func(), facts.body());
    let missed = |reason: &str| {
        let message: String =
            format!("{} stays in its loop: {reason}", name_of(module, body, step.inst));
        Remark::missed(KEPT, Location::new(module, func, Some(step.inst)), message)
    };
    let (variable, header) =
        (description.setters[0].0, loops.innermost(body.inst(step.inst).block));
    let state: &str = findings.tracker.descriptions.variables.name(variable);
    let is_writer = |other: &&Step| {
        other.mod_ref.writes.contains(variable)
            && other.description().is_none_or(|it| !it.sets().contains(variable))
            && facts.is_live(other.inst)
            && header.is_some_and(|it| loops.contains(it, body.inst(other.inst).block))
    };
    if findings.accessor(facts, step).is_none() {
        missed(&format!("its model says that it may do more than set {state}"))
            .blocked_by("a setter that is not removable")
    } else if facts.is_used(Value::Inst(step.inst)) {
        missed("its result is used").blocked_by("a setter whose result is used")
    } else if let Some(writer) = findings.tracker.steps(func).iter().find(is_writer) {
        let name: String = name_of(module, body, writer.inst);
        missed(&format!("{name} may change {state}"))
            .blocked_by(name)
            .with_advice(advice(
                findings,
                facts,
                writer.inst,
                variable,
                "set it once before the loop",
            ))
            .with_note(
                Location::new(module, func, Some(writer.inst)),
                format!("{state} is not known after this"),
            )
    } else {
        missed(&format!("each iteration may read another {state}, or set another entry"))
            .blocked_by("a value that changes in the loop")
    }
}
