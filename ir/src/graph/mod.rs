//! Graphs over blocks and functions. All are flat arrays, built without recursion.

mod call_graph;
mod callback;
mod cfg;
mod components;
mod control_flow;
mod digest;
mod dominators;
mod lists;
mod loops;
mod mentions;
mod references;

pub use call_graph::{CallGraph, CallSite};
pub use callback::Callback;
pub use cfg::Cfg;
pub(crate) use components::Components;
pub use control_flow::ControlFlow;
pub(crate) use digest::{Digest, PlainCallee};
pub use dominators::Dominators;
pub(crate) use lists::Lists;
pub use loops::Loops;
pub use mentions::Mentions;

/// Stands for a missing index in a dense table.
pub(crate) const NONE: u32 = u32::MAX;
