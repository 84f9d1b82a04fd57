//! What an instruction may do to the hidden variables, and a summary of that for each function.
//!
//! The summary ignores values and the order of instructions. It lets the many functions that call no
//! getter or setter go without SSA variables. Its sets only grow, so the solve ends.

use attributor_aa::Trust;
use attributor_aa::internals::{has_effectful_bundle, returns_twice};
use attributor_core::internals::VariableSet;
use attributor_core::{
    Attribute, Bounded, Change, Lattice, Position, Program, Query, Scope, Solver, Touch,
};
use attributor_ir::{
    AttrFlags, Attrs, Body, Call, CastOp, Detail, Func, Inst, InstFlags, MemoryEffects, Module,
    Opcode, TypeData,
};

use super::descriptions::Descriptions;

/// What an instruction or a function may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Effect {
    pub(crate) reads: VariableSet,
    /// What may be different when it returns.
    pub(crate) writes: VariableSet,
    /// What may be different when it unwinds.
    pub(crate) unwind_writes: VariableSet,
    /// What it gets or sets by name, itself or in anything that it runs.
    pub(crate) accesses: VariableSet,
}

impl Lattice for Effect {
    fn join(&mut self, other: &Self) -> Change {
        let old = *self;
        self.reads |= other.reads;
        self.writes |= other.writes;
        self.unwind_writes |= other.unwind_writes;
        self.accesses |= other.accesses;
        Change::when(*self != old)
    }
}

impl Bounded for Effect {
    fn best() -> Self {
        Self::default()
    }

    fn worst() -> Self {
        let all = VariableSet::ALL;
        Self { reads: all, writes: all, unwind_writes: all, accesses: VariableSet::EMPTY }
    }
}

/// An instruction that may do something to a variable.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub(crate) inst: Inst,
    /// What it does, or with a callee, the most that its attributes allow.
    pub(crate) bound: Effect,
    /// The body that says what it does.
    pub(crate) callee: Option<Func>,
}

impl Site {
    pub(crate) fn effect(&self, summary: impl FnOnce(Func) -> Effect) -> Effect {
        let Some(callee) = self.callee.map(summary) else { return self.bound };
        Effect {
            reads: callee.reads & self.bound.reads,
            writes: callee.writes & self.bound.writes,
            unwind_writes: callee.unwind_writes & self.bound.unwind_writes,
            accesses: callee.accesses,
        }
    }
}

/// Sorts instructions by what they do.
pub(crate) struct Classifier<'a> {
    module: &'a Module,
    descriptions: &'a Descriptions,
    trust: Trust,
    all: VariableSet,
    shared: VariableSet,
    restored: VariableSet,
    changed_by_signals: VariableSet,
    in_memory: VariableSet,
    read_by_floats: VariableSet,
    /// Whether the module spells any assumption that a plugin knows.
    has_assumptions: bool,
}

impl<'a> Classifier<'a> {
    pub(crate) fn new(module: &'a Module, descriptions: &'a Descriptions, trust: Trust) -> Self {
        let is_spelled = |name: &str| module.find_symbol(name.as_bytes()).is_some();
        Self {
            has_assumptions: is_spelled("llvm.assume")
                || descriptions.assumptions.iter().any(|(name, ..)| is_spelled(name)),
            module,
            descriptions,
            trust,
            all: descriptions.those(|_| true),
            shared: descriptions.those(|state| state.scope == Scope::Process),
            restored: descriptions.those(|state| state.restored_by_calls),
            changed_by_signals: descriptions.those(|state| state.changed_by_signals),
            in_memory: descriptions.those(|state| state.obeys_memory_attributes),
            read_by_floats: descriptions.those(|state| state.read_by_floating_point),
        }
    }

    /// The instructions of `func` that matter, in order.
    pub(crate) fn sites(&self, func: Func, body: &Body) -> Vec<Site> {
        let mut sites = Vec::new();
        for inst in body.insts().filter(|&inst| !body.inst(inst).is_debug()) {
            let site = match body.call(inst) {
                Some(call) => self.call(func, inst, &call),
                None => Site { inst, bound: self.instruction(body, inst), callee: None },
            };
            if site.bound != Effect::default() || site.callee.is_some() {
                sites.push(site);
            }
        }
        sites
    }

    #[inline]
    fn instruction(&self, body: &Body, inst: Inst) -> Effect {
        use CastOp::{FpExt, FpToSi, FpToUi, FpTrunc, SiToFp, UiToFp};
        let data = body.inst(inst);
        let mut writes = match data.opcode {
            // Hardware faults and the personality's own filters run code that the CFG does not show.
            Opcode::CatchPad | Opcode::CleanupPad | Opcode::CatchRet => self.all,
            _ => VariableSet::EMPTY,
        };
        if data.flags.contains(InstFlags::VOLATILE) {
            writes |= self.shared | self.changed_by_signals;
        }
        if matches!(data.detail, Detail::Access(access) if access.ordering.is_some()) {
            writes |= self.shared;
        }
        let computes_floats = match data.opcode {
            Opcode::Float(_)
            | Opcode::FCmp(_)
            | Opcode::Cast(FpExt | FpToSi | FpToUi | FpTrunc | SiToFp | UiToFp) => true,
            Opcode::AtomicRmw(_) => !matches!(self.module.ty(data.ty), TypeData::Integer(_)),
            _ => false,
        };
        let reads = if computes_floats { writes | self.read_by_floats } else { writes };
        Effect { reads, writes, ..Effect::default() }
    }

    fn call(&self, caller: Func, inst: Inst, call: &Call<'_>) -> Site {
        let mut effect = Effect::default();
        let description = self.descriptions.of_call(self.module, caller, call);
        if returns_twice(self.module, call) || has_effectful_bundle(self.module, call) {
            let bound =
                Effect { reads: self.all, writes: self.all, unwind_writes: self.all, ..effect };
            return Site { inst, bound, callee: None };
        }
        let callee = self.trust.followed_callee(self.module, caller, call);
        let undescribed = description.map_or(self.all, |description| description.undescribed);
        if !undescribed.is_empty() {
            let (reads, writes) = self.allowed(call);
            // A body may show that it does not restore the state after all. So may a runtime's name
            // that is called with the wrong type.
            let is_mismatched = description.is_none() && self.names_declaration(call);
            let restored =
                if callee.is_some() || is_mismatched { VariableSet::EMPTY } else { self.restored };
            effect.reads = undescribed & reads;
            effect.writes = (undescribed & writes) - restored;
        }
        if let Some(description) = description {
            effect.accesses = description.accesses();
            effect.reads |= description.depends_on();
            effect.writes |= description.writes();
        }
        let flags = self.module.call_flags(call);
        // A barrier on a GPU is an intrinsic, and lets other threads through.
        if flags.contains(AttrFlags::CONVERGENT) && description.is_some_and(|d| !d.is_accessor()) {
            effect.reads |= self.shared;
            effect.writes |= self.shared;
        }
        if !flags.contains(AttrFlags::NO_UNWIND) {
            effect.unwind_writes = effect.writes;
        }
        Site { inst, bound: effect, callee }
    }

    fn names_declaration(&self, call: &Call<'_>) -> bool {
        let attributor_ir::Value::Const(callee) = call.callee else { return false };
        let func =
            self.module.addressed_global(callee).and_then(|global| self.module.as_function(global));
        let description = func.and_then(|func| self.descriptions.of(func));
        description
            .is_some_and(|description| !(description.clobbers | description.accesses()).is_empty())
    }

    /// What the attributes and assumptions of a call that no plugin describes let it read and write.
    fn allowed(&self, call: &Call<'_>) -> (VariableSet, VariableSet) {
        let declared = self
            .module
            .callee(call)
            .map_or(Attrs::NONE, |callee| self.module.function(callee).attrs);
        let memory = self.module.call_memory(call);
        let elsewhere = memory - MemoryEffects::ARGUMENT;
        let (mut reads, mut writes) = (self.all, self.all);
        if !elsewhere.intersects(MemoryEffects::WRITE) {
            writes = writes - self.in_memory;
        }
        if elsewhere.is_empty() {
            reads = reads - self.in_memory;
        }
        for attrs in [call.function_attrs, declared].into_iter().filter(|_| self.has_assumptions) {
            let listed = self.module.string_attribute(attrs, "llvm.assume").unwrap_or_default();
            let holds = |name: &str| {
                listed.split(|&byte| byte == b',').any(|entry| entry == name.as_bytes())
                    || self.module.string_attribute(attrs, name).is_some()
            };
            for (variable, touch) in self.assumptions(holds) {
                writes = writes - variable;
                if touch == Touch::No {
                    reads = reads - variable;
                }
            }
        }
        if !memory.is_empty() && !self.module.call_flags(call).contains(AttrFlags::NO_SYNC) {
            (reads, writes) = (reads | self.shared, writes | self.shared);
        }
        (reads, writes)
    }

    /// The variables that some assumption which `holds` keeps a call from writing.
    fn assumptions(
        &self,
        holds: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = (VariableSet, Touch)> {
        let mut promised = [(VariableSet::EMPTY, Touch::No), (VariableSet::EMPTY, Touch::Reads)];
        for (name, touch, variables) in &self.descriptions.assumptions {
            if let Some((set, _)) =
                promised.iter_mut().find(|(_, kind)| kind == touch).filter(|_| holds(name))
            {
                *set |= *variables;
            }
        }
        promised.into_iter()
    }
}

struct Summariser<'a> {
    /// By function index.
    sites: &'a [Vec<Site>],
    /// By function index, then by block: whether a return can follow.
    may_return: Vec<Vec<bool>>,
}

impl Attribute for Summariser<'_> {
    type State = Effect;

    fn update(&mut self, position: Position, query: &mut Query<'_, Effect>) -> Effect {
        let (program, mut summary) = (query.program(), Effect::default());
        let Some((func, (body, _))) =
            position.function().and_then(|func| Some((func, program.body(func)?)))
        else {
            return Effect::worst();
        };
        let may_return = &self.may_return[func.index()];
        for site in &self.sites[func.index()] {
            let effect = site.effect(|callee| *query.own(Position::Function(callee)));
            let data = body.inst(site.inst);
            let (next, pad) = match *body.targets(site.inst) {
                [normal, pad] if data.opcode == Opcode::Invoke => (normal, Some(pad)),
                _ => (data.block, None),
            };
            if may_return[next.index()] {
                summary.writes |= effect.writes;
            }
            if pad.is_some_and(|pad| may_return[pad.index()]) {
                summary.writes |= effect.unwind_writes;
            }
            summary.reads |= effect.reads;
            summary.unwind_writes |= effect.writes | effect.unwind_writes;
            summary.accesses |= effect.accesses;
        }
        // A callback, and a callee that is not believed, still want to hear the state on entry.
        for call in program
            .call_graph()
            .calls(func)
            .iter()
            .filter(|call| program.body(call.callee).is_some())
        {
            summary.accesses |= query.own(Position::Function(call.callee)).accesses;
        }
        summary
    }
}

/// The summary of each function, by function index.
pub(crate) fn summarise(program: &Program<'_>, sites: &[Vec<Site>]) -> Vec<Effect> {
    let mut attribute = Summariser { sites, may_return: vec![Vec::new(); sites.len()] };
    let defined = || program.module().bodies().map(|(func, _)| func);
    for func in defined() {
        attribute.may_return[func.index()] = blocks_before_returns(program, func);
    }
    let mut solver = Solver::new(program);
    let key = solver.add(&mut attribute);
    defined().for_each(|func| solver.seed(key, Position::Function(func)));
    let solution = solver.solve();
    let mut summaries = vec![Effect::worst(); sites.len()];
    for func in defined() {
        summaries[func.index()] =
            solution.get(key, Position::Function(func)).copied().unwrap_or(Effect::worst());
    }
    summaries
}

fn blocks_before_returns(program: &Program<'_>, func: Func) -> Vec<bool> {
    let Some((body, flow)) = program.body(func) else { return Vec::new() };
    let mut marked = vec![false; body.block_count()];
    let mut pending: Vec<_> = body
        .blocks()
        .filter(|&block| body.inst(body.terminator(block)).opcode == Opcode::Ret)
        .collect();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut marked[block.index()], true) {
            pending.extend(flow.cfg.predecessors(block));
        }
    }
    marked
}
