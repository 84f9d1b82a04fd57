//! What the generic passes are told about libomp.

use attributor_aa::internals::Allocator;
use attributor_aa::passes::MoveToStack;
use attributor_ir::{Func, Module, VariadicBroker};

use crate::regions::has_constructs;

/// On a GPU, a local that other threads may get to see is allocated so; LLVM's OMP110.
const GLOBALIZED: Allocator = Allocator::new("__kmpc_alloc_shared", "__kmpc_free_shared");

/// How the names start of the entries that only share out work, or wait.
const TAME: [&str; 5] = [
    "__kmpc_global_thread_num",
    "__kmpc_for_static_",
    "__kmpc_dispatch_",
    "__kmpc_barrier",
    "__kmpc_cancel_barrier",
];

/// The pass that moves heap objects to the stack, with OpenMP's allocator.
pub fn move_to_stack() -> MoveToStack {
    let is_tame = |module: &Module, func: Func| {
        let name = module.function_name(func);
        TAME.iter().any(|start| name.starts_with(start))
    };
    MoveToStack { allocators: &[GLOBALIZED], is_tame }
}

/// The entries of `module` that hand any number of captures to a region. Their second argument is that
/// number.
pub fn variadic_brokers(module: &Module) -> Vec<VariadicBroker> {
    let forks = ["__kmpc_fork_call", "__kmpc_fork_teams"].map(|name| module.find_function(name));
    let forks = forks.into_iter().flatten().filter(|_| has_constructs(module));
    forks.map(|func| VariadicBroker { func, count_argument: Some(1) }).collect()
}
