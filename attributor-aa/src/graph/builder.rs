//! The walk down the dominator tree that builds a value graph.

use attributor_core::ControlFlow;
use attributor_core::internals::{Target, Variable, VariableSet};
use attributor_ir::{
    AttrFlags, Attrs, Block, Body, Const, Func, Inst, Module, Opcode, Type, Value,
};
use hashbrown::HashMap;

use super::anonymous::anonymous_parameters;
use super::phi_placement::{self, DefinitionSite};
use super::{Edge, Edges, Graph, Node, NodeData, Op, Parameter, PreAnalysis, UseCounts};
use crate::fact::{Doubts, Fact, Values, is_scalar, small_struct, tracked_width};
use crate::fact_pool::{Additions, FactId, FactPool};
use crate::integer::{ConstantRange, Integers};
use crate::pointers::{Cells, FunctionPointers, Object, PointerUse};

/// The promise that says nothing.
pub(super) const NO_PROMISE: FactId = FactId::UNKNOWN;

/// A name that lasts until the walk leaves the subtree in which it was given.
enum Undo {
    Variable(u32, Node),
    Refinement(Node, Node),
}

/// A phi whose operands the predecessors fill in.
#[derive(Clone, Copy)]
struct PendingPhi {
    first_operand: u32,
    source: PhiSource,
}

#[derive(Clone, Copy)]
enum PhiSource {
    /// The instruction, and where its incoming values are in `Builder::incoming_values`.
    Inst(Inst, u32),
    Variable(u32),
}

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
    /// By variable, hidden ones first: its version at this point.
    versions: Vec<Node>,
    first_lost_variable: u32,
    /// By node: the node that it is a narrower name for, and that node's name at this point.
    names: Vec<(Node, Node)>,
    undo: Vec<Undo>,
    /// By block that ends in an invoke: the variables that differ on its unwind edge.
    pub(super) unwind_versions: HashMap<Block, Vec<(u32, Node)>>,
    /// The versions that getters have handed back.
    pub(super) saved_versions: hashbrown::HashSet<(Node, Variable)>,
    constants: HashMap<Const, Node>,
    /// By block, with one more at the end: where its phis are in `phis`.
    first_phi: Vec<u32>,
    phis: Vec<PendingPhi>,
    incoming_values: Vec<Value>,
}

pub(super) fn build(
    pre_analysis: &PreAnalysis<'_>,
    pool: &FactPool,
    func: Func,
    buffers: &mut Buffers,
) -> (Graph, Additions) {
    let Some((body, flow)) = pre_analysis.program.body(func) else { return Default::default() };
    let module = pre_analysis.program.module();
    let (tracked, cells) =
        (pre_analysis.transfers.tracked(func), &pre_analysis.cells[func.index()]);
    let argument_count = module.function(func).parameters.len();
    let parameter_count = argument_count + cells.behind_parameters().len() + tracked.len();
    let call_count = pre_analysis.program.call_graph().calls(func).len();
    let Buffers { nodes, operands, names, undo, constants, first_phi, phis, incoming_values } =
        std::mem::take(buffers);
    let graph = Graph {
        nodes,
        operands,
        parameters: Vec::with_capacity(parameter_count),
        calls: Vec::with_capacity(call_count),
        use_counts: UseCounts::new(body, argument_count),
        edges: number_edges(body, flow),
        block_start: vec![Node::UNKNOWN; body.block_count()],
        block_end: vec![Node::UNKNOWN; body.block_count()],
        results: vec![Node::UNKNOWN; body.inst_count()],
        tracked,
        ..Graph::default()
    };
    let mut builder = Builder {
        pre_analysis,
        module,
        func,
        body,
        pointers: pre_analysis.pointers.of(func),
        cells,
        graph,
        pool,
        additions: Additions::default(),
        block: Block::ENTRY,
        inst: body.terminator(Block::ENTRY),
        null_is_valid: module
            .attrs(module.function(func).attrs)
            .has(AttrFlags::NULL_POINTER_IS_VALID),
        versions: Vec::new(),
        first_lost_variable: u32::MAX,
        names,
        undo,
        unwind_versions: HashMap::new(),
        saved_versions: hashbrown::HashSet::new(),
        constants,
        first_phi,
        phis,
        incoming_values,
    };
    builder.emit(Op::Constant(NO_PROMISE), Type::VOID, &[]);
    builder.declare_parameters();
    builder.declare_phis(flow);
    builder.walk(flow);
    builder.graph.index_users();
    builder.finish(buffers)
}

/// The tables that grow during a build. They serve one function after another, and are empty between.
#[derive(Default)]
pub(super) struct Buffers {
    nodes: Vec<NodeData>,
    operands: Vec<Node>,
    names: Vec<(Node, Node)>,
    undo: Vec<Undo>,
    constants: HashMap<Const, Node>,
    first_phi: Vec<u32>,
    phis: Vec<PendingPhi>,
    incoming_values: Vec<Value>,
}

fn emptied<T>(mut list: Vec<T>) -> Vec<T> {
    list.clear();
    list
}

fn number_edges(body: &Body, flow: &ControlFlow) -> Edges {
    let starts = |count: &dyn Fn(Block) -> usize| {
        let mut starts = vec![0; body.block_count() + 1];
        for block in body.blocks() {
            starts[block.index() + 1] = starts[block.index()] + count(block) as u32;
        }
        starts
    };
    let first_in = starts(&|block| flow.cfg.predecessors(block).len());
    let first_out = starts(&|block| body.successors(block).len());
    let mut edges = Edges {
        incoming: vec![0; first_in[body.block_count()] as usize],
        data: Vec::with_capacity(first_out[body.block_count()] as usize),
        first_in,
        first_out,
    };
    let mut filled = vec![0u32; body.block_count()];
    for from in body.blocks() {
        for &to in body.successors(from) {
            let slot = filled[to.index()];
            if flow.cfg.is_reachable(from) {
                edges.incoming[(edges.first_in[to.index()] + slot) as usize] =
                    edges.data.len() as u32;
                filled[to.index()] += 1;
            }
            let retreats = flow.cfg.order(to) <= flow.cfg.order(from);
            edges.data.push(Edge { from, to, slot, retreats });
        }
    }
    edges
}

impl Builder<'_> {
    /// Gives the graph tables of the exact size, and hands the buffers back.
    fn finish(mut self, buffers: &mut Buffers) -> (Graph, Additions) {
        // Clearing a map takes time in proportion to its capacity.
        const MAX_KEPT_CONSTANTS: usize = 400;
        self.constants.clear();
        self.constants.shrink_to(MAX_KEPT_CONSTANTS);
        let (nodes, operands) = (self.graph.nodes.clone(), self.graph.operands.clone());
        *buffers = Buffers {
            nodes: emptied(std::mem::replace(&mut self.graph.nodes, nodes)),
            operands: emptied(std::mem::replace(&mut self.graph.operands, operands)),
            names: emptied(self.names),
            undo: emptied(self.undo),
            constants: self.constants,
            first_phi: emptied(self.first_phi),
            phis: emptied(self.phis),
            incoming_values: emptied(self.incoming_values),
        };
        (self.graph, self.additions)
    }

    #[inline]
    pub(super) fn emit(&mut self, op: Op, ty: Type, operands: &[Node]) -> Node {
        let start = self.graph.operands.len() as u32;
        self.graph.operands.extend_from_slice(operands);
        self.emit_with(op, ty, (start, start + operands.len() as u32))
    }

    #[inline]
    fn emit_with(&mut self, op: Op, ty: Type, operands: (u32, u32)) -> Node {
        let node = Node(self.graph.nodes.len() as u32);
        self.graph.nodes.push(NodeData { op, ty, block: self.block, inst: self.inst, operands });
        self.names.push((node, node));
        node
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
            Value::Inst(inst) => self.renamed(self.graph.results[inst.index()]),
            Value::Arg(index) if (index as usize) < MAX_PARAMETERS => {
                self.renamed(Graph::parameter(index as usize))
            }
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

    /// The narrowest name that `node` has at this point.
    pub(super) fn renamed(&self, node: Node) -> Node {
        self.names[self.original(node).index()].1
    }

    /// The node that `node` is a name for.
    pub(super) fn original(&self, node: Node) -> Node {
        self.names[node.index()].0
    }

    /// Notes that `narrower` is a name for `node`.
    pub(super) fn alias(&mut self, narrower: Node, node: Node) {
        self.names[narrower.index()].0 = self.original(node);
    }

    /// Makes `narrower` the name of `node` from here down.
    pub(super) fn rename(&mut self, node: Node, narrower: Node) {
        let original = self.original(node);
        self.alias(narrower, original);
        let old = std::mem::replace(&mut self.names[original.index()].1, narrower);
        self.undo.push(Undo::Refinement(original, old));
    }

    /// The version of a variable at this point, unless it was given up.
    pub(super) fn version(&self, variable: u32) -> Option<Node> {
        (variable < self.first_lost_variable)
            .then(|| self.renamed(self.versions[variable as usize]))
    }

    pub(super) fn define(&mut self, variable: u32, version: Node) {
        let old = std::mem::replace(&mut self.versions[variable as usize], version);
        self.undo.push(Undo::Variable(variable, old));
    }

    /// The number that the cell with this index has as a variable.
    pub(super) fn cell_variable(&self, cell: usize) -> u32 {
        (self.graph.tracked.len() + cell) as u32
    }

    /// The versions of the hidden variables at this point.
    pub(super) fn hidden_versions(&self) -> impl Iterator<Item = Node> {
        self.versions[..self.graph.tracked.len()].iter().map(|&version| self.renamed(version))
    }

    /// Keeps the versions of the hidden variables for queries, and says where.
    pub(super) fn record_hidden_versions(&mut self) -> u32 {
        let start = self.graph.recorded.len() as u32;
        for variable in 0..self.graph.tracked.len() {
            self.graph.recorded.push(self.renamed(self.versions[variable]));
        }
        start
    }

    /// What is true of `variable` when nothing else is known.
    pub(super) fn unknown_variable(&mut self, variable: Variable) -> (FactId, Type) {
        let info = self.pre_analysis.transfers.variables()[variable.index()];
        let fact = match (info.range, tracked_width(self.module, info.ty)) {
            (Some((low, high)), Some(width)) if low <= high => {
                let [low, high] =
                    [low, high].map(|bound| crate::fact::truncate(bound as u128, width));
                let range = ConstantRange::inclusive(width, low, high);
                Fact::from_integers(Integers::from_range(range), Doubts::empty())
            }
            _ => Fact::new(Values::Anything, Doubts::empty()),
        };
        (self.literal(fact), info.ty)
    }

    /// What the attributes of a parameter or result of type `ty` promise.
    pub(super) fn promise(&self, attrs: Attrs, ty: Type) -> Fact {
        let attrs = self.module.attrs(attrs);
        let doubts =
            if attrs.has(AttrFlags::NO_UNDEF) { Doubts::empty() } else { Doubts::UNDEFINED };
        if let Some(((low, high), width)) = attrs.range().zip(tracked_width(self.module, ty)) {
            let range = ConstantRange::from_half_open(width, low, high);
            return Fact::from_integers(Integers::from_range(range), doubts);
        }
        let is_non_null = self.module.is_pointer(ty)
            && (attrs.has(AttrFlags::NON_NULL)
                || (attrs.dereferenceable() > 0 && self.excludes_null(ty)));
        Fact::new(if is_non_null { Values::NonNull } else { Values::Anything }, doubts)
    }

    /// Whether no object that a pointer of type `ty` points to can be at address 0.
    pub(super) fn excludes_null(&self, ty: Type) -> bool {
        !self.null_is_valid && self.module.address_space(ty) == Some(0)
    }

    /// Whether the solver can know anything about a value of type `ty`.
    pub(super) fn is_analysed(&self, ty: Type) -> bool {
        is_scalar(self.module, ty) || small_struct(self.module, ty).is_some()
    }

    fn add_parameter(&mut self, ty: Type, promise: FactId, unknown: FactId) -> Node {
        self.graph.parameters.push(Parameter { promise, unknown });
        self.emit(Op::Parameter(self.graph.parameters.len() as u16 - 1), ty, &[])
    }

    fn declare_parameters(&mut self) {
        self.graph.anonymous_parameters =
            anonymous_parameters(self.pre_analysis.program, self.func);
        for parameter in self.module.function(self.func).parameters.iter().take(MAX_PARAMETERS) {
            let promise = self.literal(self.promise(parameter.attrs, parameter.ty));
            self.add_parameter(parameter.ty, promise, promise);
        }
        let mut cell_versions = Vec::new();
        for cell in self.cells.behind_parameters() {
            cell_versions.push(self.add_parameter(cell.ty, NO_PROMISE, NO_PROMISE));
        }
        for variable in self.graph.tracked.iter() {
            let (unknown, ty) = self.unknown_variable(variable);
            let version = self.add_parameter(ty, NO_PROMISE, unknown);
            self.versions.push(version);
        }
        self.versions.append(&mut cell_versions);
        for cell in self.cells.all().iter().filter(|cell| matches!(cell.object, Object::Alloca(_)))
        {
            let undefined = self.constant(Fact::UNDEF, cell.ty);
            self.versions.push(undefined);
        }
    }

    /// Every place where a variable gets a new value.
    fn definitions(&self, flow: &ControlFlow) -> Vec<(u32, DefinitionSite)> {
        let (mut definitions, tracked) = (Vec::new(), self.graph.tracked);
        let mut add = |variable: u32, inst: Inst| {
            let data = self.body.inst(inst);
            definitions.push((variable, DefinitionSite::In(data.block)));
            // The two edges of an invoke may carry different values.
            for &target in self.body.targets(inst).iter().filter(|_| data.opcode == Opcode::Invoke)
            {
                let is_join = flow.cfg.predecessors(target).len() > 1;
                let place = if is_join {
                    DefinitionSite::Entering(target)
                } else {
                    DefinitionSite::In(target)
                };
                definitions.push((variable, place));
            }
        };
        for inst in self.body.insts().take_while(|_| !tracked.is_empty()) {
            let Some(transfer) = self.pre_analysis.transfers.transfer(self.func, inst) else {
                continue;
            };
            let assigned = transfer.assignments.iter().filter(|a| a.target == Target::Variable);
            let assigned: VariableSet = assigned.filter_map(|a| a.variable).collect();
            let defined =
                transfer.clobbers | transfer.unwind_clobbers | transfer.follows | assigned;
            for position in defined.iter().filter_map(|variable| tracked.position(variable)) {
                add(position as u32, inst);
            }
        }
        // One block needs no phis.
        let needs_phis = self.body.block_count() > 1 && !self.cells.all().is_empty();
        let uses = self.pointers.uses.iter().take_while(|_| needs_phis);
        for found in uses.filter(|found| found.effect.contains(PointerUse::WRITE)) {
            for cell in self.cells.written_by(self.module, self.body, found) {
                add(self.cell_variable(cell), found.inst);
            }
        }
        definitions
    }

    fn declare_phis(&mut self, flow: &ControlFlow) {
        let required = self.graph.tracked.len() as u32;
        let placement = phi_placement::place(self.body, flow, self.definitions(flow), required);
        self.first_lost_variable = placement.first_lost;
        let mut variable_phis = placement.phis.iter().peekable();
        let mut value_from: Vec<Option<Value>> = Vec::new();
        for block in self.body.blocks() {
            self.first_phi.push(self.phis.len() as u32);
            for inst in self.body.phis(block) {
                if !self.is_analysed(self.body.inst(inst).ty) {
                    continue;
                }
                value_from.resize(self.body.block_count(), None);
                let incoming = self.body.targets(inst).iter().zip(self.body.operands(inst));
                incoming.for_each(|(from, &value)| value_from[from.index()] = Some(value));
                let start = self.incoming_values.len() as u32;
                for &edge in self.graph.edges.incoming(block) {
                    let from = self.graph.edges.data[edge as usize].from;
                    // A phi that lacks an entry is ill-formed; a label is a value that says nothing.
                    self.incoming_values
                        .push(value_from[from.index()].unwrap_or(Value::Label(from)));
                }
                self.body.targets(inst).iter().for_each(|from| value_from[from.index()] = None);
                self.add_phi(block, PhiSource::Inst(inst, start));
            }
            while let Some(&(_, variable)) = variable_phis.next_if(|&&(at, _)| at == block) {
                self.add_phi(block, PhiSource::Variable(variable));
            }
        }
        self.first_phi.push(self.phis.len() as u32);
    }

    fn add_phi(&mut self, block: Block, source: PhiSource) {
        let first_operand = self.graph.operands.len();
        self.graph
            .operands
            .resize(first_operand + self.graph.edges.incoming(block).len(), Node::UNKNOWN);
        self.phis.push(PendingPhi { first_operand: first_operand as u32, source });
    }

    fn phis_of(&self, block: Block) -> std::ops::Range<usize> {
        self.first_phi[block.index()] as usize..self.first_phi[block.index() + 1] as usize
    }

    fn walk(&mut self, flow: &ControlFlow) {
        if !self.graph.tracked.is_empty() {
            self.graph.final_states = vec![0; self.body.block_count()];
        }
        // For each block on the path from the entry, the length of the undo log when it began.
        let mut marks: Vec<usize> = Vec::new();
        for &block in flow.dominators.preorder() {
            let depth =
                (flow.dominators.depth(block) - flow.dominators.depth(Block::ENTRY)) as usize;
            if let Some(&mark) = marks.get(depth) {
                self.roll_back(mark);
            }
            marks.truncate(depth);
            marks.push(self.undo.len());
            self.visit_block(block);
        }
    }

    fn roll_back(&mut self, mark: usize) {
        for undo in self.undo.drain(mark..).rev() {
            match undo {
                Undo::Variable(variable, old) => self.versions[variable as usize] = old,
                Undo::Refinement(original, old) => self.names[original.index()].1 = old,
            }
        }
    }

    fn visit_block(&mut self, block: Block) {
        let terminator = self.body.terminator(block);
        (self.block, self.inst) =
            (block, self.body.block_insts(block).next().unwrap_or(terminator));
        self.graph.block_start[block.index()] = Node(self.graph.nodes.len() as u32);
        let (first, edge_count) = (self.inst, self.graph.edges.incoming(block).len() as u32);
        for index in self.phis_of(block) {
            let PendingPhi { first_operand, source } = self.phis[index];
            let operands = (first_operand, first_operand + edge_count);
            match source {
                PhiSource::Inst(inst, _) => {
                    self.inst = inst;
                    let node = self.emit_with(Op::Phi, self.body.inst(inst).ty, operands);
                    self.graph.results[inst.index()] = node;
                }
                PhiSource::Variable(variable) => {
                    self.inst = first;
                    let ty = self.graph.node(self.versions[variable as usize]).ty;
                    let node = self.emit_with(Op::Phi, ty, operands);
                    self.define(variable, node);
                }
            }
        }
        match self.graph.edges.incoming(block) {
            &[only] => self.cross(only as usize),
            _ => self.learn_from_join(block),
        }
        for inst in self.body.block_insts(block) {
            self.inst = inst;
            if inst == terminator && !self.graph.tracked.is_empty() {
                self.graph.final_states[block.index()] = self.record_hidden_versions();
            }
            self.visit_instruction(inst);
        }
    }

    /// Applies what is known on `edge` and not at the end of its source.
    fn cross(&mut self, edge: usize) {
        let from = self.graph.edges.data[edge].from;
        let successor = edge - self.graph.edges.out_of(from).start;
        let terminator = self.body.terminator(from);
        if self.body.inst(terminator).opcode != Opcode::Invoke {
            self.learn_from_edge(terminator, successor);
        } else if successor == 1 {
            for (variable, version) in self.unwind_versions.get(&from).cloned().unwrap_or_default()
            {
                self.define(variable, version);
            }
        }
    }

    /// Gives the phis of this block's successors their operands.
    pub(super) fn feed_successors(&mut self) {
        for edge in self.graph.edges.out_of(self.block) {
            let Edge { to, slot, .. } = self.graph.edges.data[edge];
            if self.phis_of(to).is_empty() {
                continue;
            }
            let mark = self.undo.len();
            self.cross(edge);
            for index in self.phis_of(to) {
                let PendingPhi { first_operand, source } = self.phis[index];
                self.graph.operands[(first_operand + slot) as usize] = match source {
                    PhiSource::Inst(_, start) => {
                        self.value(self.incoming_values[(start + slot) as usize])
                    }
                    PhiSource::Variable(variable) => {
                        self.version(variable).unwrap_or(Node::UNKNOWN)
                    }
                };
            }
            self.roll_back(mark);
        }
    }
}

/// Later parameters are unknown, so that every index fits [`Op::Parameter`].
pub(crate) const MAX_PARAMETERS: usize = 60_000;
