//! Telling a changed behaviour from a program that varies by itself.
//!
//! The runtime makes some valid programs erratic: a team's size may follow the machine's load. So a
//! difference counts only once it has come back many times, while the original, run in turns with
//! it, has never moved.

use anyhow::Result;

use super::execute::{Behaviour, Patience, Program};
use crate::report::require_same;

const RUNS_PER_TURN: usize = 3;
const MOST_TURNS: usize = 40;
const CONVINCING_DEPARTURES: usize = 12;

pub(super) enum Comparison {
    Same,
    /// Why this environment gives no verdict.
    Unclear(String),
    Differs(String),
}

/// An original program, and what it did in each of its environments.
pub(super) struct Reference<'a> {
    program: Program<'a>,
    runs: Vec<(String, Behaviour)>,
}

impl<'a> Reference<'a> {
    pub(super) fn record(program: Program<'a>, environments: &[String]) -> Result<Self> {
        let behaviours = program.run(environments, Patience::Short)?;
        Ok(Self { program, runs: environments.iter().cloned().zip(behaviours).collect() })
    }

    /// Whether two runs differ whose environments differ only in `variable`, their last.
    pub(super) fn depends_on(&self, variable: &str) -> bool {
        self.runs.windows(2).any(|pair| {
            let [first, second] = [0, 1].map(|run| pair[run].0.split(variable).next());
            first == second && pair[0].1 != pair[1].1
        })
    }

    /// How `other` compares in each environment.
    pub(super) fn compare(&self, other: Program<'_>) -> Result<Vec<(&str, Comparison)>> {
        let (usable, failing): (Vec<_>, Vec<_>) =
            self.runs.iter().partition(|(_, expected)| expected.succeeded());
        let mut comparisons = Vec::new();
        for (environment, expected) in failing {
            let reason = format!("the original ends with: {}", expected.ending);
            comparisons.push((environment.as_str(), Comparison::Unclear(reason)));
        }
        let environments: Vec<String> = usable.iter().map(|(words, _)| words.clone()).collect();
        let behaviours = other.run(&environments, Patience::Long)?;
        for ((environment, expected), actual) in usable.into_iter().zip(behaviours) {
            let comparison = if actual == *expected {
                Comparison::Same
            } else if let Some(reason) = self.doubt(other, environment, expected)? {
                Comparison::Unclear(reason.to_owned())
            } else {
                Comparison::Differs(format!("under {environment}: {}", describe(expected, &actual)))
            };
            comparisons.push((environment, comparison));
        }
        Ok(comparisons)
    }

    /// Whether another build of the original does the same in `environment`, several times over.
    pub(super) fn is_matched_by(&self, other: Program<'_>, environment: &str) -> Result<bool> {
        let recorded = self.runs.iter().find(|(words, _)| words == environment);
        let (_, expected) = recorded.expect("the environment is one of the program's");
        let runs = other.run(&vec![environment.to_owned(); RUNS_PER_TURN], Patience::Long)?;
        Ok(runs.iter().all(|run| run == expected))
    }

    /// The reason, if any, not to believe that `other` departs from `expected`.
    fn doubt(
        &self,
        other: Program<'_>,
        environment: &str,
        expected: &Behaviour,
    ) -> Result<Option<&'static str>> {
        let turn = vec![environment.to_owned(); RUNS_PER_TURN];
        let departures_of = |program: Program<'_>| -> Result<usize> {
            Ok(program.run(&turn, Patience::Short)?.iter().filter(|run| *run != expected).count())
        };
        let mut departures = 0;
        for _ in 0..MOST_TURNS {
            departures += departures_of(other)?;
            if departures_of(self.program)? > 0 {
                return Ok(Some("the original varies between runs"));
            }
            if departures >= CONVINCING_DEPARTURES {
                return Ok(None);
            }
        }
        Ok(Some("a difference is too rare to tell whose it is"))
    }
}

fn describe(expected: &Behaviour, actual: &Behaviour) -> String {
    match require_same(expected.output.as_bytes(), actual.output.as_bytes()) {
        Err(difference) if actual.succeeded() => difference.to_string(),
        _ => format!("{}\n{}", actual.ending, actual.messages),
    }
}
