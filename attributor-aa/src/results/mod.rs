//! What an analysis has found, once it is final.

mod callees;
mod claims;
mod dump;
mod equalities;
mod function;
mod live_code;
mod variables;

use std::sync::Arc;

use attributor_core::internals::{Transfers, Variable};
use attributor_core::{Deduced, Facts, Journal, Position, Program};
use attributor_ir::{Func, Module, Operand, Type, Value};

pub(crate) use callees::Callees;
pub use equalities::Equalities;
pub use function::FunctionFacts;
pub use variables::Definition;

use crate::constancy::Pinned;
use crate::fact::{Doubts, Fact, tracked_width};
use crate::fact_pool::FactPool;
use crate::graph::{self, Exit, Graph, Graphs, PreAnalysis, Slot};
use crate::pointers::{Cells, Globals, Pointers};
use crate::simplified::AllTransfers;
use crate::values::{self, Fixpoint, FunctionResult};
use crate::{ConstantRange, PotentialValues, Trust};

/// How an [`Analysis`] runs. It is also a [setting](attributor_core::Settings).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The most constants in a set of potential values.
    pub max_potential_values: usize,
    /// How many levels an argument may be from a return or a branch, to key a call-site context.
    /// 0 turns contexts off.
    pub context_depth: u32,
    /// Which bodies callers learn from.
    pub trust: Trust,
}

impl Options {
    pub(crate) const DEFAULT_POTENTIAL_VALUES: usize = 7;
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_potential_values: Self::DEFAULT_POTENTIAL_VALUES,
            context_depth: 6,
            trust: Trust::ExactBodies,
        }
    }
}

/// The liveness and values of a whole module. It is a handle, and cheap to clone.
#[derive(Clone)]
pub struct Analysis<'a> {
    program: &'a Program<'a>,
    pub(crate) results: Arc<Results>,
}

/// What an [`Analysis`] owns.
pub(crate) struct Results {
    pub(crate) pointers: Pointers,
    /// By function index.
    pub(crate) cells: Vec<Cells>,
    pub(crate) globals: Globals,
    graphs: Graphs,
    pool: FactPool,
    fixpoint: Fixpoint,
    pinned: Pinned,
    /// What each hidden variable is called.
    variable_names: Vec<String>,
    options: Options,
}

/// The entry of value analysis in [`Facts`].
struct Cached(Arc<Results>);

impl Deduced for Cached {
    fn deduce(facts: &Facts<'_>) -> Self {
        let transfers = AllTransfers::new(facts);
        Self(Analysis::solve(facts.program(), &facts.setting(), &transfers).results)
    }
}

impl<'a> Analysis<'a> {
    /// Solves `program`.
    pub fn new(program: &'a Program<'a>, options: &Options) -> Self {
        Self::solve(program, options, &())
    }

    /// The analysis that `facts` keeps. It is solved with the [`Options`] among the settings, and in
    /// one fixpoint with the calls that their simplifiers describe.
    pub fn of(facts: &'a Facts<'_>) -> Self {
        Self { program: facts.program(), results: facts.get::<Cached>().0.clone() }
    }

    fn solve(program: &'a Program<'a>, options: &Options, transfers: &dyn Transfers) -> Self {
        let pre_analysis = PreAnalysis::new(program, transfers, options.trust);
        let mut pool = FactPool::new(program, options.max_potential_values);
        let mut graphs = graph::build_graphs(&pre_analysis, &mut pool);
        let fixpoint = values::solve(&pre_analysis, &graphs, &mut pool, options);
        graphs.values_mut().for_each(Graph::forget_users);
        pool.end_solve();
        let pinned = Pinned::new(&pre_analysis, &graphs);
        let PreAnalysis { pointers, cells, globals, .. } = pre_analysis;
        let variables = (0..transfers.variables().len() as u8).map(Variable);
        let variable_names = variables.map(|it| transfers.variable_name(it).to_owned()).collect();
        let results = Results {
            pointers,
            cells,
            globals,
            graphs,
            pool,
            fixpoint,
            pinned,
            variable_names,
            options: *options,
        };
        Self { program, results: Arc::new(results) }
    }

    /// The program that was solved.
    pub fn program(&self) -> &'a Program<'a> {
        self.program
    }

    /// Its module.
    pub fn module(&self) -> &'a Module {
        self.program.module()
    }

    /// The options that it was solved with.
    pub fn options(&self) -> &Options {
        &self.results.options
    }

    /// The facts in `func`; `None` if it has no body, never runs, or was not solved to the end.
    pub fn function(&self, func: Func) -> Option<FunctionFacts<'_>> {
        let FunctionResult::Solved(instance) = &self.results.fixpoint.functions[func] else {
            return None;
        };
        let body = self.module().function(func).body()?;
        Some(FunctionFacts {
            analysis: self,
            func,
            body,
            graph: &self.results.graphs[func],
            instance,
        })
    }

    /// The facts of every function that has them.
    pub fn functions(&self) -> impl Iterator<Item = FunctionFacts<'_>> {
        self.module().functions().filter_map(|func| self.function(func))
    }

    /// Whether the function, instruction or return at `position` may be reached.
    pub fn is_live(&self, position: Position) -> bool {
        let Some(func) = position.function() else { return true };
        let Some(facts) = self.function(func) else {
            return !matches!(self.results.fixpoint.functions[func], FunctionResult::Unreached);
        };
        match position {
            Position::Returned(_) => facts.may_return(),
            Position::CallSiteResult(_, inst) => facts.is_live(inst) && facts.call_may_return(inst),
            Position::CallSite(_, inst)
            | Position::CallSiteArgument(_, inst, _)
            | Position::Floating(_, inst) => facts.is_live(inst),
            _ => true,
        }
    }

    /// The range of the integer at `position`, wherever it is not poison. `None` if it is no integer
    /// of at most 128 bits, or nothing was solved there.
    pub fn range(&self, position: Position) -> Option<ConstantRange> {
        let (fact, ty) = self.fact(position)?;
        Some(fact.integers(tracked_width(self.module(), ty)?).range())
    }

    /// The constants that the integer at `position` may be, if there are few.
    pub fn potential_values(&self, position: Position) -> Option<PotentialValues> {
        let (fact, ty) = self.fact(position)?;
        let integers = fact.integers(tracked_width(self.module(), ty)?);
        integers.potential_values(self.options().max_potential_values.max(1))
    }

    /// Whether the value at `position` may also be undef, so that what is known about it holds only
    /// for some choice of that undef.
    pub fn includes_undef(&self, position: Position) -> bool {
        self.fact(position).is_some_and(|(fact, _)| fact.doubts.contains(Doubts::INCLUDES_UNDEF))
    }

    /// Whether the value at `position` is known to be neither undef nor poison.
    pub fn is_well_defined(&self, position: Position) -> bool {
        self.fact(position).is_some_and(|(fact, _)| fact.doubts.is_empty())
    }

    /// Whether the pointer at `position` is not null, wherever it is not poison.
    pub fn is_non_null(&self, position: Position) -> bool {
        self.fact(position).is_some_and(|(fact, _)| fact.is_non_null())
    }

    /// A constant, or an argument of the same function, that may replace the value at `position`.
    pub fn simplified(&self, position: Position) -> Option<Operand> {
        let (fact, ty) = self.fact(position)?;
        let count = self.module().function(position.function()?).parameters.len();
        let argument = fact.equals.filter(|&index| {
            usize::from(index) < count && !matches!(position, Position::Argument(..))
        });
        fact.as_operand(ty).or(argument.map(|index| Value::Arg(index.into()).into()))
    }

    /// Whether the argument, result or branch at `position` leads to `llvm.is.constant` or
    /// `llvm.objectsize`. No edit may then tell LLVM what is known about it.
    pub fn feeds_constancy_test(&self, position: Position) -> bool {
        let (func, value) = match position {
            Position::Returned(func) => return self.results.pinned.has_result(func),
            Position::Argument(func, index) => (func, Value::Arg(index)),
            Position::CallSiteResult(func, inst) | Position::Floating(func, inst) => {
                (func, Value::Inst(inst))
            }
            _ => return false,
        };
        self.results.pinned.has_value(func, &self.results.graphs[func], value)
    }

    /// Whether `nonnull` on the argument or result at `position` could change what such a test says.
    pub(crate) fn nullness_feeds_constancy_test(&self, position: Position) -> bool {
        let (func, node) = match position {
            Position::Returned(func) => (func, None),
            Position::Argument(func, index) => {
                (func, Some(self.results.graphs[func].node_of(Value::Arg(index))))
            }
            _ => return self.feeds_constancy_test(position),
        };
        self.feeds_constancy_test(position) && self.results.pinned.is_compared(func, node)
    }

    /// The functions in which something [feeds such a test](Analysis::feeds_constancy_test).
    pub(crate) fn pinned_functions(&self) -> cranelift_entity::EntitySet<Func> {
        self.results.pinned.functions()
    }

    /// The arguments of `func` that key its call-site contexts.
    pub(crate) fn argument_pathway(&self, func: Func) -> Vec<u32> {
        let count = self.module().function(func).parameters.len() as u32;
        let pathway =
            values::argument_pathway(&self.results.graphs[func], self.options().context_depth);
        pathway.into_iter().map(u32::from).filter(|&index| index < count).collect()
    }

    /// Adds the numbers of call-site contexts to the statistics.
    pub(crate) fn count_contexts(&self, journal: &mut Journal) {
        journal.count("contexts", self.results.fixpoint.contexts.made);
        journal.count("contexts-saved-by-pathway", self.results.fixpoint.contexts.saved);
        journal.count("pathway-arguments", self.results.fixpoint.contexts.pathway_arguments);
    }

    pub(crate) fn fact(&self, position: Position) -> Option<(&Fact, Type)> {
        let facts = self.function(position.function()?)?;
        let of_value = |value: Value| {
            (facts.fact(facts.node(value)), self.module().value_type(facts.func, value))
        };
        Some(match position {
            Position::Returned(func) => (
                &self.results.pool
                    [facts.instance.summary.output(facts.graph.layout, Exit::Return, Slot::Result)],
                self.module().function(func).result_type,
            ),
            Position::Argument(func, index) => {
                self.module().function(func).parameters.get(index as usize)?;
                of_value(Value::Arg(index))
            }
            Position::CallSiteResult(_, inst) | Position::Floating(_, inst) => {
                of_value(Value::Inst(inst))
            }
            Position::CallSiteArgument(func, inst, index) => {
                let value = *facts.body.call(inst)?.arguments.get(index as usize)?;
                let node = facts.argument(inst, index as usize).unwrap_or(facts.node(value));
                (facts.fact(node), self.module().value_type(func, value))
            }
            _ => return None,
        })
    }
}
