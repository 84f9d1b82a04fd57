//! Replaces the thread number by 0 where only the primary thread runs.

use std::collections::BTreeSet;

use attributor_aa::{Analysis, may_rewrite};
use attributor_core::{Claims, Edits, Facts, Pass, Position, Round, Subject, Topic};
use attributor_ir::{CallGraph, Func, InstFlags, Operand, Type, Value};

use super::OPENMP;
use crate::StateView;
use crate::domains::{Domain, DomainCall, Domains, Role, Roles};

const FOLDED: Topic = Topic::new("openmp", "thread-numbers-folded");

/// Folds `omp_get_thread_num()` by the execution domain of its block.
pub struct FoldThreadNumbers;

impl Pass for FoldThreadNumbers {
    fn name(&self) -> &'static str {
        "thread-numbers"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![OPENMP]
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        if StateView::all(facts).next().is_none() || facts.round() == Round::Last {
            return;
        }
        let module = facts.module();
        let analysis = Analysis::of(facts);
        let roles = Roles::new(module);
        let functions = deciding_functions(facts.program().call_graph(), &roles);
        let domains = Domains::solve(facts, roles, &functions);
        for &DomainCall { func, inst, role, domain } in &domains.calls {
            let Some(values) = analysis.function(func) else { continue };
            let at = Position::Floating(func, inst);
            let why = || "only thread 0 runs this, so its number is 0".to_owned();
            if (role, domain) == (Role::ThreadNumber, Domain::Primary)
                && may_rewrite(module, func)
                && values.constant(values.node(Value::Inst(inst))).is_none()
                && !values.body().inst(inst).flags.contains(InstFlags::MUSTTAIL)
                && !analysis.feeds_constancy_test(at)
                && let Some(mut rewrite) = edits.rewrite(FOLDED, at, why)
            {
                rewrite.body(func).replace(Value::Inst(inst), Operand::Int(Type::I32, 0));
                rewrite.body(func).discard(inst);
                edits.repeat_round();
            }
        }
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        if let Subject::Block(func, block) = subject {
            claims.threads = match facts.get::<Domains>().of(func, block) {
                Domain::Primary => Some("primary"),
                Domain::One => Some("one"),
                Domain::Unreached | Domain::Any => None,
            };
        }
    }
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
