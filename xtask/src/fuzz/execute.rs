//! Building many programs into one executable, and running each in a process of its own.
//!
//! Starting LLVM's tools costs more than compiling a small program does. Every symbol that a
//! generated program exports has `fz_` in its name, so replacing that keeps the programs apart.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::llvm::{CURRENT, drops_debug_info};
use crate::native::{Language, Level, launch};
use crate::process::{LONG_LIMIT, Run, head};
use crate::project;

/// Ends each field of the harness's report.
const SEPARATOR: char = '\x1e';

/// A program: a module, and another that LLVM must not optimize together with it.
pub(super) struct Unit<'a> {
    pub(super) ir: &'a str,
    pub(super) other: &'a str,
}

#[derive(Clone, Copy)]
pub(super) enum Backend {
    /// Fast instruction selection, which has bugs: a difference needs a second opinion.
    Quick,
    Careful,
    Optimizing,
}

impl Backend {
    fn flags(self) -> Vec<&'static str> {
        match self {
            Self::Quick => vec!["-O0"],
            Self::Careful => Level::O0.flags().to_vec(),
            Self::Optimizing => Level::O2.flags().to_vec(),
        }
    }
}

/// The milliseconds of CPU time after which a run is stopped. Originals get less, so that a program
/// near the limit is dropped instead of blamed.
#[derive(Clone, Copy)]
pub(super) enum Patience {
    Short = 300,
    Long = 3000,
}

/// What one run did.
pub(super) struct Behaviour {
    pub(super) output: String,
    pub(super) ending: String,
    /// Standard error, which is not compared: libomp warns there about calls that may be deleted.
    pub(super) messages: String,
}

impl Behaviour {
    pub(super) fn succeeded(&self) -> bool {
        self.ending == "exit status 0"
    }
}

impl PartialEq for Behaviour {
    fn eq(&self, other: &Self) -> bool {
        self.output == other.output && self.ending == other.ending
    }
}

/// `harness.cpp`, compiled.
pub(super) struct Harness(PathBuf);

impl Harness {
    /// Compiles the harness, unless `folder` has it from an earlier run.
    pub(super) fn prepare(folder: &Path) -> Result<Self> {
        const SOURCE: &str = include_str!("harness.cpp");
        let (source, object) = (folder.join("harness.cpp"), folder.join("harness.o"));
        if !object.exists() || project::read_text(&source).ok().as_deref() != Some(SOURCE) {
            let mut compiler = Language::Cxx.compiler();
            compiler.args(["-O1", "-w", "-fPIC", "-c", "-x", "c++", "-", "-o", "-"]);
            let compiled = compiler.succeed_with_input(SOURCE.as_bytes())?;
            project::write_atomically(&object, compiled.stdout)?;
            project::write_atomically(&source, SOURCE)?;
        }
        Ok(Self(object))
    }

    pub(super) fn build(&self, units: &[Unit<'_>], backend: Backend) -> Result<Executable> {
        let work = TempDir::new()?;
        let mut linker = Language::Cxx.compiler();
        linker.current_dir(&work).args(["-fopenmp", "-rdynamic", "-o", "programs"]).arg(&self.0);
        // The unseen modules come first, so that the linker prefers their weak definitions.
        if units.iter().any(|unit| !unit.other.is_empty()) {
            let others = merge(units.iter().map(|unit| unit.other))?;
            let backend =
                if matches!(backend, Backend::Quick) { backend } else { Backend::Careful };
            compile(&others, backend, &work.path().join("others.o"))?;
            linker.arg("others.o");
        }
        compile(&merge(units.iter().map(|unit| unit.ir))?, backend, &work.path().join("seen.o"))?;
        linker.arg("seen.o").succeed()?;
        Ok(Executable(work))
    }
}

/// What replaces `fz_` in a unit. It is as long, since names also occur in arrays of characters.
fn prefix(unit: usize) -> String {
    [26 * 26, 26, 1].map(|weight| char::from(b'A' + (unit / weight % 26) as u8)).iter().collect()
}

/// Renames, links and verifies modules, and returns the bitcode.
pub(super) fn merge<'a>(modules: impl Iterator<Item = &'a str>) -> Result<Vec<u8>> {
    let work = TempDir::new()?;
    let mut link = CURRENT.tool("llvm-link");
    link.current_dir(&work);
    for (index, module) in modules.enumerate() {
        let name = format!("{index}.ll");
        project::write(&work.path().join(&name), module.replace("fz_", &prefix(index)))?;
        link.arg(name);
    }
    let linked = link.succeed()?;
    ensure!(!drops_debug_info(&linked.stderr), head(&linked.stderr));
    Ok(linked.stdout)
}

fn compile(bitcode: &[u8], backend: Backend, object: &Path) -> Result<()> {
    let mut clang = CURRENT.tool("clang");
    clang.args(backend.flags()).args(["-w", "-fPIC", "-c", "-x", "ir", "-", "-o"]).arg(object);
    clang.succeed_with_input(bitcode).map(drop)
}

pub(super) struct Executable(TempDir);

impl Executable {
    /// Runs the unit with this index once in each environment.
    pub(super) fn run(
        &self,
        unit: usize,
        environments: &[String],
        patience: Patience,
    ) -> Result<Vec<Behaviour>> {
        let mut command = launch(&self.0.path().join("programs"), LONG_LIMIT);
        // Idle threads that spin would take the cores from those with work.
        command.env("KMP_BLOCKTIME", "0").env("KMP_WARNINGS", "0");
        command.arg(prefix(unit) + "main").arg((patience as u32).to_string()).args(environments);
        let done = command.succeed()?;
        let (stdout, stderr) =
            (String::from_utf8_lossy(&done.stdout), String::from_utf8_lossy(&done.stderr));
        let (mut fields, mut messages) = (stdout.split(SEPARATOR), stderr.split(SEPARATOR));
        let mut next = || {
            Some(Behaviour {
                output: fields.next()?.to_owned(),
                ending: fields.next()?.to_owned(),
                messages: messages.next()?.to_owned(),
            })
        };
        environments.iter().map(|_| next().context("the harness's report is cut short")).collect()
    }
}
