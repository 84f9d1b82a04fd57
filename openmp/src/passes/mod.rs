//! The rewrites and remarks that rest on hidden state.
//!
//! Those of [`accessors`] serve every plugin, and name no runtime. The others are OpenMP's, and use
//! only what is public: they learn about hidden state through a [`StateView`](crate::StateView).

pub mod accessors;
mod anchor_regions;
mod annotate_getters;
mod check_states;
mod delete_regions;
mod domain_remarks;
mod fact_checks;
mod fold_thread_numbers;
mod for_generic_passes;
mod hint_divisors;
mod initial_values;
mod lost_setters;
mod mistakes;
mod opt_in;
mod separate_calls;
mod teams;

use attributor_aa::{Options, Trust};
use attributor_core::{Facts, Settings};

pub use anchor_regions::AnchorRegions;
pub use annotate_getters::{AnnotateGetters, Linking};
pub use check_states::{AddStateTable, CheckStates, DeclareGetters};
pub use delete_regions::DeleteRegions;
pub use fact_checks::{CheckDomains, CountAccessorChecks};
pub use fold_thread_numbers::FoldThreadNumbers;
pub use for_generic_passes::{move_to_stack, variadic_brokers};
pub use hint_divisors::HintDivisors;
pub use initial_values::ReportInitialValues;
pub use mistakes::WarnOfMistakes;
pub use opt_in::ReportOptIns;
pub use separate_calls::SeparateCalls;

use crate::IcvSemantics;
pub use crate::engine::HIDDEN_STATE;

/// The group of the passes about parallel regions and execution domains.
pub const OPENMP: &str = "openmp";

/// The settings of `facts`, for a trial under `semantics` with the given `trust` in bodies.
fn trial_settings(facts: &Facts<'_>, semantics: IcvSemantics, trust: Trust) -> Settings {
    let mut options: Options = facts.setting();
    options.trust = trust;
    facts.settings().with(semantics).with(options)
}
