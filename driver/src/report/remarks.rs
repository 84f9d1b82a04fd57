//! Remarks on the terminal: with their source lines, or one line each as `opt` prints them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level};
use attributor_core::{Location, Remark, RemarkKind};
use regex_lite::Regex;

use super::{names, selection};
use crate::cli::{Settings, WhichRemarks};
use crate::console::Console;
use crate::excerpt::Excerpt;
use crate::printable::printable;

/// Whether `pattern` matches the pass of `remark`, by our name for it or by that of `opt`.
pub(crate) fn is_from(remark: &Remark, pattern: &Regex) -> bool {
    let in_opt = match remark.topic.pass {
        "hidden-state" | "openmp" => "openmp-opt",
        _ => "attributor",
    };
    pattern.is_match(remark.topic.pass) || pattern.is_match(in_opt)
}

/// Whether `-pass-remarks` or one of its kin asks for `remark`.
pub(crate) fn is_selected_as_in_opt(remark: &Remark, settings: &Settings) -> bool {
    let opt = &settings.opt;
    let pattern = match remark.kind {
        RemarkKind::Passed => &opt.pass_remarks,
        RemarkKind::Missed => &opt.pass_remarks_missed,
        _ if opt.pass_remarks_analysis.is_none() => return settings.prints_icv_values(),
        _ => &opt.pass_remarks_analysis,
    };
    pattern.as_ref().is_some_and(|pattern| is_from(remark, pattern))
}

pub(crate) fn print_briefly(remark: &Remark, console: Console) {
    let line = |level: &str, location: &Location, message: &str| {
        let place = match &location.source {
            Some(source) => format!("{}:{}:{}", source.file, source.line, source.column),
            None => "<unknown>:0:0".to_owned(),
        };
        printable(&format!("{level}: {place}: {}", names::in_text(message))) + "\n"
    };
    let advice = remark.advice.as_ref().map(|advice| format!("; {advice}")).unwrap_or_default();
    let mut lines = line("remark", &remark.location, &format!("{}{advice}", remark.message));
    lines.extend(remark.notes.iter().map(|note| line("note", &note.location, &note.message)));
    console.raw(lines);
}

/// Shows each remark above the line of the program that it is about, or else the line of IR.
pub(crate) struct Viewer<'a> {
    ir_name: &'a str,
    ir: Lines,
    /// `None` for a file that cannot be read.
    sources: HashMap<PathBuf, Option<Lines>>,
    console: Console,
}

impl<'a> Viewer<'a> {
    pub(crate) fn new(ir_name: &'a str, ir: &[u8], console: Console) -> Self {
        Self { ir_name, ir: Lines::new(ir.to_vec()), sources: HashMap::new(), console }
    }

    /// Shows those remarks of `file` that `which` asks for, and says how many that leaves out.
    pub(crate) fn show_all(&mut self, file: &str, remarks: &[Remark], which: WhichRemarks) {
        let shown: Vec<&Remark> = match which {
            WhichRemarks::Important => selection::important(remarks),
            WhichRemarks::All => remarks.iter().collect(),
        };
        shown.iter().for_each(|remark| self.show(remark));
        let left_out = match remarks.len() - shown.len() {
            0 => return,
            1 => "1 routine or repeated remark is".to_owned(),
            count => format!("{count} routine or repeated remarks are"),
        };
        let line = format!("{file}: {left_out} left out; --remarks=all shows all");
        self.console.show(&[Group::with_title(Level::NOTE.primary_title(printable(&line)))]);
    }

    fn show(&mut self, remark: &Remark) {
        let level = match remark.kind {
            RemarkKind::Passed => Level::HELP.with_name("remark"),
            RemarkKind::Missed => Level::WARNING.with_name("missed"),
            RemarkKind::Warning => Level::WARNING,
            _ => Level::INFO.with_name("analysis"),
        };
        let readable = |text: &str| printable(&names::in_text(text));
        let function = printable(&names::function(&remark.location.function));
        let message = format!("in {function}: {}", readable(&remark.message));
        let title = Group::with_title(level.primary_title(message).id(remark.topic.name));
        let advice = remark.advice.as_deref().map(|advice| Level::HELP.message(readable(advice)));
        let mut groups = vec![self.attach(title, &remark.location).elements(advice)];
        for note in &remark.notes {
            let title = Group::with_title(Level::NOTE.secondary_title(readable(&note.message)));
            groups.push(self.attach(title, &note.location));
        }
        self.console.show(&groups);
    }

    fn attach<'g>(&mut self, group: Group<'g>, location: &Location) -> Group<'g> {
        match self.excerpt(location) {
            Some(excerpt) => excerpt.attach_to(group, AnnotationKind::Primary),
            None => group,
        }
    }

    fn excerpt(&mut self, location: &Location) -> Option<Excerpt> {
        let Some(source) = location.source.as_ref().filter(|source| source.line > 0) else {
            let line = location.ir_line? as usize;
            let file = self.ir_name.to_owned();
            let text = self.ir.get(line);
            return Some(Excerpt { file, line, column: 0, text, offset: None });
        };
        let path = Path::new(&source.directory).join(&source.file);
        let lines = self.sources.entry(path).or_insert_with_key(|path| {
            // The IR chooses the path, and a device or a fifo might never end.
            let found = [path, Path::new(&source.file)].into_iter().find(|path| path.is_file());
            fs::read(found?).ok().map(Lines::new)
        });
        let (line, column) = (source.line as usize, source.column as usize);
        let text = lines.as_ref().and_then(|lines| lines.get(line));
        Some(Excerpt {
            file: source.file.clone(),
            line,
            column,
            text,
            offset: column.checked_sub(1),
        })
    }
}

/// A file whose lines can be looked up by number.
struct Lines {
    text: Vec<u8>,
    starts: Vec<usize>,
}

impl Lines {
    /// More of a line than is ever shown. A whole module may be one line, with many remarks.
    const MOST_BYTES: usize = 4096;

    fn new(text: Vec<u8>) -> Self {
        let after_breaks = memchr::memchr_iter(b'\n', &text).map(|end| end + 1);
        let starts = [0].into_iter().chain(after_breaks).collect();
        Self { text, starts }
    }

    fn get(&self, number: usize) -> Option<String> {
        let start = *self.starts.get(number.checked_sub(1)?)?;
        let end = self.starts.get(number).map_or(self.text.len(), |next| next - 1);
        let line = &self.text[start..end.min(start + Self::MOST_BYTES)];
        Some(String::from_utf8_lossy(line).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_counted_from_one() {
        let lines = Lines::new(b"a\n\nc".to_vec());
        let found: Vec<_> = (0..5).map(|number| lines.get(number)).collect();
        assert_eq!(found, [None, Some("a".into()), Some("".into()), Some("c".into()), None]);
    }
}
