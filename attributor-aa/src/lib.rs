//! Liveness, value, range and attribute deduction for LLVM IR.
