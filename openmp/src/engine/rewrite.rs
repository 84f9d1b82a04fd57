//! Turns the solved versions into edits: getters first, and then the setters that they free.

use attributor_aa::{Analysis, Equalities, may_rewrite};
use attributor_core::{CallSimplifier, Journal, VariableSet};
use attributor_ir::{Block, Func, Inst, Patch};
use hashbrown::{HashMap, HashSet};

use super::effects::Effect;
use super::entry::Holders;
use super::tracking::{Step, Tracker};
use super::wrappers::Wrappers;
use super::{getters, setters};

/// What the rewrites of all functions share.
pub(crate) struct Findings<'f> {
    pub(crate) tracker: &'f Tracker<'f>,
    pub(crate) analysis: &'f Analysis<'f>,
    /// For each solved function that follows a variable.
    pub(crate) equalities: HashMap<Func, Equalities>,
    pub(crate) wrappers: Wrappers,
    pub(crate) holders: Holders,
}

impl<'f> Findings<'f> {
    pub(crate) fn new(tracker: &'f Tracker<'f>, analysis: &'f Analysis<'f>) -> Self {
        let tracking =
            analysis.functions().filter(|facts| !tracker.tracked(facts.func()).is_empty());
        let equalities = tracking.map(|facts| (facts.func(), Equalities::new(&facts))).collect();
        let holders = Holders::find(tracker, analysis, &equalities);
        Self { tracker, analysis, equalities, wrappers: Wrappers::find(tracker, analysis), holders }
    }
}

/// What a round of rewriting has done to the calls.
#[derive(Debug, Default)]
pub struct Rewrites {
    /// The calls that go.
    pub(crate) deleted: HashSet<(Func, Inst)>,
    /// The getters whose result comes from elsewhere.
    pub(crate) answered: HashSet<(Func, Inst)>,
    /// What the new calls at the end of a block read.
    pub(crate) new_reads: HashMap<(Func, Block), VariableSet>,
    /// How many getters went because they were unused or constant. Nothing follows from that.
    pub(crate) conclusive: u64,
    count: u64,
}

impl Rewrites {
    /// Whether another round may find more.
    pub fn may_free_more(&self) -> bool {
        self.count > self.conclusive
    }
}

impl Tracker<'_> {
    /// Whether dead code makes the summary of a function too harsh, where a function with a getter
    /// calls it. Summaries ignore liveness, so they improve once that code is gone.
    pub fn has_dead_writes(&self, analysis: &Analysis<'_>) -> bool {
        let (graph, mut keeps) = (analysis.program().call_graph(), HashSet::new());
        for &func in graph.bottom_up() {
            let Some(facts) = analysis.function(func).filter(|_| !self.writers.is_empty()) else {
                continue;
            };
            let is_harmless = |&(inst, callee): &(Inst, Option<Func>)| {
                !facts.is_live(inst) || callee.is_some_and(|callee| keeps.contains(&callee))
            };
            let writers = &self.writers[func.index()];
            if !writers.is_empty() && writers.iter().all(is_harmless) {
                keeps.insert(func);
            }
        }
        analysis.functions().any(|facts| {
            let (steps, tracked) = (self.steps(facts.func()), self.tracked(facts.func()));
            let described = || steps.iter().filter_map(|step| step.description);
            let set = described().fold(VariableSet::EMPTY, |all, it| all | it.sets());
            let is_too_harsh = |step: &Step<'_>| {
                let Effect { reads, writes, unwind_writes, .. } = step.effect;
                step.callee.is_some_and(|callee| keeps.contains(&callee))
                    && !(((writes | unwind_writes) & tracked) | (reads & set)).is_empty()
            };
            described().any(|it| !it.getters.is_empty()) && steps.iter().any(is_too_harsh)
        })
    }

    /// Adds to `patches` the edits that forward, merge, hoist and delete getters and setters.
    ///
    /// `analysis` must have been solved with this tracker. A function without a patch is not edited.
    pub fn rewrite(
        &self,
        analysis: &Analysis<'_>,
        patches: &mut [Patch],
        journal: &mut Journal,
    ) -> Rewrites {
        let (mut rewrites, before) = (Rewrites::default(), journal.rewrites());
        if !self.descriptions.has_state() {
            return rewrites;
        }
        let findings = Findings::new(self, analysis);
        let is_wanted = |func: Func| {
            findings.equalities.contains_key(&func) && may_rewrite(analysis.module(), func)
        };
        let mut patches: Vec<&mut Patch> =
            patches.iter_mut().filter(|patch| is_wanted(patch.func())).collect();
        for patch in &mut patches {
            getters::rewrite(&findings, patch, journal, &mut rewrites);
        }
        setters::rewrite(&findings, &mut patches, journal, &mut rewrites);
        Rewrites { count: journal.rewrites() - before, ..rewrites }
    }
}
