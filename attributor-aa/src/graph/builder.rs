//! The state of one graph's construction, and the making of single nodes.

use attributor_core::ControlFlow;
use attributor_core::internals::Variable;
use attributor_ir::{AttrFlags, Block, Body, Const, Func, Inst, Module, Type, Value};

use hashbrown::{HashMap, HashSet};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::phi_placement::PendingPhis;
use super::renaming::Renaming;
use super::users::Users;
use super::{CallNode, Edges, Exit, Graph, Node, NodeData, Op, PreAnalysis, Slot, UseCounts};
use crate::fact::{Fact, is_scalar, small_struct};
use crate::fact_pool::{Additions, FactId, FactPool};
use crate::pointers::{Cells, FunctionPointers};

/// The promise that says nothing.
pub(super) const NO_PROMISE: FactId = FactId::UNKNOWN;

pub(super) type Nodes = SmallVec<[Node; 8]>;

/// Builds the graph of one function.
pub(super) struct Builder<'a> {
    pub(super) pre_analysis: &'a PreAnalysis<'a>,
    pub(super) module: &'a Module,
    pub(super) func: Func,
    pub(super) body: &'a Body,
    pub(super) pointers: &'a FunctionPointers,
    pub(super) cells: &'a Cells,
    pub(super) graph: Graph,
    pool: &'a FactPool,
    additions: Additions,
    /// The block and instruction being visited.
    pub(super) block: Block,
    pub(super) inst: Inst,
    /// Whether an object may be at address 0.
    pub(super) null_is_valid: bool,
    pub(super) names: Renaming,
    pub(super) phis: PendingPhis,
    /// For each block that ends in an invoke: the variables that differ on its unwind edge.
    pub(super) unwind_versions: HashMap<Block, Vec<(u32, Node)>>,
    /// The versions that getters have handed back.
    pub(super) saved_versions: HashSet<(Node, Variable)>,
    constants: HashMap<Const, Node, FxBuildHasher>,
    uses: Vec<(Node, Node, u32)>,
}

/// The tables that grow during a build. They serve one function after another, and are empty between.
#[derive(Default)]
pub(super) struct Buffers {
    nodes: Vec<NodeData>,
    operands: Vec<Node>,
    calls: Vec<CallNode>,
    uses: Vec<(Node, Node, u32)>,
    names: Renaming,
    phis: PendingPhis,
    constants: HashMap<Const, Node, FxBuildHasher>,
}

impl<'a> Builder<'a> {
    /// A builder whose graph has only [`Node::UNKNOWN`].
    pub(super) fn new(
        pre_analysis: &'a PreAnalysis<'a>,
        pool: &'a FactPool,
        func: Func,
        body: &'a Body,
        flow: &ControlFlow,
        buffers: Buffers,
    ) -> Self {
        let module = pre_analysis.program.module();
        let function = module.function(func);
        let layout = pre_analysis.layout(func);
        let graph = Graph {
            nodes: buffers.nodes,
            operands: buffers.operands,
            parameters: Vec::with_capacity(layout.input_count()),
            calls: buffers.calls,
            use_counts: UseCounts::new(body, function.parameters.len()),
            edges: Edges::new(body, flow),
            bounds: vec![[Node::UNKNOWN; 2]; body.block_count()].into(),
            results: vec![Node::UNKNOWN; body.inst_count()].into(),
            layout,
            ..Graph::default()
        };
        let mut builder = Self {
            pre_analysis,
            module,
            func,
            body,
            pointers: pre_analysis.pointers.of(func),
            cells: &pre_analysis.cells[func.index()],
            graph,
            pool,
            additions: Additions::default(),
            block: Block::ENTRY,
            inst: body.terminator(Block::ENTRY),
            null_is_valid: module.attrs(function.attrs).has(AttrFlags::NULL_POINTER_IS_VALID),
            names: buffers.names,
            phis: buffers.phis,
            unwind_versions: HashMap::new(),
            saved_versions: HashSet::new(),
            constants: buffers.constants,
            uses: buffers.uses,
        };

        builder.emit(Op::Constant(NO_PROMISE), Type::VOID, &[]);
        builder
    }

    /// Gives the graph tables of the exact size, and hands the buffers back.
    pub(super) fn finish(mut self, buffers: &mut Buffers) -> (Graph, Additions) {
        // Clearing a map takes time in proportion to its capacity.
        const MAX_KEPT_CONSTANTS: usize = 400;
        self.graph.users = Users::new(&self.graph, &mut self.uses);
        self.names.clear();
        self.phis.clear();
        self.constants.clear();
        self.constants.shrink_to(MAX_KEPT_CONSTANTS);
        *buffers = Buffers {
            nodes: take_buffer(&mut self.graph.nodes),
            operands: take_buffer(&mut self.graph.operands),
            calls: take_buffer(&mut self.graph.calls),
            uses: self.uses,
            names: self.names,
            phis: self.phis,
            constants: self.constants,
        };
        (self.graph, self.additions)
    }

    #[inline]
    pub(super) fn emit(&mut self, op: Op, ty: Type, operands: &[Node]) -> Node {
        let start = self.graph.operands.len() as u32;
        // Most nodes have one or two, for which a call of `memcpy` is slow.
        operands.iter().for_each(|&operand| self.graph.operands.push(operand));
        self.emit_with(op, ty, (start, start + operands.len() as u32))
    }

    #[inline]
    pub(super) fn emit_with(&mut self, op: Op, ty: Type, operands: (u32, u32)) -> Node {
        self.graph.nodes.push(NodeData { op, ty, block: self.block, inst: self.inst, operands });
        self.names.add_node()
    }

    #[inline]
    pub(super) fn literal(&mut self, fact: Fact) -> FactId {
        self.additions.intern(self.pool, fact)
    }

    pub(super) fn fact(&self, literal: FactId) -> &Fact {
        self.additions.get(self.pool, literal)
    }

    pub(super) fn constant(&mut self, fact: Fact, ty: Type) -> Node {
        let literal = self.literal(fact);
        self.emit(Op::Constant(literal), ty, &[])
    }

    /// A new value of type `ty` about which nothing is known.
    pub(super) fn opaque(&mut self, ty: Type) -> Node {
        self.emit(Op::Opaque(NO_PROMISE), ty, &[])
    }

    /// The node for `value` at this point.
    #[inline]
    pub(super) fn value(&mut self, value: Value) -> Node {
        match value {
            Value::Inst(_) | Value::Arg(_) => self.names.renamed(self.graph.node_of(value)),
            Value::Const(constant) => self.constant_node(constant),
            _ => Node::UNKNOWN,
        }
    }

    fn constant_node(&mut self, constant: Const) -> Node {
        let next = Node(self.graph.nodes.len() as u32);
        let node = *self.constants.entry(constant).or_insert(next);
        if node == next {
            let mut fact = self.pool.of_constant(constant);
            if self.null_is_valid
                && self.pool[fact].is_non_null()
                && !self.pool[fact].doubts.is_empty()
            {
                fact = FactId::UNKNOWN;
            }
            self.emit(Op::Constant(fact), self.module.constant(constant).ty, &[]);
        }
        node
    }

    /// The number that the cell with this index has as a variable.
    pub(super) fn cell_variable(&self, cell: usize) -> u32 {
        (self.graph.tracked().len() + cell) as u32
    }

    /// The versions of the hidden variables at this point.
    pub(super) fn hidden_versions(&self) -> impl Iterator<Item = Node> {
        self.names.first_versions(self.graph.tracked().len())
    }

    /// Keeps the versions of the hidden variables for queries, and says where.
    pub(super) fn record_hidden_versions(&mut self) -> u32 {
        let start = self.graph.rare().recorded.len() as u32;
        let count = self.graph.tracked().len();
        self.graph.rare_mut().recorded.extend(self.names.first_versions(count));
        start
    }

    /// Whether the solver can know anything about a value of type `ty`.
    pub(super) fn is_analysed(&self, ty: Type) -> bool {
        is_scalar(self.module, ty) || small_struct(self.module, ty).is_some()
    }

    /// The function's outputs, if it is left by `exit` at this point.
    pub(super) fn outputs(&self, exit: Exit, result: Node) -> Nodes {
        self.graph.layout.outputs(exit).map(|slot| self.output_value(slot, result)).collect()
    }

    fn output_value(&self, slot: Slot, result: Node) -> Node {
        match slot {
            Slot::Result => result,
            Slot::Variable(variable) => self.tracked_version(variable).unwrap_or(Node::UNKNOWN),
            Slot::Cell(index) => {
                self.names.version(self.cell_variable(index.into())).unwrap_or(Node::UNKNOWN)
            }
            Slot::Argument(_) => unreachable!("{slot:?} is no output"),
        }
    }

    /// The version of the hidden `variable` at this point, if the function tracks it.
    pub(super) fn tracked_version(&self, variable: Variable) -> Option<Node> {
        self.names.version(self.graph.tracked().position(variable)? as u32)
    }
}

/// Leaves in `table` a copy of the exact size, and returns its old memory, emptied.
fn take_buffer<T: Clone>(table: &mut Vec<T>) -> Vec<T> {
    let exact = table.clone();
    let mut buffer = std::mem::replace(table, exact);
    buffer.clear();
    buffer
}
