//! Data flow inside one function, and walks along paths, both over the code that may run.
//!
//! | To learn | Use |
//! |---|---|
//! | what holds at each block, from what came before it | [`forward`] |
//! | what holds at each block, from what may follow it | [`backward`] |
//! | what the paths from one instruction meet, at a bounded cost | [`PathWalk`] |
//!
//! Each takes a [`LiveCode`], which says what may run. Value analysis gives one for each function
//! that it has solved, and [`Reachable`] needs no analysis.

mod fixpoint;
mod live_code;
mod path_walk;

pub use fixpoint::{BlockStates, backward, forward};
pub use live_code::{LiveCode, Reachable};
pub use path_walk::{PathWalk, TooLong, Visit};
