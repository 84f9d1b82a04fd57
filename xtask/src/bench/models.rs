//! Run time of the loops in `benches/models`, which use real libraries under the shipped models.
//!
//! Each prints what a [kernel](super::kernels) does, and names its model and its flags in comments.

use std::process::Command;

use anyhow::{Result, ensure};

use super::kernels::{Timing, time};
use super::{Bench, table};
use crate::llvm::CURRENT;
use crate::native::Language;
use crate::project;

pub(super) fn print(bench: &Bench) -> Result<()> {
    let columns =
        ["Program", "model", "`clang -O2`", "through `attributor cc`", "speedup", "same checksum"];
    table::start("Models", "CPU milliseconds in the hot loop.", &columns);
    for source in project::files_under(&project::root().join("benches/models"))? {
        let text: String = project::read_text(&source)?;
        let header =
            |key: &str| text.lines().find_map(|it| it.strip_prefix(key)).unwrap_or_default().trim();
        let model: &str = header("// model:");
        let run = |mut compiler: Command| {
            compiler.arg("-Wl,--no-as-needed").args(header("// cflags:").split_whitespace());
            time(bench, &mut compiler, &source)
        };
        let plain: Timing = run(CURRENT.tool("clang++"))?;
        let ours: Timing = run(bench.optimizer.launcher(&["--model", model], Language::Cxx))?;
        let mut cells = vec![
            source.file_stem().unwrap_or_default().display().to_string(),
            format!("`{model}`"),
        ];
        cells.extend(
            [plain.milliseconds, ours.milliseconds, plain.milliseconds / ours.milliseconds]
                .map(|it| format!("{it:.1}")),
        );
        cells.push(table::yes_or_no(plain.checksum == ours.checksum));
        table::row(&cells);
        ensure!(plain.checksum == ours.checksum, "a checksum differs");
    }
    Ok(())
}
