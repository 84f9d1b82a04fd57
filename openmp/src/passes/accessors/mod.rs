//! Rewrites the getters and setters of every plugin. Nothing here names a runtime.
//!
//! | Module | Job |
//! |---|---|
//! | `rewrite`, `repeat` | the pass, and when a partial round is not enough for it |
//! | `findings`, `changes` | what its parts share: what is known, and what has been done |
//! | `wrappers` | functions that count as getters or setters |
//! | `parameters` | parameters that hold a piece of state |
//! | `available`, `materializer` | find or build the IR value for a version |
//! | `getters`, `forwarding`, `placement`, `out_parameters` | forward, merge, hoist and delete reads |
//! | `keys`, `paths` | which entry a call means, and a search along paths |
//! | `helpers`, `in_loops` | inline what hides the calls, and skip at run time those that stay in loops |
//! | `setters`, `keyed_setters`, `liveness`, `expressions` | delete writes that change nothing or that nothing reads |
//! | `explain`, `explain_setters`, `values` | remarks: why a call stays, and what the state is |
//! | `copies` | which ODR functions to copy |

mod available;
mod changes;
mod copies;
mod explain;
mod explain_setters;
mod expressions;
mod findings;
mod forwarding;
mod getters;
mod helpers;
mod in_loops;
mod keyed_setters;
mod keys;
mod liveness;
mod materializer;
mod out_parameters;
mod parameters;
mod paths;
mod placement;
mod repeat;
mod rewrite;
mod setters;
mod values;
mod wrappers;

pub use copies::CopiesForAccessors;
pub use explain::ExplainGetters;
pub use helpers::InlineAccessorHelpers;
pub use in_loops::SpareCallsInLoops;
pub use repeat::RepeatForState;
pub use rewrite::RewriteAccessors;
pub use values::{PrintsValues, ReportState};
