//! The answers of all plugins about one declaration, by variable.

use attributor_core::internals::{Variable, VariableSet};
use attributor_core::{Bracket, Broker, Read, Spawn, Term, Touch, Write};

use super::answers::Answers;
use super::start_up::StartUpStage;
use super::variables::Variables;

/// What the plugins say about one declaration.
#[derive(Default)]
pub(crate) struct Description {
    /// What it may depend on, besides what it hands back.
    pub(crate) reads: VariableSet,
    pub(crate) clobbers: VariableSet,
    /// The variables for which it is an unknown call.
    pub(crate) undescribed: VariableSet,
    /// Whether it has a name of the C library's, which under `nobuiltin` may mean anything.
    pub(super) has_library_name: bool,
    /// The other states that its getters and setters depend on.
    pub(crate) consults: VariableSet,
    /// Those of them that its getters compute their values from.
    pub(super) derives_from: VariableSet,
    /// The stage of start-up that its getters may bring about.
    pub(crate) start_up: Option<StartUpStage>,
    /// Its writes of the variables that count stages.
    pub(crate) advances: Vec<(Variable, Term)>,
    pub(crate) getters: Vec<(Variable, Read)>,
    pub(crate) setters: Vec<(Variable, Write)>,
    pub(crate) brackets: Vec<(Variable, Bracket)>,
    pub(crate) spawns: Vec<(Variable, Spawn)>,
    pub(super) broker: Option<Broker>,
    /// Whether a getter depends on a state that has no variable.
    pub(super) has_hidden_input: bool,
    /// Whether its getters and setters are all that it does.
    pub(crate) is_removable: bool,
}

impl Description {
    /// Takes in what the plugin of `variable` says. `default_touch` holds if that does not know the
    /// function.
    pub(super) fn add(
        &mut self,
        variables: &Variables,
        variable: Variable,
        answers: Answers,
        default_touch: Touch,
    ) {
        match answers.touch.unwrap_or(default_touch) {
            Touch::Unknown => self.undescribed |= variable.into(),
            Touch::No => {}
            Touch::Reads => self.reads |= variable.into(),
            _ => {
                self.reads |= variable.into();
                if answers.write.is_none() {
                    self.clobbers |= variable.into();
                }
            }
        }
        let consulted = |name: &str| variables.consulted(name);
        self.consults |= answers.other_states().filter_map(consulted).collect();
        for term in answers.read.iter().flat_map(|read| read.value.walk()) {
            if let Term::State(name) = term {
                // Two calls can be compared only by a state that is followed.
                self.derives_from |= consulted(name).into_iter().collect();
                self.has_hidden_input |= consulted(name).is_none();
            }
        }
        if let Some(start_up) = answers.read.as_ref().and_then(|read| read.start_up.as_ref()) {
            let counters = start_up.states.iter().filter_map(|name| consulted(name)).collect();
            let stage = StartUpStage::new(counters, start_up.stage);
            self.start_up = StartUpStage::later(self.start_up, Some(stage));
        }
        match answers.write {
            Some(write) if variables.properties(variable).counts_start_up => {
                self.advances.push((variable, write.value));
            }
            Some(write) => self.setters.push((variable, write)),
            None => {}
        }
        self.getters.extend(answers.read.map(|read| (variable, read)));
        self.brackets.extend(answers.bracket.map(|bracket| (variable, bracket)));
        self.spawns.extend(answers.spawn.map(|spawn| (variable, spawn)));
    }

    pub(crate) fn is_accessor(&self) -> bool {
        !self.getters.is_empty() || !self.setters.is_empty()
    }

    /// Whether it always does just what its getters and setters say. C++ cannot tell that from a
    /// header, and takes such a function to throw.
    pub(crate) fn never_fails(&self) -> bool {
        self.is_removable
            && self.setters.iter().all(|(_, write)| write.removable == Term::Constant(1))
            && self
                .getters
                .iter()
                .all(|(_, read)| read.speculatable && read.stable == Term::Constant(1))
    }

    pub(crate) fn gets(&self) -> VariableSet {
        self.derives_from | self.getters.iter().map(|(variable, _)| *variable).collect()
    }

    pub(crate) fn getter_of(&self, variable: Variable) -> Option<&Read> {
        self.getters.iter().find(|(read, _)| *read == variable).map(|(_, read)| read)
    }

    pub(crate) fn setter_of(&self, variable: Variable) -> Option<&Write> {
        self.setters.iter().find(|(written, _)| *written == variable).map(|(_, write)| write)
    }

    pub(crate) fn sets(&self) -> VariableSet {
        self.setters.iter().map(|(variable, _)| *variable).collect()
    }

    /// The variables to which it gives a value.
    pub(crate) fn assigns(&self) -> VariableSet {
        self.sets() | self.advances.iter().map(|(variable, _)| *variable).collect()
    }

    /// The variables that may be different after it.
    pub(crate) fn writes(&self) -> VariableSet {
        self.clobbers | self.assigns() | (self.bracketed() - self.gets())
    }

    /// The variables that it is known to depend on.
    pub(crate) fn depends_on(&self) -> VariableSet {
        self.reads | self.gets() | self.consults
    }

    /// The variables that must be followed in a function that calls it.
    pub(crate) fn accesses(&self) -> VariableSet {
        self.gets() | self.assigns() | self.bracketed() | self.consults
    }

    fn bracketed(&self) -> VariableSet {
        self.brackets.iter().map(|(variable, _)| *variable).collect()
    }
}
