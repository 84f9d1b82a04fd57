//! `cargo xtask bench`: the optimizer beside LLVM, as Markdown tables.
//!
//! Times on a shared machine drift, so every ratio compares measurements from the same run.

mod attributes;
mod baseline;
mod chart;
mod kernels;
mod launcher;
pub(crate) mod measure;
mod models;
mod parity;
mod phases;
mod programs;
mod scaling;
mod size;
mod speed;
mod table;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, thread};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::corpus::{self, Corpus, Module};
use crate::llvm::CURRENT;
use crate::optimizer::{self, Optimizer};
use crate::process::{LONG_LIMIT, Run};
use crate::report::all_of;
use crate::shapes::Shape;

/// On smaller modules, starting the process is most of the time.
const LARGE_MODULE_BYTES: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Section {
    /// Time and memory beside LLVM's opt, and the gain from a second thread
    Speed,
    /// Where the time goes
    Phases,
    /// Attributes deduced and instructions left, beside LLVM's passes
    Attributes,
    /// The share of the gains of LLVM's Attributor that are ours too
    Parity,
    /// Machine code size after clang -O2
    Size,
    /// Run time of hot loops that query the OpenMP runtime
    Kernels,
    /// The same for loops on Boost.Interval and oneTBB, under the shipped models
    Models,
    /// What `attributor cc` adds to the time of a build
    Launcher,
    /// Growth of time and memory on generated modules
    Shapes,
    /// The same growth, up to a module of about 150 MB
    Huge,
    /// Time, instructions and output beside another build of the optimizer
    Baseline,
}

#[derive(clap::Subcommand)]
enum Subject {
    /// Instructions, waits and time of whole OpenMP programs, beside clang and gcc
    Programs(programs::Options),
}

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Options {
    #[command(subcommand)]
    subject: Option<Subject>,
    /// The tables to print
    #[arg(
        value_name = "SECTION",
        default_values = [
            "speed", "phases", "attributes", "parity", "size", "kernels", "models", "launcher", "shapes",
        ],
    )]
    sections: Vec<Section>,
    #[command(flatten)]
    location: corpus::Location,
    /// Measure only this module of the corpus; repeatable
    #[arg(long = "module", value_name = "MODULE")]
    modules: Vec<Module>,
    /// Measure only this shape; repeatable
    #[arg(long = "shape", value_name = "SHAPE")]
    shapes: Vec<Shape>,
    /// Report the best of this many runs
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZeroUsize,
    /// Also draw the CPU times of `speed` into this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Also measure `parity` on the .ll files under this folder, such as LLVM's tests
    #[arg(long, value_name = "DIR")]
    external: Option<PathBuf>,
    /// The other build, for `baseline`
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    optimizer: optimizer::Choice,
}

/// What the sections share.
struct Bench<'a> {
    options: &'a Options,
    optimizer: Optimizer,
    corpus: Corpus,
    work: TempDir,
}

impl Bench<'_> {
    fn runs(&self) -> usize {
        self.options.runs.get()
    }

    fn scratch(&self, name: &str) -> PathBuf {
        self.work.path().join(name)
    }

    /// The modules that the user named, or else a section's usual ones. Missing ones are made.
    fn modules(&self, usual: &[Module]) -> Result<Vec<Module>> {
        let modules = if self.options.modules.is_empty() { usual } else { &self.options.modules };
        self.corpus.make(modules)?;
        Ok(modules.to_vec())
    }

    /// The modules that are large enough to time, with their sizes in bytes.
    fn large_modules(&self) -> Result<Vec<(Module, u64)>> {
        let mut modules = Vec::new();
        for module in self.modules(&corpus::named_or_all(&[]))? {
            let bytes = fs::metadata(self.corpus.path(module))?.len();
            if bytes > LARGE_MODULE_BYTES || self.options.modules.contains(&module) {
                modules.push((module, bytes));
            }
        }
        Ok(modules)
    }
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    if let Some(Subject::Programs(options)) = &options.subject {
        return programs::run(options);
    }
    let bench = Bench {
        options,
        optimizer: options.optimizer.build("release", LONG_LIMIT)?,
        corpus: Corpus::at(&options.location)?,
        work: TempDir::new()?,
    };
    let llvm = CURRENT.tool("llvm-config").arg("--version").text()?;
    println!("{}; LLVM {}. Times are the best of {} runs.", hardware(), llvm.trim(), options.runs);
    all_of(options.sections.iter().map(|&section| {
        match section {
            Section::Speed => speed::print(&bench),
            Section::Phases => phases::print(&bench),
            Section::Attributes => attributes::print(&bench),
            Section::Parity => parity::print(&bench),
            Section::Size => size::print(&bench),
            Section::Kernels => kernels::print(&bench),
            Section::Models => models::print(&bench),
            Section::Launcher => launcher::print(&bench),
            Section::Shapes => scaling::print_shapes(&bench),
            Section::Huge => scaling::print_huge(&bench),
            Section::Baseline => baseline::print(&bench),
        }
        .with_context(|| format!("{section:?}").to_lowercase())
    }))?;
    Ok(ExitCode::SUCCESS)
}

fn hardware() -> String {
    let field = |file: &str, name: &str| {
        let text = fs::read_to_string(file).ok()?;
        let (_, value) = text.lines().find(|line| line.starts_with(name))?.split_once(':')?;
        Some(value.trim().to_owned())
    };
    let processor = field("/proc/cpuinfo", "model name");
    let mut text = processor.unwrap_or_else(|| std::env::consts::ARCH.to_owned());
    if let Ok(cores) = thread::available_parallelism() {
        text += &format!(", {cores} cores");
    }
    let memory = field("/proc/meminfo", "MemTotal");
    if let Some(kib) = memory.and_then(|memory| memory.strip_suffix(" kB")?.parse::<f64>().ok()) {
        text += &format!(", {:.0} GiB", kib / f64::from(1 << 20));
    }
    text
}
