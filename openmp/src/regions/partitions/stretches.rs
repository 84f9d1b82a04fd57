//! Cuts a function into stretches, in each of which the runtime gives one answer to one question.
//!
//! A call *disturbs* the answer if it begins or ends a serialized region, or may run unknown code,
//! which can set `KMP_SCHEDULE`, or suspend the caller as a fiber and resume it in another team.
//! Regions and tasks count as unknown code where they are made. A barrier does not count: a task
//! that it finishes would race with any loop since the task was made.
//!
//! A stretch starts at the entry, at each such call, and where paths from different stretches meet.
//! So its start dominates all of it, and no disturbing call lies between the two.

use attributor_aa::Trust;
use attributor_aa::internals::{LibraryKind, has_effectful_bundle};
use attributor_core::Program;
use attributor_ir::{
    Block, Body, Call, Cfg, Func, Inst, IntrinsicFlags, IntrinsicKind, Loops, MemoryEffects, Module,
};
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::icv::{Entry, PointerRole, Routine, pointer_roles, routine};

/// Which calls of a module may disturb.
pub(super) struct Disturbances<'m> {
    module: &'m Module,
    /// The declarations and the bodies that may.
    functions: EntitySet<Func>,
}

impl<'m> Disturbances<'m> {
    pub(super) fn new(program: &Program<'m>) -> Self {
        let module = program.module();
        let mut found = Self { module, functions: EntitySet::new() };
        for func in module.functions().filter(|&func| module.function(func).body().is_none()) {
            if !is_known_to_stay(module, func) {
                found.functions.insert(func);
            }
        }
        let mut pending: Vec<Func> = Vec::new();
        for (func, body) in module.bodies() {
            if body.insts().any(|inst| found.is_at(func, body, inst)) {
                found.functions.insert(func);
                pending.push(func);
            }
        }
        while let Some(callee) = pending.pop() {
            for site in program.call_graph().callers(callee) {
                if let Some(body) = module.function(site.caller).body()
                    && found.is_at(site.caller, body, site.inst)
                    && found.functions.insert(site.caller)
                {
                    pending.push(site.caller);
                }
            }
        }
        found
    }

    fn is_at(&self, func: Func, body: &Body, inst: Inst) -> bool {
        !body.inst(inst).is_debug() && body.call(inst).is_some_and(|call| self.is_by(func, &call))
    }

    fn is_by(&self, caller: Func, call: &Call<'_>) -> bool {
        let module = self.module;
        if has_effectful_bundle(module, call) {
            return true;
        }
        // The runtime's state is out of the module's reach.
        if !module.call_memory(call).intersects(MemoryEffects::INACCESSIBLE & MemoryEffects::WRITE)
        {
            return false;
        }
        let declaration = module.callee(call).filter(|&it| module.function(it).is_declaration());
        let callee =
            declaration.or_else(|| Trust::ExactBodies.followed_callee(module, caller, call));
        callee.is_none_or(|callee| self.functions.contains(callee))
    }
}

/// Whether a call of the declaration `func` leaves the thread's team and the schedule as they were.
fn is_known_to_stay(module: &Module, func: Func) -> bool {
    if let Some(intrinsic) = module.intrinsic(func) {
        return intrinsic.kind != IntrinsicKind::Coroutine
            && !intrinsic.has(IntrinsicFlags::RUNS_CODE);
    }
    let Some(routine) = routine(module, func) else { return false };
    match routine {
        Routine::Entry(
            Entry::BeginSerialized
            | Entry::EndSerialized
            | Entry::Fork
            | Entry::ForkIf
            | Entry::ForkTeams
            | Entry::AllocateTask
            | Entry::TaskLoop,
        ) => false,
        Routine::Foreign => LibraryKind::of(module, func) == Some(LibraryKind::Computing),
        // A reduction's caller has the combiner's code too, for the runtime's other methods.
        Routine::RunningUserCode => module.function_name(func).contains("_reduce"),
        Routine::Unlisted => {
            pointer_roles(module, func).is_some_and(|it| !it.contains(&Some(PointerRole::Callback)))
        }
        Routine::Getter(..)
        | Routine::Setter(..)
        | Routine::Entry(_)
        | Routine::Quiet
        | Routine::Waiting
        | Routine::Scheduling => true,
    }
}

/// Where a stretch starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Start {
    Block(Block),
    Call(Inst),
}

impl Start {
    /// The instruction before which code runs each time that the stretch starts.
    pub(super) fn inst(self, body: &Body) -> Inst {
        match self {
            Self::Block(block) => body.block_insts(block).next().expect("no block is empty"),
            Self::Call(call) => call,
        }
    }
}

/// The stretches of one function.
pub(super) struct Stretches {
    /// The disturbing calls, in the order of the text.
    calls: Vec<Inst>,
    /// For the header of each loop, one of them that is in it.
    in_loop: SecondaryMap<Block, Option<Inst>>,
    /// The stretch that each block begins in.
    on_entry: SecondaryMap<Block, Option<Start>>,
}

impl Stretches {
    pub(super) fn new(
        disturbances: &Disturbances<'_>,
        func: Func,
        body: &Body,
        cfg: &Cfg,
        loops: &Loops,
    ) -> Self {
        let calls: Vec<Inst> =
            body.insts().filter(|&inst| disturbances.is_at(func, body, inst)).collect();
        let mut in_loop: SecondaryMap<Block, Option<Inst>> = SecondaryMap::new();
        for &call in &calls {
            let mut around = loops.innermost(body.inst(call).block);
            while let Some(header) = around.filter(|&header| in_loop[header].is_none()) {
                in_loop[header] = Some(call);
                around = loops.parent(header);
            }
        }

        let mut stretches = Self { calls, in_loop, on_entry: SecondaryMap::new() };
        let mut on_exit: SecondaryMap<Block, Option<Start>> = SecondaryMap::new();
        for &block in cfg.reverse_postorder() {
            let is_quiet_loop =
                loops.innermost(block) == Some(block) && stretches.in_loop[block].is_none();
            let counts = |&&from: &&Block| {
                cfg.is_reachable(from) && !(is_quiet_loop && loops.contains(block, from))
            };
            // A block that comes later has no stretch yet, and so differs.
            let mut incoming = cfg.predecessors(block).iter().filter(counts).map(|&it| on_exit[it]);
            let first = incoming.next().flatten();
            let common = first.filter(|_| incoming.all(|other| other == first));
            stretches.on_entry[block] = Some(common.unwrap_or(Start::Block(block)));
            on_exit[block] = Some(stretches.start(body, body.terminator(block)));
        }
        stretches
    }

    /// The start of the stretch that goes on after `inst`.
    pub(super) fn start(&self, body: &Body, inst: Inst) -> Start {
        let block = body.inst(inst).block;
        match self.calls[..self.calls.partition_point(|&call| call <= inst)].last() {
            Some(&call) if body.inst(call).block == block => Start::Call(call),
            _ => self.on_entry[block].unwrap_or(Start::Block(block)),
        }
    }

    /// A disturbing call in the loop of `header`.
    pub(super) fn disturbance_in(&self, header: Block) -> Option<Inst> {
        self.in_loop[header]
    }
}
