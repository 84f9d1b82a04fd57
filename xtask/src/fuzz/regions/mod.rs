//! `cargo xtask fuzz regions`: race-free OpenMP programs in C, C++ and Fortran must behave the same
//! through the launcher.
//!
//! [`program`] writes them, with [`layout`] for their data and [`memory`] for their dependences.
//! [`build`] puts many in one file, and [`triage`] takes over when one of those differs.

mod build;
mod c;
mod fortran;
mod layout;
mod loops;
mod memory;
mod program;
mod serial;
mod syntax;
mod team;
mod triage;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::case::{Fault, Verdict};
use super::compare::{Comparison, Reference};
use super::execute::Program;
use crate::native::Language;
use crate::project;
use build::{BLOCK, Build, Builder, Workshop};
use program::Recipe;
use triage::Trial;

/// The percentage of programs without their barriers that must fail. The generator also calls a
/// barrier needed if the loops beside it are not entered, or touch other parts of one array.
const FEWEST_CAUGHT: usize = 40;
/// The percentage of programs that may give no verdict before the generator or a tool is to blame.
const MOST_SKIPPED: usize = 3;

#[derive(clap::Args)]
#[group(id = "regions")]
#[command(next_help_heading = "For `regions`")]
pub(super) struct Options {
    /// Write all programs in this language
    #[arg(long)]
    language: Option<Language>,
    /// Build all programs in C and C++ with ThreadSanitizer, and not only a sample
    #[arg(long)]
    sanitize: bool,
    /// Give the launcher the programs without their needed barriers, and require that many fail
    #[arg(long)]
    without_barriers: bool,
}

#[derive(Default)]
struct Findings {
    runs: usize,
    sanitized: usize,
    /// The sum of each counter of `--stats`, by language.
    counters: BTreeMap<String, [u64; 3]>,
    programs: [usize; 3],
    /// The names of programs that gave no verdict, by reason.
    skipped: BTreeMap<String, BTreeSet<String>>,
    failures: Vec<(Trial, Fault, String)>,
}

pub(super) fn run(options: &super::Options, seeds: Range<u64>) -> Result<ExitCode> {
    let mut trials: Vec<Trial> = seeds.map(|seed| trial(options, seed)).collect();
    if options.regions.without_barriers {
        trials.retain(|trial| trial.original() != trial.optimized());
    }
    if options.save {
        for trial in &trials {
            println!("{}", project::short_name(&trial.save()?));
        }
        return Ok(ExitCode::SUCCESS);
    }

    let tools = super::tools(&options.optimizer)?;
    let workshop = Workshop::prepare(&tools, &super::folder()?)?;
    if let Some(Trial { build, .. }) = trials.first() {
        let empty = workshop.build(&build.join(&[]), build, Builder::Launcher);
        empty.context("the launcher cannot build a file without programs")?;
    }
    let start = Instant::now();
    let files: Vec<&[Trial]> =
        trials.chunk_by(|one, next| one.recipe.seed / BLOCK == next.recipe.seed / BLOCK).collect();
    let mut findings = Findings::default();
    let results = files.par_iter().with_max_len(1).map(|trials| try_file(trials, &workshop));
    for result in results.collect::<Result<Vec<_>>>()? {
        findings.absorb(result);
    }
    findings.print();
    let Findings { runs, sanitized, failures, skipped, .. } = findings;
    println!(
        "{} programs, {sanitized} under ThreadSanitizer, {runs} runs alike, {} failed, in {} s",
        trials.len(),
        failures.len(),
        start.elapsed().as_secs()
    );

    if options.regions.without_barriers {
        ensure!(failures.len() * 100 >= trials.len() * FEWEST_CAUGHT, "too few races were noticed");
        return Ok(ExitCode::SUCCESS);
    }
    for (rank, (trial, fault, detail)) in failures.iter().enumerate() {
        let detail = detail.trim_end().replace('\n', "\n    ");
        println!("\n{fault:?} {} {}\n    {detail}", trial.name(), trial.flags());
        if rank < options.triage && *fault != Fault::Unrepeatable {
            println!("    {}", trial.explain(&workshop, options.reduce_seconds)?);
        }
    }
    let unjudged: usize = skipped.values().map(BTreeSet::len).sum();
    ensure!(unjudged <= 2 + trials.len() * MOST_SKIPPED / 100, "too many programs gave no verdict");
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn trial(options: &super::Options, seed: u64) -> Trial {
    let Options { language, sanitize, without_barriers: racy } = options.regions;
    let mut build = Build::of_seed(seed, language);
    if sanitize {
        build = build.sanitized();
    }
    if options.check_facts && !build.flags.iter().any(|flag| flag == "--check-facts") {
        build.flags.push("--check-facts".to_owned());
    }
    build.flags.extend_from_slice(&options.flags);
    let recipe = Recipe { seed, language: build.language, omitted: BTreeSet::new(), racy };
    Trial { environments: build.environments(seed), recipe, build }
}

/// Tries programs that share a file. Each that differs there is tried again alone.
fn try_file(trials: &[Trial], workshop: &Workshop<'_>) -> Result<Findings> {
    let (mut findings, build) = (Findings::default(), &trials[0].build);
    findings.programs[build.language as usize] = trials.len();
    findings.sanitized = if build.is_sanitized() { trials.len() } else { 0 };
    let join =
        |source: fn(&Trial) -> String| build.join(&Vec::from_iter(trials.iter().map(source)));
    let (originals, _) = workshop
        .build(&join(Trial::original), build, Builder::Plain)
        .with_context(|| format!("the file that starts with {} is invalid", trials[0].name()))?;

    let file = join(Trial::optimized);
    let (ours, stats) = match workshop.build(&file, build, Builder::Launcher) {
        Ok(built) => built,
        Err(error) if trials[0].recipe.racy => return Err(error),
        Err(error) => {
            for trial in trials {
                findings.record(trial, trial.judge(workshop)?)?;
            }
            if findings.failures.is_empty() {
                let verdict = Verdict::Failed(Fault::Unrepeatable, format!("{error:#}"));
                findings.record(&trials[0], verdict)?;
                trials[0].save_batch(&file)?;
            }
            return Ok(findings);
        }
    };
    for (counter, amount) in stats.0 {
        findings.counters.entry(counter).or_default()[build.language as usize] += amount;
    }
    for (unit, trial) in trials.iter().enumerate() {
        let verdict = match compare(trial, originals.program(unit), ours.program(unit))? {
            Verdict::Passed => Verdict::Passed,
            verdict if trial.recipe.racy => verdict,
            Verdict::Unusable(reason) => Verdict::Unusable(reason),
            Verdict::Failed(_, symptom) => match trial.judge(workshop)? {
                Verdict::Passed => {
                    Verdict::Failed(Fault::Unrepeatable, format!("as program {unit}: {symptom}"))
                }
                verdict => verdict,
            },
        };
        let needs_batch = matches!(verdict, Verdict::Failed(Fault::Unrepeatable, _));
        findings.record(trial, verdict)?;
        if needs_batch {
            trial.save_batch(&file)?;
        }
    }
    Ok(findings)
}

/// Runs two builds of a program in all its environments.
fn compare(trial: &Trial, original: Program<'_>, other: Program<'_>) -> Result<Verdict> {
    let reference = Reference::record(original, &trial.environments)?;
    if reference.depends_on("SKEW") {
        return Ok(Verdict::Unusable("the original depends on the order of threads".to_owned()));
    }
    let mut verdict = Verdict::Passed;
    for (_, comparison) in reference.compare(other)? {
        match comparison {
            Comparison::Same => {}
            Comparison::Unclear(reason) => verdict = Verdict::Unusable(reason),
            Comparison::Differs(difference) => {
                return Ok(Verdict::Failed(Fault::Wrong, difference));
            }
        }
    }
    Ok(verdict)
}

impl Findings {
    fn record(&mut self, trial: &Trial, verdict: Verdict) -> Result<()> {
        match verdict {
            Verdict::Passed => self.runs += trial.environments.len(),
            Verdict::Unusable(reason) => {
                self.skipped.entry(reason).or_default().insert(trial.name());
            }
            Verdict::Failed(fault, detail) => {
                // Saving at once keeps the failure if a long run is interrupted.
                if !trial.recipe.racy {
                    println!("FAIL {} ({fault:?})", project::short_name(&trial.save()?));
                }
                self.failures.push((trial.clone(), fault, detail));
            }
        }
        Ok(())
    }

    fn absorb(&mut self, other: Self) {
        self.runs += other.runs;
        self.sanitized += other.sanitized;
        for (language, programs) in other.programs.into_iter().enumerate() {
            self.programs[language] += programs;
        }
        for (counter, amounts) in other.counters {
            let sums = self.counters.entry(counter).or_default();
            sums.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount);
        }
        for (reason, names) in other.skipped {
            self.skipped.entry(reason).or_default().extend(names);
        }
        self.failures.extend(other.failures);
    }

    fn print(&self) {
        println!("| Counter, for 100 programs | C | C++ | Fortran |\n|---|--:|--:|--:|");
        for (counter, amounts) in &self.counters {
            let cells =
                amounts.iter().zip(self.programs).map(|(&amount, programs)| match programs {
                    0 => String::new(),
                    _ => format!("{:.1}", 100.0 * amount as f64 / programs as f64),
                });
            println!("| `{counter}` | {} |", cells.collect::<Vec<_>>().join(" | "));
        }
        super::print_skipped(&self.skipped);
    }
}
