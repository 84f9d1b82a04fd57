//! Lets neighbouring regions share a team.
//!
//! A *stretch* is a part of a function with one way in and one way out, whose every path and every
//! cycle runs a region. It becomes one region, in which each thread runs the serial code and calls
//! the old bodies. That is right because:
//!
//! - All its regions have the same clauses, and nothing between them can change the team's size.
//! - The serial code calls nothing and uses no thread-local data, so it cannot tell its thread or
//!   level. Every thread computes the same values and takes the same way. What could round
//!   differently on two threads is computed once, before the fork.
//! - Each thread has its own copy of the [`slots`] that regions only read. The primary thread alone
//!   makes the other stores.
//! - A barrier stands between any two regions, and between any two accesses that may conflict. Like
//!   a join, it also completes all tasks.
//! - No region reads a setting that an earlier one may have changed; see [`conduct`].
//!
//! The [`sweep`] allows one barrier where there were a join and a fork, so the waits always fall.

mod blocker;
mod conduct;
mod helpers;
mod memory;
mod plan;
mod rewrite;
mod slots;
mod steps;
mod sweep;

use attributor_core::{Edits, Facts, Pass, Position, Stage, Topic};
use attributor_ir::{Body, Func, Inst, Module, Type};

use self::conduct::Conducts;
pub(super) use self::helpers::InlineHelpers;
use self::memory::Memory;
use self::plan::{Plan, Team};
pub(crate) use self::slots::total_frame_size;
use self::steps::{Forker, Step};
use super::has_constructs;
use crate::icv::{Entry, Routine, routine};
use crate::passes::OPENMP;

const NAME: &str = "merge-regions";
const MERGED: Topic = Topic::new(NAME, "regions-merged");

/// Makes one region of neighbouring ones, with the serial code and the loops round them.
pub(super) struct MergeRegions;

impl Pass for MergeRegions {
    fn name(&self) -> &'static str {
        NAME
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![OPENMP, NAME]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        let forking: Vec<(Func, Vec<Inst>)> = find_forks(module);
        if forking.is_empty() {
            return;
        }
        let (conducts, memory) = (Conducts::new(facts), Memory::new(facts));
        let mut plans: Vec<(Func, Vec<Team>)> = Vec::new();
        for (func, forks) in forking {
            let Some(forker) = Forker::new(facts, &conducts, &memory, func) else { continue };
            let Plan { mut teams, misses } = Plan::new(&forker, &forks);
            teams.retain(|team| {
                let first = team.stretch.with_step(Step::Region).next();
                let at = Position::CallSite(func, first.unwrap_or(team.piece.first));
                edits.rewrite(MERGED, at, || describe(team)).is_some()
            });
            for (fork, blocker) in misses {
                edits.journal().remark(|| blocker.remark(module, func, fork));
            }
            if !teams.is_empty() {
                plans.push((func, teams));
            }
        }
        if !plans.is_empty() {
            edits.edit_module(move |module, _| rewrite::merge(module, plans, &conducts));
        }
    }
}

/// The functions that fork, each with its forks in order. There are none if no merge could be made.
fn find_forks(module: &Module) -> Vec<(Func, Vec<Inst>)> {
    if !has_constructs(module) || !can_call_barrier(module) {
        return Vec::new();
    }
    let is_fork = |func: &Func| {
        module.name_starts_with(*func, "__kmpc_fork_call")
            && matches!(routine(module, *func), Some(Routine::Entry(Entry::Fork | Entry::ForkIf)))
    };
    let entries: Vec<Func> = module.functions().filter(is_fork).collect();
    let forks_of = |body: &Body| -> Vec<Inst> {
        let callee = |inst: Inst| module.callee(&body.call(inst)?);
        body.insts().filter(|&inst| callee(inst).is_some_and(|it| entries.contains(&it))).collect()
    };
    let all = module.bodies().map(|(func, body)| (func, forks_of(body)));
    all.filter(|(_, forks)| !forks.is_empty()).collect()
}

/// Whether the barrier's name is free, or is that of the runtime's function.
fn can_call_barrier(module: &Module) -> bool {
    let Some(global) = module.find_global(rewrite::BARRIER) else { return true };
    module.as_function(global).is_some_and(|func| {
        routine(module, func) == Some(Routine::Scheduling)
            && matches!(module.function(func).parameters[..], [ident, thread]
                if module.address_space(ident.ty) == Some(0) && thread.ty == Type::I32)
    })
}

fn describe(team: &Team) -> String {
    match (team.stretch.with_step(Step::Region).count(), team.stretch.has_loop) {
        (1, _) => "the region keeps its team for all iterations of the loop round it".to_owned(),
        (count, true) => format!("{count} regions and a loop round them share one team"),
        (count, false) => format!("{count} regions share one team"),
    }
}
