//! Run time of the hot loops in `benches/kernels`.
//!
//! Each prints `checksum X cpu T ms`, and with `-DBY_HAND` is optimized as a programmer would.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::{Bench, table};
use crate::llvm::CURRENT;
use crate::process::{Run, SHORT_LIMIT, tool};
use crate::{native, project};

pub(super) struct Timing {
    pub(super) checksum: String,
    pub(super) milliseconds: f64,
}

pub(super) fn print(bench: &Bench) -> Result<()> {
    let caption = format!(
        "CPU milliseconds in the hot loop, on 2 threads. Ours runs between \
         `clang-{0} -O2 -Xclang -disable-llvm-passes` and `clang-{0} -O2`.",
        CURRENT.0
    );
    let columns = [
        "Kernel",
        "`clang -O2`",
        "with ours",
        "`gcc -O2`",
        "`-DBY_HAND`",
        "speedup",
        "same checksum",
    ];
    table::start("Kernels", &caption, &columns);
    let mut all_agree = true;
    for source in project::files_under(&project::root().join("benches/kernels"))? {
        let clang = || CURRENT.tool("clang");
        let (ir, optimized) = (bench.scratch("kernel.ll"), bench.scratch("optimized.ll"));
        let mut front_end = clang();
        front_end.args(["-O2", "-fopenmp", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"]);
        front_end.arg(&source).arg("-o").arg(&ir).succeed()?;
        project::write(&optimized, bench.optimizer.optimize(&ir)?)?;

        let timings = [
            time(bench, &mut clang(), &source)?,
            time(bench, &mut clang(), &optimized)?,
            time(bench, &mut tool("gcc"), &source)?,
            time(bench, clang().arg("-DBY_HAND"), &source)?,
        ];
        let [plain, ours, ..] = &timings;
        let agree = timings.iter().all(|timing| timing.checksum == plain.checksum);
        all_agree &= agree;
        let mut cells = vec![source.file_stem().unwrap_or_default().display().to_string()];
        cells.extend(timings.iter().map(|timing| format!("{:.1}", timing.milliseconds)));
        cells.push(format!("{:.1}", plain.milliseconds / ours.milliseconds));
        cells.push(table::yes_or_no(agree));
        table::row(&cells);
    }
    ensure!(all_agree, "a checksum differs");
    Ok(())
}

/// Builds `input` at `-O2`, and returns its best run.
pub(super) fn time(bench: &Bench, compiler: &mut Command, input: &Path) -> Result<Timing> {
    let program = bench.scratch("kernel");
    compiler.args(["-w", "-O2", "-fopenmp"]).arg(input).arg("-o").arg(&program).succeed()?;
    let mut best = run(&program)?;
    for _ in 1..bench.runs() {
        let next = run(&program)?;
        ensure!(next.checksum == best.checksum, "the checksum varies from run to run");
        best.milliseconds = best.milliseconds.min(next.milliseconds);
    }
    Ok(best)
}

fn run(program: &Path) -> Result<Timing> {
    let printed = native::launch(program, SHORT_LIMIT).env("OMP_NUM_THREADS", "2").text()?;
    let words: Vec<&str> = printed.split_whitespace().collect();
    let ["checksum", checksum, "cpu", milliseconds, "ms"] = words[..] else {
        bail!("a kernel printed `{printed}`");
    };
    Ok(Timing { checksum: checksum.to_owned(), milliseconds: milliseconds.parse()? })
}
