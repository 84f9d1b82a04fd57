//! Which functions the passes about aliases work on.

use attributor_core::Program;
use attributor_ir::{Func, IntrinsicKind, Loops};
use cranelift_entity::EntitySet;

use crate::may_rewrite;

/// The callbacks of brokers that wait, and the functions that only one call in such a body calls.
/// With `-g`, clang puts a region's code into one of the latter.
pub fn callback_bodies(program: &Program<'_>) -> EntitySet<Func> {
    let (module, graph) = (program.module(), program.call_graph());
    let mut bodies: EntitySet<Func> = EntitySet::new();
    for &func in graph.bottom_up().iter().rev() {
        let is_waited_for =
            graph.callers(func).iter().any(|&site| site.is_callback() && program.waits_for(site));
        let is_part = matches!(graph.callers(func), [only] if bodies.contains(only.caller));
        if (is_waited_for || is_part)
            && !graph.has_unknown_callers(func)
            && may_rewrite(module, func)
        {
            bodies.insert(func);
        }
    }
    bodies
}

/// Whether LLVM may be told more about the memory of `func`. A test for constants would show it.
pub fn may_describe_memory(program: &Program<'_>, func: Func) -> bool {
    let module = program.module();
    let is_test = |callee: Func| {
        module.intrinsic(callee).is_some_and(|it| it.kind == IntrinsicKind::ConstancyTest)
    };
    may_rewrite(module, func)
        && !program.call_graph().calls(func).iter().any(|it| is_test(it.callee))
}

/// The loops of `func`, if it has a body.
pub fn loops_of(program: &Program<'_>, func: Func) -> Option<Loops> {
    let (body, flow) = program.body(func)?;
    Some(Loops::new(body, &flow.cfg, &flow.dominators))
}
