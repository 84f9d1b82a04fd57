//! Which hidden variables may still be read after each setter.
//!
//! This is a backward liveness problem over sets of variables. Unknown calls, unwinding, and returns
//! to unknown callers all read. A setter ends a variable's life only if it is sure to overwrite it,
//! and one that has just been deleted does not.
//!
//! Each function is solved once, callees first, with what is live on its return left open. A sweep
//! down the call graph then fills that in. A call of a function that is not solved yet, as in
//! recursion, reads all that its summary does.

use attributor_aa::FunctionFacts;
use attributor_core::internals::{Transfers, Variable, VariableSet};
use attributor_core::{Bounded, Bracket, Change, Lattice, Position, Term, dataflow};
use attributor_ir::{AttrFlags, Block, CallSite, Func, Inst, InstFlags, Opcode};
use hashbrown::HashMap;

use super::changes::Changes;
use super::expressions::Expressions;
use super::findings::Findings;
use crate::engine::Step;

/// The variables whose present values may yet matter.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct LiveVariables {
    /// Those that may be read before the function returns.
    read: VariableSet,
    /// Those that may be handed back to the caller.
    returned: VariableSet,
}

impl Lattice for LiveVariables {
    fn join(&mut self, other: &Self) -> Change {
        let old = *self;
        self.read |= other.read;
        self.returned |= other.returned;
        Change::when(*self != old)
    }
}

impl Bounded for LiveVariables {
    fn best() -> Self {
        Self::default()
    }

    fn worst() -> Self {
        Self { read: VariableSet::ALL, returned: VariableSet::ALL }
    }
}

/// What one step does to liveness.
struct ReadsAndKills {
    reads: VariableSet,
    /// What it is sure to overwrite.
    kills: VariableSet,
}

/// The liveness of the variables in every function that follows some.
#[derive(Default)]
pub(super) struct Liveness {
    on_entry: HashMap<Func, LiveVariables>,
    /// After each call that accesses a variable.
    after: HashMap<(Func, Inst), LiveVariables>,
    on_return: HashMap<Func, VariableSet>,
}

impl Liveness {
    /// The liveness once `changes` are made.
    pub(super) fn new(findings: &Findings<'_>, changes: &Changes) -> Self {
        let graph = findings.analysis.program().call_graph();
        let tracking = || {
            graph.bottom_up().iter().copied().filter(|func| findings.equalities.contains_key(func))
        };
        let mut liveness = Self::default();
        for facts in tracking().filter_map(|func| findings.analysis.function(func)) {
            let mut transfer = BlockTransfer { findings, changes, facts, liveness: &mut liveness };
            let blocks =
                dataflow::backward(&facts, |block, live| transfer.before_block(block, live));
            liveness.on_entry.insert(facts.func(), blocks[Block::ENTRY]);
        }
        for func in tracking().rev() {
            let mut live =
                if graph.has_unknown_callers(func) { VariableSet::ALL } else { VariableSet::EMPTY };
            for &site in graph.callers(func) {
                live |= liveness.live_on_return_to(findings, site);
            }
            liveness.on_return.insert(func, live);
        }
        liveness
    }

    /// Whether nothing can read the value that `variable` has after the call `inst`.
    pub(super) fn is_dead_after(&self, func: Func, inst: Inst, variable: Variable) -> bool {
        !self.live_after(func, inst).contains(variable)
    }

    fn live_after(&self, func: Func, inst: Inst) -> VariableSet {
        match (self.after.get(&(func, inst)), self.on_return.get(&func)) {
            (Some(after), Some(&on_return)) => after.read | (after.returned & on_return),
            _ => VariableSet::ALL,
        }
    }

    fn live_on_return_to(&self, findings: &Findings<'_>, site: CallSite) -> VariableSet {
        if !findings.analysis.is_live(Position::CallSite(site.caller, site.inst)) {
            return VariableSet::EMPTY;
        }
        let step = findings.tracker.step_at(site.caller, site.inst);
        let is_followed =
            !site.is_callback() && step.is_some_and(|step| step.callee == Some(site.callee));
        if is_followed { self.live_after(site.caller, site.inst) } else { VariableSet::ALL }
    }
}

/// The transfer function for the blocks of one function.
struct BlockTransfer<'t> {
    findings: &'t Findings<'t>,
    changes: &'t Changes,
    facts: FunctionFacts<'t>,
    liveness: &'t mut Liveness,
}

impl BlockTransfer<'_> {
    fn before_block(&mut self, block: Block, mut live: LiveVariables) -> LiveVariables {
        let terminator = self.facts.body().terminator(block);
        let data = self.facts.body().inst(terminator);
        if data.opcode == Opcode::Ret {
            live.returned = VariableSet::ALL;
        } else if data.opcode == Opcode::Resume || data.flags.contains(InstFlags::UNWINDS_TO_CALLER)
        {
            live.read = VariableSet::ALL;
        }
        for inst in self.facts.live_insts_in(block).rev() {
            live = self.before_inst(inst, live);
            if inst == terminator
                && let Some(&reads) = self.changes.new_reads.get(&(self.facts.func(), block))
            {
                live.read |= reads;
            }
        }
        live
    }

    fn before_inst(&mut self, inst: Inst, mut live: LiveVariables) -> LiveVariables {
        let func = self.facts.func();
        let step = self.findings.tracker.step_at(func, inst);
        if step.is_some_and(Step::has_accesses) {
            self.liveness.after.insert((func, inst), live);
        }
        if self.changes.deleted.contains(&(func, inst)) {
            return live;
        }
        if let Some(step) = step {
            let ReadsAndKills { reads, kills } =
                self.of_solved_callee(step).unwrap_or_else(|| self.of_description(step));
            live.read = (live.read - kills) | reads;
            live.returned = live.returned - kills;
        }
        if self.may_unwind_to_handler(inst, step) {
            live.read = VariableSet::ALL;
        }
        live
    }

    /// Whether `inst` may throw an exception that something catches.
    fn may_unwind_to_handler(&self, inst: Inst, step: Option<&Step>) -> bool {
        let module = self.findings.analysis.module();
        let opcode = self.facts.body().inst(inst).opcode;
        let own_attrs = module.function(self.facts.func()).attrs;
        let is_accessor = |step: &Step| {
            step.description().is_some_and(|description| description.is_accessor())
                || self.findings.accessor(&self.facts, step).is_some()
        };
        opcode.is_call()
            && (opcode == Opcode::Invoke || !module.attrs(own_attrs).has(AttrFlags::NO_UNWIND))
            && !step.is_some_and(is_accessor)
            && self.facts.call_may_unwind(inst)
    }

    fn of_solved_callee(&self, step: &Step) -> Option<ReadsAndKills> {
        let callee = step.callee?;
        let entry = self.liveness.on_entry.get(&callee)?;
        let tracked = self.findings.tracker.tracked(callee);
        Some(ReadsAndKills {
            reads: (entry.read & tracked) | (step.mod_ref.reads - tracked),
            kills: tracked - entry.returned,
        })
    }

    fn of_description(&self, step: &Step) -> ReadsAndKills {
        let mut reads = step.mod_ref.reads;
        let mut kills = VariableSet::EMPTY;
        let Some(description) = step.description() else { return ReadsAndKills { reads, kills } };
        for &(variable, bracket) in &description.brackets {
            match bracket {
                Bracket::Close(_) if !step.transfer.clobbers.contains(variable) => {
                    kills |= variable.into();
                }
                _ => reads |= variable.into(),
            }
        }
        let looks = |term: &Term| term.mentions(&Term::Current);
        for &(variable, ref spawn) in &description.spawns {
            if looks(&spawn.entry) {
                reads |= variable.into();
            }
        }
        let classes = &self.findings.equalities[&self.facts.func()];
        let expressions = Expressions { facts: &self.facts, classes };
        for &(variable, ref write) in &description.setters {
            if write.result.as_ref().is_some_and(looks) || looks(&write.removable) {
                reads |= variable.into();
            }
            if write.keys.is_empty() && expressions.overwrites(step.inst, variable, &write.value) {
                kills |= variable.into();
            }
        }
        ReadsAndKills { reads, kills }
    }
}
