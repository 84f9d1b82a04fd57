//! `cargo xtask bench programs`: whole OpenMP programs through `attributor cc`, beside clang, gcc
//! and the build without OpenMP.

mod build;
mod list;
mod results;
mod waits;

use std::num::NonZeroUsize;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use self::build::{Build, Compiler, Counts, TEAMS};
use self::list::Program;
use super::table;
use crate::optimizer::{self, Optimizer};
use crate::process::LONG_LIMIT;
use crate::report::all_of;
use crate::{packages, project};

/// In the order of the columns.
const COMPILERS: [Compiler; 4] = [Compiler::Ours, Compiler::Clang, Compiler::Gcc, Compiler::Serial];

#[derive(clap::Args)]
pub(super) struct Options {
    /// The list of programs [default: benches/programs/list.toml]
    file: Option<PathBuf>,
    /// Measure only the programs with one of these in their names
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Print only instructions and waits, and only beside clang
    #[arg(long)]
    counts: bool,
    /// Report the best time of this many runs
    #[arg(long, value_name = "N", default_value = "3", conflicts_with = "counts")]
    runs: NonZeroUsize,
    /// Install the Debian packages that the programs need
    #[arg(long)]
    install: bool,
    /// Keep the builds and their counts here [default: target/programs]
    #[arg(long, value_name = "FOLDER")]
    work: Option<PathBuf>,
    #[command(flatten)]
    optimizer: optimizer::Choice,
}

pub(super) fn run(options: &Options) -> Result<ExitCode> {
    let own_list = project::root().join("benches/programs/list.toml");
    let programs = list::read(options.file.as_ref().unwrap_or(&own_list), &options.only)?;
    let mut needed = vec!["valgrind"];
    needed.extend(programs.iter().flat_map(|program| &program.packages).map(String::as_str));
    if options.install {
        packages::install(&needed)?;
    }
    packages::require_these(&needed, "cargo xtask bench programs --install")?;

    let work = match &options.work {
        Some(folder) => path::absolute(folder)?,
        None => project::target_dir()?.join("programs"),
    };
    let optimizer = options.optimizer.build("release", LONG_LIMIT)?;
    if options.counts {
        print_counts(&programs, &optimizer, &work)?;
    } else {
        print_all(&programs, &optimizer, &work, options.runs)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_counts(programs: &[Program], optimizer: &Optimizer, work: &Path) -> Result<()> {
    let caption = "Millions of instructions on one thread, and waits on one and on two.";
    let columns = [
        "Program",
        "ours",
        "`clang -O2`",
        "ratio",
        "our waits",
        "clang's",
        "ratio",
        "on two threads",
        "same results",
    ];
    table::start("Programs", caption, &columns);
    for_each(programs, |program| {
        let clang = Build::new(program, Compiler::Clang, work).counts(optimizer)?;
        let ours = Build::new(program, Compiler::Ours, work).counts(optimizer)?;
        let agreement = compare(program, &ours, &clang);
        table::row(&[
            program.name.clone(),
            millions(ours.instructions),
            millions(clang.instructions),
            ratio(ours.instructions, clang.instructions),
            ours.runs[0].waits.to_string(),
            clang.runs[0].waits.to_string(),
            ratio_of_waits(&ours, &clang, 0),
            ratio_of_waits(&ours, &clang, 1),
            table::yes_or_no(agreement.is_ok()),
        ]);
        agreement
    })
}

fn print_all(
    programs: &[Program],
    optimizer: &Optimizer,
    work: &Path,
    runs: NonZeroUsize,
) -> Result<()> {
    println!("{}. Times are the best of {runs} runs.", super::hardware());
    let start = |title: &str, caption: &str, more: &[&str]| {
        let columns = [&["Program", "ours", "`clang -O2`", "`gcc -O2`"], more].concat();
        table::start(title, caption, &columns);
    };
    let more = ["no OpenMP", "ours / clang", "ours / no OpenMP", "same results"];
    start("Instructions", "Millions, on one thread.", &more);
    let (mut wait_rows, mut time_rows) = (Vec::new(), Vec::new());
    let outcome = for_each(programs, |program| {
        let builds = COMPILERS.map(|compiler| Build::new(program, compiler, work));
        let [ours, clang, gcc, serial] = builds.each_ref().map(|build| build.counts(optimizer));
        let (clang, ours, gcc, serial) = (clang?, ours?, gcc?, serial?);
        let agreement = compare(program, &ours, &clang);

        let mut cells = vec![program.name.clone()];
        cells.extend([&ours, &clang, &gcc, &serial].map(|counts| millions(counts.instructions)));
        cells.extend([&clang, &serial].map(|other| ratio(ours.instructions, other.instructions)));
        cells.push(table::yes_or_no(agreement.is_ok()));
        table::row(&cells);

        let mut cells = vec![program.name.clone()];
        cells.extend([&ours, &clang, &gcc].map(|counts| counts.runs[0].waits.to_string()));
        cells.extend([0, 1].map(|run| ratio_of_waits(&ours, &clang, run)));
        wait_rows.push(cells);

        agreement?;
        let seconds = best_times(&builds, runs)?;
        let mut cells = vec![program.name.clone()];
        cells.extend(seconds.map(table::seconds));
        cells.push(ratio(seconds[0], seconds[1]));
        time_rows.push(cells);
        Ok(())
    });
    let caption = "Two for a region and one for a barrier, on one thread.";
    start("Waits", caption, &["ours / clang", "on two threads"]);
    wait_rows.iter().for_each(|cells| table::row(cells));
    start("Time", "Wall seconds on two threads.", &["no OpenMP", "ours / clang"]);
    time_rows.iter().for_each(|cells| table::row(cells));
    outcome
}

/// Goes on after a failure, and names the program in it.
fn for_each(programs: &[Program], mut measure: impl FnMut(&Program) -> Result<()>) -> Result<()> {
    all_of(programs.iter().map(|program| measure(program).with_context(|| program.name.clone())))
}

fn compare(program: &Program, ours: &Counts, clang: &Counts) -> Result<()> {
    for ((threads, ours), clang) in TEAMS.into_iter().zip(&ours.runs).zip(&clang.runs) {
        // One thread combines a reduction in one order.
        let tolerance = if threads == 1 { 0.0 } else { program.tolerance };
        results::require_close(&clang.results, &ours.results, tolerance).with_context(|| {
            format!("with OMP_NUM_THREADS={threads}, the results differ from clang's")
        })?;
    }
    Ok(())
}

/// Runs the builds in turns, so that a slow spell of the machine hits them all alike.
fn best_times(builds: &[Build; 4], runs: NonZeroUsize) -> Result<[f64; 4]> {
    let mut best = [f64::INFINITY; 4];
    for _ in 0..runs.get() {
        for (build, best) in builds.iter().zip(&mut best) {
            *best = best.min(build.seconds()?);
        }
    }
    Ok(best)
}

fn millions(count: f64) -> String {
    format!("{:.1}", count / 1e6)
}

fn ratio(top: f64, bottom: f64) -> String {
    table::ratio(Some(top / bottom))
}

fn ratio_of_waits(ours: &Counts, clang: &Counts, run: usize) -> String {
    ratio(ours.runs[run].waits as f64, clang.runs[run].waits as f64)
}
