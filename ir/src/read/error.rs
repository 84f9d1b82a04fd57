//! What the reader reports when it stops.

use crate::Span;

/// How many bytes of a long line are kept on each side of the error.
const CONTEXT_BYTES: usize = 200;

/// Why a text is not LLVM IR, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
#[non_exhaustive]
pub struct ParseError {
    /// What is wrong.
    pub message: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The column in characters, counted from 1.
    pub column: u32,
    /// The text of the line, or the part round the column if the line is huge.
    pub source_line: String,
    /// The byte offset of the error in `source_line`.
    pub source_line_offset: usize,
}

impl ParseError {
    pub(super) fn new(source: &[u8], offset: u32, message: String) -> Self {
        let (before, after) = source.split_at(offset as usize);
        let line = memchr::memchr_iter(b'\n', before).count() as u32 + 1;
        let before = &before[memchr::memrchr(b'\n', before).map_or(0, |end| end + 1)..];
        let after = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
        let column = String::from_utf8_lossy(before).chars().count() as u32 + 1;
        let before = String::from_utf8_lossy(&before[before.len().saturating_sub(CONTEXT_BYTES)..]);
        let after = String::from_utf8_lossy(&after[..after.len().min(CONTEXT_BYTES)]);
        let source_line = format!("{before}{after}");
        Self { message, line, column, source_line, source_line_offset: before.len() }
    }
}

/// Why a part of the reader stopped.
#[derive(Debug)]
pub(super) enum Stop {
    Invalid {
        offset: u32,
        message: String,
    },
    /// A word that a later LLVM may know. The entity that holds it becomes opaque.
    Unfamiliar(Span),
    /// A pointer type is spelled in the style that this attempt does not assume.
    OtherPointerStyle,
}

/// The error is boxed so that results fit in registers.
pub(super) type Parsed<T> = Result<T, Box<Stop>>;

#[cold]
pub(super) fn invalid<T>(offset: u32, message: impl Into<String>) -> Parsed<T> {
    Err(Box::new(Stop::Invalid { offset, message: message.into() }))
}
