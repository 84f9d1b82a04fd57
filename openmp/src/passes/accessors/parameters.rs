//! Parameters that hold a piece of state on entry, because every caller passes it there.

use attributor_aa::internals::{Definition, Equalities, Node};
use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::internals::{Transfers, Variable};
use attributor_ir::{CallSite, Func, Value};
use hashbrown::HashMap;

use crate::engine::Tracker;

/// Where a function finds the value that a variable has on entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StateParameter {
    /// The parameter with this index is the value.
    ByValue(u32),
    /// The parameter with this index points to the value.
    ByReference(u32),
}

/// For each function and variable, the first parameter that holds it.
pub(super) struct StateParameters(HashMap<(Func, Variable), StateParameter>);

/// The most parameters that are tried.
const MAX_PARAMETERS: usize = 16;

impl StateParameters {
    /// `equalities` has the classes of each function that follows a variable.
    pub(super) fn find(
        tracker: &Tracker,
        analysis: &Analysis<'_>,
        equalities: &HashMap<Func, Equalities>,
    ) -> Self {
        let module = analysis.module();
        let graph = analysis.program().call_graph();
        let mut parameters = Self(HashMap::new());
        for &func in
            graph.bottom_up().iter().rev().filter(|&&func| !graph.has_unknown_callers(func))
        {
            for variable in tracker.tracked(func).iter() {
                let ty = tracker.descriptions.variables.ty(variable);
                for (index, declared) in
                    (0..).zip(&module.function(func).parameters).take(MAX_PARAMETERS)
                {
                    let parameter = if declared.ty == ty {
                        StateParameter::ByValue(index)
                    } else {
                        StateParameter::ByReference(index)
                    };
                    // Assumed while the callers are checked, which makes it an induction over recursion.
                    parameters.0.insert((func, variable), parameter);
                    let passes = |&site: &CallSite| match analysis.function(site.caller) {
                        Some(facts) if !facts.is_live(site.inst) => true,
                        Some(facts) => equalities.get(&site.caller).is_some_and(|classes| {
                            parameters
                                .is_passed(tracker, &facts, classes, site, variable, parameter)
                                == Some(true)
                        }),
                        None => !analysis.is_live(attributor_core::Position::Function(site.caller)),
                    };
                    if graph.callers(func).iter().all(passes) {
                        break;
                    }
                    parameters.0.remove(&(func, variable));
                }
            }
        }
        parameters
    }

    pub(super) fn of(&self, func: Func, variable: Variable) -> Option<StateParameter> {
        self.0.get(&(func, variable)).copied()
    }

    fn is_passed(
        &self,
        tracker: &Tracker,
        facts: &FunctionFacts<'_>,
        classes: &Equalities,
        site: CallSite,
        variable: Variable,
        parameter: StateParameter,
    ) -> Option<bool> {
        if site.is_callback() {
            let spawns = &tracker.step_at(site.caller, site.inst)?.description()?.spawns;
            let (_, spawn) = spawns.iter().find(|(spawned, _)| *spawned == variable)?;
            return Some(parameter == StateParameter::ByReference(spawn.entry_pointer?));
        }
        let version = classes.leader(facts.version_before(site.inst, variable)?);
        let passed: Node = classes.leader(match parameter {
            StateParameter::ByValue(index) => facts.argument(site.inst, index as usize)?,
            StateParameter::ByReference(index) => {
                facts.pointee_argument(site.inst, index, facts.ty(version))?
            }
        });
        let is_own_parameter = || match self.of(site.caller, variable)? {
            StateParameter::ByValue(index) => Some(passed == facts.node(Value::Arg(index))),
            StateParameter::ByReference(index) => Some(
                facts.pointee_parameter(passed)? == index && facts.ty(passed) == facts.ty(version),
            ),
        };
        Some(
            passed == version
                || (facts.definition(version) == Definition::Entry(variable)
                    && is_own_parameter()?),
        )
    }
}
