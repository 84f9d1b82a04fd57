//! Broken input for the readers of IR and of model files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::dice::Dice;
use crate::optimizer::Optimizer;
use crate::process::{Run, ending, head};
use crate::project;
use crate::report::Tally;

/// A reader, by the name of its target in `fuzz/`.
struct Parser {
    target: &'static str,
    extension: &'static str,
    /// The folders whose files are cut short.
    samples: &'static [&'static str],
    /// Further folders whose files start off the coverage-guided search.
    seeds: &'static [&'static str],
    /// The optimizer's arguments before the file's name.
    arguments: &'static [&'static str],
}

const PARSERS: [Parser; 2] = [
    Parser {
        target: "ir",
        extension: "ll",
        samples: &["ir/tests/text/samples"],
        seeds: &["tests"],
        arguments: &["--threads=1"],
    },
    Parser {
        target: "model",
        extension: "toml",
        samples: &["openmp/models", "openmp/tests/fixtures"],
        seeds: &[],
        arguments: &["model", "check"],
    },
];

impl Parser {
    fn files(&self, folders: &[&str]) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for folder in folders {
            files.extend(project::files_under(&project::root().join(folder))?);
        }
        files.retain(|file| project::has_extension(file, self.extension));
        Ok(files)
    }
}

/// Gives the optimizer `count` prefixes of each sample file, or every prefix.
pub(super) fn prefixes(optimizer: &Optimizer, seed: u64, count: Option<u64>) -> Result<ExitCode> {
    let dice = Dice::new(seed);
    let mut tally = Tally::default();
    for parser in &PARSERS {
        for file in parser.files(parser.samples)? {
            let text = project::read(&file)?;
            let lengths: Vec<usize> = match count {
                Some(count) => (0..count).map(|_| dice.below(text.len() + 1)).collect(),
                None => (0..=text.len()).collect(),
            };
            let name = |length: &usize| format!("{length} bytes of {}", project::short_name(&file));
            tally.check_all(&lengths, name, |&length| {
                let prefix = tempfile::NamedTempFile::new()?;
                project::write(prefix.path(), &text[..length])?;
                let done =
                    optimizer.command().args(parser.arguments).arg(prefix.path()).capture()?;
                let accepted_or_refused = matches!(done.status.code(), Some(0 | 1));
                ensure!(accepted_or_refused, "{}\n{}", ending(done.status), head(&done.stderr));
                Ok(())
            });
        }
    }
    Ok(tally.finish())
}

/// Runs `cargo fuzz` on each reader for `seconds`, side by side. The inputs that it finds useful
/// stay in `folder` for the next run.
pub(super) fn guided(folder: &Path, seed: u64, seconds: u32) -> Result<ExitCode> {
    let cargo_fuzz = |verb: &str| {
        let mut cargo = project::cargo();
        // Sanitizers need a nightly compiler, and have little to find in code without `unsafe`.
        cargo.args(["fuzz", verb, "--sanitizer=none", "--codegen-units=16", "--target-dir"]);
        cargo.arg(folder.join("build"));
        cargo
    };
    cargo_fuzz("build").show().context("cannot build the targets; is cargo-fuzz installed?")?;

    let mut tally = Tally::default();
    let name = |parser: &Parser| format!("the {} parser", parser.target);
    tally.check_all(&PARSERS, name, |parser| {
        let corpus = folder.join("corpus").join(parser.target);
        fs::create_dir_all(&corpus)?;
        for file in parser.files(&[parser.samples, parser.seeds].concat())? {
            fs::copy(&file, corpus.join(project::short_name(&file).replace('/', "-")))?;
        }
        let mut search = cargo_fuzz("run");
        search.arg(parser.target).arg(&corpus).args(["--", "-timeout=10", "-max_len=8192"]);
        search.arg(format!("-dict=fuzz/{}.dict", parser.target));
        // To libFuzzer, the seed 0 asks for a random one.
        search.arg(format!("-seed={}", (seed as u32).max(1)));
        let done = search.arg(format!("-max_total_time={seconds}")).capture()?;
        let log = folder.join(format!("{}.log", parser.target));
        project::write(&log, &done.stderr)?;
        ensure!(done.status.success(), "see the end of {}", project::short_name(&log));
        let messages = String::from_utf8_lossy(&done.stderr);
        let summary = messages.lines().rfind(|line| line.contains("DONE")).unwrap_or_default();
        println!("{}: {summary}", parser.target);
        Ok(())
    });
    Ok(tally.finish())
}
