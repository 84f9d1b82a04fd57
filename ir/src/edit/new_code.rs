//! Adds the new instructions of a patch to a draft.

use super::alignment::alignment_log2;
use super::draft::{Draft, Fate};
use super::patch::{NewBlock, NewInst, Place, Recipe, new_index};
use crate::{
    Access, Attrs, Block, Body, Bundle, CallData, CastOp, Detail, Inst, InstData, Opcode, Ordering,
    Patch, Span, Symbol, Type, Value,
};

impl Draft<'_> {
    /// Appends the instructions in order, or gives up if one of them cannot be made.
    pub(super) fn add_new_code(&mut self, patch: &Patch) -> Option<()> {
        for new in &patch.new_insts {
            let (position, near) = self.locate(patch, new)?;
            let inst = self.make(patch, new, near)?;
            self.inst_mut(inst).block = self.original.inst(near).block;
            let data = self.body.inst(inst);
            if !new.is_kept && !has_effect(data) {
                self.fates[inst.index()] = Fate::Discarded;
            }
            let ends_block = self.body.inst(inst).opcode.is_terminator()
                && !matches!(new.recipe, Recipe::Split(_));
            match new.place {
                Place::In(block) if ends_block => self.end_new_block(patch, block, inst)?,
                Place::Before(_) if ends_block => return None,
                _ => self.insertions.push((position, inst)),
            }
        }
        self.end_open_blocks(patch)
    }

    /// The key of `new` among the insertions, and the original instruction that is nearest to it.
    fn locate(&self, patch: &Patch, new: &NewInst) -> Option<(u32, Inst)> {
        let before = match new.place {
            Place::Before(inst) => self.insertion_point(inst)?,
            Place::In(block) if new_index(block.0).is_none() => {
                self.original.block_insts(block).next()?
            }
            Place::In(block) => {
                let NewBlock { split, before } = patch.added_block(block);
                if block == split.head && matches!(new.recipe, Recipe::Phi(_)) {
                    return None;
                }
                return Some((
                    self.insertion_key(self.lower_block(block)),
                    self.insertion_point(before)?,
                ));
            }
        };
        Some((before.0, before))
    }

    /// Appends exactly one instruction, so that [`Draft::lower`] can count on its id.
    fn make(&mut self, patch: &Patch, new: &NewInst, near: Inst) -> Option<Inst> {
        let mut operands: Vec<Value> =
            new.operands.iter().map(|&operand| self.lower(operand)).collect::<Option<_>>()?;
        match new.recipe {
            Recipe::Phi(ty) => {
                let phi = self.append(Opcode::Phi, ty, &operands, near);
                self.set_new_targets(phi, &new.targets);
                Some(phi)
            }
            Recipe::Computation { opcode, flags, written } => {
                let inst = self.append_located(opcode, new.ty, &operands, near);
                self.inst_mut(inst).flags = flags;
                if opcode == Opcode::GetElementPtr {
                    self.inst_mut(inst).detail = Detail::Indexed(written);
                }
                Some(inst)
            }
            Recipe::PointerCast(_) => {
                let cast =
                    self.append_located(Opcode::Cast(CastOp::BitCast), new.ty, &operands, near);
                if self.type_of(operands[0]) == new.ty {
                    self.replace(Value::Inst(cast), operands[0]);
                }
                Some(cast)
            }
            Recipe::Load { align, .. } => self.access(Opcode::Load, new.ty, &operands, align, near),
            Recipe::Store { align } => self.access(Opcode::Store, new.ty, &operands, align, near),
            Recipe::CompilerFence => {
                let fence = self.append_located(Opcode::Fence, new.ty, &[], near);
                self.inst_mut(fence).detail = Detail::Access(Access {
                    ordering: Some(Ordering::SeqCst),
                    sync_scope: self.interned.single_thread,
                    ..Access::default()
                });
                Some(fence)
            }
            Recipe::Alloca { ty, align } => {
                let slot = self.append(Opcode::Alloca, new.ty, &operands, near);
                self.inst_mut(slot).detail =
                    Detail::Alloca { ty, align_log2: optional_log2(align)? };
                Some(slot)
            }
            Recipe::Copy(of) => self.copy(of, &operands),
            Recipe::Call(_) | Recipe::IndirectCall(_) if self.funclet_of(near).is_some() => None,
            Recipe::Call(callee) => {
                let function = self.module.function(callee);
                operands.push(Value::Const(self.interned.addresses[&callee]));
                Some(self.plain_call(
                    function.signature,
                    function.convention,
                    new.ty,
                    &operands,
                    near,
                ))
            }
            Recipe::IndirectCall(signature) => {
                Some(self.plain_call(signature, None, new.ty, &operands, near))
            }
            Recipe::CopyCall(of) => {
                let pad = self.funclet_of(near);
                self.copy_call(of, operands, pad)
            }
            Recipe::RepeatCall(of) => match new.place {
                Place::In(block) => self.repeat_call(
                    of,
                    operands[0],
                    block,
                    patch.added_block(block).split.tail,
                    near,
                ),
                Place::Before(_) => None,
            },
            Recipe::Split(split) => Some(self.jump(split.head, near)),
            Recipe::Terminator { opcode, weights } => {
                self.terminator(patch, opcode, &operands, &new.targets, weights, near)
            }
        }
    }

    /// Appends an instruction that has the debug location of `near`.
    pub(super) fn append_located(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        near: Inst,
    ) -> Inst {
        let inst = self.append(opcode, ty, operands, near);
        self.copy_attachments(inst, near, |kind| kind == b"dbg");
        inst
    }

    /// The `catchpad` or `cleanuppad` whose funclet the original `inst` is in.
    pub(super) fn funclet_of(&mut self, inst: Inst) -> Option<Inst> {
        if self.funclets.is_empty() {
            self.funclets = find_funclets(self.original);
        }
        self.funclets[self.original.inst(inst).block.index()]
    }

    /// Appends a copy of a computation or an access, if `operands` can stand for its own.
    fn copy(&mut self, of: Inst, operands: &[Value]) -> Option<Inst> {
        let (data, old_operands) = (*self.original.inst(of), self.original.operands(of));
        let is_computation = data.opcode.is_computation() && data.opcode != Opcode::Phi;
        let can_copy = is_computation || matches!(data.detail, Detail::Access(_));
        // From here on, constants select a member or lanes and so decide the type.
        let first_selector = match data.opcode {
            Opcode::GetElementPtr | Opcode::ShuffleVector => 2,
            opcode => opcode.first_bare_index(),
        };
        if !can_copy || operands.len() != old_operands.len() {
            return None;
        }
        for (index, (&old, &new)) in old_operands.iter().zip(operands).enumerate() {
            let is_fixed = index >= first_selector && matches!(old, Value::Const(_));
            if self.type_of(old) != self.type_of(new) || (is_fixed && old != new) {
                return None;
            }
        }
        let inst = self.append_located(data.opcode, data.ty, operands, of);
        self.inst_mut(inst).flags = data.flags;
        self.inst_mut(inst).detail = data.detail;
        Some(inst)
    }

    /// The first original instruction from `inst` on that is not a phi, a pad or debug information.
    pub(super) fn first_ordinary(&self, inst: Inst) -> Option<Inst> {
        let body = self.original;
        let rest = &body.insts[inst.index()..=body.terminator(body.inst(inst).block).index()];
        let phis = rest.partition_point(|data| data.opcode == Opcode::Phi);
        let others =
            rest[phis..].iter().position(|data| !data.opcode.is_pad() && !data.is_debug())?;
        Some(Inst(inst.0 + (phis + others) as u32))
    }

    pub(super) fn insertion_point(&self, before: Inst) -> Option<Inst> {
        let before = self.first_ordinary(before)?;
        let tail_call = self.forced_tail_call(self.original.inst(before).block);
        Some(tail_call.map_or(before, |call| call.min(before)))
    }

    fn access(
        &mut self,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        align: Option<u64>,
        near: Inst,
    ) -> Option<Inst> {
        let inst = self.append_located(opcode, ty, operands, near);
        self.inst_mut(inst).detail =
            Detail::Access(Access { align_log2: optional_log2(align)?, ..Access::default() });
        Some(inst)
    }

    /// Appends a call of the last operand, with the debug location of `near`.
    fn plain_call(
        &mut self,
        signature: Type,
        convention: Option<Symbol>,
        ty: Type,
        operands: &[Value],
        near: Inst,
    ) -> Inst {
        let inst = self.append_located(Opcode::Call, ty, operands, near);
        let argument_count = operands.len() - 1;
        let callee = operands[argument_count];
        if !self.can_call_without_location(callee) && self.body.attachments(inst).is_empty() {
            let location = self.interned.unknown_locations.get(&self.func).copied();
            self.inst_mut(inst).attachments = Span::push(&mut self.body.attachments, location);
        }

        let address_space = self.module.address_space(self.type_of(callee));
        let body = &mut *self.body;
        body.insts[inst.index()].detail = Detail::Call(body.calls.len() as u32);
        let argument_attrs =
            Span::push(&mut body.argument_attrs, vec![Attrs::NONE; argument_count]);
        body.calls.push(CallData {
            convention,
            address_space: address_space.filter(|&space| space != 0),
            ..CallData::plain(signature, argument_attrs)
        });
        inst
    }

    /// A call between two functions with debug information needs a location, in case it is inlined.
    fn can_call_without_location(&mut self, callee: Value) -> bool {
        let (module, Value::Const(callee)) = (self.module, self.resolve(callee)) else {
            return true;
        };
        module.addressed_global(callee).is_none_or(|global| {
            module.attachment(&module.global(global).attachments, "dbg").is_none()
        })
    }

    /// Appends a copy of a call, for a place in the funclet of `pad`.
    fn copy_call(&mut self, of: Inst, mut operands: Vec<Value>, pad: Option<Inst>) -> Option<Inst> {
        let (original, interned) = (self.original, self.interned);
        let Detail::Call(index) = original.inst(of).detail else { return None };
        let call = original.call(of).filter(|call| call.arguments.len() == operands.len())?;
        // A call in a funclet that does not name it is undefined behaviour.
        let bundle = pad.and(interned.funclet).map(|tag| Bundle { tag, operand_count: 1 });
        operands.extend(pad.map(Value::Inst));
        operands.push(call.callee);
        let inst = self.append_located(Opcode::Call, original.inst(of).ty, &operands, of);

        let body = &mut *self.body;
        let argument_attrs = call.argument_attrs.iter().map(|attrs| interned.abi_attrs[attrs]);
        body.insts[inst.index()].detail = Detail::Call(body.calls.len() as u32);
        body.calls.push(CallData {
            result_attrs: interned.abi_attrs[&call.result_attrs],
            argument_attrs: Span::push(&mut body.argument_attrs, argument_attrs),
            bundles: Span::push(&mut body.bundles, bundle),
            ..original.calls[index as usize]
        });
        Some(inst)
    }
}

/// The logarithm of an alignment that may be left out; `None` if it is illegal.
fn optional_log2(align: Option<u64>) -> Option<Option<u8>> {
    match align {
        Some(bytes) => alignment_log2(bytes).map(Some),
        None => Some(None),
    }
}

/// Whether a new instruction stays even if it is unused. The patch decides that for a call.
fn has_effect(data: &InstData) -> bool {
    match data.opcode {
        Opcode::Load => !data.is_simple_access(),
        opcode => opcode.is_terminator() || matches!(data.detail, Detail::Access(_)),
    }
}

/// For each block, the `catchpad` or `cleanuppad` whose funclet it is in.
fn find_funclets(body: &Body) -> Vec<Option<Inst>> {
    let parent = |inst: Inst| match body.operands(inst).first() {
        Some(&Value::Inst(parent)) => Some(parent),
        _ => None,
    };
    let mut funclets = vec![None; body.block_count()];
    let mut seen = vec![false; body.block_count()];
    let mut pending = vec![(Block::ENTRY, None)];
    while let Some((block, inherited)) = pending.pop() {
        if std::mem::replace(&mut seen[block.index()], true) {
            continue;
        }
        let is_pad =
            |&inst: &Inst| matches!(body.inst(inst).opcode, Opcode::CatchPad | Opcode::CleanupPad);
        let mut funclet = body.block_insts(block).find(is_pad).or(inherited);
        funclets[block.index()] = funclet;
        let terminator = body.terminator(block);
        if body.inst(terminator).opcode == Opcode::CatchRet {
            // It leaves its pad and that pad's `catchswitch`.
            funclet = parent(terminator).and_then(parent).and_then(parent);
        }
        pending.extend(body.successors(block).iter().map(|&next| (next, funclet)));
    }
    funclets
}
