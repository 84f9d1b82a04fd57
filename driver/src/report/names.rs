//! The names of C++, Rust and Fortran as their programmers write them.

use std::fmt;

use cpp_demangle::{DemangleNodeType, DemangleOptions, DemangleWrite, Symbol};

/// A longer C++ name loses its parameters and template arguments.
const LONGEST_FULL_NAME: usize = 60;

/// Back-references let a short symbol stand for a name of any length.
const MOST_DEMANGLED_BYTES: usize = 1 << 16;

/// What stands for template arguments that are left out.
const ELIDED: &str = "...";

/// `symbol` as a remark names its function: demangled, or else as in the IR.
pub(crate) fn function(symbol: &str) -> String {
    demangle(symbol).unwrap_or_else(|| format!("@{symbol}"))
}

/// `symbol` demangled, if it is mangled.
pub(crate) fn readable(symbol: &str) -> String {
    demangle(symbol).unwrap_or_else(|| symbol.to_owned())
}

/// `text` with each mangled name in it demangled.
pub(crate) fn in_text(text: &str) -> String {
    let is_in_symbol = |c: char| c.is_alphanumeric() || "_$.".contains(c);
    let mut result = String::with_capacity(text.len());
    for piece in text.split_inclusive(|c| !is_in_symbol(c)) {
        let word = piece.trim_end_matches(|c| !is_in_symbol(c) || c == '.');
        match demangle(word) {
            Some(name) => {
                result.truncate(result.strip_suffix('@').unwrap_or(&result).len());
                result.extend([&name, &piece[word.len()..]]);
            }
            None => result.push_str(piece),
        }
    }
    result
}

/// A name that `symbol` shares with its private copies and the other instances of its template.
pub(crate) fn family(symbol: &str) -> String {
    let (name, suffix) = split_suffix(symbol);
    let suffix = suffix.split(".copy").next().unwrap_or_default();
    let template = || cpp(name, Detail::Short).filter(|name| name.contains(ELIDED));
    rust(name).or_else(template).unwrap_or_else(|| name.to_owned()) + suffix
}

fn demangle(symbol: &str) -> Option<String> {
    let (name, suffix) = split_suffix(symbol);
    let full = || cpp(name, Detail::Full).filter(|name| name.len() <= LONGEST_FULL_NAME);
    let name =
        rust(name).or_else(full).or_else(|| cpp(name, Detail::Short)).or_else(|| fortran(name))?;
    Some(name + &describe_suffix(suffix))
}

/// Splits off what compilers append after a dot. Rust's older names have dots of their own.
fn split_suffix(symbol: &str) -> (&str, &str) {
    let end = end_of_rust_hash(symbol).or_else(|| symbol.find('.'));
    symbol.split_at(end.unwrap_or(symbol.len()))
}

fn describe_suffix(suffix: &str) -> String {
    let parts = suffix.split('.').filter(|part| !part.bytes().all(|byte| byte.is_ascii_digit()));
    let mut words: Vec<&str> = parts
        .map(|part| match part {
            "omp_outlined" | "omp_outlined_debug__" | "omp_par" => "OpenMP region",
            "copy" => "private copy",
            other => other,
        })
        .collect();
    words.dedup();
    if words.is_empty() { String::new() } else { format!(" [{}]", words.join(", ")) }
}

/// Rust's older names are also valid C++, and differ in their last part: `17h`, 16 digits and `E`.
fn end_of_rust_hash(symbol: &str) -> Option<usize> {
    const LENGTH: usize = 20;
    let is_hash = |part: &[u8]| match part {
        [b'1', b'7', b'h', digits @ .., b'E'] => digits.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    };
    let start =
        symbol.starts_with("_ZN").then(|| symbol.as_bytes().windows(LENGTH).position(is_hash));
    Some(start?? + LENGTH)
}

fn rust(name: &str) -> Option<String> {
    if !name.starts_with("_R") && end_of_rust_hash(name).is_none() {
        return None;
    }
    rustc_demangle::try_demangle(name).ok().map(|name| format!("{name:#}"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    Full,
    /// Without parameters and template arguments.
    Short,
}

fn cpp(name: &str, detail: Detail) -> Option<String> {
    // The demangler also takes a bare type, and would turn the word `a` into `signed char`.
    if !name.starts_with("_Z") {
        return None;
    }
    let options = DemangleOptions::new().no_return_type();
    let options = if detail == Detail::Short { options.no_params() } else { options };
    let mut writer =
        CppName { detail, text: String::new(), open: Vec::new(), hidden: 0, bytes_seen: 0 };
    Symbol::new(name).ok()?.structured_demangle(&mut writer, &options).ok()?;
    Some(writer.text)
}

/// Collects a C++ name from the demangler.
struct CppName {
    detail: Detail,
    text: String,
    /// For each part of the name that has begun and not ended, whether it is left out.
    open: Vec<bool>,
    /// How many of those are.
    hidden: usize,
    bytes_seen: usize,
}

impl DemangleWrite for CppName {
    fn push_demangle_node(&mut self, node: DemangleNodeType) {
        let hides = self.detail == Detail::Short && node == DemangleNodeType::TemplateArgs;
        if hides && self.hidden == 0 {
            self.text.push_str(ELIDED);
        }
        self.hidden += usize::from(hides);
        self.open.push(hides);
    }

    fn write_string(&mut self, text: &str) -> fmt::Result {
        self.bytes_seen += text.len();
        if self.bytes_seen > MOST_DEMANGLED_BYTES {
            return Err(fmt::Error);
        }
        if self.hidden == 0 {
            self.text.push_str(text);
        }
        Ok(())
    }

    fn pop_demangle_node(&mut self) {
        self.hidden -= usize::from(self.open.pop() == Some(true));
    }
}

/// flang writes names in lower case, each after a capital that says what it is: `M` a module, `S` a
/// submodule, `F` a host, `B` a block, `P` a procedure, `E` a variable and `EC` a constant.
fn fortran(name: &str) -> Option<String> {
    if name == "_QQmain" {
        return Some("the main program".to_owned());
    }
    let mut rest = name.strip_prefix("_Q")?;
    let mut path: Vec<&str> = Vec::new();
    loop {
        let tag =
            ["EC", "E", "P", "M", "S", "F", "B"].into_iter().find(|it| rest.starts_with(it))?;
        rest = &rest[tag.len()..];
        let end = rest.find(|c: char| c.is_ascii_uppercase()).unwrap_or(rest.len());
        // The main program is a host without a name, and a block has only a number.
        if end > 0 && tag != "B" {
            path.push(&rest[..end]);
        }
        rest = &rest[end..];
        if matches!(tag, "EC" | "E" | "P") {
            return (end > 0 && rest.is_empty()).then(|| path.join("::"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_is_demangled() {
        for (symbol, name) in [
            ("_ZN4mesh4stepEi", "mesh::step(int)"),
            ("_Z3sumIdET_S0_.copy.1", "sum<double>(double) [private copy]"),
            ("_ZL4stepv.omp_outlined_debug__.omp_outlined.18", "step() [OpenMP region]"),
            ("_Z4stepv.cold", "step() [cold]"),
            ("_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "std::operator<< <...>"),
            ("_ZN4mesh4step17h0123456789abcdefE.copy", "mesh::step [private copy]"),
            ("_ZN13_$LT$a..B$GT$3run17h0123456789abcdefE", "<a::B>::run"),
            ("_RNvCs1234_4mesh4step", "mesh::step"),
            ("_QMphysicsPstep..omp_par.2", "physics::step [OpenMP region]"),
            ("_QMphysicsSfastFstepPinner", "physics::fast::step::inner"),
            ("_QMphysicsFstepEcalls", "physics::step::calls"),
            ("_QPstep", "step"),
            ("_QFPinner", "inner"),
            ("_QQmain", "the main program"),
        ] {
            assert_eq!(function(symbol), name);
        }
    }

    #[test]
    fn other_names_stay() {
        for symbol in ["a", "main.omp_outlined", "_Z", "_Zé", "_Read", "_QP", "_QMa", "_QUIT", ""]
        {
            assert_eq!(readable(symbol), symbol);
        }
    }

    #[test]
    fn names_are_found_in_a_message() {
        assert_eq!(
            in_text("a call of @_Z1fv, then (_QPg) or x_Z1fv, é and _Z1fv.copy."),
            "a call of f(), then (g) or x_Z1fv, é and f() [private copy]."
        );
    }

    #[test]
    fn instances_and_copies_are_one_family_but_overloads_are_not() {
        assert_eq!(family("_Z3sumIdET_S0_.copy"), family("_Z3sumIiET_S0_"));
        assert_ne!(family("_Z3sumd"), family("_Z3sumi"));
        assert_ne!(family("f.omp_outlined"), family("f.omp_outlined.1"));
    }

    #[test]
    fn a_name_that_doubles_at_each_step_stays_mangled() {
        let pairs =
            "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY".chars().map(|n| format!("S_IS{n}_S{n}_E"));
        let symbol = format!("_Z1f1pIiiE{}", pairs.collect::<String>());
        assert!(readable(&symbol).len() <= symbol.len());
    }
}
