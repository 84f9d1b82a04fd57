//! Adds the new instructions of a patch to a draft.

use super::draft::{Draft, Fate};
use super::patch::{NewInst, Recipe};
use crate::{
    Access, Attrs, Block, Body, Bundle, CallData, Detail, Func, Inst, Opcode, Span, Type, Value,
};

impl Draft<'_> {
    /// Appends the instructions in order, or gives up if one of them cannot be made.
    pub(super) fn add_new_code(&mut self, new_insts: &[NewInst]) -> Option<()> {
        let mut funclets = None;
        for new in new_insts {
            let operands: Vec<Value> =
                new.operands.iter().map(|&operand| self.lower(operand)).collect::<Option<_>>()?;
            let (before, inst) = match new.recipe {
                Recipe::Phi { block, ty } => {
                    let first = self.original.block_insts(block).next()?;
                    let phi = self.append(Opcode::Phi, ty, &operands, first);
                    self.set_targets(phi, &new.incoming);
                    (first, phi)
                }
                Recipe::Plain { before, opcode, ty } => {
                    let before = self.insertion_point(before)?;
                    let ty = ty.or_else(|| Some(self.type_of(*operands.last()?)))?;
                    let inst = self.append(opcode, ty, &operands, before);
                    self.copy_attachments(inst, before, |kind| kind == b"dbg");
                    if matches!(opcode, Opcode::Load | Opcode::Store) {
                        self.inst_mut(inst).detail = Detail::Access(Access::default());
                    }
                    (before, inst)
                }
                Recipe::StackSlot(ty) => {
                    let first = self.insertion_point(Inst(0))?;
                    let slot = self.append(Opcode::Alloca, Type::PTR, &[], first);
                    self.inst_mut(slot).detail = Detail::Alloca { ty, align_log2: None };
                    (first, slot)
                }
                Recipe::Call { before, callee } => {
                    let before = self.insertion_point(before)?;
                    let block = self.original.inst(before).block;
                    let pads = funclets.get_or_insert_with(|| find_funclets(self.original));
                    pads[block.index()].is_none().then_some(())?;
                    (before, self.plain_call(callee, operands, before)?)
                }
                Recipe::CopyCall { before, of } => {
                    let before = self.insertion_point(before)?;
                    let block = self.original.inst(before).block;
                    let pad =
                        funclets.get_or_insert_with(|| find_funclets(self.original))[block.index()];
                    (before, self.copy_call(of, operands, pad)?)
                }
            };
            self.inst_mut(inst).block = self.original.inst(before).block;
            if self.body.inst(inst).opcode != Opcode::Store && !new.is_kept {
                self.fates[inst.index()] = Fate::Discarded;
            }
            self.insertions.push((before.0, inst));
        }
        Some(())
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

    fn insertion_point(&self, before: Inst) -> Option<Inst> {
        let before = self.first_ordinary(before)?;
        let tail_call = self.forced_tail_call(self.original.inst(before).block);
        Some(tail_call.map_or(before, |call| call.min(before)))
    }

    /// Appends a call of `callee`, with the debug location of `near`.
    fn plain_call(&mut self, callee: Func, mut operands: Vec<Value>, near: Inst) -> Option<Inst> {
        let (function, count) = (self.module.function(callee), operands.len());
        let expected = function.parameters.iter().map(|parameter| parameter.ty);
        expected.eq(operands.iter().map(|&operand| self.type_of(operand))).then_some(())?;
        operands.push(Value::Const(self.interned.addresses[&callee]));
        let inst = self.append(Opcode::Call, function.result_type, &operands, near);
        self.copy_attachments(inst, near, |kind| kind == b"dbg");

        let address_space = self.module.symbol_of(callee).address_space;
        let body = &mut *self.body;
        body.insts[inst.index()].detail = Detail::Call(body.calls.len() as u32);
        body.calls.push(CallData {
            signature: function.signature,
            convention: function.convention,
            address_space: Some(address_space).filter(|&space| space != 0),
            function_attrs: Attrs::NONE,
            result_attrs: Attrs::NONE,
            argument_attrs: Span::push(&mut body.argument_attrs, vec![Attrs::NONE; count]),
            bundles: Span::default(),
        });
        Some(inst)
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
        let inst = self.append(Opcode::Call, original.inst(of).ty, &operands, of);
        self.copy_attachments(inst, of, |kind| kind == b"dbg");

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
