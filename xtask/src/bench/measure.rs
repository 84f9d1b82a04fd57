//! The time and memory that a whole process takes.
//!
//! Linux starts a child's peak memory at its parent's. So each measurement is made by a fresh copy
//! of xtask, which is small, and not by the one that holds modules in memory.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use wait4::Wait4;

use super::Bench;
use crate::process::{Run, TIMED_OUT, limited};
use crate::project;

const SECONDS_PER_RUN: u32 = 300;

#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub(super) cpu_seconds: f64,
    pub(super) wall_seconds: f64,
    pub(super) peak_bytes: f64,
}

impl Usage {
    /// Noise only ever adds, so the least of each figure is the best estimate.
    fn best(self, other: Self) -> Self {
        Self {
            cpu_seconds: self.cpu_seconds.min(other.cpu_seconds),
            wall_seconds: self.wall_seconds.min(other.wall_seconds),
            peak_bytes: self.peak_bytes.min(other.peak_bytes),
        }
    }
}

/// What a command took, or in a word or two why it did not finish.
pub(super) type Outcome = Result<Usage, String>;

/// A command to measure.
pub(super) struct Job {
    words: Vec<OsString>,
    /// Where its standard output goes.
    pub(super) output: PathBuf,
}

impl Job {
    pub(super) fn new(
        program: impl Into<OsString>,
        flags: &[&str],
        input: &Path,
        output: PathBuf,
    ) -> Self {
        let mut words = vec![program.into()];
        words.extend(flags.iter().map(OsString::from));
        words.push(input.into());
        Self { words, output }
    }

    fn run(&self) -> Result<Outcome> {
        let mut xtask = Command::new(env::current_exe()?);
        let report = xtask.arg("measure").arg(&self.output).arg("--").args(&self.words).text()?;
        let figures: Result<Vec<f64>, _> = report.split_whitespace().map(str::parse).collect();
        match figures.as_deref() {
            Ok(&[cpu_seconds, wall_seconds, peak_bytes]) => {
                Ok(Ok(Usage { cpu_seconds, wall_seconds, peak_bytes }))
            }
            Ok(_) => bail!("cannot read the measurement `{report}`"),
            Err(_) => Ok(Err(report.trim().to_owned())),
        }
    }
}

impl Bench<'_> {
    /// Measures the jobs in turns, so that a slow spell of the machine hits them all alike.
    pub(super) fn measure(&self, jobs: &[Job]) -> Result<Vec<Outcome>> {
        let mut outcomes = jobs.iter().map(Job::run).collect::<Result<Vec<_>>>()?;
        for _ in 1..self.runs() {
            for (job, outcome) in jobs.iter().zip(&mut outcomes) {
                if let Ok(so_far) = *outcome {
                    *outcome = job.run()?.map(|usage| usage.best(so_far));
                }
            }
        }
        Ok(outcomes)
    }
}

/// The fresh copy's side: runs `command`, and prints three figures or a reason.
pub(crate) fn serve(stdout: &Path, command: &[OsString]) -> Result<ExitCode> {
    let (program, arguments) = command.split_first().context("no command")?;
    let mut command = limited(program, SECONDS_PER_RUN);
    command.args(arguments).stdout(File::create(stdout)?).stderr(Stdio::null());
    let start = Instant::now();
    let done = command.spawn()?.wait4()?;
    let wall = start.elapsed().as_secs_f64();
    let cpu = (done.rusage.utime + done.rusage.stime).as_secs_f64();
    match done.status.code() {
        Some(0) => println!("{cpu} {wall} {}", done.rusage.maxrss),
        Some(TIMED_OUT) => println!("times out"),
        Some(1 | 2 | 125..=127) => println!("fails"),
        _ => println!("crashes"),
    }
    Ok(ExitCode::SUCCESS)
}

/// The instructions that cachegrind counted, from the file that it wrote.
pub(super) fn instructions(counts: &Path) -> Result<f64> {
    let counts = project::read_text(counts)?;
    let summary = counts.lines().find_map(|line| line.strip_prefix("summary:"));
    Ok(summary.context("cachegrind wrote no summary")?.trim().parse()?)
}

/// One figure of an outcome as a table cell.
pub(super) fn cell(outcome: &Outcome, show: impl Fn(&Usage) -> String) -> String {
    outcome.as_ref().map_or_else(String::clone, show)
}

/// The ratio of one figure of two outcomes, if both finished.
pub(super) fn ratio(top: &Outcome, bottom: &Outcome, figure: fn(&Usage) -> f64) -> Option<f64> {
    Some(figure(top.as_ref().ok()?) / figure(bottom.as_ref().ok()?))
}
