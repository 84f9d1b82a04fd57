//! Which pieces of state get a variable.
//!
//! A state is followed if the module declares a call of it that could be rewritten, or if a state
//! that is followed for that reason depends on it.

use std::collections::{BTreeMap, BTreeSet};

use attributor_core::internals::{Variable, VariableInfo, VariableSet};
use attributor_core::{Callee, HiddenState, Properties, Touch};
use attributor_ir::{Module, Type};

use super::answers::Answers;

/// A name that the user can put on a function, and what it promises.
pub(crate) struct Assumption {
    pub(crate) name: String,
    pub(crate) touch: Touch,
    pub(crate) variables: VariableSet,
}

/// The states that are followed in one module.
#[derive(Default)]
pub(crate) struct Variables {
    /// By variable, as `infos` is.
    properties: Vec<Properties>,
    infos: Vec<VariableInfo>,
    assumptions: Vec<Assumption>,
    /// The states that others name.
    consultable: BTreeMap<String, Variable>,
}

impl Variables {
    /// Chooses among `states`. Also returns the variable of each, if it got one.
    pub(super) fn choose(
        states: &[&dyn HiddenState],
        module: &Module,
        callees: &[Callee<'_>],
    ) -> (Self, Vec<Option<Variable>>) {
        let mut variables = Self::default();
        let mut followed: Vec<Option<Variable>> = vec![None; states.len()];
        let mut wanted: BTreeSet<String> = BTreeSet::new();
        for (&state, variable) in states.iter().zip(&mut followed) {
            let mut is_used = false;
            let mut ty: Option<Type> = None;
            let mut others: Vec<String> = Vec::new();
            for callee in callees {
                let answers = Answers::of(state, callee);
                is_used |= answers.is_rewritable();
                ty = ty.or(answers.state_type(module.function(callee.func())));
                others.extend(answers.other_states().map(str::to_owned));
            }
            if is_used {
                *variable = variables.add(state.properties(module), ty);
                wanted.extend(others);
            }
        }
        let all_properties = || states.iter().map(|state| state.properties(module));
        for name in wanted {
            let mut bearers = all_properties().enumerate().filter(|(_, state)| state.name == name);
            // Two plugins may use one name, and it then means neither.
            if let (Some((index, properties)), None) = (bearers.next(), bearers.next()) {
                followed[index] = followed[index].or_else(|| variables.add(properties, None));
                if let Some(variable) = followed[index] {
                    variables.consultable.insert(name, variable);
                }
            }
        }
        (variables, followed)
    }

    /// Adds a variable, unless there are too many.
    fn add(&mut self, mut properties: Properties, ty: Option<Type>) -> Option<Variable> {
        if self.infos.len() == VariableSet::CAPACITY {
            return None;
        }
        if properties.name.is_empty() {
            properties.name = "the hidden state".to_owned();
        }
        let variable = Variable(self.infos.len() as u8);
        let ty = ty.or(properties.ty).unwrap_or(Type::I32);
        self.infos.push(VariableInfo::new(ty, properties.range));
        for (name, touch) in properties.assumptions.iter().cloned() {
            match self.assumptions.iter_mut().find(|it| it.name == name && it.touch == touch) {
                Some(known) => known.variables |= variable.into(),
                None => {
                    self.assumptions.push(Assumption { name, touch, variables: variable.into() })
                }
            }
        }
        self.properties.push(properties);
        Some(variable)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Variable> + use<> {
        (0..self.infos.len() as u8).map(Variable)
    }

    pub(crate) fn infos(&self) -> &[VariableInfo] {
        &self.infos
    }

    pub(crate) fn ty(&self, variable: Variable) -> Type {
        self.infos[variable.index()].ty
    }

    pub(crate) fn properties(&self, variable: Variable) -> &Properties {
        &self.properties[variable.index()]
    }

    pub(crate) fn name(&self, variable: Variable) -> &str {
        &self.properties(variable).name
    }

    /// Each assumption that a plugin knows.
    pub(crate) fn assumptions(&self) -> &[Assumption] {
        &self.assumptions
    }

    /// The variable for a state that another state names.
    pub(crate) fn consulted(&self, name: &str) -> Option<Variable> {
        self.consultable.get(name).copied()
    }

    /// The variables whose helpers may be inlined, and whose calls may be put behind run-time tests.
    pub(crate) fn dynamic(&self) -> VariableSet {
        self.those(|state| !state.only_static_rewrites)
    }

    /// The variables whose properties pass `test`.
    pub(crate) fn those(&self, test: impl Fn(&Properties) -> bool) -> VariableSet {
        self.iter().filter(|&variable| test(self.properties(variable))).collect()
    }
}
