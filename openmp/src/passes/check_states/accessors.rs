//! Compares one call of a getter or setter with the [table](super::table) of a checked program.

use attributor_aa::passes::CheckSite;
use attributor_core::internals::Variable;
use attributor_core::{Destination, KeyPart, Read, Status, Term};
use attributor_ir::{
    BinaryOp, Builder, Call, CastOp, Func, Inst, IntPredicate, Module, Operand, Type, Value,
    sign_extend,
};

use super::table::{SPREAD, Table, number};
use crate::engine::{Computed, Description, Descriptions, TermWriter};

pub(super) struct AccessorCheck<'a> {
    pub(super) module: &'a Module,
    pub(super) descriptions: &'a Descriptions,
    pub(super) table: Table,
    pub(super) func: Func,
    pub(super) inst: Inst,
    pub(super) call: Call<'a>,
    pub(super) description: &'a Description,
}

/// A call that has returned: the program's own, or a probe.
struct Made {
    callee: Func,
    arguments: Vec<(Operand, Type)>,
    result: Option<(Operand, Type)>,
    /// What each key by reference pointed to before the call, by the index of its argument.
    pointees: Vec<(u32, Operand)>,
}

impl AccessorCheck<'_> {
    fn arguments(&self) -> Vec<(Operand, Type)> {
        self.call
            .arguments
            .iter()
            .map(|&it| (it.into(), self.module.value_type(self.func, it)))
            .collect()
    }

    /// Reads the keys by reference, which the call may overwrite with its answer.
    pub(super) fn read_pointees(&self, site: &mut CheckSite<'_>) -> Vec<(u32, Operand)> {
        let of_getters = self.description.getters.iter().flat_map(|(_, it)| &it.keys);
        let keys = of_getters.chain(self.description.setters.iter().flat_map(|(_, it)| &it.keys));
        self.load_pointees(&mut site.code(), keys, &self.arguments())
    }

    fn load_pointees<'k>(
        &self,
        code: &mut Builder<'_>,
        keys: impl Iterator<Item = &'k KeyPart>,
        arguments: &[(Operand, Type)],
    ) -> Vec<(u32, Operand)> {
        let load = |key: &KeyPart| match *key {
            KeyPart::Pointee(index, ty) => {
                Some((index, self.load(code, arguments.get(index as usize)?.0, ty)))
            }
            _ => None,
        };
        keys.filter_map(load).collect()
    }

    /// `site` is after the call.
    pub(super) fn check_and_record(&self, pointees: Vec<(u32, Operand)>, site: &mut CheckSite<'_>) {
        let Some(callee) = self.module.callee(&self.call) else { return };
        let ty: Type = self.module.value_type(self.func, Value::Inst(self.inst));
        let made = Made {
            callee,
            arguments: self.arguments(),
            pointees,
            result: (ty != Type::VOID).then_some((Value::Inst(self.inst).into(), ty)),
        };
        // A call that may also change the state has voided the table, and hands back the old value.
        let variables =
            self.table.variables - (self.description.writes() - self.description.sets());
        for (variable, read) in
            self.description.getters.iter().filter(|it| variables.contains(it.0))
        {
            self.check_getter(&made, *variable, read, site);
        }
        for (variable, write) in
            self.description.setters.iter().filter(|it| self.table.variables.contains(it.0))
        {
            let mut code = site.code();
            let recorded = self.key(&mut code, &made, *variable, &write.keys).and_then(|key| {
                let writer: TermWriter<'_> = self.writer(&mut code, &made, *variable, key)?;
                let new: Computed = writer.value(&mut code, &write.value, writer.state_type);
                let value: Operand = self.to_word(&mut code, (new.value, writer.state_type))?;
                self.table.record(&mut code, *variable, key, Computed { value, ..new });
                Some(())
            });
            if recorded.is_none() {
                self.table.advance(&mut code, (*variable).into(), number(1));
            }
        }
        self.probe(site);
    }

    /// Asks a getter about each entry that the call sets, if the call could be deleted.
    pub(super) fn probe(&self, site: &mut CheckSite<'_>) {
        let setters = self.description.setters.iter().filter(|(variable, write)| {
            self.description.is_removable
                && write.removable != Term::Constant(0)
                && self.table.variables.contains(*variable)
        });
        for (variable, write) in setters {
            let mut getters =
                self.module.functions().filter_map(|it| self.as_probe(it, *variable, &write.keys));
            let Some((callee, read, passed)) = getters.next() else { continue };
            let function = self.module.function(callee);
            let ty: Type = self.descriptions.variables.ty(*variable);
            let mut arguments: Vec<(Operand, Type)> = Vec::new();
            for ((operand, parameter), index) in
                passed.into_iter().zip(&function.parameters).zip(0..)
            {
                let slot: Type = if read.status_pointer == Some(index) { Type::I32 } else { ty };
                arguments
                    .push((operand.unwrap_or_else(|| site.patch().stack_slot(slot)), parameter.ty));
            }
            let pointees = self.load_pointees(&mut site.code(), read.keys.iter(), &arguments);
            let operands: Vec<Operand> = arguments.iter().map(|it| it.0).collect();
            let result: Operand = site.code().call(callee, &operands);
            let result =
                (function.result_type != Type::VOID).then_some((result, function.result_type));
            self.check_getter(&Made { callee, arguments, result, pointees }, *variable, read, site);
        }
    }

    /// How `func` reads the entry `keys` of `variable`, and its arguments for that; `None` for the
    /// out-parameter.
    fn as_probe(
        &self,
        func: Func,
        variable: Variable,
        keys: &[KeyPart],
    ) -> Option<(Func, &Read, Vec<Option<Operand>>)> {
        let description: &Description =
            self.descriptions.of(func).filter(|it| it.is_removable && it.setters.is_empty())?;
        let read: &Read = description
            .getter_of(variable)
            .filter(|it| it.keys.len() == keys.len() && is_harmless(it))?;
        let own: Vec<(Operand, Type)> = self.arguments();
        let pass = |(parameter, index): (&attributor_ir::Parameter, u32)| {
            if read.destination == Destination::Pointee(index) || read.status_pointer == Some(index)
            {
                return Some(None);
            }
            let (theirs, ours) =
                read.keys.iter().zip(keys).find(|(it, _)| it.argument() == Some(index))?;
            let passed: Option<(Operand, Type)> = match (*theirs, *ours) {
                (KeyPart::Argument(_), KeyPart::Constant(key)) => self
                    .module
                    .integer_width(parameter.ty)
                    .map(|_| (Operand::Int(parameter.ty, key as u128), parameter.ty)),
                _ if std::mem::discriminant(theirs) == std::mem::discriminant(ours) => {
                    own.get(ours.argument()? as usize).copied()
                }
                _ => None,
            };
            passed.filter(|it| it.1 == parameter.ty).map(|it| Some(it.0))
        };
        let passed = self
            .module
            .function(func)
            .parameters
            .iter()
            .zip(0..)
            .map(pass)
            .collect::<Option<_>>()?;
        Some((func, read, passed))
    }

    fn check_getter(&self, made: &Made, variable: Variable, read: &Read, site: &mut CheckSite<'_>) {
        let Some(holds) = self.compare(&mut site.code(), made, variable, read) else { return };
        let (state, getter) =
            (self.descriptions.variables.name(variable), self.module.function_name(made.callee));
        site.require(
            holds,
            "checks-model",
            format!("{getter} gives the {state} that the model expects"),
        );
    }

    /// Whether the getter's answer agrees with the table, which then holds it.
    fn compare(
        &self,
        code: &mut Builder<'_>,
        made: &Made,
        variable: Variable,
        read: &Read,
    ) -> Option<Operand> {
        let key: Operand = self.key(code, made, variable, &read.keys)?;
        let writer: TermWriter<'_> = self.writer(code, made, variable, key)?;
        let status = match read.status_pointer {
            Some(index) => {
                Some((self.load(code, made.arguments.get(index as usize)?.0, Type::I32), Type::I32))
            }
            None => made.result,
        };
        let stable: Computed = writer.condition(code, &read.stable);
        let mut counts: Operand = code.binary(BinaryOp::And, stable.value, stable.is_known);
        if let Status::SuccessIs(success) = read.status {
            let succeeded = status.map_or(Operand::FALSE, |(it, ty)| {
                code.icmp(IntPredicate::Eq, it, Operand::Int(ty, success as u128))
            });
            counts = code.binary(BinaryOp::And, counts, succeeded);
        }
        let (answer, ty): (Operand, Type) = match read.destination {
            Destination::Pointee(index) => {
                // A call that fails may have been given any pointer.
                let ty: Type = writer.state_type;
                let [out, spare] = [made.arguments.get(index as usize)?.0, self.table.address]
                    .map(|it| code.pointer_cast(it, ty));
                let pointer: Operand = code.select(counts, out, spare);
                (code.load(ty, pointer), ty)
            }
            _ => made.result?,
        };
        let expected: Computed = writer.value(code, &read.value, ty);
        let is_expected: Operand = code.binary(BinaryOp::And, counts, expected.is_known);
        let value: Operand = self.to_word(code, (answer, ty))?;
        let agrees: Operand = code.icmp(IntPredicate::Eq, answer, expected.value);
        if read.value == Term::Current {
            self.table.record(code, variable, key, Computed { value, is_known: counts });
        }
        Some(code.select(is_expected, agrees, Operand::TRUE))
    }

    fn writer<'w>(
        &'w self,
        code: &mut Builder<'_>,
        made: &'w Made,
        variable: Variable,
        key: Operand,
    ) -> Option<TermWriter<'w>> {
        let (module, state_type) = (self.module, self.descriptions.variables.ty(variable));
        let word: Computed = self.table.look_up(code, variable, key);
        let value: Operand = match module.integer_width(state_type) {
            Some(64) => word.value,
            Some(..64) => code.cast(CastOp::Trunc, word.value, state_type),
            None if module.is_pointer(state_type) => {
                code.cast(CastOp::IntToPtr, word.value, state_type)
            }
            _ => return None,
        };
        Some(TermWriter {
            module,
            arguments: &made.arguments,
            result: made.result,
            current: Computed { value, ..word },
            state_type,
        })
    }

    /// One word for all parts of a key. `None` for a text that is no constant.
    fn key(
        &self,
        code: &mut Builder<'_>,
        made: &Made,
        variable: Variable,
        keys: &[KeyPart],
    ) -> Option<Operand> {
        let mut word: Operand = number(0);
        for (position, &key) in keys.iter().enumerate() {
            let argument = key.argument().and_then(|it| made.arguments.get(it as usize).copied());
            let part: Operand =
                match (key, argument) {
                    (KeyPart::Constant(key), _) => {
                        number(sign_extend(key as u128, self.key_width(variable, position)) as u64)
                    }
                    (KeyPart::Argument(_), Some(argument)) => self.to_word(code, argument)?,
                    (KeyPart::Pointee(index, ty), _) => {
                        let value: Operand = made.pointees.iter().find(|it| it.0 == index)?.1;
                        self.to_word(code, (value, ty))?
                    }
                    (KeyPart::Text(_), Some((Operand::Value(Value::Const(pointer)), _))) => {
                        let text: &[u8] = self.module.constant_text(pointer)?;
                        number(text.iter().fold(0, |hash: u64, &byte| {
                            (hash ^ u64::from(byte)).wrapping_mul(SPREAD)
                        }))
                    }
                    _ => return None,
                };
            let earlier: Operand = code.binary(BinaryOp::Mul, word, number(SPREAD));
            word = code.binary(BinaryOp::Add, earlier, part);
        }
        Some(word)
    }

    /// The bits that the functions of `variable` take for this part of its key.
    fn key_width(&self, variable: Variable, position: usize) -> u32 {
        let width_in = |func: Func| {
            let description: &Description = self.descriptions.of(func)?;
            let keys = description.getter_of(variable).map(|it| &it.keys);
            match *keys.or(description.setter_of(variable).map(|it| &it.keys))?.get(position)? {
                KeyPart::Argument(index) => self
                    .module
                    .integer_width(self.module.function(func).parameters.get(index as usize)?.ty),
                KeyPart::Pointee(_, ty) => self.module.integer_width(ty),
                _ => None,
            }
        };
        self.module.functions().find_map(width_in).unwrap_or(64)
    }

    fn load(&self, code: &mut Builder<'_>, pointer: Operand, ty: Type) -> Operand {
        let pointer: Operand = code.pointer_cast(pointer, ty);
        code.load(ty, pointer)
    }

    fn to_word(&self, code: &mut Builder<'_>, (value, ty): (Operand, Type)) -> Option<Operand> {
        match self.module.integer_width(ty) {
            Some(64) => Some(value),
            Some(..64) => Some(code.cast(CastOp::SExt, value, Type::I64)),
            None if self.module.is_pointer(ty) => {
                Some(code.cast(CastOp::PtrToInt, value, Type::I64))
            }
            _ => None,
        }
    }
}

/// Whether one more call of a getter changes nothing that the program could notice.
fn is_harmless(read: &Read) -> bool {
    read.start_up.is_none()
        && !read.starts_runtime
        && read.stable == Term::Constant(1)
        && !matches!(read.status, Status::SuccessIs(_))
}
