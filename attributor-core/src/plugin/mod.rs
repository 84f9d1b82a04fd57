//! The hooks through which a runtime library is described.
//!
//! | To describe | Implement |
//! |---|---|
//! | state that the runtime keeps, with its getters and setters | [`HiddenState`] |
//! | what a call returns, as a [`Term`] of its arguments | [`CallSimplifier`] |

mod hidden_state;
mod key;
mod simplifier;
mod term;
mod transfer;

pub use hidden_state::{
    Bracket, Callee, Destination, HiddenState, Properties, Read, Scope, Spawn, StartUp, Status,
    Touch, Write,
};
pub use key::KeyPart;
pub use simplifier::{CallSimplifier, Simplification, Simplifiers};
pub use term::Term;
pub use transfer::{
    Assignment, Broker, Target, Transfer, Transfers, Variable, VariableInfo, VariableSet,
};
