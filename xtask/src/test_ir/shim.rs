//! The `attributor` and `FileCheck` that RUN lines find on their `PATH`.
//!
//! The first verifies whatever IR the real one writes. It reports through a file, so that neither
//! `not` nor a redirection can hide a crash or invalid IR.
//!
//! The second hides the test's own comments from the real one. The optimizer copies comments to its
//! output, where every `CHECK` would find itself and every `CHECK-NOT` would trip over itself.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

use super::file_test;
use crate::optimizer::ended_in_order;
use crate::process::{Run, ending};
use crate::project;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Tool {
    Attributor,
    FileCheck,
}

/// What the runner tells the shims, through the environment.
pub(super) struct Settings {
    pub(super) attributor: PathBuf,
    pub(super) file_check: PathBuf,
    pub(super) test: PathBuf,
    /// A file that exists only if something is wrong, and says what.
    pub(super) problems: PathBuf,
    /// A folder in which FileCheck saves its input under the name of each prefix.
    pub(super) recordings: Option<PathBuf>,
}

impl Settings {
    pub(super) fn export(&self, command: &mut Command) {
        command
            .env("XTASK_ATTRIBUTOR", &self.attributor)
            .env("XTASK_FILE_CHECK", &self.file_check)
            .env("XTASK_TEST", &self.test)
            .env("XTASK_PROBLEMS", &self.problems)
            .envs(self.recordings.iter().map(|folder| ("XTASK_RECORDINGS", folder)));
    }

    fn import() -> Option<Self> {
        let path = |name| env::var_os(name).map(PathBuf::from);
        Some(Self {
            attributor: path("XTASK_ATTRIBUTOR")?,
            file_check: path("XTASK_FILE_CHECK")?,
            test: path("XTASK_TEST")?,
            problems: path("XTASK_PROBLEMS")?,
            recordings: path("XTASK_RECORDINGS"),
        })
    }
}

pub(crate) fn run(tool: Tool, arguments: &[OsString]) -> Result<ExitCode> {
    let settings = Settings::import().context("shims work only in RUN lines")?;
    let result = match tool {
        Tool::Attributor => attributor(&settings, arguments),
        Tool::FileCheck => file_check(&settings, arguments),
    };
    result.or_else(|error| {
        let mut problems = fs::File::options().create(true).append(true).open(settings.problems)?;
        writeln!(problems, "{error:#}")?;
        Ok(ExitCode::FAILURE)
    })
}

fn exit_code(status: ExitStatus) -> ExitCode {
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}

/// Where a command line of `attributor` puts IR.
#[derive(Debug, PartialEq)]
enum Destination {
    Nowhere,
    StandardOutput,
    File(PathBuf),
}

fn destination(arguments: &[String]) -> Destination {
    let is_subcommand = |word: &String| matches!(&**word, "facts" | "cc" | "model" | "help");
    let is_query = |word: &String| matches!(&**word, "-h" | "--help" | "-V" | "--version");
    if arguments.first().is_some_and(is_subcommand) || arguments.iter().any(is_query) {
        return Destination::Nowhere;
    }
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        let value = match word.strip_prefix("--output").or_else(|| word.strip_prefix("-o")) {
            Some("") => words.next().map_or("-", String::as_str),
            Some(attached) => attached.strip_prefix('=').unwrap_or(attached),
            None => continue,
        };
        if !matches!(value, "-" | "/dev/stdout") {
            return Destination::File(value.into());
        }
    }
    Destination::StandardOutput
}

fn attributor(settings: &Settings, arguments: &[OsString]) -> Result<ExitCode> {
    let destination = destination(&lossy(arguments));
    let mut real = Command::new(&settings.attributor);
    real.args(arguments).stdin(Stdio::inherit()).stderr(Stdio::inherit());
    if destination != Destination::StandardOutput {
        real.stdout(Stdio::inherit());
    }
    let done = real.capture()?;
    ensure!(ended_in_order(done.status), "attributor {}", ending(done.status));
    // A reader such as `head` may leave early, which is no fault of the optimizer.
    io::stdout().write_all(&done.stdout).ok();

    let verifier = file_test::verifier(&project::read_text(&settings.test)?)?;
    if let Some(llvm) = verifier.filter(|_| done.status.success()) {
        match destination {
            Destination::StandardOutput => llvm.verify(&done.stdout)?,
            Destination::File(path) if path.is_file() => llvm.verify(&project::read(&path)?)?,
            Destination::File(_) | Destination::Nowhere => {}
        }
    }
    Ok(exit_code(done.status))
}

fn file_check(settings: &Settings, arguments: &[OsString]) -> Result<ExitCode> {
    let mut arguments = lossy(arguments);
    let input = match take_option(&mut arguments, "input-file").pop() {
        Some(path) if path != "-" => project::read_text(Path::new(&path))?,
        _ => {
            let mut bytes = Vec::new();
            io::stdin().read_to_end(&mut bytes)?;
            String::from_utf8_lossy(&bytes).into_owned()
        }
    };
    let input = without_comments_of(&project::read_text(&settings.test)?, &input);

    if let Some(folder) = &settings.recordings {
        let mut prefixes = take_option(&mut arguments, "check-prefix");
        prefixes.extend(take_option(&mut arguments, "check-prefixes"));
        let prefixes = if prefixes.is_empty() { "CHECK".to_owned() } else { prefixes.join(",") };
        for prefix in prefixes.split(',') {
            project::write(&folder.join(prefix), &input)?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    let done =
        Command::new(&settings.file_check).args(arguments).capture_with_input(input.as_bytes())?;
    io::stdout().write_all(&done.stdout)?;
    io::stderr().write_all(&done.stderr)?;
    Ok(exit_code(done.status))
}

fn lossy(arguments: &[OsString]) -> Vec<String> {
    arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}

/// Removes every use of an option in any of LLVM's spellings, and returns the values.
fn take_option(arguments: &mut Vec<String>, name: &str) -> Vec<String> {
    let mut values = Vec::new();
    let mut words = std::mem::take(arguments).into_iter();
    while let Some(word) = words.next() {
        let option = word.strip_prefix("--").or_else(|| word.strip_prefix('-'));
        match option.and_then(|option| option.strip_prefix(name)) {
            Some("") => values.extend(words.next()),
            Some(rest) if rest.starts_with('=') => values.push(rest[1..].to_owned()),
            _ => arguments.push(word),
        }
    }
    values
}

/// `output` without the comment lines of `test`, and without its directives that follow code.
fn without_comments_of(test: &str, output: &str) -> String {
    let directive = Regex::new(r"\s*;\s*[A-Z][A-Z0-9_-]*(\{LITERAL\})?:.*").expect("valid pattern");
    let test = test.trim_start_matches('\u{feff}');
    let comment_lines: HashSet<&str> =
        test.lines().map(str::trim).filter(|line| line.starts_with(';')).collect();
    let mut kept = String::new();
    for line in output.lines().filter(|line| !comment_lines.contains(line.trim())) {
        kept += match directive.find(line) {
            Some(found) if test.contains(line) => &line[..found.start()],
            _ => line,
        };
        kept.push('\n');
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split_whitespace().map(str::to_owned).collect()
    }

    #[test]
    fn output_is_found_in_every_spelling() {
        for line in ["a.ll -o b", "-ob a.ll", "--output=b", "--remarks-output r --output b"] {
            assert_eq!(destination(&words(line)), Destination::File("b".into()), "{line}");
        }
        assert_eq!(destination(&words("a.ll -o -")), Destination::StandardOutput);
        assert_eq!(destination(&words("facts a.ll")), Destination::Nowhere);
    }

    #[test]
    fn options_are_taken_by_their_whole_name() {
        let mut arguments = words("t.ll -check-prefix A --check-prefixes=B --check-prefix=C");
        assert_eq!(take_option(&mut arguments, "check-prefix"), ["A", "C"]);
        assert_eq!(arguments, ["t.ll", "--check-prefixes=B"]);
    }

    #[test]
    fn a_check_cannot_match_itself() {
        let test = "; CHECK: ret i32 1\n  ret i32 0 ; CHECK-NOT: call\n";
        let output = format!("{test}; added\n");
        assert_eq!(without_comments_of(test, &output), "  ret i32 0\n; added\n");
    }
}
