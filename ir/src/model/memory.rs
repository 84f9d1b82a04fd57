//! The meaning of `memory(...)`.

bitflags::bitflags! {
    /// How a function may access each kind of memory.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct MemoryEffects: u8 {
        /// Reads through pointer arguments.
        const READ_ARGUMENT = 1;
        /// Writes through pointer arguments.
        const WRITE_ARGUMENT = 1 << 1;
        /// Reads memory that the module cannot address.
        const READ_INACCESSIBLE = 1 << 2;
        /// Writes memory that the module cannot address.
        const WRITE_INACCESSIBLE = 1 << 3;
        /// Reads any other memory, `errno` included.
        const READ_OTHER = 1 << 4;
        /// Writes any other memory, `errno` included.
        const WRITE_OTHER = 1 << 5;

        /// Every read.
        const READ = 0b01_01_01;
        /// Every write.
        const WRITE = 0b10_10_10;
        /// Every access through pointer arguments.
        const ARGUMENT = 0b00_00_11;
        /// Every access to memory that the module cannot address.
        const INACCESSIBLE = 0b00_11_00;
        /// Every access to any other memory.
        const OTHER = 0b11_00_00;
    }
}

/// Each location in the text between the parentheses of `memory(...)`, with the word for its access.
/// The default has an empty name.
pub(crate) fn memory_entries(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let entries = text.split(',').map(|entry| entry.split_once(':').unwrap_or(("", entry)));
    entries.map(|(location, word)| (location.trim(), word.trim()))
}

/// The word for the access to `location` in `text`, which is the default unless it has an entry.
pub(crate) fn stated_access<'t>(text: &'t str, location: &str) -> &'t str {
    let find = |wanted: &str| memory_entries(text).filter(|&(name, _)| name == wanted).last();
    find(location).or_else(|| find("")).map_or("none", |(_, word)| word)
}

impl MemoryEffects {
    /// The kinds of access that `word` names, at every location.
    pub(crate) fn of_access(word: &str) -> Option<Self> {
        match word {
            "none" => Some(Self::empty()),
            "read" => Some(Self::READ),
            "write" => Some(Self::WRITE),
            "readwrite" => Some(Self::all()),
            _ => None,
        }
    }

    /// The parts of the model that the location called `name` may overlap.
    pub(crate) fn overlapping(name: &str) -> Self {
        match name {
            "argmem" => Self::ARGUMENT,
            "inaccessiblemem" => Self::INACCESSIBLE,
            "" | "errnomem" => Self::OTHER,
            // Target state is inaccessible, but when we write effects back it takes the default.
            _ if name.starts_with("target_mem") => Self::INACCESSIBLE | Self::OTHER,
            // A later LLVM may have split it off any location.
            _ => Self::all(),
        }
    }

    /// All that the arguments `text` of `memory(...)` may allow.
    pub(crate) fn upper_bound(text: &str) -> Self {
        let bounds = Self::accesses(text).map(|(name, word)| {
            Self::of_access(word).unwrap_or(Self::all()) & Self::overlapping(name)
        });
        bounds.collect()
    }

    /// What `text` is sure to allow, in the whole of each part of the model. Any global may be `errno`.
    pub(crate) fn lower_bound(text: &str) -> Self {
        // No load or store reaches target state, so its limits do not bind them.
        let limits = Self::accesses(text).filter(|(name, _)| !name.starts_with("target_mem"));
        let denied = limits.map(|(name, word)| {
            Self::overlapping(name) - Self::of_access(word).unwrap_or(Self::empty())
        });
        denied.collect::<Self>().complement()
    }

    /// The entries of `text`, and those that it leaves to the default.
    fn accesses(text: &str) -> impl Iterator<Item = (&str, &str)> {
        let always =
            ["", "argmem", "inaccessiblemem"].map(|name| (name, stated_access(text, name)));
        memory_entries(text).chain(always)
    }
}

#[cfg(test)]
mod tests {
    use super::MemoryEffects as M;

    #[test]
    fn the_bounds_differ_only_for_locations_that_the_model_lumps_together() {
        let writes = M::WRITE_ARGUMENT | M::WRITE_OTHER;
        for (text, lower, upper) in [
            ("none", M::empty(), M::empty()),
            ("read, argmem: readwrite", M::READ | M::ARGUMENT, M::READ | M::ARGUMENT),
            ("argmem: write, errnomem: write", M::WRITE_ARGUMENT, writes),
            ("readwrite, errnomem: read", M::all() - M::WRITE_OTHER, M::all()),
            ("readwrite, target_mem0: none", M::all(), M::all()),
            ("target_mem1: read", M::empty(), M::READ - M::ARGUMENT),
            ("futuremem: write", M::empty(), M::WRITE),
            ("readwrite, futuremem: read", M::READ, M::all()),
            ("argmem: peek", M::empty(), M::ARGUMENT),
        ] {
            assert_eq!((M::lower_bound(text), M::upper_bound(text)), (lower, upper), "{text}");
        }
    }
}
