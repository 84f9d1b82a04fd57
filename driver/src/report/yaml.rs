//! Remarks in the YAML that `llvm-remarkutil` and `opt-viewer` read.

use std::io::{self, Write};
use std::path::Path;

use attributor_core::{Location, Remark, RemarkKind};

use crate::printable::printable;

/// The pass and the names of the record that says what became of a file.
pub(crate) const OUTCOME_PASS: &str = "attributor";
pub(crate) const OPTIMIZED: &str = "file-optimized";
pub(crate) const PASSED_THROUGH: &str = "file-passed-through";

/// The value of [`key::SEVERITY`]. LLVM's format has no tag for a warning.
pub(crate) const WARNING: &str = "warning";

/// The keys of the arguments that `attributor report` reads.
pub(crate) mod key {
    /// The first is the message. Viewers show all values in a row, so others go between them.
    pub(crate) const TEXT: &str = "String";
    pub(crate) const ADVICE: &str = "Advice";
    pub(crate) const SEVERITY: &str = "Severity";
    pub(crate) const BLOCKER: &str = "Blocker";
    pub(crate) const LOOP_DEPTH: &str = "LoopDepth";
    /// What a relative file name starts from.
    pub(crate) const DIRECTORY: &str = "Directory";
    pub(crate) const FILE: &str = "File";
    pub(crate) const STAGE: &str = "Stage";
    pub(crate) const REASON: &str = "Reason";
}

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
    writeln!(out, "Args:")?;
    argument(key::TEXT, &remark.message, out)?;
    let is_warning = remark.kind == RemarkKind::Warning;
    labelled("; ", key::ADVICE, remark.advice.as_deref(), out)?;
    for note in &remark.notes {
        labelled("; ", "Note", Some(&note.message), out)?;
        debug_location("    ", &note.location, out)?;
    }
    labelled("; severity: ", key::SEVERITY, is_warning.then_some(WARNING), out)?;
    labelled("; blocked by ", key::BLOCKER, remark.blocker.as_deref(), out)?;
    let depth = remark.loop_depth.map(|depth| depth.to_string());
    labelled("; loop depth ", key::LOOP_DEPTH, depth.as_deref(), out)?;
    if is_warning || remark.kind == RemarkKind::Missed {
        let source = remark.location.source.as_ref();
        let source =
            source.filter(|it| Path::new(&it.file).is_relative() && !it.directory.is_empty());
        labelled("; under ", key::DIRECTORY, source.map(|it| it.directory.as_str()), out)?;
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
    argument(key::FILE, file, out)?;
    argument(key::STAGE, stage, out)?;
    if let Some(reason) = passed_through {
        argument(key::REASON, reason, out)?;
    }
    writeln!(out, "...")
}

/// Writes the argument `name` after the text `label`, if it has a value.
fn labelled(label: &str, name: &str, value: Option<&str>, out: &mut dyn Write) -> io::Result<()> {
    let Some(value) = value else { return Ok(()) };
    argument(key::TEXT, label, out)?;
    argument(name, value, out)
}

fn argument(key: &str, value: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "  - {:<16} {}", format!("{key}:"), quoted(value))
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
