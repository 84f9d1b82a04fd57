//! Keeps inlined Fortran calls apart where only a getter or a setter did.
//!
//! Flang's type tags say that two dummy arguments differ, which is true of one call. They stay when
//! LLVM inlines it, and then let it reorder the accesses of `f(a, b)` and `f(b, a)`. An opaque call
//! between the two prevents that. So before any edit, such a call gets a fence that emits no code.

use attributor_core::{Edits, Facts, Pass, Stage};
use attributor_ir::{Block, Body, CallGraph, Func, Inst, Module, Opcode, Patch};
use cranelift_entity::EntitySet;

use crate::icv::{Routine, is_from_flang, routine};

/// Adds the fences. Like [`AnchorRegions`](super::AnchorRegions), it is in no group and is no rewrite.
pub struct SeparateCalls;

impl Pass for SeparateCalls {
    fn name(&self) -> &'static str {
        "fences"
    }

    fn groups(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn stage(&self) -> Stage {
        Stage::Prepare
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        if !is_from_flang(module) || edits.journal().is_exhausted() {
            return;
        }
        let graph = facts.program().call_graph();
        let accessors: EntitySet<Func> = accessors_and_wrappers(module, graph);
        let mut patches: Vec<Patch> = Vec::new();
        for (func, body) in module.bodies().filter(|&(func, _)| accessors.contains(func)) {
            let mut places: Vec<Inst> = Vec::new();
            if graph.direct_calls(func).any(|call| has_tagged_pair(module, call.callee)) {
                let calls = graph.direct_calls(func).filter(|it| accessors.contains(it.callee));
                places.extend(calls.map(|call| call.inst));
            }
            // Its own calls keep its copies apart. One fence at the start leaves its loops alone.
            if has_tagged_pair(module, func) && graph.direct_callers(func).next().is_some() {
                let is_code = |inst: &Inst| body.inst(*inst).opcode != Opcode::Alloca;
                places.extend(body.block_insts(Block::ENTRY).find(is_code));
            }
            places.retain(|&inst| !has_fence(module, body, inst));
            if !places.is_empty() && module.is_editable(func) {
                let mut patch = Patch::new(func);
                places.iter().for_each(|&inst| patch.before(inst).compiler_fence());
                patches.push(patch);
            }
        }
        if !patches.is_empty() {
            edits.edit_module(|module, journal| {
                journal.count("functions-fenced", patches.len() as u64);
                module.apply_all(patches);
            });
        }
    }
}

/// The getters and setters, and all functions that call one.
fn accessors_and_wrappers(module: &Module, graph: &CallGraph) -> EntitySet<Func> {
    let is_accessor = |&func: &Func| {
        matches!(routine(module, func), Some(Routine::Getter(..) | Routine::Setter(..)))
            && module.name_starts_with(func, "omp_")
    };
    let mut found: EntitySet<Func> = EntitySet::new();
    let mut pending: Vec<Func> = module.functions().filter(is_accessor).collect();
    while let Some(func) = pending.pop() {
        if found.insert(func) {
            pending.extend(graph.direct_callers(func).map(|call| call.caller));
        }
    }
    found
}

/// Whether `func` is defined here, with two dummy arguments that a caller could swap.
fn has_tagged_pair(module: &Module, func: Func) -> bool {
    let function = module.function(func);
    let mut pointers = function.parameters.iter().filter(|it| module.is_pointer(it.ty));
    function.body().is_some() && pointers.nth(1).is_some()
}

/// Whether an earlier run has been here.
fn has_fence(module: &Module, body: &Body, inst: Inst) -> bool {
    let near = body.insts_before(inst).next_back().into_iter().chain([inst]);
    near.map(|it| body.inst(it)).any(|data| module.is_compiler_fence(data))
}
