//! The functions of the OpenMP runtime, sorted by what they do to its state.

use std::sync::LazyLock;

use attributor_core::Callee;
use attributor_ir::{Func, Linkage, Module};
use enum_map::{Enum, EnumMap, enum_map};
use hashbrown::HashMap;

use super::table::{Icv, TABLE};

/// A runtime function that has a rule of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum)]
pub(crate) enum Entry {
    Fork,
    ForkIf,
    ForkTeams,
    BeginSerialized,
    EndSerialized,
    AllocateTask,
    BeginUndeferred,
    EndUndeferred,
    PushNumThreads,
    PushProcBind,
    PushNumTeams,
    TaskLoop,
    Master,
    Masked,
    Single,
    SetNested,
    GetNested,
    InParallel,
}

/// The name and signature of each.
pub(super) static ENTRIES: LazyLock<EnumMap<Entry, (&str, &str)>> = LazyLock::new(|| {
    enum_map! {
        Entry::Fork => ("__kmpc_fork_call", "void (ptr, i32, ptr, ...)"),
        Entry::ForkIf => ("__kmpc_fork_call_if", "void (ptr, i32, ptr, i32, ptr)"),
        Entry::ForkTeams => ("__kmpc_fork_teams", "void (ptr, i32, ptr, ...)"),
        Entry::BeginSerialized => ("__kmpc_serialized_parallel", "void (ptr, i32)"),
        Entry::EndSerialized => ("__kmpc_end_serialized_parallel", "void (ptr, i32)"),
        Entry::AllocateTask => ("__kmpc_omp_task_alloc", "ptr (ptr, i32, i32, i64, i64, ptr)"),
        Entry::BeginUndeferred => ("__kmpc_omp_task_begin_if0", "void (ptr, i32, ptr)"),
        Entry::EndUndeferred => ("__kmpc_omp_task_complete_if0", "void (ptr, i32, ptr)"),
        Entry::PushNumThreads => ("__kmpc_push_num_threads", "void (ptr, i32, i32)"),
        Entry::PushProcBind => ("__kmpc_push_proc_bind", "void (ptr, i32, i32)"),
        Entry::PushNumTeams => ("__kmpc_push_num_teams", "void (ptr, i32, i32, i32)"),
        Entry::TaskLoop => ("__kmpc_taskloop", "void (ptr, i32, ptr, i32, ptr, ptr, i64, i32, i32, i64, ptr)"),
        Entry::Master => ("__kmpc_master", "i32 (ptr, i32)"),
        Entry::Masked => ("__kmpc_masked", "i32 (ptr, i32, i32)"),
        Entry::Single => ("__kmpc_single", "i32 (ptr, i32)"),
        Entry::SetNested => ("omp_set_nested", "void (i32)"),
        Entry::GetNested => ("omp_get_nested", "i32 ()"),
        Entry::InParallel => ("omp_in_parallel", "i32 ()"),
    }
});

/// They neither change the state nor depend on any that can be set, and wait for no other thread.
const QUIET: &str = "omp_get_wtime omp_get_wtick omp_get_num_procs omp_get_num_places omp_get_place_num \
    omp_get_place_num_procs omp_get_place_proc_ids omp_get_partition_num_places \
    omp_get_partition_place_nums omp_get_supported_active_levels omp_is_initial_device \
    omp_get_team_size omp_get_ancestor_thread_num __kmpc_end_master __kmpc_end_masked \
    __kmpc_end_single __kmpc_for_static_init_4 __kmpc_for_static_init_4u __kmpc_for_static_init_8 \
    __kmpc_for_static_init_8u __kmpc_for_static_fini";

/// They may wait for other threads, and run no user code.
const WAITING: &str = "omp_init_lock omp_destroy_lock omp_set_lock omp_unset_lock omp_test_lock \
    omp_init_nest_lock omp_destroy_nest_lock omp_set_nest_lock omp_unset_nest_lock omp_test_nest_lock \
    __kmpc_critical __kmpc_critical_with_hint __kmpc_end_critical __kmpc_flush __kmpc_ordered \
    __kmpc_end_ordered __kmpc_dispatch_init_4 __kmpc_dispatch_init_4u __kmpc_dispatch_init_8 \
    __kmpc_dispatch_init_8u __kmpc_dispatch_next_4 __kmpc_dispatch_next_4u __kmpc_dispatch_next_8 \
    __kmpc_dispatch_next_8u __kmpc_dispatch_fini_4 __kmpc_dispatch_fini_4u __kmpc_dispatch_fini_8 \
    __kmpc_dispatch_fini_8u __kmpc_dispatch_deinit __kmpc_cancel __kmpc_cancellationpoint \
    __kmpc_doacross_init __kmpc_doacross_wait __kmpc_doacross_post __kmpc_doacross_fini";

/// They may also run explicit tasks, which have their own task variables.
const SCHEDULING: &str = "__kmpc_barrier __kmpc_cancel_barrier __kmpc_omp_task __kmpc_omp_task_with_deps \
    __kmpc_omp_taskwait __kmpc_omp_taskyield __kmpc_omp_wait_deps __kmpc_omp_taskwait_deps_51 \
    __kmpc_taskgroup";

/// They run the user's combiners, copy constructors or replaced `malloc` in the calling task.
const RUNNING_USER_CODE: &str = "__kmpc_reduce __kmpc_reduce_nowait __kmpc_end_reduce \
    __kmpc_end_reduce_nowait __kmpc_copyprivate __kmpc_end_taskgroup __kmpc_taskloop __kmpc_taskloop_5 \
    omp_alloc omp_aligned_alloc omp_calloc omp_free __kmpc_alloc __kmpc_aligned_alloc __kmpc_free";

/// How a routine takes its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    ByValue,
    /// Fortran without `omp_lib`; the name ends in `_`.
    ByReference,
}

/// What a declaration is to the OpenMP runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Routine {
    /// The getter in the row of this variable, and of any other with the same getter.
    Getter(Icv, Passing),
    Setter(Icv, Passing),
    Entry(Entry),
    Quiet,
    Waiting,
    Scheduling,
    RunningUserCode,
    /// It has the runtime's prefix, but the tables lack its name or its signature.
    Unlisted,
    /// It is none of the runtime's.
    Foreign,
}

impl Routine {
    /// Whether it is the runtime's, and more than a getter or a setter.
    pub(crate) fn may_start_teams(self) -> bool {
        !matches!(
            self,
            Self::Getter(..)
                | Self::Setter(..)
                | Self::Entry(Entry::InParallel | Entry::GetNested | Entry::SetNested)
                | Self::Foreign
        )
    }

    pub(crate) fn of(callee: &Callee<'_>) -> Self {
        let name = callee.name();
        // libomp starts afresh in the child of a `fork`.
        if !is_runtime_name(name) && name != "fork" {
            return Self::Foreign;
        }
        // It may be missing at run time, and then the program takes another path.
        if callee.module().symbol_of(callee.func()).linkage == Linkage::ExternWeak {
            return Self::Unlisted;
        }
        let (stem, passing) = match name.strip_suffix('_') {
            Some(stem) if stem.starts_with("omp_") => (stem, Passing::ByReference),
            _ => (name, Passing::ByValue),
        };
        let has =
            |signature: Option<&str>| signature.is_some_and(|signature| callee.is(name, signature));
        for (icv, row) in TABLE.iter() {
            if row.getter == stem && has(getter_signature(icv, passing)) {
                return Self::Getter(icv, passing);
            }
            if row.setter == Some(stem) && has(setter_signature(icv, passing)) {
                return Self::Setter(icv, passing);
            }
        }
        if let Some((entry, _)) =
            ENTRIES.iter().find(|(_, (known, signature))| *known == stem && has(Some(signature)))
        {
            return Self::Entry(entry);
        }
        if name == "__kmpc_end_taskgroup" && !has_task_reductions(callee.module()) {
            return Self::Scheduling;
        }
        LISTED.get(stem).copied().unwrap_or(Self::Unlisted)
    }
}

static LISTED: LazyLock<HashMap<&str, Routine>> = LazyLock::new(|| {
    let lists = [
        (RUNNING_USER_CODE, Routine::RunningUserCode),
        (SCHEDULING, Routine::Scheduling),
        (WAITING, Routine::Waiting),
        (QUIET, Routine::Quiet),
    ];
    let entries = |(names, routine): (&'static str, Routine)| {
        names.split(' ').map(move |name| (name, routine))
    };
    lists.into_iter().flat_map(entries).collect()
});

/// Whether the end of a task group may have combiners to run. They are given where the group begins.
fn has_task_reductions(module: &Module) -> bool {
    module.functions().any(|func| {
        module.name_starts_with(func, "__kmpc_taskred")
            || module.name_starts_with(func, "__kmpc_task_reduction")
    })
}

pub(crate) fn is_runtime_name(name: impl AsRef<[u8]>) -> bool {
    ["omp_", "ompc_", "kmp_", "kmpc_", "__kmpc_", "GOMP_"]
        .iter()
        .any(|prefix| name.as_ref().starts_with(prefix.as_bytes()))
}

/// Whether a function of this name would change the state if it were the runtime's.
pub(crate) fn is_writer_name(name: &str) -> bool {
    let stem = name.strip_suffix('_').unwrap_or(name);
    is_runtime_name(name)
        && (TABLE.values().any(|row| row.setter == Some(stem))
            || ENTRIES.values().any(|&(known, _)| known == stem))
}

fn getter_signature(icv: Icv, passing: Passing) -> Option<&'static str> {
    match (icv, passing) {
        (Icv::ScheduleKind | Icv::ScheduleChunk, _) => Some("void (ptr, ptr)"),
        (Icv::DefAllocator, _) => Some("i64 ()"),
        (Icv::AncestorThreadNum | Icv::AncestorTeamSize, Passing::ByValue) => Some("i32 (i32)"),
        (Icv::AncestorThreadNum | Icv::AncestorTeamSize, Passing::ByReference) => None,
        (Icv::GlobalThreadNum, _) => Some("i32 (ptr)"),
        _ => Some("i32 ()"),
    }
}

pub(super) fn setter_signature(icv: Icv, passing: Passing) -> Option<&'static str> {
    match (icv, passing) {
        (Icv::ScheduleKind | Icv::ScheduleChunk, Passing::ByValue) => Some("void (i32, i32)"),
        (Icv::ScheduleKind | Icv::ScheduleChunk, Passing::ByReference) => Some("void (ptr, ptr)"),
        (Icv::DefAllocator, Passing::ByValue) => Some("void (i64)"),
        // Under their Fortran names, libomp takes these by value and libgomp by reference.
        (Icv::DefAllocator, Passing::ByReference) => None,
        (_, Passing::ByValue) => Some("void (i32)"),
        (_, Passing::ByReference) => Some("void (ptr)"),
    }
}

/// What `func` is to the runtime; `None` if the module defines it.
pub(crate) fn routine(module: &Module, func: Func) -> Option<Routine> {
    Callee::new(module, func).map(|callee| Routine::of(&callee))
}
