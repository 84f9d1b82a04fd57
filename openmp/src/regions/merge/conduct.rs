//! What a region may do that a fork or a join would have undone, or kept apart.
//!
//! Each region starts from the control variables and the floating-point mode of the code that forks
//! it. In a shared team it would start from what the region before it left. A function's conduct is
//! the union over all that it calls or names, since it may hand a function to the runtime.

use std::cell::OnceCell;

use attributor_aa::Analysis;
use attributor_aa::internals::{LibraryKind, endless_loops, loops_of};
use attributor_core::Facts;
use attributor_ir::{
    AttrFlags, Block, Body, Call, CastOp, Detail, Exactness, Func, Inst, InstFlags, IntrinsicFlags,
    MemoryEffects, Module, Opcode, Ordering, Type, Value,
};

use super::slots::total_frame_size;
use crate::icv::{Entry, Owner, Routine, TABLE, is_from_flang, routine};
use crate::regions::forks::Fork;

/// The most bytes of a frame that may become a part of the shared region's.
pub(super) const MAX_INLINED_FRAME: u64 = 4096;

/// How the names start of the functions that change the rounding mode, or flush to zero.
const FLOAT_MODE_SETTERS: [&str; 8] = [
    "fesetround",
    "fesetenv",
    "fesetmode",
    "feupdateenv",
    "llvm.set.rounding",
    "llvm.set.fp",
    "llvm.x86.sse.ldmxcsr",
    "llvm.aarch64.set.fpcr",
];

bitflags::bitflags! {
    /// An upper bound on what some code does.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Conduct: u8 {
        const SETS_ICVS = 1;
        const READS_ICVS = 1 << 1;
        const SETS_FLOAT_MODE = 1 << 2;
        const READS_FLOAT_MODE = 1 << 3;
        /// It may end the program, hang, or order memory with a thread outside the team.
        const INTERACTS = 1 << 4;
        /// It cancels, or plainly calls a setter. Inside `teams`, libomp lets that size the next team.
        const NEEDS_ITS_JOIN = 1 << 5;
        /// It may hide a setter; or fork, after which the next fork displays its affinity again; or
        /// make tasks with dependences, whose records only a join frees.
        const MUST_BE_LAST = 1 << 6;
        /// Inlined beside other code, it would keep much of the stack while that runs. Link-time
        /// optimization may bring in the frame of an unknown function.
        const HAS_LARGE_FRAME = 1 << 7;

        const SETS =
            Self::SETS_ICVS.bits() | Self::SETS_FLOAT_MODE.bits() | Self::MUST_BE_LAST.bits();
        const READS = Self::READS_ICVS.bits() | Self::READS_FLOAT_MODE.bits();
        const UNKNOWN = Self::SETS.bits()
            | Self::READS.bits()
            | Self::INTERACTS.bits()
            | Self::HAS_LARGE_FRAME.bits();
    }
}

impl Conduct {
    /// Whether code of conduct `later` could tell that this ran in the same region.
    pub(super) fn disturbs(self, later: Self) -> bool {
        (self | later).contains(Self::NEEDS_ITS_JOIN)
            || self.contains(Self::MUST_BE_LAST)
            || (self.contains(Self::SETS_ICVS) && later.contains(Self::READS_ICVS))
            || (self.contains(Self::SETS_FLOAT_MODE) && later.contains(Self::READS_FLOAT_MODE))
    }

    /// That of `inst` itself, without what it calls.
    pub(super) fn of_operation(module: &Module, body: &Body, inst: Inst) -> Self {
        let data = body.inst(inst);
        let orders = matches!(data.detail, Detail::Access(access)
            if access.ordering.is_some_and(|it| !matches!(it, Ordering::Unordered | Ordering::Monotonic)));
        if orders && !module.is_compiler_fence(data) || data.flags.contains(InstFlags::VOLATILE) {
            return Self::INTERACTS | Self::READS_FLOAT_MODE;
        }
        let is_float = match data.opcode {
            Opcode::Float(_) | Opcode::FCmp(_) => true,
            Opcode::Cast(op) => {
                matches!(op, CastOp::FpTrunc | CastOp::FpExt | CastOp::UiToFp | CastOp::SiToFp)
            }
            Opcode::Call | Opcode::AtomicRmw(_) => {
                data.ty != Type::VOID
                    && module.integer_width(data.ty).is_none()
                    && !module.is_pointer(data.ty)
            }
            _ => false,
        };
        if is_float { Self::READS_FLOAT_MODE } else { Self::empty() }
    }
}

/// The conduct of each function of a module.
pub(super) struct Conducts {
    /// Without what [`may_hang`] adds.
    of_functions: Vec<Conduct>,
    /// For each function: those that name it, and what they take from it.
    users: Vec<Vec<(Func, Conduct)>>,
    /// With that too. It takes a solve of values, which most regions of real programs do not need.
    with_hangs: OnceCell<Vec<Conduct>>,
    /// By function index: whether a region of this module may lead to it.
    is_nested: Vec<bool>,
    /// Whether a worker may round otherwise than the thread that forks. libomp copies the mode only
    /// on x86, and not under `KMP_INHERIT_FP_CONTROL=false`. C allows another mode only in code that
    /// is `strictfp`, but programs overlook that, and Fortran has no such rule.
    pub(super) float_modes_may_differ: bool,
}

impl Conducts {
    pub(super) fn new(facts: &Facts<'_>) -> Self {
        let module: &Module = facts.module();
        let mut routines: Vec<Option<Routine>> = vec![None; module.function_count()];
        let mut conducts: Vec<Conduct> = vec![Conduct::UNKNOWN; module.function_count()];
        let mut users: Vec<Vec<(Func, Conduct)>> = vec![Vec::new(); module.function_count()];
        module.functions().for_each(|func| routines[func.index()] = routine(module, func));
        for (func, body) in module.bodies().filter(|&(func, _)| has_known_body(module, func)) {
            let mut own = Conduct::empty();
            own.set(Conduct::HAS_LARGE_FRAME, total_frame_size(module, body) > MAX_INLINED_FRAME);
            for inst in body.insts() {
                // What is set on the way to `exit` or `abort` reaches no later region.
                let end = body.inst(body.terminator(body.inst(inst).block)).opcode;
                let mask = if end == Opcode::Unreachable { !Conduct::SETS } else { Conduct::all() };
                own |= Conduct::of_operation(module, body, inst);
                if let Some(call) = body.call(inst) {
                    own |= of_call(module, func, &call, &routines) & mask;
                }
                for &operand in body.operands(inst) {
                    if let Some(named) = named_function(module, operand)
                        && !module.function(named).is_declaration()
                    {
                        users[named.index()].push((func, mask));
                    }
                }
            }
            conducts[func.index()] = own;
        }
        spread(module, &users, &mut conducts);
        let sets_float_mode =
            |func: Func| FLOAT_MODE_SETTERS.iter().any(|it| module.name_starts_with(func, it));
        let float_modes_may_differ =
            is_from_flang(module) || module.functions().any(sets_float_mode);
        let is_nested: Vec<bool> = find_nested(module);
        Self {
            of_functions: conducts,
            is_nested,
            users,
            with_hangs: OnceCell::new(),
            float_modes_may_differ,
        }
    }

    pub(super) fn of(&self, facts: &Facts<'_>, func: Func) -> Conduct {
        let conduct: Conduct = self.of_functions[func.index()];
        if conduct.contains(Conduct::INTERACTS) {
            return conduct;
        }
        self.with_hangs.get_or_init(|| {
            let (analysis, mut conducts) = (Analysis::of(facts), self.of_functions.clone());
            for (func, _) in facts.module().bodies() {
                if !conducts[func.index()].contains(Conduct::INTERACTS) && may_hang(&analysis, func)
                {
                    conducts[func.index()] |= Conduct::INTERACTS;
                }
            }
            spread(facts.module(), &self.users, &mut conducts);
            conducts
        })[func.index()]
    }

    pub(super) fn is_nested(&self, func: Func) -> bool {
        self.is_nested[func.index()]
    }

    pub(super) fn has_large_frame(&self, func: Func) -> bool {
        self.of_functions[func.index()].contains(Conduct::HAS_LARGE_FRAME)
    }
}

/// By function index: whether it is the body of a region, or one such names it by way of others.
fn find_nested(module: &Module) -> Vec<bool> {
    let mut is_nested: Vec<bool> = vec![false; module.function_count()];
    let mut pending: Vec<Func> = Vec::new();
    for func in module.functions() {
        let forks = module.calls_in(func).iter().filter_map(|&inst| Fork::of(module, func, inst));
        pending.extend(forks.map(|fork| fork.body));
    }
    while let Some(func) = pending.pop() {
        if !std::mem::replace(&mut is_nested[func.index()], true) {
            module.visit_named(func, &mut |global| pending.extend(module.as_function(global)));
        }
    }
    is_nested
}

/// Gives each function the conduct of those that it names.
fn spread(module: &Module, users: &[Vec<(Func, Conduct)>], conducts: &mut [Conduct]) {
    let mut pending: Vec<Func> = module.functions().collect();
    while let Some(func) = pending.pop() {
        for &(user, mask) in &users[func.index()] {
            let gained = conducts[func.index()] & mask;
            if !conducts[user.index()].contains(gained) {
                conducts[user.index()] |= gained;
                pending.push(user);
            }
        }
    }
}

/// Whether `func` may go round for ever by itself. Even a loop that must make progress may poll.
fn may_hang(analysis: &Analysis<'_>, func: Func) -> bool {
    let program = analysis.program();
    let (Some((body, flow)), Some(loops), Some(facts)) =
        (program.body(func), loops_of(program, func), analysis.function(func))
    else {
        return true;
    };
    let is_atomic = |value: &Value| {
        matches!(*value, Value::Inst(inst)
            if matches!(body.inst(inst).detail, Detail::Access(access) if access.ordering.is_some()))
    };
    let closes_irreducible_cycle = |&block: &Block| {
        body.successors(block).iter().any(|&next| {
            flow.cfg.order(next) <= flow.cfg.order(block) && !flow.dominators.dominates(next, block)
        })
    };
    program.call_graph().is_recursive(func)
        || body.insts().any(|inst| body.operands(inst).iter().any(is_atomic))
        || flow.cfg.reverse_postorder().iter().any(closes_irreducible_cycle)
        || endless_loops(facts, &loops).next().is_some()
}

/// Another copy of the same source does the same with the runtime's state.
fn has_known_body(module: &Module, func: Func) -> bool {
    module.exactness(module.function(func).global) != Exactness::Unknown
}

fn named_function(module: &Module, value: Value) -> Option<Func> {
    let Value::Const(constant) = value else { return None };
    module.as_function(module.addressed_global(constant)?)
}

/// What `call` does besides running a definition that it names.
fn of_call(
    module: &Module,
    caller: Func,
    call: &Call<'_>,
    routines: &[Option<Routine>],
) -> Conduct {
    let Some(callee) = module.callee(call) else { return Conduct::UNKNOWN };
    if let Some(intrinsic) = module.intrinsic(callee) {
        return if intrinsic.has(IntrinsicFlags::STATELESS) {
            Conduct::empty()
        } else if intrinsic.has(IntrinsicFlags::PURE) || is_arithmetic(module, call) {
            Conduct::READS_FLOAT_MODE
        } else {
            Conduct::UNKNOWN
        };
    }
    match routines[callee.index()] {
        None if module.function(callee).is_declaration() => Conduct::UNKNOWN,
        None => Conduct::empty(),
        Some(Routine::Foreign) => match LibraryKind::of_call(module, caller, call) {
            Some(LibraryKind::Computing) => Conduct::READS_FLOAT_MODE,
            Some(_) => Conduct::SETS_ICVS | Conduct::READS | Conduct::INTERACTS,
            None if module.call_memory(call).intersects(MemoryEffects::WRITE) => Conduct::UNKNOWN,
            None => Conduct::UNKNOWN - Conduct::SETS,
        },
        Some(routine) => of_routine(&module.function_name(callee), routine, module, call),
    }
}

/// Whether the attributes of an intrinsic's call say that it only computes.
fn is_arithmetic(module: &Module, call: &Call<'_>) -> bool {
    module.call_memory(call).is_empty() && module.call_flags(call).contains(AttrFlags::WILL_RETURN)
}

fn of_routine(name: &str, routine: Routine, module: &Module, call: &Call<'_>) -> Conduct {
    match routine {
        _ if name.starts_with("__kmpc_cancel") => Conduct::NEEDS_ITS_JOIN,
        _ if name.starts_with("__kmpc_dispatch_init") && has_fixed_schedule(module, call) => {
            Conduct::empty()
        }
        _ if name.starts_with("__kmpc_dispatch_init") => Conduct::READS_ICVS,
        // The combiners and copiers that these run are named by the caller.
        _ if ["dispatch_", "reduce", "end_reduce", "copyprivate", "barrier"]
            .iter()
            .any(|start| name.strip_prefix("__kmpc_").is_some_and(|it| it.starts_with(start))) =>
        {
            Conduct::empty()
        }
        Routine::Getter(icv, _) if TABLE[icv].owner == Owner::Position => Conduct::empty(),
        Routine::Getter(..) | Routine::Entry(Entry::GetNested) => Conduct::READS_ICVS,
        Routine::Setter(..) | Routine::Entry(Entry::SetNested) => {
            Conduct::UNKNOWN | Conduct::NEEDS_ITS_JOIN
        }
        Routine::Quiet
        | Routine::Entry(Entry::Master | Entry::Masked | Entry::Single | Entry::InParallel) => {
            Conduct::empty()
        }
        Routine::Waiting => Conduct::INTERACTS,
        Routine::Scheduling if name.contains("_deps") => {
            Conduct::READS_ICVS | Conduct::INTERACTS | Conduct::MUST_BE_LAST
        }
        // A task starts with a copy of its creator's variables, and a detached one waits for anyone.
        Routine::Scheduling
        | Routine::Entry(
            Entry::AllocateTask | Entry::BeginUndeferred | Entry::EndUndeferred | Entry::TaskLoop,
        ) => Conduct::READS_ICVS | Conduct::INTERACTS,
        // A nested region of one thread can leak its variables.
        Routine::Entry(_) | Routine::RunningUserCode | Routine::Foreign => Conduct::UNKNOWN,
        Routine::Unlisted => Conduct::UNKNOWN | Conduct::NEEDS_ITS_JOIN,
    }
}

/// Whether a call of `__kmpc_dispatch_init_*` names a schedule other than `runtime`.
fn has_fixed_schedule(module: &Module, call: &Call<'_>) -> bool {
    // The low byte of libomp's `sched_type`: static, dynamic and guided, plain and `ordered`.
    const FIXED: [u8; 8] = [33, 34, 35, 36, 65, 66, 67, 68];
    let Some(&Value::Const(kind)) = call.arguments.get(2) else { return false };
    module.integer(kind).is_some_and(|kind| FIXED.contains(&(kind as u8)))
}
