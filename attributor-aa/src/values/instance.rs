//! The facts of one function, for all its calls or for those of one context.

use std::num::NonZeroU8;

use attributor_core::CallContext;
use cranelift_entity::{BoxedSlice, PrimaryMap};

use super::interfaces::Summary;
use crate::fact::Fact;
use crate::fact_pool::{FactId, FactPool};
use crate::graph::{Exits, Graph, Node, Op};

#[derive(Clone, Copy)]
pub(super) struct NodeState {
    pub(super) fact: FactId,
    /// Whether control has come as far as the node.
    pub(super) reached: bool,
    pub(super) queued: bool,
    /// How often the fact has changed in a way that could go on for ever.
    pub(super) changes: u8,
    /// For a call or its output: the position of the input that the callee hands back as it came,
    /// plus one. Later inputs than this can name are not noted.
    pub(super) handed_back: Option<NonZeroU8>,
}

/// Which summary a call reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    /// The call has not been evaluated yet.
    Undecided,
    /// That of a context for all calls with the same inputs.
    Shared(CallContext),
    /// That of a context which follows this call's inputs as they grow.
    Own(CallContext),
    /// The one that covers all calls.
    ContextFree,
}

impl Binding {
    #[inline]
    pub(crate) fn context(self) -> Option<CallContext> {
        match self {
            Self::Shared(context) | Self::Own(context) => Some(context),
            Self::Undecided | Self::ContextFree => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct CallState {
    pub(crate) exits: Exits,
    pub(crate) binding: Binding,
}

/// The state of SCCP over one value graph.
pub(crate) struct Instance {
    pub(super) nodes: BoxedSlice<Node, NodeState>,
    /// Beside the graph's edges.
    pub(crate) live_edges: Box<[bool]>,
    /// By block.
    pub(crate) live_blocks: Box<[bool]>,
    /// Beside the graph's calls.
    pub(crate) calls: Box<[CallState]>,
    pub(crate) summary: Summary,
}

impl Instance {
    pub(super) fn new(graph: &Graph) -> Self {
        let nodes = graph.nodes.iter().map(|node| {
            let fact = match node.op {
                Op::Constant(fact) | Op::Opaque(fact) => fact,
                _ => FactId::UNREACHED,
            };
            NodeState { fact, reached: false, queued: false, changes: 0, handed_back: None }
        });
        let call = CallState { exits: Exits::empty(), binding: Binding::Undecided };
        Self {
            nodes: PrimaryMap::from(nodes.collect::<Vec<NodeState>>()).into_boxed_slice(),
            live_edges: vec![false; graph.edges.data.len()].into(),
            live_blocks: vec![false; graph.block_count()].into(),
            calls: vec![call; graph.calls.len()].into(),
            summary: Summary::default(),
        }
    }

    /// The facts that it holds.
    pub(super) fn held(&self) -> impl Iterator<Item = FactId> {
        let Summary { returning, unwinding } = &self.summary;
        self.nodes.values().map(|node| node.fact).chain(returning.held()).chain(unwinding.held())
    }

    #[inline]
    pub(crate) fn fact(&self, node: Node) -> FactId {
        self.nodes[node].fact
    }

    #[inline]
    pub(crate) fn facts<'a>(&'a self, pool: &'a FactPool) -> NodeFacts<'a> {
        NodeFacts { pool, instance: self }
    }

    #[inline]
    pub(crate) fn is_reached(&self, node: Node) -> bool {
        self.nodes[node].reached
    }

    /// For a call or its output: the position of the call's input that it equals.
    pub(crate) fn handed_back(&self, node: Node) -> Option<usize> {
        self.nodes[node].handed_back.map(|it| usize::from(it.get() - 1))
    }
}

/// The fact of each node of one function.
#[derive(Clone, Copy)]
pub(crate) struct NodeFacts<'a> {
    pub(super) pool: &'a FactPool,
    pub(super) instance: &'a Instance,
}

impl<'a> NodeFacts<'a> {
    #[inline]
    pub(super) fn of(self, node: Node) -> &'a Fact {
        &self.pool[self.instance.fact(node)]
    }
}
