//! The editor: every change to a module is made here, and checked here.
//!
//! A [`Patch`] goes through these steps, which `apply` lists: `interned` makes its constants, `draft`
//! holds the working copy, `new_code`, `new_blocks`, `values` and `control` edit that, `dead_code` decides what
//! stays, and `compact` builds the new body. The other files change attributes and whole functions.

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
mod inline;
mod inline_metadata;
mod interned;
mod linkage;
mod memory;
mod new_blocks;
mod new_code;
mod new_items;
mod new_types;
mod open_body;
mod patch;
mod refusal;
mod remove_attributes;
mod signature;
mod symbols;
mod values;

pub use apply::Applied;
pub use builder::Builder;
pub use constants::NewConst;
pub use patch::{NewValue, Operand, Patch, Split};
pub use refusal::Refusal;
pub use signature::{ParameterChange, Part, SignatureChange, VariadicBroker};
pub use symbols::NewVariable;
