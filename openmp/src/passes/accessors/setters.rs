//! Deletes setters that change nothing, and then setters that nothing reads.

use attributor_aa::FunctionFacts;
use attributor_core::internals::Variable;
use attributor_core::{Journal, Location, Topic};
use attributor_ir::{Func, Inst, Patch, Value};
use hashbrown::HashMap;

use super::changes::Changes;
use super::expressions::Expressions;
use super::findings::Findings;
use super::keyed_setters::KeyedSetter;
use super::liveness::Liveness;
use super::paths::allowance_for;
use crate::allowance::Allowance;
use crate::engine::HIDDEN_STATE;

const REDUNDANT: Topic = Topic::new(HIDDEN_STATE, "setters-redundant");
const DEAD: Topic = Topic::new(HIDDEN_STATE, "setters-dead");

pub(super) fn delete_setters(
    findings: &Findings<'_>,
    patches: &mut [&mut Patch],
    journal: &mut Journal,
    changes: &mut Changes,
) {
    if !findings.tracker.descriptions.has_setters() {
        return;
    }
    let mut deleter = Deleter { findings, patches, journal, changes };
    deleter.delete(
        REDUNDANT,
        "sets the value that is already there",
        |facts, inst, variable, _| {
            let expressions = Expressions { facts, classes: &findings.equalities[&facts.func()] };
            let versions =
                facts.version_before(inst, variable).zip(facts.version_after(inst, variable));
            versions.is_some_and(|(before, after)| expressions.are_same(before, after))
                || KeyedSetter::at(findings, *facts, inst, variable)
                    .is_some_and(|it| it.is_redundant())
        },
    );
    let liveness = Liveness::new(findings, deleter.changes);
    let mut allowances: HashMap<Func, Allowance> = HashMap::new();
    deleter.delete(DEAD, "sets a value that nothing reads", |facts, inst, variable, changes| {
        liveness.is_dead_after(facts.func(), inst, variable)
            || KeyedSetter::at(findings, *facts, inst, variable).is_some_and(|it| {
                let new = || allowance_for(facts.body());
                it.is_overwritten(changes, allowances.entry(facts.func()).or_insert_with(new))
            })
    });
}

struct Deleter<'d, 'p> {
    findings: &'d Findings<'d>,
    patches: &'d mut [&'p mut Patch],
    journal: &'d mut Journal,
    changes: &'d mut Changes,
}

impl Deleter<'_, '_> {
    /// Deletes each setter for which `is_needless` holds of every variable that it sets.
    fn delete(
        &mut self,
        topic: Topic,
        why: &str,
        mut is_needless: impl FnMut(&FunctionFacts<'_>, Inst, Variable, &Changes) -> bool,
    ) {
        let Self { findings, patches, journal, changes } = self;
        let module = findings.analysis.module();
        for patch in patches.iter_mut() {
            let func = patch.func();
            let Some(facts) = findings.analysis.function(func) else { continue };
            for step in findings.tracker.steps(func).iter().filter(|step| step.has_accesses()) {
                let inst = step.inst;
                let Some(setter) = findings.accessor(&facts, step) else { continue };
                let result = facts.constant(facts.node(Value::Inst(inst)));
                let result_is_free = !facts.is_used(Value::Inst(inst))
                    || result.is_some()
                    || changes.answered.contains(&(func, inst));
                let is_candidate = !setter.sets.is_empty()
                    && !setter.has_out_parameters
                    && !setter.may_start
                    && result_is_free
                    && facts.is_live(inst)
                    && !changes.deleted.contains(&(func, inst));
                let describe = || {
                    let callee = facts.body().call(inst).and_then(|call| module.callee(&call));
                    let name =
                        callee.map(|callee| module.function_name(callee)).unwrap_or_default();
                    let message = format!("{name} is deleted: it {why}");
                    (Location::new(module, func, Some(inst)), message)
                };
                if is_candidate
                    && setter
                        .sets
                        .iter()
                        .all(|variable| is_needless(&facts, inst, variable, changes))
                    && journal.permit(topic, describe)
                {
                    if let Some(result) = result {
                        patch.replace(Value::Inst(inst), result);
                    }
                    patch.discard(inst);
                    changes.deleted.insert((func, inst));
                }
            }
        }
    }
}
