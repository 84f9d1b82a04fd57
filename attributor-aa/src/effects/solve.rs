//! The behaviour of each function, through all its callees.
//!
//! Behaviours start at "does nothing" and only grow. That is sound round a cycle for everything that
//! some instruction must do in the end. It is not for termination, so one function of every cycle is
//! marked before solving, and the mark spreads like any other hazard.

use attributor_core::{Attribute, Bounded, Position, Query, Solver};
use attributor_ir::{Call, Func, Inst};

use super::behaviour::{Behaviour, Hazards};
use super::scan::{Assumptions, Scan};
use super::{believed_facts, declared, followed_callee};
use crate::Analysis;
use crate::per_function::map_functions;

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
            .unwrap_or_else(|| declared::of_function(analysis.module(), func))
    }

    pub(super) fn of_call(
        &self,
        analysis: &Analysis<'_>,
        caller: Func,
        call: &Call<'_>,
    ) -> Behaviour {
        let declared = declared::of_call(analysis.module(), call);
        let callee = followed_callee(analysis, caller, call);
        callee.map_or(declared, |callee| self.of_function(analysis, callee).limited_to(&declared))
    }
}

/// Solves every function.
pub(super) fn everything(analysis: &Analysis<'_>) -> Solved {
    let scans = map_functions(analysis.program(), |(), func| {
        Some(Scan::new(believed_facts(analysis, func)?, None))
    });
    let callees = |func: Func| Some(scans[func.index()].as_ref()?.callees());
    let postorder = postorder(scans.len(), analysis.module().functions(), callees);
    solve(analysis, scans, postorder)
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
    let mut scans: Vec<Option<Scan>> = std::iter::repeat_with(|| None).take(count).collect();
    // A pad that only harmless calls lead to is dead, so a scan needs to know this of the callees.
    let mut never_unwinds = vec![false; count];
    for facts in postorder.iter().filter_map(|&func| believed_facts(analysis, func)) {
        let is_quiet = |callee: Func| never_unwinds[callee.index()];
        let is_harmless = &|inst| harmless(facts.func, inst);
        let scan = Scan::new(facts, Some(Assumptions { is_harmless, never_unwinds: &is_quiet }));
        let guess = |callee| if is_quiet(callee) { Behaviour::best() } else { Behaviour::worst() };
        let unwinds = scan.with_callees(guess).hazards.contains(Hazards::UNWINDS);
        never_unwinds[facts.func.index()] = !unwinds;
        scans[facts.func.index()] = Some(scan);
    }
    solve(analysis, scans, postorder)
}

/// The functions that have `callees` and that `roots` reach, in depth-first postorder.
fn postorder<I: Iterator<Item = Func>>(
    count: usize,
    roots: impl Iterator<Item = Func>,
    callees: impl Fn(Func) -> Option<I>,
) -> Vec<Func> {
    let (mut order, mut stack) = (Vec::new(), Vec::<(Func, I)>::new());
    let mut is_seen = vec![false; count];
    let mut enter = |func: Func| {
        let is_new = !std::mem::replace(&mut is_seen[func.index()], true);
        is_new.then(|| Some((func, callees(func)?))).flatten()
    };
    for root in roots {
        stack.extend(enter(root));
        while let Some((func, rest)) = stack.last_mut() {
            match rest.next() {
                Some(callee) => stack.extend(enter(callee)),
                None => {
                    order.push(*func);
                    stack.pop();
                }
            }
        }
    }
    order
}

fn solve(analysis: &Analysis<'_>, mut scans: Vec<Option<Scan>>, postorder: Vec<Func>) -> Solved {
    // Every cycle has a call that goes against the order.
    let mut is_ahead: Vec<bool> = scans.iter().map(Option::is_some).collect();
    for func in &postorder {
        if let Some(scan) = &mut scans[func.index()]
            && scan.callees().any(|callee| is_ahead[callee.index()])
        {
            scan.own.hazards |= Hazards::RECURSES | Hazards::DIVERGES;
        }
        is_ahead[func.index()] = false;
    }
    let mut attribute = BehaviourAttribute(&scans);
    let mut solver = Solver::new(analysis.program());
    let key = solver.add(&mut attribute);
    postorder.iter().for_each(|&func| solver.seed(key, Position::Function(func)));
    let solution = solver.solve();
    let mut behaviours = vec![None; scans.len()];
    for &func in &postorder {
        let declared = declared::of_function(analysis.module(), func);
        let solved = solution.get(key, Position::Function(func));
        behaviours[func.index()] =
            solved.map(|behaviour| behaviour.keeping_prefetches().limited_to(&declared));
    }
    Solved { behaviours, postorder }
}

struct BehaviourAttribute<'a>(&'a [Option<Scan>]);

impl Attribute for BehaviourAttribute<'_> {
    type State = Behaviour;

    fn update(&mut self, position: Position, query: &mut Query<'_, Behaviour>) -> Behaviour {
        let Some(scan) = position.function().and_then(|func| self.0[func.index()].as_ref()) else {
            return Behaviour::worst();
        };
        query.spend(scan.callees().len() as u64);
        scan.with_callees(|callee| *query.own(Position::Function(callee)))
    }
}
