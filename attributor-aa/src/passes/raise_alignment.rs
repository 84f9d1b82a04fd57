//! Tells loads and stores how their addresses are aligned, where they assume less than their size.

use attributor_core::{Edits, Facts, Location, Pass, Stage, Topic};
use attributor_ir::Inst;

use super::ATTRIBUTES;
use crate::properties::{Align, Property, ValueProperty};
use crate::{Analysis, may_rewrite};

const RAISED: Topic = Topic::new(ATTRIBUTES, "accesses-aligned").routine();

/// Raises the alignment of loads and stores.
pub struct RaiseAlignment;

impl Pass for RaiseAlignment {
    fn name(&self) -> &'static str {
        "align-accesses"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![ATTRIBUTES, Align::NAME]
    }

    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (module, analysis) = (facts.module(), Analysis::of(facts));
        let property = Property::<Align>::of(facts);
        let (patches, journal) = edits.patches();
        journal.for_each(patches, |patch, journal| {
            let func = patch.func();
            let Some(function) = analysis.function(func).filter(|_| may_rewrite(module, func))
            else {
                return;
            };
            for answer in property.answers(func) {
                let inst: Inst = answer.user;
                let Some((_, size)) = Align::weak_access(function, inst) else { continue };
                let bytes: u64 = answer.state.0.min(size);
                let describe = || {
                    let message = format!("this access is aligned to {bytes} bytes");
                    (Location::new(module, func, Some(inst)), message)
                };
                if Some(bytes) > module.alignment(func, inst) && journal.permit(RAISED, describe) {
                    patch.raise_alignment(inst, bytes);
                }
            }
        });
    }
}
