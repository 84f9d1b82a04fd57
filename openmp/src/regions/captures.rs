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
use attributor_ir::{AttrFlags, Func, Inst, IrAttribute, Module, Value};

use super::takes_memory_facts;
use crate::passes::OPENMP;

const LOADED_ONCE: Topic = Topic::new("openmp", "captures-loaded-once");
const MARKED: Topic = Topic::new("openmp", "captures-marked").routine();
const RELOADED: Topic = Topic::new("openmp", "capture-reloaded");

/// Loads the captures of a region once, and marks those that nothing writes.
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
        if !takes_memory_facts(facts.module()) {
            return;
        }
        let (program, module) = (facts.program(), facts.module());
        let bodies = callback_bodies(program);
        for func in bodies.iter().filter(|&func| may_describe_memory(program, func)) {
            let aliases = Aliases::of(facts);
            // The inliner would turn a mark into scopes, which hold for one call.
            if Carriers::of(program, func).is_empty() {
                mark_parameters(module, &aliases, func, edits);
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

fn mark_parameters(module: &Module, aliases: &Aliases<'_>, func: Func, edits: &mut Edits<'_>) {
    for (parameter, index) in module.function(func).parameters.iter().zip(0..) {
        if !module.is_pointer(parameter.ty) || !aliases.is_unchanged_parameter(func, index) {
            continue;
        }
        let at = Position::Argument(func, index);
        let why = || format!("nothing writes what parameter {index} points to while this runs");
        if !module.attrs(parameter.attrs).has(AttrFlags::NO_ALIAS)
            && let Some(mut rewrite) = edits.rewrite(MARKED, at, why)
        {
            rewrite.annotate(at, IrAttribute::Flags(AttrFlags::NO_ALIAS | AttrFlags::READ_ONLY));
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
