//! Keeps LLVM from deleting a parallel region that our edits have emptied.
//!
//! LLVM deletes a region whose body only reads and returns. It leaves the region's `num_threads` and
//! `proc_bind` for the next one, and the team is then never started. What our edits let LLVM prove
//! cannot be foreseen, so before any edit each body gets a side effect that emits no code.

use attributor_core::{Edits, Facts, Journal, Pass, Stage};
use attributor_ir::{
    AttrFlags, AttrPosition, Block, Func, Inst, MemoryEffects, Module, Opcode, Patch, Value,
};

use crate::IcvSemantics;
use crate::icv::{Entry, Routine, routine};

const ANCHOR: &str = "llvm.sideeffect";

/// Which argument of a fork is the region's body.
const BODY: usize = 2;

/// Anchors each region whose deletion by LLVM the program could notice.
///
/// Any pass can empty a region, so this one belongs to no group. It changes no behaviour, so it is
/// counted, but is no rewrite.
pub struct AnchorRegions;

impl Pass for AnchorRegions {
    fn name(&self) -> &'static str {
        "anchors"
    }

    fn groups(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn stage(&self) -> Stage {
        Stage::Prepare
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        // Without the flag, LLVM leaves regions alone.
        if !module.has_flag("openmp") || edits.journal().is_exhausted() {
            return;
        }
        let is_clause = |func: Func| module.name_starts_with(func, "__kmpc_push_");
        if facts.setting::<IcvSemantics>() == IcvSemantics::Strict
            || module.functions().any(is_clause)
        {
            let mut bodies = region_bodies(module);
            bodies.retain(|&func| needs_anchor(module, func));
            if !bodies.is_empty() {
                edits.edit_module(|module, journal| anchor(module, bodies, journal));
            }
        }
    }
}

fn anchor(module: &mut Module, bodies: Vec<Func>, journal: &mut Journal) {
    let Ok(anchor) = module.declare(ANCHOR, "void ()") else { return };
    let flags = AttrFlags::NO_FREE | AttrFlags::NO_SYNC | AttrFlags::NO_UNWIND;
    module.add_attributes(anchor, AttrPosition::Function, flags | AttrFlags::WILL_RETURN);
    module.restrict_memory(anchor, MemoryEffects::INACCESSIBLE);
    let mut patches: Vec<Patch> = Vec::new();
    for func in bodies {
        let Some(body) = module.function(func).body() else { continue };
        let is_code = |inst: &Inst| body.inst(*inst).opcode != Opcode::Alloca;
        let Some(first) = body.block_insts(Block::ENTRY).find(is_code) else { continue };
        let mut patch = Patch::new(func);
        patch.before(first).call(anchor, &[]);
        patches.push(patch);
    }
    journal.count("regions-anchored", patches.len() as u64);
    module.apply_all(patches);
}

/// Whether `inst` is the side effect that [`AnchorRegions`] adds.
pub(super) fn is_anchor(module: &Module, func: Func, inst: Inst) -> bool {
    let call = module.function(func).body().and_then(|body| body.call(inst));
    let callee = call.and_then(|call| module.callee(&call));
    callee.is_some_and(|callee| module.function_name(callee) == ANCHOR)
}

/// The functions that forks run, in order.
fn region_bodies(module: &Module) -> Vec<Func> {
    let is_fork = |func: &Func| {
        matches!(routine(module, *func), Some(Routine::Entry(Entry::Fork | Entry::ForkIf)))
    };
    let forks: Vec<Func> = module.functions().filter(is_fork).collect();
    let mut bodies: Vec<Func> = Vec::new();
    if forks.is_empty() {
        return bodies;
    }
    for (_, body) in module.bodies() {
        for call in body.insts().filter_map(|inst| body.call(inst)) {
            if module.callee(&call).is_some_and(|callee| forks.contains(&callee))
                && let Value::Const(address) = call.arguments[BODY]
                && let Some(global) = module.addressed_global(address)
            {
                bodies.extend(module.as_function(global));
            }
        }
    }
    bodies.sort_unstable();
    bodies.dedup();
    bodies
}

/// Whether the body `func` has no anchor, and its attributes allow for one.
fn needs_anchor(module: &Module, func: Func) -> bool {
    let function = module.function(func);
    let Some(body) = function.body() else { return false };
    module.is_editable(func)
        && module.attrs(function.attrs).granted_memory().contains(MemoryEffects::INACCESSIBLE)
        && !body.block_insts(Block::ENTRY).any(|inst| is_anchor(module, func, inst))
}
