//! Says which functions a partial round should solve again, and which it must leave alone.
//!
//! Pointers are analysed before liveness, so an escape in dead code hides an object until that code
//! has been deleted.

use std::collections::{BTreeMap, BTreeSet};

use attributor_core::{Edits, Facts, Pass, Position};
use attributor_ir::{Func, Global, GlobalKind};

use super::{ATTRIBUTES, VALUES};
use crate::per_function::map_functions;
use crate::pointers::{Object, Use, UseKind};
use crate::semantics::PointerUse;
use crate::{Analysis, may_rewrite};

/// Asks to revisit the readers of each object that escapes only in dead code.
pub struct ChooseRevisits;

impl Pass for ChooseRevisits {
    fn name(&self) -> &'static str {
        "revisits"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![VALUES, ATTRIBUTES]
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let analysis = Analysis::of(facts);
        // A partial round would not see the `llvm.is.constant` that these feed.
        analysis.pinned_functions().iter().for_each(|func| edits.never_revisit(func));
        if facts.runs(VALUES) {
            revisit_dead_escapes(&analysis, edits);
        }
    }
}

fn revisit_dead_escapes(analysis: &Analysis<'_>, edits: &mut Edits<'_>) {
    let module = analysis.module();
    let escapes: Vec<BTreeSet<Object>> =
        map_functions(analysis.program(), |(), func| dead_escapes(analysis, func));
    let mut globals: BTreeMap<Global, Vec<(Func, &Use)>> = BTreeMap::new();
    for (func, _) in module.bodies() {
        for &object in &escapes[func.index()] {
            match object {
                Object::Alloca(_) | Object::Heap(_)
                    if is_worth_following(uses_of(analysis, func, object)) =>
                {
                    edits.revisit(func);
                }
                Object::Argument(index) if !uses_of(analysis, func, object).any(loses_object) => {
                    revisit_lenders(analysis, func, index, edits);
                }
                Object::Global(global) => _ = globals.insert(global, Vec::new()),
                Object::Alloca(_) | Object::Heap(_) | Object::Argument(_) => {}
            }
        }
    }
    revisit_users(analysis, globals, edits);
}

/// Revisits `callee` with each caller that passes its own memory, or memory that it was lent, as the
/// argument `index`.
fn revisit_lenders(analysis: &Analysis<'_>, callee: Func, index: u32, edits: &mut Edits<'_>) {
    let (module, graph) = (analysis.module(), analysis.program().call_graph());
    for (site, pointer) in graph.passed_as(module, callee, index as usize) {
        if let Some(object) = analysis.results.pointers.origin(site.caller, pointer).object
            && !matches!(object, Object::Global(_))
            && analysis.is_live(Position::CallSite(site.caller, site.inst))
        {
            edits.revisit(callee);
            edits.revisit(site.caller);
        }
    }
}

/// A global is followed only if all its users are solved together.
fn revisit_users<'a>(
    analysis: &'a Analysis<'_>,
    mut globals: BTreeMap<Global, Vec<(Func, &'a Use)>>,
    edits: &mut Edits<'_>,
) {
    if globals.is_empty() {
        return;
    }
    for (func, _) in analysis.module().bodies() {
        for found in live_uses(analysis, func) {
            if let Some(Object::Global(global)) = found.origin.object
                && let Some(uses) = globals.get_mut(&global)
            {
                uses.push((func, found));
            }
        }
    }
    for uses in globals.values() {
        if is_worth_following(uses.iter().map(|&(_, found)| found)) {
            uses.iter().for_each(|&(func, _)| edits.revisit(func));
        }
    }
}

/// The private objects that are lost in the dead code of `func`.
fn dead_escapes(analysis: &Analysis<'_>, func: Func) -> BTreeSet<Object> {
    let module = analysis.module();
    let is_private = |object: &Object| match *object {
        Object::Global(global) => {
            !module.is_visible_outside(global)
                && matches!(&module.global(global).kind, GlobalKind::Variable(it) if !it.is_constant)
        }
        Object::Alloca(_) | Object::Heap(_) | Object::Argument(_) => true,
    };
    if !may_rewrite(module, func) {
        return BTreeSet::new();
    }
    let uses = analysis.results.pointers.of(func).uses.iter();
    uses.filter(|found| loses_object(found) && !is_live(analysis, func, found))
        .filter_map(|found| found.origin.object)
        .filter(is_private)
        .collect()
}

fn live_uses<'a>(analysis: &'a Analysis<'_>, func: Func) -> impl Iterator<Item = &'a Use> {
    let uses = analysis.results.pointers.of(func).uses.iter();
    uses.filter(move |found| is_live(analysis, func, found))
}

fn uses_of<'a>(
    analysis: &'a Analysis<'_>,
    func: Func,
    object: Object,
) -> impl Iterator<Item = &'a Use> {
    live_uses(analysis, func).filter(move |found| found.origin.object == Some(object))
}

fn is_live(analysis: &Analysis<'_>, func: Func, found: &Use) -> bool {
    analysis.is_live(Position::Floating(func, found.inst))
}

/// Whether `found` alone keeps the contents of its object from being followed.
fn loses_object(found: &Use) -> bool {
    let is_plain_store = matches!(found.kind, UseKind::Store(_)) && found.origin.offset.is_some();
    let is_global = matches!(found.origin.object, Some(Object::Global(_)));
    found.effect.intersects(PointerUse::UNTRACKABLE)
        || (is_global && found.effect.contains(PointerUse::WRITE) && !is_plain_store)
}

/// Whether an object with just these uses can be followed, and something could come of it.
fn is_worth_following<'a>(uses: impl Iterator<Item = &'a Use>) -> bool {
    let mut is_read = false;
    for found in uses {
        if loses_object(found) {
            return false;
        }
        is_read |= found.effect.contains(PointerUse::READ) && found.origin.offset.is_some();
    }
    is_read
}
