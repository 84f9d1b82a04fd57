//! Building programs as a user does: each on its own, at `-O2`, with all of LLVM's passes.

use std::path::Path;

use anyhow::Result;

use super::case::Case;
use super::execute::{Executable, Harness, rename};
use crate::native::Language;
use crate::optimizer::Optimizer;
use crate::process::Run;
use crate::project;

/// Builds with the optimizer, or without one by the compiler alone.
pub(super) fn build(
    harness: &Harness,
    cases: &[&Case],
    optimizer: Option<&Optimizer>,
) -> Result<Executable> {
    let others: Vec<&str> = cases.iter().map(|case| case.other.as_str()).collect();
    harness.build_each(&others, |unit, object| compile(cases[unit], optimizer, unit, object))
}

fn compile(case: &Case, optimizer: Option<&Optimizer>, unit: usize, object: &Path) -> Result<()> {
    let (mut compiler, text) = match optimizer {
        Some(optimizer) if !case.source.is_empty() => {
            (optimizer.launcher(&case.flags, Language::C), case.source.clone())
        }
        None if !case.source.is_empty() => (Language::C.compiler(), case.source.clone()),
        // The launcher takes no IR, so these take the two steps that follow its front end.
        Some(optimizer) => {
            (Language::C.compiler(), String::from_utf8(case.optimize(optimizer)?.ir)?)
        }
        None => (Language::C.compiler(), case.ir.clone()),
    };
    if case.source.is_empty() {
        compiler.args(["-fPIC", "-x", "ir"]);
    } else {
        compiler.args(case.cflags.iter().map(|flag| rename(flag, unit)));
    }
    let input = object.with_extension("txt");
    project::write(&input, rename(&text, unit))?;
    compiler.args(["-O2", "-w", "-c"]).arg(input).arg("-o").arg(object).succeed().map(drop)
}
