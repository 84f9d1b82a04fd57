//! Writes the attributes that functions lack.

use attributor_core::{Claims, Edits, Facts, Pass, Position, Stage, Subject, Topic};
use attributor_ir::{AttrFlags, AttrPosition, AttrSet, Func, IrAttribute, MemoryEffects, Module};

use super::ATTRIBUTES;
use super::annotatable::{Annotatable, Annotatables};
use super::spelling::{spell, spell_at};
use crate::per_function::map_functions;
use crate::properties::{NonNull, Property};
use crate::{ConstantRange, Effects};

const ANNOTATED: Topic = Topic::new("attributes", "functions-annotated").routine();

/// The attributes that a remark names, in its order.
const NAMES: [(AttrFlags, &str); 13] = [
    (AttrFlags::NO_UNWIND, "nounwind"),
    (AttrFlags::NO_RETURN, "noreturn"),
    (AttrFlags::NO_FREE, "nofree"),
    (AttrFlags::NO_SYNC, "nosync"),
    (AttrFlags::WILL_RETURN, "willreturn"),
    (AttrFlags::MUST_PROGRESS, "mustprogress"),
    (AttrFlags::NO_RECURSE, "norecurse"),
    (AttrFlags::NON_NULL, "nonnull"),
    (AttrFlags::NO_CAPTURE, "captures(none)"),
    (AttrFlags::READ_NONE, "readnone"),
    (AttrFlags::READ_ONLY, "readonly"),
    (AttrFlags::WRITE_ONLY, "writeonly"),
    (AttrFlags::RETURNED, "returned"),
];

/// An attribute that a function lacks.
struct Gain {
    place: AttrPosition,
    attribute: IrAttribute,
}

/// Gives exact definitions the attributes that they lack. Each function that gains something is one
/// rewrite.
pub struct AnnotateFunctions;

impl Pass for AnnotateFunctions {
    fn name(&self) -> &'static str {
        "annotate"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![ATTRIBUTES]
    }

    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        let effects = Effects::of(facts);
        let non_null = Property::<NonNull>::of(facts);
        let annotatables: &Annotatables = facts.get();
        let mut all = map_functions(facts.program(), |(), func| {
            match annotatables.get(&effects.analysis, func) {
                Some(function) => find_gains(&effects, &non_null, &function),
                None => Vec::new(),
            }
        });
        let mut permitted: Vec<(Func, Vec<Gain>)> = Vec::new();
        for (func, _) in module.bodies() {
            let gains = std::mem::take(&mut all[func.index()]);
            let at = Position::Function(func);
            if !gains.is_empty() && edits.rewrite(ANNOTATED, at, || describe(&gains)).is_some() {
                permitted.push((func, gains));
            }
        }
        // The patches of this round only take behaviour away, so the attributes still hold after them.
        // Written before, they would have the editor delete calls that no rewrite has asked about.
        edits.edit_module(move |module, _| {
            for (func, gains) in permitted {
                for gain in gains {
                    module.annotate(func, gain.place, &gain.attribute);
                }
            }
        });
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        let Subject::At(position) = subject else { return };
        let effects = Effects::of(facts);
        if !matches!(position, Position::Function(_)) && !effects.analysis.is_live(position) {
            return;
        }
        let flags = deduced_flags(&effects, &Property::of(facts), position);
        claims.attributes.extend(flags.keywords().map(str::to_owned));
        if effects.analysis.is_non_null(position) && !flags.contains(AttrFlags::NON_NULL) {
            claims.attributes.push("nonnull".to_owned());
        }
        if let Position::Function(func) = position
            && let memory = effects.function(func).memory()
            && !memory.is_all()
        {
            claims.attributes.push(spell(&IrAttribute::Memory(memory)));
        }
    }
}

/// The attributes without an argument that hold at `position`.
fn deduced_flags(
    effects: &Effects<'_>,
    non_null: &Property<'_, NonNull>,
    position: Position,
) -> AttrFlags {
    let mut flags = effects.attributes(position) - AttrFlags::RANGE;
    flags.set(AttrFlags::NON_NULL, non_null.at(position).0);
    flags
}

/// The attributes that hold of `function`, and that it lacks.
fn find_gains(
    effects: &Effects<'_>,
    non_null: &Property<'_, NonNull>,
    function: &Annotatable<'_>,
) -> Vec<Gain> {
    let (module, func) = (effects.analysis.module(), function.func);
    let mut gains: Vec<Gain> = Vec::new();
    let mut gain = |place, attribute| gains.push(Gain { place, attribute });
    let present = module.attrs(module.function(func).attrs);
    let deduced = effects.function(func);
    let flags = deduced.flags() - present.flags();
    if !flags.is_empty() {
        gain(AttrPosition::Function, IrAttribute::Flags(flags));
    }
    if !spellable(module, deduced.memory()).contains(present.memory()) {
        gain(AttrPosition::Function, IrAttribute::Memory(deduced.memory()));
    }
    for (position, place) in function.positions() {
        let Some((attrs, _)) = module.attrs_at(func, place) else { continue };
        let present = module.attrs(attrs);
        let may_describe_value = function.may_describe_value(position);
        let mut flags = deduced_flags(effects, non_null, position) - present.flags();
        if function.is_in_tail_pair {
            flags -= AttrFlags::RETURNED;
        }
        if !may_describe_value {
            flags -= AttrFlags::RETURNED;
        }
        if effects.analysis.nullness_feeds_constancy_test(position) {
            flags -= AttrFlags::NON_NULL;
        }
        if !flags.is_empty() {
            gain(place, IrAttribute::Flags(flags));
        }
        if may_describe_value
            && module.dialect().has_range_attribute()
            && let Some(range) = effects.range(position)
            && is_narrower(&range, present)
            && let Some((lower, upper)) = range.half_open()
            && !(place == AttrPosition::Result && is_one_value(&range))
        {
            gain(place, IrAttribute::Range(lower, upper));
        }
    }
    gains
}

/// LLVM 22 folds the `ret` after a `musttail` call that is said to have one result, and then cannot
/// compile it. Such a call may be indirect as yet, or in another file.
pub(super) fn is_one_value(range: &ConstantRange) -> bool {
    range.unsigned_bounds().is_some_and(|(least, greatest)| least == greatest)
}

pub(super) fn is_narrower(range: &ConstantRange, present: &AttrSet) -> bool {
    present.range().is_none_or(|(lower, upper)| {
        let old = ConstantRange::from_half_open(range.width(), lower, upper);
        range.is_subset_of(&old) && !old.is_subset_of(range)
    })
}

/// The least that covers `memory` and that the module's dialect can say.
fn spellable(module: &Module, memory: MemoryEffects) -> MemoryEffects {
    use MemoryEffects as M;
    if module.dialect().has_memory_attribute() {
        return memory;
    }
    let touched = |parts: [M; 2]| parts.into_iter().filter(|&part| memory.intersects(part));
    let kinds: M = touched([M::READ, M::WRITE]).collect();
    if memory.intersects(M::OTHER) {
        return kinds;
    }
    kinds & touched([M::ARGUMENT, M::INACCESSIBLE]).collect()
}

fn describe(gains: &[Gain]) -> String {
    let mut parts: Vec<String> = Vec::new();
    for gain in gains {
        let names = match gain.attribute {
            IrAttribute::Flags(flags) => {
                let present = NAMES.iter().filter(|(flag, _)| flags.contains(*flag));
                present.map(|&(_, name)| name).collect::<Vec<&str>>().join(" ")
            }
            IrAttribute::Range(..) => "range".to_owned(),
            IrAttribute::Memory(_) => "narrower memory effects".to_owned(),
            ref other => spell(other),
        };
        parts.push(spell_at(names, gain.place));
    }
    format!("deduced {}", parts.join("; "))
}
