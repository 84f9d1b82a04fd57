//! Counts and ranks the records of many files. The result is also the JSON of the report.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::Serialize;

use super::records::{Kind, Record};
use crate::models::{AFTER_NAME, UNUSED, USED};
use crate::report::names;
use crate::report::selection::{Likeness, once_for_each_place};
use crate::report::yaml::{OPTIMIZED, OUTCOME_PASS, PASSED_THROUGH, WARNING, key};

#[derive(Serialize)]
pub(super) struct Summary {
    pub(super) optimized: usize,
    pub(super) passed_through: usize,
    /// The number of remark files that other tools wrote.
    pub(super) skipped: usize,
    pub(super) files: Vec<Outcome>,
    /// The commonest first.
    pub(super) done: Vec<Rewrites>,
    pub(super) warnings: Vec<Finding>,
    /// The deepest loops first, and then the most places.
    pub(super) missed: Vec<Group>,
}

/// What became of one source file, or of one linked program.
#[derive(Serialize)]
pub(super) struct Outcome {
    pub(super) file: String,
    pub(super) stage: String,
    pub(super) optimized: bool,
    /// Why it was passed through.
    pub(super) reason: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Rewrites {
    pub(super) pass: String,
    pub(super) name: String,
    pub(super) count: u64,
}

/// The misses that have one blocker. Those without any are grouped by their name.
#[derive(Serialize)]
pub(super) struct Group {
    pub(super) blocker: Option<String>,
    /// The deepest first.
    pub(super) places: Vec<Finding>,
}

/// A miss or a warning.
#[derive(Clone, Serialize)]
pub(super) struct Finding {
    /// The source file; without debug information, the file that was compiled.
    pub(super) file: String,
    pub(super) line: Option<u32>,
    pub(super) column: Option<u32>,
    pub(super) function: String,
    symbol: String,
    pass: String,
    pub(super) name: String,
    pub(super) message: String,
    pub(super) loop_depth: Option<u32>,
    #[serde(skip)]
    blocker: Option<String>,
    pub(super) advice: Option<String>,
    /// The index of its [`Outcome`].
    #[serde(skip)]
    unit: usize,
}

#[derive(Default)]
pub(super) struct Tally {
    files: Vec<Outcome>,
    has_outcome_records: bool,
    foreign_files: usize,
    empty_files: Vec<String>,
    done: BTreeMap<(String, String), u64>,
    warnings: Vec<Finding>,
    misses: Vec<Finding>,
    /// For each model, the warning that it is unused; `None` once some file uses it.
    unused_models: BTreeMap<String, Option<Finding>>,
}

impl Tally {
    /// Adds the records of the remark file `name`.
    pub(super) fn add(&mut self, name: String, records: Vec<Record>) {
        if !records.first().is_some_and(is_outcome) {
            self.files.push(Outcome::unrecorded(name));
        }
        for record in records {
            if is_outcome(&record) {
                self.has_outcome_records = true;
                self.files.push(Outcome::of(&record));
            } else if record.kind == Kind::Passed {
                *self.done.entry((record.pass, record.name)).or_default() += 1;
            } else if record.kind == Kind::Missed {
                self.misses.push(self.finding(record));
            } else if [USED.name, UNUSED.name].contains(&record.name.as_str()) {
                self.note_model(self.finding(record));
            } else if record.argument(key::SEVERITY) == Some(WARNING) {
                self.warnings.push(self.finding(record));
            }
        }
    }

    fn note_model(&mut self, finding: Finding) {
        let model: String =
            finding.message.rsplit_once(AFTER_NAME).unwrap_or_default().0.to_owned();
        if finding.name == USED.name {
            self.unused_models.insert(model, None);
            return;
        }
        let message: String =
            format!("{model}{AFTER_NAME}no function that is called in this build");
        let advice: Option<String> =
            Some("compare its names with the `declare` lines of the IR".to_owned());
        self.unused_models.entry(model).or_insert(Some(Finding { message, advice, ..finding }));
    }

    pub(super) fn add_foreign(&mut self) {
        self.foreign_files += 1;
    }

    pub(super) fn add_empty(&mut self, name: String) {
        self.empty_files.push(name);
    }

    /// `record`, as a finding in the latest file. Its names stay mangled until repeats are gone.
    fn finding(&self, record: Record) -> Finding {
        let unit = self.files.len() - 1;
        let argument = |key: &str| record.argument(key).map(str::to_owned);
        let source = record.location.as_ref().filter(|location| location.line > 0);
        let directory = Path::new(record.argument(key::DIRECTORY).unwrap_or_default());
        Finding {
            file: match source {
                Some(source) => normalized(&directory.join(&source.file)).display().to_string(),
                None => self.files[unit].file.clone(),
            },
            line: source.map(|source| source.line),
            column: source.map(|source| source.column).filter(|&column| column > 0),
            message: argument(key::TEXT).unwrap_or_default(),
            blocker: argument(key::BLOCKER),
            advice: argument(key::ADVICE),
            loop_depth: record.loop_depth,
            function: String::new(),
            symbol: record.function,
            pass: record.pass,
            name: record.name,
            unit,
        }
    }

    pub(super) fn finish(mut self) -> Summary {
        // An empty file is a module without remarks, unless others show that a compiler wrote it.
        if self.has_outcome_records || self.foreign_files > 0 {
            self.foreign_files += self.empty_files.len();
        } else {
            self.files.extend(self.empty_files.into_iter().map(Outcome::unrecorded));
        }
        self.warnings.extend(self.unused_models.into_values().flatten());
        let mut done: Vec<Rewrites> = self
            .done
            .into_iter()
            .map(|((pass, name), count)| Rewrites { pass, name, count })
            .collect();
        done.sort_by_key(|kind| Reverse(kind.count));
        let optimized = self.files.iter().filter(|file| file.optimized).count();
        Summary {
            optimized,
            passed_through: self.files.len() - optimized,
            skipped: self.foreign_files,
            files: self.files,
            done,
            warnings: ranked(&self.warnings),
            missed: grouped(ranked(&self.misses)),
        }
    }
}

fn is_outcome(record: &Record) -> bool {
    record.pass == OUTCOME_PASS && matches!(record.name.as_str(), OPTIMIZED | PASSED_THROUGH)
}

impl Outcome {
    fn of(record: &Record) -> Self {
        Self {
            file: record.argument(key::FILE).unwrap_or_default().to_owned(),
            stage: record.argument(key::STAGE).unwrap_or("compile").to_owned(),
            optimized: record.name == OPTIMIZED,
            reason: record.argument(key::REASON).map(str::to_owned),
        }
    }

    /// For remarks that do not say what they are about, the name of their own file must do.
    fn unrecorded(file: String) -> Self {
        Self { file, stage: "compile".to_owned(), optimized: true, reason: None }
    }
}

/// `path` without `.` and `..`, so that a header has one name. The file may be on another machine.
fn normalized(path: &Path) -> PathBuf {
    let mut parts: Vec<Component<'_>> = Vec::new();
    for part in path.components() {
        match (part, parts.last()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.into_iter().collect()
}

/// `findings` once for each place, demangled, and with the deepest loops first.
fn ranked(findings: &[Finding]) -> Vec<Finding> {
    let distinct = once_for_each_place(findings, |it| {
        let place = if it.line.is_some() { it.file.clone() } else { names::family(&it.symbol) };
        Likeness {
            subject: (place, it.line, it.column, &it.pass, &it.name),
            speaker: (it.unit, &it.symbol),
            statement: &it.message,
            loop_depth: it.loop_depth,
        }
    });
    let readable = |finding: &Finding| Finding {
        function: names::readable(&finding.symbol),
        message: names::in_text(&finding.message),
        blocker: finding.blocker.as_deref().map(names::in_text),
        advice: finding.advice.as_deref().map(names::in_text),
        ..finding.clone()
    };
    let mut ranked: Vec<Finding> = distinct.into_iter().map(readable).collect();
    ranked.sort_by_cached_key(|it| (Reverse(it.loop_depth), it.file.clone(), it.line, it.column));
    ranked
}

fn grouped(ranked: Vec<Finding>) -> Vec<Group> {
    let mut by_cause: BTreeMap<(Option<String>, String), Vec<Finding>> = BTreeMap::new();
    for miss in ranked {
        let name = if miss.blocker.is_some() { String::new() } else { miss.name.clone() };
        by_cause.entry((miss.blocker.clone(), name)).or_default().push(miss);
    }
    let mut groups: Vec<Group> =
        by_cause.into_iter().map(|((blocker, _), places)| Group { blocker, places }).collect();
    groups.sort_by_key(|group| Reverse((group.places[0].loop_depth, group.places.len())));
    groups
}
