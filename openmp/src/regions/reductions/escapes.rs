//! Where the address of a reduction's variable goes, in its own function and in the combiner.

use attributor_aa::Trust;
use attributor_aa::internals::may_share_with_task;
use attributor_ir::{
    AttrFlags, Body, CastOp, Detail, Inst, IntrinsicKind, Module, Opcode, TypeData, Value,
};
use hashbrown::{HashMap, HashSet};

use super::Obstacle;
use crate::allowance::Allowance;
use crate::regions::slots::{Uses, is_lifetime};

/// How many casts and `getelementptr`s are looked through to find a slot.
const MOST_STEPS: usize = 8;
/// How many uses are followed in a function, for each instruction. Phis and selects can lead many
/// variables to the same ones.
const USES_PER_INSTRUCTION: usize = 16;

/// The pointers of one body.
pub(super) struct Pointers<'m> {
    module: &'m Module,
    body: &'m Body,
    uses: Uses,
    allowance: Allowance,
}

impl<'m> Pointers<'m> {
    pub(super) fn new(module: &'m Module, body: &'m Body) -> Self {
        let allowance = Allowance::for_body(body, USES_PER_INSTRUCTION);
        Self { module, body, uses: Uses::of_pointers(module, body), allowance }
    }

    /// The `alloca` at whose start `pointer` points.
    pub(super) fn whole_slot(&self, mut pointer: Value) -> Option<Inst> {
        for _ in 0..MOST_STEPS {
            let Value::Inst(inst) = pointer else { return None };
            let data = self.body.inst(inst);
            if data.opcode == Opcode::Alloca {
                return (self.module.address_space(data.ty) == Some(0)).then_some(inst);
            }
            self.step(inst).filter(|&bytes| bytes == 0)?;
            pointer = self.body.operands(inst)[0];
        }
        None
    }

    /// The bytes that a cast, or a `getelementptr` with constant indices, adds to its pointer.
    fn step(&self, inst: Inst) -> Option<u64> {
        let (module, data) = (self.module, self.body.inst(inst));
        let Detail::Indexed(mut ty) = data.detail else {
            return (data.opcode == Opcode::Cast(CastOp::BitCast)).then_some(0);
        };
        let mut offset: u64 = 0;
        for (position, &index) in self.body.operands(inst)[1..].iter().enumerate() {
            let Value::Const(index) = index else { return None };
            let index = u64::try_from(module.signed_integer(index)?).ok()?;
            let outer = ty;
            if position > 0 {
                ty = module.member_type(outer, index)?;
            }
            offset = offset.checked_add(match module.structure(outer) {
                TypeData::Struct { .. } if position > 0 => module.field_offset(outer, index)?,
                _ => module.alloc_size(ty)?.checked_mul(index)?,
            })?;
        }
        module.is_pointer(data.ty).then_some(offset)
    }

    /// The uses of `root` and of the pointers at constant distances from it: each user, the index of
    /// its operand, and the distance.
    pub(super) fn uses_at_offsets(&self, root: Value) -> Option<Vec<(Inst, usize, u64)>> {
        let mut found: Vec<(Inst, usize, u64)> = Vec::new();
        let mut pending: Vec<(Value, u64)> = vec![(root, 0)];
        while let Some((pointer, offset)) = pending.pop() {
            for &(user, index) in self.uses.of_value(pointer) {
                match self.step(user) {
                    Some(bytes) => pending.push((Value::Inst(user), offset.checked_add(bytes)?)),
                    None => found.push((user, index, offset)),
                }
            }
        }
        Some(found)
    }

    /// The instructions that may write through `root`, or why they are not known. The stores in
    /// `allowed` do not count.
    ///
    /// A comparison is no escape: a pointer that escapes nowhere else is unequal to all others.
    pub(super) fn writes(
        &self,
        root: Inst,
        allowed: &HashSet<Inst>,
    ) -> Result<Vec<Inst>, Obstacle> {
        let mut writes: Vec<Inst> = Vec::new();
        let mut seen: HashSet<Inst> = HashSet::new();
        let mut pending: Vec<Inst> = vec![root];
        while let Some(pointer) = pending.pop() {
            for &(user, index) in self.uses.of(pointer) {
                self.allowance.take(1).ok_or(Obstacle::Search)?;
                let data = self.body.inst(user);
                match (data.opcode, index) {
                    (Opcode::Load | Opcode::ICmp(_), _) => {}
                    (Opcode::Store, 0) if allowed.contains(&user) => {}
                    (Opcode::Store, 1) | (Opcode::AtomicRmw(_) | Opcode::CmpXchg, 0) => {
                        writes.push(user);
                    }
                    (
                        Opcode::GetElementPtr
                        | Opcode::Cast(CastOp::BitCast)
                        | Opcode::Phi
                        | Opcode::Select,
                        _,
                    ) if self.module.is_pointer(data.ty) => {
                        pending.extend(seen.insert(user).then_some(user));
                    }
                    _ if is_lifetime(self.module, self.body, user) => {}
                    _ if self.only_borrows(user, index) => writes.push(user),
                    _ => return Err(Obstacle::Escape(user)),
                }
            }
        }
        Ok(writes)
    }

    /// Whether `inst` is a call that does not keep its argument `index`.
    fn only_borrows(&self, inst: Inst, index: usize) -> bool {
        let Some(call) = self.body.call(inst).filter(|call| index < call.arguments.len()) else {
            return false;
        };
        let kind = self.module.intrinsic_kind(&call);
        let flags = self.module.argument_flags(&call, index);
        matches!(kind, Some(IntrinsicKind::CopyMemory | IntrinsicKind::SetMemory))
            || kind != Some(IntrinsicKind::Coroutine)
                && flags.intersects(AttrFlags::NO_CAPTURE | AttrFlags::BY_VAL)
                && !may_share_with_task(self.module, &call)
    }
}

/// What the combiners of a module do with the addresses in their two lists.
pub(super) struct Combiners<'m> {
    module: &'m Module,
    /// The offsets of the addresses that each may keep; `None` if it may keep any.
    kept: HashMap<Value, Option<HashSet<u64>>>,
}

impl<'m> Combiners<'m> {
    pub(super) fn new(module: &'m Module) -> Self {
        Self { module, kept: HashMap::new() }
    }

    /// Whether `combiner` may keep, or look at the bits of, the address at `offset` in a list.
    pub(super) fn may_keep(&mut self, combiner: Value, offset: u64) -> bool {
        let kept = self.kept.entry(combiner).or_insert_with(|| kept_offsets(self.module, combiner));
        kept.as_ref().is_none_or(|kept| kept.contains(&offset))
    }
}

fn kept_offsets(module: &Module, combiner: Value) -> Option<HashSet<u64>> {
    let Value::Const(address) = combiner else { return None };
    let func = module.as_function(module.addressed_global(address)?)?;
    let function = module.function(func);
    let takes_two_lists = function.parameters.len() == 2
        && function.parameters.iter().all(|list| module.is_pointer(list.ty));
    let is_known = takes_two_lists && Trust::ExactBodies.believes(module, func);
    let body = function.body().filter(|_| is_known)?;
    let pointers = Pointers::new(module, body);
    let mut kept: HashSet<u64> = HashSet::new();
    for list in [Value::Arg(0), Value::Arg(1)] {
        for (user, _, offset) in pointers.list_reads(list)? {
            let data = body.inst(user);
            let size = module.store_size(data.ty)?;
            let is_entry = size == u64::from(module.index_width(0) / 8) && offset % size == 0;
            (data.opcode == Opcode::Load && is_entry).then_some(())?;
            if !module.is_pointer(data.ty) || pointers.writes(user, &HashSet::new()).is_err() {
                kept.insert(offset);
            }
        }
    }
    Some(kept)
}

impl Pointers<'_> {
    /// Like [`Self::uses_at_offsets`] for a parameter, which a front end may have spilled to a slot.
    fn list_reads(&self, list: Value) -> Option<Vec<(Inst, usize, u64)>> {
        let direct = self.uses_at_offsets(list)?;
        let &[(spill, 0, 0)] = direct.as_slice() else { return Some(direct) };
        if self.body.inst(spill).opcode != Opcode::Store {
            return Some(direct);
        }
        let slot = self.whole_slot(self.body.operands(spill)[1])?;
        let mut reads: Vec<(Inst, usize, u64)> = Vec::new();
        for &(user, _) in self.uses.of(slot).iter().filter(|&&used| used != (spill, 1)) {
            let data = self.body.inst(user);
            (data.opcode == Opcode::Load && self.module.is_pointer(data.ty)).then_some(())?;
            reads.extend(self.uses_at_offsets(Value::Inst(user))?);
        }
        Some(reads)
    }
}
