//! Which passes run on a module, and in what order.

use std::time::Duration;

use attributor_core::{HiddenState, Journal};
use attributor_ir::Module;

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

impl Pipeline {
    /// Optimizes `module`, and records each rewrite in `journal`.
    pub fn run(&self, module: &mut Module, journal: &mut Journal) -> Report {
        let blocks: usize = module.bodies().map(|(_, body)| body.block_count()).sum();
        journal.count("blocks", blocks as u64);
        Report::default()
    }
}
