//! Writes `noalias` on parameters and results.
//!
//! A parameter gets it if it is [sole](crate::pointers::Loans), or never accessed. A result gets it if it is null, or a
//! new object of which the function keeps no copy.

use attributor_core::{Claims, Deduced, Edits, Facts, Pass, Position, Program, Stage, Subject};
use attributor_ir::{AttrFlags, Func, IrAttribute};
use cranelift_entity::{EntitySet, SecondaryMap};

use super::ATTRIBUTES;
use super::annotate_property::{annotate_values, claim};
use crate::aliases::clients::may_describe_memory;
use crate::aliases::inlining::Carriers;
use crate::effects::followed_callee;
use crate::pointers::{Object, Origin, Pointers, Sources, Use};
use crate::semantics::{PointerUse, gives_new_object};
use crate::{Effects, FunctionFacts};

/// Only so many parameters of a function are marked, since each takes a look at all of its calls.
const MAX_MARKED: u32 = 64;

/// Tells LLVM which pointers are the only way to their memory.
pub struct AnnotateNoAlias;

impl Pass for AnnotateNoAlias {
    fn name(&self) -> &'static str {
        "noalias"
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
fn attributes<'a>(facts: &'a Facts<'_>) -> impl Fn(Position) -> Option<IrAttribute> + Sync + 'a {
    let (effects, Allocating(allocating)) = (Effects::of(facts), facts.get());
    move |position| {
        let (program, pointers) = (effects.analysis.program(), &effects.analysis.results.pointers);
        let holds: bool = match position {
            Position::Argument(func, index)
                if index < MAX_MARKED
                    && effects.is_solved(func)
                    && !is_near_region(program, func) =>
            {
                // `noalias` binds only memory that is accessed through the pointer. But before
                // LLVM 19, an access through an equal pointer may become one.
                let is_unused = || {
                    !program.call_graph().has_unknown_callers(func)
                        && (program.module().dialect().version >= 19
                            || !pointers
                                .parameter_use(func, index)
                                .intersects(PointerUse::CAPTURES))
                        && effects.attributes(position).contains(AttrFlags::READ_NONE)
                };
                has_no_alias(program, pointers, func, index, effects.behaviour(func).writes())
                    || is_unused() && may_be_marked(program, func)
            }
            Position::Returned(func) => allocating.contains(func),
            _ => false,
        };
        holds.then_some(IrAttribute::Flags(AttrFlags::NO_ALIAS))
    }
}

/// Whether the parameter `index` of `func` may be marked. `writes` says whether `func` may write any
/// memory of its callers.
pub(super) fn has_no_alias(
    program: &Program<'_>,
    pointers: &Pointers,
    func: Func,
    index: u32,
    writes: bool,
) -> bool {
    let (module, function) = (program.module(), program.module().function(func));
    let is_copy: bool =
        module.attrs(function.parameters[index as usize].attrs).has(AttrFlags::BY_VAL);
    // LLVM replaces a copy that is only read by its source, which a later call may write. Once it has
    // inlined the function into a loop, it takes the mark to hold between those calls too.
    let stays_local = || {
        pointers.parameter_use(func, index).contains(PointerUse::WRITE)
            || !writes
            || !is_copy && !pointers.loans.may_be_copy(func, index)
            || Carriers::of(program, func).is_empty()
    };
    index < MAX_MARKED
        && (is_copy || pointers.loans.is_sole(func, index))
        && may_be_marked(program, func)
        && stays_local()
}

fn may_be_marked(program: &Program<'_>, func: Func) -> bool {
    !program.module().is_sanitized(func) && may_describe_memory(program, func)
}

/// Whether `func` is the callback of a broker that a plugin describes, or calls such a broker. The
/// passes about regions do not inline what is marked, so these wait until they have run.
pub(super) fn is_near_region(program: &Program<'_>, func: Func) -> bool {
    let graph = program.call_graph();
    let mut callbacks =
        graph.callers(func).iter().chain(graph.calls(func)).filter(|it| it.is_callback());
    callbacks.any(|site| program.broker(graph.calls_at(site.caller, site.inst)[0].callee).is_some())
}

/// The functions whose results are null or new.
struct Allocating(EntitySet<Func>);

impl Deduced for Allocating {
    /// Optimism round a cycle is sound, since a pointer that is not new must enter it somewhere.
    fn deduce(facts: &Facts<'_>) -> Self {
        let effects = Effects::of(facts);
        let mut allocating: EntitySet<Func> = EntitySet::new();
        let mut dependents: SecondaryMap<Func, Vec<Func>> = SecondaryMap::new();
        for &func in effects.solved_functions() {
            if let Some(callees) = effects.analysis.function(func).and_then(sources_of_result) {
                allocating.insert(func);
                callees.into_iter().for_each(|callee| dependents[callee].push(func));
            }
        }
        let mut refuted: Vec<Func> =
            dependents.keys().filter(|&it| !allocating.contains(it)).collect();
        while let Some(callee) = refuted.pop() {
            refuted.extend(dependents[callee].iter().filter(|&&func| allocating.remove(func)));
        }
        Self(allocating)
    }
}

/// The callees whose results must be new for that of `function` to be. `None` if that is not enough.
fn sources_of_result(function: FunctionFacts<'_>) -> Option<Vec<Func>> {
    let (FunctionFacts { analysis, func, body, .. }, module) =
        (function, function.analysis.module());
    if !module.is_pointer(module.function(func).result_type) {
        return None;
    }
    let pointers: &Pointers = &analysis.results.pointers;
    let (mut objects, mut callees): (Vec<Object>, Vec<Func>) = (Vec::new(), Vec::new());
    for returned in function.returned_values() {
        match pointers.origin(func, returned) {
            Origin { object: Some(object @ Object::Heap(inst)), .. } => {
                let call = body.call(inst)?;
                if !gives_new_object(module, func, &call) {
                    callees.push(followed_callee(analysis, func, &call)?);
                }
                objects.push(object);
            }
            Origin { sources: Sources::NULL, arguments: 0, .. } => {}
            _ => return None,
        }
    }
    objects.sort_unstable();
    let keeps_copy = |found: &Use| {
        found.effect.contains(PointerUse::ESCAPE)
            && found.origin.object.is_some_and(|object| objects.binary_search(&object).is_ok())
    };
    (!pointers.of(func).uses.iter().any(keeps_copy)).then_some(callees)
}
