//! What a change costs: this build beside another one.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::measure::{self, Job};
use super::{Bench, table};
use crate::process::{LONG_LIMIT, Run, limited};
use crate::project;

pub(super) fn print(bench: &Bench) -> Result<()> {
    let baseline = bench.options.baseline.as_deref().context("it needs --baseline PATH")?;
    let programs: [&Path; 2] = [&bench.optimizer.path, baseline];
    let caption =
        "Ours over the baseline's, on one thread. Instructions are counted by cachegrind.";
    table::start("Baseline", caption, &["Module", "CPU time", "instructions", "same bytes"]);

    let mut time_ratios: Vec<Option<f64>> = Vec::new();
    let mut count_ratios: Vec<f64> = Vec::new();
    for (module, _) in bench.large_modules()? {
        let input = bench.corpus.path(module);
        let job = |program: &Path, output: &str| {
            Job::new(program, &["--threads", "1"], &input, bench.scratch(output))
        };
        let jobs = [job(programs[0], "ours.ll"), job(programs[1], "baseline.ll")];
        let outcomes = bench.measure(&jobs)?;
        ensure!(outcomes.iter().all(Result::is_ok), "a build did not finish {module}");
        let is_same = project::read(&jobs[0].output)? == project::read(&jobs[1].output)?;
        let time = measure::ratio(&outcomes[0], &outcomes[1], |usage| usage.cpu_seconds);
        let count = count_instructions(bench, programs[0], &input)?
            / count_instructions(bench, programs[1], &input)?;
        table::row(&[
            module.to_string(),
            table::ratio(time),
            table::ratio(Some(count)),
            table::yes_or_no(is_same),
        ]);
        time_ratios.push(time);
        count_ratios.push(count);
    }
    table::row(&[
        "geometric mean".to_owned(),
        table::ratio(table::geometric_mean(time_ratios.into_iter().flatten())),
        table::ratio(table::geometric_mean(count_ratios)),
        String::new(),
    ]);
    Ok(())
}

/// The machine instructions that `program` runs for `input`. Unlike time, the load does not sway them.
fn count_instructions(bench: &Bench, program: &Path, input: &Path) -> Result<f64> {
    let counts = bench.scratch("cachegrind.out");
    let mut valgrind = limited("valgrind", LONG_LIMIT);
    valgrind.args(["--tool=cachegrind", "--cache-sim=no"]);
    valgrind.arg(format!("--cachegrind-out-file={}", counts.display())).arg(program);
    valgrind
        .args(["--threads", "1", "-o"])
        .arg(bench.scratch("counted.ll"))
        .arg(input)
        .succeed()?;
    measure::instructions(&counts)
}
