//! The seeded choices that generators make.

use std::cell::RefCell;
use std::ops::RangeInclusive;

/// Something that a generator can do, after its weight among the alternatives.
pub(super) type Action<Generator> = (usize, fn(&mut Generator));

/// A source of choices. It is shared by reference, so that a generator can choose among its own
/// fields.
pub(super) struct Dice(RefCell<fastrand::Rng>);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(RefCell::new(fastrand::Rng::with_seed(seed)))
    }

    pub(super) fn below(&self, bound: usize) -> usize {
        self.0.borrow_mut().u64(..bound as u64) as usize
    }

    pub(super) fn within(&self, range: RangeInclusive<i64>) -> i64 {
        self.0.borrow_mut().i64(range)
    }

    pub(super) fn percent(&self, chance: usize) -> bool {
        self.below(100) < chance
    }

    /// `text` with the given chance in percent, and otherwise nothing.
    pub(super) fn maybe<'a>(&self, chance: usize, text: &'a str) -> &'a str {
        if self.percent(chance) { text } else { "" }
    }

    pub(super) fn pick<T: Clone>(&self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// One of the `items` that `fit`, more often a late one, so that results feed each other.
    pub(super) fn recent<T: Clone>(&self, items: &[T], fit: impl Fn(&T) -> bool) -> Option<T> {
        let fitting: Vec<&T> = items.iter().filter(|item| fit(item)).collect();
        let window = if self.percent(55) { fitting.len().min(3) } else { fitting.len() };
        (window > 0).then(|| fitting[fitting.len() - 1 - self.below(window)].clone())
    }

    /// An item, with a chance in proportion to the number beside it.
    pub(super) fn weighted<T: Clone>(&self, items: &[(usize, T)]) -> T {
        let mut roll = self.below(items.iter().map(|(weight, _)| weight).sum());
        for (weight, item) in items {
            match roll.checked_sub(*weight) {
                Some(rest) => roll = rest,
                None => return item.clone(),
            }
        }
        unreachable!("the roll is below the sum of the weights")
    }
}
