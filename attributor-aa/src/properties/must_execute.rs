//! The uses that can make a value's being wrong undefined behaviour, and which of them must execute.
//!
//! One walk over the dominator tree of each function serves all properties. It lists the accesses
//! and calls in order, and notes for each block how many of them come before control may leave: by
//! a return, an exception, a call that may not come back, or a volatile access, which may trap.

use std::ops::Range;

use attributor_core::{Deduced, Facts};
use attributor_ir::{
    AttrFlags, AttrSet, Attrs, Block, Call, CastOp, ControlFlow, Detail, Func, Inst, InstFlags,
    Module, Opcode, Type, Value,
};
use cranelift_entity::SecondaryMap;

use crate::effects::followed_callee;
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
    pub(super) site: &'a UseSite,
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
        self.site.ty
    }

    /// The alignment that an access states.
    #[inline]
    pub fn alignment(&self) -> Option<u64> {
        let Detail::Access(access) = self.function.body.inst(self.site.inst).detail else {
            return None;
        };
        Some(1 << access.align_log2?)
    }

    /// How many bytes are accessed at the pointer, if that is a constant. The arguments of `memset`,
    /// `memcpy` and `memmove` count.
    #[inline]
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
            UseKind::Argument(_) if self.site.receiver.is_some() => None,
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
    #[inline]
    pub fn attributes(&self) -> impl Iterator<Item = &'a AttrSet> + use<'a> {
        let module: &Module = self.module();
        let count: usize = if let UseKind::Argument(_) = self.site.kind { 2 } else { 0 };
        self.site.attrs[..count].iter().map(|&attrs| module.attrs(attrs))
    }

    /// The flags of all its [attributes](Self::attributes).
    #[inline]
    pub fn flags(&self) -> AttrFlags {
        self.attributes().fold(AttrFlags::empty(), |all, attrs| all | attrs.flags())
    }
}

/// A use, with all that every property would otherwise look up.
#[derive(Clone, Copy)]
pub(super) struct UseSite {
    pub(super) inst: Inst,
    pub(super) block: Block,
    pub(super) value: Value,
    pub(super) ty: Type,
    pub(super) kind: UseKind,
    /// For an argument: its attributes at the call, and those of the callee's parameter.
    attrs: [Attrs; 2],
    /// For an argument: the function whose body gets this very value.
    pub(super) receiver: Option<Func>,
}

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
        Some(if number % 2 == 0 { Self::Offset(number / 2) } else { Self::Reload(number / 2) })
    }
}

/// The part of [`FunctionUses::sites`] that is in one block.
#[derive(Clone, Copy, Default)]
pub(super) struct BlockUses {
    start: u32,
    /// The end of those before the first place where control may leave.
    certain_end: u32,
    end: u32,
    /// Its number among the *early* blocks, which control cannot leave a dominator of.
    early_number: u32,
    /// Whether control may leave in this block, or in one that dominates it.
    may_leave: bool,
}

impl BlockUses {
    pub(super) fn all(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(super) fn early_number(self) -> usize {
        self.early_number as usize
    }

    /// The early number of the block, if `site` comes before control may leave.
    pub(super) fn early_number_of(self, site: usize) -> Option<usize> {
        (site < self.certain_end as usize).then_some(self.early_number())
    }
}

/// The live code of one function, in preorder of its dominator tree.
#[derive(Default)]
pub(super) struct FunctionUses {
    pub(super) sites: Box<[UseSite]>,
    /// The `getelementptr`s and `bitcast`s of pointers.
    pub(super) offsets: Box<[Inst]>,
    /// By instruction: a packed [`Derivation`]. It is empty if there is none.
    derivations: Box<[u32]>,
    /// By block.
    blocks: Box<[BlockUses]>,
    pub(super) early_count: usize,
    /// The early blocks that control cannot leave, in postorder. All their successors are early.
    pub(super) passed_through: Box<[Block]>,
}

impl FunctionUses {
    #[inline]
    pub(super) fn in_block(&self, block: Block) -> BlockUses {
        self.blocks.get(block.index()).copied().unwrap_or_default()
    }

    #[inline]
    pub(super) fn derivation(&self, value: Value) -> Option<Derivation> {
        let Value::Inst(inst) = value else { return None };
        Derivation::unpack(*self.derivations.get(inst.index())?)
    }

    /// How many sites come no later than the operand with this index of `user`, in `block`.
    pub(super) fn sites_up_to(&self, block: Block, user: Inst, operand: usize) -> usize {
        let range = self.in_block(block).all();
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
        Self(map_functions(facts.program(), |buffers, func| {
            match effects.analysis.function(func) {
                Some(function) if effects.is_solved(func) => Walk::run(&effects, function, buffers),
                _ => FunctionUses::default(),
            }
        }))
    }
}

impl MustExecute {
    #[inline]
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

/// The lists that grow during a walk. They serve one function after another.
#[derive(Default)]
struct Buffers {
    sites: Vec<UseSite>,
    offsets: Vec<Inst>,
}

struct Walk<'w> {
    effects: &'w Effects<'w>,
    function: FunctionFacts<'w>,
    spills: SecondaryMap<Inst, Option<Spill>>,
    lists: &'w mut Buffers,
    found: FunctionUses,
}

impl<'w> Walk<'w> {
    fn run(
        effects: &'w Effects<'w>,
        function: FunctionFacts<'w>,
        lists: &'w mut Buffers,
    ) -> FunctionUses {
        let flow: &ControlFlow = function.body.control_flow();
        let blocks = vec![BlockUses::default(); function.body.block_count()].into();
        let found = FunctionUses { blocks, ..FunctionUses::default() };
        lists.sites.clear();
        lists.offsets.clear();
        let mut walk = Self { effects, function, spills: find_spills(function), lists, found };
        for &block in flow.dominators.preorder() {
            if function.is_block_live(block) {
                walk.visit_block(block, flow.dominators.immediate(block));
            }
        }
        let Self { lists, found, .. } = walk;
        let is_passed =
            |&block: &Block| function.is_block_live(block) && !found.in_block(block).may_leave;
        FunctionUses {
            sites: lists.sites[..].into(),
            offsets: lists.offsets[..].into(),
            passed_through: (flow.cfg.reverse_postorder().iter().rev().copied())
                .filter(is_passed)
                .collect(),
            ..found
        }
    }

    fn visit_block(&mut self, block: Block, dominator: Option<Block>) {
        let start = self.lists.sites.len() as u32;
        let mut may_leave = dominator.is_some_and(|above| self.found.in_block(above).may_leave);
        let early_number = self.found.early_count as u32;
        self.found.early_count += usize::from(!may_leave);
        let mut certain_end = start;
        for inst in self.function.live_insts_in(block) {
            self.visit(inst);
            if !may_leave {
                certain_end = self.lists.sites.len() as u32;
                may_leave = self.may_leave_at(inst);
            }
        }
        let end = self.lists.sites.len() as u32;
        self.found.blocks[block.index()] =
            BlockUses { start, certain_end, end, early_number, may_leave };
    }

    fn derive(&mut self, inst: Inst, derivation: Derivation) {
        if self.found.derivations.is_empty() {
            self.found.derivations = vec![0; self.function.body.inst_count()].into();
        }
        self.found.derivations[inst.index()] = derivation.pack();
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
                self.derive(inst, Derivation::Reload(spill.parameter));
            }
            (Opcode::Load | Opcode::AtomicRmw(_) | Opcode::CmpXchg, &[pointer, ..])
            | (Opcode::Store, &[_, pointer]) => _ = self.add(inst, pointer, UseKind::Access),
            (Opcode::GetElementPtr | Opcode::Cast(CastOp::BitCast), &[base, ..])
                if module.is_pointer(data.ty) && module.is_pointer(type_of(base)) =>
            {
                self.derive(inst, Derivation::Offset(self.lists.offsets.len() as u32));
                self.lists.offsets.push(inst);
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
            let func: Func = self.function.func;
            let Some(site) = self.add(inst, argument, UseKind::Argument(index)) else { continue };
            site.attrs =
                [at_call, parameters.get(index as usize).map_or(Attrs::NONE, |it| it.attrs)];
            if !site.attrs.iter().any(|&it| module.attrs(it).has(AttrFlags::PASSED_BY_COPY)) {
                let callee = followed.get_or_insert_with(|| followed_callee(analysis, func, call));
                site.receiver = *callee;
            }
        }
    }

    /// Constants and allocas are left out: they are most uses, and their definitions say it all.
    #[inline]
    fn add(&mut self, inst: Inst, value: Value, kind: UseKind) -> Option<&mut UseSite> {
        let FunctionFacts { analysis, func, body, .. } = self.function;
        let ty: Type = match value {
            Value::Inst(defined) if body.inst(defined).opcode != Opcode::Alloca => {
                body.inst(defined).ty
            }
            Value::Arg(_) => analysis.module().value_type(func, value),
            _ => return None,
        };
        let (block, attrs) = (body.inst(inst).block, [Attrs::NONE; 2]);
        self.lists.sites.push(UseSite { inst, block, value, ty, kind, attrs, receiver: None });
        self.lists.sites.last_mut()
    }
}
