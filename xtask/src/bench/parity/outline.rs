//! The figures of a module's functions that two optimizers are compared by.

use std::collections::HashMap;

use super::claims::Claims;
use crate::ir_text::{Definition, attribute_groups, definitions};

/// The things of which fewer are better.
pub(super) const REMOVED: [&str; 4] =
    ["loads removed", "heap calls removed", "branches removed", "pointer parameters removed"];
const ALLOCATORS: [&str; 5] = ["@malloc(", "@calloc(", "@aligned_alloc(", "@_Znwm(", "@_Znam("];

pub(super) struct Outline {
    /// Of the function, its result, and each parameter.
    pub(super) positions: Vec<Claims>,
    /// One for each of [`REMOVED`].
    pub(super) counts: [usize; REMOVED.len()],
}

/// Reads IR that `opt` printed.
pub(super) fn outlines(ir: &[u8]) -> HashMap<String, Outline> {
    let ir = String::from_utf8_lossy(ir);
    let groups: HashMap<&str, &str> = attribute_groups(&ir);
    definitions(&ir).map(|it| (it.name.to_owned(), outline(&it, &groups))).collect()
}

fn outline(function: &Definition<'_>, groups: &HashMap<&str, &str>) -> Outline {
    let (result, named) = function.header.split_once('@').unwrap_or_default();
    let (_, list) = named[function.name.len()..].split_once('(').unwrap_or_default();
    let (parameters, tail): (Vec<&str>, &str) = split_list(list);
    let own: &str = tail.split(' ').find_map(|word| groups.get(word)).unwrap_or(&"");
    let count = |test: fn(&str) -> bool| function.instructions().filter(|it| test(it)).count();
    Outline {
        positions: [own, result].iter().chain(&parameters).map(|it| Claims::read(it)).collect(),
        counts: [
            count(|it| it.contains("= load ")),
            count(|it| it.contains("call ") && ALLOCATORS.iter().any(|name| it.contains(name))),
            count(|it| it.starts_with("br i1 ") || it.starts_with("switch ")),
            parameters.iter().filter(|it| it.starts_with("ptr")).count(),
        ],
    }
}

/// The items up to the closing parenthesis, and what follows it.
fn split_list(list: &str) -> (Vec<&str>, &str) {
    let (mut items, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0_usize, false);
    for (at, letter) in list.char_indices() {
        match letter {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' | '[' | '{' | '<' => depth += 1,
            ')' | ']' | '}' | '>' if depth > 0 => depth -= 1,
            ',' | ')' if depth == 0 => {
                items.extend(Some(list[start..at].trim()).filter(|it| !it.is_empty()));
                start = at + 1;
                if letter == ')' {
                    break;
                }
            }
            _ => {}
        }
    }
    (items, &list[start..])
}
