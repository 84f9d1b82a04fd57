//! Warns of a setter whose value is lost when its region or task ends.
//!
//! A walk goes forward from the setter, through returns, to the end of the region. Anything on the
//! way that may use the value silences the warning, and so does a walk that gets too long. A setter
//! that may be putting back what the region changed is no mistake either.

use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::dataflow::{PathWalk, Visit};
use attributor_core::{Edits, Facts, Location, Position, Remark, RemarkKind, Topic};
use attributor_ir::{Func, Inst, Opcode};
use hashbrown::{HashMap, HashSet};

use crate::StateView;
use crate::icv::{Entry, Icv, Owner, Routine, TABLE, routine};

const LOST: Topic = Topic::new("openmp", "setter-lost");

/// The most instructions that are visited for one setter.
const MAX_SEARCHED: usize = 2_000;

/// Adds a warning for each such setter.
pub(super) fn report_lost_setters(facts: &Facts<'_>, edits: &mut Edits<'_>) {
    let module = facts.module();
    let analysis = Analysis::of(facts);
    for setter in module.functions() {
        let Some(Routine::Setter(icv, _)) = routine(module, setter) else { continue };
        // A build without an offload target drops the `target` construct that reads the default device.
        if TABLE[icv].owner != Owner::Task || icv == Icv::DefaultDevice {
            continue;
        }
        let Some(state) = StateView::named(facts, TABLE[icv].name) else { continue };
        let mut search = Search { analysis: &analysis, icv, state, accesses: HashMap::new() };
        for site in facts.program().call_graph().callers(setter) {
            if search.is_lost(site.caller, site.inst) {
                let at = Position::CallSite(site.caller, site.inst);
                edits.journal().remark(|| {
                    let message = format!(
                        "the value that {} sets is lost when the enclosing region or task ends, \
                         and nothing uses it until then",
                        module.function_name(setter)
                    );
                    Remark::new(RemarkKind::Warning, LOST, Location::of(module, at), message)
                        .with_advice("call it before the construct")
                });
            }
        }
    }
}

/// The search for the uses of one control variable.
struct Search<'s> {
    analysis: &'s Analysis<'s>,
    icv: Icv,
    state: StateView<'s>,
    /// For each function that a walk has left, the live instructions that save or change the variable.
    accesses: HashMap<Func, Vec<Inst>>,
}

/// What an instruction does with the value.
enum Encounter {
    Ignores,
    Uses,
    Overwrites,
    EndsRegion,
}

impl Search<'_> {
    /// Whether the value of `setter` reaches the end of a region, and is surely not used on any path.
    fn is_lost(&mut self, func: Func, setter: Inst) -> bool {
        let graph = self.analysis.program().call_graph();
        let Some(facts) = self.analysis.function(func) else { return false };
        let mut walk = PathWalk::forward(MAX_SEARCHED);
        walk.start_at(facts, setter);
        let mut own_calls: HashSet<(Func, Inst)> = HashSet::from([(func, setter)]);
        let mut reaches_end = false;
        loop {
            let (facts, inst) = match walk.advance() {
                Ok(Some(Visit::Inst(facts, inst))) => (facts, inst),
                Ok(_) => return reaches_end,
                Err(_) => return false,
            };
            match self.encounter(facts.func(), inst) {
                Encounter::Ignores => {}
                Encounter::Uses => return false,
                Encounter::Overwrites => walk.end_path(),
                Encounter::EndsRegion => {
                    reaches_end = true;
                    walk.end_path();
                }
            }
            if facts.body().inst(inst).opcode != Opcode::Ret {
                continue;
            }
            if graph.has_unknown_callers(facts.func()) || self.may_restore(&facts, &own_calls) {
                return false;
            }
            for site in graph.callers(facts.func()) {
                if walk.spend().is_err() {
                    return false;
                }
                if site.is_callback() {
                    let broker = self.routine_at(site.caller, site.inst);
                    if matches!(broker, None | Some(Routine::Foreign)) {
                        return false;
                    }
                    reaches_end = true;
                } else {
                    let Some(caller) = self.analysis.function(site.caller) else { return false };
                    own_calls.insert((site.caller, site.inst));
                    walk.start_at(caller, site.inst);
                }
            }
        }
    }

    /// Whether anything in the function except `own_calls`, which lead to the setter, saves or
    /// changes the variable.
    fn may_restore(
        &mut self,
        facts: &FunctionFacts<'_>,
        own_calls: &HashSet<(Func, Inst)>,
    ) -> bool {
        let accesses = self.accesses.entry(facts.func()).or_insert_with(|| {
            let all = self.state.uses_in(facts.func()).filter(|(_, it)| it.accesses || it.writes);
            all.map(|(inst, _)| inst).filter(|&inst| facts.is_live(inst)).collect()
        });
        accesses.iter().any(|&inst| !own_calls.contains(&(facts.func(), inst)))
    }

    fn routine_at(&self, func: Func, inst: Inst) -> Option<Routine> {
        let module = self.analysis.module();
        routine(module, module.callee(&module.function(func).body()?.call(inst)?)?)
    }

    fn encounter(&self, func: Func, inst: Inst) -> Encounter {
        let is_schedule = matches!(self.icv, Icv::ScheduleKind | Icv::ScheduleChunk);
        match self.routine_at(func, inst) {
            Some(Routine::Setter(icv, _)) if icv == self.icv => Encounter::Overwrites,
            Some(Routine::Entry(Entry::EndSerialized | Entry::EndUndeferred)) => {
                Encounter::EndsRegion
            }
            // Of the calls that wait, only those of a loop with `schedule(runtime)` use a setting.
            Some(Routine::Waiting) if !is_schedule => Encounter::Ignores,
            Some(Routine::Scheduling) => Encounter::Ignores,
            _ if self.state.use_at(func, inst).reads => Encounter::Uses,
            _ => Encounter::Ignores,
        }
    }
}
