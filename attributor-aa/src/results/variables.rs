//! The versions of hidden variables, and what they are made of: what a call simplifier needs in order
//! to rewrite the calls that it described.

use attributor_core::internals::Variable;
use attributor_ir::{BinaryOp, Block, CastOp, Func, Inst, IntPredicate, Type};

use super::FunctionFacts;
use crate::graph::{Exit, Node, Op, Slot};
use crate::integer::Intrinsic;
use crate::pointers::{Cell, Object};

/// How a node comes about. Flags that could make it poison are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Definition {
    /// It is the argument with this index.
    Argument(u32),
    /// It is a hidden variable on entry.
    Entry(Variable),
    /// It is one of its [live operands](FunctionFacts::live_operands), by the edge into this block.
    Phi(Block),
    /// It is a hidden variable as the call to this function leaves it.
    LeftBy(Inst, Func, Variable, Exit),
    /// Integer arithmetic.
    Binary(BinaryOp, [Node; 2]),
    /// A comparison.
    Compare(IntPredicate, [Node; 2]),
    /// A conversion between integers.
    Cast(CastOp, Node, Type),
    /// The second node if the first is true, else the third.
    Select([Node; 3]),
    /// The first node if the two compare so, else the second: a minimum or maximum.
    Extreme(IntPredicate, [Node; 2]),
    /// It comes from this instruction in some other way.
    Other(Inst),
}

// These are for the crates of this project, like the types that they name.
#[doc(hidden)]
impl FunctionFacts<'_> {
    fn recorded(&self, start: u32, variable: Variable) -> Option<Node> {
        Some(self.graph.rare().recorded[start as usize + self.graph.tracked().position(variable)?])
    }

    /// The version of `variable` on entry.
    pub fn entry_version(&self, variable: Variable) -> Option<Node> {
        self.graph.input(Slot::Variable(variable))
    }

    /// The version of `variable` before `inst`, which must have a transfer.
    pub fn version_before(&self, inst: Inst, variable: Variable) -> Option<Node> {
        self.recorded(self.graph.snapshot(inst)?.before, variable)
    }

    /// The version of `variable` once `inst`, which must have a transfer, has finished.
    pub fn version_after(&self, inst: Inst, variable: Variable) -> Option<Node> {
        self.recorded(self.graph.snapshot(inst)?.after, variable)
    }

    /// The version of `variable` before the terminator of the live block `block`.
    pub fn version_at_end(&self, block: Block, variable: Variable) -> Option<Node> {
        self.recorded(self.graph.rare().final_states[block], variable)
    }

    /// The value of the assignment with this index in the transfer of `inst`.
    pub fn assigned(&self, inst: Inst, index: usize) -> Option<Node> {
        self.graph
            .rare()
            .recorded
            .get(self.graph.snapshot(inst)?.assignments as usize + index)
            .copied()
    }

    /// What the call `inst` passes for the cell of type `ty` behind its callee's parameter, if the
    /// callee reads that cell.
    pub fn pointee_argument(&self, inst: Inst, parameter: u32, ty: Type) -> Option<Node> {
        let node = self.graph.call_node(inst)?;
        let callee = self.graph.as_call(node)?.informs?;
        let cell = Cell { object: Object::Argument(parameter), offset: 0, ty };
        let index = self.analysis.results.cells[callee.index()].find(cell)?;
        self.graph.passed(node, Slot::Cell(index as u16))
    }

    /// The parameter behind which `node` is read, if it is such a read at offset 0.
    pub fn pointee_parameter(&self, node: Node) -> Option<u32> {
        let (Op::Observe, &[version]) = (self.graph.node(node).op, self.graph.operands(node))
        else {
            return None;
        };
        let Op::Parameter(position) = self.graph.node(version).op else { return None };
        let Slot::Cell(index) = self.graph.layout.input_at(position)? else { return None };
        match self.analysis.results.cells[self.func.index()].all()[usize::from(index)] {
            Cell { object: Object::Argument(parameter), offset: 0, .. } => Some(parameter),
            _ => None,
        }
    }

    /// The instruction that gives rise to `node`.
    pub fn source(&self, node: Node) -> Inst {
        self.graph.node(node).inst
    }

    /// How `node` comes about.
    pub fn definition(&self, node: Node) -> Definition {
        let data = self.graph.node(node);
        let extreme = |predicate: IntPredicate| match *self.graph.operands(node) {
            [a, b] => Definition::Extreme(predicate, [a, b]),
            _ => Definition::Other(data.inst),
        };
        match (data.op, self.graph.operands(node)) {
            (Op::Parameter(position), _) => match self.graph.layout.input_at(position) {
                Some(Slot::Argument(index)) => Definition::Argument(index.into()),
                Some(Slot::Variable(variable)) => Definition::Entry(variable),
                Some(Slot::Cell(_) | Slot::Result) | None => Definition::Other(data.inst),
            },
            (Op::Phi, _) => Definition::Phi(data.block),
            (Op::Output(exit, Slot::Variable(variable)), _) => {
                match self.graph.call_after(node).1.follows {
                    Some(callee) => Definition::LeftBy(data.inst, callee, variable, exit),
                    None => Definition::Other(data.inst),
                }
            }
            (Op::Binary(op, _), &[a, b]) => Definition::Binary(op, [a, b]),
            (Op::Compare(predicate, _), &[a, b]) => Definition::Compare(predicate, [a, b]),
            (Op::Cast(op, _), &[a]) => Definition::Cast(op, a, data.ty),
            (Op::Select, &[a, b, c]) => Definition::Select([a, b, c]),
            (Op::Intrinsic(Intrinsic::SMax), _) => extreme(IntPredicate::Sgt),
            (Op::Intrinsic(Intrinsic::SMin), _) => extreme(IntPredicate::Slt),
            _ => Definition::Other(data.inst),
        }
    }

    /// The operands of a phi that arrive along live edges, each with its source.
    pub fn live_operands(&self, phi: Node) -> impl DoubleEndedIterator<Item = (Block, Node)> {
        let edges = self
            .graph
            .edges
            .incoming(self.graph.node(phi).block)
            .iter()
            .zip(self.graph.operands(phi));
        let live = edges.filter(|&(&edge, _)| self.instance.live_edges[edge as usize]);
        live.map(|(&edge, &operand)| (self.graph.edges.data[edge as usize].from, operand))
    }

    /// The versions of `variable` at the live returns.
    pub fn returned_versions(&self, variable: Variable) -> Vec<Node> {
        let returns = |&block: &Block| {
            let end = self.graph.block_end(block);
            self.graph.node(end).op == Op::Return && self.instance.is_reached(end)
        };
        self.body
            .blocks()
            .filter(returns)
            .filter_map(|block| self.version_at_end(block, variable))
            .collect()
    }
}
