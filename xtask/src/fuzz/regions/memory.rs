//! What the names of a program refer to, and which accesses race.
//!
//! The kernel is called twice, with other pointers each time, and may swap two pointers as it runs.
//! That makes four *worlds*. A name has a known target in each, and code must be free of races in all.

pub(super) const CALLS: usize = 2;
/// The elements of every array object. A name may start up to 8 elements in.
pub(super) const LENGTH: i64 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Spot {
    pub(super) object: usize,
    pub(super) offset: i64,
}

/// A spot for each call, first with the two pointers as they start and then with them swapped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Targets(pub(super) [[Spot; CALLS]; 2]);

impl Targets {
    pub(super) fn fixed(object: usize) -> Self {
        Self([[Spot { object, offset: 0 }; CALLS]; 2])
    }

    /// The pairs of spots that lie in one object in some world.
    fn meetings(self, other: Self) -> impl Iterator<Item = (Spot, Spot)> {
        let pairs = self.0.into_iter().flatten().zip(other.0.into_iter().flatten());
        pairs.filter(|(own, other)| own.object == other.object)
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.meetings(other).next().is_some()
    }
}

/// An array or a scalar, as the code sees it.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) targets: Targets,
    /// Lvalues that all mean this place. In those of an array, `@` stands for the index.
    pub(super) views: Vec<String>,
    /// What passes it to a function by reference.
    pub(super) argument: String,
    /// Its name, if a clause can list it.
    pub(super) variable: Option<String>,
    pub(super) writable: bool,
    /// The pointer variable that each access reads, if that ever changes.
    pub(super) holder: Option<Targets>,
}

impl Place {
    pub(super) fn new(targets: Targets, view: String, argument: String) -> Self {
        Self { targets, views: vec![view], argument, variable: None, writable: true, holder: None }
    }
}

/// What a function can name, beside the integers `n` (1 to 40) and `m` (0 to 3).
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub(super) arrays: Vec<Place>,
    pub(super) scalars: Vec<Place>,
    /// Integer expressions over variables of other types, which never change.
    pub(super) constants: Vec<&'static str>,
    /// The statement that swaps two pointers, and what it writes.
    pub(super) swap: Option<(String, Targets)>,
    /// The counters of the enclosing rounds, each from 0 to 2.
    pub(super) rounds: Vec<String>,
    /// The kernel's `total` and `bins`, which only reductions write.
    pub(super) sums: Option<Targets>,
}

/// Which threads of the team make an access.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Who {
    Any,
    Primary,
    /// Any, in an atomic addition.
    Atomic,
    /// Any, in an addition in the critical section.
    Critical,
    /// Each to the elements that `partition` gives it, counted from `first`.
    Owner {
        partition: String,
        reversed: bool,
        first: i64,
    },
}

#[derive(Clone)]
pub(super) struct Access {
    pub(super) targets: Targets,
    pub(super) writes: bool,
    pub(super) who: Who,
}

impl Access {
    /// Whether the two need a barrier between them.
    pub(super) fn races_with(&self, other: &Self) -> bool {
        let is_ordered = |(own_spot, other_spot): (Spot, Spot)| match (&self.who, &other.who) {
            (Who::Any, _) => false,
            (
                Who::Owner { partition, reversed, first },
                Who::Owner { partition: theirs, reversed: their_way, first: their_first },
            ) => {
                (partition, reversed) == (theirs, their_way)
                    && own_spot.offset + first == other_spot.offset + their_first
            }
            (own, theirs) => own == theirs,
        };
        (self.writes || other.writes) && !self.targets.meetings(other.targets).all(is_ordered)
    }
}

pub(super) fn any_race(earlier: &[Access], later: &[Access]) -> bool {
    earlier.iter().any(|first| later.iter().any(|second| first.races_with(second)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owned(partition: &str, first: i64, offsets: [i64; CALLS]) -> Access {
        let who = Who::Owner { partition: partition.to_owned(), reversed: false, first };
        let targets = Targets([offsets.map(|offset| Spot { object: 0, offset }); 2]);
        Access { targets, writes: true, who }
    }

    #[test]
    fn only_the_same_elements_of_the_same_partition_need_no_barrier() {
        let plain = owned("n", 1, [0, 0]);
        assert!(!plain.races_with(&plain));
        assert!(!plain.races_with(&owned("n", 0, [1, 1])));
        assert!(plain.races_with(&owned("n", 0, [1, 0])));
        assert!(plain.races_with(&owned("m", 1, [0, 0])));
    }
}
