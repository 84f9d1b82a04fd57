//! Warns of a setter whose value is lost when its region or task ends.
//!
//! A walk goes forward from the setter, through returns, to the end of the region. Anything on the
//! way that may use the value silences the warning, and so does a walk that gets too long. A setter
//! that may be putting back what the region changed is no mistake either.

use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::internals::Variable;
use attributor_core::{Journal, Location, Position, Remark, RemarkKind, Topic};
use attributor_ir::{Block, Func, Inst, Opcode};
use hashbrown::HashSet;

use crate::engine::Tracker;
use crate::icv::{Entry, Icv, Owner, Routine, TABLE, routine};

const LOST: Topic = Topic::new("openmp", "setter-lost");

/// The most instructions that are visited for one setter.
const MAX_SEARCHED: usize = 2_000;

/// Adds a warning for each such setter. `analysis` must have been solved with `tracker`.
pub(super) fn report_lost_setters(
    analysis: &Analysis<'_>,
    tracker: &Tracker,
    journal: &mut Journal,
) {
    let module = analysis.module();
    for setter in module.functions() {
        let Some(Routine::Setter(icv, _)) = routine(module, setter) else { continue };
        // A build without an offload target drops the `target` construct that reads it.
        if icv == Icv::DefaultDevice {
            continue;
        }
        let (row, name) = (&TABLE[icv], module.function_name(setter));
        let Some(variable) =
            tracker.descriptions.variable(row.name).filter(|_| row.owner == Owner::Task)
        else {
            continue;
        };
        let walk = Walk { analysis, tracker, icv, variable };
        for site in analysis.program().call_graph().callers(setter) {
            if analysis.is_live(Position::CallSite(site.caller, site.inst))
                && walk.is_lost(site.caller, site.inst) == Some(true)
            {
                let message = format!(
                    "the value that {name} sets is lost when the enclosing region or task ends, \
                     and nothing uses it until then; call it before the construct"
                );
                let place = Location::new(module, site.caller, Some(site.inst));
                journal.remark(|| Remark::new(RemarkKind::Warning, LOST, place, message));
            }
        }
    }
}

struct Walk<'w> {
    analysis: &'w Analysis<'w>,
    tracker: &'w Tracker,
    icv: Icv,
    variable: Variable,
}

/// What an instruction does with the value.
enum Encounter {
    Ignores,
    Uses,
    Overwrites,
    EndsRegion,
}

impl Walk<'_> {
    /// Whether the value reaches the end of a region; `None` if it may be used.
    fn is_lost(&self, func: Func, setter: Inst) -> Option<bool> {
        let graph = self.analysis.program().call_graph();
        let after = |func: Func, inst: Inst| {
            Some((func, self.analysis.function(func)?.body().inst(inst).block, Some(inst)))
        };
        let mut pending: Vec<(Func, Block, Option<Inst>)> = vec![after(func, setter)?];
        let (mut seen, mut steps_left, mut is_lost) = (HashSet::new(), MAX_SEARCHED, false);
        let mut own_calls: HashSet<(Func, Inst)> = HashSet::from([(func, setter)]);
        'paths: while let Some(place @ (func, block, start)) = pending.pop() {
            steps_left = steps_left.checked_sub(1)?;
            let facts = self.analysis.function(func)?;
            if !seen.insert(place) || !facts.is_block_live(block) {
                continue;
            }
            for inst in facts.live_insts_after(block, start) {
                steps_left = steps_left.checked_sub(1)?;
                match self.encounter(func, inst) {
                    Encounter::Ignores => continue,
                    Encounter::Uses => return None,
                    Encounter::Overwrites => {}
                    Encounter::EndsRegion => is_lost = true,
                }
                continue 'paths;
            }
            let body = facts.body();
            pending.extend(body.successors(block).iter().map(|&next| (func, next, None)));
            if body.inst(body.terminator(block)).opcode == Opcode::Ret {
                if self.may_restore(&facts, &own_calls) {
                    return None;
                }
                for site in (!graph.has_unknown_callers(func)).then(|| graph.callers(func))? {
                    steps_left = steps_left.checked_sub(1)?;
                    if site.is_callback() {
                        self.routine_at(site.caller, site.inst)
                            .filter(|&it| it != Routine::Foreign)?;
                        is_lost = true;
                    } else {
                        own_calls.insert((site.caller, site.inst));
                        pending.push(after(site.caller, site.inst)?);
                    }
                }
            }
        }
        Some(is_lost)
    }

    /// Whether anything in the function but `own_calls`, which lead to the setter, saves or changes
    /// the variable.
    fn may_restore(&self, facts: &FunctionFacts<'_>, own_calls: &HashSet<(Func, Inst)>) -> bool {
        self.tracker.steps(facts.func()).iter().any(|step| {
            (step.effect.accesses | step.effect.writes).contains(self.variable)
                && facts.is_live(step.inst)
                && !own_calls.contains(&(facts.func(), step.inst))
        })
    }

    fn routine_at(&self, func: Func, inst: Inst) -> Option<Routine> {
        let module = self.analysis.module();
        routine(module, module.callee(&module.function(func).body()?.call(inst)?)?)
    }

    fn encounter(&self, func: Func, inst: Inst) -> Encounter {
        let Some(step) = self.tracker.step_at(func, inst) else { return Encounter::Ignores };
        let is_schedule = matches!(self.icv, Icv::ScheduleKind | Icv::ScheduleChunk);
        match self.routine_at(func, inst) {
            Some(Routine::Setter(icv, _)) if icv == self.icv => Encounter::Overwrites,
            Some(Routine::Entry(Entry::EndSerialized | Entry::EndUndeferred)) => {
                Encounter::EndsRegion
            }
            // Of the calls that wait, only those of a loop with `schedule(runtime)` use a setting.
            Some(Routine::Waiting) if !is_schedule => Encounter::Ignores,
            Some(Routine::Scheduling) => Encounter::Ignores,
            _ if step.effect.reads.contains(self.variable) => Encounter::Uses,
            _ => Encounter::Ignores,
        }
    }
}
