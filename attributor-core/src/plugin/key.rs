//! What picks one of the many values of a state.

use attributor_ir::Type;

/// One part of the key of a getter or setter. Two calls mean the same entry if all parts agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyPart {
    /// The argument with this index. Of a pointer, only the address counts.
    Argument(u32),
    /// The value of this type that the argument points to, as Fortran passes a handle. The call must
    /// neither keep that pointer nor write through it.
    Pointee(u32, Type),
    /// The text of the C string that the argument points to.
    Text(u32),
    /// This number, for a function that serves only one entry.
    Constant(i128),
}

impl KeyPart {
    /// The index of the argument that it comes from.
    pub fn argument(self) -> Option<u32> {
        match self {
            Self::Argument(index) | Self::Pointee(index, _) | Self::Text(index) => Some(index),
            Self::Constant(_) => None,
        }
    }
}
