//! Writes the memory effects of functions and calls, as `memory(...)` or as the keywords before it.

use crate::{
    AttrFlags, AttrOwner, AttrPosition, Attrs, MemoryEffects, Module, memory_entries, stated_access,
};

const KEYWORDS: [&str; 7] = [
    "memory",
    "readnone",
    "readonly",
    "writeonly",
    "argmemonly",
    "inaccessiblememonly",
    "inaccessiblemem_or_argmemonly",
];

/// What `readnone`, `readonly` and `writeonly` among `flags` allow.
pub(super) fn allowed_by(flags: AttrFlags) -> MemoryEffects {
    let mut effects = MemoryEffects::all();
    if flags.intersects(AttrFlags::READ_NONE | AttrFlags::READ_ONLY) {
        effects -= MemoryEffects::WRITE;
    }
    if flags.intersects(AttrFlags::READ_NONE | AttrFlags::WRITE_ONLY) {
        effects -= MemoryEffects::READ;
    }
    effects
}

impl Module {
    /// Narrows the memory effects of `owner` to those also in `effects`, and says whether it did.
    ///
    /// Before LLVM 16 not every combination has a spelling, and the nearest wider one is used.
    pub fn restrict_memory(&mut self, owner: impl Into<AttrOwner>, effects: MemoryEffects) -> bool {
        let owner = owner.into();
        let Some((attrs, _)) = self.editable_attrs(owner, AttrPosition::Function) else {
            return false;
        };
        let old = self.attrs(attrs).memory();
        if effects.contains(old) {
            return false;
        }
        let written =
            self.keyword_arguments(attrs, "memory").and_then(|text| str::from_utf8(text).ok());
        let attrs = if written.is_some() || self.dialect.has_memory_attribute() {
            let text = spell(old & effects, written.unwrap_or("readwrite"));
            self.with_keywords(attrs, &KEYWORDS, &[("memory", Some(&text))])
        } else {
            let keywords: Vec<_> =
                old_keywords(old & effects).map(|keyword| (keyword, None)).collect();
            self.with_keywords(attrs, &KEYWORDS, &keywords)
        };
        let new = self.attrs(attrs).memory();
        if new == old {
            return false;
        }
        self.set_attrs(owner, AttrPosition::Function, attrs);
        if !new.contains(MemoryEffects::WRITE_ARGUMENT) {
            self.forget_writable(owner);
        }
        true
    }

    /// The verifier rejects `writable` in a function that writes through no argument.
    fn forget_writable(&mut self, owner: AttrOwner) {
        let parameters: Vec<Attrs> = self.parameter_attrs(owner).collect();
        for (index, attrs) in parameters.into_iter().enumerate() {
            if self.attrs(attrs).has(AttrFlags::WRITABLE | AttrFlags::INITIALIZES) {
                let attrs = self.with_keywords(attrs, &["writable", "initializes"], &[]);
                self.set_attrs(owner, AttrPosition::Parameter(index as u32), attrs);
            }
        }
    }
}

/// The word for the kinds of access in `effects`, whatever their locations.
fn access(effects: MemoryEffects) -> &'static str {
    match (effects.intersects(MemoryEffects::READ), effects.intersects(MemoryEffects::WRITE)) {
        (false, false) => "none",
        (true, false) => "read",
        (false, true) => "write",
        (true, true) => "readwrite",
    }
}

/// The arguments of `memory(...)` for `effects`.
///
/// They keep what the earlier arguments, `written`, say of locations that the model lumps together.
fn spell(effects: MemoryEffects, written: &str) -> String {
    let narrowed = |location: &str| {
        let stated = MemoryEffects::of_access(stated_access(written, location));
        access(effects & MemoryEffects::overlapping(location) & stated.unwrap_or(effects))
    };
    let modelled = ["argmem", "inaccessiblemem"];
    let others = memory_entries(written)
        .map(|(location, _)| location)
        .filter(|location| !location.is_empty() && !modelled.contains(location));
    let mut entries: Vec<_> =
        modelled.into_iter().chain(others).map(|location| (location, narrowed(location))).collect();
    let default = narrowed("");
    entries.retain(|&(_, word)| word != default);
    let first = (default != "none" || entries.is_empty()).then(|| default.to_owned());
    let others = entries.iter().map(|(location, word)| format!("{location}: {word}"));
    first.into_iter().chain(others).collect::<Vec<_>>().join(", ")
}

/// The strictest keywords of LLVM 14 and 15 that allow `effects`.
fn old_keywords(effects: MemoryEffects) -> impl Iterator<Item = &'static str> {
    let kind = match access(effects) {
        "none" => Some("readnone"),
        "read" => Some("readonly"),
        "write" => Some("writeonly"),
        _ => None,
    };
    let location = if effects.is_empty() || effects.intersects(MemoryEffects::OTHER) {
        None
    } else if MemoryEffects::ARGUMENT.contains(effects) {
        Some("argmemonly")
    } else if MemoryEffects::INACCESSIBLE.contains(effects) {
        Some("inaccessiblememonly")
    } else {
        Some("inaccessiblemem_or_argmemonly")
    };
    kind.into_iter().chain(location)
}
