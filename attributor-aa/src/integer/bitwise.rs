//! `and`, `or` and `xor` on intervals.
//!
//! The bounds are the tight ones of Warren's *Hacker's Delight*, section 4-3. Its search over bit
//! positions is a single mask here, since a bound can be moved at exactly the varying bits.

use super::concrete::{Overflowing, Signedness};
use super::interval::Interval;
use super::overflow::saturate;
use super::product::{Results, fits};
use super::word::smear;

fn or_bounds(a: Interval, b: Interval) -> Interval {
    // Raising one operand at a bit that the other sets anyway clears its lower bits for free.
    let free_in_a = smear(!a.low & b.low & a.varying_bits());
    let free_in_b = smear(!b.low & a.low & b.varying_bits());
    let low =
        if free_in_a > free_in_b { a.low & !free_in_a | b.low } else { b.low & !free_in_b | a.low };
    // Where both set a bit, one can give it up and set all lower bits instead.
    let shared = a.high & b.high & (a.varying_bits() | b.varying_bits());
    Interval::new(low, a.high | b.high | smear(shared))
}

fn and_bounds(width: u32, a: Interval, b: Interval) -> Interval {
    or_bounds(a.not(width), b.not(width)).not(width)
}

pub(super) fn and(results: &mut Results, a: Interval, b: Interval) {
    let bounds = and_bounds(results.width, a, b);
    let known_ones = a.known_ones() & b.known_ones();
    add_matching(results, bounds, known_ones, a.possible_ones() & b.possible_ones());
}

pub(super) fn or(results: &mut Results, a: Interval, b: Interval) {
    add_or_within(results, or_bounds(a, b), a, b);
}

/// Without common bits, `or` is also a sum that does not wrap.
pub(super) fn disjoint_or(results: &mut Results, a: Interval, b: Interval) {
    results.may_poison |= a.possible_ones() & b.possible_ones() != 0;
    let sum = saturate(Overflowing::Add, Signedness::Unsigned, results.width, a, b);
    if sum.may_fit
        && a.known_ones() & b.known_ones() == 0
        && let Some((low, high)) = sum.range.unsigned_bounds()
        && let Some(bounds) = or_bounds(a, b).clip(low, high)
    {
        add_or_within(results, bounds, a, b);
    }
}

fn add_or_within(results: &mut Results, bounds: Interval, a: Interval, b: Interval) {
    let known_ones = a.known_ones() | b.known_ones();
    add_matching(results, bounds, known_ones, a.possible_ones() | b.possible_ones());
}

pub(super) fn xor(results: &mut Results, a: Interval, b: Interval) {
    let width = results.width;
    let only_a = and_bounds(width, a, b.not(width));
    let only_b = and_bounds(width, a.not(width), b);
    let high = only_a.high | only_b.high | smear(only_a.high & only_b.high);
    results.add_interval(Interval::new(only_a.low | only_b.low, high));
}

/// Adds the members of `bounds` that have all of `known_ones` and no bit outside `possible_ones`,
/// or all of `bounds` if those are too many. This is what makes `and x, 64` the set {0, 64}.
pub(super) fn add_matching(
    results: &mut Results,
    bounds: Interval,
    known_ones: u128,
    possible_ones: u128,
) {
    let free = possible_ones & !known_ones;
    if !1_u128.checked_shl(free.count_ones()).is_some_and(|count| fits(count, results.cap)) {
        return results.add_interval(bounds);
    }
    let choices = std::iter::successors(Some(free), |bits| Some(bits.checked_sub(1)? & free));
    for value in choices.map(|bits| known_ones | bits) {
        if (bounds.low..=bounds.high).contains(&value) {
            results.add_interval(Interval::point(value));
        }
    }
}
