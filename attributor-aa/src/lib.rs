//! Liveness, value, range and attribute deduction for LLVM IR.
//!
//! An [`Analysis`] solves a whole module once. Its facts can be read at any position, or turned into
//! edits.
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

mod constancy;
mod copies;
mod effects;
mod fact;
mod fact_pool;
mod graph;
mod integer;
mod library;
mod memo;
mod per_function;
mod pointers;
mod results;
mod simplify;
mod trust;
mod values;

pub use copies::{CopyPlan, CopyPlanner};
pub use effects::{AttributePlan, Effects, FunctionEffects};
pub use graph::Node;
pub use integer::{ConstantRange, PotentialValues};
pub use library::{LibraryKind, is_builtin_call, is_library_name, returns_twice};
pub use results::{Analysis, Definition, Equalities, Exit, FunctionFacts, Options};
pub use trust::{Trust, has_effectful_bundle, may_rewrite};
