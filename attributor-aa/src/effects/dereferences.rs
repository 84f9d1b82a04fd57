//! The pointers that cannot be null because of what is done with them.
//!
//! A *demand* is an access through a pointer, or passing it where null is undefined behaviour. It
//! proves the pointer non-null in the code that it dominates. It proves a parameter non-null from
//! the start if every way from the entry meets a demand before control can leave or stall. Callees
//! go first and nothing is assumed round a cycle, so one pass over each function is enough.

use attributor_ir::{
    AttrFlags, Block, Body, Call, CastOp, Func, Inst, InstFlags, Module, Opcode, Value,
};

use super::followed_callee;
use super::solve::Solved;
use crate::per_function::map_in_order;
use crate::semantics::MemoryIntrinsic;
use crate::{Analysis, FunctionFacts};

/// See the module's documentation.
#[derive(Clone, Default)]
pub(super) struct Dereferences {
    /// Bit *i* is set if a null argument *i* is sure to meet a demand.
    demanded: u64,
    /// The operands of calls, returns, phis and selects that a demand dominates, sorted.
    proven: Vec<(Inst, u32)>,
    /// By instruction: the pointer whose being non-null makes the result non-null or poison.
    roots: Vec<Value>,
}

fn bit(parameter: u32) -> u64 {
    1u64.checked_shl(parameter).unwrap_or(0)
}

impl Dereferences {
    /// The dereferences of every solved function, by function index.
    pub(super) fn of_module(analysis: &Analysis<'_>, solved: &Solved) -> Vec<Self> {
        map_in_order(analysis.program(), &solved.postorder, |func, callees| {
            let facts = analysis.function(func).filter(|_| excludes_null(analysis.module(), func));
            facts.map(|facts| Walk::new(solved, facts, callees).run()).unwrap_or_default()
        })
    }

    pub(super) fn is_demanded(&self, parameter: u32) -> bool {
        self.demanded & bit(parameter) != 0
    }

    pub(super) fn is_proven(&self, user: Inst, operand: usize) -> bool {
        self.proven.binary_search(&(user, operand as u32)).is_ok()
    }

    pub(super) fn root(&self, value: Value) -> Value {
        root(&self.roots, value)
    }
}

#[inline]
fn root(roots: &[Value], value: Value) -> Value {
    match value {
        Value::Inst(inst) => roots.get(inst.index()).copied().unwrap_or(value),
        _ => value,
    }
}

/// Whether using null in `func` is undefined behaviour that nobody has asked to be told about.
pub(super) fn excludes_null(module: &Module, func: Func) -> bool {
    let attrs = module.function(func).attrs;
    let sanitizers =
        ["sanitize_address", "sanitize_hwaddress", "sanitize_memory", "sanitize_thread"];
    !module.attrs(attrs).has(AttrFlags::NULL_POINTER_IS_VALID)
        && !sanitizers.iter().any(|sanitizer| module.has_keyword(attrs, sanitizer))
}

/// What one block does with the parameters.
#[derive(Clone, Copy, Default)]
struct Demands {
    /// Those that it demands before control can leave.
    certain: u64,
    may_leave: bool,
}

struct Walk<'w> {
    solved: &'w Solved,
    module: &'w Module,
    facts: FunctionFacts<'w>,
    body: &'w Body,
    callees: &'w [Dereferences],
    found: Dereferences,
    /// By instruction, then by parameter: the block of the demand that may still dominate the walk.
    demanded_in: Vec<Option<Block>>,
    blocks: Vec<Demands>,
}

impl<'w> Walk<'w> {
    fn new(solved: &'w Solved, facts: FunctionFacts<'w>, callees: &'w [Dereferences]) -> Self {
        let (module, body) = (facts.analysis.module(), facts.body);
        let values = body.inst_count() + module.function(facts.func).parameters.len();
        Self {
            solved,
            module,
            facts,
            body,
            callees,
            found: Dereferences {
                roots: body.insts().map(Value::Inst).collect(),
                ..Default::default()
            },
            demanded_in: vec![None; values],
            blocks: vec![Demands::default(); body.block_count()],
        }
    }

    fn run(mut self) -> Dereferences {
        let (facts, body) = (self.facts, self.body);
        let Some((_, flow)) = self.facts.analysis.program().body(facts.func) else {
            return Dereferences::default();
        };
        let spilled = self.spilled_parameters();
        // Each phi operand, under the block at whose end it is read.
        let mut incoming: Vec<(Block, Inst, u32)> = Vec::new();
        let joins = body.blocks().filter(|&block| flow.cfg.predecessors(block).len() > 1);
        for phi in joins.flat_map(|block| body.phis(block)) {
            if self.module.is_pointer(body.inst(phi).ty) {
                incoming.extend((0..).zip(body.targets(phi)).map(|(at, &from)| (from, phi, at)));
            }
        }
        incoming.sort_unstable();
        for &block in flow.dominators.preorder().iter().filter(|&&b| facts.is_block_live(b)) {
            let dominates = |above: Block| flow.dominators.dominates(above, block);
            // Past a place where control may have left, no demand is certain.
            if let Some(above) = flow.dominators.immediate(block) {
                self.blocks[block.index()].may_leave = self.blocks[above.index()].may_leave;
            }
            facts.live_insts_in(block).for_each(|inst| self.visit(inst, &spilled, &dominates));
            let rest = &incoming[incoming.partition_point(|&(from, ..)| from < block)..];
            for &(_, phi, operand) in rest.iter().take_while(|&&(from, ..)| from == block) {
                self.check(phi, operand as usize, &dominates);
            }
        }
        // A successor that comes later in this order closes a loop, and counts for its own block only.
        for &block in flow.cfg.reverse_postorder().iter().rev() {
            if self.blocks[block.index()].may_leave {
                continue;
            }
            let successors = body.successors(block).iter().enumerate();
            let live = successors.filter(|&(index, _)| facts.is_edge_live(block, index));
            let ahead =
                live.fold(u64::MAX, |all, (_, next)| all & self.blocks[next.index()].certain);
            self.blocks[block.index()].certain |= ahead;
        }
        // A function that is undefined whatever it gets says nothing about any one parameter.
        let demanded = self.blocks[Block::ENTRY.index()].certain;
        self.found.demanded = if demanded == u64::MAX { 0 } else { demanded };
        self.found.proven.sort_unstable();
        self.found
    }

    /// By instruction of the entry block: for a spill slot that only ever holds one parameter, the
    /// parameter and the store that puts it there.
    fn spilled_parameters(&self) -> Vec<Option<(u32, Inst)>> {
        let (body, func) = (self.body, self.facts.func);
        let origins = &self.facts.analysis.results.pointers.of(func).origins;
        let is_slot = |value: Value| origins.spilled_in(value).is_some();
        let mut slots = Vec::new();
        for inst in body.block_insts(Block::ENTRY) {
            if let (Opcode::Store, &[Value::Arg(index), slot @ Value::Inst(alloca)]) =
                (body.inst(inst).opcode, body.operands(inst))
                && is_slot(slot)
            {
                slots.resize(slots.len().max(alloca.index() + 1), None);
                slots[alloca.index()] = Some((index, inst));
            }
        }
        for inst in body.insts().take(if slots.is_empty() { 0 } else { usize::MAX }) {
            for operand in body.operands(inst) {
                if let Value::Inst(alloca) = operand
                    && let Some(slot) = slots.get_mut(alloca.index())
                    && body.inst(inst).opcode != Opcode::Load
                {
                    *slot = slot.filter(|&(_, store)| store == inst);
                }
            }
        }
        slots
    }

    #[inline]
    fn slot_of(&self, pointer: Value) -> Option<usize> {
        match self.found.root(pointer) {
            Value::Inst(inst) => Some(inst.index()),
            Value::Arg(index) => Some(self.body.inst_count() + index as usize),
            _ => None,
        }
    }

    #[inline]
    fn demand(&mut self, pointer: Value, block: Block, dominates: &impl Fn(Block) -> bool) {
        let Some(slot) = self.slot_of(pointer) else { return };
        if self.module.address_space(self.module.value_type(self.facts.func, pointer)) != Some(0) {
            return;
        }
        if !self.demanded_in[slot].is_some_and(dominates) {
            self.demanded_in[slot] = Some(block);
        }
        let demands = &mut self.blocks[block.index()];
        if let (Value::Arg(index), false) = (self.found.root(pointer), demands.may_leave) {
            demands.certain |= bit(index);
        }
    }

    fn check(&mut self, user: Inst, operand: usize, dominates: &impl Fn(Block) -> bool) {
        let slot = self.slot_of(self.body.operands(user)[operand]);
        if slot.and_then(|slot| self.demanded_in[slot]).is_some_and(dominates) {
            self.found.proven.push((user, operand as u32));
        }
    }

    fn visit(
        &mut self,
        inst: Inst,
        spilled: &[Option<(u32, Inst)>],
        dominates: &impl Fn(Block) -> bool,
    ) {
        let (data, operands) = (self.body.inst(inst), self.body.operands(inst));
        let mut may_leave = false;
        match (data.opcode, operands) {
            _ if data.flags.contains(InstFlags::VOLATILE) => may_leave = true,
            (Opcode::Load, &[Value::Inst(slot)])
                if let Some(&Some((index, store))) = spilled.get(slot.index())
                    && store < inst =>
            {
                self.found.roots[inst.index()] = Value::Arg(index);
            }
            (Opcode::Load | Opcode::AtomicRmw(_) | Opcode::CmpXchg, &[pointer, ..])
            | (Opcode::Store, &[_, pointer]) => self.demand(pointer, data.block, dominates),
            // An in-bounds offset from null is null or poison, and from anything else is not null.
            (Opcode::GetElementPtr | Opcode::Cast(CastOp::BitCast), &[base, ..])
                if self.module.address_space(data.ty) == Some(0)
                    && self.module.is_pointer(self.module.value_type(self.facts.func, base))
                    && (data.flags.contains(InstFlags::INBOUNDS)
                        || data.opcode != Opcode::GetElementPtr) =>
            {
                self.found.roots[inst.index()] = self.found.root(base);
            }
            (Opcode::Select, [_, _, _]) => (1..3).for_each(|arm| self.check(inst, arm, dominates)),
            (Opcode::Call | Opcode::Invoke, _) if let Some(call) = self.body.call(inst) => {
                self.visit_call(inst, &call, dominates);
                may_leave = self.blocks[data.block.index()].may_leave
                    || !self
                        .solved
                        .of_call(self.facts.analysis, self.facts.func, &call)
                        .always_returns()
                    || !self.facts.call_may_return(inst);
            }
            (Opcode::Ret, _) => {
                (0..operands.len()).for_each(|result| self.check(inst, result, dominates));
                may_leave = true;
            }
            (Opcode::Br | Opcode::Switch | Opcode::Unreachable, _) => {}
            (opcode, _) => may_leave = opcode.is_terminator() || opcode.is_pad(),
        }
        if may_leave {
            self.blocks[data.block.index()].may_leave = true;
        }
    }

    fn visit_call(&mut self, inst: Inst, call: &Call<'_>, dominates: &impl Fn(Block) -> bool) {
        let (module, func, block) = (self.module, self.facts.func, self.body.inst(inst).block);
        let callee = followed_callee(self.facts.analysis, func, call);
        let accessed = match *call.arguments {
            [_, _, Value::Const(length), _]
                if module.integer(length).is_some_and(|length| length != 0)
                    && let Some(kind) = MemoryIntrinsic::of(module, call) =>
            {
                if kind == MemoryIntrinsic::Copy { 2 } else { 1 }
            }
            _ => 0,
        };
        self.demand(call.callee, block, dominates);
        for (index, &argument) in call.arguments.iter().enumerate() {
            if !module.is_pointer(module.value_type(func, argument)) {
                continue;
            }
            let flags = module.argument_flags(call, index);
            let is_needed = callee.is_some_and(|callee| {
                self.callees[callee.index()].is_demanded(index as u32)
                    && !flags.intersects(AttrFlags::PASSED_BY_COPY)
            });
            if is_needed
                || index < accessed
                || flags.contains(AttrFlags::NON_NULL | AttrFlags::NO_UNDEF)
                || flags.contains(AttrFlags::DEREFERENCEABLE)
            {
                self.demand(argument, block, dominates);
            }
            self.check(inst, index, dominates);
        }
    }
}
