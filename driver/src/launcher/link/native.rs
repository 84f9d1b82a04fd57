//! Machine code in a link, as far as is needed to compare two links.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use object::{Object, ObjectComdat, ObjectSection, ObjectSymbol, SectionIndex, SectionKind};

/// A program finds what is in these sections by address, never by position.
const UNORDERED_SECTIONS: [&str; 10] = [
    ".text",
    ".data",
    ".rodata",
    ".bss",
    ".tdata",
    ".tbss",
    ".eh_frame",
    ".gcc_except_table",
    ".note",
    ".comment",
];

#[derive(Clone)]
pub(super) struct Native {
    pub(super) name: String,
    /// Is the same for a copy in another archive.
    pub(super) identity: u64,
    pub(super) is_shared: bool,
    /// Whether its place among the others can matter: it has constructors, a table in a section of
    /// its own, or a definition that competes with others.
    pub(super) is_ordered: bool,
}

impl Native {
    pub(super) fn object(name: String, bytes: &[u8]) -> Self {
        let is_ordered = object::File::parse(bytes).ok().is_none_or(|file| is_ordered(&file));
        Self { name, identity: hash(bytes), is_shared: false, is_ordered }
    }

    /// `None` unless the ELF file that starts with `header` is a shared library.
    pub(super) fn shared_library(name: &str, header: &[u8]) -> Option<Self> {
        // The field `e_type` is `ET_DYN`, in either byte order.
        let is_shared = matches!(header.get(16..18)?, [3, 0] | [0, 3]);
        is_shared.then(|| Self {
            name: name.to_owned(),
            identity: hash(name),
            is_shared,
            is_ordered: true,
        })
    }

    /// Stands for either of two members that share a name, which a trace does not tell apart.
    pub(super) fn or(self, other: &Self) -> Self {
        let identity = hash(&(self.identity, other.identity));
        Self { identity, is_ordered: self.is_ordered || other.is_ordered, ..self }
    }
}

fn hash(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn is_ordered(file: &object::File<'_>) -> bool {
    let has_ordered_section = file.sections().any(|section| {
        let name = section.name().unwrap_or_default();
        let is_loaded = !matches!(
            section.kind(),
            SectionKind::Metadata | SectionKind::Other | SectionKind::OtherString
        );
        is_loaded
            && section.size() > 0
            && !name.starts_with(".llvm_addrsig")
            && !UNORDERED_SECTIONS.iter().any(|start| name.starts_with(start))
    });
    // Any copy of a comdat will do.
    let in_comdats: HashSet<SectionIndex> = file.comdats().flat_map(|it| it.sections()).collect();
    has_ordered_section
        || file.symbols().any(|symbol| {
            symbol.is_weak() && symbol.section_index().is_some_and(|it| !in_comdats.contains(&it))
        })
}
