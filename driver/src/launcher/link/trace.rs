//! What GNU ld or gold loads for a link, as its trace and its map tell.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::native::Native;
use crate::input::{self, archive};
use crate::llvm;

/// Where the map's second column starts.
const MAP_COLUMN: usize = 30;

/// What a linker has printed.
pub(super) struct Printed<'a> {
    /// Names the loaded files in order. gold leaves out bitcode and archives.
    pub(super) trace: &'a str,
    /// From gold, names each file that was opened.
    pub(super) log: &'a str,
    /// Says why each member of an archive was taken.
    pub(super) map: &'a str,
}

/// One line of the map.
struct Inclusion<'a> {
    /// For bitcode, gold gives only the archive.
    member: &'a str,
    /// The file that asked for it, and the symbol.
    cause: Option<(&'a str, &'a str)>,
}

#[derive(Default)]
pub(super) struct Trace {
    /// All that was opened.
    pub(super) files: Vec<String>,
    /// The objects of machine code and the shared libraries, in order.
    pub(super) natives: Vec<Native>,
    /// The files of bitcode, which include members of thin archives.
    pub(super) bitcode_files: Vec<String>,
    pub(super) archives: Vec<String>,
    pub(super) scripts: HashSet<String>,
    /// The first member that is bitcode.
    pub(super) first_member: Option<FirstMember>,
    /// The symbols for which bitcode made the linker take machine code.
    pub(super) requests: BTreeSet<String>,
}

pub(super) struct FirstMember {
    pub(super) archive: String,
    /// Whether a member whose place in the program matters was taken before it.
    pub(super) follows_ordered_code: bool,
}

#[derive(Clone)]
enum Kind {
    Bitcode,
    Native(Native),
    Archive,
    Script,
}

/// The kinds of the files and members that have been looked at, by name.
#[derive(Default)]
struct Kinds {
    files: HashMap<String, Kind>,
    /// `None` stands for members of one name and of several kinds.
    archives: HashMap<String, HashMap<String, Option<Kind>>>,
}

impl Trace {
    pub(super) fn read(printed: &Printed<'_>) -> Result<Self, String> {
        let mut trace = Self::default();
        let mut kinds = Kinds::default();
        let mut seen: HashSet<&str> = HashSet::new();
        let opened = printed
            .log
            .lines()
            .filter_map(|line| line.split_once(": Attempt to open ")?.1.strip_suffix(" succeeded"));
        let names = printed.trace.lines().map(|name| (name, true));
        for (name, is_loaded) in names.chain(opened.map(|name| (name, false))) {
            let is_new = seen.insert(name);
            let is_new_file = is_new && Path::new(name).is_file();
            if is_new_file {
                trace.files.push(name.to_owned());
            }
            match kinds.of(name)? {
                // A shared library may be looked at again, and is still loaded once.
                Kind::Native(native) if is_loaded && (is_new || !native.is_shared) => {
                    trace.natives.push(native);
                }
                Kind::Bitcode if is_new_file => {
                    trace.bitcode_files.push(name.to_owned());
                }
                Kind::Archive if is_new => trace.archives.push(name.to_owned()),
                Kind::Script => drop(trace.scripts.insert(name.to_owned())),
                Kind::Native(_) | Kind::Bitcode | Kind::Archive => {}
            }
        }
        let mut follows_ordered_code = false;
        for Inclusion { member, cause } in inclusions(printed.map) {
            if let Kind::Native(native) = kinds.of(member)? {
                follows_ordered_code |= native.is_ordered;
                if let Some((user, symbol)) = cause
                    && matches!(kinds.of(user), Ok(Kind::Bitcode | Kind::Archive))
                {
                    trace.requests.insert(symbol.to_owned());
                }
            } else if trace.first_member.is_none() {
                let archive = trace.archive_of(member)?;
                trace.first_member = Some(FirstMember { archive, follows_ordered_code });
            }
        }
        Ok(trace)
    }

    fn archive_of(&self, member: &str) -> Result<String, String> {
        let named = split_member(member).map_or(member, |(archive, _)| archive);
        let real = Path::new(member).canonicalize().ok();
        let points_to_it = |archive: &&String| {
            let mut members = members_of(archive).unwrap_or_default().into_iter();
            members.any(|it| it.path.is_some_and(|path| path.canonicalize().ok() == real))
        };
        let found = self.archives.iter().find(|archive| *archive == named);
        let found = found.or_else(|| self.archives.iter().find(points_to_it));
        found.cloned().ok_or_else(|| format!("the archive of {member} is not known"))
    }

    /// How the machine code of `other` differs in a way that a program could notice.
    pub(super) fn difference(&self, other: &Self) -> Option<String> {
        let mut surplus: HashMap<u64, isize> = HashMap::new();
        for (natives, step) in [(&self.natives, 1), (&other.natives, -1)] {
            natives.iter().for_each(|it| *surplus.entry(it.identity).or_default() += step);
        }
        let mut all = self.natives.iter().chain(&other.natives);
        if let Some(native) = all.find(|native| surplus[&native.identity] != 0) {
            return Some(format!("only one of the two links would load {}", native.name));
        }
        let [ours, theirs] = [self, other].map(|it| it.natives.iter().filter(|it| it.is_ordered));
        let (moved, _) = ours.zip(theirs).find(|(a, b)| a.identity != b.identity)?;
        Some(format!("the two links would load {} in different places", moved.name))
    }
}

impl Kinds {
    fn of(&mut self, name: &str) -> Result<Kind, String> {
        let name = name.strip_suffix(" (symbol from plugin)").unwrap_or(name);
        if let Some(kind) = self.files.get(name) {
            return Ok(kind.clone());
        }
        if Path::new(name).is_file() {
            let kind = kind_of_file(name)?;
            self.files.insert(name.to_owned(), kind.clone());
            return Ok(kind);
        }
        let unknown = || format!("the linker names `{name}`, which is not a file");
        let (archive, member) = split_member(name).ok_or_else(unknown)?;
        let members = match self.archives.entry(archive.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unread) => unread.insert(kinds_of_members(archive)?),
        };
        match members.get(member).cloned() {
            Some(Some(kind)) => Ok(kind),
            Some(None) => Err(format!("{archive} has bitcode and machine code named {member}")),
            // gold gives the path of a thin archive's member from the working directory.
            None if Path::new(member).is_file() => kind_of_file(member),
            None => Err(unknown()),
        }
    }
}

/// Reads `ARCHIVE(MEMBER)` and `(ARCHIVE)MEMBER`. Both parts may hold parentheses.
fn split_member(name: &str) -> Option<(&str, &str)> {
    let forms = [(name.strip_suffix(')'), '('), (name.strip_prefix('('), ')')];
    forms.into_iter().find_map(|(text, between)| {
        let text = text?;
        let mut splits = text.match_indices(between).map(|(at, _)| (&text[..at], &text[at + 1..]));
        splits.find(|(archive, _)| Path::new(archive).is_file())
    })
}

pub(super) fn members_of(archive: &str) -> Result<Vec<archive::Member>, String> {
    let path = Path::new(archive);
    let folder = path.parent().unwrap_or(Path::new(""));
    let members = input::read(path).and_then(|bytes| archive::members(archive, folder, &bytes));
    members.map_err(|error| error.to_string())
}

fn kinds_of_members(archive: &str) -> Result<HashMap<String, Option<Kind>>, String> {
    let mut kinds: HashMap<String, Option<Kind>> = HashMap::new();
    for archive::Member { name, bytes, .. } in members_of(archive)? {
        let kind = if llvm::is_bitcode(&bytes) {
            Kind::Bitcode
        } else {
            Kind::Native(Native::object(format!("{archive}({name})"), &bytes))
        };
        let merged = match (kinds.remove(&name), kind) {
            (None, kind) | (Some(Some(Kind::Bitcode)), kind @ Kind::Bitcode) => Some(kind),
            (Some(Some(Kind::Native(one))), Kind::Native(other)) => {
                Some(Kind::Native(one.or(&other)))
            }
            _ => None,
        };
        kinds.insert(name, merged);
    }
    Ok(kinds)
}

fn kind_of_file(name: &str) -> Result<Kind, String> {
    let cannot_read = |error| format!("cannot read {name}: {error}");
    let mut file = File::open(name).map_err(cannot_read)?;
    let mut bytes = Vec::new();
    file.by_ref().take(64).read_to_end(&mut bytes).map_err(cannot_read)?;
    Ok(if llvm::is_bitcode(&bytes) {
        Kind::Bitcode
    } else if archive::is_archive(&bytes) {
        Kind::Archive
    } else if !bytes.starts_with(&object::elf::ELFMAG) {
        Kind::Script
    } else if let Some(library) = Native::shared_library(name, &bytes) {
        Kind::Native(library)
    } else {
        file.read_to_end(&mut bytes).map_err(cannot_read)?;
        Kind::Native(Native::object(name.to_owned(), &bytes))
    })
}

/// The lines of the map that start with a file. A long name has a line to itself.
fn inclusions(map: &str) -> Vec<Inclusion<'_>> {
    let indent = " ".repeat(MAP_COLUMN);
    let mut found = Vec::new();
    let mut lines = map.lines().peekable();
    while let Some(line) = lines.next() {
        let continued = lines.next_if(|next| next.starts_with(&indent));
        let columns = continued.map(|next| (line, next)).or(line.split_at_checked(MAP_COLUMN));
        let (member, cause) = columns.unwrap_or((line, ""));
        let member = member.trim_end();
        let cause = cause.trim_start().strip_suffix(')').and_then(|it| it.rsplit_once(" ("));
        // A common symbol, which is listed too, may have the name of a file.
        let is_common = line.split_whitespace().nth(1).is_some_and(|it| it.starts_with("0x"));
        if !is_common && (Path::new(member).is_file() || split_member(member).is_some()) {
            found.push(Inclusion { member, cause });
        }
    }
    found
}
