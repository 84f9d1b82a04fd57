//! The optimizer's settings, and its list of passes.

use std::sync::Arc;

use attributor_aa::Options;
use attributor_aa::passes::{
    self as values, CheckFacts, FactCheck, FindBrokers, MoveToStack, PrivateCopies, ShallowWrappers,
};
use attributor_aa::properties::ValueProperty;
use attributor_core::{
    CallSimplifier, Groups, HiddenState, Journal, Pass, Report, Schedule, Settings, Simplifiers,
    Stage, StepLimit, Turn,
};
use attributor_ir::Module;
use attributor_openmp::model::{annotated_states, has_annotated_states};
use attributor_openmp::passes::accessors::{
    CopiesForAccessors, ExplainGetters, InlineAccessorHelpers, PrintsValues, RepeatForState,
    ReportState, RewriteAccessors, SpareCallsInLoops,
};
use attributor_openmp::passes::{self as openmp, Linking};
use attributor_openmp::{IcvSemantics, Registry, icv_states, regions};

/// The optimizer, for a module in memory.
///
/// ```
/// use attributor_core::Journal;
/// use attributor_driver::Pipeline;
/// use attributor_ir::{Module, Printing};
///
/// let mut module = Module::parse("define i32 @f() { %sum = add i32 1, 2  ret i32 %sum }")?;
/// let mut pipeline = Pipeline::default();
/// pipeline.openmp = false;
/// pipeline.run(&mut module, &mut Journal::default());
/// assert!(String::from_utf8_lossy(&module.to_bytes(Printing::Lossless)).contains("ret i32 3"));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone)]
pub struct Pipeline {
    /// The groups of passes that run.
    pub groups: Groups,
    /// Whether OpenMP's plugin and passes are there at all.
    pub openmp: bool,
    /// What may be assumed of the OpenMP runtime.
    pub icv_semantics: IcvSemantics,
    /// Whether the module is optimized again at link time.
    pub linking: Linking,
    /// Whether the module is optimized twice, and which time this is.
    pub turn: Turn,
    /// Whether to wrap definitions that the linker may replace.
    pub shallow_wrappers: bool,
    /// The most constants that a value's set may hold.
    pub max_potential_values: usize,
    /// How far call-site contexts follow an argument; 0 turns them off.
    pub context_depth: u32,
    /// The most solver steps of a run; `None` picks a number from the size of the module.
    pub budget: Option<u64>,
    /// Whether to report the values of OpenMP's control variables as remarks.
    pub print_icv_values: bool,
    /// Whether to insert run-time checks of the deduced facts instead of optimizing.
    pub check_facts: bool,
    plugins: Registry,
    simplifiers: Simplifiers,
    added_passes: Schedule,
    added_checks: Vec<Arc<dyn FactCheck>>,
}

impl Default for Pipeline {
    fn default() -> Self {
        let options = Options::default();
        Self {
            groups: Groups::All,
            openmp: true,
            icv_semantics: IcvSemantics::default(),
            linking: Linking::default(),
            turn: Turn::default(),
            shallow_wrappers: false,
            max_potential_values: options.max_potential_values,
            context_depth: options.context_depth,
            budget: None,
            print_icv_values: false,
            check_facts: false,
            plugins: Registry::default(),
            simplifiers: Simplifiers::default(),
            added_passes: Schedule::default(),
            added_checks: Vec::new(),
        }
    }
}

impl Pipeline {
    /// Also tracks the state that `plugin` describes.
    pub fn add_plugin(&mut self, plugin: Box<dyn HiddenState>) {
        self.plugins.add_state(plugin);
    }

    /// Also runs `pass`, after the built-in passes of its stage.
    pub fn add_pass(&mut self, pass: impl Pass + 'static) {
        self.added_passes.add(pass);
    }

    /// Also deduces the property `P`, and writes its attributes.
    pub fn add_property<P: ValueProperty>(&mut self) {
        self.add_pass(values::AnnotateProperty::<P>::default());
    }

    /// Also asks `simplifier` what calls return.
    pub fn add_simplifier(&mut self, simplifier: impl CallSimplifier + 'static) {
        self.simplifiers.add(simplifier);
    }

    /// Also makes the checks of `check`, under [`Pipeline::check_facts`].
    pub fn add_check(&mut self, check: impl FactCheck + 'static) {
        self.added_checks.push(Arc::new(check));
    }

    /// Optimizes `module`, and records each rewrite in `journal`.
    pub fn run(&self, module: &mut Module, journal: &mut Journal) -> Report {
        if self.check_facts {
            // The groups say whose rewrites are checked. The checks themselves always go in.
            return self.checks(module).run(module, &self.settings().with(Groups::All), journal);
        }
        self.schedule().run(module, &self.settings(), journal)
    }

    /// Every pass. Each runs in its own stage, and there in this order.
    pub fn schedule(&self) -> Schedule {
        let mut schedule = Schedule::default();
        if self.turn == Turn::AfterInlining {
            regions::add_passes(&mut schedule, self.turn);
            values::add_signature_passes(&mut schedule, openmp::variadic_brokers);
            return schedule;
        }
        if self.openmp {
            schedule.add(openmp::AnchorRegions);
            schedule.add(openmp::SeparateCalls);
            schedule.add(openmp::ReportInitialValues);
        }
        if self.shallow_wrappers {
            schedule.add(ShallowWrappers);
        }
        schedule.add(values::OwnAlwaysInline);
        schedule.add(InlineAccessorHelpers);
        schedule.add(PrivateCopies::default().with_client(CopiesForAccessors));
        schedule.add(RewriteAccessors);
        if self.openmp {
            schedule.add(openmp::WarnOfMistakes);
            schedule.add(openmp::FoldThreadNumbers);
            schedule.add(openmp::DeleteRegions);
            schedule.add(openmp::ReportOptIns);
        }
        values::add_rounds(&mut schedule);
        schedule.add(self.move_to_stack());
        schedule.add(RepeatForState);
        schedule.add(ReportState);
        schedule.add(SpareCallsInLoops);
        schedule.add(ExplainGetters);
        if self.openmp {
            schedule.add(openmp::HintDivisors);
            regions::add_passes(&mut schedule, self.turn);
        }
        // Regions are merged while their captures are still addresses.
        let is_last_for_regions: bool = self.openmp && self.turn != Turn::BeforeInlining;
        let brokers: FindBrokers =
            if is_last_for_regions { openmp::variadic_brokers } else { |_| Vec::new() };
        values::add_signature_passes(&mut schedule, brokers);
        if self.openmp {
            // It must see which results stay unused once signatures have been trimmed.
            schedule.add(openmp::AnnotateGetters);
        }
        schedule.extend(&self.added_passes);
        schedule
    }

    fn move_to_stack(&self) -> MoveToStack {
        if self.openmp { openmp::move_to_stack() } else { MoveToStack::default() }
    }

    /// Whether a run on `module` after LLVM's inliner could find more.
    pub fn gains_from_second_turn(&self, module: &Module) -> bool {
        let second = Self { turn: Turn::AfterInlining, ..self.clone() };
        self.openmp
            && !self.check_facts
            && regions::has_constructs(module)
            && !second.schedule().selected(Stage::Finish, &second.settings()).is_empty()
    }

    /// What runs instead of [`Pipeline::schedule`] when facts are checked.
    fn checks(&self, module: &Module) -> Schedule {
        let mut pass = CheckFacts::new(self.schedule(), self.groups.clone());
        pass.add(Arc::new(openmp::CountAccessorChecks));
        pass.add(Arc::new(openmp::CheckStates));
        if self.openmp {
            pass.add(Arc::new(openmp::CheckDomains));
            pass.check_moves(openmp::move_to_stack());
            pass.check_aliases(regions::has_constructs);
        }
        self.added_checks.iter().for_each(|check| pass.add(Arc::clone(check)));
        let mut schedule = Schedule::default();
        // These are right under any model, and let the checks see what the rewrites would.
        if !self.plugins.is_empty() || has_annotated_states(module) {
            schedule.add(values::OwnAlwaysInline);
            schedule.add(InlineAccessorHelpers);
            schedule.add(PrivateCopies::default().with_client(CopiesForAccessors));
            schedule.add(openmp::DeclareGetters);
            schedule.add(openmp::AddStateTable);
        }
        schedule.add(pass);
        schedule
    }

    /// What the passes and their analyses are told.
    pub fn settings(&self) -> Settings {
        let mut options = Options::default();
        options.max_potential_values = self.max_potential_values;
        options.context_depth = self.context_depth;
        let mut settings = Settings::default();
        settings.set(options);
        settings.set(self.groups.clone());
        settings.set(StepLimit(self.budget));
        settings.set(self.icv_semantics);
        settings.set(self.linking);
        settings.set(self.turn);
        settings.set(PrintsValues(self.print_icv_values));
        settings.set(self.simplifiers.clone());
        let mut registry = Registry::default();
        if self.openmp {
            registry.add_states(icv_states);
            registry.follow_for(openmp::OPENMP);
        }
        registry.add_states(annotated_states);
        registry.extend(&self.plugins);
        registry.install(&mut settings);
        settings
    }
}
