//! The registry of plugins, and what they say about the declarations of one module.

use attributor_aa::LibraryKind;
use attributor_core::{
    Bracket, Broker, CallSimplifier, Callee, Destination, HiddenState, Properties, Read, Scope,
    Spawn, Term, Touch, Variable, VariableInfo, VariableSet, Write,
};
use attributor_ir::{Func, Module, Type};

/// The plugins that describe calls.
#[derive(Default)]
pub struct Registry<'p> {
    states: Vec<&'p dyn HiddenState>,
    simplifiers: Vec<&'p dyn CallSimplifier>,
}

impl<'p> Registry<'p> {
    /// Adds one piece of hidden state.
    pub fn add_state(&mut self, state: &'p dyn HiddenState) {
        self.states.push(state);
    }

    /// Adds a simplifier for the results of calls that involve no state. Its variables are ignored.
    pub fn add_simplifier(&mut self, simplifier: &'p dyn CallSimplifier) {
        self.simplifiers.push(simplifier);
    }

    /// Asks every plugin about every declaration in `module`.
    ///
    /// The answers stay valid while the module is edited, as long as it gains no declaration.
    pub fn describe(&self, module: &Module) -> Descriptions<'p> {
        let callees: Vec<Callee<'_>> =
            module.functions().filter_map(|func| Callee::new(module, func)).collect();
        let mut descriptions =
            Descriptions { simplifiers: self.simplifiers.clone(), ..Descriptions::default() };
        descriptions.functions.resize_with(module.function_count(), || None);
        let mut followed: Vec<Option<Variable>> = Vec::new();
        for state in &self.states {
            let variable = descriptions.follow(*state, module, &callees);
            followed.push(variable);
        }
        for callee in &callees {
            let description = self.describe_function(&descriptions, &followed, callee);
            descriptions.functions[callee.func().index()] = Some(description);
            for warning in self.states.iter().filter_map(|state| state.warning(callee)) {
                if !descriptions.warnings.contains(&warning) {
                    descriptions.warnings.push(warning);
                }
            }
        }
        descriptions
    }

    fn describe_function(
        &self,
        all: &Descriptions<'_>,
        followed: &[Option<Variable>],
        callee: &Callee<'_>,
    ) -> Description {
        let mut description = Description { is_removable: true, ..Description::default() };
        let class =
            Class::of(callee, self.states.iter().any(|state| state.is_self_contained(callee)));
        for (state, &variable) in self.states.iter().zip(followed) {
            let (touch, write, read) =
                (state.touches(callee), state.sets(callee), state.returns(callee));
            let (bracket, spawn) = (state.bracket(callee), state.spawns(callee));
            description.broker =
                description.broker.or(spawn.as_ref().map(|spawn| spawn.broker.clone()));
            let writes_unfollowed = write.is_some() && variable.is_none();
            let does_more = (touch == Touch::ReadsAndWrites && write.is_none())
                || bracket.is_some()
                || spawn.is_some();
            description.is_removable &=
                !writes_unfollowed && !does_more && read.as_ref().is_none_or(|read| read.removable);
            // A getter of state that is not followed has a result that the engine cannot supply.
            description.is_removable &= read.is_none() || variable.is_some();
            let Some(variable) = variable else { continue };
            let is_described =
                touch != Touch::Unknown || write.is_some() || read.is_some() || bracket.is_some();
            let touch =
                if is_described { touch } else { class.touch(&all.properties[variable.index()]) };
            match touch {
                Touch::No => {}
                Touch::Unknown if is_described => {}
                Touch::Unknown => description.undescribed |= variable.into(),
                Touch::Reads => description.reads |= variable.into(),
                _ => {
                    description.reads |= variable.into();
                    if write.is_none() {
                        description.clobbers |= variable.into();
                    }
                }
            }
            description.setters.extend(write.map(|write| (variable, write)));
            description.getters.extend(read.map(|read| (variable, read)));
            description.brackets.extend(bracket.map(|bracket| (variable, bracket)));
            description.spawns.extend(spawn.map(|spawn| (variable, spawn)));
        }
        description.is_removable &= description.is_accessor();
        description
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

const INERT_INTRINSICS: &str = "abs assume bitreverse bswap ctlz ctpop cttz dbg donothing expect fshl \
    fshr invariant is lifetime memcpy memmove memset objectsize prefetch ptrmask sadd smax smin smul ssub \
    stackrestore stacksave threadlocal uadd umax umin umul usub va_copy va_end va_start scmp ucmp fake";

/// The families of intrinsics that may run the user's code, or a handler.
const CALLING_INTRINSICS: &str = "call debugtrap eh experimental.deoptimize experimental.gc \
    experimental.guard experimental.patchpoint icall objc seh trap ubsantrap wasm xray amdgcn.cs";

impl Class {
    fn of(callee: &Callee<'_>, is_self_contained: bool) -> Self {
        let Some(name) = callee.name().strip_prefix("llvm.") else {
            let library = LibraryKind::of(callee.module(), callee.func()).map(Self::Library);
            return library.unwrap_or(if is_self_contained {
                Self::SelfContained
            } else {
                Self::Unknown
            });
        };
        let is_in = |families: &str| {
            let is_family = |family: &str| {
                name.strip_prefix(family)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            families.split(' ').any(is_family)
        };
        if is_in("coro") {
            Self::Suspension
        } else if is_in(INERT_INTRINSICS) || is_in("experimental.noalias") {
            Self::Inert
        } else if is_in(CALLING_INTRINSICS) && !is_in("eh.typeid") {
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
    pub(crate) getters: Vec<(Variable, Read)>,
    pub(crate) setters: Vec<(Variable, Write)>,
    pub(crate) brackets: Vec<(Variable, Bracket)>,
    pub(crate) spawns: Vec<(Variable, Spawn)>,
    broker: Option<Broker>,
    /// Whether its getters and setters are all that it does.
    pub(crate) is_removable: bool,
}

impl Description {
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

    /// The variables that must be followed in a function that calls it.
    pub(crate) fn accesses(&self) -> VariableSet {
        self.gets() | self.sets() | self.brackets.iter().map(|(variable, _)| *variable).collect()
    }
}

/// What the plugins say about one module.
#[derive(Default)]
pub struct Descriptions<'p> {
    /// By variable.
    pub(crate) properties: Vec<Properties>,
    pub(crate) variables: Vec<VariableInfo>,
    /// Each assumption that a plugin knows, with what it promises and about which variables.
    pub(crate) assumptions: Vec<(String, Touch, VariableSet)>,
    /// By function index, for declarations.
    functions: Vec<Option<Description>>,
    pub(crate) simplifiers: Vec<&'p dyn CallSimplifier>,
    warnings: Vec<String>,
}

impl Descriptions<'_> {
    /// How the declaration `func` runs a callback, for
    /// [`Program::with_brokers`](attributor_core::Program::with_brokers).
    pub fn broker(&self, func: Func) -> Option<Broker> {
        self.of(func)?.broker.clone()
    }

    /// What the user should hear.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether the module declares a getter or a setter.
    pub fn has_state(&self) -> bool {
        !self.variables.is_empty()
    }

    pub(crate) fn has_setters(&self) -> bool {
        self.functions.iter().flatten().any(|description| !description.setters.is_empty())
    }

    /// Each piece of state that is followed, with its name.
    pub fn states(&self) -> impl Iterator<Item = (Variable, &str)> {
        (0..).map(Variable).zip(self.properties.iter().map(|properties| properties.name.as_str()))
    }

    /// The variable for the state with this name, if it is followed.
    pub(crate) fn variable(&self, name: &str) -> Option<Variable> {
        self.states().find(|&(_, known)| known == name).map(|(variable, _)| variable)
    }

    pub(crate) fn of(&self, func: Func) -> Option<&Description> {
        self.functions.get(func.index())?.as_ref()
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

    /// Gives `state` a variable, if there is a call of it that could be rewritten.
    fn follow(
        &mut self,
        state: &dyn HiddenState,
        module: &Module,
        callees: &[Callee<'_>],
    ) -> Option<Variable> {
        let (mut is_used, mut ty): (bool, Option<Type>) = (false, None);
        for callee in callees {
            let function = module.function(callee.func());
            if let Some(read) = state.returns(callee) {
                is_used = true;
                if read.destination == Destination::Result && read.value == Term::Current {
                    ty = ty.or(Some(function.result_type));
                }
            }
            if let Some(write) =
                state.sets(callee).filter(|write| write.removable != Term::Constant(0))
            {
                is_used = true;
                let mut value = &write.value;
                while let Term::Select(parts) = value {
                    value = if matches!(parts[1], Term::Current | Term::Unknown | Term::Constant(_))
                    {
                        &parts[2]
                    } else {
                        &parts[1]
                    };
                }
                if let Term::Argument(index) = value {
                    ty = ty
                        .or(function.parameters.get(*index as usize).map(|parameter| parameter.ty));
                }
            }
        }
        if !is_used || self.variables.len() == VariableSet::CAPACITY {
            return None;
        }
        let mut properties = state.properties(module);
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
