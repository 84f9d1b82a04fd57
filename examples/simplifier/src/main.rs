//! The `attributor` command, taught what one function of an allocator computes.
//!
//! The answer is a term over the arguments, so it takes part in the fixpoint: a size that a caller
//! passes gives a size class, which folds a branch, which makes the function's result a constant.

use std::process::ExitCode;

use attributor_core::{CallSimplifier, Facts, Simplification, Term};
use attributor_driver::Driver;
use attributor_ir::{BinaryOp, Func, Inst};

/// `pool_size_class(bytes)` is `bytes / 16`, and at most 8, which stands for a large object.
struct SizeClass;

impl CallSimplifier for SizeClass {
    fn simplify(&self, facts: &Facts<'_>, caller: Func, inst: Inst) -> Option<Simplification> {
        if !facts.runtime_callee(caller, inst)?.is("pool_size_class", "i32 (i32)") {
            return None;
        }
        let class = Term::Argument(0).binary(BinaryOp::LShr, 4).at_most(8);
        Some(Simplification::pure(class))
    }
}

fn main() -> ExitCode {
    Driver::new().with_simplifier(SizeClass).main()
}
