//! What a call is, as far as pointers go.

use attributor_core::Program;
use attributor_ir::{AttrFlags, Call, CallSite, Func, Inst, Module};

use crate::semantics::{LibraryKind, MemoryIntrinsic, PointerUse, Trust, has_effectful_bundle};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CallKind {
    Memory(MemoryIntrinsic),
    /// `malloc` and its kin, whose memory holds no pointer yet.
    Allocation,
    /// `posix_memalign`
    AllocationThroughPointer,
    Release,
    /// A call, or a broker that waits for its callback, of a body that is sure to run.
    Followed(CallSite),
    /// Only its attributes are known.
    Unknown,
}

impl CallKind {
    pub(super) fn of(program: &Program<'_>, func: Func, inst: Inst, call: &Call<'_>) -> Self {
        let module: &Module = program.module();
        if let Some(intrinsic) = MemoryIntrinsic::of(module, call) {
            return Self::Memory(intrinsic);
        }
        let Some(callee) = module.callee(call) else { return Self::Unknown };
        if has_effectful_bundle(module, call) {
            return Self::Unknown;
        }
        let sites = program.call_graph().calls_at(func, inst);
        if Trust::ExactBodies.followed_callee(module, func, call).is_some() {
            return if let &[site] = sites { Self::Followed(site) } else { Self::Unknown };
        }
        if let &[_, site] = sites
            && program.broker(callee).is_some_and(|broker| broker.waits)
            && Trust::ExactBodies.believes(module, site.callee)
        {
            return Self::Followed(site);
        }
        if LibraryKind::of_call(module, func, call) != Some(LibraryKind::Solitary) {
            return Self::Unknown;
        }
        match &*module.function_name(callee) {
            "malloc" | "calloc" | "aligned_alloc" => Self::Allocation,
            // `-fno-assume-sane-operator-new` leaves the attribute out.
            name if name.starts_with("_Zn") && returns_fresh_memory(module, call) => {
                Self::Allocation
            }
            "posix_memalign" => Self::AllocationThroughPointer,
            name if name == "free" || name.starts_with("_Zd") => Self::Release,
            _ => Self::Unknown,
        }
    }
}

pub(super) fn returns_fresh_memory(module: &Module, call: &Call<'_>) -> bool {
    let declared = module.callee(call).map(|callee| module.function(callee).result_attrs);
    let mut lists = declared.into_iter().chain([call.result_attrs]);
    lists.any(|attrs| module.attrs(attrs).has(AttrFlags::NO_ALIAS))
}

/// Whether `call` gets fresh memory from a function that this module cannot inline.
pub(super) fn calls_outside_allocator(module: &Module, call: &Call<'_>) -> bool {
    module.callee(call).is_some_and(|callee| module.function(callee).is_declaration())
        && returns_fresh_memory(module, call)
}

/// What the attributes let `call` do with its argument `index`.
pub(super) fn declared_use(module: &Module, call: &Call<'_>, index: usize) -> PointerUse {
    let flags: AttrFlags = module.argument_flags(call, index);
    PointerUse::of_special_argument(flags)
        .unwrap_or_else(|| PointerUse::of_argument(module, call, flags))
}

/// For each argument of the call at `site`, the callee's parameter that gets it.
pub(super) fn receivers(program: &Program<'_>, site: CallSite, count: usize) -> Vec<Option<usize>> {
    let module: &Module = program.module();
    let mut receivers: Vec<Option<usize>> = vec![None; count];
    for parameter in 0..module.function(site.callee).parameters.len() {
        if let Some(index) = program.call_graph().argument(module, site, parameter) {
            receivers[index].get_or_insert(parameter);
        }
    }
    receivers
}
