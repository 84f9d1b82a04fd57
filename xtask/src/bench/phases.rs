//! Where the optimizer's time goes, by its own clock.

use anyhow::{Result, ensure};

use super::measure::{self, Job};
use super::{Bench, table};
use crate::corpus::Module;

/// Microseconds for each phase, in the order first reported.
type Times = Vec<(String, u64)>;

pub(super) fn print(bench: &Bench) -> Result<()> {
    let mut phases: Vec<String> = Vec::new();
    let mut rows = Vec::new();
    for (module, _) in bench.large_modules()? {
        let runs = (0..bench.runs()).map(|_| time(bench, module)).collect::<Result<Vec<_>>>()?;
        let total = |times: &Times| times.iter().map(|(_, time)| time).sum::<u64>();
        let best = runs.into_iter().min_by_key(total).unwrap_or_default();
        for (phase, _) in &best {
            if !phases.contains(phase) {
                phases.push(phase.clone());
            }
        }
        let cat = Job::new("cat", &[], &bench.corpus.path(module), bench.scratch("output.ll"));
        rows.push((module, best, bench.measure(&[cat])?.remove(0)));
    }

    let columns = [&["Module".to_owned()], &phases[..], &["`cat`".to_owned()]].concat();
    let caption = "Milliseconds by `--time-phases`. Copying the file with `cat` is the floor.";
    table::start("Phases", caption, &columns);
    for (module, times, cat) in rows {
        let mut cells = vec![module.to_string()];
        cells.extend(phases.iter().map(|phase| {
            let time = times.iter().find(|(name, _)| name == phase).map_or(0, |&(_, time)| time);
            format!("{:.1}", time as f64 / 1e3)
        }));
        cells.push(measure::cell(&cat, |usage| format!("{:.1}", usage.wall_seconds * 1e3)));
        table::row(&cells);
    }
    Ok(())
}

fn time(bench: &Bench, module: Module) -> Result<Times> {
    let output = bench.scratch("output.ll");
    let flags = ["--time-phases".as_ref(), "-o".as_ref(), output.as_os_str()];
    let stats = bench.optimizer.run(&bench.corpus.path(module), &flags)?.stats;
    let phase = |(name, time): (String, u64)| {
        Some((name.strip_prefix("time-")?.strip_suffix("-us")?.to_owned(), time))
    };
    let times: Times = stats.0.into_iter().filter_map(phase).collect();
    ensure!(!times.is_empty(), "--time-phases printed no `time-NAME-us` line");
    Ok(times)
}
