//! The OpenMP plugin: one [`HiddenState`] for each row of the table. It uses nothing but that trait.

mod pointers;
mod runtime;
mod setters;
mod spawn;
mod start_up;
mod table;
#[cfg(all(test, feature = "real-runtimes"))]
mod tests;

use std::sync::Arc;

use attributor_core::{
    Bracket, Callee, Facts, HiddenState, Properties, Read, Spawn, StartUp, Status, Term, Touch,
    Write,
};
use attributor_ir::{BinaryOp, Func, IntPredicate, MetadataItem, Module, Type};

pub use self::pointers::{PointerRole, pointer_roles};
use self::runtime::Passing;
pub(crate) use self::runtime::{Entry, Routine, is_writer_name, routine};
use self::start_up::{Counter, Stage};
pub(crate) use self::table::{Icv, Owner, TABLE};

/// The [setting](attributor_core::Settings) that says what OpenMP's routines are taken to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum IcvSemantics {
    /// The specification where it is definite, and libomp and libgomp where it is not. It assumes
    /// that the program cannot see where libomp departs from that.
    Runtime,
    /// As `Runtime`, with every argument taken to be valid.
    Spec,
    /// Only what holds for every valid program, in every environment.
    #[default]
    Strict,
}

/// The state of the OpenMP runtime, for [`Registry::add_states`](crate::Registry::add_states).
///
/// It is empty if `module` holds part of the runtime itself, whose stores no plugin would see. Under
/// [`IcvSemantics::Strict`] it is also empty for a module that was built without `-fopenmp`, since
/// its routines may be stubs.
pub fn icv_states(facts: &Facts<'_>) -> Vec<Box<dyn HiddenState>> {
    let module = facts.module();
    let semantics = facts.setting::<IcvSemantics>();
    if !follows_icvs(module, semantics) {
        return Vec::new();
    }
    let mut states: Vec<Box<dyn HiddenState>> = Vec::new();
    let routines: Arc<[Routine]> = routines_in(module);
    for (icv, _) in TABLE.iter() {
        states.push(Box::new(IcvState { icv, semantics, routines: routines.clone() }));
    }
    if semantics == IcvSemantics::Strict && !module.is_for_gpu() {
        for counter in Counter::ALL {
            states.push(Box::new(counter));
        }
    }
    states
}

/// Whether [`icv_states`] has any state for `module`.
pub(crate) fn follows_icvs(module: &Module, semantics: IcvSemantics) -> bool {
    uses_runtime(module) && (semantics != IcvSemantics::Strict || is_built_with_openmp(module))
}

/// Whether `module` declares a routine of the runtime, and defines none that changes its state.
fn uses_runtime(module: &Module) -> bool {
    let mut declares = false;
    let mut defines = false;
    for func in module.functions() {
        if !runtime::is_runtime_name(module.name_bytes(func)) {
            continue;
        }
        if module.function(func).is_declaration() {
            declares = true;
        } else {
            defines |= is_writer_name(&module.function_name(func));
        }
    }
    declares && !defines
}

/// Whether `module` was compiled with `-fopenmp`. No other build forks a region.
pub(crate) fn is_built_with_openmp(module: &Module) -> bool {
    let forks = [Entry::Fork, Entry::ForkIf, Entry::ForkTeams].map(|fork| runtime::ENTRIES[fork].0);
    if forks.iter().any(|name| module.find_function(name).is_some()) {
        return true;
    }
    // flang sets the flag under `-fopenmp-simd` too, so there only a construct shows the runtime.
    let has_construct = || module.functions().any(|func| module.name_starts_with(func, "__kmpc_"));
    module.has_flag("openmp") && (!is_from_flang(module) || has_construct())
}

pub(crate) fn is_from_flang(module: &Module) -> bool {
    let producers = module.named_metadata("llvm.ident").into_iter();
    producers.filter_map(|node| module.metadata_tuple(node)).flatten().any(|item| {
        matches!(item, MetadataItem::String(name) if String::from_utf8_lossy(&name).contains("flang"))
    })
}

/// Whether a call of the getter `func` may be the one that starts the runtime.
pub(crate) fn may_start(module: &Module, func: Func) -> bool {
    match routine(module, func) {
        Some(Routine::Getter(icv, _)) => Stage::of_getter(icv, module).is_some(),
        _ => true,
    }
}

/// The kinds of bracket.
const SERIALIZED_REGION: u32 = 0;
const UNDEFERRED_TASK: u32 = 1;

/// Of a task's flags: tied, proxy and hidden helper. Only a plain tied task starts once, with a copy
/// of its creator's variables; an untied one is entered again after each time that it yields.
const TASK_KIND: i128 = 0x91;
const PLAIN_TIED_TASK: i128 = 0x01;

struct IcvState {
    icv: Icv,
    semantics: IcvSemantics,
    /// By function index. Every state asks about every declaration several times.
    routines: Arc<[Routine]>,
}

fn routines_in(module: &Module) -> Arc<[Routine]> {
    let mut routines: Vec<Routine> = vec![Routine::Foreign; module.function_count()];
    for func in module.functions() {
        routines[func.index()] = routine(module, func).unwrap_or(Routine::Foreign);
    }
    routines.into()
}

impl IcvState {
    fn routine(&self, callee: &Callee<'_>) -> Routine {
        self.routines[callee.func().index()]
    }

    fn is_strict(&self) -> bool {
        self.semantics == IcvSemantics::Strict
    }

    fn owner(&self) -> Owner {
        TABLE[self.icv].owner
    }

    /// The value inside a parallel region.
    fn in_parallel(&self, is_serialized: bool) -> Term {
        match (self.icv, is_serialized) {
            // With a list in the environment, each level of nesting takes the next entry.
            (Icv::NThreads | Icv::Bind, _) => Term::Unknown,
            (Icv::Levels, _) => Term::Current.binary(BinaryOp::Add, 1).at_least(1),
            (Icv::ThreadNum, true) => 0.into(),
            (Icv::TeamSize, true) => 1.into(),
            (Icv::GlobalThreadNum, true) => Term::Current,
            _ if self.owner() == Owner::Position || self.icv == Icv::ThreadLimit => Term::Unknown,
            _ => Term::Current,
        }
    }

    /// Whether a task gets its own copy, with its creator's value.
    fn is_copied_into_tasks(&self) -> bool {
        self.owner() == Owner::Task && TABLE[self.icv].setter.is_some()
    }

    /// Whether a serialized region or an undeferred task has a value of its own.
    fn is_bracketed(&self, kind: u32) -> bool {
        match kind {
            SERIALIZED_REGION => self.owner() != Owner::Device && self.icv != Icv::GlobalThreadNum,
            _ => self.owner() == Owner::Task || self.icv == Icv::Final,
        }
    }

    /// Whether the end of a nested one-thread region may fail to bring back the outer value, as in
    /// libomp. The inner default device stays, and the allocator goes back to that of the outermost
    /// such region. The inner nthreads and bind stay only under a list in the environment.
    fn may_leak(&self) -> bool {
        match self.icv {
            Icv::DefaultDevice | Icv::DefAllocator => true,
            Icv::NThreads | Icv::Bind => self.is_strict(),
            _ => false,
        }
    }

    /// In libomp, what a region inside `teams` sets is still there for the next region.
    fn is_inherited_by_teams(&self) -> bool {
        self.is_copied_into_tasks() && self.icv != Icv::NThreads && !self.is_strict()
    }

    fn touched_by(&self, entry: Entry) -> Touch {
        let writes_if = |writes: bool| if writes { Touch::ReadsAndWrites } else { Touch::Reads };
        let owner = self.owner();
        match entry {
            Entry::Fork | Entry::ForkIf => writes_if(owner == Owner::Device || self.may_leak()),
            Entry::ForkTeams if self.is_strict() => writes_if(owner != Owner::Position),
            Entry::ForkTeams => {
                writes_if(owner == Owner::Device || self.may_leak() || self.icv == Icv::ThreadLimit)
            }
            Entry::EndSerialized if owner == Owner::Device || self.may_leak() => {
                Touch::ReadsAndWrites
            }
            Entry::EndSerialized => Touch::No,
            Entry::BeginUndeferred | Entry::EndUndeferred if owner == Owner::Device => {
                Touch::ReadsAndWrites
            }
            // A task's destructors run at its end.
            Entry::EndUndeferred => writes_if(owner == Owner::ImplicitTask),
            Entry::BeginSerialized | Entry::BeginUndeferred | Entry::AllocateTask => Touch::Reads,
            Entry::PushNumTeams => writes_if(self.icv == Icv::ThreadLimit),
            Entry::TaskLoop => writes_if(owner != Owner::Position),
            Entry::Single if owner == Owner::Device => Touch::ReadsAndWrites,
            Entry::SetNested | Entry::GetNested if self.icv == Icv::MaxActiveLevels => Touch::Reads,
            _ => Touch::No,
        }
    }

    /// A getter of this variable that does nothing else, once the runtime has started.
    fn read(&self, module: &Module) -> Read {
        let mut read = Read::default().speculatable();
        if self.is_strict() {
            read.start_up = Stage::of_getter(self.icv, module).map(StartUp::from);
        }
        read
    }
}

impl HiddenState for IcvState {
    fn touches(&self, callee: &Callee<'_>) -> Touch {
        let owner = self.owner();
        match self.routine(callee) {
            // libomp says that no task is final until some construct has made it start its teams.
            routine if self.icv == Icv::Final && routine.may_start_teams() => Touch::ReadsAndWrites,
            Routine::Getter(..) | Routine::Setter(..) | Routine::Quiet => Touch::No,
            Routine::Entry(entry) => self.touched_by(entry),
            Routine::Waiting | Routine::Scheduling if owner == Owner::Device => {
                Touch::ReadsAndWrites
            }
            Routine::Scheduling if owner == Owner::ImplicitTask => Touch::ReadsAndWrites,
            Routine::Waiting | Routine::Scheduling => Touch::Reads,
            Routine::RunningUserCode if owner == Owner::Position => Touch::Reads,
            Routine::RunningUserCode | Routine::Unlisted => Touch::ReadsAndWrites,
            Routine::Foreign => Touch::Unknown,
        }
    }

    fn sets(&self, callee: &Callee<'_>) -> Option<Write> {
        let inside = |value: Term| Some(Write::new(value).removable_if(0));
        match self.routine(callee) {
            Routine::Setter(icv, passing) if TABLE[icv].setter == TABLE[self.icv].setter => {
                setters::write(self.icv, passing, self.semantics, callee.module())
            }
            Routine::Entry(Entry::SetNested) if self.icv == Icv::MaxActiveLevels => {
                Some(setters::set_nested())
            }
            // Its last argument, if any, runs the user's copy constructors in the calling task.
            Routine::Entry(Entry::TaskLoop) if self.owner() == Owner::Task => {
                inside(Term::Argument(10).select(Term::Unknown, Term::Current))
            }
            Routine::Entry(Entry::BeginSerialized) if self.is_bracketed(SERIALIZED_REGION) => {
                inside(self.in_parallel(true))
            }
            Routine::Entry(Entry::BeginUndeferred) if self.is_copied_into_tasks() => {
                inside(Term::WhenMade(2))
            }
            Routine::Entry(Entry::BeginUndeferred) if self.is_bracketed(UNDEFERRED_TASK) => {
                inside(Term::Unknown)
            }
            _ => None,
        }
    }

    fn returns(&self, callee: &Callee<'_>) -> Option<Read> {
        if !matches!(self.routine(callee), Routine::Getter(..) | Routine::Entry(_)) {
            return None;
        }
        let read = self.read(callee.module());
        let compared = |predicate, with: Term| Term::Current.compare(predicate, with);
        Some(match (self.routine(callee), self.icv) {
            (Routine::Getter(icv, passing), _) if TABLE[icv].getter == TABLE[self.icv].getter => {
                match self.icv {
                    // libgomp's Fortran routine drops the monotonic bit, which is the sign.
                    Icv::ScheduleKind if passing == Passing::ByReference => {
                        let plain = compared(IntPredicate::Sge, 0.into())
                            .select(Term::Current, Term::Unknown);
                        read.giving(plain).through(0, Status::Unspecified)
                    }
                    Icv::ScheduleKind => read.through(0, Status::Unspecified),
                    Icv::ScheduleChunk => read.through(1, Status::Unspecified),
                    Icv::AncestorThreadNum | Icv::AncestorTeamSize => read.keyed_by(0),
                    _ => read,
                }
            }
            (Routine::Entry(Entry::InParallel), Icv::ActiveLevels) => {
                read.giving(compared(IntPredicate::Sgt, 0.into()))
            }
            (Routine::Entry(Entry::Master), Icv::ThreadNum) => {
                read.giving(compared(IntPredicate::Eq, 0.into())).kept()
            }
            (Routine::Entry(Entry::Masked), Icv::ThreadNum) => {
                read.giving(compared(IntPredicate::Eq, Term::Argument(2))).kept()
            }
            // Newer libgomp also asks whether the active level is below the maximum.
            (Routine::Entry(Entry::GetNested), Icv::MaxActiveLevels) => read
                .giving(
                    compared(IntPredicate::Sle, 1.into())
                        .select(0, Term::Unknown.compare(IntPredicate::Ne, 0)),
                )
                .kept(),
            _ => return None,
        })
    }

    fn properties(&self, module: &Module) -> Properties {
        let row = &TABLE[self.icv];
        let mut properties = Properties::default();
        properties.name = row.name.to_owned();
        properties.scope = row.owner.scope();
        properties.ty = Some(if self.icv == Icv::DefAllocator { Type::I64 } else { Type::I32 });
        properties.range = row.range;
        (properties.library_calls, properties.intrinsics) = (Touch::No, Touch::No);
        properties.obeys_memory_attributes = true;
        // LLVM moves these getters itself, once they are annotated.
        properties.only_static_rewrites = true;
        // On the host, a call may switch fibers and return on another thread.
        let keeps_thread = !self.is_strict() || module.is_for_gpu();
        properties.restored_by_calls =
            keeps_thread && row.owner == Owner::Position && self.icv != Icv::Final;
        if self.is_strict() {
            properties.distrusts_library_hooks = true;
            properties.changed_by_signals = row.setter.is_some();
            // No assumption of OpenMP's rules out a `fork`, a fiber or a leak from a region.
            return properties;
        }
        // Code that calls no routine may still open a region, which reads.
        for (assumption, touch) in [("no_openmp", Touch::No), ("no_openmp_routines", Touch::Reads)]
        {
            properties
                .assumptions
                .extend([(assumption.to_owned(), touch), (format!("omp_{assumption}"), touch)]);
        }
        properties
    }

    fn is_self_contained(&self, callee: &Callee<'_>) -> bool {
        matches!(self.routine(callee), Routine::Getter(..) | Routine::Setter(..) | Routine::Quiet)
    }

    fn bracket(&self, callee: &Callee<'_>) -> Option<Bracket> {
        let (kind, end): (u32, fn(u32) -> Bracket) = match self.routine(callee) {
            Routine::Entry(Entry::BeginSerialized) => (SERIALIZED_REGION, Bracket::Open),
            Routine::Entry(Entry::EndSerialized) => (SERIALIZED_REGION, Bracket::Close),
            Routine::Entry(Entry::BeginUndeferred) => (UNDEFERRED_TASK, Bracket::Open),
            Routine::Entry(Entry::EndUndeferred) => (UNDEFERRED_TASK, Bracket::Close),
            _ => return None,
        };
        self.is_bracketed(kind).then(|| end(kind))
    }

    fn spawns(&self, callee: &Callee<'_>) -> Option<Spawn> {
        let Routine::Entry(entry) = self.routine(callee) else { return None };
        let inherited_if = |holds: bool| if holds { Term::Current } else { Term::Unknown };
        let value = match entry {
            Entry::ForkTeams => inherited_if(self.is_inherited_by_teams()),
            Entry::AllocateTask => Term::Argument(2)
                .binary(BinaryOp::And, TASK_KIND)
                .compare(IntPredicate::Eq, PLAIN_TIED_TASK)
                .select(inherited_if(self.is_copied_into_tasks()), Term::Unknown),
            _ => self.in_parallel(false),
        };
        let mut spawn = Spawn::new(spawn::broker(entry)?, value);
        if self.icv == Icv::GlobalThreadNum && entry != Entry::AllocateTask {
            spawn.entry_pointer = Some(0);
        }
        Some(spawn)
    }
}
