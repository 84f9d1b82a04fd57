//! One of the commands that a compiler driver runs.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::process::{Command, Output, Stdio};

use crate::signals;

/// The options with which a job names files that its back end writes, besides `-o`.
pub(super) const SIDE_OUTPUTS: [&str; 3] =
    ["-split-dwarf-output", "-opt-record-file", "-stack-usage-file"];

/// The flags that make a job generate code.
pub(super) const ACTIONS: &[&str] = &["-emit-obj", "-S", "-emit-llvm-bc", "-emit-llvm"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FrontEnd {
    Clang,
    Flang,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Job {
    pub(super) program: String,
    pub(super) arguments: Vec<String>,
    /// The file that it reads as standard input.
    pub(super) input: Option<String>,
}

impl Job {
    /// Reads the job that `listing` starts with, and returns what follows its line. `-###` quotes
    /// every word and escapes with backslashes, but leaves a newline in a word as it is.
    pub(super) fn parse(listing: &str) -> Option<(Self, &str)> {
        let mut words = Vec::new();
        let mut rest = listing.chars();
        while let Some(space) = rest.next().filter(|&c| c != '\n') {
            if (space, rest.next()?) != (' ', '"') {
                return None;
            }
            let mut word = String::new();
            loop {
                match rest.next()? {
                    '"' => break,
                    '\\' => word.push(rest.next()?),
                    c => word.push(c),
                }
            }
            words.push(word);
        }
        let mut words = words.into_iter();
        let job = Self { program: words.next()?, arguments: words.collect(), input: None };
        Some((job, rest.as_str()))
    }

    /// The front end that runs this job, if it turns a source into code.
    pub(super) fn front_end(&self) -> Option<FrontEnd> {
        if !ACTIONS.iter().any(|action| self.has(action)) || !self.has("-o") {
            return None;
        }
        match self.words().next()? {
            "-cc1" => Some(FrontEnd::Clang),
            "-fc1" => Some(FrontEnd::Flang),
            _ => None,
        }
    }

    /// Why LLVM's optimizer does not run in this job of a front end.
    pub(super) fn reason_not_to_optimize(&self) -> Option<&'static str> {
        if matches!(self.word_starting_with("-O"), None | Some("-O0")) {
            return Some("it does not optimize (-O0)");
        }
        let is_off = self.has("-disable-llvm-passes") || self.has("-disable-llvm-optzns");
        is_off.then_some("it turns LLVM's passes off")
    }

    /// Runs the job, with its arguments spelled as `arguments`.
    pub(super) fn run(&self, arguments: &[impl AsRef<OsStr>]) -> io::Result<Output> {
        let mut command = Command::new(&self.program);
        if self.has("-ivfsoverlay") && self.value("-x") == Some("ir") {
            // LLVM then spells the working directory as the overlay does, without symbolic links.
            command.env_remove("PWD");
        }
        let input = self.input.as_ref().map(File::open).transpose()?;
        signals::output_of(command.args(arguments), input.map_or_else(Stdio::null, Stdio::from))
    }

    pub(super) fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.arguments.iter().map(String::as_str)
    }

    pub(super) fn has(&self, flag: &str) -> bool {
        self.words().any(|word| word == flag)
    }

    /// The last word that starts with `start`, which is the one that counts.
    pub(super) fn word_starting_with(&self, start: &str) -> Option<&str> {
        self.words().rfind(|word| word.starts_with(start))
    }

    /// The word after each `option`.
    pub(super) fn values(&self, option: &str) -> impl DoubleEndedIterator<Item = &str> {
        self.arguments.windows(2).filter(move |pair| pair[0] == option).map(|pair| pair[1].as_str())
    }

    /// The word after the last `option`.
    pub(super) fn value<'a>(&'a self, option: &'a str) -> Option<&'a str> {
        self.values(option).next_back()
    }

    pub(super) fn sanitizers(&self) -> impl Iterator<Item = &str> {
        let lists = self.words().filter_map(|word| word.strip_prefix("-fsanitize="));
        lists.flat_map(|list| list.split(','))
    }

    /// The input of a job of the front end.
    pub(super) fn source(&self) -> &str {
        self.words().next_back().unwrap_or_default()
    }

    pub(super) fn set_source(&mut self, source: &str) {
        self.arguments.pop();
        self.arguments.push(source.to_owned());
    }

    /// Changes the word after `option`, if the job has that option.
    pub(super) fn set_value(&mut self, option: &str, value: &str) {
        if let Some(index) = self.arguments.windows(2).rposition(|pair| pair[0] == option) {
            value.clone_into(&mut self.arguments[index + 1]);
        }
    }

    pub(super) fn remove_flag(&mut self, flag: &str) {
        self.arguments.retain(|word| word != flag);
    }

    /// Removes each `option` and the word after it.
    pub(super) fn remove_option(&mut self, option: &str) {
        while let Some(index) = self.arguments.windows(2).position(|pair| pair[0] == option) {
            self.arguments.drain(index..index + 2);
        }
    }

    /// Adds words after `-cc1`, where the job's own flags override them.
    pub(super) fn add(&mut self, words: &[&str]) {
        self.arguments.splice(1..1, words.iter().map(|&word| word.to_owned()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_undone() {
        let (job, _) = Job::parse(r#" "/a b/clang" "-D" "X=\"\$\\\"" """#).unwrap();
        assert_eq!(job.program, "/a b/clang");
        assert_eq!(job.arguments, ["-D", r#"X="$\""#, ""]);
    }

    #[test]
    fn a_newline_ends_a_job_only_outside_quotes() {
        let (job, rest) = Job::parse(" \"clang\" \"1\n2\"\nnext\n").unwrap();
        assert_eq!((&*job.arguments[0], rest), ("1\n2", "next\n"));
    }

    #[test]
    fn a_line_that_is_cut_or_unquoted_is_refused() {
        assert_eq!(Job::parse(r#" "clang" "-D" "X=a"#), None);
        assert_eq!(Job::parse(r#" "cc1" -quiet"#), None);
    }
}
