//! The uses that can make a value's being wrong undefined behaviour, and which of them must execute.
//!
//! One walk over the dominator tree of each function serves all properties. It lists the accesses
//! and calls in order, and notes for each block how many of them come before control may leave: by
//! a return, an exception, a call that may not come back, or a volatile access, which may trap.

use std::ops::Range;

use attributor_core::{Deduced, Facts};
use attributor_ir::{
    AttrFlags, AttrSet, Block, Call, CastOp, Detail, Func, Inst, InstFlags, Module, Opcode, Type,
    Value,
};
use cranelift_entity::SecondaryMap;

use crate::per_function::map_functions;
use crate::semantics::MemoryIntrinsic;
use crate::{Effects, FunctionFacts};

/// What an instruction does with a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UseKind {
    /// It is the address of a load, a store or an atomic update that is not volatile.
    Access,
    /// It is called.
    Callee,
    /// It is the argument with this index.
    Argument(u32),
    /// It decides a branch or a switch.
    Condition,
}

/// A use of a value that is sure to have happened, or to happen, wherever its consequences count.
#[derive(Clone, Copy)]
pub struct CertainUse<'a> {
    pub(super) function: FunctionFacts<'a>,
    pub(super) site: UseSite,
}

impl<'a> CertainUse<'a> {
    /// The module.
    #[inline]
    pub fn module(&self) -> &'a Module {
        self.function.analysis.module()
    }

    /// The function that it is in, with its liveness and values.
    pub fn function(&self) -> FunctionFacts<'a> {
        self.function
    }

    /// The instruction that uses the value.
    pub fn inst(&self) -> Inst {
        self.site.inst
    }

    /// What it does with the value.
    #[inline]
    pub fn kind(&self) -> UseKind {
        self.site.kind
    }

    /// The type of the value.
    #[inline]
    pub fn ty(&self) -> Type {
        self.module().value_type(self.function.func, self.site.value)
    }

    /// The alignment that an access states.
    pub fn alignment(&self) -> Option<u64> {
        let Detail::Access(access) = self.function.body.inst(self.site.inst).detail else {
            return None;
        };
        Some(1 << access.align_log2?)
    }

    /// How many bytes are accessed at the pointer, if that is a constant. The arguments of `memset`,
    /// `memcpy` and `memmove` count.
    pub fn accessed_bytes(&self) -> Option<u64> {
        let (module, body, inst) = (self.module(), self.function.body, self.site.inst);
        match self.site.kind {
            UseKind::Access => {
                let accessed = match body.inst(inst).opcode {
                    Opcode::Load => Value::Inst(inst),
                    Opcode::Store => body.operands(inst)[0],
                    _ => body.operands(inst)[1],
                };
                module.store_size(module.value_type(self.function.func, accessed))
            }
            UseKind::Callee | UseKind::Condition => None,
            UseKind::Argument(index) => {
                let call = body.call(inst)?;
                let [_, _, Value::Const(length), _] = *call.arguments else { return None };
                match (MemoryIntrinsic::of(module, &call)?, index) {
                    (MemoryIntrinsic::Set, 0) | (MemoryIntrinsic::Copy, 0 | 1) => {
                        u64::try_from(module.integer(length)?).ok()
                    }
                    _ => None,
                }
            }
        }
    }

    /// The attributes of an argument: those at the call, and those of the callee's parameter. Without
    /// `noundef`, most of them only make a wrong value poison.
    pub fn attributes(&self) -> impl Iterator<Item = &'a AttrSet> + use<'a> {
        let module = self.module();
        let mut lists = [None, None];
        if let UseKind::Argument(index) = self.site.kind
            && let Some(call) = self.function.body.call(self.site.inst)
        {
            let callee = module.callee(&call).map(|func| module.function(func));
            let parameter = callee.and_then(|callee| callee.parameters.get(index as usize));
            lists = [Some(call.argument_attrs[index as usize]), parameter.map(|it| it.attrs)];
        }
        lists.into_iter().flatten().map(|attrs| module.attrs(attrs))
    }

    /// The flags of all its [attributes](Self::attributes).
    pub fn flags(&self) -> AttrFlags {
        self.attributes().map(AttrSet::flags).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) struct UseSite {
    pub(super) inst: Inst,
    pub(super) value: Value,
    pub(super) kind: UseKind,
}

/// An instruction whose result is another value, or at an offset from it.
#[derive(Clone, Copy)]
pub(super) enum Derivation {
    /// A `getelementptr` or a `bitcast` of a pointer.
    Offset(Inst),
    /// A load of the parameter with this index from its spill slot.
    Reload(Inst, u32),
}

/// The part of [`FunctionUses::sites`] that is in one block.
#[derive(Clone, Copy, Default)]
pub(super) struct BlockUses {
    start: u32,
    /// The end of those before the first place where control may leave.
    certain_end: u32,
    end: u32,
    /// Whether control may leave in this block, or in one that dominates it.
    pub(super) may_leave: bool,
}

impl BlockUses {
    pub(super) fn all(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(super) fn is_certain(self, site: usize) -> bool {
        site < self.certain_end as usize
    }
}

/// The live code of one function, in preorder of its dominator tree.
#[derive(Default)]
pub(super) struct FunctionUses {
    pub(super) sites: Vec<UseSite>,
    pub(super) derivations: Vec<Derivation>,
    pub(super) blocks: SecondaryMap<Block, BlockUses>,
}

impl FunctionUses {
    /// How many sites come no later than the operand with this index of `user`, in `block`.
    pub(super) fn sites_up_to(&self, block: Block, user: Inst, operand: usize) -> usize {
        let range = self.blocks[block].all();
        let is_earlier = |site: &UseSite| match site.kind {
            UseKind::Argument(index) if site.inst == user => index as usize <= operand,
            _ => site.inst <= user,
        };
        range.start + self.sites[range].partition_point(is_earlier)
    }
}

/// The uses in every function whose body callers may learn from.
pub(super) struct MustExecute(Vec<FunctionUses>);

impl Deduced for MustExecute {
    fn deduce(facts: &Facts<'_>) -> Self {
        let effects = Effects::of(facts);
        Self(map_functions(facts.program(), |(), func| match effects.analysis.function(func) {
            Some(function) if effects.is_solved(func) => Walk::run(&effects, function),
            _ => FunctionUses::default(),
        }))
    }
}

impl MustExecute {
    pub(super) fn of(&self, func: Func) -> &FunctionUses {
        &self.0[func.index()]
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

struct Walk<'w> {
    effects: &'w Effects<'w>,
    function: FunctionFacts<'w>,
    spills: SecondaryMap<Inst, Option<Spill>>,
    found: FunctionUses,
}

impl<'w> Walk<'w> {
    fn run(effects: &'w Effects<'w>, function: FunctionFacts<'w>) -> FunctionUses {
        let mut found = FunctionUses::default();
        let Some((body, flow)) = effects.analysis.program().body(function.func) else {
            return found;
        };
        found.blocks.resize(body.block_count());
        let mut walk = Self { effects, function, spills: find_spills(function), found };
        for &block in flow.dominators.preorder() {
            if function.is_block_live(block) {
                walk.visit_block(block, flow.dominators.immediate(block));
            }
        }
        walk.found
    }

    fn visit_block(&mut self, block: Block, dominator: Option<Block>) {
        let start = self.found.sites.len() as u32;
        let mut may_leave = dominator.is_some_and(|above| self.found.blocks[above].may_leave);
        let mut certain_end = start;
        for inst in self.function.live_insts_in(block) {
            self.visit(inst);
            if !may_leave {
                certain_end = self.found.sites.len() as u32;
                may_leave = self.may_leave_at(inst);
            }
        }
        let end = self.found.sites.len() as u32;
        self.found.blocks[block] = BlockUses { start, certain_end, end, may_leave };
    }

    fn may_leave_at(&self, inst: Inst) -> bool {
        let (function, data) = (self.function, self.function.body.inst(inst));
        match data.opcode {
            _ if data.flags.contains(InstFlags::VOLATILE) => true,
            Opcode::Call | Opcode::Invoke if let Some(call) = function.body.call(inst) => {
                !self.effects.always_returns(function.func, &call)
                    || !function.call_may_return(inst)
            }
            Opcode::Br | Opcode::Switch | Opcode::Unreachable => false,
            opcode => opcode.is_terminator() || opcode.is_pad(),
        }
    }

    fn visit(&mut self, inst: Inst) {
        let (module, body) = (self.effects.analysis.module(), self.function.body);
        let data = body.inst(inst);
        let type_of = |value: Value| module.value_type(self.function.func, value);
        match (data.opcode, body.operands(inst)) {
            _ if data.flags.contains(InstFlags::VOLATILE) => {}
            (Opcode::Load, &[Value::Inst(slot)])
                if let Some(spill) = self.spills[slot]
                    && spill.store < inst
                    && type_of(Value::Arg(spill.parameter)) == data.ty =>
            {
                self.found.derivations.push(Derivation::Reload(inst, spill.parameter));
            }
            (Opcode::Load | Opcode::AtomicRmw(_) | Opcode::CmpXchg, &[pointer, ..])
            | (Opcode::Store, &[_, pointer]) => self.add(inst, pointer, UseKind::Access),
            (Opcode::GetElementPtr | Opcode::Cast(CastOp::BitCast), &[base, ..])
                if module.is_pointer(data.ty) && module.is_pointer(type_of(base)) =>
            {
                self.found.derivations.push(Derivation::Offset(inst));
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
        self.add(inst, call.callee, UseKind::Callee);
        for (index, &argument) in (0..).zip(call.arguments) {
            self.add(inst, argument, UseKind::Argument(index));
        }
    }

    /// Constants and allocas are left out: they are most uses, and their definitions say it all.
    #[inline]
    fn add(&mut self, inst: Inst, value: Value, kind: UseKind) {
        let can_teach = match value {
            Value::Inst(defined) => self.function.body.inst(defined).opcode != Opcode::Alloca,
            Value::Arg(_) => true,
            _ => false,
        };
        if can_teach {
            self.found.sites.push(UseSite { inst, value, kind });
        }
    }
}
