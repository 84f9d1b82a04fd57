//! Writes the code of a [`Deferral`].
//!
//! The frame holds the call that the program made last, which is *wanted*, and the one that really ran
//! last, which is *made*. Each is the number of a setter, or 0 for none, and its arguments. For the
//! getters it also holds the value that each variable has for the program.

use attributor_core::internals::Variable;
use attributor_ir::{BinaryOp, Block, Inst, IntPredicate, Operand, Type, Value};

use super::defer::{Deferral, Pending, Setter};
use super::preludes::Preludes;
use crate::engine::{Computed, TermWriter, zero};

const NO_CALL: Operand = Operand::Int(Type::I8, 0);

/// The slots for one part of both calls.
#[derive(Clone, Copy)]
struct Part {
    ty: Type,
    wanted: Operand,
    made: Operand,
}

/// The slots for the value of one variable.
#[derive(Clone, Copy)]
struct Shadow {
    variable: Variable,
    ty: Type,
    value: Operand,
    is_known: Operand,
}

pub(super) struct DeferredCode<'n> {
    deferral: &'n Deferral<'n>,
    pending: Pending,
    number: Part,
    /// A call of each function, with the slots for its arguments.
    templates: Vec<(Setter<'n>, Vec<Part>)>,
    shadows: Vec<Shadow>,
}

impl<'n> DeferredCode<'n> {
    pub(super) fn new(deferral: &'n Deferral<'n>, preludes: &mut Preludes<'_>) -> Self {
        let (nest, module) = (deferral.nest, deferral.nest.module);
        // An exit may also be reached from outside the scope, so the slots are set from the start.
        let mut slot = |ty: Type| {
            let slot: Operand = preludes.patch.stack_slot(ty);
            preludes.patch.at_entry().store(zero(module, ty), slot);
            slot
        };
        let mut part = |ty: Type| Part { ty, wanted: slot(ty), made: slot(ty) };
        let number: Part = part(Type::I8);
        let with_parts = |setter: Setter<'n>| {
            let arguments: &[Value] = nest.body.call(setter.inst).map_or(&[], |it| it.arguments);
            (
                setter,
                arguments
                    .iter()
                    .map(|&it| part(module.value_type(nest.facts.func(), it)))
                    .collect(),
            )
        };
        let templates: Vec<(Setter<'n>, Vec<Part>)> =
            deferral.templates().into_iter().map(with_parts).collect();
        let asked = deferral
            .variables
            .iter()
            .filter(|&it| deferral.getters.iter().any(|getter| getter.1 == it));
        let shadow = |variable: Variable| {
            let ty: Type = nest.findings.tracker.descriptions.variables.ty(variable);
            Shadow { variable, ty, value: slot(ty), is_known: slot(Type::I1) }
        };
        let shadows: Vec<Shadow> = asked.map(shadow).collect();
        let pending: Pending =
            deferral.pending().expect("the search ended when the deferral was chosen");
        Self { deferral, pending, number, templates, shadows }
    }

    pub(super) fn write_exits(&self, preludes: &mut Preludes<'_>) {
        for &exit in &self.pending.exits {
            self.flush(self.deferral.nest.start_of(exit), preludes);
        }
    }

    /// Brings the state up to date for its readers, and forgets it where other code may change it.
    pub(super) fn write_barriers(&self, preludes: &mut Preludes<'_>) {
        let (deferral, nest) = (self.deferral, self.deferral.nest);
        for &reader in &self.pending.readers {
            if !self.flushes_only_to_ask(reader) {
                self.flush(reader, preludes);
            }
        }
        let writers = nest.steps_in(deferral.scope).filter(|it| deferral.is_other_writer(it));
        for inst in nest.entries(deferral.scope).chain(writers.map(|it| it.inst)) {
            let mut code = preludes.code(inst);
            code.store(NO_CALL, self.number.wanted);
            code.store(NO_CALL, self.number.made);
            for shadow in &self.shadows {
                code.store(Operand::FALSE, shadow.is_known);
            }
        }
    }

    fn flushes_only_to_ask(&self, reader: Inst) -> bool {
        !self.deferral.nest.body.inst(reader).opcode.is_terminator()
            && self.deferral.is_getter(reader)
    }

    pub(super) fn replace_calls(&self, preludes: &mut Preludes<'_>) {
        self.deferral.setters.iter().for_each(|setter| self.replace_setter(setter, preludes));
        for &(inst, variable) in &self.deferral.getters {
            for shadow in self.shadows.iter().filter(|it| it.variable == variable) {
                self.replace_getter(inst, shadow, preludes);
            }
        }
    }

    /// Makes the wanted call before `at`, unless it is the one that was made.
    fn flush(&self, at: Inst, preludes: &mut Preludes<'_>) {
        for ((template, parts), number) in self.templates.iter().zip(1..) {
            let mut code = preludes.code(at);
            let mut wanted: Vec<Operand> = Vec::new();
            let mut is_made: Operand = Operand::TRUE;
            for part in [&self.number].into_iter().chain(parts) {
                let [want, made] = [part.wanted, part.made].map(|slot| code.load(part.ty, slot));
                let is_same: Operand = code.icmp(IntPredicate::Eq, want, made);
                is_made = code.binary(BinaryOp::And, is_made, is_same);
                wanted.push(want);
            }
            let is_other: Operand =
                code.icmp(IntPredicate::Ne, wanted[0], Operand::Int(Type::I8, number));
            let skips: Operand = code.binary(BinaryOp::Or, is_other, is_made);
            let skipping: Block = preludes.fork(at, skips);
            let call: Operand = preludes.code(at).copy_call(template.inst, &wanted[1..]);
            preludes.patch.keep(call);
            preludes.rejoin(at, skipping);
        }
        let mut code = preludes.code(at);
        for part in self.templates.iter().flat_map(|(_, parts)| parts).chain([&self.number]) {
            let wanted: Operand = code.load(part.ty, part.wanted);
            code.store(wanted, part.made);
        }
    }

    fn replace_setter(&self, setter: &Setter<'_>, preludes: &mut Preludes<'_>) {
        let (module, inst) = (self.deferral.nest.module, setter.inst);
        let call = self.deferral.nest.body.call(inst).expect("a setter is a call");
        let index = self
            .templates
            .iter()
            .position(|(it, _)| it.callee == setter.callee)
            .expect("each function has a template");
        let mut arguments: Vec<(Operand, Type)> = Vec::new();
        for (position, part) in self.templates[index].1.iter().enumerate() {
            let argument: Operand = preludes.defined_argument(module, inst, &call, position);
            preludes.code(inst).store(argument, part.wanted);
            arguments.push((argument, part.ty));
        }
        let mut code = preludes.code(inst);
        code.store(Operand::Int(Type::I8, index as u128 + 1), self.number.wanted);
        for shadow in &self.shadows {
            let write =
                setter.description.setter_of(shadow.variable).expect("all set the same variables");
            let current = Computed {
                value: code.load(shadow.ty, shadow.value),
                is_known: code.load(Type::I1, shadow.is_known),
            };
            let writer = TermWriter {
                module,
                arguments: &arguments,
                result: None,
                current,
                state_type: shadow.ty,
            };
            let new: Computed = writer.value(&mut code, &write.value, shadow.ty);
            code.store(new.value, shadow.value);
            code.store(new.is_known, shadow.is_known);
        }
        if setter.is_eager {
            self.flush(inst, preludes);
        }
        preludes.patch.delete(inst);
    }

    fn replace_getter(&self, inst: Inst, shadow: &Shadow, preludes: &mut Preludes<'_>) {
        let call = self.deferral.nest.body.call(inst).expect("a getter is a call");
        let mut code = preludes.code(inst);
        let (is_known, value) =
            (code.load(Type::I1, shadow.is_known), code.load(shadow.ty, shadow.value));
        let skipping: Block = preludes.fork(inst, is_known);
        if self.flushes_only_to_ask(inst) && self.pending.readers.binary_search(&inst).is_ok() {
            self.flush(inst, preludes);
        }
        if let (Some(result), joined) =
            preludes.bypass(inst, &call, skipping, Some((value, shadow.ty)))
        {
            let mut code = preludes.patch.in_block(joined);
            code.store(result, shadow.value);
            code.store(Operand::TRUE, shadow.is_known);
        }
    }
}
