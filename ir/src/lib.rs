//! A lossless reader, writer and editor for textual LLVM IR, with no need for LLVM.

mod edit;
mod graph;
mod layout;
mod metadata;
mod model;
mod read;
mod write;

pub use edit::*;
pub use graph::*;
pub use metadata::{MetadataItem, SourceLocation};
pub use model::*;
pub use read::{MAX_NESTING, ParseError};
pub use write::{Annotator, Printing};
