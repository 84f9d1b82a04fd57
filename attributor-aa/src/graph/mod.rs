//! The value graph: one function as the sparse solver sees it.
//!
//! SCCP keeps one fact for each SSA name, so it learns nothing about what has no name of its own. The
//! value graph gives names to three such things. It is built beside the IR, which stays as it is.
//!
//! - **Memory.** A *cell* is a scalar in an object that does not escape, or behind a pointer parameter.
//!   Cells are put in SSA form as mem2reg would do it: a store defines a *version*,
//!   joins get phis, and a load is simply the node that was stored.
//! - **Hidden state.** Each piece of a runtime's state that a plugin describes is one more such
//!   variable. A setter defines it, an unknown call clobbers it, and a getter is its present version.
//! - **Tested values.** As in e-SSA, a branch, a switch or an assumption gives each value that it tests
//!   a new name, a pi node (`Op::Refine`), whose fact can be narrower than the value's own.
//!
//! Cells behind parameters and hidden variables cross calls as extra inputs and outputs, in the order
//! that [`Layout`] gives. `attributor facts --format graph` prints the result.
//!
//! The construction is the usual one for SSA. Phis are placed at iterated dominance frontiers
//! (`phi_placement`). One walk down the dominator tree (`walk`) then emits the nodes, and keeps the
//! present name of everything in a scoped table (`renaming`). So nodes are numbered down that tree, the
//! nodes of a block are consecutive, and only a phi can have an operand that comes after it.

mod anonymous;
mod builder;
mod call_node;
mod calls;
mod conditions;
mod edges;
mod floats;
mod instructions;
mod intrinsics;
mod layout;
mod memory;
mod node;
mod phi_placement;
mod phis;
mod pre_analysis;
mod promises;
mod renaming;
mod returned_cells;
mod terms;
mod transfers;
mod use_counts;
mod users;
mod walk;

use std::sync::LazyLock;

use attributor_core::internals::VariableSet;
use attributor_ir::{Block, Const, Func, Inst, Value};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use hashbrown::HashMap;

pub(crate) use self::call_node::{CallNode, Handler, Outputs};
use self::edges::Edges;
pub use self::layout::Exit;
use self::layout::MAX_PARAMETERS;
pub(crate) use self::layout::{Exits, Layout, Slot};
pub use self::node::Node;
pub(crate) use self::node::{NodeData, Op};
pub(crate) use self::pre_analysis::PreAnalysis;
use self::use_counts::UseCounts;
use self::users::Users;
pub(crate) use self::walk::build_graphs;
use crate::fact_pool::FactId;

/// The graph of every function. That of a declaration is empty.
pub(crate) type Graphs = PrimaryMap<Func, Graph>;

/// What is known about an input before any call is seen.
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

/// The nodes of one function with their uses, and the maps from the IR to them.
#[derive(Default)]
pub(crate) struct Graph {
    pub(crate) nodes: Vec<NodeData>,
    operands: Vec<Node>,
    users: Users,
    pub(crate) calls: Vec<CallNode>,
    pub(crate) edges: Edges,
    /// For each block that is reachable: its first node, and the one for its terminator.
    bounds: Box<[[Node; 2]]>,
    /// The node for the result of each instruction.
    results: Box<[Node]>,
    pub(crate) use_counts: UseCounts,
    pub(crate) layout: Layout,
    /// One for each input. They are the nodes from 1 up.
    pub(crate) parameters: Vec<Parameter>,
    rare: Option<Box<Rare>>,
}

/// The tables that most graphs lack.
#[derive(Default)]
pub(crate) struct Rare {
    pub(crate) tables: Vec<Table>,
    /// The pointer parameters for which no global's name may stand, here or in a callee, in order.
    pub(crate) anonymous_parameters: Vec<u16>,
    /// The node for each call whose result is another node.
    simplified_calls: HashMap<Inst, Node>,
    /// For each instruction that has a transfer.
    snapshots: SecondaryMap<Inst, Option<Snapshot>>,
    /// Where the hidden variables before each block's terminator are recorded.
    pub(crate) final_states: SecondaryMap<Block, u32>,
    /// Versions of the hidden variables, and values of assignments, that are kept for queries.
    pub(crate) recorded: Vec<Node>,
}

impl Graph {
    #[inline]
    pub(crate) fn rare(&self) -> &Rare {
        static EMPTY: LazyLock<Rare> = LazyLock::new(Rare::default);
        self.rare.as_deref().unwrap_or_else(|| &EMPTY)
    }

    fn rare_mut(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }

    /// The first node of `block`, which is reachable.
    #[inline]
    pub(crate) fn block_start(&self, block: Block) -> Node {
        self.bounds[block.index()][0]
    }

    /// The node for its terminator.
    #[inline]
    pub(crate) fn block_end(&self, block: Block) -> Node {
        self.bounds[block.index()][1]
    }

    pub(crate) fn block_count(&self) -> usize {
        self.bounds.len()
    }

    /// Every node, in order.
    pub(crate) fn all_nodes(&self) -> impl Iterator<Item = Node> + use<> {
        (0..self.nodes.len() as u32).map(Node)
    }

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
        self.users.of(node).iter().copied()
    }

    /// Frees what only the solver needs.
    pub(crate) fn forget_users(&mut self) {
        self.users = Users::default();
    }

    /// The node that stands for the call `inst` itself. Intrinsics that are evaluated have none.
    #[inline]
    pub(crate) fn call_node(&self, inst: Inst) -> Option<Node> {
        let result: Node = *self.results.get(inst.index())?;
        match self.node(result) {
            NodeData { op: Op::Call(_), inst: own, .. } if *own == inst => Some(result),
            _ => self.rare.as_ref()?.simplified_calls.get(&inst).copied(),
        }
    }

    #[inline]
    pub(crate) fn snapshot(&self, inst: Inst) -> Option<Snapshot> {
        self.rare.as_ref()?.snapshots[inst]
    }

    /// The hidden variables that the function tracks.
    #[inline]
    pub(crate) fn tracked(&self) -> VariableSet {
        self.layout.variables()
    }

    /// The node for the input at `position`.
    pub(crate) fn parameter(position: usize) -> Node {
        Node(position as u32 + 1)
    }

    /// The node for the input `slot`, if the function has it.
    pub(crate) fn input(&self, slot: Slot) -> Option<Node> {
        self.layout.input_position(slot).map(Self::parameter)
    }

    /// The node for the result of an instruction, or for an argument, before any branch narrows it.
    #[inline]
    pub(crate) fn node_of(&self, value: Value) -> Node {
        match value {
            Value::Inst(inst) => self.results[inst.index()],
            Value::Arg(index) if (index as usize) < MAX_PARAMETERS => {
                Self::parameter(index as usize)
            }
            _ => Node::UNKNOWN,
        }
    }

    /// What is known about `node`, if it is a call.
    #[inline]
    pub(crate) fn as_call(&self, node: Node) -> Option<&CallNode> {
        let Op::Call(index) = self.node(node).op else { return None };
        Some(&self.calls[index as usize])
    }

    /// What the call `node` passes in `slot`, if its callee has that input.
    pub(crate) fn passed(&self, node: Node, slot: Slot) -> Option<Node> {
        Some(self.operands(node)[self.as_call(node)?.layout.input_position(slot)?])
    }

    /// The output nodes of the call `node`, in order.
    #[inline]
    pub(crate) fn outputs_of(&self, node: Node) -> impl Iterator<Item = (Node, Exit, Slot)> {
        let before = self.nodes[..node.index()].iter().rev();
        let count = before.take_while(|data| matches!(data.op, Op::Output(..))).count();
        (node.0 - count as u32..node.0).map(Node).filter_map(|output| match self.node(output).op {
            Op::Output(exit, slot) => Some((output, exit, slot)),
            _ => None,
        })
    }

    /// The call that sets the fact of an output node.
    pub(crate) fn call_after(&self, output: Node) -> (Node, &CallNode) {
        let found = (output.0..).map(Node).find_map(|node| Some((node, self.as_call(node)?)));
        found.expect("an output node is followed by its call")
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
