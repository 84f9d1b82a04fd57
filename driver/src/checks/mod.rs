//! `--check-facts`: a program that tests, as it runs, what the analyses say about it.
//!
//! Most facts change no code, so comparing two runs cannot show that one is wrong. `runtime` is the
//! IR that the checks call, `function` places them, and `poison` says which values to leave alone.

mod function;
mod poison;
mod runtime;

use attributor_aa::{Effects, Trust, may_rewrite};
use attributor_core::Journal;
use attributor_ir::{Module, ParseError, Patch, Printing};
use attributor_openmp::Domains;

use self::function::Claims;
use self::runtime::{Messages, Runtime};
use crate::{Pipeline, Report};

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
    pipeline.with_descriptions(module, pipeline.icv_semantics, |module, descriptions| {
        pipeline.with_analysis(module, descriptions, Trust::ExactBodies, |analysis, tracker| {
            analysis.count_work(journal);
            let functions = module.bodies().map(|(func, _)| func);
            let mut rewrites: Vec<Patch> = functions
                .filter(|&func| may_rewrite(module, func) && !Runtime::owns(module, func))
                .map(Patch::new)
                .collect();
            // These are never applied. Each replacement in them is a claim that two values are equal.
            let mut unused = Journal::default();
            tracker.rewrite(analysis, &mut rewrites, &mut unused);
            rewrites.iter_mut().for_each(|patch| _ = analysis.simplify(patch, &mut unused));
            let claims = Claims {
                analysis,
                tracker,
                effects: Effects::new(analysis),
                domains: Domains::new(analysis, tracker),
                runtime: Runtime::find(module),
            };
            rewrites.iter().filter_map(|patch| claims.check(patch, messages, journal)).collect()
        })
    })
}
