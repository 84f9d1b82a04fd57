//! Finds the functions in which all threads of a team wait at the same call.
//!
//! OpenMP only promises that they meet the same *construct*. Inlining makes several calls of one
//! construct, and libomp lets any call stand in for another. If one of those were deleted and
//! another kept, the threads would fall out of step. So no barrier in a region or its callees may be
//! under a branch that differs between the threads, and all callers must be known.

use std::hash::Hash;

use attributor_aa::{Analysis, may_rewrite};
use attributor_core::Program;
use attributor_ir::{AttrFlags, CallSite, Const, Func, Inst};
use hashbrown::{HashMap, HashSet};

use super::actions::{Action, Callees, Code};
use super::divergence::{Divergence, thread_constants};
use super::obstacle::Obstacle;
use super::unseen::UnseenWaits;
use crate::icv::{Entry, Routine};
use crate::regions::forks::RUNTIME_PARAMETERS;

/// How the threads of a team get to a function.
#[derive(Default)]
pub(super) struct Arrival {
    /// Which parameters may differ between them.
    pub(super) parameters: Vec<bool>,
    /// Whether a thread may have synchronised since its last barrier.
    pub(super) has_synchronised: bool,
    /// Whether a thread may wait in unknown code before the call, and after it.
    pub(super) follows_unseen_wait: bool,
    pub(super) precedes_unseen_wait: bool,
}

/// A function whose threads are in step.
pub(super) struct InStep {
    pub(super) divergence: Divergence,
    pub(super) unseen: UnseenWaits,
    /// Whether it is only ever the body of a region, so that the team meets at its entry and return.
    pub(super) is_region: bool,
    /// Whether its pointer arguments are the same on all threads, apart from a region's own two.
    pub(super) shares_pointers: bool,
}

/// A reason, and the instruction that gives it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Refusal {
    pub(super) obstacle: Obstacle,
    pub(super) cause: Option<(Func, Inst)>,
}

impl From<Obstacle> for Refusal {
    fn from(obstacle: Obstacle) -> Self {
        Self { obstacle, cause: None }
    }
}

/// The functions that a team may run and that reach a barrier, in the order of their ids.
pub(super) fn find<'a>(
    analysis: &'a Analysis<'a>,
    barrier: Func,
) -> Vec<(Code<'a>, Result<InStep, Refusal>)> {
    let program = analysis.program();
    let graph = program.call_graph();
    let waiting =
        closure([barrier], |func| graph.direct_callers(func).map(|site| site.caller).collect());
    let mut callees = Callees::new(analysis);
    let mut teams = Teams {
        program,
        thread_constants: thread_constants(program.module()),
        waiting,
        serial: HashSet::new(),
        codes: HashMap::new(),
        entered: HashMap::new(),
        refusals: HashMap::new(),
        out_of_step: Vec::new(),
        partners: HashMap::new(),
    };
    let needed = closure(teams.waiting.iter().copied(), |func| {
        graph.direct_calls(func).map(|site| site.callee).collect()
    });
    for &func in graph.bottom_up().iter().filter(|func| needed.contains(*func)) {
        if let Some(code) = callees.read(func).filter(|_| teams.waiting.contains(&func)) {
            teams.codes.insert(func, code);
        }
    }
    for &func in graph.bottom_up().iter().rev() {
        teams.enter(&callees, func);
    }
    teams.finish()
}

/// `roots`, and all that `next` leads to from them.
pub(super) fn closure<T: Copy + Eq + Hash>(
    roots: impl IntoIterator<Item = T>,
    next: impl Fn(T) -> Vec<T>,
) -> HashSet<T> {
    let mut found: HashSet<T> = HashSet::new();
    let mut pending: Vec<T> = roots.into_iter().collect();
    while let Some(item) = pending.pop() {
        if found.insert(item) {
            pending.extend(next(item));
        }
    }
    found
}

struct Teams<'a> {
    program: &'a Program<'a>,
    thread_constants: HashSet<Const>,
    /// The functions that reach a barrier without starting a team.
    waiting: HashSet<Func>,
    /// Those that only run in a team of one.
    serial: HashSet<Func>,
    codes: HashMap<Func, Code<'a>>,
    entered: HashMap<Func, InStep>,
    refusals: HashMap<Func, Refusal>,
    /// The functions in which threads may get out of step, which then holds for their partners too.
    out_of_step: Vec<(Func, Refusal)>,
    /// The callers and callees that one team runs.
    partners: HashMap<Func, Vec<Func>>,
}

impl<'a> Teams<'a> {
    /// Judges `func`, after its callers.
    fn enter(&mut self, callees: &Callees<'_>, func: Func) {
        let (module, graph) = (self.program.module(), self.program.call_graph());
        if !self.codes.contains_key(&func) {
            return;
        }
        let is_main = matches!(&*module.function_name(func), "main" | "_QQmain");
        let is_known = is_main || !graph.has_unknown_callers(func);
        let is_in_team = |site: &&CallSite| {
            site.is_callback()
                || !(self.serial.contains(&site.caller) || self.is_serialized(callees, **site))
        };
        let sites: Vec<CallSite> = graph.callers(func).iter().filter(is_in_team).copied().collect();
        if is_known && sites.is_empty() {
            self.serial.insert(func);
            return;
        }
        for site in sites.iter().filter(|site| !site.is_callback()) {
            self.partners.entry(func).or_default().push(site.caller);
            self.partners.entry(site.caller).or_default().push(func);
        }
        let count = module.function(func).parameters.len();
        let known =
            self.arrival(callees, func, &sites).filter(|_| is_known && may_rewrite(module, func));
        if known.is_none() {
            self.refusals.insert(func, Obstacle::UnknownCallers.into());
        }
        let arrival = known.unwrap_or(Arrival {
            parameters: vec![true; count],
            has_synchronised: true,
            follows_unseen_wait: true,
            precedes_unseen_wait: true,
        });
        let code = &self.codes[&func];
        let divergence =
            Divergence::new(code, &arrival, &self.thread_constants).map_err(Refusal::from);
        match divergence.and_then(|divergence| self.check(callees, code, divergence)) {
            Ok(divergence) => {
                let unseen = UnseenWaits::new(code, &arrival);
                let is_entry =
                    |site: &CallSite| site.is_callback() || self.is_serialized(callees, *site);
                let is_region = graph.callers(func).iter().all(is_entry);
                let parameters = module.function(func).parameters.iter().zip(arrival.parameters);
                let mut captures = parameters.skip(if is_region { RUNTIME_PARAMETERS } else { 0 });
                let shares_pointers = !captures
                    .any(|(parameter, differs)| differs && module.is_pointer(parameter.ty));
                self.entered
                    .insert(func, InStep { divergence, unseen, is_region, shares_pointers });
            }
            Err(refusal) => self.out_of_step.push((func, refusal)),
        }
    }

    /// Whether `site` runs a region's body in a team of one, for a false `if` clause.
    fn is_serialized(&self, callees: &Callees<'_>, site: CallSite) -> bool {
        let Some(Code { body, module, .. }) = self.codes.get(&site.caller) else { return false };
        let is_call = |&inst: &Inst| {
            body.call(inst).is_some_and(|call| module.called_intrinsic(&call).is_none())
        };
        let calls = |inst: Option<Inst>, entry: Entry| {
            inst.and_then(|inst| callees.routine(body, inst)) == Some(Routine::Entry(entry))
        };
        calls(body.insts_before(site.inst).rfind(is_call), Entry::BeginSerialized)
            && calls(body.insts_after(site.inst).find(is_call), Entry::EndSerialized)
    }

    /// How the threads get to `func` through `sites`; `None` if they may not do so together.
    fn arrival(&self, callees: &Callees<'_>, func: Func, sites: &[CallSite]) -> Option<Arrival> {
        let module = self.program.module();
        let parameters = &module.function(func).parameters;
        let is_copy = |attrs| module.attrs(attrs).flags().intersects(AttrFlags::PASSED_BY_COPY);
        let differing = parameters.iter().map(|parameter| is_copy(parameter.attrs)).collect();
        let mut arrival = Arrival { parameters: differing, ..Arrival::default() };
        for site in sites {
            let body = module.function(site.caller).body()?;
            if site.is_callback() {
                let Routine::Entry(Entry::Fork | Entry::ForkIf) =
                    callees.routine(body, site.inst)?
                else {
                    return None;
                };
                arrival
                    .parameters
                    .iter_mut()
                    .take(RUNTIME_PARAMETERS)
                    .for_each(|differs| *differs = true);
                continue;
            }
            // A caller on a cycle has not been entered yet.
            let caller = self
                .entered
                .get(&site.caller)
                .filter(|_| !self.refusals.contains_key(&site.caller))?;
            arrival.has_synchronised |= caller.divergence.may_have_synchronised(site.inst);
            arrival.follows_unseen_wait |= caller.unseen.may_precede(site.inst);
            arrival.precedes_unseen_wait |= caller.unseen.may_follow(site.inst);
            for (differs, &argument) in
                arrival.parameters.iter_mut().zip(body.call(site.inst)?.arguments)
            {
                *differs |= !caller.divergence.is_uniform(argument);
            }
        }
        Some(arrival)
    }

    /// Checks that threads which enter `code` together stay together.
    fn check(
        &self,
        callees: &Callees<'_>,
        code: &Code<'_>,
        divergence: Divergence,
    ) -> Result<Divergence, Refusal> {
        let refuse = |obstacle: Obstacle, inst: Inst| {
            Err(Refusal { obstacle, cause: Some((code.func, inst)) })
        };
        // A barrier also clears the request to cancel a loop.
        if let Some(inst) =
            code.insts().find(|&inst| code.callee_starts_with(inst, "__kmpc_cancel"))
        {
            return refuse(Obstacle::Cancellation, inst);
        }
        for inst in code.insts() {
            // The barriers between this and its end would be another team's.
            if callees.routine(code.body, inst) == Some(Routine::Entry(Entry::BeginSerialized)) {
                return refuse(Obstacle::NestedTeam, inst);
            }
            let waits = code.action(inst) == Action::Barrier
                || code.callee(inst).is_some_and(|callee| self.waiting.contains(&callee));
            if waits && !divergence.is_in_step(code.body.inst(inst).block) {
                return refuse(Obstacle::Divergence, inst);
            }
        }
        Ok(divergence)
    }

    fn finish(mut self) -> Vec<(Code<'a>, Result<InStep, Refusal>)> {
        let mut spoiled: HashMap<Func, Refusal> = HashMap::new();
        while let Some((func, refusal)) = self.out_of_step.pop() {
            if spoiled.try_insert(func, refusal).is_ok() {
                let partners = self.partners.remove(&func).unwrap_or_default();
                self.out_of_step.extend(partners.into_iter().map(|partner| (partner, refusal)));
            }
        }
        let mut codes: Vec<Code<'a>> = self.codes.into_values().collect();
        codes.retain(|code| !self.serial.contains(&code.func));
        codes.sort_unstable_by_key(|code| code.func);
        let judge = |code: Code<'a>| {
            let refusal = spoiled.get(&code.func).or(self.refusals.get(&code.func));
            let verdict = match (refusal, self.entered.remove(&code.func)) {
                (None, Some(in_step)) => Ok(in_step),
                (refusal, _) => Err(refusal.copied().unwrap_or(Obstacle::UnknownCallers.into())),
            };
            (code, verdict)
        };
        codes.into_iter().map(judge).collect()
    }
}
