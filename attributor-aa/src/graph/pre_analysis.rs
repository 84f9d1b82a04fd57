//! What is worked out about the whole module before any value graph is built.

use attributor_core::Program;
use attributor_core::internals::Transfers;
use attributor_ir::{Exactness, Func};

use super::layout::Layout;
use crate::Trust;
use crate::pointers::{Cells, Globals, Pointers};

/// Which memory and hidden state can be followed. It is decided before liveness is known, so a
/// pointer that escapes only in dead code counts as escaping.
pub(crate) struct PreAnalysis<'a> {
    pub(crate) program: &'a Program<'a>,
    pub(crate) transfers: &'a dyn Transfers,
    pub(crate) trust: Trust,
    pub(crate) pointers: Pointers,
    /// By function index.
    pub(crate) cells: Vec<Cells>,
    pub(crate) globals: Globals,
}

impl<'a> PreAnalysis<'a> {
    pub(crate) fn new(
        program: &'a Program<'a>,
        transfers: &'a dyn Transfers,
        trust: Trust,
    ) -> Self {
        let pointers = Pointers::new(program, transfers, trust);
        let cells = Cells::of_module(program, &pointers, transfers);
        let globals = Globals::new(program, &pointers);
        Self { program, transfers, trust, pointers, cells, globals }
    }

    /// Whether every call of `func` is in the call graph.
    pub(crate) fn knows_all_callers(&self, func: Func) -> bool {
        let module = self.program.module();
        let graph = self.program.call_graph();
        let is_copied = || {
            self.trust == Trust::AsIfCopied
                && module.exactness(module.function(func).global) == Exactness::Equivalent
                && !graph.callers(func).is_empty()
        };
        module.function(func).body().is_some() && (!graph.has_unknown_callers(func) || is_copied())
    }

    /// The inputs and outputs of `func`, which has a body.
    pub(super) fn layout(&self, func: Func) -> Layout {
        let arguments = self.program.module().function(func).parameters.len();
        let cells: &Cells = &self.cells[func.index()];
        let are_outputs = (0..cells.behind_parameters().len()).map(|index| cells.is_output(index));
        Layout::new(arguments, are_outputs, self.transfers.tracked(func))
    }
}
