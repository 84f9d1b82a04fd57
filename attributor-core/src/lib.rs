//! An optimistic interprocedural fixpoint solver for LLVM IR, open to new attributes.
