//! Making a failure easy to understand: the rewrite that causes it, and a smaller input.

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use super::campaign::Failure;
use super::case::{Case, Fault, Tools, Verdict};
use crate::llvm::CURRENT;
use crate::optimizer::Choice;
use crate::process::{Run, TIMED_OUT, ending, limited};
use crate::project;

/// More rewrites than any generated program gets.
const MOST_REWRITES: u64 = 1 << 16;

/// The passes of llvm-reduce, with those that remove most first. Its own order spends minutes on
/// attributes and metadata, and on functions that cannot go until their calls have. `ir-passes`
/// deletes all unused functions in one try.
const REDUCTIONS: &str = "strip-debug-info,basic-blocks,ir-passes,instructions,ir-passes,\
    simplify-conditionals-true,simplify-conditionals-false,invokes,unreachable-basic-blocks,\
    simplify-cfg,functions,aliases,global-variables,arguments,metadata,named-metadata";

#[derive(clap::Args)]
pub(crate) struct Replay {
    /// The folder of a saved failure
    folder: PathBuf,
    /// Try this module instead of the folder's input.ll
    module: Option<PathBuf>,
    /// Succeed only on this kind of failure, as llvm-reduce wants of its test
    #[arg(long, value_name = "FAULT")]
    expect: Option<Fault>,
    /// Copy the module here if it fails as expected
    #[arg(long, value_name = "FILE", requires = "expect")]
    keep: Option<PathBuf>,
    #[command(flatten)]
    optimizer: Choice,
}

pub(crate) fn replay(options: &Replay) -> Result<ExitCode> {
    let mut case = Case::load(&options.folder)?;
    if let Some(module) = &options.module {
        case.ir = project::read_text(module)?;
        // The launcher would build the source in the module's place.
        case.source.clear();
    }
    let verdict = case.judge(&super::tools(&options.optimizer)?)?;
    println!("{verdict}");
    let as_expected = match verdict {
        Verdict::Passed => options.expect.is_none(),
        Verdict::Unusable(_) => false,
        Verdict::Failed(fault, _) => options.expect == Some(fault),
    };
    if as_expected && let Some(file) = &options.keep {
        project::write_atomically(file, &case.ir)?;
    }
    Ok(if as_expected { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Finds the first rewrite with which the case fails, and saves the IR on both sides of it.
pub(super) fn bisect(failure: &Failure, tools: &Tools, folder: &Path) -> Result<String> {
    let limited = |rewrites: u64| failure.case.with_flags(&["--bisect", &rewrites.to_string()]);
    let fails = |rewrites| -> Result<bool> {
        Ok(matches!(limited(rewrites).judge(tools)?, Verdict::Failed(..)))
    };
    if fails(0)? {
        return Ok("it fails with no rewrite at all".to_owned());
    }
    let (mut good, mut bad) = (0, 64);
    while !fails(bad)? {
        if bad >= MOST_REWRITES {
            return Ok("it does not fail under --bisect".to_owned());
        }
        (good, bad) = (bad, bad * 4);
    }
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        if fails(middle)? { bad = middle } else { good = middle }
    }
    for (name, rewrites) in [("good.ll", good), ("bad.ll", bad)] {
        if let Ok(optimized) =
            limited(rewrites).with_flags(&["--reprint"]).optimize(&tools.optimizer)
        {
            project::write(&folder.join(name), optimized.ir)?;
        }
    }
    Ok(format!("it first fails with --bisect {bad}: compare good.ll and bad.ll"))
}

/// Leaves in `reduced.ll` the smallest failing input that llvm-reduce finds in the time given.
pub(super) fn reduce(fault: Fault, tools: &Tools, folder: &Path, seconds: u32) -> Result<String> {
    let mut reducer = limited(CURRENT.bin_dir()?.join("llvm-reduce"), seconds);
    // llvm-reduce writes its result only when a pass ends, so the test keeps each success instead.
    reducer.current_dir(folder).args(["input.ll", "-o", "-", "--test"]);
    reducer.arg(env::current_exe()?).arg(format!("--delta-passes={REDUCTIONS}"));
    reducer.arg("--ir-passes=globaldce");
    let fault = format!("--expect={fault:?}").to_lowercase();
    let optimizer = format!("--attributor={}", tools.optimizer.path.display());
    for word in ["fuzz-replay", &fault, "--keep=reduced.ll", &optimizer, "."] {
        reducer.arg(format!("--test-arg={word}"));
    }
    // Running out of time is the usual end, and the best input so far is on disk by then.
    let done = reducer.capture()?;
    project::write(&folder.join("reduce.log"), &done.stderr)?;
    if !matches!(done.status.code(), Some(0 | TIMED_OUT)) {
        return Ok(format!("llvm-reduce {}: see reduce.log", ending(done.status)));
    }
    let instructions = |name: &str| -> Result<usize> {
        let text = project::read_text(&folder.join(name))?;
        Ok(text.lines().filter(|line| line.starts_with("  ")).count())
    };
    Ok(match instructions("reduced.ll") {
        Ok(left) => format!("reduced.ll has {left} of {} lines of code", instructions("input.ll")?),
        Err(_) => "llvm-reduce ran out of time in its first try".to_owned(),
    })
}
