//! Which allocations move.
//!
//! A stack is small, so a frame may grow only by its [`Room`].

use std::cell::OnceCell;

use attributor_ir::{Call, Func, Inst, InstFlags, Module};

use super::MoveToStack;
use super::lifetime::Lifetime;
use super::room::{LARGE, Room, rooms};
use crate::aliases::clients::may_describe_memory;
use crate::semantics::Allocator;
use crate::{Effects, FunctionFacts};

/// What `malloc` and `new` give on the usual targets.
const USUAL_ALIGNMENT: u64 = 16;

/// Why an allocation stays, in words.
pub(super) type Obstacle = &'static str;

/// An allocation that can be a slot in the frame.
pub(crate) struct Move {
    pub(crate) call: Inst,
    pub(crate) size: u64,
    pub(super) alignment: u64,
    pub(super) is_zeroed: bool,
    pub(crate) frees: Vec<Inst>,
    /// Whether the proof is that it is freed on every path.
    pub(crate) is_always_freed: bool,
}

impl Move {
    pub(super) fn describe(&self) -> String {
        format!("these {} bytes can be on the stack", self.size)
    }
}

impl MoveToStack {
    pub(super) fn allocator_of(
        &self,
        function: FunctionFacts<'_>,
        inst: Inst,
    ) -> Option<Allocator> {
        let module: &Module = function.analysis.module();
        let call =
            function.body.call(inst).filter(|_| module.is_pointer(function.body.inst(inst).ty))?;
        let callee: Func =
            module.callee(&call).filter(|&it| module.function(it).is_declaration())?;
        let of_runtime = self.allocators.iter().find(|it| it.name == module.function_name(callee));
        of_runtime.copied().or_else(|| Allocator::of_library(module, function.func, &call))
    }
}

/// Decides about the allocations of a module.
pub(crate) struct Finder<'a> {
    pub(super) pass: MoveToStack,
    pub(super) effects: &'a Effects<'a>,
    rooms: OnceCell<Vec<Room>>,
}

impl<'a> Finder<'a> {
    pub(crate) fn new(pass: MoveToStack, effects: &'a Effects<'a>) -> Self {
        Self { pass, effects, rooms: OnceCell::new() }
    }

    /// Each live allocation of `function` that is small enough for some frame, with what becomes of it.
    pub(crate) fn decide(
        &self,
        function: FunctionFacts<'_>,
    ) -> Vec<(Inst, Result<Move, Obstacle>)> {
        let calls = function.analysis.program().call_graph().direct_calls(function.func);
        let live = calls.map(|site| site.inst).filter(|&inst| function.is_live(inst));
        let small: Vec<(Allocator, Move)> =
            live.filter_map(|inst| self.measure(function, inst)).collect();
        if small.is_empty() || !can_take_slots(function) {
            return Vec::new();
        }
        let Room { bytes: mut room, lack } =
            self.rooms.get_or_init(|| rooms(self))[function.func.index()];
        let lifetime = Lifetime::new(self, function);
        let decide = |(allocator, mut moved): (Allocator, Move)| {
            let call: Inst = moved.call;
            let needed: u64 = moved.size.next_multiple_of(moved.alignment);
            let outcome = room.checked_sub(needed).ok_or(lack).and_then(|left| {
                lifetime.prove(&allocator, &mut moved)?;
                room = left;
                Ok(moved)
            });
            (call, outcome)
        };
        small.into_iter().map(decide).collect()
    }

    /// The slot that `inst` would need, if it allocates a size with a small bound.
    fn measure(&self, function: FunctionFacts<'_>, inst: Inst) -> Option<(Allocator, Move)> {
        let allocator: Allocator = self.pass.allocator_of(function, inst)?;
        let (module, call) = (function.analysis.module(), function.body.call(inst)?);
        let range = |index: usize| function.range(function.argument(inst, index)?);
        let mut size: u64 = 1;
        for &index in allocator.size {
            size = size.checked_mul(range(index)?.unsigned_bounds()?.1.try_into().ok()?)?;
        }
        let asked: u64 = match allocator.alignment {
            Some(index) => range(index)?.as_constant()?.try_into().ok()?,
            None => 1,
        };
        let declared = module.function(module.callee(&call)?).result_attrs;
        let stated = [call.result_attrs, declared].map(|it| module.attrs(it).align().unwrap_or(1));
        let alignment: u64 = asked.max(USUAL_ALIGNMENT).max(stated[0]).max(stated[1]);
        let is_small: bool = (1..=LARGE).contains(&size) && alignment <= LARGE;
        let moved = Move {
            call: inst,
            size,
            alignment,
            is_zeroed: allocator.is_zeroed,
            frees: Vec::new(),
            is_always_freed: false,
        };
        (is_small && asked.is_power_of_two() && call.bundles.is_empty())
            .then_some((allocator, moved))
    }

    /// Whether `call` is of a runtime's allocator or of one of its tame functions. Flang's library has
    /// no exceptions, and frees only what the program asks it to.
    pub(super) fn is_of_runtime(&self, call: &Call<'_>) -> bool {
        let module: &Module = self.effects.analysis.module();
        module.callee(call).filter(|&it| module.function(it).is_declaration()).is_some_and(
            |callee| {
                let name = module.function_name(callee);
                name.starts_with("_FortranA")
                    || self.pass.allocators.iter().any(|it| it.name == name || it.freed_by == name)
                    || (self.pass.is_tame)(module, callee)
            },
        )
    }
}

/// A sanitizer is there to watch the heap, and a forced tail call leaves the frame early.
fn can_take_slots(function: FunctionFacts<'_>) -> bool {
    let (analysis, func, body) = (function.analysis, function.func, function.body);
    may_describe_memory(analysis.program(), func)
        && !analysis.module().is_sanitized(func)
        && !analysis.results.pointers.of(func).returns_twice
        && !body.insts().any(|inst| body.inst(inst).flags.contains(InstFlags::MUSTTAIL))
}
