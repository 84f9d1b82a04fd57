//! `cargo xtask crates`: what each crate depends on, and whether it builds from its package.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::llvm::CURRENT;
use crate::optimizer::Stats;
use crate::process::{Run, tool};
use crate::project::{self, cargo_outside};

/// The crates that must be usable without the rest.
const LEAN_CRATES: [&str; 3] = ["attributor-ir", "attributor-core", "attributor-aa"];
/// Parts of the names of what they must not pull in.
const HEAVY_CRATES: [&str; 4] = ["openmp", "driver", "clap", "llvm"];
/// The driver as a library, without the command line.
const PIPELINE_ALONE: [&str; 3] = ["--package", "attributor-driver", "--no-default-features"];

/// Requires that the lower crates are lean, and that every crate builds from its package.
pub(crate) fn run() -> Result<ExitCode> {
    for name in LEAN_CRATES {
        require_without(&["--package", name], &HEAVY_CRATES)?;
        println!("ok dependencies of {name}");
    }
    require_without(&PIPELINE_ALONE, &["clap", "llvm"])?;
    let mut lint = project::cargo();
    lint.args(["clippy", "--locked", "--quiet"]).args(PIPELINE_ALONE);
    lint.args(["--", "--deny", "warnings"]).show()?;
    println!("ok attributor-driver without `cli`");

    let mut package = project::cargo();
    package.args(["package", "--locked", "--allow-dirty", "--workspace", "--exclude=xtask"]);
    package.arg("--no-verify").show()?;
    check_packages()?;
    Ok(ExitCode::SUCCESS)
}

/// Requires that no dependency of what `selection` builds has one of `parts` in its name.
fn require_without(selection: &[&str], parts: &[&str]) -> Result<()> {
    let mut tree = project::cargo();
    tree.args(["tree", "--locked", "--edges=no-dev", "--prefix=none"]).args(selection);
    for dependency in tree.text()?.lines().filter_map(|line| line.split(' ').next()) {
        let is_heavy = parts.iter().any(|part| dependency.contains(part));
        ensure!(!is_heavy, "`{}` depends on {dependency}", selection.join(" "));
    }
    Ok(())
}

/// Installs the command from the packages. Cargo's own verification compiles them too, but it caches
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
    let installed = TempDir::new()?;
    let mut install = cargo_outside(unpacked.path())?;
    install.args(["install", "--quiet", "--debug", "--offline", "--root"]).arg(installed.path());
    install.args(["--path", concat!("attributor-driver-", env!("CARGO_PKG_VERSION"))]).show()?;
    drop(unpacked);
    check_plugin(installed.path())
}

/// Requires that the command installed under `root` makes a plugin without its sources at hand.
fn check_plugin(root: &Path) -> Result<()> {
    let clang = CURRENT.name_of("clang");
    let mut make = tool(root.join("bin/attributor"));
    make.args(["pass-plugin", "--strict", "--stats", &clang]).env("XDG_CACHE_HOME", root);
    let flag = format!("-fpass-plugin={}", make.text()?.trim_end());
    project::write(&root.join("a.c"), "int f(int a) { return (a & 3) > 3; }")?;
    let compiled = tool(clang).args(["-O2", "-c", "a.c", &flag]).current_dir(root).succeed()?;
    ensure!(Stats::parse(&compiled.stderr).total("rewrites") > 0, "the plugin rewrote nothing");
    println!("ok pass-plugin, installed from the packages");
    Ok(())
}
