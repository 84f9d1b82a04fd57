//! The order of the work: wrap, copy, and then rounds of solve, edit and clean up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use attributor_aa::{Analysis, AttributePlan, CopyPlanner, Effects, Trust};
use attributor_core::{Journal, Location, Stop, Topic};
use attributor_ir::{Exactness, Func, Inst, Module, Patch};
use attributor_openmp::{
    Descriptions, DivisorHint, Domains, IcvSemantics, Linking, Tracker, annotate_getters,
    apply_divisor_hints, delete_regions, fold_thread_numbers, icv_states, may_hint_divisors,
    report_initial_values, report_lost_setters, report_opt_ins,
};

use crate::{Passes, Pipeline, Report};

const WRAPPED: Topic = Topic::new("attributes", "shallow-wrappers");
const SWEPT: Topic = Topic::new("values", "functions-swept");
const DELETED: Topic = Topic::new("values", "functions-deleted");

/// Values nearly always reach their fixpoint in one round. A rewritten call of a runtime can free another,
/// as when a save, set and restore sequence goes step by step.
const MAX_ROUNDS: u32 = 8;

/// A call that became direct, or a path that was cut, can free more values. That is rare, so it earns
/// a second round only in a module with so few instructions that the round costs milliseconds.
const SMALL_MODULE_INSTRUCTIONS: usize = 10_000;

/// One run of a pipeline.
struct Run<'a> {
    pipeline: &'a Pipeline,
    descriptions: &'a Descriptions<'a>,
    journal: &'a mut Journal,
    report: Report,
    clock: Instant,
}

pub(crate) fn run(
    pipeline: &Pipeline,
    descriptions: &Descriptions<'_>,
    module: &mut Module,
    linking: Linking,
    journal: &mut Journal,
) -> Report {
    let report = Report { warnings: descriptions.warnings().to_vec(), phases: Vec::new() };
    let mut run = Run { pipeline, descriptions, journal, report, clock: Instant::now() };
    if pipeline.print_icv_values {
        report_initial_values(module, run.journal);
    }
    if pipeline.shallow_wrappers {
        run.wrap(module);
    }
    if pipeline.passes.intersects(Passes::VALUES | Passes::HIDDEN_STATE) {
        run.copy_odr_functions(module);
    }
    if run.runs(Passes::OPENMP) && run.journal.wants_remarks() {
        run.warn_of_mistakes(module);
    }
    let mut round = 1;
    while !pipeline.passes.is_empty() && !run.round(module, round) {
        round += 1;
    }
    if run.runs(Passes::HIDDEN_STATE) && run.journal.wants_remarks() {
        run.explain(module);
    }
    if run.runs(Passes::OPENMP) && descriptions.has_state() {
        run.hint_divisors(module);
        annotate_getters(module, pipeline.icv_semantics, linking, run.journal);
    }
    run.report
}

impl Run<'_> {
    /// Adds the time since the last lap to `phase`.
    fn lap(&mut self, phase: &'static str) {
        let elapsed = std::mem::replace(&mut self.clock, Instant::now()).elapsed();
        match self.report.phases.iter_mut().find(|(name, _)| *name == phase) {
            Some((_, total)) => *total += elapsed,
            None => self.report.phases.push((phase, elapsed)),
        }
    }

    fn runs(&self, passes: Passes) -> bool {
        self.pipeline.passes.contains(passes)
    }

    fn wrap(&mut self, module: &mut Module) {
        let is_inexact =
            |func: &Func| module.exactness(module.function(*func).global) != Exactness::Exact;
        for func in module.bodies().map(|(func, _)| func).filter(is_inexact).collect::<Vec<_>>() {
            if !self.journal.is_exhausted() && module.shallow_wrap(func).is_some() {
                let describe = || {
                    (
                        Location::new(module, func, None),
                        "the body moved behind a wrapper".to_owned(),
                    )
                };
                let _ = self.journal.permit(WRAPPED, describe);
            }
        }
    }

    fn copy_odr_functions(&mut self, module: &mut Module) {
        let for_state = self.runs(Passes::HIDDEN_STATE) && self.descriptions.has_state();
        if !CopyPlanner::has_candidates(module, for_state) {
            return;
        }
        let plan = self.pipeline.with_analysis(
            module,
            self.descriptions,
            Trust::AsIfCopied,
            |trial, tracker| {
                let mut planner = CopyPlanner::new(trial);
                if self.runs(Passes::VALUES) {
                    planner.want_folded_values();
                }
                if for_state {
                    tracker.want_copies(trial, &mut planner);
                }
                planner.finish()
            },
        );
        plan.apply(module, self.journal);
        self.lap("copies");
    }

    /// Solves `module` with what `--icv-semantics runtime` assumes. The results justify no rewrite.
    fn with_trial<T>(
        pipeline: &Pipeline,
        module: &Module,
        trust: Trust,
        work: impl FnOnce(&Analysis<'_>, &Tracker<'_>) -> T,
    ) -> T {
        pipeline.with_descriptions(module, IcvSemantics::Runtime, |module, descriptions| {
            pipeline.with_analysis(module, descriptions, trust, work)
        })
    }

    fn warn_of_mistakes(&mut self, module: &Module) {
        Self::with_trial(self.pipeline, module, Trust::ExactBodies, |trial, tracker| {
            report_lost_setters(trial, tracker, self.journal);
            Domains::new(trial, tracker).report(trial, tracker, self.journal);
        });
    }

    /// Says why the calls that are left were not rewritten.
    fn explain(&mut self, module: &Module) {
        let (pipeline, mut explained): (&Pipeline, Vec<(Func, Inst)>) = (self.pipeline, Vec::new());
        if pipeline.icv_semantics == IcvSemantics::Strict
            && !self.journal.is_exhausted()
            && !icv_states(module, IcvSemantics::Runtime).is_empty()
        {
            explained = Self::with_trial(pipeline, module, Trust::AsIfCopied, |trial, tracker| {
                report_opt_ins(trial, tracker, self.journal)
            });
        }
        if self.descriptions.has_state() {
            pipeline.with_analysis(
                module,
                self.descriptions,
                Trust::ExactBodies,
                |last, tracker| {
                    tracker.explain(last, &explained, self.journal);
                },
            );
        }
    }

    fn hint_divisors(&mut self, module: &mut Module) {
        let pipeline = self.pipeline;
        if pipeline.icv_semantics != IcvSemantics::Strict || !may_hint_divisors(module) {
            return;
        }
        let trust = Trust::AsIfCopied;
        let mut hints =
            Self::with_trial(pipeline, module, trust, |trial, _| DivisorHint::find(trial));
        if !hints.is_empty() {
            // What is constant without any assumption, LLVM will find once it has inlined.
            let certain = pipeline
                .with_analysis(module, self.descriptions, trust, |sure, _| DivisorHint::find(sure));
            hints.retain(|hint| certain.binary_search(hint).is_err());
        }
        apply_divisor_hints(module, &hints, self.journal);
        self.lap("hints");
    }

    /// Runs the round with this number, and says whether it was the last.
    fn round(&mut self, module: &mut Module, number: u32) -> bool {
        let mut patches: Vec<Patch> = module.bodies().map(|(func, _)| Patch::new(func)).collect();
        let (pipeline, descriptions) = (self.pipeline, self.descriptions);
        let attributes = pipeline.with_analysis(
            module,
            descriptions,
            Trust::ExactBodies,
            |analysis, tracker| {
                self.lap("solve");
                let is_last = self.plan(analysis, tracker, &mut patches, number);
                self.lap("plan");
                is_last.then(|| self.finish(analysis, &mut patches))
            },
        );
        self.journal.count("rounds", 1);
        self.edit(module, patches);
        attributes.iter().for_each(|plan| plan.apply(module));
        self.lap("edit");
        attributes.is_some()
    }

    /// Fills `patches`, and says whether another round would find nothing.
    fn plan(
        &mut self,
        analysis: &Analysis<'_>,
        tracker: &Tracker<'_>,
        patches: &mut [Patch],
        round: u32,
    ) -> bool {
        analysis.count_work(self.journal);
        if self.pipeline.print_icv_values && round == 1 {
            tracker.report_values(analysis, self.journal);
        }
        let mut frees_more = false;
        if self.runs(Passes::HIDDEN_STATE) && round < MAX_ROUNDS {
            frees_more |= tracker.rewrite(analysis, patches, self.journal).may_free_more();
            // Dead code can hide that a function leaves the state alone.
            frees_more |=
                round == 1 && self.runs(Passes::VALUES) && tracker.has_dead_writes(analysis);
        }
        if self.runs(Passes::OPENMP) && round < MAX_ROUNDS {
            if self.descriptions.has_state() {
                frees_more |= fold_thread_numbers(analysis, tracker, patches, self.journal);
            }
            frees_more |=
                delete_regions(analysis, self.pipeline.icv_semantics, patches, self.journal);
        }
        if self.runs(Passes::VALUES) {
            let reshapes = AtomicBool::new(false);
            self.journal.for_each(patches, |patch, journal| {
                reshapes.fetch_or(analysis.simplify(patch, journal), Ordering::Relaxed);
            });
            frees_more |= reshapes.into_inner()
                && round == 1
                && analysis.program().instruction_count() <= SMALL_MODULE_INSTRUCTIONS;
        }
        !frees_more
    }

    /// The work of the last round. Attributes wait for it, so that no new call or load has to fit them.
    fn finish(&mut self, analysis: &Analysis<'_>, patches: &mut [Patch]) -> AttributePlan {
        if analysis.stop() == Stop::BudgetSpent {
            let warning =
                "the solver ran out of steps, so less was optimized; --budget gives it more";
            self.report.warnings.push(warning.to_owned());
        }
        if !self.runs(Passes::ATTRIBUTES) {
            return AttributePlan::default();
        }
        let effects = Effects::new(analysis);
        self.journal
            .for_each(patches, |patch, journal| effects.discard_unused_calls(patch, journal));
        let plan = effects.plan(self.journal);
        self.lap("attributes");
        plan
    }

    fn edit(&mut self, module: &mut Module, mut patches: Vec<Patch>) {
        let cleans_up = self.pipeline.passes.contains(Passes::VALUES);
        // Under a limit each sweep is a rewrite of its own, so that bisection can single it out.
        if cleans_up && !self.journal.is_limited() {
            patches.iter_mut().for_each(Patch::remove_dead_code);
        }
        let functions: Vec<Func> = patches.iter().map(Patch::func).collect();
        let mut outcomes = module.apply_all(patches);
        for &func in functions.iter().filter(|_| cleans_up) {
            if self.journal.is_limited() && !self.journal.is_exhausted() {
                let mut sweep = Patch::new(func);
                sweep.remove_dead_code();
                let outcome = module.apply(sweep);
                let describe =
                    || (Location::new(module, func, None), "dead code was deleted".to_owned());
                let _ = outcome.changed && self.journal.permit(SWEPT, describe);
                outcomes.push(outcome);
            }
        }
        for outcome in outcomes {
            self.journal.count("instructions-deleted", outcome.instructions_removed.into());
            self.journal.count("blocks-deleted", outcome.blocks_removed.into());
        }
        if cleans_up {
            let mut places: Vec<Option<Location>> = vec![None; module.function_count()];
            for &func in functions.iter().filter(|_| self.journal.wants_remarks()) {
                places[func.index()] = Some(Location::new(module, func, None));
            }
            module.delete_dead_functions(&mut |func| {
                let place = places[func.index()].take();
                self.journal.permit(DELETED, || {
                    (place.expect("remarks are kept"), "nothing calls this function".to_owned())
                })
            });
        }
    }
}
