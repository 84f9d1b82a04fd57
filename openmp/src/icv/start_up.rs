//! How far libomp has started, as two more pieces of hidden state.
//!
//! libomp starts in stages, each at the first call that needs it, and a program can see each stage.
//! Both states are lower bounds of the stage. An unknown call may pause the runtime or `fork`, which
//! starts it afresh, but not inside a construct. So one state is forgotten there and the other is not.

use attributor_core::{
    Bracket, Callee, HiddenState, Properties, Read, Scope, Spawn, StartUp, Term, Touch, Write,
};
use attributor_ir::{BinaryOp, IntPredicate, Module, Type};

use super::runtime::{Entry, Routine};
use super::table::{Icv, Owner, TABLE};
use super::{SERIALIZED_REGION, spawn};

/// The stages, in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// The environment has been read, a tool has been started, and the thread is registered.
    Serial = 1,
    /// The machine has been surveyed. Under `KMP_NESTING_MODE` that overwrites two ICVs.
    Middle = 2,
    /// Under `OMP_PROC_BIND`, the thread has been bound to its place.
    Bound = 3,
}

impl Stage {
    /// The last stage that the getter of `icv` may bring about.
    pub(super) fn of_getter(icv: Icv, module: &Module) -> Option<Self> {
        let keeps_thread_ids = ["linux", "windows"].iter().any(|os| module.triple().contains(os));
        match icv {
            _ if module.is_for_gpu() => None,
            Icv::ThreadNum if keeps_thread_ids => None,
            Icv::NThreads => Some(Self::Bound),
            Icv::MaxActiveLevels => Some(Self::Middle),
            _ => Some(Self::Serial),
        }
    }

    /// The last stage that a call of `routine` is sure to reach.
    fn reached_by(routine: Routine) -> Option<Self> {
        // These need not register the thread.
        let is_shallow = |icv: Icv| {
            TABLE[icv].owner == Owner::Device
                || matches!(icv, Icv::ThreadNum | Icv::Final | Icv::DefaultDevice)
        };
        match routine {
            Routine::Getter(icv, _) | Routine::Setter(icv, _) if is_shallow(icv) => None,
            Routine::Getter(Icv::NThreads, _) => Some(Self::Bound),
            Routine::Getter(Icv::MaxActiveLevels, _) => Some(Self::Middle),
            Routine::Getter(..) | Routine::Setter(..) | Routine::Entry(Entry::InParallel) => {
                Some(Self::Serial)
            }
            // A region of one thread need not bind it.
            Routine::Entry(
                Entry::Fork | Entry::ForkIf | Entry::ForkTeams | Entry::BeginSerialized,
            ) => Some(Self::Middle),
            _ => None,
        }
    }

    /// 1 where the stage is known to have been reached.
    pub(super) fn is_reached(self) -> Term {
        let [outside, inside] = Counter::ALL.map(|counter| {
            Term::State(counter.name().to_owned()).compare(IntPredicate::Sge, self as i128)
        });
        outside.binary(BinaryOp::Or, inside)
    }
}

impl From<Stage> for StartUp {
    fn from(stage: Stage) -> Self {
        Self::new(Counter::ALL.map(|counter| counter.name().to_owned()).into(), stage as i128)
    }
}

/// A lower bound of the stage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Counter {
    /// What the calls so far have reached.
    Calls,
    /// What the enclosing construct has reached.
    Construct,
}

impl Counter {
    pub(super) const ALL: [Self; 2] = [Self::Calls, Self::Construct];

    fn name(self) -> &'static str {
        match self {
            Self::Calls => "OpenMP's start-up",
            Self::Construct => "OpenMP's start-up in this construct",
        }
    }
}

impl HiddenState for Counter {
    fn touches(&self, callee: &Callee<'_>) -> Touch {
        match Routine::of(callee) {
            Routine::Foreign => Touch::Unknown,
            Routine::Unlisted => Touch::ReadsAndWrites,
            _ => Touch::No,
        }
    }

    fn sets(&self, callee: &Callee<'_>) -> Option<Write> {
        let stage = match (self, Routine::of(callee)) {
            (Self::Calls, routine) => Stage::reached_by(routine)?,
            // Inside a region no getter binds its thread.
            (Self::Construct, Routine::Entry(Entry::BeginSerialized)) => Stage::Bound,
            (Self::Construct, _) => return None,
        };
        Some(Write::new(Term::Current.at_least(stage as i128)).removable_if(0))
    }

    fn returns(&self, _: &Callee<'_>) -> Option<Read> {
        None
    }

    fn properties(&self, _: &Module) -> Properties {
        let mut properties = Properties::default();
        properties.name = self.name().to_owned();
        properties.scope = Scope::Thread;
        properties.ty = Some(Type::I8);
        properties.range = Some((0, Stage::Bound as i128));
        properties.counts_start_up = true;
        properties.only_static_rewrites = true;
        (properties.library_calls, properties.intrinsics) = (Touch::No, Touch::No);
        properties.distrusts_library_hooks = true;
        properties.obeys_memory_attributes = true;
        properties.restored_by_calls = *self == Self::Construct;
        properties
    }

    fn bracket(&self, callee: &Callee<'_>) -> Option<Bracket> {
        match Routine::of(callee) {
            Routine::Entry(Entry::BeginSerialized) => Some(Bracket::Open(SERIALIZED_REGION)),
            Routine::Entry(Entry::EndSerialized) => Some(Bracket::Close(SERIALIZED_REGION)),
            _ => None,
        }
    }

    fn spawns(&self, callee: &Callee<'_>) -> Option<Spawn> {
        let Routine::Entry(entry) = Routine::of(callee) else { return None };
        let stage = match (self, entry) {
            (Self::Calls, _) => Term::Unknown,
            // A task outside every region runs on a thread that may not be bound yet.
            (Self::Construct, Entry::AllocateTask) => Term::Current.at_least(Stage::Middle as i128),
            (Self::Construct, _) => Term::Constant(Stage::Bound as i128),
        };
        Some(Spawn::new(spawn::broker(entry)?, stage))
    }
}
