//! Pieces of IR that shapes of several kinds share.

use std::io::{Result, Write};
use std::ops::Range;

pub(super) const OUT: &str = "@out = global i32 0";
pub(super) const LINUX: &str = "target triple = \"x86_64-pc-linux-gnu\"";

/// An `@entry` that returns the result of `call`.
pub(super) fn entry(parameters: &str, call: &str, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "define i32 @entry({parameters}) {{\n  %r = call i32 {call}\n  ret i32 %r\n}}")
}

/// The items with commas between them.
pub(super) fn listed(indices: Range<usize>, item: impl Fn(usize) -> String) -> String {
    indices.map(item).collect::<Vec<String>>().join(", ")
}
