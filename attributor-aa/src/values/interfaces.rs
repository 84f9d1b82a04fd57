//! The facts that cross from one function to another.
//!
//! Joining facts takes their pool, which the interprocedural solver does not have. So the facts are
//! kept here, in [`Interfaces`], and that solver's state for a position is only a [`Revision`]: a
//! counter whose growth tells the readers to look again.

use std::borrow::Borrow;

use attributor_core::{Bounded, CallContext, Change, Lattice, Position};
use attributor_ir::{Func, Module};
use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::fact_pool::{FactId, FactPool};
use crate::graph::{Exit, Layout, Slot};

/// How often something has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Revision(u64);

impl Lattice for Revision {
    fn join(&mut self, other: &Self) -> Change {
        let change = Change::when(*self < *other);
        *self = *other.max(self);
        change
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
    /// Joins in one arrival.
    #[inline]
    pub(super) fn add(&mut self, pool: &mut FactPool, facts: &[FactId]) -> Change {
        let mut change = Change::when(!self.reached);
        self.reached = true;
        if self.facts.len() < facts.len() {
            self.facts.resize(facts.len(), FactId::UNREACHED);
            change = Change::Changed;
        }
        for (mine, &fact) in self.facts.iter_mut().zip(facts) {
            change = change | pool.join_into(mine, fact);
        }
        change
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
    /// How often a load has read them, if they are the cells of a global.
    loads: u32,
}

/// Each change wakes every reader, so after this many the ranges are widened.
const PATIENCE: u64 = 128;
/// A global that thousands of functions read has fewer changes, once it has been loaded so often.
const BUSY_PATIENCE: u64 = 16;
const BUSY_LOADS: u32 = 100_000;
/// A change also costs a step for each fact. If there are more than this many, which could change one
/// after another, they are all given up instead.
const MAX_WIDENED: usize = 256;

impl Published {
    /// What has been stored in `cell`.
    pub(super) fn load(&mut self, cell: u8) -> FactId {
        self.loads = self.loads.saturating_add(1);
        self.arrivals.get(cell.into())
    }

    /// Joins in one arrival.
    pub(super) fn add(&mut self, pool: &mut FactPool, facts: &[FactId]) -> Change {
        let patience: u64 = if self.loads >= BUSY_LOADS { BUSY_PATIENCE } else { PATIENCE };
        let previous = (self.revision.0 >= patience).then(|| self.arrivals.facts.clone());
        let change = self.arrivals.add(pool, facts);
        self.revision.0 += u64::from(change.is_changed());
        let Some(previous) = previous else { return change };
        if change.is_changed() && previous.len() > MAX_WIDENED {
            self.arrivals.facts.fill(FactId::UNKNOWN);
            return change;
        }
        for (position, (id, previous)) in self.arrivals.facts.iter_mut().zip(previous).enumerate() {
            if *id != previous {
                let mut fact = pool[*id].clone();
                fact.widen(&pool[previous].values, &[], pool.cap);
                *id = pool.intern(fact);
                tracing::debug!(
                    position,
                    revision = self.revision.0,
                    "widened a fact that crosses functions"
                );
            }
        }
        change
    }
}

/// How a function can exit, and with which outputs. Equalities in the facts name its inputs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Summary<A = Arrivals> {
    pub(crate) returning: A,
    pub(crate) unwinding: A,
}

impl<A> Summary<A> {
    #[inline]
    pub(crate) fn at(&self, exit: Exit) -> &A {
        match exit {
            Exit::Return => &self.returning,
            Exit::Unwind => &self.unwinding,
        }
    }

    #[inline]
    pub(super) fn at_mut(&mut self, exit: Exit) -> &mut A {
        match exit {
            Exit::Return => &mut self.returning,
            Exit::Unwind => &mut self.unwinding,
        }
    }
}

impl<A: Borrow<Arrivals>> Summary<A> {
    /// What the function, which has this `layout`, leaves in `slot` at `exit`.
    #[inline]
    pub(crate) fn output(&self, layout: Layout, exit: Exit, slot: Slot) -> FactId {
        match layout.output_position(exit, slot) {
            Some(position) => self.at(exit).borrow().get(position),
            None => FactId::UNKNOWN,
        }
    }
}

impl Borrow<Arrivals> for Published {
    #[inline]
    fn borrow(&self) -> &Arrivals {
        &self.arrivals
    }
}

impl Summary<Published> {
    /// Joins in `latest`.
    pub(super) fn publish(&mut self, pool: &mut FactPool, latest: &Summary) -> Revision {
        for exit in [Exit::Return, Exit::Unwind] {
            if latest.at(exit).reached {
                let _ = self.at_mut(exit).add(pool, &latest.at(exit).facts);
            }
        }
        Revision(self.returning.revision.0 + self.unwinding.revision.0)
    }
}

/// What is known outside about one function, context or global.
#[derive(Clone, Default)]
pub(super) struct Interface {
    /// The inputs, or for a global, what is stored.
    pub(super) arrived: Published,
    pub(super) summary: Summary<Published>,
}

/// The interface of every position that is solved.
pub(super) struct Interfaces {
    functions: SecondaryMap<Func, Interface>,
    contexts: Vec<Interface>,
    globals: HashMap<Position, Interface, FxBuildHasher>,
}

impl Interfaces {
    pub(super) fn new(module: &Module) -> Self {
        let mut functions = SecondaryMap::new();
        functions.resize(module.function_count());
        Self { functions, contexts: Vec::new(), globals: HashMap::default() }
    }

    /// The facts that it holds.
    pub(super) fn held(&self) -> impl Iterator<Item = FactId> {
        let all = self.functions.values().chain(&self.contexts).chain(self.globals.values());
        let published =
            all.flat_map(|it| [&it.arrived, &it.summary.returning, &it.summary.unwinding]);
        published.flat_map(|published| published.arrivals.held())
    }

    #[inline]
    pub(super) fn at(&mut self, position: Position) -> &mut Interface {
        match position {
            Position::Function(func) => &mut self.functions[func],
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
            state.add(&mut pool, &[fact]).is_changed()
        };
        assert_eq!((0..10_000).filter(grows).count(), PATIENCE as usize + 1);
        assert!(pool[state.arrivals.get(0)].integers(32).contains(9_999));
    }

    #[test]
    fn a_global_with_many_readers_stops_sooner() {
        let (mut pool, mut state) = (FactPool::empty(0, 7), Published::default());
        let grows = |&value: &u128| {
            (0..BUSY_LOADS / 10).for_each(|_| _ = state.load(0));
            let fact = pool.intern(Fact::integer(32, value));
            state.add(&mut pool, &[fact]).is_changed()
        };
        assert_eq!((0..100).filter(grows).count(), BUSY_PATIENCE as usize + 1);
        assert!(pool[state.load(0)].integers(32).contains(99));
    }

    #[test]
    fn many_facts_that_change_one_by_one_soon_stop_changing() {
        let (mut pool, mut state) = (FactPool::empty(0, 7), Published::default());
        let [zero, one] = [0, 1].map(|value| pool.intern(Fact::integer(32, value)));
        let changes = |&position: &usize| {
            let mut facts = vec![zero; 1000];
            facts[position] = one;
            state.add(&mut pool, &facts).is_changed()
        };
        assert_eq!((0..1000).filter(changes).count(), PATIENCE as usize + 1);
        assert!((0..1000).all(|it| state.arrivals.get(it) == FactId::UNKNOWN));
    }

    #[test]
    fn an_arrival_is_a_change_just_if_it_adds_something() {
        let (mut pool, mut state) = (FactPool::empty(0, 7), Arrivals::default());
        let [one, two] = [1, 2].map(|value| pool.intern(Fact::integer(8, value)));
        let arrivals: [&[FactId]; 6] = [&[], &[], &[one, two], &[one], &[two, two], &[one, two]];
        let changes = arrivals.map(|facts| state.add(&mut pool, facts).is_changed());
        assert_eq!(changes, [true, false, true, false, true, false]);
        assert_eq!((state.get(0), state.get(1)), (pool.join(one, two), two));
    }
}
