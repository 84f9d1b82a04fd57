//! The kernel's data, in no language yet: how each array gets there, and what aliases what.

use super::memory::{CALLS, Place, Scope, Spot, Targets};
use crate::fuzz::dice::Dice;

/// The objects that are not arrays. Array number `i` brings the object `i` with it.
pub(super) const GLOBAL_SCALAR: usize = 10;
pub(super) const CALLERS_SCALAR: usize = 11;
pub(super) const MEMBER_SCALAR: usize = 12;
pub(super) const FIELD: usize = 13;
pub(super) const SWAPPED_POINTERS: usize = 14;
pub(super) const SUMS: usize = 15;
pub(super) const LOCAL_SCALARS: [usize; 2] = [16, 17];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    Parameter,
    /// A pointer in a struct of the caller, or in `this`.
    Member,
    /// A static pointer that is set before each call.
    Static,
    /// A static pointer that only ever holds one allocation.
    SetOnce,
    Global,
    /// The kernel makes it.
    Local,
}

pub(super) struct Array {
    pub(super) route: Route,
    pub(super) spots: [Spot; CALLS],
    /// Whether it may be `restrict`: nothing else reaches its object, or nothing writes that.
    pub(super) exclusive: bool,
}

pub(super) struct Layout {
    pub(super) arrays: Vec<Array>,
    /// Where the parameter `q` points.
    pub(super) pointee: [Spot; CALLS],
    /// The arrays at which the pointers `u` and `v` start.
    pub(super) swapped: Option<[usize; 2]>,
    /// Whether two names may reach one object.
    pub(super) has_aliases: bool,
    /// The arguments `n` and `m` of each call.
    pub(super) sizes: Vec<(i64, i64)>,
    /// An array that stays exclusive because nothing writes its objects.
    frozen: Option<Targets>,
}

impl Layout {
    pub(super) fn choose(dice: &Dice) -> Self {
        use Route::*;
        let routes =
            [(6, Parameter), (2, Member), (1, Static), (2, SetOnce), (2, Global), (3, Local)];
        let usual = dice.weighted(&routes);
        let new_array = |object| Array {
            route: if dice.percent(55) { usual } else { dice.weighted(&routes) },
            spots: [Spot { object, offset: 0 }; CALLS],
            exclusive: false,
        };
        let mut arrays: Vec<Array> = (0..3 + dice.below(2)).map(new_array).collect();
        let with_route = |wanted: &[Route]| -> Vec<usize> {
            (0..arrays.len()).filter(|&array| wanted.contains(&arrays[array].route)).collect()
        };
        let movable = with_route(&[Parameter, Member, Static]);
        let reachable = with_route(&[Parameter, Member, Static, SetOnce, Global]);

        let has_aliases = dice.percent(45);
        if movable.len() > 1 && dice.percent(50) {
            arrays[movable[0]].spots[1].object = movable[1];
            arrays[movable[1]].spots[1].object = movable[0];
        }
        if has_aliases && !movable.is_empty() {
            for _ in 0..=dice.below(2) {
                let offset = dice.pick(&[0, 0, 0, 1, 1, 2, 8]);
                let spot = Spot { object: dice.pick(&reachable), offset };
                arrays[dice.pick(&movable)].spots[dice.below(CALLS)..].fill(spot);
            }
        }
        let pointee = [(); CALLS].map(|()| match dice.below(4) {
            0 if has_aliases => Spot { object: GLOBAL_SCALAR, offset: 0 },
            1 if has_aliases && !reachable.is_empty() => {
                Spot { object: dice.pick(&reachable), offset: dice.within(0..=9) }
            }
            _ => Spot { object: CALLERS_SCALAR, offset: 0 },
        });

        let mut names: Vec<Targets> = arrays.iter().map(Array::targets).collect();
        names.push(Targets([pointee; 2]));
        let mut frozen = None;
        for array in &mut arrays {
            array.exclusive =
                names.iter().filter(|name| name.overlaps(array.targets())).count() == 1;
            if !array.exclusive && array.route == Parameter && frozen.is_none() && dice.percent(10)
            {
                (array.exclusive, frozen) = (true, Some(array.targets()));
            }
        }
        let size = |_| (dice.pick(&[1, 2, 7, 17, 33, 37, 40, 40]), dice.pick(&[0, 1, 2, 2, 3, 3]));
        Self {
            swapped: dice.percent(15).then(|| [0, 1 + dice.below(arrays.len() - 1)]),
            sizes: (0..dice.pick(&[1, CALLS, CALLS])).map(size).collect(),
            arrays,
            pointee,
            has_aliases,
            frozen,
        }
    }

    pub(super) fn has(&self, route: Route) -> bool {
        self.arrays.iter().any(|array| array.route == route)
    }

    /// The places of `u` and `v`, given what makes the view of a pointer.
    pub(super) fn swapped_places(&self, view: impl Fn(&str) -> String) -> Vec<Place> {
        let Some(pair) = self.swapped else { return Vec::new() };
        let [first, second] = pair.map(|array| self.arrays[array].spots);
        let place = |(name, spots): (&str, _)| Place {
            holder: Some(Targets::fixed(SWAPPED_POINTERS)),
            ..Place::new(Targets(spots), view(name), name.to_owned())
        };
        [("u", [first, second]), ("v", [second, first])].map(place).into()
    }

    /// Takes away the right to write what must only be read, and some more.
    pub(super) fn protect(&self, scope: &mut Scope, dice: &Dice) {
        for scalar in &mut scope.scalars {
            scalar.writable = dice.percent(70);
        }
        let last = scope.arrays.len() - 1;
        scope.arrays[last].writable = dice.percent(50);
        for place in scope.arrays.iter_mut().chain(&mut scope.scalars) {
            place.writable &= self.frozen.is_none_or(|frozen| !frozen.overlaps(place.targets));
        }
    }
}

impl Array {
    pub(super) fn targets(&self) -> Targets {
        Targets([self.spots; 2])
    }
}
