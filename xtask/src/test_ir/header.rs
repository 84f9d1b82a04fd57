//! The comment lines `key: value` with which a whole program says how it is tested.

use std::path::Path;

use anyhow::{Context, Result};

pub(super) fn has_case_line(text: &str) -> bool {
    values(text, "case").next().is_some()
}

pub(super) fn values<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| {
        let comment = ["// ", "; ", "! ", "# "].iter().find_map(|mark| line.strip_prefix(mark))?;
        Some(comment.strip_prefix(key)?.strip_prefix(": ")?.trim())
    })
}

/// The bounds `key: FUNCTION <= N`.
pub(super) fn bounds<'a>(text: &'a str, key: &'a str) -> Result<Vec<(&'a str, usize)>> {
    let bound = |line: &'a str| {
        let (function, most) = line.split_once("<=")?;
        Some((function.trim(), most.trim().parse().ok()?))
    };
    values(text, key)
        .map(|line| bound(line).with_context(|| format!("`{key}: {line}` is not `NAME <= N`")))
        .collect()
}

/// One way of running the optimizer on a program.
pub(super) struct Mode<'a> {
    /// The flags that tell this mode from the program's others, as written.
    pub(super) name: &'a str,
    pub(super) flags: Vec<String>,
    pub(super) wants_gains: bool,
}

/// Every mode of the program at `path`.
pub(super) fn modes<'a>(text: &'a str, path: &Path) -> Result<Vec<Mode<'a>>> {
    let here = path.parent().unwrap_or(path).to_string_lossy();
    let mode = |name: &'a str, wants_gains: bool| {
        let mut flags = Vec::new();
        for line in values(text, "flags").chain([name]) {
            let words = shell_words::split(line)?;
            flags.extend(words.iter().map(|word| word.replace("{here}", &here)));
        }
        Ok(Mode { name, flags, wants_gains })
    };
    let always_gains = values(text, "gains-with").next().is_none();
    let plain = std::iter::once("").chain(values(text, "also-with"));
    let gaining = values(text, "gains-with").map(|name| mode(name, true));
    plain.map(|name| mode(name, always_gains)).chain(gaining).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_are_read_in_each_comment_style() {
        let text = "// calls-after: f <= 0\n; calls-after: g <= 2\n! calls-after: h_ <= 1\n";
        assert_eq!(bounds(text, "calls-after").unwrap(), [("f", 0), ("g", 2), ("h_", 1)]);
    }

    #[test]
    fn a_malformed_bound_is_an_error() {
        assert!(bounds("; calls-after: f < 1\n", "calls-after").is_err());
    }

    #[test]
    fn gains_are_wanted_everywhere_unless_a_mode_is_named() {
        let summary = |text| -> Vec<(String, bool)> {
            let modes = modes(text, Path::new("cases/a.c")).unwrap();
            modes.iter().map(|mode| (mode.flags.join(" "), mode.wants_gains)).collect()
        };
        assert_eq!(summary("; also-with: -b\n"), [(String::new(), true), ("-b".into(), true)]);
        assert_eq!(
            summary("; flags: {here}/m\n; gains-with: -c\n"),
            [("cases/m".into(), false), ("cases/m -c".into(), true)]
        );
    }
}
