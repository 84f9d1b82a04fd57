//! An upper bound on what running a function or a call may do.

use attributor_core::{Bounded, Change, Lattice};
use attributor_ir::{AttrFlags, MemoryEffects};

use super::pointer_use::{PointerUse, parameter_bit};

bitflags::bitflags! {
    /// What may happen besides accesses to memory.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Hazards: u16 {
        const UNWINDS = 1;
        const FREES = 1 << 1;
        const SYNCHRONISES = 1 << 2;
        /// It may neither return nor unwind.
        const DIVERGES = 1 << 3;
        /// It may run code that is out of sight, which may call into this module.
        const CALLS_BACK = 1 << 4;
        /// It may enter a cycle of known calls.
        const RECURSES = 1 << 5;
        /// It may do what `mustprogress` counts as progress: I/O, or a volatile or atomic access.
        const INTERACTS = 1 << 6;
        /// It may prefetch, which changes no behaviour but is meant to happen.
        const PREFETCHES = 1 << 7;
        /// It may run a convergent operation, whose effect depends on which threads run it together.
        const CONVERGES = 1 << 8;
    }
}

const USE_COUNT: usize = PointerUse::all().bits().count_ones() as usize;

/// What a function or a call may do: its hazards, its accesses, and its uses of each parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Behaviour {
    pub(crate) hazards: Hazards,
    pub(crate) memory: MemoryEffects,
    /// For each bit of [`PointerUse`], the parameters that may be used so, as [`parameter_bit`] numbers them.
    users: [u32; USE_COUNT],
}

impl Behaviour {
    /// A behaviour that may do anything with its parameters that `memory` allows.
    pub(crate) fn new(hazards: Hazards, memory: MemoryEffects) -> Self {
        Self { hazards, memory, users: [u32::MAX; USE_COUNT] }
    }

    /// A behaviour that does nothing with its parameters.
    pub(crate) fn without_uses(hazards: Hazards, memory: MemoryEffects) -> Self {
        Self { hazards, memory, users: [0; USE_COUNT] }
    }

    /// Allows `uses` of each of the `parameters`.
    #[inline]
    pub(crate) fn add_uses(&mut self, parameters: u32, uses: PointerUse) {
        for (bit, users) in self.users.iter_mut().enumerate() {
            if uses.bits() & (1 << bit) != 0 {
                *users |= parameters;
            }
        }
    }

    /// What the instructions may do with parameter `index`, whatever `memory` says.
    pub(crate) fn raw_uses(&self, index: u32) -> PointerUse {
        let mut uses = PointerUse::empty();
        for (bit, users) in self.users.iter().enumerate() {
            if users & parameter_bit(index) != 0 {
                uses |= PointerUse::from_bits_retain(1 << bit);
            }
        }
        // An access through an escaped copy is still an access through the parameter.
        if uses.contains(PointerUse::ESCAPE) { PointerUse::all() } else { uses }
    }

    /// What callers may see done with the pointer that is passed as parameter `index`.
    pub(crate) fn parameter(&self, index: u32) -> PointerUse {
        let mut uses: PointerUse = self.raw_uses(index).within(self.memory);
        // Without a write or an exception, a copy can only leave in the result.
        if !self.writes() && !self.hazards.contains(Hazards::UNWINDS) {
            uses -= PointerUse::ESCAPE;
        }
        if !self.hazards.contains(Hazards::FREES) {
            uses -= PointerUse::FREE;
        }
        uses
    }

    pub(crate) fn writes(&self) -> bool {
        self.memory.intersects(MemoryEffects::WRITE)
    }

    /// Whether nothing but its result can show that it ran.
    pub(crate) fn is_removable(&self) -> bool {
        let visible = Hazards::UNWINDS | Hazards::DIVERGES | Hazards::SYNCHRONISES;
        !self.writes() && !self.hazards.intersects(visible)
    }

    /// Whether control is sure to come back from it by returning.
    pub(crate) fn always_returns(&self) -> bool {
        !self.hazards.intersects(Hazards::UNWINDS | Hazards::DIVERGES)
    }

    /// Whether memory may be freed before it ends: by itself, or by a thread that it meets.
    pub(crate) fn may_see_free(&self) -> bool {
        self.hazards.intersects(Hazards::FREES | Hazards::SYNCHRONISES)
    }

    /// Keeps only the hazards and the accesses that `bound` has too.
    pub(crate) fn limited_to(self, bound: &Self) -> Self {
        Self { hazards: self.hazards & bound.hazards, memory: self.memory & bound.memory, ..self }
    }

    /// Gives a function that only reads and prefetches the hidden write that LLVM gives a prefetch,
    /// so that its calls are not deleted.
    pub(crate) fn keeping_prefetches(mut self) -> Self {
        if self.hazards.contains(Hazards::PREFETCHES) && !self.writes() {
            self.memory |= MemoryEffects::INACCESSIBLE;
        }
        self
    }

    /// The attributes that deny the hazards that are absent.
    pub(crate) fn flags(&self) -> AttrFlags {
        let absent = DENIALS.into_iter().filter(|&(_, hazard)| !self.hazards.contains(hazard));
        absent.map(|(flag, _)| flag).collect()
    }
}

/// Each function attribute with the hazard that it denies.
pub(super) const DENIALS: [(AttrFlags, Hazards); 4] = [
    (AttrFlags::NO_UNWIND, Hazards::UNWINDS),
    (AttrFlags::NO_FREE, Hazards::FREES),
    (AttrFlags::NO_SYNC, Hazards::SYNCHRONISES),
    (AttrFlags::WILL_RETURN, Hazards::DIVERGES),
];

impl Lattice for Behaviour {
    fn join(&mut self, other: &Self) -> Change {
        let before = *self;
        self.hazards |= other.hazards;
        self.memory |= other.memory;
        self.users.iter_mut().zip(other.users).for_each(|(mine, theirs)| *mine |= theirs);
        Change::when(*self != before)
    }
}

impl Bounded for Behaviour {
    fn best() -> Self {
        Self::without_uses(Hazards::empty(), MemoryEffects::empty())
    }

    fn worst() -> Self {
        Self::new(Hazards::all(), MemoryEffects::all())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples() -> Vec<Behaviour> {
        let mut reader = Behaviour { memory: MemoryEffects::READ_ARGUMENT, ..Behaviour::best() };
        reader.add_uses(1, PointerUse::READ);
        let mut keeper = Behaviour { memory: MemoryEffects::WRITE_OTHER, ..Behaviour::best() };
        keeper.add_uses(2, PointerUse::ESCAPE);
        let thrower = Behaviour { hazards: Hazards::UNWINDS, ..Behaviour::best() };
        vec![Behaviour::best(), reader, keeper, thrower, Behaviour::worst()]
    }

    fn joined(mut a: Behaviour, b: Behaviour) -> Behaviour {
        let before = a;
        assert_eq!(a.join(&b).is_changed(), a != before);
        a
    }

    #[test]
    fn joining_obeys_the_lattice_laws() {
        for a in samples() {
            assert_eq!(joined(a, a), a);
            assert_eq!(joined(a, Behaviour::best()), a);
            assert_eq!(joined(a, Behaviour::worst()), Behaviour::worst());
            for b in samples() {
                assert_eq!(joined(a, b), joined(b, a));
                for c in samples() {
                    assert_eq!(joined(joined(a, b), c), joined(a, joined(b, c)));
                }
            }
        }
    }

    #[test]
    fn a_worse_behaviour_allows_more_uses() {
        for a in samples() {
            for b in samples() {
                assert!((0..3).all(|i| joined(a, b).parameter(i).contains(a.parameter(i))));
            }
        }
    }
}
