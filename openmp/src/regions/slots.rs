//! Stack slots that hold one value for the runtime, and which write a read of one sees.

use attributor_core::ControlFlow;
use attributor_ir::{
    Block, Body, CastOp, Detail, Func, Inst, IntrinsicKind, Module, Opcode, Type, Value,
};
use hashbrown::{HashMap, HashSet};

use crate::allowance::Allowance;
use crate::icv::{PointerRole, pointer_roles};

/// How many blocks one search for a write may visit.
const MOST_BLOCKS: usize = 2000;

/// The uses of each parameter and each instruction's result, without those in debug information.
pub struct Uses(HashMap<Value, Vec<(Inst, usize)>>);

impl Uses {
    /// Finds those of the parameters, and of the results that are pointers.
    pub fn of_pointers(module: &Module, body: &Body) -> Self {
        let mut uses: HashMap<Value, Vec<(Inst, usize)>> = HashMap::new();
        for user in body.insts() {
            for (index, &operand) in body.operands(user).iter().enumerate() {
                let is_wanted = match operand {
                    Value::Inst(used) => module.is_pointer(body.inst(used).ty),
                    _ => matches!(operand, Value::Arg(_)),
                };
                if is_wanted {
                    uses.entry(operand).or_default().push((user, index));
                }
            }
        }
        Self(uses)
    }

    /// Each user of `inst`, with the index of the operand, in the order of the text.
    pub fn of(&self, inst: Inst) -> &[(Inst, usize)] {
        self.of_value(Value::Inst(inst))
    }

    /// The same for a parameter or a result.
    pub fn of_value(&self, value: Value) -> &[(Inst, usize)] {
        self.0.get(&value).map_or(&[], Vec::as_slice)
    }
}

/// An `alloca` of one value that is only loaded and stored whole, and lent to the runtime for a call.
pub(super) struct PlainSlot {
    /// The loads, in the order of the text.
    pub(super) loads: Vec<Inst>,
    /// The stores, calls of the runtime and lifetime markers, in the order of the text.
    writes: Vec<Inst>,
}

impl PlainSlot {
    /// The accesses of `address`, if it is such a slot for a value of type `ty`.
    pub(super) fn new(
        module: &Module,
        func: Func,
        body: &Body,
        uses: &Uses,
        address: Value,
        ty: Type,
    ) -> Option<Self> {
        let Value::Inst(slot) = address else { return None };
        if !matches!(body.inst(slot).detail, Detail::Alloca { ty: held, .. } if held == ty) {
            return None;
        }
        let stores_whole = |store: Inst| module.value_type(func, body.operands(store)[0]) == ty;
        let mut found = Self { loads: Vec::new(), writes: Vec::new() };
        for &(user, index) in uses.of(slot) {
            let data = body.inst(user);
            match data.opcode {
                Opcode::Load if data.is_simple_access() && data.ty == ty => found.loads.push(user),
                Opcode::Store if data.is_simple_access() && index == 1 && stores_whole(user) => {
                    found.writes.push(user)
                }
                // Typed pointers are cast for the markers.
                Opcode::Cast(CastOp::BitCast) => {
                    for &(marker, _) in uses.of(user) {
                        found.writes.push(is_lifetime(module, body, marker).then_some(marker)?);
                    }
                }
                _ if is_lifetime(module, body, user) || is_lent(module, body, user, index) => {
                    found.writes.push(user);
                }
                _ => return None,
            }
        }
        found.writes.sort_unstable();
        Some(found)
    }

    /// The store, call or lifetime marker that is the last to write the slot on every path to `inst`.
    /// Each edge takes a step of `allowance`.
    pub(super) fn last_write(
        &self,
        body: &Body,
        flow: &ControlFlow,
        inst: Inst,
        allowance: &Allowance,
    ) -> Option<Inst> {
        let last_in = |block: Block, before: usize| {
            let earlier = &self.writes[..self.writes.partition_point(|it| it.index() < before)];
            earlier.last().copied().filter(|&write| body.inst(write).block == block)
        };
        let start = body.inst(inst).block;
        if let Some(write) = last_in(start, inst.index()) {
            return Some(write);
        }
        let mut only: Option<Inst> = None;
        let mut seen: HashSet<Block> = HashSet::new();
        let mut pending: Vec<Block> = vec![start];
        while let Some(block) = pending.pop() {
            if block == Block::ENTRY || seen.len() > MOST_BLOCKS {
                return None;
            }
            for &from in flow.cfg.predecessors(block) {
                allowance.take(1)?;
                if !flow.cfg.is_reachable(from) || !seen.insert(from) {
                    continue;
                }
                match last_in(from, body.terminator(from).index() + 1) {
                    Some(write) if *only.get_or_insert(write) != write => return None,
                    Some(_) => {}
                    None => pending.push(from),
                }
            }
        }
        only
    }
}

/// Whether `inst` starts or ends the lifetime of a slot.
pub fn is_lifetime(module: &Module, body: &Body, inst: Inst) -> bool {
    body.call(inst)
        .is_some_and(|call| module.intrinsic_kind(&call) == Some(IntrinsicKind::Lifetime))
}

/// Whether the operand `index` of `inst` goes to the runtime, for that call and thread alone.
fn is_lent(module: &Module, body: &Body, inst: Inst, index: usize) -> bool {
    let callee = body.call(inst).and_then(|call| module.callee(&call));
    let role = callee.and_then(|callee| *pointer_roles(module, callee)?.get(index)?);
    role.is_some_and(PointerRole::stays_with_caller)
}
