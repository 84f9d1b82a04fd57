//! A lossless reader, writer and editor for textual LLVM IR, with no need for LLVM.

mod graph;
mod model;

pub use graph::*;
pub use model::*;
