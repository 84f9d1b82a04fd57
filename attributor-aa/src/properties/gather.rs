//! Turns one function after another into the equations of one property.
//!
//! All that needs a look at a body happens here, on all threads, while that body is in the cache. Most
//! inflows are constant, and most parameters get the worst state from one of them. So little is left
//! for the solver.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use attributor_core::internals::PositionMap;
use attributor_core::{Bounded, Lattice, Position, Program};
use attributor_ir::{AttrFlags, Attrs, CallSite, Func, Inst, Module, Opcode, Value};
use hashbrown::HashSet;

use super::equations::{Edge, Equations, Query, Role};
use super::flow::{Flow, Tables, live_edges};
use super::inflow::Inflow;
use super::must_execute::EarlyUses;
use super::property::{Boundary, ValueProperty, improve};
use super::uses::FunctionUses;
use super::value_at::ValueAt;
use crate::effects::believed_facts;
use crate::{FunctionFacts, may_rewrite};

/// A live call of a function whose callers are all known.
#[derive(Clone, Copy)]
pub(super) struct KnownCall {
    site: CallSite,
    boundary: Boundary,
}

impl KnownCall {
    /// Those in `caller`, whose instructions `is_live` selects.
    pub(super) fn all_in(
        program: &Program<'_>,
        caller: Func,
        is_live: impl Fn(Inst) -> bool,
    ) -> impl Iterator<Item = Self> {
        let graph = program.call_graph();
        let sites = graph.calls(caller).iter().filter(|it| !graph.has_unknown_callers(it.callee));
        sites.filter(move |site| is_live(site.inst)).map(|&site| {
            let is_awaited: bool =
                may_rewrite(program.module(), site.callee) && program.waits_for(site);
            Self {
                site,
                boundary: if is_awaited { Boundary::Argument } else { Boundary::DetachedArgument },
            }
        })
    }
}

/// The equations of the property `P` so far.
pub(super) struct Gathering<P: ValueProperty> {
    /// What each function needs of its arguments.
    at_entry: PositionMap<P::State>,
    /// By function index: those of its first parameters that no further call can change. The bits only
    /// spare work, so it does not matter when a thread sees them.
    closed: Vec<AtomicU64>,
    equations: Mutex<Equations<P>>,
}

/// The bit of a parameter in [`Gathering::closed`], if it has one.
fn bit(parameter: u32) -> u64 {
    1u64.checked_shl(parameter).unwrap_or(0)
}

impl<P: ValueProperty> Gathering<P> {
    pub(super) fn new(program: &Program<'_>) -> Self {
        Self {
            at_entry: PositionMap::new(program, P::State::worst()),
            closed: (0..program.module().function_count()).map(|_| AtomicU64::new(0)).collect(),
            equations: Mutex::new(Equations::new(program)),
        }
    }

    /// Notes what holds of the parameters of `function` whatever its callers pass. Callees go first.
    pub(super) fn read_parameters(
        &mut self,
        function: FunctionFacts<'_>,
        early: Option<&EarlyUses>,
    ) {
        let (module, func) = (function.analysis.module(), function.func);
        let parameters = &module.function(func).parameters;
        let closed: &mut u64 = self.closed[func.index()].get_mut();
        if !parameters.iter().any(|it| P::applies(module, it.ty)) {
            *closed = u64::MAX;
            return;
        }
        if let Some(early) = early.filter(|_| P::trusts_uses_in(module, func)) {
            for (index, state) in early.implied::<P>(function, &self.at_entry) {
                self.at_entry.set(Position::Argument(func, index), state);
            }
        }
        let equations = self.equations.get_mut().expect("nothing panics under the lock");
        for (index, parameter) in (0..).zip(parameters) {
            if !P::applies(module, parameter.ty) {
                *closed |= bit(index);
                continue;
            }
            let position = Position::Argument(func, index);
            let mut own: P::State = P::known(&ValueAt::new(function, Value::Arg(index)));
            let is_copy: bool = module.attrs(parameter.attrs).has(AttrFlags::PASSED_BY_COPY);
            if !is_copy {
                improve::<P>(&mut own, || self.at_entry.get(position).clone());
            }
            let graph = function.analysis.program().call_graph();
            let is_closed: bool =
                is_copy || own == P::State::best() || graph.has_unknown_callers(func);
            *closed |= if is_closed { bit(index) } else { 0 };
            equations.add_parameter(position, own, !is_closed);
        }
    }

    /// Adds what `function` passes in its `calls`, what it returns, and what passes will ask about it.
    pub(super) fn read_body(
        &self,
        function: FunctionFacts<'_>,
        uses: &FunctionUses,
        calls: &[KnownCall],
    ) {
        let tables: Tables<P::State> = Tables::default();
        let mut reader: Reader<'_, P> = Reader {
            flow: Flow::new(function, uses, &self.at_entry, &tables),
            module: function.analysis.module(),
            found: Found::default(),
            seen: HashSet::new(),
            pending: Vec::new(),
        };
        for &call in calls {
            reader.read_call(call, &self.closed[call.site.callee.index()]);
        }
        reader.read_result();
        reader.read_queries();
        while let Some(inst) = reader.pending.pop() {
            reader.read_instruction(inst);
        }
        self.add(reader.found);
    }

    /// Adds `calls` that may pass anything.
    pub(super) fn read_unsolved(&self, module: &Module, calls: &[KnownCall]) {
        let mut found: Found<P::State> = Found::default();
        for call in calls {
            let indices = 0..module.function(call.site.callee).parameters.len() as u32;
            let positions = indices.map(|index| Position::Argument(call.site.callee, index));
            found.passed.extend(positions.map(|position| (position, P::State::worst())));
        }
        self.add(found);
    }

    fn add(&self, found: Found<P::State>) {
        if found.passed.len() + found.states.len() + found.edges.len() + found.queries.len() > 0 {
            self.equations.lock().expect("nothing panics under the lock").add(found);
        }
    }

    pub(super) fn finish(self) -> (Equations<P>, PositionMap<P::State>) {
        (self.equations.into_inner().expect("nothing panics under the lock"), self.at_entry)
    }
}

/// What one function adds to the equations.
pub(super) struct Found<S> {
    /// The states that it passes as parameters, and that depend on no other.
    pub(super) passed: Vec<(Position, S)>,
    /// What holds of its result and its instructions, before the edges into them count.
    pub(super) states: Vec<(Position, S)>,
    pub(super) edges: Vec<Edge<S>>,
    pub(super) queries: Vec<Query<Inflow<S>>>,
    /// The positions of the values that passes will ask about.
    pub(super) seeds: Vec<Position>,
}

impl<S> Default for Found<S> {
    fn default() -> Self {
        Self {
            passed: Vec::new(),
            states: Vec::new(),
            edges: Vec::new(),
            queries: Vec::new(),
            seeds: Vec::new(),
        }
    }
}

struct Reader<'f, P: ValueProperty> {
    flow: Flow<'f, P>,
    module: &'f Module,
    found: Found<P::State>,
    /// The instructions that are the source of some inflow, and those of them that are yet to be read.
    seen: HashSet<Inst>,
    pending: Vec<Inst>,
}

impl<P: ValueProperty> Reader<'_, P> {
    fn follow(&mut self, inflow: &Inflow<P::State>) {
        if let Some(Position::Floating(_, inst)) = inflow.source.as_ref().map(|it| it.position)
            && self.seen.insert(inst)
        {
            self.pending.push(inst);
        }
    }

    fn add_edge(&mut self, target: Position, role: Role, inflow: Inflow<P::State>) {
        self.follow(&inflow);
        self.found.edges.push(Edge { target, from: self.flow.function.func, role, inflow });
    }

    fn read_call(&mut self, KnownCall { site, boundary }: KnownCall, closed: &AtomicU64) {
        let (function, module) = (self.flow.function, self.module);
        let (known_closed, graph) =
            (closed.load(Relaxed), function.analysis.program().call_graph());
        let parameters = (0..).zip(&module.function(site.callee).parameters);
        let Some(call) = function.body.call(site.inst) else { return };
        for (index, _) in parameters.filter(|&(index, _)| known_closed & bit(index) == 0) {
            let target = Position::Argument(site.callee, index);
            let state: P::State = match graph.argument(module, site, index as usize) {
                Some(argument) => {
                    let attrs: Attrs = call.argument_attrs[argument];
                    let inflow: Inflow<P::State> = self.flow.operand(site.inst, argument);
                    if inflow.source.is_some() {
                        self.add_edge(target, Role::Passed(boundary, attrs), inflow);
                        continue;
                    }
                    P::across(inflow.own, boundary, module.attrs(attrs))
                }
                None => P::State::worst(),
            };
            if state == P::State::worst() {
                closed.fetch_or(bit(index), Relaxed);
            }
            self.found.passed.push((target, state));
        }
    }

    fn read_result(&mut self) {
        let (function, body) = (self.flow.function, self.flow.function.body);
        if !P::applies(self.module, self.module.function(function.func).result_type)
            || believed_facts(function.analysis, function.func).is_none()
        {
            return;
        }
        let exits = body.blocks().map(|block| body.terminator(block));
        let returns =
            exits.filter(|&it| body.inst(it).opcode == Opcode::Ret && function.is_live(it));
        let own: P::State = P::known(&ValueAt::returned(function));
        self.join(Position::Returned(function.func), own, returns, |flow, it| flow.operand(it, 0));
    }

    fn read_queries(&mut self) {
        let (function, func) = (self.flow.function, self.flow.function.func);
        for (user, index) in P::queried_operands(function) {
            let state: Inflow<P::State> = self.flow.operand(user, index);
            self.follow(&state);
            self.found.queries.push(Query { func, user, index, state });
        }
        for value in P::queried_values(function) {
            if P::applies(self.module, self.module.value_type(func, value)) {
                let inflow: Inflow<P::State> = self.flow.value(value);
                self.follow(&inflow);
                self.found.seeds.extend(inflow.source.map(|it| it.position));
            }
        }
    }

    /// Reads a phi, a select, or an instruction that the property has a rule for.
    fn read_instruction(&mut self, inst: Inst) {
        let (function, body) = (self.flow.function, self.flow.function.body);
        let (at, target) =
            (ValueAt::new(function, Value::Inst(inst)), Position::Floating(function.func, inst));
        let mut own: P::State = P::known(&at);
        let mut has_source = false;
        let at_best = &mut |index: usize| {
            self.flow.operand(inst, index).state::<P>(|_| {
                has_source = true;
                P::State::best()
            })
        };
        match (P::transfer(&at, at_best), body.inst(inst).opcode) {
            (Some(state), _) if has_source && state != P::State::worst() => {
                for index in 0..body.operands(inst).len() {
                    self.add_edge(target, Role::Operand, self.flow.operand(inst, index));
                }
            }
            (Some(state), _) => improve::<P>(&mut own, || state),
            (None, Opcode::Select) => {
                return self.join(target, own, 1..3, |flow, index| flow.operand(inst, index));
            }
            (None, Opcode::Phi) => {
                let edges = live_edges(function, inst);
                let live = body.targets(inst).iter().enumerate().filter_map(|(index, from)| {
                    Some((index, edges[edges.binary_search_by_key(from, |edge| edge.0).ok()?].1))
                });
                return self.join(target, own, live, |flow, (index, narrowed)| {
                    flow.narrowed_operand(inst, index, narrowed)
                });
            }
            (None, _) => {}
        }
        self.settle(target, own);
    }

    /// Gives `target` a state that rests on no other.
    fn settle(&mut self, target: Position, state: P::State) {
        // Whether an instruction is read at all can depend on other threads. With an edge, it keeps its
        // state only if the solver comes to it.
        if target.inst().is_some() && state != P::State::worst() {
            self.add_edge(target, Role::Joined, Inflow::constant(P::State::worst()));
        }
        self.found.states.push((target, state));
    }

    /// Gives `target` what holds by itself, and what the inflows of all `items` have.
    fn join<T>(
        &mut self,
        target: Position,
        own: P::State,
        items: impl Iterator<Item = T>,
        inflow_of: impl Fn(&Flow<'_, P>, T) -> Inflow<P::State>,
    ) {
        let mut constant: P::State = P::State::best();
        let mut open: Vec<Inflow<P::State>> = Vec::new();
        for item in items.take_while(|_| own != P::State::best()) {
            let inflow: Inflow<P::State> = inflow_of(&self.flow, item);
            if inflow.source.is_some() {
                open.push(inflow);
            } else if Lattice::join(&mut constant, &inflow.own).is_changed()
                && constant == P::State::worst()
            {
                open.clear();
                break;
            }
        }
        if open.is_empty() {
            let state: P::State = Equations::<P>::conclude(self.module, target, own, constant);
            return self.settle(target, state);
        }
        self.found.states.push((target, own));
        // The constant goes first, so that a solve can stop early.
        let constant = (constant != P::State::best()).then(|| Inflow::constant(constant));
        for inflow in constant.into_iter().chain(open) {
            self.add_edge(target, Role::Joined, inflow);
        }
    }
}
