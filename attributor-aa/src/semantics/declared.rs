//! What attributes and the names of intrinsics say, without a look at any body.

use attributor_core::Bounded;
use attributor_ir::{
    AttrFlags, Call, ConstKind, Func, IntrinsicKind, MemoryEffects, Module, Value,
};

use super::behaviour::{Behaviour, DENIALS, Hazards};
use super::calls::has_effectful_bundle;
use super::intrinsics::{is_known_intrinsic, is_volatile_transfer};
use super::pointer_use::PointerUse;

impl Behaviour {
    /// What the attributes of `func` allow it to do.
    pub(crate) fn declared_by_function(module: &Module, func: Func) -> Self {
        let attrs = module.attrs(module.function(func).attrs);
        allowed_by(attrs.flags(), attrs.memory())
    }

    /// What the attributes of `call` and of its callee allow it to do.
    pub(crate) fn declared_by_call(module: &Module, call: &Call<'_>) -> Self {
        let flags: AttrFlags = module.call_flags(call);
        let kind: Option<IntrinsicKind> = module.intrinsic_kind(call);
        let is_volatile = match call.callee {
            _ if kind.is_some() => is_volatile_transfer(module, call),
            Value::Const(constant) => matches!(&module.constant(constant).kind,
            ConstKind::InlineAsm(asm) if asm.side_effect),
            _ => false,
        };
        if is_volatile
            || module.becomes_hook(call)
            || flags.contains(AttrFlags::RETURNS_TWICE)
            || (has_effectful_bundle(module, call) && kind != Some(IntrinsicKind::Assume))
        {
            let mut behaviour = Self::worst();
            behaviour.hazards.set(Hazards::UNWINDS, !flags.contains(AttrFlags::NO_UNWIND));
            return behaviour;
        }
        if let Some(known) = of_intrinsic(module, call) {
            return known;
        }
        let mut behaviour = allowed_by(flags, module.call_memory(call));
        // The text may leave out the attributes of an intrinsic.
        if kind.is_some() && !flags.contains(AttrFlags::NO_SYNC) {
            behaviour.hazards |= Hazards::CONVERGES;
        }
        // Before LLVM 15 had the word, these attributes marked an intrinsic that calls nothing.
        let is_leaf = flags.contains(AttrFlags::NO_CALLBACK)
            || (kind.is_some() && flags.contains(AttrFlags::NO_SYNC | AttrFlags::WILL_RETURN));
        if is_leaf
            && module.callee(call).is_some_and(|callee| module.function(callee).is_declaration())
        {
            behaviour.hazards -= Hazards::CALLS_BACK | Hazards::RECURSES;
        }
        behaviour
    }
}

/// The behaviour of a call of an intrinsic whose meaning is known. LLVM gives intrinsics their
/// attributes whatever the text says, so the text often says nothing.
fn of_intrinsic(module: &Module, call: &Call<'_>) -> Option<Behaviour> {
    if !is_known_intrinsic(module, call) {
        return None;
    }
    let mut behaviour = Behaviour::best();
    match module.intrinsic_kind(call)? {
        IntrinsicKind::VirtualLoad => {
            behaviour.add_uses(0b01, PointerUse::READ | PointerUse::COMPARE);
            behaviour.memory = MemoryEffects::READ_ARGUMENT;
        }
        IntrinsicKind::Prefetch => behaviour.hazards = Hazards::PREFETCHES,
        // A marker makes the contents undefined, which is a write.
        IntrinsicKind::Lifetime => {
            behaviour.add_uses(u32::MAX, PointerUse::WRITE);
            behaviour.memory = MemoryEffects::WRITE_ARGUMENT;
        }
        IntrinsicKind::SetMemory => {
            behaviour.add_uses(0b01, PointerUse::WRITE);
            behaviour.memory = MemoryEffects::WRITE_ARGUMENT;
        }
        IntrinsicKind::CopyMemory => {
            behaviour.add_uses(0b01, PointerUse::WRITE);
            behaviour.add_uses(0b10, PointerUse::READ);
            behaviour.memory = MemoryEffects::ARGUMENT;
        }
        _ => {}
    }
    Some(behaviour)
}

fn allowed_by(flags: AttrFlags, memory: MemoryEffects) -> Behaviour {
    let mut hazards = Hazards::all();
    for (flag, hazard) in DENIALS {
        hazards.set(hazard, !flags.contains(flag));
    }
    hazards.set(Hazards::CONVERGES, flags.contains(AttrFlags::CONVERGENT));
    // Freeing, I/O, and ordered or volatile accesses all count as writes.
    if !memory.intersects(MemoryEffects::WRITE) {
        hazards -= Hazards::FREES | Hazards::INTERACTS | Hazards::PREFETCHES;
        if !flags.contains(AttrFlags::CONVERGENT) {
            hazards -= Hazards::SYNCHRONISES;
        }
    }
    Behaviour::new(hazards, memory)
}
