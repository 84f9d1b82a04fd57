//! Writes the attributes of any [`ValueProperty`].

use std::marker::PhantomData;

use attributor_core::{Claims, Edits, Facts, Pass, Position, Stage, Subject, Topic};
use attributor_ir::{AttrFlags, AttrPosition, Func, IrAttribute, Module, TypeData};

use super::ATTRIBUTES;
use super::annotatable::Annotatables;
use super::spelling::{spell, spell_at};
use crate::Analysis;
use crate::per_function::map_functions;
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
        let property = Property::<P>::of(facts);
        annotate_values(facts, edits, P::NAME, |position| P::attribute(&property.at(position)));
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        claim(subject, claims, |position| P::attribute(&Property::<P>::of(facts).at(position)));
    }
}

/// Writes what `attribute_at` says about each parameter and result, as rewrites called `name`.
pub(super) fn annotate_values(
    facts: &Facts<'_>,
    edits: &mut Edits<'_>,
    name: &'static str,
    attribute_at: impl Fn(Position) -> Option<IrAttribute> + Sync,
) {
    let (module, analysis) = (facts.module(), Analysis::of(facts));
    let annotatables: &Annotatables = facts.get();
    let gains: Vec<Vec<Gain>> = map_functions(facts.program(), |(), func| {
        let Some(function) = annotatables.get(&analysis, func) else { return Vec::new() };
        let gain = |(position, place): (Position, AttrPosition)| {
            let attribute: IrAttribute = attribute_at(position)?;
            (says_more(module, func, place, &attribute) && function.may_describe_value(position))
                .then_some((position, place, attribute))
        };
        function.positions().filter_map(gain).collect()
    });
    let topic = Topic::new(ATTRIBUTES, name).routine();
    for (position, place, attribute) in gains.into_iter().flatten() {
        let why = || format!("deduced {}", spell_at(spell(&attribute), place));
        if let Some(mut rewrite) = edits.rewrite(topic, position, why) {
            rewrite.annotate(position, attribute);
        }
    }
}

/// An attribute that a parameter or a result lacks.
type Gain = (Position, AttrPosition, IrAttribute);

/// Adds what `attribute_at` says about `subject` to its claims.
pub(super) fn claim(
    subject: Subject,
    claims: &mut Claims,
    attribute_at: impl FnOnce(Position) -> Option<IrAttribute>,
) {
    if let Subject::At(position) = subject
        && let Some(text) = attribute_at(position).as_ref().map(spell)
        && !claims.attributes.contains(&text)
    {
        claims.attributes.push(text);
    }
}

/// Whether `attribute` can be written at `place`, and says more than what is there.
fn says_more(module: &Module, func: Func, place: AttrPosition, attribute: &IrAttribute) -> bool {
    let Some((attrs, ty)) = module.attrs_at(func, place) else { return false };
    let present = module.attrs(attrs);
    if present.has(AttrFlags::IN_ALLOCA | AttrFlags::PREALLOCATED | AttrFlags::SWIFT_ERROR) {
        return false;
    }
    match attribute {
        // MemorySanitizer passes no shadow for what is `noundef`, so both sides must agree on it.
        IrAttribute::Flags(AttrFlags::NO_UNDEF)
        | IrAttribute::Dereferenceable(_)
        | IrAttribute::DereferenceableOrNull(_)
            if module.is_sanitized(func) =>
        {
            false
        }
        // The alignment of what is passed in memory is a part of the ABI.
        IrAttribute::Align(_) if present.has(AttrFlags::BY_VAL | AttrFlags::BY_REF) => false,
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
                && !matches!(module.ty(ty), TypeData::Struct { .. })
                && !present.excluded_classes().contains(*classes)
        }
        IrAttribute::String(key, _) => module.string_attribute(attrs, key).is_none(),
        _ => false,
    }
}
