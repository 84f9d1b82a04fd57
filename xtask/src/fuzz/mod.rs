//! `cargo xtask fuzz`: generated programs must behave the same after optimizing, and broken input
//! must be refused in order.

mod all_passes;
mod budgets;
mod campaign;
mod case;
mod compare;
mod dice;
mod execute;
mod hidden_state;
mod ir;
mod models;
mod outside;
mod parsers;
mod regions;
pub(crate) mod triage;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};

use crate::optimizer::Choice;
use crate::process::SHORT_LIMIT;
use crate::project;
use campaign::{Campaign, Failure, Findings};
use case::{Case, Fault, Tools};
use execute::Harness;

const DEFAULT_COUNT: u64 = 100;
const MOST_NAMES_SHOWN: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Kind {
    /// OpenMP and fenv programs, run on libomp in several environments
    HiddenState,
    /// Hidden state from a model file: helpers, guards, exceptions, failing calls and keys in memory
    Models,
    /// The same programs under wrong models, which --check-facts must report
    WrongModels,
    /// Race-free parallel regions in C, C++ and Fortran, through the launcher
    Regions,
    /// IR with integers, memory, calls and every linkage
    Ir,
    /// C programs from Csmith
    Csmith,
    /// Functions from llvm-stress; the output need only be valid
    Stress,
    /// Small programs under every step budget
    Budget,
    /// Sample files cut short
    Prefixes,
    /// Coverage-guided search of both readers, through cargo-fuzz
    Parsers,
}

/// How large a generated program may be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Size {
    Small,
    Any,
}

#[derive(clap::Args)]
pub(crate) struct Options {
    kind: Kind,
    /// The first program's seed; each further program takes the next number
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many programs [default: 100], or prefixes of each file [default: all]
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// How long `parsers` searches each reader
    #[arg(long, value_name = "N", default_value_t = 60)]
    seconds: u32,
    /// Also run each program with the optimizer's run-time checks of its facts
    #[arg(long)]
    check_facts: bool,
    /// Bisect and reduce this many failures, smallest first; all are saved
    #[arg(long, value_name = "N", default_value_t = 1)]
    triage: usize,
    /// How long a failure is reduced; 0 only bisects
    #[arg(long, value_name = "N", default_value_t = 60)]
    reduce_seconds: u32,
    /// Save the programs, as failures are saved, instead of trying them
    #[arg(long)]
    save: bool,
    #[command(flatten)]
    optimizer: Choice,
    /// More flags for the optimizer
    #[arg(last = true)]
    flags: Vec<String>,
    #[command(flatten)]
    regions: regions::Options,
}

impl Options {
    fn seeds(&self) -> Result<Range<u64>> {
        let end = self.seed.checked_add(self.count.unwrap_or(DEFAULT_COUNT));
        Ok(self.seed..end.context("the seed is too large")?)
    }
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let (generate, batch_size): (fn(u64) -> Result<Case>, usize) = match options.kind {
        Kind::HiddenState => (|seed| hidden_state::generate(seed, Size::Any), 24),
        Kind::Models => (models::generate, 24),
        Kind::WrongModels => {
            return models::wrong::run(&tools(&options.optimizer)?, options.seeds()?);
        }
        Kind::Ir => (|seed| Ok(ir::generate(seed, Size::Any)), 40),
        Kind::Csmith => (outside::csmith, 12),
        Kind::Stress => (outside::stress, 40),
        Kind::Budget => (small_program, 4),
        Kind::Regions => return regions::run(options, options.seeds()?),
        Kind::Prefixes => {
            let optimizer = options.optimizer.build("dev", SHORT_LIMIT)?;
            return parsers::prefixes(&optimizer, options.seed, options.count);
        }
        Kind::Parsers => return parsers::guided(&folder()?, options.seed, options.seconds),
    };
    let seeds = options.seeds()?;
    if options.save {
        for seed in seeds {
            println!("{}", project::short_name(&save(&generate(seed)?)?));
        }
        return Ok(ExitCode::SUCCESS);
    }

    let tools = tools(&options.optimizer)?;
    let campaign = Campaign {
        tools: &tools,
        generate,
        batch_size,
        every_budget: options.kind == Kind::Budget,
        check_facts: options.check_facts,
        flags: options.flags.iter().map(String::as_str).collect(),
    };
    let start = Instant::now();
    let mut findings = campaign.run(seeds)?;
    print_counts(&findings);
    let Findings { programs, outputs, runs, .. } = findings;
    let (failed, seconds) = (findings.failures.len(), start.elapsed().as_secs());
    println!(
        "{programs} programs, {outputs} outputs, {runs} runs alike, {failed} failed, in {seconds} s"
    );

    findings.failures.sort_by_key(|failure| failure.case.ir.len());
    for (rank, failure) in findings.failures.iter().enumerate() {
        explain(failure, &tools, (rank < options.triage).then_some(options.reduce_seconds))?;
    }
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn small_program(seed: u64) -> Result<Case> {
    if seed.is_multiple_of(3) {
        hidden_state::generate(seed, Size::Small)
    } else {
        Ok(ir::generate(seed, Size::Small))
    }
}

impl Size {
    /// The name of the program that a generator makes of `seed`.
    fn name(self, generator: &str, seed: u64) -> String {
        format!("{}{generator}-{seed}", if self == Self::Small { "small-" } else { "" })
    }
}

/// Where failures and caches are kept.
fn folder() -> Result<PathBuf> {
    let folder = project::target_dir()?.join("fuzz");
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

fn tools(choice: &Choice) -> Result<Tools> {
    Ok(Tools {
        optimizer: choice.build("dev", SHORT_LIMIT)?,
        harness: Harness::prepare(&folder()?)?,
    })
}

fn save(case: &Case) -> Result<PathBuf> {
    let place = folder()?.join(&case.name);
    if place.exists() {
        fs::remove_dir_all(&place)?;
    }
    case.save(&place)?;
    Ok(place)
}

fn print_counts(findings: &Findings) {
    println!("| Counter | Programs in which it is not 0 |\n|---|--:|");
    for (counter, &programs) in &findings.fired {
        println!("| `{counter}` | {:.1}% |", 100.0 * programs as f64 / findings.programs as f64);
    }
    print_skipped(&findings.skipped);
}

fn print_skipped(skipped: &BTreeMap<String, BTreeSet<String>>) {
    for (reason, names) in skipped {
        let shown: Vec<&str> = names.iter().take(MOST_NAMES_SHOWN).map(String::as_str).collect();
        println!("skipped runs of {}, such as {}: {reason}", names.len(), shown.join(" "));
    }
}

/// Prints a saved failure. With `reduce_seconds`, also looks for its cause.
fn explain(failure: &Failure, tools: &Tools, reduce_seconds: Option<u32>) -> Result<()> {
    let place = folder()?.join(&failure.case.name);
    let detail = failure.detail.trim_end().replace('\n', "\n    ");
    let flags = failure.case.flags.join(" ");
    let (fault, route) = (failure.fault, failure.case.route);
    println!("\n{fault:?} {} {route:?} {flags}\n    {detail}", project::short_name(&place));
    if let Some(seconds) = reduce_seconds.filter(|_| failure.fault != Fault::Unrepeatable) {
        println!("    {}", triage::bisect(failure, tools, &place)?);
        if seconds > 0 {
            println!("    {}", triage::reduce(failure.fault, tools, &place, seconds)?);
        }
    }
    Ok(())
}
