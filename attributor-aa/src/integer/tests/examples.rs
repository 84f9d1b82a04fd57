//! Precision that callers rely on, which a soundness check cannot see, and ill-typed input.

use attributor_ir::BinaryOp::*;

use super::*;
use crate::integer::{Outcome, PotentialValues, binary, cast, compare, intrinsic, overflows};

const MAX: i128 = i32::MAX as i128;
const MIN: i128 = i32::MIN as i128;

fn between(first: i128, last: i128) -> Integers {
    range(32, first, last)
}

fn only(value: i128) -> Integers {
    between(value, value)
}

fn any() -> Integers {
    Integers::full(32)
}

#[test]
fn operators_on_ranges() {
    for (op, flags, a, b, expected) in [
        (Add, InstFlags::NSW, between(0, MAX), only(1), between(1, MAX)),
        (Add, InstFlags::NUW, any(), only(1), between(1, -1)),
        (Add, NONE, between(-10, 10), between(0, 20), between(-10, 30)),
        (Sub, InstFlags::NUW, between(0, 20), any(), between(0, 20)),
        (Mul, NONE, between(-10, 10), between(-3, 20), between(-200, 200)),
        (Mul, NONE, any(), only(0), only(0)),
        (Mul, InstFlags::NSW, between(1, MAX), between(2, MAX), between(2, MAX)),
        (UDiv, NONE, between(20, 100), set(32, [0, 2]), between(10, 50)),
        (UDiv, InstFlags::EXACT, between(1, 100), any(), between(1, 100)),
        (SDiv, NONE, between(-100, 50), only(-10), between(-5, 10)),
        (SDiv, NONE, only(MIN), between(-16, -1), between(1 << 27, 1 << 30)),
        (URem, NONE, any(), between(0, 10), between(0, 9)),
        (URem, NONE, between(210, 250), only(100), between(10, 50)),
        (SRem, NONE, any(), only(10), between(-9, 9)),
        (Shl, NONE, only(1), any(), between(1, 1 << 31)),
        (Shl, NONE, between(-10, 10), only(2), between(-40, 40)),
        (LShr, NONE, any(), only(24), between(0, 255)),
        (AShr, NONE, any(), only(24), between(-128, 127)),
        (And, NONE, any(), only(255), between(0, 255)),
        (And, NONE, any(), only(64), set(32, [0, 64])),
        (And, NONE, between(0, 63), only(64), only(0)),
        (And, NONE, any(), only(-8), between(0, -8)),
        (Or, NONE, any(), only(1), between(1, -1)),
        (Or, NONE, between(0, 15), only(32), between(32, 47)),
        (Xor, NONE, between(0, 100), only(-1), between(-101, -1)),
    ] {
        assert_eq!(binary(op, flags, &a, &b, CAP).values, expected, "{op:?} {a:?} {b:?}");
    }
}

#[test]
fn intrinsics_on_ranges() {
    let (no, yes) = (Integers::constant(1, 0), Integers::constant(1, 1));
    for (name, operands, expected) in [
        ("smax.i32", vec![any(), only(0)], between(0, MAX)),
        ("smin.i32", vec![between(0, MAX), only(99)], between(0, 99)),
        ("umin.i32", vec![any(), only(99)], between(0, 99)),
        ("umax.i32", vec![any(), only(99)], between(99, -1)),
        ("abs.i32", vec![any(), yes.clone()], between(0, MAX)),
        ("abs.i32", vec![any(), no.clone()], between(0, MIN)),
        ("ctpop.i32", vec![any()], between(0, 32)),
        ("ctlz.i32", vec![between(0, 255), no], between(24, 32)),
        ("cttz.i32", vec![any(), yes], between(0, 31)),
        ("bswap.i32", vec![between(0, 255)], between(0, 0xff00_0000)),
        ("bitreverse.i32", vec![only(1)], only(MIN)),
        ("uadd.sat.i32", vec![any(), only(9)], between(9, -1)),
        ("usub.sat.i32", vec![between(0, 99), only(9)], between(0, 90)),
        ("sadd.sat.i32", vec![between(0, MAX), only(9)], between(9, MAX)),
        ("ssub.sat.i32", vec![between(MIN, 0), only(9)], between(MIN, -9)),
        ("fshl.i32", vec![only(0), any(), only(8)], between(0, 255)),
        ("fshr.i32", vec![only(0), any(), only(24)], between(0, 255)),
    ] {
        let operands: Vec<_> = operands.iter().collect();
        let outcome = intrinsic(integer_intrinsic(name).unwrap(), &operands, CAP);
        assert_eq!(outcome.values, expected, "{name}");
    }
    for name in ["uadd.with.overflow.i32", "absolute", "vector.reduce.smax.v4i32", ""] {
        assert_eq!(integer_intrinsic(name), None);
    }
}

#[test]
fn conditions_narrow() {
    assert_eq!(between(1, 3).satisfying(IntPredicate::Ne, &only(2), CAP), set(32, [1, 3]));
    let not_twenty = any().satisfying(IntPredicate::Ne, &only(20), CAP);
    assert_eq!(not_twenty, between(21, 19));
    assert_eq!(not_twenty.satisfying(IntPredicate::Ult, &only(64), CAP), between(0, 63));
}

#[test]
fn widening_stops_at_the_nearest_threshold() {
    for (previous, mut grown, thresholds, expected) in [
        (between(0, 6), between(0, 7), &[1000, 999][..], between(0, 999)),
        (between(0, 6), between(0, 7), &[], between(0, MAX)),
        (between(5, 20), between(4, 20), &[1000], between(0, 20)),
        (between(-1, 20), between(-2, 21), &[50], between(MIN, 50)),
        (Integers::empty(32), set(32, [3, 9]), &[], between(3, 9)),
    ] {
        grown.widen(&previous, thresholds);
        assert_eq!(grown, expected);
    }
}

#[test]
fn a_tie_between_hulls_avoids_a_signed_wrap() {
    let mut value = Integers::constant(8, 64);
    let _ = value.join(&Integers::constant(8, 192), 0);
    assert_eq!(value, range(8, -64, 64));
}

#[test]
fn a_huge_cap_does_not_enumerate_a_type() {
    assert_eq!(any().potential_values(usize::MAX), None);
    let sparse = set(32, (0..1000).map(|index| index * 3));
    assert_eq!(binary(Add, NONE, &sparse, &sparse, usize::MAX).values, between(0, 5994));
    assert_eq!(binary(And, NONE, &any(), &only(MAX), usize::MAX).values, between(0, MAX));
}

#[test]
fn ill_typed_operands_say_nothing() {
    let (a, b) = (only(1), Integers::constant(8, 1));
    assert_eq!(binary(Add, NONE, &a, &b, CAP), Outcome::unknown(32));
    assert!(compare(IntPredicate::Eq, &a, &b).is_full());
    assert!(overflows(Add, true, &a, &b).is_full() && overflows(Shl, true, &a, &a).is_full());
    for (op, to) in
        [(CastOp::Trunc, 64), (CastOp::ZExt, 8), (CastOp::SExt, 256), (CastOp::Trunc, 0)]
    {
        assert_eq!(cast(op, NONE, &a, to, CAP), Outcome::unknown(to));
    }
    for operands in [&[][..], &[&a], &[&a, &b], &[&a, &a, &a]] {
        assert!(intrinsic(Intrinsic::SMax, operands, CAP).values.is_full());
    }
    assert!(intrinsic(Intrinsic::BSwap, &[&b], CAP).values.is_full());
    assert_eq!(a.intersect(&b), a);
    assert_eq!(a.satisfying(IntPredicate::Ne, &b, CAP), a);
    let (mut joined, mut widened) = (a.clone(), a);
    widened.widen(&b, &[]);
    assert!(joined.join(&b, CAP).is_changed() && joined.is_full() && widened.is_full());
}

#[test]
fn text_forms() {
    assert_eq!(between(0, 63).range().to_string(), "[0, 64)");
    assert_eq!(between(-5, -2).range().to_string(), "[-5, -1)");
    assert_eq!(ConstantRange::full(8).to_string(), "full");
    assert_eq!(ConstantRange::empty(8).to_string(), "empty");
    assert_eq!(PotentialValues::new(32, [4, 2]).to_string(), "{2, 4}");
    assert_eq!(PotentialValues::new(1, [1, 0]).to_string(), "{0, 1}");
}

#[test]
fn a_value_is_small_enough_to_copy_freely() {
    fn size_of_shared<T: Send + Sync>() -> usize {
        size_of::<T>()
    }
    assert!(size_of_shared::<Integers>() <= 48);
}

fn integer_intrinsic(name: &str) -> Option<Intrinsic> {
    match attributor_ir::Intrinsic::from_name(format!("llvm.{name}").as_bytes())?.kind {
        attributor_ir::IntrinsicKind::Integer(which) => Some(which),
        _ => None,
    }
}
