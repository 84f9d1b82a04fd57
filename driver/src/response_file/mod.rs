//! Response files: the word `@FILE` stands for the words in `FILE`.

mod quoting;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Result};
pub(crate) use quoting::Quoting;

/// A command line in which each response file has been replaced by its words.
pub(crate) struct Expanded {
    pub(crate) words: Vec<OsString>,
    /// Whether one of the files was a pipe or a device, which will not give its words again.
    pub(crate) drained_a_file: bool,
}

/// As with clang and gcc, a word that names no readable file stays as it is.
pub(crate) fn expand(words: &[OsString], quoting: Quoting) -> Result<Expanded> {
    expand_with(words, |_, text| quoting.split(text))
}

/// The words of one of clang's configuration files. Unlike a response file it has comments, and the
/// files that it includes are relative to it.
pub(crate) fn configuration(path: &Path) -> Result<Vec<OsString>> {
    let split = |file: &Path, text: &[u8]| {
        let text = String::from_utf8_lossy(text).replace("\r\n", "\n").replace("\\\n", "");
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let anchor = |word: OsString| {
            let text = word.to_string_lossy().replace("<CFGDIR>/", "");
            let included = text.strip_prefix('@').or_else(|| text.strip_prefix("--config="));
            included.map_or(word, |name| word_for(&file.with_file_name(name)))
        };
        lines.flat_map(|line| Quoting::Posix.split(line.as_bytes())).map(anchor).collect()
    };
    Ok(expand_with(&[word_for(path)], split)?.words)
}

/// The word that stands for the response file `path`.
pub(crate) fn word_for(path: &Path) -> OsString {
    [OsStr::new("@"), path.as_os_str()].into_iter().collect()
}

fn expand_with(
    words: &[OsString],
    split: impl Fn(&Path, &[u8]) -> Vec<OsString>,
) -> Result<Expanded> {
    let mut expanded = Expanded { words: Vec::new(), drained_a_file: false };
    // The files that are being read, innermost last, each with the words that it has left.
    let mut open = vec![(PathBuf::new(), Vec::from(words).into_iter())];
    while let Some((_, rest)) = open.last_mut() {
        let Some(word) = rest.next() else {
            open.pop();
            continue;
        };
        let Some(path) = named_by(&word) else {
            expanded.words.push(word);
            continue;
        };
        let real = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
        if open.iter().any(|(outer, _)| *outer == real) {
            let path = path.display();
            return Err(Error::Failed(format!("the response file {path} includes itself")));
        }
        match read(&path) {
            Ok(text) => {
                expanded.drained_a_file |= !path.is_file();
                open.push((real, split(&path, &text).into_iter()));
            }
            Err(_) => expanded.words.push(word),
        }
    }
    Ok(expanded)
}

fn named_by(word: &OsStr) -> Option<PathBuf> {
    let name = word.as_encoded_bytes().strip_prefix(b"@").filter(|name| !name.is_empty())?;
    Some(os_string(name.to_vec()).into())
}

/// Obeys a byte order mark, as clang does. Without one, the bytes are taken as they are.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    let mut text = Vec::new();
    decoder.utf8_passthru(true).strip_bom(true).build(File::open(path)?).read_to_end(&mut text)?;
    Ok(text)
}

#[cfg(unix)]
fn os_string(bytes: Vec<u8>) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes)
}

#[cfg(not(unix))]
fn os_string(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}
