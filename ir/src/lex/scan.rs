//! Finds where runs of bytes end, many bytes at a time.
//!
//! A loop over single bytes ends in a branch that the processor cannot predict, once for each name
//! and number in the input.

use wide::u8x16;

/// The highest number in `%N`, `@N`, `!N` and `#N`. It leaves room to count on from any of them.
const MAX_NUMBER: u64 = 0xF000_0000;

/// The first `N` bytes of `text`, with zeros for those that it lacks.
#[inline]
fn first_bytes<const N: usize>(text: &[u8]) -> [u8; N] {
    #[cold]
    fn padded<const N: usize>(text: &[u8]) -> [u8; N] {
        let mut bytes = [0; N];
        bytes[..text.len()].copy_from_slice(text);
        bytes
    }
    text.first_chunk().copied().unwrap_or_else(|| padded(text))
}

/// How many bytes of `text` come before the first one that `stops` marks.
#[inline]
fn length_until(text: &[u8], stops: impl Fn(u8x16) -> u8x16) -> usize {
    let mut length = 0;
    while length < text.len() {
        let marks = stops(u8x16::from(first_bytes::<16>(&text[length..]))).to_bitmask();
        if marks != 0 {
            return length + marks.trailing_zeros() as usize;
        }
        length += 16;
    }
    text.len()
}

#[inline]
fn equal(bytes: u8x16, wanted: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(wanted))
}

#[inline]
fn between(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    (bytes - u8x16::splat(low)).simd_le(u8x16::splat(high - low))
}

/// How many bytes at the start of `text` may be in a name without quotes.
#[inline]
pub(crate) fn name_length(text: &[u8]) -> usize {
    length_until(text, |bytes| {
        let letters = between(bytes | u8x16::splat(0x20), b'a', b'z');
        let marks = between(bytes, b'-', b'.') | equal(bytes, b'$') | equal(bytes, b'_');
        !(letters | between(bytes, b'0', b'9') | marks)
    })
}

/// How many spaces `text` starts with.
#[inline]
pub(crate) fn space_count(text: &[u8]) -> usize {
    length_until(text, |bytes| !equal(bytes, b' '))
}

/// How many bytes of `text` come before the first of `wanted`; all of them if it has none.
#[inline]
pub(crate) fn length_before<const N: usize>(text: &[u8], wanted: &[u8; N]) -> usize {
    length_until(text, |bytes| {
        wanted.iter().fold(u8x16::splat(0), |marks, &byte| marks | equal(bytes, byte))
    })
}

/// How many bytes at the start of `text` stand for themselves in a string.
#[inline]
pub(crate) fn unescaped_length(text: &[u8]) -> usize {
    length_until(text, |bytes| {
        !between(bytes, b' ', b'~') | equal(bytes, b'"') | equal(bytes, b'\\')
    })
}

/// The value and the count of the digits that `text` starts with, if there are one to seven.
#[inline]
pub(crate) fn short_number(text: &[u8]) -> Option<(u32, usize)> {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let digits = u64::from_le_bytes(first_bytes(text)) ^ (EACH_BYTE * u64::from(b'0'));
    // The addition carries into the top bit of each byte that is above 9.
    let others = (digits.wrapping_add(EACH_BYTE * 0x76) | digits) & (EACH_BYTE * 0x80);
    let count = others.trailing_zeros() as usize / 8;
    if !(1..8).contains(&count) {
        return None;
    }
    // Each step joins neighbours: digits into pairs, pairs into fours, and those into the number.
    let digits = digits << (64 - 8 * count);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    Some(((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32, count))
}

/// The number whose digits start at `offset`, unless it is too large, and where they end.
#[inline]
pub(crate) fn scan_number(source: &[u8], offset: usize) -> (Option<u32>, usize) {
    match short_number(&source[offset..]) {
        Some((number, count)) => (Some(number), offset + count),
        None => long_number(source, offset),
    }
}

#[cold]
fn long_number(source: &[u8], mut offset: usize) -> (Option<u32>, usize) {
    let mut number = 0u64;
    while let Some(digit @ b'0'..=b'9') = source.get(offset) {
        number = (number * 10 + u64::from(digit - b'0')).min(MAX_NUMBER + 1);
        offset += 1;
    }
    ((number <= MAX_NUMBER).then_some(number as u32), offset)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lex::is_name_byte;

    #[test]
    fn runs_end_where_a_loop_over_bytes_ends_them() {
        for length in 0..40 {
            for last in (0..=255).map(Some).chain([None]) {
                let run = |byte| std::iter::repeat_n(byte, length).chain(last).collect::<Vec<u8>>();
                let with =
                    |goes_on: fn(u8) -> bool| length + usize::from(last.is_some_and(goes_on));
                assert_eq!(name_length(&run(b'a')), with(is_name_byte));
                let is_unescaped = |byte| matches!(byte, b' '..=b'~') && !b"\"\\".contains(&byte);
                assert_eq!(unescaped_length(&run(b'a')), with(is_unescaped));
                assert_eq!(space_count(&run(b' ')), with(|byte| byte == b' '));
                assert_eq!(length_before(&run(b'a'), b"%@"), with(|byte| !b"%@".contains(&byte)));
            }
        }
    }

    #[test]
    fn short_and_long_numbers_agree() {
        for digits in [&b"9081726354"[..], b"0000000000", b"9999999999", b"4026531841"] {
            for (count, last) in (0..=10).flat_map(|count| (0..=255).map(move |it| (count, it))) {
                let text = [&digits[..count], &[last], b"1"].concat();
                assert_eq!(scan_number(&text, 0), long_number(&text, 0));
            }
        }
    }
}
