//! The attributor command: an interprocedural optimizer for LLVM IR.
//!
//! [`Pipeline`] optimizes a module in memory. [`Driver`] is the whole command line, so a crate that
//! describes the state of its own runtime needs only this to become a tool:
//!
//! ```no_run
//! use std::process::ExitCode;
//!
//! use attributor_core::{Callee, HiddenState, Read, Term, Touch, Write};
//!
//! struct Level;
//!
//! impl HiddenState for Level {
//!     fn touches(&self, _: &Callee<'_>) -> Touch {
//!         Touch::Unknown
//!     }
//!
//!     fn sets(&self, callee: &Callee<'_>) -> Option<Write> {
//!         callee.is("rt_set_level", "void (i32)").then(|| Write::new(Term::Argument(0)))
//!     }
//!
//!     fn returns(&self, callee: &Callee<'_>) -> Option<Read> {
//!         callee.is("rt_get_level", "i32 ()").then(Read::default)
//!     }
//! }
//!
//! fn main() -> ExitCode {
//!     attributor_driver::Driver::new().with_plugin(Level).main()
//! }
//! ```

mod cli;
mod commands;
mod console;
mod driver;
mod error;
mod facts;
mod input;
mod launcher;
mod llvm;
mod models;
mod output;
mod pipeline;
mod report;
mod response_file;
mod same_file;
mod scratch;
mod session;
mod signals;

pub use attributor_core::{Groups, Report};
pub use attributor_openmp::IcvSemantics;
pub use attributor_openmp::passes::Linking;
pub use driver::Driver;
pub use facts::FactsFormat;
pub use pipeline::Pipeline;
