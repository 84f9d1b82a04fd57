//! The lattice of execution domains.

use attributor_core::{Bounded, Change, Lattice};

/// Which threads of each team may run some code, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Domain {
    /// None: the code is dead.
    Unreached,
    /// Thread 0.
    Primary,
    /// One thread.
    One,
    /// Any of them.
    Any,
}

impl Lattice for Domain {
    fn join(&mut self, other: &Self) -> Change {
        Change::when(std::mem::replace(self, *other.max(self)) < *other)
    }
}

impl Bounded for Domain {
    fn best() -> Self {
        Self::Unreached
    }

    fn worst() -> Self {
        Self::Any
    }
}
