//! The checks of what single passes rest on: sets of callees, undefined code, the lifetimes of heap
//! objects, and values that could be passed in place of their address.

use attributor_core::{Facts, Journal, Position};
use attributor_ir::{
    BinaryOp, Block, CastOp, Inst, IntPredicate, Module, NewConst, Opcode, Operand,
    ParameterChange, Patch, Type, TypeData, Value,
};

use super::extension::CheckSite;
use super::plan::{Place, Plan};
use crate::passes::heap_to_stack::{Finder, Move, MoveToStack};
use crate::passes::indirect_calls::{describe, known_callees};
use crate::passes::signatures::Promotions;
use crate::passes::undefined::undefined_insts;
use crate::results::Callees;
use crate::{Effects, FunctionFacts};

pub(super) fn add_checks(
    facts: &Facts<'_>,
    pass: MoveToStack,
    plans: &mut [Plan],
    journal: &mut Journal,
) {
    let effects = Effects::of(facts);
    let (callees, allocations) = (Callees::new(&effects.analysis), Finder::new(pass, &effects));
    let promotions = Promotions::of(facts);
    for plan in plans {
        let Some(function) = effects.analysis.function(plan.patch.func()) else { continue };
        let mut checker = Checker { function, module: facts.module(), plan, journal };
        checker.check_callees(&callees);
        for inst in undefined_insts(function) {
            checker.before(inst).require(
                Operand::FALSE,
                "checks-undefined",
                "this does not run".to_owned(),
            );
        }
        for (_, decision) in allocations.decide(function) {
            decision.iter().for_each(|moved| checker.check_lifetime(moved));
        }
        for fate in promotions.change(function.func).iter().flat_map(|change| &change.parameters) {
            checker.check_promotion(fate);
        }
    }
}

/// An `i1` that says whether two scalars of type `ty` have the same bits, made before `inst`.
pub(super) fn have_same_bits(
    module: &Module,
    patch: &mut Patch,
    inst: Inst,
    ty: Type,
    mut both: [Operand; 2],
) -> Option<Operand> {
    match *module.ty(ty) {
        TypeData::Integer(_) | TypeData::Pointer { .. } => {}
        TypeData::Float(kind) => {
            let bits: Type = patch.ty(TypeData::Integer(kind.bits()));
            both = both.map(|value| patch.before(inst).cast(CastOp::BitCast, value, bits));
        }
        _ => return None,
    }
    Some(patch.before(inst).icmp(IntPredicate::Eq, both[0], both[1]))
}

struct Checker<'a> {
    function: FunctionFacts<'a>,
    module: &'a Module,
    plan: &'a mut Plan,
    journal: &'a mut Journal,
}

impl Checker<'_> {
    fn before(&mut self, inst: Inst) -> CheckSite<'_> {
        let place = Place { before: inst, about: inst };
        CheckSite {
            module: self.module,
            plan: self.plan,
            journal: self.journal,
            place,
            after: None,
        }
    }

    fn check_callees(&mut self, finder: &Callees<'_>) {
        for (inst, callees) in known_callees(finder, self.function) {
            let Some(call) = self.function.body.call(inst) else { continue };
            let mut holds: Operand = Operand::FALSE;
            for &callee in &callees {
                let address = self
                    .plan
                    .patch
                    .constant(NewConst::Address(self.module.function(callee).global));
                let mut code = self.plan.patch.before(inst);
                let address: Operand = code.pointer_cast(address.into(), call.signature);
                let is_it = code.icmp(IntPredicate::Eq, call.callee.into(), address);
                holds = code.binary(BinaryOp::Or, holds, is_it);
            }
            let claim: String = describe(self.module, &callees);
            self.before(inst).require(holds, "checks-callees", claim);
        }
    }

    /// Keeps a flag in the frame that says whether the object is allocated.
    fn check_lifetime(&mut self, moved: &Move) {
        let body = self.function.body;
        let is_live: Operand = self.plan.patch.stack_slot(Type::I1);
        self.plan.patch.at_entry().store(Operand::FALSE, is_live);
        let returns = self.function.live_insts().filter(|&it| body.inst(it).opcode == Opcode::Ret);
        let returns: Vec<Inst> = returns.filter(|_| moved.is_always_freed).collect();
        for inst in returns.into_iter().chain([moved.call]) {
            let mut code = self.plan.patch.before(inst);
            let flag: Operand = code.load(Type::I1, is_live);
            let holds: Operand = code.binary(BinaryOp::Xor, flag, Operand::TRUE);
            self.before(inst).require(
                holds,
                "checks-lifetime",
                "the last heap object is freed".to_owned(),
            );
        }
        self.plan.patch.before(moved.call).store(Operand::TRUE, is_live);
        for &free in &moved.frees {
            self.plan.patch.before(free).store(Operand::FALSE, is_live);
        }
    }

    /// Compares what each load will read with what was there on entry.
    fn check_promotion(&mut self, fate: &ParameterChange) {
        let ParameterChange::Promote { parts, loads, .. } = fate else { return };
        let function @ FunctionFacts { analysis, func, body, .. } = self.function;
        for &(load, index) in loads.iter().filter(|&&(load, _)| function.is_live(load)) {
            let (part, pointer) = (parts[index], body.operands(load)[0]);
            let parameter: u32 =
                analysis.results.pointers.origin(func, pointer).arguments.trailing_zeros();
            let first: Inst =
                body.block_insts(Block::ENTRY).next().expect("a block has a terminator");
            let mut code = self.plan.patch.before(first);
            let bytes: Operand = code.pointer_cast(Value::Arg(parameter).into(), Type::I8);
            let place: Operand =
                code.gep(Type::I8, bytes, &[Operand::Int(Type::I64, part.offset.into())]);
            let place: Operand = code.pointer_cast(place, part.ty);
            let early: Operand = code.aligned_load(part.ty, place, 1);
            let late: Operand =
                self.plan.patch.before(load).aligned_load(part.ty, pointer.into(), 1);
            let may_be_unset: bool = analysis.includes_undef(Position::Floating(func, load));
            if !may_be_unset
                && let Some(holds) =
                    have_same_bits(self.module, &mut self.plan.patch, load, part.ty, [early, late])
            {
                let claim = format!("what argument {parameter} points to is as it was on entry");
                self.before(load).require(holds, "checks-by-value", claim);
            }
        }
    }
}
