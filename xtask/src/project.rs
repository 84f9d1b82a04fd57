//! Where things are, and file access whose errors name the file.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

/// The top of the workspace.
pub(crate) fn root() -> PathBuf {
    // Cargo's value at run time stays right when a built checkout is moved.
    let mut folder = env::var_os("CARGO_MANIFEST_DIR")
        .map_or_else(|| PathBuf::from(env!("CARGO_MANIFEST_DIR")), PathBuf::from);
    folder.pop();
    folder
}

/// Cargo's target directory, wherever it is configured to be.
pub(crate) fn target_dir() -> Result<PathBuf> {
    let xtask = env::current_exe()?;
    Ok(xtask.ancestors().nth(2).context("xtask is not in a target directory")?.to_owned())
}

/// The cargo that started us, ready to work on the workspace.
pub(crate) fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(root());
    cargo
}

/// Cargo for a crate outside the workspace. With the workspace's versions, profile and target
/// directory, it reuses the dependencies that are already built.
pub(crate) fn cargo_outside(folder: &Path) -> Result<Command> {
    let lock = read(&root().join("Cargo.lock"))?;
    write(&folder.join("Cargo.lock"), lock)?;
    let mut cargo = cargo();
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", target_dir()?);
    cargo.arg("--config=profile.dev.debug=false");
    Ok(cargo)
}

/// A path for people to read: relative to the workspace when it is inside.
pub(crate) fn short_name(path: &Path) -> String {
    path.strip_prefix(root()).unwrap_or(path).display().to_string()
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a file that need not be valid UTF-8, as IR need not.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8(read(path)?)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a file that later runs trust, so that an interrupted run leaves no half of it.
pub(crate) fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let partial = path.with_extension(format!("part{}", std::process::id()));
    write(&partial, contents)?;
    Ok(fs::rename(partial, path)?)
}

/// Every file at or under `path`, in a fixed order.
pub(crate) fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}
