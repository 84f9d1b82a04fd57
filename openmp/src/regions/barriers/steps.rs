//! The bound on the work for one function.

use attributor_ir::Body;

use super::obstacle::Obstacle;
use crate::allowance::Allowance;

const STEPS_PER_INSTRUCTION: usize = 200;

/// How many more steps may be taken.
pub(super) struct Steps(Allowance);

impl Steps {
    pub(super) fn for_body(body: &Body) -> Self {
        Self(Allowance::for_body(body, STEPS_PER_INSTRUCTION))
    }

    pub(super) fn take(&self) -> Result<(), Obstacle> {
        self.0.take(1).ok_or(Obstacle::Size)
    }

    /// Pays for a look at `edges` of one block. The step for the block covers two.
    pub(super) fn take_for_edges(&self, edges: usize) -> Result<(), Obstacle> {
        self.0.take(edges.saturating_sub(2)).ok_or(Obstacle::Size)
    }
}
