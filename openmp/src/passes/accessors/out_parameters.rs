//! Getters that hand back their values through pointers.

use attributor_aa::FunctionFacts;
use attributor_core::internals::{Target, Variable};
use attributor_core::{Destination, Read, Status};
use attributor_ir::{ConstKind, Detail, GlobalKind, Inst, IntPredicate, Operand, Type, Value};
use smallvec::SmallVec;

use super::findings::Findings;
use super::getters::{FORWARDED, Getter, Getters, is_pinned};
use super::keys::Keys;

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
    /// Whether it gets the status, and not the value.
    pub(super) is_status: bool,
    variable: Variable,
    pub(super) read: &'f Read,
}

/// Whether no pointer is passed twice. The order of two stores through one is the runtime's secret.
fn are_apart(outputs: &[Output<'_>]) -> bool {
    outputs.iter().all(|a| outputs.iter().filter(|b| b.pointer == a.pointer).count() == 1)
}

pub(super) fn outputs<'f>(
    findings: &Findings<'_>,
    getter: &Getter<'f>,
) -> SmallVec<[Output<'f>; 2]> {
    let mut outputs: SmallVec<[Output<'f>; 2]> = SmallVec::new();
    for &(variable, ref read) in getter.step.description().into_iter().flat_map(|it| &it.getters) {
        let Destination::Pointee(index) = read.destination else { continue };
        let of_value = (index, findings.tracker.descriptions.variables.ty(variable), false);
        for (index, ty, is_status) in
            [of_value].into_iter().chain(read.status_pointer.map(|it| (it, Type::I32, true)))
        {
            let index = index as usize;
            let pointer: Option<&Value> = getter.call.arguments.get(index);
            outputs.extend(pointer.map(|&pointer| Output {
                index,
                pointer,
                ty,
                is_status,
                variable,
                read,
            }));
        }
    }
    outputs
}

/// Whether every out-parameter is a variable of its own or a field of a local one, which can be read and
/// written at will. An integer of another width shows that the model is for another build of the library.
pub(super) fn has_plain_outputs(
    findings: &Findings<'_>,
    facts: FunctionFacts<'_>,
    getter: &Getter<'_>,
) -> bool {
    let (module, outputs) = (findings.analysis.module(), outputs(findings, getter));
    let body = facts.body();
    let is_variable = |output: &Output<'_>| {
        let fits = |ty: Type| {
            module.integer_width(ty).is_none()
                || module.store_size(ty) == module.store_size(output.ty)
        };
        match output.pointer {
            Value::Inst(inst) => match body.inst(inst).detail {
                Detail::Alloca { ty, .. } => fits(ty),
                Detail::Indexed(_) if outputs.len() == 1 => {
                    Keys::new(findings, facts).is_in_frame(output.pointer)
                }
                _ => false,
            },
            Value::Const(constant) => match module.constant(constant).kind {
                ConstKind::Global(global) => {
                    matches!(&module.global(global).kind, GlobalKind::Variable(it) if fits(it.ty))
                }
                _ => false,
            },
            _ => false,
        }
    };
    outputs.iter().all(is_variable) && are_apart(&outputs)
}

impl<'f> Getters<'f, '_> {
    pub(super) fn outputs(&self, getter: &Getter<'f>) -> SmallVec<[Output<'f>; 2]> {
        outputs(self.findings, getter)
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
        // A library may let its callers pass null for the status.
        if outputs.iter().any(|it| it.is_status)
            && !has_plain_outputs(self.findings, self.facts, getter)
        {
            return None;
        }
        let mut answer = Answer { result: None, values: SmallVec::new() };
        for output in &outputs {
            let node = match output.read.status {
                // Knowing the state does not say that the read succeeds.
                Status::SuccessIs(_) => return None,
                Status::Always(status) if output.is_status => {
                    answer.values.push(Operand::Int(output.ty, u128::from(status as u32)));
                    continue;
                }
                _ if output.is_status => return None,
                _ if !output.read.keys.is_empty() => self.keyed_value(getter, output.variable)?,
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
        let outputs = self.outputs(getter);
        let stored = outputs.iter().zip(&answer.values).find(|(output, _)| output.is_status);
        let status: Option<(Operand, Type)> = match stored {
            Some((output, &value)) => Some((value, output.ty)),
            None => answer.result.map(|it| (it, self.facts.body().inst(getter.inst).ty)),
        };
        for (output, &value) in outputs.iter().zip(&answer.values) {
            let mut builder = self.patch.before(getter.inst);
            let value = match (output.read.status, status) {
                (Status::SuccessIs(success), Some((status, ty))) if !output.is_status => {
                    let succeeded =
                        builder.icmp(IntPredicate::Eq, status, Operand::Int(ty, success as u128));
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
