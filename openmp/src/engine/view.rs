//! What any pass may ask about a piece of hidden state.

use attributor_aa::{ConstantRange, FunctionFacts};
use attributor_core::internals::Variable;
use attributor_core::{Facts, Properties};
use attributor_ir::{Block, Func, Inst};

use super::mod_ref::InstModRef;
use super::tracking::Tracker;

/// One piece of hidden state that is followed through the module.
///
/// A state is followed if the module declares a getter of it or a removable setter, and some pass of
/// a group that [needs it](crate::Registry::follow_for) runs. None is followed in a partial round,
/// or once the budget is spent.
///
/// ```
/// use attributor_core::{Arena, Facts, Settings};
/// use attributor_ir::Module;
/// use attributor_openmp::{IcvSemantics, Registry, StateView, icv_states};
///
/// let module = Module::parse(
///     "declare void @omp_set_num_threads(i32)
///      declare i32 @omp_get_max_threads()
///      define void @f() {
///        call void @omp_set_num_threads(i32 4)
///        ret void
///      }",
/// )?;
/// let mut registry = Registry::default();
/// registry.add_states(icv_states);
/// let mut settings = Settings::default().with(IcvSemantics::Runtime);
/// registry.install(&mut settings);
/// let arena = Arena::default();
/// let facts = Facts::new(&module, &arena, settings);
///
/// let threads = StateView::named(&facts, "nthreads").unwrap();
/// let (f, body) = module.bodies().next().unwrap();
/// assert!(body.insts().map(|inst| threads.use_at(f, inst).writes).eq([true, false]));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Copy)]
pub struct StateView<'f> {
    tracker: &'f Tracker,
    variable: Variable,
}

/// What an instruction may do to one state, with all that it calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StateUse {
    /// It may depend on the state.
    pub reads: bool,
    /// The state may be different when it returns.
    pub writes: bool,
    /// The state may be different when it unwinds.
    pub unwind_writes: bool,
    /// It is, or may run, a call in this module that the state's plugin knows to get, set or save it.
    pub accesses: bool,
}

impl<'f> StateView<'f> {
    /// Every state that is followed.
    pub fn all(facts: &Facts<'f>) -> impl Iterator<Item = Self> + use<'f> {
        let tracker: &Tracker = facts.get();
        tracker.descriptions.variables.iter().map(move |variable| Self { tracker, variable })
    }

    /// The state whose [`Properties::name`] is `name`, if it is followed.
    pub fn named(facts: &Facts<'f>, name: &str) -> Option<Self> {
        Self::all(facts).find(|state| state.properties().name == name)
    }

    /// What its plugin says of it as a whole.
    pub fn properties(self) -> &'f Properties {
        self.tracker.descriptions.variables.properties(self.variable)
    }

    /// What `inst` may do to it.
    pub fn use_at(self, func: Func, inst: Inst) -> StateUse {
        let insts = self.tracker.insts(func);
        match insts.binary_search_by_key(&inst, |local| local.inst) {
            Ok(index) => self.use_by(&insts[index]),
            Err(_) => StateUse::default(),
        }
    }

    /// The instructions of `func` that may do anything to it, in order, dead ones included.
    pub fn uses_in(self, func: Func) -> impl Iterator<Item = (Inst, StateUse)> + use<'f> {
        let all = self.tracker.insts(func).iter().map(move |it| (it.inst, self.use_by(it)));
        all.filter(|&(_, used)| used != StateUse::default())
    }

    /// Its range before the terminator of `block`. `None` if it is no integer, or if nothing that the
    /// function runs accesses it.
    pub fn range_at_end(self, values: &FunctionFacts<'_>, block: Block) -> Option<ConstantRange> {
        values.range(values.version_at_end(block, self.variable)?)
    }

    /// Its variable in the value graph, for the queries of [`FunctionFacts`] about versions. Like all
    /// of [`attributor_core::internals`], that type may change in any release.
    pub fn variable(self) -> Variable {
        self.variable
    }

    fn use_by(self, local: &InstModRef) -> StateUse {
        let mod_ref = self.tracker.mod_ref(local);
        StateUse {
            reads: mod_ref.reads.contains(self.variable),
            writes: mod_ref.writes.contains(self.variable),
            unwind_writes: mod_ref.unwind_writes.contains(self.variable),
            accesses: mod_ref.accesses.contains(self.variable),
        }
    }
}
