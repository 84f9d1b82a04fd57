//! The states that cross from one function to another.

use attributor_core::{Bounded, Change, Lattice};

use super::widening::widen;
use crate::fact::Fact;

/// Some facts that arrive together: the arguments of a function, the values at one of its exits, or
/// what is stored in the cells of a global.
#[derive(Clone, Debug, Default)]
pub(crate) struct Arrivals {
    /// Whether anything has arrived.
    pub(crate) reached: bool,
    /// Whether the solver gave up, so that every fact is unknown.
    abandoned: bool,
    facts: Vec<Fact>,
    /// The most integers in a set, which is the same for all states of a solve.
    cap: usize,
    /// How often the solver has seen it change.
    changes: u32,
}

/// Each change wakes every reader, so after this many the ranges are widened.
const PATIENCE: u32 = 128;

impl PartialEq for Arrivals {
    fn eq(&self, other: &Self) -> bool {
        (self.reached, self.abandoned, &self.facts)
            == (other.reached, other.abandoned, &other.facts)
    }
}

impl Arrivals {
    /// Replaces the contents with one arrival.
    pub(super) fn set(&mut self, facts: impl Iterator<Item = Fact>, cap: usize) {
        (self.reached, self.cap) = (true, cap);
        self.facts.clear();
        self.facts.extend(facts);
    }

    /// Joins in one arrival, and says whether that changed anything.
    pub(super) fn add<'f>(
        &mut self,
        facts: impl ExactSizeIterator<Item = &'f Fact>,
        cap: usize,
    ) -> bool {
        let mut changed = !std::mem::replace(&mut self.reached, true);
        self.cap = cap;
        if self.facts.len() < facts.len() {
            self.facts.resize(facts.len(), Fact::UNREACHED);
            changed = true;
        }
        for (mine, fact) in self.facts.iter_mut().zip(facts) {
            changed |= mine.join(fact, cap);
        }
        changed
    }

    pub(crate) fn get(&self, index: usize) -> &Fact {
        static UNKNOWN: Fact = Fact::UNKNOWN;
        static UNREACHED: Fact = Fact::UNREACHED;
        if self.abandoned { &UNKNOWN } else { self.facts.get(index).unwrap_or(&UNREACHED) }
    }
}

impl Lattice for Arrivals {
    fn join(&mut self, other: &Self) -> Change {
        if self.abandoned || !other.reached {
            return Change::Unchanged;
        }
        if other.abandoned {
            *self = Self::worst();
            return Change::Changed;
        }
        let previous = (self.changes >= PATIENCE).then(|| self.facts.clone());
        let changed = self.add(other.facts.iter(), other.cap);
        self.changes += u32::from(changed);
        for (fact, previous) in self.facts.iter_mut().zip(previous.iter().flatten()) {
            widen(fact, &previous.values, &[], other.cap);
        }
        Change::when(changed)
    }
}

impl Bounded for Arrivals {
    fn best() -> Self {
        Self::default()
    }

    fn worst() -> Self {
        Self { reached: true, abandoned: true, ..Self::default() }
    }
}

/// How a function can exit. Equalities in the facts name the function's parameters.
#[derive(Clone, Debug, Default)]
pub(crate) struct Summary {
    /// The result, then the hidden variables.
    pub(crate) returning: Arrivals,
    /// The hidden variables.
    pub(crate) unwinding: Arrivals,
}

impl Lattice for Summary {
    fn join(&mut self, other: &Self) -> Change {
        self.returning.join(&other.returning) | self.unwinding.join(&other.unwinding)
    }
}

impl Bounded for Summary {
    fn best() -> Self {
        Self::default()
    }

    fn worst() -> Self {
        Self { returning: Arrivals::worst(), unwinding: Arrivals::worst() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_that_keeps_growing_soon_stops_waking_its_readers() {
        let (mut state, mut next) = (Arrivals::best(), Arrivals::best());
        let grows = |&value: &u128| {
            next.set([Fact::integer(32, value)].into_iter(), 7);
            state.join(&next).is_changed()
        };
        assert_eq!((0..10_000).filter(grows).count(), PATIENCE as usize + 1);
        assert!(state.get(0).integers(32).contains(9_999));
    }

    #[test]
    fn arrivals_obey_the_lattice_laws() {
        let one = |values: &[u128]| {
            let mut state = Arrivals::best();
            state.set(values.iter().map(|&value| Fact::integer(8, value)), 7);
            state
        };
        let joined = |a: &Arrivals, b: &Arrivals| {
            let mut result = a.clone();
            assert_eq!(result.join(b).is_changed(), result != *a);
            result
        };
        let states = [Arrivals::best(), one(&[]), one(&[1, 2]), one(&[5, 2]), Arrivals::worst()];
        for a in &states {
            assert_eq!(joined(a, a), *a);
            assert_eq!(joined(a, &Arrivals::best()), *a);
            assert_eq!(joined(a, &Arrivals::worst()), Arrivals::worst());
            for b in &states {
                assert_eq!(joined(a, b), joined(b, a));
                for c in &states {
                    assert_eq!(joined(&joined(a, b), c), joined(a, &joined(b, c)));
                }
            }
        }
    }
}
