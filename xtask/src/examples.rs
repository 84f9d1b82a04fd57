//! `cargo xtask examples`: the crates under `examples`, which use the libraries as anyone else would.

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::llvm;
use crate::process::{Run, tool};
use crate::project::{self, cargo_outside, files_under};
use crate::report::require_same;

/// A new attribute and its pass must stay this easy to write.
const MOST_LINES_OF_THE_PASS: usize = 100;

/// Builds each crate, and requires that it prints `expected.txt` for `input.ll`.
pub(crate) fn run() -> Result<ExitCode> {
    let examples = project::root().join("examples");
    let mut checked = 0;
    for entry in walkdir::WalkDir::new(&examples).max_depth(1).sort_by_file_name() {
        let folder = entry?.into_path();
        if folder.join("Cargo.toml").is_file() {
            let name = project::short_name(&folder);
            check_output(&folder).with_context(|| name.clone())?;
            println!("ok {name}");
            checked += 1;
        }
    }
    ensure!(checked > 0, "found no examples");
    check_pass(&examples.join("pass")).context("examples/pass as a command")?;
    println!("ok examples/pass as a command");
    Ok(ExitCode::SUCCESS)
}

fn check_output(folder: &Path) -> Result<()> {
    let mut run = cargo_outside(folder)?;
    run.args(["run", "--quiet", "--", "input.ll"]);
    require_same(&project::read(&folder.join("expected.txt"))?, &run.succeed()?.stdout)?;

    let mut sources = files_under(&folder.join("src"))?;
    sources.retain(|file| project::has_extension(file, "rs"));
    tool("rustfmt").args(["--check", "--edition=2024"]).args(sources).show()
}

/// Requires that the options and the launcher treat an outside pass like a built-in one.
fn check_pass(folder: &Path) -> Result<()> {
    let lines = project::read_text(&folder.join("src/main.rs"))?.lines().count();
    ensure!(lines <= MOST_LINES_OF_THE_PASS, "it has {lines} lines");

    let refused = pass_command(folder, "--passes gc-rots input.ll")?.capture()?;
    let message = String::from_utf8_lossy(&refused.stderr);
    ensure!(
        refused.status.code() == Some(2) && message.contains("gc-roots"),
        "the error of --passes does not list the pass:\n{message}"
    );

    let deleted = "sum 6, 3 pushes, 3 pops\n";
    let kept = "sum 6, 6 pushes, 6 pops\n";
    for (options, expected) in [
        ("", deleted),
        ("--passes values,attributes", kept),
        ("--passes gc-roots", deleted),
        ("--passes gc-roots --bisect 0", kept),
        ("--passes gc-roots --bisect 1", deleted),
    ] {
        let scratch = TempDir::new()?;
        let program = scratch.path().join("list");
        let clang = llvm::CURRENT.name_of("clang");
        let line = format!("cc --strict --remarks {options} {clang} -O2 list.c runtime.c -o");
        let remarks = pass_command(folder, &line)?.arg(&program).succeed()?.stderr;
        require_same(expected.as_bytes(), &tool(&program).succeed()?.stdout).context(line)?;

        let remarks = String::from_utf8_lossy(&remarks);
        let has_remark = remarks.contains("remark[roots-deleted]: in @sum");
        ensure!(has_remark == (expected == deleted), "wrong remarks with `{options}`:\n{remarks}");
    }
    Ok(())
}

/// The example's command, which [`check_output`] has built.
fn pass_command(folder: &Path, arguments: &str) -> Result<Command> {
    let mut command = tool(project::target_dir()?.join("debug/example-pass"));
    command.current_dir(folder).env_remove("ATTRIBUTOR_FLAGS").args(arguments.split_whitespace());
    Ok(command)
}
