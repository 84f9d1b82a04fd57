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

impl MemoryEffects {
    /// Parses the text between the parentheses. What is not understood may do anything.
    pub(crate) fn parse(text: &str) -> Self {
        let (mut default, mut named, mut effects) = (Self::empty(), Self::empty(), Self::empty());
        for entry in text.split(',') {
            let (location, access) = entry.split_once(':').unwrap_or(("", entry));
            let access = match access.trim() {
                "none" => Self::empty(),
                "read" => Self::READ,
                "write" => Self::WRITE,
                _ => Self::all(),
            };
            let (covers, replaces) = match location.trim() {
                "" => {
                    default = access;
                    continue;
                }
                "argmem" => (Self::ARGUMENT, Self::ARGUMENT),
                "inaccessiblemem" => (Self::INACCESSIBLE, Self::INACCESSIBLE),
                "errnomem" => (Self::OTHER, Self::empty()),
                // Target state is inaccessible, but when we write effects back it takes the default.
                _ => (Self::INACCESSIBLE | Self::OTHER, Self::empty()),
            };
            effects |= access & covers;
            named |= replaces;
        }
        effects | (default - named)
    }
}
