//! What a call may do besides running its callee once.

use attributor_ir::{AttrFlags, Call, IntrinsicKind, Module};

/// Whether `call` has an operand bundle that may do something besides the call.
#[inline]
pub fn has_effectful_bundle(module: &Module, call: &Call<'_>) -> bool {
    let harmless: [&[u8]; 3] = [b"funclet", b"convergencectrl", b"kcfi"];
    call.bundles.iter().any(|bundle| !harmless.contains(&module.text(bundle.tag)))
}

/// Whether `call` may leave a task that shares an argument, whatever its attributes say. Flang marks
/// such a dummy argument `captures(none)` too. Its procedures are known by their mangled names.
pub fn may_share_with_task(module: &Module, call: &Call<'_>) -> bool {
    module.callee(call).is_some_and(|callee| {
        let name: &[u8] = module.name_bytes(callee);
        name.starts_with(b"_Q") || name.ends_with(b"_") && !name.starts_with(b"_")
    })
}

/// Whether control may come back to just after `call` a second time.
pub fn returns_twice(module: &Module, call: &Call<'_>) -> bool {
    module.call_flags(call).contains(AttrFlags::RETURNS_TWICE)
        || module.intrinsic_kind(call) == Some(IntrinsicKind::SetJump)
}
