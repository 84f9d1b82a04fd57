//! What the plugins say about the declarations of one module.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use attributor_aa::internals::{LibraryKind, is_builtin_call, is_library_name};
use attributor_core::internals::{Variable, VariableInfo, VariableSet};
use attributor_core::{
    Bracket, Broker, Callee, Deduced, Destination, Facts, HiddenState, Properties, Read, Scope,
    Spawn, Term, Touch, Write,
};
use attributor_ir::{Call, Func, Function, IntrinsicFlags, IntrinsicKind, Linkage, Module, Type};

use super::{Registry, Stage};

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
        let mut descriptions = Self::default();
        if states.is_empty() {
            return descriptions;
        }
        let callees: Vec<Callee<'_>> =
            module.functions().filter_map(|func| Callee::new(module, func)).collect();
        descriptions.functions.resize(module.function_count(), None);
        let followed = descriptions.follow_states(states, module, &callees);
        for callee in &callees {
            let description = descriptions.describe(states, &followed, callee);
            descriptions.functions[callee.func().index()] = Some(Arc::new(description));
            for warning in states.iter().filter_map(|state| state.warning(callee)) {
                if !descriptions.warnings.contains(&warning) {
                    descriptions.warnings.push(warning);
                }
            }
        }
        descriptions
    }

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
        let (class, mut does_more) = (Class::of(callee, is_self_contained), false);
        for (&state, &variable) in states.iter().zip(followed) {
            let answers = Answers::of(state, callee);
            if description.broker.is_none() {
                description.broker = answers.spawn.as_ref().map(|spawn| spawn.broker.clone());
            }
            let counts_start_up =
                variable.is_some_and(|variable| self.properties[variable.index()].counts_start_up);
            if !counts_start_up && !answers.allow_removal(variable.is_some()) {
                does_more = true;
            }
            if let Some(variable) = variable {
                description.add(self, variable, answers, class);
            }
        }
        description.is_removable = description.is_accessor() && !does_more;
        description
    }
}

/// Whether `callee` may be missing at run time, so that its calls stand behind a test of its address.
fn is_weak(callee: &Callee<'_>) -> bool {
    callee.module().symbol_of(callee.func()).linkage == Linkage::ExternWeak
}

/// What one plugin says about one declaration.
#[derive(Default)]
struct Answers {
    touch: Touch,
    write: Option<Write>,
    read: Option<Read>,
    bracket: Option<Bracket>,
    spawn: Option<Spawn>,
}

impl Answers {
    fn of(state: &dyn HiddenState, callee: &Callee<'_>) -> Self {
        let answers = Self {
            touch: state.touches(callee),
            write: state.sets(callee),
            read: state.returns(callee),
            bracket: state.bracket(callee),
            spawn: state.spawns(callee),
        };
        if !is_weak(callee) {
            return answers;
        }
        let touch = if answers.is_silent() { Touch::Unknown } else { Touch::ReadsAndWrites };
        Self { touch, ..Self::default() }
    }

    /// Whether the plugin does not know the function.
    fn is_silent(&self) -> bool {
        self.touch == Touch::Unknown
            && self.write.is_none()
            && self.read.is_none()
            && self.bracket.is_none()
    }

    /// Whether a call does nothing to this state that the engine could not do without it.
    fn allow_removal(&self, is_followed: bool) -> bool {
        let clobbers = self.touch == Touch::ReadsAndWrites && self.write.is_none();
        let is_accessor = self.write.is_some() || self.read.is_some();
        if clobbers || self.bracket.is_some() || self.spawn.is_some() {
            return false;
        }
        (is_followed || !is_accessor) && self.read.as_ref().is_none_or(|read| read.removable)
    }

    /// Whether a call could be rewritten if the state were followed.
    fn is_rewritable(&self) -> bool {
        self.read.is_some()
            || self.write.as_ref().is_some_and(|write| write.removable != Term::Constant(0))
    }

    /// The names of the other states that the answers depend on.
    fn other_states(&self) -> impl Iterator<Item = &str> {
        let terms = self.write.iter().map(|write| &write.value);
        let mentioned = terms.flat_map(Term::walk).filter_map(|term| match term {
            Term::State(name) => Some(name),
            _ => None,
        });
        let start_up = self.read.iter().flat_map(|read| &read.start_up);
        mentioned.chain(start_up.flat_map(|start_up| &start_up.states)).map(String::as_str)
    }

    /// The type of the state, if a getter returns it or a setter takes it by value.
    fn state_type(&self, function: &Function) -> Option<Type> {
        if let Some(read) = &self.read
            && read.destination == Destination::Result
            && read.value == Term::Current
        {
            return Some(function.result_type);
        }
        let write = self.write.as_ref().filter(|write| write.removable != Term::Constant(0))?;
        let mut value = &write.value;
        while let Term::Select(parts) = value {
            let is_untyped = matches!(parts[1], Term::Current | Term::Unknown | Term::Constant(_));
            value = if is_untyped { &parts[2] } else { &parts[1] };
        }
        let Term::Argument(index) = value else { return None };
        Some(function.parameters.get(*index as usize)?.ty)
    }
}

/// What is known about a declaration without its state's own plugin.
#[derive(Clone, Copy)]
enum Class {
    /// An intrinsic that only computes on integers, marks something, or moves bytes.
    Inert,
    Intrinsic,
    Library(LibraryKind),
    /// Some plugin says that it keeps to its own runtime.
    SelfContained,
    /// After it, another thread may be running the caller.
    Suspension,
    Unknown,
}

impl Class {
    fn of(callee: &Callee<'_>, is_self_contained: bool) -> Self {
        let Some(intrinsic) = callee.module().intrinsic(callee.func()) else {
            let library = LibraryKind::of(callee.module(), callee.func()).map(Self::Library);
            return library.unwrap_or(if is_self_contained {
                Self::SelfContained
            } else {
                Self::Unknown
            });
        };
        if intrinsic.kind == IntrinsicKind::Coroutine {
            Self::Suspension
        } else if intrinsic.has(IntrinsicFlags::STATELESS) {
            Self::Inert
        } else if intrinsic.has(IntrinsicFlags::RUNS_CODE) {
            Self::Unknown
        } else {
            Self::Intrinsic
        }
    }

    fn touch(self, state: &Properties) -> Touch {
        let is_shared = state.scope == Scope::Process;
        match self {
            Self::Inert => Touch::No,
            Self::Suspension => Touch::ReadsAndWrites,
            Self::Library(LibraryKind::Computing) => state.library_calls,
            Self::Library(_) if state.distrusts_library_hooks => Touch::Unknown,
            Self::Library(LibraryKind::Solitary) => state.library_calls,
            // These may wait for another thread. Their attributes can still exempt them.
            Self::Library(_) | Self::SelfContained if is_shared => Touch::Unknown,
            Self::Library(_) => state.library_calls,
            Self::Intrinsic => state.intrinsics,
            Self::SelfContained => Touch::No,
            Self::Unknown => Touch::Unknown,
        }
    }
}

/// What the plugins say about one declaration.
#[derive(Default)]
pub(crate) struct Description {
    /// What it may depend on, besides what it hands back.
    pub(crate) reads: VariableSet,
    pub(crate) clobbers: VariableSet,
    /// The variables for which it is an unknown call.
    pub(crate) undescribed: VariableSet,
    /// Whether it has a name of the C library's, which under `nobuiltin` may mean anything.
    has_library_name: bool,
    /// The other states that its getters and setters depend on.
    consults: VariableSet,
    /// The stage of start-up that its getters may bring about.
    pub(crate) start_up: Option<Stage>,
    /// Its writes of the variables that count stages.
    pub(crate) advances: Vec<(Variable, Term)>,
    pub(crate) getters: Vec<(Variable, Read)>,
    pub(crate) setters: Vec<(Variable, Write)>,
    pub(crate) brackets: Vec<(Variable, Bracket)>,
    pub(crate) spawns: Vec<(Variable, Spawn)>,
    broker: Option<Broker>,
    /// Whether its getters and setters are all that it does.
    pub(crate) is_removable: bool,
}

impl Description {
    /// Takes in what the plugin of `variable` says.
    fn add(&mut self, all: &Descriptions, variable: Variable, answers: Answers, class: Class) {
        let properties = &all.properties[variable.index()];
        let is_silent = answers.is_silent();
        match if is_silent { class.touch(properties) } else { answers.touch } {
            Touch::Unknown if is_silent => self.undescribed |= variable.into(),
            Touch::No | Touch::Unknown => {}
            Touch::Reads => self.reads |= variable.into(),
            _ => {
                self.reads |= variable.into();
                if answers.write.is_none() {
                    self.clobbers |= variable.into();
                }
            }
        }
        self.consults |= answers.other_states().filter_map(|name| all.consulted(name)).collect();
        if let Some(start_up) = answers.read.as_ref().and_then(|read| read.start_up.as_ref()) {
            let counters = start_up.states.iter().filter_map(|name| all.consulted(name)).collect();
            self.start_up = Stage::later(self.start_up, Some(Stage::new(counters, start_up.stage)));
        }
        match answers.write {
            Some(write) if properties.counts_start_up => {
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
            && self.getters.iter().all(|(_, read)| read.speculatable)
    }

    pub(crate) fn gets(&self) -> VariableSet {
        self.getters.iter().map(|(variable, _)| *variable).collect()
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

/// What the plugins say about one module.
#[derive(Default)]
pub(crate) struct Descriptions {
    /// By variable.
    pub(crate) properties: Vec<Properties>,
    pub(crate) variables: Vec<VariableInfo>,
    /// Each assumption that a plugin knows, with what it promises and about which variables.
    pub(crate) assumptions: Vec<(String, Touch, VariableSet)>,
    /// The states that others name.
    consultable: BTreeMap<String, Variable>,
    /// By function index, for declarations.
    functions: Vec<Option<Arc<Description>>>,
    warnings: Vec<String>,
}

impl Descriptions {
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
        !self.variables.is_empty()
    }

    pub(crate) fn has_setters(&self) -> bool {
        self.functions.iter().flatten().any(|description| !description.setters.is_empty())
    }

    /// Whether the module declares a setter of `variable` that is more than the end of a bracket.
    pub(crate) fn can_be_set(&self, variable: Variable) -> bool {
        let mut setters = self.functions.iter().flatten().filter(|it| it.brackets.is_empty());
        setters.any(|description| description.sets().contains(variable))
    }

    /// Each piece of state that is followed, with its name.
    pub(crate) fn states(&self) -> impl Iterator<Item = (Variable, &str)> {
        (0..).map(Variable).zip(self.properties.iter().map(|properties| properties.name.as_str()))
    }

    /// The variable for the state with this name, if it is followed.
    pub(crate) fn variable(&self, name: &str) -> Option<Variable> {
        self.states().find(|&(_, known)| known == name).map(|(variable, _)| variable)
    }

    /// The variable for a state that another state names.
    pub(crate) fn consulted(&self, name: &str) -> Option<Variable> {
        self.consultable.get(name).copied()
    }

    pub(crate) fn of(&self, func: Func) -> Option<&Arc<Description>> {
        self.functions.get(func.index())?.as_ref()
    }

    /// What holds for `call` in `caller`.
    pub(crate) fn of_call(
        &self,
        module: &Module,
        caller: Func,
        call: &Call<'_>,
    ) -> Option<&Arc<Description>> {
        let description = self.of(module.callee(call)?)?;
        (!description.has_library_name || is_builtin_call(module, caller, call))
            .then_some(description)
    }

    pub(crate) fn name(&self, variable: Variable) -> &str {
        &self.properties[variable.index()].name
    }

    pub(crate) fn those(&self, test: impl Fn(&Properties) -> bool) -> VariableSet {
        (0..)
            .map(Variable)
            .zip(&self.properties)
            .filter(|(_, state)| test(state))
            .map(|(v, _)| v)
            .collect()
    }

    /// Gives a variable to each state that has a call which could be rewritten, and then to the
    /// states that those depend on.
    fn follow_states(
        &mut self,
        states: &[&dyn HiddenState],
        module: &Module,
        callees: &[Callee<'_>],
    ) -> Vec<Option<Variable>> {
        let mut followed: Vec<Option<Variable>> = vec![None; states.len()];
        let mut wanted: BTreeSet<String> = BTreeSet::new();
        for (&state, variable) in states.iter().zip(&mut followed) {
            let (mut is_used, mut ty, mut others) = (false, None, Vec::new());
            for callee in callees {
                let answers = Answers::of(state, callee);
                is_used |= answers.is_rewritable();
                ty = ty.or(answers.state_type(module.function(callee.func())));
                others.extend(answers.other_states().map(str::to_owned));
            }
            if is_used {
                *variable = self.follow(state.properties(module), ty);
                wanted.extend(others);
            }
        }
        let all_properties = || states.iter().map(|state| state.properties(module));
        for name in wanted {
            let mut bearers = all_properties().enumerate().filter(|(_, state)| state.name == name);
            // Two plugins may use one name, and it then means neither.
            if let (Some((index, properties)), None) = (bearers.next(), bearers.next()) {
                followed[index] = followed[index].or_else(|| self.follow(properties, None));
                self.consultable.extend(followed[index].map(|variable| (name, variable)));
            }
        }
        followed
    }

    /// Adds a variable, unless there are too many.
    fn follow(&mut self, mut properties: Properties, ty: Option<Type>) -> Option<Variable> {
        if self.variables.len() == VariableSet::CAPACITY {
            return None;
        }
        if properties.name.is_empty() {
            properties.name = "the hidden state".to_owned();
        }
        self.variables
            .push(VariableInfo::new(ty.or(properties.ty).unwrap_or(Type::I32), properties.range));
        let variable = Variable(self.variables.len() as u8 - 1);
        for (name, touch) in std::mem::take(&mut properties.assumptions) {
            match self.assumptions.iter_mut().find(|known| known.0 == name && known.1 == touch) {
                Some((_, _, variables)) => *variables |= variable.into(),
                None => self.assumptions.push((name, touch, variable.into())),
            }
        }
        self.properties.push(properties);
        Some(variable)
    }
}
