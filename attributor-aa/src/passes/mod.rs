//! The rewrites that rest on this crate's analyses.
//!
//! With [`schedule`] they are an optimizer that knows no runtime:
//!
//! ```
//! use attributor_core::{Journal, Settings};
//! use attributor_ir::{Module, Printing};
//!
//! let mut module = Module::parse("define i32 @f() { %sum = add i32 1, 2  ret i32 %sum }")?;
//! attributor_aa::passes::schedule().run(&mut module, &Settings::default(), &mut Journal::default());
//! assert!(String::from_utf8_lossy(&module.to_bytes(Printing::Lossless)).contains("ret i32 3"));
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```

mod alias_scopes;
mod annotatable;
mod annotate;
mod annotate_property;
mod check_facts;
mod dead_code;
mod discard_calls;
mod discard_simplified;
mod fold_null_tests;
mod fold_values;
mod private_copies;
mod revisit;
mod shallow_wrappers;
mod spelling;

use attributor_core::Schedule;

pub use alias_scopes::SeparateObjects;
pub use annotate::AnnotateFunctions;
pub use annotate_property::AnnotateProperty;
pub use check_facts::{CheckFacts, CheckSite, FactCheck};
pub use dead_code::DeleteDeadCode;
pub use discard_calls::DiscardCalls;
pub use discard_simplified::DiscardSimplifiedCalls;
pub use fold_null_tests::FoldNullTests;
pub use fold_values::FoldValues;
pub use private_copies::{CopyClient, CopyPlanner, PrivateCopies};
pub use revisit::ChooseRevisits;
pub use shallow_wrappers::ShallowWrappers;

/// The group of the passes about constants, ranges and dead code.
pub const VALUES: &str = "values";
/// The group of the passes about attributes of functions, parameters and results.
pub const ATTRIBUTES: &str = "attributes";

/// This crate's usual passes, on their own.
pub fn schedule() -> Schedule {
    let mut schedule = Schedule::default();
    schedule.add(PrivateCopies::default());
    add_rounds(&mut schedule);
    schedule
}

/// Adds this crate's passes of the stages `Simplify` and `Annotate`.
pub fn add_rounds(schedule: &mut Schedule) {
    schedule.add(FoldValues);
    schedule.add(DiscardSimplifiedCalls);
    schedule.add(DeleteDeadCode);
    schedule.add(ChooseRevisits);
    schedule.add(FoldNullTests);
    schedule.add(DiscardCalls);
    schedule.add(AnnotateFunctions);
}
