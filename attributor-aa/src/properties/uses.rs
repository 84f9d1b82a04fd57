//! The uses that can make a value's being wrong undefined behaviour.
//!
//! One walk over the dominator tree of a function lists its accesses and calls for all properties.

use std::ops::Range;

use attributor_ir::{
    AttrFlags, Attrs, Block, Call, CastOp, Func, Inst, InstFlags, Opcode, Type, Value,
};
use cranelift_entity::SecondaryMap;

use super::certain_use::{UseKind, UseSite};
use crate::FunctionFacts;
use crate::effects::followed_callee;

/// How the result of an instruction follows from another value.
#[derive(Clone, Copy)]
pub(super) enum Derivation {
    /// It is the entry of [`FunctionUses::offsets`] with this index.
    Offset(u32),
    /// It is loaded from the spill slot of the parameter with this index.
    Reload(u32),
}

impl Derivation {
    /// Any number but 0, which stands for no derivation.
    fn pack(self) -> u32 {
        match self {
            Self::Offset(index) => 2 * index + 1,
            Self::Reload(parameter) => 2 * parameter + 2,
        }
    }

    #[inline]
    fn unpack(packed: u32) -> Option<Self> {
        let number: u32 = packed.checked_sub(1)?;
        Some(if number.is_multiple_of(2) {
            Self::Offset(number / 2)
        } else {
            Self::Reload(number / 2)
        })
    }
}

/// The pointers whose uses are listed, by what they are an offset from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Parameters,
    /// All but the instructions that only ever serve as addresses.
    Passed,
    All,
}

/// The live code of one function, or a part of it, in preorder of its dominator tree.
#[derive(Default)]
pub(super) struct FunctionUses {
    pub(super) sites: Vec<UseSite>,
    /// The `getelementptr`s and `bitcast`s of pointers.
    pub(super) offsets: Vec<Inst>,
    /// By instruction: a packed [`Derivation`]. It is empty if there is none.
    derivations: Vec<u32>,
    /// By block: its part of `sites`.
    blocks: Vec<Range<u32>>,
}

impl FunctionUses {
    /// Those of a function whose uses do not count.
    pub(super) const NONE: &Self = &Self {
        sites: Vec::new(),
        offsets: Vec::new(),
        derivations: Vec::new(),
        blocks: Vec::new(),
    };

    /// Makes these the uses in all of `function`. `ranks` orders the functions by index, callees first.
    pub(super) fn read(&mut self, function: FunctionFacts<'_>, ranks: &[u32], extent: Extent) {
        let mut walk = Walk::new(function, ranks, extent, self);
        walk.found.blocks.resize(function.body.block_count(), 0..0);
        for &block in function.body.control_flow().dominators.preorder() {
            let start = walk.found.sites.len() as u32;
            function.live_insts_in(block).for_each(|inst| walk.visit(inst));
            walk.found.blocks[block.index()] = start..walk.found.sites.len() as u32;
        }
    }

    #[inline]
    pub(super) fn derivation(&self, value: Value) -> Option<Derivation> {
        let Value::Inst(inst) = value else { return None };
        Derivation::unpack(*self.derivations.get(inst.index())?)
    }

    /// How many sites come no later than the end of `block`.
    pub(super) fn sites_through(&self, block: Block) -> usize {
        self.blocks[block.index()].end as usize
    }

    /// How many sites come no later than the operand with this index of `user`, in `block`.
    pub(super) fn sites_up_to(&self, block: Block, user: Inst, operand: usize) -> usize {
        let start = self.blocks[block.index()].start as usize;
        let is_earlier = |site: &UseSite| match site.kind {
            UseKind::Argument(index) if site.inst == user => index as usize <= operand,
            _ => site.inst <= user,
        };
        start + self.sites[start..self.sites_through(block)].partition_point(is_earlier)
    }
}

/// A parameter that a store in the entry block puts into a slot, which is otherwise only loaded.
#[derive(Clone, Copy)]
struct Spill {
    parameter: u32,
    store: Inst,
}

/// The spill of each slot that has one.
fn find_spills(function: FunctionFacts<'_>) -> SecondaryMap<Inst, Option<Spill>> {
    let body = function.body;
    let origins = &function.analysis.results.pointers.of(function.func).origins;
    let mut spills: SecondaryMap<Inst, Option<Spill>> = SecondaryMap::new();
    for store in body.block_insts(Block::ENTRY) {
        if body.inst(store).opcode == Opcode::Store
            && let &[Value::Arg(parameter), Value::Inst(slot)] = body.operands(store)
            && body.inst(slot).opcode == Opcode::Alloca
            && origins.spilled_in(Value::Inst(slot)).is_some()
        {
            spills[slot] = Some(Spill { parameter, store });
        }
    }
    if spills.is_empty() {
        return spills;
    }
    for user in body.insts().filter(|&inst| body.inst(inst).opcode != Opcode::Load) {
        for &operand in body.operands(user) {
            if let Value::Inst(slot) = operand
                && spills[slot].is_some_and(|spill| spill.store != user)
            {
                spills[slot] = None;
            }
        }
    }
    spills
}

/// Lists the uses of the instructions that it is shown, each after those that dominate it.
pub(super) struct Walk<'w> {
    function: FunctionFacts<'w>,
    ranks: &'w [u32],
    extent: Extent,
    spills: SecondaryMap<Inst, Option<Spill>>,
    found: &'w mut FunctionUses,
}

impl<'w> Walk<'w> {
    /// Empties `found`, and keeps its memory.
    pub(super) fn new(
        function: FunctionFacts<'w>,
        ranks: &'w [u32],
        extent: Extent,
        found: &'w mut FunctionUses,
    ) -> Self {
        found.sites.clear();
        found.offsets.clear();
        found.derivations.clear();
        found.blocks.clear();
        Self { function, ranks, extent, spills: find_spills(function), found }
    }

    /// Whether the uses of `value` and of offsets from it are to be listed.
    #[inline]
    fn is_wanted(&self, value: Value) -> bool {
        match (value, self.extent) {
            (Value::Arg(_), _) | (_, Extent::All) | (Value::Const(_), Extent::Passed) => true,
            (Value::Inst(inst), Extent::Passed)
                if self.function.graph.use_counts.as_value(inst) > 0 =>
            {
                true
            }
            _ => self.found.derivation(value).is_some(),
        }
    }

    #[inline]
    fn derive(&mut self, inst: Inst, derivation: Derivation) {
        if self.found.derivations.is_empty() {
            self.found.derivations.resize(self.function.body.inst_count(), 0);
        }
        self.found.derivations[inst.index()] = derivation.pack();
    }

    #[inline]
    pub(super) fn visit(&mut self, inst: Inst) {
        let (module, body) = (self.function.analysis.module(), self.function.body);
        let data = body.inst(inst);
        let type_of = |value: Value| module.value_type(self.function.func, value);
        match (data.opcode, body.operands(inst)) {
            _ if data.flags.contains(InstFlags::VOLATILE) => {}
            (Opcode::Load, &[Value::Inst(slot)])
                if let Some(spill) = self.spills[slot]
                    && spill.store < inst
                    && type_of(Value::Arg(spill.parameter)) == data.ty =>
            {
                self.derive(inst, Derivation::Reload(spill.parameter));
            }
            (Opcode::Load | Opcode::AtomicRmw(_) | Opcode::CmpXchg, &[pointer, ..])
            | (Opcode::Store, &[_, pointer]) => _ = self.add(inst, pointer, UseKind::Access),
            (Opcode::GetElementPtr | Opcode::Cast(CastOp::BitCast), &[base, ..])
                if self.is_wanted(base)
                    && module.is_pointer(data.ty)
                    && module.is_pointer(type_of(base)) =>
            {
                self.derive(inst, Derivation::Offset(self.found.offsets.len() as u32));
                self.found.offsets.push(inst);
            }
            (Opcode::Call | Opcode::Invoke, _) if let Some(call) = body.call(inst) => {
                self.visit_call(inst, &call);
            }
            // Nothing is asked about the many conditions that are computed.
            (Opcode::Br | Opcode::Switch, &[tested @ Value::Arg(_), ..]) => {
                self.add(inst, tested, UseKind::Condition);
            }
            _ => {}
        }
    }

    fn visit_call(&mut self, inst: Inst, call: &Call<'_>) {
        let (analysis, module) = (self.function.analysis, self.function.analysis.module());
        self.add(inst, call.callee, UseKind::Callee);
        let parameters = module.callee(call).map_or(&[][..], |it| &module.function(it).parameters);
        let mut followed: Option<Option<Func>> = None;
        for (index, (&argument, &at_call)) in
            (0..).zip(call.arguments.iter().zip(call.argument_attrs))
        {
            let (func, ranks) = (self.function.func, self.ranks);
            let Some(site) = self.add(inst, argument, UseKind::Argument(index)) else { continue };
            site.attrs =
                [at_call, parameters.get(index as usize).map_or(Attrs::NONE, |it| it.attrs)];
            if !site.attrs.iter().any(|&it| module.attrs(it).has(AttrFlags::PASSED_BY_COPY)) {
                let callee = followed.get_or_insert_with(|| {
                    followed_callee(analysis, func, call)
                        .filter(|it| ranks[it.index()] < ranks[func.index()])
                });
                site.receiver = *callee;
            }
        }
    }

    /// Constants and allocas are left out: they are most uses, and their definitions say it all.
    #[inline]
    fn add(&mut self, inst: Inst, value: Value, kind: UseKind) -> Option<&mut UseSite> {
        let FunctionFacts { analysis, func, body, .. } = self.function;
        let ty: Type = match value {
            _ if !self.is_wanted(value) => return None,
            Value::Inst(defined) if body.inst(defined).opcode != Opcode::Alloca => {
                body.inst(defined).ty
            }
            Value::Arg(_) => analysis.module().value_type(func, value),
            _ => return None,
        };
        let (block, attrs) = (body.inst(inst).block, [Attrs::NONE; 2]);
        self.found.sites.push(UseSite { inst, block, value, ty, kind, attrs, receiver: None });
        self.found.sites.last_mut()
    }
}
