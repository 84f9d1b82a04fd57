//! What the name of a function means: the tables of intrinsics and of the toolchain's own names.
//!
//! A function is looked up once, when it is read or declared.

mod intrinsic_table;
mod intrinsics;
mod toolchain;

pub use intrinsics::{IntegerIntrinsic, Intrinsic, IntrinsicFlags, IntrinsicKind};
pub(crate) use toolchain::{belongs_to_toolchain, is_allocator_name};
