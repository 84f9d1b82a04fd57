//! Inlines a small function that runs a region, where that region can then share a team.
//!
//! Inlining is right wherever the editor allows it. To choose the calls, the search for stretches
//! takes each call of a helper for a fork.

use std::collections::{BTreeMap, BTreeSet};

use attributor_core::{Edits, Facts, Pass, Position, Stage, Topic};
use attributor_ir::{Func, Inst, Opcode, Value};

use super::conduct::Conducts;
use super::memory::Memory;
use super::plan::Plan;
use super::slots::total_frame_size;
use super::steps::{Forker, Site, Step};
use super::{NAME, find_forks};
use crate::passes::OPENMP;
use crate::regions::forks::Pushed;

const INLINED: Topic = Topic::new(NAME, "helpers-inlined");

/// The most instructions of a helper.
const MAX_LENGTH: usize = 120;

/// The most bytes of a helper's frame.
const MAX_FRAME: u64 = 512;

/// The most calls that are inlined into one function. Each splits a block, at the cost of the phis
/// behind it.
const MAX_CALLS: usize = 1024;

/// Inlines one level of helpers.
pub(crate) struct InlineHelpers;

impl Pass for InlineHelpers {
    fn name(&self) -> &'static str {
        "inline-helpers"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![OPENMP, NAME]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        let forks: BTreeMap<Func, Vec<Inst>> = find_forks(module).into_iter().collect();
        let small: Vec<Func> = forks.keys().copied().filter(|&it| is_small(facts, it)).collect();
        if small.is_empty() {
            return;
        }
        let (conducts, memory) = (Conducts::new(facts), Memory::new(facts));
        let mut calls: BTreeMap<Func, Vec<(Inst, Site)>> = BTreeMap::new();
        let mut check_inline = module.inline_checker();
        for helper in small {
            let forker = Forker::new(facts, &conducts, &memory, helper);
            let Some(site) = forker.as_ref().and_then(as_one_site) else { continue };
            for call in facts.program().call_graph().callers(helper) {
                if check_inline(call.caller, call.inst) == Ok(helper) {
                    calls.entry(call.caller).or_default().push((call.inst, site.clone()));
                }
            }
        }
        let mut chosen: BTreeMap<Func, Vec<Inst>> = BTreeMap::new();
        let mut inlined: BTreeSet<Func> = BTreeSet::new();
        for (func, mut sites) in calls {
            let Some(mut forker) = Forker::new(facts, &conducts, &memory, func) else { continue };
            sites.retain(|it| forker.body.inst(it.0).opcode == Opcode::Call);
            let mut starts: Vec<Inst> = forks.get(&func).cloned().unwrap_or_default();
            starts.extend(sites.iter().map(|it| it.0));
            starts.sort_unstable();
            forker.sites.extend(sites);
            let teams = Plan::new(&forker, &starts).teams;
            for inst in teams.iter().flat_map(|team| team.stretch.with_step(Step::Region)) {
                if chosen.get(&func).is_some_and(|it| it.len() == MAX_CALLS) {
                    break;
                }
                let callee = forker.body.call(inst).and_then(|call| module.callee(&call));
                let Some(helper) = callee.filter(|it| forks.contains_key(it)) else { continue };
                let name = module.function_name(helper);
                let why = || format!("{name} is inlined, so that its region can share a team");
                if edits.rewrite(INLINED, Position::CallSite(func, inst), why).is_some() {
                    chosen.entry(func).or_default().push(inst);
                    inlined.insert(helper);
                }
            }
        }
        if !chosen.is_empty() {
            edits.edit_module(move |module, _| {
                for (func, calls) in chosen {
                    module.inline_calls(func, &calls);
                }
                module.delete_dead_functions(&mut |func| inlined.contains(&func));
            });
        }
    }
}

/// Whether `func` is called, and is cheap to copy.
fn is_small(facts: &Facts<'_>, func: Func) -> bool {
    let module = facts.module();
    let Some(body) = module.function(func).body() else { return false };
    module.length_of(func) <= MAX_LENGTH
        && total_frame_size(module, body) <= MAX_FRAME
        && facts.program().call_graph().direct_callers(func).next().is_some()
}

/// What a call of `helper` is to its caller, if a team could run all of it with no further wait.
fn as_one_site(helper: &Forker<'_>) -> Option<Site> {
    let mut regions: Vec<(Inst, Step)> = Vec::new();
    let mut accesses: Vec<(Inst, Step)> = Vec::new();
    for inst in helper.body.insts().filter(|&it| helper.body.inst(it).opcode != Opcode::Ret) {
        match helper.step(inst).ok()? {
            Step::Region => regions.push((inst, Step::Region)),
            step @ (Step::Load | Step::Store) => accesses.push((inst, step)),
            Step::Unrepeatable => return None,
            _ => {}
        }
    }
    let sites = || regions.iter().map(|region| &helper.sites[&region.0]);
    let clauses = sites().next()?.pushed.clauses;
    let is_free = |&access: &(Inst, Step)| regions.iter().all(|&it| !helper.must_wait(it, access));
    let fits = sites().all(|site| site.pushed.clauses == clauses)
        && [clauses.num_threads, clauses.proc_bind]
            .iter()
            .all(|value| matches!(value, None | Some(Value::Const(_))))
        && accesses.iter().all(is_free);
    let conduct = sites().map(|site| site.conduct).collect();
    fits.then(|| Site { conduct, pushed: Pushed { clauses, calls: Vec::new() } })
}
