//! The order in which passes run. It names none of them.
//!
//! ```text
//! Prepare ─┬─ Simplify ─┬─ Annotate ─ edit ─┬─────────────────────────────┬─ Finish
//!          └─── edit ───┘                   └─ Simplify ─ Annotate ─ edit ┘
//!            a whole round, if a pass          a partial round, while a pass
//!            asks for a repeat                 asks to revisit a function
//! ```
//!
//! Values nearly always reach their fixpoint in one round. A rewritten call of a runtime can free
//! another anywhere, as when a save, set and restore sequence is taken apart step by step, so it
//! repeats the round. Other rewrites free more only nearby, and pay only for that.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use attributor_ir::{Func, Mentions, Module};

use crate::edits::Wanted;
use crate::scope::Scope;
use crate::{
    Arena, Budget, Claims, Edits, Facts, Groups, Journal, Pass, Round, Settings, Stage, Subject,
};

const MAX_WHOLE_ROUNDS: u32 = 8;
const MAX_PARTIAL_ROUNDS: u32 = 8;

/// The setting that limits the solver steps of a whole run; `None` picks a number from the size of
/// the module.
#[derive(Clone, Copy, Debug, Default)]
pub struct StepLimit(pub Option<u64>);

/// A list of passes. Within a [`Stage`] they run in the order in which they were added.
#[derive(Clone, Default)]
pub struct Schedule {
    passes: Vec<Arc<dyn Pass>>,
}

/// What a run has to say besides its journal.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// What the user should hear.
    pub warnings: Vec<String>,
    /// The time that each phase took.
    pub phases: Vec<(&'static str, Duration)>,
}

impl Schedule {
    /// Adds `pass` after the others of its stage.
    pub fn add(&mut self, pass: impl Pass + 'static) {
        self.passes.push(Arc::new(pass));
    }

    /// Adds the passes of `other`.
    pub fn extend(&mut self, other: &Self) {
        self.passes.extend(other.passes.iter().cloned());
    }

    /// The passes, in the order in which they were added.
    pub fn passes(&self) -> impl Iterator<Item = &dyn Pass> {
        self.passes.iter().map(Arc::as_ref)
    }

    /// The passes of `stage` that the [`Groups`] among `settings` select.
    pub fn selected(&self, stage: Stage, settings: &Settings) -> Vec<&dyn Pass> {
        let selected: Groups = settings.get();
        let is_selected = |pass: &&dyn Pass| match &pass.groups()[..] {
            [] => !selected.is_empty(),
            groups => groups.iter().any(|group| selected.contains(group)),
        };
        self.passes().filter(|pass| pass.stage() == stage).filter(is_selected).collect()
    }

    /// What the analyses behind all passes know about `subject`.
    pub fn claims(&self, facts: &Facts<'_>, subject: Subject) -> Claims {
        let mut claims = Claims::default();
        self.passes().for_each(|pass| pass.claims(facts, subject, &mut claims));
        claims
    }

    /// Optimizes `module`, and records each rewrite in `journal`.
    pub fn run(&self, module: &mut Module, settings: &Settings, journal: &mut Journal) -> Report {
        let budget = Arc::new(Budget::new(settings.get::<StepLimit>().0));
        let report = Report::default();
        let mut runner = Runner { schedule: self, settings, budget, journal, report };
        runner.one_by_one(module, Stage::Prepare);
        runner.rounds(module);
        runner.one_by_one(module, Stage::Finish);
        runner.close()
    }
}

/// One run of a schedule.
struct Runner<'a> {
    schedule: &'a Schedule,
    settings: &'a Settings,
    budget: Arc<Budget>,
    journal: &'a mut Journal,
    report: Report,
}

impl Runner<'_> {
    fn facts<'m>(&self, module: &'m Module, arena: &'m Arena, round: Round) -> Facts<'m> {
        Facts::new(module, arena, self.settings.with(round)).with_budget(self.budget.clone())
    }

    /// Runs the passes of `stage` so that each sees the edits of those before it.
    fn one_by_one(&mut self, module: &mut Module, stage: Stage) {
        let passes: Vec<&dyn Pass> = self.schedule.selected(stage, self.settings);
        let mut passes = passes.into_iter();
        let mut bequest: Option<Box<dyn Any>> = None;
        while let Some((pass, mut wanted)) = self.run_until_edit(module, &mut passes, bequest) {
            let started = Instant::now();
            bequest = wanted.bequest.take();
            self.apply(&mut wanted, module);
            self.report.add_time(pass.name(), started.elapsed());
        }
    }

    /// Runs `passes` on the same facts, up to the first that wants something done.
    fn run_until_edit<'p>(
        &mut self,
        module: &Module,
        passes: impl Iterator<Item = &'p dyn Pass>,
        bequest: Option<Box<dyn Any>>,
    ) -> Option<(&'p dyn Pass, Wanted)> {
        let arena = Arena::default();
        let facts = self.facts(module, &arena, Round::Outside).with_bequest(bequest);
        for pass in passes {
            let started = Instant::now();
            let mut edits = Edits::new(module, self.journal);
            run_pass(pass, &facts, &mut edits);
            self.report.add_time(pass.name(), started.elapsed());
            if !edits.wanted.is_empty() {
                return Some((pass, edits.wanted));
            }
        }
        None
    }

    fn rounds(&mut self, module: &mut Module) {
        let has_passes = |stage: Stage| !self.schedule.selected(stage, self.settings).is_empty();
        if !has_passes(Stage::Simplify) && !has_passes(Stage::Annotate) {
            return;
        }
        for number in 1..=MAX_WHOLE_ROUNDS {
            let round = match number {
                1 => Round::First,
                MAX_WHOLE_ROUNDS => Round::Last,
                _ => Round::Repeated,
            };
            let mut wanted = self.plan_round(module, round);
            self.edit(&mut wanted, module);
            self.journal.count("rounds", 1);
            if !wanted.repeats_round {
                return self.partial_rounds(module, wanted.revisits, wanted.barred);
            }
        }
    }

    /// Solves `revisits` and the code around them again, and so on from what changes at its edge.
    fn partial_rounds(
        &mut self,
        module: &mut Module,
        mut revisits: BTreeSet<Func>,
        mut barred: BTreeSet<Func>,
    ) {
        for _ in 0..MAX_PARTIAL_ROUNDS {
            revisits.retain(|&it| module.function(it).body().is_some() && !barred.contains(&it));
            if revisits.is_empty() {
                return;
            }
            let started = Instant::now();
            let mentions = Mentions::new(module);
            let scope = Scope::new(module, &mentions, &revisits, &barred);
            self.report.add_time("plan", started.elapsed());
            let mut wanted = module.narrowed(
                &mentions,
                |func| scope.contains(func),
                |part| self.plan_round(part, Round::Partial),
            );
            let changed = self.edit(&mut wanted, module);
            self.journal.count("partial-rounds", 1);
            if changed.is_empty() {
                return;
            }
            revisits = wanted.revisits;
            barred.extend(wanted.barred);
            for func in changed {
                revisits.extend(scope.users_outside(module, &mentions, func));
            }
        }
    }

    /// Makes the edits of a round, and returns the functions whose bodies they changed.
    fn edit(&mut self, wanted: &mut Wanted, module: &mut Module) -> Vec<Func> {
        let started = Instant::now();
        let changed = self.apply(wanted, module);
        self.report.add_time("edit", started.elapsed());
        changed
    }

    /// Runs the passes of one round, and returns what they ask for.
    fn plan_round(&mut self, module: &Module, round: Round) -> Wanted {
        let _span = tracing::info_span!("round", ?round).entered();
        let (arena, started) = (Arena::default(), Instant::now());
        let facts = self.facts(module, &arena, round);
        let mut edits = Edits::new(module, self.journal);
        for pass in self.schedule.selected(Stage::Simplify, self.settings) {
            run_pass(pass, &facts, &mut edits);
        }
        self.report.add_time("solve", facts.time_deducing());
        self.report.add_time("plan", started.elapsed() - facts.time_deducing());
        if !edits.wanted.repeats_round || round == Round::Partial {
            let started = Instant::now();
            for pass in self.schedule.selected(Stage::Annotate, self.settings) {
                run_pass(pass, &facts, &mut edits);
            }
            self.report.add_time("attributes", started.elapsed());
        }
        edits.wanted
    }

    fn apply(&mut self, wanted: &mut Wanted, module: &mut Module) -> Vec<Func> {
        for warning in wanted.warnings.drain(..) {
            if !self.report.warnings.contains(&warning) {
                self.report.warnings.push(warning);
            }
        }
        wanted.apply(module, self.journal)
    }

    fn close(mut self) -> Report {
        self.budget.count(self.journal);
        if self.budget.has_run_out() {
            let warning =
                "the solver ran out of steps, so less was optimized; --budget gives it more";
            self.report.warnings.push(warning.to_owned());
        }
        self.report
    }
}

fn run_pass(pass: &dyn Pass, facts: &Facts<'_>, edits: &mut Edits<'_>) {
    let _span = tracing::info_span!("pass", name = pass.name()).entered();
    let earlier_remarks = edits.journal().remarks().len();
    pass.run(facts, edits);
    edits.journal().fill_in_loop_depths(earlier_remarks, facts);
}

impl Report {
    fn add_time(&mut self, phase: &'static str, time: Duration) {
        match self.phases.iter_mut().find(|(name, _)| *name == phase) {
            Some((_, total)) => *total += time,
            None => self.phases.push((phase, time)),
        }
    }
}
