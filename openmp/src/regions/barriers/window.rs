//! The code on the two sides of a barrier, as far as the next places where the whole team meets.
//!
//! A walk stops at the barrier itself too. If it is the only one in a loop, the loop is then on both
//! sides, which covers threads that are any number of rounds apart.

use attributor_ir::{Block, Inst, Opcode, Value};
use hashbrown::HashSet;

use super::actions::{Action, Code};
use super::obstacle::Obstacle;
use super::steps::Steps;
use super::teams::{InStep, Refusal};
use crate::regions::forks::RUNTIME_PARAMETERS;

/// Walks one function, as it is after the deletions so far.
pub(super) struct Walker<'a> {
    pub(super) code: &'a Code<'a>,
    pub(super) team: &'a InStep,
    pub(super) steps: Steps,
    pub(super) deleted: HashSet<Inst>,
    /// ThreadSanitizer does not see that a reduction's result is stored before its barrier ends.
    counts_reductions: bool,
}

/// What a thread may do on one side of a barrier.
#[derive(Default)]
pub(super) struct Side {
    pub(super) insts: HashSet<Inst>,
    /// In the order of the text.
    pub(super) accesses: Vec<Inst>,
    /// Where local variables end that other threads can reach.
    pub(super) ends_of_locals: Vec<Inst>,
    /// Something that may communicate in any way.
    pub(super) opaque: Option<Refusal>,
    /// Whether it works, accesses memory or is opaque.
    pub(super) is_busy: bool,
    /// Whether there is an [`Action::Fallible`].
    pub(super) may_crash: bool,
}

/// Both sides of `barrier`.
pub(super) struct Window {
    pub(super) barrier: Inst,
    pub(super) before: Side,
    pub(super) after: Side,
}

impl<'a> Walker<'a> {
    pub(super) fn new(code: &'a Code<'a>, team: &'a InStep) -> Self {
        let attrs = code.module.function(code.func).attrs;
        let counts_reductions = !code.module.has_keyword(attrs, "sanitize_thread");
        Self {
            code,
            team,
            steps: Steps::for_body(code.body),
            deleted: HashSet::new(),
            counts_reductions,
        }
    }

    pub(super) fn window(&self, barrier: Inst) -> Result<Window, Obstacle> {
        let unseen = &self.team.unseen;
        if unseen.may_precede(barrier) && unseen.may_follow(barrier) && !self.is_own(barrier) {
            return Err(Obstacle::UnseenBarriers);
        }
        let mut before =
            self.walk(barrier, |inst| self.before(inst), |inst| self.ends_meeting(inst))?;
        before.extend(self.dead_ends(&before)?);
        let after =
            self.walk(barrier, |inst| self.code.after(inst).collect(), |inst| self.is_kept(inst))?;
        let body = self.code.body;
        let (mut before, mut after) = (self.side(before), self.side(after));
        if !self.team.is_region {
            let first = body.block_insts(Block::ENTRY).next();
            if first.is_some_and(|first| first == barrier || before.insts.contains(&first)) {
                before.add_opaque(Obstacle::Callers.into());
            }
            if after.insts.iter().any(|&inst| body.inst(inst).opcode == Opcode::Ret) {
                after.add_opaque(Obstacle::Callers.into());
            }
        }
        Ok(Window { barrier, before, after })
    }

    /// What a thread may run if it turns off from `side` and never comes back. The others then wait
    /// at the barrier until the program ends.
    fn dead_ends(&self, side: &HashSet<Inst>) -> Result<HashSet<Inst>, Obstacle> {
        let can_return =
            |inst: Inst| self.team.divergence.can_return(self.code.body.inst(inst).block);
        let body = self.code.body;
        for &inst in side.iter().filter(|&&inst| body.inst(inst).opcode.is_terminator()) {
            self.steps.take_for_edges(body.targets(inst).len())?;
        }
        let starts = side.iter().flat_map(|&inst| self.code.after(inst));
        let starts = starts.filter(|&inst| !can_return(inst)).collect();
        self.walk_from(starts, |inst| self.code.after(inst).collect(), |_| false)
    }

    /// Whether the team meets nowhere but at `barrier` between `earlier` and `later`, which it dominates.
    pub(super) fn is_unbroken(
        &self,
        earlier: Inst,
        later: Inst,
        barrier: Inst,
    ) -> Result<bool, Obstacle> {
        let between =
            self.walk(later, |inst| self.code.before(inst).collect(), |inst| inst == earlier)?;
        Ok(!between
            .iter()
            .any(|&inst| (inst != barrier && self.ends_meeting(inst)) || self.is_reduction(inst)))
    }

    /// Whether a thread can get from `earlier` to `later` without meeting the team.
    pub(super) fn leads_to(&self, earlier: Inst, later: Inst) -> Result<bool, Obstacle> {
        Ok(self
            .walk(later, |inst| self.before(inst), |inst| self.ends_meeting(inst))?
            .contains(&earlier))
    }

    /// Whether `barrier` was written in the region's own text, so that no other code has a copy.
    /// Only there does clang take the thread's number from the parameter.
    fn is_own(&self, barrier: Inst) -> bool {
        let arguments = self.code.body.call(barrier).map(|call| call.arguments);
        matches!(arguments, Some(&[_, Value::Inst(thread)]) if self.reads_thread_number(thread))
    }

    fn is_kept(&self, inst: Inst) -> bool {
        self.code.action(inst) == Action::Barrier && !self.deleted.contains(&inst)
    }

    /// Whether the whole team has met, and its tasks are done, when a thread is past `inst`.
    fn ends_meeting(&self, inst: Inst) -> bool {
        self.is_kept(inst)
            || (self.counts_reductions && self.code.action(inst) == Action::EndsReduction)
    }

    fn is_reduction(&self, inst: Inst) -> bool {
        self.code.action(inst) == Action::Opaque(Obstacle::Reduction)
    }

    fn before(&self, inst: Inst) -> Vec<Inst> {
        let block = self.code.body.inst(inst).block;
        self.code.before(inst).filter(|&earlier| !self.releases_to(earlier, block)).collect()
    }

    /// Whether `branch` goes to `block` only where `__kmpc_reduce` gave 0. It does that on the
    /// threads that waited in it until another had ended the reduction.
    fn releases_to(&self, branch: Inst, block: Block) -> bool {
        let Code { body, module, .. } = self.code;
        let (Opcode::Switch, [Value::Inst(answer), cases @ ..], [_, others @ ..]) =
            (body.inst(branch).opcode, body.operands(branch), body.targets(branch))
        else {
            return false;
        };
        let number =
            |case: &Value| if let Value::Const(case) = case { module.integer(*case) } else { None };
        self.counts_reductions
            && self.code.calls(*answer, "__kmpc_reduce")
            && body.insts_after(*answer).find(|&inst| !body.inst(inst).is_debug()) == Some(branch)
            && matches!(cases, [one, two] if number(one) == Some(1) && number(two) == Some(2))
            && !others.contains(&block)
    }

    fn walk(
        &self,
        start: Inst,
        next: impl Fn(Inst) -> Vec<Inst>,
        stops: impl Fn(Inst) -> bool,
    ) -> Result<HashSet<Inst>, Obstacle> {
        self.walk_from(next(start), next, stops)
    }

    fn walk_from(
        &self,
        mut pending: Vec<Inst>,
        next: impl Fn(Inst) -> Vec<Inst>,
        stops: impl Fn(Inst) -> bool,
    ) -> Result<HashSet<Inst>, Obstacle> {
        let mut found: HashSet<Inst> = HashSet::new();
        while let Some(inst) = pending.pop() {
            if !self.code.body.inst(inst).is_debug() {
                self.steps.take()?;
            }
            if !stops(inst) && found.insert(inst) {
                pending.extend(next(inst));
            }
        }
        Ok(found)
    }

    fn side(&self, insts: HashSet<Inst>) -> Side {
        let mut ordered: Vec<Inst> = insts.iter().copied().collect();
        ordered.sort_unstable();
        let mut side = Side { insts, ..Side::default() };
        for inst in ordered {
            let cause = Some((self.code.func, inst));
            match self.code.action(inst) {
                Action::Idle | Action::Barrier => {}
                Action::Access if self.reads_thread_number(inst) => {}
                Action::Access => side.accesses.push(inst),
                Action::Fallible => side.may_crash = true,
                Action::Work => side.is_busy = true,
                Action::EndsLocal => side.ends_of_locals.push(inst),
                Action::EndsReduction => {
                    side.add_opaque(Refusal { obstacle: Obstacle::Reduction, cause })
                }
                Action::Opaque(obstacle) => side.add_opaque(Refusal { obstacle, cause }),
            }
        }
        side.is_busy |= !side.accesses.is_empty();
        side
    }

    fn reads_thread_number(&self, inst: Inst) -> bool {
        let body = self.code.body;
        self.team.is_region
            && body.inst(inst).opcode == Opcode::Load
            && matches!(body.operands(inst), &[Value::Arg(index)] if (index as usize) < RUNTIME_PARAMETERS)
    }
}

impl Side {
    fn add_opaque(&mut self, refusal: Refusal) {
        self.is_busy = true;
        self.opaque.get_or_insert(refusal);
    }
}
