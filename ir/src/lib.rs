//! A lossless reader, writer and editor for textual LLVM IR, with no need for LLVM.

mod model;

pub use model::*;
