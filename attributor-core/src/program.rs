//! A module with the graphs that every analysis needs.

use std::any::Any;
use std::sync::Arc;

use attributor_ir::{Body, Call, CallGraph, CallSite, Cfg, Dominators, Func, Module};
use rayon::prelude::*;

use crate::{Broker, Budget};

/// The control flow of one function.
#[non_exhaustive]
pub struct ControlFlow {
    /// Its predecessors and block order.
    pub cfg: Cfg,
    /// Its dominator tree.
    pub dominators: Dominators,
    instruction_count: usize,
}

impl ControlFlow {
    fn new(body: &Body) -> Self {
        let cfg = Cfg::new(body);
        let instruction_count = body.insts().filter(|&inst| !body.inst(inst).is_debug()).count();
        Self { dominators: Dominators::new(body, &cfg), cfg, instruction_count }
    }
}

/// Owns the graphs of a [`Program`] and the results in [`Facts`](crate::Facts). Results are added
/// while earlier ones are borrowed, and all are freed together when the module is about to change.
#[derive(Default)]
pub struct Arena {
    control_flow: typed_arena::Arena<Option<ControlFlow>>,
    results: typed_arena::Arena<Box<dyn Any>>,
}

impl Arena {
    pub(crate) fn keep<T: Any>(&self, result: T) -> &T {
        self.results.alloc(Box::new(result)).downcast_ref().expect("it was just put there")
    }
}

/// A module that does not change, with its call graph and each function's control flow.
pub struct Program<'m> {
    module: &'m Module,
    call_graph: CallGraph,
    control_flow: &'m [Option<ControlFlow>],
    brokers: Vec<Option<Broker>>,
    budget: Arc<Budget>,
    instruction_count: usize,
}

impl<'m> Program<'m> {
    /// Builds the graphs of `module`.
    pub fn new(module: &'m Module, arena: &'m Arena) -> Self {
        Self::with_brokers(module, arena, &|_| None)
    }

    /// Like [`Program::new`], with `describe` saying which declarations run a callback, and how.
    pub fn with_brokers(
        module: &'m Module,
        arena: &'m Arena,
        describe: &dyn Fn(Func) -> Option<Broker>,
    ) -> Self {
        let mut brokers = vec![None; module.function_count()];
        let mut bodies = vec![None; module.function_count()];
        for func in module.functions() {
            bodies[func.index()] = module.function(func).body();
            if module.function(func).is_declaration() {
                brokers[func.index()] = describe(func);
            }
        }
        let callback = |broker: Func, _: &Call<'_>| {
            brokers[broker.index()].as_ref().map(|broker| broker.callback.clone())
        };
        let (call_graph, graphs): (CallGraph, Vec<Option<ControlFlow>>) = rayon::join(
            || CallGraph::with_brokers(module, &callback),
            || bodies.par_iter().map(|body| body.map(ControlFlow::new)).collect(),
        );
        let instruction_count = graphs.iter().flatten().map(|flow| flow.instruction_count).sum();
        Self {
            module,
            call_graph,
            control_flow: arena.control_flow.alloc_extend(graphs),
            brokers,
            budget: Arc::default(),
            instruction_count,
        }
    }

    /// Makes every solve of this program draw on `budget`.
    #[must_use]
    pub fn with_budget(self, budget: Arc<Budget>) -> Self {
        Self { budget, ..self }
    }

    /// The steps that its solves share.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// The module.
    #[inline]
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// The number of its instructions, without those that only carry debug information.
    pub fn instruction_count(&self) -> usize {
        self.instruction_count
    }

    /// Its call graph.
    #[inline]
    pub fn call_graph(&self) -> &CallGraph {
        &self.call_graph
    }

    /// The body of `func` and its control flow, if it has one.
    #[inline]
    pub fn body(&self, func: Func) -> Option<(&'m Body, &'m ControlFlow)> {
        self.module.function(func).body().zip(self.control_flow[func.index()].as_ref())
    }

    /// How the declaration `func` runs a callback, if a plugin has said so.
    #[inline]
    pub fn broker(&self, func: Func) -> Option<&Broker> {
        self.brokers[func.index()].as_ref()
    }

    /// Whether the callee at `site` has ended when the call there returns. A callback need not have.
    pub fn waits_for(&self, site: CallSite) -> bool {
        let mut callees = self.call_graph().calls_at(site.caller, site.inst).iter();
        !site.is_callback() || callees.any(|it| self.broker(it.callee).is_some_and(|it| it.waits))
    }
}
