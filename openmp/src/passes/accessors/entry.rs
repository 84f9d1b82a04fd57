//! Parameters that hold a piece of state on entry, because every caller passes it there.

use attributor_aa::internals::{Definition, Equalities, Node};
use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::internals::{Transfers, Variable};
use attributor_ir::{CallSite, Func, Value};
use hashbrown::HashMap;

use crate::engine::Tracker;

/// Where a function finds the value that a variable has on entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holder {
    Argument(u32),
    Pointee(u32),
}

pub(crate) struct Holders(HashMap<(Func, Variable), Holder>);

/// The most parameters that are tried.
const MAX_PARAMETERS: usize = 16;

impl Holders {
    /// `equalities` has the classes of each function that follows a variable.
    pub(crate) fn find(
        tracker: &Tracker,
        analysis: &Analysis<'_>,
        equalities: &HashMap<Func, Equalities>,
    ) -> Self {
        let (module, graph) = (analysis.module(), analysis.program().call_graph());
        let mut holders = Self(HashMap::new());
        for &func in
            graph.bottom_up().iter().rev().filter(|&&func| !graph.has_unknown_callers(func))
        {
            for variable in tracker.tracked(func).iter() {
                let ty = tracker.variables()[variable.index()].ty;
                for (index, parameter) in
                    (0..).zip(&module.function(func).parameters).take(MAX_PARAMETERS)
                {
                    let holder = if parameter.ty == ty {
                        Holder::Argument(index)
                    } else {
                        Holder::Pointee(index)
                    };
                    // Assumed while the callers are checked, which makes it an induction over recursion.
                    holders.0.insert((func, variable), holder);
                    let passes = |&site: &CallSite| match analysis.function(site.caller) {
                        Some(facts) if !facts.is_live(site.inst) => true,
                        Some(facts) => equalities.get(&site.caller).is_some_and(|classes| {
                            holders.is_passed(tracker, &facts, classes, site, variable, holder)
                                == Some(true)
                        }),
                        None => !analysis.is_live(attributor_core::Position::Function(site.caller)),
                    };
                    if graph.callers(func).iter().all(passes) {
                        break;
                    }
                    holders.0.remove(&(func, variable));
                }
            }
        }
        holders
    }

    pub(crate) fn of(&self, func: Func, variable: Variable) -> Option<Holder> {
        self.0.get(&(func, variable)).copied()
    }

    fn is_passed(
        &self,
        tracker: &Tracker,
        facts: &FunctionFacts<'_>,
        classes: &Equalities,
        site: CallSite,
        variable: Variable,
        holder: Holder,
    ) -> Option<bool> {
        if site.is_callback() {
            let spawns = &tracker.step_at(site.caller, site.inst)?.description()?.spawns;
            let (_, spawn) = spawns.iter().find(|(spawned, _)| *spawned == variable)?;
            return Some(holder == Holder::Pointee(spawn.entry_pointer?));
        }
        let version = classes.leader(facts.version_before(site.inst, variable)?);
        let passed: Node = classes.leader(match holder {
            Holder::Argument(index) => facts.argument(site.inst, index as usize)?,
            Holder::Pointee(index) => {
                facts.pointee_argument(site.inst, index, facts.ty(version))?
            }
        });
        let is_own_holder = || match self.of(site.caller, variable)? {
            Holder::Argument(index) => Some(passed == facts.node(Value::Arg(index))),
            Holder::Pointee(index) => Some(
                facts.pointee_parameter(passed)? == index && facts.ty(passed) == facts.ty(version),
            ),
        };
        Some(
            passed == version
                || (facts.definition(version) == Definition::Entry(variable) && is_own_holder()?),
        )
    }
}
