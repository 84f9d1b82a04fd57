//! Which bytes of a parameter may be read after its memory may have been freed.
//!
//! `dereferenceable` lets LLVM make a load that the program would have skipped. That is harmless while
//! the memory is sure to be there: up to the first call that may free something, and past each such
//! call that an access is sure to follow. A *late read* is any other load. An access before it does
//! not help, since LLVM may move the load above both. It may be in a callee, which LLVM can inline.

use attributor_core::{ControlFlow, Deduced, Facts};
use attributor_ir::{Block, Detail, Func, Inst};
use cranelift_entity::SecondaryMap;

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
        Self(map_in_order(facts.program(), effects.solved_functions(), |func, callees| {
            let count = effects.analysis.module().function(func).parameters.len();
            let safe: Vec<u32> = vec![u32::MAX; count.min(MAX_PARAMETERS)];
            match effects.analysis.function(func).zip(effects.analysis.program().body(func)) {
                _ if !effects.behaviour(func).may_see_free() => safe,
                Some((function, (_, flow))) => {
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
        let steps: SecondaryMap<Block, Vec<Step<'a>>> = self.find_steps();
        // The parameters whose memory may be gone when a block starts.
        let mut at_start: SecondaryMap<Block, u32> = SecondaryMap::new();
        for _ in 0..MAX_PASSES {
            let mut is_settled = true;
            for &block in cfg.reverse_postorder() {
                let doubted: u32 =
                    steps[block].iter().fold(at_start[block], |it, step| self.visit(step, it));
                for &next in body.successors(block) {
                    is_settled &=
                        cfg.order(next) > cfg.order(block) || doubted & !at_start[next] == 0;
                    at_start[next] |= doubted;
                }
            }
            if is_settled {
                return self.safe;
            }
        }
        Vec::new()
    }

    fn find_steps(&self) -> SecondaryMap<Block, Vec<Step<'a>>> {
        let (function, order) = (self.function, self.flow.cfg.reverse_postorder());
        let mut steps: SecondaryMap<Block, Vec<Step<'a>>> = SecondaryMap::new();
        for &block in order {
            steps[block] = function.live_insts_in(block).filter_map(|it| self.step(it)).collect();
        }
        // The second pass knows what the header of a loop accesses.
        let mut at_start: SecondaryMap<Block, u32> = SecondaryMap::new();
        for &block in order.iter().rev().chain(order.iter().rev()) {
            let successors = function.body.successors(block).iter();
            let mut next: u32 =
                successors.map(|&it| at_start[it]).reduce(|a, b| a & b).unwrap_or(0);
            for step in steps[block].iter_mut().rev() {
                step.accessed_next = next;
                next = step.accessed | if step.may_leave || step.may_free { 0 } else { next };
            }
            at_start[block] = next;
        }
        steps
    }

    fn step(&self, inst: Inst) -> Option<Step<'a>> {
        let FunctionFacts { analysis, func, body, .. } = self.function;
        let data = body.inst(inst);
        let (may_free, may_leave): (bool, bool) = match body.call(inst) {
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
        let uses: &[Use] = analysis.results.pointers.of(func).uses_at(inst);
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
            for index in (0..self.safe.len()).filter(|&it| found.origin.arguments & (1 << it) != 0)
            {
                if let Some(bytes) =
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
