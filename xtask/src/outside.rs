//! Checks of the libraries as others see them: the examples, and the crates as packages.

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::process::{Run, tool};
use crate::project::{self, files_under};
use crate::report::require_same;

/// The crates that must be usable without the rest.
const LEAN_CRATES: [&str; 3] = ["attributor-ir", "attributor-core", "attributor-aa"];
/// Parts of the names of what they must not pull in.
const HEAVY_CRATES: [&str; 4] = ["openmp", "driver", "clap", "llvm"];

/// Builds each crate under `examples`, and requires that it prints `expected.txt` for `input.ll`.
pub(crate) fn examples() -> Result<ExitCode> {
    let mut checked = 0;
    for entry in
        walkdir::WalkDir::new(project::root().join("examples")).max_depth(1).sort_by_file_name()
    {
        let folder = entry?.into_path();
        if folder.join("Cargo.toml").is_file() {
            let name = project::short_name(&folder);
            example(&folder).with_context(|| name.clone())?;
            println!("ok {name}");
            checked += 1;
        }
    }
    ensure!(checked > 0, "found no examples");
    Ok(ExitCode::SUCCESS)
}

fn example(folder: &Path) -> Result<()> {
    let mut run = cargo_outside(folder)?;
    run.args(["run", "--quiet", "--", "input.ll"]);
    require_same(&project::read(&folder.join("expected.txt"))?, &run.succeed()?.stdout)?;

    let mut sources = files_under(&folder.join("src"))?;
    sources.retain(|file| project::has_extension(file, "rs"));
    tool("rustfmt").args(["--check", "--edition=2024"]).args(sources).show()
}

/// Requires that the lower crates are lean, and that every crate builds from its package.
pub(crate) fn crates() -> Result<ExitCode> {
    for name in LEAN_CRATES {
        let mut tree = project::cargo();
        tree.args(["tree", "--locked", "--edges=no-dev", "--prefix=none", "--package", name]);
        for dependency in tree.text()?.lines().filter_map(|line| line.split(' ').next()) {
            let is_heavy = HEAVY_CRATES.iter().any(|part| dependency.contains(part));
            ensure!(!is_heavy, "{name} depends on {dependency}");
        }
        println!("ok dependencies of {name}");
    }
    let mut package = project::cargo();
    package.args(["package", "--locked", "--allow-dirty", "--workspace", "--exclude=xtask"]);
    package.arg("--no-verify").show()?;
    check_packages()?;
    Ok(ExitCode::SUCCESS)
}

/// Compiles the packages against each other. Cargo's own verification does that too, but it caches
/// them by version, so after any change to an API it fails on a stale copy.
fn check_packages() -> Result<()> {
    let (target, unpacked) = (project::target_dir()?, TempDir::new()?);
    let mut manifest = "[workspace]\nresolver = '3'\nmembers = ['attributor-*']\n".to_owned();
    manifest += "[patch.crates-io]\n";
    for name in LEAN_CRATES.iter().chain(&["attributor-openmp", "attributor-driver"]) {
        let folder = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        let mut tar = tool("tar");
        // Without `--touch`, all files have one old date and cargo takes them for unchanged.
        tar.args(["--extract", "--touch", "--file"])
            .arg(target.join(format!("package/{folder}.crate")));
        tar.current_dir(&unpacked).succeed()?;
        manifest += &format!("{name}.path = '{folder}'\n");
    }
    project::write(&unpacked.path().join("Cargo.toml"), manifest)?;
    cargo_outside(unpacked.path())?.args(["check", "--quiet"]).show()
}

/// Cargo for a crate outside the workspace. With the workspace's versions, profile and target
/// directory, it reuses the dependencies that are already built.
fn cargo_outside(folder: &Path) -> Result<Command> {
    let lock = project::read(&project::root().join("Cargo.lock"))?;
    project::write(&folder.join("Cargo.lock"), lock)?;
    let mut cargo = project::cargo();
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", project::target_dir()?);
    cargo.arg("--config=profile.dev.debug=false");
    Ok(cargo)
}
