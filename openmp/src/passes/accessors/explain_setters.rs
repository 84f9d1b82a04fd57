//! Says why a setter stayed in its loop.

use attributor_aa::FunctionFacts;
use attributor_core::internals::Variable;
use attributor_core::{Journal, Location, Remark, RemarkKind, Term, Topic};
use attributor_ir::{Block, Inst, Loops, Value};
use hashbrown::{HashMap, HashSet};

use super::explain::{advice, name_of};
use super::findings::Findings;
use super::in_loops::DEFERRED;
use crate::engine::{Description, HIDDEN_STATE, Step};

const KEPT: Topic = Topic::new(HIDDEN_STATE, "setter-kept");

/// For the header of a loop and a variable, the first instruction in the loop that may change the
/// variable and is no setter of it.
type Writers = HashMap<(Block, Variable), Inst>;

/// The names of the functions in which setters have been deferred.
pub(super) fn deferring_functions(journal: &Journal) -> HashSet<String> {
    let is_deferral = |it: &&Remark| it.kind == RemarkKind::Passed && it.topic == DEFERRED;
    journal.remarks().iter().filter(is_deferral).map(|it| it.location.function.clone()).collect()
}

pub(super) fn explain(
    findings: &Findings<'_>,
    facts: &FunctionFacts<'_>,
    loops: &Loops,
    journal: &mut Journal,
) {
    let func = facts.func();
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
    if !setters.is_empty() {
        let writers: Writers = find_writers(findings, facts, loops);
        for (step, description) in setters {
            journal.remark(|| describe(findings, facts, loops, &writers, step, description));
        }
    }
}

fn find_writers(findings: &Findings<'_>, facts: &FunctionFacts<'_>, loops: &Loops) -> Writers {
    let mut writers = Writers::new();
    for step in findings.tracker.steps(facts.func()).iter().filter(|it| facts.is_live(it.inst)) {
        let written = step.mod_ref.writes;
        for variable in step.description().map_or(written, |it| written - it.sets()).iter() {
            let mut around: Option<Block> = loops.innermost(facts.body().inst(step.inst).block);
            while let Some(header) = around
                && writers.try_insert((header, variable), step.inst).is_ok()
            {
                around = loops.parent(header);
            }
        }
    }
    writers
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
    writers: &Writers,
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
    if findings.accessor(facts, step).is_none() {
        missed(&format!("its model says that it may do more than set {state}"))
            .blocked_by("a setter that is not removable")
    } else if facts.is_used(Value::Inst(step.inst)) {
        missed("its result is used").blocked_by("a setter whose result is used")
    } else if let Some(&writer) = header.and_then(|it| writers.get(&(it, variable))) {
        let name: String = name_of(module, body, writer);
        missed(&format!("{name} may change {state}"))
            .blocked_by(name)
            .with_advice(advice(findings, facts, writer, variable, "set it once before the loop"))
            .with_note(
                Location::new(module, func, Some(writer)),
                format!("{state} is not known after this"),
            )
    } else {
        missed(&format!("each iteration may read another {state}, or set another entry"))
            .blocked_by("a value that changes in the loop")
    }
}
