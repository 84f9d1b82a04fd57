//! Finds the callers' variables that nothing can change while a function runs.
//!
//! A confined stack slot is reached only by its owner's call and by what that calls or forks. While
//! the owner waits, the only code that can write the slot is thus the function itself with its
//! callees, and the other threads of the brokers between the two.

use std::collections::{BTreeMap, BTreeSet};

use attributor_core::Position;
use attributor_ir::{
    Block, Body, CallSite, CastOp, Detail, Func, Inst, Loops, Module, Opcode, Operand, Patch, Type,
    Value,
};

use super::Aliases;
use super::calls::CallKind;
use super::memory::Kind;
use super::solve::constant_offset;
use super::targets::{Extent, Object, Targets};
use crate::semantics::MemoryIntrinsic;

/// How many instructions and objects are looked at to show that one pointer is set.
const MOST_STEPS: usize = 2000;
/// How many edges between blocks are followed for that.
const MOST_EDGES: usize = 4000;

/// These report a load of a slot whose lifetime has ended, even if its value is not used.
const SANITIZERS: [&str; 3] = ["sanitize_address", "sanitize_hwaddress", "sanitize_memtag"];

/// Why a load may not always give the same value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It is no load of a caller's variable.
    NotCaptured,
    /// The variable's address gets out of sight, at this place if that is known.
    Escapes(Option<Position>),
    /// The function or one of its callees writes it.
    Written,
    /// Another thread of a broker above may write it.
    WrittenByEnclosingTeam,
}

/// A load that can be made when the function starts.
#[derive(Clone, Copy)]
struct EntryLoad {
    inst: Inst,
    /// A parameter, or an earlier one of these loads.
    base: Value,
    offset: i64,
    alignment: u64,
}

/// A call that is followed, with the objects that its arguments point into. There is at least one.
pub(super) struct Handover {
    call: Inst,
    objects: Vec<Object>,
}

/// What is left for one proof.
struct Effort {
    steps: usize,
    edges: usize,
}

/// The loads of captured variables in the loops of a function.
#[derive(Default)]
pub struct CapturedLoads {
    /// With the loads of their addresses, each after those that it needs.
    movable: Vec<EntryLoad>,
    /// One for each variable.
    pub blocked: Vec<(Inst, Obstacle)>,
}

impl CapturedLoads {
    /// Whether any can be made at the start.
    pub fn any_is_movable(&self) -> bool {
        !self.movable.is_empty()
    }

    /// Repeats those at the start of the function, without their metadata, which held only in place.
    pub fn repeat_at_entry(&self, module: &Module, patch: &mut Patch) -> BTreeMap<Inst, Operand> {
        let mut early: BTreeMap<Inst, Operand> = BTreeMap::new();
        for &EntryLoad { inst, base, offset, alignment } in &self.movable {
            let ty: Type = module.value_type(patch.func(), Value::Inst(inst));
            let mut code = patch.at_entry();
            let mut address: Operand = match base {
                Value::Inst(load) => early[&load],
                _ => base.into(),
            };
            if offset != 0 {
                let bytes = code.pointer_cast(address, Type::I8);
                address = code.gep(Type::I8, bytes, &[Operand::Int(Type::I64, offset as u128)]);
            }
            let address = code.pointer_cast(address, ty);
            early.insert(inst, code.aligned_load(ty, address, alignment));
        }
        early
    }
}

impl Aliases<'_> {
    /// Whether nothing can write what the parameter `index` points into while `func` runs.
    pub fn is_unchanged_parameter(&self, func: Func, index: u32) -> bool {
        let targets = self.targets(func, Value::Arg(index)).moved(None);
        self.obstacle(func, &targets, None).is_none()
    }

    fn obstacle(&self, func: Func, address: &Targets, size: Option<u64>) -> Option<Obstacle> {
        let is_captured = |object: Object| matches!(self.object(object).kind, Kind::Local(owner) if owner != func);
        if address.objects.is_empty() || !address.iter().all(is_captured) {
            return Some(Obstacle::NotCaptured);
        }
        for &(object, offset) in &address.objects {
            let (data, extent) = (self.object(object), Extent::new(offset, size));
            if !data.is_confined() {
                return Some(Obstacle::Escapes(data.escape));
            } else if self.includes(&self.functions[func].writes, object, extent) {
                return Some(Obstacle::Written);
            } else if self.includes(&self.concurrent_writes[func], object, extent) {
                return Some(Obstacle::WrittenByEnclosingTeam);
            }
        }
        address.unknown.then_some(Obstacle::NotCaptured)
    }

    /// The loads in the `loops` of `func` that read a caller's variable.
    pub fn captured_loads(&self, func: Func, loops: &Loops) -> CapturedLoads {
        let module: &Module = self.program.module();
        let mut found = CapturedLoads::default();
        let Some((body, flow)) = self.program.body(func) else { return found };
        // Each pointer that is a constant away from a parameter or from a movable load of a valid one.
        let mut places: BTreeMap<Inst, (Value, i64)> = BTreeMap::new();
        let mut blocked: BTreeSet<Object> = BTreeSet::new();
        let mut is_set: BTreeMap<(Object, i32), bool> = BTreeMap::new();
        for inst in flow.cfg.reverse_postorder().iter().flat_map(|&block| body.block_insts(block)) {
            let data = body.inst(inst);
            let place: Option<(Value, i64)> = match body.operands(inst).first() {
                Some(&parameter @ Value::Arg(_)) => Some((parameter, 0)),
                Some(Value::Inst(pointer)) => places.get(pointer).copied(),
                _ => None,
            };
            let Some((base, offset)) = place else { continue };
            let step: Option<i64> = match data.opcode {
                Opcode::GetElementPtr => constant_offset(module, body, inst),
                Opcode::Cast(CastOp::BitCast) => Some(0),
                _ => None,
            };
            if let Some(sum) = step.and_then(|step| step.checked_add(offset)) {
                places.insert(inst, (base, sum));
            }
            if data.opcode != Opcode::Load || !data.is_simple_access() {
                continue;
            }
            let address = self.targets(func, body.operands(inst)[0]);
            let size: Option<u64> = module.store_size(data.ty);
            match self.obstacle(func, &address, size) {
                Some(Obstacle::NotCaptured) => {}
                Some(obstacle) => {
                    if loops.depth(data.block) > 0 && blocked.insert(address.objects[0].0) {
                        found.blocked.push((inst, obstacle));
                    }
                }
                None => {
                    let promised = self.promised_alignment(func, base, offset, size);
                    let is_valid = matches!(base, Value::Inst(_)) || !address.invalid;
                    let in_bounds = self.alignment_in_bounds(&address, size).filter(|_| is_valid);
                    let Some(known) = in_bounds.max(promised) else { continue };
                    let alignment = known.min(module.alignment(func, inst).unwrap_or(1));
                    found.movable.push(EntryLoad { inst, base, offset, alignment });
                    let mut cells = address.objects.iter().map(|&(it, at)| Some((it, at?)));
                    if module.is_pointer(data.ty)
                        && cells.all(|cell| {
                            cell.is_some_and(|it| {
                                *is_set.entry(it).or_insert_with(|| self.is_set(it, size))
                            })
                        })
                    {
                        places.insert(inst, (Value::Inst(inst), 0));
                    }
                }
            }
        }
        keep_what_loops_need(&mut found.movable, body, loops);
        if SANITIZERS.iter().any(|name| module.has_keyword(module.function(func).attrs, name)) {
            found.movable.clear();
        }
        found
    }

    /// The alignment of `size` bytes at `address`, if they lie within each of its stack slots.
    fn alignment_in_bounds(&self, address: &Targets, size: Option<u64>) -> Option<u64> {
        let module: &Module = self.program.module();
        let mut least = u64::MAX;
        for &(object, offset) in &address.objects {
            let Some(Position::Floating(owner, slot)) = self.object(object).origin else {
                return None;
            };
            let body: &Body = module.function(owner).body()?;
            let Detail::Alloca { ty, .. } = body.inst(slot).detail else { return None };
            let count: u64 = match *body.operands(slot) {
                [] => 1,
                [Value::Const(count)] => u64::try_from(module.integer(count)?).ok()?,
                _ => return None,
            };
            let offset = u64::try_from(offset?).ok()?;
            if body.inst(slot).block != Block::ENTRY
                || offset.checked_add(size?)? > module.alloc_size(ty)?.checked_mul(count)?
            {
                return None;
            }
            least = least.min(aligned_at(module.alignment(owner, slot).unwrap_or(1), offset));
        }
        Some(least)
    }

    /// The same, by the attributes of the parameter `base`.
    fn promised_alignment(
        &self,
        func: Func,
        base: Value,
        at: i64,
        size: Option<u64>,
    ) -> Option<u64> {
        let module: &Module = self.program.module();
        let Value::Arg(index) = base else { return None };
        let attrs = module.attrs(module.function(func).parameters[index as usize].attrs);
        let offset = u64::try_from(at).ok()?;
        let fits: bool = offset.checked_add(size?)? <= attrs.dereferenceable();
        fits.then(|| aligned_at(attrs.align().unwrap_or(1), offset))
    }

    /// Whether this field holds an object's address whenever its slot is handed to a callee. The
    /// program may leave a field undefined, or copy such a one, if it does not follow it.
    fn is_set(&self, cell: (Object, i32), size: Option<u64>) -> bool {
        if !self.object(cell.0).gets_only_addresses(Extent::new(Some(cell.1), size)) {
            return false;
        }
        let Some(Position::Floating(owner, _)) = self.object(cell.0).origin else { return false };
        let mut effort = Effort { steps: MOST_STEPS, edges: MOST_EDGES };
        let handovers = self.handovers[owner.index()].get_or_init(|| self.find_handovers(owner));
        handovers.iter().all(|handover| {
            !self.may_lead_to(&handover.objects, cell.0, &mut effort.steps)
                || self.is_stored_before(owner, handover.call, cell, &mut effort)
        })
    }

    fn find_handovers(&self, func: Func) -> Vec<Handover> {
        let handover = |&site: &CallSite| {
            let call = self.program.module().function(func).body()?.call(site.inst)?;
            if CallKind::of(self.program, func, site.inst, &call) != CallKind::Followed(site) {
                return None;
            }
            let mut objects: Vec<Object> = Vec::new();
            call.arguments.iter().for_each(|&it| objects.extend(self.targets(func, it).iter()));
            (!objects.is_empty()).then_some(Handover { call: site.inst, objects })
        };
        self.program.call_graph().calls(func).iter().filter_map(handover).collect()
    }

    fn may_lead_to(&self, roots: &[Object], goal: Object, steps: &mut usize) -> bool {
        let mut roots = roots.iter().copied();
        let mut pending: Vec<Object> = Vec::new();
        let mut seen: BTreeSet<Object> = BTreeSet::new();
        while let Some(object) = pending.pop().or_else(|| roots.next_back()) {
            if object == goal || !take_step(steps) {
                return true;
            }
            if seen.insert(object) {
                pending.extend(self.object(object).contents());
            }
        }
        false
    }

    /// Whether every path to `call` stores a pointer to `cell`, within the slot's present lifetime.
    fn is_stored_before(
        &self,
        func: Func,
        call: Inst,
        cell: (Object, i32),
        effort: &mut Effort,
    ) -> bool {
        let module: &Module = self.program.module();
        let Some((body, flow)) = self.program.body(func) else { return false };
        let mut pending: Vec<Inst> = vec![call];
        let mut seen: BTreeSet<Block> = BTreeSet::new();
        'paths: while let Some(end) = pending.pop() {
            for inst in body.insts_before(end).rev().filter(|&it| !body.inst(it).is_debug()) {
                let marker = body.call(inst).filter(|call| {
                    MemoryIntrinsic::of(module, call) == Some(MemoryIntrinsic::Lifetime)
                });
                let marked = marker.and_then(|call| call.arguments.last());
                if !take_step(&mut effort.steps)
                    || marked.is_some_and(|&slot| self.may_reach(&self.targets(func, slot), cell.0))
                {
                    return false;
                }
                if let (Opcode::Store, &[value, address]) =
                    (body.inst(inst).opcode, body.operands(inst))
                    && module.is_pointer(module.value_type(func, value))
                    && self.targets(func, address) == Targets::at(cell.0, Some(cell.1))
                {
                    continue 'paths;
                }
            }
            let block: Block = body.inst(end).block;
            let sources: &[Block] = flow.cfg.predecessors(block);
            effort.edges = effort.edges.saturating_sub(sources.len());
            if block == Block::ENTRY || effort.edges == 0 {
                return false;
            }
            let new = sources.iter().filter(|&&before| seen.insert(before));
            pending.extend(new.map(|&before| body.terminator(before)));
        }
        true
    }
}

fn take_step(steps: &mut usize) -> bool {
    *steps = steps.saturating_sub(1);
    *steps > 0
}

fn aligned_at(alignment: u64, offset: u64) -> u64 {
    1 << (alignment | offset).trailing_zeros()
}

/// Elsewhere, an early load would only take a register for longer.
fn keep_what_loops_need(loads: &mut Vec<EntryLoad>, body: &Body, loops: &Loops) {
    let mut needed: BTreeSet<Value> = BTreeSet::new();
    for load in loads.iter().rev() {
        let value = Value::Inst(load.inst);
        if loops.depth(body.inst(load.inst).block) > 0 || needed.contains(&value) {
            needed.extend([value, load.base]);
        }
    }
    loads.retain(|load| needed.contains(&Value::Inst(load.inst)));
}
