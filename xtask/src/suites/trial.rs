//! The verdict on one test.
//!
//! Nearly every test passes, so ours is built first and the compiler alone is asked only after a
//! failure.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::Result;
use tempfile::TempDir;

use super::cache::KnownFailures;
use super::recipe::Recipe;
use super::sources::Test;
use crate::native::{Language, launch};
use crate::optimizer::{Optimizer, Stats};
use crate::process::Run;

/// Seconds for a run of the compiler's own program, and for the first run of ours.
const SHORT_RUN: u32 = 10;
/// Seconds for later runs of ours, so that a slow test is not blamed for a busy moment.
const LONG_RUN: u32 = 30;
/// How often a failure is tried again before it counts.
const REPEATS: usize = 5;
/// Much of the C is from before C99, and clang makes errors of its warnings about that.
const COMMON_OPTIONS: [&str; 4] = ["-Wno-everything", "-fuse-ld=lld", "-lm", "-latomic"];

pub(super) enum Outcome {
    Passed(Stats),
    Failed(anyhow::Error),
    /// It is not for this machine, or the compiler alone fails it.
    NotApplicable,
    /// The compiler's own program fails now and then, or ours failed once and never again.
    Flaky,
}

pub(super) struct Judge<'a> {
    optimizer: &'a Optimizer,
    flags: Vec<String>,
    known_failures: KnownFailures,
    /// Whether clang takes each option that was asked about.
    understood: Mutex<HashMap<String, bool>>,
}

/// What is the same in every build and run of a test.
#[derive(Hash)]
struct Job {
    arguments: Vec<OsString>,
    environment: Vec<(String, String)>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(
        optimizer: &'a Optimizer,
        flags: &[String],
        known_failures: KnownFailures,
    ) -> Self {
        let flags = [flags, &["--stats".to_owned()]].concat();
        Self { optimizer, flags, known_failures, understood: Mutex::default() }
    }

    pub(super) fn try_test(&self, test: &Test) -> Result<Outcome> {
        let Some(recipe) = Recipe::of(test)? else { return Ok(Outcome::NotApplicable) };
        let (language, job) = (recipe.language, self.job(recipe));
        if self.known_failures.contains(&job) {
            return Ok(Outcome::NotApplicable);
        }
        let work = TempDir::new()?;
        let launcher = self.optimizer.launcher(&self.flags, language);
        let (ours, failure) = match job.build(launcher, "-O2", work.path().join("ours")) {
            Err(failure) => (None, failure),
            Ok((program, stats)) => match job.run(&program, SHORT_RUN) {
                Ok(()) => return Ok(Outcome::Passed(stats)),
                Err(failure) => (Some(program), failure),
            },
        };

        let mut references = Vec::new();
        for level in ["-O2", "-O0"] {
            match job.build(language.compiler(), level, work.path().join(level)) {
                Ok((program, _)) if job.run(&program, SHORT_RUN).is_ok() => {
                    references.push(program)
                }
                _ => {
                    self.known_failures.insert(&job)?;
                    return Ok(Outcome::NotApplicable);
                }
            }
        }
        let fails_again =
            |program: &PathBuf, seconds| (0..REPEATS).any(|_| job.run(program, seconds).is_err());
        let is_flaky = ours.is_some_and(|ours| {
            !fails_again(&ours, LONG_RUN) || references.iter().any(|it| fails_again(it, SHORT_RUN))
        });
        Ok(if is_flaky { Outcome::Flaky } else { Outcome::Failed(failure) })
    }

    fn job(&self, recipe: Recipe) -> Job {
        let options = recipe.options.into_iter().filter(|option| self.is_understood(option));
        let mut arguments: Vec<OsString> = options.map(OsString::from).collect();
        arguments.extend(recipe.sources.into_iter().map(OsString::from));
        arguments.extend(COMMON_OPTIONS.map(OsString::from));
        Job { arguments, environment: recipe.environment }
    }

    /// Most options that only GCC has steer its own passes, so the test is as good without them.
    fn is_understood(&self, option: &str) -> bool {
        if !option.starts_with("-f") && !option.starts_with("-m") {
            return true;
        }
        let mut understood = self.understood.lock().expect("no thread panics with the lock");
        *understood.entry(option.to_owned()).or_insert_with(|| {
            let mut clang = Language::Cxx.compiler();
            clang.args(["-###", "-c", "-x", "c++", "-", option]).succeed().is_ok()
        })
    }
}

impl Job {
    fn build(
        &self,
        mut compiler: Command,
        level: &str,
        program: PathBuf,
    ) -> Result<(PathBuf, Stats)> {
        compiler.arg(level).args(&self.arguments).arg("-o").arg(&program);
        let done = compiler.current_dir(folder_of(&program)).succeed()?;
        Ok((program, Stats::parse(&done.stderr)))
    }

    fn run(&self, program: &Path, seconds: u32) -> Result<()> {
        let mut command = launch(program, seconds);
        // Idle threads that spin would take the cores from the other tests.
        command.env("KMP_BLOCKTIME", "0").envs(self.environment.iter().cloned());
        command.current_dir(folder_of(program)).succeed().map(drop)
    }
}

fn folder_of(program: &Path) -> &Path {
    program.parent().expect("a program is in a scratch folder")
}
