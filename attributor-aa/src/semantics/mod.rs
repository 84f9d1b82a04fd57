//! What a call does, as far as its attributes and its callee's name say.
//!
//! Nothing here looks at a body or depends on an analysis. The table of intrinsics is
//! [`attributor_ir::Intrinsic`], because the editor needs it too.

mod calls;
mod intrinsics;
mod library;
mod trust;

pub(crate) use calls::pointer_promises;
pub use calls::{has_effectful_bundle, returns_twice};
pub(crate) use intrinsics::{MemoryIntrinsic, is_known_intrinsic, is_volatile_transfer};
pub use library::{LibraryKind, is_builtin_call, is_library_name};
pub use trust::{Trust, may_rewrite};
