//! Liveness, potential values, constant ranges and value simplification, in one fixpoint.
//!
//! **The fact.** For each node of each function's value graph, a [`Fact`](crate::fact::Fact); for each
//! block and edge, whether it can run; for each function, how it can exit.
//!
//! **The lattice.** Only what crosses functions is a solver node: a function's arguments and a
//! global's stores, which are pushed, and a function's summary. Inside a function the facts sit in a
//! dense table that is solved sparsely and resumes where a wake-up points.
//!
//! **Why it is sound.** Everything starts unreached. By induction over an execution, each step that
//! runs is marked live and each value that it makes is covered, because every transfer function covers
//! its instruction and code with unknown callers starts live with unknown arguments.
//!
//! **Why it ends.** Facts only grow. Every cycle of facts passes a loop phi, a parameter, a call or a
//! load of a global, and each of those widens after a few changes.
//!
//! **What it gives up on.** Vectors, floating-point arithmetic, integers over 128 bits, relations
//! between values other than equality, and memory that escapes.

mod calls;
mod contexts;
mod evaluate;
mod instance;
mod pathway;
mod states;
mod widening;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use attributor_core::{Attribute, Bounded, Key, Order, Position, Query, Solver};

pub(crate) use contexts::ContextCounts;
pub(crate) use evaluate::copied_operand;
pub(crate) use instance::{Exits, Instance};
pub(crate) use pathway::argument_pathway;
pub(crate) use states::Summary;

use self::contexts::Contexts;
use self::evaluate::Operation;
use self::instance::SparseSolver;
use self::states::{Interfaces, Revision};
use crate::Options;
use crate::fact_pool::{FactId, FactPool};
use crate::graph::{Graph, Node, PreAnalysis};
use crate::memo::Memo;

/// What all instances share during the solve.
struct Shared<'a> {
    pre_analysis: &'a PreAnalysis<'a>,
    graphs: &'a [Graph],
    pool: &'a mut FactPool,
    results: Memo<Operation, FactId>,
    /// By function index, then by context number. `None` until it is reached, and while it runs.
    instances: Vec<Option<Box<Instance>>>,
    interfaces: Interfaces,
    /// Stands for what has arrived at a position of the interfaces.
    arrivals: Key<Revision>,
    contexts: Contexts,
    /// The nodes to visit in the running instance, lowest first: a topological order but for loops.
    queue: BinaryHeap<Reverse<Node>>,
    /// The facts that are about to leave the running instance.
    outgoing: Vec<FactId>,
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
}

/// Its state stands for the summary on the interfaces.
struct ValueAttribute<'a> {
    shared: Shared<'a>,
}

impl Attribute for ValueAttribute<'_> {
    type State = Revision;

    fn update(&mut self, position: Position, query: &mut Query<'_, Revision>) -> Revision {
        let (func, slot) = match position {
            Position::Function(func) => (func, func.index()),
            Position::FunctionInContext(func, context) => {
                (func, self.shared.graphs.len() + context.0 as usize)
            }
            _ => return Revision::worst(),
        };
        if slot >= self.shared.instances.len() {
            self.shared.instances.resize_with(slot + 1, || None);
        }
        let mut instance = self.shared.instances[slot].take();
        let revision = SparseSolver::resume(&mut self.shared, query, func, position, &mut instance);
        self.shared.instances[slot] = instance;
        revision
    }

    /// Callers first, so that a callee sees many call sites at once.
    fn order(&self) -> Order {
        Order::CallersFirst
    }
}

/// What became of one function.
pub(crate) enum FunctionResult {
    /// It never runs.
    Unreached,
    /// It has no body, or the budget ran out.
    Unknown,
    Solved(Box<Instance>),
}

/// The fixpoint.
pub(crate) struct Fixpoint {
    /// By function index.
    pub(crate) functions: Vec<FunctionResult>,
    pub(crate) contexts: ContextCounts,
}

pub(crate) fn solve(
    pre_analysis: &PreAnalysis<'_>,
    graphs: &[Graph],
    pool: &mut FactPool,
    options: &Options,
) -> Fixpoint {
    let module = pre_analysis.program.module();
    let mut solver = Solver::new(pre_analysis.program);
    pool.start_solve(graphs.iter().map(|graph| graph.nodes.len()).sum());
    let shared = Shared {
        pre_analysis,
        graphs,
        pool,
        results: Memo::new(pre_analysis.program.instruction_count()),
        instances: Vec::new(),
        interfaces: Interfaces::new(module),
        arrivals: solver.add_pushed(),
        contexts: Contexts::new(graphs, options.context_depth),
        queue: BinaryHeap::new(),
        outgoing: Vec::new(),
    };
    let mut attribute = ValueAttribute { shared };
    let key = solver.add(&mut attribute);
    for (func, _) in module.bodies() {
        solver.seed(key, Position::Function(func));
    }
    let solution = solver.solve();
    let mut functions: Vec<FunctionResult> =
        graphs.iter().map(|_| FunctionResult::Unknown).collect();
    for (func, _) in module.bodies() {
        if solution.is_final(key, Position::Function(func)) {
            let instance = attribute.shared.instances[func.index()].take();
            functions[func.index()] =
                instance.map_or(FunctionResult::Unreached, FunctionResult::Solved);
        }
    }
    let contexts = attribute.shared.contexts.counts;
    Fixpoint { functions, contexts }
}
