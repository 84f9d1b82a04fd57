//! Deletes the calls that have no effect and whose results nothing needs.

use attributor_core::{Edits, Facts, Journal, Location, Pass, Stage, Topic};
use attributor_ir::{AttrFlags, Inst, InstFlags, Opcode, Operand, Patch, TypeData, Value};
use cranelift_entity::EntitySet;
use hashbrown::HashMap;

use super::ATTRIBUTES;
use crate::{Effects, FunctionFacts, may_rewrite};

const DELETED: Topic = Topic::new("attributes", "calls-deleted").routine();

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
        journal.for_each(patches, |patch, journal| discard_unused_calls(&effects, patch, journal));
    }
}

/// Adds to `patch` the deletion of each call without effects that it leaves unused.
///
/// The edits that fold values must be in the patch already.
fn discard_unused_calls(effects: &Effects<'_>, patch: &mut Patch, journal: &mut Journal) {
    let (module, func) = (effects.analysis.module(), patch.func());
    let Some(facts) = effects.analysis.function(func) else { return };
    let mut candidates: Vec<Inst> = Vec::new();
    for site in effects.analysis.program().call_graph().calls(func) {
        // Most callees write, and the editor deletes a call whose own attributes say otherwise.
        if !site.is_callback()
            && !effects.behaviour(site.callee).writes()
            && can_discard(effects, facts, site.inst)
        {
            candidates.push(site.inst);
        }
    }
    if candidates.is_empty() || !may_rewrite(module, func) || module.is_shallow_wrapper(func) {
        return;
    }
    let Some(mut kept) = find_needed(facts, patch, &candidates) else { return };
    // Users first, so that a limit on rewrites never permits a call that a later one needs.
    for &call in candidates.iter().rev() {
        let describe = || {
            let message = "this call has no effect and its result is not needed".to_owned();
            (Location::new(module, func, Some(call)), message)
        };
        if !kept.contains(call) && !journal.permit(DELETED, describe) {
            kept.insert(call);
        }
    }
    if candidates.iter().any(|&call| !kept.contains(call)) {
        discard_all_except(facts, &kept, patch);
    }
}

/// Discards the live instructions that are not `kept`: the calls, and what only hands their results
/// on. Dead code that uses one gets poison instead, or else the editor would keep it.
fn discard_all_except(facts: FunctionFacts<'_>, kept: &EntitySet<Inst>, patch: &mut Patch) {
    let body = facts.body;
    for inst in body.insts().filter(|&inst| !body.inst(inst).is_debug()) {
        if facts.is_live(inst) {
            if !kept.contains(inst) {
                patch.discard(inst);
            }
            continue;
        }
        for (index, operand) in body.operands(inst).iter().enumerate() {
            if let Value::Inst(used) = *operand
                && facts.is_live(used)
                && !kept.contains(used)
            {
                patch.set_operand(inst, index, Operand::Poison(body.inst(used).ty));
            }
        }
    }
}

fn can_discard(effects: &Effects<'_>, facts: FunctionFacts<'_>, inst: Inst) -> bool {
    let (module, body) = (effects.analysis.module(), facts.body);
    let data = body.inst(inst);
    let Some(call) = body.call(inst) else { return false };
    // Hardware faults can enter a funclet from a call that does not unwind.
    let is_plain = || match data.opcode {
        Opcode::Invoke => (body.block_insts(body.targets(inst)[1]))
            .any(|pad| body.inst(pad).opcode == Opcode::LandingPad),
        opcode => opcode == Opcode::Call,
    };
    let is_special = AttrFlags::IN_ALLOCA | AttrFlags::PREALLOCATED | AttrFlags::SWIFT_ERROR;
    // The editor knows which intrinsics may be deleted. Some have no effect and still mean something.
    module.callee(&call).is_some_and(|callee| module.intrinsic(callee).is_none())
        && effects.call_behaviour(facts.func, &call).is_removable()
        && facts.is_live(inst)
        && facts.call_may_return(inst)
        && is_plain()
        && *module.ty(data.ty) != TypeData::Token
        && !data.flags.contains(InstFlags::MUSTTAIL)
        && !module.call_flags(&call).contains(AttrFlags::UNFAMILIAR)
        && !call.argument_attrs.iter().any(|&attrs| module.attrs(attrs).has(is_special))
}

/// The live instructions that have an effect, or that one which does still uses after `patch`.
/// `None` if all `candidates` are among them, as they mostly are.
fn find_needed(
    facts: FunctionFacts<'_>,
    patch: &Patch,
    candidates: &[Inst],
) -> Option<EntitySet<Inst>> {
    let body = facts.body;
    let replacements: HashMap<Value, Operand> = patch.replacements().collect();
    let has_effect = |&inst: &Inst| match body.inst(inst).opcode {
        Opcode::Load => !body.inst(inst).is_simple_access(),
        Opcode::Call | Opcode::Invoke => candidates.binary_search(&inst).is_err(),
        opcode => !opcode.is_computation(),
    };
    let mut needed: EntitySet<Inst> = EntitySet::with_capacity(body.inst_count());
    let mut read: EntitySet<Inst> = EntitySet::with_capacity(body.inst_count());
    let mut pending: Vec<Inst> = Vec::new();
    let mut undecided = candidates;
    // Users tend to follow a call closely, so the search starts there.
    let first = body.inst(candidates[0]).block.index();
    for block in body.blocks().skip(first).chain(body.blocks().take(first)) {
        pending.extend(facts.live_insts_in(block).filter(has_effect));
        while let Some(inst) = pending.pop() {
            if !needed.insert(inst) {
                continue;
            }
            for &(mut operand) in body.operands(inst) {
                while let Value::Inst(used) = operand
                    && read.insert(used)
                {
                    match replacements.get(&operand) {
                        Some(&Operand::Value(with)) => operand = with,
                        None if facts.is_live(used) => pending.push(used),
                        _ => {}
                    }
                }
            }
        }
        let first_unneeded = undecided.iter().position(|&call| !needed.contains(call))?;
        undecided = &undecided[first_unneeded..];
    }
    Some(needed)
}
