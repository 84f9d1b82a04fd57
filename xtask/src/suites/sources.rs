//! GCC's tests, as Debian's `gcc-12-source` has them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::tcl;
use crate::native::Language;
use crate::process::{Run, tool};
use crate::project::{self, files_under, has_extension};

const PACKAGE_FOLDER: &str = "/usr/src/gcc-12";
const GOMP_TESTS: &str = "libgomp/testsuite";
const GCC_TESTS: &str = "gcc/testsuite";
/// The folders of [`GCC_TESTS`] that hold our tests, and the files that those include.
const GCC_FOLDERS: [&str; 4] = ["gcc.c-torture/execute", "g++.dg", "gcc.dg", "c-c++-common"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Suite {
    GompC,
    GompCxx,
    Torture,
    Cxx,
}

pub(super) struct Test {
    pub(super) suite: Suite,
    /// Its path from the `testsuite` folder.
    pub(super) name: String,
    pub(super) path: PathBuf,
}

impl Suite {
    pub(super) const ALL: [Self; 4] = [Self::GompC, Self::GompCxx, Self::Torture, Self::Cxx];

    pub(super) fn name(self) -> &'static str {
        self.folders().1[0]
    }

    pub(super) fn language(self) -> Language {
        match self {
            Self::GompC | Self::Torture => Language::C,
            Self::GompCxx | Self::Cxx => Language::Cxx,
        }
    }

    fn folders(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::GompC => (GOMP_TESTS, &["libgomp.c", "libgomp.c-c++-common"]),
            Self::GompCxx => (GOMP_TESTS, &["libgomp.c++"]),
            Self::Torture => (GCC_TESTS, &["gcc.c-torture/execute"]),
            Self::Cxx => (GCC_TESTS, &["g++.dg"]),
        }
    }

    fn has(self, path: &Path) -> Result<bool> {
        let extension = if self.language() == Language::C { "c" } else { "C" };
        if !has_extension(path, extension) {
            return Ok(false);
        }
        let name = path.to_string_lossy();
        Ok(match self {
            Self::GompC | Self::GompCxx => true,
            Self::Torture => !name.ends_with("-lib.c") && !name.contains("/builtins/lib/"),
            Self::Cxx => tcl::directives(&project::read_text(path)?)
                .any(|words| words.starts_with(&["dg-do", "run"])),
        })
    }
}

/// Every test, in a fixed order. The first call unpacks them under `folder`.
pub(super) fn tests(folder: &Path) -> Result<Vec<Test>> {
    let unpacked = unpack(folder)?;
    let mut tests = Vec::new();
    for suite in Suite::ALL {
        let (top, folders) = suite.folders();
        let top = unpacked.join(top);
        for folder in folders {
            for path in files_under(&top.join(folder))? {
                if suite.has(&path)? {
                    let name = path.strip_prefix(&top)?.display().to_string();
                    tests.push(Test { suite, name, path });
                }
            }
        }
    }
    Ok(tests)
}

fn unpack(folder: &Path) -> Result<PathBuf> {
    let unpacked = folder.join("gcc");
    if unpacked.exists() {
        return Ok(unpacked);
    }
    let archive =
        archive().context("gcc-12-source is missing: run `cargo xtask test --install`")?;
    println!("unpacking {}", archive.display());
    // Later runs trust the folder, so an interrupted run must leave no half of it.
    let partial = tempfile::tempdir_in(folder)?;
    let mut tar = tool("tar");
    tar.args(["--extract", "--no-same-owner", "--strip-components=1", "--file"]).arg(archive);
    tar.arg("--wildcards").arg(format!("*/{GOMP_TESTS}"));
    tar.args(GCC_FOLDERS.map(|name| format!("*/{GCC_TESTS}/{name}")));
    tar.current_dir(&partial).succeed()?;
    fs::rename(partial.keep(), &unpacked)?;
    Ok(unpacked)
}

fn archive() -> Option<PathBuf> {
    let entry = fs::read_dir(PACKAGE_FOLDER).ok()?.flatten().find(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.starts_with("gcc-12") && name.ends_with(".tar.xz")
    });
    Some(entry?.path())
}
