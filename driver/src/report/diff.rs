//! `--diff`: the changed lines of a module.
//!
//! Deleting one unnamed value renumbers all that follow it, which would bury the change. So lines
//! are compared without the numbers of values and blocks, and without comments. The result is for
//! reading, not for `patch`.

use std::io::{self, Write};

use clap::builder::styling::{AnsiColor, Style};
use similar::{Algorithm, DiffOp, DiffTag};

use crate::printable::printable;

const CONTEXT_LINES: usize = 2;

/// Writes the differences between two modules in the unified format; nothing if there are none.
pub(crate) fn write(
    name: &str,
    before: &[u8],
    after: &[u8],
    in_color: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
    let old: Vec<&str> = before.trim_start_matches('\u{feff}').lines().collect();
    let new: Vec<&str> = after.lines().collect();
    let essences = |lines: &[&str]| lines.iter().map(|line| essence(line)).collect::<Vec<_>>();
    let changes =
        similar::capture_diff_slices(Algorithm::Patience, &essences(&old), &essences(&new));
    let hunks = similar::group_diff_ops(changes, CONTEXT_LINES);

    let mut put = |style: Style, sign: &str, line: &str| {
        let style = if in_color { style } else { Style::new() };
        writeln!(out, "{style}{sign}{}{style:#}", printable(line))
    };
    if !hunks.is_empty() {
        put(Style::new().bold(), "--- ", name)?;
        put(Style::new().bold(), "+++ ", &format!("{name} (optimized)"))?;
    }
    let (mut function, mut scanned) = ("", 0);
    for hunk in &hunks {
        let first_change = hunk.iter().find(|change| change.tag() != DiffTag::Equal);
        let start = first_change.map_or(scanned, |change| change.old_range().start);
        for line in &old[scanned..start] {
            function = enclosing_function(function, line);
        }
        scanned = start;
        let header = similar::udiff::UnifiedHunkHeader::new(hunk);
        put(AnsiColor::Cyan.on_default(), "", format!("{header} {function}").trim_end())?;
        for (tag, removed, added) in hunk.iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                new[added].iter().try_for_each(|line| put(Style::new(), " ", line))?;
            } else {
                old[removed].iter().try_for_each(|it| put(AnsiColor::Red.on_default(), "-", it))?;
                new[added].iter().try_for_each(|it| put(AnsiColor::Green.on_default(), "+", it))?;
            }
        }
    }
    Ok(())
}

/// The function that the text is in after `line`, given the one before it.
fn enclosing_function<'a>(before: &'a str, line: &'a str) -> &'a str {
    if line.starts_with("define ") {
        let name = &line[line.find('@').unwrap_or_default()..];
        name.split('(').next().unwrap_or(name)
    } else if line.starts_with('}') {
        ""
    } else {
        before
    }
}

/// `line` without its comment, its spaces and the numbers of unnamed values and blocks.
fn essence(line: &str) -> String {
    let mut kept = String::with_capacity(line.len());
    let mut quoted = false;
    for c in line.chars() {
        quoted ^= c == '"';
        match c {
            _ if quoted => kept.push(c),
            // A line of comment must not be paired with a blank one.
            ';' if line.starts_with(';') => return ";".to_owned(),
            ';' => break,
            ' ' | '\t' => {}
            '0'..='9' if kept.is_empty() || kept.ends_with('%') => {}
            _ => kept.push(c),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diff(before: &str, after: &str) -> String {
        let mut out = Vec::new();
        write("a.ll", before.as_bytes(), after.as_bytes(), false, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn renumbering_is_not_a_change() {
        let before = "define i8 @f() {\n  %1 = add i8 1, 2\n  br label %2\n2:\n  ret i8 %1\n}\n";
        let after = "define i8 @f() {\n  br label %1\n1: ; preds = %0\n  ret i8 3\n}\n";
        let diff = diff(before, after);
        let changed: Vec<_> = diff.lines().skip(2).filter(|line| !line.starts_with(' ')).collect();
        assert_eq!(
            changed,
            ["@@ -1,6 +1,5 @@ @f", "-  %1 = add i8 1, 2", "-  ret i8 %1", "+  ret i8 3"]
        );
    }

    #[test]
    fn strings_are_compared_whole() {
        assert_eq!(diff("@a = global i8 0\n", "@a = global i8 0\n"), "");
        assert!(diff("c\"%1; a\"\n", "c\"%2; b\"\n").contains("+c\"%2; b\""));
    }
}
