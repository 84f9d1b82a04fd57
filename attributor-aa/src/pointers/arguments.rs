//! What each function does with its pointer parameters, before anything is known to be dead.

use attributor_core::{Bounded, Program};
use attributor_ir::{Func, MemoryEffects};
use cranelift_entity::PrimaryMap;

use super::uses::{Use, UseKind};
use crate::semantics::{Behaviour, Hazards, PointerUse};
use crate::summary::{self, CallBounds, PassedPointer, Summary, Termination};

/// What the body of each function may do with each parameter, through all its callees.
pub(super) struct ParameterUses(PrimaryMap<Func, Option<Behaviour>>);

impl ParameterUses {
    /// Solves all functions. `summaries` is by function index.
    pub(super) fn solve(program: &Program<'_>, summaries: &[Option<Summary>]) -> Self {
        let mut order: Vec<Func> = program.call_graph().bottom_up().to_vec();
        order.retain(|func| summaries[func.index()].is_some());
        Self(summary::solve(program, summaries, &order).into())
    }

    #[inline]
    pub(super) fn get(&self, func: Func, index: u32) -> PointerUse {
        self.0[func].as_ref().map_or(PointerUse::all(), |behaviour| behaviour.parameter(index))
    }
}

/// The summary of a function with these `uses`. It claims nothing about memory and hazards.
pub(super) fn summarise(uses: &[Use]) -> Summary {
    let own = Behaviour::without_uses(Hazards::all(), MemoryEffects::all());
    let bounds = CallBounds { allowed: Behaviour::worst(), is_caught: false, is_result_used: true };
    let mut summary = Summary::new(own, Termination::Unknown, 0);
    for found in uses {
        let based_on: u32 = found.origin.arguments;
        if based_on == 0 {
            continue;
        }
        if let UseKind::Argument { receiver: Some((callee, index)), .. } = found.kind {
            let memory = MemoryEffects::empty();
            let pointer = PassedPointer { index, based_on, memory, allowed: found.allowed };
            summary.add_call(Some(callee), bounds, &[pointer]);
        } else if found.allowed.contains(PointerUse::RETURN) {
            // Every result is taken to be used, and no caller traces it.
            summary.own.add_uses(based_on, PointerUse::all());
        } else {
            summary.own.add_uses(based_on, found.allowed);
        }
    }
    summary
}
