//! File tests: `.ll` files whose `; RUN:` lines are shell commands.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use super::shim;
use crate::llvm::{self, Llvm};
use crate::optimizer::Optimizer;
use crate::process::{Run, SHORT_LIMIT, limited, require_success};
use crate::{project, report};

pub(super) struct Runner<'a> {
    optimizer: &'a Optimizer,
    /// The `PATH` of RUN lines: the shims, then LLVM's tools, then the user's.
    search_path: OsString,
    file_check: PathBuf,
    _shims: TempDir,
}

impl<'a> Runner<'a> {
    pub(super) fn new(optimizer: &'a Optimizer, llvm_tools: &Path) -> Result<Self> {
        let shims = TempDir::new_in(project::target_dir()?)?;
        let xtask = quote(&env::current_exe()?);
        for (name, tool) in [("attributor", "attributor"), ("FileCheck", "file-check")] {
            let script = shims.path().join(name);
            project::write(&script, format!("#!/bin/sh\nexec {xtask} shim {tool} -- \"$@\"\n"))?;
            fs::set_permissions(script, fs::Permissions::from_mode(0o755))?;
        }
        let inherited = env::var_os("PATH").unwrap_or_default();
        let ours = [shims.path().to_owned(), llvm_tools.to_owned()];
        let search_path = env::join_paths(ours.into_iter().chain(env::split_paths(&inherited)))?;
        let file_check = llvm_tools.join("FileCheck");
        Ok(Self { optimizer, search_path, file_check, _shims: shims })
    }

    pub(super) fn check(&self, test: &Path) -> Result<()> {
        self.run(test, None)
    }

    /// Runs the RUN lines. Given `recordings`, FileCheck saves its input there and checks nothing.
    pub(super) fn run(&self, test: &Path, recordings: Option<&Path>) -> Result<()> {
        let text = project::read_text(test)?;
        let work = TempDir::new()?;
        let (problems, scratch) = (work.path().join("problems"), work.path().join("scratch"));
        fs::create_dir(&scratch)?;
        let settings = shim::Settings {
            attributor: self.optimizer.path.clone(),
            file_check: self.file_check.clone(),
            test: test.to_owned(),
            problems: problems.clone(),
            recordings: recordings.map(Path::to_owned),
        };
        verifier(&text)?;
        for (line, command) in run_lines(&text)? {
            let command = substitute(&command, test, &scratch.join("t"));
            let mut bash = limited("bash", SHORT_LIMIT);
            bash.args(["-e", "-o", "pipefail", "-c", &command]).current_dir(&scratch);
            settings.export(bash.env("PATH", &self.search_path));
            let status = require_success("the command", bash.capture()?).map(|_| ());
            let noticed = match fs::read_to_string(&problems) {
                Ok(problems) => Err(anyhow::Error::msg(problems)),
                Err(_) => Ok(()),
            };
            if let Err(error) = report::all_of([noticed, status]) {
                bail!("line {line}: {command}\n{error}");
            }
        }
        Ok(())
    }
}

/// What follows `; KEY:`, if `line` is such a comment.
pub(super) fn directive<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let comment = line.trim_start_matches('\u{feff}').trim_start().strip_prefix(';')?;
    Some(comment.trim_start_matches([';', ' ', '\t']).strip_prefix(key)?.strip_prefix(':')?.trim())
}

/// The LLVM that judges a test's outputs, or `None` for input that no LLVM accepts.
pub(super) fn verifier(test: &str) -> Result<Option<Llvm>> {
    Ok(match test.lines().find_map(|line| directive(line, "VERIFIER")) {
        None => Some(llvm::CURRENT),
        Some("none") => None,
        Some(version) => {
            Some(Llvm(version.parse().context("VERIFIER takes a version of LLVM or `none`")?))
        }
    })
}

/// Each command, with the number of the line on which it starts.
fn run_lines(test: &str) -> Result<Vec<(usize, String)>> {
    let mut commands = Vec::new();
    let mut unfinished = None;
    for (number, line) in (1..).zip(test.lines()) {
        let Some(part) = directive(line, "RUN") else { continue };
        let (start, command) = unfinished.take().unwrap_or((number, String::new()));
        match part.strip_suffix('\\') {
            Some(part) => unfinished = Some((start, command + part + " ")),
            None => commands.push((start, command + part)),
        }
    }
    ensure!(unfinished.is_none(), "the last RUN line ends with a backslash");
    ensure!(commands.iter().any(|(_, command)| !command.is_empty()), "the file has no RUN line");
    Ok(commands)
}

fn substitute(command: &str, test: &Path, temporary: &Path) -> String {
    let mut result = String::new();
    let mut rest = command;
    while let Some((before, after)) = rest.split_once('%') {
        result += before;
        let (replacement, length) = match after.chars().next() {
            Some('s') => (quote(test), 1),
            Some('S') => (quote(test.parent().unwrap_or(test)), 1),
            Some('t') => (quote(temporary), 1),
            Some('%') => ("%".to_owned(), 1),
            _ => ("%".to_owned(), 0),
        };
        result += &replacement;
        rest = &after[length..];
    }
    result + rest
}

fn quote(path: &Path) -> String {
    shell_words::quote(&path.to_string_lossy()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn continued_lines_are_joined() {
        let commands = run_lines("; a\n; RUN: a \\\r\n; RUN:   | b\n;RUN: c\n").unwrap();
        assert_eq!(commands, [(2, "a  | b".to_owned()), (4, "c".to_owned())]);
    }

    #[test]
    fn a_test_must_run_something() {
        assert!(run_lines("; CHECK: x\n").is_err());
        assert!(run_lines("; RUN: a\n; RUN: b \\\n").is_err());
    }

    #[test]
    fn substitutions_are_quoted_and_made_once() {
        let command = substitute("%s %S/x %t.ll %%s %x", Path::new("/a b/c.ll"), Path::new("/t"));
        assert_eq!(command, "'/a b/c.ll' '/a b'/x /t.ll %s %x");
    }
}
