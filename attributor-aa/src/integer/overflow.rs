//! When arithmetic on intervals overflows, and what it gives when it does not.

use attributor_ir::BinaryOp;

use super::concrete::{Overflowing, Signedness};
use super::interval::Interval;
use super::product::Integers;
use super::range::ConstantRange;

/// The results of an operation, clamped to the type.
pub(super) struct Saturated {
    pub(super) range: ConstantRange,
    pub(super) may_overflow: bool,
    pub(super) may_fit: bool,
}

/// Applies `op` to two intervals, each of one sign.
///
/// There the true result is monotone in each operand and can overflow in one direction only, so
/// the corners decide everything.
pub(super) fn saturate(
    op: Overflowing,
    sign: Signedness,
    width: u32,
    a: Interval,
    b: Interval,
) -> Saturated {
    let bias = sign.bias(width);
    let (mut least, mut greatest) = (u128::MAX, 0);
    let (mut may_overflow, mut may_fit) = (false, false);
    let mut corner = |x, y| {
        let (value, overflowed) = op.saturate(sign, width, x, y);
        least = least.min(value ^ bias);
        greatest = greatest.max(value ^ bias);
        may_overflow |= overflowed;
        may_fit |= !overflowed;
    };
    corner(a.low, b.low);
    corner(a.high, b.low);
    if b.low != b.high {
        corner(a.low, b.high);
        corner(a.high, b.high);
    }
    let range = ConstantRange::inclusive(width, least ^ bias, greatest ^ bias);
    Saturated { range, may_overflow, may_fit }
}

/// The overflow bit of `llvm.{s,u}{add,sub,mul}.with.overflow`.
pub(crate) fn overflows(op: BinaryOp, signed: bool, a: &Integers, b: &Integers) -> Integers {
    let width = a.width();
    let Some(op) = Overflowing::of(op).filter(|&op| op != Overflowing::Shl && b.width() == width)
    else {
        return Integers::full(1);
    };
    let sign = if signed { Signedness::Signed } else { Signedness::Unsigned };
    let (mut may_fit, mut may_overflow) = (false, false);
    a.for_piece_pairs(b, |a, b| {
        let result = saturate(op, sign, width, a, b);
        may_fit |= result.may_fit;
        may_overflow |= result.may_overflow;
    });
    Integers::boolean(may_fit, may_overflow)
}
