//! Deletes the calls that have no effect and whose results nothing needs.

use attributor_core::{Edits, Facts, Journal, Location, Pass, Stage, Topic};
use attributor_ir::{AttrFlags, Inst, InstFlags, Opcode, Operand, Patch, TypeData, Value};
use hashbrown::HashMap;

use super::ATTRIBUTES;
use crate::{Effects, FunctionFacts, may_rewrite};

const DELETED: Topic = Topic::new("attributes", "calls-deleted");

/// Deletes calls without effects.
pub struct DiscardCalls;

impl Pass for DiscardCalls {
    fn name(&self) -> &'static str {
        "discard-calls"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![ATTRIBUTES]
    }

    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let effects = Effects::of(facts);
        let (patches, journal) = edits.patches();
        journal.for_each(patches, |patch, journal| effects.discard_unused_calls(patch, journal));
    }
}

impl Effects<'_> {
    /// Adds to `patch` the deletion of each call without effects that it leaves unused.
    ///
    /// The edits that fold values must be in the patch already.
    fn discard_unused_calls(&self, patch: &mut Patch, journal: &mut Journal) {
        let (module, func) = (self.analysis.module(), patch.func());
        let Some(facts) = self.analysis.function(func) else { return };
        let calls = self.analysis.program().call_graph().calls(func).iter();
        // Most callees write, and the editor deletes a call whose own attributes say otherwise.
        let direct =
            calls.filter(|site| !site.is_callback() && !self.behaviour(site.callee).writes());
        let direct = direct.map(|site| site.inst);
        let candidates: Vec<Inst> = direct.filter(|&inst| self.can_discard(facts, inst)).collect();
        if candidates.is_empty() || !may_rewrite(module, func) || module.is_shallow_wrapper(func) {
            return;
        }
        let Some(mut stays) = find_needed(facts, patch, &candidates) else { return };
        let mut any_goes = false;
        // Users first, so that a limit on rewrites never permits a call that a later one needs.
        for &call in candidates.iter().rev() {
            let describe = || {
                let message = "this call has no effect and its result is not needed".to_owned();
                (Location::new(module, func, Some(call)), message)
            };
            stays[call.index()] = stays[call.index()] || !journal.permit(DELETED, describe);
            any_goes |= !stays[call.index()];
        }
        // What only hands the results on must go too, and code that never runs must let go of them.
        for inst in facts.body.insts().filter(|&inst| any_goes && !facts.body.inst(inst).is_debug())
        {
            if facts.is_live(inst) {
                if !stays[inst.index()] {
                    patch.discard(inst);
                }
                continue;
            }
            for (index, operand) in facts.body.operands(inst).iter().enumerate() {
                if let Value::Inst(used) = *operand
                    && facts.is_live(used)
                    && !stays[used.index()]
                {
                    patch.set_operand(inst, index, Operand::Poison(facts.body.inst(used).ty));
                }
            }
        }
    }

    fn can_discard(&self, facts: FunctionFacts<'_>, inst: Inst) -> bool {
        let (module, body) = (self.analysis.module(), facts.body);
        let (data, Some(call)) = (body.inst(inst), body.call(inst)) else { return false };
        // Hardware faults can enter a funclet from a call that does not unwind.
        let is_plain = || match data.opcode {
            Opcode::Invoke => (body.block_insts(body.targets(inst)[1]))
                .any(|pad| body.inst(pad).opcode == Opcode::LandingPad),
            opcode => opcode == Opcode::Call,
        };
        let is_special = AttrFlags::IN_ALLOCA | AttrFlags::PREALLOCATED | AttrFlags::SWIFT_ERROR;
        // The editor knows which intrinsics may go. Some have no effect and still mean something.
        module.callee(&call).is_some_and(|callee| module.intrinsic(callee).is_none())
            && self.call_behaviour(facts.func, &call).is_removable()
            && facts.is_live(inst)
            && facts.call_may_return(inst)
            && is_plain()
            && *module.ty(data.ty) != TypeData::Token
            && !data.flags.contains(InstFlags::MUSTTAIL)
            && !module.call_flags(&call).contains(AttrFlags::UNFAMILIAR)
            && !call.argument_attrs.iter().any(|&attrs| module.attrs(attrs).has(is_special))
    }
}

/// By instruction: whether it is live and has an effect, or is used by one that does after `patch`.
/// `None` if that holds of all `candidates`, as it mostly does.
fn find_needed(facts: FunctionFacts<'_>, patch: &Patch, candidates: &[Inst]) -> Option<Vec<bool>> {
    let body = facts.body;
    let replacements: HashMap<Value, Operand> = patch.replacements().collect();
    let has_effect = |&inst: &Inst| match body.inst(inst).opcode {
        Opcode::Load => !body.inst(inst).is_simple_access(),
        Opcode::Call | Opcode::Invoke => candidates.binary_search(&inst).is_err(),
        opcode => !opcode.is_computation(),
    };
    let mut is_needed = vec![false; body.inst_count()];
    let mut is_read = vec![false; body.inst_count()];
    // Users tend to follow a call closely, so the search starts there.
    let (mut open, mut pending) = (candidates, Vec::new());
    let first = body.inst(candidates[0]).block;
    let (later, earlier) = (body.blocks().skip(first.index()), body.blocks().take(first.index()));
    for block in later.chain(earlier) {
        pending.extend(facts.live_insts_in(block).filter(has_effect));
        while let Some(inst) = pending.pop() {
            if std::mem::replace(&mut is_needed[inst.index()], true) {
                continue;
            }
            for &(mut operand) in body.operands(inst) {
                while let Value::Inst(used) = operand
                    && !std::mem::replace(&mut is_read[used.index()], true)
                {
                    match replacements.get(&operand) {
                        Some(&Operand::Value(with)) => operand = with,
                        Some(_) => {}
                        None => pending.extend(facts.is_live(used).then_some(used)),
                    }
                }
            }
        }
        open = &open[open.iter().position(|call| !is_needed[call.index()])?..];
    }
    Some(is_needed)
}
