//! Moves small heap objects to the stack.
//!
//! `candidates` decides which objects may move, `room` how large a frame may grow, and `lifetime` proves
//! that an object is dead before the frame is. Each becomes one slot in the entry block, which all
//! iterations of a loop share.

mod candidates;
mod lifetime;
mod room;

use std::cell::OnceCell;

use attributor_core::{
    Claims, Deduced, Edits, Facts, Location, Pass, Position, Remark, Round, Stage, Subject, Topic,
};
use attributor_ir::{CastOp, Func, Inst, InstFlags, Module, Operand, Patch, Type, TypeData, Value};
use hashbrown::HashMap;

pub(super) use self::candidates::{Finder, Move};
use super::signatures::has_loop;
use crate::semantics::Allocator;
use crate::{Effects, FunctionFacts};

/// The name of the pass and of its group.
const NAME: &str = "heap-to-stack";
const MOVED: Topic = Topic::new(NAME, "allocations-moved");
const KEPT: Topic = Topic::new(NAME, "allocation-kept").routine();

/// Replaces allocations by allocas. The default knows the C, C++ and Fortran libraries.
#[derive(Clone, Copy)]
pub struct MoveToStack {
    /// A runtime's allocators, whose memory is like the stack's for the thread that allocates it.
    pub allocators: &'static [Allocator],
    /// Whether a declaration is a runtime's function which returns, runs none of the caller's code on
    /// this stack, and asks no allocator about the pointers that it finds.
    pub is_tame: fn(&Module, Func) -> bool,
}

impl Default for MoveToStack {
    fn default() -> Self {
        Self { allocators: &[], is_tame: |_, _| false }
    }
}

impl Pass for MoveToStack {
    fn name(&self) -> &'static str {
        NAME
    }

    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        // Each visit would give a frame a new allowance.
        if facts.round() == Round::Partial {
            return;
        }
        let effects = Effects::of(facts);
        let finder = Finder::new(*self, &effects);
        for function in effects.analysis.functions() {
            let (func, mut has_slot) = (function.func, false);
            for (call, decision) in finder.decide(function) {
                let at = Position::CallSite(func, call);
                match decision {
                    Ok(moved)
                        if let Some(mut rewrite) =
                            edits.rewrite(MOVED, at, || moved.describe()) =>
                    {
                        if !std::mem::replace(&mut has_slot, true) {
                            forget_tail_calls(function, rewrite.body(func));
                        }
                        replace(function, &moved, rewrite.body(func));
                        rewrite.revisit(func);
                    }
                    Ok(_) => {}
                    Err(obstacle) => edits.journal().remark(|| {
                        let message = format!("this stays on the heap, because {obstacle}");
                        Remark::missed(KEPT, Location::of(facts.module(), at), message)
                            .blocked_by(obstacle)
                    }),
                }
            }
        }
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        let Subject::At(position) = subject else { return };
        let Some((func, inst)) = position.function().zip(position.inst()) else { return };
        let moves = facts.get::<ClaimedMoves>().0.get_or_init(|| {
            let effects = Effects::of(facts);
            let finder = Finder::new(*self, &effects);
            let mut moves: HashMap<(Func, Inst), Move> = HashMap::new();
            for function in effects.analysis.functions() {
                let decided = finder.decide(function).into_iter().filter_map(|(_, it)| it.ok());
                moves.extend(decided.map(|moved| ((function.func, moved.call), moved)));
            }
            moves
        });
        claims.notes.extend(moves.get(&(func, inst)).map(Move::describe));
    }
}

/// The moves of a module, kept from one claim to the next. The pass fills it, since only that
/// knows the allocators.
struct ClaimedMoves(OnceCell<HashMap<(Func, Inst), Move>>);

impl Deduced for ClaimedMoves {
    fn deduce(_: &Facts<'_>) -> Self {
        Self(OnceCell::new())
    }
}

fn forget_tail_calls(function: FunctionFacts<'_>, patch: &mut Patch) {
    for inst in function.body.insts() {
        if function.body.inst(inst).flags.contains(InstFlags::TAIL) {
            patch.forget_tail(inst);
        }
    }
}

fn replace(function: FunctionFacts<'_>, moved: &Move, patch: &mut Patch) {
    let (module, ty) = (function.analysis.module(), function.body.inst(moved.call).ty);
    let has_cycle: bool = has_loop(function.analysis.program(), function.func);
    // Zeros are stored as the array's elements, so fewer are better.
    let array: Type = patch.ty(match moved.size % 8 {
        0 => TypeData::Array { length: moved.size / 8, element: Type::I64 },
        _ => TypeData::Array { length: moved.size, element: Type::I8 },
    });
    let slot: Operand = patch.at_entry().alloca(array, None, Some(moved.alignment));
    if has_cycle {
        start_lifetime(module, slot, moved, patch);
    }
    let mut code = patch.before(moved.call);
    if moved.is_zeroed {
        code.aligned_store(Operand::Null(array), slot, moved.alignment);
    }
    let pointer: Operand = match *module.ty(ty) {
        _ if module.address_space(ty) != Some(module.alloca_address_space()) => {
            code.cast(CastOp::AddrSpaceCast, slot, ty)
        }
        TypeData::Pointer { pointee: Some(pointee), .. } => code.pointer_cast(slot, pointee),
        _ => slot,
    };
    patch.replace(Value::Inst(moved.call), pointer);
    for &call in moved.frees.iter().chain([&moved.call]) {
        patch.delete(call);
    }
}

/// Tells LLVM that the slot holds a new object. Each iteration may use it for other types, whose
/// accesses LLVM could otherwise reorder.
fn start_lifetime(module: &Module, slot: Operand, moved: &Move, patch: &mut Patch) {
    let space: u32 = module.alloca_address_space();
    let (name, pointer): (String, String) = match module.dialect().typed_pointers {
        true => (format!("llvm.lifetime.start.p{space}i8"), format!("i8 addrspace({space})*")),
        false => (format!("llvm.lifetime.start.p{space}"), format!("ptr addrspace({space})")),
    };
    let takes_size: bool = match module.find_function(&name) {
        Some(declared) => module.function(declared).parameters.len() == 2,
        None => module.dialect().version < 22,
    };
    let signature: String = format!("void ({}{pointer})", if takes_size { "i64, " } else { "" });
    let marker: Func = patch.declare(&name, &signature);
    let mut code = patch.before(moved.call);
    let arguments: [Operand; 2] =
        [Operand::Int(Type::I64, moved.size.into()), code.pointer_cast(slot, Type::I8)];
    code.call(marker, &arguments[usize::from(!takes_size)..]);
}
