//! `cargo xtask lint-shim`: the C++ of the pass plugin, held to the settings in its folder.

use std::process::ExitCode;

use anyhow::Result;

use crate::llvm::CURRENT;
use crate::process::{Run, tool};
use crate::project;

pub(crate) fn lint() -> Result<ExitCode> {
    let shim = project::root().join("driver/src/plugin/shim.cpp");
    tool(CURRENT.name_of("clang-format")).args(["--dry-run", "--Werror"]).arg(&shim).show()?;
    let headers = tool(CURRENT.name_of("llvm-config")).arg("--includedir").text()?;
    let mut tidy = tool(CURRENT.name_of("clang-tidy"));
    tidy.arg("--quiet").arg(&shim).args([
        "--",
        "-std=c++17",
        "-fno-exceptions",
        "-Wall",
        "-Wextra",
    ]);
    tidy.args(["-isystem", headers.trim_end()]).show()?;
    Ok(ExitCode::SUCCESS)
}
