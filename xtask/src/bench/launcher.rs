//! What `attributor cc` adds to the time of a build.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, anyhow};

use super::measure::Job;
use super::{Bench, table};
use crate::llvm::CURRENT;
use crate::process::Run;
use crate::project;

pub(super) fn print(bench: &Bench) -> Result<()> {
    let sources = bench.corpus.sources()?;
    let mut lua = project::files_under(&sources.lua_folder())?;
    lua.retain(|file| project::has_extension(file, "c"));
    let caption = format!("CPU seconds of `clang-{} -O2 -c`, one file at a time.", CURRENT.0);
    let columns = ["Sources", "files", "clang alone", "plugin", "ratio", "split job", "ratio"];
    table::start("Launcher", &caption, &columns);
    row(bench, "sqlite3.c", &[sources.sqlite_folder().join("sqlite3.c")])?;
    row(bench, "Lua", &lua)
}

fn row(bench: &Bench, name: &str, files: &[PathBuf]) -> Result<()> {
    let clang = format!("clang-{}", CURRENT.0);
    let flags = ["-O2", "-w", "-c", "-o", "-"];
    let routes = ["plugin", "split"]
        .map(|route| [&["cc", "--strict", "--route", route, &clang], &flags[..]].concat());
    // The plugin is built once, which is no cost of any one file.
    Command::new(&bench.optimizer.path).args(["pass-plugin", &clang]).succeed()?;
    let mut seconds = [0.0; 3];
    for file in files {
        let jobs = [
            Job::new(&clang, &flags, file, bench.scratch("plain.o")),
            Job::new(&bench.optimizer.path, &routes[0], file, bench.scratch("plugin.o")),
            Job::new(&bench.optimizer.path, &routes[1], file, bench.scratch("split.o")),
        ];
        for (total, outcome) in seconds.iter_mut().zip(bench.measure(&jobs)?) {
            *total +=
                outcome.map_err(|why| anyhow!("compiling {} {why}", file.display()))?.cpu_seconds;
        }
    }
    let [plain, plugin, split] = seconds;
    table::row(&[
        name.to_owned(),
        files.len().to_string(),
        table::seconds(plain),
        table::seconds(plugin),
        table::ratio(Some(plugin / plain)),
        table::seconds(split),
        table::ratio(Some(split / plain)),
    ]);
    Ok(())
}
