//! Warns of likely mistakes in an OpenMP program.

use attributor_aa::{Analysis, Trust};
use attributor_core::{Edits, Facts, Pass, Stage};

use super::domain_remarks::report_domains;
use super::lost_setters::report_lost_setters;
use super::{OPENMP, trial_settings};
use crate::engine::Tracker;
use crate::icv::{follows_icvs, is_for_gpu};
use crate::{Domains, IcvSemantics};

/// Reports lost setters, barriers that one thread reaches, and globalized variables.
///
/// A warning justifies no edit, so it may rest on all that `--icv-semantics runtime` assumes.
pub struct WarnOfMistakes;

impl Pass for WarnOfMistakes {
    fn name(&self) -> &'static str {
        "mistakes"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![OPENMP]
    }

    fn stage(&self) -> Stage {
        Stage::Prepare
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let is_device = is_for_gpu(facts.module());
        if !edits.journal().wants_remarks()
            || !(is_device || follows_icvs(facts.module(), IcvSemantics::Runtime))
        {
            return;
        }
        facts.aside(trial_settings(facts, IcvSemantics::Runtime, Trust::ExactBodies), |trial| {
            let (analysis, tracker) = (Analysis::of(trial), trial.get::<Tracker>());
            report_lost_setters(&analysis, tracker, edits.journal());
            report_domains(trial.get::<Domains>(), &analysis, tracker, edits.journal());
        });
    }
}
