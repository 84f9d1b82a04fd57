//! Optimizes programs under wrong models, and counts how often `--check-facts` says so.

use std::ops::Range;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::{MODEL, generate_with, saved_model};
use crate::fuzz::case::{Case, Fault, Tools, Verdict};

/// A mistake in a model.
struct Mistake {
    name: &'static str,
    right: &'static str,
    wrong: &'static str,
    /// Whether it is about the values of a state. No getter shows that a function reads one.
    is_visible: bool,
}

const fn visible(name: &'static str, right: &'static str, wrong: &'static str) -> Mistake {
    Mistake { name, right, wrong, is_visible: true }
}

const MISTAKES: [Mistake; 9] = [
    visible("a writer is said to preserve", "clobbers = [", "preserves = ["),
    visible("a setter's limit is left out", "min(arg0, 5)", "arg0"),
    visible("an ignored argument is left out", "arg0 >= 0 ? min(arg0, 5) : old", "min(arg0, 5)"),
    visible("a setter's constant is wrong", "value = \"1\"", "value = \"2\""),
    visible("a constant key is wrong", "constant = 0", "constant = 1"),
    visible("an unstable key is left out", ", stable = \"arg0 != 2\"", ""),
    visible("a getter that fails is said not to", "out = 0, success", "out = 0, status"),
    visible(
        "unknown calls are said to restore",
        "library_calls = \"preserve\"",
        "restored_by_calls = true",
    ),
    Mistake {
        name: "a reader is said to preserve",
        right: "reads = [",
        wrong: "preserves = [",
        is_visible: false,
    },
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Unchanged,
    Reported,
    Unreported,
}

pub(in crate::fuzz) fn run(tools: &Tools, seeds: Range<u64>) -> Result<ExitCode> {
    let try_one = |seed: u64| Ok((seed as usize % MISTAKES.len(), try_seed(tools, seed)?));
    let outcomes: Vec<(usize, Outcome)> =
        seeds.into_par_iter().map(try_one).collect::<Result<_>>()?;
    println!("| Mistake | Programs | Output changes | Reported |\n|---|--:|--:|--:|");
    let mut all_seen: bool = true;
    for (index, mistake) in MISTAKES.iter().enumerate() {
        let count =
            |outcome: Outcome| outcomes.iter().filter(|&&it| it == (index, outcome)).count();
        let [same, reported, missed] =
            [Outcome::Unchanged, Outcome::Reported, Outcome::Unreported].map(count);
        println!(
            "| {} | {} | {} | {reported} |",
            mistake.name,
            same + reported + missed,
            reported + missed
        );
        all_seen &= missed == 0 || !mistake.is_visible;
    }
    ensure!(
        outcomes.iter().any(|it| it.1 == Outcome::Reported),
        "no mistake changed a run; try more programs"
    );
    Ok(if all_seen { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn try_seed(tools: &Tools, seed: u64) -> Result<Outcome> {
    let index: usize = seed as usize % MISTAKES.len();
    let Mistake { right, wrong, is_visible, .. } = MISTAKES[index];
    ensure!(MODEL.contains(right), "the model lacks `{right}`");
    let mut case: Case =
        generate_with(seed, saved_model(&format!("wrong-{index}"), &MODEL.replace(right, wrong))?)?;
    case.environments.drain(..case.environments.len() - 1);
    match case.judge(tools)? {
        Verdict::Failed(Fault::Wrong, _) => {}
        Verdict::Failed(fault, detail) => anyhow::bail!("{}: {fault:?}: {detail}", case.name),
        Verdict::Passed | Verdict::Unusable(_) => return Ok(Outcome::Unchanged),
    }
    // The checks change no result, so a checked run differs only if it is aborted.
    if matches!(case.with_flags(&["--check-facts"]).judge(tools)?, Verdict::Failed(Fault::Wrong, _))
    {
        return Ok(Outcome::Reported);
    }
    if is_visible {
        println!("unreported: {}", crate::project::short_name(&crate::fuzz::save(&case)?));
    }
    Ok(Outcome::Unreported)
}
