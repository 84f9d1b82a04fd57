//! Intervals of integers that may wrap around.

use std::fmt;

use super::concrete::Signedness;
use super::interval::{Interval, Intervals, coalesce};
use super::word::{displayed, distance, mask, supported, to_signed};

/// Consecutive integers of one width, where 0 follows the unsigned maximum.
///
/// Values are zero-extended to `u128`. Constructors drop the bits above the width, which is from
/// 1 to 128; any other width is replaced by the nearest of these.
///
/// ```
/// use attributor_aa::ConstantRange;
///
/// let around_zero = ConstantRange::inclusive(8, 254, 3);
/// assert!(around_zero.contains(255));
/// assert_eq!(around_zero.signed_bounds(), Some((-2, 3)));
/// assert_eq!(around_zero.to_string(), "[-2, 4)");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConstantRange {
    // Equal ranges have equal fields: the full one starts at 0, and the empty one has both ends 0.
    first: u128,
    last: u128,
    width: u32,
    is_empty: bool,
}

impl ConstantRange {
    /// The range without members.
    #[inline]
    pub fn empty(width: u32) -> Self {
        Self { first: 0, last: 0, width: supported(width), is_empty: true }
    }

    /// Every integer of this width.
    #[inline]
    pub fn full(width: u32) -> Self {
        let width = supported(width);
        Self { first: 0, last: mask(width), width, is_empty: false }
    }

    /// The range of `value` alone.
    #[inline]
    pub fn constant(width: u32, value: u128) -> Self {
        Self::inclusive(width, value, value)
    }

    /// The values from `first` up to and including `last`. It wraps if `last` is the smaller.
    #[inline]
    pub fn inclusive(width: u32, first: u128, last: u128) -> Self {
        let width = supported(width);
        if distance(width, first, last) == mask(width) {
            return Self::full(width);
        }
        Self { first: first & mask(width), last: last & mask(width), width, is_empty: false }
    }

    /// The values from `first` up to but excluding `end`. Equal bounds give the full range.
    pub fn from_half_open(width: u32, first: u128, end: u128) -> Self {
        Self::inclusive(width, first, end.wrapping_sub(1))
    }

    /// `first` and the `span` values after it.
    #[inline]
    pub(super) fn spanning(width: u32, first: u128, span: u128) -> Self {
        Self::inclusive(width, first, first.wrapping_add(span.min(mask(width))))
    }

    /// The smallest range around `sorted`, which are ascending and disjoint. Among equally small
    /// ones it prefers not to wrap as signed, then not to wrap as unsigned.
    pub(super) fn hull(width: u32, mut sorted: impl Iterator<Item = Interval>) -> Self {
        let Some(lowest) = sorted.next() else { return Self::empty(width) };
        let cost = |range: &Self| {
            (range.span(), range.wraps(Signedness::Signed), range.wraps(Signedness::Unsigned))
        };
        let mut best = Self::full(width);
        let mut before_gap = lowest.high;
        for next in sorted.chain([lowest]) {
            best = std::cmp::min_by_key(best, Self::inclusive(width, next.low, before_gap), cost);
            before_gap = next.high;
        }
        best
    }

    /// The number of bits of the members.
    #[inline]
    pub fn width(&self) -> u32 {
        self.width
    }

    /// Whether it has no members.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// Whether every integer of its width is a member.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.first == 0 && self.last == mask(self.width)
    }

    /// The member, if there is exactly one.
    #[inline]
    pub fn as_constant(&self) -> Option<u128> {
        (self.first == self.last && !self.is_empty).then_some(self.first)
    }

    /// Whether the zero-extended `value` is a member.
    #[inline]
    pub fn contains(&self, value: u128) -> bool {
        !self.is_empty
            && value <= mask(self.width)
            && distance(self.width, self.first, value) <= self.span()
    }

    /// Whether every member is also in `other`. False if the widths differ.
    #[inline]
    pub fn is_subset_of(&self, other: &Self) -> bool {
        if self.width != other.width {
            return false;
        }
        if self.is_empty || other.is_full() {
            return true;
        }
        other.contains(self.first) && self.span() <= distance(self.width, self.first, other.last)
    }

    /// The least and the greatest member, read as unsigned. `None` if it is empty.
    pub fn unsigned_bounds(&self) -> Option<(u128, u128)> {
        self.bounds(Signedness::Unsigned)
    }

    /// The least and the greatest member, read as signed. `None` if it is empty.
    pub fn signed_bounds(&self) -> Option<(i128, i128)> {
        let (least, greatest) = self.bounds(Signedness::Signed)?;
        Some((to_signed(self.width, least), to_signed(self.width, greatest)))
    }

    /// The first member and the value after the last, as a `range` attribute spells them.
    /// `None` if it is empty or full.
    pub fn half_open(&self) -> Option<(u128, u128)> {
        let end = self.last.wrapping_add(1) & mask(self.width);
        (!self.is_empty && !self.is_full()).then_some((self.first, end))
    }

    /// The smallest range that contains both; on a tie, the one that does not wrap as signed.
    /// It is full if the widths differ.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        if self.width != other.width {
            return Self::full(self.width);
        }
        let mut both: Intervals = self.intervals().chain(other.intervals()).collect();
        coalesce(&mut both);
        Self::hull(self.width, both.into_iter())
    }

    /// The smallest range that contains the common members. Where these lie in two separate
    /// parts, that is one of the operands. It is full if the widths differ.
    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        if self.width != other.width {
            Self::full(self.width)
        } else if self.is_subset_of(other) {
            *self
        } else if other.is_subset_of(self) {
            *other
        } else {
            match (self.contains(other.first), other.contains(self.first)) {
                (false, false) => Self::empty(self.width),
                (true, false) => Self::inclusive(self.width, other.first, self.last),
                (false, true) => Self::inclusive(self.width, self.first, other.last),
                (true, true) => std::cmp::min_by_key(*self, *other, |range| {
                    (range.span(), range.wraps(Signedness::Signed), range.first)
                }),
            }
        }
    }

    /// The first and the last member.
    #[inline]
    pub(super) fn ends(&self) -> Option<(u128, u128)> {
        (!self.is_empty).then_some((self.first, self.last))
    }

    /// One less than the number of members, or 0 if there are none.
    #[inline]
    pub(super) fn span(&self) -> u128 {
        distance(self.width, self.first, self.last)
    }

    #[inline]
    fn wraps(&self, sign: Signedness) -> bool {
        let bias = sign.bias(self.width);
        self.first ^ bias > self.last ^ bias
    }

    /// The least and the greatest member in the order of `sign`.
    #[inline]
    pub(super) fn bounds(&self, sign: Signedness) -> Option<(u128, u128)> {
        let bias = sign.bias(self.width);
        if self.wraps(sign) { Some((bias, mask(self.width) ^ bias)) } else { self.ends() }
    }

    /// The members, as at most two ascending intervals.
    #[inline]
    pub(super) fn intervals(&self) -> impl Iterator<Item = Interval> + use<> {
        let wraps = self.wraps(Signedness::Unsigned);
        let lower = Interval::new(if wraps { 0 } else { self.first }, self.last);
        let upper = wraps.then(|| Interval::new(self.first, mask(self.width)));
        (!self.is_empty).then_some(lower).into_iter().chain(upper)
    }

    /// The negations of the members.
    pub(super) fn negated(&self) -> Self {
        if self.is_empty {
            return *self;
        }
        Self::inclusive(self.width, self.last.wrapping_neg(), self.first.wrapping_neg())
    }
}

/// Prints `empty`, `full`, or the half-open bounds as signed numbers: `[-1, 64)`.
impl fmt::Display for ConstantRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.half_open() {
            Some((first, end)) => {
                write!(f, "[{}, {})", displayed(self.width, first), displayed(self.width, end))
            }
            None if self.is_empty => f.write_str("empty"),
            None => f.write_str("full"),
        }
    }
}
