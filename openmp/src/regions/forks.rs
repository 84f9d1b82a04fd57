//! Reads the calls that fork a team, and the clauses that are pushed for them.

use attributor_ir::{Block, Body, Func, Inst, Module, Opcode, Value};
use hashbrown::{HashMap, HashSet};

use crate::icv::{Entry, Routine, routine};

/// How many parameters of a region's body the runtime supplies: two pointers to thread numbers.
pub(crate) const RUNTIME_PARAMETERS: usize = 2;

/// A call of `__kmpc_fork_call` whose arguments fit a body that the module defines.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fork<'m> {
    /// The runtime's function.
    pub(crate) entry: Func,
    /// The source location that the runtime is given, a constant.
    pub(crate) ident: Value,
    /// What each thread of the team runs.
    pub(crate) body: Func,
    /// What the body gets after the runtime's own parameters.
    pub(crate) captures: &'m [Value],
}

impl<'m> Fork<'m> {
    /// Which argument is the first capture.
    pub(crate) const FIRST_CAPTURE: usize = 3;

    pub(crate) fn of(module: &'m Module, func: Func, inst: Inst) -> Option<Self> {
        let code: &Body = module.function(func).body()?;
        let call = code.call(inst)?;
        let entry = module.callee(&call)?;
        let [ident, Value::Const(count), Value::Const(address), ref captures @ ..] =
            *call.arguments
        else {
            return None;
        };
        let body = module.as_function(module.addressed_global(address)?)?;
        let function = module.function(body);
        let (own, others) = function.parameters.split_at_checked(RUNTIME_PARAMETERS)?;
        let types = captures.iter().map(|&capture| module.value_type(func, capture));
        let fits = routine(module, entry) == Some(Routine::Entry(Entry::Fork))
            && code.inst(inst).opcode == Opcode::Call
            && matches!(ident, Value::Const(_))
            && call.bundles.is_empty()
            && function.body().is_some()
            && function.convention.is_none()
            && !function.variadic
            && module.integer(count) == Some(captures.len() as u128)
            && own.iter().all(|parameter| module.address_space(parameter.ty) == Some(0))
            && others.iter().map(|parameter| parameter.ty).eq(types);
        fits.then_some(Self { entry, ident, body, captures })
    }
}

/// The clauses that decide which team a fork gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Clauses {
    pub(crate) num_threads: Option<Value>,
    pub(crate) proc_bind: Option<Value>,
}

/// The clauses of one fork, with the calls that push them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pushed {
    pub(crate) clauses: Clauses,
    pub(crate) calls: Vec<Inst>,
}

/// What is pushed for each `__kmpc_fork_call` of `body`. A fork is left out if it may get a clause
/// of another kind, or one from another block or from before another call.
pub(crate) fn find_clauses(module: &Module, body: &Body) -> HashMap<Inst, Pushed> {
    let mut found: HashMap<Inst, Pushed> = HashMap::new();
    // For each block, the first call that uses up what is pushed.
    let mut first_takers: HashMap<Block, Inst> = HashMap::new();
    let mut left_open: Vec<Block> = Vec::new();
    for block in body.blocks() {
        let (mut pushed, mut is_clear) = (Pushed::default(), true);
        for inst in body.block_insts(block) {
            let Some(call) = body.call(inst) else { continue };
            let callee = module.callee(&call);
            let of_runtime = callee.filter(|&it| module.name_starts_with(it, "__kmpc_"));
            match of_runtime.and_then(|callee| routine(module, callee)) {
                Some(Routine::Entry(Entry::PushNumThreads)) => {
                    pushed.clauses.num_threads = Some(call.arguments[2]);
                    pushed.calls.push(inst);
                }
                Some(Routine::Entry(Entry::PushProcBind)) => {
                    pushed.clauses.proc_bind = Some(call.arguments[2]);
                    pushed.calls.push(inst);
                }
                Some(Routine::Entry(
                    entry @ (Entry::Fork
                    | Entry::ForkIf
                    | Entry::ForkTeams
                    | Entry::BeginSerialized),
                )) => {
                    first_takers.entry(block).or_insert(inst);
                    let taken = std::mem::take(&mut pushed);
                    if std::mem::replace(&mut is_clear, true) && entry == Entry::Fork {
                        found.insert(inst, taken);
                    }
                }
                _ if of_runtime.is_some_and(|it| module.function_name(it).contains("_push_")) => {
                    is_clear = false;
                }
                Some(Routine::Getter(..)) => {}
                _ => {
                    is_clear &= pushed.calls.is_empty() || module.called_intrinsic(&call).is_some()
                }
            }
        }
        if !is_clear || !pushed.calls.is_empty() {
            left_open.extend(body.successors(block));
        }
    }
    let mut seen: HashSet<Block> = HashSet::new();
    while let Some(block) = left_open.pop() {
        if let Some(taker) = first_takers.get(&block) {
            found.remove(taker);
        } else if seen.insert(block) {
            left_open.extend(body.successors(block));
        }
    }
    found
}
