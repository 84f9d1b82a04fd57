//! The report for people.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use super::tally::{Finding, Group, Summary};
use crate::printable::printable;

const SCREEN_ROWS: usize = 40;
const SCREEN_COLUMNS: usize = 100;

/// The passes whose rewrites far outnumber the others, and so are listed after them.
const GENERAL_PASSES: [&str; 3] = ["values", "attributes", "signatures"];

/// How many items each list may have.
#[derive(Clone, Copy)]
struct Limits {
    /// Of reasons, the files of a reason, and warnings.
    examples: usize,
    /// Of the kinds of rewrites of a pass.
    kinds: usize,
    groups: usize,
    /// Of the places of a group.
    places: usize,
}

/// The report, with paths relative to `here`. Unless `lists_all`, it is cut to fit one screen.
pub(super) fn render(summary: &Summary, here: &Path, lists_all: bool) -> String {
    let within = |limits: Limits| Page::new(here, limits).write(summary);
    let all = usize::MAX;
    let mut lines: Vec<String> = Vec::new();
    if lists_all {
        lines = within(Limits { examples: all, kinds: all, groups: all, places: all });
    } else {
        // Many causes with one place each say more than one cause with many.
        for (groups, places) in [(8, 8), (8, 5), (8, 3), (8, 2), (6, 2), (6, 1), (4, 1), (2, 1)] {
            lines = within(Limits { examples: 3, kinds: 6, groups, places });
            if lines.iter().map(|line| rows(line)).sum::<usize>() <= SCREEN_ROWS {
                break;
            }
        }
    }
    lines.join("\n") + "\n"
}

fn rows(line: &str) -> usize {
    line.chars().count().div_ceil(SCREEN_COLUMNS).max(1)
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

struct Page<'a> {
    here: &'a Path,
    limits: Limits,
    lines: Vec<String>,
    is_cut: bool,
}

impl<'a> Page<'a> {
    fn new(here: &'a Path, limits: Limits) -> Self {
        Self { here, limits, lines: Vec::new(), is_cut: false }
    }

    fn write(mut self, summary: &Summary) -> Vec<String> {
        self.files(summary);
        self.done(summary);
        self.warnings(&summary.warnings);
        self.missed(&summary.missed);
        if self.is_cut {
            self.heading("--all lists everything.");
        }
        self.lines
    }

    fn line(&mut self, indentation: usize, text: &str) {
        self.lines.push(" ".repeat(indentation) + &printable(text));
    }

    fn heading(&mut self, text: &str) {
        self.line(0, "");
        self.line(0, text);
    }

    /// The first `limit` of `items`, and words for the rest if there are any.
    fn cut<'i, T>(&mut self, items: &'i [T], limit: usize) -> (&'i [T], Option<String>) {
        let (shown, rest) = items.split_at(limit.min(items.len()));
        self.is_cut |= !rest.is_empty();
        (shown, (!rest.is_empty()).then(|| format!("and {} more", rest.len())))
    }

    fn list(&mut self, items: &[String], limit: usize) -> String {
        let (shown, rest) = self.cut(items, limit);
        shown.iter().cloned().chain(rest).collect::<Vec<String>>().join(", ")
    }

    fn path(&self, file: &str) -> String {
        Path::new(file).strip_prefix(self.here).unwrap_or(Path::new(file)).display().to_string()
    }

    fn files(&mut self, summary: &Summary) {
        let Summary { optimized, passed_through, skipped, files, .. } = summary;
        let linked = match files.iter().filter(|it| it.optimized && it.stage == "link").count() {
            0 => String::new(),
            count => format!(" ({count} at link time)"),
        };
        self.line(
            0,
            &format!("Files: {optimized} optimized{linked}, {passed_through} passed through"),
        );
        let mut by_reason: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for file in files.iter().filter(|file| !file.optimized) {
            let reason = file.reason.as_deref().unwrap_or("no reason is given");
            by_reason.entry(reason).or_default().push(self.path(&file.file));
        }
        let mut reasons: Vec<(&str, Vec<String>)> = by_reason.into_iter().collect();
        reasons.sort_by_key(|(_, files)| Reverse(files.len()));
        let (shown, rest) = self.cut(&reasons, self.limits.examples);
        for (reason, files) in shown {
            let names = self.list(files, self.limits.examples);
            self.line(2, &format!("{} because {reason}: {names}", files.len()));
        }
        if let Some(rest) = rest {
            self.line(2, &rest);
        }
        if *skipped > 0 {
            self.line(2, &format!("skipped: {} of other tools", counted(*skipped, "remark file")));
        }
    }

    fn done(&mut self, summary: &Summary) {
        let total: u64 = summary.done.iter().map(|kind| kind.count).sum();
        self.heading(&format!("Done: {}", counted(total as usize, "rewrite")));
        let mut by_pass: BTreeMap<(bool, &str), Vec<String>> = BTreeMap::new();
        for kind in &summary.done {
            let order = (GENERAL_PASSES.contains(&kind.pass.as_str()), kind.pass.as_str());
            by_pass.entry(order).or_default().push(format!("{} {}", kind.count, kind.name));
        }
        for ((is_general, pass), kinds) in by_pass {
            let limit = if is_general { self.limits.examples } else { self.limits.kinds };
            let kinds = self.list(&kinds, limit);
            self.line(2, &format!("{pass}: {kinds}"));
        }
    }

    fn warnings(&mut self, warnings: &[Finding]) {
        if !warnings.is_empty() {
            self.heading(&format!("Warnings: {}", warnings.len()));
            self.findings(warnings, self.limits.examples);
        }
    }

    fn missed(&mut self, groups: &[Group]) {
        match groups.iter().map(|group| group.places.len()).sum() {
            0 => return self.heading("Missed: nothing"),
            total => self.heading(&format!("Missed: {total}, deepest loops first")),
        }
        let (shown, rest) = self.cut(groups, self.limits.groups);
        for Group { blocker, places } in shown {
            self.heading(&match blocker {
                Some(blocker) => format!("{} blocked by {blocker}", places.len()),
                None => format!("{} of the kind {}", places.len(), places[0].name),
            });
            self.findings(places, self.limits.places);
        }
        if let Some(rest) = rest {
            self.heading(&format!("{rest} of these groups"));
        }
    }

    /// Neighbours that say the same share their message and their advice.
    fn findings(&mut self, findings: &[Finding], limit: usize) {
        let (shown, rest) = self.cut(findings, limit);
        for same_advice in shown.chunk_by(|a, b| a.advice == b.advice) {
            for same_message in same_advice.chunk_by(|a, b| a.message == b.message) {
                same_message.iter().for_each(|finding| self.place(finding));
                self.line(6, &same_message[0].message);
            }
            if let Some(advice) = &same_advice[0].advice {
                self.line(6, &format!("help: {advice}"));
            }
        }
        if let Some(rest) = rest {
            self.line(2, &rest);
        }
    }

    fn place(&mut self, finding: &Finding) {
        let mut text = self.path(&finding.file);
        text.extend(finding.line.iter().chain(&finding.column).map(|number| format!(":{number}")));
        text += &format!(": in {}", finding.function);
        text.extend(finding.loop_depth.map(|depth| format!(", loop depth {depth}")));
        self.line(2, &text);
    }
}
