//! Whole programs, run before and after optimizing.
//!
//! A failure is of one of four kinds. `WRONG`: the behaviour changed. `BROKEN`: the optimizer failed
//! or wrote invalid IR. `MISSED`: a promised gain is absent. `SETUP`: the test itself is at fault.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tempfile::TempDir;

use super::header::{self, Mode};
use crate::llvm::CURRENT;
use crate::native::{self, Language, Level, Toolchain, UNOPTIMIZED_IR};
use crate::optimizer::Optimizer;
use crate::process::{Run, ending, head};
use crate::report::{all_of, require_same};
use crate::{ir_text, project};

const SECONDS_PER_RUN: u32 = 20;
/// Programs written in IR take `argc` as a value that the optimizer cannot know.
const IR_ARGUMENTS: &[&[&str]] = &[&[], &["a"], &["a", "b", "c", "d"]];

/// Counts the calls of `int NAME(void)`, through the linker's `--wrap`.
const COUNTER: &str = r#"#include <stdio.h>
int __real_NAME(void);
static _Atomic long calls;
int __wrap_NAME(void) { calls++; return __real_NAME(); }
__attribute__((destructor)) static void report(void) {
  fprintf(stderr, "executed NAME %ld\n", (long)calls);
}
"#;

pub(super) struct Runner<'a> {
    optimizer: &'a Optimizer,
    shared: TempDir,
    /// The object file that every program links with, compiled on first use.
    support: OnceLock<Result<PathBuf>>,
}

impl<'a> Runner<'a> {
    pub(super) fn new(optimizer: &'a Optimizer) -> Result<Self> {
        Ok(Self { optimizer, shared: TempDir::new()?, support: OnceLock::new() })
    }

    fn support(&self) -> Result<&Path> {
        let source = project::root().join("tests/programs/support/opaque.c");
        let object = self.support.get_or_init(|| compile_unseen(&source, self.shared.path()));
        object.as_deref().map_err(|error| anyhow!("{error:#}"))
    }

    pub(super) fn check(&self, path: &Path) -> Result<()> {
        let program = Program::prepare(path, self.support()?).context("SETUP")?;
        let modes = header::modes(&program.text, path).context("SETUP")?;
        let inputs = program.inputs().context("SETUP")?;
        let original = &inputs[0].1;
        let expected = program.behaviour(original, Level::O0).context("SETUP")?;
        // Different modes often give the same output, and building it is most of the cost.
        let mut known_good = HashMap::from([(original.clone(), expected.last_stderr.clone())]);

        let mut check_mode = |input: &Path, mode: &Mode<'_>| -> Result<()> {
            let output = self.optimizer.run(input, &mode.flags).context("BROKEN")?.ir;
            let text = String::from_utf8_lossy(&output).into_owned();
            let stderr = match known_good.entry(output) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    let stderr = program.require_behaviour(entry.key(), &expected)?;
                    entry.insert(stderr)
                }
            };
            if mode.wants_gains { program.require_gains(&text, stderr) } else { Ok(()) }
        };
        let mut results = Vec::new();
        for (form, ir) in &inputs {
            let input = program.work.path().join("input.ll");
            project::write(&input, ir)?;
            for mode in &modes {
                results.push(check_mode(&input, mode).with_context(|| title(form, mode)));
            }
        }
        if let Some(language) = program.language {
            for mode in &modes {
                let launcher = self.optimizer.launcher(&mode.flags, language);
                let result = program.require_same_through(launcher, language, &expected);
                results.push(result.with_context(|| title("through the launcher", mode)));
            }
        }
        all_of(results)
    }
}

fn title(form: &str, mode: &Mode<'_>) -> String {
    format!("{form} {}", mode.name).trim_end().to_owned()
}

/// Compiles C code that the optimizer does not get to see.
fn compile_unseen(source: &Path, folder: &Path) -> Result<PathBuf> {
    let object = folder.join(source.file_name().context("no file name")?).with_extension("o");
    let mut clang = Language::C.compiler();
    clang.args(["-O1", "-fopenmp", "-c"]).arg(source).arg("-o").arg(&object).succeed()?;
    Ok(object)
}

struct Program<'a> {
    path: &'a Path,
    text: String,
    /// `None` for a program written in IR.
    language: Option<Language>,
    cflags: Vec<String>,
    toolchain: Toolchain,
    work: TempDir,
}

/// What a program did, in runs that all succeeded.
struct Behaviour {
    /// A description of each run, and what it printed.
    runs: Vec<(String, Vec<u8>)>,
    last_stderr: String,
}

impl Behaviour {
    fn require_same_as(&self, expected: &Self) -> Result<()> {
        for ((run, expected), (_, actual)) in expected.runs.iter().zip(&self.runs) {
            require_same(expected, actual).with_context(|| format!("`{run}`"))?;
        }
        Ok(())
    }
}

impl<'a> Program<'a> {
    /// Builds what the program links with.
    fn prepare(path: &'a Path, support: &Path) -> Result<Self> {
        let (text, work) = (project::read_text(path)?, TempDir::new()?);
        let mut link: Vec<OsString> = Vec::new();
        for name in header::values(&text, "link") {
            link.push(compile_unseen(&path.with_file_name(name), work.path())?.into());
        }
        for (function, _) in header::bounds(&text, "executed-after")? {
            let counter = work.path().join(format!("count_{function}.c"));
            project::write(&counter, COUNTER.replace("NAME", function))?;
            link.push(compile_unseen(&counter, work.path())?.into());
            link.push(format!("-Wl,--wrap={function}").into());
        }
        link.push(support.into());
        let mut cflags = Vec::new();
        for line in header::values(&text, "cflags") {
            cflags.extend(shell_words::split(line)?);
        }
        for package in header::values(&text, "package") {
            cflags.extend(native::package_flags("--cflags", package)?);
            // The other flags of a package can be ones that only gcc takes.
            let flags = native::package_flags("--libs", package)?.into_iter();
            let libraries = flags.filter(|flag| flag.starts_with("-l") || flag.starts_with("-L"));
            link.extend(libraries.map(OsString::from));
        }
        let language = Language::of_source(path);
        let toolchain =
            Toolchain { llvm: CURRENT, language: language.unwrap_or(Language::C), link };
        Ok(Self { path, text, language, cflags, toolchain, work })
    }

    fn header(&self, key: &'static str) -> impl Iterator<Item = &str> {
        header::values(&self.text, key)
    }

    /// The named forms of the program's IR. The first is the one that no pass has touched.
    fn inputs(&self) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let Some(language) = self.language else {
            return Ok(vec![("as written", project::read(self.path)?)]);
        };
        let mut compiler = language.compiler();
        match language {
            Language::Fortran => compiler.args(["-O0", "-S", "-emit-llvm"]),
            Language::C | Language::Cxx => compiler.args(UNOPTIMIZED_IR),
        };
        compiler.args(&self.cflags);
        // Flang leaves `.mod` files in its working directory.
        compiler.args(["-fopenmp", "-o", "-"]).arg(self.path).current_dir(self.work.path());
        let raw = compiler.succeed()?.stdout;
        let promoted = CURRENT.run_passes("sroa", &raw)?;
        Ok(vec![("without SROA", raw), ("after SROA", promoted)])
    }

    fn behaviour(&self, ir: &[u8], level: Level) -> Result<Behaviour> {
        self.run(&self.toolchain.build(ir, level, self.work.path())?)
    }

    fn run(&self, executable: &Path) -> Result<Behaviour> {
        let mut settings: Vec<&str> = self.header("env").collect();
        if settings.is_empty() {
            settings.push("");
        }
        let argument_lists = if self.language.is_none() { IR_ARGUMENTS } else { &[&[] as &[_]] };
        let launcher: Vec<_> = self.header("launcher").flat_map(str::split_whitespace).collect();
        let mut behaviour = Behaviour { runs: Vec::new(), last_stderr: String::new() };
        for setting in settings {
            for &arguments in argument_lists {
                let mut command = match launcher.split_first() {
                    Some((program, options)) => {
                        let mut command = native::launch(program.as_ref(), SECONDS_PER_RUN);
                        command.args(options).arg(executable);
                        command
                    }
                    None => native::launch(executable, SECONDS_PER_RUN),
                };
                for pair in setting.split_whitespace() {
                    let (name, value) = pair.split_once('=').context("`env` takes NAME=VALUE")?;
                    command.env(name, value);
                }
                let done = command.args(arguments).capture()?;
                let run = format!("{setting} program {}", arguments.join(" ")).trim().to_owned();
                if !done.status.success() {
                    bail!("`{run}` {}\n{}", ending(done.status), head(&done.stderr));
                }
                behaviour.last_stderr = String::from_utf8_lossy(&done.stderr).into_owned();
                behaviour.runs.push((run, done.stdout));
            }
        }
        Ok(behaviour)
    }

    /// Checks optimized IR at both levels, and returns the last standard error at `-O0`.
    fn require_behaviour(&self, ir: &[u8], expected: &Behaviour) -> Result<String> {
        CURRENT.verify(ir).context("BROKEN")?;
        let compare_at = |level: Level| -> Result<String> {
            let executable = self.toolchain.build(ir, level, self.work.path()).context("BROKEN")?;
            let wrong = format!("WRONG at -{level:?}");
            let actual = self.run(&executable).context(wrong.clone())?;
            actual.require_same_as(expected).context(wrong)?;
            Ok(actual.last_stderr)
        };
        let stderr = compare_at(Level::O0)?;
        compare_at(Level::O2)?;
        Ok(stderr)
    }

    /// Builds the source in one command at `-O2`, with all of LLVM's passes.
    fn build_as_a_user(&self, mut compiler: Command) -> Result<PathBuf> {
        let executable = self.work.path().join("program");
        compiler.args(["-O2", "-fopenmp"]).args(&self.cflags).arg(self.path);
        compiler.args(&self.toolchain.link).args(["-lm", "-o"]).arg(&executable);
        compiler.current_dir(&self.work).succeed()?;
        Ok(executable)
    }

    /// LLVM's passes change what some programs do, so the compiler's own result is right too.
    fn require_same_through(
        &self,
        launcher: Command,
        language: Language,
        expected: &Behaviour,
    ) -> Result<()> {
        let actual = self.run(&self.build_as_a_user(launcher).context("BROKEN")?);
        let difference = match &actual {
            Ok(actual) if actual.runs == expected.runs => return Ok(()),
            Ok(actual) => actual.require_same_as(expected),
            Err(failure) => Err(anyhow!("{failure:#}")),
        };
        let alone = self.run(&self.build_as_a_user(language.compiler()).context("SETUP")?);
        let is_the_compilers = match (actual, alone) {
            (Ok(actual), Ok(alone)) => actual.runs == alone.runs,
            (Err(actual), Err(alone)) => actual.to_string() == alone.to_string(),
            _ => false,
        };
        if is_the_compilers { Ok(()) } else { difference.context("WRONG") }
    }

    fn require_gains(&self, ir: &str, stderr: &str) -> Result<()> {
        for (function, most) in header::bounds(&self.text, "calls-after").context("SETUP")? {
            let left = ir_text::count_calls(ir, function);
            ensure!(left <= most, "MISSED: {left} calls of {function} left, at most {most} wanted");
        }
        for (function, most) in header::bounds(&self.text, "executed-after").context("SETUP")? {
            let label = format!("executed {function} ");
            let count = stderr.lines().rev().find_map(|line| line.strip_prefix(&label));
            let count: usize = count.context("SETUP: the call counter did not report")?.parse()?;
            ensure!(count <= most, "MISSED: {function} ran {count} times, at most {most} wanted");
        }
        Ok(())
    }
}
