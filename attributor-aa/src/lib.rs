//! Liveness, value, range and attribute deduction for LLVM IR.
//!
//! An [`Analysis`] solves a whole module once. Its facts can be read at any position. [`Effects`]
//! and the [`properties`] add the IR attributes, and the [`passes`] turn all these into edits.
//!
//! ```
//! use attributor_aa::{Analysis, Options};
//! use attributor_core::{Arena, Position, Program};
//! use attributor_ir::Module;
//!
//! let module = Module::parse(
//!     "define i32 @bucket(i32 %x) {
//!        %r = urem i32 %x, 100
//!        ret i32 %r
//!      }",
//! )?;
//! let arena = Arena::default();
//! let program = Program::new(&module, &arena);
//! let analysis = Analysis::new(&program, &Options::default());
//!
//! let bucket = module.find_function("bucket").unwrap();
//! let range = analysis.range(Position::Returned(bucket)).unwrap();
//! assert_eq!(range.unsigned_bounds(), Some((0, 99)));
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```

mod aliases;
mod constancy;
mod dump;
mod effects;
mod fact;
mod fact_pool;
mod float;
mod graph;
mod integer;
mod memo;
pub mod passes;
mod per_function;
mod pointers;
pub mod properties;
mod results;
mod semantics;
mod simplified;
mod summary;
mod values;

pub use aliases::{Aliases, Footprint};
pub use effects::{Effects, FunctionEffects};
pub use integer::{ConstantRange, PotentialValues};
pub use results::{Analysis, FunctionFacts, Options};
pub use semantics::{Trust, may_rewrite};

pub(crate) use internals::*;

/// What the crates of this project share with each other. It may change in any release.
pub mod internals {
    pub use crate::aliases::clients::{callback_bodies, loops_of, may_describe_memory};
    pub use crate::aliases::inlining::Carriers;
    pub use crate::aliases::unchanged::{CapturedLoads, Obstacle};
    pub use crate::dump::write_value_graphs;
    pub use crate::effects::endless_loops;
    pub use crate::graph::{Exit, Node};
    pub use crate::results::{Definition, Equalities};
    pub use crate::semantics::Beliefs;
    pub use crate::semantics::{
        Allocator, LibraryKind, has_effectful_bundle, is_builtin_call, is_library_name,
        may_share_with_task, returns_twice,
    };
}
