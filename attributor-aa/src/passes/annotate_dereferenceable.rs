//! Writes `dereferenceable` and `dereferenceable_or_null`.
//!
//! A parameter gets the bytes that outlast its function. It gets those that are only known on entry
//! up to its first [late read](LateReads), which LLVM could make after the memory has been freed.

use attributor_core::{Claims, Edits, Facts, Pass, Position, Stage, Subject};
use attributor_ir::IrAttribute;

use super::ATTRIBUTES;
use super::annotate_property::{annotate_values, claim};
use crate::effects::LateReads;
use crate::properties::{Dereferenceable, Property, ValueProperty};

/// Tells LLVM how many bytes it may read at a parameter or a result.
pub struct AnnotateDereferenceable;

impl Pass for AnnotateDereferenceable {
    fn name(&self) -> &'static str {
        Dereferenceable::NAME
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![ATTRIBUTES, self.name()]
    }

    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        annotate_values(facts, edits, self.name(), attributes(facts));
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        claim(subject, claims, attributes(facts));
    }
}

/// The attribute at each position.
pub(super) fn attributes<'a>(
    facts: &'a Facts<'_>,
) -> impl Fn(Position) -> Option<IrAttribute> + Sync + 'a {
    let (property, late_reads) = (Property::<Dereferenceable>::of(facts), facts.get::<LateReads>());
    move |position| {
        let state: Dereferenceable = property.at(position);
        match position {
            Position::Argument(func, index) => state.attribute_for(
                state.now.min(late_reads.safe_bytes(func, index)).max(state.lasting),
            ),
            _ => Dereferenceable::attribute(&state),
        }
    }
}
