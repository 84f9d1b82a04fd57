//! The transfer function of the binary operators.

use attributor_ir::{BinaryOp, InstFlags};

use super::bitwise;
use super::concrete::{self, Overflowing, Signedness};
use super::interval::Interval;
use super::overflow::saturate;
use super::product::{Integers, MAX_COMBINATIONS, Outcome, Results};
use super::range::ConstantRange;
use super::word::{divide, mask, signed_max, signed_min};

/// The results of `a op b`. They are exact if the operands and the results fit in sets of `cap`.
pub(crate) fn binary(
    op: BinaryOp,
    flags: InstFlags,
    a: &Integers,
    b: &Integers,
    cap: usize,
) -> Outcome {
    let width = a.width();
    if b.width() != width {
        return Outcome::unknown(width);
    }
    if a.is_empty() || b.is_empty() {
        return Outcome::never_poison(Integers::empty(width));
    }
    if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant()) {
        return Outcome::of(width, concrete::binary(op, flags, width, a, b));
    }
    let mut results = Results::new(width, cap);
    if a.is_small(cap) && b.is_small(cap) && a.count() * b.count() <= MAX_COMBINATIONS as u128 {
        let right = b.members();
        for x in a.members() {
            for &y in &right {
                results.add_evaluation(concrete::binary(op, flags, width, x, y));
            }
        }
    } else if let Some(outcome) = shortcut(op, flags, a, b) {
        return outcome;
    } else {
        a.for_piece_pairs(b, |a, b| add_pieces(&mut results, op, flags, a, b));
    }
    match op {
        BinaryOp::And | BinaryOp::Or => results.finish_unsigned(),
        _ => results.finish(),
    }
}

/// The frequent cases in which cutting the operands into pieces gains nothing.
fn shortcut(op: BinaryOp, flags: InstFlags, a: &Integers, b: &Integers) -> Option<Outcome> {
    use BinaryOp::*;
    let width = a.width();
    let may_poison = flags.intersects(InstFlags::NUW | InstFlags::NSW | InstFlags::DISJOINT);
    let values = match op {
        // A product of single bits never wraps as unsigned.
        Mul if width == 1 => return None,
        Add | Sub | Mul | And | Or if a.is_full() && b.is_full() => Integers::full(width),
        Add | Sub | Xor if !may_poison && (a.is_full() || b.is_full()) => Integers::full(width),
        Add | Sub if !may_poison => {
            let (a, b) = (a.as_range()?, b.as_range()?);
            Integers::from_range(sum(a, &if op == Sub { b.negated() } else { *b }))
        }
        _ => return None,
    };
    Some(Outcome { values, may_poison })
}

/// Adds the results for two intervals, each of one sign.
fn add_pieces(results: &mut Results, op: BinaryOp, flags: InstFlags, a: Interval, b: Interval) {
    use BinaryOp::*;
    let width = results.width;
    if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant()) {
        return results.add_evaluation(concrete::binary(op, flags, width, a, b));
    }
    let legal = match op {
        UDiv | SDiv | URem | SRem => b.clip(1, u128::MAX),
        Shl | LShr | AShr => {
            results.may_poison |= b.high >= width.into();
            b.clip(0, (width - 1).into())
        }
        _ => Some(b),
    };
    let Some(b) = legal else { return };
    if let Some(op) = Overflowing::of(op) {
        return add_overflowing(results, op, flags, a, b);
    }
    match op {
        UDiv => {
            let quotients = quotients(results, flags, a, b);
            add_with_sign(results, quotients, false);
        }
        SDiv => add_signed_quotients(results, flags, a, b),
        URem => results.add_interval(remainders(a, b)),
        SRem => {
            let remainders = remainders(a.magnitudes(width), b.magnitudes(width));
            add_with_sign(results, Some(remainders), a.is_negative(width));
        }
        AShr if a.is_negative(width) && !flags.contains(InstFlags::EXACT) => {
            let inverted = a.not(width);
            let shifted = Interval::new(inverted.low >> b.high, inverted.high >> b.low);
            results.add_interval(shifted.not(width));
        }
        // An exact shift does not round, so it divides the magnitude.
        AShr if a.is_negative(width) => {
            let quotients = quotients(results, flags, a.magnitudes(width), powers_of_two(b));
            add_with_sign(results, quotients, true);
        }
        LShr | AShr if flags.contains(InstFlags::EXACT) => {
            let quotients = quotients(results, flags, a, powers_of_two(b));
            add_with_sign(results, quotients, false);
        }
        LShr | AShr => results.add_interval(Interval::new(a.low >> b.high, a.high >> b.low)),
        And => bitwise::and(results, a, b),
        Or if flags.contains(InstFlags::DISJOINT) => bitwise::disjoint_or(results, a, b),
        Or => bitwise::or(results, a, b),
        Xor => bitwise::xor(results, a, b),
        _ => results.add_anything(),
    }
}

fn add_overflowing(
    results: &mut Results,
    op: Overflowing,
    flags: InstFlags,
    a: Interval,
    b: Interval,
) {
    let width = results.width;
    let mut range = wrapping(op, width, a, b);
    for sign in Signedness::without_wrap(flags) {
        let saturated = saturate(op, sign, width, a, b);
        results.may_poison |= saturated.may_overflow;
        if !saturated.may_fit {
            return;
        }
        range = saturated.range.intersection(&range);
    }
    results.add_range(range);
}

/// The results modulo 2^width.
fn wrapping(op: Overflowing, width: u32, a: Interval, b: Interval) -> ConstantRange {
    let range = |piece: Interval| ConstantRange::inclusive(width, piece.low, piece.high);
    // A small negative factor is a huge unsigned one, so each reading can be the tighter.
    let tighter_product = |b: Interval, b_magnitudes: Interval, b_is_negative: bool| {
        let magnitudes = products(width, a.magnitudes(width), b_magnitudes);
        let is_negative = a.is_negative(width) != b_is_negative;
        let signed = if is_negative { magnitudes.negated() } else { magnitudes };
        signed.intersection(&products(width, a, b))
    };
    match op {
        Overflowing::Add => sum(&range(a), &range(b)),
        Overflowing::Sub => sum(&range(a), &range(b).negated()),
        Overflowing::Mul => tighter_product(b, b.magnitudes(width), b.is_negative(width)),
        Overflowing::Shl => {
            let low_bits_clear = ConstantRange::inclusive(width, 0, mask(width) << b.low);
            let factors = powers_of_two(b);
            tighter_product(factors, factors, false).intersection(&low_bits_clear)
        }
    }
}

fn sum(a: &ConstantRange, b: &ConstantRange) -> ConstantRange {
    let (Some((a_first, _)), Some((b_first, _))) = (a.ends(), b.ends()) else {
        return ConstantRange::empty(a.width());
    };
    let span = a.span().saturating_add(b.span());
    ConstantRange::spanning(a.width(), a_first.wrapping_add(b_first), span)
}

fn products(width: u32, a: Interval, b: Interval) -> ConstantRange {
    let Some(high) = a.high.checked_mul(b.high) else { return ConstantRange::full(width) };
    let low = a.low * b.low;
    ConstantRange::spanning(width, low, high - low)
}

fn powers_of_two(exponents: Interval) -> Interval {
    Interval::new(1 << exponents.low, 1 << exponents.high)
}

/// The unsigned quotients, if any is not poison. `b` does not contain 0.
fn quotients(
    results: &mut Results,
    flags: InstFlags,
    a: Interval,
    b: Interval,
) -> Option<Interval> {
    let (low, remainder) = divide(a.low, b.high);
    let all = Interval::new(low, divide(a.high, b.low).0);
    if !flags.contains(InstFlags::EXACT) {
        return Some(all);
    }
    results.may_poison |= a.high != 0 && b.high != 1;
    all.clip(low + u128::from(remainder != 0), u128::MAX)
}

fn add_signed_quotients(results: &mut Results, flags: InstFlags, a: Interval, b: Interval) {
    let width = results.width;
    let is_negative = a.is_negative(width) != b.is_negative(width);
    // Only the minimum divided by -1 exceeds the maximum, and that is undefined behavior.
    let limit = if is_negative {
        signed_min(width)
    } else if a.as_constant() == Some(signed_min(width)) {
        signed_min(width) / 2
    } else {
        signed_max(width)
    };
    let quotients = quotients(results, flags, a.magnitudes(width), b.magnitudes(width));
    add_with_sign(results, quotients.and_then(|all| all.clip(0, limit)), is_negative);
}

/// The unsigned remainders. `b` does not contain 0.
fn remainders(a: Interval, b: Interval) -> Interval {
    let (least_quotient, low) = divide(a.low, b.high);
    let (greatest_quotient, high) = divide(a.high, b.low);
    if least_quotient == greatest_quotient {
        Interval::new(low, high)
    } else {
        Interval::new(0, a.high.min(b.high - 1))
    }
}

fn add_with_sign(results: &mut Results, magnitudes: Option<Interval>, is_negative: bool) {
    if let Some(Interval { low, high }) = magnitudes {
        let range = ConstantRange::inclusive(results.width, low, high);
        results.add_range(if is_negative { range.negated() } else { range });
    }
}
