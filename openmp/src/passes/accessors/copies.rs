//! Which ODR functions must be copied for a getter or setter to be rewritten.
//!
//! The rewrites are tried on an analysis that believes every ODR body. From each, a walk goes along the
//! stretch of code over which the rewrite needs the state to be known, and collects the calls there.

use attributor_aa::passes::{CopyClient, CopyPlanner};
use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::internals::VariableSet;
use attributor_core::{Facts, Journal};
use attributor_ir::{Block, Exactness, Func, Inst, Patch};
use hashbrown::HashSet;

use super::{HIDDEN_STATE, Rewrites, rewrite_accessors};
use crate::engine::{Descriptions, Tracker};

/// The most ODR functions that are copied for one rewrite.
const MAX_COPIES: usize = 48;
/// The most instructions that are searched for one rewrite.
const MAX_SEARCHED: usize = 5_000;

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
        trial.get::<Tracker>().want_copies(&Analysis::of(trial), planner);
    }
}

impl Tracker {
    /// Asks `planner` for the copies that would let getters be rewritten.
    ///
    /// `trial` must have been solved with this tracker, both believing ODR bodies.
    fn want_copies(&self, trial: &Analysis<'_>, planner: &mut CopyPlanner<'_>) {
        let mut patches: Vec<Patch> =
            trial.module().bodies().map(|(func, _)| Patch::new(func)).collect();
        let rewrites = rewrite_accessors(self, trial, &mut patches, &mut Journal::default());
        let mut gains: Vec<(Func, Inst)> =
            rewrites.answered.union(&rewrites.deleted).copied().collect();
        gains.sort_unstable();
        let mut allowance = 20 * MAX_SEARCHED + 50 * gains.len();
        let start_up = self.descriptions.those(|state| state.counts_start_up);
        for (func, inst) in gains {
            let Some((facts, step)) = trial.function(func).zip(self.step_at(func, inst)) else {
                continue;
            };
            let is_known = facts.constant(facts.node(attributor_ir::Value::Inst(inst))).is_some();
            let mut search = Search {
                tracker: self,
                trial,
                rewrites: &rewrites,
                variables: step.effect.accesses - start_up,
                asks_callers: is_known,
                calls: Vec::new(),
                callees: HashSet::new(),
                blocks: HashSet::new(),
                steps_left: MAX_SEARCHED.min(allowance),
            };
            let found = search.run(facts, inst);
            allowance -= MAX_SEARCHED.min(allowance) - search.steps_left;
            for (caller, call) in search.calls.into_iter().filter(|_| found.is_some()) {
                planner.want_call(caller, call);
            }
        }
    }
}

struct Search<'s> {
    tracker: &'s Tracker,
    trial: &'s Analysis<'s>,
    rewrites: &'s Rewrites,
    variables: VariableSet,
    /// Whether the value is a constant, which may have come from the callers.
    asks_callers: bool,
    calls: Vec<(Func, Inst)>,
    callees: HashSet<Func>,
    blocks: HashSet<(Func, Block)>,
    steps_left: usize,
}

impl<'s> Search<'s> {
    /// `None` if the rewrite would cost too many copies.
    fn run(&mut self, facts: FunctionFacts<'s>, inst: Inst) -> Option<()> {
        self.cross(facts.func(), inst)?;
        // Unknown calls leave such state alone too, so no body needs to be believed.
        let restored = self.tracker.descriptions.those(|state| state.restored_by_calls);
        let needs_bodies = !(self.variables - restored).is_empty();
        let mut pending = vec![(facts, facts.body().inst(inst).block, Some(inst))];
        'blocks: while let Some((facts, block, end)) = pending.pop() {
            let func = facts.func();
            if end.is_none()
                && (!self.blocks.insert((func, block))
                    || self.rewrites.new_reads.contains_key(&(func, block)))
            {
                continue;
            }
            // What comes before a live instruction is live too.
            let (body, is_whole) = (facts.body(), end.is_none());
            let part = end.into_iter().flat_map(|end| body.insts_before(end).rev());
            let whole = facts.live_insts_in(block).rev().take_while(|_| is_whole);
            for inst in part.filter(|&inst| !body.inst(inst).is_debug()).chain(whole) {
                self.steps_left = self.steps_left.checked_sub(1)?;
                let Some(step) = self.tracker.step_at(func, inst) else { continue };
                let is_kept_access = step.callee.is_none()
                    && !(step.effect.accesses & self.variables).is_empty()
                    && !self.rewrites.deleted.contains(&(func, inst));
                if is_kept_access || !(step.transfer.clobbers & self.variables).is_empty() {
                    continue 'blocks;
                }
                if needs_bodies {
                    self.cross(func, inst)?;
                }
            }
            pending.extend(facts.live_predecessors(block).map(|(from, _)| (facts, from, None)));
            if block == Block::ENTRY
                && self.asks_callers
                && self.blocks.insert((func, Block::ENTRY)) | end.is_none()
            {
                for site in self.trial.program().call_graph().callers(func) {
                    let Some(caller) =
                        self.trial.function(site.caller).filter(|caller| caller.is_live(site.inst))
                    else {
                        continue;
                    };
                    self.calls.push((site.caller, site.inst));
                    pending.push((caller, caller.body().inst(site.inst).block, Some(site.inst)));
                }
            }
        }
        Some(())
    }

    /// Notes that the call `inst` must be believed, and so must everything that it calls.
    fn cross(&mut self, func: Func, inst: Inst) -> Option<()> {
        let (module, graph) = (self.trial.module(), self.trial.program().call_graph());
        let is_odr = |func: &&Func| {
            module.exactness(module.function(**func).global) == Exactness::Equivalent
        };
        let mut pending: Vec<_> = graph.calls_at(func, inst).iter().collect();
        while let Some(site) = pending.pop() {
            self.steps_left = self.steps_left.checked_sub(1)?;
            let Some(callee) = self.trial.function(site.callee).filter(|_| !site.is_callback())
            else {
                continue;
            };
            self.calls.push((site.caller, site.inst));
            if self.callees.insert(site.callee) {
                pending.extend(
                    graph.calls(site.callee).iter().filter(|inner| callee.is_live(inner.inst)),
                );
            }
        }
        let is_affordable = self.callees.len() <= MAX_COPIES
            || self.callees.iter().filter(is_odr).count() <= MAX_COPIES;
        is_affordable.then_some(())
    }
}
