//! The ids of everything in a module.

use std::ops::Range;

macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u32);
        cranelift_entity::entity_impl!($name, $prefix);

        impl $name {
            /// The position in its table, for dense side tables.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// An interned string of bytes.
    Symbol "symbol";
    /// An interned type.
    Type "type";
    /// An interned constant.
    Const "const";
    /// An interned set of attributes.
    Attrs "attrs";
    /// Anything named with `@`.
    Global "global";
    /// A declared or defined function.
    Func "func";
    /// A block of one function. Ids follow the order of the text, and the entry is first.
    Block "block";
    /// An instruction of one function. Ids follow the order of the text.
    Inst "inst";
    /// Values of one function that are wrapped as metadata.
    Wrapped "wrapped";
}

/// The name of a value, block, type or global, without its sigil.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    /// A name, with escapes decoded.
    Text(Symbol),
    /// The number that an unnamed entity had in the input.
    Number(u32),
}

/// A run of entries in a pool, or of bytes in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    /// Appends `items` to `pool` and returns where they are.
    pub(crate) fn push<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len() as u32;
        pool.extend(items);
        Self { start, end: pool.len() as u32 }
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}
