//! `cargo xtask suites`: another compiler's self-checking tests, built through the launcher.
//!
//! They were written with no thought of this optimizer, so they reach what our own tests overlook.
//! Each that clang alone passes at `-O0` and at `-O2` must pass with ours.

mod cache;
mod recipe;
mod selector;
mod sources;
mod tcl;
mod trial;

use std::fs;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::optimizer::{Choice, Stats};
use crate::process::SHORT_LIMIT;
use crate::project;
use crate::report::print_failure;
use cache::KnownFailures;
use sources::{Suite, Test};
use trial::{Judge, Outcome};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the tests whose paths contain one of these, such as `g++.dg/eh/`
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Run only this many of them, chosen at random
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
    /// Decides the sample
    #[arg(long, value_name = "N", default_value_t = 0, requires = "sample")]
    seed: u64,
    #[command(flatten)]
    optimizer: Choice,
    /// Flags for the optimizer
    #[arg(last = true)]
    flags: Vec<String>,
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let folder = project::target_dir()?.join("suites");
    fs::create_dir_all(&folder)?;
    let tests = select(sources::tests(&folder)?, options)?;
    let optimizer = options.optimizer.build("dev", SHORT_LIMIT)?;
    let known_failures = KnownFailures::open(folder.join("clang-fails"))?;
    let judge = Judge::new(&optimizer, &options.flags, known_failures);

    let start = Instant::now();
    let try_test = |test: &Test| {
        let outcome = judge.try_test(test).with_context(|| test.name.clone())?;
        if let Outcome::Failed(error) = &outcome {
            print_failure(&test.name, error);
        }
        Ok(outcome)
    };
    let outcomes: Vec<Outcome> =
        tests.par_iter().with_max_len(1).map(try_test).collect::<Result<_>>()?;
    print_table(&tests, &outcomes);

    let (mut passed, mut failed) = (0, 0);
    for (test, outcome) in tests.iter().zip(&outcomes) {
        match outcome {
            Outcome::Passed(_) => passed += 1,
            Outcome::NotApplicable => {}
            Outcome::Flaky => println!("flaky: {}", test.name),
            Outcome::Failed(_) => {
                println!("failed: {}", test.name);
                failed += 1;
            }
        }
    }
    println!("{passed} passed, {failed} failed, in {} s", start.elapsed().as_secs());
    // A compiler or linker that does not work would otherwise pass for a success.
    ensure!(passed + failed > 0, "none of the tests applies");
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn select(mut tests: Vec<Test>, options: &Options) -> Result<Vec<Test>> {
    let filters = &options.filters;
    for filter in filters {
        ensure!(tests.iter().any(|test| test.name.contains(filter)), "no test matches `{filter}`");
    }
    tests.retain(|test| filters.is_empty() || filters.iter().any(|it| test.name.contains(it)));
    if let Some(size) = options.sample {
        fastrand::Rng::with_seed(options.seed).shuffle(&mut tests);
        tests.truncate(size);
    }
    Ok(tests)
}

fn print_table(tests: &[Test], outcomes: &[Outcome]) {
    type Column = (&'static str, fn(&Outcome) -> bool);
    let columns: [Column; 6] = [
        ("Passed", |it| matches!(it, Outcome::Passed(_))),
        ("Failed", |it| matches!(it, Outcome::Failed(_))),
        ("Flaky", |it| matches!(it, Outcome::Flaky)),
        ("Not applicable", |it| matches!(it, Outcome::NotApplicable)),
        ("Changed", |it| matches!(it, Outcome::Passed(stats) if stats.total("rewrites") > 0)),
        ("Code changed", |it| matches!(it, Outcome::Passed(stats) if changes_code(stats))),
    ];
    println!("| Suite | {} |", columns.map(|(title, _)| title).join(" | "));
    println!("|---|{}", "--:|".repeat(columns.len()));
    for suite in Suite::ALL {
        let own = || tests.iter().zip(outcomes).filter(|(test, _)| test.suite == suite);
        let counts = columns.map(|(_, counts)| own().filter(|(_, it)| counts(it)).count());
        println!("| `{}` | {} |", suite.name(), counts.map(|count| count.to_string()).join(" | "));
    }
}

/// Whether the optimizer did more than add attributes to functions.
fn changes_code(stats: &Stats) -> bool {
    stats.total("rewrites") > stats.total("functions-annotated")
}
