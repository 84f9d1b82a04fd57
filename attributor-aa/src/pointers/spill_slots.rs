//! Finds the places in a frame that are only loaded and stored as whole pointers: variables, and the
//! fields of structs whose addresses go nowhere.

use attributor_core::ControlFlow;
use attributor_ir::{
    Block, Body, CastOp, Detail, Func, Inst, InstFlags, Module, Opcode, Type, TypeData, Value,
};
use cranelift_entity::{EntitySet, SecondaryMap};

use super::origin::{Origin, constant_gep_offset};
use crate::semantics::MemoryIntrinsic;

/// Whether `inst` is an ordinary alloca that runs once.
pub(super) fn is_static_alloca(body: &Body, inst: Inst) -> bool {
    let data = body.inst(inst);
    data.opcode == Opcode::Alloca
        && data.block == Block::ENTRY
        && !data.flags.intersects(InstFlags::INALLOCA | InstFlags::SWIFTERROR)
}

/// The bytes of `inst`, if it is such an alloca.
pub(crate) fn static_size(module: &Module, body: &Body, inst: Inst) -> Option<u64> {
    let Detail::Alloca { ty, .. } = body.inst(inst).detail else { return None };
    match *body.operands(inst) {
        _ if !is_static_alloca(body, inst) => None,
        [] => module.store_size(ty),
        [Value::Const(count)] => {
            module.alloc_size(ty)?.checked_mul(module.integer(count)?.try_into().ok()?)
        }
        _ => None,
    }
}

/// The slots of one function, with what is stored in them.
#[derive(Default)]
pub(super) struct SpillSlots {
    /// For an address of a slot, one more than the slot's index in `contents`.
    numbers: SecondaryMap<Inst, u32>,
    contents: Vec<Origin>,
}

impl SpillSlots {
    /// Each slot starts empty. `None` if there is none.
    pub(super) fn find(
        module: &Module,
        func: Func,
        body: &Body,
        flow: &ControlFlow,
    ) -> Option<Self> {
        let may_hold_pointer = |&inst: &Inst| match body.inst(inst).detail {
            Detail::Alloca { ty, .. } if is_static_alloca(body, inst) => {
                use TypeData::{Array, Pointer, Struct};
                matches!(module.structure(ty), Pointer { .. } | Struct { .. } | Array { .. })
            }
            _ => false,
        };
        let mut search = Search {
            module,
            func,
            body,
            places: SecondaryMap::new(),
            twins: SecondaryMap::new(),
            spoiled: EntitySet::new(),
            accesses: Vec::new(),
        };
        let mut is_empty = true;
        for alloca in body.block_insts(Block::ENTRY).filter(may_hold_pointer) {
            search.places.resize(body.inst_count());
            search.places[alloca] = Some((alloca, 0));
            is_empty = false;
        }
        if is_empty {
            return None;
        }
        let blocks = flow.cfg.reverse_postorder().iter();
        blocks.flat_map(|&block| body.block_insts(block)).for_each(|inst| search.locate(inst));
        body.insts().for_each(|inst| search.note_uses(inst));
        Some(search.into_slots()).filter(|slots| !slots.contents.is_empty())
    }

    /// The origin of all that is stored at `pointer`, if that is a slot.
    #[inline]
    pub(super) fn get(&self, pointer: Value) -> Option<Origin> {
        Some(self.contents[self.index(pointer)?])
    }

    pub(super) fn get_mut(&mut self, pointer: Value) -> Option<&mut Origin> {
        self.index(pointer).map(|index| &mut self.contents[index])
    }

    #[inline]
    fn index(&self, pointer: Value) -> Option<usize> {
        let Value::Inst(address) = pointer else { return None };
        (self.numbers[address] as usize).checked_sub(1)
    }
}

/// A load or a store at a known place in an alloca.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Access {
    alloca: Inst,
    offset: i64,
    ty: Type,
    address: Inst,
}

struct Search<'a> {
    module: &'a Module,
    func: Func,
    body: &'a Body,
    /// The alloca that a pointer is into, and its offset.
    places: SecondaryMap<Inst, Option<(Inst, i64)>>,
    /// An alloca that shares its slots with this one, because one is copied to the other.
    twins: SecondaryMap<Inst, Option<Inst>>,
    /// The allocas with a use that is not understood.
    spoiled: EntitySet<Inst>,
    accesses: Vec<Access>,
}

impl Search<'_> {
    /// A longer chain of copies is not followed.
    const MAX_TWINS: usize = 8;

    fn place(&self, pointer: Value) -> Option<(Inst, i64)> {
        let Value::Inst(inst) = pointer else { return None };
        self.places[inst]
    }

    #[inline]
    fn locate(&mut self, inst: Inst) {
        let data = self.body.inst(inst);
        if !matches!(data.opcode, Opcode::GetElementPtr | Opcode::Cast(CastOp::BitCast)) {
            return;
        }
        let Some((&base, indices)) = self.body.operands(inst).split_first() else { return };
        let Some((alloca, offset)) = self.place(base) else { return };
        let step: Option<i64> = match data.detail {
            Detail::Indexed(source) => constant_gep_offset(self.module, source, indices),
            _ => Some(0),
        };
        let offset = step.and_then(|step| step.checked_add(offset));
        if let Some(offset) = offset.filter(|it| (0..Origin::OFFSET_LIMIT.into()).contains(it))
            && self.module.is_pointer(data.ty)
        {
            self.places[inst] = Some((alloca, offset));
        }
    }

    #[inline]
    fn note_uses(&mut self, inst: Inst) {
        let (data, operands) = (self.body.inst(inst), self.body.operands(inst));
        for (position, &operand) in operands.iter().enumerate() {
            let (Value::Inst(address), Some((alloca, offset))) = (operand, self.place(operand))
            else {
                continue;
            };
            let accessed: Option<Type> = match (data.opcode, position) {
                (Opcode::Load, 0) => Some(data.ty),
                (Opcode::Store, 1) => Some(self.module.value_type(self.func, operands[0])),
                _ => None,
            };
            match accessed {
                Some(ty) if data.is_simple_access() => {
                    self.accesses.push(Access { alloca, offset, ty, address });
                }
                _ if self.places[inst].is_some() || self.is_harmless_call(inst) => {}
                _ => _ = self.spoiled.insert(alloca),
            }
        }
    }

    /// Whether `inst` is a lifetime marker, or copies the whole of one alloca to another.
    fn is_harmless_call(&mut self, inst: Inst) -> bool {
        let Some(call) = self.body.call(inst) else { return false };
        match (MemoryIntrinsic::of(self.module, &call), call.arguments) {
            (Some(MemoryIntrinsic::Lifetime), _) => true,
            (Some(MemoryIntrinsic::Copy), &[target, source, ..])
                if let (Some((target, 0)), Some((source, 0))) =
                    (self.place(target), self.place(source))
                    && self.twins(target).count() + self.twins(source).count()
                        <= Self::MAX_TWINS =>
            {
                let (target, source) = (self.leader(target), self.leader(source));
                if target != source {
                    self.twins[target] = Some(source);
                }
                true
            }
            _ => false,
        }
    }

    fn twins(&self, alloca: Inst) -> impl Iterator<Item = Inst> {
        std::iter::successors(Some(alloca), |&it| self.twins[it])
    }

    fn leader(&self, alloca: Inst) -> Inst {
        self.twins(alloca).last().unwrap_or(alloca)
    }

    fn into_slots(mut self) -> SpillSlots {
        let mut spoiled: EntitySet<Inst> = EntitySet::new();
        spoiled.extend(self.spoiled.iter().map(|it| self.leader(it)));
        let mut accesses: Vec<Access> = std::mem::take(&mut self.accesses);
        accesses.iter_mut().for_each(|access| access.alloca = self.leader(access.alloca));
        accesses.retain(|access| !spoiled.contains(access.alloca));
        accesses.sort_unstable();
        let end_of = |access: &Access| match self.module.store_size(access.ty) {
            Some(size) => access.offset.saturating_add_unsigned(size),
            None => i64::MAX,
        };
        let mut slots = SpillSlots::default();
        for mut rest in accesses.chunk_by(|a, b| a.alloca == b.alloca) {
            while let Some(first) = rest.first() {
                let mut end: i64 = end_of(first).max(first.offset + 1);
                let overlaps = |access: &&Access| {
                    let overlaps: bool = access.offset < end;
                    end = end.max(end_of(access));
                    overlaps
                };
                let (group, later) = rest.split_at(rest.iter().take_while(overlaps).count());
                if self.module.is_pointer(first.ty)
                    && group.iter().all(|it| (it.offset, it.ty) == (first.offset, first.ty))
                {
                    slots.contents.push(Origin::default());
                    let number = slots.contents.len() as u32;
                    group.iter().for_each(|access| slots.numbers[access.address] = number);
                }
                rest = later;
            }
        }
        slots
    }
}
