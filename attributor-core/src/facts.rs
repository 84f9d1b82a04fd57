//! What is known about one state of a module, computed when it is first asked for.

use std::any::{Any, TypeId, type_name};
use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use attributor_ir::{Func, Inst, Linkage, Module};
use hashbrown::HashMap;

use crate::{
    Arena, Attribute, Budget, Callee, Groups, Position, Program, Round, Settings, Simplifiers,
    Solver, States,
};

/// The result of an analysis. It owns its data, and [`Facts`] keeps it until the module is edited.
pub trait Deduced: Any + Sized {
    /// Runs the analysis. It may ask `facts` for others, but not round a cycle.
    fn deduce(facts: &Facts<'_>) -> Self;
}

/// The analyses of a module that does not change, each run at most once.
///
/// They are asked for on one thread. The results may then be shared among many.
///
/// ```
/// use attributor_core::{Arena, Deduced, Facts, Settings};
/// use attributor_ir::Module;
///
/// struct Definitions(usize);
///
/// impl Deduced for Definitions {
///     fn deduce(facts: &Facts<'_>) -> Self {
///         Self(facts.module().bodies().count())
///     }
/// }
///
/// let module = Module::parse("define void @f() { ret void }")?;
/// let arena = Arena::default();
/// let facts = Facts::new(&module, &arena, Settings::default());
/// assert_eq!(facts.get::<Definitions>().0, 1);
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub struct Facts<'m> {
    module: &'m Module,
    arena: &'m Arena,
    settings: Settings,
    budget: Arc<Budget>,
    program: OnceCell<Program<'m>>,
    known: RefCell<HashMap<TypeId, &'m dyn Any>>,
    /// The analyses that are running, outermost first.
    running: RefCell<Vec<(TypeId, &'static str)>>,
    time_deducing: Cell<Duration>,
    bequest: RefCell<Option<Box<dyn Any>>>,
}

impl<'m> Facts<'m> {
    /// Knows nothing about `module` yet. The results will live in `arena`.
    pub fn new(module: &'m Module, arena: &'m Arena, settings: Settings) -> Self {
        Self {
            module,
            arena,
            settings,
            budget: Arc::default(),
            program: OnceCell::new(),
            known: RefCell::default(),
            running: RefCell::default(),
            time_deducing: Cell::default(),
            bequest: RefCell::default(),
        }
    }

    /// Makes every solve draw on `budget`.
    #[must_use]
    pub fn with_budget(self, budget: Arc<Budget>) -> Self {
        Self { budget, ..self }
    }

    pub(crate) fn with_bequest(self, bequest: Option<Box<dyn Any>>) -> Self {
        Self { bequest: RefCell::new(bequest), ..self }
    }

    /// Takes what the pass that made the latest edits has [left](crate::Edits::bequeath), if that is
    /// a `T`.
    pub fn inherit<T: Any>(&self) -> Option<T> {
        Some(*self.bequest.borrow_mut().take_if(|it| it.is::<T>())?.downcast().ok()?)
    }

    /// The module.
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// The module with its call graph and control flow.
    pub fn program(&self) -> &Program<'m> {
        if let Some(program) = self.program.get() {
            return program;
        }
        let program = self.timed::<Program<'static>, _>(|| {
            let simplifiers: Simplifiers = self.setting();
            let broker = |func: Func| simplifiers.iter().find_map(|it| it.broker(self, func));
            Program::with_brokers(self.module, self.arena, &broker).with_budget(self.budget.clone())
        });
        self.program.get_or_init(|| program)
    }

    /// The result of the analysis `T`, which runs now if it has not yet.
    ///
    /// # Panics
    ///
    /// If `T` rests on itself. The message names the cycle.
    pub fn get<T: Deduced>(&self) -> &'m T {
        if let Some(known) = self.peek::<T>() {
            return known;
        }
        let result: &'m T = self.arena.keep(self.timed::<T, T>(|| T::deduce(self)));
        self.known.borrow_mut().insert(TypeId::of::<T>(), result);
        result
    }

    /// The result of the analysis `T`, if it has run.
    pub fn peek<T: Deduced>(&self) -> Option<&'m T> {
        let known: &'m dyn Any = *self.known.borrow().get(&TypeId::of::<T>())?;
        known.downcast_ref()
    }

    /// Solves one attribute, from the positions in `seeds` and all that they read.
    pub fn solve<A: Attribute>(
        &self,
        attribute: &mut A,
        seeds: impl IntoIterator<Item = Position>,
    ) -> States<A::State> {
        Solver::solve_one(self.program(), attribute, seeds)
    }

    /// All settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The setting of type `T`, or else its default.
    pub fn setting<T: Any + Clone + Default>(&self) -> T {
        self.settings.get()
    }

    /// Which round these facts are for.
    pub fn round(&self) -> Round {
        self.setting()
    }

    /// Whether the passes of `group` run.
    pub fn runs(&self, group: &str) -> bool {
        self.setting::<Groups>().contains(group)
    }

    /// What the call `inst` in `caller` calls, if that can be a function of some runtime: a declaration
    /// that is not `extern_weak`, and whose type the call agrees with.
    pub fn runtime_callee(&self, caller: Func, inst: Inst) -> Option<Callee<'m>> {
        let module = self.module;
        let callee = module.callee(&module.function(caller).body()?.call(inst)?)?;
        if module.symbol_of(callee).linkage == Linkage::ExternWeak {
            return None;
        }
        Callee::new(module, callee)
    }

    /// Gives `work` the facts that would hold under other `settings`. They draw on the same budget.
    pub fn trial<R>(&self, settings: Settings, work: impl FnOnce(&Facts<'_>) -> R) -> R {
        let arena = Arena::default();
        work(&Facts::new(self.module, &arena, settings).with_budget(self.budget.clone()))
    }

    /// Like [`Facts::trial`], for work that only makes remarks. It has a budget of its own, so that
    /// asking for remarks changes no rewrite.
    pub fn aside<R>(&self, settings: Settings, work: impl FnOnce(&Facts<'_>) -> R) -> R {
        let arena = Arena::default();
        work(&Facts::new(self.module, &arena, settings).with_budget(Arc::new(self.budget.fresh())))
    }

    /// The time that the analyses have taken so far.
    pub(crate) fn time_deducing(&self) -> Duration {
        self.time_deducing.get()
    }

    /// Does `work`, which computes the analysis `T`.
    fn timed<T: Any, R>(&self, work: impl FnOnce() -> R) -> R {
        let own = (TypeId::of::<T>(), type_name::<T>());
        if self.running.borrow().contains(&own) {
            let names: Vec<&str> = self.running.borrow().iter().map(|&(_, name)| name).collect();
            panic!("an analysis rests on itself: {} -> {}", names.join(" -> "), own.1);
        }
        let _span = tracing::debug_span!("deduce", analysis = own.1).entered();
        let (started, before) = (Instant::now(), self.time_deducing.get());
        self.running.borrow_mut().push(own);
        let result = work();
        self.running.borrow_mut().pop();
        self.time_deducing.set(before + started.elapsed());
        result
    }
}
