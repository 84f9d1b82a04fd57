//! The checks of `align`, `dereferenceable`, `nofpclass` and `noalias`, and of computed numbers.

use attributor_core::{Facts, Position};
use attributor_ir::{
    BinaryOp, CastOp, FloatKind, FloatPredicate, Func, IntPredicate, IrAttribute, Module, Opcode,
    Operand, Type, TypeData, Value,
};

use super::extension::{CheckSite, FactCheck};
use super::function::subject;
use crate::Analysis;
use crate::fact::Values;
use crate::passes::annotate_dereferenceable;
use crate::passes::spelling::spell;
use crate::properties::{Align, FloatClasses, NonNull, Property, ValueProperty};
use crate::semantics::PointerUse;

pub(super) struct CheckAttributes;

impl FactCheck for CheckAttributes {
    fn check_value(&self, facts: &Facts<'_>, at: Position, value: Value, site: &mut CheckSite<'_>) {
        let Some(func) = at.function() else { return };
        let ty: Type = facts.module().value_type(func, value);
        let is_on_function = matches!(at, Position::Argument(..) | Position::Returned(_));
        match facts.module().ty(ty) {
            TypeData::Pointer { .. } if is_on_function => {
                check_alignment(facts, at, value, site);
                check_bytes(facts, at, value, ty, site);
                if let Position::Argument(_, index) = at {
                    check_sole(facts, func, index, site);
                }
            }
            TypeData::Float(_) => {
                check_classes(facts, at, value, ty, site);
                check_number(facts, at, value, ty, site);
            }
            _ => {}
        }
    }
}

fn claim(at: Position, attribute: &IrAttribute) -> String {
    format!("{} is {}", subject(at), spell(attribute))
}

fn check_alignment(facts: &Facts<'_>, at: Position, value: Value, site: &mut CheckSite<'_>) {
    let state: Align = Property::<Align>::of(facts).at(at);
    let Some(attribute) = Align::attribute(&state) else { return };
    let mut code = site.code();
    let address: Operand = code.cast(CastOp::PtrToInt, value.into(), Type::I64);
    let rest = code.binary(BinaryOp::And, address, Operand::Int(Type::I64, (state.0 - 1).into()));
    let holds = code.icmp(IntPredicate::Eq, rest, Operand::Int(Type::I64, 0));
    site.require(holds, "checks-align", claim(at, &attribute));
}

/// Reads the last byte, so a wrong claim is a fault if that is not mapped, and a report under
/// AddressSanitizer.
fn check_bytes(facts: &Facts<'_>, at: Position, value: Value, ty: Type, site: &mut CheckSite<'_>) {
    let attribute = annotate_dereferenceable::attributes(facts)(at);
    let Some(attribute @ IrAttribute::Dereferenceable(bytes)) = attribute else { return };
    let sink: Operand = site.plan.patch.stack_slot(Type::I8);
    let mut code = site.code();
    let start: Operand = code.pointer_cast(value.into(), Type::I8);
    let last: Operand = code.gep(Type::I8, start, &[Operand::Int(Type::I64, (bytes - 1).into())]);
    let byte: Operand = code.aligned_load(Type::I8, last, 1);
    code.aligned_store(byte, sink, 1);
    let holds = code.icmp(IntPredicate::Ne, value.into(), Operand::Null(ty));
    let may_be_zero: bool = !NonNull::trusts_uses_in(facts.module(), site.plan.patch.func());
    if !may_be_zero && facts.module().address_space(ty) == Some(0) {
        site.require(holds, "checks-dereferenceable", claim(at, &attribute));
    }
}

/// Compares a sole parameter with each other one that it would conflict with.
fn check_sole(facts: &Facts<'_>, func: Func, index: u32, site: &mut CheckSite<'_>) {
    let (analysis, module): (Analysis<'_>, &Module) = (Analysis::of(facts), facts.module());
    let (pointers, parameters) = (&analysis.results.pointers, &module.function(func).parameters);
    if !pointers.loans.is_sole(func, index) {
        return;
    }
    let (own, ty) = (Operand::Value(Value::Arg(index)), parameters[index as usize].ty);
    for (_, other) in
        parameters.iter().zip(0..).filter(|&(it, other)| other != index && it.ty == ty)
    {
        let [mine, theirs] = [index, other].map(|it| pointers.parameter_use(func, it));
        if theirs.intersects(PointerUse::ACCESS) && (mine | theirs).contains(PointerUse::WRITE) {
            let mut code = site.code();
            let differ = code.icmp(IntPredicate::Ne, own, Value::Arg(other).into());
            let is_null = code.icmp(IntPredicate::Eq, own, Operand::Null(ty));
            let holds = code.binary(BinaryOp::Or, differ, is_null);
            site.require(
                holds,
                "checks-noalias",
                format!("argument {index} is not argument {other}"),
            );
        }
    }
}

fn check_classes(
    facts: &Facts<'_>,
    at: Position,
    value: Value,
    ty: Type,
    site: &mut CheckSite<'_>,
) {
    let (module, state) = (facts.module(), Property::<FloatClasses>::of(facts).at(at));
    let (Some(attribute), &TypeData::Float(kind)) =
        (FloatClasses::attribute(&state), module.ty(ty))
    else {
        return;
    };
    if !module.dialect().has_nofpclass_attribute() {
        return;
    }
    let prefix: &str = if kind == FloatKind::BFloat { "bf" } else { "f" };
    let name = format!("llvm.is.fpclass.{prefix}{}", kind.bits());
    let test: Func =
        site.plan.patch.declare(&name, &format!("i1 ({}, i32)", module.display_type(ty)));
    let holds =
        site.code().call(test, &[value.into(), Operand::Int(Type::I32, state.0.bits().into())]);
    site.require(holds, "checks-nofpclass", claim(at, &attribute));
}

fn check_number(facts: &Facts<'_>, at: Position, value: Value, ty: Type, site: &mut CheckSite<'_>) {
    let analysis = Analysis::of(facts);
    let Some(&Values::Number(number)) = analysis.fact(at).map(|(fact, _)| &fact.values) else {
        return;
    };
    let wanted: Operand = site.plan.patch.constant(number.to_constant(facts.module(), ty)).into();
    let holds = site.code().compute(Opcode::FCmp(FloatPredicate::Oeq), &[value.into(), wanted]);
    site.require(holds, "checks-number", format!("{} is {:?}", subject(at), number.value()));
}
