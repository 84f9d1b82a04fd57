//! The attributor command: an interprocedural optimizer for LLVM IR.
