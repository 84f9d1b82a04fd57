//! What attributes and the names of intrinsics say, without a look at any body.

use attributor_core::Bounded;
use attributor_ir::{AttrFlags, Call, ConstKind, Func, MemoryEffects, Module, Value};

use super::behaviour::{Behaviour, CAPTURES, DENIALS, Hazards};
use crate::library::called_intrinsic;
use crate::pointers::{MemoryIntrinsic, PointerUse};
use crate::trust::{has_effectful_bundle, pointer_promises};

/// The behaviour of a call of an intrinsic whose meaning is known. LLVM gives intrinsics their
/// attributes whatever the text says, so the text often says nothing.
pub(crate) fn known_intrinsic(module: &Module, call: &Call<'_>) -> Option<Behaviour> {
    of_intrinsic(module, called_intrinsic(module, call)?, call)
}

/// The name of an intrinsic up to its first dot.
fn family(name: &[u8]) -> &[u8] {
    &name[..name.iter().position(|&byte| byte == b'.').unwrap_or(name.len())]
}

fn of_intrinsic(module: &Module, name: &[u8], call: &Call<'_>) -> Option<Behaviour> {
    let mut behaviour = Behaviour::best();
    let mut accesses = |arguments: u32, uses: PointerUse, memory: MemoryEffects| {
        behaviour.add_uses(arguments, uses);
        behaviour.memory |= memory;
    };
    match family(name) {
        // LLVM says that an assumption writes, but only so that it stays where it is.
        b"assume" | b"dbg" | b"donothing" => {}
        b"abs" | b"smax" | b"smin" | b"umax" | b"umin" | b"scmp" | b"ucmp" | b"bswap"
        | b"bitreverse" | b"ctpop" | b"ctlz" | b"cttz" | b"fshl" | b"fshr" | b"sadd" | b"uadd"
        | b"ssub" | b"usub" | b"smul" | b"umul" | b"sshl" | b"ushl" | b"expect" | b"fabs"
        | b"sqrt" | b"fma" | b"fmuladd" | b"floor" | b"ceil" | b"trunc" | b"round"
        | b"roundeven" | b"copysign" | b"minnum" | b"maxnum" | b"minimum" | b"maximum" | b"sin"
        | b"cos" | b"pow" | b"powi" | b"exp" | b"exp2" | b"log" | b"log2" | b"log10" => {}
        // These are declared `memory(none)`, and become a load from a virtual table.
        b"type" if name.starts_with(b"type.checked.load") => {
            let uses = PointerUse::READ | PointerUse::COMPARE;
            accesses(0b01, uses, MemoryEffects::READ_ARGUMENT);
        }
        b"prefetch" => behaviour.hazards = Hazards::PREFETCHES,
        // A marker makes the contents undefined, which is a write.
        b"lifetime" => accesses(u32::MAX, PointerUse::WRITE, MemoryEffects::WRITE_ARGUMENT),
        b"memset" | b"memcpy" | b"memmove" => {
            if MemoryIntrinsic::of(module, call)? == MemoryIntrinsic::Copy {
                accesses(0b10, PointerUse::READ, MemoryEffects::READ_ARGUMENT);
            }
            accesses(0b01, PointerUse::WRITE, MemoryEffects::WRITE_ARGUMENT);
        }
        _ => return None,
    }
    Some(behaviour)
}

fn allowed_by(flags: AttrFlags, memory: MemoryEffects) -> Behaviour {
    let mut hazards = Hazards::all();
    for (flag, hazard) in DENIALS {
        hazards.set(hazard, !flags.contains(flag));
    }
    // Freeing, I/O, and ordered or volatile accesses all count as writes.
    if !memory.intersects(MemoryEffects::WRITE) {
        hazards -= Hazards::FREES | Hazards::INTERACTS | Hazards::PREFETCHES;
        if !flags.contains(AttrFlags::CONVERGENT) {
            hazards -= Hazards::SYNCHRONISES;
        }
    }
    Behaviour::new(hazards, memory)
}

/// What the attributes of `func` allow it to do.
pub(super) fn of_function(module: &Module, func: Func) -> Behaviour {
    let attrs = module.attrs(module.function(func).attrs);
    allowed_by(attrs.flags(), attrs.memory())
}

/// What the attributes of `call` and of its callee allow it to do.
pub(super) fn of_call(module: &Module, call: &Call<'_>) -> Behaviour {
    let (callee, flags) = (module.callee(call), module.call_flags(call));
    let name = called_intrinsic(module, call);
    let is_volatile = match call.callee {
        _ if let Some(name) = name => is_volatile_transfer(module, name, call),
        Value::Const(constant) => matches!(&module.constant(constant).kind,
            ConstKind::InlineAsm(asm) if asm.side_effect),
        _ => false,
    };
    if is_volatile
        || module.becomes_hook(call)
        || flags.contains(AttrFlags::RETURNS_TWICE)
        || (has_effectful_bundle(module, call) && name != Some(b"assume"))
    {
        let mut behaviour = Behaviour::worst();
        behaviour.hazards.set(Hazards::UNWINDS, !flags.contains(AttrFlags::NO_UNWIND));
        return behaviour;
    }
    if let Some(known) = name.and_then(|name| of_intrinsic(module, name, call)) {
        return known;
    }
    let declared = callee.map(|callee| module.attrs(module.function(callee).attrs).memory());
    let memory =
        module.attrs(call.function_attrs).memory() & declared.unwrap_or(MemoryEffects::all());
    let mut behaviour = allowed_by(flags, memory);
    // Before LLVM 15 had the word, these attributes marked an intrinsic that calls nothing.
    let is_leaf = flags.contains(AttrFlags::NO_CALLBACK)
        || (name.is_some() && flags.contains(AttrFlags::NO_SYNC | AttrFlags::WILL_RETURN));
    if is_leaf && callee.is_some_and(|callee| module.function(callee).is_declaration()) {
        behaviour.hazards -= Hazards::CALLS_BACK | Hazards::RECURSES;
    }
    behaviour
}

/// Whether `call` is a `memcpy` or its kin that is volatile or atomic.
fn is_volatile_transfer(module: &Module, name: &[u8], call: &Call<'_>) -> bool {
    matches!(family(name), b"memset" | b"memcpy" | b"memmove")
        && !matches!(call.arguments.last(),
            Some(&Value::Const(volatile)) if module.integer(volatile) == Some(0))
}

/// What `call` may do with an argument that has the attributes `flags`.
pub(super) fn of_argument(module: &Module, call: &Call<'_>, flags: AttrFlags) -> PointerUse {
    of_pointer(pointer_promises(module, call, flags))
}

/// What a callee may do with a pointer that has the attributes `flags`.
pub(super) fn of_pointer(flags: AttrFlags) -> PointerUse {
    let mut uses = PointerUse::READ | PointerUse::WRITE | CAPTURES;
    if flags.contains(AttrFlags::NO_CAPTURE) {
        uses -= CAPTURES;
    }
    if flags.intersects(AttrFlags::READ_ONLY | AttrFlags::READ_NONE) {
        uses -= PointerUse::WRITE;
    }
    if flags.intersects(AttrFlags::WRITE_ONLY | AttrFlags::READ_NONE) {
        uses -= PointerUse::READ;
    }
    uses
}
