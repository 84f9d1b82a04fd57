//! Replaces calls with the bodies of their callees.
//!
//! No use is ever redirected. Where several values come to stand for one, the instruction that had
//! the uses turns into their phi, and the clean-up at the end folds those with one input.

use std::collections::BTreeMap;

use super::can_inline::BodiesRead;
use super::inline_metadata::InlinedMetadata;
use super::open_body::{OpenBody, OpenInst};
use crate::{
    AttrFlags, AttrPosition, Attrs, Block, Body, CallData, CastOp, ConstKind, Detail, Func, Inst,
    InstFlags, Module, Opcode, Patch, Refusal, Span, Type, Value, Wrapped,
};

/// The copy of a callee's body within its caller.
struct Inlined {
    /// Its entry block is first.
    blocks: Vec<Block>,
    /// The calls that may unwind out of it.
    unwinding_calls: Vec<Inst>,
}

impl Module {
    /// Inlines each of `calls` that passes [`Module::check_inline`], and then removes dead code.
    ///
    /// The ids in `caller` are stale afterwards, unless every call was refused. What the attributes
    /// of the callee's parameters and result promised is forgotten.
    pub fn inline_calls(&mut self, caller: Func, calls: &[Inst]) -> Vec<Result<(), Refusal>> {
        let mut outcomes: BTreeMap<Inst, Result<(), Refusal>> =
            calls.iter().map(|&inst| (inst, Ok(()))).collect();
        let mut open = None;
        let mut allocas = Vec::new();
        let mut read = BodiesRead::default();
        // From the last to the first, a split moves each instruction only once.
        for (&inst, outcome) in outcomes.iter_mut().rev() {
            *outcome = self.check_inline_with(&mut read, caller, inst).and_then(|callee| {
                let memcpy = self.memcpy_for(callee)?;
                let body = open.get_or_insert_with(|| OpenBody::new(self.body_of(caller)));
                Inliner { module: self, body, allocas: &mut allocas, caller, callee }
                    .inline(inst, memcpy);
                Ok(())
            });
        }
        if let Some(mut body) = open {
            body.blocks[0].insts.splice(..0, allocas);
            self.set_body(caller, body);
            let mut patch = Patch::new(caller);
            patch.remove_dead_code();
            self.apply(patch);
        }
        calls.iter().map(|inst| outcomes[inst]).collect()
    }

    /// The intrinsic that copies the `byval` arguments of `callee`, if it has any.
    fn memcpy_for(&mut self, callee: Func) -> Result<Option<Func>, Refusal> {
        if !self
            .function(callee)
            .parameters
            .iter()
            .any(|it| self.attrs(it.attrs).has(AttrFlags::BY_VAL))
        {
            return Ok(None);
        }
        let pointer = if self.dialect.typed_pointers { "p0i8" } else { "p0" };
        self.declare(&format!("llvm.memcpy.{pointer}.{pointer}.i64"), "void (ptr, ptr, i64, i1)")
            .map(Some)
    }
}

struct Inliner<'a> {
    module: &'a mut Module,
    body: &'a mut OpenBody,
    /// What joins the start of the caller's entry block in the end.
    allocas: &'a mut Vec<Inst>,
    caller: Func,
    callee: Func,
}

impl Inliner<'_> {
    fn inline(&mut self, inst: Inst, memcpy: Option<Func>) {
        let call = self.body[inst].clone();
        let mut metadata =
            InlinedMetadata::new(self.module, self.caller, self.callee, &call.attachments);
        let head = call.data.block;
        let tail = self.body.split_before(inst);
        if head == Block::ENTRY {
            self.keep_allocas_in_entry(tail);
        }
        let mut arguments = call.operands[..call.argument_attrs.len()].to_vec();
        if let Some(memcpy) = memcpy {
            self.copy_byval_arguments(&mut arguments, &call, memcpy);
        }
        let inlined = self.copy_body(&arguments, head, &mut metadata);
        let enter = self.like(&call, Opcode::Br, Type::VOID, Vec::new(), vec![inlined.blocks[0]]);
        self.body.append(head, enter);

        let (results, sources) = self.redirect_exits(&inlined.blocks, Opcode::Ret, tail);
        if call.data.ty == Type::VOID {
            self.body.blocks[tail.index()].insts.remove(0);
        } else {
            self.turn_into_phi(inst, results, sources);
        }
        if let [normal, unwind] = call.targets[..] {
            let mut leave = OpenInst {
                attachments: call.attachments.clone(),
                ..OpenInst::new(Opcode::Br, Type::VOID, Vec::new(), vec![normal])
            };
            leave
                .attachments
                .retain(|found| matches!(self.module.text(found.kind), b"dbg" | b"llvm.loop"));
            leave.data.offset = call.data.offset;
            self.body.append(tail, leave);
            self.unwind_to(unwind, tail, inlined);
        }
        self.merge_headers();
    }

    /// Takes the allocas of a fixed size out of `tail`, which was a part of the entry block.
    fn keep_allocas_in_entry(&mut self, tail: Block) {
        let OpenBody { insts, blocks, .. } = &mut *self.body;
        let is_fixed = |inst: &mut Inst| {
            insts[inst.index()].data.is_fixed_alloca(&insts[inst.index()].operands)
        };
        self.allocas.extend(blocks[tail.index()].insts.extract_if(.., is_fixed));
    }

    fn merge_headers(&mut self) {
        let module = &mut *self.module;
        let callee = module.function(self.callee);
        let (personality, attrs) = (callee.personality, callee.attrs);
        let own = &mut module.functions[self.caller.index()].personality;
        *own = own.or(personality);
        // The callee's endless loops must not become undefined behaviour.
        if !module.attrs(attrs).has(AttrFlags::MUST_PROGRESS | AttrFlags::WILL_RETURN) {
            module.remove_attributes(self.caller, AttrPosition::Function, AttrFlags::MUST_PROGRESS);
        }
    }

    /// A new instruction with the debug location and the place in the source of `model`.
    fn like(
        &self,
        model: &OpenInst,
        opcode: Opcode,
        ty: Type,
        operands: Vec<Value>,
        targets: Vec<Block>,
    ) -> OpenInst {
        let mut new = OpenInst::new(opcode, ty, operands, targets);
        new.data.offset = model.data.offset;
        new.attachments.extend(
            model.attachments.iter().filter(|found| self.module.text(found.kind) == b"dbg"),
        );
        new
    }

    fn turn_into_phi(&mut self, inst: Inst, values: Vec<Value>, sources: Vec<Block>) {
        let old = self.body[inst].data;
        self.body[inst] = OpenInst::new(Opcode::Phi, old.ty, values, sources);
        let new = &mut self.body[inst].data;
        (new.block, new.name, new.offset) = (old.block, old.name, old.offset);
    }

    /// Replaces each `byval` argument with a copy, made at the end of the block that held `call`.
    fn copy_byval_arguments(&mut self, arguments: &mut [Value], call: &OpenInst, memcpy: Func) {
        for (index, argument) in arguments.iter_mut().enumerate() {
            let Some((ty, size)) = self.module.copied_type(self.callee, index) else { continue };
            let parameter = self.module.function(self.callee).parameters[index];
            let align =
                self.module.attrs(parameter.attrs).align().max(self.module.abi_alignment(ty));
            let mut slot = OpenInst::new(Opcode::Alloca, parameter.ty, Vec::new(), Vec::new());
            slot.data.detail =
                Detail::Alloca { ty, align_log2: align.map(|bytes| bytes.trailing_zeros() as u8) };
            let slot = self.body.add(slot);
            self.allocas.push(slot);

            let bytes = self.module.pointer_to(Type::I8, 0);
            let mut operands = vec![Value::Inst(slot), *argument];
            if bytes != parameter.ty {
                for pointer in &mut operands {
                    let cast = self.like(
                        call,
                        Opcode::Cast(CastOp::BitCast),
                        bytes,
                        vec![*pointer],
                        Vec::new(),
                    );
                    *pointer = Value::Inst(self.body.append(call.data.block, cast));
                }
            }
            for (ty, value) in [(Type::I64, size), (Type::I1, 0)] {
                operands.push(Value::Const(
                    self.module.context.intern_constant(ty, ConstKind::Int(value.into())),
                ));
            }
            operands.push(Value::Const(self.module.intern_address(memcpy)));
            let mut copy = self.like(call, Opcode::Call, Type::VOID, operands, Vec::new());
            copy.argument_attrs = vec![Attrs::NONE; 4];
            copy.call =
                Some(CallData::plain(self.module.function(memcpy).signature, Span::default()));
            self.body.append(call.data.block, copy);
            *argument = Value::Inst(slot);
        }
    }

    /// Copies the callee's blocks to follow `previous`.
    fn copy_body(
        &mut self,
        arguments: &[Value],
        mut previous: Block,
        metadata: &mut InlinedMetadata,
    ) -> Inlined {
        let source = self.module.body_of(self.callee).clone();
        let (first_inst, first_wrapped) =
            (self.body.insts.len() as u32, self.body.wrapped.len() as u32);
        let map = |value: &mut Value| match value {
            Value::Arg(index) => *value = arguments[*index as usize],
            Value::Inst(inst) => inst.0 += first_inst,
            Value::Wrapped(Wrapped(index)) => *index += first_wrapped,
            Value::Const(_) | Value::Label(_) => {}
        };
        let mut inlined = Inlined { blocks: Vec::new(), unwinding_calls: Vec::new() };
        for _ in source.blocks() {
            previous = self.body.add_block_after(previous);
            inlined.blocks.push(previous);
        }
        for mut wrapped in source.wrapped.iter().cloned() {
            wrapped.values.iter_mut().for_each(map);
            self.body.wrapped.push(wrapped);
        }
        for inst in source.insts() {
            let mut copy = OpenInst::of(&source, inst);
            copy.data.name = None;
            // `tail` promises that the callee reads no alloca, and the arguments may be the
            // caller's.
            copy.data.flags -= InstFlags::TAIL;
            copy.targets.iter_mut().for_each(|target| *target = inlined.blocks[target.index()]);
            let stays = metadata.adapt(self.module, &mut copy);
            copy.operands.iter_mut().for_each(map);
            let copy = self.body.add(copy);
            if source.inst(inst).opcode == Opcode::Alloca {
                self.allocas.push(copy);
            } else if stays {
                self.body.place(inlined.blocks[source.inst(inst).block.index()], copy);
            }
            if self.may_unwind(&source, inst) {
                inlined.unwinding_calls.push(copy);
            }
        }
        inlined
    }

    fn may_unwind(&self, body: &Body, inst: Inst) -> bool {
        let (Opcode::Call, Some(call)) = (body.inst(inst).opcode, body.call(inst)) else {
            return false;
        };
        let is_intrinsic =
            self.module.callee(&call).is_some_and(|callee| self.module.intrinsic(callee).is_some());
        !is_intrinsic && !self.module.call_flags(&call).contains(AttrFlags::NO_UNWIND)
    }

    /// Turns each `ret` or each `resume` into a jump to `target`. Returns their operands and their
    /// blocks.
    fn redirect_exits(
        &mut self,
        blocks: &[Block],
        opcode: Opcode,
        target: Block,
    ) -> (Vec<Value>, Vec<Block>) {
        let (mut values, mut sources) = (Vec::new(), Vec::new());
        for &block in blocks {
            let Some(&last) = self.body.blocks[block.index()].insts.last() else { continue };
            let exit = &mut self.body[last];
            if exit.data.opcode == opcode {
                exit.data.opcode = Opcode::Br;
                exit.targets.push(target);
                values.append(&mut exit.operands);
                sources.push(block);
            }
        }
        (values, sources)
    }

    /// Leads the exceptions that leave `inlined` to `pad`, which `old_source` no longer unwinds to.
    fn unwind_to(&mut self, pad: Block, old_source: Block, inlined: Inlined) {
        let phis = self.body.phis(pad);
        let mut inputs = Vec::new();
        for &phi in &phis {
            let phi = &mut self.body[phi];
            let entry = phi
                .targets
                .iter()
                .position(|&source| source == old_source)
                .expect("a phi covers every edge");
            phi.targets.remove(entry);
            inputs.push(phi.operands.remove(entry));
        }
        let pad_inst = self.body.blocks[pad.index()].insts[phis.len()];
        let outer = self.body[pad_inst].clone();

        // The unwinder stops at an inner pad only for its clauses, so it needs those of the outer
        // one too.
        for &block in &inlined.blocks {
            let first = self.body.blocks[block.index()].insts[self.body.phis(block).len()];
            let inner = &mut self.body[first];
            if inner.data.opcode == Opcode::LandingPad {
                inner.operands.extend(&outer.operands);
                inner.data.flags |= outer.data.flags & InstFlags::CLEANUP;
            }
        }

        let mut blocks = inlined.blocks;
        for &call in inlined.unwinding_calls.iter().rev() {
            let rest = self.body.split_before(self.body.after(call));
            blocks.push(rest);
            self.body[call].data.opcode = Opcode::Invoke;
            self.body[call].data.flags -= InstFlags::NOTAIL;
            self.body[call].targets = vec![rest, pad];
            self.body[call].attachments.retain(|found| self.module.text(found.kind) != b"prof");
        }
        for (&phi, &input) in phis.iter().zip(&inputs) {
            for &call in &inlined.unwinding_calls {
                let source = self.body[call].data.block;
                self.body[phi].operands.push(input);
                self.body[phi].targets.push(source);
            }
        }

        let ends_in_resume = |block: &Block| {
            self.body.blocks[block.index()]
                .insts
                .last()
                .is_some_and(|&last| self.body[last].data.opcode == Opcode::Resume)
        };
        if blocks.iter().any(ends_in_resume) {
            self.resume_after_pad(pad, &blocks, &[&phis[..], &[pad_inst]].concat(), &inputs);
        }
    }

    /// Makes each `resume` in `blocks` jump to the code after `leaders`, the phis and the
    /// `landingpad` of `pad`. `inputs` is what the phis receive from there.
    fn resume_after_pad(
        &mut self,
        pad: Block,
        blocks: &[Block],
        leaders: &[Inst],
        inputs: &[Value],
    ) {
        let rest = self.body.split_before(leaders[0]);
        let (exceptions, sources) = self.redirect_exits(blocks, Opcode::Resume, rest);
        for (index, &leader) in leaders.iter().enumerate() {
            let mut copy = self.body[leader].clone();
            copy.data.name = None;
            let mut values = vec![Value::Inst(self.body.append(pad, copy))];
            match inputs.get(index) {
                Some(&input) => values.extend(sources.iter().map(|_| input)),
                None => values.extend(&exceptions),
            }
            self.turn_into_phi(leader, values, [&[pad], &sources[..]].concat());
        }
        self.body.append(pad, OpenInst::new(Opcode::Br, Type::VOID, Vec::new(), vec![rest]));
    }
}
