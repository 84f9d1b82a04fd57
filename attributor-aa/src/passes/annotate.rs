//! Writes the attributes that functions lack.

use attributor_core::{Claims, Edits, Facts, Pass, Position, Stage, Subject, Topic};
use attributor_ir::{AttrFlags, AttrPosition, AttrSet, Func, IrAttribute, MemoryEffects, Module};

use super::ATTRIBUTES;
use super::annotatable::Annotatable;
use super::spelling::{spell, spell_at};
use crate::per_function::map_functions;
use crate::properties::{NonNull, Property};
use crate::{ConstantRange, Effects};

const ANNOTATED: Topic = Topic::new("attributes", "functions-annotated");

/// The attributes that a remark names, in its order.
const NAMES: [(AttrFlags, &str); 13] = [
    (AttrFlags::NO_UNWIND, "nounwind"),
    (AttrFlags::NO_RETURN, "noreturn"),
    (AttrFlags::NO_FREE, "nofree"),
    (AttrFlags::NO_SYNC, "nosync"),
    (AttrFlags::WILL_RETURN, "willreturn"),
    (AttrFlags::NO_RECURSE, "norecurse"),
    (AttrFlags::NON_NULL, "nonnull"),
    (AttrFlags::NO_CAPTURE, "captures(none)"),
    (AttrFlags::READ_NONE, "readnone"),
    (AttrFlags::READ_ONLY, "readonly"),
    (AttrFlags::WRITE_ONLY, "writeonly"),
    (AttrFlags::RETURNED, "returned"),
    (AttrFlags::RANGE, "range"),
];

#[derive(Clone, Copy, Debug)]
enum Addition {
    Flags(AttrPosition, AttrFlags),
    Range(AttrPosition, (u128, u128)),
    Memory(MemoryEffects),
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
        let all =
            map_functions(facts.program(), |(), func| match Annotatable::new(&effects, func) {
                Some(function) => find_gains(&effects, &non_null, &function),
                None => Vec::new(),
            });
        let mut additions: Vec<(Func, Addition)> = Vec::new();
        for (func, _) in module.bodies() {
            let (gains, at) = (&all[func.index()], Position::Function(func));
            if !gains.is_empty() && edits.rewrite(ANNOTATED, at, || describe(gains)).is_some() {
                additions.extend(gains.iter().map(|&gain| (func, gain)));
            }
        }
        // The patches of this round only take behaviour away, so the attributes still hold after them.
        edits.edit_module(move |module, _| {
            additions.into_iter().for_each(|(func, addition)| addition.apply(module, func));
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

impl Addition {
    fn apply(self, module: &mut Module, func: Func) {
        match self {
            Self::Flags(position, flags) => module.add_attributes(func, position, flags),
            Self::Range(position, (lower, upper)) => module.set_range(func, position, lower, upper),
            Self::Memory(memory) => module.restrict_memory(func, memory),
        };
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
) -> Vec<Addition> {
    let (module, func) = (effects.analysis.module(), function.func);
    let mut gains: Vec<Addition> = Vec::new();
    let present = module.attrs(module.function(func).attrs);
    let deduced = effects.function(func);
    let flags = deduced.flags() - present.flags();
    if !flags.is_empty() {
        gains.push(Addition::Flags(AttrPosition::Function, flags));
    }
    if !spellable(module, deduced.memory()).contains(present.memory()) {
        gains.push(Addition::Memory(deduced.memory()));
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
            flags -= AttrFlags::NON_NULL | AttrFlags::RETURNED;
        }
        if !flags.is_empty() {
            gains.push(Addition::Flags(place, flags));
        }
        if may_describe_value
            && module.dialect().has_range_attribute()
            && let Some(range) = effects.range(position)
            && is_narrower(&range, present)
            && let Some(bounds) = range.half_open()
        {
            gains.push(Addition::Range(place, bounds));
        }
    }
    gains
}

fn is_narrower(range: &ConstantRange, present: &AttrSet) -> bool {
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

fn describe(gains: &[Addition]) -> String {
    let mut parts: Vec<String> = Vec::new();
    for gain in gains {
        let (position, flags) = match *gain {
            Addition::Flags(position, flags) => (position, flags),
            Addition::Range(position, _) => (position, AttrFlags::RANGE),
            Addition::Memory(_) => {
                parts.push("narrower memory effects".to_owned());
                continue;
            }
        };
        let names: Vec<&str> =
            NAMES.iter().filter(|(flag, _)| flags.contains(*flag)).map(|&(_, name)| name).collect();
        parts.push(spell_at(names.join(" "), position));
    }
    format!("deduced {}", parts.join("; "))
}
