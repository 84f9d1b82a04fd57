//! Whole programs, run before and after optimizing.
//!
//! A failure is of one of four kinds. `WRONG`: the behaviour changed. `BROKEN`: the optimizer failed
//! or wrote invalid IR. `MISSED`: a promised gain is absent. `SETUP`: the test itself is at fault.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tempfile::TempDir;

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
        let inputs = program.inputs().context("SETUP")?;
        let original = &inputs[0].1;
        let expected = program.behaviour(original, Level::O0).context("SETUP")?;
        // Different modes often give the same output, and building it is most of the cost.
        let mut known_good = HashMap::from([(original.clone(), expected.last_stderr.clone())]);

        let mut check_mode = |input: &Path, extra_flags: &str| -> Result<()> {
            let flags = program.flags(extra_flags).context("SETUP")?;
            let output = self.optimizer.run(input, &flags).context("BROKEN")?.ir;
            let text = String::from_utf8_lossy(&output).into_owned();
            let stderr = match known_good.entry(output) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    let stderr = program.require_behaviour(entry.key(), &expected)?;
                    entry.insert(stderr)
                }
            };
            program.require_gains(&text, stderr)
        };
        let mut results = Vec::new();
        for (form, ir) in &inputs {
            let input = program.work.path().join("input.ll");
            project::write(&input, ir)?;
            for extra_flags in std::iter::once("").chain(program.header("also-with")) {
                let mode = format!("{form} {extra_flags}").trim_end().to_owned();
                results.push(check_mode(&input, extra_flags).context(mode));
            }
        }
        all_of(results)
    }
}

pub(super) fn has_case_line(text: &str) -> bool {
    header(text, "case").next().is_some()
}

/// The values of the comment lines `key: value`.
fn header<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| {
        let comment = ["// ", "; ", "! "].iter().find_map(|mark| line.strip_prefix(mark))?;
        Some(comment.strip_prefix(key)?.strip_prefix(": ")?.trim())
    })
}

/// The bounds `key: FUNCTION <= N`.
fn bounds<'a>(text: &'a str, key: &'a str) -> Result<Vec<(&'a str, usize)>> {
    let bound = |line: &'a str| {
        let (function, most) = line.split_once("<=")?;
        Some((function.trim(), most.trim().parse().ok()?))
    };
    header(text, key)
        .map(|line| bound(line).with_context(|| format!("`{key}: {line}` is not `NAME <= N`")))
        .collect()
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
    toolchain: Toolchain,
    work: TempDir,
}

/// What a program did, in runs that all succeeded.
struct Behaviour {
    /// A description of each run, and what it printed.
    runs: Vec<(String, Vec<u8>)>,
    last_stderr: String,
}

impl<'a> Program<'a> {
    /// Builds what the program links with.
    fn prepare(path: &'a Path, support: &Path) -> Result<Self> {
        let (text, work) = (project::read_text(path)?, TempDir::new()?);
        let mut link: Vec<OsString> = Vec::new();
        for name in header(&text, "link") {
            link.push(compile_unseen(&path.with_file_name(name), work.path())?.into());
        }
        for (function, _) in bounds(&text, "executed-after")? {
            let counter = work.path().join(format!("count_{function}.c"));
            project::write(&counter, COUNTER.replace("NAME", function))?;
            link.push(compile_unseen(&counter, work.path())?.into());
            link.push(format!("-Wl,--wrap={function}").into());
        }
        link.push(support.into());
        for package in header(&text, "package") {
            // The other flags of a package can be ones that only gcc takes.
            let flags = native::package_flags("--libs", package)?.into_iter();
            let libraries = flags.filter(|flag| flag.starts_with("-l") || flag.starts_with("-L"));
            link.extend(libraries.map(OsString::from));
        }
        let language = Language::of_source(path);
        let toolchain =
            Toolchain { llvm: CURRENT, language: language.unwrap_or(Language::C), link };
        Ok(Self { path, text, language, toolchain, work })
    }

    fn header(&self, key: &'static str) -> impl Iterator<Item = &str> {
        header(&self.text, key)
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
        for package in self.header("package") {
            compiler.args(native::package_flags("--cflags", package)?);
        }
        // Flang leaves `.mod` files in its working directory.
        compiler.args(["-fopenmp", "-o", "-"]).arg(self.path).current_dir(self.work.path());
        let raw = compiler.succeed()?.stdout;
        let promoted = CURRENT.run_passes("sroa", &raw)?;
        Ok(vec![("without SROA", raw), ("after SROA", promoted)])
    }

    fn flags(&self, extra: &str) -> Result<Vec<String>> {
        let here = self.path.parent().unwrap_or(self.path).to_string_lossy();
        let mut flags = Vec::new();
        for line in self.header("flags").chain([extra]) {
            flags
                .extend(shell_words::split(line)?.iter().map(|flag| flag.replace("{here}", &here)));
        }
        Ok(flags)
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
            for ((run, expected), (_, actual)) in expected.runs.iter().zip(&actual.runs) {
                require_same(expected, actual).with_context(|| format!("{wrong}: `{run}`"))?;
            }
            Ok(actual.last_stderr)
        };
        let stderr = compare_at(Level::O0)?;
        compare_at(Level::O2)?;
        Ok(stderr)
    }

    fn require_gains(&self, ir: &str, stderr: &str) -> Result<()> {
        for (function, most) in bounds(&self.text, "calls-after").context("SETUP")? {
            let left = ir_text::count_calls(ir, function);
            ensure!(left <= most, "MISSED: {left} calls of {function} left, at most {most} wanted");
        }
        for (function, most) in bounds(&self.text, "executed-after").context("SETUP")? {
            let label = format!("executed {function} ");
            let count = stderr.lines().rev().find_map(|line| line.strip_prefix(&label));
            let count: usize = count.context("SETUP: the call counter did not report")?.parse()?;
            ensure!(count <= most, "MISSED: {function} ran {count} times, at most {most} wanted");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_are_read_in_each_comment_style() {
        let text = "// calls-after: f <= 0\n; calls-after: g <= 2\n! calls-after: h_ <= 1\n";
        assert_eq!(bounds(text, "calls-after").unwrap(), [("f", 0), ("g", 2), ("h_", 1)]);
    }

    #[test]
    fn a_malformed_bound_is_an_error() {
        assert!(bounds("; calls-after: f < 1\n", "calls-after").is_err());
    }
}
