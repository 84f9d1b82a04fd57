//! The names of functions in a model file: symbols, prefixes, and C++ names as the source spells them.

use cpp_demangle::{DemangleOptions, Symbol};

/// Whether `name` is meant as C++, and not as a symbol.
pub(super) fn is_cpp(name: &str) -> bool {
    name.contains("::") || name.contains('(')
}

/// The spelling by which `name` is looked up.
pub(super) fn normalized(name: &str) -> String {
    match is_cpp(name) {
        true => {
            format!("::{}", name.trim_start().trim_start_matches("::")).split_whitespace().collect()
        }
        false => name.to_owned(),
    }
}

/// The C++ names of `symbol`, normalized: with its parameters, without them, and without its template
/// arguments too. None has ABI tags, which the source does not spell.
pub(super) fn in_source(symbol: &str) -> Vec<String> {
    let Some(parsed) = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()).flatten() else {
        return vec![normalized(symbol)];
    };
    let options = DemangleOptions::new().no_return_type();
    let spell = |options: DemangleOptions| {
        Some(without(&parsed.demangle_with_options(&options).ok()?, '[', ']'))
    };
    let (full, short) = (spell(options), spell(options.no_params()));
    let plain: Option<String> = short.as_deref().map(|it| without(it, '<', '>'));
    [full, short, plain].into_iter().flatten().map(|it| normalized(&format!("::{it}"))).collect()
}

/// `text` without what is in these brackets. Those of an operator's name stay.
fn without(text: &str, open: char, close: char) -> String {
    if text.contains("operator") {
        return text.to_owned();
    }
    let mut depth: usize = 0;
    let is_outside = |&letter: &char| {
        depth += usize::from(letter == open);
        let is_outside: bool = depth == 0;
        depth = depth.saturating_sub(usize::from(letter == close));
        is_outside
    };
    text.chars().filter(is_outside).collect()
}
