//! The pointer parameters for which no global's name may stand.
//!
//! An access through the name is not based on the parameter. That breaks `noalias`, and a
//! `memory(...)` that allows more through arguments than elsewhere. Either may stand on the function,
//! on a call of it, or on the broker that calls it back.

use attributor_core::Program;
use attributor_ir::{AttrFlags, AttrSet, Func, MemoryEffects};

use super::MAX_PARAMETERS;

/// The indices of those of `func`, in order.
pub(super) fn anonymous_parameters(program: &Program<'_>, func: Func) -> Vec<u16> {
    let module = program.module();
    let graph = program.call_graph();
    let function = module.function(func);
    let parameters = (0..MAX_PARAMETERS as u16).zip(&function.parameters);
    let mut pointers: Vec<(u16, bool)> = parameters
        .filter(|(_, parameter)| module.is_pointer(parameter.ty))
        .map(|(index, parameter)| (index, module.attrs(parameter.attrs).has(AttrFlags::NO_ALIAS)))
        .collect();
    if pointers.is_empty() {
        return Vec::new();
    }
    let mut are_all = favours_arguments(module.attrs(function.attrs));
    for &site in graph.callers(func) {
        let Some(call) = module.function(site.caller).body().and_then(|body| body.call(site.inst))
        else {
            continue;
        };
        let broker = site.is_callback().then(|| module.callee(&call)).flatten();
        are_all |= favours_arguments(module.attrs(call.function_attrs))
            || broker.is_some_and(|it| favours_arguments(module.attrs(module.function(it).attrs)));
        let is_unaliased =
            |index: usize| module.argument_flags(&call, index).contains(AttrFlags::NO_ALIAS);
        if broker.is_some()
            || call.argument_attrs.iter().any(|&attrs| module.attrs(attrs).has(AttrFlags::NO_ALIAS))
        {
            for (index, is_anonymous) in &mut pointers {
                *is_anonymous |=
                    graph.argument(module, site, usize::from(*index)).is_some_and(is_unaliased);
            }
        }
    }
    let anonymous = pointers.into_iter().filter(|&(_, is_anonymous)| are_all || is_anonymous);
    anonymous.map(|(index, _)| index).collect()
}

/// Whether `attrs` may allow an access through an argument without granting it through a name.
fn favours_arguments(attrs: &AttrSet) -> bool {
    [MemoryEffects::READ, MemoryEffects::WRITE].into_iter().any(|kind| {
        attrs.memory().contains(kind & MemoryEffects::ARGUMENT)
            && !attrs.granted_memory().contains(kind & MemoryEffects::OTHER)
    })
}
