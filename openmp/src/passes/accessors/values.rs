//! Says what the hidden state is at its getters and setters, and passes on the plugins' warnings.

use attributor_aa::internals::Node;
use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::internals::{Transfers, Variable};
use attributor_core::{Claims, Edits, Facts, Pass, Position, RemarkKind, Stage, Subject, Topic};

use crate::engine::{Descriptions, HIDDEN_STATE, Tracker};

const VALUE: Topic = Topic::new(HIDDEN_STATE, "state-value");

/// The [setting](attributor_core::Settings) that asks for the values of hidden state as remarks.
#[derive(Clone, Copy, Debug, Default)]
pub struct PrintsValues(pub bool);

/// Gives the user the plugins' warnings, and under [`PrintsValues`] the state before each getter.
pub struct ReportState;

impl Pass for ReportState {
    fn name(&self) -> &'static str {
        "state"
    }

    fn groups(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn stage(&self) -> Stage {
        Stage::Prepare
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        for warning in Descriptions::of_module(facts).warnings() {
            edits.warn(warning.clone());
        }
        if facts.setting::<PrintsValues>().0 {
            facts.aside(facts.settings().clone(), |facts| report_values(facts, edits));
        }
    }

    /// What a getter finds or a setter leaves, such as `nthreads = 4`.
    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        let Subject::At(Position::Floating(func, inst)) = subject else { return };
        let analysis = Analysis::of(facts);
        let tracker = facts.get::<Tracker>();
        let description = tracker.step_at(func, inst).and_then(|step| step.description());
        let Some((values, description)) = analysis.function(func).zip(description) else { return };
        for variable in ((description.gets() | description.sets()) & tracker.tracked(func)).iter() {
            let version = values.version_after(inst, variable);
            claims.notes.push(describe(tracker, &values, version, variable));
        }
    }
}

fn report_values(facts: &Facts<'_>, edits: &mut Edits<'_>) {
    let analysis = Analysis::of(facts);
    let tracker = facts.get::<Tracker>();
    for values in analysis.functions() {
        for step in tracker.steps(values.func()).iter().filter(|step| values.is_live(step.inst)) {
            let Some(description) = step.description() else { continue };
            for variable in description.gets().iter() {
                let at = Position::CallSite(values.func(), step.inst);
                let version = values.version_before(step.inst, variable);
                edits.remark(RemarkKind::Analysis, VALUE, at, || {
                    describe(tracker, &values, version, variable)
                });
            }
        }
    }
}

fn describe(
    tracker: &Tracker,
    values: &FunctionFacts<'_>,
    version: Option<Node>,
    variable: Variable,
) -> String {
    let name = tracker.descriptions.variables.name(variable);
    let range = version.and_then(|version| values.range(version)).filter(|range| !range.is_full());
    match range.and_then(|range| Some((range, range.signed_bounds()?))) {
        Some((_, (low, high))) if low == high => format!("{name} = {low}"),
        Some((range, _)) => format!("{name} in {range}"),
        None => format!("{name} is unknown"),
    }
}
