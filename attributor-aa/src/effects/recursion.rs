//! Which functions may be marked `norecurse`.
//!
//! A function never runs inside itself if nothing that it reaches is out of sight or leads back to it.
//! Nor does it if every way to it passes through one *anchor* that is declared `norecurse`. Callers
//! that are `norecurse` but differ are not enough: code out of sight can enter through the second
//! while the first waits.
//!
//! Being true is not enough. LLVM turns a static variable that only one `norecurse` function uses
//! into a local, even if several threads run that function and meet in the variable.

use attributor_ir::{AttrFlags, Func, GlobalKind, Module};
use cranelift_entity::{EntitySet, SecondaryMap};

use super::solve::Solved;
use crate::Analysis;
use crate::semantics::Hazards;

/// The functions that never run inside themselves, and of which LLVM may be told so.
pub(super) fn find_non_recursive(analysis: &Analysis<'_>, solved: &Solved) -> EntitySet<Func> {
    let (module, graph) = (analysis.module(), analysis.program().call_graph());
    let anchors = find_anchors(analysis);
    let main = module.find_function("main");
    let has_statics = has_shared_statics(module);
    let mut non_recursive: EntitySet<Func> = EntitySet::with_capacity(module.function_count());
    for func in module.functions() {
        let anchor = anchors[func];
        let Some(behaviour) = solved.behaviours[func.index()] else {
            if is_declared(module, func) {
                non_recursive.insert(func);
            }
            continue;
        };
        let may_reenter = behaviour.hazards.contains(Hazards::CALLS_BACK)
            || (behaviour.hazards.contains(Hazards::RECURSES) && graph.is_recursive(func));
        // Without synchronisation, threads that met in a variable would race.
        let threads_may_meet = has_statics
            && behaviour.hazards.contains(Hazards::SYNCHRONISES)
            && anchor.is_none_or(|anchor| Some(anchor) != main);
        if anchor == Some(func) || ((!may_reenter || anchor.is_some()) && !threads_may_meet) {
            non_recursive.insert(func);
        }
    }
    non_recursive
}

fn is_declared(module: &Module, func: Func) -> bool {
    module.attrs(module.function(func).attrs).has(AttrFlags::NO_RECURSE)
}

/// For each function, the anchor that every way to it passes through.
fn find_anchors(analysis: &Analysis<'_>) -> SecondaryMap<Func, Option<Func>> {
    let (module, graph) = (analysis.module(), analysis.program().call_graph());
    let count = module.function_count();
    let mut anchors: SecondaryMap<Func, Option<Func>> = SecondaryMap::with_capacity(count);
    // Clang marks the outlined body of a region `norecurse`, and with `-g` also the function that this
    // calls, although a nested region enters both again.
    let mut called_back: EntitySet<Func> = EntitySet::with_capacity(count);
    for &func in graph.bottom_up().iter().rev() {
        let callers = graph.callers(func);
        if graph.is_address_taken(func)
            || module.has_hidden_uses(module.function(func).global)
            || graph.is_recursive(func)
            || callers.iter().any(|site| site.is_callback() || called_back.contains(site.caller))
        {
            called_back.insert(func);
            continue;
        }
        if !graph.has_unknown_callers(func)
            && let Some(shared) = callers.first().and_then(|site| anchors[site.caller])
            && callers.iter().all(|site| anchors[site.caller] == Some(shared))
        {
            anchors[func] = Some(shared);
        } else if is_declared(module, func) {
            anchors[func] = Some(func);
        }
    }
    anchors
}

/// Whether the module has a variable that threads share and that LLVM could make a local. Inlining and
/// constant propagation can bring its uses into any function.
fn has_shared_statics(module: &Module) -> bool {
    module.globals().map(|global| module.global(global)).any(|data| {
        matches!(&data.kind, GlobalKind::Variable(variable) if !variable.is_constant)
            && data.linkage.is_local()
            && !data.thread_local
    })
}
