//! The laws of ranges, sets and their product.
//!
//! Two wrapping ranges can have two minimal upper bounds, so their union is not associative. What a
//! solver needs is that it is an upper bound, and that chains end.

use super::*;
use crate::integer::PotentialValues;
use crate::integer::word::{signed_max, to_signed};

fn members(range: &ConstantRange) -> Vec<u128> {
    (0..=mask(range.width())).filter(|&value| range.contains(value)).collect()
}

#[test]
fn range_queries_agree_with_the_members() {
    for width in 1..=4 {
        for range in all_ranges(width) {
            let members = members(&range);
            let signed = || members.iter().map(|&value| to_signed(width, value));
            assert_eq!(range.is_empty(), members.is_empty());
            assert_eq!(range.is_full(), members.len() == 1 << width);
            assert_eq!(range.as_constant(), (members.len() == 1).then(|| members[0]));
            assert_eq!(
                range.unsigned_bounds(),
                members.first().copied().zip(members.last().copied())
            );
            assert_eq!(range.signed_bounds(), signed().min().zip(signed().max()));
            match range.half_open() {
                Some((first, end)) => {
                    assert_eq!(ConstantRange::from_half_open(width, first, end), range);
                }
                None => assert!(range.is_empty() || range.is_full()),
            }
            assert_eq!(set(width, members), Integers::from_range(range));
        }
    }
}

#[test]
fn range_laws() {
    for width in 1..=3 {
        let all: Vec<_> = all_ranges(width).into_iter().map(|r| (r, members(&r))).collect();
        let assert_smallest_around = |result: ConstantRange, values: Vec<u128>| {
            let covers = |range: &ConstantRange| values.iter().all(|&value| range.contains(value));
            assert!(covers(&result));
            let size = members(&result).len();
            assert!(!all.iter().any(|(range, members)| members.len() < size && covers(range)));
        };
        for (a, in_a) in &all {
            assert_eq!(a.union(&ConstantRange::empty(width)), *a);
            assert_eq!(a.intersection(&ConstantRange::full(width)), *a);
            for (b, in_b) in &all {
                let common: Vec<_> = in_a.iter().copied().filter(|&x| b.contains(x)).collect();
                assert_eq!(a.is_subset_of(b), common == *in_a);
                assert_eq!(a.is_subset_of(b) && b.is_subset_of(a), a == b);
                assert_eq!(a.is_subset_of(b), a.union(b) == *b);
                assert_eq!(a.union(b), b.union(a));
                assert_eq!(a.intersection(b), b.intersection(a));
                assert_eq!(a.intersection(&a.union(b)), *a);
                assert_smallest_around(a.union(b), [&in_a[..], in_b].concat());
                assert_smallest_around(a.intersection(b), common);
            }
        }
    }
}

#[test]
fn set_laws() {
    let of = |bits| PotentialValues::new(2, values_in(bits));
    for cap in 0..=4 {
        let join = |a: Option<PotentialValues>, b: Option<PotentialValues>| a?.union(&b?, cap);
        for (x, y) in (0..16).flat_map(|x| (0..16).map(move |y| (x, y))) {
            let (a, b) = (of(x), of(y));
            assert_eq!(a.union(&b, cap), Some(of(x | y)).filter(|all| all.values().len() <= cap));
            assert_eq!(a.intersection(&b), of(x & y));
            assert_eq!(a.union(&b, cap), b.union(&a, cap));
            assert_eq!(a.union(&a.intersection(&b), 4), Some(of(x)));
            assert_eq!(a.as_constant().is_some(), x.count_ones() == 1);
            for z in 0..16 {
                let left = join(a.union(&b, cap), Some(of(z)));
                assert_eq!(left, join(Some(of(x)), b.union(&of(z), cap)));
            }
        }
    }
}

fn joined(a: &Integers, b: &Integers, cap: usize) -> Integers {
    let mut result = a.clone();
    let changed = result.join(b, cap).is_changed();
    assert_eq!(changed, result != *a);
    result
}

#[test]
fn product_laws() {
    for width in 1..=3 {
        let all = all_integers(width, 3);
        for a in &all {
            let in_a = a.members();
            assert_eq!(a.potential_values(3).is_some(), in_a.len() <= 3);
            assert_eq!(a.potential_values(8).unwrap().values(), &in_a[..]);
            assert_eq!(a.potential_values(8).unwrap().range(), a.range());
            assert!(a.is_subset_of(&Integers::from_range(a.range())));
            for b in &all {
                let common = set(width, in_a.iter().copied().filter(|&x| b.contains(x)));
                let both = set(width, in_a.iter().copied().chain(b.members()));
                assert_eq!(a.is_subset_of(b), common == *a);
                assert_eq!(a.is_subset_of(b) && b.is_subset_of(a), a == b);

                let meet = a.intersect(b);
                assert!(common.is_subset_of(&meet) && meet.is_subset_of(a));
                assert!(meet == common || common.as_range().is_none() && meet == *a);
                assert_eq!(joined(a, &meet, 3), *a);

                let join = joined(a, b, 3);
                assert_eq!(join, joined(b, a, 3));
                assert_eq!(a.is_subset_of(b), join == *b);
                assert_eq!(a.intersect(&join), *a);
                assert_eq!(
                    join,
                    if both.is_small(3) {
                        both.clone()
                    } else {
                        Integers::from_range(both.range())
                    }
                );
                assert_eq!(joined(a, b, 8), both);
            }
        }
    }
}

#[test]
fn widening_gives_a_larger_range() {
    let all = all_integers(3, 2);
    for previous in &all {
        for added in &all {
            let grown = joined(previous, added, 3);
            let mut widened = grown.clone();
            widened.widen(previous, &[5]);
            assert!(grown.is_subset_of(&widened) && widened.as_range().is_some());
            assert!(grown != *previous || widened.range() == previous.range());
        }
    }
}

#[test]
fn widening_ends_however_the_value_grows() {
    for width in [1, 2, 8, 32, 64, 128] {
        for start in [0, 5, signed_max(width), mask(width)] {
            for (down, up) in [(0, 1), (1, 0), (1, 1)] {
                let thresholds = [1000, 17, 999];
                let mut value = Integers::constant(width, start);
                for _ in 0..thresholds.len() + 5 {
                    let previous = value.clone();
                    let (first, last) = previous.range().ends().unwrap();
                    let _ = value.join(&Integers::constant(width, first.wrapping_sub(down)), CAP);
                    let _ = value.join(&Integers::constant(width, last.wrapping_add(up)), CAP);
                    value.widen(&previous, &thresholds);
                    assert!(previous.is_subset_of(&value));
                }
                assert!(value.is_full(), "{width} {start} {down} {up}: {value:?}");
            }
        }
    }
}
