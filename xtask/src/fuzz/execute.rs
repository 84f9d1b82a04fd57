//! Building many programs into one executable, and running each in a process of its own.
//!
//! Starting LLVM's tools costs more than compiling a small program does. Every symbol that a
//! generated program exports has `fz_` in its name, so replacing that keeps the programs apart.
//! Library functions are shared, and linked IR keeps one declaration of each. So programs share an
//! object file only if they give those functions the same attributes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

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
        let code: String = [include_str!("harness.cpp"), super::models::RUNTIME].concat();
        Self::compile_once(folder, "harness", &code).map(Self)
    }

    /// The object file of some C++, which `folder` keeps under `name` for later runs.
    pub(super) fn compile_once(folder: &Path, name: &str, code: &str) -> Result<PathBuf> {
        let [source, object] = ["cpp", "o"].map(|ending| folder.join(name).with_extension(ending));
        if !object.exists() || project::read_text(&source).ok().as_deref() != Some(code) {
            let mut compiler = Language::Cxx.compiler();
            compiler.args(["-O1", "-w", "-fPIC", "-fopenmp", "-c", "-x", "c++", "-", "-o", "-"]);
            let compiled = compiler.succeed_with_input(code.as_bytes())?;
            project::write_atomically(&object, compiled.stdout)?;
            project::write_atomically(&source, code)?;
        }
        Ok(object)
    }

    pub(super) fn object(&self) -> &Path {
        &self.0
    }

    pub(super) fn build(&self, units: &[Unit<'_>], backend: Backend) -> Result<Executable> {
        let work = TempDir::new()?;
        let others: Vec<&str> = units.iter().map(|unit| unit.other).collect();
        let mut linker = self.linker(work.path(), &others, backend)?;
        for group in agreeing_groups(units.iter().map(|unit| unit.ir)) {
            let object = work.path().join(format!("seen{}.o", group[0]));
            let modules: Vec<_> = group.iter().map(|&unit| (unit, units[unit].ir)).collect();
            compile(&join(&modules, units.len())?, backend, &object)?;
            linker.arg(object);
        }
        linker.succeed()?;
        Ok(Executable(work))
    }

    /// Links an object file for each unseen module. `compile` makes it, given the unit's index.
    pub(super) fn build_each(
        &self,
        others: &[&str],
        compile: impl Fn(usize, &Path) -> Result<()>,
    ) -> Result<Executable> {
        let work = TempDir::new()?;
        let mut linker = self.linker(work.path(), others, Backend::Careful)?;
        for unit in 0..others.len() {
            let object = work.path().join(format!("seen{unit}.o"));
            compile(unit, &object)?;
            linker.arg(object);
        }
        linker.succeed()?;
        Ok(Executable(work))
    }

    /// The unseen modules come first, so that the linker prefers their weak definitions.
    fn linker(&self, work: &Path, others: &[&str], backend: Backend) -> Result<Command> {
        let mut linker = Language::Cxx.compiler();
        linker.current_dir(work).args(["-fopenmp", "-rdynamic", "-o", "programs"]).arg(&self.0);
        if others.iter().any(|other| !other.is_empty()) {
            let modules: Vec<_> = others.iter().copied().enumerate().collect();
            let backend =
                if matches!(backend, Backend::Quick) { backend } else { Backend::Careful };
            compile(&join(&modules, others.len())?, backend, &work.join("others.o"))?;
            linker.arg("others.o");
        }
        Ok(linker)
    }
}

fn join(modules: &[(usize, &str)], units: usize) -> Result<Vec<u8>> {
    match *modules {
        // A lone program needs no linking, and a reducer builds thousands of them.
        [(index, module)] if units == 1 => Ok(rename(module, index).into_bytes()),
        _ => merge(modules.iter().copied()),
    }
}

/// What replaces `fz_` in a unit. It is as long, since names also occur in arrays of characters.
fn prefix(unit: usize) -> String {
    [26 * 26, 26, 1].map(|weight| char::from(b'A' + (unit / weight % 26) as u8)).iter().collect()
}

pub(super) fn rename(module: &str, unit: usize) -> String {
    module.replace("fz_", &prefix(unit))
}

/// The words of declarations, by the function's name.
type Declarations<'a> = BTreeMap<&'a str, Vec<&'a str>>;

/// The declarations that other programs may have too.
fn shared_declarations(module: &str) -> Declarations<'_> {
    let groups: BTreeMap<&str, &str> = module
        .lines()
        .filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = "))
        .collect();
    let declarations = module.lines().filter(|line| line.starts_with("declare "));
    declarations
        .filter_map(|line| {
            let (name, _) = line.split_once('@')?.1.split_once('(')?;
            // Each module numbers its metadata and its groups of attributes in its own way.
            let words = line.split_whitespace().filter(|word| !word.starts_with('!'));
            let words = words.map(|word| groups.get(word).copied().unwrap_or(word));
            (!name.contains("fz_")).then(|| (name, words.collect()))
        })
        .collect()
}

/// The indices of the modules, in groups within which no function is declared in two ways.
fn agreeing_groups<'a>(modules: impl Iterator<Item = &'a str>) -> Vec<Vec<usize>> {
    let mut groups: Vec<(Vec<usize>, Declarations<'_>)> = Vec::new();
    for (index, module) in modules.enumerate() {
        let own = shared_declarations(module);
        let agreeing = groups.iter_mut().find(|(_, known)| {
            own.iter().all(|(name, words)| known.get(name).is_none_or(|other| other == words))
        });
        match agreeing {
            Some((members, known)) => {
                members.push(index);
                known.extend(own);
            }
            None => groups.push((vec![index], own)),
        }
    }
    groups.into_iter().map(|(members, _)| members).collect()
}

/// Renames each module after its index, links and verifies them, and returns the bitcode.
pub(super) fn merge<'a>(modules: impl Iterator<Item = (usize, &'a str)>) -> Result<Vec<u8>> {
    let work = TempDir::new()?;
    let mut link = CURRENT.tool("llvm-link");
    link.current_dir(&work);
    for (index, module) in modules {
        let name = format!("{index}.ll");
        project::write(&work.path().join(&name), rename(module, index))?;
        link.arg(name);
    }
    let linked = link.succeed()?;
    ensure!(!drops_debug_info(&linked.stderr), head(&linked.stderr));
    Ok(linked.stdout)
}

fn compile(ir: &[u8], backend: Backend, object: &Path) -> Result<()> {
    let mut clang = CURRENT.tool("clang");
    clang.args(backend.flags()).args(["-w", "-fPIC", "-c", "-x", "ir", "-", "-o"]).arg(object);
    clang.succeed_with_input(ir).map(drop)
}

pub(super) struct Executable(TempDir);

impl Executable {
    /// Takes over a folder in which the harness has been linked as `programs`.
    pub(super) fn in_folder(folder: TempDir) -> Self {
        Self(folder)
    }

    pub(super) fn program(&self, unit: usize) -> Program<'_> {
        Program { executable: self, unit }
    }
}

/// One of the units of an executable.
#[derive(Clone, Copy)]
pub(super) struct Program<'a> {
    executable: &'a Executable,
    unit: usize,
}

impl Program<'_> {
    /// Runs once in each environment, each time in a process in which libomp has not started.
    pub(super) fn run(self, environments: &[String], patience: Patience) -> Result<Vec<Behaviour>> {
        let mut command = launch(&self.executable.0.path().join("programs"), LONG_LIMIT);
        // Idle threads that spin would take the cores from those with work.
        command.env("KMP_BLOCKTIME", "0").env("KMP_WARNINGS", "0");
        command
            .arg(prefix(self.unit) + "main")
            .arg((patience as u32).to_string())
            .args(environments);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn programs_that_annotate_a_library_function_differently_stay_apart() {
        let modules = [
            "declare i32 @get() #0\ndeclare void @fz_f()\nattributes #0 = { nounwind }",
            "declare i32 @get() #0\nattributes #0 = { nounwind memory(read) }",
            "declare !dbg !4 i32 @get() #7\ndeclare i8 @fz_f()\nattributes #7 = { nounwind }",
            "declare void @put(i32)",
        ];
        assert_eq!(agreeing_groups(modules.into_iter()), [vec![0, 2, 3], vec![1]]);
    }
}
