//! The transfers that make value analysis follow the hidden variables.

use std::sync::Arc;

use attributor_aa::internals::has_effectful_bundle;
use attributor_aa::{Options, Trust};
use attributor_core::internals::{
    Assignment, Target, Transfer, Transfers, Variable, VariableInfo, VariableSet,
};
use attributor_core::{Bracket, Deduced, Destination, Facts, Program, Round, Status, Term};
use attributor_ir::{Func, Inst};

use super::brackets::{self, Pairs};
use super::descriptions::{Description, Descriptions};
use super::effects::{Classifier, Effect, Site, summarise};
use crate::passes::{HIDDEN_STATE, OPENMP};

/// An instruction that matters, in a function that follows some variable.
pub(crate) struct Step {
    pub(crate) inst: Inst,
    pub(crate) effect: Effect,
    /// What the plugins say about its callee.
    description: Option<Arc<Description>>,
    /// The body that says what it does.
    pub(crate) callee: Option<Func>,
    pub(crate) transfer: Transfer,
}

impl Step {
    pub(crate) fn description(&self) -> Option<&Description> {
        self.description.as_deref()
    }

    /// The index of the assignment that gives `target` a value for `variable`.
    pub(crate) fn assignment(&self, target: Target, variable: Variable) -> Option<usize> {
        self.transfer
            .assignments
            .iter()
            .position(|a| a.target == target && a.variable == Some(variable))
    }
}

/// The transfers of one state of a module.
pub(crate) struct Tracker {
    pub(crate) descriptions: Arc<Descriptions>,
    /// By function index.
    pub(crate) summaries: Vec<Effect>,
    steps: Vec<Vec<Step>>,
    /// By function index, then by instruction: its position in `steps`, or a number past their end.
    positions: Vec<Vec<u32>>,
    /// By function index: the instructions that may write a variable which the function does not
    /// follow, each with its callee.
    pub(crate) writers: Vec<Vec<(Inst, Option<Func>)>>,
}

impl Deduced for Tracker {
    fn deduce(facts: &Facts<'_>) -> Self {
        // What a runtime's state goes through cannot be seen in a part of the module.
        let follows_state =
            (facts.runs(HIDDEN_STATE) || facts.runs(OPENMP)) && facts.round() != Round::Partial;
        let descriptions =
            if follows_state { Descriptions::of_module(facts).clone() } else { Arc::default() };
        Self::new(facts.program(), &descriptions, facts.setting::<Options>().trust)
    }
}

impl Tracker {
    fn new(program: &Program<'_>, descriptions: &Arc<Descriptions>, trust: Trust) -> Self {
        let mut tracker = Self {
            descriptions: descriptions.clone(),
            summaries: Vec::new(),
            steps: Vec::new(),
            positions: Vec::new(),
            writers: Vec::new(),
        };
        if !descriptions.has_state() {
            return tracker;
        }
        let module = program.module();
        let classifier = Classifier::new(module, descriptions, trust);
        let mut sites: Vec<Vec<Site>> = vec![Vec::new(); module.function_count()];
        for (func, body) in module.bodies() {
            sites[func.index()] = classifier.sites(func, body);
        }
        tracker.summaries = summarise(program, &sites);
        let mut steps: Vec<Vec<Step>> = sites.iter().map(|_| Vec::new()).collect();
        for (func, _) in module.bodies().filter(|&(func, _)| !tracker.tracked(func).is_empty()) {
            steps[func.index()] =
                sites[func.index()].iter().map(|site| tracker.step(program, func, site)).collect();
        }
        // The brackets of different plugins need not nest, and may use the same numbers.
        for (variable, _) in descriptions.states() {
            close_brackets(program, &mut steps, variable);
        }
        let writers = sites.iter().zip(&tracker.summaries).map(|(sites, own)| {
            let writes = |site: &&Site| {
                !(site.effect(|callee| tracker.summaries[callee.index()]).writes - own.accesses)
                    .is_empty()
            };
            sites.iter().filter(writes).map(|site| (site.inst, site.callee)).collect()
        });
        let positions = steps.iter().map(|steps| positions_of(steps)).collect();
        Self { steps, positions, writers: writers.collect(), ..tracker }
    }

    pub(crate) fn steps(&self, func: Func) -> &[Step] {
        self.steps.get(func.index()).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn step_at(&self, func: Func, inst: Inst) -> Option<&Step> {
        let position = *self.positions.get(func.index())?.get(inst.index())?;
        self.steps(func).get(position as usize)
    }

    /// Whether `variable` may be different after `inst`.
    pub(crate) fn may_write(&self, func: Func, inst: Inst, variable: Variable) -> bool {
        if self.tracked(func).is_empty() {
            return self.writers[func.index()].binary_search_by_key(&inst, |&(at, _)| at).is_ok();
        }
        self.step_at(func, inst)
            .is_some_and(|step| (step.effect.writes | step.effect.unwind_writes).contains(variable))
    }

    fn step(&self, program: &Program<'_>, func: Func, site: &Site) -> Step {
        let module = program.module();
        let effect = site.effect(|callee| self.summaries[callee.index()]);
        let call = program.body(func).and_then(|(body, _)| body.call(site.inst));
        let call = call.filter(|call| !has_effectful_bundle(module, call));
        let description = call.and_then(|call| self.descriptions.of_call(module, func, &call));
        let mut transfer = Transfer::default();
        if let Some(callee) = site.callee {
            transfer.follows = (effect.writes | effect.unwind_writes) & self.tracked(callee);
        }
        let mut assigned = transfer.follows;
        if let Some(description) = description {
            transfer.assignments = assignments(description);
            transfer.never_unwinds = description.never_fails();
            assigned |= description.assigns();
            // An opening call that neither sets nor clobbers leaves the state as it is.
            let opens = description
                .brackets
                .iter()
                .filter(|(_, bracket)| matches!(bracket, Bracket::Open(_)));
            assigned |= opens.map(|(variable, _)| *variable).collect::<VariableSet>()
                - description.clobbers;
        }
        transfer.clobbers = effect.writes - assigned;
        transfer.unwind_clobbers = effect.unwind_writes - transfer.follows;
        Step {
            inst: site.inst,
            effect,
            description: description.cloned(),
            callee: site.callee,
            transfer,
        }
    }
}

fn positions_of(steps: &[Step]) -> Vec<u32> {
    let mut positions = vec![u32::MAX; steps.last().map_or(0, |last| last.inst.index() + 1)];
    (0..).zip(steps).for_each(|(position, step)| positions[step.inst.index()] = position);
    positions
}

fn assignments(description: &Description) -> Vec<Assignment> {
    let (mut assignments, mut untyped): (Vec<Assignment>, Vec<Assignment>) = Default::default();
    let mut assign = |target: Target, variable: Variable, term: Term| {
        assignments.push(Assignment::new(target, Some(variable), term));
    };
    for &(variable, ref write) in &description.setters {
        // For keyed state a version stands for the whole table, and equals no value.
        if write.key.is_some() {
            assign(Target::Variable, variable, Term::Unknown);
            assign(Target::Note, variable, write.value.clone());
        } else {
            assign(Target::Variable, variable, write.value.clone());
        }
        assign(Target::Probe, variable, write.removable.clone());
        if let Some(result) = write
            .result
            .as_ref()
            .filter(|term| write.key.is_none() || !term.mentions(&Term::Current))
        {
            assign(Target::Result, variable, result.clone());
        }
    }
    for (variable, stage) in &description.advances {
        assign(Target::Variable, *variable, stage.clone());
    }
    for &(variable, ref read) in &description.getters {
        let value = if read.key.is_some() { Term::Unknown } else { read.value.clone() };
        match (read.destination, read.status) {
            (Destination::Result, _) if read.key.is_some() && read.value != Term::Current => {}
            (Destination::Result, _) => assign(Target::Result, variable, value),
            (Destination::Pointee(pointer), Status::Always(status)) => {
                assign(Target::Pointee(pointer), variable, value);
                assign(Target::Result, variable, status.into());
            }
            (Destination::Pointee(pointer), Status::Unspecified) => {
                assign(Target::Pointee(pointer), variable, value)
            }
            // After a failure the memory holds what it held, which need not be in the state's range.
            (Destination::Pointee(pointer), _) => {
                assign(Target::Note, variable, value);
                untyped.push(Assignment::new(Target::Pointee(pointer), None, Term::Unknown));
            }
            _ => {}
        }
    }
    for &(variable, ref spawn) in &description.spawns {
        assign(Target::CallbackEntry, variable, spawn.entry.clone());
    }
    // Each call holds its own list, so none keeps spare room.
    [assignments, untyped].concat()
}

/// Makes each closing call restore what its opening call found. If any function leaves a scope open
/// or closes its caller's, no pairing can be trusted, and closing calls go on clobbering.
fn close_brackets(program: &Program<'_>, steps: &mut [Vec<Step>], variable: Variable) {
    let bracket_of =
        |step: &Step| Some(step.description()?.brackets.iter().find(|(v, _)| *v == variable)?.1);
    let mut paired: Vec<(Func, Pairs)> = Vec::new();
    for (func, _) in program.module().bodies() {
        let steps = &steps[func.index()];
        if steps.iter().any(|step| bracket_of(step).is_some()) {
            let bracket = |inst: Inst| {
                bracket_of(&steps[steps.binary_search_by_key(&inst, |step| step.inst).ok()?])
            };
            let Some(pairs) = brackets::pair(program, func, bracket) else { return };
            paired.push((func, pairs));
        }
    }
    for (func, pairs) in paired {
        for step in &mut steps[func.index()] {
            let Some(&opening) = pairs.get(&step.inst) else { continue };
            if step.description().is_some_and(|it| !it.clobbers.contains(variable)) {
                step.transfer.clobbers = step.transfer.clobbers - variable.into();
                step.transfer.assignments.push(Assignment::new(
                    Target::Variable,
                    Some(variable),
                    Term::Before(opening),
                ));
            }
        }
    }
}

impl Transfers for Tracker {
    fn transfer(&self, func: Func, inst: Inst) -> Option<&Transfer> {
        // An instruction that only reads needs none, unless its callee must be told the state.
        let matters = |step: &&Step| {
            let writes = (step.effect.writes | step.effect.unwind_writes) & self.tracked(func);
            !(writes | step.effect.accesses).is_empty() || !step.transfer.assignments.is_empty()
        };
        self.step_at(func, inst).filter(matters).map(|step| &step.transfer)
    }

    fn variables(&self) -> &[VariableInfo] {
        &self.descriptions.variables
    }

    fn variable_name(&self, variable: Variable) -> &str {
        self.descriptions.name(variable)
    }

    fn variable_named(&self, name: &str) -> Option<Variable> {
        self.descriptions.consulted(name)
    }

    fn tracked(&self, func: Func) -> VariableSet {
        self.summaries.get(func.index()).map_or(VariableSet::EMPTY, |summary| summary.accesses)
    }
}
