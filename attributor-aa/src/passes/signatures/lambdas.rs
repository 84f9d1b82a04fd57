//! Gives private copies to the lambdas of templates and inline functions whose loops LLVM will not
//! inline. Those are ODR functions, and only a copy can have its signature changed.

use attributor_core::{Edits, Facts, Pass, Stage};
use attributor_ir::{AttrFlags, Func, Module};
use cranelift_entity::EntitySet;

use super::{SIGNATURES, has_loop};
use crate::may_rewrite;
use crate::passes::private_copies::{CopyPlan, is_odr, size};

/// LLVM's inliner leaves a function alone that has about this many instructions.
const LARGE: usize = 200;

pub(super) struct CopyLambdas;

impl Pass for CopyLambdas {
    fn name(&self) -> &'static str {
        "lambda-copies"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![SIGNATURES]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (program, module) = (facts.program(), facts.module());
        let graph = program.call_graph();
        // The loops, and the functions that hand a closure on to one.
        let mut leads_to_loop: EntitySet<Func> = EntitySet::new();
        let mut pending: Vec<Func> = Vec::new();
        for &func in graph.bottom_up().iter().filter(|&&it| has_closure(module, it)) {
            if has_loop(program, func)
                || graph.direct_calls(func).any(|it| leads_to_loop.contains(it.callee))
            {
                leads_to_loop.insert(func);
                let stays_a_call: bool =
                    module.attrs(module.function(func).attrs).has(AttrFlags::NO_INLINE)
                        || size(module, func) > LARGE;
                pending.extend(stays_a_call.then_some(func));
            }
        }
        let mut calls = Vec::new();
        while let Some(func) = pending.pop() {
            if leads_to_loop.remove(func) {
                let sites =
                    graph.direct_callers(func).filter(|site| may_rewrite(module, site.caller));
                calls.extend(sites.map(|site| (site.caller, site.inst, func)));
                pending.extend(graph.direct_callers(func).map(|site| site.caller));
                pending.extend(graph.direct_calls(func).map(|site| site.callee));
            }
        }
        if !calls.is_empty() {
            edits.edit_module(|module, journal| CopyPlan(calls).apply(module, journal));
        }
    }
}

/// Whether `func` can be copied, and is a lambda's call operator or a template for a lambda's type.
/// Such a type is mangled as `Ul`, its parameters, and `E_` or `E` and a number.
fn has_closure(module: &Module, func: Func) -> bool {
    is_odr(module, func)
        && module.function_name(func).split_once("Ul").is_some_and(|(_, rest)| rest.contains('_'))
        && module.can_copy(func)
}
