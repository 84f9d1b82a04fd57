//! `cargo xtask cross-check`: our reader against LLVM's, through the `llvm-ir` crate.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::recipe::{self, Sources};
use crate::llvm::Llvm;
use crate::process::Run;
use crate::project;

/// The newest version that `llvm-ir` reads.
const LLVM_IR: Llvm = Llvm(19);

pub(crate) fn run() -> Result<ExitCode> {
    let corpus = project::target_dir()?.join("corpus");
    fs::create_dir_all(&corpus)?;
    let make = |name: &str, compile: &dyn Fn() -> Result<Vec<u8>>| -> Result<PathBuf> {
        let path = corpus.join(name);
        if !path.is_file() {
            project::write_atomically(&path, LLVM_IR.run_passes("sroa", &compile()?)?)?;
        }
        Ok(path)
    };
    let (lua, cxx) = rayon::join(
        || make("lua_llvm19.ll", &|| Sources::fetch(&corpus.join("sources"))?.lua(LLVM_IR)),
        || make("gnu_parallel_llvm19.ll", &|| recipe::gnu_parallel(LLVM_IR)),
    );
    let mut check = project::cargo();
    check.args(["run", "--locked", "--quiet", "--package=attributor-ir", "--features=llvm-ir"]);
    check.args(["--example=cross_check", "--"]).args([lua?, cxx?]).show()?;
    Ok(ExitCode::SUCCESS)
}
