//! Tells the user where `--icv-semantics runtime` would rewrite a call, and what it would assume.
//!
//! The rewrites are tried on a module that `strict` has finished with, and thrown away.

use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::{Journal, Location, Remark, RemarkKind, Topic, VariableSet};
use attributor_ir::{Func, Inst, Module, Operand, Patch, Value, sign_extend};

use crate::icv::{Icv, Owner, TABLE, is_built_with_openmp};
use crate::regions::DELETED as REGIONS_DELETED;
use crate::{IcvSemantics, Tracker, delete_regions};

const NEEDS_OPT_IN: Topic = Topic::new("openmp", "needs-opt-in");

const NO_STUBS: &str =
    "the routines are the runtime's and not stubs, though this file was built without -fopenmp";
const NO_START_UP: &str = "it does not matter which call starts the runtime";
const NO_CAP: &str = "no environment variable caps or replaces the number of threads";
const NO_HOOKS: &str = "library calls run no code of the program's that uses OpenMP";
const NO_FIBERS: &str = "no call returns on another thread";
const PLAIN_SETTERS: &str = "a setter does nothing but set";
const PLAIN_REGIONS: &str = "nothing depends on the region having started its team";

/// Adds a missed remark for each call that would be rewritten, and returns those that would no
/// longer be made at all.
///
/// `trial` must have been solved with `tracker`, under [`IcvSemantics::Runtime`].
pub fn report_opt_ins(
    trial: &Analysis<'_>,
    tracker: &Tracker<'_>,
    journal: &mut Journal,
) -> Vec<(Func, Inst)> {
    let module = trial.module();
    let mut patches: Vec<Patch> = module.bodies().map(|(func, _)| Patch::new(func)).collect();
    let mut scratch = Journal::default().with_remarks();
    let rewrites = tracker.rewrite(trial, &mut patches, &mut scratch);
    let mut calls: Vec<(Func, Inst)> = rewrites.deleted.iter().copied().collect();
    calls.sort_unstable();
    let mut vanishing: Vec<(Func, Inst)> = Vec::new();
    for (func, inst) in calls {
        let Some((facts, step)) = trial.function(func).zip(tracker.step_at(func, inst)) else {
            continue;
        };
        let icvs = icvs_among(tracker, step.effect.accesses);
        if icvs.is_empty() {
            continue;
        }
        let outcome = Outcome::of(&facts, inst, !step.effect.writes.is_empty());
        let place = Location::new(module, func, Some(inst));
        report(
            journal,
            place,
            &outcome.describe(module, &facts, inst),
            outcome.assumes(module, &icvs),
        );
        if outcome != Outcome::Shared {
            vanishing.push((func, inst));
        }
    }
    delete_regions(trial, IcvSemantics::Runtime, &mut patches, &mut scratch);
    for region in scratch.remarks().iter().filter(|remark| remark.topic == REGIONS_DELETED) {
        let what = "delete this parallel region, which has no effect";
        report(journal, region.location.clone(), what, vec![PLAIN_REGIONS]);
    }
    vanishing
}

fn report(journal: &mut Journal, place: Location, what: &str, assumptions: Vec<&str>) {
    let assumptions = assumptions.join(", and that ");
    let message = format!("--icv-semantics runtime would {what}; it assumes that {assumptions}");
    journal.remark(|| Remark::new(RemarkKind::Missed, NEEDS_OPT_IN, place, message));
}

fn icvs_among(tracker: &Tracker<'_>, variables: VariableSet) -> Vec<Icv> {
    let is_among = |icv: &Icv| {
        let variable = tracker.descriptions.variable(TABLE[*icv].name);
        variable.is_some_and(|variable| variables.contains(variable))
    };
    TABLE.iter().map(|(icv, _)| icv).filter(is_among).collect()
}

/// What would become of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    SetterDeleted,
    Unused,
    Folded(Operand),
    /// It would be forwarded, merged or hoisted.
    Shared,
}

impl Outcome {
    fn of(facts: &FunctionFacts<'_>, inst: Inst, is_setter: bool) -> Self {
        let result = Value::Inst(inst);
        match facts.constant(facts.node(result)) {
            _ if is_setter => Self::SetterDeleted,
            _ if !facts.is_used(result) => Self::Unused,
            Some(constant) => Self::Folded(constant),
            None => Self::Shared,
        }
    }

    fn describe(self, module: &Module, facts: &FunctionFacts<'_>, inst: Inst) -> String {
        let callee = facts.body().call(inst).and_then(|call| module.callee(&call));
        let name = callee.map(|callee| module.function_name(callee)).unwrap_or_default();
        match self {
            Self::SetterDeleted | Self::Unused => format!("delete this call of {name}"),
            Self::Folded(Operand::Int(ty, value)) => {
                let value = sign_extend(value, module.integer_width(ty).unwrap_or(u128::BITS));
                format!("fold this call of {name} to {value}")
            }
            Self::Folded(_) | Self::Shared => {
                format!("take the result of {name} from earlier code, or from outside its loop")
            }
        }
    }

    fn assumes(self, module: &Module, icvs: &[Icv]) -> Vec<&'static str> {
        if !is_built_with_openmp(module) {
            return vec![NO_STUBS];
        }
        match self {
            Self::SetterDeleted => return vec![PLAIN_SETTERS],
            Self::Unused => return vec![NO_START_UP],
            Self::Folded(_) | Self::Shared => {}
        }
        let is_position = |icv: &Icv| TABLE[*icv].owner == Owner::Position;
        let mut assumptions: Vec<&str> = Vec::new();
        if icvs.contains(&Icv::NThreads) {
            assumptions.push(NO_CAP);
        }
        if icvs.iter().any(is_position) {
            assumptions.push(NO_FIBERS);
        }
        if !icvs.iter().all(is_position) {
            assumptions.push(NO_HOOKS);
        }
        assumptions.push(NO_START_UP);
        assumptions
    }
}
