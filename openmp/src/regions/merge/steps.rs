//! What each instruction of a forking function would be to a team that runs it.

use attributor_core::Facts;
use attributor_ir::{
    BinaryOp, Block, Body, Cfg, Func, Inst, InstFlags, IntrinsicFlags, IntrinsicKind, Module,
    Opcode, Value,
};
use hashbrown::{HashMap, HashSet};

use super::blocker::Reason;
use super::conduct::{Conduct, Conducts};
use super::memory::Memory;
use super::slots::{Slots, frame_size};
use crate::icv::{Entry, Icv, Routine, routine};
use crate::regions::forks::{Fork, Pushed, find_clauses};

/// The most bytes of a variable whose lifetime may grow to that of its function.
const MAX_EXTENDED_SIZE: u64 = 1024;

/// The functions that return the address of the calling thread's `errno`.
const ERRNO_LOCATIONS: [&str; 4] = ["__errno_location", "__errno", "__error", "_errno"];

/// The part of one instruction in a shared team.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// It makes no code: debug information, or a slot of the frame.
    Nothing,
    /// Every thread does it, with the same result.
    Repeated,
    /// The same, but it may trap, so it must not overtake a region that ends the program.
    Division,
    /// Threads could get different results. It cannot trap, so it may stay if its operands do.
    Unrepeatable,
    /// Every thread stores to its own copy of this slot.
    PrivateStore(Inst),
    /// Every thread loads from shared memory.
    Load,
    /// The primary thread stores to shared memory.
    Store,
    /// A lifetime marker of this slot, which then loses them all.
    Marker(Inst),
    /// It is deleted: a hint, or a clause, which the team gets from its first region.
    Dropped,
    /// It runs once before the team, and needs no value that the team computes.
    Staying,
    /// A fork.
    Region,
}

/// A place that runs a team.
#[derive(Clone)]
pub(super) struct Site {
    pub(super) conduct: Conduct,
    pub(super) pushed: Pushed,
}

/// A function that forks, with what is known about its instructions.
pub(super) struct Forker<'a> {
    pub(super) module: &'a Module,
    pub(super) func: Func,
    pub(super) body: &'a Body,
    pub(super) cfg: &'a Cfg,
    memory: &'a Memory<'a>,
    pub(super) slots: Slots,
    pub(super) sites: HashMap<Inst, Site>,
    /// The calls that push a clause of one of the sites.
    pushes: HashSet<Inst>,
    float_modes_may_differ: bool,
    /// Whether it may run inside a region. libomp then lets a region of one thread size the next.
    pub(super) is_nested: bool,
}

impl<'a> Forker<'a> {
    pub(super) fn new(
        facts: &'a Facts<'_>,
        conducts: &Conducts,
        memory: &'a Memory<'a>,
        func: Func,
    ) -> Option<Self> {
        let module = facts.module();
        let (body, flow) = facts.program().body(func)?;
        let is_nested: bool = conducts.is_nested(func);
        let site = |(inst, pushed): (Inst, Pushed)| {
            let mut conduct = conducts.of(facts, Fork::of(module, func, inst)?.body);
            if is_nested {
                conduct |= Conduct::MUST_BE_LAST;
            }
            Some((inst, Site { conduct, pushed }))
        };
        let sites: HashMap<Inst, Site> =
            find_clauses(module, body).into_iter().filter_map(site).collect();
        let slots = memory.slots(func, body);
        let pushes = sites.values().flat_map(|site| &site.pushed.calls).copied().collect();
        let (cfg, float_modes_may_differ) = (&flow.cfg, conducts.float_modes_may_differ);
        Some(Self {
            module,
            func,
            body,
            cfg,
            memory,
            slots,
            sites,
            pushes,
            float_modes_may_differ,
            is_nested,
        })
    }

    pub(super) fn step(&self, inst: Inst) -> Result<Step, Reason> {
        let (data, operands) = (self.body.inst(inst), self.body.operands(inst));
        if data.is_debug() {
            return Ok(Step::Nothing);
        }
        if operands.iter().any(|&operand| self.is_thread_local(operand)) {
            return Err(Reason::ThreadLocal);
        }
        let copyable = |pointer: Value| {
            self.slots.root(pointer).filter(|&slot| self.slots.copyable(slot).is_some())
        };
        match data.opcode {
            Opcode::Br | Opcode::Switch | Opcode::Phi => Ok(Step::Repeated),
            Opcode::Call | Opcode::Invoke => self.call_step(inst),
            Opcode::Alloca
                if data.block == Block::ENTRY
                    && frame_size(self.module, self.body, inst).is_some() =>
            {
                Ok(Step::Nothing)
            }
            Opcode::Load if data.is_simple_access() => {
                Ok(copyable(operands[0]).map_or(Step::Load, |_| Step::Repeated))
            }
            Opcode::Store if data.is_simple_access() => {
                Ok(copyable(operands[1]).map_or(Step::Store, Step::PrivateStore))
            }
            Opcode::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem) => {
                let is_safe = matches!(operands[1], Value::Const(divisor)
                    if self.module.signed_integer(divisor).is_some_and(|it| it > 0));
                Ok(if is_safe { Step::Repeated } else { Step::Division })
            }
            // Each thread could pick another value.
            Opcode::Freeze => Ok(Step::Unrepeatable),
            opcode if opcode.is_computation() && self.may_round_differently(inst) => {
                Ok(Step::Unrepeatable)
            }
            opcode if opcode.is_computation() => Ok(Step::Repeated),
            opcode if opcode.is_terminator() => Err(Reason::ControlFlow),
            _ => Err(Reason::Operation),
        }
    }

    fn call_step(&self, inst: Inst) -> Result<Step, Reason> {
        let module = self.module;
        if self.sites.contains_key(&inst) {
            return Ok(Step::Region);
        }
        let call = self.body.call(inst).filter(|_| self.body.inst(inst).opcode == Opcode::Call);
        let call = call.ok_or(Reason::Call)?;
        let callee = module.callee(&call).ok_or(Reason::Call)?;
        if let Some(intrinsic) = module.intrinsic(callee) {
            return match intrinsic.kind {
                IntrinsicKind::Lifetime => {
                    let slot = call.arguments.last().and_then(|&it| self.slots.root(it));
                    let is_small = |&slot: &Inst| {
                        frame_size(module, self.body, slot)
                            .is_some_and(|it| it <= MAX_EXTENDED_SIZE)
                    };
                    slot.filter(is_small).map(Step::Marker).ok_or(Reason::Stack)
                }
                IntrinsicKind::Assume => Ok(Step::Dropped),
                IntrinsicKind::AliasScope => Ok(Step::Staying),
                _ if intrinsic.has(IntrinsicFlags::PURE)
                    && !intrinsic.has(IntrinsicFlags::TIED_TO_FUNCTION)
                    && call.bundles.is_empty() =>
                {
                    if self.may_round_differently(inst) {
                        Err(Reason::Rounding)
                    } else {
                        Ok(Step::Repeated)
                    }
                }
                _ => Err(Reason::Call),
            };
        }
        match routine(module, callee) {
            Some(Routine::Getter(Icv::GlobalThreadNum, _))
                if matches!(call.arguments, [Value::Const(_)]) =>
            {
                Ok(Step::Staying)
            }
            _ if self.pushes.contains(&inst) => Ok(Step::Dropped),
            Some(Routine::Entry(
                Entry::PushNumThreads
                | Entry::PushProcBind
                | Entry::Fork
                | Entry::ForkIf
                | Entry::BeginSerialized,
            )) => Err(Reason::Clauses),
            _ => Err(Reason::Call),
        }
    }

    /// LLVM may give the primary thread its own copy of some code, and optimize the two differently.
    fn may_round_differently(&self, inst: Inst) -> bool {
        let freedoms = InstFlags::REASSOC | InstFlags::ARCP | InstFlags::AFN | InstFlags::CONTRACT;
        (self.float_modes_may_differ || self.body.inst(inst).flags.intersects(freedoms))
            && Conduct::of_operation(self.module, self.body, inst)
                .contains(Conduct::READS_FLOAT_MODE)
    }

    /// `errno` counts, since forks and barriers may change it. So does an address in another space,
    /// which may start at the thread's own segment.
    fn is_thread_local(&self, value: Value) -> bool {
        let module = self.module;
        if module.address_space(module.value_type(self.func, value)).is_some_and(|it| it != 0) {
            return true;
        }
        match value {
            Value::Const(constant) => {
                let mut found: bool = false;
                module.visit_globals(constant, &mut |it| found |= module.global(it).thread_local);
                found
            }
            Value::Inst(inst) => {
                let callee = self.body.call(inst).and_then(|call| module.callee(&call));
                callee.is_some_and(|it| ERRNO_LOCATIONS.contains(&&*module.function_name(it)))
            }
            _ => false,
        }
    }

    /// Whether all threads must be done with `earlier` before any starts `later`.
    pub(super) fn must_wait(&self, earlier: (Inst, Step), later: (Inst, Step)) -> bool {
        let interacts = |inst: Inst| self.sites[&inst].conduct.contains(Conduct::INTERACTS);
        match (earlier.1, later.1) {
            (Step::Region, Step::Region) => true,
            (Step::Load, Step::Load) | (Step::Store, Step::Store) => false,
            (Step::Region, _) => {
                interacts(earlier.0) || self.memory.may_conflict(self.func, earlier.0, later.0)
            }
            (_, Step::Region) => {
                interacts(later.0) || self.memory.may_conflict(self.func, later.0, earlier.0)
            }
            _ => self.memory.may_alias(self.func, self.body, earlier.0, later.0),
        }
    }
}
