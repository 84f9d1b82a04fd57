//! `icmp`: its result, and what the result says about an operand.

use attributor_ir::IntPredicate;

use super::concrete::{self, Signedness};
use super::interval::Intervals;
use super::product::Integers;
use super::range::ConstantRange;
use super::word::mask;

/// Exactly the results of `icmp predicate a, b`.
pub(crate) fn compare(predicate: IntPredicate, a: &Integers, b: &Integers) -> Integers {
    if a.width() != b.width() {
        return Integers::full(1);
    }
    if let (Some(x), Some(y)) = (a.as_constant(), b.as_constant())
        && let Some(holds) = concrete::compare(predicate, a.width(), x, y)
    {
        return Integers::constant(1, holds.into());
    }
    let may_hold = |predicate| match predicate {
        IntPredicate::Eq => a.overlaps(b),
        _ => a.overlaps(&Integers::from_range(allowed(predicate, b))),
    };
    Integers::boolean(may_hold(predicate.inverse()), may_hold(predicate))
}

/// The smallest range that has every `x` for which `x predicate y` holds for some `y` in `other`.
/// Only for `eq` can it have further members.
fn allowed(predicate: IntPredicate, other: &Integers) -> ConstantRange {
    use IntPredicate::*;
    let width = other.width();
    let sign = match predicate {
        Sgt | Sge | Slt | Sle => Signedness::Signed,
        _ => Signedness::Unsigned,
    };
    let Some((least, greatest)) = other.bounds(sign) else { return ConstantRange::empty(width) };
    let (min, max) = (sign.bias(width), mask(width) ^ sign.bias(width));
    let (first, last) = match predicate {
        Eq => return other.range(),
        Ult | Slt if greatest == min => return ConstantRange::empty(width),
        Ugt | Sgt if least == max => return ConstantRange::empty(width),
        Ne if least == greatest => (least.wrapping_add(1), least.wrapping_sub(1)),
        Ult | Slt => (min, greatest.wrapping_sub(1)),
        Ule | Sle => (min, greatest),
        Ugt | Sgt => (least.wrapping_add(1), max),
        Uge | Sge => (least, max),
        _ => (min, max),
    };
    ConstantRange::inclusive(width, first, last)
}

impl Integers {
    /// The members `x` for which `x predicate y` holds for some `y` in `other`.
    ///
    /// If they are neither a range nor at most `cap`, the result is the smallest range around them.
    /// That need not be a subset of `self`: after `x != 20`, the condition `x <u 64` gives
    /// `[0, 64)`. Operands of different widths say nothing, and give `self`.
    #[must_use]
    pub(crate) fn satisfying(&self, predicate: IntPredicate, other: &Self, cap: usize) -> Self {
        if self.width() != other.width() {
            return self.clone();
        }
        let allowed = match predicate {
            IntPredicate::Eq => other.clone(),
            _ => Self::from_range(allowed(predicate, other)),
        };
        if self.is_subset_of(&allowed) {
            return self.clone();
        }
        if allowed.is_subset_of(self) {
            return allowed;
        }
        let (Some(a), Some(b)) = (self.as_range(), allowed.as_range()) else {
            return self.intersect(&allowed);
        };
        let mut common: Intervals = a
            .intervals()
            .flat_map(|x| b.intervals().filter_map(move |y| x.clip(y.low, y.high)))
            .collect();
        let narrowed = Self::covering(self.width(), &mut common, cap);
        if narrowed.count() < self.count() { narrowed } else { self.clone() }
    }
}
