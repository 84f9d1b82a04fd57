//! Turns planned stretches into regions.

use std::collections::BTreeSet;

use attributor_ir::{
    AttrFlags, AttrOwner, AttrPosition, Body, Func, Inst, IntPredicate, Module, NewConst, Operand,
    Outlined, Patch, Type, TypeData, Value,
};
use hashbrown::HashMap;

use super::conduct::{Conducts, MAX_INLINED_FRAME};
use super::plan::Team;
use super::slots::total_frame_size;
use super::steps::Step;
use crate::regions::forks::{Fork, RUNTIME_PARAMETERS};

pub(super) const BARRIER: &str = "__kmpc_barrier";

/// The most instructions of a body that is inlined.
const MAX_INLINED_LENGTH: usize = 2000;

/// The most instructions in all copies of one body.
const MAX_COPIED_LENGTH: usize = 16 * MAX_INLINED_LENGTH;

/// What decides whether an old body is inlined.
struct OldBody {
    frame: u64,
    /// How many more copies may be made.
    copies_left: usize,
}

impl OldBody {
    fn of(module: &Module, func: Func) -> Self {
        let body = body_of(module, func);
        let length: usize = body.insts().filter(|&it| !body.inst(it).is_debug()).count();
        let captures = &module.function(func).parameters[RUNTIME_PARAMETERS..];
        let may_copy: bool = length <= MAX_INLINED_LENGTH
            && !captures.iter().any(|it| module.attrs(it.attrs).has(AttrFlags::NO_ALIAS));
        let copies_left: usize = if may_copy { MAX_COPIED_LENGTH / length } else { 0 };
        Self { frame: total_frame_size(module, body), copies_left }
    }
}

/// Makes the regions of `plans`, which lists the teams of each function.
pub(super) fn merge(module: &mut Module, plans: Vec<(Func, Vec<Team>)>, conducts: &Conducts) {
    let declared = module.find_function(BARRIER);
    let barrier = declared.or_else(|| module.declare(BARRIER, "void (ptr, i32)").ok());
    let barrier = barrier.expect("the pass has checked the barrier's name");
    if declared.is_none() {
        module.add_attributes(barrier, AttrPosition::Function, AttrFlags::NO_UNWIND);
    }
    let mut regions: Vec<(Func, BTreeSet<Func>)> = Vec::new();
    for (func, teams) in plans {
        regions.extend(merge_in(module, func, &teams, barrier));
    }
    // Only now, since a body may have had stretches of its own.
    let mut old_bodies: BTreeSet<Func> = BTreeSet::new();
    let mut measured: HashMap<Func, OldBody> = HashMap::new();
    for (region, bodies) in regions {
        inline_bodies(module, region, &bodies, conducts, &mut measured);
        old_bodies.extend(bodies);
    }
    module.delete_dead_functions(&mut |func| old_bodies.contains(&func));
}

/// Returns each new region with the old bodies that it calls.
fn merge_in(
    module: &mut Module,
    func: Func,
    teams: &[Team],
    barrier: Func,
) -> Vec<(Func, BTreeSet<Func>)> {
    let mut models: Vec<(Func, Value)> = Vec::new();
    let mut pieces = Vec::from_iter(teams.iter().map(|team| team.piece.clone()));
    for (team, piece) in teams.iter().zip(&mut pieces) {
        let first = team.stretch.with_step(Step::Region).next();
        let fork = first.and_then(|inst| Fork::of(module, func, inst)).expect("a team has a fork");
        let own = &module.function(fork.body).parameters[..RUNTIME_PARAMETERS];
        piece.leading = own.iter().map(|parameter| parameter.ty).collect();
        models.push((fork.entry, fork.ident));
    }
    let outlined: Vec<Outlined> = module.outline(func, &pieces, "omp_merged");
    let mut patch = Patch::new(func);
    let mut regions: Vec<(Func, BTreeSet<Func>)> = Vec::new();
    for ((team, new), (entry, ident)) in teams.iter().zip(&outlined).zip(models) {
        regions.push((new.func, fill_region(module, team, new, barrier, ident)));
        let call = body_of(module, func).call(new.call).expect("an outlined piece is called");
        let captures: &[Value] = &call.arguments[RUNTIME_PARAMETERS..];
        let address = patch.constant(NewConst::Address(module.function(new.func).global));
        let mut code = patch.before(new.call);
        let address = code.pointer_cast(Value::Const(address).into(), pointee(module, entry, 2));
        let mut arguments: Vec<Operand> =
            vec![ident.into(), Operand::Int(Type::I32, captures.len() as _), address];
        arguments.extend(captures.iter().map(|&capture| Operand::from(capture)));
        code.call(entry, &arguments);
        patch.delete(new.call);
    }
    apply(module, patch);
    regions
}

/// Makes outlined serial code the body of a region, and returns the old bodies that it calls.
fn fill_region(
    module: &mut Module,
    team: &Team,
    new: &Outlined,
    barrier: Func,
    ident: Value,
) -> BTreeSet<Func> {
    let moved = |old: Inst| new.moved(old).expect("the steps of a stretch are moved");
    let body = body_of(module, new.func);
    let mut patch = Patch::new(new.func);
    let mut entry = patch.at_entry();
    let [global_number, number] = [0, 1].map(|index: u32| {
        let pointer = entry.pointer_cast(Value::Arg(index).into(), Type::I32);
        entry.load(Type::I32, pointer)
    });
    let is_primary = entry.icmp(IntPredicate::Eq, number, Operand::Int(Type::I32, 0));

    let barriers = team.stretch.barriers.iter().map(|&inst| moved(inst));
    for place in barriers.chain(new.edge_jumps.iter().copied()) {
        let mut code = patch.before(place);
        let ident = code.pointer_cast(ident.into(), pointee(module, barrier, 0));
        code.call(barrier, &[ident, global_number]);
    }
    let stores = team.stretch.with_step(Step::Store).map(moved);
    for store in stores.chain(new.result_stores.iter().copied()) {
        let split = patch.split(store);
        let guarded = patch.new_block(split.head);
        patch.in_block(split.head).branch(is_primary, guarded, split.tail, None);
        let operands: Vec<Operand> = body.operands(store).iter().map(|&it| it.into()).collect();
        patch.in_block(guarded).copy(store, &operands);
        patch.delete(store);
    }
    let mut bodies: BTreeSet<Func> = BTreeSet::new();
    for inst in team.stretch.with_step(Step::Region).map(moved) {
        let fork = Fork::of(module, new.func, inst).expect("a moved fork is still one");
        let mut code = patch.before(inst);
        let own = |index: usize| {
            code.pointer_cast(Value::Arg(index as u32).into(), pointee(module, fork.body, index))
        };
        let mut arguments: Vec<Operand> = (0..RUNTIME_PARAMETERS).map(own).collect();
        arguments.extend(fork.captures.iter().map(|&capture| Operand::from(capture)));
        code.call(fork.body, &arguments);
        patch.delete(inst);
        bodies.insert(fork.body);
    }
    apply(module, patch);
    if bodies.iter().all(|&it| module.attrs(module.function(it).attrs).has(AttrFlags::NO_UNWIND)) {
        module.add_attributes(new.func, AttrPosition::Function, AttrFlags::NO_UNWIND);
    }
    bodies
}

/// Inlines the old bodies, which shows their loops to the pass that deletes barriers. One with a
/// `noalias` capture stays a call, since inlining would forget that promise. One that needs much
/// stack must stay a call under LLVM's inliner too.
fn inline_bodies(
    module: &mut Module,
    region: Func,
    bodies: &BTreeSet<Func>,
    conducts: &Conducts,
    measured: &mut HashMap<Func, OldBody>,
) {
    let code = body_of(module, region);
    let mut room: u64 = MAX_INLINED_FRAME;
    let (mut calls, mut large): (Vec<Inst>, Vec<Inst>) = (Vec::new(), Vec::new());
    for inst in code.insts() {
        let callee = code.call(inst).and_then(|call| module.callee(&call));
        let Some(callee) = callee.filter(|callee| bodies.contains(callee)) else { continue };
        let old = measured.entry(callee).or_insert_with(|| OldBody::of(module, callee));
        if conducts.has_large_frame(callee) {
            large.push(inst);
        } else if old.frame <= room && old.copies_left > 0 {
            room -= old.frame;
            old.copies_left -= 1;
            calls.push(inst);
        }
    }
    for inst in large {
        module.add_attributes(
            AttrOwner::Call(region, inst),
            AttrPosition::Function,
            AttrFlags::NO_INLINE,
        );
    }
    module.inline_calls(region, &calls);
}

fn body_of(module: &Module, func: Func) -> &Body {
    module.function(func).body().expect("only definitions are merged")
}

/// What a parameter of `func` points to. Among opaque pointers any type will do.
fn pointee(module: &Module, func: Func, index: usize) -> Type {
    match *module.ty(module.function(func).parameters[index].ty) {
        TypeData::Pointer { pointee: Some(pointee), .. } => pointee,
        _ => Type::I8,
    }
}

fn apply(module: &mut Module, mut patch: Patch) {
    patch.remove_dead_code();
    let func = patch.func();
    assert!(module.apply(patch).changed, "the editor refused to merge regions in {func}");
}
