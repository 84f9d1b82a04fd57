//! `--check-facts`: a program that tests, as it runs, what the analyses say about it.
//!
//! Most facts change no code, so comparing two runs cannot show that one is wrong. `runtime` is the
//! IR that the checks call, `function` places them, and `poison` says which values to leave alone.

mod function;
mod poison;
mod runtime;

use std::sync::Arc;

use attributor_aa::{Analysis, Effects, may_rewrite};
use attributor_core::{Arena, Budget, Edits, Facts, Journal, Report, Round, Stage};
use attributor_ir::{Module, ParseError, Patch, Printing};

use self::function::Claims;
use self::runtime::{Messages, Runtime};
use crate::Pipeline;

/// Adds the checks to `module`. Ids into it do not survive.
pub(crate) fn insert(pipeline: &Pipeline, module: &mut Module, journal: &mut Journal) -> Report {
    let mut report = Report::default();
    match with_checks(pipeline, module, journal) {
        Ok(checked) => *module = checked,
        Err(error) => report.warnings.push(format!("no facts are checked: {}", error.message)),
    }
    report
}

fn with_checks(
    pipeline: &Pipeline,
    original: &Module,
    journal: &mut Journal,
) -> Result<Module, ParseError> {
    let code = runtime::code(original);
    let mut messages = Messages::default();
    let mut text = original.to_bytes(Printing::Lossless);
    let placeholder = messages.definition(original);
    text.extend([&*code, &*placeholder].concat().bytes());
    let mut module = Module::parse(text)?;
    module.set_llvm_version(original.dialect().version);

    let patches = plan(pipeline, &module, &mut messages, journal);
    module.apply_all(patches);

    // The messages are known only now, and the editor makes no global variables.
    let mut text = module.to_bytes(Printing::Lossless);
    let start = memchr::memmem::rfind(&text, placeholder.as_bytes())
        .expect("the writer copies what was not edited");
    text.splice(start..start + placeholder.len(), messages.definition(original).into_bytes());
    Module::parse(text)
}

fn plan(
    pipeline: &Pipeline,
    module: &Module,
    messages: &mut Messages,
    journal: &mut Journal,
) -> Vec<Patch> {
    let (arena, budget) = (Arena::default(), Arc::new(Budget::new(pipeline.budget)));
    let (schedule, settings) = (pipeline.schedule(), pipeline.settings().with(Round::Repeated));
    let facts = Facts::new(module, &arena, settings.clone()).with_budget(budget.clone());
    // These edits are never applied. Each replacement in them is a claim that two values are equal.
    let mut unused = Journal::default();
    let mut edits = Edits::new(module, &mut unused);
    for pass in schedule.selected(Stage::Simplify, &settings) {
        pass.run(&facts, &mut edits);
    }
    let claims = Claims {
        analysis: &Analysis::of(&facts),
        facts: &facts,
        schedule: &schedule,
        effects: Effects::of(&facts),
        runtime: Runtime::find(module),
    };
    let is_checked =
        |patch: &&Patch| may_rewrite(module, patch.func()) && !Runtime::owns(module, patch.func());
    let rewrites = edits.patches().0.iter().filter(is_checked);
    let checks = rewrites.filter_map(|patch| claims.check(patch, messages, journal)).collect();
    budget.count(journal);
    checks
}
