//! The bound on the work for one function.

use std::cell::Cell;

use attributor_ir::Body;

use super::obstacle::Obstacle;

const STEPS_PER_FUNCTION: usize = 200_000;
const STEPS_PER_INSTRUCTION: usize = 200;

/// How many more steps may be taken.
pub(super) struct Steps(Cell<usize>);

impl Steps {
    pub(super) fn for_body(body: &Body) -> Self {
        let count = body.insts().filter(|&inst| !body.inst(inst).is_debug()).count();
        // A small function cannot use many, so a module of them stays linear too.
        let base = STEPS_PER_FUNCTION.min(count.saturating_mul(count));
        Self(Cell::new(base + STEPS_PER_INSTRUCTION * count))
    }

    pub(super) fn take(&self) -> Result<(), Obstacle> {
        self.0.set(self.0.get().checked_sub(1).ok_or(Obstacle::Size)?);
        Ok(())
    }
}
