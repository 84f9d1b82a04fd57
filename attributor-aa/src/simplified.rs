//! Gathers what the registered call simplifiers say, as the transfers that value analysis reads.

use std::collections::BTreeMap;

use attributor_core::internals::{
    Assignment, Target, Transfer, Transfers, Variable, VariableInfo, VariableSet,
};
use attributor_core::{Deduced, Facts, Simplification, Simplifiers};
use attributor_ir::{Func, Inst, Type};

use crate::has_effectful_bundle;

/// The calls about which some simplifier has something to say.
pub(crate) struct SimplifiedCalls(BTreeMap<(Func, Inst), Simplification>);

impl Deduced for SimplifiedCalls {
    fn deduce(facts: &Facts<'_>) -> Self {
        let (module, simplifiers) = (facts.module(), facts.setting::<Simplifiers>());
        let mut calls = BTreeMap::new();
        for simplifier in simplifiers.iter().filter(|it| it.simplifies_calls()) {
            for (func, body) in module.bodies() {
                for inst in body.insts() {
                    if body.call(inst).is_some_and(|call| !has_effectful_bundle(module, &call))
                        && !calls.contains_key(&(func, inst))
                        && let Some(answer) = simplifier.simplify(facts, func, inst)
                    {
                        calls.insert((func, inst), answer);
                    }
                }
            }
        }
        Self(calls)
    }
}

impl SimplifiedCalls {
    /// The calls that only compute their results, in order.
    pub(crate) fn pure_calls(&self) -> impl Iterator<Item = (Func, Inst)> {
        self.0.iter().filter(|(_, answer)| answer.is_pure).map(|(&call, _)| call)
    }
}

/// The transfers of the hidden variables, with the simplified results laid over them.
pub(crate) struct AllTransfers<'f> {
    of_state: &'f dyn Transfers,
    simplified: BTreeMap<(Func, Inst), Transfer>,
}

impl<'f> AllTransfers<'f> {
    pub(crate) fn new(facts: &'f Facts<'_>) -> Self {
        let simplifiers: Simplifiers = facts.setting();
        let of_state = simplifiers.iter().find_map(|it| it.transfers(facts)).unwrap_or(&());
        let mut simplified = BTreeMap::new();
        for (&(func, inst), answer) in &facts.get::<SimplifiedCalls>().0 {
            let mut transfer = of_state.transfer(func, inst).cloned().unwrap_or_default();
            let has_result = transfer.assignments.iter().any(|it| it.target == Target::Result);
            let is_void =
                facts.module().value_type(func, attributor_ir::Value::Inst(inst)) == Type::VOID;
            if !has_result && !is_void {
                let result = Assignment::new(Target::Result, None, answer.result.clone());
                transfer.assignments.push(result);
            }
            transfer.never_unwinds |= answer.is_pure;
            simplified.insert((func, inst), transfer);
        }
        Self { of_state, simplified }
    }
}

impl Transfers for AllTransfers<'_> {
    fn transfer(&self, func: Func, inst: Inst) -> Option<&Transfer> {
        self.simplified.get(&(func, inst)).or_else(|| self.of_state.transfer(func, inst))
    }

    fn variables(&self) -> &[VariableInfo] {
        self.of_state.variables()
    }

    fn variable_named(&self, name: &str) -> Option<Variable> {
        self.of_state.variable_named(name)
    }

    fn variable_name(&self, variable: Variable) -> &str {
        self.of_state.variable_name(variable)
    }

    fn tracked(&self, func: Func) -> VariableSet {
        self.of_state.tracked(func)
    }
}
