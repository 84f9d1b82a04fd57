//! Whether a runtime has started, so that a getter does nothing but read.
//!
//! The first call of a runtime may read the environment or bind a thread. Such a call must run exactly
//! where the program runs it. A plugin counts the stages of start-up in hidden variables, and value
//! analysis gives them a lower bound at every call.

use attributor_aa::FunctionFacts;
use attributor_aa::internals::Node;
use attributor_core::internals::{Variable, VariableSet};
use attributor_ir::{Block, Inst};

/// A stage of start-up. It has been reached where any of `counters` is at least `least`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StartUpStage {
    counters: VariableSet,
    least: i128,
}

impl StartUpStage {
    pub(crate) fn new(counters: VariableSet, least: i128) -> Self {
        Self { counters, least }
    }

    /// A stage that is reached only where both are.
    pub(crate) fn later(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        match (a, b) {
            (Some(a), Some(b)) => Some(Self::new(a.counters & b.counters, a.least.max(b.least))),
            _ => a.or(b),
        }
    }

    pub(crate) fn is_reached_before(self, facts: &FunctionFacts<'_>, inst: Inst) -> bool {
        self.is_reached(facts, |counter| facts.version_before(inst, counter))
    }

    pub(crate) fn is_reached_at_end(self, facts: &FunctionFacts<'_>, block: Block) -> bool {
        self.is_reached(facts, |counter| facts.version_at_end(block, counter))
    }

    fn is_reached(
        self,
        facts: &FunctionFacts<'_>,
        version: impl Fn(Variable) -> Option<Node>,
    ) -> bool {
        let bounds = |counter: Variable| facts.range(version(counter)?)?.signed_bounds();
        self.counters.iter().filter_map(bounds).any(|(lowest, _)| lowest >= self.least)
    }
}
