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

use super::solve::Solved;
use crate::Analysis;
use crate::semantics::Hazards;

/// By function index: whether the function never runs inside itself, and LLVM may be told so.
pub(super) fn find_non_recursive(analysis: &Analysis<'_>, solved: &Solved) -> Vec<bool> {
    let (module, graph) = (analysis.module(), analysis.program().call_graph());
    let (anchors, main) = (find_anchors(analysis), module.find_function("main"));
    let has_statics = has_shared_statics(module);
    let mut result = vec![false; module.function_count()];
    for func in module.functions() {
        let anchor = anchors[func.index()];
        let Some(behaviour) = solved.behaviours[func.index()] else {
            result[func.index()] = is_declared(module, func);
            continue;
        };
        let may_reenter = behaviour.hazards.contains(Hazards::CALLS_BACK)
            || (behaviour.hazards.contains(Hazards::RECURSES) && graph.is_recursive(func));
        // Without synchronisation, threads that met in a variable would race.
        let threads_may_meet = has_statics
            && behaviour.hazards.contains(Hazards::SYNCHRONISES)
            && anchor.is_none_or(|anchor| Some(anchor) != main);
        result[func.index()] =
            anchor == Some(func) || ((!may_reenter || anchor.is_some()) && !threads_may_meet);
    }
    result
}

fn is_declared(module: &Module, func: Func) -> bool {
    module.attrs(module.function(func).attrs).has(AttrFlags::NO_RECURSE)
}

/// By function index: the anchor that every way to the function passes through.
fn find_anchors(analysis: &Analysis<'_>) -> Vec<Option<Func>> {
    let (module, graph) = (analysis.module(), analysis.program().call_graph());
    let mut anchors: Vec<Option<Func>> = vec![None; module.function_count()];
    // Clang marks the outlined body of a region `norecurse`, and with `-g` also the function that this
    // calls, although a nested region enters both again.
    let mut is_called_back = vec![false; module.function_count()];
    for &func in graph.bottom_up().iter().rev() {
        let callers = graph.callers(func);
        is_called_back[func.index()] = graph.is_address_taken(func)
            || graph.is_recursive(func)
            || callers.iter().any(|site| site.is_callback() || is_called_back[site.caller.index()]);
        if is_called_back[func.index()] {
            continue;
        }
        let mut above = callers.iter().map(|site| anchors[site.caller.index()]);
        let shared = above.next().flatten().filter(|&first| {
            !graph.has_unknown_callers(func) && above.all(|other| other == Some(first))
        });
        anchors[func.index()] = shared.or(is_declared(module, func).then_some(func));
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
