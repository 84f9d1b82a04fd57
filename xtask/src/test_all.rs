//! `cargo xtask test`: every check that a change must pass.

use std::path::{PathBuf, absolute};
use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::Result;

use crate::process::Run;
use crate::{packages, project};

/// Arguments of cargo, in the order run. The quick ones come first.
const STEPS: &[&str] = &[
    "fmt --all --check",
    "clippy --locked --workspace --all-targets -- --deny warnings",
    "xtask lint-shim",
    "check --locked",
    "doc --locked --workspace --no-deps",
    "test --locked --workspace",
    "xtask test-ir",
    "xtask test-builds",
    "xtask suites --sample 150 --seed 1",
    "xtask fuzz ir --count 120",
    "xtask fuzz hidden-state --count 48",
    "xtask fuzz models --count 48 --check-facts",
    "xtask fuzz wrong-models --count 36",
    "xtask fuzz regions --count 160",
    "xtask fuzz regions --count 40 --without-barriers",
    "xtask fuzz regions --count 40 --without-barriers --sanitize",
    "xtask fuzz csmith --count 8",
    "xtask fuzz stress --count 40",
    "xtask fuzz budget --count 2",
    "xtask fuzz prefixes --count 50",
    "clippy --locked --package attributor-ir --features llvm-ir --all-targets -- --deny warnings",
    "test --locked --package attributor-ir --features llvm-ir --test import",
    "test --locked --package attributor-ir --features llvm-ir --doc import",
    "clippy --locked --package attributor-openmp --features real-runtimes --tests -- --deny warnings",
    "test --locked --package attributor-openmp --features real-runtimes --lib icv",
    "xtask cross-check",
    "xtask examples",
    "xtask crates",
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Install missing Debian packages, through sudo unless run as root
    #[arg(long)]
    install: bool,
    /// Also sweep the .ll files under this folder
    #[arg(long, value_name = "DIR")]
    external: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    if options.install {
        packages::install_missing()?;
    }
    packages::require()?;

    let mut steps: Vec<Command> = STEPS.iter().map(|arguments| cargo(arguments)).collect();
    if let Some(folder) = &options.external {
        let mut sweep = cargo("xtask test-ir --external");
        sweep.arg(absolute(folder)?);
        steps.push(sweep);
    }

    // A failure does not stop the run, so that one run shows everything there is to fix.
    let mut all_passed = true;
    let mut summary = String::new();
    for mut step in steps {
        let words: Vec<_> = step.get_args().map(|word| word.to_string_lossy()).collect();
        let title = format!("cargo {}", words.join(" "));
        println!("\n== {title}");
        let start = Instant::now();
        let passed = step.show().inspect_err(|error| eprintln!("{error:#}")).is_ok();
        let verdict = if passed { "ok" } else { "FAILED" };
        summary += &format!("{verdict:6} {:4} s  {title}\n", start.elapsed().as_secs());
        all_passed &= passed;
    }
    print!("\n{summary}");
    Ok(if all_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn cargo(arguments: &str) -> Command {
    let mut cargo = project::cargo();
    cargo.args(arguments.split_whitespace());
    if arguments.starts_with("doc ") {
        // Unlike clippy, `cargo doc` takes no flags for its tool.
        cargo.env("RUSTDOCFLAGS", "--deny warnings");
    }
    cargo
}
