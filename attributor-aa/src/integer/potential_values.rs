//! Small sets of integers.

use std::fmt;
use std::sync::Arc;

use super::concrete::Signedness;
use super::interval::Interval;
use super::range::ConstantRange;
use super::word::{displayed, mask, supported};

/// A small set of integers of one width, zero-extended to `u128`.
///
/// ```
/// use attributor_aa::PotentialValues;
///
/// let set = PotentialValues::new(8, [4, 255, 2]);
/// assert_eq!(set.values(), [2, 4, 255]);
/// assert_eq!(set.to_string(), "{-1, 2, 4}");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PotentialValues {
    values: Arc<[u128]>,
    width: u32,
}

impl PotentialValues {
    /// The set of `values`, without their bits above the width. The width is from 1 to 128; any
    /// other is replaced by the nearest of these.
    pub fn new(width: u32, values: impl IntoIterator<Item = u128>) -> Self {
        let width = supported(width);
        let mut values: smallvec::SmallVec<[u128; 8]> =
            values.into_iter().map(|value| value & mask(width)).collect();
        values.sort_unstable();
        values.dedup();
        Self { values: Arc::from(&values[..]), width }
    }

    /// The number of bits of the members.
    #[inline]
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The members, in ascending unsigned order.
    #[inline]
    pub fn values(&self) -> &[u128] {
        &self.values
    }

    /// Whether the zero-extended `value` is a member.
    pub fn contains(&self, value: u128) -> bool {
        self.values.binary_search(&value).is_ok()
    }

    /// The member, if there is exactly one.
    pub fn as_constant(&self) -> Option<u128> {
        match *self.values {
            [value] => Some(value),
            _ => None,
        }
    }

    /// The members of either set. `None`, which stands for any value, if they are more than `cap`
    /// or the widths differ.
    pub fn union(&self, other: &Self, cap: usize) -> Option<Self> {
        let both = Self::new(self.width, self.values.iter().chain(other.values()).copied());
        (self.width == other.width && both.values.len() <= cap).then_some(both)
    }

    /// The members of this set that are also in `other`.
    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        Self::new(self.width, self.values.iter().copied().filter(|&value| other.contains(value)))
    }

    /// The smallest range that contains every member.
    pub fn range(&self) -> ConstantRange {
        ConstantRange::hull(self.width, self.values.iter().copied().map(Interval::point))
    }

    /// The members, ascending in the order of `sign`.
    pub(super) fn ordered(&self, sign: Signedness) -> impl DoubleEndedIterator<Item = u128> {
        let bias = sign.bias(self.width);
        let (upper, lower) = self.values.split_at(self.values.partition_point(|&v| v < bias));
        lower.iter().chain(upper).copied()
    }
}

/// Prints the members as ascending signed numbers: `{-1, 2, 4}`. An `i1` is 0 or 1.
impl fmt::Display for PotentialValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.width == 1 { Signedness::Unsigned } else { Signedness::Signed };
        f.write_str("{")?;
        for (index, value) in self.ordered(sign).enumerate() {
            let separator = if index == 0 { "" } else { ", " };
            write!(f, "{separator}{}", displayed(self.width, value))?;
        }
        f.write_str("}")
    }
}
