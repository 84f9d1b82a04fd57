//! Finds the allocas that are only loaded and stored as whole pointers.

use attributor_ir::{Block, Body, Detail, Func, Inst, InstFlags, Module, Opcode, Value};

use super::origin::Origin;
use crate::semantics::MemoryIntrinsic;

/// Whether `inst` is an ordinary alloca that runs once.
pub(super) fn is_static_alloca(body: &Body, inst: Inst) -> bool {
    let data = body.inst(inst);
    data.opcode == Opcode::Alloca
        && data.block == Block::ENTRY
        && !data.flags.intersects(InstFlags::INALLOCA | InstFlags::SWIFTERROR)
}

/// By instruction of the entry block: an empty origin for each spill slot. Empty if no alloca holds a
/// pointer.
pub(super) fn find_spill_slots(module: &Module, func: Func, body: &Body) -> Vec<Option<Origin>> {
    let holds_pointer = |inst: Inst| {
        matches!(body.inst(inst).detail, Detail::Alloca { ty, .. } if module.is_pointer(ty))
            && is_static_alloca(body, inst)
    };
    let entry = || body.block_insts(Block::ENTRY);
    if !entry().any(holds_pointer) {
        return Vec::new();
    }
    let mut slots: Vec<_> = entry().map(|inst| holds_pointer(inst).then(Origin::default)).collect();
    for inst in body.insts() {
        let (data, operands) = (body.inst(inst), body.operands(inst));
        for (position, operand) in operands.iter().enumerate() {
            let Value::Inst(slot) = *operand else { continue };
            let Some(state @ Some(_)) = slots.get_mut(slot.index()) else { continue };
            let Detail::Alloca { ty, .. } = body.inst(slot).detail else { continue };
            let is_plain = match data.opcode {
                Opcode::Load => data.is_simple_access() && data.ty == ty,
                Opcode::Store => {
                    data.is_simple_access()
                        && position == 1
                        && module.value_type(func, operands[0]) == ty
                }
                _ => {
                    body.call(inst).and_then(|call| MemoryIntrinsic::of(module, &call))
                        == Some(MemoryIntrinsic::Lifetime)
                }
            };
            if !is_plain {
                *state = None;
            }
        }
    }
    slots
}
