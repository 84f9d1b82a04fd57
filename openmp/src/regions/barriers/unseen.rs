//! Where threads may be at different barriers, because some have waited in code that is not seen.
//!
//! A construct that was inlined here may also be reached through an unknown call. A thread that
//! waits there first stays one barrier ahead of the others, until they make up for it in another
//! such call. So barriers between two such calls need not meet the same call on other threads.

use attributor_ir::{Block, Inst};
use hashbrown::HashSet;

use super::actions::{Action, Code};
use super::teams::{Arrival, closure};

/// OpenMP allows no barrier between one of these calls and the next of [`ENDS`].
const STARTS: &[&str] = &[
    "__kmpc_for_static_init_",
    "__kmpc_dispatch_init_",
    "__kmpc_master",
    "__kmpc_masked",
    "__kmpc_single",
];
const ENDS: &[&str] = &[
    "__kmpc_for_static_fini",
    "__kmpc_dispatch_next_",
    "__kmpc_end_master",
    "__kmpc_end_masked",
    "__kmpc_end_single",
];

/// Those of `calls` that are not within a construct which forbids barriers.
pub(super) fn outside_constructs(code: &Code<'_>, mut calls: Vec<Inst>) -> Vec<Inst> {
    if calls.is_empty() {
        return calls;
    }
    let is_any =
        |inst: Inst, names: &[&str]| names.iter().any(|it| code.callee_starts_with(inst, it));
    let is_outside = |&inst: &Inst| {
        code.is_exit(inst) || code.action(inst) == Action::Barrier || is_any(inst, STARTS)
    };
    let outside = closure(code.insts().filter(is_outside), |inst| {
        code.before(inst).filter(|&earlier| !is_any(earlier, ENDS)).collect()
    });
    calls.retain(|call| outside.contains(call));
    calls
}

/// The instructions of one function that come after a call that may wait unseen, and before one.
pub(super) struct UnseenWaits {
    after: HashSet<Inst>,
    before: HashSet<Inst>,
}

impl UnseenWaits {
    pub(super) fn new(code: &Code<'_>, arrival: &Arrival) -> Self {
        let waits = || code.unseen_waits.iter().copied();
        let entry =
            code.body.block_insts(Block::ENTRY).next().filter(|_| arrival.follows_unseen_wait);
        let exits = code.insts().filter(|&inst| arrival.precedes_unseen_wait && code.is_exit(inst));
        Self {
            after: closure(waits().chain(entry), |inst| code.after(inst).collect()),
            before: closure(waits().chain(exits), |inst| code.before(inst).collect()),
        }
    }

    pub(super) fn may_precede(&self, inst: Inst) -> bool {
        self.after.contains(&inst)
    }

    pub(super) fn may_follow(&self, inst: Inst) -> bool {
        self.before.contains(&inst)
    }
}
