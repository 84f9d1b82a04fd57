//! Picking the result out of what a program prints, and comparing two results.

use anyhow::{Result, ensure};
use regex_lite::Regex;

/// The lines of `printed` that match, or their groups if `pattern` has any.
pub(super) fn select(pattern: &Regex, printed: &str) -> Result<Vec<String>> {
    let select_line = |line: &str| {
        if pattern.captures_len() == 1 {
            return pattern.is_match(line).then(|| line.to_owned());
        }
        let found = pattern.captures(line)?;
        let groups = found.iter().skip(1).flatten().map(|group| group.as_str());
        Some(groups.collect::<Vec<_>>().join(" "))
    };
    let lines: Vec<String> = printed.lines().filter_map(select_line).collect();
    ensure!(!lines.is_empty(), "no line of the output matches `{pattern}`");
    Ok(lines)
}

/// Fails unless the words are the same, but for numbers within the relative error `tolerance`.
pub(super) fn require_close(expected: &[String], actual: &[String], tolerance: f64) -> Result<()> {
    for (expected, actual) in expected.iter().zip(actual) {
        let (left, right) = (expected.split_whitespace(), actual.split_whitespace());
        let agree = left.clone().count() == right.clone().count()
            && left.zip(right).all(|(left, right)| is_close(left, right, tolerance));
        ensure!(agree, "expected: {expected}\n  actual: {actual}");
    }
    ensure!(expected.len() == actual.len(), "{} lines, not {}", actual.len(), expected.len());
    Ok(())
}

fn is_close(expected: &str, actual: &str, tolerance: f64) -> bool {
    match (expected.parse::<f64>(), actual.parse::<f64>()) {
        _ if expected == actual => true,
        // Strictly less, so that no tolerance tells apart even integers that round to one float.
        (Ok(expected), Ok(actual)) => (expected - actual).abs() < tolerance * expected.abs(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_narrow_a_line() {
        let pick = |pattern: &str| select(&Regex::new(pattern).unwrap(), "start\nsum 7 in 3 ms\n");
        assert_eq!(pick("^sum").unwrap(), ["sum 7 in 3 ms"]);
        assert_eq!(pick(r"(sum) (\d+)|(never)").unwrap(), ["sum 7"]);
        assert!(pick("product").is_err());
    }

    #[test]
    fn only_numbers_have_a_tolerance() {
        let agree = |expected: &str, actual: &str, tolerance: f64| {
            let lines = |text: &str| text.lines().map(str::to_owned).collect::<Vec<_>>();
            require_close(&lines(expected), &lines(actual), tolerance).is_ok()
        };
        assert!(agree("sum 1.0e3", "sum  1000.1", 1e-3));
        assert!(!agree("sum 1.0e3", "sum 1002", 1e-3));
        assert!(!agree("sum 1", "sum NaN", 1e-3));
        assert!(!agree("sum 1", "sun 1", 1e-3));
        assert!(!agree("sum 1", "sum 1 2", 1e-3));
        assert!(!agree("sum 1", "sum 1\nsum 1", 1e-3));
        assert!(!agree("18446744073709551614", "18446744073709551615", 0.0));
    }
}
