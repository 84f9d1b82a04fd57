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

/// The C++ name of `symbol` with its parameters and without them, normalized.
pub(super) fn in_source(symbol: &str) -> Vec<String> {
    let Some(parsed) = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()).flatten() else {
        return Vec::new();
    };
    let options = DemangleOptions::new().no_return_type();
    let spellings = [options, options.no_params()]
        .into_iter()
        .filter_map(|it| parsed.demangle_with_options(&it).ok());
    spellings.map(|it| normalized(&format!("::{it}"))).collect()
}
