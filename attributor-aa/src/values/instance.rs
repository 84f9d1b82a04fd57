//! The sparse solver for one function, or for one function in one context.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use attributor_core::{Position, Query};
use attributor_ir::{Block, Body, Func, Module, Value};
use smallvec::SmallVec;

use super::contexts::Binding;
use super::evaluate::evaluate;
use super::{Shared, Summary};
use crate::fact::{Fact, Values, tracked_width};
use crate::fact_table::FactTable;
use crate::graph::{Graph, Node, Op};

/// The wake-up tag for changed arguments. Any other tag is a node.
const ARGUMENTS: u32 = u32::MAX;

bitflags::bitflags! {
    /// The ways in which a call can finish.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Exits: u8 {
        const RETURNS = 1;
        const UNWINDS = 2;
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct NodeState {
    reached: bool,
    queued: bool,
    /// How often the fact has changed in a way that could go on for ever.
    pub(super) changes: u8,
    /// For a call or its output: the actual that the callee hands back as it came.
    pub(super) handed_back: Option<u16>,
}

/// The facts of one function.
pub(crate) struct Instance {
    /// By node.
    pub(crate) facts: FactTable,
    pub(super) states: Vec<NodeState>,
    pub(crate) live_edges: Vec<bool>,
    pub(crate) live_blocks: Vec<bool>,
    /// By call.
    pub(crate) exits: Vec<Exits>,
    pub(super) bindings: Vec<Binding>,
    pub(crate) summary: Summary,
    /// Lowest node first, which is a topological order but for loops.
    queue: BinaryHeap<Reverse<Node>>,
}

impl Instance {
    fn new(graph: &Graph) -> Self {
        let detailed =
            graph.literals.detailed_count() + graph.parameters.len() + graph.nodes.len() / 8;
        let mut facts = FactTable::with_capacity(graph.nodes.len(), detailed);
        for node in &graph.nodes {
            match node.op {
                Op::Constant(literal) | Op::Opaque(literal) => {
                    facts.push(&graph.literals[literal as usize])
                }
                _ => facts.push(&Fact::UNREACHED),
            };
        }
        Self {
            facts,
            states: vec![NodeState::default(); graph.nodes.len()],
            live_edges: vec![false; graph.edges.data.len()],
            live_blocks: vec![false; graph.block_start.len()],
            exits: vec![Exits::empty(); graph.calls.len()],
            bindings: vec![Binding::Undecided; graph.calls.len()],
            summary: Summary::default(),
            queue: BinaryHeap::new(),
        }
    }

    pub(crate) fn is_reached(&self, node: Node) -> bool {
        self.states[node.index()].reached
    }

    /// For a call or its output: the index of the actual that it equals.
    pub(crate) fn handed_back(&self, node: Node) -> Option<usize> {
        self.states[node.index()].handed_back.map(usize::from)
    }
}

/// One update of an instance.
pub(super) struct Run<'r, 'a, 'q> {
    pub(super) shared: &'r mut Shared<'a>,
    pub(super) query: &'r mut Query<'q, Summary>,
    module: &'a Module,
    body: &'a Body,
    pub(super) graph: &'a Graph,
    /// A context covers only some calls, so it tells callees and globals nothing.
    pub(super) is_context: bool,
    pub(super) instance: &'r mut Instance,
    steps: u64,
    pub(super) summary_grew: bool,
}

impl<'r, 'a, 'q> Run<'r, 'a, 'q> {
    /// Takes in what has changed outside, solves to a local fixpoint, and returns the summary.
    pub(super) fn resume(
        shared: &'r mut Shared<'a>,
        query: &'r mut Query<'q, Summary>,
        func: Func,
        position: Position,
        slot: &'r mut Option<Instance>,
    ) -> Summary {
        let (module, graph) = (shared.survey.program.module(), &shared.graphs[func.index()]);
        let wakeups = query.wakeups();
        let arguments = (slot.is_none() || wakeups.contains(&ARGUMENTS))
            .then(|| read_arguments(shared, query, func, position))
            .flatten();
        let Some(body) =
            module.function(func).body().filter(|_| slot.is_some() || arguments.is_some())
        else {
            return Summary::default();
        };
        let instance = slot.get_or_insert_with(|| Instance::new(graph));
        let is_context = position != Position::Function(func);
        let mut run = Run {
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
        for (index, fact) in arguments.into_iter().flatten().enumerate() {
            let promise = &graph.literals[graph.parameters[index].0 as usize];
            let mut fact = Fact { equals: Some(index as u16), ..fact.restricted(promise) };
            if fact.is_non_null()
                && graph.anonymous_parameters.binary_search(&(index as u16)).is_ok()
            {
                fact.values = Values::NonNull;
            }
            run.update(Graph::parameter(index), &fact);
        }
        run.enter(Block::ENTRY);
        for tag in wakeups.into_iter().filter(|&tag| tag != ARGUMENTS) {
            run.enqueue(Node(tag));
        }
        run.drain();
        run.query.spend(run.steps);
        // Joining the best state changes nothing, and costs no copy.
        if run.summary_grew { run.instance.summary.clone() } else { Summary::default() }
    }

    #[inline]
    pub(super) fn fact(&self, node: Node) -> &Fact {
        &self.instance.facts[node.index()]
    }

    fn enqueue(&mut self, node: Node) {
        if !std::mem::replace(&mut self.instance.states[node.index()].queued, true) {
            self.instance.queue.push(Reverse(node));
        }
    }

    fn drain(&mut self) {
        while let Some(Reverse(node)) = self.instance.queue.pop() {
            self.steps += 1;
            let state = &mut self.instance.states[node.index()];
            state.queued = false;
            if !state.reached {
                self.advance(node);
            } else if self.graph.node(node).op == Op::Phi {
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
            self.instance.states[node.index()].reached = true;
            if !goes_on {
                break;
            }
        }
    }

    /// Evaluates `node`, and says whether control goes on to the next node.
    fn visit(&mut self, node: Node) -> bool {
        let (graph, cap) = (self.graph, self.shared.cap);
        let (data, operands) = (graph.node(node), graph.operands(node));
        let facts = &self.instance.facts;
        let operand_facts = operands.iter().map(|operand| &facts[operand.index()]);
        match data.op {
            Op::Constant(_) | Op::Opaque(_) | Op::Parameter(_) | Op::Phi | Op::Output => {}
            Op::Call(index) => return self.visit_call(node, index as usize),
            Op::LoadGlobal(global, cell) => {
                let mut fact = self.fact(operands[0]).clone();
                let stores =
                    self.query.watch(self.shared.arrivals, Position::Global(global), node.0);
                fact.join(stores.get(cell.into()), cap);
                self.update(node, &fact);
            }
            Op::StoreGlobal(..) if self.is_context => {}
            Op::StoreGlobal(global, cell) => {
                let others = std::iter::repeat_n(Fact::UNREACHED, cell.into());
                self.shared
                    .outgoing
                    .set(others.chain([facts[operands[0].index()].detached()]), cap);
                self.query.push(
                    self.shared.arrivals,
                    Position::Global(global),
                    &self.shared.outgoing,
                );
            }
            Op::Unwind => {
                self.summary_grew |= self.instance.summary.unwinding.add(operand_facts, cap);
            }
            Op::Return => {
                self.summary_grew |= self.instance.summary.returning.add(operand_facts, cap);
                return false;
            }
            Op::Jump | Op::Branch | Op::Switch | Op::Stop => {
                self.visit_terminator(node);
                return false;
            }
            _ if facts.is_worst(node.index()) => {}
            _ => {
                let fact = evaluate(self.module, graph, facts, node, cap);
                self.update(node, &fact);
            }
        }
        true
    }

    /// Joins `fact` into that of `node`, and wakes its users if that changes it.
    pub(super) fn update(&mut self, node: Node, fact: &Fact) {
        let changed = match self.graph.node(node).op {
            Op::Parameter(_) | Op::Call(_) | Op::Output | Op::LoadGlobal(..) => {
                self.join_widening(node, fact)
            }
            _ => self.instance.facts.join(node.index(), fact, self.shared.cap),
        };
        // Users come after the node, so none has been reached before it. Parameters never are.
        if changed && (self.instance.is_reached(node) || node < self.graph.block_start[0]) {
            self.notify_users(node);
        }
    }

    fn notify_users(&mut self, node: Node) {
        let graph = self.graph;
        for &(user, position) in graph.users(node) {
            let data = graph.node(user);
            if data.op == Op::Phi {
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
    fn arrive(&mut self, phi: Node, edge: usize) {
        if self.instance.facts.is_worst(phi.index()) {
            return;
        }
        let edge = self.graph.edges.data[edge];
        let fact = self.fact(self.graph.operands(phi)[edge.slot as usize]).clone();
        let changed = if edge.retreats {
            self.join_widening(phi, &fact)
        } else {
            self.instance.facts.join(phi.index(), &fact, self.shared.cap)
        };
        if changed && self.instance.is_reached(phi) {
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
        for phi in nodes.take_while(|&node| graph.node(node).op == Op::Phi) {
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
        let width = tracked_width(self.module, self.graph.node(tested).ty).unwrap_or(1);
        let values = self.fact(tested).integers(width).into_owned();
        if data.op == Op::Branch {
            for successor in
                successors.filter(|&successor| values.contains((successor == 0).into()))
            {
                self.take_edge(data.block, successor);
            }
            return;
        }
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
    query: &mut Query<'_, Summary>,
    func: Func,
    position: Position,
) -> Option<SmallVec<[Fact; 8]>> {
    let graph = &shared.graphs[func.index()];
    let mut facts: SmallVec<[Fact; 8]> = if shared.survey.knows_all_callers(func) {
        let arrivals = query.watch(shared.arrivals, Position::Function(func), ARGUMENTS);
        arrivals.reached.then(|| {
            (0..graph.parameters.len()).map(|index| arrivals.get(index).clone()).collect()
        })?
    } else {
        graph
            .parameters
            .iter()
            .map(|&(_, unknown)| graph.literals[unknown as usize].clone())
            .collect()
    };
    if position != Position::Function(func) {
        let arrivals = query.watch(shared.arrivals, position, ARGUMENTS);
        for (rank, &parameter) in shared.contexts.pathway(func).iter().enumerate() {
            facts[usize::from(parameter)] = arrivals.get(rank).clone();
        }
    }
    Some(facts)
}
