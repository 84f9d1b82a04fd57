//! The nodes of the value graph, and their operations.

use attributor_ir::{
    BinaryOp, Block, CastOp, FloatOp, FloatPredicate, Global, Inst, InstFlags, IntPredicate, Type,
};
use cranelift_entity::EntityRef;

use super::layout::{Exit, Slot};
use crate::fact_pool::FactId;
use crate::integer::Intrinsic;

/// A value in the analysis of one function: an instruction's result, or a version of a memory cell or
/// of a hidden variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub(crate) u32);

impl Node {
    /// Stands for every value that is not worth a node. It equals nothing, not even itself.
    /// It is the default.
    pub(crate) const UNKNOWN: Self = Self(0);

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl EntityRef for Node {
    #[inline]
    fn new(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a node gets its fact. A `u32` indexes a table of the [`Graph`](super::Graph).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// A constant that many uses share.
    Constant(FactId),
    /// One particular value, of which only this is known.
    Opaque(FactId),
    /// The input at this position of the function's [`Layout`](super::Layout).
    Parameter(u16),
    /// Operand *i* arrives along the block's incoming edge *i*.
    Phi,
    /// What the callee of the next call leaves in a slot at an exit. That call sets its fact.
    Output(Exit, Slot),
    Binary(BinaryOp, InstFlags),
    Compare(IntPredicate, InstFlags),
    Cast(CastOp, InstFlags),
    Intrinsic(Intrinsic),
    Float(FloatOp),
    FloatCompare(FloatPredicate),
    /// A conversion from or to a floating-point type.
    FloatCast(CastOp),
    /// An operator that also says whether it overflowed; true for signed.
    Checked(BinaryOp, bool),
    Select,
    Freeze,
    /// A pi node: the first operand, where it is known to compare so with the second.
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
    /// The operands are the outputs on return.
    Return,
    /// Unwinds to the caller, then goes on. The operands are the outputs on unwinding.
    Unwind,
    Stop,
}

impl Op {
    /// Whether the node gets its fact from elsewhere, and so is never evaluated.
    #[inline]
    pub(crate) fn is_given(self) -> bool {
        matches!(
            self,
            Self::Constant(_) | Self::Opaque(_) | Self::Parameter(_) | Self::Phi | Self::Output(..)
        )
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeData {
    pub(crate) op: Op,
    pub(crate) ty: Type,
    pub(crate) block: Block,
    /// The instruction that gave rise to it; for a phi of a variable, the block's first that is no
    /// debug record.
    pub(crate) inst: Inst,
    /// The start and end of its operands in the graph's list.
    pub(super) operands: (u32, u32),
}

impl NodeData {
    #[inline]
    pub(crate) fn is_phi(&self) -> bool {
        matches!(self.op, Op::Phi)
    }
}
