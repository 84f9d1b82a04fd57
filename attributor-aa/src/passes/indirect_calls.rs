//! Turns an indirect call with a few known callees into a choice among direct calls, which LLVM can
//! inline.

use attributor_core::{Claims, Edits, Facts, Pass, Position, Stage, Subject, Topic};
use attributor_ir::{
    AttrFlags, Block, Call, Func, Inst, InstFlags, IntPredicate, Module, NewConst, Opcode, Operand,
    Patch, Type, Value,
};

use super::VALUES;
use crate::results::Callees;
use crate::{Analysis, FunctionFacts, may_rewrite};

const MADE_DIRECT: Topic = Topic::new(VALUES, "calls-made-direct").routine();

/// A call with one of these must stay one call, in its place. A direct call that is `alwaysinline` is
/// inlined whatever instructions the caller may use.
const UNIQUE: AttrFlags = AttrFlags::CONVERGENT
    .union(AttrFlags::ALWAYS_INLINE)
    .union(AttrFlags::NO_DUPLICATE)
    .union(AttrFlags::RETURNS_TWICE)
    .union(AttrFlags::UNFAMILIAR);

/// The verifier compares these between a direct call and its callee.
const SPECIAL_ABI: AttrFlags =
    AttrFlags::IN_ALLOCA.union(AttrFlags::PREALLOCATED).union(AttrFlags::SWIFT_ERROR);

/// Makes indirect calls direct.
pub struct MakeCallsDirect;

impl Pass for MakeCallsDirect {
    fn name(&self) -> &'static str {
        "indirect-calls"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![VALUES, self.name()]
    }

    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (analysis, module) = (Analysis::of(facts), facts.module());
        let finder = Callees::new(&analysis);
        for function in analysis.functions().filter(|it| may_rewrite(module, it.func)) {
            for (inst, callees) in known_callees(&finder, function) {
                let at = Position::CallSite(function.func, inst);
                if can_be_direct(function, inst, &callees)
                    && let Some(mut rewrite) =
                        edits.rewrite(MADE_DIRECT, at, || describe(module, &callees))
                {
                    choose(function, inst, &callees, rewrite.body(function.func));
                    rewrite.revisit(function.func);
                }
            }
        }
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        let analysis = Analysis::of(facts);
        if let Subject::At(position) = subject
            && let Some((func, inst)) = position.function().zip(position.inst())
            && let Some(function) = analysis.function(func).filter(|it| it.is_live(inst))
            && let Some(callees) = Callees::new(&analysis).of(function, inst)
        {
            claims.notes.push(describe(facts.module(), &callees));
        }
    }
}

/// The live indirect calls of `function` whose callees are known, with those.
pub(super) fn known_callees(
    finder: &Callees<'_>,
    function: FunctionFacts<'_>,
) -> Vec<(Inst, Vec<Func>)> {
    let module: &Module = function.analysis.module();
    let is_indirect =
        |&inst: &Inst| function.body.call(inst).is_some_and(|it| module.callee(&it).is_none());
    let calls: &[Inst] = module.calls_in(function.func);
    let direct = function.analysis.program().call_graph().direct_calls(function.func);
    let calls = if direct.count() == calls.len() { &[] } else { calls };
    let calls = calls.iter().copied().filter(is_indirect);
    let calls = calls.filter(|&it| function.graph.call_node(it).is_some() && function.is_live(it));
    calls.filter_map(|inst| Some((inst, finder.of(function, inst)?))).collect()
}

pub(super) fn describe(module: &Module, callees: &[Func]) -> String {
    let names: Vec<String> =
        callees.iter().map(|&it| format!("@{}", module.function_name(it))).collect();
    format!("this calls {}", names.join(" or "))
}

fn can_be_direct(function: FunctionFacts<'_>, inst: Inst, callees: &[Func]) -> bool {
    let (module, data) = (function.analysis.module(), function.body.inst(inst));
    let Some(call) = function.body.call(inst) else { return false };
    // The exits that are never taken have edits of their own.
    let is_plain: bool = match data.opcode {
        Opcode::Invoke => function.call_may_unwind(inst),
        opcode => opcode == Opcode::Call && !data.flags.contains(InstFlags::MUSTTAIL),
    };
    let own_attrs = module.function(function.func).attrs;
    is_plain
        && function.call_may_return(inst)
        && call.bundles.is_empty()
        && !module.call_flags(&call).intersects(UNIQUE)
        && !call.argument_attrs.iter().any(|&attrs| module.attrs(attrs).has(SPECIAL_ABI))
        && (callees.len() == 1 || !module.has_keyword(own_attrs, "optsize"))
        && callees.iter().all(|&callee| fits(module, &call, callee))
}

/// Whether `call` means the same if it names `callee`.
fn fits(module: &Module, call: &Call<'_>, callee: Func) -> bool {
    let function = module.function(callee);
    // A direct call of these is an error.
    let is_refused = |key: &str| module.string_attribute(function.attrs, key).is_some();
    (function.signature, function.convention) == (call.signature, call.convention)
        && !module.attrs(function.attrs).has(UNIQUE)
        && !function.parameters.iter().any(|it| module.attrs(it.attrs).has(SPECIAL_ABI))
        && !["dontcall-error", "dontcall-warn"].into_iter().any(is_refused)
}

/// Tests for each callee but the last.
fn choose(function: FunctionFacts<'_>, inst: Inst, callees: &[Func], patch: &mut Patch) {
    let module: &Module = function.analysis.module();
    let (Some(call), Some((&last, others))) = (function.body.call(inst), callees.split_last())
    else {
        return;
    };
    if others.is_empty() {
        return patch.redirect(inst, last);
    }
    let (split, ty) = (patch.split(inst), function.body.inst(inst).ty);
    let result: Option<Operand> = (ty != Type::VOID).then(|| patch.phi(split.tail, ty));
    let mut block: Block = split.head;
    for &callee in callees {
        let address: Operand =
            patch.constant(NewConst::Address(module.function(callee).global)).into();
        let mut taken: Block = block;
        if callee != last {
            let other: Block;
            [taken, other] = [(); 2].map(|()| patch.new_block(split.head));
            let is_it = patch.in_block(block).icmp(IntPredicate::Eq, call.callee.into(), address);
            patch.in_block(block).branch(is_it, taken, other, None);
            block = other;
        }
        let value: Operand = patch.in_block(taken).repeat_call(inst, address);
        if let Some(phi) = result {
            patch.add_incoming(phi, taken, value);
        }
    }
    if let Some(phi) = result {
        patch.replace(Value::Inst(inst), phi);
    }
    patch.delete(inst);
}
