//! Which ODR functions must be copied for a getter or setter to be rewritten.
//!
//! The rewrites are tried on an analysis that trusts every ODR body. From each, a walk goes along the
//! stretch of code over which the rewrite needs the state to be known, and collects the calls there.

use attributor_aa::passes::{CopyClient, CopyPlanner};
use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::Facts;
use attributor_core::dataflow::{PathWalk, TooLong, Visit};
use attributor_core::internals::VariableSet;
use attributor_ir::{CallSite, Exactness, Func, Inst, Value};
use hashbrown::HashSet;

use super::changes::Changes;
use super::findings::Findings;
use super::in_loops::calls_to_trust;
use super::rewrite::dry_run;
use crate::engine::{Descriptions, HIDDEN_STATE, Tracker};

/// The most ODR functions that are copied for one rewrite.
const MAX_COPIES: usize = 48;
/// The most instructions that are searched for one rewrite.
const MAX_SEARCHED: usize = 5_000;
/// The most that are searched for all rewrites together, besides [`SEARCHED_PER_REWRITE`] for each.
const MAX_SEARCHED_IN_ALL: usize = 20 * MAX_SEARCHED;
const SEARCHED_PER_REWRITE: usize = 50;

/// Asks for the private copies that would let getters and setters be rewritten.
pub struct CopiesForAccessors;

impl CopyClient for CopiesForAccessors {
    fn group(&self) -> &'static str {
        HIDDEN_STATE
    }

    fn may_want_copies(&self, facts: &Facts<'_>) -> bool {
        Descriptions::of_module(facts).has_state()
    }

    fn want_copies(&self, trial: &Facts<'_>, planner: &mut CopyPlanner<'_>) {
        let tracker: &Tracker = trial.get();
        let analysis = Analysis::of(trial);
        let changes = dry_run(trial);
        let mut gains: Vec<(Func, Inst)> =
            changes.answered.union(&changes.deleted).copied().collect();
        gains.sort_unstable();
        let mut allowance = MAX_SEARCHED_IN_ALL + SEARCHED_PER_REWRITE * gains.len();
        let start_up = tracker.descriptions.variables.those(|state| state.counts_start_up);
        for (func, inst) in gains {
            let Some(facts) = analysis.function(func) else { continue };
            let Some(step) = tracker.step_at(func, inst) else { continue };
            let limit = MAX_SEARCHED.min(allowance);
            let variables: VariableSet = step.mod_ref.accesses - start_up;
            let mut search = Search::new(tracker, &analysis, &changes, variables, limit);
            if search.run(facts, inst).is_ok() {
                for &(caller, call) in &search.calls {
                    planner.want_call(caller, call);
                }
            }
            allowance -= limit - search.walk.steps_left();
        }
        if !tracker.descriptions.variables.dynamic().is_empty() {
            want_copies_in_loops(&Findings::new(tracker, &analysis), &changes, planner);
        }
    }
}

/// Each call gets its own allowance, so one that is too costly does not keep the others from their copies.
fn want_copies_in_loops(findings: &Findings<'_>, changes: &Changes, planner: &mut CopyPlanner<'_>) {
    let Findings { tracker, analysis, .. } = *findings;
    for facts in analysis.functions() {
        for inst in calls_to_trust(findings, facts) {
            let mut search =
                Search::new(tracker, analysis, changes, VariableSet::EMPTY, MAX_SEARCHED);
            if search.trust_call(facts.func(), inst).is_ok() {
                search.calls.iter().for_each(|&(caller, call)| planner.want_call(caller, call));
            }
        }
    }
}

/// The search for the calls that one rewrite rests on.
struct Search<'s> {
    tracker: &'s Tracker,
    analysis: &'s Analysis<'s>,
    changes: &'s Changes,
    /// What the rewritten call gets or sets.
    variables: VariableSet,
    walk: PathWalk<FunctionFacts<'s>>,
    /// The calls whose bodies must be trusted.
    calls: Vec<(Func, Inst)>,
    callees: HashSet<Func>,
    /// How many of those need a copy.
    copies: usize,
}

/// A rewrite takes too many steps to search, or too many copies.
struct TooCostly;

impl From<TooLong> for TooCostly {
    fn from(_: TooLong) -> Self {
        Self
    }
}

impl<'s> Search<'s> {
    fn new(
        tracker: &'s Tracker,
        analysis: &'s Analysis<'s>,
        changes: &'s Changes,
        variables: VariableSet,
        limit: usize,
    ) -> Self {
        let walk = PathWalk::backward(limit);
        Self {
            tracker,
            analysis,
            changes,
            variables,
            walk,
            calls: Vec::new(),
            callees: HashSet::new(),
            copies: 0,
        }
    }

    /// Walks back from the rewritten call `start` to wherever its value comes from.
    fn run(&mut self, facts: FunctionFacts<'s>, start: Inst) -> Result<(), TooCostly> {
        self.trust_call(facts.func(), start)?;
        // Unknown calls leave such state alone too, so no body needs to be trusted.
        let restored = self.tracker.descriptions.variables.those(|state| state.restored_by_calls);
        let needs_bodies = !(self.variables - restored).is_empty();
        // Only a constant can have come from the callers.
        let is_constant = facts.constant(facts.node(Value::Inst(start))).is_some();
        let mut left: HashSet<Func> = HashSet::new();
        self.walk.start_at(facts, start);
        while let Some(visit) = self.walk.advance()? {
            match visit {
                Visit::Inst(facts, inst) if self.is_source(&facts, inst) => self.walk.end_path(),
                Visit::Inst(facts, inst) => {
                    if needs_bodies && self.tracker.step_at(facts.func(), inst).is_some() {
                        self.trust_call(facts.func(), inst)?;
                    }
                }
                Visit::Entry(facts) => {
                    if is_constant && left.insert(facts.func()) {
                        self.go_on_in_callers(facts.func())?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether the rewrite needs nothing from before `inst`: it is an access that stays, a clobber,
    /// or the terminator before which a getter has been placed.
    fn is_source(&self, facts: &FunctionFacts<'_>, inst: Inst) -> bool {
        let func = facts.func();
        let data = facts.body().inst(inst);
        if data.opcode.is_terminator() && self.changes.new_reads.contains_key(&(func, data.block)) {
            return true;
        }
        let Some(step) = self.tracker.step_at(func, inst) else { return false };
        let is_kept_access = step.callee.is_none()
            && !(step.mod_ref.accesses & self.variables).is_empty()
            && !self.changes.deleted.contains(&(func, inst));
        is_kept_access || !(step.transfer.clobbers & self.variables).is_empty()
    }

    fn go_on_in_callers(&mut self, func: Func) -> Result<(), TooCostly> {
        for site in self.analysis.program().call_graph().callers(func) {
            self.walk.spend()?;
            if let Some(caller) = self.analysis.function(site.caller)
                && caller.is_live(site.inst)
            {
                self.calls.push((site.caller, site.inst));
                self.walk.start_at(caller, site.inst);
            }
        }
        Ok(())
    }

    /// Notes that the body behind the call `inst` must be trusted, and so must all that it calls.
    fn trust_call(&mut self, func: Func, inst: Inst) -> Result<(), TooCostly> {
        let (module, graph) = (self.analysis.module(), self.analysis.program().call_graph());
        let mut pending: Vec<&CallSite> = graph.calls_at(func, inst).iter().collect();
        while let Some(site) = pending.pop() {
            self.walk.spend()?;
            if site.is_callback() {
                continue;
            }
            let Some(callee) = self.analysis.function(site.callee) else { continue };
            self.calls.push((site.caller, site.inst));
            if self.callees.insert(site.callee) {
                let inner: &[CallSite] = graph.calls(site.callee);
                let exactness: Exactness = module.exactness(module.function(site.callee).global);
                self.copies += usize::from(exactness == Exactness::Equivalent);
                if pending.len() + inner.len() > MAX_SEARCHED {
                    return Err(TooCostly);
                }
                pending.extend(inner.iter().filter(|inner| callee.is_live(inner.inst)));
            }
        }
        if self.copies > MAX_COPIES { Err(TooCostly) } else { Ok(()) }
    }
}
