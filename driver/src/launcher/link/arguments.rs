//! The little that must be understood of a linker's command line.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use crate::launcher::job::Job;
use crate::response_file::{self, Quoting};

/// One word, or an option with the word that is its value.
pub(super) struct Argument<'a> {
    pub(super) word: &'a str,
    pub(super) span: Range<usize>,
    /// What follows `-l`.
    pub(super) library: Option<&'a str>,
    pub(super) is_in_group: bool,
}

impl Argument<'_> {
    /// Whether this asks for `archive`, which the linker is known to have opened.
    pub(super) fn names(&self, archive: &str) -> bool {
        let Some(library) = self.library else { return self.word == archive };
        match library.strip_prefix(':') {
            Some(file) => Path::new(archive).ends_with(file),
            None => Path::new(archive).ends_with(format!("lib{library}.a")),
        }
    }
}

/// The arguments of `job`, with the words of each response file in its place.
pub(super) fn expand(job: &Job) -> Result<Vec<String>, String> {
    let mut files = job.words().filter_map(|word| word.strip_prefix('@'));
    if let Some(file) = files.find(|file| !Path::new(file).is_file()) {
        return Err(format!("{file} is not a regular file"));
    }
    let words: Vec<OsString> = job.words().map(OsString::from).collect();
    let expanded = response_file::expand(&words, Quoting::Posix).map_err(|it| it.to_string())?;
    let words = expanded.words.into_iter().map(|word| word.into_string().ok());
    words.collect::<Option<_>>().ok_or_else(|| "it is not UTF-8".to_owned())
}

pub(super) fn read(words: &[String]) -> Vec<Argument<'_>> {
    let mut arguments = Vec::new();
    let mut is_in_group = false;
    let mut start = 0;
    while let Some(word) = words.get(start) {
        match option(word).unwrap_or_default() {
            "start-group" | "(" => is_in_group = true,
            "end-group" | ")" => is_in_group = false,
            _ => {}
        }
        let value = words.get(start + 1).filter(|_| matches!(&**word, "-o" | "-l" | "--library"));
        let library = match value {
            Some(value) => (word != "-o").then_some(value.as_str()),
            None => word.strip_prefix("--library=").or_else(|| word.strip_prefix("-l")),
        };
        let end = start + 1 + usize::from(value.is_some());
        arguments.push(Argument { word, span: start..end, library, is_in_group });
        start = end;
    }
    arguments
}

/// `word` without its one or two dashes, if it has any.
pub(super) fn option(word: &str) -> Option<&str> {
    word.strip_prefix("--").or_else(|| word.strip_prefix('-'))
}

/// Whether `words` have the option `name`, with or without a value.
pub(super) fn has(words: &[String], name: &str) -> bool {
    words.iter().filter_map(|word| option(word)?.split('=').next()).any(|found| found == name)
}

/// The value of each `--NAME=VALUE` and `--NAME VALUE`.
pub(super) fn values<'a>(words: &'a [String], name: &str) -> impl Iterator<Item = &'a str> {
    words.iter().enumerate().filter_map(move |(index, word)| {
        match option(word)?.strip_prefix(name)? {
            "" => words.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        }
    })
}

/// The last of [`values`], which is the one that counts.
pub(super) fn value<'a>(words: &'a [String], name: &str) -> Option<&'a str> {
    values(words, name).last()
}
