//! The bound on all searches of one kind in a function.
//!
//! A bound on each search is not enough: a large function may start one at every instruction.

use std::cell::Cell;

use attributor_ir::Body;

const STEPS_PER_FUNCTION: usize = 200_000;

/// How many more steps may be taken.
pub(crate) struct Allowance(Cell<usize>);

impl Allowance {
    /// Enough for any search in a function of a usual size, and `per_instruction` more for each
    /// instruction of `body`.
    pub(crate) fn for_body(body: &Body, per_instruction: usize) -> Self {
        let count: usize = body.insts().filter(|&inst| !body.inst(inst).is_debug()).count();
        // A small function cannot use many, so a module of them stays linear too.
        let base: usize = STEPS_PER_FUNCTION.min(count.saturating_mul(count));
        Self(Cell::new(base + per_instruction * count))
    }

    /// For a search that is made only a few times in a function.
    pub(crate) fn unlimited() -> Self {
        Self(Cell::new(usize::MAX))
    }

    /// `None` if fewer than `steps` are left, which uses those up too.
    #[must_use]
    pub(crate) fn take(&self, steps: usize) -> Option<()> {
        let left: usize = self.0.get();
        self.0.set(left.saturating_sub(steps));
        (steps <= left).then_some(())
    }
}
