//! The `attributor` binary: building it, running it and reading its statistics.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, ensure};

use crate::native::Language;
use crate::process::{Run, limited};
use crate::project;

/// Which binary to try.
#[derive(clap::Args)]
pub(crate) struct Choice {
    /// Use this binary instead of building one
    #[arg(long, value_name = "PATH")]
    attributor: Option<PathBuf>,
    /// Build the binary with this cargo profile
    #[arg(long, value_name = "NAME", conflicts_with = "attributor")]
    profile: Option<String>,
}

impl Choice {
    /// Builds the binary if need be. A run of it counts as a hang after `seconds`.
    pub(crate) fn build(&self, default_profile: &str, seconds: u32) -> Result<Optimizer> {
        let path = match &self.attributor {
            Some(path) => path.clone(),
            None => {
                let profile = self.profile.as_deref().unwrap_or(default_profile);
                project::cargo()
                    .args(["build", "--package", "attributor-driver", "--profile", profile])
                    .show()?;
                let folder = if profile == "dev" { "debug" } else { profile };
                project::target_dir()?.join(folder).join("attributor")
            }
        };
        let path =
            path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?;
        Ok(Optimizer { path, cache: project::target_dir()?.join("cache"), seconds })
    }
}

pub(crate) struct Optimizer {
    pub(crate) path: PathBuf,
    /// Where its pass plugins go, so that they do not pile up in the user's own cache.
    pub(crate) cache: PathBuf,
    seconds: u32,
}

/// What a successful run produced.
pub(crate) struct Optimized {
    pub(crate) ir: Vec<u8>,
    pub(crate) stats: Stats,
}

impl Optimizer {
    pub(crate) fn command(&self) -> Command {
        let mut command = limited(&self.path, self.seconds);
        command.env("XDG_CACHE_HOME", &self.cache);
        command
    }

    /// `attributor cc` in front of a compiler, on the plugin route unless `flags` choose the other.
    /// A failure of the optimizer fails the command.
    pub(crate) fn launcher(&self, flags: &[impl AsRef<OsStr>], language: Language) -> Command {
        let mut command = self.command();
        command.env_remove("ATTRIBUTOR_FLAGS");
        command
            .args(["cc", "--strict", "--route", "plugin"])
            .args(flags)
            .arg(language.compiler_name());
        command
    }

    pub(crate) fn run(&self, input: &Path, flags: &[impl AsRef<OsStr>]) -> Result<Optimized> {
        let done = self.command().args(flags).arg(input).succeed()?;
        Ok(Optimized { ir: done.stdout, stats: Stats::parse(&done.stderr) })
    }

    /// The output with default options.
    pub(crate) fn optimize(&self, input: &Path) -> Result<Vec<u8>> {
        Ok(self.run(input, &[] as &[&str])?.ir)
    }
}

/// Whether a run ended in one of the documented ways: done, bad input or bad usage.
pub(crate) fn ended_in_order(status: ExitStatus) -> bool {
    matches!(status.code(), Some(0..=2))
}

/// The `name: number` lines on standard error, in the order printed.
#[derive(PartialEq)]
pub(crate) struct Stats(pub(crate) Vec<(String, u64)>);

impl Stats {
    pub(crate) fn parse(stderr: &[u8]) -> Self {
        let stat = |line: &str| {
            let (name, number) = line.split_once(": ")?;
            Some((name.to_owned(), number.trim().parse().ok()?))
        };
        Self(String::from_utf8_lossy(stderr).lines().filter_map(stat).collect())
    }

    pub(crate) fn get(&self, name: &str) -> Option<u64> {
        self.0.iter().find(|(found, _)| found == name).map(|&(_, number)| number)
    }

    /// The sum over all modules, for each of which the launcher prints the statistics.
    pub(crate) fn total(&self, name: &str) -> u64 {
        self.0.iter().filter(|(found, _)| found == name).map(|&(_, number)| number).sum()
    }

    pub(crate) fn require_no_opaque_function(&self) -> Result<()> {
        let opaque = self.get("opaque-functions").context("--stats lacks `opaque-functions`")?;
        ensure!(opaque == 0, "opaque-functions: {opaque}");
        Ok(())
    }
}
