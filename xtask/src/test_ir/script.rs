//! Cases that take several commands, written as Bash scripts.

use std::path::Path;

use anyhow::{Result, bail};
use tempfile::TempDir;

use crate::native::launch;
use crate::optimizer::Optimizer;
use crate::process::{Run, SHORT_LIMIT, ending, head};

/// The status with which a script says that it could not set itself up.
const NOT_SET_UP: i32 = 2;

pub(super) fn check(optimizer: &Optimizer, script: &Path) -> Result<()> {
    let work = TempDir::new()?;
    let mut bash = launch(Path::new("bash"), SHORT_LIMIT);
    bash.arg(script).current_dir(&work);
    let done = bash.env("ATTRIBUTOR", &optimizer.path).env_remove("ATTRIBUTOR_FLAGS").capture()?;
    let name = script.file_name().unwrap_or_default().to_string_lossy();
    let kind = match done.status.code() {
        Some(0) => return Ok(()),
        Some(NOT_SET_UP) => "SETUP",
        _ if name.starts_with("gain_") => "MISSED",
        _ => "WRONG",
    };
    let messages = head(&[done.stdout, done.stderr].concat());
    bail!("{kind}: the script {}\n{messages}", ending(done.status))
}
