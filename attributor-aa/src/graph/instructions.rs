//! The nodes for instructions that neither call nor access memory.

use attributor_ir::{CastOp, Inst, InstFlags, Opcode, Type, Value};
use smallvec::SmallVec;

use super::builder::{Builder, Nodes};
use super::{Exit, Node, Op};
use crate::fact::{Doubts, Fact, Values, small_struct, tracked_width};

impl Builder<'_> {
    pub(super) fn visit_instruction(&mut self, inst: Inst) {
        let data = self.body.inst(inst);
        if data.is_debug() || data.opcode == Opcode::Phi {
            return;
        }
        if data.opcode.is_call() {
            return self.visit_call(inst);
        }
        if !self.graph.tracked().is_empty()
            && let Some(transfer) = self.pre_analysis.transfers.transfer(self.func, inst)
        {
            self.clobber(transfer);
        }
        self.graph.results[inst.index()] = match data.opcode {
            Opcode::Load => self.visit_load(inst),
            Opcode::Store => return self.visit_store(inst),
            opcode if opcode.is_terminator() => return self.visit_terminator(inst),
            _ if self.graph.use_counts.as_value(inst) == 0 && self.module.is_pointer(data.ty) => {
                return;
            }
            _ => self.compute(inst).unwrap_or_else(|| self.unknown_result(data.ty)),
        };
    }

    /// A node for a result about which nothing is known. Only a branch could tell more, and only
    /// about an integer or a pointer.
    pub(super) fn unknown_result(&mut self, ty: Type) -> Node {
        let is_testable = tracked_width(self.module, ty).is_some() || self.module.is_pointer(ty);
        if is_testable { self.opaque(ty) } else { Node::UNKNOWN }
    }

    pub(super) fn values(&mut self, values: &[Value]) -> Nodes {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn compute(&mut self, inst: Inst) -> Option<Node> {
        let data = self.body.inst(inst);
        let operands = self.body.operands(inst);
        let operand_type =
            self.module.value_type(self.func, *operands.first().unwrap_or(&Value::Inst(inst)));
        let is_integer = |ty: Type| tracked_width(self.module, ty).is_some();
        let op = match data.opcode {
            Opcode::Binary(op) if is_integer(data.ty) => Op::Binary(op, data.flags),
            Opcode::ICmp(predicate)
                if is_integer(operand_type) || self.module.is_pointer(operand_type) =>
            {
                Op::Compare(predicate, data.flags)
            }
            Opcode::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt))
                if is_integer(data.ty) && is_integer(operand_type) =>
            {
                Op::Cast(op, data.flags)
            }
            Opcode::Cast(CastOp::BitCast)
                if self.module.is_pointer(data.ty) && self.module.is_pointer(operand_type) =>
            {
                Op::Offset
            }
            Opcode::Select if operand_type == Type::I1 && self.is_analysed(data.ty) => {
                let nodes = self.values(operands);
                return Some(self.select(data.ty, nodes[0], [nodes[1], nodes[2]], Op::Arm));
            }
            Opcode::Freeze if self.is_analysed(data.ty) => Op::Freeze,
            Opcode::GetElementPtr
                if data.flags.contains(InstFlags::INBOUNDS) && self.excludes_null(data.ty) =>
            {
                let base = self.value(operands[0]);
                return Some(self.emit(Op::Offset, data.ty, &[base]));
            }
            Opcode::Alloca if self.excludes_null(data.ty) => {
                let literal = self.literal(Fact::new(Values::NonNull, Doubts::empty()));
                return Some(self.emit(Op::Opaque(literal), data.ty, &[]));
            }
            Opcode::ExtractValue | Opcode::InsertValue => {
                return self.access_field(inst, operand_type);
            }
            Opcode::Float(_) | Opcode::FCmp(_) | Opcode::Cast(_) => {
                return self.compute_float(inst, operand_type);
            }
            _ => return None,
        };
        let mut nodes = [Node::UNKNOWN; 2];
        let nodes = nodes.get_mut(..operands.len())?;
        nodes.iter_mut().zip(operands).for_each(|(node, &operand)| *node = self.value(operand));
        nodes.iter_mut().for_each(|node| *node = self.typed(*node, operand_type));
        Some(self.emit(op, data.ty, nodes))
    }

    /// `node`, or an unknown value if it has another type, as the shared unknown node has.
    pub(super) fn typed(&mut self, node: Node, ty: Type) -> Node {
        if self.graph.node(node).ty == ty { node } else { self.opaque(ty) }
    }

    fn access_field(&mut self, inst: Inst, struct_type: Type) -> Option<Node> {
        let Some(fields) = small_struct(self.module, struct_type) else {
            let (Opcode::ExtractValue, &[whole, Value::Const(index)]) =
                (self.body.inst(inst).opcode, self.body.operands(inst))
            else {
                return None;
            };
            let field =
                self.inserted_field(whole, |it| self.module.integer(index) == Some(it as u128))?;
            return Some(self.value(field)).filter(|&node| node != Node::UNKNOWN);
        };
        let (&Value::Const(index), values) = self.body.operands(inst).split_last()? else {
            return None;
        };
        let index =
            usize::try_from(self.module.integer(index)?).ok().filter(|&i| i < fields.len())?;
        let nodes = self.values(values);
        if self.body.inst(inst).opcode == Opcode::ExtractValue {
            return Some(self.field(nodes[0], index, fields[index]));
        }
        let parts: SmallVec<[Node; 4]> = (fields.iter().enumerate())
            .map(|(at, &ty)| if at == index { nodes[1] } else { self.field(nodes[0], at, ty) })
            .collect();
        Some(self.emit(Op::Struct, struct_type, &parts))
    }

    pub(super) fn field(&mut self, of: Node, index: usize, ty: Type) -> Node {
        match self.graph.node(of).op {
            Op::Struct => self.names.renamed(self.graph.operands(of)[index]),
            _ => self.emit(Op::Field(index as u8), ty, &[of]),
        }
    }

    fn visit_terminator(&mut self, inst: Inst) {
        let data = self.body.inst(inst);
        let operands = self.body.operands(inst);
        let mut nodes = Nodes::new();
        if data.opcode == Opcode::Resume || data.flags.contains(InstFlags::UNWINDS_TO_CALLER) {
            let outputs = self.outputs(Exit::Unwind, Node::UNKNOWN);
            self.emit(Op::Unwind, Type::VOID, &outputs);
        }
        let tested = operands.first().map(|&value| self.module.value_type(self.func, value));
        let op = match (data.opcode, tested) {
            (Opcode::Ret, _) => {
                let result = operands.first().map_or(Node::UNKNOWN, |&value| self.value(value));
                nodes = self.outputs(Exit::Return, result);
                Op::Return
            }
            (Opcode::Br | Opcode::Switch, Some(ty)) if tracked_width(self.module, ty).is_some() => {
                let condition = self.value(operands[0]);
                nodes.push(self.typed(condition, ty));
                if data.opcode == Opcode::Br { Op::Branch } else { Op::Switch }
            }
            (Opcode::Unreachable | Opcode::Resume, _) => Op::Stop,
            _ => Op::Jump,
        };
        self.feed_successors();
        self.graph.bounds[self.block.index()][1] = self.emit(op, Type::VOID, &nodes);
    }
}
