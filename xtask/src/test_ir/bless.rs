//! `--bless`: writing down the current output as a file test's expectation.
//!
//! Only the lines between `; BLESS: PREFIX` and `; BLESS-END` are ever replaced.

use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::file_test::{Runner, directive};
use crate::project;

const END: &str = "; BLESS-END";

pub(super) fn update(runner: &Runner, test: &Path) -> Result<()> {
    if !project::read_text(test)?.lines().any(|line| prefix_to_bless(line).is_some()) {
        return Ok(());
    }
    let old = String::from_utf8(project::read(test)?).context("only UTF-8 can be blessed")?;
    let recordings = TempDir::new()?;
    runner.run(test, Some(recordings.path()))?;
    let new = rewrite(&old, |prefix| {
        project::read_text(&recordings.path().join(prefix))
            .with_context(|| format!("no RUN line gives FileCheck the prefix {prefix}"))
    })?;
    if new != old {
        project::write(test, new)?;
        println!("blessed {}", project::short_name(test));
    }
    Ok(())
}

fn prefix_to_bless(line: &str) -> Option<&str> {
    directive(line, "BLESS").map(|prefix| if prefix.is_empty() { "CHECK" } else { prefix })
}

fn rewrite(test: &str, output_for: impl Fn(&str) -> Result<String>) -> Result<String> {
    let lines: Vec<&str> = test.split_inclusive('\n').collect();
    let mut result = String::new();
    let mut rest = &lines[..];
    while let Some((line, after)) = rest.split_first() {
        result += line;
        rest = after;
        let Some(prefix) = prefix_to_bless(line) else { continue };
        if !line.ends_with('\n') {
            result.push('\n');
        }
        // A marker without an end of its own is new, and what follows it is hand-written.
        let mut section = rest.iter().take_while(|line| prefix_to_bless(line).is_none());
        if let Some(end) = section.position(|line| line.trim() == END) {
            rest = &rest[end + 1..];
        }
        result += &format!("{}{END}\n", checks(prefix, &output_for(prefix)?));
    }
    Ok(result)
}

/// Checks that accept the lines of `output`, in order, and no others.
fn checks(prefix: &str, output: &str) -> String {
    let nothing_else = format!("; {prefix}-NOT: {{{{.}}}}\n");
    let mut result = nothing_else.clone();
    for (index, line) in output.trim().lines().enumerate() {
        let position = if index == 0 { "" } else { "-NEXT" };
        let code = line.trim_end();
        result += &if line.is_empty() {
            format!("; {prefix}-EMPTY:\n")
        } else if code.contains("[[") || code.contains("{{") {
            format!("; {prefix}{position}{{LITERAL}}: {code}\n")
        } else if code.is_empty() {
            format!("; {prefix}{position}: {{{{^ +$}}}}\n")
        } else {
            format!("; {prefix}{position}: {code}\n")
        };
    }
    result + &nothing_else
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blessed(test: &str, output: &str) -> String {
        rewrite(test, |_| Ok(output.to_owned())).unwrap()
    }

    #[test]
    fn hand_written_checks_stay() {
        let first = blessed("; A: one\n; BLESS: B\n; B: two\n", "x\n\n[[y]]\n");
        let expected = "; A: one\n; BLESS: B\n; B-NOT: {{.}}\n; B: x\n; B-EMPTY:\n\
            ; B-NEXT{LITERAL}: [[y]]\n; B-NOT: {{.}}\n; BLESS-END\n; B: two\n";
        assert_eq!(first, expected);
    }

    #[test]
    fn blessing_again_replaces_the_old_checks() {
        let test = "; BLESS: A\n; by hand\n; BLESS: B\n; BLESS-END\n";
        assert_eq!(blessed(&blessed(test, "old"), "new"), blessed(test, "new"));
        assert!(blessed(test, "new").contains("; by hand"));
    }
}
