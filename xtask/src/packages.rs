//! The Debian packages that the tests, the corpus and the benchmarks need.

use std::process::Command;

use anyhow::{Result, bail};

use crate::process::Run;

const PACKAGES: &[&str] = &[
    // The verifier, FileCheck, and what whole programs are built with.
    "llvm-22",
    "llvm-22-tools",
    "clang-22",
    "flang-22",
    "libomp-22-dev",
    "lld-22",
    "g++",
    "pkg-config",
    // Older dialects.
    "llvm-14",
    "clang-14",
    "llvm-16",
    // The feature `llvm-ir`.
    "llvm-19-dev",
    "libpolly-19-dev",
    "libzstd-dev",
    "clang-19",
    // The model `mpi`.
    "mpich",
    "libmpich-dev",
    // The models `tbb` and `fenv` on real libraries.
    "libtbb-dev",
    "libboost-dev",
    // Real builds.
    "clang-16",
    "llvm-19",
    "libclang-rt-22-dev",
    "bsdutils",
    "autoconf",
    "ccache",
    "cmake",
    "gdb",
    "make",
    "meson",
    "ninja-build",
    // The pass plugin.
    "llvm-22-dev",
    "llvm-16-dev",
    "llvm-14-dev",
    "clang-tidy-22",
    "clang-format-22",
    "liboffload-22-dev",
    "clang-tools-22",
    "distcc",
    // Generated programs.
    "csmith",
    "libcsmith-dev",
    // Another compiler's tests.
    "gcc-12-source",
    "xz-utils",
    // The corpus.
    "libeigen3-dev",
];

/// The packages that are not installed, or `None` on a system without dpkg.
fn missing<'a>(packages: &[&'a str]) -> Option<Vec<&'a str>> {
    let mut query = Command::new("dpkg-query");
    query.args(["--show", "--showformat=${db:Status-Status} ${Package}\n"]);
    let listing = query.text().ok()?;
    let installed: Vec<&str> =
        listing.lines().filter_map(|line| line.strip_prefix("installed ")).collect();
    Some(packages.iter().copied().filter(|package| !installed.contains(package)).collect())
}

/// Text that changes when one of the packages does.
pub(crate) fn versions(packages: &[String]) -> Vec<Option<String>> {
    let version = |package| Command::new("dpkg-query").args(["--show", "--"]).arg(package).text();
    packages.iter().map(|package| version(package).ok()).collect()
}

/// Fails, naming the missing packages, unless all are there.
pub(crate) fn require() -> Result<()> {
    require_these(PACKAGES, "cargo xtask test --install")
}

/// Like [`require`], for packages that the command `remedy` installs.
pub(crate) fn require_these(packages: &[&str], remedy: &str) -> Result<()> {
    match missing(packages) {
        None => eprintln!("note: no dpkg here; assuming equivalents of {}", packages.join(" ")),
        Some(missing) if missing.is_empty() => {}
        Some(missing) => bail!(
            "missing Debian packages: {}\nInstall them, or run `{remedy}`.",
            missing.join(" ")
        ),
    }
    Ok(())
}

pub(crate) fn install_missing() -> Result<()> {
    install(PACKAGES)
}

/// Installs those of `packages` that are missing.
pub(crate) fn install(packages: &[&str]) -> Result<()> {
    let missing = missing(packages).unwrap_or_default();
    if missing.is_empty() {
        return Ok(());
    }
    println!("installing {}", missing.join(" "));
    let is_root = Command::new("id").arg("-u").text()?.trim() == "0";
    let apt_get = || {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet"]);
        command
    };
    // One unreachable source fails the update, though the others may have all we need.
    if let Err(error) = apt_get().arg("update").show() {
        eprintln!("warning: the package lists may be stale: {error:#}");
    }
    apt_get().args(["install", "--yes", "--no-install-recommends", "--"]).args(missing).show()
}
