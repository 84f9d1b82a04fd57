//! Writes `noundef`: where the property holds, and on a result that the round makes a constant.

use attributor_core::{Claims, Edits, Facts, Pass, Position, Stage, Subject};
use attributor_ir::{ConstKind, Func, Operand, Patch, Value};
use cranelift_entity::EntitySet;
use hashbrown::HashMap;
use rayon::prelude::*;

use super::ATTRIBUTES;
use super::annotate_property::{annotate_values, claim};
use crate::properties::{NoUndef, Property, ValueProperty, may_poison};
use crate::{Analysis, FunctionFacts};

/// Tells LLVM which parameters and results are neither undef nor poison.
pub struct AnnotateNoUndef;

impl Pass for AnnotateNoUndef {
    fn name(&self) -> &'static str {
        NoUndef::NAME
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![ATTRIBUTES, self.name()]
    }

    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (analysis, property) = (Analysis::of(facts), Property::<NoUndef>::of(facts));
        let is_folded = |patch: &&Patch| {
            analysis.function(patch.func()).is_some_and(|it| returns_constants(it, patch))
        };
        let mut folded: EntitySet<Func> = EntitySet::new();
        let patches = edits.patches().0.par_iter().filter(is_folded);
        folded.extend(patches.map(Patch::func).collect::<Vec<Func>>());
        annotate_values(facts, edits, self.name(), |position| {
            let mut state = property.at(position);
            state.0 |= matches!(position, Position::Returned(func) if folded.contains(func));
            NoUndef::attribute(&state)
        });
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        claim(subject, claims, |position| {
            NoUndef::attribute(&Property::<NoUndef>::of(facts).at(position))
        });
    }
}

/// Whether `patch` has every live `ret` return an integer or null. Value analysis alone is not enough,
/// since what it calls a constant may be poison until it is folded.
fn returns_constants(function: FunctionFacts<'_>, patch: &Patch) -> bool {
    let module = function.analysis.module();
    let values: Vec<Value> = function.returned_values().collect();
    if values.is_empty()
        || may_poison(module.attrs(module.function(function.func).result_attrs))
        || values.iter().any(|&it| {
            !matches!(it, Value::Const(_)) && function.constant(function.node(it)).is_none()
        })
    {
        return false;
    }
    let replacements: HashMap<Value, Operand> = patch.replacements().collect();
    values.iter().all(|value| match *value {
        Value::Const(it) => matches!(module.constant(it).kind, ConstKind::Int(_) | ConstKind::Null),
        _ => matches!(replacements.get(value), Some(Operand::Int(..) | Operand::Null(_))),
    })
}
