//! Whether a link has bitcode among its inputs. Only the headers of each object are read.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;
use object::{Object, ReadCache, ReadRef};

use super::arguments;
use crate::llvm;

/// Larger text is not taken for a script that only names other files.
const MOST_SCRIPT_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Bitcode,
    /// Machine code with bitcode in a section, from `-ffat-lto-objects`.
    FatObject,
}

impl Wanted {
    fn is<'a>(self, object: impl ReadRef<'a>) -> bool {
        match self {
            Self::Bitcode => object.read_bytes_at(0, 4).is_ok_and(llvm::is_bitcode),
            Self::FatObject => object::File::parse(object)
                .is_ok_and(|file| file.section_by_name(".llvm.lto").is_some()),
        }
    }

    /// Whether `file` is such an object, or an archive with one.
    pub(super) fn is_in(self, file: &str) -> bool {
        lead_to(self, vec![PathBuf::from(file)], &[])
    }
}

/// May say yes for an object that the linker will not take.
pub(super) fn hold(words: &[String], wanted: Wanted) -> bool {
    let joined = words.iter().filter_map(|word| word.strip_prefix("-L"));
    let separate = arguments::values(words, "L").chain(arguments::values(words, "library-path"));
    let folders: Vec<&Path> = joined.chain(separate).map(Path::new).collect();
    lead_to(wanted, candidates(words, &folders), &folders)
}

/// Looks at the files `pending`, and at those that they name.
fn lead_to(wanted: Wanted, mut pending: Vec<PathBuf>, folders: &[&Path]) -> bool {
    let mut seen: HashSet<PathBuf> = HashSet::new();
    let mut next = 0;
    while let Some(path) = pending.get(next).cloned() {
        next += 1;
        let is_new = path.is_file() && seen.insert(path.clone());
        let Some(file) = is_new.then(|| File::open(&path).ok()).flatten() else { continue };
        let data = &ReadCache::new(file);
        if wanted.is(data) {
            return true;
        }
        if let Ok(archive) = ArchiveFile::parse(data) {
            for member in archive.members().map_while(Result::ok) {
                let (offset, length) = member.file_range();
                if member.is_thin() {
                    pending.push(path.with_file_name(&*String::from_utf8_lossy(member.name())));
                } else if wanted.is(data.range(offset, length)) {
                    return true;
                }
            }
        } else if let Some(script) = script_words(data) {
            pending.extend(candidates(&script, folders));
        }
    }
    false
}

/// The files that `words` may stand for.
fn candidates(words: &[String], folders: &[&Path]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for argument in arguments::read(words) {
        let Some(library) = argument.library else {
            files.push(PathBuf::from(argument.word));
            continue;
        };
        let names: Vec<String> = match library.strip_prefix(':') {
            Some(file) => vec![file.to_owned()],
            // What is named as a shared library may be a script.
            None => vec![format!("lib{library}.a"), format!("lib{library}.so")],
        };
        for name in names {
            files.extend(folders.iter().map(|folder| folder.join(&name)).find(|it| it.is_file()));
        }
    }
    files
}

fn script_words(data: &ReadCache<File>) -> Option<Vec<String>> {
    let length = data.len().ok().filter(|&length| length <= MOST_SCRIPT_BYTES)?;
    if data.read_bytes_at(0, 4).ok()? == object::elf::ELFMAG {
        return None;
    }
    let text = str::from_utf8(data.read_bytes_at(0, length).ok()?).ok()?;
    let words = text.split(|c: char| c.is_whitespace() || "(),\"".contains(c));
    Some(words.filter(|word| !word.is_empty()).map(String::from).collect())
}
