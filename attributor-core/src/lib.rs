//! An optimistic interprocedural fixpoint solver for LLVM IR, open to new attributes.
//!
//! An [`Attribute`] says how to compute a [`Lattice`] state at a [`Position`] from other states.
//! The [`Solver`] starts every state at its best and joins updates into it until nothing moves.
//!
//! ```
//! use attributor_core::{Arena, Attribute, Holds, Position, Program, Query, Solver};
//! use attributor_ir::Module;
//!
//! /// Holds for a function that reaches no declaration through direct calls.
//! struct StaysInModule;
//!
//! impl Attribute for StaysInModule {
//!     type State = Holds;
//!
//!     fn update(&mut self, position: Position, query: &mut Query<'_, Holds>) -> Holds {
//!         let (Position::Function(func), program) = (position, query.program()) else {
//!             return Holds(false);
//!         };
//!         let mut calls = program.call_graph().calls(func).iter();
//!         let defined = program.module().function(func).body().is_some();
//!         Holds(defined && calls.all(|call| query.own(Position::Function(call.callee)).0))
//!     }
//! }
//!
//! let module = Module::parse("define void @f() { call void @f() ret void }")?;
//! let arena = Arena::default();
//! let program = Program::new(&module, &arena);
//! let f = Position::Function(module.find_function("f").unwrap());
//!
//! let mut attribute = StaysInModule;
//! let mut solver = Solver::new(&program);
//! let key = solver.add(&mut attribute);
//! solver.seed(key, f);
//! assert_eq!(solver.solve().get(key, f), Some(&Holds(true)));
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```
//!
//! A [`Pass`] reads such results through [`Facts`], which runs each analysis once, and asks [`Edits`]
//! for its rewrites. A [`Schedule`] runs passes in rounds. Inside one function, [`dataflow`] has the
//! usual fixpoints and a bounded walk along paths.
//!
//! A runtime library is described through [`HiddenState`] and [`CallSimplifier`].

mod budget;
mod claims;
pub mod dataflow;
mod edits;
mod facts;
mod journal;
mod lattice;
mod loop_depth;
mod pass;
mod plugin;
mod position;
mod position_map;
mod program;
mod schedule;
mod scope;
mod settings;
mod solver;

pub use attributor_ir::ControlFlow;
pub use budget::Budget;
pub use claims::{Claims, Subject};
pub use edits::{Edits, Rewrite, Round};
pub use facts::{Deduced, Facts};
pub use journal::{Journal, Location, Note, Remark, RemarkKind, Topic};
pub use lattice::{Bounded, Change, Flat, Holds, Lattice};
pub use pass::{Pass, Stage, Turn};
pub use plugin::{
    Bracket, Broker, CallSimplifier, Callee, Destination, HiddenState, KeyPart, Properties, Read,
    Scope, Simplification, Simplifiers, Spawn, StartUp, Status, Term, Touch, Write,
};
pub use position::{CallContext, Position};
pub use program::{Arena, Program};
pub use schedule::{Report, Schedule, StepLimit};
pub use settings::{Groups, Settings};
pub use solver::{Attribute, Key, Order, Query, Solution, Solver, States, Stop};

/// What the crates of this project share with each other. It may change in any release.
pub mod internals {
    pub use crate::plugin::{
        Assignment, Target, Transfer, Transfers, Variable, VariableInfo, VariableSet,
    };
    pub use crate::position_map::PositionMap;
}
