//! Lets a region keep the variables that it captures by reference in registers.
//!
//! Any store in a region's loop may seem to change a captured bound or pointer. Where nothing can
//! write the variable while the region runs, on any thread, its loads give what one load at the
//! start would. So they are made there, through as many levels of closures and descriptors as are
//! safe to follow early. The parameter also becomes `noalias`, which binds only memory that is
//! written, and so covers the loads that inlining brings in later.
//!
//! The variable stays where it is, so its address and all its bits are as before.

use attributor_aa::Aliases;
use attributor_aa::internals::{
    CapturedLoads, Carriers, Obstacle, callback_bodies, loops_of, may_describe_memory,
};
use attributor_core::{Edits, Facts, Location, Pass, Position, Remark, Stage, Topic, Turn};
use attributor_ir::{AttrFlags, CallSite, Func, Inst, IrAttribute, Module, Value};

use super::has_constructs;
use crate::passes::OPENMP;

const LOADED_ONCE: Topic = Topic::new("openmp", "captures-loaded-once");
const MARKED: Topic = Topic::new("openmp", "captures-marked").routine();
const NOT_KEPT: Topic = Topic::new("openmp", "captures-not-kept").routine();
const RELOADED: Topic = Topic::new("openmp", "capture-reloaded");

/// Loads the captures of a region once, and tells both sides of the fork what is done with them.
pub struct LoadCapturesOnce;

impl Pass for LoadCapturesOnce {
    fn name(&self) -> &'static str {
        "captures"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![OPENMP, self.name()]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (program, module) = (facts.program(), facts.module());
        if !has_constructs(module) {
            return;
        }
        let bodies = callback_bodies(program);
        for func in bodies.iter().filter(|&func| may_describe_memory(program, func)) {
            let aliases = Aliases::of(facts);
            let unchanged: Vec<u32> = mark_parameters(module, &aliases, func, edits);
            for &site in program.call_graph().callers(func) {
                if site.is_callback() && may_describe_memory(program, site.caller) {
                    describe_arguments(facts, site, &unchanged, edits);
                }
            }
            let Some(loops) = loops_of(program, func) else { continue };
            let loads = aliases.captured_loads(func, &loops);
            move_loads(module, func, &loads, edits);
            if facts.setting::<Turn>() != Turn::BeforeInlining {
                for (inst, obstacle) in loads.blocked {
                    edits.journal().remark(|| explain(module, func, inst, obstacle));
                }
            }
        }
    }
}

/// Returns the indices of the parameters whose memory nothing writes.
fn mark_parameters(
    module: &Module,
    aliases: &Aliases<'_>,
    func: Func,
    edits: &mut Edits<'_>,
) -> Vec<u32> {
    let mut unchanged: Vec<u32> = Vec::new();
    for (parameter, index) in module.function(func).parameters.iter().zip(0..) {
        if !module.is_pointer(parameter.ty) || !aliases.is_unchanged_parameter(func, index) {
            continue;
        }
        unchanged.push(index);
        let at = Position::Argument(func, index);
        let why = || format!("nothing writes what parameter {index} points to while this runs");
        if !module.attrs(parameter.attrs).has(AttrFlags::NO_ALIAS)
            && let Some(mut rewrite) = edits.rewrite(MARKED, at, why)
        {
            rewrite.annotate(at, IrAttribute::Flags(AttrFlags::NO_ALIAS | AttrFlags::READ_ONLY));
        }
    }
    unchanged
}

/// LLVM does not look through a broker, so to the caller each captured variable would have escaped.
fn describe_arguments(facts: &Facts<'_>, site: CallSite, unchanged: &[u32], edits: &mut Edits<'_>) {
    let (program, module) = (facts.program(), facts.module());
    let Some(call) = program.body(site.caller).and_then(|(body, _)| body.call(site.inst)) else {
        return;
    };
    let waits = module.callee(&call).and_then(|it| program.broker(it)).is_some_and(|it| it.waits);
    if !waits || !call.bundles.is_empty() {
        return;
    }
    // The inliner could trace more accesses to that parameter, and GVN carries such scopes too far.
    if Carriers::of(program, site.caller).have_restricted_parameter(program) {
        return;
    }
    let mut wanted: Vec<(u32, AttrFlags)> = Vec::new();
    for (parameter, index) in module.function(site.callee).parameters.iter().zip(0..) {
        let Some(argument) = program.call_graph().argument(module, site, index as usize) else {
            continue;
        };
        let declared: AttrFlags = module.attrs(parameter.attrs).flags();
        let mut flags = declared & (AttrFlags::NO_CAPTURE | AttrFlags::READ_ONLY);
        flags.set(
            AttrFlags::READ_ONLY,
            flags.contains(AttrFlags::READ_ONLY) || unchanged.contains(&index),
        );
        if flags.contains(AttrFlags::NO_CAPTURE)
            && !module.argument_flags(&call, argument).contains(flags)
        {
            wanted.push((argument as u32, flags));
        }
    }
    let why = || format!("the region keeps no pointer to {} of its captures", wanted.len());
    if !wanted.is_empty()
        && let Some(mut rewrite) =
            edits.rewrite(NOT_KEPT, Position::CallSite(site.caller, site.inst), why)
    {
        for (argument, flags) in wanted {
            let at = Position::CallSiteArgument(site.caller, site.inst, argument);
            rewrite.annotate(at, IrAttribute::Flags(flags));
        }
    }
}

fn move_loads(module: &Module, func: Func, loads: &CapturedLoads, edits: &mut Edits<'_>) {
    let why =
        || "captured variables that nothing changes are loaded once, not in the loop".to_owned();
    if loads.any_is_movable()
        && let Some(mut rewrite) = edits.rewrite(LOADED_ONCE, Position::Function(func), why)
    {
        let patch = rewrite.body(func);
        for (inst, early) in loads.repeat_at_entry(module, patch) {
            patch.replace(Value::Inst(inst), early);
            patch.delete(inst);
        }
    }
}

fn explain(module: &Module, func: Func, load: Inst, obstacle: Obstacle) -> Remark {
    let copy = "if the region only reads it, list it in `firstprivate`";
    let (blocker, advice) = match obstacle {
        Obstacle::Written => (
            "the region also writes it",
            "copy it to a local variable before the loop, or make it a reduction",
        ),
        Obstacle::WrittenByEnclosingTeam => ("an enclosing region writes it", copy),
        Obstacle::Escapes(_) | Obstacle::NotCaptured => ("other code may have its address", copy),
    };
    let message =
        format!("this shared variable is read again in each iteration, because {blocker}");
    let remark = Remark::missed(RELOADED, Location::new(module, func, Some(load)), message);
    let remark = remark.blocked_by(blocker).with_advice(advice);
    match obstacle {
        Obstacle::Escapes(Some(place)) => remark.with_note(
            Location::of(module, place),
            "its address gets out of sight here".to_owned(),
        ),
        _ => remark,
    }
}
