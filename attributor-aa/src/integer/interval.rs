//! Unsigned intervals that do not wrap: the pieces that ranges and sets are cut into.

use smallvec::SmallVec;

use super::word::{is_negative, mask, negate, smear};

/// The values from `low` to `high`, both included. Never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    pub(super) low: u128,
    pub(super) high: u128,
}

/// Enough room for a set of the default cap.
pub(super) type Intervals = SmallVec<[Interval; 8]>;

impl Interval {
    #[inline]
    pub(super) fn new(low: u128, high: u128) -> Self {
        debug_assert!(low <= high);
        Self { low, high }
    }

    #[inline]
    pub(super) fn point(value: u128) -> Self {
        Self::new(value, value)
    }

    #[inline]
    pub(super) fn as_constant(self) -> Option<u128> {
        (self.low == self.high).then_some(self.low)
    }

    /// One less than the number of members.
    #[inline]
    pub(super) fn span(self) -> u128 {
        self.high - self.low
    }

    /// The members from `low` to `high`, if there are any.
    #[inline]
    pub(super) fn clip(self, low: u128, high: u128) -> Option<Self> {
        let (low, high) = (self.low.max(low), self.high.min(high));
        (low <= high).then_some(Self { low, high })
    }

    /// The bits that are not the same in all members.
    #[inline]
    pub(super) fn varying_bits(self) -> u128 {
        smear(self.low ^ self.high)
    }

    /// The bits that are set in all members.
    #[inline]
    pub(super) fn known_ones(self) -> u128 {
        self.low & !self.varying_bits()
    }

    /// The bits that are set in some member.
    #[inline]
    pub(super) fn possible_ones(self) -> u128 {
        self.low | self.varying_bits()
    }

    /// The members with every bit inverted.
    #[inline]
    pub(super) fn not(self, width: u32) -> Self {
        Self::new(self.high ^ mask(width), self.low ^ mask(width))
    }

    /// The sign of an interval whose members all have the same one.
    #[inline]
    pub(super) fn is_negative(self, width: u32) -> bool {
        is_negative(width, self.low)
    }

    /// The absolute values of an interval whose members all have the same sign.
    #[inline]
    pub(super) fn magnitudes(self, width: u32) -> Self {
        if self.is_negative(width) {
            Self::new(negate(width, self.high), negate(width, self.low))
        } else {
            self
        }
    }
}

/// Sorts `intervals` and merges those that overlap or touch.
pub(super) fn coalesce(intervals: &mut Intervals) {
    intervals.sort_unstable_by_key(|interval| interval.low);
    intervals.dedup_by(|next, kept| {
        let touches = next.low <= kept.high.saturating_add(1);
        if touches {
            kept.high = kept.high.max(next.high);
        }
        touches
    });
}
