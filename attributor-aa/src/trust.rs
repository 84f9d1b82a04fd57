//! Which function bodies and attributes callers may learn from.

use attributor_ir::{AttrFlags, Call, Exactness, Func, Module};

use crate::library::called_intrinsic;

/// Which definitions an analysis believes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trust {
    /// Only those that are sure to run. The results justify rewrites.
    ExactBodies,
    /// Also ODR bodies, as if each had a private copy. The results only say which copies would pay.
    AsIfCopied,
}

impl Trust {
    /// The callee of `call` in `caller`, if what its body does is what the call does.
    pub fn followed_callee(self, module: &Module, caller: Func, call: &Call<'_>) -> Option<Func> {
        let callee = module.callee(call).filter(|&callee| self.believes(module, callee))?;
        // The call in a shallow wrapper stays as it is, or the wrapper would become a refined copy.
        let is_plain = !has_effectful_bundle(module, call) && !module.is_marked_builtin(call);
        (is_plain && !module.is_shallow_wrapper(caller)).then_some(callee)
    }

    /// Whether callers may learn from the body of `func`.
    pub fn believes(self, module: &Module, func: Func) -> bool {
        let is_sure = match module.exactness(module.function(func).global) {
            Exactness::Exact => true,
            Exactness::Equivalent => self == Self::AsIfCopied,
            Exactness::Unknown => false,
        };
        // Prologue data is code that runs before the body.
        is_sure && may_rewrite(module, func) && module.function(func).prologue.is_none()
    }
}

/// Whether `func` has a body that is [editable](Module::is_editable) and that means what it says. A
/// coroutine's frame is not what it seems until LLVM has split it.
#[inline]
pub fn may_rewrite(module: &Module, func: Func) -> bool {
    let function = module.function(func);
    function.body().is_some()
        && module.is_editable(func)
        && !module.attrs(function.attrs).has(AttrFlags::PRESPLIT_COROUTINE)
        && (module.dialect().version > 14
            || module.string_attribute(function.attrs, "coroutine.presplit").is_none())
}

/// Whether `call` has an operand bundle that may do something besides the call.
#[inline]
pub fn has_effectful_bundle(module: &Module, call: &Call<'_>) -> bool {
    let harmless: [&[u8]; 3] = [b"funclet", b"convergencectrl", b"kcfi"];
    call.bundles.iter().any(|bundle| !harmless.contains(&module.text(bundle.tag)))
}

/// The starts of the names of the intrinsics that only access memory through their pointers.
const PLAIN_ACCESSES: [&[u8]; 15] = [
    b"memcpy.",
    b"memmove.",
    b"memset.",
    b"lifetime.",
    b"invariant.",
    b"prefetch",
    b"masked.",
    b"matrix.",
    b"vp.load.",
    b"vp.store.",
    b"experimental.vp.strided.",
    b"experimental.memset.",
    b"aarch64.neon.st",
    b"riscv.vle.",
    b"riscv.vse.",
];

/// Those of `flags`, the attributes of a pointer that `call` passes, that bound what becomes of it.
///
/// An operand bundle is not bound by them. Nor is an intrinsic that stands for code which LLVM writes
/// later: `llvm.coro.promise` is `captures(none)`, and returns its argument plus an offset. So only
/// the intrinsics that are known to mean it are believed.
pub(crate) fn pointer_promises(module: &Module, call: &Call<'_>, flags: AttrFlags) -> AttrFlags {
    let promises = flags
        & (AttrFlags::NO_CAPTURE
            | AttrFlags::READ_NONE
            | AttrFlags::READ_ONLY
            | AttrFlags::WRITE_ONLY);
    let is_plain = |name: &[u8]| PLAIN_ACCESSES.iter().any(|start| name.starts_with(start));
    let is_kept = !promises.is_empty()
        && !has_effectful_bundle(module, call)
        && called_intrinsic(module, call).is_none_or(is_plain);
    if is_kept { promises } else { AttrFlags::empty() }
}
