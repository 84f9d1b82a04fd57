//! The value graph: one function as the sparse solver sees it.
//!
//! It is the function in a richer SSA form, built beside the IR, which stays as it is:
//! - memory cells and hidden variables are SSA variables, so a load or a getter is simply the node
//!   that was stored or set;
//! - a branch, a switch or an assumption gives the values that it tests a new name, so that facts
//!   about those names can be narrower;
//! - what is behind read-only pointer parameters, and the hidden variables, are extra parameters.
//!
//! Nodes are numbered down the dominator tree, and the nodes of a block are consecutive.

mod anonymous;
mod builder;
mod calls;
mod conditions;
mod instructions;
mod memory;
mod phi_placement;
mod terms;
mod use_counts;

use attributor_core::Program;
use attributor_core::internals::{Transfers, VariableSet};
use attributor_ir::{
    BinaryOp, Block, CastOp, Const, Exactness, Func, Global, Inst, InstFlags, IntPredicate, Type,
};

pub(crate) use self::builder::MAX_PARAMETERS;
use self::use_counts::UseCounts;
use crate::Trust;
use crate::fact_pool::{FactId, FactPool};
use crate::integer::Intrinsic;
use crate::per_function::map_functions;
use crate::pointers::{Cells, Globals, Pointers};

/// A value in the analysis of one function: an instruction's result, or a version of a memory cell or
/// of a hidden variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub(crate) u32);

impl Node {
    /// Stands for every value that is not worth a node. It equals nothing, not even itself.
    pub(crate) const UNKNOWN: Self = Self(0);

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a node gets its fact. A `u32` indexes a table of the [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// A constant that many uses share.
    Constant(FactId),
    /// One particular value, of which only this is known.
    Opaque(FactId),
    Parameter(u16),
    /// Operand *i* arrives along the block's incoming edge *i*.
    Phi,
    /// A hidden variable after the call that follows, which sets this node's fact.
    Output,
    Binary(BinaryOp, InstFlags),
    Compare(IntPredicate, InstFlags),
    Cast(CastOp, InstFlags),
    Intrinsic(Intrinsic),
    /// An operator that also says whether it overflowed; true for signed.
    Checked(BinaryOp, bool),
    Select,
    Freeze,
    /// The first operand, where it is known to compare so with the second.
    Refine(IntPredicate),
    /// The same for an arm of a select, where an undef operand is not undefined behaviour.
    Arm(IntPredicate),
    /// The operand under a promise.
    Restrict(FactId),
    /// Some value that the operand's fact covers, without being equal to it.
    Observe,
    /// An in-bounds offset from the operand.
    Offset,
    Field(u8),
    /// A struct of the operands.
    Struct,
    /// The initial value, which is the operand, or anything stored.
    LoadGlobal(Global, u8),
    StoreGlobal(Global, u8),
    /// An element of a constant array.
    Lookup(u32),
    Call(u32),
    /// Takes every edge.
    Jump,
    Branch,
    Switch,
    /// The operands are the result, then the hidden variables.
    Return,
    /// Unwinds to the caller, then goes on. The operands are the hidden variables.
    Unwind,
    Stop,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeData {
    pub(crate) op: Op,
    pub(crate) ty: Type,
    pub(crate) block: Block,
    /// The instruction that gave rise to it; for a phi of a variable, the block's first.
    pub(crate) inst: Inst,
    operands: (u32, u32),
}

/// A call, or the callback that it makes. The node's operands are a value for each parameter of the
/// callee's graph, then the hidden variables as they are if it unwinds out of this function.
#[derive(Clone, Debug)]
pub(crate) struct CallNode {
    pub(crate) actual_count: u32,
    /// The callee that must hear of the arguments.
    pub(crate) informs: Option<Func>,
    /// The callee whose summary says what the call does.
    pub(crate) follows: Option<Func>,
    /// What the call's attributes and metadata promise about the result.
    pub(crate) promise: FactId,
    /// The argument marked `returned`.
    pub(crate) returned: Option<u16>,
    pub(crate) may_return: bool,
    pub(crate) may_unwind: bool,
    /// Whether unwinding from it can leave this function without entering a pad.
    pub(crate) unwinds_past: bool,
    pub(crate) is_invoke: bool,
    /// Whether a pad can be entered although the callee does not unwind, as with SEH.
    pub(crate) always_unwinds: bool,
    /// Whether anything depends on what it gives.
    pub(crate) is_used: bool,
    /// The hidden variables that follow the callee. The nodes just before the call hold them: first
    /// all for a return, then all for unwinding.
    pub(crate) outputs: VariableSet,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter {
    /// What its attributes promise.
    pub(crate) promise: FactId,
    /// What an unknown caller may pass.
    pub(crate) unknown: FactId,
}

/// A constant array that is indexed by a variable.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Table {
    pub(crate) initializer: Const,
    pub(crate) offset: i64,
    pub(crate) stride: i64,
}

/// Where in [`Graph::recorded`] the nodes around an instruction with a transfer are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Snapshot {
    pub(crate) before: u32,
    pub(crate) after: u32,
    pub(crate) assignments: u32,
}

/// The edges of a function, numbered by source block and then by successor.
#[derive(Default)]
pub(crate) struct Edges {
    /// By block, with one more at the end.
    first_out: Vec<u32>,
    first_in: Vec<u32>,
    /// The edges into each block, from reachable blocks.
    incoming: Vec<u32>,
    pub(crate) data: Vec<Edge>,
}

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub(crate) from: Block,
    pub(crate) to: Block,
    /// Its position among the edges into `to`.
    pub(crate) slot: u32,
    /// Every cycle has such an edge.
    pub(crate) retreats: bool,
}

impl Edges {
    pub(crate) fn out_of(&self, block: Block) -> std::ops::Range<usize> {
        self.first_out[block.index()] as usize..self.first_out[block.index() + 1] as usize
    }

    pub(crate) fn incoming(&self, block: Block) -> &[u32] {
        &self.incoming
            [self.first_in[block.index()] as usize..self.first_in[block.index() + 1] as usize]
    }
}

/// See the module's documentation.
#[derive(Default)]
pub(crate) struct Graph {
    pub(crate) nodes: Vec<NodeData>,
    operands: Vec<Node>,
    /// By node: its first use, as an index into `operands`.
    first_use: Vec<u32>,
    /// Beside `operands`: the user, and the next use of the same node.
    uses: Vec<(Node, u32)>,
    pub(crate) calls: Vec<CallNode>,
    pub(crate) tables: Vec<Table>,
    pub(crate) edges: Edges,
    /// By block: its first node.
    pub(crate) block_start: Vec<Node>,
    /// By block: the node for its terminator.
    pub(crate) block_end: Vec<Node>,
    /// By instruction, if there is any call: the node for the call itself, if it has one.
    call_nodes: Vec<Node>,
    /// By instruction: its result.
    pub(crate) results: Vec<Node>,
    pub(crate) use_counts: UseCounts,
    /// The function's own parameters, then the cells behind them, then the hidden variables. They
    /// are the nodes from 1 up.
    pub(crate) parameters: Vec<Parameter>,
    /// The pointer parameters for which no global's name may stand, here or in a callee, in order.
    pub(crate) anonymous_parameters: Vec<u16>,
    pub(crate) tracked: VariableSet,
    /// By instruction, as far as any has a transfer.
    pub(crate) snapshots: Vec<Option<Snapshot>>,
    /// By block, if anything is tracked: where the variables before its terminator are recorded.
    pub(crate) final_states: Vec<u32>,
    pub(crate) recorded: Vec<Node>,
}

impl NodeData {
    #[inline]
    pub(crate) fn is_phi(&self) -> bool {
        matches!(self.op, Op::Phi)
    }
}

impl Graph {
    #[inline]
    pub(crate) fn node(&self, node: Node) -> &NodeData {
        &self.nodes[node.index()]
    }

    #[inline]
    pub(crate) fn operands(&self, node: Node) -> &[Node] {
        let (start, end) = self.node(node).operands;
        &self.operands[start as usize..end as usize]
    }

    /// The nodes to revisit when the fact of `node` changes, each with the position of the operand.
    #[inline]
    pub(crate) fn users(&self, node: Node) -> impl Iterator<Item = (Node, u32)> {
        let mut next = self.first_use[node.index()];
        std::iter::from_fn(move || {
            let &(user, following) = self.uses.get(next as usize)?;
            Some((user, std::mem::replace(&mut next, following) - self.node(user).operands.0))
        })
    }

    /// The node that stands for the call `inst` itself. Intrinsics that are evaluated have none.
    #[inline]
    pub(crate) fn call_node(&self, inst: Inst) -> Option<Node> {
        self.call_nodes.get(inst.index()).copied().filter(|&node| node != Node::UNKNOWN)
    }

    /// Each call that has a node of its own, by instruction.
    pub(crate) fn call_nodes(&self) -> impl Iterator<Item = (Inst, Node)> {
        let nodes = self.call_nodes.iter().filter(|&&node| node != Node::UNKNOWN);
        nodes.map(|&node| (self.node(node).inst, node))
    }

    #[inline]
    pub(crate) fn snapshot(&self, inst: Inst) -> Option<Snapshot> {
        *self.snapshots.get(inst.index())?
    }

    pub(crate) fn parameter(index: usize) -> Node {
        Node(index as u32 + 1)
    }

    /// The index of the parameter that holds the first hidden variable.
    pub(crate) fn first_variable(&self) -> usize {
        self.parameters.len() - self.tracked.len()
    }

    /// The call that sets the fact of an output node.
    pub(crate) fn call_after(&self, output: Node) -> (Node, &CallNode) {
        let calls = (output.0..).map(Node).find_map(|node| match self.node(node).op {
            Op::Call(index) => Some((node, &self.calls[index as usize])),
            _ => None,
        });
        calls.expect("an output node is followed by its call")
    }

    fn index_users(&mut self) {
        const NO_USE: u32 = u32::MAX;
        let mut first_use = vec![NO_USE; self.nodes.len()];
        let mut uses = vec![(Node::UNKNOWN, NO_USE); self.operands.len()];
        for (user, data) in self.nodes.iter().enumerate().rev() {
            let (mut start, end) = data.operands;
            // The arguments of a call that nobody hears of are kept only for queries.
            if let Op::Call(index) = data.op
                && let CallNode {
                    informs: None, follows: None, returned: None, actual_count, ..
                } = self.calls[index as usize]
            {
                start += actual_count;
            }
            for slot in (start..end).rev() {
                let first = &mut first_use[self.operands[slot as usize].index()];
                uses[slot as usize] = (Node(user as u32), std::mem::replace(first, slot));
            }
        }
        (self.first_use, self.uses) = (first_use, uses);
    }

    /// Every fact that the graph names.
    fn facts_mut(&mut self) -> impl Iterator<Item = &mut FactId> {
        let in_nodes = self.nodes.iter_mut().filter_map(|node| match &mut node.op {
            Op::Constant(fact) | Op::Opaque(fact) | Op::Restrict(fact) => Some(fact),
            _ => None,
        });
        let parameters =
            self.parameters.iter_mut().flat_map(|it| [&mut it.promise, &mut it.unknown]);
        in_nodes.chain(parameters).chain(self.calls.iter_mut().map(|call| &mut call.promise))
    }
}

/// What building any function's graph needs to know about the module.
pub(crate) struct PreAnalysis<'a> {
    pub(crate) program: &'a Program<'a>,
    pub(crate) transfers: &'a dyn Transfers,
    pub(crate) trust: Trust,
    pub(crate) pointers: Pointers,
    /// By function index.
    pub(crate) cells: Vec<Cells>,
    pub(crate) globals: Globals,
}

impl<'a> PreAnalysis<'a> {
    pub(crate) fn new(
        program: &'a Program<'a>,
        transfers: &'a dyn Transfers,
        trust: Trust,
    ) -> Self {
        let pointers = Pointers::new(program, transfers, trust);
        let cells = Cells::of_module(program, &pointers, transfers);
        let globals = Globals::new(program, &pointers);
        Self { program, transfers, trust, pointers, cells, globals }
    }

    /// Whether every call of `func` is in the call graph.
    pub(crate) fn knows_all_callers(&self, func: Func) -> bool {
        let (module, graph) = (self.program.module(), self.program.call_graph());
        let is_copied = || {
            self.trust == Trust::AsIfCopied
                && module.exactness(module.function(func).global) == Exactness::Equivalent
                && !graph.callers(func).is_empty()
        };
        module.function(func).body().is_some() && (!graph.has_unknown_callers(func) || is_copied())
    }

    /// The graph of every function, by function index.
    pub(crate) fn build_graphs(&self, pool: &mut FactPool) -> Vec<Graph> {
        let built =
            map_functions(self.program, |buffers, func| builder::build(self, pool, func, buffers));
        let settled = built.into_iter().map(|(mut graph, additions)| {
            additions.settle(pool, graph.facts_mut());
            graph
        });
        settled.collect()
    }
}
