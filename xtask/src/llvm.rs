//! LLVM's own tools, as judges of the optimizer's output.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process::{Run, head, tool};

/// A major version of LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Llvm(pub(crate) u32);

/// The version that judges everything but older dialects.
pub(crate) const CURRENT: Llvm = Llvm(22);
/// The oldest dialect that the reader supports.
pub(crate) const OLDEST: Llvm = Llvm(14);

impl Llvm {
    /// The name that Debian gives to one of this version's tools.
    pub(crate) fn name_of(self, tool: &str) -> String {
        format!("{tool}-{}", self.0)
    }

    pub(crate) fn tool(self, name: &str) -> Command {
        tool(self.name_of(name))
    }

    /// The folder with this version's tools under their plain names.
    pub(crate) fn bin_dir(self) -> Result<PathBuf> {
        let folder = self.tool("llvm-config").arg("--bindir").text();
        Ok(folder.context("LLVM is missing: run `cargo xtask test --install`")?.trim().into())
    }

    /// Runs `opt -S` with a pass pipeline.
    pub(crate) fn run_passes(self, passes: &str, ir: &[u8]) -> Result<Vec<u8>> {
        let mut opt = self.tool("opt");
        Ok(opt.arg("-S").arg(format!("-passes={passes}")).succeed_with_input(ir)?.stdout)
    }

    /// Fails unless the verifier accepts all of `ir`, debug information included.
    pub(crate) fn verify(self, ir: &[u8]) -> Result<()> {
        let messages = self.verify_code(ir)?;
        ensure!(!drops_debug_info(&messages), "invalid debug information\n{}", head(&messages));
        Ok(())
    }

    /// Fails unless the verifier accepts the code in `ir`, and returns its warnings.
    pub(crate) fn verify_code(self, ir: &[u8]) -> Result<Vec<u8>> {
        let mut opt = self.tool("opt");
        let done = opt.args(["-passes=verify", "-disable-output"]).succeed_with_input(ir);
        Ok(done.context("LLVM's verifier rejects the output")?.stderr)
    }
}

/// Whether `opt` says that it threw away broken debug information, after which it exits with 0.
pub(crate) fn drops_debug_info(messages: &[u8]) -> bool {
    String::from_utf8_lossy(messages).contains("ignoring invalid debug info")
}
