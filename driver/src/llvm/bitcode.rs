//! Just enough of LLVM's bitstream format to recognise it, count its modules and tell who wrote it.

const MAGIC: &[u8] = b"BC\xC0\xDE";
/// Starts the header that Apple's targets put first. Its third word is the offset of the bitcode.
const WRAPPER_MAGIC: &[u8] = b"\xDE\xC0\x17\x0B";

const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED_RECORD: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;
const MODULE_BLOCK: u64 = 8;
const IDENTIFICATION_BLOCK: u64 = 13;
const PRODUCER_RECORD: u64 = 1;
const ARRAY: u64 = 3;
const SIX_BIT_CHARACTER: u64 = 4;
const SIX_BIT_ALPHABET: &[u8; 64] =
    b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// Whether `bytes` is bitcode for one of Apple's targets.
pub(crate) fn is_wrapped(bytes: &[u8]) -> bool {
    bytes.starts_with(WRAPPER_MAGIC)
}

/// How many modules `bytes` holds, in one stream or in several that were joined. 0 for text.
pub(crate) fn module_count(bytes: &[u8]) -> usize {
    let mut rest = Some(bytes).filter(|bytes| is_bitcode(bytes));
    let mut count = 0;
    while let Some((block, length)) = rest.and_then(outermost_piece) {
        count += usize::from(block == Some(MODULE_BLOCK));
        rest = rest.and_then(|rest| rest.get(length..));
    }
    count
}

/// What `bytes` starts with: the id of a block, or `None` for a header or padding, and its length.
fn outermost_piece(bytes: &[u8]) -> Option<(Option<u64>, usize)> {
    if bytes.starts_with(MAGIC) || bytes.starts_with(&[0; 4]) {
        return Some((None, 4));
    }
    if bytes.starts_with(WRAPPER_MAGIC) {
        return Some((None, wrapped_offset(bytes).filter(|&offset| offset > 0)?));
    }
    let mut bits = Bits { bytes, position: 0 };
    require(bits.fixed(2)? == ENTER_BLOCK)?;
    let block = bits.variable(8)?;
    let _id_width = bits.variable(4)?;
    bits.position = bits.position.next_multiple_of(32);
    let words = bits.fixed(32)?;
    Some((Some(block), usize::try_from(bits.position as u64 / 8 + 4 * words).ok()?))
}

fn wrapped_offset(wrapper: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*wrapper.get(8..)?.first_chunk()?) as usize)
}

/// The major version of the LLVM that wrote `bitcode`, unless a vendor names itself instead.
pub(crate) fn producer_version(bitcode: &[u8]) -> Option<u32> {
    super::version_after(&producer(bitcode)?, "LLVM")
}

/// The first record of the identification block, such as `LLVM22.1.8`.
fn producer(mut bytes: &[u8]) -> Option<Vec<u8>> {
    if bytes.starts_with(WRAPPER_MAGIC) {
        bytes = bytes.get(wrapped_offset(bytes)?..)?;
    }
    let mut bits = Bits { bytes: bytes.strip_prefix(MAGIC)?, position: 0 };
    require(bits.fixed(2)? == ENTER_BLOCK && bits.variable(8)? == IDENTIFICATION_BLOCK)?;
    let id_width = bits.variable(4)?;
    bits.position = bits.position.next_multiple_of(32) + 32;

    // The writer defines an abbreviation of the record with six-bit characters, and uses it if the
    // name fits in them.
    require(bits.fixed(id_width)? == DEFINE_ABBREVIATION && bits.variable(5)? == 3)?;
    require(bits.fixed(1)? == 1 && bits.variable(8)? == PRODUCER_RECORD)?;
    for encoding in [ARRAY, SIX_BIT_CHARACTER] {
        require(bits.fixed(1)? == 0 && bits.fixed(3)? == encoding)?;
    }
    match bits.fixed(id_width)? {
        FIRST_ABBREVIATION => (0..bits.variable(6)?)
            .map(|_| Some(SIX_BIT_ALPHABET[bits.fixed(6)? as usize]))
            .collect(),
        UNABBREVIATED_RECORD if bits.variable(6)? == PRODUCER_RECORD => {
            (0..bits.variable(6)?).map(|_| u8::try_from(bits.variable(6)?).ok()).collect()
        }
        _ => None,
    }
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

/// Reads fields from the least significant bit of each byte up.
struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    fn fixed(&mut self, width: u64) -> Option<u64> {
        require(width <= 32)?;
        let mut value = 0;
        for index in 0..width {
            let bit = self.bytes.get(self.position / 8)? >> (self.position % 8) & 1;
            value |= u64::from(bit) << index;
            self.position += 1;
        }
        Some(value)
    }

    /// A number in chunks of `width` bits, whose top bit says that another follows.
    fn variable(&mut self, width: u64) -> Option<u64> {
        let mut value = 0;
        for shift in (0..32).step_by(width as usize - 1) {
            value |= self.fixed(width - 1)? << shift;
            if self.fixed(1)? == 0 {
                return Some(value);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The start of what `llvm-as` 14.0.6 writes.
    const LLVM_14: &[u8] = b"\x42\x43\xc0\xde\x35\x14\x00\x00\x05\x00\x00\x00\x62\x0c\x30\x24\
        \x4a\x59\xbe\x66\x8d\xfb\xb4\xaf\x0b\x51\x80\x4c";

    #[test]
    fn the_producer_is_read_with_and_without_a_wrapper() {
        assert_eq!(producer(LLVM_14).unwrap(), b"LLVM14.0.6");
        let wrapped = [WRAPPER_MAGIC, &[0; 4], &20u32.to_le_bytes(), &[0; 8], LLVM_14].concat();
        assert_eq!(producer_version(&wrapped), Some(14));
    }

    #[test]
    fn modules_are_counted_across_streams_and_wrappers() {
        // A module block of one word, which looks like the start of another.
        let module = b"\x21\x0c\0\0\x01\0\0\0\x21\x0c\0\0";
        let one = [MAGIC, module].concat();
        let wrapped =
            [WRAPPER_MAGIC, &[0; 4], &20u32.to_le_bytes(), &[0; 8], &one, &[0; 4]].concat();
        assert_eq!([&one, &wrapped, &b"; text"[..]].map(module_count), [1, 1, 0]);
        for two in [[&one, &module[..]], [&one, &one], [&wrapped, &wrapped]] {
            assert_eq!(module_count(&two.concat()), 2);
        }
    }

    #[test]
    fn a_truncated_or_damaged_block_is_survived() {
        for length in 0..24 {
            assert_eq!(producer(&LLVM_14[..length]), None);
        }
        for bit in 0..LLVM_14.len() * 8 {
            let mut damaged = LLVM_14.to_vec();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(producer(&damaged).is_none_or(|name| name.len() < 2 * damaged.len()));
        }
    }
}
