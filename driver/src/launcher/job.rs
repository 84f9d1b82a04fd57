//! One of the commands that a compiler driver runs.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::process::{Command, Output, Stdio};

use crate::signals;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Job {
    pub(super) program: String,
    pub(super) arguments: Vec<String>,
    /// The file that it reads as standard input.
    pub(super) input: Option<String>,
}

impl Job {
    /// Reads a line of `-###`, which quotes every word and escapes with backslashes.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let mut words = Vec::new();
        let mut rest = line.chars();
        while let Some(space) = rest.next() {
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
        Some(Self { program: words.next()?, arguments: words.collect(), input: None })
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
        let job = Job::parse(r#" "/a b/clang" "-D" "X=\"\$\\\"" """#).unwrap();
        assert_eq!(job.program, "/a b/clang");
        assert_eq!(job.arguments, ["-D", r#"X="$\""#, ""]);
    }

    #[test]
    fn a_line_that_is_cut_or_unquoted_is_refused() {
        assert_eq!(Job::parse(r#" "clang" "-D" "X=a"#), None);
        assert_eq!(Job::parse(r#" "cc1" -quiet"#), None);
    }
}
