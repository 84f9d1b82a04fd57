//! Every distinct fact of a solve, stored once.
//!
//! Programs repeat themselves: most values are a small constant, a widened byte or anything at all.
//! With equal facts under one id, a table of facts takes four bytes an entry, "did it change" is a
//! comparison of ids, and the result of a join can be remembered. Nothing may depend on the order of ids.
//!
//! A long solve leaves a trail of facts that nothing has any more. Once they outnumber the rest, their
//! ids are freed, so memory follows the size of the module and not the number of steps.

use std::hash::BuildHasher;
use std::ops::Index;

use attributor_core::{Change, Program};
use attributor_ir::Const;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::fact::{Doubts, Fact, Values};
use crate::memo::Memo;

/// Names a fact in a [`FactPool`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FactId(u32);

impl FactId {
    pub(crate) const UNREACHED: Self = Self::plain(0, Doubts::empty());
    pub(crate) const UNKNOWN: Self = Self::plain(1, Doubts::UNDEFINED);

    const fn plain(kind: usize, doubts: Doubts) -> Self {
        Self(4 * kind as u32 + doubts.bits() as u32)
    }

    /// The id that `fact` has in every pool, if it is one of the most common.
    #[inline]
    fn fixed(fact: &Fact) -> Option<Self> {
        let kind = match fact.values {
            Values::NoneDefined => 0,
            Values::Anything => 1,
            Values::NonNull => 2,
            _ => return None,
        };
        fact.equals.is_none().then(|| Self::plain(kind, fact.doubts))
    }
}

/// A way to make a fact from another and a number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rule {
    Join,
    Restrict,
    Equate,
    HandBack,
}

/// The hash-consed facts, with a memo of the operations on them.
pub(crate) struct FactPool {
    facts: Vec<Fact>,
    /// By id: the same fact without its equality.
    detached: Vec<FactId>,
    /// Each id with a part of its hash, so that growing the table looks at no fact.
    index: HashTable<(FactId, u32)>,
    /// By constant of the module.
    constants: Vec<FactId>,
    derived: Memo<(Rule, FactId, u32), FactId>,
    free: Vec<FactId>,
    /// The ids below this one are never freed.
    permanent: usize,
    /// The size at which freeing ids is worth its time.
    crowded: usize,
    /// The most integers in a set.
    pub(crate) cap: usize,
}

/// A build with assertions frees ids early, so that its tests meet the case.
const MIN_GARBAGE: usize = if cfg!(debug_assertions) { 0 } else { 1 << 14 };

fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl FactPool {
    /// A pool that has the facts of the program's constants.
    pub(crate) fn new(program: &Program<'_>, cap: usize) -> Self {
        let module = program.module();
        let mut pool = Self::empty(program.instruction_count(), cap);
        let facts = module.constants().map(|constant| Fact::of_constant(module, constant));
        pool.constants = facts.map(|fact| pool.intern(fact)).collect();
        pool
    }

    pub(crate) fn empty(instructions: usize, cap: usize) -> Self {
        let with_doubts = |values: Values| {
            (0..4).map(move |bits| Fact::new(values.clone(), Doubts::from_bits_truncate(bits)))
        };
        let mut facts: Vec<Fact> = Vec::with_capacity(instructions / 16 + 16);
        facts.extend(
            [Values::NoneDefined, Values::Anything, Values::NonNull]
                .map(with_doubts)
                .into_iter()
                .flatten(),
        );
        Self {
            detached: (0..facts.len() as u32).map(FactId).collect(),
            facts,
            index: HashTable::with_capacity(instructions / 16),
            constants: Vec::new(),
            derived: Memo::new(instructions),
            free: Vec::new(),
            permanent: 0,
            crowded: usize::MAX,
            cap,
        }
    }

    #[inline]
    pub(crate) fn of_constant(&self, constant: Const) -> FactId {
        self.constants[constant.index()]
    }

    #[inline]
    fn find(&self, fact: &Fact) -> Result<FactId, u32> {
        match FactId::fixed(fact) {
            Some(id) => Ok(id),
            None => self.search(fact),
        }
    }

    /// The id of `fact`, or else its hash.
    #[inline(never)]
    fn search(&self, fact: &Fact) -> Result<FactId, u32> {
        let hash = FxBuildHasher.hash_one(fact) as u32;
        let found = self.index.find(spread(hash), |&(id, held)| held == hash && self[id] == *fact);
        found.map(|&(id, _)| id).ok_or(hash)
    }

    pub(crate) fn intern(&mut self, fact: Fact) -> FactId {
        self.find(&fact).unwrap_or_else(|hash| {
            let detached = fact.equals.map(|_| self.intern(fact.detached()));
            let id = self.free.pop().unwrap_or_else(|| {
                self.facts.push(Fact::UNREACHED);
                self.detached.push(FactId::UNREACHED);
                FactId(self.facts.len() as u32 - 1)
            });
            self.facts[id.0 as usize] = fact;
            self.detached[id.0 as usize] = detached.unwrap_or(id);
            self.index.insert_unique(spread(hash), (id, hash), |&(_, hash)| spread(hash));
            id
        })
    }

    /// Keeps the present facts for good. `holders` is about how many places will hold the later ones.
    pub(crate) fn start_solve(&mut self, holders: usize) {
        self.permanent = self.facts.len();
        self.crowded = self.facts.len() + MIN_GARBAGE + holders / 2;
    }

    /// Frees what only the making of facts needs. The pool may then only be read by id.
    pub(crate) fn end_solve(&mut self) {
        self.index = HashTable::new();
        self.derived = Memo::new(0);
        self.free = Vec::new();
    }

    #[inline]
    pub(crate) fn is_crowded(&self) -> bool {
        self.facts.len() - self.free.len() >= self.crowded
    }

    /// Frees the ids that are neither permanent nor among `held`.
    pub(crate) fn keep_only(&mut self, held: impl Iterator<Item = FactId>) {
        let mut is_kept = vec![false; self.facts.len()];
        is_kept[..self.permanent].fill(true);
        let mut holders = 0;
        for id in held {
            is_kept[id.0 as usize] = true;
            is_kept[self.detached(id).0 as usize] = true;
            holders += 1;
        }
        self.index.retain(|&mut (id, _)| is_kept[id.0 as usize]);
        self.derived.clear();
        self.free =
            (0..self.facts.len() as u32).map(FactId).filter(|id| !is_kept[id.0 as usize]).collect();
        self.crowded = self.facts.len() - self.free.len() + MIN_GARBAGE + holders / 2;
    }

    /// [`Fact::detached`].
    #[inline]
    pub(crate) fn detached(&self, id: FactId) -> FactId {
        self.detached[id.0 as usize]
    }

    #[inline]
    fn derive(&mut self, key: (Rule, FactId, u32), make: impl FnOnce(&Self) -> Fact) -> FactId {
        let slot: usize = self.derived.slot(&key);
        self.derived.get(slot, &key).unwrap_or_else(|| {
            let id = self.intern(make(self));
            self.derived.insert(slot, key, id);
            id
        })
    }

    /// [`Fact::join`].
    #[inline]
    pub(crate) fn join(&mut self, old: FactId, new: FactId) -> FactId {
        match (old, new) {
            (FactId::UNKNOWN, _) | (_, FactId::UNKNOWN) => FactId::UNKNOWN,
            _ if old == new => old,
            // Joining tidies the doubts of a fact that says nothing.
            (FactId::UNREACHED, _) if !self[new].is_unknown() => new,
            _ => self.join_distinct(old, new),
        }
    }

    fn join_distinct(&mut self, old: FactId, new: FactId) -> FactId {
        self.derive((Rule::Join, old, new.0), |pool| {
            let mut fact = pool[old].clone();
            let _ = fact.join(&pool[new], pool.cap);
            fact
        })
    }

    /// [`Fact::restricted`].
    #[inline]
    pub(crate) fn restricted(&mut self, id: FactId, promise: FactId) -> FactId {
        if promise == FactId::UNKNOWN {
            return id;
        }
        self.derive((Rule::Restrict, id, promise.0), |pool| {
            pool[id].clone().restricted(&pool[promise])
        })
    }

    /// The fact `id` for a value that equals `parameter`.
    pub(crate) fn equated(&mut self, id: FactId, parameter: u16) -> FactId {
        let make = |pool: &Self| Fact { equals: Some(parameter), ..pool[id].clone() };
        self.derive((Rule::Equate, id, parameter.into()), make)
    }

    /// Joins `new` into `slot`.
    #[inline]
    pub(crate) fn join_into(&mut self, slot: &mut FactId, new: FactId) -> Change {
        let old = *slot;
        *slot = self.join(old, new);
        Change::when(*slot != old)
    }

    /// The fact for an argument that a callee hands back with the fact `returned`.
    pub(crate) fn handed_back(&mut self, argument: FactId, returned: FactId) -> FactId {
        self.derive((Rule::HandBack, argument, returned.0), |pool| {
            let bound = Fact::new(pool[returned].values.clone(), Doubts::UNDEFINED);
            let mut fact = pool[argument].clone().restricted(&bound);
            fact.doubts |= pool[returned].doubts;
            fact
        })
    }
}

impl Index<FactId> for FactPool {
    type Output = Fact;

    #[inline]
    fn index(&self, id: FactId) -> &Fact {
        &self.facts[id.0 as usize]
    }
}

/// The facts that one thread wants from a pool which it may only read. They get provisional ids.
#[derive(Default)]
pub(crate) struct Additions {
    facts: Vec<Fact>,
}

impl Additions {
    /// Counts down from the top, where no pool reaches.
    fn position(&self, id: FactId) -> Option<usize> {
        Some(!id.0 as usize).filter(|&position| position < self.facts.len())
    }

    #[inline]
    pub(crate) fn intern(&mut self, pool: &FactPool, fact: Fact) -> FactId {
        pool.find(&fact).unwrap_or_else(|_| {
            self.facts.push(fact);
            FactId(!(self.facts.len() as u32 - 1))
        })
    }

    #[inline]
    pub(crate) fn get<'a>(&'a self, pool: &'a FactPool, id: FactId) -> &'a Fact {
        self.position(id).map_or_else(|| &pool[id], |position| &self.facts[position])
    }

    /// Moves the facts into `pool`, and gives the final id for each of `ids`.
    pub(crate) fn settle<'i>(self, pool: &mut FactPool, ids: impl Iterator<Item = &'i mut FactId>) {
        if self.facts.is_empty() {
            return;
        }
        for id in ids {
            if let Some(position) = self.position(*id) {
                *id = pool.intern(self.facts[position].clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples() -> Vec<Fact> {
        let equal = |index, fact: Fact| Fact { equals: Some(index), ..fact };
        let fields = Fact::of_fields([Fact::integer(8, 1), Fact::UNDEF].into_iter());
        let mut facts = FactPool::empty(0, 7).facts;
        facts.extend([Fact::integer(8, 3), Fact::integer(8, 5), fields]);
        facts.extend([
            equal(1, Fact::UNKNOWN),
            equal(0, Fact::POISON),
            equal(1, Fact::integer(8, 3)),
        ]);
        facts
    }

    #[test]
    fn ids_are_equal_just_for_equal_facts() {
        let (mut pool, facts) = (FactPool::empty(0, 7), samples());
        for a in &facts {
            let id = pool.intern(a.clone());
            assert_eq!((&pool[id], &pool[pool.detached(id)]), (a, &a.detached()));
            assert!(facts.iter().all(|b| (pool.intern(b.clone()) == id) == (a == b)));
        }
        assert_eq!(
            (&pool[FactId::UNKNOWN], &pool[FactId::UNREACHED]),
            (&Fact::UNKNOWN, &Fact::UNREACHED)
        );
    }

    #[test]
    fn joining_ids_agrees_with_joining_facts() {
        let mut pool = FactPool::empty(0, 7);
        for _first_and_remembered in 0..2 {
            for (first, second) in
                samples().iter().flat_map(|a| samples().into_iter().map(move |b| (a.clone(), b)))
            {
                let (mut id, mut expected) = (FactId::UNREACHED, Fact::UNREACHED);
                for fact in [first, second] {
                    let _ = expected.join(&fact, 7);
                    let other = pool.intern(fact);
                    id = pool.join(id, other);
                    assert_eq!(pool[id], expected);
                }
            }
        }
    }

    #[test]
    fn ids_that_nothing_holds_are_used_again() {
        let mut pool = FactPool::empty(0, 7);
        let permanent = pool.intern(Fact::integer(32, 1));
        pool.start_solve(10);
        let held = Fact { equals: Some(0), ..Fact::integer(32, 2) };
        let held_id = pool.intern(held.clone());
        for value in 3..200_000 {
            let id = pool.intern(Fact::integer(32, value));
            let joined = pool.join(permanent, id);
            assert!(pool[joined].integers(32).contains(value));
            if pool.is_crowded() {
                pool.keep_only([held_id].into_iter());
            }
        }
        assert!(pool.facts.len() < MIN_GARBAGE + 100, "{}", pool.facts.len());
        assert_eq!((&pool[held_id], &pool[pool.detached(held_id)]), (&held, &held.detached()));
        assert_eq!(pool.intern(Fact::integer(32, 1)), permanent);
    }

    #[test]
    fn provisional_ids_become_final() {
        let (mut pool, mut additions) = (FactPool::empty(0, 7), Additions::default());
        let mut ids: Vec<FactId> =
            samples().into_iter().map(|fact| additions.intern(&pool, fact)).collect();
        assert!(ids.iter().zip(&samples()).all(|(&id, fact)| additions.get(&pool, id) == fact));
        additions.settle(&mut pool, ids.iter_mut());
        assert!(ids.iter().zip(&samples()).all(|(&id, fact)| pool[id] == *fact));
    }
}
