//! Changes the signatures of functions together with all their calls.
//!
//! Headers and argument lists are rewritten in place, with poison for each new argument. Ordinary
//! patches then add the loads and casts, and put their results in. Until they have, a replaced
//! parameter waits at the end of its function's list.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::in_place::InPlace;
use super::open_body::OpenInst;
use super::values::RESULT_METADATA;
use crate::{
    Attrs, Builder, CallGraph, CallSite, Callback, CastOp, ConstKind, Expression, Func, Inst,
    InstFlags, MemoryEffects, MetadataRef, Module, Opcode, Operand, Parameter, ParameterChange,
    Patch, Refusal, SignatureChange, Span, Type, TypeData, Value,
};

/// A change that passed its checks, with what the header said before it.
struct Accepted<'a> {
    change: &'a SignatureChange,
    old_types: Vec<Type>,
    new_types: Vec<Type>,
}

impl Module {
    /// Makes each change that passes [`Module::check_signature_change`], at the definition and at
    /// every call and callback. Of two changes that concern one call of a broker, only the first is
    /// made.
    ///
    /// `graph` must be up to date. Afterwards it is stale, as are the ids in the changed functions
    /// and their callers. Debug information says that a changed function cannot be called by its
    /// old type.
    pub fn change_signatures(
        &mut self,
        graph: &CallGraph,
        changes: &[SignatureChange],
    ) -> Vec<Result<(), Refusal>> {
        let (mut accepted, mut outcomes) = (Vec::new(), Vec::new());
        let (mut changed_functions, mut changed_calls) = (BTreeSet::new(), BTreeSet::new());
        for change in changes {
            let calls = graph.callers(change.func).iter().map(|site| (site.caller, site.inst));
            let is_second = changed_functions.contains(&change.func)
                || calls.clone().any(|call| changed_calls.contains(&call));
            let outcome = if is_second {
                Err(Refusal::Conflict)
            } else {
                self.check_signature_change(graph, change)
            };
            if outcome.is_ok() {
                changed_functions.insert(change.func);
                changed_calls.extend(calls);
                let old_types: Vec<Type> =
                    self.function(change.func).parameters.iter().map(|it| it.ty).collect();
                let new_types = change
                    .parameters
                    .iter()
                    .zip(&old_types)
                    .flat_map(|(fate, &ty)| fate.types(ty))
                    .collect();
                accepted.push(Accepted { change, old_types, new_types });
            }
            outcomes.push(outcome);
        }

        // Calls copy their operands into patches, so all other changes of operands come first.
        let edited = changed_functions
            .into_iter()
            .chain(changed_calls.into_iter().map(|(caller, _)| caller));
        let open = |func: Func| (func, (InPlace::new(self.body_of(func)), Patch::new(func)));
        let mut work: BTreeMap<Func, (InPlace, Patch)> =
            edited.collect::<BTreeSet<Func>>().into_par_iter().map(open).collect();
        let mut sites: BTreeMap<Func, Vec<(CallSite, &Accepted<'_>)>> = BTreeMap::new();
        for accepted in &accepted {
            let (body, patch) = work.get_mut(&accepted.change.func).expect("it was opened above");
            self.change_definition(accepted, body, patch);
            for &site in graph.callers(accepted.change.func) {
                sites.entry(site.caller).or_default().push((site, accepted));
            }
        }
        let (mut bodies, mut patches): (Vec<(Func, InPlace)>, Vec<Patch>) =
            (Vec::new(), Vec::new());
        for (func, (mut body, mut patch)) in work {
            let sites = sites.remove(&func).unwrap_or_default();
            let dropped = sites.iter().filter(|(_, accepted)| accepted.change.drops_result);
            self.drop_results(&mut body, dropped.map(|(site, _)| site.inst).collect());
            for (site, accepted) in sites {
                body.edit_call(site.inst, |call| {
                    self.change_call(graph, site, accepted, call, &mut patch);
                });
            }
            bodies.push((func, body));
            patches.push(patch);
        }
        self.put_back(bodies);
        self.apply_all(patches);
        accepted.iter().for_each(|accepted| self.remove_replaced_parameters(accepted));
        outcomes
    }

    fn change_definition(
        &mut self,
        accepted: &Accepted<'_>,
        body: &mut InPlace,
        patch: &mut Patch,
    ) {
        let Accepted { change, new_types, .. } = accepted;
        let (mut parameters, mut replaced) = (Vec::new(), Vec::new());
        let mut stand_ins = Vec::new();
        for (old, fate) in
            self.function(change.func).parameters.clone().into_iter().zip(&change.parameters)
        {
            let first = parameters.len() as u32;
            if *fate != ParameterChange::Keep {
                let new = |ty: Type| Parameter { ty, attrs: Attrs::NONE, name: None };
                parameters.extend(fate.types(old.ty).into_iter().map(new));
            }
            let stand_in = match fate {
                ParameterChange::Keep => {
                    parameters.push(Parameter { attrs: self.kept_attrs(old.attrs, change), ..old });
                    Value::Arg(first)
                }
                ParameterChange::Drop => self.poison(old.ty),
                ParameterChange::Promote { parts, loads, .. } => {
                    for &(load, index) in loads {
                        let (passed, part) = (Value::Arg(first + index as u32), parts[index]);
                        let value = self.convert(
                            &mut patch.before(load),
                            passed.into(),
                            part.passed_as,
                            part.ty,
                        );
                        patch.replace(Value::Inst(load), value);
                        patch.delete(load);
                    }
                    self.poison(old.ty)
                }
                ParameterChange::Retype(_) | ParameterChange::Expand { .. } => {
                    let waiting = Value::Arg((new_types.len() + replaced.len()) as u32);
                    replaced.push(old);
                    let rebuilt = self.unpack(&mut patch.at_entry(), fate, old.ty, first);
                    patch.replace(waiting, rebuilt);
                    waiting
                }
            };
            stand_ins.push(stand_in);
        }
        body.map_values(|value| {
            if let Value::Arg(index) = value { stand_ins[index as usize] } else { value }
        });

        let has_new_alloca =
            change.parameters.iter().any(|fate| matches!(fate, ParameterChange::Expand { .. }));
        for data in body.insts_mut() {
            // `tail` promises that the callee reads no alloca.
            if has_new_alloca {
                data.flags -= InstFlags::TAIL;
            }
            if change.drops_result && data.opcode == Opcode::Ret {
                data.operands = Span::default();
            }
        }
        parameters.append(&mut replaced);
        self.change_header(accepted, parameters);
        self.renumber_callbacks(accepted, &stand_ins);
        self.mark_uncallable(change.func);
    }

    fn change_header(&mut self, accepted: &Accepted<'_>, parameters: Vec<Parameter>) {
        let func = accepted.change.func;
        let attrs = self.function_attrs_after(self.function(func).attrs, accepted);
        let function = &mut self.functions[func.index()];
        if accepted.change.drops_result {
            function.result_type = Type::VOID;
            function.result_attrs = Attrs::NONE;
        }
        let signature = TypeData::Function {
            result: function.result_type,
            parameters: accepted.new_types.as_slice().into(),
            variadic: false,
        };
        function.signature = self.context.intern_type(signature);
        function.parameters = parameters;
        function.attrs = attrs;
    }

    /// Keeps the `!callback` metadata of a function that is itself a broker in step with its
    /// parameters.
    fn renumber_callbacks(&mut self, accepted: &Accepted<'_>, stand_ins: &[Value]) {
        let func = accepted.change.func;
        let mut nodes = Vec::new();
        for callback in Callback::declared_by(self, func) {
            let indices = [Some(callback.callee)].into_iter().chain(callback.arguments);
            let items =
                indices.map(|index| match index.and_then(|index| stand_ins.get(index as usize)) {
                    Some(Value::Arg(new)) => format!("i64 {new}, "),
                    _ => "i64 -1, ".to_owned(),
                });
            let text =
                format!("!{{{}i1 {}}}", items.collect::<String>(), callback.forwards_variadic);
            nodes.push(format!("!{}", self.add_metadata(text.into_bytes())));
        }
        if nodes.is_empty() {
            return;
        }
        let list = self.add_metadata(format!("!{{{}}}", nodes.join(", ")).into_bytes());
        let global = self.function(func).global;
        for attachment in &mut self.globals[global.index()].attachments {
            if self.context.text(attachment.kind) == b"callback" {
                attachment.node = MetadataRef::Numbered(list);
            }
        }
    }

    /// Makes `calls` yield nothing.
    fn drop_results(&mut self, body: &mut InPlace, calls: Vec<Inst>) {
        let mut poisons = BTreeMap::new();
        for inst in calls {
            body.edit_call(inst, |call| {
                if call.data.ty != Type::VOID {
                    poisons.insert(Value::Inst(inst), self.poison(call.data.ty));
                }
                call.data.ty = Type::VOID;
                call.data.name = None;
                call.data.flags &= InstFlags::TAIL | InstFlags::NOTAIL;
                call.attachments.retain(|found| !RESULT_METADATA.contains(&self.text(found.kind)));
                call.call.iter_mut().for_each(|data| data.result_attrs = Attrs::NONE);
            });
        }
        if !poisons.is_empty() {
            body.map_values(|value| poisons.get(&value).copied().unwrap_or(value));
        }
    }

    fn change_call(
        &mut self,
        graph: &CallGraph,
        site: CallSite,
        accepted: &Accepted<'_>,
        call: &mut OpenInst,
        patch: &mut Patch,
    ) {
        let change = accepted.change;
        let broker = graph
            .callback(site)
            .map(|callback| (graph.calls_at(site.caller, site.inst)[0].callee, callback));
        // From here on, arguments and parameters correspond one to one.
        let (first_parameter, first_argument) = match broker {
            Some((broker, callback)) => {
                (callback.arguments.len(), self.function(broker).parameters.len())
            }
            None => (0, 0),
        };
        let old_operands = call.operands.split_off(first_argument);
        let old_attrs = call.argument_attrs.split_off(first_argument);
        for (index, (&argument, &attrs)) in old_operands.iter().zip(&old_attrs).enumerate() {
            let parameter = first_parameter + index;
            let Some(fate) =
                change.parameters.get(parameter).filter(|&fate| *fate != ParameterChange::Keep)
            else {
                call.operands.push(argument);
                call.argument_attrs.push(self.kept_attrs(attrs, change));
                continue;
            };
            let old_type = accepted.old_types[parameter];
            let values = self.pack(&mut patch.before(site.inst), fate, old_type, argument.into());
            for (value, ty) in values.into_iter().zip(fate.types(old_type)) {
                patch.set_operand(site.inst, call.operands.len(), value);
                call.operands.push(self.poison(ty));
                call.argument_attrs.push(Attrs::NONE);
            }
        }
        call.operands.extend(&old_operands[old_attrs.len()..]);

        let Some((broker, callback)) = broker else {
            let address = Value::Const(self.intern_address(change.func));
            *call.operands.last_mut().expect("a call has a callee") = address;
            let data = call.call.as_mut().expect("a call site is a call");
            data.signature = self.function(change.func).signature;
            data.function_attrs = self.function_attrs_after(data.function_attrs, accepted);
            return;
        };
        let callee = &mut call.operands[callback.callee as usize];
        *callee = self.address_as(change.func, self.value_type(site.caller, *callee));
        if let Some(index) = change
            .brokers
            .iter()
            .find(|listed| listed.func == broker)
            .and_then(|it| it.count_argument)
        {
            let ty = self.function(broker).parameters[index as usize].ty;
            let count = call.argument_attrs.len() - first_argument;
            patch.set_operand(site.inst, index as usize, Operand::Int(ty, count as u128));
        }
    }

    /// The arguments that a caller passes in place of `argument`.
    fn pack(
        &mut self,
        code: &mut Builder<'_>,
        fate: &ParameterChange,
        old: Type,
        argument: Operand,
    ) -> Vec<Operand> {
        match fate {
            ParameterChange::Keep => vec![argument],
            ParameterChange::Drop => Vec::new(),
            ParameterChange::Retype(ty) => vec![self.convert(code, argument, old, *ty)],
            ParameterChange::Expand { align, parts, .. }
            | ParameterChange::Promote { align, parts, .. } => {
                let load = |part: &crate::Part| {
                    let address = address_at(code, argument, part.offset, part.ty);
                    let value =
                        code.aligned_load(part.ty, address, alignment_at(*align, part.offset));
                    self.convert(code, value, part.ty, part.passed_as)
                };
                parts.iter().map(load).collect()
            }
        }
    }

    /// What stands for an old parameter, made from the new ones that start at the index `first`.
    fn unpack(
        &mut self,
        code: &mut Builder<'_>,
        fate: &ParameterChange,
        old: Type,
        first: u32,
    ) -> Operand {
        let ParameterChange::Expand { size, align, parts } = fate else {
            return self.convert(code, Value::Arg(first).into(), fate.types(old)[0], old);
        };
        let bytes = self.context.intern_type(TypeData::Array { length: *size, element: Type::I8 });
        let slot = code.alloca(bytes, None, Some(*align));
        for (index, part) in (first..).zip(parts) {
            let value = self.convert(code, Value::Arg(index).into(), part.passed_as, part.ty);
            let address = address_at(code, slot, part.offset, part.ty);
            code.aligned_store(value, address, alignment_at(*align, part.offset));
        }
        let slot_type = self.pointer_to(bytes, self.layout.alloca_address_space());
        self.convert(code, slot, slot_type, old)
    }

    fn convert(&mut self, code: &mut Builder<'_>, value: Operand, from: Type, to: Type) -> Operand {
        self.conversion(from, to)
            .into_iter()
            .fold(value, |value, (op, ty)| code.cast(op, value, ty))
    }

    /// Only debug information can still name a replaced parameter.
    fn remove_replaced_parameters(&mut self, accepted: &Accepted<'_>) {
        let (func, count) = (accepted.change.func, accepted.new_types.len());
        let replaced = self.functions[func.index()].parameters.split_off(count);
        if replaced.is_empty() {
            return;
        }
        let mut body = InPlace::new(self.body_of(func));
        body.map_values(|value| match value {
            Value::Arg(index) if index as usize >= count => {
                self.poison(replaced[index as usize - count].ty)
            }
            _ => value,
        });
        self.put_back(vec![(func, body)]);
    }

    fn kept_attrs(&mut self, attrs: Attrs, change: &SignatureChange) -> Attrs {
        if change.drops_result { self.without_keywords(attrs, &["returned"]) } else { attrs }
    }

    /// The attributes of the function, or of a direct call of it, that still hold.
    fn function_attrs_after(&mut self, attrs: Attrs, accepted: &Accepted<'_>) -> Attrs {
        let mut removed = vec!["allocsize", "allockind"];
        // An access counts as one of argument memory if it is based on a pointer parameter.
        let moves_pointer = accepted.change.parameters.iter().zip(&accepted.old_types).any(
            |(fate, &old)| match fate {
                ParameterChange::Keep | ParameterChange::Drop => false,
                ParameterChange::Retype(new) => self.is_pointer(old) != self.is_pointer(*new),
                ParameterChange::Expand { parts, .. } | ParameterChange::Promote { parts, .. } => {
                    parts.iter().any(|part| self.is_pointer(part.passed_as))
                }
            },
        );
        let everywhere = [MemoryEffects::empty(), MemoryEffects::READ, MemoryEffects::WRITE];
        if moves_pointer && !everywhere.contains(&self.attrs(attrs).memory()) {
            removed.extend(["memory", "argmemonly", "inaccessiblemem_or_argmemonly"]);
        }
        self.without_keywords(attrs, &removed)
    }

    /// A list that has none of `keywords` keeps its id, and so its attribute group.
    fn without_keywords(&mut self, attrs: Attrs, keywords: &[&str]) -> Attrs {
        let has_any = keywords.iter().any(|keyword| self.has_keyword(attrs, keyword));
        if has_any { self.with_keywords(attrs, keywords, &[]) } else { attrs }
    }

    /// The address of `func` as a pointer of the type `ty`.
    fn address_as(&mut self, func: Func, ty: Type) -> Value {
        let address = self.intern_address(func);
        if self.constant(address).ty == ty {
            return Value::Const(address);
        }
        let cast = Expression {
            opcode: Opcode::Cast(CastOp::BitCast),
            flags: InstFlags::empty(),
            operands: [address].into(),
            source_type: None,
            in_range: None,
        };
        Value::Const(self.context.intern_constant(ty, ConstKind::Expression(Box::new(cast))))
    }

    fn poison(&mut self, ty: Type) -> Value {
        Value::Const(self.context.intern_constant(ty, ConstKind::Poison))
    }
}

/// A pointer to a `ty` that lies `offset` bytes after `base`.
fn address_at(code: &mut Builder<'_>, mut base: Operand, offset: u64, ty: Type) -> Operand {
    if offset != 0 {
        let bytes = code.pointer_cast(base, Type::I8);
        base = code.gep(Type::I8, bytes, &[Operand::Int(Type::I64, offset.into())]);
    }
    code.pointer_cast(base, ty)
}

fn alignment_at(align: u64, offset: u64) -> u64 {
    1 << (align | offset).trailing_zeros()
}
