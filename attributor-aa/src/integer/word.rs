//! Integers of any width up to 128, held zero-extended in a `u128`.

/// The widest integer that is tracked.
pub(super) const MAX_WIDTH: u32 = u128::BITS;

/// The supported width nearest to `width`, so that no shift by a width can overflow.
#[inline]
pub(super) fn supported(width: u32) -> u32 {
    width.clamp(1, MAX_WIDTH)
}

/// All bits set: the unsigned maximum, or -1.
#[inline]
pub(super) fn mask(width: u32) -> u128 {
    u128::MAX >> (MAX_WIDTH - width)
}

#[inline]
pub(super) fn signed_min(width: u32) -> u128 {
    1 << (width - 1)
}

#[inline]
pub(super) fn signed_max(width: u32) -> u128 {
    signed_min(width) - 1
}

#[inline]
pub(super) fn is_negative(width: u32, value: u128) -> bool {
    value >= signed_min(width)
}

#[inline]
pub(super) fn to_signed(width: u32, value: u128) -> i128 {
    attributor_ir::sign_extend(value, width)
}

#[inline]
pub(super) fn from_signed(width: u32, value: i128) -> u128 {
    value.cast_unsigned() & mask(width)
}

#[inline]
pub(super) fn negate(width: u32, value: u128) -> u128 {
    value.wrapping_neg() & mask(width)
}

/// The number of increments that lead from `from` to `to`, wrapping if need be.
#[inline]
pub(super) fn distance(width: u32, from: u128, to: u128) -> u128 {
    to.wrapping_sub(from) & mask(width)
}

#[inline]
pub(super) fn leading_zeros(width: u32, value: u128) -> u32 {
    value.leading_zeros() - (MAX_WIDTH - width)
}

/// The highest set bit of `value` and every bit below it.
#[inline]
pub(super) fn smear(value: u128) -> u128 {
    u128::MAX.checked_shr(value.leading_zeros()).unwrap_or(0)
}

/// Quotient and remainder, without the slow 128-bit division where 64 bits do.
#[inline]
pub(super) fn divide(dividend: u128, divisor: u128) -> (u128, u128) {
    match (u64::try_from(dividend), u64::try_from(divisor)) {
        (Ok(a), Ok(b)) => (u128::from(a / b), u128::from(a % b)),
        _ => (dividend / divisor, dividend % divisor),
    }
}

/// The number that a reader expects to see: signed, except that a true `i1` is 1.
pub(super) fn displayed(width: u32, value: u128) -> i128 {
    if width == 1 { value.cast_signed() } else { to_signed(width, value) }
}
