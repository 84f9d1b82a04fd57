//! Which spellings the module's LLVM understands.

/// The oldest LLVM that can read the module, as far as its text shows.
///
/// New text uses only spellings of this version, which every newer LLVM upgrades.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dialect {
    /// The major version, from 14 up.
    pub version: u32,
    /// Whether pointers are written `i8*` and not `ptr`.
    pub typed_pointers: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self { version: 14, typed_pointers: false }
    }
}

impl Dialect {
    /// Whether it has `memory(...)` in place of `readnone` and its kin on functions.
    pub fn has_memory_attribute(self) -> bool {
        self.version >= 16
    }

    /// Whether it has `nofpclass(...)`.
    pub fn has_nofpclass_attribute(self) -> bool {
        self.version >= 17
    }

    /// Whether it has `range(...)`.
    pub fn has_range_attribute(self) -> bool {
        self.version >= 19
    }

    /// Whether it has `captures(none)` in place of `nocapture`.
    pub fn has_captures_attribute(self) -> bool {
        self.version >= 21
    }
}
