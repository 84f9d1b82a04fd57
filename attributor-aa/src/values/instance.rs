//! The sparse solver for one function, or for one function in one context.

use std::cmp::Reverse;

use attributor_core::{Position, Query};
use attributor_ir::{Block, Body, Func, Module, Value};
use smallvec::SmallVec;

use super::contexts::Binding;
use super::evaluate::{NodeFacts, Operation, evaluate};
use super::states::Revision;
use super::{Shared, Summary};
use crate::fact::{Fact, Values, tracked_width};
use crate::fact_pool::{FactId, FactPool};
use crate::graph::{Graph, Node, Op};

/// The wake-up tag for changed arguments. Any other tag is a node.
const ARGUMENTS: u32 = u32::MAX;

/// One function can take a number of steps that is quadratic in its size, so it minds the budget too.
const STEPS_BETWEEN_CHECKS: u64 = 256;

bitflags::bitflags! {
    /// The ways in which a call can finish.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Exits: u8 {
        const RETURNS = 1;
        const UNWINDS = 2;
    }
}

#[derive(Clone, Copy)]
pub(super) struct NodeState {
    pub(super) fact: FactId,
    reached: bool,
    queued: bool,
    /// How often the fact has changed in a way that could go on for ever.
    pub(super) changes: u8,
    /// For a call or its output: the actual that the callee hands back as it came.
    pub(super) handed_back: Option<u16>,
}

#[derive(Clone, Copy)]
pub(crate) struct CallState {
    pub(crate) exits: Exits,
    pub(super) binding: Binding,
}

/// The facts of one function.
pub(crate) struct Instance {
    pub(super) nodes: Vec<NodeState>,
    pub(crate) live_edges: Vec<bool>,
    pub(crate) live_blocks: Vec<bool>,
    pub(crate) calls: Vec<CallState>,
    pub(crate) summary: Summary,
}

impl Instance {
    fn new(graph: &Graph) -> Self {
        let nodes = graph.nodes.iter().map(|node| {
            let fact = match node.op {
                Op::Constant(fact) | Op::Opaque(fact) => fact,
                _ => FactId::UNREACHED,
            };
            NodeState { fact, reached: false, queued: false, changes: 0, handed_back: None }
        });
        let call = CallState { exits: Exits::empty(), binding: Binding::Undecided };
        Self {
            nodes: nodes.collect(),
            live_edges: vec![false; graph.edges.data.len()],
            live_blocks: vec![false; graph.block_start.len()],
            calls: vec![call; graph.calls.len()],
            summary: Summary::default(),
        }
    }

    /// The facts that it holds.
    pub(super) fn held(&self) -> impl Iterator<Item = FactId> {
        let Summary { returning, unwinding } = &self.summary;
        self.nodes.iter().map(|node| node.fact).chain(returning.held()).chain(unwinding.held())
    }

    #[inline]
    pub(crate) fn fact(&self, node: Node) -> FactId {
        self.nodes[node.index()].fact
    }

    #[inline]
    pub(crate) fn facts<'a>(&'a self, pool: &'a FactPool) -> NodeFacts<'a> {
        NodeFacts { pool, instance: self }
    }

    #[inline]
    pub(crate) fn is_reached(&self, node: Node) -> bool {
        self.nodes[node.index()].reached
    }

    /// For a call or its output: the index of the actual that it equals.
    pub(crate) fn handed_back(&self, node: Node) -> Option<usize> {
        self.nodes[node.index()].handed_back.map(usize::from)
    }
}

/// One update of an instance.
pub(super) struct SparseSolver<'r, 'a, 'q> {
    pub(super) shared: &'r mut Shared<'a>,
    pub(super) query: &'r mut Query<'q, Revision>,
    module: &'a Module,
    body: &'a Body,
    pub(super) graph: &'a Graph,
    /// A context covers only some calls, so it tells callees and globals nothing.
    pub(super) is_context: bool,
    pub(super) instance: &'r mut Instance,
    steps: u64,
    summary_grew: bool,
}

impl<'r, 'a, 'q> SparseSolver<'r, 'a, 'q> {
    /// Takes in what has changed outside, solves to a local fixpoint, and publishes the summary.
    pub(super) fn resume(
        shared: &'r mut Shared<'a>,
        query: &'r mut Query<'q, Revision>,
        func: Func,
        position: Position,
        slot: &'r mut Option<Box<Instance>>,
    ) -> Revision {
        let (module, graph) = (shared.pre_analysis.program.module(), &shared.graphs[func.index()]);
        let wakeups = query.wakeups();
        let arguments = (slot.is_none() || wakeups.contains(&ARGUMENTS))
            .then(|| read_arguments(shared, query, func, position))
            .flatten();
        let Some(body) =
            module.function(func).body().filter(|_| slot.is_some() || arguments.is_some())
        else {
            return Revision::default();
        };
        let instance = slot.get_or_insert_with(|| Box::new(Instance::new(graph)));
        let is_context = position != Position::Function(func);
        let mut run = SparseSolver {
            shared,
            query,
            module,
            body,
            graph,
            is_context,
            instance,
            steps: 0,
            summary_grew: false,
        };
        for (index, &fact) in (0..).zip(arguments.as_deref().unwrap_or_default()) {
            run.receive(index, fact);
        }
        run.enter(Block::ENTRY);
        for tag in wakeups.into_iter().filter(|&tag| tag != ARGUMENTS) {
            run.enqueue(Node(tag));
        }
        run.drain();
        run.query.spend(run.steps);
        if !run.summary_grew {
            return Revision::default();
        }
        run.shared.interfaces.at(position).summary.publish(run.shared.pool, &run.instance.summary)
    }

    /// Takes in what callers pass for the parameter `index`.
    fn receive(&mut self, index: u16, passed: FactId) {
        let pool = &mut *self.shared.pool;
        let mut fact = pool.restricted(passed, self.graph.parameters[usize::from(index)].promise);
        if pool[fact].is_non_null() && self.graph.anonymous_parameters.binary_search(&index).is_ok()
        {
            fact = pool.intern(Fact::new(Values::NonNull, pool[fact].doubts));
        }
        let fact = pool.equated(fact, index);
        self.update(Graph::parameter(index.into()), fact);
    }

    #[inline]
    pub(super) fn fact(&self, node: Node) -> &Fact {
        &self.shared.pool[self.instance.fact(node)]
    }

    /// Makes the facts of `nodes` the outgoing ones, fit for another frame.
    pub(super) fn gather(&mut self, nodes: &[Node]) {
        let Shared { pool, outgoing, .. } = &mut *self.shared;
        outgoing.clear();
        outgoing.extend(nodes.iter().map(|&node| pool.detached(self.instance.fact(node))));
    }

    /// Joins the outgoing facts into what arrives at `position`.
    pub(super) fn send(&mut self, position: Position) {
        let Shared { pool, interfaces, outgoing, arrivals, .. } = &mut *self.shared;
        let arrived = &mut interfaces.at(position).arrived;
        if arrived.add(pool, outgoing) {
            self.query.push(*arrivals, position, &arrived.revision);
        }
    }

    /// Notes that the function can `exit` with the values of `nodes`.
    pub(super) fn leave(&mut self, exit: Exits, nodes: &[Node]) {
        let Shared { pool, outgoing, .. } = &mut *self.shared;
        outgoing.clear();
        outgoing.extend(nodes.iter().map(|&node| self.instance.fact(node)));
        let Summary { returning, unwinding } = &mut self.instance.summary;
        let arrivals = if exit == Exits::RETURNS { returning } else { unwinding };
        self.summary_grew |= arrivals.add(pool, outgoing);
    }

    fn enqueue(&mut self, node: Node) {
        if !std::mem::replace(&mut self.instance.nodes[node.index()].queued, true) {
            self.shared.queue.push(Reverse(node));
        }
    }

    fn drain(&mut self) {
        while let Some(Reverse(node)) = self.shared.queue.pop() {
            if self.shared.pool.is_crowded() {
                self.shared.collect_garbage(self.instance);
            }
            if self.steps >= STEPS_BETWEEN_CHECKS {
                self.query.spend(std::mem::take(&mut self.steps));
                if self.query.stops_early() {
                    return self.shared.queue.clear();
                }
            }
            self.steps += 1;
            let state = &mut self.instance.nodes[node.index()];
            state.queued = false;
            if !state.reached {
                self.advance(node);
            } else if self.graph.node(node).is_phi() {
                self.notify_users(node);
            } else if self.visit(node) && !self.instance.is_reached(Node(node.0 + 1)) {
                self.advance(Node(node.0 + 1));
            }
        }
    }

    /// Runs through a block from `start` for the first time, until control cannot be seen to go on.
    fn advance(&mut self, start: Node) {
        for node in (start.0..).map(Node) {
            self.steps += 1;
            let goes_on = self.visit(node);
            self.instance.nodes[node.index()].reached = true;
            if !goes_on {
                break;
            }
        }
    }

    /// Evaluates `node`, and says whether control goes on to the next node.
    #[inline]
    fn visit(&mut self, node: Node) -> bool {
        let graph = self.graph;
        let first_operand = |run: &Self| run.instance.fact(graph.operands(node)[0]);
        match graph.node(node).op {
            Op::Constant(_) | Op::Opaque(_) | Op::Parameter(_) | Op::Phi | Op::Output => {}
            Op::Call(index) => return self.visit_call(node, index as usize),
            Op::LoadGlobal(global, cell) => {
                let (position, initial) = (Position::Global(global), first_operand(self));
                self.query.watch(self.shared.arrivals, position, node.0);
                let stored = self.shared.interfaces.at(position).arrived.arrivals.get(cell.into());
                let fact = self.shared.pool.join(initial, stored);
                self.update(node, fact);
            }
            Op::StoreGlobal(..) if self.is_context => {}
            Op::StoreGlobal(global, cell) => {
                self.gather(graph.operands(node));
                self.shared
                    .outgoing
                    .splice(..0, std::iter::repeat_n(FactId::UNREACHED, cell.into()));
                self.send(Position::Global(global));
            }
            Op::Unwind => self.leave(Exits::UNWINDS, graph.operands(node)),
            Op::Return => {
                self.leave(Exits::RETURNS, graph.operands(node));
                return false;
            }
            Op::Jump | Op::Branch | Op::Switch | Op::Stop => {
                self.visit_terminator(node);
                return false;
            }
            _ if self.instance.fact(node) == FactId::UNKNOWN => {}
            Op::Restrict(promise) => {
                let fact = first_operand(self);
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
        let operation = Operation::of(self.graph, self.instance, node);
        if let Some(known) = operation.as_ref().and_then(|operation| results.get(operation)) {
            debug_assert_eq!(pool[known], fresh(pool), "an operation lacks one of its inputs");
            return known;
        }
        let fact = pool.intern(fresh(pool));
        operation.into_iter().for_each(|operation| results.insert(operation, fact));
        fact
    }

    /// Joins `fact` into that of `node`, and says whether that changes it.
    #[inline]
    pub(super) fn join(&mut self, node: Node, fact: FactId) -> bool {
        let slot = &mut self.instance.nodes[node.index()].fact;
        let joined = self.shared.pool.join(*slot, fact);
        std::mem::replace(slot, joined) != joined
    }

    /// Joins `fact` into that of `node`, and wakes its users if that changes it.
    pub(super) fn update(&mut self, node: Node, fact: FactId) {
        let previous = self.instance.fact(node);
        if !self.join(node, fact) {
            return;
        }
        if let Op::Parameter(_) | Op::Call(_) | Op::Output | Op::LoadGlobal(..) =
            self.graph.node(node).op
        {
            self.limit_growth(node, previous);
        }
        // Users come after the node, so none has been reached before it. Parameters never are.
        if self.instance.is_reached(node) || node < self.graph.block_start[0] {
            self.notify_users(node);
        }
    }

    fn notify_users(&mut self, node: Node) {
        let graph = self.graph;
        for (user, position) in graph.users(node) {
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
        if !self.join(phi, self.instance.fact(self.graph.operands(phi)[edge.slot as usize])) {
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
            self.enqueue(self.graph.block_start[block.index()]);
        }
    }

    /// Marks the edge from `block` to its successor with this index as live.
    pub(super) fn take_edge(&mut self, block: Block, successor: usize) {
        let (graph, edge) = (self.graph, self.graph.edges.out_of(block).start + successor);
        if std::mem::replace(&mut self.instance.live_edges[edge], true) {
            return;
        }
        let target = graph.edges.data[edge].to;
        let nodes = (graph.block_start[target.index()].0..).map(Node);
        for phi in nodes.take_while(|&node| graph.node(node).is_phi()) {
            self.arrive(phi, edge);
        }
        self.enter(target);
    }

    fn visit_terminator(&mut self, node: Node) {
        let data = self.graph.node(node);
        let mut successors = 0..self.graph.edges.out_of(data.block).len();
        let Some(&tested) = self.graph.operands(node).first() else {
            return successors.for_each(|successor| self.take_edge(data.block, successor));
        };
        if let Op::Branch = data.op {
            let values = self.fact(tested).integers(1);
            let is_taken = [values.contains(1), values.contains(0)];
            for successor in successors.filter(|&successor| is_taken[successor.min(1)]) {
                self.take_edge(data.block, successor);
            }
            return;
        }
        let width = tracked_width(self.module, self.graph.node(tested).ty).unwrap_or(1);
        let values = self.fact(tested).integers(width).into_owned();
        self.steps += successors.len() as u64;
        successors.next();
        let mut matched: Vec<u128> = Vec::new();
        for successor in successors {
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
        if !values.is_empty()
            && !members.is_some_and(|members| members.values().iter().all(is_matched))
        {
            self.take_edge(data.block, 0);
        }
    }
}

/// The fact for each parameter, or `None` while no call has arrived.
fn read_arguments(
    shared: &mut Shared<'_>,
    query: &mut Query<'_, Revision>,
    func: Func,
    position: Position,
) -> Option<SmallVec<[FactId; 8]>> {
    let parameters = &shared.graphs[func.index()].parameters;
    let mut facts: SmallVec<[FactId; 8]> = if shared.pre_analysis.knows_all_callers(func) {
        query.watch(shared.arrivals, Position::Function(func), ARGUMENTS);
        let arrivals = &shared.interfaces.at(Position::Function(func)).arrived.arrivals;
        arrivals
            .reached
            .then(|| (0..parameters.len()).map(|index| arrivals.get(index)).collect())?
    } else {
        parameters.iter().map(|parameter| parameter.unknown).collect()
    };
    if position != Position::Function(func) {
        query.watch(shared.arrivals, position, ARGUMENTS);
        let arrivals = &shared.interfaces.at(position).arrived.arrivals;
        for (rank, &parameter) in shared.contexts.pathway(func).iter().enumerate() {
            facts[usize::from(parameter)] = arrivals.get(rank);
        }
    }
    Some(facts)
}
