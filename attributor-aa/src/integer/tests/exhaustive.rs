//! Every transfer function on every operand of a few bits.
//!
//! A cap of 0 exercises the interval rules, and a larger one the enumeration of members.

use std::fmt::Debug;

use super::*;
use crate::integer::{Outcome, binary, cast, compare, intrinsic, overflows};

/// The true results of an operation: bit `v` for the value `v`, and `POISON`.
type Truth = u64;
const POISON: Truth = 1 << 63;

fn truth_of(evaluation: Evaluation) -> Truth {
    match evaluation {
        Evaluation::Value(value) => 1 << value,
        Evaluation::Poison => POISON,
        Evaluation::UndefinedBehavior => 0,
        Evaluation::Unknown => panic!("the operation is not modelled"),
    }
}

fn bits_of(values: &Integers) -> Truth {
    let Some(range) = values.as_range() else {
        return values.members().iter().fold(0, |bits, value| bits | 1 << value);
    };
    range.intervals().fold(0, |bits, part| bits | ((2 << part.high) - (1 << part.low)))
}

#[derive(Clone, Copy, PartialEq)]
enum Precision {
    Sound,
    /// The values if they are at most the cap, and `may_poison` always.
    ExactUpTo(usize),
}

fn exact_if_small(operands: &[&Integers], cap: usize) -> Precision {
    let all_small = operands.iter().all(|operand| operand.is_small(cap));
    if all_small { Precision::ExactUpTo(cap) } else { Precision::Sound }
}

fn check(outcome: &Outcome, truth: Truth, precision: Precision, case: impl Debug) {
    let claimed = bits_of(&outcome.values) | if outcome.may_poison { POISON } else { 0 };
    assert!(truth & !claimed == 0, "unsound: {case:?} gave {outcome:?}, not {truth:#b}");
    if let Precision::ExactUpTo(cap) = precision {
        let fits = (truth & !POISON).count_ones() as usize <= cap.max(1);
        let compared = if fits { Truth::MAX } else { POISON };
        let excess = claimed & !truth & compared;
        assert!(excess == 0, "imprecise: {case:?} gave {outcome:?}, not {truth:#b}");
    }
}

/// Operands of one width, in two lists whose every combination is tried.
struct Operands {
    width: u32,
    left: Vec<Integers>,
    right: Vec<Integers>,
}

impl Operands {
    /// All subsets up to 2 bits, all ranges and pairs of values at 3 bits, and at 4 bits all ranges
    /// against all constants.
    fn all() -> Vec<Self> {
        let square = |width, max_set_size| {
            let all = all_integers(width, max_set_size);
            Self { width, left: all.clone(), right: all }
        };
        let constants = (0..16).map(|value| Integers::constant(4, value)).collect();
        let by_constant = Self { width: 4, left: all_integers(4, 0), right: constants };
        vec![square(1, 2), square(2, 4), square(3, 2), by_constant]
    }

    /// Visits each pair with the union of `evaluate` over its members.
    fn for_each(
        &self,
        evaluate: impl Fn(u128, u128) -> Truth,
        mut visit: impl FnMut(&Integers, &Integers, Truth),
    ) {
        let left_members: Vec<_> = self.left.iter().map(|a| a.members().to_vec()).collect();
        for b in &self.right {
            let members = b.members();
            let rows: Vec<Truth> = (0..=mask(self.width))
                .map(|x| members.iter().fold(0, |truth, &y| truth | evaluate(x, y)))
                .collect();
            for (a, members) in self.left.iter().zip(&left_members) {
                visit(a, b, members.iter().fold(0, |truth, &x| truth | rows[x as usize]));
            }
        }
    }
}

/// At 3 bits, a cap of 4 leaves both small and large ranges.
const CAPS: [usize; 2] = [0, 4];

#[test]
fn binary_operators() {
    for operands in Operands::all() {
        for (op, flags) in operators() {
            let evaluate = |x, y| truth_of(concrete::binary(op, flags, operands.width, x, y));
            operands.for_each(evaluate, |a, b, truth| {
                for cap in CAPS {
                    let outcome = binary(op, flags, a, b, cap);
                    check(&outcome, truth, exact_if_small(&[a, b], cap), (op, flags, a, b, cap));
                    let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr);
                    if is_shift && flags.is_empty() || !is_shift && WRAP_FLAGS.contains(&flags) {
                        assert_eq!(outcome.may_poison, truth & POISON != 0, "{op:?} {a:?} {b:?}");
                    }
                }
            });
        }
    }
}

#[test]
fn comparisons_are_exact() {
    for operands in Operands::all() {
        for predicate in PREDICATES {
            let evaluate = |x, y| 1 << u32::from(holds(predicate, operands.width, x, y));
            operands.for_each(evaluate, |a, b, truth| {
                assert_eq!(bits_of(&compare(predicate, a, b)), truth, "{predicate:?} {a:?} {b:?}");
            });
        }
    }
}

#[test]
fn conditions_keep_exactly_the_members_that_satisfy_them() {
    for operands in Operands::all() {
        for predicate in PREDICATES {
            let evaluate = |x, y| Truth::from(holds(predicate, operands.width, x, y)) << x;
            operands.for_each(evaluate, |a, b, truth| {
                for cap in CAPS {
                    let narrowed = a.satisfying(predicate, b, cap);
                    assert!(narrowed.count() <= a.count());
                    let outcome = Outcome::never_poison(narrowed);
                    check(&outcome, truth, Precision::ExactUpTo(cap), (predicate, a, b, cap));
                }
            });
        }
    }
}

#[test]
fn overflow_bits_are_exact() {
    for operands in Operands::all() {
        for (op, signed) in checked_operators() {
            let evaluate = |x, y| 1 << overflow_bit(op, signed, operands.width, x, y);
            operands.for_each(evaluate, |a, b, truth| {
                assert_eq!(bits_of(&overflows(op, signed, a, b)), truth, "{op:?} {a:?} {b:?}");
            });
        }
    }
}

#[test]
fn casts_are_exact() {
    for from in 1..=4 {
        for a in all_integers(from, if from < 4 { 8 } else { 2 }) {
            for to in 1..=5 {
                for (op, flags) in casts(from, to) {
                    let evaluate = |&x: &u128| truth_of(concrete::cast(op, flags, from, to, x));
                    let truth = a.members().iter().map(evaluate).fold(0, |all, one| all | one);
                    for cap in [0, CAP] {
                        let outcome = cast(op, flags, &a, to, cap);
                        assert_eq!(outcome.values.width(), to);
                        check(&outcome, truth, Precision::ExactUpTo(cap), (op, flags, &a, to));
                    }
                }
            }
        }
    }
}

fn check_intrinsic(which: Intrinsic, operands: &[&Integers], truth: Truth) {
    for cap in CAPS {
        let outcome = intrinsic(which, operands, cap);
        check(&outcome, truth, exact_if_small(operands, cap), (which, operands, cap));
        assert_eq!(outcome.may_poison, truth & POISON != 0, "{which:?} {operands:?}");
    }
}

#[test]
fn intrinsics_of_one_integer() {
    for width in 1..=4 {
        let values = all_integers(width, if width < 4 { 8 } else { 2 });
        let evaluate = |which| move |x, y| truth_of(concrete::intrinsic(which, width, [x, y, 0]));
        let mut operands = Operands { width, left: values, right: all_integers(1, 2) };
        for which in FLAGGED_INTRINSICS {
            let visit = |a: &_, flag: &_, truth| check_intrinsic(which, &[a, flag], truth);
            operands.for_each(evaluate(which), visit);
        }
        operands.right = vec![Integers::constant(1, 0)];
        for which in UNARY_INTRINSICS {
            operands.for_each(evaluate(which), |a, _, truth| check_intrinsic(which, &[a], truth));
        }
    }
}

/// 16 bits, the least that `bswap` takes, have too many ranges: these cross each byte boundary.
#[test]
fn byte_swaps() {
    for boundary in (0..=0xff00).step_by(0x100) {
        for (below, above) in [(0, 0), (0, 3), (2, 1), (0, 40), (20, 20)] {
            let a = range(16, boundary - below, boundary + above);
            let expected = set(16, a.members().iter().map(|&x| (x as u16).swap_bytes().into()));
            let outcome = intrinsic(Intrinsic::BSwap, &[&a], CAP);
            assert!(expected.is_subset_of(&outcome.values) && !outcome.may_poison, "{a:?}");
            assert!(!a.is_small(CAP) || outcome.values == expected, "{a:?}");
        }
    }
}

#[test]
fn intrinsics_of_two_integers() {
    for operands in Operands::all() {
        for which in BINARY_INTRINSICS {
            let evaluate = |x, y| truth_of(concrete::intrinsic(which, operands.width, [x, y, 0]));
            operands.for_each(evaluate, |a, b, truth| check_intrinsic(which, &[a, b], truth));
        }
    }
}

#[test]
fn funnel_shifts() {
    for width in 1..=3 {
        let values = all_integers(width, if width < 3 { 4 } else { 0 });
        // The amount 4 exceeds the width, which is not a power of two.
        let amounts =
            if width < 3 { values.clone() } else { vec![set(3, [2]), set(3, [3]), set(3, [4])] };
        let operands = Operands { width, left: values.clone(), right: values };
        for amount in &amounts {
            for which in FUNNEL_SHIFTS {
                let evaluate = |x, y| {
                    let by = |&z: &u128| truth_of(concrete::intrinsic(which, width, [x, y, z]));
                    amount.members().iter().map(by).fold(0, |all, one| all | one)
                };
                let visit = |a: &_, b: &_, truth| check_intrinsic(which, &[a, b, amount], truth);
                operands.for_each(evaluate, visit);
            }
        }
    }
}
