//! Which hidden variables some code may read and write: its mod/ref set.

use attributor_core::internals::VariableSet;
use attributor_core::{Bounded, Change, Lattice};
use attributor_ir::{Func, Inst};

/// What an instruction or a function may do to the hidden variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ModRef {
    pub(crate) reads: VariableSet,
    /// What may be different when it returns.
    pub(crate) writes: VariableSet,
    /// What may be different when it unwinds.
    pub(crate) unwind_writes: VariableSet,
    /// What it gets or sets by name, itself or in anything that it runs.
    pub(crate) accesses: VariableSet,
}

impl ModRef {
    /// For code that cannot be seen. It may do anything, and holds no getter or setter to follow.
    pub(super) const UNSEEN: Self = Self {
        reads: VariableSet::ALL,
        writes: VariableSet::ALL,
        unwind_writes: VariableSet::ALL,
        accesses: VariableSet::EMPTY,
    };

    /// All that it reads or writes in any way.
    pub(crate) fn touches(self) -> VariableSet {
        self.reads | self.writes | self.unwind_writes | self.accesses
    }
}

impl Lattice for ModRef {
    fn join(&mut self, other: &Self) -> Change {
        let old = *self;
        self.reads |= other.reads;
        self.writes |= other.writes;
        self.unwind_writes |= other.unwind_writes;
        self.accesses |= other.accesses;
        Change::when(*self != old)
    }
}

impl Bounded for ModRef {
    fn best() -> Self {
        Self::default()
    }

    fn worst() -> Self {
        Self { accesses: VariableSet::ALL, ..Self::UNSEEN }
    }
}

/// An instruction that may do something to a variable, as far as its own function shows.
#[derive(Clone, Copy)]
pub(crate) struct InstModRef {
    pub(crate) inst: Inst,
    /// What it does, or with a callee, the most that its attributes allow.
    pub(crate) bound: ModRef,
    /// The body that says what it does.
    pub(crate) callee: Option<Func>,
}

impl InstModRef {
    /// What it does, given the `summary` of its callee.
    pub(super) fn resolve(&self, summary: impl FnOnce(Func) -> ModRef) -> ModRef {
        let Some(callee) = self.callee.map(summary) else { return self.bound };
        ModRef {
            reads: callee.reads & self.bound.reads,
            writes: callee.writes & self.bound.writes,
            unwind_writes: callee.unwind_writes & self.bound.unwind_writes,
            accesses: callee.accesses,
        }
    }
}
