//! The generic engine behind every hidden-state plugin. It names no runtime.
//!
//! Before the solve it turns what the plugins say into a [`Transfer`](attributor_core::Transfer) for
//! each instruction that matters, so that value analysis follows each piece of state as an SSA
//! variable. After the solve it reads the versions of those variables and edits the calls.
//!
//! | Module | Job |
//! |---|---|
//! | `descriptions` | asks the plugins about each declaration |
//! | `effects` | what any instruction may read and clobber; a summary for each function |
//! | `brackets` | pairs the calls that open and close a scope |
//! | `tracking` | the transfers |
//! | `wrappers` | functions that count as getters or setters |
//! | `start_up` | whether a getter may be the call that starts the runtime |
//! | `entry` | parameters that hold a piece of state |
//! | `supply` | finds or builds the IR value for a version |
//! | `getters`, `placement`, `out_parameters` | forward, merge, hoist and delete reads |
//! | `setters` | delete writes that change nothing or that nothing reads |
//! | `explain`, `copies` | missed remarks, and which ODR functions to copy |

mod brackets;
mod copies;
mod descriptions;
mod effects;
mod entry;
mod explain;
mod getters;
mod out_parameters;
mod placement;
mod rewrite;
mod setters;
mod start_up;
mod supply;
mod tracking;
mod wrappers;

pub use descriptions::{Descriptions, Registry};
pub use rewrite::Rewrites;
pub use tracking::Tracker;
