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
mod always_inline;
mod annotatable;
mod annotate;
mod annotate_calls;
mod annotate_dereferenceable;
mod annotate_no_undef;
mod annotate_property;
mod check_facts;
mod convergence;
mod dead_code;
mod dead_stores;
mod discard_calls;
mod discard_simplified;
mod fold_tests;
mod fold_values;
mod forward_loads;
mod heap_to_stack;
mod indirect_calls;
mod no_alias;
mod private_copies;
mod raise_alignment;
mod revisit;
mod shallow_wrappers;
mod signatures;
mod spelling;
mod undefined;

use attributor_core::Schedule;

use crate::properties::{Align, FloatClasses};

pub use alias_scopes::SeparateObjects;
pub use always_inline::OwnAlwaysInline;
pub use annotate::AnnotateFunctions;
pub use annotate_calls::AnnotateCalls;
pub use annotate_dereferenceable::AnnotateDereferenceable;
pub use annotate_no_undef::AnnotateNoUndef;
pub use annotate_property::AnnotateProperty;
pub use check_facts::{CheckFacts, CheckSite, FactCheck};
pub use convergence::DropConvergent;
pub use dead_code::DeleteDeadCode;
pub use dead_stores::DeleteDeadStores;
pub use discard_calls::DiscardCalls;
pub use discard_simplified::DiscardSimplifiedCalls;
pub use fold_tests::FoldTests;
pub use fold_values::FoldValues;
pub use forward_loads::ForwardLoads;
pub use heap_to_stack::MoveToStack;
pub use indirect_calls::MakeCallsDirect;
pub use no_alias::AnnotateNoAlias;
pub use private_copies::{CopyClient, CopyPlanner, PrivateCopies};
pub use raise_alignment::RaiseAlignment;
pub use revisit::ChooseRevisits;
pub use shallow_wrappers::ShallowWrappers;
pub use signatures::{FindBrokers, SIGNATURES, add_signature_passes};
pub use undefined::CutUndefinedCode;

/// The group of the passes about constants, ranges and dead code.
pub const VALUES: &str = "values";
/// The group of the passes about attributes of functions, parameters and results.
pub const ATTRIBUTES: &str = "attributes";

/// This crate's usual passes, on their own.
pub fn schedule() -> Schedule {
    let mut schedule = Schedule::default();
    schedule.add(OwnAlwaysInline);
    schedule.add(PrivateCopies::default());
    add_rounds(&mut schedule);
    schedule.add(MoveToStack::default());
    add_signature_passes(&mut schedule, |_| Vec::new());
    schedule
}

/// Adds this crate's passes of the stages `Simplify` and `Annotate`, except [`MoveToStack`], which can
/// be told about a runtime.
pub fn add_rounds(schedule: &mut Schedule) {
    schedule.add(FoldValues);
    schedule.add(ForwardLoads);
    schedule.add(CutUndefinedCode);
    schedule.add(DiscardSimplifiedCalls);
    schedule.add(DeleteDeadCode);
    schedule.add(ChooseRevisits);
    schedule.add(FoldTests);
    schedule.add(DiscardCalls);
    schedule.add(AnnotateFunctions);
    schedule.add(AnnotateNoUndef);
    schedule.add(AnnotateProperty::<Align>::default());
    schedule.add(AnnotateProperty::<FloatClasses>::default());
    schedule.add(AnnotateDereferenceable);
    schedule.add(AnnotateNoAlias);
    schedule.add(AnnotateCalls);
    schedule.add(RaiseAlignment);
    schedule.add(DropConvergent);
    schedule.add(DeleteDeadStores);
    schedule.add(MakeCallsDirect);
}
