//! `--check-facts`: a program that tests, as it runs, what the analyses say about it.
//!
//! Most facts change no code, so comparing two runs cannot show that one is wrong. `function` decides
//! what to check, `attributes`, `aliases` and `rewrites` add to that, `poison` says which values to
//! leave alone, and `extension` lets other crates add checks. They fill a `plan` for each function.
//! Once all messages are known, `runtime` adds the functions that the plans call.

mod aliases;
mod attributes;
mod extension;
mod function;
mod messages;
mod plan;
mod poison;
mod rewrites;
mod runtime;

use std::sync::Arc;

use attributor_core::{Edits, Facts, Groups, Journal, Pass, Round, Schedule, Stage};
use attributor_ir::{Module, Patch};

use self::attributes::CheckAttributes;
pub use self::extension::{CheckSite, FactCheck};
use self::function::Known;
use self::messages::Messages;
use self::plan::Plan;
use self::runtime::Runtime;
use super::MoveToStack;
use crate::{Analysis, Effects, may_rewrite};

/// Inserts run-time checks of the facts on which an optimizer would act. It runs in that one's place.
pub struct CheckFacts {
    optimizer: Schedule,
    groups: Groups,
    extensions: Vec<Arc<dyn FactCheck>>,
    checks_aliases: fn(&Module) -> bool,
    move_to_stack: MoveToStack,
}

impl CheckFacts {
    /// Checks this crate's facts, and each value that the passes of `optimizer` in `groups` would
    /// replace by another.
    pub fn new(optimizer: Schedule, groups: Groups) -> Self {
        Self {
            optimizer,
            groups,
            extensions: vec![Arc::new(CheckAttributes)],
            checks_aliases: |_| false,
            move_to_stack: MoveToStack::default(),
        }
    }

    /// Also checks what [`Aliases`](crate::Aliases) says about the modules that `applies_to` accepts.
    pub fn check_aliases(&mut self, applies_to: fn(&Module) -> bool) {
        self.checks_aliases = applies_to;
    }

    /// Checks the heap objects that `pass` would move, in place of those that the default would.
    pub fn check_moves(&mut self, pass: MoveToStack) {
        self.move_to_stack = pass;
    }

    /// Also makes the checks of `extension`.
    pub fn add(&mut self, extension: Arc<dyn FactCheck>) {
        self.extensions.push(extension);
    }

    fn plan(&self, facts: &Facts<'_>, journal: &mut Journal) -> Vec<Plan> {
        // These edits are never applied. Each replacement in them is a claim that two values are equal.
        let mut unused = Journal::default();
        let mut edits = Edits::new(facts.module(), &mut unused);
        for pass in self.optimizer.selected(Stage::Simplify, facts.settings()) {
            pass.run(facts, &mut edits);
        }
        let known = Known {
            facts,
            analysis: Analysis::of(facts),
            effects: Effects::of(facts),
            extensions: &self.extensions,
        };
        let (rewrites, _) = edits.patches();
        let rewrites = rewrites.iter().filter(|patch| may_rewrite(facts.module(), patch.func()));
        let mut plans: Vec<Plan> =
            rewrites.filter_map(|patch| known.plan(patch, journal)).collect();
        rewrites::add_checks(facts, self.move_to_stack, &mut plans, journal);
        if (self.checks_aliases)(facts.module()) {
            aliases::add_checks(facts, &mut plans, journal);
        }
        plans
    }
}

impl Pass for CheckFacts {
    fn name(&self) -> &'static str {
        "check-facts"
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        if let Some(name) = runtime::hidden_library_function(facts.module()) {
            return edits.warn(format!("no facts are checked: @{name} is not a function here"));
        }
        let settings = facts.settings().with(self.groups.clone()).with(Round::Repeated);
        let plans = facts.trial(settings, |facts| self.plan(facts, edits.journal()));
        // Checks are no rewrites, so `--bisect` does not count them.
        edits.edit_module(|module, journal| insert(plans, module, journal));
    }
}

fn insert(mut plans: Vec<Plan>, module: &mut Module, journal: &mut Journal) {
    plans.retain(|plan| !plan.is_empty());
    let mut unchecked = plans.len();
    let mut messages = Messages::default();
    plans.iter().for_each(|plan| plan.add_messages(module, &mut messages));
    if let Ok(runtime) = Runtime::add(module, &messages, plans.iter().any(Plan::tracks_accesses)) {
        let patches: Vec<Patch> =
            plans.into_iter().map(|plan| plan.into_patch(module, &runtime, &messages)).collect();
        unchecked -= module.apply_all(patches).iter().filter(|applied| applied.changed).count();
    }
    if unchecked > 0 {
        journal.count("functions-unchecked", unchecked as u64);
    }
}
