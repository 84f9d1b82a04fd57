//! Deletes the stores to bytes that no live code reads.
//!
//! The memory is a private global, a heap object or an alloca that callees are lent, and does not
//! escape, so all its reads are in sight. Their order is ignored.

use std::collections::BTreeMap;

use attributor_core::{Edits, Facts, Pass, Position, Stage, Topic};
use attributor_ir::{Func, GlobalKind, Inst, Module};

use super::VALUES;
use crate::per_function::map_functions;
use crate::pointers::{Cell, Object, Use, UseKind};
use crate::semantics::PointerUse;
use crate::{Analysis, may_rewrite};

const DELETED: Topic = Topic::new(VALUES, "stores-deleted").routine();

/// An object with more reads at different places counts as read everywhere.
const MAX_READS: usize = 32;

/// Deletes stores that nothing reads.
pub struct DeleteDeadStores;

impl Pass for DeleteDeadStores {
    fn name(&self) -> &'static str {
        "dead-stores"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![VALUES]
    }

    /// A round that is repeated may add loads.
    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (analysis, module) = (Analysis::of(facts), facts.module());
        let mut of_globals = Reads::default();
        for (func, _) in module.bodies() {
            of_globals.add(&analysis, func, |object| matches!(object, Object::Global(_)));
        }
        let dead: Vec<Vec<Inst>> =
            map_functions(facts.program(), |(), func| dead_stores(&analysis, func, &of_globals));
        for (func, _) in module.bodies() {
            for &store in &dead[func.index()] {
                let why = || "nothing reads what this stores".to_owned();
                if let Some(mut rewrite) =
                    edits.rewrite(DELETED, Position::Floating(func, store), why)
                {
                    rewrite.body(func).delete(store);
                }
            }
        }
    }
}

fn dead_stores(analysis: &Analysis<'_>, func: Func, of_globals: &Reads) -> Vec<Inst> {
    let (module, pointers) = (analysis.module(), analysis.results.pointers.of(func));
    let body = module.function(func).body();
    let Some(body) = body.filter(|_| may_rewrite(module, func) && !module.is_sanitized(func))
    else {
        return Vec::new();
    };
    let lent: Vec<Object> = pointers.lent_allocas(module, body);
    let is_local = |object: Object| {
        (matches!(object, Object::Heap(_)) || lent.binary_search(&object).is_ok())
            && !pointers.is_lost(object)
    };
    let mut of_locals = Reads::default();
    of_locals.add(analysis, func, is_local);
    let is_dead = |found: &&Use| {
        let is_unread = |cell: Cell| match cell.object {
            Object::Global(_) => is_private(analysis, cell) && !of_globals.touch(module, cell),
            local => is_local(local) && !of_locals.touch(module, cell),
        };
        stored_cell(found).is_some_and(is_unread)
            && analysis.is_live(Position::Floating(func, found.inst))
            && pointers.choices.places(body, body.operands(found.inst)[1]).is_none()
    };
    pointers.uses.iter().filter(is_dead).map(|found| found.inst).collect()
}

fn stored_cell(found: &Use) -> Option<Cell> {
    let (UseKind::Store(ty), (object, offset)) = (found.kind, found.origin.exact()?) else {
        return None;
    };
    Some(Cell { object, offset, ty })
}

/// Whether `cell` is in a global that only this module's loads can see. A leak checker or a garbage
/// collector also looks at pointers, and at integers that are as wide.
fn is_private(analysis: &Analysis<'_>, cell: Cell) -> bool {
    let (module, Object::Global(global)) = (analysis.module(), cell.object) else { return false };
    let may_be_address: bool =
        module.is_pointer(cell.ty) || module.integer_width(cell.ty) >= Some(module.index_width(0));
    matches!(&module.global(global).kind, GlobalKind::Variable(it) if !it.is_constant)
        && analysis.results.globals.contents(global).is_some()
        && !may_be_address
}

/// The places that are read in each object; `None` for any.
#[derive(Default)]
struct Reads(BTreeMap<Object, Option<Vec<Cell>>>);

impl Reads {
    fn add(&mut self, analysis: &Analysis<'_>, func: Func, is_wanted: impl Fn(Object) -> bool) {
        for found in &analysis.results.pointers.of(func).uses {
            let Some(object) = found.origin.object else { continue };
            if !found.effect.contains(PointerUse::READ)
                || !is_wanted(object)
                || !analysis.is_live(Position::Floating(func, found.inst))
            {
                continue;
            }
            let places = self.0.entry(object).or_insert_with(|| Some(Vec::new()));
            match (places.as_mut(), found.kind, found.origin.offset) {
                (Some(cells), UseKind::Load(ty), Some(offset)) if cells.len() < MAX_READS => {
                    let cell = Cell { object, offset, ty };
                    if !cells.contains(&cell) {
                        cells.push(cell);
                    }
                }
                _ => *places = None,
            }
        }
    }

    fn touch(&self, module: &Module, stored: Cell) -> bool {
        let overlaps =
            |read: &Cell| read.overlaps(module, Some(stored.offset), module.store_size(stored.ty));
        self.0
            .get(&stored.object)
            .is_some_and(|it| it.as_ref().is_none_or(|it| it.iter().any(overlaps)))
    }
}
