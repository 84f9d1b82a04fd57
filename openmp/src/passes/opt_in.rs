//! Tells the user where `--icv-semantics runtime` would rewrite a call, and what it would assume.
//!
//! The rewrites are tried on a module that `strict` has finished with, and thrown away.

use attributor_aa::{Analysis, FunctionFacts, Trust};
use attributor_core::{Edits, Facts, Journal, Location, Pass, Remark, Stage, Topic};
use attributor_ir::{Inst, Module, Operand, Value, sign_extend};

use super::accessors::RewriteAccessors;
use super::delete_regions::{DELETED as REGIONS_DELETED, DeleteRegions};
use super::{HIDDEN_STATE, trial_settings};
use crate::icv::{Icv, Owner, TABLE, follows_icvs, is_built_with_openmp};
use crate::{IcvSemantics, StateView};

const NEEDS_OPT_IN: Topic = Topic::new("openmp", "needs-opt-in");
/// For a call that would not be made at all. No other missed remark of its pass then follows.
const ONLY_NEEDS_OPT_IN: Topic = Topic::new(HIDDEN_STATE, "needs-opt-in");

const NO_STUBS: &str =
    "the routines are the runtime's and not stubs, though this file was built without -fopenmp";
const NO_START_UP: &str = "it does not matter which call starts the runtime";
const NO_CAP: &str = "no environment variable caps or replaces the number of threads";
const NO_HOOKS: &str = "library calls run no code of the program's that uses OpenMP";
const NO_FIBERS: &str = "no call returns on another thread";
const PLAIN_SETTERS: &str = "a setter does nothing but set";
const PLAIN_REGIONS: &str = "nothing depends on the region having started its team";

/// Adds a missed remark for each call that an opt-in would rewrite.
pub struct ReportOptIns;

impl Pass for ReportOptIns {
    fn name(&self) -> &'static str {
        "opt-ins"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![HIDDEN_STATE]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let journal = edits.journal();
        if facts.setting::<IcvSemantics>() == IcvSemantics::Strict
            && journal.wants_remarks()
            && !journal.is_exhausted()
            && follows_icvs(facts.module(), IcvSemantics::Runtime)
        {
            facts.aside(trial_settings(facts, IcvSemantics::Runtime, Trust::AsIfCopied), |trial| {
                report_calls(trial, journal);
                report_regions(trial, journal);
            });
        }
    }
}

fn report_calls(trial: &Facts<'_>, journal: &mut Journal) {
    let module = trial.module();
    let analysis = Analysis::of(trial);
    for (func, inst) in RewriteAccessors::needless_calls(trial) {
        let Some(facts) = analysis.function(func) else { continue };
        let is_accessed = |&icv: &Icv| {
            let state = StateView::named(trial, TABLE[icv].name);
            state.is_some_and(|state| state.use_at(func, inst).accesses)
        };
        let icvs: Vec<Icv> = TABLE.iter().map(|(icv, _)| icv).filter(is_accessed).collect();
        if icvs.is_empty() {
            continue;
        }
        let is_setter = StateView::all(trial).any(|state| state.use_at(func, inst).writes);
        let outcome = Outcome::of(&facts, inst, is_setter);
        let place = Location::new(module, func, Some(inst));
        let topic = if outcome == Outcome::Shared { NEEDS_OPT_IN } else { ONLY_NEEDS_OPT_IN };
        let what = outcome.describe(module, &facts, inst);
        report(journal, topic, place, &what, outcome.assumes(module, &icvs));
    }
}

fn report_regions(trial: &Facts<'_>, journal: &mut Journal) {
    let mut scratch = Journal::default().with_remarks();
    DeleteRegions.run(trial, &mut Edits::new(trial.module(), &mut scratch));
    for region in scratch.remarks().iter().filter(|remark| remark.topic == REGIONS_DELETED) {
        let what = "delete this parallel region, which has no effect";
        report(journal, NEEDS_OPT_IN, region.location.clone(), what, vec![PLAIN_REGIONS]);
    }
}

fn report(
    journal: &mut Journal,
    topic: Topic,
    place: Location,
    what: &str,
    assumptions: Vec<&str>,
) {
    let assumptions = assumptions.join(", and that ");
    let message = format!("--icv-semantics runtime would {what}; it assumes that {assumptions}");
    journal.remark(|| {
        Remark::missed(topic, place, message)
            .blocked_by("the default, --icv-semantics strict")
            .with_advice("if that holds for your program, pass --icv-semantics runtime")
    });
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
