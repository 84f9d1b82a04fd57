//! A list of programs: how to build and run each, and which lines are its result.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::project;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct List {
    program: Vec<Program>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Program {
    /// Also the name of its folder.
    #[serde(deserialize_with = "plain_name")]
    pub(super) name: String,
    /// Debian packages that it needs.
    #[serde(default)]
    pub(super) packages: Vec<String>,
    /// Files and folders, which are copied into the folder of each build.
    pub(super) sources: Vec<PathBuf>,
    /// A shell script.
    pub(super) build: String,
    /// One command, whose words the shell expands.
    pub(super) run: String,
    /// A file that the run writes, which counts as more of its standard output.
    pub(super) output: Option<PathBuf>,
    /// Matches the lines that are the result. If it has groups, only they count.
    #[serde(deserialize_with = "pattern")]
    pub(super) results: Regex,
    /// The relative error that numbers may have on several threads.
    #[serde(default)]
    pub(super) tolerance: f64,
}

fn plain_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let name = String::deserialize(deserializer)?;
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-+".contains(letter);
    if name.is_empty() || !name.chars().all(is_plain) {
        return Err(D::Error::custom("a name consists of letters, digits, `_`, `-` and `+`"));
    }
    Ok(name)
}

fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Regex, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map_err(D::Error::custom)
}

/// The programs in `file` whose names contain one of `filters`, or all if there is no filter.
pub(super) fn read(file: &Path, filters: &[String]) -> Result<Vec<Program>> {
    let mut programs = parse(&project::read_text(file)?, filters)
        .with_context(|| format!("in {}", file.display()))?;
    for source in programs.iter_mut().flat_map(|program| &mut program.sources) {
        *source = file.parent().unwrap_or(file).join(&source);
    }
    Ok(programs)
}

fn parse(text: &str, filters: &[String]) -> Result<Vec<Program>> {
    let mut programs = toml::from_str::<List>(text)?.program;
    let mut names = HashSet::new();
    for Program { name, .. } in &programs {
        ensure!(names.insert(name), "two programs are called `{name}`");
    }
    for filter in filters {
        let is_found = programs.iter().any(|program| program.name.contains(filter));
        ensure!(is_found, "no program has `{filter}` in its name");
    }
    if !filters.is_empty() {
        programs.retain(|program| filters.iter().any(|filter| program.name.contains(filter)));
    }
    Ok(programs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(name: &str, results: &str) -> String {
        format!("[[program]]\nname='{name}'\nsources=[]\nbuild=''\nrun=''\nresults='{results}'\n")
    }

    fn error(text: &str, filters: &[String]) -> String {
        parse(text, filters).err().expect("the list is refused").to_string()
    }

    #[test]
    fn filters_choose_by_name() {
        let text = entry("sort", ".") + &entry("heat", ".");
        assert_eq!(parse(&text, &[]).unwrap().len(), 2);
        let chosen = parse(&text, &["ea".to_owned()]).unwrap();
        assert_eq!(chosen.iter().map(|program| &program.name).collect::<Vec<_>>(), ["heat"]);
        assert_eq!(error(&text, &["cold".to_owned()]), "no program has `cold` in its name");
    }

    #[test]
    fn mistakes_are_located() {
        assert!(error(&entry("../up", "."), &[]).contains("line 2, column 6"));
        assert!(error(&entry("sort", "("), &[]).contains("line 6, column 9"));
        assert!(error(&(entry("sort", ".") + "tolerence=1"), &[]).contains("line 7, column 1"));
        assert_eq!(error(&entry("sort", ".").repeat(2), &[]), "two programs are called `sort`");
    }
}
