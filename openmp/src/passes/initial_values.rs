//! Says how OpenMP's control variables start out.

use attributor_core::{Claims, Edits, Facts, Pass, Position, RemarkKind, Stage, Subject, Topic};

use super::accessors::PrintsValues;
use crate::IcvSemantics;
use crate::icv::{TABLE, follows_icvs};

const INITIAL: Topic = Topic::new("openmp", "icv-initial-value");

/// Under [`PrintsValues`], adds an analysis remark in each function for each variable.
pub struct ReportInitialValues;

impl Pass for ReportInitialValues {
    fn name(&self) -> &'static str {
        "initial-values"
    }

    fn groups(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn stage(&self) -> Stage {
        Stage::Prepare
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        if !facts.setting::<PrintsValues>().0 {
            return;
        }
        for (func, _) in facts.module().bodies() {
            for message in initial_values() {
                edits.remark(RemarkKind::Analysis, INITIAL, Position::Function(func), || message);
            }
        }
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        if subject == Subject::Module && follows_icvs(facts.module(), IcvSemantics::Runtime) {
            claims.notes.push(initial_values().collect::<Vec<String>>().join("\n"));
        }
    }
}

/// A sentence on how each variable with an environment variable starts out.
fn initial_values() -> impl Iterator<Item = String> {
    TABLE.values().filter_map(|row| {
        let value = row.initial.map_or("implementation-defined".to_owned(), |v| v.to_string());
        let mut text =
            format!("{} starts as {value}, unless {} is set", row.name, row.environment?);
        text.extend(row.clause.map(|name| format!("; the {name} clause overrides it")));
        Some(text)
    })
}
