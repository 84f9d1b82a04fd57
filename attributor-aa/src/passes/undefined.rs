//! Cuts the code from an access or a call through a null pointer, which is undefined behaviour.
//!
//! What follows is dead, and so may be code in callers. The branch that leads there is left to LLVM,
//! which keeps its condition as an assumption.

use attributor_core::{Claims, Edits, Facts, Location, Pass, Subject, Topic};
use attributor_ir::{ConstKind, Inst, InstFlags, Opcode, Value};

use super::VALUES;
use crate::fact::Values;
use crate::properties::{NonNull, ValueProperty};
use crate::{Analysis, FunctionFacts, may_rewrite};

const CUT: Topic = Topic::new(VALUES, "undefined-code-cut").routine();
const WHY: &str = "this uses a null pointer, which is undefined behaviour";

/// Makes code unreachable that must have undefined behaviour.
pub struct CutUndefinedCode;

impl Pass for CutUndefinedCode {
    fn name(&self) -> &'static str {
        "undefined-code"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![VALUES]
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (analysis, module) = (Analysis::of(facts), facts.module());
        edits.for_each_body(|patch, journal| {
            let func = patch.func();
            let Some(function) = analysis.function(func) else { return Vec::new() };
            let mut revisits = Vec::new();
            for inst in undefined_insts(function) {
                if journal.permit(CUT, || (Location::new(module, func, Some(inst)), WHY.into())) {
                    patch.make_unreachable(inst);
                    revisits = vec![func];
                }
            }
            revisits
        });
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        let analysis = Analysis::of(facts);
        if let Subject::At(position) = subject
            && let Some((func, inst)) = position.function().zip(position.inst())
            && let Some(function) = analysis.function(func).filter(|&it| may_be_cut(it))
            && function.is_live(inst)
            && uses_null(function, inst)
        {
            claims.notes.push(WHY.to_owned());
        }
    }
}

/// The first live instruction of each block that has undefined behaviour.
pub(super) fn undefined_insts(function: FunctionFacts<'_>) -> impl Iterator<Item = Inst> {
    let may_be_cut: bool = may_be_cut(function);
    let blocks = function.body.blocks().filter(move |_| may_be_cut);
    blocks
        .filter_map(move |block| function.live_insts_in(block).find(|&it| uses_null(function, it)))
}

fn may_be_cut(function: FunctionFacts<'_>) -> bool {
    let module = function.analysis.module();
    may_rewrite(module, function.func) && NonNull::trusts_uses_in(module, function.func)
}

#[inline(always)]
fn uses_null(function: FunctionFacts<'_>, inst: Inst) -> bool {
    let (module, body) = (function.analysis.module(), function.body);
    let data = body.inst(inst);
    let (pointer, accessed): (Value, Option<Value>) = match (data.opcode, body.operands(inst)) {
        (Opcode::Load, &[pointer]) => (pointer, Some(Value::Inst(inst))),
        (Opcode::Store, &[value, pointer]) => (pointer, Some(value)),
        (Opcode::AtomicRmw(_) | Opcode::CmpXchg, &[pointer, value, ..]) => (pointer, Some(value)),
        (Opcode::Call, &[.., callee]) => (callee, None),
        _ => return false,
    };
    let is_null: bool = match pointer {
        Value::Const(constant) => module.constant(constant).kind == ConstKind::Null,
        _ => function.fact(function.node(pointer)).values == Values::Null,
    };
    let type_of = |value: Value| module.value_type(function.func, value);
    is_null
        && !data.flags.intersects(InstFlags::VOLATILE | InstFlags::MUSTTAIL)
        && module.address_space(type_of(pointer)) == Some(0)
        && accessed.is_none_or(|value| module.store_size(type_of(value)) > Some(0))
}
