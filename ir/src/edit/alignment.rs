//! The alignment of memory accesses and allocas.

use super::draft::Draft;
use crate::{Detail, Func, Inst, InstData, Module, Opcode, Type};

/// The logarithm of `bytes`, if LLVM allows that alignment.
pub(super) fn alignment_log2(bytes: u64) -> Option<u8> {
    (bytes.is_power_of_two() && bytes <= 1 << 32).then_some(bytes.trailing_zeros() as u8)
}

impl Module {
    /// The alignment in bytes that a memory access assumes, or that an alloca has.
    ///
    /// `None` for other instructions, and where the text leaves it to a target that it does not
    /// name.
    pub fn alignment(&self, func: Func, inst: Inst) -> Option<u64> {
        let body = self.function(func).body()?;
        self.alignment_of(body.inst(inst), || self.value_type(func, body.operands(inst)[0]))
    }

    fn alignment_of(&self, data: &InstData, stored_type: impl FnOnce() -> Type) -> Option<u64> {
        match (data.opcode, data.detail) {
            (_, Detail::Access(access)) if let Some(log2) = access.align_log2 => Some(1 << log2),
            (_, Detail::Alloca { align_log2, .. }) => Some(1 << align_log2?),
            (Opcode::Load, _) => self.abi_alignment(data.ty),
            (Opcode::Store, _) => self.abi_alignment(stored_type()),
            _ => None,
        }
    }
}

impl Draft<'_> {
    pub(super) fn raise_alignment(&mut self, inst: Inst, bytes: u64) {
        let stored_type = || self.type_of(self.body.operands(inst)[0]);
        let Some(present) = self.module.alignment_of(self.body.inst(inst), stored_type) else {
            return;
        };
        let raised = alignment_log2(bytes);
        if raised.is_none() || bytes <= present {
            return;
        }
        match &mut self.inst_mut(inst).detail {
            Detail::Access(access) => access.align_log2 = raised,
            Detail::Alloca { align_log2, .. } => *align_log2 = raised,
            _ => return,
        }
        self.changed = true;
    }
}
