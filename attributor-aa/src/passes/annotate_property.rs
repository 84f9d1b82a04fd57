//! Writes the attributes of any [`ValueProperty`].

use std::marker::PhantomData;

use attributor_core::{Claims, Edits, Facts, Pass, Stage, Subject, Topic};
use attributor_ir::{AttrFlags, AttrPosition, Func, IrAttribute, Module};

use super::ATTRIBUTES;
use super::annotatable::Annotatable;
use super::spelling::{spell, spell_at};
use crate::Effects;
use crate::properties::{Property, ValueProperty};

/// Gives the parameters and results of exact definitions the attributes of the property `P`. Each
/// attribute is one rewrite.
pub struct AnnotateProperty<P>(PhantomData<fn() -> P>);

impl<P> Default for AnnotateProperty<P> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<P: ValueProperty> Pass for AnnotateProperty<P> {
    fn name(&self) -> &'static str {
        P::NAME
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![ATTRIBUTES, P::NAME]
    }

    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        let effects = Effects::of(facts);
        let property = Property::<P>::of(facts);
        let topic = Topic::new(ATTRIBUTES, P::NAME);
        for (func, _) in module.bodies() {
            let Some(function) = Annotatable::new(&effects, func) else { continue };
            for (position, place) in function.positions() {
                if function.may_describe_value(position)
                    && let Some(attribute) = P::attribute(&property.at(position))
                    && says_more(module, func, place, &attribute)
                    && let Some(mut rewrite) = edits.rewrite(topic, position, || {
                        format!("deduced {}", spell_at(spell(&attribute), place))
                    })
                {
                    rewrite.annotate(position, attribute);
                }
            }
        }
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        if let Subject::At(position) = subject
            && let Some(attribute) = P::attribute(&Property::<P>::of(facts).at(position))
        {
            let text = spell(&attribute);
            if !claims.attributes.contains(&text) {
                claims.attributes.push(text);
            }
        }
    }
}

/// Whether `attribute` can be written at `place`, and says more than what is there.
fn says_more(module: &Module, func: Func, place: AttrPosition, attribute: &IrAttribute) -> bool {
    let Some((attrs, _)) = module.attrs_at(func, place) else { return false };
    let present = module.attrs(attrs);
    // The attributes of what is passed in memory are a part of the ABI.
    if present.has(AttrFlags::PASSED_BY_COPY | AttrFlags::BY_REF | AttrFlags::SWIFT_ERROR) {
        return false;
    }
    match attribute {
        IrAttribute::Flags(flags) => !present.flags().contains(*flags),
        IrAttribute::Align(bytes) => *bytes > present.align().unwrap_or(1),
        IrAttribute::Dereferenceable(bytes) => *bytes > present.dereferenceable(),
        IrAttribute::DereferenceableOrNull(bytes) => {
            *bytes > present.dereferenceable().max(present.dereferenceable_or_null())
        }
        IrAttribute::Range(lower, upper) => {
            module.dialect().has_range_attribute() && present.range() != Some((*lower, *upper))
        }
        IrAttribute::NoFpClass(classes) => {
            module.dialect().has_nofpclass_attribute()
                && !present.excluded_classes().contains(*classes)
        }
        IrAttribute::String(key, _) => module.string_attribute(attrs, key).is_none(),
        _ => false,
    }
}
