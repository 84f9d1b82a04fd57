//! What a call does, as far as its attributes and its callee's name say.
//!
//! Nothing here looks at a body or depends on an analysis. The table of intrinsics is
//! [`attributor_ir::Intrinsic`], because the editor needs it too.

mod allocation;
mod behaviour;
mod calls;
mod declared;
mod intrinsics;
mod library;
mod pointer_use;
mod trust;

pub use allocation::Allocator;
pub(crate) use allocation::gives_new_object;
pub(crate) use behaviour::{Behaviour, Hazards};
pub use calls::{has_effectful_bundle, may_share_with_task, returns_twice};
pub(crate) use intrinsics::{MemoryIntrinsic, is_known_intrinsic};
pub use library::{LibraryKind, is_builtin_call, is_library_name};
pub(crate) use pointer_use::{PointerUse, parameter_bit};
pub use trust::{Beliefs, Trust, may_rewrite};
