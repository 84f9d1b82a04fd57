//! The text of `attributor facts --format graph`.

use std::io::{self, Write};

use attributor_core::Facts;

use crate::Analysis;

/// Prints the value graph of each function that has one, with its facts.
pub fn write_value_graphs(facts: &Facts<'_>, out: &mut dyn Write) -> io::Result<()> {
    let analysis = Analysis::of(facts);
    let mut graphs = facts.module().functions().filter_map(|func| analysis.display_graph(func));
    graphs.try_for_each(|graph| writeln!(out, "{graph}"))
}
