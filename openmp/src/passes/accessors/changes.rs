//! What a round of rewriting has done to the calls.

use attributor_core::internals::VariableSet;
use attributor_ir::{Block, Func, Inst};
use hashbrown::{HashMap, HashSet};

/// The edits that later decisions of the same round must allow for.
#[derive(Debug, Default)]
pub(super) struct Changes {
    /// The calls that are deleted.
    pub(super) deleted: HashSet<(Func, Inst)>,
    /// The getters whose result comes from elsewhere.
    pub(super) answered: HashSet<(Func, Inst)>,
    /// What the new calls at the end of a block read.
    pub(super) new_reads: HashMap<(Func, Block), VariableSet>,
    /// How many rewrites deleted an unused getter or folded one. Nothing follows from those.
    pub(super) conclusive: u64,
}
