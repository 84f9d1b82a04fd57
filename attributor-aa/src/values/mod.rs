//! Liveness, potential values, constant ranges and value simplification, in one fixpoint.
//!
//! This is interprocedural sparse conditional constant propagation (SCCP) over the
//! [value graph](crate::graph), with sets and ranges in place of single constants. It does the work of
//! LLVM's `AAIsDead`, `AAPotentialValues`, `AAValueConstantRange` and `AAValueSimplify`. Solving them
//! together finds more than solving them in turn: a dead edge keeps a value out of a phi, which decides
//! a branch, which makes another edge dead.
//!
//! There are two worklists. The inner one (`sparse`) holds the nodes of one function. The outer one is
//! the [`Solver`] of `attributor-core`, and holds functions. A call pushes the facts of its inputs to
//! its callee and subscribes to the callee's summary (`calls`, `interfaces`). Where one summary for all
//! calls would blur them, the callee is solved again for one call's arguments (`contexts`).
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
//! **What it gives up on.** Vectors, floating-point results that are rounded, integers over 128 bits, relations
//! between values other than equality, and memory that escapes.

mod calls;
mod contexts;
mod evaluate;
mod floats;
mod instance;
mod interfaces;
mod pathway;
mod sparse;
mod widening;

use std::collections::BinaryHeap;

use attributor_core::{Attribute, Bounded, Order, Position, Query, Solver};
use attributor_ir::Func;
use cranelift_entity::PrimaryMap;

pub(crate) use contexts::ContextCounts;
pub(crate) use evaluate::copied_operand;
pub(crate) use instance::Instance;
pub(crate) use pathway::argument_pathway;

use self::contexts::Contexts;
use self::interfaces::{Interfaces, Revision};
use self::sparse::{Shared, SparseSolver};
use crate::Options;
use crate::fact_pool::FactPool;
use crate::graph::{Graphs, PreAnalysis};
use crate::memo::Memo;

/// The attribute whose update resumes one function. Its state is the revision of that function's summary.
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

/// The result of the whole solve.
pub(crate) struct Fixpoint {
    pub(crate) functions: PrimaryMap<Func, FunctionResult>,
    pub(crate) contexts: ContextCounts,
}

pub(crate) fn solve(
    pre_analysis: &PreAnalysis<'_>,
    graphs: &Graphs,
    pool: &mut FactPool,
    options: &Options,
) -> Fixpoint {
    let module = pre_analysis.program.module();
    let mut solver = Solver::new(pre_analysis.program);
    pool.start_solve(graphs.values().map(|graph| graph.nodes.len()).sum());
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
        list: Vec::new(),
    };
    let mut attribute = ValueAttribute { shared };
    let key = solver.add(&mut attribute);
    for (func, _) in module.bodies() {
        solver.seed(key, Position::Function(func));
    }
    let solution = solver.solve();
    let mut functions: PrimaryMap<Func, FunctionResult> =
        graphs.values().map(|_| FunctionResult::Unknown).collect();
    for (func, _) in module.bodies() {
        if solution.is_final(key, Position::Function(func)) {
            let instance = attribute.shared.instances[func.index()].take();
            functions[func] = instance.map_or(FunctionResult::Unreached, FunctionResult::Solved);
        }
    }
    let contexts = attribute.shared.contexts.counts;
    Fixpoint { functions, contexts }
}
