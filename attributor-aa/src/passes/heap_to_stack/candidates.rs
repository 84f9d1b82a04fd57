//! Which allocations move.
//!
//! A stack is small, and recursion multiplies a frame. So a frame grows by at most [`LARGE`] bytes, by
//! [`SMALL`] if code out of sight may enter the function again, and not at all if it is a part of a
//! known recursion or may be inlined into one.

use attributor_ir::{AttrFlags, Call, Func, Inst, InstFlags, Module};
use cranelift_entity::EntitySet;

use super::MoveToStack;
use super::lifetime::Lifetime;
use crate::aliases::clients::may_describe_memory;
use crate::semantics::{Allocator, Hazards, LibraryKind};
use crate::{Effects, FunctionFacts};

const LARGE: u64 = 1024;
const SMALL: u64 = 32;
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
    pass: MoveToStack,
    pub(super) effects: &'a Effects<'a>,
    /// The functions whose frames a known recursion may multiply.
    in_recursion: EntitySet<Func>,
}

impl<'a> Finder<'a> {
    pub(crate) fn new(pass: MoveToStack, effects: &'a Effects<'a>) -> Self {
        let (module, graph) = (effects.analysis.module(), effects.analysis.program().call_graph());
        let mut in_recursion: EntitySet<Func> = EntitySet::with_capacity(module.function_count());
        for &func in graph.bottom_up().iter().rev() {
            let may_be_inlined: bool =
                !module.attrs(module.function(func).attrs).has(AttrFlags::NO_INLINE);
            if graph.is_recursive(func)
                || may_be_inlined
                    && graph.direct_callers(func).any(|it| in_recursion.contains(it.caller))
            {
                in_recursion.insert(func);
            }
        }
        Self { pass, effects, in_recursion }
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
        let (mut room, lack): (u64, Obstacle) = self.room_in(function);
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

    /// By how many bytes the frame may grow, and what to say when that is too little.
    fn room_in(&self, function: FunctionFacts<'_>) -> (u64, Obstacle) {
        let (module, func) = (function.analysis.module(), function.func);
        let may_call_back = |call: Call<'_>| {
            self.effects.call_behaviour(func, &call).hazards.contains(Hazards::CALLS_BACK)
                && LibraryKind::of_call(module, func, &call).is_none()
                && !self.is_of_runtime(&call)
        };
        let mut calls = function.live_insts().filter_map(|inst| function.body.call(inst));
        if self.in_recursion.contains(func) {
            (0, "recursion would multiply it")
        } else if !self.effects.function(func).flags().contains(AttrFlags::NO_RECURSE)
            && calls.any(may_call_back)
        {
            (SMALL, "code out of sight may call this function again, and so multiply it")
        } else {
            (LARGE, "the frame has grown enough")
        }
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
