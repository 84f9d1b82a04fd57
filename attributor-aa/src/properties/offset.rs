//! The distance between a pointer and one that is computed from it.

use std::cell::Cell;

use attributor_ir::{InstFlags, Module, Type, Value};

use crate::pointers::{constant_gep_offset, gep_offset};

/// A number of bytes: a constant, plus unknown multiples of some strides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// Packed, since each property keeps one beside a value for most pointers.
#[repr(Rust, packed(4))]
pub struct Offset {
    bytes: i64,
    /// The fewest trailing zeros of any stride; 64 if there is none.
    stride_zeros: u8,
    /// Whether each step is said to stay in one object.
    pub(super) is_in_bounds: bool,
}

impl Offset {
    /// The same address.
    pub const ZERO: Self = Self { bytes: 0, stride_zeros: 64, is_in_bounds: true };
    /// Any distance.
    pub const UNKNOWN: Self = Self { bytes: 0, stride_zeros: 0, is_in_bounds: false };

    /// The bytes, if they are a constant of at most 32 bits.
    pub fn constant(self) -> Option<i32> {
        if self.stride_zeros == Self::ZERO.stride_zeros {
            i32::try_from(self.bytes).ok()
        } else {
            None
        }
    }

    /// The greatest power of two that is sure to divide it.
    pub fn alignment(self) -> u64 {
        1 << self.bytes.trailing_zeros().min(self.stride_zeros.into()).min(u64::BITS - 1)
    }

    /// The sum. It wraps as addresses do.
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            bytes: self.bytes.wrapping_add(other.bytes),
            stride_zeros: self.stride_zeros.min(other.stride_zeros),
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
        let is_in_bounds: bool = flags.contains(InstFlags::INBOUNDS);
        if let Some(bytes) = constant_gep_offset(module, source, indices) {
            return Some(Self { bytes, is_in_bounds: is_in_bounds || bytes == 0, ..Self::ZERO });
        }
        let constant = |position: usize| match indices[position] {
            Value::Const(constant) => module.signed_integer(constant),
            _ => None,
        };
        // The offset if the variable index at `one` is 1, and the others are 0.
        let variables: Cell<u32> = Cell::new(0);
        let offset_with = |one: Option<usize>| {
            gep_offset(module, source, indices.len(), |position| {
                constant(position).or_else(|| {
                    variables.set(variables.get() | 1 << position);
                    Some((one == Some(position)).into())
                })
            })
        };
        let mut offset = Self { bytes: offset_with(None)?, ..Self::ZERO };
        for position in (0..indices.len()).filter(|&position| variables.get() >> position & 1 != 0)
        {
            let stride: i64 = offset_with(Some(position))?.wrapping_sub(offset.bytes);
            offset.stride_zeros = offset.stride_zeros.min(stride.trailing_zeros() as u8);
        }
        offset.is_in_bounds = is_in_bounds || offset == Self::ZERO;
        Some(offset)
    }
}
