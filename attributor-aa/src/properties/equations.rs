//! The equations of one property, and their solution.
//!
//! **What it computes.** A state for each parameter and result, and for the phis, selects and other
//! instructions that flow into them or that passes ask about.
//!
//! **Why that is sound.** A value has what all that flows into it has. Optimism round a cycle is
//! sound, because a value without the property must enter the cycle somewhere. What uses imply is
//! found first and assumes nothing, so a state never justifies the use that it rests on.
//!
//! **Why it ends.** States only get worse. If one can do so without end, the budget stops the solve.
//!
//! **What it gives up on.** Values in memory, except parameters in their spill slots; and the uses
//! and offsets in a body that the linker may replace.

use std::ops::Range;

use attributor_core::internals::PositionMap;
use attributor_core::{
    Attribute, Bounded, Budget, Key, Lattice, Order, Position, Program, Solution, Solver,
};
use attributor_ir::{Attrs, Func, Inst, Module, Value};

use super::gather::Found;
use super::inflow::Inflow;
use super::property::{Boundary, ValueProperty, improve};
use super::value_at::ValueAt;
use crate::Analysis;

/// One thing that flows into a position.
pub(super) struct Edge<S> {
    pub(super) target: Position,
    /// The function in which it was found.
    pub(super) from: Func,
    pub(super) role: Role,
    pub(super) inflow: Inflow<S>,
}

#[derive(Clone, Copy)]
pub(super) enum Role {
    /// An argument with these attributes.
    Passed(Boundary, Attrs),
    /// A value that is returned, or that a phi or a select chooses.
    Joined,
    /// The next operand of an instruction that the property has a rule for.
    Operand,
}

/// An operand that a pass will ask about.
#[derive(Clone, Copy)]
pub(crate) struct Query<S> {
    pub(crate) func: Func,
    pub(crate) user: Inst,
    pub(crate) index: usize,
    pub(crate) state: S,
}

/// What is known about each position, and what flows into it.
pub(super) struct Equations<P: ValueProperty> {
    /// For a position with edges, or a parameter among `open`: what holds by itself.
    states: PositionMap<P::State>,
    /// The parameters that may gain from their calls.
    open: Vec<Position>,
    /// For those, the join of the constant arguments. It is the worst for all other parameters.
    passed: PositionMap<P::State>,
    edges: Vec<Edge<P::State>>,
    queries: Vec<Query<Inflow<P::State>>>,
    seeds: Vec<Position>,
}

impl<P: ValueProperty> Equations<P> {
    pub(super) fn new(program: &Program<'_>) -> Self {
        Self {
            states: PositionMap::new(program, P::State::worst()),
            open: Vec::new(),
            passed: PositionMap::new(program, P::State::worst()),
            edges: Vec::new(),
            queries: Vec::new(),
            seeds: Vec::new(),
        }
    }

    pub(super) fn add_parameter(&mut self, position: Position, own: P::State, is_open: bool) {
        self.set(position, own);
        if is_open {
            self.open.push(position);
            self.passed.set(position, P::State::best());
        }
    }

    pub(super) fn add(&mut self, found: Found<P::State>) {
        for (position, mut state) in found.passed {
            let old: &P::State = self.passed.get(position);
            if *old != P::State::worst() {
                let _ = state.join(old);
                self.passed.set(position, state);
            }
        }
        found.states.into_iter().for_each(|(position, state)| self.set(position, state));
        self.edges.extend(found.edges);
        self.queries.extend(found.queries);
        self.seeds.extend(found.seeds);
    }

    /// Most states are the worst, and need no room.
    fn set(&mut self, position: Position, state: P::State) {
        if state != *self.states.get(position) {
            self.states.set(position, state);
        }
    }

    /// The state at `target`, if `own` holds by itself and `joined` of all that flows into it.
    pub(super) fn conclude(
        module: &Module,
        target: Position,
        mut own: P::State,
        joined: P::State,
    ) -> P::State {
        improve::<P>(&mut own, || match target {
            Position::Argument(func, index) => {
                let attrs: Attrs = module.function(func).parameters[index as usize].attrs;
                P::across(joined, Boundary::Argument, module.attrs(attrs))
            }
            Position::Returned(func) => P::across(
                joined,
                Boundary::Result,
                module.attrs(module.function(func).result_attrs),
            ),
            _ => joined,
        });
        own
    }

    /// The final states, and the answers to the queries by function and instruction.
    pub(super) fn solve(
        mut self,
        analysis: &Analysis<'_>,
        budget: &Budget,
    ) -> (PositionMap<P::State>, Vec<Query<P::State>>) {
        let (program, worst) = (analysis.program(), P::State::worst());
        // Threads add the functions in any order, and may or may not spare themselves these edges.
        let is_needless = |it: &Edge<P::State>| {
            matches!(it.role, Role::Passed(..)) && *self.passed.get(it.target) == worst
        };
        self.edges.retain(|edge| !is_needless(edge));
        let mut order: Vec<(u64, Func, u32)> =
            (0..).zip(&self.edges).map(|(index, it)| (rank(it.target), it.from, index)).collect();
        order.sort_unstable();
        self.queries.sort_by_key(|query| query.func);
        self.seeds.sort_unstable_by_key(|&position| rank(position));

        let mut ranges: PositionMap<Range<u32>> = PositionMap::new(program, 0..0);
        let mut seeds: Vec<Position> = Vec::new();
        let mut start: u32 = 0;
        for same in order.chunk_by(|a, b| a.0 == b.0) {
            let target: Position = self.edges[same[0].2 as usize].target;
            ranges.set(target, start..start + same.len() as u32);
            start += same.len() as u32;
            seeds.extend(target.inst().is_none().then_some(target));
        }
        for position in std::mem::take(&mut self.open) {
            if ranges.get(position).is_empty() {
                let [own, passed] = [&self.states, &self.passed].map(|it| it.get(position).clone());
                self.set(position, Self::conclude(program.module(), position, own, passed));
            }
        }
        let sources = self.queries.iter().filter_map(|it| Some(it.state.source.as_ref()?.position));
        let asked = sources.chain(self.seeds.iter().copied());
        seeds.extend(asked.filter(|&position| !ranges.get(position).is_empty()));

        let mut attribute =
            FlowAttribute { analysis, equations: &self, order: &order, ranges: &ranges };
        let mut solver = Solver::with_budget(program, budget);
        let key: Key<P::State> = solver.add(&mut attribute);
        seeds.into_iter().for_each(|position| solver.seed(key, position));
        let solution: Solution = solver.solve();
        for same in order.chunk_by(|a, b| a.0 == b.0) {
            let target: Position = self.edges[same[0].2 as usize].target;
            // What no seed rests on may lack edges that only some thread has looked for.
            self.set(target, solution.get(key, target).cloned().unwrap_or_else(P::State::worst));
        }
        let answer = |Query { func, user, index, state }: Query<Inflow<P::State>>| Query {
            func,
            user,
            index,
            state: state.state::<P>(|it| self.states.get(it).clone()),
        };
        let answers: Vec<Query<P::State>> = self.queries.into_iter().map(answer).collect();
        (self.states, answers)
    }
}

/// Orders the positions that the solver keeps.
fn rank(position: Position) -> u64 {
    let within: u32 = match position {
        Position::Argument(_, index) => 2 * index + 1,
        Position::Floating(_, inst) => 2 * inst.index() as u32 + 2,
        _ => 0,
    };
    (position.function().map_or(0, Func::index) as u64) << 32 | u64::from(within)
}

struct FlowAttribute<'a, P: ValueProperty> {
    analysis: &'a Analysis<'a>,
    equations: &'a Equations<P>,
    /// The index of each edge, in the last place, sorted by target.
    order: &'a [(u64, Func, u32)],
    /// For each position, its part of `order`.
    ranges: &'a PositionMap<Range<u32>>,
}

impl<P: ValueProperty> Attribute for FlowAttribute<'_, P> {
    type State = P::State;

    fn update(
        &mut self,
        position: Position,
        query: &mut attributor_core::Query<'_, P::State>,
    ) -> P::State {
        let (module, equations, worst) =
            (self.analysis.module(), self.equations, P::State::worst());
        if *query.own(position) == worst {
            return worst;
        }
        let Range { start, end } = *self.ranges.get(position);
        let order: &[(u64, Func, u32)] = &self.order[start as usize..end as usize];
        let edge = |nth: usize| &equations.edges[order[nth].2 as usize];
        let mut read: u64 = 0;
        let mut state_of = |edge: &Edge<P::State>| {
            read += 1;
            edge.inflow.state::<P>(|source| match self.ranges.get(source).is_empty() {
                true => equations.states.get(source).clone(),
                false => query.own(source).clone(),
            })
        };
        let mut joined: P::State = match position {
            Position::Argument(..) => equations.passed.get(position).clone(),
            _ => P::State::best(),
        };
        for nth in 0..order.len() {
            let state: P::State = match edge(nth).role {
                Role::Passed(boundary, attrs) => {
                    P::across(state_of(edge(nth)), boundary, module.attrs(attrs))
                }
                Role::Joined => state_of(edge(nth)),
                Role::Operand => {
                    let operand = &mut |index: usize| match index < order.len() {
                        true => state_of(edge(index)),
                        false => P::State::worst(),
                    };
                    joined = transfer::<P>(self.analysis, position, operand).unwrap_or(worst);
                    break;
                }
            };
            if joined.join(&state).is_changed() && joined == worst {
                break;
            }
        }
        query.spend(read);
        Equations::<P>::conclude(module, position, equations.states.get(position).clone(), joined)
    }

    /// A parameter is then mostly evaluated once.
    fn order(&self) -> Order {
        Order::ResultsFirst
    }
}

fn transfer<P: ValueProperty>(
    analysis: &Analysis<'_>,
    position: Position,
    operand: &mut dyn FnMut(usize) -> P::State,
) -> Option<P::State> {
    let function = analysis.function(position.function()?)?;
    P::transfer(&ValueAt::new(function, Value::Inst(position.inst()?)), operand)
}
