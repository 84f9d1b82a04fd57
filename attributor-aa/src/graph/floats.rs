//! The nodes for floating-point arithmetic.

use attributor_ir::{CastOp, Inst, InstFlags, Opcode, Type};

use super::builder::{Builder, NO_PROMISE, Nodes};
use super::{Node, Op};
use crate::fact::tracked_width;
use crate::float::Number;

impl Builder<'_> {
    /// The node for `inst`, whose operands have the type `operand_type`, if it may be a constant.
    pub(super) fn compute_float(&mut self, inst: Inst, operand_type: Type) -> Option<Node> {
        let (module, data) = (self.module, self.body.inst(inst));
        let fits = |ty: Type| Number::fits(module, ty) || tracked_width(module, ty).is_some();
        let may_differ = InstFlags::REASSOC | InstFlags::ARCP | InstFlags::AFN | InstFlags::NSZ;
        if !fits(data.ty) || !fits(operand_type) || data.flags.intersects(may_differ) {
            return None;
        }
        let op: Op = match data.opcode {
            Opcode::Float(op) => Op::Float(op),
            Opcode::FCmp(predicate) => Op::FloatCompare(predicate),
            Opcode::Cast(CastOp::BitCast) => return None,
            Opcode::Cast(op) => Op::FloatCast(op),
            _ => return None,
        };
        let operands: Nodes = self.values(self.body.operands(inst));
        let is_unknown = |&node: &Node| {
            node == Node::UNKNOWN || self.graph.node(node).op == Op::Opaque(NO_PROMISE)
        };
        (!operands.iter().any(is_unknown)).then(|| self.emit(op, data.ty, &operands))
    }
}
