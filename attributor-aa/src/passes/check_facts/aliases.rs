//! The checks of alias scopes, and of captures that nothing is said to change.
//!
//! Each thread remembers recent accesses in a small table, so an overlap is seen if the two accesses
//! start at one address and are near in time. Memory may be freed and used again in any call, so
//! each call, entry and exit empties the table.

use attributor_core::{Facts, Journal};
use attributor_ir::{
    Block, Body, CastOp, Inst, InstFlags, Intrinsic, IntrinsicFlags, Loops, Module, Opcode,
    Operand, Type, Value,
};

use super::plan::{Action, Place, Plan, Touch};
use super::rewrites::have_same_bits;
use crate::Aliases;
use crate::aliases::clients::{callback_bodies, loops_of, may_describe_memory};
use crate::aliases::scopes::Scopes;

pub(super) fn add_checks(facts: &Facts<'_>, plans: &mut [Plan], journal: &mut Journal) {
    let (program, aliases) = (facts.program(), Aliases::of(facts));
    let regions = callback_bodies(program);
    for plan in plans.iter_mut().filter(|plan| may_describe_memory(program, plan.patch.func())) {
        let func = plan.patch.func();
        let (Some((body, _)), Some(loops)) = (program.body(func), loops_of(program, func)) else {
            continue;
        };
        if let Some(scopes) = aliases.scopes(func, &loops) {
            journal.count("checks-alias", check_scopes(program.module(), body, &scopes, plan));
        }
        if regions.contains(func) {
            let count = check_captures(program.module(), &aliases, body, &loops, plan);
            journal.count("checks-capture", count);
        }
    }
}

fn before(inst: Inst) -> Place {
    Place { before: inst, about: inst }
}

fn check_scopes(module: &Module, body: &Body, scopes: &Scopes, plan: &mut Plan) -> u64 {
    let mut follows_tail_call = false;
    for inst in body.insts().filter(|&inst| !body.inst(inst).is_debug()) {
        let data = body.inst(inst);
        let only_computes = |it: Intrinsic| it.has(IntrinsicFlags::PURE);
        let leaves: bool = match body.call(inst) {
            Some(call) => !module.called_intrinsic(&call).is_some_and(only_computes),
            None => matches!(data.opcode, Opcode::Ret | Opcode::Resume) && !follows_tail_call,
        };
        if leaves {
            plan.actions.push((before(inst), Action::ForgetAccesses));
        }
        follows_tail_call |= data.flags.contains(InstFlags::MUSTTAIL);
        follows_tail_call &= inst != body.terminator(data.block);
    }
    let first = body.block_insts(Block::ENTRY).find(|&inst| !body.inst(inst).is_debug());
    plan.actions.extend(first.map(|first| (before(first), Action::ForgetAccesses)));

    let mut count: u64 = 0;
    for access in &scopes.accesses {
        let is_write: bool = match body.inst(access.inst).opcode {
            Opcode::Load => false,
            Opcode::Store => true,
            _ => continue,
        };
        let pointer: Value = body.operands(access.inst)[usize::from(is_write)];
        let touch = Touch {
            address: plan.patch.before(access.inst).cast(
                CastOp::PtrToInt,
                pointer.into(),
                Type::I64,
            ),
            scope: access.scope.map_or(0, |scope| 1 << scope),
            apart_from: access.apart_from.iter().fold(0, |bits, scope| bits | 1 << scope),
            is_write,
        };
        let claim = "this access overlaps none of the arrays that are said to be others".to_owned();
        plan.actions.push((before(access.inst), Action::Touch { touch, claim }));
        count += 1;
    }
    count
}

fn check_captures(
    module: &Module,
    aliases: &Aliases<'_>,
    body: &Body,
    loops: &Loops,
    plan: &mut Plan,
) -> u64 {
    let loads = aliases.captured_loads(plan.patch.func(), loops);
    let mut count: u64 = 0;
    for (inst, early) in loads.repeat_at_entry(module, &mut plan.patch) {
        let ty: Type = body.inst(inst).ty;
        let late: Operand =
            plan.patch.before(inst).aligned_load(ty, body.operands(inst)[0].into(), 1);
        let Some(holds) = have_same_bits(module, &mut plan.patch, inst, ty, [early, late]) else {
            continue;
        };
        let claim = "this captured variable is as it was when the region started".to_owned();
        plan.actions.push((before(inst), Action::Require { holds, claim }));
        count += 1;
    }
    count
}
