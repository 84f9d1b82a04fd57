//! What a call may do besides running its callee once.

use attributor_ir::{AttrFlags, Call, IntrinsicKind, Module};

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
