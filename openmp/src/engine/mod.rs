//! The generic engine behind every hidden-state plugin. It names no runtime.
//!
//! It turns what the plugins say into a transfer for each instruction that matters, so that value
//! analysis follows each piece of state as an SSA variable. The passes in
//! [`accessors`](crate::passes::accessors) then read the versions of those variables and edit the calls.
//!
//! | Module | Job |
//! |---|---|
//! | `registry` | the list of plugins |
//! | `descriptions` | asks the plugins about each declaration |
//! | `effects` | what any instruction may read and clobber; a summary for each function |
//! | `brackets` | pairs the calls that open and close a scope |
//! | `tracking` | the transfers |
//! | `start_up` | whether a getter may be the call that starts the runtime |

mod brackets;
mod descriptions;
mod effects;
mod registry;
mod start_up;
mod tracking;

pub(crate) use descriptions::Descriptions;
pub(crate) use effects::Effect;
pub use registry::Registry;
pub(crate) use start_up::Stage;
pub(crate) use tracking::{Step, Tracker};
