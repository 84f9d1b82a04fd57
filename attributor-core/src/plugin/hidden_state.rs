//! The trait that describes one piece of a runtime's state.

use attributor_ir::{Func, Module, Type, TypeData};

use super::{Broker, KeyPart, Term};

/// One piece of state that a runtime keeps where the IR cannot see it.
///
/// The first three methods are a complete plugin. Each is asked once for each function that the
/// module declares; what depends on the arguments of a call goes into a [`Term`].
///
/// ```
/// use attributor_core::{Callee, HiddenState, Read, Term, Touch, Write};
///
/// struct Level;
///
/// impl HiddenState for Level {
///     fn touches(&self, callee: &Callee<'_>) -> Touch {
///         if callee.is("rt_flush", "void ()") { Touch::Reads } else { Touch::Unknown }
///     }
///
///     fn sets(&self, callee: &Callee<'_>) -> Option<Write> {
///         callee.is("rt_set_level", "void (i32)").then(|| Write::new(Term::Argument(0)))
///     }
///
///     fn returns(&self, callee: &Callee<'_>) -> Option<Read> {
///         callee.is("rt_get_level", "i32 ()").then(Read::default)
///     }
/// }
/// ```
pub trait HiddenState: Send + Sync {
    /// Whether a call touches the state. [`Touch::Unknown`] is always safe.
    ///
    /// For a getter or a setter, `Unknown` means that it does no more than `sets` and `returns` say.
    fn touches(&self, callee: &Callee<'_>) -> Touch;

    /// What a call sets the state to. `None` is always safe.
    fn sets(&self, callee: &Callee<'_>) -> Option<Write>;

    /// How a call hands back the state that it found. `None` is always safe.
    fn returns(&self, callee: &Callee<'_>) -> Option<Read>;

    /// What is true of the state as a whole in `module`.
    fn properties(&self, module: &Module) -> Properties {
        let _ = module;
        Properties::default()
    }

    /// Whether a call runs no user code and touches no state but that of this runtime.
    fn is_self_contained(&self, callee: &Callee<'_>) -> bool {
        let _ = callee;
        false
    }

    /// Whether a call opens or closes a stretch of code that has its own copy of the state.
    fn bracket(&self, callee: &Callee<'_>) -> Option<Bracket> {
        let _ = callee;
        None
    }

    /// Whether a call runs a function that it is given, and what state that function finds.
    fn spawns(&self, callee: &Callee<'_>) -> Option<Spawn> {
        let _ = callee;
        None
    }

    /// The name and the signature of a getter that `--check-facts` may call in a module that has only
    /// setters.
    fn getter_for_checks(&self, module: &Module) -> Option<(String, String)> {
        let _ = module;
        None
    }

    /// What the user should hear about a declaration, such as a known name with another signature.
    fn warning(&self, callee: &Callee<'_>) -> Option<String> {
        let _ = callee;
        None
    }
}

/// A function that the module declares and does not define.
#[derive(Clone, Debug)]
pub struct Callee<'m> {
    module: &'m Module,
    func: Func,
    name: String,
    signature: String,
}

impl<'m> Callee<'m> {
    /// `None` unless `func` is a declaration: a module's own function is never the runtime's.
    pub fn new(module: &'m Module, func: Func) -> Option<Self> {
        let function = Some(module.function(func)).filter(|function| function.is_declaration())?;
        let spell = |ty: Type| match module.ty(ty) {
            TypeData::Pointer { .. } => "ptr".to_owned(),
            _ => module.display_type(ty),
        };
        let mut parameters: Vec<_> = function.parameters.iter().map(|p| spell(p.ty)).collect();
        parameters.extend(function.variadic.then(|| "...".to_owned()));
        let signature = format!("{} ({})", spell(function.result_type), parameters.join(", "));
        Some(Self { module, func, name: module.function_name(func).into_owned(), signature })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its type, such as `void (i32, ptr, ...)`. Every pointer is spelled `ptr`.
    pub fn signature(&self) -> &str {
        &self.signature
    }

    /// Whether it has this name and this signature. White space in the signature does not matter.
    pub fn is(&self, name: &str, signature: &str) -> bool {
        let printing = |c: &char| !c.is_whitespace();
        let differs_only_in_spaces =
            || self.signature.chars().filter(printing).eq(signature.chars().filter(printing));
        self.name == name && (self.signature == signature || differs_only_in_spaces())
    }

    /// The module that declares it.
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// Its id in that module.
    pub fn func(&self) -> Func {
        self.func
    }
}

/// What a call may do with a piece of state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Touch {
    /// The plugin does not know the function. It reads and writes, unless [`Properties`] exempt it.
    #[default]
    Unknown,
    /// It neither reads nor writes the state.
    No,
    /// It may depend on the state, and leaves it as it was.
    Reads,
    /// It may depend on the state and may change it. No exemption applies.
    ReadsAndWrites,
}

/// What a setter does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Write {
    /// The state after the call.
    pub value: Term,
    /// For keyed state, the parts of the key.
    pub keys: Vec<KeyPart>,
    /// What the call returns, such as a status.
    pub result: Option<Term>,
    /// Not 0 when the call does nothing else, so that it may go if the write is not needed.
    pub removable: Term,
}

impl Write {
    /// A call that sets the state to `value` and does nothing else.
    pub fn new(value: Term) -> Self {
        Self { value, keys: Vec::new(), result: None, removable: Term::Constant(1) }
    }

    /// The call may go only where `condition` is not 0.
    pub fn removable_if(self, condition: impl Into<Term>) -> Self {
        Self { removable: condition.into(), ..self }
    }

    /// The call returns `result`.
    pub fn returning(self, result: impl Into<Term>) -> Self {
        Self { result: Some(result.into()), ..self }
    }

    /// The call sets only the entry for the argument with index `key`.
    pub fn keyed_by(self, key: u32) -> Self {
        self.with_key(KeyPart::Argument(key))
    }

    /// The key has one more part.
    pub fn with_key(mut self, key: KeyPart) -> Self {
        self.keys.push(key);
        self
    }
}

/// What a getter does. The default returns the state and does nothing else.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Read {
    /// The value that it hands back. For keyed state, only [`Term::Current`] is understood.
    pub value: Term,
    /// Where it puts the value.
    pub destination: Destination,
    /// For keyed state, the parts of the key.
    pub keys: Vec<KeyPart>,
    /// What it returns when the value goes elsewhere.
    pub status: Status,
    /// The pointer argument through which it stores that status as an `i32`, in place of returning it.
    pub status_pointer: Option<u32>,
    /// For keyed state: not 0 for the keys whose entries are state at all. With any other key the call
    /// may give a new answer each time, and it stays.
    pub stable: Term,
    /// Whether it does nothing else, so that it may go once its value is known or unused.
    pub removable: bool,
    /// Whether it may also run where the program would not have run it.
    pub speculatable: bool,
    /// Whether it stays even if its value is unused, because a first call starts the runtime. It may
    /// still give way to an earlier call.
    pub starts_runtime: bool,
    /// How far the call starts the runtime. Until the runtime is known to have come that far, the
    /// call is neither deleted nor speculated, whatever the fields above say.
    pub start_up: Option<StartUp>,
}

/// A stage in the start-up of a runtime.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StartUp {
    /// The names of the states that [count stages](Properties::counts_start_up). The stage has been
    /// reached if any of them says so.
    pub states: Vec<String>,
    /// The least value that such a state then has.
    pub stage: i128,
}

impl StartUp {
    /// The stage at which one of `states` is at least `stage`.
    pub fn new(states: Vec<String>, stage: i128) -> Self {
        Self { states, stage }
    }
}

impl Default for Read {
    fn default() -> Self {
        Self {
            value: Term::Current,
            destination: Destination::Result,
            keys: Vec::new(),
            status: Status::Unspecified,
            status_pointer: None,
            stable: Term::Constant(1),
            removable: true,
            speculatable: false,
            starts_runtime: false,
            start_up: None,
        }
    }
}

impl Read {
    /// The call hands back `value` in place of the state itself.
    pub fn giving(self, value: Term) -> Self {
        Self { value, ..self }
    }

    /// The call stores through the argument with index `pointer`, and returns `status`.
    pub fn through(self, pointer: u32, status: Status) -> Self {
        Self { destination: Destination::Pointee(pointer), status, ..self }
    }

    /// The call reads the entry for the argument with index `key`.
    pub fn keyed_by(self, key: u32) -> Self {
        self.with_key(KeyPart::Argument(key))
    }

    /// The key has one more part.
    pub fn with_key(mut self, key: KeyPart) -> Self {
        self.keys.push(key);
        self
    }

    /// The call may run where the program would not have run it.
    pub fn speculatable(self) -> Self {
        Self { speculatable: true, ..self }
    }

    /// The call has another effect, and stays even when its value is known.
    pub fn kept(self) -> Self {
        Self { removable: false, ..self }
    }
}

/// Where a getter puts the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Destination {
    /// In its result.
    Result,
    /// At the pointer argument with this index.
    Pointee(u32),
}

/// What a getter with an out-parameter returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Nothing, or nothing known. The store always happens.
    Unspecified,
    /// Always this. The store always happens.
    Always(i128),
    /// This on success. On failure it stores nothing, and may end the program. With the same state
    /// and key it fails or succeeds again.
    SuccessIs(i128),
}

/// Who shares a piece of state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Each task has its own; [`HiddenState::bracket`] says where one begins inside a thread.
    Task,
    /// Each thread has its own.
    Thread,
    /// All threads share it, so whatever may synchronise with another thread reads and writes it.
    #[default]
    Process,
}

/// What is true of a piece of state as a whole. Every default is the safe choice.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Properties {
    /// What remarks call it.
    pub name: String,
    /// Who shares it.
    pub scope: Scope,
    /// Its type, where no getter returns it and no setter takes it by value. Otherwise `i32`.
    pub ty: Option<Type>,
    /// Its least and greatest value, signed.
    pub range: Option<(i128, i128)>,
    /// What the C and C++ library functions that take no callback do with it.
    pub library_calls: Touch,
    /// Whether `library_calls` holds only for the functions that just compute. Streams, allocation
    /// and system calls can run the program's own code, and are then unknown calls.
    pub distrusts_library_hooks: bool,
    /// Whether a signal handler may change it. That shows after a volatile access.
    pub changed_by_signals: bool,
    /// Whether it only counts the stages of the runtime's [start-up](Read::start_up). A getter that
    /// writes it is still a getter.
    pub counts_start_up: bool,
    /// What intrinsics that run no user code do with it.
    pub intrinsics: Touch,
    /// Whether it lives in memory that a `memory(...)` attribute can rule out.
    pub obeys_memory_attributes: bool,
    /// Whether floating-point instructions read it.
    pub read_by_floating_point: bool,
    /// Whether those read it that round, which comparisons and negations do not.
    pub read_by_rounding: bool,
    /// Whether its calls are rewritten only where a proof allows. Otherwise their helpers are inlined,
    /// and loops skip them by run-time tests.
    pub only_static_rewrites: bool,
    /// Whether any call that the plugin does not know leaves it as it found it.
    pub restored_by_calls: bool,
    /// What a call does with it if the call or its callee has this assumption or string attribute.
    pub assumptions: Vec<(String, Touch)>,
}

/// One end of a stretch of code that has its own copy of the state. The number tells kinds apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bracket {
    /// Saves the state. What holds inside is up to `touches` and `sets`.
    Open(u32),
    /// Brings back what the matching `Open` saved.
    Close(u32),
}

/// How a call runs a function that it is given. The caller's own state is up to `touches`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Spawn {
    /// Which argument runs, with what, and when.
    pub broker: Broker,
    /// The state that the function finds each time it starts.
    pub entry: Term,
    /// A pointer parameter of the function that points to that state on entry.
    pub entry_pointer: Option<u32>,
}

impl Spawn {
    /// The function starts with the state `entry`.
    pub fn new(broker: Broker, entry: Term) -> Self {
        Self { broker, entry, entry_pointer: None }
    }
}
