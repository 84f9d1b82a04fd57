//! What is known about an integer of 1 to 128 bits, and how instructions transform it.
//!
//! **Fact.** A superset of the values, other than undef and poison, that an integer can take:
//! a wrapping range or a small set ([`Integers`]). Values are zero-extended to `u128`.
//!
//! **Sound because** a transfer function either applies the arithmetic of [`concrete`] to every
//! combination of members, or cuts its operands into intervals of one sign, on which signed and
//! unsigned order agree, and bounds the result for every combination of intervals.
//!
//! **Ends because** a set grows only up to its cap, and [`Integers::widen`] moves the bounds of a
//! range along a finite list. Ranges have no least upper bound, so the transfer functions are not
//! monotone: a solver must join each result into the one before.
//!
//! **Gives up on** relations between operands, strides, and all gaps but the largest once a set
//! outgrows its cap.

mod binary;
mod bitwise;
mod cast;
mod compare;
mod concrete;
mod interval;
mod intrinsic;
mod overflow;
mod potential_values;
mod product;
mod range;
#[cfg(test)]
mod tests;
mod word;

pub(crate) use binary::binary;
pub(crate) use cast::cast;
pub(crate) use compare::compare;
pub(crate) use intrinsic::{Intrinsic, intrinsic};
pub(crate) use overflow::overflows;
pub use potential_values::PotentialValues;
pub(crate) use product::{Integers, Outcome};
pub use range::ConstantRange;
