//! Remarks in the YAML that `llvm-remarkutil` and `opt-viewer` read.

use std::io::{self, Write};

use attributor_core::{Location, Remark, RemarkKind};

use crate::printable::printable;

/// The pass and the names of the record that says what became of a file.
pub(crate) const OUTCOME_PASS: &str = "attributor";
pub(crate) const OPTIMIZED: &str = "file-optimized";
pub(crate) const PASSED_THROUGH: &str = "file-passed-through";

pub(crate) fn write(remark: &Remark, out: &mut dyn Write) -> io::Result<()> {
    let tag = match remark.kind {
        RemarkKind::Passed => "Passed",
        RemarkKind::Missed => "Missed",
        _ => "Analysis",
    };
    writeln!(out, "--- !{tag}")?;
    writeln!(out, "Pass:            {}", remark.topic.pass)?;
    writeln!(out, "Name:            {}", remark.topic.name)?;
    debug_location("", &remark.location, out)?;
    writeln!(out, "Function:        {}", quoted(&remark.location.function))?;
    writeln!(out, "Args:\n  - String:          {}", quoted(&remark.message))?;
    for note in &remark.notes {
        writeln!(out, "  - String:          '; '\n  - Note:            {}", quoted(&note.message))?;
        debug_location("    ", &note.location, out)?;
    }
    writeln!(out, "...")
}

/// Writes the record that opens a file's remarks. `stage` is `compile` or `link`, and
/// `passed_through` is the reason why `file` was not optimized.
#[allow(dead_code)]
pub(crate) fn write_outcome(
    file: &str,
    stage: &str,
    passed_through: Option<&str>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let name = if passed_through.is_some() { PASSED_THROUGH } else { OPTIMIZED };
    writeln!(out, "--- !Analysis\nPass:            {OUTCOME_PASS}\nName:            {name}")?;
    // LLVM's reader refuses a record with an empty function.
    writeln!(out, "Function:        '(file)'\nArgs:")?;
    argument("File", file, out)?;
    argument("Stage", stage, out)?;
    if let Some(reason) = passed_through {
        argument("Reason", reason, out)?;
    }
    writeln!(out, "...")
}

fn argument(key: &str, value: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "  - {:<17}{}", format!("{key}:"), quoted(value))
}

fn debug_location(indentation: &str, location: &Location, out: &mut dyn Write) -> io::Result<()> {
    let Some(source) = &location.source else { return Ok(()) };
    let (file, line, column) = (quoted(&source.file), source.line, source.column);
    writeln!(
        out,
        "{indentation}DebugLoc:        {{ File: {file}, Line: {line}, Column: {column} }}"
    )
}

/// Single quotes, because LLVM's reader of remarks does not undo the escapes of double ones.
fn quoted(text: &str) -> String {
    let mut quoted = String::from("'");
    for c in printable(text).chars() {
        match c {
            '\'' => quoted.push_str("''"),
            // YAML takes these for line breaks, or forbids them.
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                quoted.extend(c.escape_default());
            }
            _ => quoted.push(c),
        }
    }
    quoted + "'"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_quotes() {
        assert_eq!(quoted("a'\n--- !Passed\u{2028}"), r"'a''\n--- !Passed\u{2028}'");
    }
}
