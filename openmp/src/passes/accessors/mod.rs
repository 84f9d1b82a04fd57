//! Rewrites the getters and setters of every plugin: getters first, and then the setters that they
//! free. Nothing here names a runtime.
//!
//! | Module | Job |
//! |---|---|
//! | `wrappers` | functions that count as getters or setters |
//! | `entry` | parameters that hold a piece of state |
//! | `supply` | finds or builds the IR value for a version |
//! | `getters`, `placement`, `out_parameters` | forward, merge, hoist and delete reads |
//! | `setters` | delete writes that change nothing or that nothing reads |
//! | `explain`, `values` | remarks: why a getter stays, and what the state is |
//! | `copies` | which ODR functions to copy |

mod copies;
mod entry;
mod explain;
mod getters;
mod out_parameters;
mod placement;
mod repeat;
mod setters;
mod supply;
mod values;
mod wrappers;

use attributor_aa::internals::Equalities;
use attributor_aa::passes::VALUES;
use attributor_aa::{Analysis, may_rewrite};
use attributor_core::internals::{Transfers, VariableSet};
use attributor_core::{Edits, Facts, Journal, Pass, Round};
use attributor_ir::{Block, Func, Inst, Patch};
use hashbrown::{HashMap, HashSet};

pub use self::copies::CopiesForAccessors;
use self::entry::Holders;
pub use self::explain::ExplainGetters;
pub use self::repeat::RepeatForState;
pub use self::values::{PrintsValues, ReportState};
use self::wrappers::Wrappers;
use super::HIDDEN_STATE;
use crate::engine::{Effect, Step, Tracker};

/// Forwards, merges, hoists and deletes getters and setters.
pub struct RewriteAccessors;

impl Pass for RewriteAccessors {
    fn name(&self) -> &'static str {
        "accessors"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![HIDDEN_STATE]
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let tracker: &Tracker = facts.get();
        if !tracker.descriptions.has_state() || facts.round() == Round::Last {
            return;
        }
        let analysis = Analysis::of(facts);
        let (patches, journal) = edits.patches();
        let may_free_more = rewrite_accessors(tracker, &analysis, patches, journal).may_free_more();
        let deletes_dead_code = facts.round() == Round::First && facts.runs(VALUES);
        if may_free_more || (deletes_dead_code && tracker.has_dead_writes(&analysis)) {
            edits.repeat_round();
        }
    }
}

/// What the rewrites of all functions share.
pub(crate) struct Findings<'f> {
    pub(crate) tracker: &'f Tracker,
    pub(crate) analysis: &'f Analysis<'f>,
    /// For each solved function that follows a variable.
    pub(crate) equalities: HashMap<Func, Equalities>,
    pub(crate) wrappers: Wrappers,
    pub(crate) holders: Holders,
}

impl<'f> Findings<'f> {
    pub(crate) fn new(tracker: &'f Tracker, analysis: &'f Analysis<'f>) -> Self {
        let tracking =
            analysis.functions().filter(|facts| !tracker.tracked(facts.func()).is_empty());
        let equalities = tracking.map(|facts| (facts.func(), Equalities::new(&facts))).collect();
        let holders = Holders::find(tracker, analysis, &equalities);
        Self { tracker, analysis, equalities, wrappers: Wrappers::find(tracker, analysis), holders }
    }
}

/// What a round of rewriting has done to the calls.
#[derive(Debug, Default)]
pub(crate) struct Rewrites {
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
    fn may_free_more(&self) -> bool {
        self.count > self.conclusive
    }
}

impl Tracker {
    /// Whether dead code makes the summary of a function too harsh, where a function with a getter
    /// calls it. Summaries ignore liveness, so they improve once that code is gone.
    fn has_dead_writes(&self, analysis: &Analysis<'_>) -> bool {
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
            let described = || steps.iter().filter_map(|step| step.description());
            let set = described().fold(VariableSet::EMPTY, |all, it| all | it.sets());
            let is_too_harsh = |step: &Step| {
                let Effect { reads, writes, unwind_writes, .. } = step.effect;
                step.callee.is_some_and(|callee| keeps.contains(&callee))
                    && !(((writes | unwind_writes) & tracked) | (reads & set)).is_empty()
            };
            described().any(|it| !it.getters.is_empty()) && steps.iter().any(is_too_harsh)
        })
    }
}

/// Adds the edits to `patches`. `analysis` must have been solved with `tracker`.
pub(super) fn rewrite_accessors(
    tracker: &Tracker,
    analysis: &Analysis<'_>,
    patches: &mut [Patch],
    journal: &mut Journal,
) -> Rewrites {
    let (mut rewrites, before) = (Rewrites::default(), journal.rewrites());
    let findings = Findings::new(tracker, analysis);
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
