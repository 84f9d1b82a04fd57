//! Call-site contexts: solving a callee again for the arguments of one call.
//!
//! Calls that agree on the parameters of the callee's argument pathway share a context. A call whose
//! arguments get worse afterwards moves to a context of its own, which simply follows them, so a loop
//! counter costs two contexts and not one for each value. Each callee has an allowance, after which
//! calls use its context-free summary.

use attributor_core::{CallContext, Position};
use attributor_ir::Func;
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::instance::SparseSolver;
use super::pathway::argument_pathway;
use crate::fact::Values;
use crate::fact_pool::FactId;
use crate::graph::{Graph, Node};

/// The most nodes in a callee that gets contexts.
const MAX_CALLEE_NODES: usize = 400;
/// A callee's contexts may have this many nodes in all, and that many more for each call site.
const NODES_PER_CALLEE: usize = 1000;
const NODES_PER_CALL_SITE: usize = 32;
/// Contexts beget contexts, round a recursion without end. All such together may have half as many
/// nodes as the module, and this many more.
const SPARE_NESTED_NODES: usize = 50_000;

/// Which summary a call reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binding {
    Undecided,
    Shared(CallContext),
    Own(CallContext),
    ContextFree,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ContextCounts {
    pub(crate) made: u64,
    /// The calls that needed no new context because their known arguments are off the pathway.
    pub(crate) saved: u64,
    pub(crate) pathway_arguments: u64,
}

#[derive(Clone)]
struct Callee {
    pathway: Vec<u16>,
    allowance: usize,
}

type Arguments = SmallVec<[FactId; 4]>;

pub(super) struct Contexts {
    depth: u32,
    /// By function index, once a call has asked.
    callees: Vec<Option<Callee>>,
    shared: HashMap<(Func, Arguments), CallContext>,
    nested_allowance: usize,
    pub(super) counts: ContextCounts,
}

impl Contexts {
    pub(super) fn new(graphs: &[Graph], depth: u32) -> Self {
        Self {
            depth,
            callees: vec![None; graphs.len()],
            nested_allowance: SPARE_NESTED_NODES
                + graphs.iter().map(|graph| graph.nodes.len()).sum::<usize>() / 2,
            shared: HashMap::new(),
            counts: Default::default(),
        }
    }

    pub(super) fn pathway(&self, func: Func) -> &[u16] {
        self.callees[func.index()].as_ref().map_or(&[], |callee| &callee.pathway)
    }

    /// The facts that it holds.
    pub(super) fn held(&self) -> impl Iterator<Item = FactId> {
        self.shared.keys().flat_map(|(_, arguments)| arguments.iter().copied())
    }

    fn create(&mut self, func: Func, size: usize, is_nested: bool) -> Option<CallContext> {
        let callee = self.callees[func.index()].as_mut()?;
        let nested_allowance =
            self.nested_allowance.checked_sub(if is_nested { size } else { 0 })?;
        callee.allowance = callee.allowance.checked_sub(size)?;
        self.nested_allowance = nested_allowance;
        self.counts.made += 1;
        Some(CallContext(self.counts.made as u32 - 1))
    }
}

impl SparseSolver<'_, '_, '_> {
    /// The position whose summary the call with this index should read.
    pub(super) fn choose_context(
        &mut self,
        index: usize,
        callee: Func,
        actuals: &[Node],
    ) -> Position {
        let old = self.instance.calls[index].binding;
        let binding = match old {
            Binding::Undecided if !self.may_gain(index, callee) => Binding::ContextFree,
            Binding::ContextFree => Binding::ContextFree,
            _ => self.rebind(old, callee, actuals),
        };
        self.instance.calls[index].binding = binding;
        match binding {
            Binding::Shared(context) | Binding::Own(context) => {
                Position::FunctionInContext(callee, context)
            }
            Binding::Undecided | Binding::ContextFree => Position::Function(callee),
        }
    }

    fn may_gain(&mut self, index: usize, callee: Func) -> bool {
        let (graph, contexts) = (&self.shared.graphs[callee.index()], &mut self.shared.contexts);
        let call = &self.graph.calls[index];
        let callers = self.shared.pre_analysis.program.call_graph().callers(callee).len();
        // The only call already has the callee to itself.
        let is_only_call = callers == 1 && call.informs.is_some() && !self.is_context;
        if contexts.depth == 0
            || !call.is_used
            || is_only_call
            || graph.nodes.len() > MAX_CALLEE_NODES
        {
            return false;
        }
        contexts.callees[callee.index()].get_or_insert_with(|| {
            let pathway = argument_pathway(graph, contexts.depth);
            contexts.counts.pathway_arguments += pathway.len() as u64;
            Callee { pathway, allowance: NODES_PER_CALLEE + NODES_PER_CALL_SITE * callers }
        });
        true
    }

    fn rebind(&mut self, old: Binding, callee: Func, actuals: &[Node]) -> Binding {
        let (pool, contexts) = (&*self.shared.pool, &mut self.shared.contexts);
        let graph = &self.shared.graphs[callee.index()];
        let fact = |parameter: usize| self.instance.fact(actuals[parameter]);
        // Being non-null is too common, and decides too little, to pay for a context.
        let is_known = |parameter: usize| {
            let values = &pool[fact(parameter)].values;
            !matches!(values, Values::Anything | Values::NonNull)
                && *values != pool[graph.parameters[parameter].unknown].values
        };
        let pathway = contexts.pathway(callee);
        let is_worth_it = pathway.iter().any(|&parameter| is_known(parameter.into()));
        let knows_more = old == Binding::Undecided
            && (0..actuals.len())
                .any(|parameter| !pathway.contains(&(parameter as u16)) && is_known(parameter));
        if !is_worth_it {
            contexts.counts.saved += u64::from(knows_more);
            return Binding::ContextFree;
        }
        let key = (
            callee,
            pathway
                .iter()
                .map(|&parameter| pool.detached(fact(parameter.into())))
                .collect::<Arguments>(),
        );
        self.shared.outgoing.clear();
        self.shared.outgoing.extend_from_slice(&key.1);
        let binding = match (old, contexts.shared.get(&key)) {
            (Binding::Own(context), _) => Some(Binding::Own(context)),
            (_, Some(&context)) => {
                contexts.counts.saved += u64::from(knows_more);
                return Binding::Shared(context);
            }
            (Binding::Undecided, None) => {
                contexts.create(callee, graph.nodes.len(), self.is_context).map(|context| {
                    contexts.shared.insert(key, context);
                    Binding::Shared(context)
                })
            }
            (_, None) => {
                contexts.create(callee, graph.nodes.len(), self.is_context).map(Binding::Own)
            }
        };
        if let Some(Binding::Shared(context) | Binding::Own(context)) = binding {
            self.send(Position::FunctionInContext(callee, context));
        }
        binding.unwrap_or(Binding::ContextFree)
    }
}
