//! Warns of likely mistakes in an OpenMP program.

use attributor_aa::Trust;
use attributor_core::{Edits, Facts, Pass, Stage};

use super::domain_remarks::report_domains;
use super::lost_setters::report_lost_setters;
use super::{OPENMP, trial_settings};
use crate::IcvSemantics;
use crate::icv::follows_icvs;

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
        let is_device = facts.module().is_for_gpu();
        if !edits.journal().wants_remarks()
            || !(is_device || follows_icvs(facts.module(), IcvSemantics::Runtime))
        {
            return;
        }
        facts.aside(trial_settings(facts, IcvSemantics::Runtime, Trust::ExactBodies), |trial| {
            report_lost_setters(trial, edits);
            report_domains(trial, edits);
        });
    }
}
