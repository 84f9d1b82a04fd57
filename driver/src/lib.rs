//! The attributor command: an interprocedural optimizer for LLVM IR.

mod facts;
mod pipeline;

pub use facts::FactsFormat;
pub use pipeline::{IcvSemantics, Passes, Pipeline, Report};
