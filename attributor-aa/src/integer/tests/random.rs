//! Soundness at real widths, on operands built around values near the edges of the type.

use quickcheck::{Arbitrary, Gen, QuickCheck};

use super::*;
use crate::integer::{Outcome, binary, cast, compare, intrinsic, overflows};

fn below(random: &mut Gen, limit: u32) -> u32 {
    let choices: Vec<u32> = (0..limit).collect();
    *random.choose(&choices).unwrap()
}

/// Mostly a value next to 0, the sign boundary, the width, or a power of two or its negation.
pub(super) fn edge_value(random: &mut Gen, width: u32) -> u128 {
    let power = 1_u128 << below(random, width);
    let center = match below(random, 8) {
        0 | 1 => 0,
        2 => 1 << (width - 1),
        3 => below(random, width + 1).into(),
        4 => power,
        5 => power.wrapping_neg(),
        6 => u128::arbitrary(random) % power,
        _ => u128::arbitrary(random),
    };
    center.wrapping_add(below(random, 5).into()).wrapping_sub(2) & mask(width)
}

/// An abstract value and one of its members.
#[derive(Clone, Debug)]
struct Sample<const WIDTH: u32>(Integers, u128);

impl<const WIDTH: u32> Arbitrary for Sample<WIDTH> {
    fn arbitrary(random: &mut Gen) -> Self {
        let [member, x, y] = [(); 3].map(|()| edge_value(random, WIDTH));
        let between = |first, last| ConstantRange::inclusive(WIDTH, first, last);
        let near = u128::from(below(random, 20));
        let values = match below(random, 8) {
            0 => Integers::full(WIDTH),
            1 => Integers::constant(WIDTH, member),
            2 => set(WIDTH, [member, x, y]),
            3 => Integers::from_range(between(member, x)),
            4 => Integers::from_range(between(x, member)),
            5 => Integers::from_range(between(member.wrapping_sub(near), member.wrapping_add(2))),
            _ if between(x, y).contains(member) => Integers::from_range(between(x, y)),
            _ => Integers::from_range(between(y, x)),
        };
        Self(if values.contains(member) { values } else { Integers::full(WIDTH) }, member)
    }
}

fn admits(outcome: &Outcome, evaluation: Evaluation) -> bool {
    match evaluation {
        Evaluation::Value(value) => outcome.values.contains(value),
        Evaluation::Poison => outcome.may_poison,
        Evaluation::UndefinedBehavior => true,
        Evaluation::Unknown => false,
    }
}

fn is_sound<const W: u32>(a: Sample<W>, b: Sample<W>, c: Sample<W>, flag: bool, use_sets: bool) {
    let (Sample(a, x), Sample(b, y), Sample(c, z)) = (a, b, c);
    let cap = if use_sets { CAP } else { 0 };
    for (op, flags) in operators() {
        let outcome = binary(op, flags, &a, &b, cap);
        assert!(admits(&outcome, concrete::binary(op, flags, W, x, y)), "{op:?} {flags:?}");
    }
    for predicate in PREDICATES {
        let holds = holds(predicate, W, x, y);
        assert!(compare(predicate, &a, &b).contains(holds.into()), "{predicate:?}");
        assert!(!holds || a.satisfying(predicate, &b, cap).contains(x), "{predicate:?}");
    }
    for (op, signed) in checked_operators() {
        assert!(
            overflows(op, signed, &a, &b).contains(overflow_bit(op, signed, W, x, y)),
            "{op:?}"
        );
    }
    for to in [1, 8, 32, 64, 65, 128] {
        for (op, flags) in casts(W, to) {
            let outcome = cast(op, flags, &a, to, cap);
            assert!(admits(&outcome, concrete::cast(op, flags, W, to, x)), "{op:?} {flags:?} {to}");
        }
    }
    let check = |group: &[Intrinsic], operands: &[&Integers], arguments| {
        for &which in group {
            let outcome = intrinsic(which, operands, cap);
            assert!(admits(&outcome, concrete::intrinsic(which, W, arguments)), "{which:?}");
        }
    };
    check(&UNARY_INTRINSICS, &[&a], [x, 0, 0]);
    check(&[Intrinsic::BSwap], &[&a], [x, 0, 0]);
    check(&FLAGGED_INTRINSICS, &[&a, &Integers::constant(1, flag.into())], [x, flag.into(), 0]);
    check(&BINARY_INTRINSICS, &[&a, &b], [x, y, 0]);
    check(&FUNNEL_SHIFTS, &[&a, &b, &c], [x, y, z]);

    assert_eq!(a.intersect(&b).contains(x) && b.contains(x), b.contains(x));
    assert!(a.intersect(&b).is_subset_of(&a));
    let mut grown = a.clone();
    let _ = grown.join(&b, cap);
    assert!(a.is_subset_of(&grown) && b.is_subset_of(&grown));
    let mut widened = grown.clone();
    widened.widen(&a, &[z]);
    assert!(grown.is_subset_of(&widened));
}

fn check_width<const W: u32>() {
    QuickCheck::new()
        .rng(Gen::from_size_and_seed(100, W.into()))
        .tests(1500)
        .quickcheck(is_sound::<W> as fn(_, _, _, _, _));
}

#[test]
fn sound_at_32_bits() {
    check_width::<32>();
}

#[test]
fn sound_at_64_bits() {
    check_width::<64>();
}

#[test]
fn sound_at_128_bits() {
    check_width::<128>();
}
