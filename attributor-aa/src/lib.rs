//! Liveness, value, range and attribute deduction for LLVM IR.

mod integer;

pub use integer::{ConstantRange, PotentialValues};
