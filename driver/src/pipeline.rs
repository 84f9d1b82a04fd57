//! Which passes run on a module, and in what order.

use std::time::{Duration, Instant};

use attributor_aa::{Analysis, AttributePlan, CopyPlanner, Effects, Options, Trust};
use attributor_core::{Arena, HiddenState, Journal, Location, Program, Topic};
use attributor_ir::{Exactness, Func, Module, Patch};

bitflags::bitflags! {
    /// The groups of rewrites that a [`Pipeline`] may make.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Passes: u8 {
        /// Constants, ranges and dead code.
        const VALUES = 1;
        /// Attributes of functions, parameters and results.
        const ATTRIBUTES = 1 << 1;
        /// Getters and setters of a runtime's state.
        const HIDDEN_STATE = 1 << 2;
        /// Parallel regions and execution domains.
        const OPENMP = 1 << 3;
    }
}

/// What OpenMP's setters are taken to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IcvSemantics {
    /// The specification where it is definite, and libomp and libgomp where it is not.
    #[default]
    Runtime,
    /// The specification, with every argument taken to be valid.
    Spec,
    /// Only what also holds where libomp departs from the specification.
    Strict,
}

/// The optimizer's settings.
#[non_exhaustive]
pub struct Pipeline {
    /// The rewrites to make.
    pub passes: Passes,
    /// What OpenMP's setters are taken to do.
    pub icv_semantics: IcvSemantics,
    /// Whether to wrap definitions that the linker may replace.
    pub shallow_wrappers: bool,
    /// The most constants that a value's set may hold.
    pub max_potential_values: usize,
    /// How far call-site contexts follow an argument; 0 turns them off.
    pub context_depth: u32,
    /// The most solver steps; `None` picks a number from the size of the module.
    pub budget: Option<u64>,
    /// Whether to report the values of OpenMP's control variables as remarks.
    pub print_icv_values: bool,
    /// Whether to insert run-time checks of the deduced facts instead of optimizing.
    pub check_facts: bool,
    /// Hidden state besides OpenMP's.
    pub plugins: Vec<Box<dyn HiddenState>>,
}

impl Default for Pipeline {
    fn default() -> Self {
        Self {
            passes: Passes::all(),
            icv_semantics: IcvSemantics::default(),
            shallow_wrappers: false,
            max_potential_values: 7,
            context_depth: 6,
            budget: None,
            print_icv_values: false,
            check_facts: false,
            plugins: Vec::new(),
        }
    }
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

impl Report {
    /// Adds the time since `clock` to the phase `name`, and restarts the clock.
    fn lap(&mut self, name: &'static str, clock: &mut Instant) {
        let elapsed = std::mem::replace(clock, Instant::now()).elapsed();
        match self.phases.iter_mut().find(|(phase, _)| *phase == name) {
            Some((_, total)) => *total += elapsed,
            None => self.phases.push((name, elapsed)),
        }
    }
}

const WRAPPED: Topic = Topic::new("attributes", "shallow-wrappers");
const SWEPT: Topic = Topic::new("values", "functions-swept");
const DELETED: Topic = Topic::new("values", "functions-deleted");

impl Pipeline {
    /// Optimizes `module`, and records each rewrite in `journal`.
    pub fn run(&self, module: &mut Module, journal: &mut Journal) -> Report {
        let mut run =
            Run { pipeline: self, journal, report: Report::default(), clock: Instant::now() };
        if self.shallow_wrappers {
            run.wrap(module);
        }
        if !self.passes.is_empty() {
            run.copy_odr_functions(module);
            run.round(module);
        }
        run.report
    }

    pub(crate) fn options(&self, trust: Trust) -> Options {
        let mut options = Options::default();
        options.max_potential_values = self.max_potential_values;
        options.context_depth = self.context_depth;
        options.budget = self.budget;
        options.trust = trust;
        options
    }
}

/// One run of a pipeline.
struct Run<'a> {
    pipeline: &'a Pipeline,
    journal: &'a mut Journal,
    report: Report,
    clock: Instant,
}

impl Run<'_> {
    fn lap(&mut self, phase: &'static str) {
        self.report.lap(phase, &mut self.clock);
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
        if !CopyPlanner::has_candidates(module) {
            return;
        }
        let plan = {
            let arena = Arena::default();
            let program = Program::new(module, &arena);
            let trial = Analysis::new(&program, &self.pipeline.options(Trust::AsIfCopied));
            let mut planner = CopyPlanner::new(&trial);
            planner.want_folded_values();
            planner.finish()
        };
        plan.apply(module, self.journal);
        self.lap("copies");
    }

    fn round(&mut self, module: &mut Module) {
        let mut patches: Vec<Patch> = module.bodies().map(|(func, _)| Patch::new(func)).collect();
        let mut attributes = AttributePlan::default();
        {
            let arena = Arena::default();
            let program = Program::new(module, &arena);
            self.lap("prepare");
            let analysis = Analysis::new(&program, &self.pipeline.options(Trust::ExactBodies));
            analysis.count_work(self.journal);
            self.lap("solve");
            if self.pipeline.passes != Passes::ATTRIBUTES {
                patches.iter_mut().for_each(|patch| analysis.simplify(patch, self.journal));
            }
            if self.pipeline.passes.contains(Passes::ATTRIBUTES) {
                self.lap("plan");
                let effects = Effects::new(&analysis);
                for patch in &mut patches {
                    effects.discard_unused_calls(patch, self.journal);
                }
                attributes = effects.plan(self.journal);
                self.lap("attributes");
            }
        }
        self.lap("plan");
        self.edit(module, patches);
        attributes.apply(module);
        self.lap("edit");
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
