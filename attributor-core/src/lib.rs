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
//! The crate also has the two hooks through which a runtime library is described:
//! [`CallSimplifier`], which value analysis asks, and [`HiddenState`], which plugins implement.

mod hidden_state;
mod journal;
mod lattice;
mod position;
mod program;
mod simplifier;
mod solver;
mod term;

pub use hidden_state::{
    Bracket, Callee, Destination, HiddenState, Properties, Read, Scope, Spawn, StartUp, Status,
    Touch, Write,
};
pub use journal::{Journal, Location, Note, Remark, RemarkKind, Topic};
pub use lattice::{Bounded, Change, Flat, Holds, Lattice};
pub use position::{CallContext, Position};
pub use program::{Arena, ControlFlow, Program};
pub use simplifier::{
    Assignment, Broker, CallSimplifier, Target, Transfer, Variable, VariableInfo, VariableSet,
};
pub use solver::{Attribute, Key, Order, Query, Solution, Solver, Stop};
pub use term::Term;
