//! What a call of an intrinsic does, where that depends on its arguments too.

use attributor_ir::{Call, IntrinsicFlags, IntrinsicKind, Module, Value};

/// The intrinsics whose effect on memory is followed. None is volatile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemoryIntrinsic {
    Lifetime,
    Set,
    Copy,
}

impl MemoryIntrinsic {
    #[inline]
    pub(crate) fn of(module: &Module, call: &Call<'_>) -> Option<Self> {
        let transfer: Self = match module.called_intrinsic(call)?.kind {
            IntrinsicKind::Lifetime => return Some(Self::Lifetime),
            IntrinsicKind::SetMemory => Self::Set,
            IntrinsicKind::CopyMemory => Self::Copy,
            _ => return None,
        };
        (call.arguments.len() == 4 && ends_in_zero(module, call)).then_some(transfer)
    }
}

/// Whether `call` is a `memcpy` or its kin that is volatile or atomic.
pub(super) fn is_volatile_transfer(module: &Module, call: &Call<'_>) -> bool {
    use IntrinsicKind::{CopyMemory, SetMemory, SpecialTransfer};
    matches!(module.intrinsic_kind(call), Some(SetMemory | CopyMemory | SpecialTransfer))
        && !ends_in_zero(module, call)
}

/// The last argument of a transfer is its volatile flag, or the size of an atomic element.
fn ends_in_zero(module: &Module, call: &Call<'_>) -> bool {
    matches!(call.arguments.last(), Some(&Value::Const(last)) if module.integer(last) == Some(0))
}

/// Whether `call` is of an intrinsic whose whole behaviour is known. None of them unwinds.
pub(crate) fn is_known_intrinsic(module: &Module, call: &Call<'_>) -> bool {
    let Some(intrinsic) = module.called_intrinsic(call) else { return false };
    intrinsic.has(IntrinsicFlags::PURE)
        || matches!(intrinsic.kind, IntrinsicKind::Prefetch | IntrinsicKind::VirtualLoad)
        || MemoryIntrinsic::of(module, call).is_some()
}
