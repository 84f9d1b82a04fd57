//! What must hold for any `.ll` file at all, whatever it was written to test.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::llvm::{CURRENT, drops_debug_info};
use crate::optimizer::{Optimizer, ended_in_order};
use crate::process::{Run, ending, head};
use crate::project;
use crate::report::{all_of, require_same};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const COPY: &[&str] = &["--passes", "none"];
const REPRINT: &[&str] = &["--passes", "none", "--reprint"];
const OPTIMIZE: &[&str] = &["--stats"];

pub(super) fn check(optimizer: &Optimizer, path: &Path) -> Result<()> {
    let bytes = project::read(path)?;
    let input = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes);
    let reference = CURRENT.tool("opt").arg("-S").capture_with_input(input)?;
    if !reference.status.success() {
        return all_of([COPY, REPRINT, OPTIMIZE].map(|flags| survives(optimizer, path, flags)));
    }

    let copy = || require_same(input, &optimizer.run(path, COPY)?.ir);
    let reprint = || {
        let ir = optimizer.run(path, REPRINT)?.ir;
        let normalized = CURRENT.tool("opt").arg("-S").succeed_with_input(&ir)?;
        require_same(&reference.stdout, &normalized.stdout)
    };
    let optimize = || {
        let optimized = optimizer.run(path, OPTIMIZE)?;
        if drops_debug_info(&reference.stderr) {
            CURRENT.verify_code(&optimized.ir)?;
        } else if optimized.ir != input {
            CURRENT.verify(&optimized.ir)?;
        }
        optimized.stats.require_no_opaque_function()
    };
    all_of([
        copy().context("--passes none"),
        reprint().context("--passes none --reprint, then opt -S"),
        optimize().context("optimizing"),
    ])
}

/// Input that LLVM rejects may be rejected or accepted, but must not crash or hang us.
fn survives(optimizer: &Optimizer, path: &Path, flags: &[&str]) -> Result<()> {
    let done = optimizer.command().args(flags).arg(path).capture()?;
    ensure!(
        ended_in_order(done.status),
        "attributor {} {}\n{}",
        flags.join(" "),
        ending(done.status),
        head(&done.stderr)
    );
    Ok(())
}
