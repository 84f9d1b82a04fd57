//! Running named checks in parallel, and saying how they went.

use std::process::ExitCode;

use anyhow::Result;
use rayon::prelude::*;

#[derive(Default)]
pub(crate) struct Tally {
    passed: usize,
    failed: Vec<String>,
}

impl Tally {
    /// Runs `check` on every item. Failures are printed as they happen.
    pub(crate) fn check_all<T: Sync>(
        &mut self,
        items: &[T],
        name: impl Fn(&T) -> String + Sync,
        check: impl Fn(&T) -> Result<()> + Sync,
    ) {
        // Handing out one item at a time keeps all cores busy when costs are uneven.
        let passed: Vec<bool> = items
            .par_iter()
            .with_max_len(1)
            .map(|item| check(item).inspect_err(|error| print_failure(&name(item), error)).is_ok())
            .collect();
        for (item, passed) in items.iter().zip(passed) {
            if passed {
                self.passed += 1;
            } else {
                self.failed.push(name(item));
            }
        }
    }

    /// Prints the summary.
    pub(crate) fn finish(self) -> ExitCode {
        for name in &self.failed {
            println!("failed: {name}");
        }
        println!("{} passed, {} failed", self.passed, self.failed.len());
        if self.failed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

pub(crate) fn print_failure(name: &str, error: &anyhow::Error) {
    println!("FAIL {name}\n    {}", format!("{error:#}").trim_end().replace('\n', "\n    "));
}

/// Joins independent results, so that one failure does not hide a worse one.
pub(crate) fn all_of(results: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let failures: Vec<String> = results
        .into_iter()
        .filter_map(|result| Some(format!("{:#}", result.err()?).trim_end().to_owned()))
        .collect();
    anyhow::ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// Fails, showing the first line that differs, unless two texts are the same bytes.
pub(crate) fn require_same(expected: &[u8], actual: &[u8]) -> Result<()> {
    if expected == actual {
        return Ok(());
    }
    let offset = expected.iter().zip(actual).take_while(|(left, right)| left == right).count();
    let is_newline = |byte: &u8| *byte == b'\n';
    let start = expected[..offset].iter().rposition(is_newline).map_or(0, |newline| newline + 1);
    let line = |text: &[u8]| {
        let line = text[start..].split_inclusive(is_newline).next().unwrap_or_default();
        String::from_utf8_lossy(line).into_owned()
    };
    anyhow::bail!(
        "line {} differs\nexpected: {:?}\n  actual: {:?}",
        expected[..start].iter().copied().filter(is_newline).count() + 1,
        line(expected),
        line(actual)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_located() {
        assert!(require_same(b"a\nb\n", b"a\nb\n").is_ok());
        let error = require_same(b"a\nb\n", b"a\n").unwrap_err().to_string();
        assert_eq!(error, "line 2 differs\nexpected: \"b\\n\"\n  actual: \"\"");
    }
}
