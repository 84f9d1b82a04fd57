//! Getters that hand back their values through pointers.

use attributor_core::internals::{Target, Variable};
use attributor_core::{Destination, Read, Status};
use attributor_ir::{ConstKind, Inst, IntPredicate, Opcode, Operand, Type, Value};
use smallvec::SmallVec;

use super::getters::{FORWARDED, Getter, Getters, is_pinned};

/// What a call of such a getter has handed back.
#[derive(Clone)]
pub(super) struct Answer {
    pub(super) result: Option<Operand>,
    /// One for each out-parameter.
    pub(super) values: SmallVec<[Operand; 2]>,
}

/// One out-parameter of a call.
#[derive(Clone, Copy)]
pub(super) struct Output<'f> {
    pub(super) index: usize,
    pub(super) pointer: Value,
    pub(super) ty: Type,
    variable: Variable,
    read: &'f Read,
}

/// Whether no pointer is passed twice. The order of two stores through one is the runtime's secret.
fn are_apart(outputs: &[Output<'_>]) -> bool {
    outputs.iter().all(|a| outputs.iter().filter(|b| b.pointer == a.pointer).count() == 1)
}

impl<'f> Getters<'f, '_> {
    pub(super) fn outputs(&self, getter: &Getter<'f>) -> SmallVec<[Output<'f>; 2]> {
        let reads =
            getter.step.description().into_iter().flat_map(|description| &description.getters);
        let output = |&(variable, ref read): &'f (Variable, Read)| {
            let Destination::Pointee(index) = read.destination else { return None };
            let ty = self.findings.tracker.descriptions.variables.ty(variable);
            let pointer = *getter.call.arguments.get(index as usize)?;
            Some(Output { index: index as usize, pointer, ty, variable, read })
        };
        reads.filter_map(output).collect()
    }

    /// Whether every out-parameter is a variable of its own, which can be read and written at will.
    pub(super) fn has_plain_outputs(&self, getter: &Getter<'f>) -> bool {
        let outputs = self.outputs(getter);
        let is_variable = |pointer: Value| match pointer {
            Value::Inst(inst) => self.facts.body().inst(inst).opcode == Opcode::Alloca,
            Value::Const(constant) => {
                matches!(self.module.constant(constant).kind, ConstKind::Global(_))
            }
            _ => false,
        };
        outputs.iter().all(|output| is_variable(output.pointer)) && are_apart(&outputs)
    }

    /// Replaces `getter` by stores of values that are known or already there. Says whether it did.
    pub(super) fn forward_through_pointers(&mut self, getter: &Getter<'f>) -> bool {
        let Some(answer) = self.known_answer(getter) else { return false };
        if self.permit(FORWARDED, getter, "is replaced by stores of values that are already known")
        {
            self.hand_over(getter, &answer);
        }
        true
    }

    fn known_answer(&mut self, getter: &Getter<'f>) -> Option<Answer> {
        let outputs = self.outputs(getter);
        if getter.accessor.is_none() || is_pinned(self.module, &getter.call) || !are_apart(&outputs)
        {
            return None;
        }
        let mut answer = Answer { result: None, values: SmallVec::new() };
        for output in &outputs {
            let node = match output.read.status {
                // Knowing the state does not say that the read succeeds.
                Status::SuccessIs(_) => return None,
                _ if output.read.key.is_some() => self.keyed_value(getter, output.variable)?,
                _ => {
                    let index = getter
                        .step
                        .assignment(Target::Pointee(output.index as u32), output.variable)?;
                    self.facts.assigned(getter.inst, index)?
                }
            };
            answer.values.push(self.materializer.value(node, getter.inst, self.patch)?);
        }
        if self.facts.is_used(Value::Inst(getter.inst)) {
            let node = self.facts.node(Value::Inst(getter.inst));
            answer.result = Some(self.materializer.value(node, getter.inst, self.patch)?);
        }
        Some(answer)
    }

    /// Reads what `pointers` hold just before `at`, where a call like `getter` has filled them.
    pub(super) fn collect(
        &mut self,
        getter: &Getter<'f>,
        pointers: &[Operand],
        at: Inst,
    ) -> SmallVec<[Operand; 2]> {
        self.outputs(getter)
            .iter()
            .map(|output| self.patch.before(at).load(output.ty, pointers[output.index]))
            .collect()
    }

    /// Makes the place of `getter` do what the call would, given what an equal call handed back.
    pub(super) fn hand_over(&mut self, getter: &Getter<'f>, answer: &Answer) {
        let result_type = self.facts.body().inst(getter.inst).ty;
        for (output, &value) in self.outputs(getter).iter().zip(&answer.values) {
            let mut builder = self.patch.before(getter.inst);
            let value = match (output.read.status, answer.result) {
                (Status::SuccessIs(success), Some(status)) => {
                    let succeeded = builder.icmp(
                        IntPredicate::Eq,
                        status,
                        Operand::Int(result_type, success as u128),
                    );
                    let old = builder.load(output.ty, output.pointer.into());
                    builder.select(succeeded, value, old)
                }
                _ => value,
            };
            builder.store(value, output.pointer.into());
        }
        self.retire(getter, answer.result);
    }
}
