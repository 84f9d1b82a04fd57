//! The generic engine behind every hidden-state plugin. It names no runtime.
//!
//! It turns what the plugins say into a transfer for each instruction that matters, so that value
//! analysis follows each piece of state as an SSA variable. The passes in
//! [`accessors`](crate::passes::accessors) then read the versions of those variables and edit the calls.
//!
//! | Module | Job |
//! |---|---|
//! | `registry`, `simplifier` | the list of plugins, and how value analysis gets to hear them |
//! | `answers`, `callee_class` | what one plugin says about one declaration, and what holds if it says nothing |
//! | `variables` | which states are followed |
//! | `declaration`, `descriptions` | what all plugins say about one declaration, and about the module |
//! | `mod_ref`, `classifier`, `summaries` | what an instruction, or a function, may read and write |
//! | `brackets` | pairs the calls that open and close a scope |
//! | `assignments`, `tracking` | the transfers |
//! | `start_up` | whether a getter may be the call that starts the runtime |
//! | `term_writer` | the code that computes a term at run time |
//! | `view` | what any pass may ask about a state |

mod answers;
mod assignments;
mod brackets;
mod callee_class;
mod classifier;
mod declaration;
mod descriptions;
mod mod_ref;
mod registry;
mod simplifier;
mod start_up;
mod summaries;
mod term_writer;
mod tracking;
mod variables;
mod view;

pub(crate) use declaration::Description;
pub(crate) use descriptions::Descriptions;
pub(crate) use mod_ref::{InstModRef, ModRef};
pub use registry::{HIDDEN_STATE, Registry};
pub(crate) use start_up::StartUpStage;
pub(crate) use term_writer::{Computed, TermWriter, zero};
pub(crate) use tracking::{Step, Tracker};
pub use view::{StateUse, StateView};
