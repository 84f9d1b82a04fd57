//! The attributor command: an interprocedural optimizer for LLVM IR.
//!
//! [`Pipeline`] optimizes a module in memory. `Driver` is the whole command line, to which a crate can
//! add plugins, passes and simplifiers of its own.
//!
//! `Driver` needs the default feature `cli`. Without it this crate has no command line and no launcher,
//! touches no file, and does not depend on clap.

mod facts;
mod pipeline;

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod commands;
#[cfg(feature = "cli")]
mod console;
#[cfg(feature = "cli")]
mod driver;
#[cfg(feature = "cli")]
mod error;
#[cfg(feature = "cli")]
mod excerpt;
#[cfg(feature = "cli")]
mod in_build;
#[cfg(feature = "cli")]
mod input;
#[cfg(feature = "cli")]
mod launcher;
#[cfg(feature = "cli")]
mod llvm;
#[cfg(feature = "cli")]
mod logging;
#[cfg(feature = "cli")]
mod models;
#[cfg(feature = "cli")]
mod output;
#[cfg(feature = "cli")]
mod plugin;
#[cfg(feature = "cli")]
mod printable;
#[cfg(feature = "cli")]
mod remark_files;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "cli")]
mod response_file;
#[cfg(feature = "cli")]
mod same_file;
#[cfg(feature = "cli")]
mod scratch;
#[cfg(feature = "cli")]
mod session;
#[cfg(feature = "cli")]
mod signals;
#[cfg(feature = "cli")]
mod summary;
#[cfg(feature = "cli")]
mod threads;
#[cfg(feature = "cli")]
mod unit;

pub use attributor_core::{Groups, Report, Turn};
pub use attributor_openmp::IcvSemantics;
pub use attributor_openmp::passes::Linking;
#[cfg(feature = "cli")]
pub use driver::Driver;
pub use facts::FactsFormat;
pub use pipeline::Pipeline;
