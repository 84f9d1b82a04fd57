//! The facts in one function.

use attributor_ir::{Block, Body, Func, Inst, Opcode, Operand, Type, Value};

use super::Analysis;
use crate::ConstantRange;
use crate::fact::{Fact, tracked_width};
use crate::graph::{Exits, Graph, Node, Op, Slot};
use crate::values::Instance;

/// The facts in one function, for all its calls together.
#[derive(Clone, Copy)]
pub struct FunctionFacts<'r> {
    pub(crate) analysis: &'r Analysis<'r>,
    pub(crate) func: Func,
    pub(crate) body: &'r Body,
    pub(crate) graph: &'r Graph,
    pub(crate) instance: &'r Instance,
}

impl<'r> FunctionFacts<'r> {
    /// The function.
    pub fn func(&self) -> Func {
        self.func
    }

    /// Its body.
    pub fn body(&self) -> &'r Body {
        self.body
    }

    /// Whether it may return.
    pub fn may_return(&self) -> bool {
        self.instance.summary.returning.reached
    }

    /// Whether it may unwind.
    pub fn may_unwind(&self) -> bool {
        self.instance.summary.unwinding.reached
    }

    /// Whether a function that a live call runs, itself or through a declaration that it is handed to,
    /// is not named there but is known. The call graph misses such a call until that is folded.
    pub fn resolves_a_callee(&self) -> bool {
        let module = self.analysis.module();
        let is_resolved = |&value: &Value| {
            !matches!(value, Value::Const(_))
                && matches!(self.constant(self.node(value)), Some(Operand::Value(Value::Const(it)))
                    if module.addressed_global(it).and_then(|it| module.as_function(it)).is_some())
        };
        self.live_insts().filter_map(|inst| self.body.call(inst)).any(|call| {
            match module.callee(&call) {
                Some(callee) if module.function(callee).is_declaration() => {
                    call.arguments.iter().any(is_resolved)
                }
                Some(_) => false,
                None => is_resolved(&call.callee),
            }
        })
    }

    /// Whether `block` may be entered.
    #[inline]
    pub fn is_block_live(&self, block: Block) -> bool {
        self.instance.live_blocks[block.index()]
    }

    /// Whether the edge from `block` to its successor with this index may be taken.
    #[inline]
    pub fn is_edge_live(&self, block: Block, successor: usize) -> bool {
        self.instance.live_edges[self.graph.edges.out_of(block).start + successor]
    }

    /// The source of each live edge into `block`, with the block's index among its successors.
    pub fn live_predecessors(
        &self,
        block: Block,
    ) -> impl Iterator<Item = (Block, usize)> + use<'r> {
        let edges = &self.graph.edges;
        let live = &self.instance.live_edges;
        let incoming = edges.incoming(block).iter().map(|&edge| edge as usize);
        incoming.filter(|&edge| live[edge]).map(|edge| {
            let from = edges.data[edge].from;
            (from, edge - edges.out_of(from).start)
        })
    }

    /// Whether `inst` may run.
    #[inline]
    pub fn is_live(&self, inst: Inst) -> bool {
        let block = self.body.inst(inst).block;
        self.instance.is_reached(self.graph.block_end(block))
            || self.is_block_live(block) && inst <= self.last_live(block)
    }

    /// The instructions of `block` that may run, without those that only carry debug information.
    #[inline]
    pub fn live_insts_in(&self, block: Block) -> impl DoubleEndedIterator<Item = Inst> + use<'r> {
        let body = self.body;
        self.live_prefix(block).filter(move |&inst| !body.inst(inst).is_debug())
    }

    /// Like [`FunctionFacts::live_insts_in`], but only those after `start` if that is given. It must
    /// be in `block`.
    pub fn live_insts_after(
        &self,
        block: Block,
        start: Option<Inst>,
    ) -> impl Iterator<Item = Inst> + use<'r> {
        let facts = *self;
        let body = self.body;
        let rest = start.into_iter().flat_map(move |start| body.insts_after(start));
        let live = rest.take_while(move |&inst| facts.is_live(inst));
        let whole = start.is_none().then(|| self.live_insts_in(block));
        live.filter(move |&inst| !body.inst(inst).is_debug()).chain(whole.into_iter().flatten())
    }

    /// The instructions of `block` that may run, debug information included.
    #[inline]
    pub(crate) fn live_prefix(
        &self,
        block: Block,
    ) -> impl DoubleEndedIterator<Item = Inst> + use<> {
        let mut insts = self.body.block_insts(block);
        if !self.instance.is_reached(self.graph.block_end(block)) {
            (0..self.dead_count(block)).for_each(|_| _ = insts.next_back());
        }
        insts
    }

    #[cold]
    fn dead_count(&self, block: Block) -> usize {
        let last = self.is_block_live(block).then(|| self.last_live(block));
        self.body.block_insts(block).rev().take_while(|&inst| Some(inst) > last).count()
    }

    /// The instructions that may run, without those that only carry debug information.
    pub fn live_insts(&self) -> impl Iterator<Item = Inst> + use<'r> {
        let facts = *self;
        self.body.blocks().flat_map(move |block| facts.live_insts_in(block))
    }

    /// The operand of each live `ret`.
    pub(crate) fn returned_values(&self) -> impl Iterator<Item = Value> + use<'r> {
        let (facts, body) = (*self, self.body);
        let exits = body.blocks().map(|block| body.terminator(block));
        let live =
            exits.filter(move |&it| body.inst(it).opcode == Opcode::Ret && facts.is_live(it));
        live.flat_map(|it| body.operands(it)).copied()
    }

    /// In a live block: its terminator, or the call that never returns.
    #[inline]
    pub(crate) fn last_live(&self, block: Block) -> Inst {
        let end = self.graph.block_end(block);
        if self.instance.is_reached(end) {
            return self.body.terminator(block);
        }
        // The reached nodes are a prefix of the block's.
        let mut reached = self.graph.block_start(block).0;
        let mut unreached = end.0;
        while unreached - reached > 1 {
            let middle = reached.midpoint(unreached);
            if self.instance.is_reached(Node(middle)) {
                reached = middle;
            } else {
                unreached = middle;
            }
        }
        self.graph.node(Node(reached)).inst
    }

    /// Whether the live call `inst` may return.
    pub fn call_may_return(&self, inst: Inst) -> bool {
        self.exits(inst).contains(Exits::RETURNS)
    }

    /// Whether the live call `inst` may unwind.
    pub fn call_may_unwind(&self, inst: Inst) -> bool {
        self.exits(inst).contains(Exits::UNWINDS)
    }

    fn exits(&self, inst: Inst) -> Exits {
        match self.graph.call_node(inst).map(|node| self.graph.node(node).op) {
            Some(Op::Call(index)) => self.instance.calls[index as usize].exits,
            _ => Exits::RETURNS,
        }
    }

    /// Whether anything but debug information uses the result of an instruction, or an argument.
    #[inline]
    pub fn is_used(&self, value: Value) -> bool {
        self.graph.use_counts.any(value)
    }

    /// Whether `inst` is live and used, and its result is not known to be a constant.
    pub(crate) fn is_undecided(&self, inst: Inst) -> bool {
        let result = Value::Inst(inst);
        self.is_live(inst) && self.is_used(result) && self.constant(self.node(result)).is_none()
    }

    /// The node for the result of an instruction, or for an argument.
    #[inline]
    pub fn node(&self, value: Value) -> Node {
        self.graph.node_of(value)
    }

    /// Each live call that has a node of its own, by instruction.
    pub(crate) fn live_call_nodes(&self) -> impl Iterator<Item = (Inst, Node)> + use<'r> {
        let facts = *self;
        let calls = self.analysis.module().calls_in(self.func).iter();
        let with_nodes = calls.filter_map(move |&inst| Some((inst, facts.graph.call_node(inst)?)));
        with_nodes.filter(move |&(inst, _)| facts.is_live(inst))
    }

    /// The node for an argument of the call `inst`, narrowed by the branches that lead there.
    pub fn argument(&self, inst: Inst, index: usize) -> Option<Node> {
        let slot = Slot::Argument(index.try_into().ok()?);
        self.graph.passed(self.graph.call_node(inst)?, slot).filter(|&node| node != Node::UNKNOWN)
    }

    #[inline]
    pub(crate) fn fact(&self, node: Node) -> &'r Fact {
        &self.analysis.results.pool[self.instance.fact(node)]
    }

    /// The type of `node`.
    pub fn ty(&self, node: Node) -> Type {
        self.graph.node(node).ty
    }

    /// The constant that may replace `node`.
    pub fn constant(&self, node: Node) -> Option<Operand> {
        self.fact(node).as_operand(self.ty(node))
    }

    /// The range of `node`, if it is an integer.
    pub fn range(&self, node: Node) -> Option<ConstantRange> {
        Some(
            self.fact(node).integers(tracked_width(self.analysis.module(), self.ty(node))?).range(),
        )
    }
}
