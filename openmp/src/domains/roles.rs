//! The calls that matter to execution domains.

use attributor_aa::FunctionFacts;
use attributor_aa::internals::returns_twice;
use attributor_ir::{Func, GlobalKind, Inst, IntrinsicKind, Module, Name, Type, Value};
use hashbrown::HashMap;

use crate::icv::{Entry, Icv, Routine, routine};

/// A call that matters to domains.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It returns the thread's number.
    ThreadNumber,
    /// It returns the thread's index in a GPU block, whose thread 0 has the number 0.
    HardwareIndex,
    /// It returns 1 on one thread and 0 on the others.
    Chooses,
    /// It returns -1 on the thread that runs a kernel's sequential code.
    StartsKernel,
    /// It waits for the whole team.
    Barrier,
    /// It moves a variable of a GPU thread to where other threads can see it.
    Globalizes,
    /// It begins a serialized region or an undeferred task.
    Opens,
    /// It ends one.
    Closes,
    /// Another thread may be running the caller after it.
    Suspends,
}

fn role_of(module: &Module, func: Func) -> Option<Role> {
    let Name::Text(name) = module.symbol_of(func).name else { return None };
    Some(match (routine(module, func).unwrap_or(Routine::Foreign), module.text(name)) {
        // The runtime of a device may have been linked in already.
        (_, b"__kmpc_target_init") => Role::StartsKernel,
        (_, b"__kmpc_alloc_shared") => Role::Globalizes,
        // A thread that cancels a region waits in `__kmpc_cancel_barrier` alone, and rightly.
        (Routine::Scheduling, b"__kmpc_barrier") => Role::Barrier,
        (Routine::Getter(Icv::ThreadNum, _), _) => Role::ThreadNumber,
        (Routine::Entry(Entry::Single | Entry::Masked), _) => Role::Chooses,
        (Routine::Entry(Entry::BeginSerialized | Entry::BeginUndeferred), _) => Role::Opens,
        (Routine::Entry(Entry::EndSerialized | Entry::EndUndeferred), _) => Role::Closes,
        _ => match module.intrinsic(func)?.kind {
            IntrinsicKind::GpuThreadIndex => Role::HardwareIndex,
            IntrinsicKind::Coroutine => Role::Suspends,
            _ => return None,
        },
    })
}

/// The role of each function of a module.
pub(crate) struct Roles<'m> {
    pub(super) module: &'m Module,
    by_function: HashMap<Func, Role>,
}

impl<'m> Roles<'m> {
    pub(crate) fn new(module: &'m Module) -> Self {
        let roles = module.functions().filter_map(|func| Some((func, role_of(module, func)?)));
        Self { module, by_function: roles.collect() }
    }

    /// Whether any call can tell threads apart, or is worth a remark.
    pub(super) fn matter(&self) -> bool {
        let only_forgets =
            |role: &Role| matches!(role, Role::Opens | Role::Closes | Role::Suspends);
        !self.by_function.values().all(only_forgets)
    }

    /// The functions that have `role`, in any order.
    pub(crate) fn functions(&self, role: Role) -> impl Iterator<Item = Func> {
        self.by_function.iter().filter(move |&(_, &own)| own == role).map(|(&func, _)| func)
    }

    pub(super) fn of(&self, facts: &FunctionFacts<'_>, inst: Inst) -> Option<Role> {
        let call = facts.body().call(inst)?;
        if returns_twice(self.module, &call) {
            Some(Role::Suspends)
        } else {
            self.by_function.get(&self.module.callee(&call)?).copied()
        }
    }
}

/// Whether `start`, the first call of a kernel, puts it in generic mode.
pub(super) fn is_generic_kernel(module: &Module, facts: &FunctionFacts<'_>, start: Inst) -> bool {
    const GENERIC_MODE: u128 = 1;
    let mode = || match *facts.body().call(start)?.arguments {
        [_, Value::Const(mode), ..] if module.constant(mode).ty == Type::I8 => module.integer(mode),
        // From LLVM 18 on, the mode is the third field of the kernel's configuration.
        [Value::Const(mut environment), ..] => {
            while let [cast] = *module.constant(environment).kind.parts() {
                environment = cast;
            }
            let GlobalKind::Variable(variable) =
                &module.global(module.addressed_global(environment)?).kind
            else {
                return None;
            };
            let configuration = *module.constant(variable.initializer?).kind.parts().first()?;
            module.integer(*module.constant(configuration).kind.parts().get(2)?)
        }
        _ => None,
    };
    mode() == Some(GENERIC_MODE)
}
