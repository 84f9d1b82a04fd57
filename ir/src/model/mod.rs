//! The data model: flat tables indexed by 32-bit ids.

/// Defines an enum whose variants are spelled as keywords.
macro_rules! keyword_enum {
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $keyword:literal),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $(#[doc = concat!("`", $keyword, "`")] $variant),* }

        impl $name {
            /// How LLVM spells this.
            pub fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $keyword),* }
            }

            #[inline]
            pub(crate) fn from_keyword(word: &[u8]) -> Option<Self> {
                $(if word == $keyword.as_bytes() { return Some(Self::$variant); })*
                None
            }
        }
    };
}

mod attributes;
mod body;
mod constant;
mod context;
mod dialect;
mod fp_classes;
mod global;
mod ids;
mod ir_attribute;
mod lowering;
mod memory;
mod module;
mod number_map;
mod opcode;
mod source;
mod types;
mod typing;

pub use attributes::*;
pub use body::*;
pub use constant::*;
pub use context::*;
pub use dialect::*;
pub use fp_classes::*;
pub use global::*;
pub use ids::*;
pub use ir_attribute::*;
pub(crate) use lowering::*;
pub use memory::*;
pub use module::*;
pub(crate) use number_map::*;
pub use opcode::*;
pub(crate) use source::*;
pub use types::*;
pub(crate) use typing::*;
