//! What each instruction does, as far as a barrier cares.
//!
//! Whatever is not known to be harmless is [`Action::Opaque`]. Memory is left to the alias analysis.

use attributor_aa::internals::{
    LibraryKind, endless_loops, has_effectful_bundle, may_share_with_task, returns_twice,
};
use attributor_aa::{Analysis, Trust};
use attributor_core::ControlFlow;
use attributor_ir::{
    AttrFlags, BinaryOp, Block, Body, Call, Func, Inst, IntrinsicFlags, IntrinsicKind, Loops,
    MemoryEffects, Module, Opcode, Value,
};
use hashbrown::{HashMap, HashSet};

use super::locals::{Locals, Users};
use super::obstacle::Obstacle;
use super::unseen::outside_constructs;
use crate::icv::{Entry, Icv, Routine, routine};
use crate::regions::static_loops::{StaticLoop, StaticLoops};

pub(super) const BARRIER: &str = "__kmpc_barrier";

/// What one instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// Nothing that another thread could notice, and in next to no time.
    Idle,
    /// As `Idle`, but it may crash, which a thread that ends the program first can prevent.
    Fallible,
    /// It computes or asks the runtime, and touches no memory of other threads.
    Work,
    /// It may read or write memory, and does nothing else.
    Access,
    /// It may end the life of a local variable that other threads can reach.
    EndsLocal,
    /// A plain barrier.
    Barrier,
    /// The end of a reduction without `nowait`, which libomp makes a barrier too.
    EndsReduction,
    /// It may take part in any kind of communication.
    Opaque(Obstacle),
}

/// What a call of a function does.
#[derive(Clone, Copy, Debug)]
pub(super) struct Summary {
    /// What makes it opaque, if anything does.
    obstacle: Option<Obstacle>,
    /// Whether it may synchronise between its last barrier, or its entry, and its return.
    synchronises: bool,
    /// Whether it has any of [`Code::unseen_waits`].
    waits_unseen: bool,
}

/// One function, with the action of each instruction.
pub(super) struct Code<'a> {
    pub(super) module: &'a Module,
    pub(super) func: Func,
    pub(super) body: &'a Body,
    pub(super) flow: &'a ControlFlow,
    pub(super) loops: Loops,
    pub(super) users: Users,
    pub(super) locals: Locals,
    pub(super) static_loops: Vec<StaticLoop>,
    /// The headers of the loops that contain a barrier.
    pub(super) waiting_loops: HashSet<Block>,
    /// The calls that may reach a barrier in code that is not read.
    pub(super) unseen_waits: Vec<Inst>,
    actions: Vec<Action>,
    /// The instructions at which a thread may synchronise with only some of the others.
    synchronising: HashSet<Inst>,
}

/// What is known about the functions that a module calls.
pub(super) struct Callees<'a> {
    analysis: &'a Analysis<'a>,
    static_loops: StaticLoops<'a>,
    routines: HashMap<Func, Routine>,
    summaries: HashMap<Func, Summary>,
}

impl<'a> Callees<'a> {
    pub(super) fn new(analysis: &'a Analysis<'a>) -> Self {
        let module = analysis.module();
        let declared = module.functions().filter_map(|func| Some((func, routine(module, func)?)));
        let routines = declared.filter(|&(_, routine)| routine != Routine::Foreign).collect();
        let static_loops = StaticLoops::new(module);
        Self { analysis, static_loops, routines, summaries: HashMap::new() }
    }

    /// The routine of the runtime that `inst` calls.
    pub(super) fn routine(&self, body: &Body, inst: Inst) -> Option<Routine> {
        self.routines.get(&self.analysis.module().callee(&body.call(inst)?)?).copied()
    }

    /// Reads `func`. A call of a function that has not been read yet is opaque, so recursion is.
    pub(super) fn read(&mut self, func: Func) -> Option<Code<'a>> {
        let module = self.analysis.module();
        let (body, flow) = self.analysis.program().body(func)?;
        let users = Users::new(body);
        let is_trusted = |inst: Inst| self.leaves_no_task(func, body, inst);
        let mut code = Code {
            module,
            func,
            body,
            flow,
            loops: Loops::new(body, &flow.cfg, &flow.dominators),
            locals: Locals::new(module, body, &users, is_trusted),
            users,
            static_loops: self.static_loops.in_body(func, body, flow),
            waiting_loops: HashSet::new(),
            unseen_waits: Vec::new(),
            actions: Vec::new(),
            synchronising: HashSet::new(),
        };
        code.actions = body.insts().map(|inst| self.action(&code, inst)).collect();
        code.synchronising = body.insts().filter(|&inst| self.synchronises(&code, inst)).collect();
        let unseen = code.insts().filter(|&inst| self.may_wait_unseen(&code, inst)).collect();
        code.unseen_waits = outside_constructs(&code, unseen);
        code.find_waiting_loops();
        self.mark_loops(&mut code);
        self.summaries.insert(func, code.summary());
        Some(code)
    }

    fn action(&self, code: &Code<'_>, inst: Inst) -> Action {
        let data = code.body.inst(inst);
        match data.opcode {
            _ if data.is_debug() => Action::Idle,
            Opcode::Load | Opcode::Store if data.is_simple_access() => {
                match code.body.operands(inst).last() {
                    Some(&pointer) if code.locals.is_slot(pointer) => Action::Idle,
                    Some(&pointer) if code.locals.is_private(pointer) => Action::Fallible,
                    _ => Action::Access,
                }
            }
            Opcode::Fence if code.module.is_compiler_fence(code.body.inst(inst)) => Action::Idle,
            Opcode::Load
            | Opcode::Store
            | Opcode::Fence
            | Opcode::CmpXchg
            | Opcode::AtomicRmw(_) => Action::Opaque(Obstacle::Synchronisation),
            Opcode::Ret if !code.locals.exposed.is_empty() => Action::EndsLocal,
            Opcode::Ret | Opcode::Br | Opcode::Switch => Action::Idle,
            Opcode::Unreachable
            | Opcode::Alloca
            | Opcode::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem) => {
                Action::Fallible
            }
            Opcode::Call | Opcode::Invoke => {
                let action = code.body.call(inst).and_then(|call| self.call(code, inst, &call));
                action.unwrap_or(Action::Opaque(Obstacle::UnknownCall))
            }
            opcode if opcode.is_computation() => Action::Idle,
            _ => Action::Opaque(Obstacle::UnknownCall),
        }
    }

    fn call(&self, code: &Code<'_>, inst: Inst, call: &Call<'_>) -> Option<Action> {
        let module = code.module;
        let callee = module.callee(call)?;
        if module.intrinsic(callee).is_some() {
            return intrinsic(code, callee, call);
        }
        if has_effectful_bundle(module, call) || returns_twice(module, call) {
            return None;
        }
        if let Some(&routine) = self.routines.get(&callee) {
            return runtime(code, inst, routine, &module.function_name(callee));
        }
        if let Some(summary) = self.summary(code.func, call) {
            return Some(summary.obstacle.map_or(Action::Access, Action::Opaque));
        }
        if is_math(module, code.func, call) {
            return Some(Action::Work);
        }
        by_attributes(module, call)
    }

    fn summary(&self, caller: Func, call: &Call<'_>) -> Option<Summary> {
        let callee = Trust::ExactBodies.followed_callee(self.analysis.module(), caller, call)?;
        self.summaries.get(&callee).copied()
    }

    /// Whether the call `inst` keeps the promise of `captures(none)`.
    fn leaves_no_task(&self, caller: Func, body: &Body, inst: Inst) -> bool {
        let module = self.analysis.module();
        body.call(inst).is_some_and(|call| {
            module.callee(&call).is_some_and(|callee| module.function(callee).is_declaration())
                && !may_share_with_task(module, &call)
                || self.summary(caller, &call).is_some_and(|callee| callee.obstacle.is_none())
        })
    }

    fn synchronises(&self, code: &Code<'_>, inst: Inst) -> bool {
        match code.action(inst) {
            Action::Opaque(Obstacle::Clock) => false,
            Action::Opaque(_) => {
                let summary = code.body.call(inst).and_then(|call| self.summary(code.func, &call));
                summary.is_none_or(|callee| callee.synchronises)
            }
            _ => false,
        }
    }

    fn may_wait_unseen(&self, code: &Code<'_>, inst: Inst) -> bool {
        let (Action::Opaque(_), Some(call)) = (code.action(inst), code.body.call(inst)) else {
            return false;
        };
        let module = code.module;
        let is_known = |callee: Func| {
            module.intrinsic(callee).is_some()
                || self.routines.contains_key(&callee)
                || LibraryKind::of(module, callee).is_some()
                || module.name_starts_with(callee, "_Fortran")
        };
        match self.summary(code.func, &call) {
            Some(callee) => callee.waits_unseen,
            None => !module.callee(&call).is_some_and(is_known),
        }
    }

    /// Gives the branch that closes a loop the action of going round. All threads go round a loop
    /// with a barrier equally often, so none gets past it if it does not end.
    fn mark_loops(&self, code: &mut Code<'_>) {
        let (body, flow) = (code.body, code.flow);
        let endless: HashSet<Block> = match self.analysis.function(code.func) {
            Some(facts) => endless_loops(facts, &code.loops).collect(),
            None => code.loops.headers().iter().copied().collect(),
        };
        let dealt_out: HashSet<Block> = loops_over_chunks(code);
        for &block in flow.cfg.reverse_postorder() {
            for &next in body.successors(block) {
                if flow.cfg.order(next) > flow.cfg.order(block) {
                    continue;
                }
                let is_natural = flow.dominators.dominates(next, block);
                let action = &mut code.actions[body.terminator(block).index()];
                if is_natural && code.waiting_loops.contains(&next) {
                    continue;
                } else if !is_natural || (endless.contains(&next) && !dealt_out.contains(&next)) {
                    *action = Action::Opaque(Obstacle::EndlessLoop);
                } else if *action == Action::Idle {
                    *action = Action::Work;
                }
            }
        }
    }
}

/// The headers of the loops that a front end makes to go through a thread's iterations, and that
/// end because the runtime's answers run out.
fn loops_over_chunks(code: &Code<'_>) -> HashSet<Block> {
    let mut inside: Vec<Inst> = Vec::new();
    let asks = |&inst: &Inst| code.callee_starts_with(inst, "__kmpc_dispatch_next_");
    inside.extend(code.body.insts().filter(asks));
    for &stride in code.static_loops.iter().flat_map(|each| &each.stride.answers) {
        let is_step = |&user: &Inst| code.body.inst(user).opcode == Opcode::Binary(BinaryOp::Add);
        inside.extend(code.users.of(Value::Inst(stride)).iter().copied().filter(is_step));
    }
    // Where LLVM has found that there is one chunk, the loop round the step is the program's own.
    let starts = |&inst: &Inst| {
        code.callee_starts_with(inst, "__kmpc_dispatch_init_")
            || code.callee_starts_with(inst, "__kmpc_for_static_init_")
    };
    let round = |inst: Inst| code.loops.innermost(code.body.inst(inst).block);
    let outer: HashSet<Block> = code.body.insts().filter(starts).filter_map(round).collect();
    inside.into_iter().filter_map(round).filter(|header| !outer.contains(header)).collect()
}

fn intrinsic(code: &Code<'_>, callee: Func, call: &Call<'_>) -> Option<Action> {
    let module = code.module;
    let intrinsic = module.intrinsic(callee)?;
    let name = module.function_name(callee);
    let is_named = |start: &str| name.starts_with(start);
    match intrinsic.kind {
        IntrinsicKind::Lifetime => {
            let is_seen =
                is_named("llvm.lifetime.end") && !code.locals.is_private(*call.arguments.last()?);
            Some(if is_seen { Action::EndsLocal } else { Action::Idle })
        }
        IntrinsicKind::SetMemory | IntrinsicKind::CopyMemory => {
            let is_plain = matches!(call.arguments, [_, _, _, Value::Const(volatile)] if module.integer(*volatile) == Some(0));
            Some(if is_plain { Action::Access } else { Action::Opaque(Obstacle::Synchronisation) })
        }
        IntrinsicKind::AliasScope | IntrinsicKind::Prefetch | IntrinsicKind::ConstancyTest => {
            Some(Action::Idle)
        }
        IntrinsicKind::Assume => Some(Action::Fallible),
        _ if intrinsic.has(IntrinsicFlags::PURE) => Some(Action::Idle),
        _ if ["llvm.sideeffect", "llvm.stacksave", "llvm.threadlocal."]
            .into_iter()
            .any(is_named) =>
        {
            Some(Action::Idle)
        }
        _ if is_named("llvm.stackrestore") => {
            Some(if code.locals.exposed.is_empty() { Action::Idle } else { Action::EndsLocal })
        }
        IntrinsicKind::Other if !intrinsic.has(IntrinsicFlags::RUNS_CODE) => {
            by_attributes(module, call)
        }
        _ => None,
    }
}

fn runtime(code: &Code<'_>, inst: Inst, routine: Routine, name: &str) -> Option<Action> {
    let is_named = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let arguments = code.body.call(inst)?.arguments;
    // Only the source location, which comes first, may lie outside the thread's own variables.
    let mut answers = arguments.iter().skip(usize::from(name.starts_with("__kmpc_")));
    let is_private = answers.all(|&argument| {
        !code.module.is_pointer(code.module.value_type(code.func, argument))
            || code.locals.is_private(argument)
    });
    let is_call = code.body.inst(inst).opcode == Opcode::Call;
    Some(match routine {
        Routine::Unlisted => return None,
        _ if name == BARRIER && is_call => Action::Barrier,
        _ if name == "__kmpc_end_reduce" && is_call => Action::EndsReduction,
        Routine::Getter(Icv::ThreadNum | Icv::GlobalThreadNum, _) => Action::Idle,
        Routine::Getter(..) if is_private => Action::Work,
        Routine::Entry(Entry::Master | Entry::Masked | Entry::Single | Entry::InParallel) => {
            Action::Work
        }
        // libomp needs no barrier between these constructs: each may have `nowait`.
        _ if is_private && is_named(WORKSHARING) => Action::Work,
        _ if is_named(&["omp_get_wtime"]) => Action::Opaque(Obstacle::Clock),
        _ if is_named(&["__kmpc_reduce", "__kmpc_end_reduce"]) => {
            Action::Opaque(Obstacle::Reduction)
        }
        _ if is_named(&["__kmpc_cancel"]) => Action::Opaque(Obstacle::Cancellation),
        _ if name.contains("task") => Action::Opaque(Obstacle::Task),
        Routine::Waiting => Action::Opaque(Obstacle::Synchronisation),
        _ => return None,
    })
}

const WORKSHARING: &[&str] = &[
    "__kmpc_for_static_",
    "__kmpc_dispatch_init_",
    "__kmpc_dispatch_next_",
    "__kmpc_dispatch_deinit",
    "__kmpc_end_master",
    "__kmpc_end_masked",
    "__kmpc_end_single",
];

/// Whether `call` only computes a number from numbers. It may set `errno`, which is the thread's own.
pub(super) fn is_math(module: &Module, caller: Func, call: &Call<'_>) -> bool {
    let is_number = |&argument: &Value| !module.is_pointer(module.value_type(caller, argument));
    // `lgamma` sets the global `signgam`.
    let is_gamma = |callee: Func| module.name_starts_with(callee, "lgamma");
    LibraryKind::of_call(module, caller, call) == Some(LibraryKind::Computing)
        && !call.arguments.is_empty()
        && call.arguments.iter().all(is_number)
        && !module.callee(call).is_some_and(is_gamma)
}

/// Memory that the module cannot address stands for clocks, streams and the runtime's state.
fn by_attributes(module: &Module, call: &Call<'_>) -> Option<Action> {
    let (flags, memory) = (module.call_flags(call), module.call_memory(call));
    if !flags.contains(AttrFlags::NO_UNWIND | AttrFlags::WILL_RETURN) {
        return None;
    }
    if memory.is_empty() {
        return Some(Action::Work);
    }
    let is_plain =
        flags.contains(AttrFlags::NO_SYNC) && !memory.intersects(MemoryEffects::INACCESSIBLE);
    is_plain.then_some(Action::Access)
}

impl Code<'_> {
    pub(super) fn action(&self, inst: Inst) -> Action {
        self.actions[inst.index()]
    }

    /// The instructions that can be reached, without those for debuggers.
    pub(super) fn insts(&self) -> impl Iterator<Item = Inst> {
        self.body.insts().filter(|&inst| {
            let data = self.body.inst(inst);
            !data.is_debug() && self.flow.cfg.is_reachable(data.block)
        })
    }

    /// The function that `inst` calls directly.
    pub(super) fn callee(&self, inst: Inst) -> Option<Func> {
        self.module.callee(&self.body.call(inst)?)
    }

    /// Whether `inst` calls the declaration `name`.
    pub(super) fn calls(&self, inst: Inst, name: &str) -> bool {
        self.declared_callee(inst).is_some_and(|callee| self.module.function_name(callee) == name)
    }

    pub(super) fn callee_starts_with(&self, inst: Inst, start: &str) -> bool {
        self.declared_callee(inst).is_some_and(|callee| self.module.name_starts_with(callee, start))
    }

    fn declared_callee(&self, inst: Inst) -> Option<Func> {
        self.callee(inst).filter(|&callee| self.module.function(callee).is_declaration())
    }

    /// The instructions that a thread may reach after it has synchronised with only some of the
    /// others, and before its next barrier. `at_entry` says whether it may have at the entry.
    pub(super) fn after_synchronisation(&self, at_entry: bool) -> HashSet<Inst> {
        let mut pending: Vec<Inst> =
            self.synchronising.iter().flat_map(|&inst| self.after(inst)).collect();
        pending.extend(self.body.block_insts(Block::ENTRY).next().filter(|_| at_entry));
        let mut reached: HashSet<Inst> = HashSet::new();
        while let Some(inst) = pending.pop() {
            if self.action(inst) != Action::Barrier && reached.insert(inst) {
                pending.extend(self.after(inst));
            }
        }
        reached
    }

    /// The instructions that can run right after `inst`.
    pub(super) fn after(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        let is_last = self.body.inst(inst).opcode.is_terminator();
        let blocks = if is_last { self.body.targets(inst) } else { &[] };
        let firsts = blocks.iter().filter_map(|&block| self.body.block_insts(block).next());
        self.body.insts_after(inst).take(1).chain(firsts)
    }

    /// The instructions that can run right before `inst`.
    pub(super) fn before(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        let previous = self.body.insts_before(inst).next_back();
        let block = self.body.inst(inst).block;
        let blocks = if previous.is_some() { &[] } else { self.flow.cfg.predecessors(block) };
        previous.into_iter().chain(blocks.iter().map(|&block| self.body.terminator(block)))
    }

    pub(super) fn is_exit(&self, inst: Inst) -> bool {
        matches!(self.body.inst(inst).opcode, Opcode::Ret | Opcode::Resume)
    }

    fn find_waiting_loops(&mut self) {
        for inst in self.body.insts() {
            let is_barrier = matches!(self.action(inst), Action::Barrier | Action::EndsReduction);
            let mut header =
                self.loops.innermost(self.body.inst(inst).block).filter(|_| is_barrier);
            while let Some(inner) = header.filter(|&inner| self.waiting_loops.insert(inner)) {
                header = self.loops.parent(inner);
            }
        }
    }

    fn summary(&self) -> Summary {
        let obstacle = self.insts().find_map(|inst| match self.action(inst) {
            Action::Opaque(obstacle) => Some(obstacle),
            Action::Barrier | Action::EndsReduction => Some(Obstacle::BarrierInCallee),
            Action::Idle | Action::Fallible | Action::Work | Action::Access | Action::EndsLocal => {
                None
            }
        });
        let synchronises = self.after_synchronisation(false).iter().any(|&inst| self.is_exit(inst));
        Summary { obstacle, synchronises, waits_unseen: !self.unseen_waits.is_empty() }
    }
}
