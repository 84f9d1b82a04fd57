//! The rewrites that win back what the outlining of parallel regions costs.

mod barriers;
mod captures;
mod forks;
mod merge;
mod partitions;
mod reductions;
mod runtime_attributes;
pub mod slots;
pub mod static_loops;

use attributor_aa::passes::SeparateObjects;
use attributor_core::{Schedule, Turn};
use attributor_ir::{Func, Module};

pub use self::barriers::DeleteBarriers;
pub use self::captures::LoadCapturesOnce;
pub(crate) use self::merge::total_frame_size;
pub use self::partitions::RememberPartitions;
pub use self::reductions::FreeReductionVariables;
pub use self::runtime_attributes::AnnotateRuntime;
use crate::IcvSemantics;
pub use crate::icv::{PointerRole, pointer_roles};
use crate::icv::{follows_icvs, is_from_flang};

/// Adds the passes about regions. Each is of `Stage::Finish`, and sees the edits of those before it.
pub fn add_passes(schedule: &mut Schedule, turn: Turn) {
    add_memory_passes(schedule);
    // These find more once LLVM has inlined, so they wait for that if they can.
    if turn != Turn::BeforeInlining {
        add_team_passes(schedule);
    }
}

/// What lets LLVM keep a region's values in registers.
fn add_memory_passes(schedule: &mut Schedule) {
    schedule.add(AnnotateRuntime);
    schedule.add(FreeReductionVariables);
    schedule.add(LoadCapturesOnce);
    schedule.add(SeparateObjects { applies_to: takes_memory_facts });
}

/// What makes a team wait less, and ask the runtime less.
fn add_team_passes(schedule: &mut Schedule) {
    // The second finds the helpers that only called helpers.
    schedule.add(merge::InlineHelpers);
    schedule.add(merge::InlineHelpers);
    schedule.add(merge::MergeRegions);
    schedule.add(DeleteBarriers);
    schedule.add(RememberPartitions);
}

/// Whether `module` calls libomp for a construct, which is when those passes can have work.
pub fn has_constructs(module: &Module) -> bool {
    let is_entry = |func: Func| module.name_starts_with(func, "__kmpc_");
    module.functions().any(is_entry)
        && !module.is_for_gpu()
        && follows_icvs(module, IcvSemantics::Strict)
}

/// Whether LLVM is to be told more about the memory of the regions in `module`. It then loads a shared
/// variable early on threads that never use it, which ThreadSanitizer reports as a race.
fn takes_memory_facts(module: &Module) -> bool {
    let is_checked =
        |func: Func| module.has_keyword(module.function(func).attrs, "sanitize_thread");
    has_constructs(module) && !module.functions().any(is_checked)
}

/// Whether a call of the runtime that goes must leave a fence, for the reason that
/// [`SeparateCalls`](crate::passes::SeparateCalls) has.
fn has_tags_for_one_call(module: &Module) -> bool {
    is_from_flang(module)
}
