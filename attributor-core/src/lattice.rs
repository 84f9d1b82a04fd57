//! Lattices, in which a join only ever loses information.

use std::ops::BitOr;

/// Whether a join moved a state.
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It is as it was.
    Unchanged,
    /// It got worse.
    Changed,
}

impl Change {
    /// `Changed` if `changed` is true.
    #[inline]
    pub fn when(changed: bool) -> Self {
        if changed { Self::Changed } else { Self::Unchanged }
    }

    /// Whether the state moved.
    #[inline]
    pub fn is_changed(self) -> bool {
        self == Self::Changed
    }
}

impl BitOr for Change {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self::when(self.is_changed() || other.is_changed())
    }
}

/// A set of states ordered from optimistic to pessimistic.
///
/// A solve ends if a state can only get worse finitely often. Otherwise the step budget ends it.
pub trait Lattice: Clone + 'static {
    /// Makes `self` a state that is no better than `self` and no better than `other`.
    fn join(&mut self, other: &Self) -> Change;
}

/// A lattice with both ends.
pub trait Bounded: Lattice {
    /// Where solving starts. Joining it changes nothing.
    fn best() -> Self;

    /// What is true of every program.
    fn worst() -> Self;
}

/// A property that holds until something refutes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holds(pub bool);

impl Lattice for Holds {
    fn join(&mut self, other: &Self) -> Change {
        let refuted = self.0 && !other.0;
        self.0 &= other.0;
        Change::when(refuted)
    }
}

impl Bounded for Holds {
    fn best() -> Self {
        Self(true)
    }

    fn worst() -> Self {
        Self(false)
    }
}

/// No value, one value, or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flat<T> {
    /// Nothing has arrived.
    Unreached,
    /// Only this has arrived.
    One(T),
    /// Different values have arrived.
    Many,
}

impl<T: Clone + PartialEq + 'static> Lattice for Flat<T> {
    fn join(&mut self, other: &Self) -> Change {
        *self = match (&*self, other) {
            (_, Self::Unreached) | (Self::Many, _) => return Change::Unchanged,
            (Self::One(mine), Self::One(theirs)) if mine == theirs => return Change::Unchanged,
            (Self::Unreached, _) => other.clone(),
            _ => Self::Many,
        };
        Change::Changed
    }
}

impl<T: Clone + PartialEq + 'static> Bounded for Flat<T> {
    fn best() -> Self {
        Self::Unreached
    }

    fn worst() -> Self {
        Self::Many
    }
}

impl<A: Lattice, B: Lattice> Lattice for (A, B) {
    fn join(&mut self, other: &Self) -> Change {
        self.0.join(&other.0) | self.1.join(&other.1)
    }
}

impl<A: Bounded, B: Bounded> Bounded for (A, B) {
    fn best() -> Self {
        (A::best(), B::best())
    }

    fn worst() -> Self {
        (A::worst(), B::worst())
    }
}
