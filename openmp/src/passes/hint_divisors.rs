//! Uses a value that the program has set as a hint, where it is a divisor.
//!
//! After `omp_set_num_threads(4)` the getter nearly always returns 4, but a cap on threads can make it
//! less. So `k / n` becomes `n == 4 ? k / 4 : k / n`, and LLVM turns the first arm into a shift or a
//! multiplication. The test makes the rewrite right whatever the hint is; a wrong one costs only speed.

use attributor_aa::{Analysis, FunctionFacts, Trust, may_rewrite};
use attributor_core::{Edits, Facts, Pass, Position, Stage, Topic};
use attributor_ir::{
    BinaryOp, Func, Inst, IntPredicate, Loops, Module, Opcode, Operand, Patch, Type, Value,
};

use super::{OPENMP, trial_settings};
use crate::IcvSemantics;
use crate::icv::{Routine, is_built_with_openmp, routine};

const HINTED: Topic = Topic::new("openmp", "divisors-hinted");

/// The weights that `__builtin_expect` gives a branch.
const LIKELY: [u32; 2] = [2000, 1];

/// Gives a division a fast path for the divisor that `--icv-semantics runtime` would fold.
pub struct HintDivisors;

impl Pass for HintDivisors {
    fn name(&self) -> &'static str {
        "hints"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![OPENMP]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        if facts.setting::<IcvSemantics>() != IcvSemantics::Strict
            || !may_hint_divisors(facts.module())
        {
            return;
        }
        let hints_under = |semantics: IcvSemantics| {
            let settings = trial_settings(facts, semantics, Trust::AsIfCopied);
            facts.trial(settings, |trial| DivisorHint::find(&Analysis::of(trial)))
        };
        let mut hints = hints_under(IcvSemantics::Runtime);
        if !hints.is_empty() {
            // What is constant without any assumption, LLVM will find once it has inlined.
            let certain = hints_under(IcvSemantics::Strict);
            hints.retain(|hint| certain.binary_search(hint).is_err());
        }
        for hint in hints {
            let DivisorHint { func, inst, divisor, .. } = hint;
            let why = || {
                format!(
                    "this division gets a fast path for the divisor {divisor}, which follows from \
                     what the program has set"
                )
            };
            if let Some(body) = facts.module().function(func).body()
                && let &[dividend, divisor] = body.operands(inst)
                && let Some(mut rewrite) =
                    edits.rewrite(HINTED, Position::Floating(func, inst), why)
            {
                hint.add_to(
                    rewrite.body(func),
                    body.inst(inst).opcode,
                    dividend.into(),
                    divisor.into(),
                );
            }
        }
    }
}

/// A division, and the value that its divisor is likely to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct DivisorHint {
    func: Func,
    inst: Inst,
    ty: Type,
    divisor: u128,
}

/// Whether `module` sets an ICV that it also reads, and divides by a variable.
fn may_hint_divisors(module: &Module) -> bool {
    let routines: Vec<Routine> =
        module.functions().filter_map(|func| routine(module, func)).collect();
    let is_read_back = |setter: &Routine| {
        let Routine::Setter(set, _) = *setter else { return false };
        routines.iter().any(|getter| matches!(*getter, Routine::Getter(read, _) if read == set))
    };
    is_built_with_openmp(module)
        && routines.iter().any(is_read_back)
        && module.bodies().any(|(_, body)| {
            body.insts()
                .any(|inst| variable_divisor(body.inst(inst).opcode, body.operands(inst)).is_some())
        })
}

fn variable_divisor(opcode: Opcode, operands: &[Value]) -> Option<Value> {
    use BinaryOp::{SDiv, SRem, UDiv, URem};
    match (opcode, operands) {
        (_, [_, Value::Const(_)]) => None,
        (Opcode::Binary(SDiv | SRem | UDiv | URem), &[_, divisor]) => Some(divisor),
        _ => None,
    }
}

impl DivisorHint {
    /// The divisions that may run often and whose divisor is a constant in `analysis`, in order.
    fn find(analysis: &Analysis<'_>) -> Vec<Self> {
        let mut hints: Vec<Self> = Vec::new();
        for facts in analysis.functions() {
            let func = facts.func();
            let mut found: Vec<Self> =
                facts.live_insts().filter_map(|inst| Self::at(&facts, inst)).collect();
            if found.is_empty() || !may_rewrite(analysis.module(), func) {
                continue;
            }
            if analysis.program().call_graph().callers(func).is_empty()
                && let Some((body, flow)) = analysis.program().body(func)
            {
                let loops = Loops::new(body, &flow.cfg, &flow.dominators);
                found.retain(|hint| loops.depth(body.inst(hint.inst).block) > 0);
            }
            hints.extend(found);
        }
        hints
    }

    fn at(facts: &FunctionFacts<'_>, inst: Inst) -> Option<Self> {
        let body = facts.body();
        let divisor = variable_divisor(body.inst(inst).opcode, body.operands(inst))?;
        let Operand::Int(ty, divisor @ 1..) = facts.constant(facts.node(divisor))? else {
            return None;
        };
        Some(Self { func: facts.func(), inst, ty, divisor })
    }

    fn add_to(self, patch: &mut Patch, opcode: Opcode, dividend: Operand, divisor: Operand) {
        let constant = |value: u128| Operand::Int(self.ty, value);
        let split = patch.split(self.inst);
        let result = patch.phi(split.tail, self.ty);
        let has_mask = opcode == Opcode::Binary(BinaryOp::URem);
        // One path then serves the hint and the usual caps, and keeps both in a straight line.
        let mask_covers_hint = has_mask && self.divisor.is_power_of_two();
        let mut other = split.head;
        if !mask_covers_hint {
            let [hinted, unhinted] = [(); 2].map(|()| patch.new_block(split.head));
            let mut head = patch.in_block(split.head);
            let hint = constant(self.divisor);
            let is_as_hinted = head.icmp(IntPredicate::Eq, divisor, hint);
            head.branch(is_as_hinted, hinted, unhinted, Some(LIKELY));
            let value = patch.in_block(hinted).copy(self.inst, &[dividend, hint]);
            patch.add_incoming(result, hinted, value);
            other = unhinted;
        }

        // A cap on threads is mostly a power of two, for which an unsigned remainder is a mask.
        if has_mask {
            let [masked, divided] = [(); 2].map(|()| patch.new_block(split.head));
            let mut test = patch.in_block(other);
            let mask = test.binary(BinaryOp::Sub, divisor, constant(1));
            let upper_bits = test.binary(BinaryOp::And, divisor, mask);
            let is_power_of_two = test.icmp(IntPredicate::Eq, upper_bits, constant(0));
            test.branch(is_power_of_two, masked, divided, mask_covers_hint.then_some(LIKELY));
            let value = patch.in_block(masked).binary(BinaryOp::And, dividend, mask);
            patch.add_incoming(result, masked, value);
            other = divided;
        }
        let value = patch.in_block(other).copy(self.inst, &[dividend, divisor]);
        patch.add_incoming(result, other, value);
        patch.replace(Value::Inst(self.inst), result);
        patch.delete(self.inst);
    }
}
