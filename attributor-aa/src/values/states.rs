//! The states that cross from one function to another.
//!
//! Joining facts takes their pool, which the solver does not have. So the facts stay on a [`Interfaces`],
//! and the solver's state for each is a [`Revision`] that tells its readers to look again.

use attributor_core::{Bounded, CallContext, Change, Lattice, Position};
use attributor_ir::Module;
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::widening::widen;
use crate::fact_pool::{FactId, FactPool};

/// How often something has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Revision(u64);

impl Lattice for Revision {
    fn join(&mut self, other: &Self) -> Change {
        Change::when(std::mem::replace(self, *other.max(self)) < *other)
    }
}

impl Bounded for Revision {
    fn best() -> Self {
        Self(0)
    }

    fn worst() -> Self {
        Self(u64::MAX)
    }
}

/// Some facts that arrive together: the arguments of a function, the values at one of its exits, or
/// what is stored in the cells of a global.
#[derive(Clone, Debug, Default)]
pub(crate) struct Arrivals {
    /// Whether anything has arrived.
    pub(crate) reached: bool,
    facts: SmallVec<[FactId; 4]>,
}

impl Arrivals {
    /// Joins in one arrival, and says whether that changed anything.
    #[inline]
    pub(super) fn add(&mut self, pool: &mut FactPool, facts: &[FactId]) -> bool {
        let mut changed = !std::mem::replace(&mut self.reached, true);
        if self.facts.len() < facts.len() {
            self.facts.resize(facts.len(), FactId::UNREACHED);
            changed = true;
        }
        for (mine, &fact) in self.facts.iter_mut().zip(facts) {
            let joined = pool.join(*mine, fact);
            changed |= std::mem::replace(mine, joined) != joined;
        }
        changed
    }

    /// The facts that it holds.
    pub(super) fn held(&self) -> impl Iterator<Item = FactId> {
        self.facts.iter().copied()
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> FactId {
        self.facts.get(index).copied().unwrap_or(FactId::UNREACHED)
    }
}

/// Arrivals that other functions read.
#[derive(Clone, Debug, Default)]
pub(super) struct Published {
    pub(super) arrivals: Arrivals,
    pub(super) revision: Revision,
}

/// Each change wakes every reader, so after this many the ranges are widened.
const PATIENCE: u64 = 128;

impl Published {
    /// Joins in one arrival, and says whether that changed anything.
    pub(super) fn add(&mut self, pool: &mut FactPool, facts: &[FactId]) -> bool {
        let previous = (self.revision.0 >= PATIENCE).then(|| self.arrivals.facts.clone());
        let changed = self.arrivals.add(pool, facts);
        self.revision.0 += u64::from(changed);
        for (id, &previous) in self.arrivals.facts.iter_mut().zip(previous.iter().flatten()) {
            if *id != previous {
                let mut fact = pool[*id].clone();
                widen(&mut fact, &pool[previous].values, &[], pool.cap);
                *id = pool.intern(fact);
            }
        }
        changed
    }
}

/// How a function can exit. Equalities in the facts name the function's parameters.
#[derive(Clone, Debug, Default)]
pub(crate) struct Summary<A = Arrivals> {
    /// The result, then the hidden variables.
    pub(crate) returning: A,
    /// The hidden variables.
    pub(crate) unwinding: A,
}

impl Summary<Published> {
    /// Joins in `latest`.
    pub(super) fn publish(&mut self, pool: &mut FactPool, latest: &Summary) -> Revision {
        let exits =
            [(&mut self.returning, &latest.returning), (&mut self.unwinding, &latest.unwinding)];
        for (published, latest) in exits.into_iter().filter(|(_, latest)| latest.reached) {
            published.add(pool, &latest.facts);
        }
        Revision(self.returning.revision.0 + self.unwinding.revision.0)
    }
}

/// What is known outside about one function, context or global.
#[derive(Clone, Default)]
pub(super) struct Interface {
    /// The arguments, or for a global, what is stored.
    pub(super) arrived: Published,
    pub(super) summary: Summary<Published>,
}

/// The notice for every position that is solved.
pub(super) struct Interfaces {
    functions: Vec<Interface>,
    contexts: Vec<Interface>,
    globals: HashMap<Position, Interface>,
}

impl Interfaces {
    pub(super) fn new(module: &Module) -> Self {
        let functions = vec![Interface::default(); module.function_count()];
        Self { functions, contexts: Vec::new(), globals: HashMap::new() }
    }

    /// The facts that it holds.
    pub(super) fn held(&self) -> impl Iterator<Item = FactId> {
        let all = self.functions.iter().chain(&self.contexts).chain(self.globals.values());
        let published =
            all.flat_map(|it| [&it.arrived, &it.summary.returning, &it.summary.unwinding]);
        published.flat_map(|published| published.arrivals.held())
    }

    #[inline]
    pub(super) fn at(&mut self, position: Position) -> &mut Interface {
        match position {
            Position::Function(func) => &mut self.functions[func.index()],
            Position::FunctionInContext(_, CallContext(number)) => {
                if number as usize >= self.contexts.len() {
                    self.contexts.resize_with(number as usize + 1, Interface::default);
                }
                &mut self.contexts[number as usize]
            }
            _ => self.globals.entry(position).or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fact::Fact;

    #[test]
    fn a_range_that_keeps_growing_soon_stops_waking_its_readers() {
        let (mut pool, mut state) = (FactPool::empty(0, 7), Published::default());
        let grows = |&value: &u128| {
            let fact = pool.intern(Fact::integer(32, value));
            state.add(&mut pool, &[fact])
        };
        assert_eq!((0..10_000).filter(grows).count(), PATIENCE as usize + 1);
        assert!(pool[state.arrivals.get(0)].integers(32).contains(9_999));
    }

    #[test]
    fn an_arrival_is_a_change_just_if_it_adds_something() {
        let (mut pool, mut state) = (FactPool::empty(0, 7), Arrivals::default());
        let [one, two] = [1, 2].map(|value| pool.intern(Fact::integer(8, value)));
        let arrivals: [&[FactId]; 6] = [&[], &[], &[one, two], &[one], &[two, two], &[one, two]];
        let changes = arrivals.map(|facts| state.add(&mut pool, facts));
        assert_eq!(changes, [true, false, true, false, true, false]);
        assert_eq!((state.get(0), state.get(1)), (pool.join(one, two), two));
    }
}
