//! The reduced product of ranges and sets, and its lattice operations.

use std::fmt;

use attributor_core::Change;
use smallvec::SmallVec;

use super::concrete::{Evaluation, Signedness};
use super::interval::{Interval, Intervals, coalesce};
use super::potential_values::PotentialValues;
use super::range::ConstantRange;
use super::word::{displayed, distance, mask, signed_max, signed_min};

/// No set is larger, whatever the cap, so that a huge cap cannot enumerate a whole type.
const MAX_SET_SIZE: usize = 1024;

/// The most combinations of operands that one transfer function tries.
pub(super) const MAX_COMBINATIONS: usize = 1 << 16;

/// The values that an integer may have, apart from undef and poison.
///
/// A set implies its range, and a range with few members implies its set, so only the more precise
/// of the two is stored. Equal collections of values compare equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Integers(Form);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Form {
    Range(ConstantRange),
    /// Never the members of a range.
    Set(PotentialValues),
}

impl fmt::Display for Integers {
    /// A constant, a set, or else a half-open range.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.as_constant(), &self.0) {
            (Some(value), _) => write!(f, "{}", displayed(self.width(), value)),
            (None, Form::Set(set)) => write!(f, "{set}"),
            (None, Form::Range(range)) => write!(f, "{range}"),
        }
    }
}

impl Integers {
    #[inline]
    pub(crate) fn empty(width: u32) -> Self {
        Self::from_range(ConstantRange::empty(width))
    }

    #[inline]
    pub(crate) fn full(width: u32) -> Self {
        Self::from_range(ConstantRange::full(width))
    }

    /// Drops the bits of `value` above the width.
    #[inline]
    pub(crate) fn constant(width: u32, value: u128) -> Self {
        Self::from_range(ConstantRange::constant(width, value))
    }

    #[inline]
    pub(crate) fn from_range(range: ConstantRange) -> Self {
        Self(Form::Range(range))
    }

    /// An `i1` with the given possibilities.
    #[inline]
    pub(super) fn boolean(may_be_false: bool, may_be_true: bool) -> Self {
        match (may_be_false, may_be_true) {
            (false, false) => Self::empty(1),
            (true, true) => Self::full(1),
            _ => Self::constant(1, may_be_true.into()),
        }
    }

    /// The members of `intervals` if they form a range or are at most `cap`, else their hull.
    pub(super) fn covering(width: u32, intervals: &mut Intervals, cap: usize) -> Self {
        coalesce(intervals);
        match intervals[..] {
            [] => return Self::empty(width),
            [only] => {
                return Self::from_range(ConstantRange::inclusive(width, only.low, only.high));
            }
            [lower, upper] if lower.low == 0 && upper.high == mask(width) => {
                return Self::from_range(ConstantRange::inclusive(width, upper.low, lower.high));
            }
            _ => {}
        }
        // The intervals have a gap, so the count is below 2^128.
        let count: u128 = intervals.iter().map(|interval| interval.span() + 1).sum();
        if fits(count, cap) {
            let members = intervals.iter().flat_map(|interval| interval.low..=interval.high);
            Self(Form::Set(PotentialValues::new(width, members)))
        } else {
            Self::from_range(ConstantRange::hull(width, intervals.iter().copied()))
        }
    }

    #[inline]
    pub(crate) fn width(&self) -> u32 {
        match &self.0 {
            Form::Range(range) => range.width(),
            Form::Set(set) => set.width(),
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.as_range().is_some_and(ConstantRange::is_empty)
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.as_range().is_some_and(ConstantRange::is_full)
    }

    #[inline]
    pub(crate) fn as_constant(&self) -> Option<u128> {
        self.as_range()?.as_constant()
    }

    /// The range, if it has exactly the same members.
    #[inline]
    pub(super) fn as_range(&self) -> Option<&ConstantRange> {
        match &self.0 {
            Form::Range(range) => Some(range),
            Form::Set(_) => None,
        }
    }

    #[inline]
    pub(crate) fn contains(&self, value: u128) -> bool {
        match &self.0 {
            Form::Range(range) => range.contains(value),
            Form::Set(set) => set.contains(value),
        }
    }

    /// The smallest range that contains every member.
    #[inline]
    pub(crate) fn range(&self) -> ConstantRange {
        match &self.0 {
            Form::Range(range) => *range,
            Form::Set(set) => set.range(),
        }
    }

    /// Whether it has at most `cap` members.
    #[inline]
    pub(crate) fn has_at_most(&self, cap: usize) -> bool {
        fits(self.count(), cap)
    }

    /// The members, if there are at most `cap`.
    pub(crate) fn potential_values(&self, cap: usize) -> Option<PotentialValues> {
        self.has_at_most(cap).then(|| match &self.0 {
            Form::Range(_) => PotentialValues::new(self.width(), self.members()),
            Form::Set(set) => set.clone(),
        })
    }

    /// False if the widths differ.
    #[inline]
    pub(crate) fn is_subset_of(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Form::Range(a), Form::Range(b)) => a.is_subset_of(b),
            _ => {
                self.width() == other.width()
                    && self.count() <= other.count()
                    && self.members().iter().all(|&value| other.contains(value))
            }
        }
    }

    /// Adds the members of `other`.
    pub(crate) fn join(&mut self, other: &Self, cap: usize) -> Change {
        if self.is_full() || other.is_subset_of(self) {
            return Change::Unchanged;
        }
        *self = if self.width() != other.width() {
            Self::full(self.width())
        } else if self.is_subset_of(other) {
            other.clone()
        } else {
            let mut both = self.intervals();
            both.extend(other.intervals());
            Self::covering(self.width(), &mut both, cap)
        };
        Change::Changed
    }

    /// A subset of `self` that has all the common members. It is exact unless two ranges overlap
    /// at both ends or the widths differ; then it is `self`.
    #[must_use]
    pub(crate) fn intersect(&self, other: &Self) -> Self {
        if self.width() != other.width() {
            return self.clone();
        }
        match (&self.0, &other.0) {
            (Form::Range(a), Form::Range(b)) => {
                let common = a.intersection(b);
                Self::from_range(if common.is_subset_of(a) { common } else { *a })
            }
            (Form::Set(_), _) if self.is_subset_of(other) => self.clone(),
            (Form::Set(set), _) => other.keep_among(set),
            (_, Form::Set(set)) => self.keep_among(set),
        }
    }

    fn keep_among(&self, set: &PotentialValues) -> Self {
        let common = set.values().iter().copied().filter(|&value| self.contains(value));
        Self::covering(self.width(), &mut common.map(Interval::point).collect(), MAX_SET_SIZE)
    }

    /// Whether some value is a member of both. The widths are equal.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Form::Range(a), Form::Range(b)) => !a.intersection(b).is_empty(),
            (Form::Set(set), _) => set.values().iter().any(|&value| other.contains(value)),
            (_, Form::Set(set)) => set.values().iter().any(|&value| self.contains(value)),
        }
    }

    /// Turns `self`, which has grown from `previous`, into a range, and moves each end that
    /// differs from that of `previous` outward to the nearest threshold. The extremes of the type,
    /// signed and unsigned, are always thresholds. An end passes each threshold at most once, which
    /// bounds the length of a chain.
    pub(crate) fn widen(&mut self, previous: &Self, thresholds: &[u128]) {
        let width = self.width();
        let range = self.range();
        *self = Self::from_range(range);
        if previous.width() != width {
            *self = Self::full(width);
        } else if let (Some((first, last)), Some((old_first, old_last))) =
            (range.ends(), previous.range().ends())
        {
            let extremes = [0, mask(width), signed_min(width), signed_max(width)];
            let stops = || extremes.iter().chain(thresholds);
            let down = stops().map(|&stop| distance(width, stop, first)).min();
            let up = stops().map(|&stop| distance(width, last, stop)).min();
            let down = if first == old_first { 0 } else { down.unwrap_or(0) };
            let up = if last == old_last { 0 } else { up.unwrap_or(0) };
            let span = range.span().saturating_add(down).saturating_add(up);
            *self =
                Self::from_range(ConstantRange::spanning(width, first.wrapping_sub(down), span));
        }
    }

    /// The number of members, except that a full `i128` counts one too few.
    #[inline]
    pub(super) fn count(&self) -> u128 {
        match &self.0 {
            Form::Range(range) => range.span().saturating_add((!range.is_empty()).into()),
            Form::Set(set) => set.values().len() as u128,
        }
    }

    /// Whether it is a constant or has at most `cap` members.
    #[inline]
    pub(super) fn is_small(&self, cap: usize) -> bool {
        fits(self.count(), cap.max(1))
    }

    /// The members in ascending order. The caller has checked that they are few.
    pub(super) fn members(&self) -> SmallVec<[u128; 8]> {
        match &self.0 {
            Form::Range(range) => range.intervals().flat_map(|part| part.low..=part.high).collect(),
            Form::Set(set) => SmallVec::from_slice(set.values()),
        }
    }

    /// The least and the greatest member in the order of `sign`.
    #[inline]
    pub(super) fn bounds(&self, sign: Signedness) -> Option<(u128, u128)> {
        match &self.0 {
            Form::Range(range) => range.bounds(sign),
            Form::Set(set) => set.ordered(sign).next().zip(set.ordered(sign).next_back()),
        }
    }

    /// Exactly the members, as ascending intervals.
    pub(super) fn intervals(&self) -> Intervals {
        match &self.0 {
            Form::Range(range) => range.intervals().collect(),
            Form::Set(set) => set.values().iter().copied().map(Interval::point).collect(),
        }
    }

    /// Exactly the members, as intervals in each of which all have the same sign.
    #[inline]
    pub(super) fn pieces(&self) -> Intervals {
        let Form::Range(range) = &self.0 else { return self.intervals() };
        let width = range.width();
        let mut pieces = Intervals::new();
        for part in range.intervals() {
            if part.low <= signed_max(width) && part.high > signed_max(width) {
                pieces.push(Interval::new(part.low, signed_max(width)));
                pieces.push(Interval::new(signed_min(width), part.high));
            } else {
                pieces.push(part);
            }
        }
        pieces
    }

    /// Visits each pair of a piece of `self` and a piece of `other`. If there would be too many,
    /// the range of `self` stands in for its set.
    #[inline]
    pub(super) fn for_piece_pairs(&self, other: &Self, mut visit: impl FnMut(Interval, Interval)) {
        let mut left = self.pieces();
        let right = other.pieces();
        if left.len() * right.len() > MAX_COMBINATIONS {
            left = Self::from_range(self.range()).pieces();
        }
        for &a in &left {
            for &b in &right {
                visit(a, b);
            }
        }
    }
}

/// Whether a set may have `count` members.
#[inline]
pub(super) fn fits(count: u128, cap: usize) -> bool {
    count <= cap.min(MAX_SET_SIZE) as u128
}

/// What an operation may give for operands that are neither undef nor poison.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Outcome {
    /// The results other than poison. Operands for which it is undefined behavior add nothing.
    pub(crate) values: Integers,
    /// False only if no choice of operands gives poison.
    pub(crate) may_poison: bool,
}

impl Outcome {
    /// Nothing is known.
    pub(super) fn unknown(width: u32) -> Self {
        Self { values: Integers::full(width), may_poison: true }
    }

    #[inline]
    pub(super) fn never_poison(values: Integers) -> Self {
        Self { values, may_poison: false }
    }

    #[inline]
    pub(super) fn of(width: u32, evaluation: Evaluation) -> Self {
        match evaluation {
            Evaluation::Value(value) => Self::never_poison(Integers::constant(width, value)),
            Evaluation::Poison => Self { values: Integers::empty(width), may_poison: true },
            Evaluation::UndefinedBehavior => Self::never_poison(Integers::empty(width)),
            Evaluation::Unknown => Self::unknown(width),
        }
    }
}

/// Gathers an [`Outcome`] case by case, and loses precision only once, at the end.
pub(super) struct Results {
    pub(super) width: u32,
    pub(super) cap: usize,
    pub(super) may_poison: bool,
    intervals: Intervals,
}

impl Results {
    #[inline]
    pub(super) fn new(width: u32, cap: usize) -> Self {
        Self { width, cap, may_poison: false, intervals: Intervals::new() }
    }

    #[inline]
    pub(super) fn add_interval(&mut self, interval: Interval) {
        self.intervals.push(interval);
    }

    #[inline]
    pub(super) fn add_range(&mut self, range: ConstantRange) {
        range.intervals().for_each(|interval| self.intervals.push(interval));
    }

    #[inline]
    pub(super) fn add_evaluation(&mut self, evaluation: Evaluation) {
        match evaluation {
            Evaluation::Value(value) => self.add_interval(Interval::point(value)),
            Evaluation::Poison => self.may_poison = true,
            Evaluation::UndefinedBehavior => {}
            Evaluation::Unknown => self.add_anything(),
        }
    }

    pub(super) fn add_anything(&mut self) {
        self.add_range(ConstantRange::full(self.width));
        self.may_poison = true;
    }

    #[inline]
    pub(super) fn finish(&mut self) -> Outcome {
        let values = Integers::covering(self.width, &mut self.intervals, self.cap);
        Outcome { values, may_poison: self.may_poison }
    }

    /// Like `finish`, but of equally small hulls it takes the one that does not wrap as unsigned.
    /// A mask leaves the same gap in both halves of the type, and `or x, 1` should exclude 0.
    pub(super) fn finish_unsigned(&mut self) -> Outcome {
        let mut outcome = self.finish();
        if let (Some(range), [lowest, .., highest]) =
            (outcome.values.as_range(), &self.intervals[..])
            && highest.high - lowest.low == range.span()
        {
            let unsigned = ConstantRange::inclusive(self.width, lowest.low, highest.high);
            outcome.values = Integers::from_range(unsigned);
        }
        outcome
    }
}
