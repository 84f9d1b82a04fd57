//! The transfers that make value analysis follow the hidden variables.

use std::sync::Arc;

use attributor_aa::internals::has_effectful_bundle;
use attributor_aa::{Options, Trust};
use attributor_core::dataflow::Reachable;
use attributor_core::internals::{
    Assignment, Target, Transfer, Transfers, Variable, VariableInfo, VariableSet,
};
use attributor_core::{Bracket, Deduced, Facts, Program, Round, Term};
use attributor_ir::{Func, Inst};
use cranelift_entity::SecondaryMap;

use super::assignments::assignments;
use super::brackets::{self, Pairs};
use super::classifier::Classifier;
use super::declaration::Description;
use super::descriptions::Descriptions;
use super::mod_ref::{InstModRef, ModRef};
use super::registry::Registry;
use super::summaries::summarise;

/// An instruction that matters, in a function that follows some variable.
#[derive(Clone)]
pub(crate) struct Step {
    pub(crate) inst: Inst,
    pub(crate) mod_ref: ModRef,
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

    /// Whether it gets or sets a variable by name, itself or in anything that it runs.
    pub(crate) fn has_accesses(&self) -> bool {
        !self.mod_ref.accesses.is_empty()
    }

    /// The variables that it may read or write other than by its getters and setters.
    pub(crate) fn touches_besides(&self) -> VariableSet {
        let Some(it) = self.description() else { return self.mod_ref.touches() };
        (self.mod_ref.touches() - it.gets() - it.sets()) | it.reads | it.consults
    }

    /// The index of the assignment that gives `target` a value for `variable`.
    pub(crate) fn assignment(&self, target: Target, variable: Variable) -> Option<usize> {
        self.transfer
            .assignments
            .iter()
            .position(|a| a.target == target && a.variable == Some(variable))
    }
}

/// The steps of one function.
#[derive(Clone, Default)]
struct Steps {
    list: Vec<Step>,
    /// For each instruction, its position in `list`, or a number past the end of that.
    positions: SecondaryMap<Inst, u32>,
}

impl Steps {
    fn new(list: Vec<Step>) -> Self {
        let mut positions = SecondaryMap::with_default(u32::MAX);
        positions.resize(list.last().map_or(0, |last| last.inst.index() + 1));
        for (position, step) in (0..).zip(&list) {
            positions[step.inst] = position;
        }
        Self { list, positions }
    }

    fn at(&self, inst: Inst) -> Option<&Step> {
        self.list.get(self.positions[inst] as usize)
    }
}

/// The transfers of one state of a module. The default follows no state.
#[derive(Default)]
pub(crate) struct Tracker {
    pub(crate) descriptions: Arc<Descriptions>,
    /// The instructions that matter in each function, in order.
    insts: SecondaryMap<Func, Vec<InstModRef>>,
    summaries: SecondaryMap<Func, ModRef>,
    /// Only a function that follows some variable has any.
    steps: SecondaryMap<Func, Steps>,
}

impl Deduced for Tracker {
    fn deduce(facts: &Facts<'_>) -> Self {
        // What a runtime's state goes through cannot be seen in a part of the module.
        if !facts.setting::<Registry>().is_needed(facts) || facts.round() == Round::Partial {
            return Self::default();
        }
        let descriptions = Descriptions::of_module(facts);
        if !descriptions.has_state() {
            return Self::default();
        }
        Self::new(facts.program(), descriptions, facts.setting::<Options>().trust)
            .unwrap_or_default()
    }
}

impl Tracker {
    /// `None` if the budget runs out; see [`summarise`].
    fn new(program: &Program<'_>, descriptions: &Arc<Descriptions>, trust: Trust) -> Option<Self> {
        let module = program.module();
        let classifier = Classifier::new(module, descriptions, trust);
        let mut insts = SecondaryMap::with_capacity(module.function_count());
        for (func, body) in module.bodies() {
            insts[func] = classifier.classify(func, body);
        }
        let mut tracker = Self {
            descriptions: descriptions.clone(),
            summaries: summarise(program, &insts)?,
            insts,
            steps: SecondaryMap::new(),
        };
        for (func, _) in module.bodies() {
            if !tracker.tracked(func).is_empty() {
                let steps = tracker.insts[func].iter().map(|it| tracker.step(program, func, it));
                tracker.steps[func] = Steps::new(steps.collect());
            }
        }
        // The brackets of different plugins need not nest, and may use the same numbers.
        for variable in descriptions.variables.iter() {
            close_brackets(program, &mut tracker.steps, variable);
        }
        Some(tracker)
    }

    pub(crate) fn steps(&self, func: Func) -> &[Step] {
        &self.steps[func].list
    }

    pub(crate) fn step_at(&self, func: Func, inst: Inst) -> Option<&Step> {
        self.steps[func].at(inst)
    }

    /// Whether `inst` gets or sets a variable by name, itself or in anything that it runs.
    pub(crate) fn has_accesses(&self, func: Func, inst: Inst) -> bool {
        self.step_at(func, inst).is_some_and(Step::has_accesses)
    }

    /// The instructions of `func` that may do something to a variable, in order.
    pub(crate) fn insts(&self, func: Func) -> &[InstModRef] {
        &self.insts[func]
    }

    /// What one of [`Self::insts`] does, with all that it calls.
    pub(crate) fn mod_ref(&self, local: &InstModRef) -> ModRef {
        local.resolve(|callee| self.summaries[callee])
    }

    fn step(&self, program: &Program<'_>, func: Func, local: &InstModRef) -> Step {
        let module = program.module();
        let mod_ref = self.mod_ref(local);
        let call = program.body(func).and_then(|(body, _)| body.call(local.inst));
        let call = call.filter(|call| !has_effectful_bundle(module, call));
        let description = call.and_then(|call| self.descriptions.of_call(module, func, &call));
        let mut transfer = Transfer::default();
        if let Some(callee) = local.callee {
            transfer.follows = (mod_ref.writes | mod_ref.unwind_writes) & self.tracked(callee);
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
        transfer.clobbers = mod_ref.writes - assigned;
        transfer.unwind_clobbers = mod_ref.unwind_writes - transfer.follows;
        Step {
            inst: local.inst,
            mod_ref,
            description: description.cloned(),
            callee: local.callee,
            transfer,
        }
    }
}

/// Makes each closing call restore what its opening call found. If any function leaves a scope open
/// or closes its caller's, no pairing can be trusted, and closing calls go on clobbering.
fn close_brackets(
    program: &Program<'_>,
    steps: &mut SecondaryMap<Func, Steps>,
    variable: Variable,
) {
    let bracket_of = |step: &Step| {
        let mut brackets = step.description()?.brackets.iter();
        brackets.find(|(bracketed, _)| *bracketed == variable).map(|&(_, bracket)| bracket)
    };
    let mut paired: Vec<(Func, Pairs)> = Vec::new();
    for (func, steps) in steps.iter() {
        if steps.list.iter().any(|step| bracket_of(step).is_some()) {
            let bracket = |inst: Inst| bracket_of(steps.at(inst)?);
            let pairs =
                Reachable::of(program, func).and_then(|code| brackets::pair(&code, bracket));
            let Some(pairs) = pairs else { return };
            paired.push((func, pairs));
        }
    }
    for (func, pairs) in paired {
        for step in &mut steps[func].list {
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
            let writes = (step.mod_ref.writes | step.mod_ref.unwind_writes) & self.tracked(func);
            !(writes | step.mod_ref.accesses).is_empty() || !step.transfer.assignments.is_empty()
        };
        self.step_at(func, inst).filter(matters).map(|step| &step.transfer)
    }

    fn variables(&self) -> &[VariableInfo] {
        self.descriptions.variables.infos()
    }

    fn variable_name(&self, variable: Variable) -> &str {
        self.descriptions.variables.name(variable)
    }

    fn variable_named(&self, name: &str) -> Option<Variable> {
        self.descriptions.variables.consulted(name)
    }

    fn tracked(&self, func: Func) -> VariableSet {
        self.summaries[func].accesses
    }
}
