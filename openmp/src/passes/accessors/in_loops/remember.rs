//! A getter in a loop gives its last answer again, while its keys are the same and nothing has written
//! the state. A call that fails is not remembered.

use attributor_core::internals::VariableSet;
use attributor_core::{KeyPart, Scope, Status, Term};
use attributor_ir::{Block, Func, Inst, IntPredicate, Opcode, Operand, Type};

use super::super::getters::{self, Getter, is_pinned};
use super::super::out_parameters::{Output, has_plain_outputs, outputs};
use super::super::wrappers::Accessor;
use super::MAX_REWRITES;
use super::nest::Nest;
use super::preludes::Preludes;

/// An argument that the answer depends on, with the type that it points to if that counts instead.
type Input = (usize, Option<Type>);

/// A getter whose answer is worth keeping.
pub(super) struct Memo<'n> {
    nest: &'n Nest<'n>,
    getter: Getter<'n>,
    accessor: Accessor,
    pub(super) scope: Block,
    inputs: Vec<Input>,
}

impl<'n> Memo<'n> {
    pub(super) fn find(nest: &'n Nest<'n>) -> Vec<Self> {
        let getters = getters::find(nest.findings, &nest.facts).into_iter();
        getters.filter_map(|getter| Self::of(nest, getter)).take(MAX_REWRITES).collect()
    }

    fn of(nest: &'n Nest<'n>, getter: Getter<'n>) -> Option<Self> {
        let (accessor, scope) = (getter.accessor?, nest.scope_of(getter.inst)?);
        let inputs: Vec<Input> = inputs(nest, &getter)?;
        let can_be_compared = |&(index, _): &Input| {
            let argument = getter.call.arguments[index];
            let ty: Type = nest.module.value_type(nest.facts.func(), argument);
            (nest.module.is_pointer(ty) || nest.module.integer_width(ty).is_some())
                && nest.may_repeat(argument, getter.inst)
        };
        let is_wanted: bool = (accessor.gets - nest.dynamic).is_empty()
            && !accessor.may_start
            && !is_pinned(nest.module, &getter.call)
            && has_plain_outputs(nest.findings, nest.facts, &getter)
            && inputs.iter().all(can_be_compared)
            && nest.comes_round(getter.inst, scope, |step| nest.changes(step, accessor.gets));
        is_wanted.then_some(Self { nest, getter, accessor, scope, inputs })
    }

    pub(super) fn inst(&self) -> Inst {
        self.getter.inst
    }

    pub(super) fn variables(&self) -> VariableSet {
        self.accessor.gets
    }

    pub(super) fn explanation(&self) -> &'static str {
        if self.accessor.is_speculatable || self.accessor.is_needed || !self.inputs.is_empty() {
            "is called again in its loop only if its answer may have changed"
        } else {
            "is not speculatable, so it stays in its loop, and runs only if its answer may have changed"
        }
    }

    /// The declaration, if an attribute can say that it only reads. LLVM then merges its calls across
    /// all that does not write memory.
    pub(super) fn only_reading_callee(&self) -> Option<Func> {
        let description = self.getter.step.description()?;
        let in_memory = self
            .nest
            .findings
            .tracker
            .descriptions
            .variables
            .those(|it| it.obeys_memory_attributes && it.scope != Scope::Process);
        let only_reads: bool = self.accessor.is_pure()
            && self.accessor.start_up.is_none()
            && (self.accessor.gets - in_memory).is_empty()
            && description.getters.iter().all(|(_, read)| read.stable == Term::Constant(1));
        self.nest.module.callee(&self.getter.call).filter(|_| only_reads)
    }

    /// Makes the flag that says whether there is an answer, and clears it wherever that may be stale.
    pub(super) fn write_resets(&self, preludes: &mut Preludes<'_>) -> Operand {
        let (nest, variables) = (self.nest, self.accessor.gets);
        let has_answer: Operand = preludes.patch.stack_slot(Type::I1);
        let mut places: Vec<Inst> = nest.entries(self.scope).collect();
        for step in nest.steps_in(self.scope).filter(|it| it.inst != self.inst()) {
            if nest.changes(step, variables) {
                places.push(step.inst);
            } else if nest.body.inst(step.inst).opcode == Opcode::Invoke
                && !(step.mod_ref.unwind_writes & variables).is_empty()
            {
                places.push(nest.start_of(nest.body.targets(step.inst)[1]));
            }
        }
        for inst in places {
            preludes.code(inst).store(Operand::FALSE, has_answer);
        }
        has_answer
    }

    pub(super) fn replace_call(&self, has_answer: Operand, preludes: &mut Preludes<'_>) {
        let (nest, Getter { inst, call, .. }) = (self.nest, self.getter);
        // The inputs are saved on both ways, which shows LLVM that peeling one iteration ends the tests.
        let mut is_same: Operand = preludes.code(inst).load(Type::I1, has_answer);
        for &(index, pointee) in &self.inputs {
            let ty: Type =
                pointee.unwrap_or(nest.module.value_type(nest.facts.func(), call.arguments[index]));
            let (slot, mut input) = (
                preludes.patch.stack_slot(ty),
                preludes.defined_argument(nest.module, inst, &call, index),
            );
            let mut code = preludes.code(inst);
            if pointee.is_some() {
                let pointer: Operand = code.pointer_cast(input, ty);
                let loaded: Operand = code.load(ty, pointer);
                input = code.compute(Opcode::Freeze, &[loaded]);
            }
            let last: Operand = code.load(ty, slot);
            let is_equal: Operand = code.icmp(IntPredicate::Eq, last, input);
            is_same = code.select(is_same, is_equal, Operand::FALSE);
            code.store(input, slot);
        }
        let skipping: Block = preludes.fork(inst, is_same);

        let ty: Type = nest.body.inst(inst).ty;
        let result_slot: Option<Operand> =
            (ty != Type::VOID).then(|| preludes.patch.stack_slot(ty));
        let outputs = outputs(nest.findings, &self.getter);
        let saved: Vec<(&Output<'_>, Operand)> =
            outputs.iter().map(|it| (it, preludes.patch.stack_slot(it.ty))).collect();
        let mut code = preludes.patch.in_block(skipping);
        for &(output, slot) in &saved {
            let value: Operand = code.load(output.ty, slot);
            code.store(value, output.pointer.into());
        }
        let answer = result_slot.map(|slot| (code.load(ty, slot), ty));
        let (result, joined) = preludes.bypass(inst, &call, skipping, answer);

        let mut code = preludes.patch.in_block(joined);
        let mut status: Option<(Operand, Type)> = result.map(|it| (it, ty));
        if let Some((result, slot)) = result.zip(result_slot) {
            code.store(result, slot);
        }
        for &(output, slot) in &saved {
            let value: Operand = code.load(output.ty, output.pointer.into());
            code.store(value, slot);
            status = Some((value, output.ty)).filter(|_| output.is_status).or(status);
        }
        let mut succeeded: Operand = Operand::TRUE;
        for output in outputs.iter().filter(|it| !it.is_status) {
            if let Status::SuccessIs(success) = output.read.status {
                let is_it = status.map_or(Operand::FALSE, |(status, ty)| {
                    code.icmp(IntPredicate::Eq, status, Operand::Int(ty, success as u128))
                });
                succeeded = code.select(succeeded, is_it, Operand::FALSE);
            }
        }
        code.store(succeeded, has_answer);
    }
}

/// `None` if one of them is a text that may change.
fn inputs(nest: &Nest<'_>, getter: &Getter<'_>) -> Option<Vec<Input>> {
    let by_value = (0..getter.call.arguments.len()).filter(|&index| getter.uses_argument(index));
    let mut inputs: Vec<Input> = by_value.map(|index| (index, None)).collect();
    for (_, read) in getter.step.description().into_iter().flat_map(|it| &it.getters) {
        if read.value.walk().any(|it| matches!(it, Term::Pointee(_))) {
            return None;
        }
        for &key in &read.keys {
            match key {
                KeyPart::Argument(index) => inputs.push((index as usize, None)),
                KeyPart::Pointee(index, ty) => inputs.push((index as usize, Some(ty))),
                _ => drop(nest.keys.of_call(getter.step, &[key])?),
            }
        }
    }
    let is_variable = |&(index, pointee): &Input| {
        pointee.is_some()
            || nest
                .facts
                .argument(getter.inst, index)
                .is_none_or(|it| nest.keys.constant(it).is_none())
    };
    inputs.retain(is_variable);
    Some(inputs)
}
