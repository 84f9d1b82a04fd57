//! Summarises the live instructions of one function: their memory effects, hazards and calls.

use attributor_core::Bounded;
use attributor_ir::{
    AttrFlags, Block, Body, Call, Detail, Func, Inst, InstData, InstFlags, MemoryEffects, Module,
    Opcode, Ordering, Type, TypeData, Value,
};
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::loops;
use crate::FunctionFacts;
use crate::fact::Values;
use crate::graph::Op;
use crate::pointers::{FunctionPointers, Origin, Sources, UseKind};
use crate::semantics::{Behaviour, Hazards, MemoryIntrinsic, PointerUse, parameter_bit};
use crate::summary::{ADDRESSABLE, CallBounds, PassedPointer, Summary};

/// The calls that are taken to do less than the value analysis allows.
#[derive(Clone, Copy)]
pub(super) struct Assumptions<'a> {
    pub(super) is_harmless: &'a dyn Fn(Inst) -> bool,
    pub(super) never_unwinds: &'a dyn Fn(Func) -> bool,
}

/// What the live code of a function does, apart from what its followed callees add.
pub(super) fn summarise(facts: FunctionFacts<'_>, assumptions: Option<Assumptions<'_>>) -> Summary {
    let inst_count: usize = facts.body.inst_count();
    // Not an `EntitySet`, whose insertions cost several times as much.
    let mut unmarked: SecondaryMap<Inst, bool> = SecondaryMap::new();
    unmarked.resize(inst_count);
    let mut scanner = Scanner {
        module: facts.analysis.module(),
        facts,
        pointers: facts.analysis.results.pointers.of(facts.func),
        assumptions,
        summary: Summary::new(
            Behaviour::best(),
            loops::termination(facts),
            facts.graph.calls.len(),
        ),
        folded_parameters: 0,
        used: unmarked.clone(),
        counted: unmarked,
        calls: Vec::with_capacity(facts.graph.calls.len()),
    };
    scanner.visit_parameters();
    match assumptions {
        None => facts.live_insts().for_each(|inst| scanner.visit(inst)),
        Some(_) => scanner.visit_reached_blocks(),
    }
    for inst in std::mem::take(&mut scanner.calls) {
        scanner.visit_call(inst);
    }
    scanner.add_pointer_uses();
    scanner.summary
}

struct Scanner<'s> {
    module: &'s Module,
    facts: FunctionFacts<'s>,
    pointers: &'s FunctionPointers,
    assumptions: Option<Assumptions<'s>>,
    summary: Summary,
    /// The parameters that are always one global, whose name may take their place.
    folded_parameters: u32,
    /// The instructions whose results a live one uses.
    used: SecondaryMap<Inst, bool>,
    /// The instructions whose uses of pointers count.
    counted: SecondaryMap<Inst, bool>,
    /// The live calls, which wait until it is known whether their results are used.
    calls: Vec<Inst>,
}

impl Scanner<'_> {
    fn visit_parameters(&mut self) {
        let function = self.module.function(self.facts.func);
        if function.variadic {
            // The extra arguments come back out of memory, so they have escaped.
            let first_extra = parameter_bit(function.parameters.len() as u32);
            self.summary.own.add_uses(!(first_extra - 1), PointerUse::all());
        }
        // The callee destroys these arguments, whatever its instructions do.
        let consumed = AttrFlags::IN_ALLOCA | AttrFlags::PREALLOCATED;
        for (index, parameter) in (0..).zip(&function.parameters) {
            if self.module.attrs(parameter.attrs).has(consumed) {
                self.summary.own.memory |= MemoryEffects::ARGUMENT;
                self.summary.own.add_uses(parameter_bit(index), PointerUse::all());
            }
            let fact = self.facts.fact(self.facts.node(Value::Arg(index)));
            if matches!(fact.values, Values::Address(_)) {
                self.folded_parameters |= parameter_bit(index);
            }
        }
    }

    /// Visits the live code except the landing pads that the assumptions rule out.
    fn visit_reached_blocks(&mut self) {
        let facts: FunctionFacts<'_> = self.facts;
        let body: &Body = facts.body;
        let mut reached: EntitySet<Block> = EntitySet::with_capacity(body.block_count());
        let mut pending = vec![Block::ENTRY];
        while let Some(block) = pending.pop() {
            facts.live_insts_in(block).for_each(|inst| self.visit(inst));
            for (index, &next) in body.successors(block).iter().enumerate() {
                if facts.is_edge_live(block, index)
                    && !(index == 1 && self.skips_landing_pad(body.terminator(block), next))
                    && reached.insert(next)
                {
                    pending.push(next);
                }
            }
        }
    }

    fn origin(&self, pointer: Value) -> Origin {
        self.pointers.origins.of(&self.facts.analysis.results.pointers.constants, pointer)
    }

    fn type_of(&self, value: Value) -> Type {
        self.module.value_type(self.facts.func, value)
    }

    /// What an access through a pointer of this origin may be, as callers see it.
    fn memory_at(&self, origin: Origin) -> MemoryEffects {
        let mut memory = MemoryEffects::empty();
        if origin.sources.contains(Sources::UNKNOWN) {
            return ADDRESSABLE;
        }
        if origin.arguments != 0 {
            memory |= MemoryEffects::ARGUMENT;
        }
        if origin.sources.intersects(Sources::GLOBAL | Sources::NULL)
            || origin.arguments & self.folded_parameters != 0
        {
            memory |= MemoryEffects::OTHER;
        }
        if origin.sources.contains(Sources::CONSTANT) {
            memory |= MemoryEffects::WRITE_OTHER;
        }
        memory
    }

    /// Records what an access through `pointer` does to memory.
    #[inline]
    fn access(&mut self, pointer: Value, uses: PointerUse) {
        let origin: Origin = self.origin(pointer);
        if !origin.is_in_frame() {
            self.summary.own.memory |= uses.accesses() & self.memory_at(origin);
        }
    }

    /// As [`Self::access`], for `uses` that the function's list of uses does not stand for.
    fn access_and_use(&mut self, pointer: Value, uses: PointerUse) {
        self.access(pointer, uses);
        self.summary.own.add_uses(self.origin(pointer).arguments, uses);
    }

    /// Adds what the counted instructions do with the parameters, except passing them to callees.
    fn add_pointer_uses(&mut self) {
        for found in &self.pointers.uses {
            if found.origin.arguments != 0
                && !matches!(found.kind, UseKind::Argument { .. } | UseKind::Lifetime)
                && self.counted[found.inst]
            {
                self.summary.own.add_uses(found.origin.arguments, found.effect);
            }
        }
    }

    fn do_anything(&mut self, inst: Inst) {
        self.summary.own.memory = MemoryEffects::all();
        self.summary.own.hazards |= Hazards::all() - Hazards::UNWINDS;
        for &operand in self.facts.body.operands(inst) {
            if self.module.is_pointer(self.type_of(operand)) {
                self.access_and_use(operand, PointerUse::all());
            }
        }
    }

    fn visit(&mut self, inst: Inst) {
        let data: &InstData = self.facts.body.inst(inst);
        let operands: &[Value] = self.facts.body.operands(inst);
        for &operand in operands {
            if let Value::Inst(used) = operand {
                self.used[used] = true;
            }
        }
        if data.opcode == Opcode::Resume || data.flags.contains(InstFlags::UNWINDS_TO_CALLER) {
            self.summary.own.hazards |= Hazards::UNWINDS;
        }
        match (data.opcode, operands) {
            (Opcode::Call | Opcode::Invoke, _) => return self.calls.push(inst),
            (Opcode::Load, &[pointer]) => self.visit_access(inst, pointer, PointerUse::READ),
            (Opcode::Store, &[_, pointer]) => self.visit_access(inst, pointer, PointerUse::WRITE),
            (Opcode::AtomicRmw(_) | Opcode::CmpXchg, &[pointer, ..]) => {
                self.visit_access(inst, pointer, PointerUse::ACCESS);
            }
            (Opcode::Fence, _) => self.synchronise(),
            (Opcode::VaArg, &[list]) => {
                self.summary.own.memory |= ADDRESSABLE;
                self.access(list, PointerUse::ACCESS);
            }
            (Opcode::Alloca | Opcode::LandingPad, _) => {}
            (Opcode::Br | Opcode::Switch | Opcode::IndirectBr, _) => {}
            (Opcode::Ret | Opcode::Resume | Opcode::Unreachable, _) => {}
            (opcode, _) if opcode.is_computation() => {}
            // `callbr`, and funclets, which the personality routine runs.
            _ => self.do_anything(inst),
        }
        self.counted[inst] = true;
    }

    /// An ordering makes other threads' accesses to any memory part of this function's effect.
    fn synchronise(&mut self) {
        self.summary.own.memory = MemoryEffects::all();
        self.summary.own.hazards |= Hazards::SYNCHRONISES | Hazards::INTERACTS;
    }

    fn visit_access(&mut self, inst: Inst, pointer: Value, uses: PointerUse) {
        let data: &InstData = self.facts.body.inst(inst);
        let Detail::Access(access) = data.detail else { return self.do_anything(inst) };
        self.access(pointer, uses);
        if data.flags.contains(InstFlags::VOLATILE) {
            // LangRef, "Volatile Memory Accesses": it may trap, and may both read and write.
            self.summary.own.memory |= MemoryEffects::INACCESSIBLE;
            self.summary.own.hazards |=
                Hazards::SYNCHRONISES | Hazards::INTERACTS | Hazards::DIVERGES;
            self.access(pointer, PointerUse::ACCESS);
        }
        for ordering in [access.ordering, access.failure_ordering].into_iter().flatten() {
            self.summary.own.hazards |= Hazards::INTERACTS;
            if ordering == Ordering::Unordered {
                continue;
            }
            // Two ordered loads may not be merged, which `memory(read)` or `readonly` would allow.
            self.access_and_use(pointer, PointerUse::ACCESS);
            if ordering != Ordering::Monotonic {
                self.synchronise();
            }
        }
    }

    fn followed_callee(&self, call: &Call<'_>) -> Option<Func> {
        super::followed_callee(self.facts.analysis, self.facts.func, call)
    }

    /// Whether the assumptions rule out the way from `terminator` to the landing pad in `target`.
    fn skips_landing_pad(&self, terminator: Inst, target: Block) -> bool {
        let body = self.facts.body;
        let is_landing_pad = |inst: Inst| body.inst(inst).opcode == Opcode::LandingPad;
        body.call(terminator).zip(self.assumptions).is_some_and(|(call, assumptions)| {
            ((assumptions.is_harmless)(terminator)
                || self.followed_callee(&call).is_some_and(assumptions.never_unwinds))
                && body.block_insts(target).any(is_landing_pad)
        })
    }

    /// Whether every exception from the call `inst` stops at its pad.
    fn is_caught(&self, inst: Inst) -> bool {
        let graph = self.facts.graph;
        self.facts.body.inst(inst).opcode == Opcode::Invoke
            && self.facts.graph.call_node(inst).is_some_and(|node| {
                matches!(graph.node(node).op, Op::Call(index) if !graph.calls[index as usize].unwinds_past())
            })
    }

    /// Whether `call` is a lifetime marker for this frame, as most calls in front-end IR are.
    fn marks_own_slot(&self, call: &Call<'_>) -> bool {
        matches!(*call.arguments, [pointer] | [Value::Const(_), pointer] if self.origin(pointer).is_in_frame())
            && call.bundles.is_empty()
            && MemoryIntrinsic::of(self.module, call) == Some(MemoryIntrinsic::Lifetime)
    }

    fn visit_call(&mut self, inst: Inst) {
        let Some(call) = self.facts.body.call(inst) else { return self.do_anything(inst) };
        if self.assumptions.is_some_and(|assumptions| (assumptions.is_harmless)(inst))
            || self.marks_own_slot(&call)
        {
            return;
        }
        let mut allowed = Behaviour::declared_by_call(self.module, &call);
        let mut is_caught: bool = false;
        if allowed.hazards.contains(Hazards::UNWINDS) {
            allowed.hazards.set(Hazards::UNWINDS, self.facts.call_may_unwind(inst));
            is_caught = self.is_caught(inst);
        }
        // A forced tail call hands on the extra arguments without naming them.
        if self.facts.body.inst(inst).flags.contains(InstFlags::MUSTTAIL)
            && self.module.function(self.facts.func).variadic
        {
            self.summary.own.memory |= ADDRESSABLE;
        }
        // The bundles of an assumption only state facts about their pointers.
        if allowed != Behaviour::best() {
            self.counted[inst] = true;
        }
        let mut passed: SmallVec<[PassedPointer; 8]> = SmallVec::new();
        for index in 0..call.arguments.len() {
            passed.extend(self.pass(&call, index));
        }
        let bounds = CallBounds { allowed, is_caught, is_result_used: self.used[inst] };
        self.summary.add_call(self.followed_callee(&call), bounds, &passed);
    }

    /// The argument `index`, if it is a pointer whose use by the callee matters to this function's
    /// callers. Records what the call instruction itself does with it.
    fn pass(&mut self, call: &Call<'_>, index: usize) -> Option<PassedPointer> {
        let argument: Value = call.arguments[index];
        let ty: Type = self.type_of(argument);
        let (based_on, memory) = match *self.module.ty(ty) {
            TypeData::Vector { element, .. } if self.module.is_pointer(element) => (0, ADDRESSABLE),
            _ if self.module.is_pointer(ty) => {
                let origin: Origin = self.origin(argument);
                (origin.arguments, self.memory_at(origin))
            }
            _ => return None,
        };
        if based_on == 0 && memory.is_empty() {
            return None;
        }
        let flags: AttrFlags = self.module.argument_flags(call, index);
        if let Some(uses) = PointerUse::of_special_argument(flags) {
            self.access_and_use(argument, uses);
            return None;
        }
        let allowed = PointerUse::of_argument(self.module, call, flags);
        Some(PassedPointer { index: index as u32, based_on, memory, allowed })
    }
}
