//! A module with the graphs that every analysis needs.

use std::any::Any;
use std::sync::Arc;

use attributor_ir::{Body, Call, CallGraph, CallSite, ControlFlow, Func, Module};
use rayon::prelude::*;

use crate::position_map::Numbering;
use crate::{Broker, Budget};

/// Owns the tables of a [`Program`] and the results in [`Facts`](crate::Facts). Results are added
/// while earlier ones are borrowed, and all are freed together when the module is about to change.
#[derive(Default)]
pub struct Arena {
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
    /// By function index.
    brokers: &'m [Option<Box<Broker>>],
    numbering: Numbering,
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
        let mut brokers: Vec<Option<Box<Broker>>> = vec![None; module.function_count()];
        for func in module.functions().filter(|&func| module.function(func).is_declaration()) {
            brokers[func.index()] = describe(func).map(Box::new);
        }
        let callback = |broker: Func, _: &Call<'_>| {
            brokers[broker.index()].as_ref().map(|broker| broker.callback.clone())
        };
        let call_graph = CallGraph::with_brokers(module, &callback);
        Self {
            module,
            call_graph,
            brokers: arena.keep::<Vec<_>>(brokers),
            numbering: Numbering::new(module),
            budget: Arc::default(),
            instruction_count: module.functions().map(|func| module.length_of(func)).sum(),
        }
    }

    /// Makes every solve of this program draw on `budget`.
    #[must_use]
    pub fn with_budget(self, budget: Arc<Budget>) -> Self {
        Self { budget, ..self }
    }

    /// Runs `solves` side by side. Each gets an equal share of the steps that are left, so that none
    /// depends on how far the others have come.
    pub fn solve_apart<T: Send, R: Send>(
        &self,
        solves: Vec<T>,
        solve: impl Fn(T, &Budget) -> R + Sync,
    ) -> Vec<R> {
        let share: u64 = self.budget.left(self.size()) / solves.len().max(1) as u64;
        let run = |it: T| {
            let budget = Budget::new(Some(share));
            let result: R = solve(it, &budget);
            self.budget.charge(budget.spent(), budget.has_run_out());
            result
        };
        solves.into_par_iter().map(run).collect()
    }

    /// The steps that its solves share.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Its instructions, functions and parameters together.
    pub(crate) fn size(&self) -> usize {
        self.instruction_count + self.numbering.count()
    }

    pub(crate) fn numbering(&self) -> &Numbering {
        &self.numbering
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
        self.module.function(func).body().map(|body| (body, body.control_flow()))
    }

    /// How the declaration `func` runs a callback, if a plugin has said so.
    #[inline]
    pub fn broker(&self, func: Func) -> Option<&Broker> {
        self.brokers[func.index()].as_deref()
    }

    /// Whether the callee at `site` has ended when the call there returns. A callback need not have.
    #[inline]
    pub fn waits_for(&self, site: CallSite) -> bool {
        let callees = || self.call_graph().calls_at(site.caller, site.inst).iter();
        !site.is_callback() || callees().any(|it| self.broker(it.callee).is_some_and(|it| it.waits))
    }
}
