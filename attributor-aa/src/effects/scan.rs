//! What the live instructions of one function do, apart from what its known callees add.

use std::ops::Range;

use attributor_core::Bounded;
use attributor_ir::{
    AttrFlags, Block, Call, CastOp, Detail, Func, Inst, InstFlags, MemoryEffects, Module, Opcode,
    Ordering, Type, TypeData, Value,
};

use super::behaviour::{Behaviour, Hazards};
use super::declared;
use super::loops::{self, Termination};
use crate::FunctionFacts;
use crate::fact::Values;
use crate::graph::Op;
use crate::pointers::{Origin, Origins, PointerUse, Sources};
use crate::semantics::MemoryIntrinsic;

/// Where a pointer of unknown origin may point. It may be an escaped copy of a parameter.
const ADDRESSABLE: MemoryEffects = MemoryEffects::ARGUMENT.union(MemoryEffects::OTHER);

/// A call whose callee's body says what it does.
struct FollowedCall {
    callee: Func,
    site: Site,
}

/// What a call does besides running its callee.
struct Site {
    inst: Inst,
    /// What its attributes allow.
    bound: Behaviour,
    is_caught: bool,
    /// In [`Scan::pointers`].
    pointers: Range<u32>,
}

/// A pointer that a call passes.
struct Passed {
    index: u32,
    /// The caller's parameters that it may be based on.
    parameters: u32,
    /// What an access through it may be, as the caller's callers see it.
    memory: MemoryEffects,
    /// What its attributes allow.
    bound: PointerUse,
}

/// See the module's documentation.
pub(super) struct Scan {
    pub(super) own: Behaviour,
    pub(super) loops: Termination,
    calls: Vec<FollowedCall>,
    pointers: Vec<Passed>,
    /// By instruction: whether a live instruction uses its result.
    is_used: Vec<bool>,
}

/// The calls that are taken to do less than the value analysis allows.
#[derive(Clone, Copy)]
pub(super) struct Assumptions<'a> {
    pub(super) is_harmless: &'a dyn Fn(Inst) -> bool,
    pub(super) never_unwinds: &'a dyn Fn(Func) -> bool,
}

impl Scan {
    pub(super) fn new(facts: FunctionFacts<'_>, assumptions: Option<Assumptions<'_>>) -> Self {
        let (module, body) = (facts.analysis.module(), facts.body);
        let call_count = facts.graph.calls.len();
        let scan = Self {
            own: Behaviour::best(),
            loops: loops::termination(facts),
            calls: Vec::with_capacity(call_count),
            pointers: Vec::with_capacity(2 * call_count),
            is_used: vec![false; body.inst_count()],
        };
        let mut scanner = Scanner {
            module,
            facts,
            origins: &facts.analysis.results.pointers.of(facts.func).origins,
            assumptions,
            scan,
            opaque_calls: Vec::new(),
            folded_parameters: 0,
        };
        scanner.visit_parameters();
        match assumptions {
            None => facts.live_insts().for_each(|inst| scanner.visit(inst)),
            Some(_) => scanner.visit_reached_blocks(),
        }
        let Scanner { mut scan, opaque_calls, .. } = scanner;
        let mut own = scan.own;
        opaque_calls.iter().for_each(|site| scan.add_call(&mut own, site, &site.bound));
        scan.own = own;
        scan
    }

    /// The callee of each followed call.
    pub(super) fn callees(&self) -> impl ExactSizeIterator<Item = Func> {
        self.calls.iter().map(|call| call.callee)
    }

    /// The behaviour of the function, given that of its callees.
    pub(super) fn with_callees(&self, mut of: impl FnMut(Func) -> Behaviour) -> Behaviour {
        let mut total = self.own;
        for call in &self.calls {
            self.add_call(&mut total, &call.site, &of(call.callee));
        }
        let may_progress = total.hazards.intersects(Hazards::INTERACTS | Hazards::SYNCHRONISES);
        match self.loops {
            Termination::Certain => {}
            Termination::UnlessInteracting if !may_progress => {}
            Termination::UnlessInteracting | Termination::Unknown => {
                total.hazards |= Hazards::DIVERGES;
            }
        }
        total
    }

    fn add_call(&self, total: &mut Behaviour, site: &Site, callee: &Behaviour) {
        let callee = callee.limited_to(&site.bound);
        total.hazards |=
            if site.is_caught { callee.hazards - Hazards::UNWINDS } else { callee.hazards };
        total.memory |= callee.memory - MemoryEffects::ARGUMENT;
        // What is other memory to the callee may be what a parameter of this function points to.
        total.memory |= kinds_of(callee.memory & MemoryEffects::OTHER) & ADDRESSABLE;
        for passed in &self.pointers[site.pointers.start as usize..site.pointers.end as usize] {
            let mut uses = callee.parameter(passed.index) & passed.bound;
            total.memory |= accesses_of(uses) & passed.memory;
            if uses.contains(PointerUse::RETURN) && self.is_used[site.inst.index()] {
                uses |= PointerUse::ESCAPE;
            }
            total.add_uses(passed.parameters, uses - PointerUse::RETURN);
        }
    }
}

/// The kinds of access in `memory`, at every location.
fn kinds_of(memory: MemoryEffects) -> MemoryEffects {
    let kinds = [MemoryEffects::READ, MemoryEffects::WRITE].into_iter();
    kinds.filter(|&kind| memory.intersects(kind)).collect()
}

/// The kinds of access in `uses`, at every location.
fn accesses_of(uses: PointerUse) -> MemoryEffects {
    let mut memory = MemoryEffects::empty();
    memory.set(MemoryEffects::READ, uses.contains(PointerUse::READ));
    memory.set(MemoryEffects::WRITE, uses.contains(PointerUse::WRITE));
    memory
}

struct Scanner<'s> {
    module: &'s Module,
    facts: FunctionFacts<'s>,
    origins: &'s Origins,
    assumptions: Option<Assumptions<'s>>,
    scan: Scan,
    /// They wait until it is known whether their results are used.
    opaque_calls: Vec<Site>,
    /// The parameters that are always one global, whose name may take their place.
    folded_parameters: u32,
}

impl Scanner<'_> {
    fn visit_parameters(&mut self) {
        let function = self.module.function(self.facts.func);
        if function.variadic {
            // The extra arguments come back out of memory, so they have escaped.
            let first_extra = Origin::bit(function.parameters.len() as u32);
            self.scan.own.add_uses(!(first_extra - 1), PointerUse::all());
        }
        // The callee destroys these arguments, whatever its instructions do.
        let consumed = AttrFlags::IN_ALLOCA | AttrFlags::PREALLOCATED;
        for (index, parameter) in (0..).zip(&function.parameters) {
            if self.module.attrs(parameter.attrs).has(consumed) {
                self.scan.own.memory |= MemoryEffects::ARGUMENT;
                self.scan.own.add_uses(Origin::bit(index), PointerUse::all());
            }
            let fact = self.facts.fact(self.facts.node(Value::Arg(index)));
            if matches!(fact.values, Values::Address(_)) {
                self.folded_parameters |= Origin::bit(index);
            }
        }
    }

    /// Visits the live code but for the landing pads that the assumptions rule out.
    fn visit_reached_blocks(&mut self) {
        let (facts, body) = (self.facts, self.facts.body);
        let mut is_reached = vec![false; body.block_count()];
        let mut pending = vec![Block::ENTRY];
        while let Some(block) = pending.pop() {
            facts.live_insts_in(block).for_each(|inst| self.visit(inst));
            for (index, &next) in body.successors(block).iter().enumerate() {
                if facts.is_edge_live(block, index)
                    && !(index == 1 && self.skips_landing_pad(body.terminator(block), next))
                    && !std::mem::replace(&mut is_reached[next.index()], true)
                {
                    pending.push(next);
                }
            }
        }
    }

    fn origin(&self, pointer: Value) -> Origin {
        self.origins.of(&self.facts.analysis.results.pointers.constants, pointer)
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

    #[inline]
    fn access(&mut self, pointer: Value, uses: PointerUse) {
        let origin = self.origin(pointer);
        if origin.is_in_frame() {
            return;
        }
        self.scan.own.memory |= accesses_of(uses) & self.memory_at(origin);
        self.scan.own.add_uses(origin.arguments, uses);
    }

    /// Records a use, other than an access, of the pointers among `values`.
    #[inline]
    fn observe(&mut self, values: &[Value], uses: PointerUse) {
        for &value in values {
            if matches!(value, Value::Const(_)) || self.origins.is_anonymous(value) {
                continue;
            }
            let parameters = self.origin(value).arguments;
            if parameters != 0 && self.module.is_pointer(self.type_of(value)) {
                self.scan.own.add_uses(parameters, uses);
            }
        }
    }

    fn do_anything(&mut self, operands: &[Value]) {
        self.scan.own.memory = MemoryEffects::all();
        self.scan.own.hazards |= Hazards::all() - Hazards::UNWINDS;
        self.observe(operands, PointerUse::all());
    }

    fn visit(&mut self, inst: Inst) {
        let (data, operands) = (self.facts.body.inst(inst), self.facts.body.operands(inst));
        for operand in operands {
            if let Value::Inst(used) = operand {
                self.scan.is_used[used.index()] = true;
            }
        }
        if data.opcode == Opcode::Resume || data.flags.contains(InstFlags::UNWINDS_TO_CALLER) {
            self.scan.own.hazards |= Hazards::UNWINDS;
        }
        match (data.opcode, operands) {
            (Opcode::Load, &[pointer]) => self.visit_access(inst, pointer, PointerUse::READ),
            (Opcode::Store, &[value, pointer]) => {
                if self.origins.spilled_in(pointer).is_none() {
                    self.observe(&[value], PointerUse::all());
                    self.visit_access(inst, pointer, PointerUse::WRITE);
                }
            }
            (Opcode::AtomicRmw(_) | Opcode::CmpXchg, [pointer, values @ ..]) => {
                self.observe(values, PointerUse::all());
                self.visit_access(inst, *pointer, PointerUse::READ | PointerUse::WRITE);
            }
            (Opcode::Fence, _) => self.synchronise(),
            (Opcode::VaArg, &[list]) => {
                self.scan.own.memory |= ADDRESSABLE;
                self.access(list, PointerUse::READ | PointerUse::WRITE);
            }
            (Opcode::Call | Opcode::Invoke, _) if let Some(call) = self.facts.body.call(inst) => {
                self.visit_call(inst, &call);
            }
            // The result carries the origin on.
            (
                Opcode::GetElementPtr
                | Opcode::Phi
                | Opcode::Select
                | Opcode::Cast(CastOp::BitCast | CastOp::AddrSpaceCast),
                _,
            ) if self.module.is_pointer(data.ty) => {}
            (Opcode::ICmp(_), _) => self.observe(operands, PointerUse::COMPARE),
            (Opcode::Ret, _) => self.observe(operands, PointerUse::RETURN),
            (Opcode::Alloca | Opcode::Br | Opcode::Switch | Opcode::Unreachable, _) => {}
            (Opcode::IndirectBr | Opcode::Resume | Opcode::LandingPad, _) => {
                self.observe(operands, PointerUse::all());
            }
            (opcode, _) if opcode.is_computation() => self.observe(operands, PointerUse::all()),
            // `callbr`, and funclets, which the personality routine runs.
            _ => self.do_anything(operands),
        }
    }

    /// An ordering makes other threads' accesses to any memory part of this function's effect.
    fn synchronise(&mut self) {
        self.scan.own.memory = MemoryEffects::all();
        self.scan.own.hazards |= Hazards::SYNCHRONISES | Hazards::INTERACTS;
    }

    fn visit_access(&mut self, inst: Inst, pointer: Value, mut uses: PointerUse) {
        let data = self.facts.body.inst(inst);
        let Detail::Access(access) = data.detail else { return self.do_anything(&[pointer]) };
        if data.flags.contains(InstFlags::VOLATILE) {
            // LangRef, "Volatile Memory Accesses": it may trap, and the address is observed.
            self.scan.own.memory |= MemoryEffects::INACCESSIBLE;
            self.scan.own.hazards |= Hazards::SYNCHRONISES | Hazards::INTERACTS | Hazards::DIVERGES;
            uses = PointerUse::all();
        }
        for ordering in [access.ordering, access.failure_ordering].into_iter().flatten() {
            match ordering {
                Ordering::Unordered => self.scan.own.hazards |= Hazards::INTERACTS,
                // Two such loads may not be merged, which `memory(read)` would allow.
                Ordering::Monotonic => {
                    self.scan.own.hazards |= Hazards::INTERACTS;
                    self.scan.own.memory |= self.memory_at(self.origin(pointer));
                    uses |= PointerUse::READ | PointerUse::WRITE;
                }
                _ => {
                    self.synchronise();
                    uses |= PointerUse::READ | PointerUse::WRITE;
                }
            }
        }
        self.access(pointer, uses);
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

    fn visit_call(&mut self, inst: Inst, call: &Call<'_>) {
        if self.assumptions.is_some_and(|assumptions| (assumptions.is_harmless)(inst))
            || self.marks_own_slot(call)
        {
            return;
        }
        let mut bound = declared::of_call(self.module, call);
        let mut is_caught = false;
        if bound.hazards.contains(Hazards::UNWINDS) {
            bound.hazards.set(Hazards::UNWINDS, self.facts.call_may_unwind(inst));
            is_caught = self.is_caught(inst);
        }
        // A forced tail call hands on the extra arguments without naming them.
        if self.facts.body.inst(inst).flags.contains(InstFlags::MUSTTAIL)
            && self.module.function(self.facts.func).variadic
        {
            self.scan.own.memory |= ADDRESSABLE;
        }
        let start = self.scan.pointers.len() as u32;
        for (index, &argument) in (0..).zip(call.arguments) {
            self.pass(call, index, argument);
        }
        if !call.bundle_operands.is_empty() && bound != Behaviour::best() {
            self.observe(call.bundle_operands, PointerUse::all());
        }
        // What runs depends on the address, which the callee could then name.
        self.observe(&[call.callee], PointerUse::all());
        let site =
            Site { inst, bound, is_caught, pointers: start..self.scan.pointers.len() as u32 };
        match self.followed_callee(call) {
            Some(callee) => self.scan.calls.push(FollowedCall { callee, site }),
            None => self.opaque_calls.push(site),
        }
    }

    fn pass(&mut self, call: &Call<'_>, index: u32, argument: Value) {
        let (parameters, memory) = match *self.module.ty(self.type_of(argument)) {
            TypeData::Vector { element, .. } if self.module.is_pointer(element) => (0, ADDRESSABLE),
            _ if self.module.is_pointer(self.type_of(argument)) => {
                let origin = self.origin(argument);
                (origin.arguments, self.memory_at(origin))
            }
            _ => return,
        };
        let flags = self.module.argument_flags(call, index as usize);
        if flags.contains(AttrFlags::BY_VAL) {
            // The caller makes the copy, and the callee never sees the original.
            self.access(argument, PointerUse::READ);
        } else if flags.intersects(AttrFlags::PASSED_BY_COPY | AttrFlags::SWIFT_ERROR) {
            self.access(argument, PointerUse::all());
        } else if parameters != 0 || !memory.is_empty() {
            let bound = declared::of_argument(self.module, call, flags);
            self.scan.pointers.push(Passed { index, parameters, memory, bound });
        }
    }
}
