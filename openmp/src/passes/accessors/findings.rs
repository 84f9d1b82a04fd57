//! What is worked out once for the rewrites of all functions.

use attributor_aa::internals::Equalities;
use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::internals::Transfers;
use attributor_ir::Func;
use hashbrown::HashMap;

use super::parameters::StateParameters;
use super::wrappers::{Accessor, Wrappers};
use crate::engine::{Step, Tracker};

/// What the rewrites of all functions share.
pub(super) struct Findings<'f> {
    pub(super) tracker: &'f Tracker,
    pub(super) analysis: &'f Analysis<'f>,
    /// For each solved function that follows a variable.
    pub(super) equalities: HashMap<Func, Equalities>,
    wrappers: Wrappers,
    pub(super) parameters: StateParameters,
}

impl<'f> Findings<'f> {
    /// `tracker` and `analysis` come from the same facts.
    pub(super) fn new(tracker: &'f Tracker, analysis: &'f Analysis<'f>) -> Self {
        let tracking =
            analysis.functions().filter(|facts| !tracker.tracked(facts.func()).is_empty());
        let equalities = tracking.map(|facts| (facts.func(), Equalities::new(&facts))).collect();
        let parameters = StateParameters::find(tracker, analysis, &equalities);
        Self {
            tracker,
            analysis,
            equalities,
            wrappers: Wrappers::find(tracker, analysis),
            parameters,
        }
    }

    /// What the call of `step` is, if it may be deleted once its values are not needed.
    pub(super) fn accessor(&self, facts: &FunctionFacts<'_>, step: &Step) -> Option<Accessor> {
        self.wrappers.accessor(self.analysis, facts, step)
    }
}
