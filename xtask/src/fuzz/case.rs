//! One program with one way of optimizing and building it, and the careful verdict on that.

use std::fmt;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::execute::{Backend, Behaviour, Executable, Harness, Patience, Unit};
use crate::llvm::CURRENT;
use crate::optimizer::{Optimized, Optimizer};
use crate::project;
use crate::report::require_same;

/// How often an original must behave alike before a difference is blamed on the optimizer.
const REPEATS: usize = 5;

/// A generated program, whose entry is `i32 @fz_main(i32)`.
#[derive(Clone, Default)]
pub(super) struct Case {
    pub(super) name: String,
    /// What the optimizer sees.
    pub(super) ir: String,
    /// A module that is linked in, unseen by the optimizer.
    pub(super) other: String,
    /// What `ir` was compiled from, if anything.
    pub(super) source: String,
    pub(super) flags: Vec<String>,
    /// `NAME=VALUE` words for each run. With no runs, the output need only be valid.
    pub(super) environments: Vec<String>,
    /// Whether LLVM optimizes our output, and so acts on our attributes.
    pub(super) at_o2: bool,
    /// Whether it may store or pass poison, on which `--check-facts` raises false alarms.
    pub(super) passes_poison: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Fault {
    /// The optimizer panicked, hung or refused the program
    Crash,
    /// LLVM rejects the output
    Invalid,
    /// The behaviour changed
    Wrong,
    /// It failed in a batch but not alone, and the original is not to blame
    Unrepeatable,
}

pub(super) enum Verdict {
    Passed,
    /// The original is of no use as a reference, for this reason.
    Unusable(String),
    Failed(Fault, String),
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passed => write!(out, "passed"),
            Self::Unusable(reason) => write!(out, "the original is unusable: {reason}"),
            Self::Failed(fault, detail) => write!(out, "{fault:?}: {detail}"),
        }
    }
}

/// What it takes to try a case.
pub(super) struct Tools {
    pub(super) optimizer: Optimizer,
    pub(super) harness: Harness,
}

impl Case {
    pub(super) fn with_flags(&self, flags: &[&str]) -> Self {
        let mut case = self.clone();
        case.flags.extend(flags.iter().map(|&flag| flag.to_owned()));
        case
    }

    pub(super) fn optimize(&self, optimizer: &Optimizer) -> Result<Optimized> {
        let input = tempfile::Builder::new().suffix(".ll").tempfile()?;
        project::write(input.path(), &self.ir)?;
        optimizer.run(input.path(), &[&self.flags[..], &["--stats".to_owned()]].concat())
    }

    /// Tries this case alone. An error is a fault of the tools or of a generator.
    pub(super) fn judge(&self, tools: &Tools) -> Result<Verdict> {
        let output = match self.optimize(&tools.optimizer) {
            Ok(optimized) => String::from_utf8(optimized.ir)?,
            Err(error) => return Ok(self.blame(Fault::Crash, &error)),
        };
        if let Err(error) = CURRENT.verify(output.as_bytes()) {
            return Ok(self.blame(Fault::Invalid, &error));
        }
        if self.environments.is_empty() {
            return Ok(Verdict::Passed);
        }

        let original = self.build_original(tools, Backend::Careful)?;
        let expected = original.run(0, &self.environments, Patience::Short)?;
        if let Some(bad) = expected.iter().find(|run| !run.succeeded()) {
            return Ok(Verdict::Unusable(bad.ending.clone()));
        }
        let backend = if self.at_o2 { Backend::Optimizing } else { Backend::Careful };
        let actual = match tools.harness.build(&[Unit { ir: &output, other: &self.other }], backend)
        {
            Ok(built) => built.run(0, &self.environments, Patience::Long)?,
            Err(error) => return Ok(Verdict::Failed(Fault::Invalid, format!("{error:#}"))),
        };
        let Some(difference) = self.difference(&expected, &actual) else {
            return Ok(Verdict::Passed);
        };
        // `-O2` exposes most undefined behaviour that a reducer adds, and LLVM's own miscompiles.
        Ok(match self.flaw_of_original(tools, Backend::Optimizing, &expected)? {
            Some(flaw) => Verdict::Unusable(flaw),
            None => Verdict::Failed(Fault::Wrong, difference),
        })
    }

    /// The verdict on a case that passes alone, although a batch showed `symptom`.
    pub(super) fn judge_unrepeated(&self, tools: &Tools, symptom: String) -> Result<Verdict> {
        if !self.environments.is_empty() {
            let original = self.build_original(tools, Backend::Careful)?;
            let expected = original.run(0, &self.environments, Patience::Long)?;
            if let Some(flaw) = self.flaw_of_original(tools, Backend::Quick, &expected)? {
                return Ok(Verdict::Unusable(flaw));
            }
        }
        Ok(Verdict::Failed(Fault::Unrepeatable, symptom))
    }

    fn build_original(&self, tools: &Tools, backend: Backend) -> Result<Executable> {
        tools.harness.build(&[Unit { ir: &self.ir, other: &self.other }], backend)
    }

    /// Why the original is no reference, if built with `backend` it ever departs from `expected`.
    fn flaw_of_original(
        &self,
        tools: &Tools,
        backend: Backend,
        expected: &[Behaviour],
    ) -> Result<Option<String>> {
        let rebuilt = self.build_original(tools, backend)?;
        let runs = rebuilt.run(0, &[&self.environments[..]; REPEATS].concat(), Patience::Long)?;
        let rounds: Vec<&[Behaviour]> = runs.chunks(expected.len()).collect();
        Ok(if rounds.iter().any(|round| *round != rounds[0]) {
            Some("it varies between runs".to_owned())
        } else {
            (rounds[0] != expected).then(|| format!("it behaves differently {backend}"))
        })
    }

    /// Describes the first run in which `actual` is unlike `expected`.
    pub(super) fn difference(
        &self,
        expected: &[Behaviour],
        actual: &[Behaviour],
    ) -> Option<String> {
        let index = (0..expected.len()).find(|&run| expected[run] != actual[run])?;
        let (expected, actual) = (&expected[index], &actual[index]);
        let difference = match require_same(expected.output.as_bytes(), actual.output.as_bytes()) {
            Err(difference) if actual.succeeded() => difference.to_string(),
            _ => format!("{}\n{}", actual.ending, actual.messages),
        };
        Some(format!("under {}: {difference}", self.environments[index]))
    }

    /// The optimizer is at fault only if its input is valid.
    fn blame(&self, fault: Fault, error: &anyhow::Error) -> Verdict {
        match CURRENT.verify(self.ir.as_bytes()) {
            Ok(()) => Verdict::Failed(fault, format!("{error:#}")),
            Err(invalid) => Verdict::Unusable(format!("{invalid:#}")),
        }
    }

    pub(super) fn save(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        project::write(&folder.join("input.ll"), &self.ir)?;
        project::write(&folder.join("other.ll"), &self.other)?;
        if !self.source.is_empty() {
            project::write(&folder.join("source.txt"), &self.source)?;
        }
        let level = if self.at_o2 { "O2" } else { "O0" };
        let mut settings = format!("level: {level}\nflags: {}\n", self.flags.join(" "));
        settings.extend(self.environments.iter().map(|words| format!("env: {words}\n")));
        project::write(&folder.join("settings.txt"), settings)
    }

    pub(super) fn load(folder: &Path) -> Result<Self> {
        let mut case = Self {
            name: project::short_name(folder),
            ir: project::read_text(&folder.join("input.ll"))?,
            other: project::read_text(&folder.join("other.ll"))?,
            ..Self::default()
        };
        for line in project::read_text(&folder.join("settings.txt"))?.lines() {
            match line.split_once(':').context("a setting lacks its colon")? {
                ("level", level) => case.at_o2 = level.trim() == "O2",
                ("flags", flags) => case.flags.extend(flags.split_whitespace().map(str::to_owned)),
                ("env", words) => case.environments.push(words.trim().to_owned()),
                (key, _) => anyhow::bail!("unknown setting `{key}`"),
            }
        }
        Ok(case)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_case_loads_again() {
        let case = Case {
            ir: "; a\n".to_owned(),
            other: "; b\n".to_owned(),
            environments: vec!["A=1 B=2".to_owned(), "A=3".to_owned()],
            at_o2: true,
            ..Case::default()
        }
        .with_flags(&["--budget", "3"]);
        let folder = tempfile::tempdir().unwrap();
        case.save(folder.path()).unwrap();
        let parts = |case: Case| (case.ir, case.other, case.flags, case.environments, case.at_o2);
        assert_eq!(parts(Case::load(folder.path()).unwrap()), parts(case));
    }
}
