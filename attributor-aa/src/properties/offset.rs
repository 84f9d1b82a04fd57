//! The distance between a pointer and one that is computed from it.

use attributor_ir::{InstFlags, Module, Type, Value};

use crate::pointers::gep_offset;

/// A number of bytes: a constant, plus unknown multiples of some strides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offset {
    bytes: i64,
    /// The bitwise or of the strides. Only its lowest bit that is set matters.
    strides: u64,
    /// Whether each step is said to stay in one object.
    pub(super) is_in_bounds: bool,
}

impl Offset {
    /// The same address.
    pub const ZERO: Self = Self { bytes: 0, strides: 0, is_in_bounds: true };
    /// Any distance.
    pub const UNKNOWN: Self = Self { bytes: 0, strides: 1, is_in_bounds: false };

    /// The bytes, if they are a constant of at most 32 bits.
    pub fn constant(self) -> Option<i32> {
        if self.strides == 0 { i32::try_from(self.bytes).ok() } else { None }
    }

    /// The greatest power of two that is sure to divide it.
    pub fn alignment(self) -> u64 {
        1 << (self.bytes as u64 | self.strides).trailing_zeros().min(u64::BITS - 1)
    }

    /// The sum. It wraps as addresses do.
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            bytes: self.bytes.wrapping_add(other.bytes),
            strides: self.strides | other.strides,
            is_in_bounds: self.is_in_bounds && other.is_in_bounds,
        }
    }

    /// What a `getelementptr` of the type `source` adds; `None` if the layout does not say.
    pub(super) fn of_gep(
        module: &Module,
        source: Type,
        indices: &[Value],
        flags: InstFlags,
    ) -> Option<Self> {
        /// Each variable index costs a walk over all of them.
        const MAX_INDICES: usize = 16;
        if indices.len() > MAX_INDICES {
            return None;
        }
        let constant = |position: usize| match indices[position] {
            Value::Const(constant) => module.signed_integer(constant),
            _ => None,
        };
        // The offset if the variable index at `one` is 1, and the others are 0.
        let offset_with = |one: Option<usize>| {
            gep_offset(module, source, indices.len(), |position| {
                Some(constant(position).unwrap_or((one == Some(position)).into()))
            })
        };
        let mut offset = Self { bytes: offset_with(None)?, ..Self::ZERO };
        for position in (0..indices.len()).filter(|&position| constant(position).is_none()) {
            offset.strides |= offset_with(Some(position))?.wrapping_sub(offset.bytes) as u64;
        }
        offset.is_in_bounds = flags.contains(InstFlags::INBOUNDS) || offset == Self::ZERO;
        Some(offset)
    }
}
