//! Edits of operands and results.

use std::collections::BTreeSet;

use hashbrown::HashMap;

use super::draft::{Draft, Fate};
use super::patch::Edit;
use crate::{AttrFlags, Block, Detail, Inst, InstFlags, Opcode, Operand, Value};

/// The metadata that promises something about a result.
pub(super) const RESULT_METADATA: [&[u8]; 9] = [
    b"range",
    b"nonnull",
    b"noundef",
    b"align",
    b"dereferenceable",
    b"dereferenceable_or_null",
    b"nofpclass",
    b"fpmath",
    b"noalias.addrspace",
];

impl Draft<'_> {
    /// Records the replacements and deletions, and makes the edits of single instructions.
    pub(super) fn edit_values(&mut self, edits: &[Edit]) {
        // Backwards, since the first replacement that the draft sees of a value is the one it keeps.
        for edit in edits.iter().rev() {
            if let Edit::Replace(value, with) = *edit
                && let Some(with) = self.lower(with)
                && self.can_substitute(value, with)
                && !matches!(value, Value::Inst(inst) if self.is_in_forced_tail(inst))
            {
                self.replace(value, with);
            }
        }
        let mut edited_phis = BTreeSet::new();
        for edit in edits {
            match *edit {
                Edit::SetOperand(inst, index, operand) => {
                    if let Some(value) = self.lower(operand) {
                        self.set_operand(inst, index, value);
                    }
                    if self.original.inst(inst).opcode == Opcode::Phi {
                        edited_phis.insert(inst);
                    }
                }
                Edit::Redirect(inst, callee) => {
                    let function = self.module.function(callee);
                    if let Some(call) = self.original.call(inst)
                        && (call.signature, call.convention)
                            == (function.signature, function.convention)
                    {
                        let index = self.original.operands(inst).len() - 1;
                        self.set_operand(
                            inst,
                            index,
                            Value::Const(self.interned.addresses[&callee]),
                        );
                    }
                }
                Edit::Delete(inst) if self.can_remove(inst) => {
                    self.fates[inst.index()] = Fate::Deleted;
                    if let Some(poison) = self.lower(Operand::Poison(self.body.inst(inst).ty)) {
                        self.replace(Value::Inst(inst), poison);
                    }
                }
                Edit::Discard(inst)
                    if self.can_remove(inst) && self.fates[inst.index()] == Fate::Unstated =>
                {
                    self.fates[inst.index()] = Fate::Discarded;
                }
                Edit::RaiseAlignment(inst, bytes) => self.raise_alignment(inst, bytes),
                Edit::ForgetTail(call) if self.body.inst(call).flags.contains(InstFlags::TAIL) => {
                    self.inst_mut(call).flags -= InstFlags::TAIL;
                    self.changed = true;
                }
                Edit::WeakenResult(inst) => self.weaken_result(inst),
                _ => {}
            }
        }
        edited_phis.into_iter().for_each(|phi| self.align_repeated_edges(phi));
    }

    fn can_remove(&self, inst: Inst) -> bool {
        let opcode = self.original.inst(inst).opcode;
        (opcode == Opcode::Invoke || !opcode.is_terminator())
            && !opcode.is_pad()
            && !self.is_token(Value::Inst(inst))
            && !self.is_in_forced_tail(inst)
    }

    fn can_substitute(&self, value: Value, with: Value) -> bool {
        let is_swift_error = |value| match value {
            Value::Inst(inst) => self.body.inst(inst).flags.contains(InstFlags::SWIFTERROR),
            Value::Arg(index) => {
                let parameter = self.module.function(self.func).parameters[index as usize];
                self.module.attrs(parameter.attrs).has(AttrFlags::SWIFT_ERROR)
            }
            _ => false,
        };
        self.type_of(value) == self.type_of(with)
            && !self.is_token(value)
            && !is_swift_error(value)
            && !is_swift_error(with)
    }

    /// Whether the verifier would accept `callee` in the call `inst`.
    pub(super) fn can_call(&self, inst: Inst, callee: Value) -> bool {
        let module = self.module;
        let (Some(call), Value::Const(constant)) = (self.body.call(inst), callee) else {
            return true;
        };
        let Some(global) = module.addressed_global(constant) else { return true };
        let has_debug = |attachments| module.attachment(attachments, "dbg").is_some();
        let lacks_location = !has_debug(self.body.attachments(inst))
            && has_debug(&module.symbol_of(self.func).attachments)
            && has_debug(&module.global(global).attachments);
        !lacks_location && !call.bundles.iter().any(|bundle| module.text(bundle.tag) == b"ptrauth")
    }

    fn set_operand(&mut self, inst: Inst, index: usize, value: Value) {
        let data = *self.body.inst(inst);
        let operands = self.body.operands(inst);
        let Some(&old) = operands.get(index) else { return };
        let is_allowed = match data.opcode {
            Opcode::Switch | Opcode::ExtractValue => index == 0,
            Opcode::InsertValue | Opcode::ShuffleVector => index < 2,
            opcode if opcode.is_call() => index + 1 < operands.len() || self.can_call(inst, value),
            _ => !self.is_in_forced_tail(inst),
        };
        if old == value || !is_allowed || !self.can_substitute(old, value) {
            return;
        }
        self.changed |= !data.is_debug();
        self.body.operands[data.operands.range()][index] = value;
    }

    /// Gives all the edges from one block the value that was set for any of them.
    fn align_repeated_edges(&mut self, phi: Inst) {
        let original = self.original;
        let slots = self.body.inst(phi).operands.range();
        let entries = original.targets(phi).iter().zip(&self.body.operands[slots.clone()]);
        let set: HashMap<Block, Value> = entries
            .zip(original.operands(phi))
            .filter(|((_, new), old)| new != old)
            .map(|((&source, &new), _)| (source, new))
            .collect();
        for (slot, source) in slots.zip(original.targets(phi)) {
            if let Some(&value) = set.get(source) {
                self.body.operands[slot] = value;
            }
        }
    }

    fn weaken_result(&mut self, inst: Inst) {
        let data = *self.body.inst(inst);
        let promises = |kind: &[u8]| RESULT_METADATA.contains(&kind);
        if self.body.attachments(inst).iter().any(|found| promises(self.module.text(found.kind))) {
            self.copy_attachments(inst, inst, |kind| !promises(kind));
            self.changed = true;
        }
        let poisoning = InstFlags::NNAN | InstFlags::NINF | InstFlags::NSZ;
        if data.flags.intersects(poisoning) {
            self.inst_mut(inst).flags -= poisoning;
            self.changed = true;
        }
        if let Detail::Call(index) = data.detail {
            let promised = self.original.calls[index as usize].result_attrs;
            let needed = self.interned.abi_attrs[&promised];
            if needed != promised {
                self.body.calls[index as usize].result_attrs = needed;
                self.changed = true;
            }
        }
    }

    /// Writes the replacements into the operands of the laid-out instructions.
    pub(super) fn substitute(&mut self) {
        if !self.has_replacements() {
            return;
        }
        for position in 0..self.layout.len() {
            let inst = self.layout[position];
            let data = self.body.inst(inst);
            let (slots, is_call) = (data.operands.range(), data.opcode.is_call());
            // A new instruction counts as a change only if it turns out to be used.
            let counts = inst.index() < self.original.inst_count();
            for slot in slots.clone() {
                let old = self.body.operands[slot];
                if !self.is_replaced(old) {
                    continue;
                }
                let new = self.resolve(old);
                let is_deleted =
                    matches!(old, Value::Inst(old) if self.fates[old.index()] == Fate::Deleted);
                if is_call && slot + 1 == slots.end && !is_deleted && !self.can_call(inst, new) {
                    continue;
                }
                self.body.operands[slot] = new;
                self.changed |= counts;
            }
        }
    }
}
