//! The nodes for intrinsics that are evaluated like instructions, and so need no call node.

use attributor_ir::{Call, Inst, IntrinsicKind, Type};

use super::Op;
use super::builder::{Builder, NO_PROMISE, Nodes};
use crate::fact::{small_struct, tracked_width};
use crate::semantics::MemoryIntrinsic;

impl Builder<'_> {
    /// Handles an intrinsic that always returns and whose effect is known. Says whether it is one.
    pub(super) fn visit_intrinsic(&mut self, inst: Inst, call: &Call<'_>) -> bool {
        if let Some(kind) = MemoryIntrinsic::of(self.module, call) {
            self.write_cells(|builder, cell| match kind {
                MemoryIntrinsic::Lifetime => builder.discard(call, cell),
                _ => builder.block_write(call, kind, cell),
            });
            return true;
        }
        let Some(kind) = self.module.intrinsic_kind(call) else { return false };
        let ty = self.body.inst(inst).ty;
        let Some(first) =
            call.arguments.first().map(|&first| self.module.value_type(self.func, first))
        else {
            return false;
        };
        if tracked_width(self.module, first).is_none() {
            return false;
        }
        if kind == IntrinsicKind::Assume {
            let condition = self.value(call.arguments[0]);
            self.assume(condition);
            return true;
        }
        let op = match kind {
            IntrinsicKind::Expect if first == ty => Op::Restrict(NO_PROMISE),
            IntrinsicKind::Integer(intrinsic) if first == ty => Op::Intrinsic(intrinsic),
            IntrinsicKind::WithOverflow { op, is_signed }
                if call.arguments.len() == 2
                    && small_struct(self.module, ty) == Some(&[first, Type::I1]) =>
            {
                Op::Checked(op, is_signed)
            }
            _ => return false,
        };
        // The other arguments of `llvm.expect` are only hints.
        let most_operands: usize = if matches!(op, Op::Restrict(_)) { 1 } else { 3 };
        let mut operands = Nodes::new();
        for &argument in call.arguments.iter().take(most_operands) {
            let node = self.value(argument);
            operands.push(self.typed(node, self.module.value_type(self.func, argument)));
        }
        self.graph.results[inst.index()] = self.emit(op, ty, &operands);
        true
    }
}
