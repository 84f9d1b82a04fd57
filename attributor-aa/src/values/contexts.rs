//! Call-site contexts: solving a callee again for the arguments of one call.
//!
//! One summary for all calls of a function blurs them: after `twice(1)` and `twice(2)`, both results
//! are 2 or 4. A context is a further instance of the callee that sees only some calls' arguments.
//!
//! Calls that agree on the parameters of the callee's argument pathway share a context. A call whose
//! arguments get worse afterwards moves to a context of its own, which simply follows them, so a loop
//! counter costs two contexts and not one for each value. Each callee has an allowance, after which
//! calls use its context-free summary.

use attributor_core::{CallContext, Program};
use attributor_ir::Func;
use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::instance::{Binding, NodeFacts};
use super::pathway::argument_pathway;
use crate::fact::Values;
use crate::fact_pool::FactId;
use crate::graph::{Graph, Graphs, Node};

/// The most nodes in a callee that gets contexts.
const MAX_CALLEE_NODES: usize = 400;
/// A callee's contexts may have this many nodes in all, and that many more for each call site.
const NODES_PER_CALLEE: usize = 1000;
const NODES_PER_CALL_SITE: usize = 32;
/// Contexts beget contexts, round a recursion without end. All such together may have half as many
/// nodes as the module, and this many more.
const SPARE_NESTED_NODES: usize = 50_000;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ContextCounts {
    pub(crate) made: u64,
    /// The calls that needed no new context because their known arguments are off the pathway.
    pub(crate) saved: u64,
    pub(crate) pathway_arguments: u64,
}

#[derive(Clone)]
struct Callee {
    /// The positions of the inputs that key its contexts.
    pathway: Vec<u16>,
    /// How many more nodes its contexts may have.
    allowance: usize,
}

/// The facts of the inputs on a callee's pathway.
type Arguments = SmallVec<[FactId; 4]>;

/// A call that may gain from a context.
pub(super) struct Request<'r> {
    pub(super) program: &'r Program<'r>,
    pub(super) callee: Func,
    /// The callee's graph.
    pub(super) graph: &'r Graph,
    /// What the call passes, and the caller's facts about that.
    pub(super) inputs: &'r [Node],
    pub(super) facts: NodeFacts<'r>,
    /// Whether the caller is itself a context.
    pub(super) is_nested: bool,
    /// What the call has read so far.
    pub(super) old: Binding,
}

impl Request<'_> {
    /// Whether the call says more about the input at `position` than an unknown caller would. Being
    /// non-null is too common, and decides too little, to pay for a context.
    fn knows(&self, position: u16) -> bool {
        let values = &self.facts.of(self.inputs[usize::from(position)]).values;
        let unknown = self.graph.parameters[usize::from(position)].unknown;
        !matches!(values, Values::Anything | Values::NonNull)
            && *values != self.facts.pool[unknown].values
    }

    fn argument(&self, position: u16) -> FactId {
        self.facts.pool.detached(self.facts.instance.fact(self.inputs[usize::from(position)]))
    }
}

/// The answer to a [`Request`].
pub(super) struct Choice {
    pub(super) binding: Binding,
    /// The arguments, if the context may not have heard of them.
    pub(super) to_send: Option<Arguments>,
}

pub(super) struct Contexts {
    depth: u32,
    /// Each callee for which a call has asked.
    callees: SecondaryMap<Func, Option<Callee>>,
    shared: HashMap<(Func, Arguments), CallContext, FxBuildHasher>,
    nested_allowance: usize,
    pub(super) counts: ContextCounts,
}

impl Contexts {
    pub(super) fn new(graphs: &Graphs, depth: u32) -> Self {
        let node_count: usize = graphs.values().map(|graph| graph.nodes.len()).sum();
        Self {
            depth,
            callees: SecondaryMap::with_capacity(graphs.len()),
            shared: HashMap::default(),
            nested_allowance: SPARE_NESTED_NODES + node_count / 2,
            counts: ContextCounts::default(),
        }
    }

    pub(super) fn pathway(&self, func: Func) -> &[u16] {
        self.callees[func].as_ref().map_or(&[], |callee| &callee.pathway)
    }

    /// The facts that it holds.
    pub(super) fn held(&self) -> impl Iterator<Item = FactId> {
        self.shared.keys().flat_map(|(_, arguments)| arguments.iter().copied())
    }

    /// Whether a callee with this `graph` can have contexts at all.
    pub(super) fn admits(&self, graph: &Graph) -> bool {
        self.depth > 0 && graph.nodes.len() <= MAX_CALLEE_NODES
    }

    /// Decides which summary a call reads, now that its inputs are new or have grown.
    pub(super) fn choose(&mut self, request: &Request<'_>) -> Choice {
        self.find_pathway(request);
        let pathway = self.pathway(request.callee);
        if !pathway.iter().any(|&position| request.knows(position)) {
            self.count_saving(request);
            return Choice { binding: Binding::ContextFree, to_send: None };
        }
        let arguments: Arguments =
            pathway.iter().map(|&position| request.argument(position)).collect();
        if let Binding::Own(_) = request.old {
            return Choice { binding: request.old, to_send: Some(arguments) };
        }
        let key = (request.callee, arguments);
        if let Some(&context) = self.shared.get(&key) {
            self.count_saving(request);
            return Choice { binding: Binding::Shared(context), to_send: None };
        }
        let binding = match self.create(request) {
            None => Binding::ContextFree,
            Some(context) if request.old == Binding::Undecided => {
                self.shared.insert(key.clone(), context);
                Binding::Shared(context)
            }
            // The inputs have grown once, and may well grow again.
            Some(context) => Binding::Own(context),
        };
        tracing::debug!(
            callee = %request.program.module().function_name(request.callee),
            ?binding,
            nested = request.is_nested,
            "asked for a new context"
        );
        Choice { binding, to_send: Some(key.1) }
    }

    fn find_pathway(&mut self, request: &Request<'_>) {
        if self.callees[request.callee].is_some() {
            return;
        }
        let pathway = argument_pathway(request.graph, self.depth);
        self.counts.pathway_arguments += pathway.len() as u64;
        let callers = request.program.call_graph().callers(request.callee).len();
        let allowance = NODES_PER_CALLEE + NODES_PER_CALL_SITE * callers;
        self.callees[request.callee] = Some(Callee { pathway, allowance });
    }

    /// A new context, unless an allowance is used up.
    fn create(&mut self, request: &Request<'_>) -> Option<CallContext> {
        let size = request.graph.nodes.len();
        let callee = self.callees[request.callee].as_mut()?;
        if size > callee.allowance || (request.is_nested && size > self.nested_allowance) {
            return None;
        }
        callee.allowance -= size;
        if request.is_nested {
            self.nested_allowance -= size;
        }
        let context = CallContext(self.counts.made as u32);
        self.counts.made += 1;
        Some(context)
    }

    /// Counts a call that got no new context, if a key of all its inputs might have made one.
    fn count_saving(&mut self, request: &Request<'_>) {
        let pathway = self.pathway(request.callee);
        let mut others = (0..request.inputs.len() as u16).filter(|it| !pathway.contains(it));
        if request.old == Binding::Undecided && others.any(|position| request.knows(position)) {
            self.counts.saved += 1;
        }
    }
}
