//! What libomp's entry points do with each of their pointer arguments.
//!
//! A row counts only for a declaration with its name and signature. The rows follow libomp's
//! `kmp_sched.cpp`, `kmp_dispatch.cpp`, `kmp_csupport.cpp` and `kmp_cancel.cpp`. They say nothing
//! about other memory: a call that waits lets other threads, and tasks, touch whatever they can reach.

use std::sync::LazyLock;

use attributor_core::Callee;
use attributor_ir::{Func, Linkage, Module};
use hashbrown::HashMap;

/// What the runtime does with one pointer argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PointerRole {
    /// The calling thread reads through it during the call.
    Read,
    /// The calling thread may write through it during the call. What was there does not matter.
    Written,
    /// The calling thread reads and writes through it during the call.
    Updated,
    /// An `ident_t`. The runtime keeps the pointer, for its messages and for tools.
    Location,
    /// A lock. Other threads use it during the call, and its address may be its identity.
    Lock,
    /// A function that the runtime calls before it returns, maybe on other threads.
    Callback,
    /// It goes to the callback, on any thread of the team. Nothing uses it after the call.
    HandedOver,
}

impl PointerRole {
    /// Whether only the calling thread uses the pointer, and only during the call.
    pub fn stays_with_caller(self) -> bool {
        matches!(self, Self::Read | Self::Written | Self::Updated)
    }

    fn from_word(word: &str) -> Option<Self> {
        match word {
            "read" => Some(Self::Read),
            "written" => Some(Self::Written),
            "updated" => Some(Self::Updated),
            "location" => Some(Self::Location),
            "lock" => Some(Self::Lock),
            "callback" => Some(Self::Callback),
            "handed" => Some(Self::HandedOver),
            _ => None,
        }
    }
}

/// Names, result and parameters. A pointer is spelled as its role, and `size` is `size_t`. A `*` in a
/// name stands for each of [`COUNTERS`], and `counter` for its type.
const ROWS: &[(&str, &str, &str)] = &[
    // Whether it has the last iteration, the lower bound, the upper bound, and the stride.
    (
        "__kmpc_for_static_init_*",
        "void",
        "location i32 i32 written updated updated written counter counter",
    ),
    // The same, with the team's upper bound before the stride.
    (
        "__kmpc_dist_for_static_init_*",
        "void",
        "location i32 i32 updated updated updated updated updated counter counter",
    ),
    (
        "__kmpc_team_static_init_*",
        "void",
        "location i32 updated updated updated updated counter counter",
    ),
    ("__kmpc_dispatch_init_*", "void", "location i32 i32 counter counter counter counter"),
    (
        "__kmpc_dist_dispatch_init_*",
        "void",
        "location i32 i32 updated counter counter counter counter",
    ),
    ("__kmpc_dispatch_next_*", "i32", "location i32 updated updated updated updated"),
    (
        "__kmpc_for_static_fini __kmpc_dispatch_fini_* __kmpc_dispatch_deinit __kmpc_ordered \
         __kmpc_end_ordered __kmpc_doacross_fini __kmpc_barrier __kmpc_end_master \
         __kmpc_end_masked __kmpc_end_single __kmpc_serialized_parallel \
         __kmpc_end_serialized_parallel",
        "void",
        "location i32",
    ),
    ("__kmpc_master __kmpc_single __kmpc_cancel_barrier", "i32", "location i32"),
    ("__kmpc_masked __kmpc_cancel __kmpc_cancellationpoint", "i32", "location i32 i32"),
    ("__kmpc_push_num_threads __kmpc_push_proc_bind", "void", "location i32 i32"),
    ("__kmpc_push_num_teams", "void", "location i32 i32 i32"),
    ("__kmpc_global_thread_num", "i32", "location"),
    ("__kmpc_flush", "void", "location"),
    // The runtime copies the dimensions.
    ("__kmpc_doacross_init", "void", "location i32 i32 read"),
    ("__kmpc_doacross_wait __kmpc_doacross_post", "void", "location i32 read"),
    (
        "__kmpc_critical __kmpc_end_critical __kmpc_end_reduce __kmpc_end_reduce_nowait",
        "void",
        "location i32 lock",
    ),
    ("__kmpc_critical_with_hint", "void", "location i32 lock i32"),
    (
        "omp_init_lock omp_destroy_lock omp_set_lock omp_unset_lock omp_init_nest_lock \
         omp_destroy_nest_lock omp_set_nest_lock omp_unset_nest_lock",
        "void",
        "lock",
    ),
    ("omp_test_lock omp_test_nest_lock", "i32", "lock"),
    // A thread whose list another one combines waits in the call until that is done, `nowait` or not.
    ("__kmpc_reduce __kmpc_reduce_nowait", "i32", "location i32 i32 size handed callback lock"),
    // The copies are made between two barriers.
    ("__kmpc_copyprivate", "void", "location i32 size handed callback i32"),
    // The body's first two parameters point to thread numbers in the runtime's own frame.
    ("__kmpc_fork_call __kmpc_fork_teams", "void", "location i32 callback ..."),
    ("__kmpc_fork_call_if", "void", "location i32 callback i32 handed"),
];

/// The suffixes of the entry points for loops, each with the type of the loop's counter.
const COUNTERS: [(&str, &str); 4] = [("4", "i32"), ("4u", "i32"), ("8", "i64"), ("8u", "i64")];

struct Row {
    result: &'static str,
    parameters: Vec<&'static str>,
    roles: Vec<Option<PointerRole>>,
}

impl Row {
    fn new(result: &'static str, parameters: &'static str, counter: &'static str) -> Self {
        let roles: Vec<Option<PointerRole>> =
            parameters.split(' ').map(PointerRole::from_word).collect();
        let spell = |(word, role): (&'static str, &Option<PointerRole>)| match word {
            _ if role.is_some() => "ptr",
            "counter" => counter,
            _ => word,
        };
        Self { result, parameters: parameters.split(' ').zip(&roles).map(spell).collect(), roles }
    }

    fn signature(&self, size: &str) -> String {
        format!("{} ({})", self.result, self.parameters.join(", ").replace("size", size))
    }
}

static BY_NAME: LazyLock<HashMap<String, Row>> = LazyLock::new(|| {
    let mut by_name: HashMap<String, Row> = HashMap::new();
    for &(names, result, parameters) in ROWS {
        for name in names.split(' ') {
            for (suffix, counter) in COUNTERS {
                by_name.insert(name.replace('*', suffix), Row::new(result, parameters, counter));
            }
        }
    }
    by_name
});

/// The role of each parameter of `func` that is a pointer, if it is an entry point in the table.
/// What a fork takes beyond its parameters is [handed over](PointerRole::HandedOver).
pub fn pointer_roles(module: &Module, func: Func) -> Option<&'static [Option<PointerRole>]> {
    let row = BY_NAME.get(&*module.function_name(func))?;
    let callee = Callee::new(module, func)?;
    let size = format!("i{}", module.index_width(0));
    let is_runtime = module.symbol_of(func).linkage != Linkage::ExternWeak
        && callee.signature() == row.signature(&size);
    is_runtime.then_some(&row.roles)
}
