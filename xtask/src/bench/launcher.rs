//! What `attributor cc` adds to the time of a build.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::measure::Job;
use super::{Bench, table};
use crate::llvm::CURRENT;
use crate::project;

pub(super) fn print(bench: &Bench) -> Result<()> {
    let sources = bench.corpus.sources()?;
    let mut lua = project::files_under(&sources.lua_folder())?;
    lua.retain(|file| project::has_extension(file, "c"));
    let caption = format!("CPU seconds of `clang-{} -O2 -c`, one file at a time.", CURRENT.0);
    let columns = ["Sources", "files", "clang alone", "with ours", "ratio", "added ms per file"];
    table::start("Launcher", &caption, &columns);
    row(bench, "sqlite3.c", &[sources.sqlite_folder().join("sqlite3.c")])?;
    row(bench, "Lua", &lua)
}

fn row(bench: &Bench, name: &str, files: &[PathBuf]) -> Result<()> {
    let clang = format!("clang-{}", CURRENT.0);
    let flags = ["cc", "--strict", &clang, "-O2", "-w", "-c", "-o", "-"];
    let mut seconds = [0.0; 2];
    for file in files {
        let jobs = [
            Job::new(&clang, &flags[3..], file, bench.scratch("plain.o")),
            Job::new(&bench.optimizer.path, &flags, file, bench.scratch("ours.o")),
        ];
        for (total, outcome) in seconds.iter_mut().zip(bench.measure(&jobs)?) {
            *total +=
                outcome.map_err(|why| anyhow!("compiling {} {why}", file.display()))?.cpu_seconds;
        }
    }
    let [plain, ours] = seconds;
    table::row(&[
        name.to_owned(),
        files.len().to_string(),
        table::seconds(plain),
        table::seconds(ours),
        table::ratio(Some(ours / plain)),
        format!("{:.0}", (ours - plain) * 1000.0 / files.len() as f64),
    ]);
    Ok(())
}
