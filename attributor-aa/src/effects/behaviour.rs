//! An upper bound on what running a function or a call may do.

use attributor_core::{Bounded, Change, Lattice};
use attributor_ir::{AttrFlags, MemoryEffects};

use crate::pointers::{Origin, PointerUse};

bitflags::bitflags! {
    /// What may happen besides accesses to memory.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Hazards: u8 {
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
    }
}

/// The uses of a pointer that attributes can deny.
const USES: [PointerUse; 5] = [
    PointerUse::READ,
    PointerUse::WRITE,
    PointerUse::COMPARE,
    PointerUse::RETURN,
    PointerUse::ESCAPE,
];

/// The uses that `captures(none)` denies.
pub(super) const CAPTURES: PointerUse =
    PointerUse::COMPARE.union(PointerUse::RETURN).union(PointerUse::ESCAPE);

/// See the module's documentation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Behaviour {
    pub(crate) hazards: Hazards,
    pub(super) memory: MemoryEffects,
    /// For each of [`USES`], the parameters that may be used so, as [`Origin::bit`] numbers them.
    users: [u32; USES.len()],
}

impl Behaviour {
    /// A behaviour that may do anything with its parameters that `memory` allows.
    pub(super) fn new(hazards: Hazards, memory: MemoryEffects) -> Self {
        Self { hazards, memory, users: [u32::MAX; USES.len()] }
    }

    /// Allows `uses` of each of the `parameters`.
    #[inline]
    pub(super) fn add_uses(&mut self, parameters: u32, uses: PointerUse) {
        for (users, kind) in self.users.iter_mut().zip(USES) {
            if uses.contains(kind) {
                *users |= parameters;
            }
        }
    }

    /// What the instructions may do with parameter `index`, whatever `memory` says.
    pub(super) fn raw_uses(&self, index: u32) -> PointerUse {
        let has = |&(users, _): &(u32, PointerUse)| users & Origin::bit(index) != 0;
        let mut uses: PointerUse =
            self.users.into_iter().zip(USES).filter(has).map(|(_, kind)| kind).collect();
        // An access through an escaped copy is still an access through the parameter.
        if uses.contains(PointerUse::ESCAPE) {
            uses |= PointerUse::READ | PointerUse::WRITE | CAPTURES;
        }
        uses
    }

    /// What callers may see done with the pointer that is passed as parameter `index`.
    pub(super) fn parameter(&self, index: u32) -> PointerUse {
        let mut uses = self.raw_uses(index);
        if !self.memory.contains(MemoryEffects::READ_ARGUMENT) {
            uses -= PointerUse::READ;
        }
        if !self.memory.contains(MemoryEffects::WRITE_ARGUMENT) {
            uses -= PointerUse::WRITE;
        }
        // Without a write or an exception, a copy can only leave in the result.
        if !self.writes() && !self.hazards.contains(Hazards::UNWINDS) {
            uses -= PointerUse::ESCAPE;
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
    pub(super) fn always_returns(&self) -> bool {
        !self.hazards.intersects(Hazards::UNWINDS | Hazards::DIVERGES)
    }

    /// Keeps only the hazards and the accesses that `bound` has too.
    pub(super) fn limited_to(self, bound: &Self) -> Self {
        Self { hazards: self.hazards & bound.hazards, memory: self.memory & bound.memory, ..self }
    }

    /// Gives a function that only reads and prefetches the hidden write that LLVM gives a prefetch,
    /// so that its calls are not deleted.
    pub(super) fn keeping_prefetches(mut self) -> Self {
        if self.hazards.contains(Hazards::PREFETCHES) && !self.writes() {
            self.memory |= MemoryEffects::INACCESSIBLE;
        }
        self
    }

    /// The attributes that deny the hazards that are absent.
    pub(super) fn flags(&self) -> AttrFlags {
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

/// The attributes of a pointer that may have these `uses`.
pub(super) fn pointer_flags(uses: PointerUse) -> AttrFlags {
    let mut flags = match (uses.contains(PointerUse::READ), uses.contains(PointerUse::WRITE)) {
        (false, false) => AttrFlags::READ_NONE,
        (true, false) => AttrFlags::READ_ONLY,
        (false, true) => AttrFlags::WRITE_ONLY,
        (true, true) => AttrFlags::empty(),
    };
    flags.set(AttrFlags::NO_CAPTURE, !uses.intersects(CAPTURES));
    flags
}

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
        Self { hazards: Hazards::empty(), memory: MemoryEffects::empty(), users: [0; USES.len()] }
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
