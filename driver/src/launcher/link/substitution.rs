//! The arguments of a link in which one module stands for all the bitcode.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use super::arguments::{self, Argument};
use super::inputs::Wanted;
use super::trace::{self, FirstMember, Trace};
use crate::error::{Error, Result};
use crate::llvm::{self, StandIn, Tools};
use crate::output;
use crate::scratch::Scratch;

/// Where the module goes, and what else must change.
pub(super) struct Substitution<'a> {
    words: &'a [String],
    arguments: Vec<Argument<'a>>,
    trace: &'a Trace,
    bitcode_files: HashSet<&'a str>,
    /// The index of the argument before which the linker would put the code of the bitcode.
    place: usize,
}

/// The arguments of the second link.
pub(super) struct Substituted {
    pub(super) words: Vec<String>,
    /// Each temporary file among them, with the files that it stands for.
    temporaries: Vec<(String, Vec<String>)>,
}

impl<'a> Substitution<'a> {
    pub(super) fn new(words: &'a [String], trace: &'a Trace) -> Result<Self, String> {
        let bitcode_files = trace.bitcode_files.iter().map(String::as_str).collect();
        let arguments = arguments::read(words);
        let mut substitution = Self { words, arguments, trace, bitcode_files, place: 0 };
        substitution.place = substitution.find_place()?;
        Ok(substitution)
    }

    /// Linkers put the code where they first met bitcode, which decides the order of constructors.
    fn find_place(&self) -> Result<usize, String> {
        let first_file = self.arguments.iter().position(|it| self.is_bitcode(it));
        let Some(FirstMember { archive, follows_ordered_code }) = &self.trace.first_member else {
            return first_file.ok_or_else(|| "a linker script names the bitcode".to_owned());
        };
        let is_library = |argument: &Argument<'_>| {
            argument.library.is_some()
                || self.trace.scripts.contains(argument.word)
                || self.trace.archives.iter().any(|archive| archive == argument.word)
        };
        let mentions: Vec<usize> =
            (0..self.arguments.len()).filter(|&it| self.arguments[it].names(archive)).collect();
        let limit = mentions.first().copied().or(self.arguments.iter().position(is_library));
        if let Some(first_file) = first_file.filter(|&it| limit.is_some_and(|limit| it < limit)) {
            return Ok(first_file);
        }
        let unknown = || format!("the place of the bitcode in {archive} cannot be kept");
        let (&first, &last) = mentions.first().zip(mentions.last()).ok_or_else(unknown)?;
        // The member may have been taken at any mention, or anywhere in a group.
        let last = last + self.arguments[last..].iter().take_while(|it| it.is_in_group).count();
        let objects: HashSet<&str> =
            self.trace.natives.iter().filter(|it| !it.is_shared).map(|it| &*it.name).collect();
        let is_object = |it: &Argument<'_>| self.is_bitcode(it) || objects.contains(it.word);
        if *follows_ordered_code || self.arguments[first..last].iter().any(is_object) {
            return Err(unknown());
        }
        Ok(first)
    }

    fn is_bitcode(&self, argument: &Argument<'_>) -> bool {
        self.bitcode_files.contains(argument.word)
    }

    /// Puts `modules` in place of the bitcode. Even members that nothing asks for must go: GNU ld
    /// shows LLVM the first member of each archive, and so links its constructors.
    pub(super) fn apply(
        &self,
        modules: &[String],
        scratch: &Scratch,
        tools: &Tools<'_>,
        version: u32,
    ) -> Result<Substituted> {
        let mut temporaries: Vec<(String, Vec<String>)> =
            modules.iter().map(|module| (module.clone(), Vec::new())).collect();
        temporaries[0].1.clone_from(&self.trace.bitcode_files);
        let mut copies: Vec<(&str, String)> = Vec::new();
        for archive in self.trace.archives.iter().filter(|it| Wanted::Bitcode.is_in(it)) {
            let (copy, sources) = without_bitcode(archive, copies.len(), scratch, tools, version)?;
            copies.push((archive, copy.clone()));
            temporaries.push((copy, sources));
        }
        let mut words = Vec::new();
        for (index, argument) in self.arguments.iter().enumerate() {
            if index == self.place {
                words.extend_from_slice(modules);
            }
            if let Some((_, copy)) = copies.iter().find(|(archive, _)| argument.names(archive)) {
                words.push(copy.clone());
            } else if !self.is_bitcode(argument) {
                words.extend_from_slice(&self.words[argument.span.clone()]);
            }
        }
        Ok(Substituted { words, temporaries })
    }
}

/// A copy of `archive` with its machine code only, and the files that went into it. The copy
/// keeps the name, which a linker script may match.
fn without_bitcode(
    archive: &str,
    number: usize,
    scratch: &Scratch,
    tools: &Tools<'_>,
    version: u32,
) -> Result<(String, Vec<String>)> {
    let members = trace::members_of(archive).map_err(Error::Failed)?;
    let write = |folder: String, name: &str, bytes: &[u8]| {
        let path = scratch.path().join(&folder);
        fs::create_dir_all(&path).map_err(|error| Error::io("make", &path, &error))?;
        let name = Path::new(name).file_name().unwrap_or("member".as_ref());
        scratch.write(&format!("{folder}/{}", name.display()), bytes)
    };
    let copy = write(number.to_string(), archive, b"!<arch>\n")?;
    let mut sources = vec![archive.to_owned()];
    let mut natives = Vec::new();
    for member in members.into_iter().filter(|member| !llvm::is_bitcode(&member.bytes)) {
        let path = write(format!("{number}-{}", natives.len()), &member.name, &member.bytes)?;
        sources.extend(member.path.map(|path| path.display().to_string()));
        natives.push(StandIn { path, name: format!("{archive}({})", member.name) });
    }
    tools.archive(&copy, &natives, Some(version))?;
    Ok((copy.display().to_string(), sources))
}

impl Substituted {
    /// Makes the linker's map name the user's archives in place of their copies.
    pub(super) fn repair_map(&self) -> Result<()> {
        let Some((path, mut text)) = self.report("Map") else { return Ok(()) };
        for (copy, sources) in self.temporaries.iter().filter(|(it, _)| !it.ends_with(".bc")) {
            text = text.replace(copy, &sources[0]);
        }
        output::write(Some(path), |out| out.write_all(text.as_bytes()))
    }

    /// The file that the linker has written for `option`, and its text.
    fn report(&self, option: &str) -> Option<(&Path, String)> {
        let path = Path::new(arguments::value(&self.words, option)?);
        let is_plain = path.is_file() && !path.starts_with("/dev");
        Some((path, is_plain.then(|| fs::read_to_string(path).ok())??))
    }

    /// Makes the linker's dependency file name the user's files in place of the temporary ones.
    pub(super) fn repair_dependencies(&self) -> Result<()> {
        let Some((path, text)) = self.report("dependency-file") else { return Ok(()) };
        let (rule, empty_rules) = text.split_once("\n\n").unwrap_or((&text, ""));
        let mut lines = rule.split(" \\\n").map(str::trim);
        let mut repaired = lines.next().unwrap_or_default().to_owned();
        let sources_of = |file: &str| self.temporaries.iter().find(|(it, _)| it == file);
        let mut files: Vec<&str> = Vec::new();
        for file in lines {
            match sources_of(file) {
                Some((_, sources)) => files.extend(sources.iter().map(String::as_str)),
                None => files.push(file),
            }
        }
        files.iter().for_each(|file| repaired.extend([" \\\n  ", file]));
        repaired.push('\n');
        if !empty_rules.is_empty() {
            files.iter().for_each(|file| repaired.extend(["\n", file, ":\n"]));
        }
        output::write(Some(path), |out| out.write_all(repaired.as_bytes()))
    }
}
