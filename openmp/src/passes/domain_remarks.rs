//! What execution domains tell the user about barriers and globalized variables.

use attributor_aa::Analysis;
use attributor_core::{Edits, Facts, Location, Remark, RemarkKind, Topic};

use super::teams::Teams;
use crate::domains::{Domain, Domains, Role};

const LONE_BARRIER: Topic = Topic::new("openmp", "barrier-one-thread");
const GLOBALIZED: Topic = Topic::new("openmp", "variable-globalized");

/// Warns of each barrier that one thread reaches, and says who allocates each globalized variable.
pub(super) fn report_domains(facts: &Facts<'_>, edits: &mut Edits<'_>) {
    let analysis = Analysis::of(facts);
    let teams = Teams::find(facts, &analysis);
    for call in &facts.get::<Domains>().calls {
        let (kind, topic, message) = match (call.role, call.domain) {
            // Outside a region, thread 0 is the whole team. A barrier inside `single` is an
            // error even there (OpenMP 5.1, section 2.22).
            (Role::Barrier, Domain::Primary) if !teams.contains(call.func, call.inst) => {
                continue;
            }
            (Role::Barrier, Domain::Primary | Domain::One) => (
                RemarkKind::Warning,
                LONE_BARRIER,
                "only one thread of the team reaches this barrier, so a larger team may hang",
            ),
            (Role::Globalizes, Domain::Primary | Domain::One) => (
                RemarkKind::Analysis,
                GLOBALIZED,
                "a variable is globalized here; one thread of each team allocates it",
            ),
            (Role::Globalizes, _) => (
                RemarkKind::Analysis,
                GLOBALIZED,
                "a variable is globalized here; all threads may allocate it",
            ),
            _ => continue,
        };
        let advice = match call.role {
            Role::Barrier => "move it out of `single`, `masked` or the test of the thread number",
            _ => "keep its address from leaving the thread",
        };
        edits.journal().remark(|| {
            let place = Location::new(facts.module(), call.func, Some(call.inst));
            Remark::new(kind, topic, place, message.to_owned()).with_advice(advice)
        });
    }
}
