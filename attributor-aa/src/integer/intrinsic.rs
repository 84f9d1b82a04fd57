//! The transfer functions of the integer intrinsics.

use attributor_ir::{BinaryOp, InstFlags};

pub(crate) use attributor_ir::IntegerIntrinsic as Intrinsic;

use super::binary::binary;
use super::bitwise::add_matching;
use super::concrete::{self, Evaluation, Overflowing, Signedness};
use super::interval::Interval;
use super::overflow::saturate;
use super::product::{Integers, MAX_COMBINATIONS, Outcome, Results};
use super::range::ConstantRange;
use super::word::{MAX_WIDTH, divide, leading_zeros, signed_min};

/// Whether a call with these arguments is well typed.
fn is_well_typed(which: Intrinsic, width: u32, operands: &[&Integers]) -> bool {
    use Intrinsic::*;
    let widths: &[u32] = match which {
        BSwap if !width.is_multiple_of(16) => return false,
        CtPop | BSwap | BitReverse => &[width],
        Abs | Ctlz | Cttz => &[width, 1],
        SMin | SMax | UMin | UMax => &[width; 2],
        UAddSat | USubSat | SAddSat | SSubSat => &[width; 2],
        FShl | FShr => &[width; 3],
    };
    operands.iter().map(|operand| operand.width()).eq(widths.iter().copied())
}

/// The results of a call. `operands` are all its arguments, the `i1` that selects poison included.
///
/// The result is as wide as the first argument, or 128 bits if an ill-typed call has none.
pub(crate) fn intrinsic(which: Intrinsic, operands: &[&Integers], cap: usize) -> Outcome {
    use Intrinsic::*;
    use Signedness::{Signed, Unsigned};
    let width = operands.first().map_or(MAX_WIDTH, |first| first.width());
    if !is_well_typed(which, width, operands) {
        return Outcome::unknown(width);
    }
    if operands.iter().any(|operand| operand.is_empty()) {
        return Outcome::never_poison(Integers::empty(width));
    }
    let mut results = Results::new(width, cap);
    if operands.iter().all(|operand| operand.is_small(cap))
        && operands.iter().map(|operand| operand.count()).product::<u128>()
            <= MAX_COMBINATIONS as u128
    {
        add_combinations(&mut results, which, operands);
        return results.finish();
    }
    match which {
        SMin | SMax | UMin | UMax => add_extremes(&mut results, which, operands),
        UAddSat => add_saturated(&mut results, Overflowing::Add, Unsigned, operands),
        USubSat => add_saturated(&mut results, Overflowing::Sub, Unsigned, operands),
        SAddSat => add_saturated(&mut results, Overflowing::Add, Signed, operands),
        SSubSat => add_saturated(&mut results, Overflowing::Sub, Signed, operands),
        Abs => add_flagged(&mut results, which, signed_min(width), operands, |piece| {
            piece.magnitudes(width)
        }),
        Ctlz => add_flagged(&mut results, which, 0, operands, |piece| {
            counts(leading_zeros(width, piece.high), leading_zeros(width, piece.low))
        }),
        Cttz => add_flagged(&mut results, which, 0, operands, trailing_zero_counts),
        CtPop => {
            for piece in operands[0].pieces() {
                results.add_interval(population_counts(piece));
            }
        }
        BSwap | BitReverse => add_permuted(&mut results, which, operands[0]),
        FShl | FShr => return Outcome::never_poison(funnel_shift(which, operands, cap)),
    }
    results.finish()
}

fn add_combinations(results: &mut Results, which: Intrinsic, operands: &[&Integers]) {
    let padding = Integers::constant(1, 0);
    let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).unwrap_or(&&padding).members());
    for &a in &a {
        for &b in &b {
            for &c in &c {
                results.add_evaluation(concrete::intrinsic(which, results.width, [a, b, c]));
            }
        }
    }
}

/// Minima and maxima rise with both operands.
fn add_extremes(results: &mut Results, which: Intrinsic, operands: &[&Integers]) {
    let width = results.width;
    let apply = |a, b| concrete::intrinsic(which, width, [a, b, 0]);
    operands[0].for_piece_pairs(operands[1], |a, b| {
        match (apply(a.low, b.low), apply(a.high, b.high)) {
            (Evaluation::Value(low), Evaluation::Value(high)) => {
                results.add_range(ConstantRange::inclusive(width, low, high));
            }
            _ => results.add_anything(),
        }
    });
}

fn add_saturated(results: &mut Results, op: Overflowing, sign: Signedness, operands: &[&Integers]) {
    operands[0].for_piece_pairs(operands[1], |a, b| {
        results.add_range(saturate(op, sign, results.width, a, b).range);
    });
}

/// For an intrinsic whose second argument says whether the operand `special` gives poison.
/// `special` is the lowest value of its sign, and `bound` gets the pieces without it.
fn add_flagged(
    results: &mut Results,
    which: Intrinsic,
    special: u128,
    operands: &[&Integers],
    bound: impl Fn(Interval) -> Interval,
) {
    for piece in operands[0].pieces() {
        let mut ordinary = Some(piece);
        if piece.low == special {
            ordinary = piece.clip(special + 1, u128::MAX);
            for flag in operands[1].members() {
                let evaluation = concrete::intrinsic(which, results.width, [special, flag, 0]);
                results.add_evaluation(evaluation);
            }
        }
        if let Some(piece) = ordinary {
            results.add_interval(bound(piece));
        }
    }
}

fn counts(low: u32, high: u32) -> Interval {
    Interval::new(low.into(), high.into())
}

/// `piece` does not contain 0.
fn trailing_zero_counts(piece: Interval) -> Interval {
    let of_lowest = piece.low.trailing_zeros();
    match piece.varying_bits().checked_ilog2() {
        None => counts(of_lowest, of_lowest),
        // Only the lowest member can have all the varying bits clear.
        Some(top_varying_bit) => counts(0, of_lowest.max(top_varying_bit)),
    }
}

fn population_counts(piece: Interval) -> Interval {
    let (known, possible) = (piece.known_ones(), piece.possible_ones());
    counts(
        known.count_ones() + u32::from(piece.low != known),
        possible.count_ones() - u32::from(piece.high != possible),
    )
}

/// A permutation of the bits carries the known ones along.
fn add_permuted(results: &mut Results, which: Intrinsic, operand: &Integers) {
    let width = results.width;
    let apply = |bits| concrete::intrinsic(which, width, [bits, 0, 0]);
    for piece in operand.pieces() {
        match (apply(piece.known_ones()), apply(piece.possible_ones())) {
            (Evaluation::Value(known), Evaluation::Value(possible)) => {
                add_matching(results, Interval::new(known, possible), known, possible);
            }
            _ => results.add_anything(),
        }
    }
}

/// By a known amount, a funnel shift is two plain shifts and an `or`.
fn funnel_shift(which: Intrinsic, operands: &[&Integers], cap: usize) -> Integers {
    let (upper, lower) = (operands[0], operands[1]);
    let width = upper.width();
    let Some(amount) = operands[2].as_constant() else { return Integers::full(width) };
    let bits = u128::from(width);
    let left = match (which, divide(amount, bits).1) {
        (Intrinsic::FShl, 0) => return upper.clone(),
        (_, 0) => return lower.clone(),
        (Intrinsic::FShl, amount) => amount,
        (_, amount) => bits - amount,
    };
    let apply = |op, a: &Integers, b: &Integers| binary(op, InstFlags::empty(), a, b, cap).values;
    let upper = apply(BinaryOp::Shl, upper, &Integers::constant(width, left));
    let lower = apply(BinaryOp::LShr, lower, &Integers::constant(width, bits - left));
    apply(BinaryOp::Or, &upper, &lower)
}
