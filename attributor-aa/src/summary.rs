//! The behaviour of each function through all its callees: the one solve for what a callee does.
//!
//! A [`Summary`] holds what a function's own instructions do, and the calls that it makes. The solve
//! runs twice in a round. `pointers` runs it before liveness, on the uses of pointers alone, to decide
//! which memory the value graph can follow. `effects` runs it on the live code, with memory and
//! hazards, for the attributes.
//!
//! Behaviours start at "does nothing" and only grow, so the solve ends. Optimism round a cycle is
//! sound for everything that some instruction must do in the end: a pointer that is only handed round
//! is never used. It is not sound for termination, so a summary in a cycle must already have the
//! hazard [`Hazards::DIVERGES`].

use std::ops::Range;

use attributor_core::{Attribute, Bounded, Position, Program, Query, Solver};
use attributor_ir::{Func, MemoryEffects};

use crate::semantics::{Behaviour, Hazards, PointerUse};

/// Where a pointer of unknown origin may point. It may be an escaped copy of a parameter.
pub(crate) const ADDRESSABLE: MemoryEffects = MemoryEffects::ARGUMENT.union(MemoryEffects::OTHER);

/// Whether all loops of a function end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Termination {
    Certain,
    /// They do unless they interact with the environment, because they must make progress.
    UnlessInteracting,
    Unknown,
}

/// A call, apart from its callee and its arguments.
#[derive(Clone, Copy)]
pub(crate) struct CallBounds {
    /// What its attributes allow.
    pub(crate) allowed: Behaviour,
    /// Whether every exception from it stops at its landing pad.
    pub(crate) is_caught: bool,
    pub(crate) is_result_used: bool,
}

/// A pointer that a call passes.
#[derive(Clone, Copy)]
pub(crate) struct PassedPointer {
    /// The callee's parameter that gets it.
    pub(crate) index: u32,
    /// The caller's parameters that it may be based on.
    pub(crate) based_on: u32,
    /// What an access through it may be, as the caller's callers see it.
    pub(crate) memory: MemoryEffects,
    /// What its attributes allow.
    pub(crate) allowed: PointerUse,
}

/// A call whose callee's body says what it does.
struct FollowedCall {
    callee: Func,
    bounds: CallBounds,
    /// In [`Summary::pointers`].
    pointers: Range<u32>,
}

/// What one function does, with the behaviours of its followed callees left open.
pub(crate) struct Summary {
    /// All but the followed calls and the loops.
    pub(crate) own: Behaviour,
    loops: Termination,
    calls: Vec<FollowedCall>,
    pointers: Vec<PassedPointer>,
}

impl Summary {
    /// A summary with room for `call_count` followed calls.
    pub(crate) fn new(own: Behaviour, loops: Termination, call_count: usize) -> Self {
        let calls: Vec<FollowedCall> = Vec::with_capacity(call_count);
        Self { own, loops, calls, pointers: Vec::with_capacity(2 * call_count) }
    }

    /// Adds a call that does what the body of `callee` does. Without one, it does all that it may.
    pub(crate) fn add_call(
        &mut self,
        callee: Option<Func>,
        bounds: CallBounds,
        pointers: &[PassedPointer],
    ) {
        let Some(callee) = callee else {
            return include_call(&mut self.own, &bounds, pointers, &bounds.allowed);
        };
        let start = self.pointers.len() as u32;
        self.pointers.extend_from_slice(pointers);
        let pointers: Range<u32> = start..self.pointers.len() as u32;
        self.calls.push(FollowedCall { callee, bounds, pointers });
    }

    /// The callee of each followed call.
    pub(crate) fn callees(&self) -> impl ExactSizeIterator<Item = Func> {
        self.calls.iter().map(|call| call.callee)
    }

    /// The behaviour of the function, given that of its callees.
    pub(crate) fn with_callees(
        &self,
        mut behaviour_of: impl FnMut(Func) -> Behaviour,
    ) -> Behaviour {
        let mut total: Behaviour = self.own;
        for call in &self.calls {
            let pointers = &self.pointers[call.pointers.start as usize..call.pointers.end as usize];
            include_call(&mut total, &call.bounds, pointers, &behaviour_of(call.callee));
        }
        let may_spin: bool = match self.loops {
            Termination::Certain => false,
            Termination::UnlessInteracting => {
                total.hazards.intersects(Hazards::INTERACTS | Hazards::SYNCHRONISES)
            }
            Termination::Unknown => true,
        };
        if may_spin {
            total.hazards |= Hazards::DIVERGES;
        }
        total
    }
}

/// Adds to the behaviour of `caller` a call of a function that behaves as `callee`.
fn include_call(
    caller: &mut Behaviour,
    bounds: &CallBounds,
    pointers: &[PassedPointer],
    callee: &Behaviour,
) {
    let callee: Behaviour = callee.limited_to(&bounds.allowed);
    caller.hazards |=
        if bounds.is_caught { callee.hazards - Hazards::UNWINDS } else { callee.hazards };
    caller.memory |= callee.memory - MemoryEffects::ARGUMENT;
    // What is other memory to the callee may be what a parameter of the caller points to.
    for kind in [MemoryEffects::READ, MemoryEffects::WRITE] {
        if callee.memory.intersects(kind & MemoryEffects::OTHER) {
            caller.memory |= kind & ADDRESSABLE;
        }
    }
    for pointer in pointers {
        let mut uses: PointerUse = callee.parameter(pointer.index) & pointer.allowed;
        caller.memory |= uses.accesses() & pointer.memory;
        // The result of a call has an unknown origin.
        if uses.contains(PointerUse::RETURN) && bounds.is_result_used {
            uses |= PointerUse::ESCAPE;
        }
        caller.add_uses(pointer.based_on, uses - PointerUse::RETURN);
    }
}

/// The behaviours of the functions in `order`, which is fastest with callees first. Both tables are
/// by function index, and a function without a summary may do anything.
pub(crate) fn solve(
    program: &Program<'_>,
    summaries: &[Option<Summary>],
    order: &[Func],
) -> Vec<Option<Behaviour>> {
    let mut attribute = BehaviourAttribute(summaries);
    let mut solver = Solver::new(program);
    let key = solver.add(&mut attribute);
    for &func in order {
        solver.seed(key, Position::Function(func));
    }
    let solution = solver.solve();
    let mut behaviours: Vec<Option<Behaviour>> = vec![None; summaries.len()];
    for &func in order {
        behaviours[func.index()] = solution.get(key, Position::Function(func)).copied();
    }
    behaviours
}

struct BehaviourAttribute<'a>(&'a [Option<Summary>]);

impl Attribute for BehaviourAttribute<'_> {
    type State = Behaviour;

    fn update(&mut self, position: Position, query: &mut Query<'_, Behaviour>) -> Behaviour {
        let Some(summary) = position.function().and_then(|func| self.0[func.index()].as_ref())
        else {
            return Behaviour::worst();
        };
        query.spend(summary.callees().len() as u64);
        summary.with_callees(|callee| *query.own(Position::Function(callee)))
    }
}
