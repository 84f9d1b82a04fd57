//! The optimizer's settings, and the analysis that they call for.

use std::ops::Deref;
use std::time::Duration;

use attributor_aa::{Analysis, Options, Trust};
use attributor_core::{Arena, HiddenState, Journal, Program};
use attributor_ir::Module;
use attributor_openmp::{
    Descriptions, IcvSemantics, Linking, Registry, Tracker, anchor_regions, icv_states,
};

use crate::{checks, rounds};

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

impl Pipeline {
    /// Optimizes `module`, and records each rewrite in `journal`.
    pub fn run(&self, module: &mut Module, journal: &mut Journal) -> Report {
        self.run_for(Linking::Separate, module, journal)
    }

    /// Like [`Pipeline::run`], for a module that is linked as `linking` says.
    pub fn run_for(&self, linking: Linking, module: &mut Module, journal: &mut Journal) -> Report {
        if self.check_facts {
            return checks::insert(self, module, journal);
        }
        if !self.passes.is_empty() && !journal.is_exhausted() {
            anchor_regions(module, self.icv_semantics, journal);
        }
        self.with_descriptions(module, self.icv_semantics, |module, descriptions| {
            rounds::run(self, descriptions, module, linking, journal)
        })
    }

    /// Calls `work` with what the plugins say about `module`.
    pub(crate) fn with_descriptions<M: Deref<Target = Module>, T>(
        &self,
        module: M,
        semantics: IcvSemantics,
        work: impl FnOnce(M, &Descriptions<'_>) -> T,
    ) -> T {
        let icvs = icv_states(&module, semantics);
        let mut registry = Registry::default();
        icvs.iter().chain(&self.plugins).for_each(|state| registry.add_state(&**state));
        let descriptions = registry.describe(&module);
        work(module, &descriptions)
    }

    /// Solves `module`, and calls `work` with the result.
    pub(crate) fn with_analysis<T>(
        &self,
        module: &Module,
        descriptions: &Descriptions<'_>,
        trust: Trust,
        work: impl FnOnce(&Analysis<'_>, &Tracker<'_>) -> T,
    ) -> T {
        let mut options = Options::default();
        options.max_potential_values = self.max_potential_values;
        options.context_depth = self.context_depth;
        options.budget = self.budget;
        options.trust = trust;
        let (arena, stateless) = (Arena::default(), Descriptions::default());
        let program = Program::with_brokers(module, &arena, &|func| descriptions.broker(func));
        let follows_state = self.passes.intersects(Passes::HIDDEN_STATE | Passes::OPENMP);
        let tracker =
            Tracker::new(&program, if follows_state { descriptions } else { &stateless }, trust);
        work(&Analysis::with_simplifier(&program, &options, &tracker), &tracker)
    }
}
