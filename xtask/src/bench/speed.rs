//! Time and memory of the whole job, beside LLVM's `opt` and `cat`.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::chart::{self, Group};
use super::measure::{self, Job, Outcome, Usage};
use super::{Bench, table};
use crate::corpus::Module;
use crate::llvm::CURRENT;
use crate::project;

/// Pipelines of `opt`. The last only reads, verifies and prints.
const PEERS: [&str; 3] = ["attributor", "attributor-light", "verify"];

struct Figure {
    title: &'static str,
    unit: &'static str,
    of: fn(&Usage) -> f64,
    show: fn(f64) -> String,
}

const FIGURES: [Figure; 3] = [
    Figure { title: "CPU time", unit: "Seconds", of: |u| u.cpu_seconds, show: table::seconds },
    Figure { title: "Wall time", unit: "Seconds", of: |u| u.wall_seconds, show: table::seconds },
    Figure { title: "Peak memory", unit: "MB", of: |u| u.peak_bytes, show: table::megabytes },
];

struct Row {
    module: Module,
    bytes: u64,
    /// Ours, then each peer's, then `cat`'s.
    outcomes: Vec<Outcome>,
}

impl Row {
    fn ratio_to_peer(&self, peer: usize, figure: &Figure) -> Option<f64> {
        measure::ratio(&self.outcomes[0], &self.outcomes[1 + peer], figure.of)
    }
}

pub(super) fn print(bench: &Bench) -> Result<()> {
    let mut rows = Vec::new();
    for (module, bytes) in bench.large_modules()? {
        eprintln!("measuring {module}");
        let (input, output) = (bench.corpus.path(module), || bench.scratch("output.ll"));
        let mut jobs = vec![Job::new(&bench.optimizer.path, &[], &input, output())];
        for passes in PEERS {
            let flags = ["-S", &format!("-passes={passes}")];
            jobs.push(Job::new(format!("opt-{}", CURRENT.0), &flags, &input, output()));
        }
        jobs.push(Job::new("cat", &[], &input, output()));
        rows.push(Row { module, bytes, outcomes: bench.measure(&jobs)? });
    }
    for figure in &FIGURES {
        print_figure(figure, &rows);
    }
    if let Some(path) = &bench.options.chart {
        fs::write(path, draw(&rows)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let modules = rows.iter().map(|row| row.module);
    print_threads(
        bench,
        modules.filter(|it| matches!(it, Module::Sqlite | Module::SqliteG)).collect(),
    )?;
    ensure!(rows.iter().all(|row| row.outcomes[0].is_ok()), "the optimizer did not always finish");
    Ok(())
}

fn print_figure(figure: &Figure, rows: &[Row]) {
    let mut columns = ["Module", "MB", "ours"].map(String::from).to_vec();
    columns.extend(PEERS.map(|passes| format!("`{passes}`")));
    columns.push("`cat`".to_owned());
    let first_ratio = columns.len();
    columns.extend(PEERS.map(|passes| format!("ours / `{passes}`")));
    let caption = format!(
        "{} for the whole process, reading and writing included, beside `opt-{} -S -passes=P`. \
         A mean covers the modules on which both sides finish.",
        figure.unit, CURRENT.0
    );
    table::start(figure.title, &caption, &columns);

    for row in rows {
        let show = |usage: &Usage| (figure.show)((figure.of)(usage));
        let mut cells = vec![row.module.to_string(), table::megabytes(row.bytes as f64)];
        cells.extend(row.outcomes.iter().map(|outcome| measure::cell(outcome, show)));
        cells.extend((0..PEERS.len()).map(|peer| table::ratio(row.ratio_to_peer(peer, figure))));
        table::row(&cells);
    }
    let mut means = vec!["geometric mean".to_owned()];
    means.resize(first_ratio, String::new());
    means.extend((0..PEERS.len()).map(|peer| {
        let ratios = rows.iter().filter_map(|row| row.ratio_to_peer(peer, figure));
        table::ratio(table::geometric_mean(ratios))
    }));
    table::row(&means);
}

/// CPU times as multiples of the last peer's.
fn draw(rows: &[Row]) -> Result<String> {
    let group = |row: &Row| {
        let unit = row.outcomes[PEERS.len()].as_ref().ok()?.cpu_seconds;
        let bar = |outcome: &Outcome| outcome.clone().map(|usage| usage.cpu_seconds / unit);
        let bars = row.outcomes[..=PEERS.len()].iter().map(bar).collect();
        Some(Group { label: row.module.to_string(), bars })
    };
    let mut series = vec!["ours".to_owned()];
    series.extend(PEERS.map(|passes| format!("opt: {passes}")));
    let title = "CPU time of the whole job, where LLVM's reading, verifying and printing is 1";
    let mut svg = String::new();
    chart::write(&mut svg, title, &series, &rows.iter().filter_map(group).collect::<Vec<_>>())?;
    Ok(svg)
}

fn print_threads(bench: &Bench, modules: Vec<Module>) -> Result<()> {
    if !modules.is_empty() {
        let columns = ["Module", "1 thread", "2 threads", "2 / 1", "same bytes"];
        table::start("Threads", "Wall seconds with `--threads N`.", &columns);
    }
    modules.into_iter().try_for_each(|module| print_threads_row(bench, module))
}

fn print_threads_row(bench: &Bench, module: Module) -> Result<()> {
    let jobs = ["1", "2"].map(|threads| {
        let output = bench.scratch(&format!("threads{threads}.ll"));
        Job::new(&bench.optimizer.path, &["--threads", threads], &bench.corpus.path(module), output)
    });
    let outcomes = bench.measure(&jobs)?;
    let same = outcomes.iter().all(Result::is_ok)
        && project::read(&jobs[0].output)? == project::read(&jobs[1].output)?;
    let wall = |outcome| measure::cell(outcome, |usage| table::seconds(usage.wall_seconds));
    table::row(&[
        module.to_string(),
        wall(&outcomes[0]),
        wall(&outcomes[1]),
        table::ratio(measure::ratio(&outcomes[1], &outcomes[0], |usage| usage.wall_seconds)),
        table::yes_or_no(same),
    ]);
    ensure!(same, "one and two threads do not give the same output");
    Ok(())
}
