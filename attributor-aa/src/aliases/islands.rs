//! The functions that the solve can leave out. In a C++ module they are most of them.
//!
//! An *island* follows no call and is followed by none, and names no memory that other code could not
//! reach anyway. So it is to the rest of the module what a function of another file is. It has no loop
//! and starts no callback, so no pass asks about it; if one does, all its pointers are unknown.

use attributor_core::Program;
use attributor_ir::{Body, Func, GlobalKind, Module};

use super::calls::{CallKind, calls_outside_allocator};
use crate::Trust;

pub(super) fn is_island(program: &Program<'_>, func: Func, body: &Body) -> bool {
    let (module, graph): (&Module, _) = (program.module(), program.call_graph());
    // Scopes need a list of all calls of allocators.
    let is_plain = |&inst| {
        body.call(inst).is_some_and(|call| match CallKind::of(program, func, inst, &call) {
            CallKind::Memory(_) | CallKind::Release => true,
            CallKind::Unknown => !calls_outside_allocator(module, &call),
            CallKind::Allocation | CallKind::AllocationThroughPointer | CallKind::Followed(_) => {
                false
            }
        })
    };
    let names_only_exposed = || {
        let mut is_exposed = true;
        module.visit_named(func, &mut |global| {
            if let GlobalKind::Variable(variable) = &module.global(global).kind {
                is_exposed &= variable.is_constant && module.is_visible_outside(global);
            }
        });
        is_exposed
    };
    !Trust::ExactBodies.believes(module, func)
        && graph.has_unknown_callers(func)
        && !body.control_flow().cfg.has_cycle()
        && !graph.callers(func).iter().chain(graph.calls(func)).any(|site| site.is_callback())
        && module.calls_in(func).iter().all(is_plain)
        && names_only_exposed()
}
