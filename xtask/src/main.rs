//! The project's chores: tests, the corpus of real programs, and benchmarks.
//!
//! Everything here treats `attributor` as a process, the way its users do. `docs/testing.md` is
//! the manual.

mod bench;
mod corpus;
mod crates;
mod examples;
mod fuzz;
mod ir_text;
mod llvm;
mod native;
mod optimizer;
mod packages;
mod process;
mod project;
mod report;
mod shapes;
mod shim;
mod suites;
mod test_all;
mod test_builds;
mod test_ir;

use std::ffi::OsString;
use std::io::{BufWriter, Write, stdout};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// The project's chores: tests, the corpus of real programs, and benchmarks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every check: formatting, lints, unit tests, file tests and whole programs
    Test(test_all::Options),
    /// Run the file tests and the whole programs, or sweep a folder of outside IR
    TestIr(test_ir::Options),
    /// Run the launcher, bitcode and whole-program tests, which use real compilers
    TestBuilds(test_builds::Options),
    /// Build GCC's self-checking tests through the launcher, and run them
    Suites(suites::Options),
    /// Compile real programs to IR, and check the optimizer on them
    Corpus(corpus::Options),
    /// Compare the reader with LLVM 19's on Lua and a C++ module
    CrossCheck,
    /// Build and run the crates under examples/
    Examples,
    /// Check what each crate depends on, and build each from its package
    Crates,
    /// Lint the C++ of the pass plugin
    LintShim,
    /// Measure the optimizer beside LLVM, and print Markdown tables
    Bench(Box<bench::Options>),
    /// Try the optimizer on generated programs and on broken input
    Fuzz(fuzz::Options),
    /// Try again a failure that `fuzz` saved
    FuzzReplay(fuzz::triage::Replay),
    /// Print a generated module of a given size
    Shape { name: shapes::Shape, size: NonZeroUsize },
    /// Stand in for a tool in a RUN line
    #[command(hide = true)]
    Shim {
        tool: test_ir::shim::Tool,
        #[arg(last = true)]
        arguments: Vec<OsString>,
    },
    /// Run a command and print the resources it used
    #[command(hide = true)]
    Measure {
        stdout: PathBuf,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

fn run(task: Task) -> Result<ExitCode> {
    match task {
        Task::Test(options) => test_all::run(&options),
        Task::TestIr(options) => test_ir::run(&options),
        Task::TestBuilds(options) => test_builds::run(&options),
        Task::Suites(options) => suites::run(&options),
        Task::Corpus(options) => corpus::run(&options),
        Task::CrossCheck => corpus::cross_check::run(),
        Task::Examples => examples::run(),
        Task::Crates => crates::run(),
        Task::LintShim => shim::lint(),
        Task::Bench(options) => bench::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::FuzzReplay(options) => fuzz::triage::replay(&options),
        Task::Shape { name, size } => {
            let mut out = BufWriter::new(stdout().lock());
            name.write(size.get(), &mut out)?;
            out.flush()?;
            Ok(ExitCode::SUCCESS)
        }
        Task::Shim { tool, arguments } => test_ir::shim::run(tool, &arguments),
        Task::Measure { stdout, command } => bench::measure::serve(&stdout, &command),
    }
}

fn main() -> ExitCode {
    run(Task::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
