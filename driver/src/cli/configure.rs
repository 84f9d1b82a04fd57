//! What the options mean for the pipeline. Our own spellings win over those of `opt`.

use super::{Settings, passes};
use crate::{IcvSemantics, Pipeline};

impl Settings {
    /// Sets up `pipeline`, except for its models. It fails if `--passes` names an unknown pass.
    pub(crate) fn configure(&self, pipeline: &mut Pipeline) -> Result<(), String> {
        let Self { tuning, opt, .. } = self;
        if opt.openmp_deduce_icv_values == Some(true) {
            pipeline.icv_semantics = IcvSemantics::Runtime;
        }
        if opt.attributor_enable_call_site_specific_deduction == Some(false) {
            pipeline.context_depth = 0;
        }
        pipeline.icv_semantics = tuning.icv_semantics.unwrap_or(pipeline.icv_semantics);
        pipeline.context_depth = tuning.context_depth.unwrap_or(pipeline.context_depth);
        pipeline.max_potential_values =
            tuning.max_potential_values.unwrap_or(pipeline.max_potential_values);
        pipeline.shallow_wrappers =
            tuning.shallow_wrappers || opt.attributor_allow_shallow_wrappers == Some(true);
        pipeline.budget = tuning.budget;
        pipeline.print_icv_values = self.prints_icv_values();
        pipeline.check_facts = tuning.check_facts;
        if let Some(names) = &tuning.passes {
            pipeline.groups = passes::select_groups(names, &pipeline.schedule())?;
        }
        Ok(())
    }

    pub(crate) fn prints_icv_values(&self) -> bool {
        self.opt.openmp_print_icv_values == Some(true)
    }

    pub(crate) fn wants_remarks(&self) -> bool {
        let Self { reporting, opt, .. } = self;
        reporting.remarks.is_some()
            || reporting.remarks_output.is_some()
            || opt.pass_remarks.is_some()
            || opt.pass_remarks_missed.is_some()
            || opt.pass_remarks_analysis.is_some()
            || self.prints_icv_values()
    }
}
