//! Prints instructions.

use super::printer::Printer;
use crate::{
    Block, Body, Detail, FLAG_WORDS, FloatOp, Inst, InstData, InstFlags, Opcode, Type, TypeData,
    Value,
};

/// What LLVM puts before the second and later lines of an `invoke` or a `landingpad`.
const CONTINUATION: &str = "\n          ";

impl Printer<'_> {
    /// Prints an instruction, without its indentation and attachments.
    pub(super) fn instruction(&mut self, body: &Body, inst: Inst) {
        let (data, operands) = (body.inst(inst), body.operands(inst));
        if data.ty != Type::VOID {
            self.name("%", self.numbering.inst(body, inst));
            self.put(" = ");
        }
        match data.opcode {
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => return self.call(body, inst),
            Opcode::DebugRecord(kind) => {
                self.put("  #");
                self.put(kind.keyword());
                self.put("(");
                self.list(operands, |printer, &operand| printer.value(body, operand));
                return self.put(")");
            }
            _ if self.common_instruction(body, inst) => return,
            _ => self.opcode(data.opcode, data.flags),
        }
        match data.opcode {
            Opcode::Load
            | Opcode::Store
            | Opcode::Fence
            | Opcode::CmpXchg
            | Opcode::AtomicRmw(_) => {
                self.access(body, data, operands);
            }
            Opcode::Alloca => self.alloca(body, data, operands),
            Opcode::Phi => {
                self.put(" ");
                self.ty(data.ty);
                self.put_if(!operands.is_empty(), " ");
                self.list(operands.iter().zip(body.targets(inst)), |printer, (&value, &from)| {
                    printer.put("[ ");
                    printer.value(body, value);
                    printer.put(", ");
                    printer.block(body, from);
                    printer.put(" ]");
                });
            }
            opcode if opcode.is_terminator() || opcode.is_pad() => self.control(body, inst),
            _ => self.computation(body, data, operands),
        }
    }

    /// Prints `inst` after its name in fewer steps, if it has one of the commonest forms.
    #[inline(always)]
    fn common_instruction(&mut self, body: &Body, inst: Inst) -> bool {
        let data = body.inst(inst);
        match (data.opcode, data.detail, body.operands(inst)) {
            (Opcode::Load, Detail::Access(access), &[address]) if data.is_simple_access() => {
                self.put("load ");
                self.ty(data.ty);
                self.next_operand(body, address);
                self.alignment(access.align_log2);
            }
            (Opcode::Store, Detail::Access(access), &[value, address])
                if data.is_simple_access() =>
            {
                self.put("store ");
                self.typed_value(body, value);
                self.next_operand(body, address);
                self.alignment(access.align_log2);
            }
            (Opcode::GetElementPtr, Detail::Indexed(indexed), operands)
                if data.flags == InstFlags::INBOUNDS | InstFlags::NUW =>
            {
                self.put("getelementptr inbounds nuw ");
                self.ty(indexed);
                operands.iter().for_each(|&operand| self.next_operand(body, operand));
            }
            (Opcode::Br, _, &[]) => {
                self.put("br label ");
                self.block(body, body.targets(inst)[0]);
            }
            (Opcode::Br, _, &[condition]) => {
                self.put("br i1 ");
                self.value(body, condition);
                for &target in body.targets(inst) {
                    self.put(", label ");
                    self.block(body, target);
                }
            }
            _ => return false,
        }
        true
    }

    /// Prints an opcode with its flags and predicate.
    pub(super) fn opcode(&mut self, opcode: Opcode, mut flags: InstFlags) {
        self.put(opcode.keyword());
        for (flag, word) in FLAG_WORDS {
            if flags.is_empty() {
                break;
            }
            if flags.contains(flag) {
                self.word(word);
                flags -= flag;
            }
        }
        match opcode {
            Opcode::ICmp(predicate) => self.word(predicate.keyword()),
            Opcode::FCmp(predicate) => self.word(predicate.keyword()),
            _ => {}
        }
    }

    #[inline]
    fn value_type(&self, body: &Body, value: Value) -> Type {
        match value {
            Value::Inst(inst) => body.inst(inst).ty,
            Value::Const(constant) => self.module.constant(constant).ty,
            _ => self.module.value_type(self.func, value),
        }
    }

    #[inline(always)]
    fn value(&mut self, body: &Body, value: Value) {
        match value {
            Value::Inst(inst) => self.name("%", self.numbering.inst(body, inst)),
            Value::Const(constant) => self.constant(constant),
            _ => self.any_value(body, value),
        }
    }

    fn any_value(&mut self, body: &Body, value: Value) {
        match value {
            Value::Inst(inst) => self.name("%", self.numbering.inst(body, inst)),
            Value::Arg(index) => {
                self.name(
                    "%",
                    self.numbering.argument(self.module.function(self.func), index as usize),
                );
            }
            Value::Const(constant) => self.constant(constant),
            Value::Label(block) => self.block(body, block),
            Value::Wrapped(wrapped) => {
                let wrapped = &body.wrapped[wrapped.index()];
                self.put_if(wrapped.is_list, "!DIArgList(");
                self.typed_values(body, &wrapped.values);
                self.put_if(wrapped.is_list, ")");
            }
        }
    }

    fn typed_value(&mut self, body: &Body, value: Value) {
        self.ty(self.value_type(body, value));
        self.put(" ");
        self.value(body, value);
    }

    #[inline(always)]
    fn next_operand(&mut self, body: &Body, value: Value) {
        self.put(", ");
        self.typed_value(body, value);
    }

    fn typed_values(&mut self, body: &Body, values: &[Value]) {
        self.list(values, |printer, &value| printer.typed_value(body, value));
    }

    /// Prints `before` and then `label %block`.
    #[inline(always)]
    fn successor(&mut self, before: &str, body: &Body, block: Block) {
        self.put(before);
        self.put("label ");
        self.block(body, block);
    }

    fn successor_list(&mut self, body: &Body, blocks: &[Block]) {
        self.put(" [");
        self.list(blocks, |printer, &block| printer.successor("", body, block));
        self.put("]");
    }

    fn computation(&mut self, body: &Body, data: &InstData, operands: &[Value]) {
        self.put(" ");
        if let Detail::Indexed(indexed) = data.detail {
            self.ty(indexed);
            self.put(", ");
        }
        let shares_type = match data.opcode {
            Opcode::Float(op) => op != FloatOp::FNeg,
            opcode => matches!(opcode, Opcode::Binary(_) | Opcode::ICmp(_) | Opcode::FCmp(_)),
        };
        self.list(operands.iter().enumerate(), |printer, (index, &operand)| match operand {
            Value::Const(constant) if index >= data.opcode.first_bare_index() => {
                printer.bare_index(constant)
            }
            _ if shares_type && index > 0 => printer.value(body, operand),
            _ => printer.typed_value(body, operand),
        });
        if let Opcode::Cast(_) | Opcode::VaArg = data.opcode {
            self.put(if data.opcode == Opcode::VaArg { ", " } else { " to " });
            self.ty(data.ty);
        }
    }

    #[inline(always)]
    fn alignment(&mut self, align_log2: Option<u8>) {
        if let Some(log2) = align_log2 {
            self.put(", align ");
            self.number(1u64 << log2);
        }
    }

    fn alloca(&mut self, body: &Body, data: &InstData, operands: &[Value]) {
        let Detail::Alloca { ty, align_log2 } = data.detail else {
            unreachable!("an alloca of {} has no type", self.func);
        };
        self.put_if(data.flags.contains(InstFlags::INALLOCA), " inalloca");
        self.put_if(data.flags.contains(InstFlags::SWIFTERROR), " swifterror");
        self.put(" ");
        self.ty(ty);
        self.put_if(!operands.is_empty(), ", ");
        self.typed_values(body, operands);
        self.alignment(align_log2);
        if let Some(space @ 1..) = self.module.address_space(data.ty) {
            self.put(",");
            self.address_space(space);
        }
    }

    fn access(&mut self, body: &Body, data: &InstData, operands: &[Value]) {
        let access =
            if let Detail::Access(access) = data.detail { access } else { Default::default() };
        let is_plain = matches!(data.opcode, Opcode::Load | Opcode::Store);
        self.put_if(is_plain && access.ordering.is_some(), " atomic");
        self.put_if(data.flags.contains(InstFlags::WEAK), " weak");
        self.put_if(data.flags.contains(InstFlags::VOLATILE), " volatile");
        if let Opcode::AtomicRmw(op) = data.opcode {
            self.word(op.keyword());
        }
        self.put_if(!operands.is_empty(), " ");
        if data.opcode == Opcode::Load {
            self.ty(data.ty);
            self.put(", ");
        }
        self.typed_values(body, operands);
        if let Some(scope) = access.sync_scope {
            self.put(" syncscope(");
            self.string(scope);
            self.put(")");
        }
        for ordering in [access.ordering, access.failure_ordering].into_iter().flatten() {
            self.word(ordering.keyword());
        }
        self.alignment(access.align_log2);
    }

    /// Prints the rest of a terminator or a pad.
    fn control(&mut self, body: &Body, inst: Inst) {
        let (data, operands, targets) = (body.inst(inst), body.operands(inst), body.targets(inst));
        match data.opcode {
            Opcode::Unreachable => {}
            Opcode::Ret if operands.is_empty() => self.put(" void"),
            Opcode::Switch => {
                self.put(" ");
                self.typed_value(body, operands[0]);
                self.successor(", ", body, targets[0]);
                self.put(" [");
                for (&case, &target) in operands.iter().zip(targets).skip(1) {
                    self.put("\n    ");
                    self.typed_value(body, case);
                    self.successor(", ", body, target);
                }
                self.put("\n  ]");
            }
            Opcode::IndirectBr => {
                self.put(" ");
                self.typed_values(body, operands);
                self.put(",");
                self.successor_list(body, targets);
            }
            Opcode::LandingPad => self.landing_pad(body, data, operands),
            Opcode::CatchSwitch
            | Opcode::CatchPad
            | Opcode::CleanupPad
            | Opcode::CatchRet
            | Opcode::CleanupRet => {
                self.funclet(body, data, operands, targets);
            }
            _ => {
                self.put(" ");
                self.typed_values(body, operands);
                self.put_if(!operands.is_empty() && !targets.is_empty(), ", ");
                self.list(targets, |printer, &target| printer.successor("", body, target));
            }
        }
    }

    fn landing_pad(&mut self, body: &Body, data: &InstData, clauses: &[Value]) {
        self.put(" ");
        self.ty(data.ty);
        if data.flags.contains(InstFlags::CLEANUP) {
            self.put(CONTINUATION);
            self.put("cleanup");
        }
        for &clause in clauses {
            let is_filter =
                matches!(self.module.ty(self.value_type(body, clause)), TypeData::Array { .. });
            self.put(CONTINUATION);
            self.put(if is_filter { "filter " } else { "catch " });
            self.typed_value(body, clause);
        }
    }

    /// Prints the rest of an instruction of Windows-style exception handling.
    fn funclet(&mut self, body: &Body, data: &InstData, operands: &[Value], targets: &[Block]) {
        self.put(if data.opcode.is_pad() { " within " } else { " from " });
        self.value(body, operands[0]);
        match data.opcode {
            Opcode::CatchPad | Opcode::CleanupPad => {
                self.put(" [");
                self.typed_values(body, &operands[1..]);
                self.put("]");
            }
            Opcode::CatchRet => self.successor(" to ", body, targets[0]),
            _ => {
                let to_caller = data.flags.contains(InstFlags::UNWINDS_TO_CALLER);
                let (handlers, unwind) = targets.split_at(targets.len() - usize::from(!to_caller));
                if data.opcode == Opcode::CatchSwitch {
                    self.successor_list(body, handlers);
                }
                match unwind.first() {
                    Some(&block) => self.successor(" unwind ", body, block),
                    None => self.put(" unwind to caller"),
                }
            }
        }
    }

    fn call(&mut self, body: &Body, inst: Inst) {
        let data = body.inst(inst);
        let (Some(call), Detail::Call(index)) = (body.call(inst), data.detail) else {
            unreachable!("{inst} of {} is a call without a callee", self.func);
        };
        let must_tail = data.flags.contains(InstFlags::MUSTTAIL);
        self.put_if(must_tail, "musttail ");
        self.put_if(data.flags.contains(InstFlags::TAIL), "tail ");
        self.put_if(data.flags.contains(InstFlags::NOTAIL), "notail ");
        self.opcode(data.opcode, data.flags);
        if let Some(convention) = call.convention {
            self.word(self.module.text(convention));
        }
        self.attributes(call.result_attrs);
        if let Some(space) = body.calls[index as usize].address_space {
            self.address_space(space);
        }
        self.put(" ");
        let variadic =
            matches!(self.module.ty(call.signature), TypeData::Function { variadic: true, .. });
        self.ty(if variadic { call.signature } else { data.ty });
        self.put(" ");
        self.value(body, call.callee);
        self.put("(");
        self.list(
            call.arguments.iter().zip(call.argument_attrs),
            |printer, (&argument, &attrs)| {
                printer.ty(printer.value_type(body, argument));
                printer.attributes(attrs);
                printer.put(" ");
                printer.value(body, argument);
            },
        );
        self.close_parameters(
            call.arguments.len(),
            must_tail && self.module.function(self.func).variadic,
        );
        self.function_attributes(call.function_attrs);

        let mut operands = call.bundle_operands;
        self.put_if(!call.bundles.is_empty(), " [ ");
        self.list(call.bundles, |printer, bundle| {
            let own;
            (own, operands) = operands.split_at(bundle.operand_count as usize);
            printer.string(bundle.tag);
            printer.put("(");
            printer.typed_values(body, own);
            printer.put(")");
        });
        self.put_if(!call.bundles.is_empty(), " ]");

        if let Some((&normal, others)) = body.targets(inst).split_first() {
            self.put(CONTINUATION);
            self.successor("to ", body, normal);
            match others {
                &[unwind] if data.opcode == Opcode::Invoke => {
                    self.successor(" unwind ", body, unwind)
                }
                _ => self.successor_list(body, others),
            }
        }
    }
}
