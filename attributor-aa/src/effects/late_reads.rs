//! Which bytes of a parameter may be read after its memory may have been freed.
//!
//! `dereferenceable` lets LLVM make a load that the program would have skipped. That is harmless while
//! the memory is sure to be there: up to the first call that may free something, and past each such
//! call that an access is sure to follow. A *late read* is any other load. An access before it does
//! not help, since LLVM may move the load above both. It may be in a callee, which LLVM can inline.

use std::ops::Range;

use attributor_core::{ControlFlow, Deduced, Facts};
use attributor_ir::{Detail, Func, Inst, InstData};

use super::Effects;
use crate::FunctionFacts;
use crate::per_function::map_in_order;
use crate::pointers::{Object, Use, UseKind};
use crate::semantics::{LibraryKind, PointerUse};

/// A function that needs more passes has late reads everywhere.
const MAX_PASSES: usize = 8;
/// Later parameters share a bit in a set of parameters.
const MAX_PARAMETERS: usize = 31;

/// For each function by index and each of its first parameters: how many bytes cover no late read.
pub(crate) struct LateReads(Vec<Vec<u32>>);

impl Deduced for LateReads {
    fn deduce(facts: &Facts<'_>) -> Self {
        let effects = Effects::of(facts);
        let module = facts.module();
        Self(map_in_order(facts.program(), effects.solved_functions(), |func, callees| {
            let parameters = &module.function(func).parameters;
            if !parameters.iter().any(|it| module.is_pointer(it.ty)) {
                return Vec::new();
            }
            let safe: Vec<u32> = vec![u32::MAX; parameters.len().min(MAX_PARAMETERS)];
            match effects.analysis.function(func) {
                _ if !effects.behaviour(func).may_see_free() => safe,
                Some(function) => {
                    let flow: &ControlFlow = function.body.control_flow();
                    Search { effects: &effects, function, flow, callees, safe }.run()
                }
                None => Vec::new(),
            }
        }))
    }
}

impl LateReads {
    /// How many bytes at the parameter `index` of `func` may be called dereferenceable.
    pub(crate) fn safe_bytes(&self, func: Func, index: u32) -> u32 {
        self.0[func.index()].get(index as usize).copied().unwrap_or(0)
    }
}

/// An instruction that matters here. Sets of parameters are bits.
#[derive(Clone, Copy)]
struct Step<'a> {
    uses: &'a [Use],
    accessed: u32,
    may_free: bool,
    may_leave: bool,
    /// Those of which an access is sure to follow it, before anything else may be freed.
    accessed_next: u32,
}

struct Search<'a> {
    effects: &'a Effects<'a>,
    function: FunctionFacts<'a>,
    flow: &'a ControlFlow,
    callees: &'a [Vec<u32>],
    safe: Vec<u32>,
}

impl<'a> Search<'a> {
    fn run(mut self) -> Vec<u32> {
        let (body, cfg) = (self.function.body, &self.flow.cfg);
        let (steps, in_block) = self.find_steps();
        // The parameters whose memory may be gone when a block starts.
        let mut at_start: Vec<u32> = vec![0; body.block_count()];
        // What they were when the block was last visited.
        let mut seen: Vec<Option<u32>> = vec![None; body.block_count()];
        for _ in 0..MAX_PASSES {
            let mut is_settled = true;
            for &block in cfg.reverse_postorder() {
                let before: u32 = at_start[block.index()];
                if seen[block.index()].replace(before) == Some(before) {
                    continue;
                }
                let steps: &[Step<'a>] = &steps[in_block[block.index()].clone()];
                let doubted: u32 = steps.iter().fold(before, |it, step| self.visit(step, it));
                for &next in body.successors(block) {
                    is_settled &= doubted & !at_start[next.index()] == 0
                        || cfg.order(next) > cfg.order(block);
                    at_start[next.index()] |= doubted;
                }
            }
            if is_settled {
                return self.safe;
            }
        }
        Vec::new()
    }

    /// The steps in the order of the text, and where those of each block are.
    fn find_steps(&self) -> (Vec<Step<'a>>, Vec<Range<usize>>) {
        let FunctionFacts { analysis, func, body, .. } = self.function;
        let mut steps: Vec<Step<'a>> = Vec::with_capacity(body.inst_count() / 2);
        let mut in_block: Vec<Range<usize>> = Vec::with_capacity(body.block_count());
        let mut rest: &[Use] = &analysis.results.pointers.of(func).uses;
        for block in body.blocks() {
            let start: usize = steps.len();
            for inst in self.function.live_insts_in(block) {
                let data: &InstData = body.inst(inst);
                let is_plain: bool = data.is_simple_access() || data.opcode.is_computation();
                if is_plain && rest.first().is_none_or(|found| found.inst > inst) {
                    continue;
                }
                rest = &rest[rest.iter().take_while(|found| found.inst < inst).count()..];
                let count: usize = rest.iter().take_while(|found| found.inst == inst).count();
                steps.extend(self.step(inst, &rest[..count]));
                rest = &rest[count..];
            }
            in_block.push(start..steps.len());
        }
        // The second pass knows what the header of a loop accesses.
        let mut at_start: Vec<u32> = vec![0; body.block_count()];
        for _ in 0..1 + usize::from(self.flow.cfg.has_cycle()) {
            for &block in self.flow.cfg.reverse_postorder().iter().rev() {
                let successors = body.successors(block).iter().map(|it| at_start[it.index()]);
                let mut next: u32 = successors.reduce(|a, b| a & b).unwrap_or(0);
                for step in steps[in_block[block.index()].clone()].iter_mut().rev() {
                    step.accessed_next = next;
                    next = step.accessed | if step.may_leave || step.may_free { 0 } else { next };
                }
                at_start[block.index()] = next;
            }
        }
        (steps, in_block)
    }

    #[inline]
    fn step(&self, inst: Inst, uses: &'a [Use]) -> Option<Step<'a>> {
        let FunctionFacts { analysis, func, body, .. } = self.function;
        let data = body.inst(inst);
        let (may_free, may_leave): (bool, bool) = match body.call(inst) {
            // Most calls in a front end's output mark a lifetime.
            Some(call)
                if call.bundles.is_empty()
                    && matches!(uses, [Use { kind: UseKind::Lifetime, .. }]) =>
            {
                (false, false)
            }
            Some(call) => {
                let behaviour = self.effects.call_behaviour(func, &call);
                let only_computes = || {
                    LibraryKind::of_call(analysis.module(), func, &call)
                        == Some(LibraryKind::Computing)
                };
                (behaviour.may_see_free() && !only_computes(), !behaviour.always_returns())
            }
            // Another thread may free the memory once this one has said that it is done.
            None => (
                matches!(data.detail, Detail::Access(_)) && !data.is_simple_access()
                    || data.opcode.is_pad(),
                false,
            ),
        };
        let is_access = |found: &&Use| {
            matches!(found.kind, UseKind::Load(_) | UseKind::Store(_))
                && matches!(found.origin.object, Some(Object::Argument(_)))
        };
        let accessed: u32 =
            uses.iter().filter(is_access).fold(0, |all, it| all | it.origin.arguments);
        let matters: bool = may_free || may_leave || uses.iter().any(|it| it.origin.arguments != 0);
        matters.then_some(Step { uses, accessed, may_free, may_leave, accessed_next: 0 })
    }

    /// Notes the late reads of `step`, and returns the parameters that are in doubt after it.
    fn visit(&mut self, step: &Step<'_>, doubted: u32) -> u32 {
        for found in step.uses {
            let mut rest: u32 = found.origin.arguments & ((1 << self.safe.len()) - 1);
            while rest != 0 {
                let index = rest.trailing_zeros() as usize;
                rest &= rest - 1;
                if self.safe[index] > 0
                    && let Some(bytes) =
                        self.safe_past_pointer(found, step, doubted & (1 << index) != 0)
                {
                    let start = found.origin.offset.and_then(|it| u32::try_from(it).ok());
                    self.safe[index] =
                        self.safe[index].min(start.map_or(0, |it| it.saturating_add(bytes)));
                }
            }
        }
        if step.may_free { doubted | !step.accessed_next } else { doubted }
    }

    /// How many bytes past its pointer are safe from the late reads of `found`, if it may have any.
    fn safe_past_pointer(&self, found: &Use, step: &Step<'_>, is_doubted: bool) -> Option<u32> {
        let FunctionFacts { analysis, func, body, .. } = self.function;
        let is_library = || {
            body.call(found.inst)
                .is_some_and(|call| LibraryKind::of_call(analysis.module(), func, &call).is_some())
        };
        let may_read: bool = found.effect.contains(PointerUse::READ);
        match found.kind {
            UseKind::Load(_) => is_doubted.then_some(0),
            UseKind::Argument { .. } if is_library() => is_doubted.then_some(0),
            // A copy in memory may be forwarded to any later load.
            _ if found.effect.contains(PointerUse::ESCAPE) => Some(0),
            UseKind::Argument { .. } if is_doubted => may_read.then_some(0),
            UseKind::Argument { receiver: Some((callee, index)), .. } if step.may_free => {
                let bytes: u32 =
                    self.callees[callee.index()].get(index as usize).copied().unwrap_or(0);
                (may_read && bytes != u32::MAX).then_some(bytes)
            }
            UseKind::Argument { .. } => (may_read && step.may_free).then_some(0),
            _ => (may_read && is_doubted).then_some(0),
        }
    }
}
