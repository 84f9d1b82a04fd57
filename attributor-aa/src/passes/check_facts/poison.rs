//! Which values may be poison in a correct run.
//!
//! A fact says nothing about poison, and at run time poison looks like any other number. So a value
//! that may be poison is checked only if its own block goes on to use it in a way that would make
//! poison undefined behaviour.

use attributor_core::Position;
use attributor_ir::{
    AttrFlags, BinaryOp, Body, CastOp, ConstKind, Func, Inst, InstFlags, Module, Opcode, Value,
};
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::Analysis;

/// The flags that give poison when they do not hold.
const POISON_FLAGS: InstFlags = InstFlags::NSW
    .union(InstFlags::NUW)
    .union(InstFlags::EXACT)
    .union(InstFlags::DISJOINT)
    .union(InstFlags::NNEG)
    .union(InstFlags::SAMESIGN)
    .union(InstFlags::NNAN)
    .union(InstFlags::NINF)
    .union(InstFlags::INBOUNDS);

/// The values of one function that are left unchecked.
pub(super) struct MaybePoison<'a> {
    module: &'a Module,
    insts: EntitySet<Inst>,
    arguments: Vec<bool>,
}

impl<'a> MaybePoison<'a> {
    pub(super) fn find(analysis: &Analysis<'a>, func: Func, body: &Body) -> Self {
        let module = analysis.module();
        let never_poison = find_never_poison(module, func, body);
        // What comes from elsewhere is harmless if nothing is claimed about it, since the facts built
        // on it then hold for any bits.
        let is_doubtful = |position: Position| {
            !analysis.is_well_defined(position)
                && (analysis.is_non_null(position)
                    || analysis.range(position).is_some_and(|range| !range.is_full()))
        };
        let arguments = (0..module.function(func).parameters.len() as u32)
            .map(|index| is_doubtful(Position::Argument(func, index)))
            .collect();
        let mut found =
            Self { module, insts: EntitySet::with_capacity(body.inst_count()), arguments };
        let mut users: SecondaryMap<Inst, Vec<Inst>> =
            SecondaryMap::with_capacity(body.inst_count());
        for inst in body.insts().filter(|&inst| passes_poison_on(module, body, inst)) {
            for operand in body.operands(inst) {
                if let Value::Inst(operand) = operand {
                    users[*operand].push(inst);
                }
            }
        }
        let is_source = |&inst: &Inst| {
            if !passes_poison_on(module, body, inst) {
                return is_doubtful(Position::Floating(func, inst));
            }
            may_make_poison(module, body, inst)
                || body.operands(inst).iter().any(|&operand| found.contains(operand))
        };
        let mut pending: Vec<Inst> = body.insts().filter(is_source).collect();
        while let Some(inst) = pending.pop() {
            if !never_poison.contains(inst)
                && !analysis.is_well_defined(Position::Floating(func, inst))
                && found.insts.insert(inst)
            {
                pending.extend(&users[inst]);
            }
        }
        found
    }

    pub(super) fn contains(&self, value: Value) -> bool {
        match value {
            Value::Inst(inst) => self.insts.contains(inst),
            Value::Arg(index) => self.arguments[index as usize],
            _ => is_undefined(self.module, value),
        }
    }
}

fn is_undefined(module: &Module, value: Value) -> bool {
    matches!(value, Value::Const(constant)
        if matches!(module.constant(constant).kind, ConstKind::Undef | ConstKind::Poison))
}

fn calls_intrinsic(module: &Module, body: &Body, inst: Inst) -> bool {
    let callee = body.call(inst).and_then(|call| module.callee(&call));
    callee.is_some_and(|callee| module.intrinsic(callee).is_some())
}

fn passes_poison_on(module: &Module, body: &Body, inst: Inst) -> bool {
    match body.inst(inst).opcode {
        Opcode::Freeze | Opcode::Load | Opcode::ExtractValue => false,
        Opcode::Call | Opcode::Invoke => calls_intrinsic(module, body, inst),
        _ => true,
    }
}

fn may_make_poison(module: &Module, body: &Body, inst: Inst) -> bool {
    let data = body.inst(inst);
    data.flags.intersects(POISON_FLAGS)
        || matches!(data.opcode, Opcode::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr)
            if !matches!(body.operands(inst)[1], Value::Const(amount)
                if module.integer(amount) < module.integer_width(data.ty).map(u128::from)))
        || matches!(data.opcode, Opcode::Cast(CastOp::FpToSi | CastOp::FpToUi))
        || calls_intrinsic(module, body, inst)
}

/// The instructions whose block would have undefined behaviour if they were poison.
fn find_never_poison(module: &Module, func: Func, body: &Body) -> EntitySet<Inst> {
    use BinaryOp::{SDiv, SRem, UDiv, URem};
    let mut never_poison: EntitySet<Inst> = EntitySet::with_capacity(body.inst_count());
    let returns_defined = module.attrs(module.function(func).result_attrs).has(AttrFlags::NO_UNDEF);
    for inst in body.insts().rev() {
        let data = body.inst(inst);
        let call = body.call(inst);
        let is_result_needed = never_poison.contains(inst);
        let is_needed = |index: usize| match (data.opcode, &call) {
            (_, Some(call)) => {
                index < call.arguments.len()
                    && module.argument_flags(call, index).contains(AttrFlags::NO_UNDEF)
            }
            (Opcode::Br | Opcode::Switch | Opcode::Load, _) => true,
            (Opcode::Ret, _) => returns_defined,
            (Opcode::Store, _) => index == 1,
            (Opcode::Binary(UDiv | SDiv | URem | SRem), _) => is_result_needed || index == 1,
            (Opcode::Select, _) => is_result_needed && index == 0,
            (Opcode::Binary(_) | Opcode::ICmp(_) | Opcode::Cast(_) | Opcode::GetElementPtr, _) => {
                is_result_needed
            }
            _ => false,
        };
        for (index, &operand) in body.operands(inst).iter().enumerate() {
            if let Value::Inst(operand) = operand
                && body.inst(operand).block == data.block
                && is_needed(index)
            {
                never_poison.insert(operand);
            }
        }
    }
    never_poison
}
