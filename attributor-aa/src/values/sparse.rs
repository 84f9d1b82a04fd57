//! Sparse conditional constant propagation (SCCP) over one function's value graph.
//!
//! One worklist serves both control and values. A node that comes off it for the first time is a place
//! that control has just reached, and the solver runs on from there to the end of the block, or to a
//! call that is not known to return. A node that comes off it again has an operand whose fact has
//! grown, and is evaluated again. A terminator makes those edges executable that its operand's fact
//! allows, and a phi joins only what arrives along executable edges.
//!
//! The state stays in the [`Instance`] when the worklist is empty. News from another function names
//! the node that must hear it, and solving resumes there.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use attributor_core::{Change, Key, Position, Query};
use attributor_ir::{Block, Body, Func, Global, Module, Value};

use super::contexts::Contexts;
use super::evaluate::{Operation, evaluate};
use super::instance::Instance;
use super::interfaces::{Interfaces, Revision};
use super::widening;
use crate::fact::{Fact, Values, tracked_width};
use crate::fact_pool::{FactId, FactPool};
use crate::graph::{Exit, Graph, Graphs, Node, Op, PreAnalysis};
use crate::memo::Memo;

/// The wake-up tag for changed inputs. Any other tag is a node.
const INPUTS: u32 = u32::MAX;

/// One function can take a number of steps that is quadratic in its size, so it minds the budget too.
const STEPS_BETWEEN_CHECKS: usize = 256;

/// So many operands, users or phis take about as long as one step.
const ITEMS_PER_STEP: usize = 8;

/// What all instances share during the solve.
pub(super) struct Shared<'a> {
    pub(super) pre_analysis: &'a PreAnalysis<'a>,
    pub(super) graphs: &'a Graphs,
    pub(super) pool: &'a mut FactPool,
    /// The results of transfer functions.
    pub(super) results: Memo<Operation, FactId>,
    /// By function index, then by context number. `None` until it is reached, and while it runs.
    pub(super) instances: Vec<Option<Box<Instance>>>,
    pub(super) interfaces: Interfaces,
    /// The revision of what has arrived at each interface.
    pub(super) arrivals: Key<Revision>,
    pub(super) contexts: Contexts,
    /// The nodes to visit in the running instance, lowest first. Except round loops, that order is
    /// topological.
    pub(super) queue: BinaryHeap<Reverse<Node>>,
    /// Room for the facts of a list of inputs or outputs.
    pub(super) list: Vec<FactId>,
}

impl Shared<'_> {
    /// Frees the facts that nothing has any more. No id may be in flight.
    fn collect_garbage(&mut self, running: &Instance) {
        let instances = self.instances.iter().flatten().map(Box::as_ref).chain([running]);
        let held = instances
            .flat_map(Instance::held)
            .chain(self.interfaces.held())
            .chain(self.contexts.held());
        self.pool.keep_only(held);
        self.results.clear();
    }

    /// Lists the fact for each input of `func` at `position`, and says whether any call has arrived.
    fn read_inputs(
        &mut self,
        query: &mut Query<'_, Revision>,
        func: Func,
        position: Position,
    ) -> bool {
        let parameters = &self.graphs[func].parameters;
        let facts: &mut Vec<FactId> = &mut self.list;
        if self.pre_analysis.knows_all_callers(func) {
            query.watch(self.arrivals, Position::Function(func), INPUTS);
            let arrivals = &self.interfaces.at(Position::Function(func)).arrived.arrivals;
            if !arrivals.reached {
                return false;
            }
            facts.extend((0..parameters.len()).map(|index| arrivals.get(index)));
        } else {
            facts.extend(parameters.iter().map(|parameter| parameter.unknown));
        }
        // A context has facts of its own only for the inputs on the pathway.
        if position != Position::Function(func) {
            query.watch(self.arrivals, position, INPUTS);
            let arrivals = &self.interfaces.at(position).arrived.arrivals;
            for (rank, &parameter) in self.contexts.pathway(func).iter().enumerate() {
                facts[usize::from(parameter)] = arrivals.get(rank);
            }
        }
        true
    }
}

/// Brings one instance to its local fixpoint.
pub(super) struct SparseSolver<'r, 'a, 'q> {
    pub(super) shared: &'r mut Shared<'a>,
    pub(super) query: &'r mut Query<'q, Revision>,
    module: &'a Module,
    func: Func,
    body: &'a Body,
    pub(super) graph: &'a Graph,
    /// A context covers only some calls, so it tells callees and globals nothing.
    pub(super) is_context: bool,
    pub(super) instance: &'r mut Instance,
    /// The work that has not been charged yet, in items.
    items: usize,
    summary_change: Change,
}

impl<'r, 'a, 'q> SparseSolver<'r, 'a, 'q> {
    /// Takes in what has changed outside, solves to a local fixpoint, and publishes the summary.
    pub(super) fn resume(
        shared: &'r mut Shared<'a>,
        query: &'r mut Query<'q, Revision>,
        func: Func,
        position: Position,
        instance: &'r mut Option<Box<Instance>>,
    ) -> Revision {
        let module = shared.pre_analysis.program.module();
        let graph = &shared.graphs[func];
        let wakeups = query.wakeups();
        shared.list.clear();
        let has_inputs: bool = (instance.is_none() || wakeups.contains(&INPUTS))
            && shared.read_inputs(query, func, position);
        if instance.is_none() && !has_inputs {
            return Revision::default();
        }
        let Some(body) = module.function(func).body() else { return Revision::default() };
        let mut solver = SparseSolver {
            shared,
            query,
            module,
            func,
            body,
            graph,
            is_context: position != Position::Function(func),
            instance: instance.get_or_insert_with(|| Box::new(Instance::new(graph))),
            items: 0,
            summary_change: Change::Unchanged,
        };
        solver.count(solver.shared.list.len());
        for index in 0..solver.shared.list.len() {
            solver.receive(index as u16, solver.shared.list[index]);
        }
        solver.enter(Block::ENTRY);
        for tag in wakeups.into_iter().filter(|&tag| tag != INPUTS) {
            solver.enqueue(Node(tag));
        }
        solver.drain();
        solver.charge();
        if !solver.summary_change.is_changed() {
            return Revision::default();
        }
        let Shared { interfaces, pool, .. } = solver.shared;
        interfaces.at(position).summary.publish(pool, &solver.instance.summary)
    }

    /// Notes work on so many operands, users or phis.
    #[inline]
    pub(super) fn count(&mut self, items: usize) {
        self.items += items;
    }

    fn charge(&mut self) {
        self.query.spend((std::mem::take(&mut self.items) / ITEMS_PER_STEP) as u64);
    }

    /// Takes in what callers pass for the input at `position`.
    fn receive(&mut self, position: u16, passed: FactId) {
        let pool = &mut *self.shared.pool;
        let present: FactId = self.instance.fact(Graph::parameter(position.into()));
        if present != FactId::UNREACHED && pool.detached(present) == passed {
            return;
        }
        let mut fact =
            pool.restricted(passed, self.graph.parameters[usize::from(position)].promise);
        if pool[fact].is_non_null()
            && self.graph.rare().anonymous_parameters.binary_search(&position).is_ok()
        {
            fact = pool.intern(Fact::new(Values::NonNull, pool[fact].doubts));
        }
        let fact = pool.equated(fact, position);
        self.update(Graph::parameter(position.into()), fact);
    }

    #[inline]
    fn fact(&self, node: Node) -> &Fact {
        &self.shared.pool[self.instance.fact(node)]
    }

    /// The fact of `node`, fit for another function.
    #[inline]
    fn detached(&self, node: Node) -> FactId {
        self.shared.pool.detached(self.instance.fact(node))
    }

    /// Tells `callee` of a call with these `inputs`.
    pub(super) fn inform(&mut self, callee: Func, inputs: &[Node]) {
        let mut facts: Vec<FactId> = std::mem::take(&mut self.shared.list);
        facts.clear();
        facts.extend(inputs.iter().map(|&node| self.detached(node)));
        self.send(Position::Function(callee), &facts);
        self.shared.list = facts;
    }

    /// Tells the loads of a cell of `global` that `value` may be stored there.
    fn store(&mut self, global: Global, cell: u8, value: Node) {
        let mut facts = [FactId::UNREACHED; 1 << u8::BITS];
        facts[usize::from(cell)] = self.detached(value);
        self.send(Position::Global(global), &facts[..=cell.into()]);
    }

    /// Joins `facts` into what arrives at `position`.
    pub(super) fn send(&mut self, position: Position, facts: &[FactId]) {
        let Shared { pool, interfaces, arrivals, .. } = &mut *self.shared;
        let arrived = &mut interfaces.at(position).arrived;
        if arrived.add(pool, facts).is_changed() {
            self.query.push(*arrivals, position, &arrived.revision);
        }
    }

    /// Notes that the function can take `exit` with these `outputs`.
    pub(super) fn leave(&mut self, exit: Exit, outputs: &[Node]) {
        let Shared { pool, list, .. } = &mut *self.shared;
        list.clear();
        list.extend(outputs.iter().map(|&node| self.instance.fact(node)));
        let change = self.instance.summary.at_mut(exit).add(pool, list);
        self.summary_change = self.summary_change | change;
    }

    fn enqueue(&mut self, node: Node) {
        let state = &mut self.instance.nodes[node];
        if !state.queued {
            state.queued = true;
            self.shared.queue.push(Reverse(node));
        }
    }

    fn drain(&mut self) {
        while let Some(Reverse(node)) = self.shared.queue.pop() {
            if self.shared.pool.is_crowded() {
                self.shared.collect_garbage(self.instance);
            }
            if self.items >= STEPS_BETWEEN_CHECKS * ITEMS_PER_STEP {
                self.charge();
                if self.query.stops_early() {
                    return self.shared.queue.clear();
                }
            }
            self.count(ITEMS_PER_STEP);
            let state = &mut self.instance.nodes[node];
            state.queued = false;
            if !state.reached {
                self.advance(node);
            } else if self.graph.node(node).is_phi() {
                self.notify_users(node);
            } else if self.visit(node) && !self.instance.is_reached(Node(node.0 + 1)) {
                // A call has turned out to return.
                self.advance(Node(node.0 + 1));
            }
        }
    }

    /// Runs through a block from `start` for the first time, until control cannot be seen to go on.
    fn advance(&mut self, start: Node) {
        for node in (start.0..).map(Node) {
            self.count(ITEMS_PER_STEP);
            let goes_on: bool = self.graph.node(node).op.is_given() || self.visit(node);
            self.instance.nodes[node].reached = true;
            if !goes_on {
                break;
            }
        }
    }

    /// Evaluates `node`, and says whether control goes on to the next node.
    #[inline]
    fn visit(&mut self, node: Node) -> bool {
        let graph = self.graph;
        match graph.node(node).op {
            // These get their facts from elsewhere.
            Op::Constant(_) | Op::Opaque(_) | Op::Parameter(_) | Op::Phi | Op::Output(..) => {}
            Op::Call(index) => return self.visit_call(node, index as usize),
            Op::LoadGlobal(global, cell) => {
                let position = Position::Global(global);
                self.query.watch(self.shared.arrivals, position, node.0);
                let initial = self.instance.fact(graph.operands(node)[0]);
                let stored = self.shared.interfaces.at(position).arrived.load(cell);
                let fact = self.shared.pool.join(initial, stored);
                self.update(node, fact);
            }
            Op::StoreGlobal(..) if self.is_context => {}
            Op::StoreGlobal(global, cell) => self.store(global, cell, graph.operands(node)[0]),
            Op::Unwind => self.leave(Exit::Unwind, graph.operands(node)),
            Op::Return => {
                self.leave(Exit::Return, graph.operands(node));
                return false;
            }
            Op::Jump | Op::Branch | Op::Switch | Op::Stop => {
                self.visit_terminator(node);
                return false;
            }
            // The rest only compute, and a fact at the top cannot change.
            _ if self.instance.fact(node) == FactId::UNKNOWN => {}
            Op::Restrict(promise) => {
                let fact = self.instance.fact(graph.operands(node)[0]);
                let fact = self.shared.pool.restricted(fact, promise);
                self.update(node, fact);
            }
            _ => {
                let fact = self.compute(node);
                self.update(node, fact);
            }
        }
        true
    }

    /// The fact that its operands give `node`, which only computes.
    fn compute(&mut self, node: Node) -> FactId {
        let Shared { pool, results, .. } = &mut *self.shared;
        let fresh =
            |pool: &FactPool| evaluate(self.module, self.graph, self.instance.facts(pool), node);
        let Some(operation) = Operation::of(self.graph, self.instance, node) else {
            return pool.intern(fresh(pool));
        };
        let slot: usize = results.slot(&operation);
        if let Some(known) = results.get(slot, &operation) {
            debug_assert_eq!(pool[known], fresh(pool), "an operation lacks one of its inputs");
            return known;
        }
        let fact = pool.intern(fresh(pool));
        results.insert(slot, operation, fact);
        fact
    }

    /// Joins `fact` into that of `node`.
    #[inline]
    fn join(&mut self, node: Node, fact: FactId) -> Change {
        self.shared.pool.join_into(&mut self.instance.nodes[node].fact, fact)
    }

    /// Joins `fact` into that of `node`, and wakes its users if that changes it.
    #[inline(always)]
    pub(super) fn update(&mut self, node: Node, fact: FactId) {
        let previous = self.instance.fact(node);
        if fact != previous && self.join(node, fact).is_changed() {
            self.spread(node, previous);
        }
    }

    /// Follows up a change of the fact of `node` from `previous`.
    #[inline]
    fn spread(&mut self, node: Node, previous: FactId) {
        let op = self.graph.node(node).op;
        if let Op::Parameter(_) | Op::Call(_) | Op::Output(..) | Op::LoadGlobal(..) = op {
            self.limit_growth(node, previous);
        }
        // Users come after the node, so none has been reached before it. Parameters never are.
        if self.instance.is_reached(node) || matches!(op, Op::Parameter(_)) {
            self.notify_users(node);
        }
    }

    /// Widens the fact of `node`, which has grown from `previous`, if it has grown too often.
    #[inline]
    fn limit_growth(&mut self, node: Node, previous: FactId) {
        let pool = &mut *self.shared.pool;
        if widening::may_grow_for_long(&pool[previous], &pool[self.instance.fact(node)], pool.cap)
            && widening::count_growth(self.graph, self.instance, pool, node, previous).is_changed()
        {
            tracing::debug!(
                function = %self.module.function_name(self.func),
                node = node.0,
                in_context = self.is_context,
                fact = %self.fact(node).display(self.module),
                "widened"
            );
        }
    }

    fn notify_users(&mut self, node: Node) {
        let graph = self.graph;
        for (user, position) in graph.users(node) {
            self.count(1);
            let data = graph.node(user);
            if data.is_phi() {
                let edge = graph.edges.incoming(data.block)[position as usize] as usize;
                if self.instance.live_edges[edge] {
                    self.arrive(user, edge);
                }
            } else if self.instance.is_reached(user) {
                self.enqueue(user);
            }
        }
    }

    /// Joins in one operand of a phi, so that a phi with many edges is never evaluated whole.
    #[inline]
    fn arrive(&mut self, phi: Node, edge: usize) {
        let previous = self.instance.fact(phi);
        if previous == FactId::UNKNOWN {
            return;
        }
        let edge = self.graph.edges.data[edge];
        let operand = self.graph.operands(phi)[edge.position as usize];
        if !self.join(phi, self.instance.fact(operand)).is_changed() {
            return;
        }
        if edge.retreats {
            self.limit_growth(phi, previous);
        }
        if self.instance.is_reached(phi) {
            self.enqueue(phi);
        }
    }

    fn enter(&mut self, block: Block) {
        if !std::mem::replace(&mut self.instance.live_blocks[block.index()], true) {
            self.enqueue(self.graph.block_start(block));
        }
    }

    /// Marks the edge from `block` to its successor with this index as executable.
    pub(super) fn take_edge(&mut self, block: Block, successor: usize) {
        let graph = self.graph;
        let edge = graph.edges.out_of(block).start + successor;
        if self.instance.live_edges[edge] {
            return;
        }
        self.instance.live_edges[edge] = true;
        let target = graph.edges.data[edge].to;
        let nodes = (graph.block_start(target).0..).map(Node);
        for phi in nodes.take_while(|&node| graph.node(node).is_phi()) {
            self.count(1);
            self.arrive(phi, edge);
        }
        self.enter(target);
    }

    fn visit_terminator(&mut self, node: Node) {
        let data = self.graph.node(node);
        let successors = 0..self.graph.edges.out_of(data.block).len();
        match (data.op, self.graph.operands(node)) {
            (Op::Branch, &[condition]) => {
                let values = self.fact(condition).integers(1);
                let is_taken = [values.contains(1), values.contains(0)];
                for successor in successors.filter(|&successor| is_taken[successor.min(1)]) {
                    self.take_edge(data.block, successor);
                }
            }
            (Op::Switch, &[tested]) => self.visit_switch(node, tested),
            _ => successors.for_each(|successor| self.take_edge(data.block, successor)),
        }
    }

    fn visit_switch(&mut self, node: Node, tested: Node) {
        const DEFAULT: usize = 0;
        let data = self.graph.node(node);
        let successor_count = self.graph.edges.out_of(data.block).len();
        let width = tracked_width(self.module, self.graph.node(tested).ty).unwrap_or(1);
        let values = self.fact(tested).integers(width).into_owned();
        self.count(successor_count * ITEMS_PER_STEP);
        let mut matched: Vec<u128> = Vec::new();
        for successor in DEFAULT + 1..successor_count {
            let case = match self.body.operands(data.inst)[successor] {
                Value::Const(case) => self.module.integer(case),
                _ => None,
            };
            if case.is_none_or(|case| values.contains(case)) {
                matched.extend(case);
                self.take_edge(data.block, successor);
            }
        }
        matched.sort_unstable();
        let is_matched = |value: &u128| matched.binary_search(value).is_ok();
        let members = values.potential_values(matched.len().max(1));
        let is_covered = members.is_some_and(|members| members.values().iter().all(is_matched));
        if !values.is_empty() && !is_covered {
            self.take_edge(data.block, DEFAULT);
        }
    }
}
