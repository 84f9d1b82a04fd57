//! One program with one way of optimizing and building it, and the careful verdict on that.

use std::fmt;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;

use super::all_passes;
use super::compare::{Comparison, Reference};
use super::execute::{Backend, Executable, Harness, Unit};
use crate::llvm::CURRENT;
use crate::optimizer::{Optimized, Optimizer};
use crate::project;

/// What LLVM does with a program after us.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Route {
    #[default]
    O0,
    /// The same with fast instruction selection, which drops unused calls that only read.
    O0Fast,
    /// It acts on our attributes, but without openmp-opt, which changes many programs by itself.
    O2,
    /// A source goes through the launcher, as in a user's build.
    AllPasses,
}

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
    /// What clang needs to compile `source`, its language included.
    pub(super) cflags: Vec<String>,
    pub(super) flags: Vec<String>,
    /// `NAME=VALUE` words for each run. With no runs, the output need only be valid.
    pub(super) environments: Vec<String>,
    pub(super) route: Route,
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
    /// Nothing failed, but for this reason some environment gave no verdict.
    Unusable(String),
    Failed(Fault, String),
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passed => write!(out, "passed"),
            Self::Unusable(reason) => write!(out, "no verdict: {reason}"),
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

        let unit = [Unit { ir: &output, other: &self.other }];
        let built = match self.route {
            Route::O0 => tools.harness.build(&unit, Backend::Careful),
            Route::O0Fast => tools.harness.build(&unit, Backend::Quick),
            Route::O2 => tools.harness.build(&unit, Backend::Optimizing),
            Route::AllPasses => all_passes::build(&tools.harness, &[self], Some(&tools.optimizer)),
        };
        match built {
            Ok(ours) => self.judge_behaviour(tools, &ours),
            Err(error) => Ok(Verdict::Failed(Fault::Invalid, format!("{error:#}"))),
        }
    }

    fn judge_behaviour(&self, tools: &Tools, ours: &Executable) -> Result<Verdict> {
        let original = self.build_original(tools, Backend::Careful)?;
        let reference = Reference::record(original.program(0), &self.environments)?;
        let (mut verdict, mut differences) = (Verdict::Passed, Vec::new());
        for (environment, comparison) in reference.compare(ours.program(0))? {
            match comparison {
                Comparison::Same => {}
                Comparison::Unclear(reason) => verdict = Verdict::Unusable(reason),
                Comparison::Differs(difference) => differences.push((environment, difference)),
            }
        }
        if differences.is_empty() {
            return Ok(verdict);
        }
        // `-O2` exposes most undefined behaviour that a reducer adds, and LLVM's own miscompiles.
        let alone = match self.route {
            Route::O0 | Route::O2 => self.build_original(tools, Backend::Optimizing)?,
            Route::O0Fast => self.build_original(tools, Backend::Quick)?,
            Route::AllPasses => all_passes::build(&tools.harness, &[self], None)?,
        };
        for (environment, difference) in differences {
            if reference.is_matched_by(alone.program(0), environment)? {
                return Ok(Verdict::Failed(Fault::Wrong, difference));
            }
        }
        Ok(Verdict::Unusable("LLVM alone changes the original".to_owned()))
    }

    fn build_original(&self, tools: &Tools, backend: Backend) -> Result<Executable> {
        tools.harness.build(&[Unit { ir: &self.ir, other: &self.other }], backend)
    }

    /// The optimizer is at fault only if its input is valid.
    fn blame(&self, fault: Fault, error: &anyhow::Error) -> Verdict {
        match CURRENT.verify(self.ir.as_bytes()) {
            Ok(()) => Verdict::Failed(fault, format!("{error:#}")),
            Err(invalid) => Verdict::Unusable(format!("the original is invalid: {invalid:#}")),
        }
    }

    pub(super) fn save(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        project::write(&folder.join("input.ll"), &self.ir)?;
        project::write(&folder.join("other.ll"), &self.other)?;
        if !self.source.is_empty() {
            project::write(&folder.join("source.txt"), &self.source)?;
        }
        let route = self.route.to_possible_value().expect("no route is hidden");
        let (flags, cflags) = (self.flags.join(" "), self.cflags.join(" "));
        let mut settings =
            format!("route: {}\nflags: {flags}\ncflags: {cflags}\n", route.get_name());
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
        if folder.join("source.txt").exists() {
            case.source = project::read_text(&folder.join("source.txt"))?;
        }
        for line in project::read_text(&folder.join("settings.txt"))?.lines() {
            match line.split_once(':').context("a setting lacks its colon")? {
                ("route", name) => {
                    case.route = Route::from_str(name.trim(), true).map_err(|why| anyhow!(why))?;
                }
                ("cflags", flags) => {
                    case.cflags.extend(flags.split_whitespace().map(str::to_owned))
                }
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
            source: "int c;".to_owned(),
            cflags: vec!["-x".to_owned(), "c".to_owned()],
            route: Route::AllPasses,
            ..Case::default()
        }
        .with_flags(&["--budget", "3"]);
        let folder = tempfile::tempdir().unwrap();
        case.save(folder.path()).unwrap();
        let parts = |case: Case| {
            (
                case.ir,
                case.other,
                case.source,
                case.cflags,
                case.flags,
                case.environments,
                case.route,
            )
        };
        assert_eq!(parts(Case::load(folder.path()).unwrap()), parts(case));
    }
}
