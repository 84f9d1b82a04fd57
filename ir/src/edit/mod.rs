//! The editor: every change to a module is made here, and checked here.
//!
//! A [`Patch`] is described through `patch` and `builder`, and takes the steps that `apply` lists:
//!
//! | Step | Files |
//! |---|---|
//! | add what it needs to the module's tables, and check its types | `new_items`, `interned`, `new_types` |
//! | edit a working copy of the body | `draft`, `new_code`, `values`, `control`, `new_blocks` |
//! | decide what stays, and build the new body | `dead_code`, `compact` |
//!
//! Edits that span functions rewrite an `open_body`: `signature` and `can_inline` check them, and
//! `change_signature`, `inline`, `isolate` and `outline` make them. The other files change attributes
//! and whole globals.

mod alias_scopes;
mod alignment;
mod annotate;
mod apply;
mod attributes;
mod builder;
mod can_inline;
mod change_signature;
mod compact;
mod constants;
mod control;
mod copies;
mod dead_code;
mod dead_functions;
mod debug_scopes;
mod draft;
mod in_place;
mod inline;
mod inline_metadata;
mod interned;
mod isolate;
mod linkage;
mod memory;
mod narrow;
mod new_blocks;
mod new_code;
mod new_items;
mod new_types;
mod open_body;
mod outline;
mod patch;
mod refusal;
mod remove_attributes;
mod signature;
mod symbols;
mod values;

pub use alias_scopes::{ScopeLifetime, ScopedAccess};
pub use apply::Applied;
pub use builder::Builder;
pub use constants::NewConst;
pub use outline::{Outlined, Piece, PieceEnd};
pub use patch::{NewValue, Operand, Patch, Split};
pub use refusal::Refusal;
pub use signature::{ParameterChange, Part, SignatureChange, VariadicBroker};
pub use symbols::NewVariable;
