//! Which values may be poison in a correct run.
//!
//! A fact says nothing about poison, and at run time poison looks like any other number. So a value
//! that may have been computed ahead of the test that guards it is not checked. One that its own block
//! goes on to branch on, store, pass or return is taken to be meant, and so not to be poison.

use attributor_aa::Analysis;
use attributor_core::Position;
use attributor_ir::{
    AttrFlags, BinaryOp, Body, CastOp, ConstKind, Func, Inst, InstFlags, Module, Opcode, Value,
};

const PROMISES: InstFlags = InstFlags::NSW
    .union(InstFlags::NUW)
    .union(InstFlags::EXACT)
    .union(InstFlags::DISJOINT)
    .union(InstFlags::NNEG)
    .union(InstFlags::SAMESIGN)
    .union(InstFlags::INBOUNDS);

pub(super) struct Suspects<'a> {
    module: &'a Module,
    insts: Vec<bool>,
    arguments: Vec<bool>,
}

impl<'a> Suspects<'a> {
    pub(super) fn find(analysis: &Analysis<'a>, func: Func, body: &Body) -> Self {
        let module = analysis.module();
        let mut arguments = vec![false; module.function(func).parameters.len()];
        for site in analysis.program().call_graph().callers(func) {
            let call = module.function(site.caller).body().and_then(|body| body.call(site.inst));
            let passed = call.filter(|_| !site.is_callback()).map_or(&[][..], |it| it.arguments);
            for (is_suspect, &value) in arguments.iter_mut().zip(passed) {
                *is_suspect |= is_undefined(module, value);
            }
        }
        let mut suspects = Self { module, insts: vec![false; body.inst_count()], arguments };
        let mut users: Vec<Vec<Inst>> = vec![Vec::new(); body.inst_count()];
        for inst in body.insts().filter(|&inst| passes_poison_on(module, body, inst)) {
            for operand in body.operands(inst) {
                if let Value::Inst(operand) = operand {
                    users[operand.index()].push(inst);
                }
            }
        }
        let is_defined = |inst: Inst| analysis.is_well_defined(Position::Floating(func, inst));

        // Compilers do pass and store a literal poison or undef, so no use clears that.
        let has_literal = |&inst: &Inst| {
            passes_poison_on(module, body, inst)
                && body.operands(inst).iter().any(|&operand| suspects.contains(operand))
        };
        let literals = body.insts().filter(has_literal).collect();
        suspects.spread(literals, &users, is_defined);
        let meant = find_meant(module, body);
        let makers = body.insts().filter(|&inst| may_make_poison(module, body, inst)).collect();
        suspects.spread(makers, &users, |inst| meant[inst.index()] || is_defined(inst));
        suspects
    }

    pub(super) fn contains(&self, value: Value) -> bool {
        match value {
            Value::Inst(inst) => self.insts[inst.index()],
            Value::Arg(index) => self.arguments[index as usize],
            _ => is_undefined(self.module, value),
        }
    }

    fn spread(&mut self, mut pending: Vec<Inst>, users: &[Vec<Inst>], stop: impl Fn(Inst) -> bool) {
        while let Some(inst) = pending.pop() {
            if !stop(inst) && !std::mem::replace(&mut self.insts[inst.index()], true) {
                pending.extend(&users[inst.index()]);
            }
        }
    }
}

fn is_undefined(module: &Module, value: Value) -> bool {
    matches!(value, Value::Const(constant)
        if matches!(module.constant(constant).kind, ConstKind::Undef | ConstKind::Poison))
}

fn calls_intrinsic(module: &Module, body: &Body, inst: Inst) -> bool {
    let callee = body.call(inst).and_then(|call| module.callee(&call));
    callee.is_some_and(|callee| module.intrinsic_name(callee).is_some())
}

fn passes_poison_on(module: &Module, body: &Body, inst: Inst) -> bool {
    match body.inst(inst).opcode {
        Opcode::Freeze | Opcode::Load => false,
        Opcode::Call | Opcode::Invoke => calls_intrinsic(module, body, inst),
        _ => true,
    }
}

fn may_make_poison(module: &Module, body: &Body, inst: Inst) -> bool {
    let data = body.inst(inst);
    let has = |kind| module.attachment(body.attachments(inst), kind).is_some();
    let has_soft_promise = body.call(inst).is_some_and(|call| {
        let attrs = module.attrs(call.result_attrs);
        attrs.has(AttrFlags::RANGE | AttrFlags::NON_NULL) && !attrs.has(AttrFlags::NO_UNDEF)
    });
    data.flags.intersects(PROMISES)
        || matches!(data.opcode, Opcode::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr)
            if !matches!(body.operands(inst)[1], Value::Const(amount)
                if module.integer(amount) < module.integer_width(data.ty).map(u128::from)))
        || matches!(data.opcode, Opcode::Cast(CastOp::FpToSi | CastOp::FpToUi))
        || calls_intrinsic(module, body, inst)
        || has_soft_promise
        || ((has("range") || has("nonnull")) && !has("noundef"))
}

/// By instruction: whether its block goes on to act on it, whatever any condition says.
fn find_meant(module: &Module, body: &Body) -> Vec<bool> {
    let mut meant = vec![false; body.inst_count()];
    for inst in body.insts().rev() {
        let (data, operands) = (body.inst(inst), body.operands(inst));
        let needed = match data.opcode {
            Opcode::Phi | Opcode::Freeze | Opcode::InsertValue => &[],
            Opcode::Select if meant[inst.index()] => &operands[..1],
            Opcode::Load | Opcode::Store => operands,
            Opcode::Call if !calls_intrinsic(module, body, inst) => operands,
            opcode if opcode.is_terminator() || meant[inst.index()] => operands,
            _ => &[],
        };
        for &operand in needed {
            if let Value::Inst(operand) = operand {
                meant[operand.index()] |= body.inst(operand).block == data.block;
            }
        }
    }
    meant
}
