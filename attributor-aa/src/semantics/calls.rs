//! What a call may do besides running its callee once.

use attributor_ir::{AttrFlags, Call, IntrinsicFlags, IntrinsicKind, Module};

/// Whether `call` has an operand bundle that may do something besides the call.
#[inline]
pub fn has_effectful_bundle(module: &Module, call: &Call<'_>) -> bool {
    let harmless: [&[u8]; 3] = [b"funclet", b"convergencectrl", b"kcfi"];
    call.bundles.iter().any(|bundle| !harmless.contains(&module.text(bundle.tag)))
}

/// Whether control may come back to just after `call` a second time.
pub fn returns_twice(module: &Module, call: &Call<'_>) -> bool {
    module.call_flags(call).contains(AttrFlags::RETURNS_TWICE)
        || module.intrinsic_kind(call) == Some(IntrinsicKind::SetJump)
}

/// Those of `flags`, the attributes of a pointer that `call` passes, that bound what becomes of it.
pub(crate) fn pointer_promises(module: &Module, call: &Call<'_>, flags: AttrFlags) -> AttrFlags {
    let is_kept: bool = !has_effectful_bundle(module, call)
        && module.called_intrinsic(call).is_none_or(|it| it.has(IntrinsicFlags::PLAIN_ACCESS));
    if is_kept { flags } else { AttrFlags::empty() }
}
