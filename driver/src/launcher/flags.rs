//! What the words of a compiler command tell without asking the compiler.

use std::ffi::OsString;
use std::path::Path;

/// Flags of the driver with which it generates no code.
const NO_CODE: &[&str] =
    &["-E", "-M", "-MM", "-fsyntax-only", "-fdriver-only", "-###", "--version", "--help"];

/// Options of the driver whose next word is not one of its flags, and no source.
const TAKES_A_VALUE: &[&str] = &[
    "-o",
    "-MF",
    "-MT",
    "-MQ",
    "-Xlinker",
    "-Xassembler",
    "-Xclang",
    "-Xflang",
    "-mllvm",
    "-D",
    "-I",
];

/// In lower case.
const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "i", "cc", "cpp", "cxx", "c++", "ii", "cu", "hip", "f", "for", "f77", "f90", "f95", "f03",
    "f08",
];

/// The arguments of the driver, without the values of its options.
#[derive(Clone, Default)]
pub(super) struct Flags {
    words: Vec<String>,
    /// What `-o` names.
    pub(super) output: Option<String>,
}

impl Flags {
    pub(super) fn extend(&mut self, arguments: &[OsString]) {
        let mut words = arguments.iter().map(|word| word.to_string_lossy());
        while let Some(word) = words.next() {
            // This is how clang-cl takes the flags of clang.
            let word =
                word.strip_prefix("/clang:").or(word.strip_prefix("-clang:")).unwrap_or(&word);
            if TAKES_A_VALUE.contains(&word) {
                let value = words.next();
                if word == "-o" {
                    self.output = value.map(String::from);
                }
            }
            self.words.push(word.to_owned());
        }
    }

    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.words.iter().map(String::as_str)
    }

    pub(super) fn has(&self, flag: &str) -> bool {
        self.iter().any(|word| word == flag)
    }

    /// The last word that starts with `start`, which is the one that counts.
    pub(super) fn starting_with(&self, start: &str) -> Option<&str> {
        self.iter().rfind(|word| word.starts_with(start))
    }

    pub(super) fn that_generates_no_code(&self) -> Option<&str> {
        self.iter().find(|word| NO_CODE.contains(word))
    }

    /// The words that look like sources.
    pub(super) fn sources(&self) -> impl Iterator<Item = &str> {
        self.iter().filter(|word| {
            let extension = word.rsplit_once('.').map(|(_, it)| it.to_ascii_lowercase());
            !word.starts_with('-') && extension.is_some_and(|it| SOURCE_EXTENSIONS.contains(&&*it))
        })
    }

    /// Whether the command plainly optimizes a source, and does not link.
    pub(super) fn only_compile_and_optimize(&self) -> bool {
        (self.has("-c") || self.has("-S"))
            && self.starting_with("-O").is_some_and(|level| level != "-O0")
            && self.sources().next().is_some()
            && self.starting_with("-x").is_none()
            && !self.has("-Xclang")
    }

    /// Names an input that a second run of the compiler would find empty.
    pub(super) fn input_that_is_read_once(&self) -> Option<String> {
        if self.has("-") {
            return Some("it reads standard input".to_owned());
        }
        let mut values = self.iter().map(|word| word.split_once('=').map_or(word, |(_, it)| it));
        let pipe = values.find(|value| is_pipe(Path::new(value)))?;
        Some(format!("{pipe} is not a regular file"))
    }
}

fn is_pipe(path: &Path) -> bool {
    #[cfg(unix)]
    let is_fifo = |kind| std::os::unix::fs::FileTypeExt::is_fifo(&kind);
    #[cfg(not(unix))]
    let is_fifo = |_| false;
    path == Path::new("/dev/stdin") || path.metadata().is_ok_and(|file| is_fifo(file.file_type()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Flags {
        let mut flags = Flags::default();
        flags.extend(&line.split(' ').map(OsString::from).collect::<Vec<_>>());
        flags
    }

    #[test]
    fn a_value_is_not_taken_for_a_flag_or_a_source() {
        let flags = read("-O2 -S a.CPP -o - -Xlinker -E -MT b.c");
        assert_eq!(flags.that_generates_no_code(), None);
        assert_eq!(flags.input_that_is_read_once(), None);
        assert_eq!(flags.sources().collect::<Vec<_>>(), ["a.CPP"]);
        assert!(flags.only_compile_and_optimize());
    }

    #[test]
    fn the_compiler_is_asked_about_any_other_command() {
        for line in ["-O2 a.c", "-O2 -O0 -c a.c", "-O2 -c a.s", "-O2 -c -x c-header a.c"] {
            assert!(!read(line).only_compile_and_optimize(), "{line}");
        }
    }
}
