//! OpenMP's internal control variables (OpenMP 5.1, section 2.4), and other state that it queries.

use std::sync::LazyLock;

use attributor_core::Scope;
use enum_map::{Enum, EnumMap, enum_map};

/// A piece of the OpenMP runtime's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum)]
pub(crate) enum Icv {
    NThreads,
    Dyn,
    MaxActiveLevels,
    ScheduleKind,
    ScheduleChunk,
    DefaultDevice,
    NTeams,
    TeamsThreadLimit,
    DefAllocator,
    Cancel,
    Bind,
    ThreadLimit,
    MaxTaskPriority,
    Levels,
    ActiveLevels,
    Final,
    ThreadNum,
    TeamSize,
    AncestorThreadNum,
    AncestorTeamSize,
    TeamNum,
    LeagueSize,
    GlobalThreadNum,
}

/// Who has a copy of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// Each task, which gets it from the task that creates it.
    Task,
    /// Each implicit task. Explicit tasks use that of the thread which runs them.
    ImplicitTask,
    /// The device or the program, so all threads share it.
    Device,
    /// It says where the code is running. Only a construct changes it, and only inside itself.
    Position,
}

impl Owner {
    pub(crate) fn scope(self) -> Scope {
        match self {
            Self::Device => Scope::Process,
            Self::Task | Self::ImplicitTask | Self::Position => Scope::Task,
        }
    }
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub(crate) name: &'static str,
    pub(crate) environment: Option<&'static str>,
    /// The value without the environment variable, where the runtimes agree. It is never assumed:
    /// constructors and the environment come before `main`.
    pub(crate) initial: Option<i128>,
    pub(crate) owner: Owner,
    pub(crate) setter: Option<&'static str>,
    pub(crate) getter: &'static str,
    /// The clause that overrides it for one construct.
    pub(crate) clause: Option<&'static str>,
    /// Its least and greatest value.
    pub(crate) range: Option<(i128, i128)>,
}

const INT_MAX: i128 = i32::MAX as i128;

impl Row {
    const fn new(name: &'static str, owner: Owner, getter: &'static str) -> Self {
        Self {
            name,
            environment: None,
            initial: None,
            owner,
            setter: None,
            getter,
            clause: None,
            range: None,
        }
    }

    const fn set_by(self, setter: &'static str) -> Self {
        Self { setter: Some(setter), ..self }
    }

    const fn environment(self, variable: &'static str) -> Self {
        Self { environment: Some(variable), ..self }
    }

    const fn initially(self, value: i128) -> Self {
        Self { initial: Some(value), ..self }
    }

    const fn clause(self, clause: &'static str) -> Self {
        Self { clause: Some(clause), ..self }
    }

    const fn at_least(self, least: i128) -> Self {
        Self { range: Some((least, INT_MAX)), ..self }
    }

    const fn boolean(self) -> Self {
        Self { range: Some((0, 1)), ..self }
    }
}

pub(crate) static TABLE: LazyLock<EnumMap<Icv, Row>> = LazyLock::new(|| {
    use Owner::{Device, ImplicitTask, Position, Task};
    let schedule = |name| {
        Row::new(name, Task, "omp_get_schedule")
            .set_by("omp_set_schedule")
            .environment("OMP_SCHEDULE")
            .clause("schedule")
    };
    enum_map! {
        Icv::NThreads => Row::new("nthreads", Task, "omp_get_max_threads")
            .set_by("omp_set_num_threads").environment("OMP_NUM_THREADS").clause("num_threads")
            .at_least(1),
        Icv::Dyn => Row::new("dyn", Task, "omp_get_dynamic")
            .set_by("omp_set_dynamic").environment("OMP_DYNAMIC").initially(0).boolean(),
        Icv::MaxActiveLevels => Row::new("max-active-levels", Task, "omp_get_max_active_levels")
            .set_by("omp_set_max_active_levels").environment("OMP_MAX_ACTIVE_LEVELS").initially(1)
            .at_least(0),
        Icv::ScheduleKind => schedule("run-sched kind"),
        Icv::ScheduleChunk => schedule("run-sched chunk"),
        Icv::DefaultDevice => Row::new("default-device", Task, "omp_get_default_device")
            .set_by("omp_set_default_device").environment("OMP_DEFAULT_DEVICE").clause("device"),
        Icv::NTeams => Row::new("nteams", Device, "omp_get_max_teams")
            .set_by("omp_set_num_teams").environment("OMP_NUM_TEAMS").clause("num_teams")
            .initially(0).at_least(0),
        Icv::TeamsThreadLimit => Row::new("teams-thread-limit", Device, "omp_get_teams_thread_limit")
            .set_by("omp_set_teams_thread_limit").environment("OMP_TEAMS_THREAD_LIMIT")
            .clause("thread_limit").initially(0).at_least(0),
        Icv::DefAllocator => Row::new("def-allocator", ImplicitTask, "omp_get_default_allocator")
            .set_by("omp_set_default_allocator").environment("OMP_ALLOCATOR").clause("allocate")
            .initially(1),
        Icv::Cancel => Row::new("cancel", Device, "omp_get_cancellation")
            .environment("OMP_CANCELLATION").initially(0).boolean(),
        Icv::Bind => Row::new("bind", Task, "omp_get_proc_bind")
            .environment("OMP_PROC_BIND").clause("proc_bind").initially(0).at_least(0),
        Icv::ThreadLimit => Row::new("thread-limit", Task, "omp_get_thread_limit")
            .environment("OMP_THREAD_LIMIT").clause("thread_limit"),
        Icv::MaxTaskPriority => Row::new("max-task-priority", Device, "omp_get_max_task_priority")
            .environment("OMP_MAX_TASK_PRIORITY").clause("priority").initially(0).at_least(0),
        Icv::Levels => Row::new("levels", Position, "omp_get_level").initially(0).at_least(0),
        Icv::ActiveLevels => Row::new("active-levels", Position, "omp_get_active_level")
            .initially(0).at_least(0),
        Icv::Final => Row::new("final", Position, "omp_in_final").clause("final").initially(0).boolean(),
        Icv::ThreadNum => Row::new("thread-num", Position, "omp_get_thread_num").initially(0).at_least(0),
        Icv::TeamSize => Row::new("team-size", Position, "omp_get_num_threads").initially(1).at_least(1),
        Icv::AncestorThreadNum => Row::new("ancestor thread-num", Position, "omp_get_ancestor_thread_num")
            .at_least(-1),
        Icv::AncestorTeamSize => Row::new("ancestor team-size", Position, "omp_get_team_size").at_least(-1),
        Icv::TeamNum => Row::new("team-num", Position, "omp_get_team_num").initially(0).at_least(0),
        Icv::LeagueSize => Row::new("league-size", Position, "omp_get_num_teams").initially(1).at_least(1),
        Icv::GlobalThreadNum => Row::new("global thread id", Position, "__kmpc_global_thread_num"),
    }
});
