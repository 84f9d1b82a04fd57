//! `cargo xtask corpus`: real programs as IR, and checks of the optimizer on them.

mod check;
pub(crate) mod cross_check;
mod recipe;

use std::fs;
use std::path::{Path, PathBuf, absolute};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::ValueEnum;
use rayon::prelude::*;

use crate::native::Level;
use crate::process::LONG_LIMIT;
use crate::{optimizer, packages, project, report};
pub(crate) use recipe::Module;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The modules to make or check [default: all]
    #[arg(value_name = "MODULE")]
    modules: Vec<Module>,
    #[command(flatten)]
    location: Location,
    /// Optimize each module, and check the result and how it behaves at -O0
    #[arg(long)]
    check: bool,
    /// Also check how each result behaves when built at -O2
    #[arg(long, requires = "check")]
    optimized: bool,
    /// Instead of optimizing, run each program with a check of every deduced fact
    #[arg(long, requires = "check", conflicts_with = "optimized")]
    check_facts: bool,
    #[command(flatten)]
    optimizer: optimizer::Choice,
}

#[derive(clap::Args)]
pub(crate) struct Location {
    /// The folder of the corpus; modules already there are kept [default: target/corpus]
    #[arg(long)]
    dir: Option<PathBuf>,
}

pub(crate) struct Corpus {
    folder: PathBuf,
}

impl Corpus {
    pub(crate) fn at(location: &Location) -> Result<Self> {
        let folder = match &location.dir {
            Some(folder) => absolute(folder)?,
            None => project::target_dir()?.join("corpus"),
        };
        Ok(Self { folder })
    }

    pub(crate) fn path(&self, module: Module) -> PathBuf {
        self.folder.join(format!("{module}.ll"))
    }

    /// The sources of the libraries, which are downloaded if they are not there yet.
    pub(crate) fn sources(&self) -> Result<recipe::Sources> {
        recipe::Sources::fetch(&self.folder.join("sources"))
    }

    /// Makes those of `modules` that are not there yet.
    pub(crate) fn make(&self, modules: &[Module]) -> Result<()> {
        let is_present = |path: &Path| fs::metadata(path).is_ok_and(|file| file.len() > 0);
        let missing: Vec<Module> =
            modules.iter().copied().filter(|&module| !is_present(&self.path(module))).collect();
        if missing.is_empty() {
            return Ok(());
        }
        packages::require()?;
        let sources = self.sources()?;
        let make = |&module: &Module| {
            eprintln!("making {module}");
            let ir = sources.compile(module).with_context(|| format!("cannot make {module}"))?;
            project::write_atomically(&self.path(module), ir)
        };
        report::all_of(missing.par_iter().with_max_len(1).map(make).collect::<Vec<_>>())
    }
}

/// The modules named on a command line, or all of them if it names none.
pub(crate) fn named_or_all(named: &[Module]) -> Vec<Module> {
    let all = Module::value_variants().iter().copied();
    all.filter(|module| named.is_empty() || named.contains(module)).collect()
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    let corpus = Corpus::at(&options.location)?;
    let modules = named_or_all(&options.modules);
    corpus.make(&modules)?;
    if !options.check {
        for &module in &modules {
            println!("{}", corpus.path(module).display());
        }
        return Ok(ExitCode::SUCCESS);
    }
    let optimizer = options.optimizer.build("release", LONG_LIMIT)?;
    if options.check_facts {
        return Ok(check::run_with_checked_facts(&corpus, &modules, &optimizer));
    }
    let levels: &[Level] = if options.optimized { &[Level::O0, Level::O2] } else { &[Level::O0] };
    Ok(check::run(&corpus, &modules, &optimizer, levels))
}
