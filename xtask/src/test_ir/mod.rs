//! `cargo xtask test-ir`: file tests, whole programs, and sweeps of outside IR.

mod bless;
mod external;
mod file_test;
mod header;
mod program;
mod script;
mod select;
pub(crate) mod shim;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::process::SHORT_LIMIT;
use crate::report::Tally;
use crate::{llvm, optimizer, project};
use select::Kind;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Files, folders, or parts of the paths of tests [default: all tests]
    #[arg(value_name = "FILTER|PATH")]
    selectors: Vec<String>,
    /// Rewrite the generated checks of file tests that have a `; BLESS:` line
    #[arg(long, conflicts_with = "external")]
    bless: bool,
    /// Sweep the .ll files under this folder instead of running the project's tests
    #[arg(long, value_name = "DIR")]
    external: Option<PathBuf>,
    #[command(flatten)]
    optimizer: optimizer::Choice,
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let tests = match &options.external {
        Some(folder) => select::external(folder, &options.selectors)?,
        None => select::own(&options.selectors)?,
    };
    // Without this early failure, a sweep would take a missing `opt` for a rejection of each file.
    let llvm_tools = llvm::CURRENT.bin_dir()?;
    // The inputs are small, so the quickest build wins, and it has overflow checks and assertions.
    let optimizer = options.optimizer.build("dev", SHORT_LIMIT)?;
    let file_tests = file_test::Runner::new(&optimizer, &llvm_tools)?;
    let programs = program::Runner::new(&optimizer)?;

    let mut tally = Tally::default();
    tally.check_all(
        &tests,
        |test| project::short_name(&test.path),
        |test| match test.kind {
            Kind::File => {
                if options.bless {
                    bless::update(&file_tests, &test.path)?;
                }
                file_tests.check(&test.path)
            }
            Kind::Program => programs.check(&test.path),
            Kind::Script => script::check(&optimizer, &test.path),
            Kind::External => external::check(&optimizer, &test.path),
        },
    );
    Ok(tally.finish())
}
