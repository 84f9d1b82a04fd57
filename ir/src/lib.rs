//! A lossless reader, writer and editor for textual LLVM IR, with no need for LLVM.

mod edit;
mod graph;
mod model;

pub use edit::*;
pub use graph::*;
pub use model::*;
