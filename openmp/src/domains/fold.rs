//! Replaces the thread number by 0 where only the primary thread runs.

use std::collections::BTreeSet;

use attributor_aa::{Analysis, may_rewrite};
use attributor_core::{Journal, Location, Position, Topic};
use attributor_ir::{CallGraph, Func, InstFlags, Operand, Patch, Type, Value};

use super::roles::{Role, Roles};
use super::{Domain, DomainCall, Domains};
use crate::Tracker;

const FOLDED: Topic = Topic::new("openmp", "thread-numbers-folded");

/// Adds the edits that replace the thread number by 0 in primary code, and says whether there are any.
///
/// `patches` must be sorted by function.
pub fn fold_thread_numbers(
    analysis: &Analysis<'_>,
    tracker: &Tracker<'_>,
    patches: &mut [Patch],
    journal: &mut Journal,
) -> bool {
    let (module, before) = (analysis.module(), journal.rewrites());
    let roles = Roles::new(module);
    let functions = deciding_functions(analysis.program().call_graph(), &roles);
    let domains = Domains::solve(analysis, tracker, roles, &functions);
    let gives_zero = |call: &&DomainCall| {
        (call.role, call.domain) == (Role::ThreadNumber, Domain::Primary)
            && may_rewrite(module, call.func)
    };
    for &DomainCall { func, inst, .. } in domains.calls.iter().filter(gives_zero) {
        let (Some(facts), Ok(index)) =
            (analysis.function(func), patches.binary_search_by_key(&func, Patch::func))
        else {
            continue;
        };
        let describe = || {
            (
                Location::new(module, func, Some(inst)),
                "only thread 0 runs this, so its number is 0".to_owned(),
            )
        };
        if facts.constant(facts.node(Value::Inst(inst))).is_none()
            && !facts.body().inst(inst).flags.contains(InstFlags::MUSTTAIL)
            && !analysis.feeds_constancy_test(Position::Floating(func, inst))
            && journal.permit(FOLDED, describe)
        {
            patches[index].replace(Value::Inst(inst), Operand::Int(Type::I32, 0));
            patches[index].discard(inst);
        }
    }
    journal.rewrites() > before
}

/// The functions that ask for the thread number, and the callers from which those inherit a domain.
fn deciding_functions(graph: &CallGraph, roles: &Roles<'_>) -> Vec<Func> {
    let callers = |func: Func| graph.callers(func).iter().map(|site| site.caller);
    let mut pending: Vec<Func> = roles.functions(Role::ThreadNumber).flat_map(callers).collect();
    let mut found = BTreeSet::new();
    while let Some(func) = pending.pop() {
        if found.insert(func) && !graph.has_unknown_callers(func) {
            pending.extend(callers(func));
        }
    }
    found.into_iter().collect()
}
