//! Finds the code that is sure to run inside a team, which may have several threads.
//!
//! Outside every region the team is one thread, and a test of the thread number keeps nobody out.

use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::{Facts, Position};
use attributor_ir::{CallSite, Func, Inst, Module, Operand};
use hashbrown::HashSet;

use crate::StateView;
use crate::icv::{Entry, Icv, Routine, TABLE, routine};

/// The functions that only the bodies of parallel regions call.
pub(super) struct Teams<'t> {
    analysis: &'t Analysis<'t>,
    team_size: Option<StateView<'t>>,
    members: HashSet<Func>,
    /// The functions that ask whether they are in a region, and so may be written for both cases.
    wary: HashSet<Func>,
    /// The functions that ask for a team of one thread.
    serial: HashSet<Func>,
}

impl<'t> Teams<'t> {
    pub(super) fn find(facts: &'t Facts<'_>, analysis: &'t Analysis<'t>) -> Self {
        let module = analysis.module();
        let graph = analysis.program().call_graph();
        let mut teams = Self {
            analysis,
            team_size: StateView::named(facts, TABLE[Icv::TeamSize].name),
            members: HashSet::new(),
            wary: HashSet::new(),
            serial: HashSet::new(),
        };
        for func in module.functions() {
            let sites = graph.callers(func).iter();
            let asking_for_one = |index: usize| {
                let passes_one = move |site: &&CallSite| passes_one(analysis, **site, index);
                sites.clone().filter(passes_one).map(|site| site.caller)
            };
            match routine(module, func) {
                Some(
                    Routine::Getter(Icv::Levels | Icv::ActiveLevels, _)
                    | Routine::Entry(Entry::InParallel),
                ) => teams.wary.extend(sites.map(|site| site.caller)),
                Some(Routine::Setter(Icv::NThreads, _)) => teams.serial.extend(asking_for_one(0)),
                Some(Routine::Entry(Entry::PushNumThreads)) => {
                    teams.serial.extend(asking_for_one(2));
                }
                // The limit on threads holds for every region below `teams`, wherever that is.
                Some(Routine::Entry(Entry::PushNumTeams)) if asking_for_one(3).next().is_some() => {
                    teams.serial.extend(module.functions());
                }
                _ => {}
            }
        }
        for &func in graph.bottom_up().iter().rev() {
            let is_live = |site: &&CallSite| {
                analysis.is_live(Position::CallSite(site.caller, site.inst)) && site.caller != func
            };
            let mut sites = graph.callers(func).iter().filter(is_live);
            let is_region = sites.clone().any(|&site| teams.forks_team(module, site));
            let is_helper = !graph.has_unknown_callers(func)
                && sites.all(|site| !site.is_callback() && teams.contains(site.caller, site.inst));
            if is_region || is_helper {
                teams.members.insert(func);
            }
        }
        teams
    }

    /// Whether `inst` only runs in a team that may have several threads.
    pub(super) fn contains(&self, func: Func, inst: Inst) -> bool {
        self.members.contains(&func)
            && !self.wary.contains(&func)
            && !self.analysis.function(func).is_some_and(|facts| self.is_alone(&facts, inst))
    }

    /// Whether a test has shown that the team is one thread at `inst`.
    fn is_alone(&self, facts: &FunctionFacts<'_>, inst: Inst) -> bool {
        let block = facts.body().inst(inst).block;
        let size = self.team_size.and_then(|size| size.range_at_end(facts, block));
        size.and_then(|size| size.as_constant()) == Some(1)
    }

    fn forks_team(&self, module: &Module, site: CallSite) -> bool {
        let call = module.function(site.caller).body().and_then(|body| body.call(site.inst));
        let broker = call.and_then(|call| routine(module, module.callee(&call)?));
        site.is_callback()
            && matches!(broker, Some(Routine::Entry(Entry::Fork | Entry::ForkIf)))
            && !self.serial.contains(&site.caller)
    }
}

fn passes_one(analysis: &Analysis<'_>, site: CallSite, index: usize) -> bool {
    let argument = Position::CallSiteArgument(site.caller, site.inst, index as u32);
    matches!(analysis.simplified(argument), Some(Operand::Int(_, 1)))
}
