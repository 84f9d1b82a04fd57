//! The conditions `{ target ... }` that limit a directive to some machines or standards of C++.
//!
//! A feature that is not known to be absent counts as present. If that is wrong, the compiler alone
//! fails the test, which then does not apply.

use std::env::consts::ARCH;

use super::tcl;

/// The standards of C++, from the oldest.
const STANDARDS: [&str; 7] = ["98", "11", "14", "17", "20", "23", "26"];
/// How the names of features start that a 64-bit Linux host without an accelerator lacks.
const ABSENT: [&str; 6] = ["ia32", "ilp32", "int16", "newlib", "offload_", "arm_"];

/// Whether the argument `target CONDITION` holds. Others, such as `xfail`, limit nothing.
pub(super) fn applies(selector: &str, standard: &str) -> bool {
    match tcl::words(selector).split_first() {
        Some((&"target", condition)) => {
            let end = condition.iter().position(|&word| word == "xfail");
            holds(&condition[..end.unwrap_or(condition.len())], standard)
        }
        _ => true,
    }
}

pub(super) fn holds(condition: &[&str], standard: &str) -> bool {
    let operand = |word: &&str| match tcl::words(word)[..] {
        [name] if name == *word => has(name, standard),
        ref inner => holds(inner, standard),
    };
    match condition {
        ["!", rest @ ..] => !holds(rest, standard),
        [left, "&&", rest @ ..] => operand(left) && holds(rest, standard),
        [left, "||", rest @ ..] => operand(left) || holds(rest, standard),
        alternatives => alternatives.iter().any(operand),
    }
}

fn has(name: &str, standard: &str) -> bool {
    if let Some(wanted) = name.strip_prefix("c++") {
        let (year, range) = wanted.split_once('_').unwrap_or((wanted, ""));
        let age = |year| STANDARDS.iter().position(|&known| known == year);
        let (ours, wanted) = (age(standard), age(if year == "2a" { "20" } else { year }));
        return match range {
            "only" => ours == wanted,
            "down" => ours <= wanted,
            _ => ours >= wanted,
        };
    }
    if name.contains('*') {
        let pattern = format!("^{}$", name.replace('*', ".*").replace('?', "."));
        let host = format!("{ARCH}-pc-linux-gnu");
        return regex_lite::Regex::new(&pattern).is_ok_and(|triple| triple.is_match(&host));
    }
    !ABSENT.iter().any(|start| name.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_combine() {
        assert!(applies("target { c++11 && c++14_down }", "14"));
        assert!(!applies("target { c++11 && c++14_down }", "17"));
        assert!(applies("target { { hppa*-*-* *-*-linux* } && { ! ia32 } }", "17"));
        assert!(!applies("target *-*-darwin*", "17"));
        assert!(applies("xfail *-*-darwin*", "17"));
    }
}
