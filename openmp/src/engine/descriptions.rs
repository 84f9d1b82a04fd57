//! What the plugins say about the declarations of one module.

use std::sync::Arc;

use attributor_aa::internals::{is_builtin_call, is_library_name};
use attributor_core::internals::Variable;
use attributor_core::{Broker, Callee, Deduced, Facts, HiddenState};
use attributor_ir::{Call, Func, Module};
use cranelift_entity::SecondaryMap;
use hashbrown::HashSet;

use super::answers::{Answers, is_weak};
use super::callee_class::CalleeClass;
use super::declaration::Description;
use super::registry::Registry;
use super::variables::Variables;

/// What the plugins say about one module.
#[derive(Default)]
pub(crate) struct Descriptions {
    pub(crate) variables: Variables,
    declarations: SecondaryMap<Func, Option<Arc<Description>>>,
    warnings: Vec<String>,
    /// The name and the signature of a getter for each state that has one.
    pub(crate) getters_for_checks: Vec<(String, String)>,
}

/// The entry of the descriptions in [`Facts`].
struct Cached(Arc<Descriptions>);

impl Deduced for Cached {
    fn deduce(facts: &Facts<'_>) -> Self {
        let states = facts.setting::<Registry>().states(facts);
        let states: Vec<&dyn HiddenState> = states.iter().map(Arc::as_ref).collect();
        Self(Arc::new(Descriptions::ask(&states, facts.module())))
    }
}

impl Descriptions {
    /// What the registered plugins say about the module.
    pub(crate) fn of_module<'m>(facts: &Facts<'m>) -> &'m Arc<Self> {
        &facts.get::<Cached>().0
    }

    /// Asks every plugin about every declaration in `module`.
    fn ask(states: &[&dyn HiddenState], module: &Module) -> Self {
        if states.is_empty() {
            return Self::default();
        }
        let callees: Vec<Callee<'_>> =
            module.functions().filter_map(|func| Callee::new(module, func)).collect();
        let (variables, followed) = Variables::choose(states, module, &callees);
        let mut descriptions = Self { variables, ..Self::default() };
        let followed_states = states.iter().zip(&followed).filter(|(_, it)| it.is_some());
        descriptions.getters_for_checks =
            followed_states.filter_map(|(state, _)| state.getter_for_checks(module)).collect();
        descriptions.declarations.resize(module.function_count());
        let mut warned: HashSet<String> = HashSet::new();
        for callee in &callees {
            let description = descriptions.describe(states, &followed, callee);
            descriptions.declarations[callee.func()] = Some(Arc::new(description));
            for warning in states.iter().filter_map(|state| state.warning(callee)) {
                if warned.insert(warning.clone()) {
                    descriptions.warnings.push(warning);
                }
            }
        }
        descriptions
    }

    /// Joins the answers of `states` about `callee`. `followed` has the variable of each state.
    fn describe(
        &self,
        states: &[&dyn HiddenState],
        followed: &[Option<Variable>],
        callee: &Callee<'_>,
    ) -> Description {
        let has_library_name = is_library_name(callee.name());
        let mut description = Description { has_library_name, ..Description::default() };
        let is_self_contained =
            !is_weak(callee) && states.iter().any(|state| state.is_self_contained(callee));
        let class = CalleeClass::of(callee, is_self_contained);
        let mut must_stay = false;
        for (&state, &variable) in states.iter().zip(followed) {
            let answers = Answers::of(state, callee);
            if description.broker.is_none() {
                description.broker = answers.spawn.as_ref().map(|spawn| spawn.broker.clone());
            }
            let Some(variable) = variable else {
                must_stay |= answers.keep_call(false);
                continue;
            };
            let properties = self.variables.properties(variable);
            // Whether a call starts the runtime is decided where it stands.
            must_stay |= !properties.counts_start_up && answers.keep_call(true);
            description.add(&self.variables, variable, answers, class.touch(properties));
        }
        description.is_removable =
            description.is_accessor() && !must_stay && !description.has_hidden_input;
        description
    }

    /// How the declaration `func` runs a callback, for
    /// [`Program::with_brokers`](attributor_core::Program::with_brokers).
    pub(crate) fn broker(&self, func: Func) -> Option<Broker> {
        self.of(func)?.broker.clone()
    }

    /// What the user should hear.
    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether the module declares a getter or a setter.
    pub(crate) fn has_state(&self) -> bool {
        !self.variables.infos().is_empty()
    }

    pub(crate) fn has_setters(&self) -> bool {
        self.declarations.values().flatten().any(|description| !description.setters.is_empty())
    }

    /// Whether the module declares a setter of `variable` that is more than the end of a bracket.
    pub(crate) fn can_be_set(&self, variable: Variable) -> bool {
        let mut described = self.declarations.values().flatten();
        described.any(|it| it.brackets.is_empty() && it.sets().contains(variable))
    }

    pub(crate) fn of(&self, func: Func) -> Option<&Arc<Description>> {
        self.declarations[func].as_ref()
    }

    /// What holds for `call` in `caller`.
    pub(crate) fn of_call(
        &self,
        module: &Module,
        caller: Func,
        call: &Call<'_>,
    ) -> Option<&Arc<Description>> {
        let description = self.of(module.callee(call)?)?;
        if description.has_library_name && !is_builtin_call(module, caller, call) {
            return None;
        }
        Some(description)
    }
}
