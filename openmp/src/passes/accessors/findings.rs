//! What is worked out once for the rewrites of all functions.

use std::cell::RefCell;

use attributor_aa::internals::{Equalities, Node};
use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::internals::{Transfers, Variable};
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
    returned: RefCell<HashMap<(Func, Variable), Option<Node>>>,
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
            returned: RefCell::default(),
        }
    }

    /// The version that `variable` has at every return of `func`, if they all agree.
    pub(super) fn only_returned_version(&self, func: Func, variable: Variable) -> Option<Node> {
        *self.returned.borrow_mut().entry((func, variable)).or_insert_with(|| {
            let classes: &Equalities = self.equalities.get(&func)?;
            let versions: Vec<Node> = self.analysis.function(func)?.returned_versions(variable);
            let mut leaders = versions.into_iter().map(|version| classes.leader(version));
            let first: Node = leaders.next()?;
            leaders.all(|other| other == first).then_some(first)
        })
    }

    /// What the call of `step` is, if it may be deleted once its values are not needed.
    pub(super) fn accessor(&self, facts: &FunctionFacts<'_>, step: &Step) -> Option<Accessor> {
        self.wrappers.accessor(self.analysis, facts, step)
    }
}
