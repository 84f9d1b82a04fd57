//! The behaviour of each function's live code, through all its callees.
//!
//! The solve is optimistic, which proves no termination. So one function of every cycle is marked
//! before it, and the mark spreads like any other hazard.

use attributor_core::Bounded;
use attributor_ir::{Call, Func, Inst};
use cranelift_entity::EntitySet;

use super::scan::{self, Assumptions};
use super::{believed_facts, followed_callee};
use crate::Analysis;
use crate::per_function::map_functions;
use crate::semantics::{Behaviour, Hazards};
use crate::summary::{self, Summary};

/// The behaviours of some functions.
pub(super) struct Solved {
    /// By function index; `None` where no body was looked at.
    pub(super) behaviours: Vec<Option<Behaviour>>,
    /// The functions that were looked at, callees first except round a cycle.
    pub(super) postorder: Vec<Func>,
}

impl Solved {
    pub(super) fn of_function(&self, analysis: &Analysis<'_>, func: Func) -> Behaviour {
        self.behaviours[func.index()]
            .unwrap_or_else(|| Behaviour::declared_by_function(analysis.module(), func))
    }

    pub(super) fn of_call(
        &self,
        analysis: &Analysis<'_>,
        caller: Func,
        call: &Call<'_>,
    ) -> Behaviour {
        let declared = Behaviour::declared_by_call(analysis.module(), call);
        let callee = followed_callee(analysis, caller, call);
        callee.map_or(declared, |callee| self.of_function(analysis, callee).limited_to(&declared))
    }
}

/// Solves every function.
pub(super) fn everything(analysis: &Analysis<'_>) -> Solved {
    let summaries = map_functions(analysis.program(), |(), func| {
        Some(scan::summarise(believed_facts(analysis, func)?, None))
    });
    let callees = |func: Func| Some(summaries[func.index()].as_ref()?.callees());
    let postorder = postorder(summaries.len(), analysis.module().functions(), callees);
    solve(analysis, summaries, postorder)
}

/// Solves what `roots` reach without the `harmless` calls.
pub(super) fn reached_from(
    analysis: &Analysis<'_>,
    roots: &[Func],
    harmless: &dyn Fn(Func, Inst) -> bool,
) -> Solved {
    let count = analysis.module().function_count();
    let callees = |func: Func| {
        let facts = believed_facts(analysis, func)?;
        let calls = analysis.program().call_graph().calls(func).iter().map(|site| site.inst);
        let made = calls.filter(move |&inst| facts.is_live(inst) && !harmless(func, inst));
        Some(made.filter_map(move |inst| followed_callee(analysis, func, &facts.body.call(inst)?)))
    };
    let postorder = postorder(count, roots.iter().copied(), callees);
    let mut summaries: Vec<Option<Summary>> = std::iter::repeat_with(|| None).take(count).collect();
    // A pad that only harmless calls lead to is dead, so a scan needs to know this of the callees.
    let mut never_unwinding: EntitySet<Func> = EntitySet::with_capacity(count);
    for facts in postorder.iter().filter_map(|&func| believed_facts(analysis, func)) {
        let is_quiet = |callee: Func| never_unwinding.contains(callee);
        let is_harmless = &|inst| harmless(facts.func, inst);
        let summary =
            scan::summarise(facts, Some(Assumptions { is_harmless, never_unwinds: &is_quiet }));
        let guess = |callee| if is_quiet(callee) { Behaviour::best() } else { Behaviour::worst() };
        if !summary.with_callees(guess).hazards.contains(Hazards::UNWINDS) {
            never_unwinding.insert(facts.func);
        }
        summaries[facts.func.index()] = Some(summary);
    }
    solve(analysis, summaries, postorder)
}

/// The functions that have `callees` and that `roots` reach, in depth-first postorder.
fn postorder<I: Iterator<Item = Func>>(
    count: usize,
    roots: impl Iterator<Item = Func>,
    callees: impl Fn(Func) -> Option<I>,
) -> Vec<Func> {
    let mut order: Vec<Func> = Vec::new();
    let mut stack: Vec<(Func, I)> = Vec::new();
    let mut seen: EntitySet<Func> = EntitySet::with_capacity(count);
    let mut enter = |stack: &mut Vec<(Func, I)>, func: Func| {
        if seen.insert(func)
            && let Some(rest) = callees(func)
        {
            stack.push((func, rest));
        }
    };
    for root in roots {
        enter(&mut stack, root);
        while let Some((func, rest)) = stack.last_mut() {
            match rest.next() {
                Some(callee) => enter(&mut stack, callee),
                None => {
                    order.push(*func);
                    stack.pop();
                }
            }
        }
    }
    order
}

fn solve(
    analysis: &Analysis<'_>,
    mut summaries: Vec<Option<Summary>>,
    postorder: Vec<Func>,
) -> Solved {
    mark_cycles(&mut summaries, &postorder);
    let mut behaviours = summary::solve(analysis.program(), &summaries, &postorder);
    for &func in &postorder {
        if let Some(behaviour) = &mut behaviours[func.index()] {
            let declared = Behaviour::declared_by_function(analysis.module(), func);
            *behaviour = behaviour.keeping_prefetches().limited_to(&declared);
        }
    }
    Solved { behaviours, postorder }
}

/// Marks each function with a call that goes against the order. Every cycle has one.
fn mark_cycles(summaries: &mut [Option<Summary>], postorder: &[Func]) {
    let mut ahead: EntitySet<Func> = EntitySet::with_capacity(summaries.len());
    ahead.extend(postorder.iter().copied());
    for &func in postorder {
        if let Some(summary) = &mut summaries[func.index()]
            && summary.callees().any(|callee| ahead.contains(callee))
        {
            summary.own.hazards |= Hazards::RECURSES | Hazards::DIVERGES;
        }
        ahead.remove(func);
    }
}
