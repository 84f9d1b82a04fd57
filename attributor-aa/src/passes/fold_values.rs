//! Turns liveness and values into edits.
//!
//! Each edit is right whether or not the others are made, so any prefix of them is a correct program.

use attributor_core::{Claims, Edits, Facts, Journal, Location, Pass, Position, Subject, Topic};
use attributor_ir::{
    AttrFlags, AttrPosition, Block, Func, Inst, InstFlags, Module, Opcode, Operand, Patch, Type,
    Value, sign_extend,
};

use super::VALUES;
use crate::fact::Values;
use crate::graph::Op;
use crate::{Analysis, FunctionFacts, may_rewrite};

const CONSTANT: Topic = Topic::new("values", "values-folded").routine();
const COPY: Topic = Topic::new("values", "values-forwarded").routine();
const BRANCH: Topic = Topic::new("values", "branches-folded").routine();
const DEAD_END: Topic = Topic::new("values", "dead-ends-cut").routine();
const INVOKE: Topic = Topic::new("values", "invokes-made-calls").routine();

/// Folds constants and branches. [`DeleteDeadCode`](super::DeleteDeadCode) deletes what that leaves
/// unused.
pub struct FoldValues;

impl Pass for FoldValues {
    fn name(&self) -> &'static str {
        "fold-values"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![VALUES]
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (analysis, module) = (Analysis::of(facts), facts.module());
        analysis.count_contexts(edits.journal());
        edits.for_each_body(|patch, journal| {
            let func = patch.func();
            let Some(facts) = analysis.function(func).filter(|_| may_rewrite(module, func)) else {
                return Vec::new();
            };
            let mut simplifier = Simplifier {
                module,
                facts,
                patch,
                journal,
                folds_function: false,
                cuts_edge: false,
            };
            simplifier.run();
            let frees_more =
                simplifier.cuts_edge || (simplifier.folds_function && facts.resolves_a_callee());
            if frees_more { vec![func] } else { Vec::new() }
        });
        forget_returned_constants(&analysis, edits);
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        Analysis::of(facts).add_claims(subject, claims);
    }
}

/// Drops `returned` from the parameters that are constant. The folds can leave one unused, and LLVM
/// may then pass poison for it, which the attribute would make the call's result.
fn forget_returned_constants(analysis: &Analysis<'_>, edits: &mut Edits<'_>) {
    let module = analysis.module();
    let mut stale: Vec<(Func, u32)> = Vec::new();
    for patch in edits.patches().0.iter().filter(|patch| !patch.is_empty()) {
        let func = patch.func();
        for (index, parameter) in (0..).zip(&module.function(func).parameters) {
            if module.attrs(parameter.attrs).has(AttrFlags::RETURNED)
                && analysis.simplified(Position::Argument(func, index)).is_some()
            {
                stale.push((func, index));
            }
        }
    }
    edits.edit_module(move |module, _| {
        for (func, index) in stale {
            module.remove_attributes(func, AttrPosition::Parameter(index), AttrFlags::RETURNED);
        }
    });
}

struct Simplifier<'s> {
    module: &'s Module,
    facts: FunctionFacts<'s>,
    patch: &'s mut Patch,
    journal: &'s mut Journal,
    /// Whether a value has become the address of a function.
    folds_function: bool,
    /// Whether a block has lost a predecessor that the value graph gave it.
    cuts_edge: bool,
}

impl Simplifier<'_> {
    fn permit(
        &mut self,
        topic: Topic,
        inst: Option<Inst>,
        message: impl FnOnce(&Module) -> String,
    ) -> bool {
        let (module, func): (&Module, Func) = (self.module, self.facts.func);
        self.journal.permit(topic, || (Location::new(module, func, inst), message(module)))
    }

    fn is_constant(&self, value: Value) -> bool {
        let fact = self.facts.fact(self.facts.node(value));
        fact.as_operand(Type::VOID).is_some() || matches!(fact.values, Values::Number(_))
    }

    /// Replaces `value`, which is a constant and the result of `inst`, if that is permitted.
    fn fold(&mut self, value: Value, inst: Option<Inst>, subject: impl FnOnce() -> String) {
        let ty: Type = self.module.value_type(self.facts.func, value);
        let fact = self.facts.fact(self.facts.node(value));
        let shown = |module: &Module| match fact.as_operand(ty) {
            Some(constant) => show(module, constant),
            None => fact.display_values(module),
        };
        if !self.permit(CONSTANT, inst, |it| format!("{} is always {}", subject(), shown(it))) {
            return;
        }
        let constant: Operand = match fact.values {
            Values::Number(number) => {
                self.patch.constant(number.to_constant(self.module, ty)).into()
            }
            _ => fact.as_operand(ty).expect("the value is a constant"),
        };
        if let Values::Address(address) = fact.values {
            let global = self.module.addressed_global(address);
            self.folds_function |=
                global.and_then(|global| self.module.as_function(global)).is_some();
        }
        self.patch.replace(value, constant);
    }

    fn run(&mut self) {
        let (facts, body) = (self.facts, self.facts.body);
        for (index, parameter) in (0..).zip(&self.module.function(facts.func).parameters) {
            let is_special = AttrFlags::PASSED_BY_COPY | AttrFlags::SWIFT_ERROR;
            if facts.is_used(Value::Arg(index))
                && self.is_constant(Value::Arg(index))
                && !self.module.attrs(parameter.attrs).has(is_special)
                && !facts.analysis.feeds_constancy_test(Position::Argument(facts.func, index))
            {
                self.fold(Value::Arg(index), None, || format!("argument {index}"));
            }
        }
        for block in body.blocks().filter(|&block| facts.is_block_live(block)) {
            for inst in facts.live_prefix(block) {
                if facts.is_used(Value::Inst(inst))
                    && self.is_promising(inst)
                    && !self.is_pinned(inst)
                    && !body.inst(inst).flags.contains(InstFlags::MUSTTAIL)
                {
                    self.simplify_result(inst);
                }
            }
            self.simplify_exit(block);
        }
    }

    fn is_pinned(&self, inst: Inst) -> bool {
        self.facts.analysis.feeds_constancy_test(Position::Floating(self.facts.func, inst))
    }

    /// Rules out most results from the value graph alone, which is much smaller than the body.
    fn is_promising(&self, inst: Inst) -> bool {
        let node = self.facts.node(Value::Inst(inst));
        let fact = self.facts.fact(node);
        self.is_constant(Value::Inst(inst))
            || match self.facts.graph.node(node).op {
                Op::Call(_) => self.facts.instance.handed_back(node).is_some(),
                Op::Phi => fact.equals.is_some(),
                Op::Select | Op::Binary(..) | Op::Intrinsic(_) => self.facts.copied(node).is_some(),
                _ => false,
            }
    }

    fn simplify_result(&mut self, inst: Inst) {
        let value = Value::Inst(inst);
        if self.is_constant(value) {
            self.fold(value, Some(inst), || "this".to_owned());
        } else if let Some(other) = self.equal_value(inst)
            && self.permit(COPY, Some(inst), |_| {
                "this equals a value that is already there".to_owned()
            })
        {
            self.patch.replace(value, other.into());
        }
    }

    /// An operand of `inst`, or an argument, that its result equals.
    fn equal_value(&self, inst: Inst) -> Option<Value> {
        let (facts, data) = (self.facts, self.facts.body.inst(inst));
        let (node, operands) = (facts.node(Value::Inst(inst)), facts.body.operands(inst));
        // A load is left to LLVM's own promotion, which keeps the variable's debug information.
        if data.opcode == Opcode::Load || facts.graph.node(node).inst != inst {
            return None;
        }
        let value = match (data.opcode, facts.graph.node(node).op) {
            (Opcode::Call | Opcode::Invoke, Op::Call(_)) => {
                let index = facts.instance.handed_back(node)?;
                facts.argument(inst, index).map(|_| operands[index])?
            }
            (Opcode::Select, Op::Select)
            | (Opcode::Binary(_), Op::Binary(..))
            | (Opcode::Call, Op::Intrinsic(_)) => {
                let copied = facts.copied(node)?;
                operands
                    [facts.graph.operands(node).iter().position(|&operand| operand == copied)?]
            }
            (Opcode::Phi, Op::Phi) => {
                let count = self.module.function(facts.func).parameters.len();
                Value::Arg(
                    facts.fact(node).equals.filter(|&index| usize::from(index) < count)?.into(),
                )
            }
            _ => return None,
        };
        (self.module.value_type(facts.func, value) == data.ty).then_some(value)
    }

    /// Removes the ways out of `block` that are never taken.
    fn simplify_exit(&mut self, block: Block) {
        let (facts, body) = (self.facts, self.facts.body);
        let (last, terminator) = (facts.last_live(block), body.terminator(block));
        if last != terminator {
            return self.cut_after(last);
        }
        let is_live = |successor: usize| facts.is_edge_live(block, successor);
        if (0..facts.graph.edges.out_of(block).len()).all(is_live) {
            return;
        }
        let targets = body.targets(terminator);
        let (live, dead): (Vec<usize>, Vec<usize>) =
            (0..targets.len()).partition(|&successor| is_live(successor));
        if body.inst(terminator).opcode == Opcode::Invoke {
            return self.simplify_invoke(terminator, is_live(0), is_live(1));
        }
        let has_nothing_to_gain = dead == [0] && live.len() > 1 && self.is_dead_end(targets[0]);
        let message =
            |_: &Module| format!("{} of {} ways out are never taken", dead.len(), targets.len());
        if has_nothing_to_gain
            || self.is_pinned(terminator)
            || !self.permit(BRANCH, Some(terminator), message)
        {
            return;
        }
        match live.first() {
            None => self.patch.make_unreachable(terminator),
            Some(&first) if live.iter().all(|&other| targets[other] == targets[first]) => {
                self.patch.branch_to(terminator, targets[first]);
            }
            Some(_) => self.patch.remove_cases(terminator, dead),
        }
    }

    fn is_dead_end(&self, block: Block) -> bool {
        let body = self.facts.body;
        let mut insts = body.block_insts(block).map(|inst| body.inst(inst));
        insts.find(|data| !data.is_debug()).is_some_and(|data| data.opcode == Opcode::Unreachable)
    }

    fn cut_after(&mut self, call: Inst) {
        let body = self.facts.body;
        if let Some(next) = body.insts_after(call).find(|&inst| !body.inst(inst).is_debug())
            && body.inst(next).opcode != Opcode::Unreachable
            && !body.inst(call).flags.contains(InstFlags::MUSTTAIL)
            && self.permit(DEAD_END, Some(call), |_| "this call never returns".to_owned())
        {
            self.patch.make_unreachable(next);
            self.cuts_edge |= !body.successors(body.inst(call).block).is_empty();
        }
    }

    fn simplify_invoke(&mut self, invoke: Inst, returns: bool, unwinds: bool) {
        if !returns
            && !self.is_dead_end(self.facts.body.targets(invoke)[0])
            && self.permit(DEAD_END, Some(invoke), |_| "this call never returns".to_owned())
        {
            self.patch.never_returns(invoke);
        }
        if !unwinds && self.permit(INVOKE, Some(invoke), |_| "this call never unwinds".to_owned()) {
            self.patch.never_unwinds(invoke);
        }
    }
}

fn show(module: &Module, constant: Operand) -> String {
    match constant {
        Operand::Int(ty, value) => match module.integer_width(ty) {
            Some(width @ 2..=128) => sign_extend(value, width).to_string(),
            _ => (value != 0).to_string(),
        },
        Operand::Value(Value::Const(constant)) => module.display_constant(constant),
        _ => "null".to_owned(),
    }
}
