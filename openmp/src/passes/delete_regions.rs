//! Deletes parallel regions that only read and always return.
//!
//! A `num_threads` or `proc_bind` clause is a call that leaves a request for the next region. It is
//! deleted with its region, and a region stays unless every request that can reach it reaches no other.

use attributor_aa::internals::LibraryKind;
use attributor_aa::{Analysis, Effects, FunctionFacts, may_rewrite};
use attributor_core::dataflow::{PathWalk, Visit};
use attributor_core::{Callee, Edits, Facts, Location, Pass, Position, Remark, Round, Topic};
use attributor_ir::{AttrFlags, CallSite, Func, Inst, MemoryEffects, Module, Opcode, Value};
use hashbrown::HashMap;

use super::OPENMP;
use super::anchor_regions::is_anchor;
use crate::IcvSemantics;
use crate::icv::{Entry, Routine};

pub(super) const DELETED: Topic = Topic::new("openmp", "regions-deleted");
const KEPT: Topic = Topic::new("openmp", "region-kept");

/// How many instructions may lie between a request and its region.
const MAX_DISTANCE: usize = 500;

/// The runtime's declarations.
struct Routines(HashMap<Func, Routine>);

impl Routines {
    fn called_by(&self, module: &Module, func: Func, inst: Inst) -> Option<(Routine, Func)> {
        let callee = module.callee(&module.function(func).body()?.call(inst)?)?;
        Some((*self.0.get(&callee)?, callee))
    }

    /// Whether the call changes nothing that outlives the region that it is in.
    fn is_harmless(&self, module: &Module, func: Func, inst: Inst) -> bool {
        let Some(((routine, callee), body)) =
            self.called_by(module, func, inst).zip(module.function(func).body())
        else {
            return false;
        };
        let arguments = body.call(inst).map_or(&[][..], |call| call.arguments);
        // Only the source location, which comes first, may point anywhere but to this frame.
        let writes_own_frame = |skipped: usize| {
            let is_slot = |value: &Value| matches!(value, Value::Inst(slot) if body.inst(*slot).opcode == Opcode::Alloca);
            arguments
                .iter()
                .skip(skipped)
                .all(|value| !module.is_pointer(module.value_type(func, *value)) || is_slot(value))
        };
        let name = module.function_name(callee);
        let has_location = usize::from(name.starts_with("__kmpc_"));
        match routine {
            Routine::Getter(..) | Routine::Quiet => writes_own_frame(has_location),
            Routine::Entry(entry) => {
                matches!(entry, Entry::Master | Entry::Masked | Entry::Single | Entry::InParallel)
            }
            // The region has made no task that a barrier could run.
            Routine::Scheduling => name == "__kmpc_barrier",
            _ => false,
        }
    }
}

/// Deletes regions without effect, unless the semantics are [strict](IcvSemantics::Strict).
pub struct DeleteRegions;

impl Pass for DeleteRegions {
    fn name(&self) -> &'static str {
        "regions"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![OPENMP]
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        // Even an empty region starts the runtime and its team.
        if facts.setting::<IcvSemantics>() == IcvSemantics::Strict
            || matches!(facts.round(), Round::Last | Round::Partial)
        {
            return;
        }
        delete_regions(&Analysis::of(facts), edits);
    }
}

fn delete_regions(analysis: &Analysis<'_>, edits: &mut Edits<'_>) {
    let module = analysis.module();
    let graph = analysis.program().call_graph();
    let declared = module
        .functions()
        .filter_map(|func| Some((func, Routine::of(&Callee::new(module, func)?))));
    let routines = Routines(declared.filter(|&(_, routine)| routine != Routine::Foreign).collect());
    let is_fork = |func: &Func| {
        matches!(routines.0.get(func), Some(Routine::Entry(Entry::Fork | Entry::ForkIf)))
    };
    let forks = module.functions().filter(is_fork).flat_map(|fork| graph.callers(fork));
    let mut regions: Vec<CallSite> =
        forks.flat_map(|fork| graph.calls_at(fork.caller, fork.inst)).copied().collect();
    regions.retain(|site| {
        site.is_callback()
            && may_rewrite(module, site.caller)
            && analysis.function(site.caller).is_some_and(|facts| facts.is_live(site.inst))
    });
    if regions.is_empty() {
        return;
    }
    let bodies: Vec<Func> = regions.iter().map(|site| site.callee).collect();
    let harmless = |func: Func, inst: Inst| {
        routines.is_harmless(module, func, inst) || is_anchor(module, func, inst)
    };
    let effects = Effects::assuming(analysis, &bodies, &harmless);
    // No exception may leave a region (OpenMP 5.1, section 2.6), so unwinding need not be ruled out.
    regions.retain(|site| {
        let body = effects.function(site.callee);
        body.flags().contains(AttrFlags::WILL_RETURN)
            && !body.memory().intersects(MemoryEffects::WRITE)
    });
    if regions.is_empty() {
        return;
    }
    let requests = Requests::find(analysis, &routines);
    for site in regions {
        let at = Position::CallSite(site.caller, site.inst);
        let Some(own) = requests.as_ref().and_then(|requests| requests.only_for(site)) else {
            edits.journal().remark(|| {
                let message = "this parallel region has no effect, but stays: a clause for it may \
                               be meant for another";
                Remark::missed(KEPT, Location::of(module, at), message)
                    .blocked_by("a clause that may reach another region")
                    .with_advice("delete the region from the source")
            });
            continue;
        };
        let why = || "this parallel region has no effect, and is deleted".to_owned();
        if let Some(mut rewrite) = edits.rewrite(DELETED, at, why) {
            let patch = rewrite.body(site.caller);
            own.iter().chain([&site.inst]).for_each(|&inst| patch.delete(inst));
            edits.repeat_round();
        }
    }
}

/// For each region: the requests that can reach it, or `None` if one of them cannot be deleted with it.
struct Requests(HashMap<(Func, Inst), Option<Vec<Inst>>>);

impl Requests {
    /// `None` if a request may be left for a region in another function.
    fn find(analysis: &Analysis<'_>, routines: &Routines) -> Option<Self> {
        let module = analysis.module();
        let mut requests = Self(HashMap::new());
        for push in module.functions().filter(|&func| module.name_starts_with(func, "__kmpc_push_"))
        {
            let is_plain = matches!(
                routines.0.get(&push),
                Some(Routine::Entry(Entry::PushNumThreads | Entry::PushProcBind))
            );
            for site in analysis.program().call_graph().callers(push) {
                if !analysis.is_live(Position::CallSite(site.caller, site.inst)) {
                    continue;
                }
                let consumers =
                    consumers(module, routines, &analysis.function(site.caller)?, site.inst)?;
                for &consumer in &consumers {
                    let list =
                        requests.0.entry((site.caller, consumer)).or_insert(Some(Vec::new()));
                    match list {
                        Some(list) if is_plain && consumers.len() == 1 => list.push(site.inst),
                        _ => *list = None,
                    }
                }
            }
        }
        Some(requests)
    }

    fn only_for(&self, region: CallSite) -> Option<&[Inst]> {
        self.0.get(&(region.caller, region.inst)).map_or(Some(&[]), Option::as_deref)
    }
}

/// The regions that may obey the request made by `push`; `None` if it may get out of sight.
fn consumers(
    module: &Module,
    routines: &Routines,
    facts: &FunctionFacts<'_>,
    push: Inst,
) -> Option<Vec<Inst>> {
    let mut found: Vec<Inst> = Vec::new();
    let mut walk = PathWalk::forward(MAX_DISTANCE);
    walk.start_at(*facts, push);
    while let Some(Visit::Inst(_, inst)) = walk.advance().ok()? {
        let routine = routines.called_by(module, facts.func(), inst).map(|(routine, _)| routine);
        match (routine, facts.body().inst(inst).opcode) {
            // The other arm of an `if` clause drops the request.
            (Some(Routine::Entry(Entry::BeginSerialized)), _) => walk.end_path(),
            (Some(Routine::Entry(Entry::Fork | Entry::ForkIf | Entry::ForkTeams)), _) => {
                if !found.contains(&inst) {
                    found.push(inst);
                }
                walk.end_path();
            }
            (Some(Routine::Getter(..) | Routine::Quiet), _) => {}
            (_, Opcode::Ret | Opcode::Resume) => return None,
            (_, opcode) if opcode.is_call() && may_open_region(module, facts, inst) => return None,
            _ => {}
        }
    }
    Some(found)
}

/// Whether the call `inst` may run code that opens a region.
fn may_open_region(module: &Module, facts: &FunctionFacts<'_>, inst: Inst) -> bool {
    let Some(call) = facts.body().call(inst) else { return true };
    let Some(callee) = module.callee(&call) else { return true };
    module.intrinsic(callee).is_none()
        && LibraryKind::of_call(module, facts.func(), &call).is_none()
        && !module.name_starts_with(callee, "__kmpc_push_")
}
