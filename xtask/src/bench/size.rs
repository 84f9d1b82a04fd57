//! Machine code size. Private copies of C++ inline functions could make it grow.

use anyhow::Result;

use super::{Bench, table};
use crate::corpus::Module;
use crate::llvm::CURRENT;
use crate::process::Run;
use crate::project;

pub(super) fn print(bench: &Bench) -> Result<()> {
    let modules = bench.modules(&[Module::Eigen, Module::GnuParallel])?;
    let caption = format!("Bytes in the text sections after `clang-{} -O2`.", CURRENT.0);
    table::start("Code size", &caption, &["Module", "clang alone", "with ours", "ratio"]);
    for module in modules {
        let path = bench.corpus.path(module);
        let before = text_bytes(bench, &project::read(&path)?)?;
        let after = text_bytes(bench, &bench.optimizer.optimize(&path)?)?;
        let ratio = table::ratio(Some(after as f64 / before as f64));
        table::row(&[module.to_string(), before.to_string(), after.to_string(), ratio]);
    }
    Ok(())
}

fn text_bytes(bench: &Bench, ir: &[u8]) -> Result<u64> {
    let object = bench.scratch("size.o");
    let mut clang = CURRENT.tool("clang");
    clang.args(["-w", "-O2", "-c", "-x", "ir", "-", "-o"]).arg(&object).succeed_with_input(ir)?;
    let sections = CURRENT.tool("llvm-size").arg("--format=sysv").arg(object).text()?;
    let size = |line: &str| line.split_whitespace().nth(1)?.parse::<u64>().ok();
    Ok(sections.lines().filter(|line| line.starts_with(".text")).filter_map(size).sum())
}
