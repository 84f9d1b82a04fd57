//! Finding the tests that a command line asks for.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::header;
use crate::native::Language;
use crate::project::{self, files_under, has_extension};

const FILE_TESTS: &str = "tests/ir";
const PROGRAMS: &str = "tests/programs";
/// Folders whose files serve tests and are not tests.
const HELPER_FOLDERS: [&str; 2] = ["Inputs", "support"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    File,
    Program,
    Script,
    External,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Test {
    pub(super) kind: Kind,
    pub(super) path: PathBuf,
}

/// File tests and whole programs.
pub(super) fn own(selectors: &[String]) -> Result<Vec<Test>> {
    let folders = [FILE_TESTS, PROGRAMS].map(|folder| project::root().join(folder));
    let folders: Vec<PathBuf> = folders.into_iter().filter(|folder| folder.exists()).collect();
    select(&folders, selectors, own_kind)
}

/// The IR files under `folder`.
pub(super) fn external(folder: &Path, selectors: &[String]) -> Result<Vec<Test>> {
    let kind = |path: &Path| Ok(has_extension(path, "ll").then_some(Kind::External));
    select(&[folder.to_owned()], selectors, kind)
}

fn select(
    folders: &[PathBuf],
    selectors: &[String],
    kind: impl Fn(&Path) -> Result<Option<Kind>>,
) -> Result<Vec<Test>> {
    let tests_under = |path: &Path| -> Result<Vec<Test>> {
        let path =
            path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?;
        let mut tests = Vec::new();
        for path in files_under(&path)? {
            tests.extend(kind(&path)?.map(|kind| Test { kind, path }));
        }
        Ok(tests)
    };
    let mut all = Vec::new();
    for folder in folders {
        all.extend(tests_under(folder)?);
    }
    if selectors.is_empty() {
        ensure!(!all.is_empty(), "there are no tests");
        return Ok(all);
    }

    let mut selected = Vec::new();
    for selector in selectors {
        let path = Path::new(selector);
        let mut found = if path.exists() { tests_under(path)? } else { Vec::new() };
        // A filter such as `openmp` may happen to name a folder that holds no tests.
        if found.is_empty() {
            let matches = |test: &&Test| project::short_name(&test.path).contains(selector);
            found.extend(all.iter().filter(matches).cloned());
        }
        ensure!(!found.is_empty(), "no test matches `{selector}`");
        selected.extend(found);
    }
    selected.sort();
    selected.dedup();
    Ok(selected)
}

fn own_kind(path: &Path) -> Result<Option<Kind>> {
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    if HELPER_FOLDERS.iter().any(|helpers| folder == *helpers)
        || path.to_string_lossy().ends_with(".other.c")
    {
        return Ok(None);
    }
    let is_in = |folder: &str| path.starts_with(project::root().join(folder));
    if has_extension(path, "sh") {
        let is_case = is_in(PROGRAMS) || header::has_case_line(&project::read_text(path)?);
        return Ok(is_case.then_some(Kind::Script));
    }
    if !has_extension(path, "ll") {
        let is_program = !is_in(FILE_TESTS) && Language::of_source(path).is_some();
        return Ok(is_program.then_some(Kind::Program));
    }
    let is_program =
        is_in(PROGRAMS) || !is_in(FILE_TESTS) && header::has_case_line(&project::read_text(path)?);
    Ok(Some(if is_program { Kind::Program } else { Kind::File }))
}
