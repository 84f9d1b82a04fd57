//! What is known about a module, for people and for tools.

use std::io::{self, Write};

use attributor_core::Journal;
use attributor_ir::Module;

use crate::Pipeline;

/// How [`Pipeline::facts`] prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FactsFormat {
    /// For people.
    #[default]
    Text,
    /// For tools.
    Json,
    /// For Graphviz.
    Dot,
}

impl Pipeline {
    /// Prints what is known about `module`, and changes nothing.
    pub fn facts(
        &self,
        module: &Module,
        format: FactsFormat,
        out: &mut dyn Write,
        journal: &mut Journal,
    ) -> io::Result<()> {
        let _ = (format, journal);
        writeln!(out, "functions: {}", module.bodies().count())
    }
}
