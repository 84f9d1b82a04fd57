//! Writes the attributes that functions lack.

use attributor_core::{Claims, Edits, Facts, Pass, Position, Stage, Subject, Topic};
use attributor_ir::{
    AttrFlags, AttrPosition, AttrSet, Body, Func, Inst, InstFlags, MemoryEffects, Module,
};

use super::ATTRIBUTES;
use crate::per_function::map_functions;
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
        let (module, effects) = (facts.module(), Effects::of(facts));
        let all = map_functions(facts.program(), |(), func| {
            let mut gains: Vec<Addition> = Vec::new();
            if effects.is_solved(func) && !effects.has_builtin_call(func) {
                effects.find_gains(func, &mut gains);
            }
            gains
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
        if let Subject::At(position) = subject {
            Effects::of(facts).add_claims(position, claims);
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

impl Effects<'_> {
    /// Whether LLVM may give some call of `func` another meaning, for which the attributes would not hold.
    fn has_builtin_call(&self, func: Func) -> bool {
        let module = self.analysis.module();
        let callers = self.analysis.program().call_graph().callers(func).iter();
        callers
            .filter_map(|site| module.function(site.caller).body()?.call(site.inst))
            .any(|call| module.is_marked_builtin(&call))
    }

    /// Whether `func` makes a `musttail` call, or is the callee of one.
    fn is_in_tail_pair(&self, func: Func) -> bool {
        let module = self.analysis.module();
        let is_forced =
            |body: &Body, inst: Inst| body.inst(inst).flags.contains(InstFlags::MUSTTAIL);
        let mut callers = self.analysis.program().call_graph().callers(func).iter();
        let ends_in_one = |body: &Body| {
            // At most a cast and the `ret` follow such a call.
            body.blocks().filter(|&block| body.successors(block).is_empty()).any(|block| {
                let insts =
                    body.block_insts(block).rev().filter(|&inst| !body.inst(inst).is_debug());
                insts.take(3).any(|inst| is_forced(body, inst))
            })
        };
        module.function(func).body().is_some_and(ends_in_one)
            || callers.any(|site| {
                module.function(site.caller).body().is_some_and(|body| is_forced(body, site.inst))
            })
    }

    fn find_gains(&self, func: Func, gains: &mut Vec<Addition>) {
        let module = self.analysis.module();
        let (function, effects) = (module.function(func), self.function(func));
        let present = module.attrs(function.attrs);
        let flags = effects.flags() - present.flags();
        gains.extend((!flags.is_empty()).then_some(Addition::Flags(AttrPosition::Function, flags)));
        if !spellable(module, effects.memory()).contains(present.memory()) {
            gains.push(Addition::Memory(effects.memory()));
        }
        let result = (Position::Returned(func), AttrPosition::Result, function.result_attrs);
        let parameters = (0..).zip(&function.parameters).map(|(index, parameter)| {
            (Position::Argument(func, index), AttrPosition::Parameter(index), parameter.attrs)
        });
        // Told what a `musttail` call gives, LLVM 22 folds its `ret` and breaks the pair.
        let is_paired = self.is_in_tail_pair(func);
        let withheld =
            if is_paired { AttrFlags::RANGE | AttrFlags::RETURNED } else { AttrFlags::RANGE };
        for (position, target, attrs) in
            (!is_paired).then_some(result).into_iter().chain(parameters)
        {
            let present = module.attrs(attrs);
            let mut flags = self.attributes(position) - present.flags() - withheld;
            let is_pinned = self.analysis.feeds_constancy_test(position);
            if is_pinned {
                flags -= AttrFlags::NON_NULL | AttrFlags::RETURNED;
            }
            gains.extend((!flags.is_empty()).then_some(Addition::Flags(target, flags)));
            let range = self
                .range(position)
                .filter(|_| module.dialect().has_range_attribute() && !is_pinned);
            let bounds = range.filter(|range| is_narrower(range, present));
            gains
                .extend(bounds.and_then(|range| Some(Addition::Range(target, range.half_open()?))));
        }
    }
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
    let mut parts = Vec::new();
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
        let names = names.join(" ");
        parts.push(match position {
            AttrPosition::Function => names,
            AttrPosition::Result => format!("{names} on the result"),
            AttrPosition::Parameter(index) => format!("{names} on argument {index}"),
        });
    }
    format!("deduced {}", parts.join("; "))
}
