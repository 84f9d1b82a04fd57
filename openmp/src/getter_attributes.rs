//! Tells LLVM that the getters which are left only read the runtime's memory.
//!
//! A getter in a small function that a loop calls is out of reach here, but LLVM inlines that
//! function, and can then hoist the getter itself. This is sound for the state of a task, which only
//! calls change, and those are all taken to write the runtime's memory.
//!
//! `willreturn` is left out on purpose. With it LLVM deletes more regions, and it leaves their
//! `num_threads` clauses behind for the next region.

use attributor_core::{Journal, Location, Topic};
use attributor_ir::{AttrFlags, AttrPosition, Func, Inst, MemoryEffects, Module};

use crate::IcvSemantics;
use crate::icv::{Entry, Owner, Routine, TABLE, icv_states, is_for_gpu, routine};

const ANNOTATED: Topic = Topic::new("openmp", "getters-annotated");

const READS_RUNTIME: MemoryEffects = MemoryEffects::READ.intersection(MemoryEffects::INACCESSIBLE);

/// Marks the declaration of each getter that inlining may still bring into a loop.
pub fn annotate_getters(module: &mut Module, semantics: IcvSemantics, journal: &mut Journal) {
    // The runtime's memory must be out of the module's reach, and a device's runtime gets linked in.
    let may_hold_runtime = is_for_gpu(module) || icv_states(module, semantics).is_empty();
    // Under `strict` a first call does more than read.
    if may_hold_runtime || semantics == IcvSemantics::Strict {
        return;
    }
    for (getter, (caller, inst)) in getters_in_callees(module) {
        let describe = || {
            let name = module.function_name(getter);
            let what = "is declared to only read, so that LLVM can move it after inlining";
            (Location::new(module, caller, Some(inst)), format!("{name} {what}"))
        };
        if journal.permit(ANNOTATED, describe) {
            module.restrict_memory(getter, READS_RUNTIME);
            module.add_attributes(getter, AttrPosition::Function, AttrFlags::NO_UNWIND);
        }
    }
}

/// The getters without the attributes that a directly called function calls, each with one such call.
fn getters_in_callees(module: &Module) -> Vec<(Func, (Func, Inst))> {
    let is_candidate = |&func: &Func| {
        let function = module.function(func);
        let only_reads = match routine(module, func) {
            Some(Routine::Getter(icv, _)) => TABLE[icv].owner != Owner::Device,
            other => other == Some(Routine::Entry(Entry::InParallel)),
        };
        only_reads
            && function.parameters.is_empty()
            && module.attrs(function.attrs).memory().intersects(MemoryEffects::WRITE)
    };
    let getters: Vec<Func> = module.functions().filter(is_candidate).collect();
    let mut is_called = vec![false; module.function_count()];
    let mut getter_calls: Vec<(Func, (Func, Inst))> = Vec::new();
    for (func, body) in module.bodies().filter(|_| !getters.is_empty()) {
        for inst in body.insts() {
            let Some(callee) = body.call(inst).and_then(|call| module.callee(&call)) else {
                continue;
            };
            is_called[callee.index()] = true;
            getter_calls.extend(getters.contains(&callee).then_some((callee, (func, inst))));
        }
    }
    getter_calls.retain(|&(_, (caller, _))| is_called[caller.index()]);
    getter_calls.sort_unstable();
    getter_calls.dedup_by_key(|&mut (getter, _)| getter);
    getter_calls
}
