//! Whether a step of serial code and a region, or two such steps, may meet in memory.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use attributor_aa::{Aliases, Footprint};
use attributor_core::Facts;
use attributor_ir::{AttrFlags, Body, Exactness, Func, Inst, Module, Opcode, Value};
use hashbrown::{HashMap, HashSet};

use super::slots::{Exposures, Slots};
use crate::regions::forks::{Fork, RUNTIME_PARAMETERS};
use crate::regions::slots::Uses;

/// How the names start of the runtime's functions that write only slots of the calling thread. A
/// barrier also runs tasks, but a region that makes any is never compared.
const OWN_SLOTS_ONLY: [&str; 6] = [
    "__kmpc_for_static_",
    "__kmpc_dispatch_",
    "__kmpc_barrier",
    "__kmpc_global_thread_num",
    "omp_get_thread_num",
    "omp_get_num_threads",
];

/// The most functions that are read as parts of one region.
const MAX_PARTS: usize = 16;

/// Hides the lifetime of [`Facts`], which all that holds a [`Memory`] would have to name.
trait HasAliases {
    fn aliases(&self) -> Aliases<'_>;
}

impl HasAliases for Facts<'_> {
    fn aliases(&self) -> Aliases<'_> {
        Aliases::of(self)
    }
}

/// Answers from the analysis of aliases, which most modules never have to run for this.
pub(super) struct Memory<'a> {
    module: &'a Module,
    facts: &'a dyn HasAliases,
    /// `None` stands for all memory.
    of_forks: RefCell<HashMap<(Func, Inst), Option<Forked>>>,
    of_regions: RefCell<HashMap<Func, Option<Rc<Footprint>>>>,
    parts: RefCell<HashMap<Func, Part>>,
    exposures: Exposures,
}

/// The region that a fork runs, and what that touches.
type Forked = (Func, Rc<Footprint>);

/// A region's body, or a function to which that hands the runtime's parameters.
struct Part {
    /// What it touches without those functions.
    own: Footprint,
    callees: BTreeSet<Func>,
}

impl<'a> Memory<'a> {
    pub(super) fn new(facts: &'a Facts<'_>) -> Self {
        Self {
            module: facts.module(),
            facts,
            of_forks: RefCell::default(),
            of_regions: RefCell::default(),
            parts: RefCell::default(),
            exposures: Exposures::default(),
        }
    }

    /// The stack slots of `func`.
    pub(super) fn slots(&self, func: Func, body: &Body) -> Slots {
        Slots::new(self.module, func, body, &self.exposures)
    }

    /// Whether two loads or stores of `func` may touch the same object.
    pub(super) fn may_alias(&self, func: Func, body: &Body, one: Inst, other: Inst) -> bool {
        let address = |inst: Inst| -> Value {
            *body.operands(inst).last().expect("a load or a store has an address")
        };
        self.facts.aliases().may_alias(func, address(one), address(other))
    }

    /// Whether the region that `call` runs may write what `access` touches, or read what it writes.
    pub(super) fn may_conflict(&self, func: Func, call: Inst, access: Inst) -> bool {
        let aliases = self.facts.aliases();
        let mut known = self.of_forks.borrow_mut();
        let fork = known.entry((func, call)).or_insert_with(|| self.of_fork(&aliases, func, call));
        fork.as_ref().is_none_or(|(body, region)| {
            aliases.may_conflict(*body, region, &aliases.footprint(func, access))
        })
    }

    fn of_fork(&self, aliases: &Aliases<'_>, func: Func, call: Inst) -> Option<Forked> {
        let Fork { body, .. } = Fork::of(self.module, func, call)?;
        if renames_captures(self.module, body) {
            return Some((body, Rc::new(aliases.footprint(func, call))));
        }
        let mut known = self.of_regions.borrow_mut();
        let region =
            known.entry(body).or_insert_with(|| self.of_region(aliases, body).map(Rc::new));
        Some((body, region.clone()?))
    }

    /// What a region touches, without the runtime's own memory. `None` if it has too many parts.
    fn of_region(&self, aliases: &Aliases<'_>, region: Func) -> Option<Footprint> {
        let mut parts = self.parts.borrow_mut();
        let mut footprint = Footprint::default();
        let mut seen: HashSet<Func> = HashSet::from([region]);
        let mut pending: Vec<Func> = vec![region];
        while let Some(func) = pending.pop() {
            let part = parts.entry(func).or_insert_with(|| Part::of(self.module, aliases, func));
            footprint.add(&part.own);
            for &callee in &part.callees {
                pending.extend(seen.insert(callee).then_some(callee));
                if seen.len() > MAX_PARTS {
                    return None;
                }
            }
        }
        Some(footprint)
    }
}

impl Part {
    fn of(module: &Module, aliases: &Aliases<'_>, func: Func) -> Self {
        let body = module.function(func).body().expect("only definitions are followed");
        let numbers: HashSet<Value> = thread_number_pointers(module, body);
        let mut part = Self { own: Footprint::default(), callees: BTreeSet::new() };
        for inst in body.insts() {
            let call = body.call(inst);
            match call.and_then(|call| Some((module.callee(&call)?, call.arguments))) {
                Some((callee, _)) if uses_own_slots_only(module, callee) => {}
                // Under `-g`, clang's body only passes its parameters on to the real one.
                Some((callee, [global, bound, ..]))
                    if numbers.contains(global)
                        && numbers.contains(bound)
                        && can_follow(module, callee) =>
                {
                    part.callees.insert(callee);
                }
                _ if body.inst(inst).opcode == Opcode::Load
                    && numbers.contains(&body.operands(inst)[0]) => {}
                _ => part.own.add(&aliases.footprint(func, inst)),
            }
        }
        part
    }
}

fn uses_own_slots_only(module: &Module, callee: Func) -> bool {
    let name = module.function_name(callee);
    module.function(callee).is_declaration()
        && OWN_SLOTS_ONLY.iter().any(|start| name.starts_with(start))
}

/// Inside a body, what a `noalias` or `byval` capture points to goes by another name.
fn renames_captures(module: &Module, body: Func) -> bool {
    let mut captures = module.function(body).parameters.iter().skip(RUNTIME_PARAMETERS);
    captures.any(|it| module.attrs(it.attrs).has(AttrFlags::NO_ALIAS | AttrFlags::BY_VAL))
}

/// Whether the instructions of `callee` show all that a call of it touches.
fn can_follow(module: &Module, callee: Func) -> bool {
    let function = module.function(callee);
    function.body().is_some()
        && module.exactness(function.global) == Exactness::Exact
        && !renames_captures(module, callee)
}

/// The runtime's parameters of a region's body, and their reloads from the slots in which a front
/// end keeps them.
fn thread_number_pointers(module: &Module, body: &Body) -> HashSet<Value> {
    let uses = Uses::of_pointers(module, body);
    let mut pointers: HashSet<Value> = HashSet::new();
    for parameter in (0..RUNTIME_PARAMETERS as u32).map(Value::Arg) {
        pointers.insert(parameter);
        for &(store, index) in uses.of_value(parameter) {
            if let (Opcode::Store, 0, &[_, Value::Inst(slot)]) =
                (body.inst(store).opcode, index, body.operands(store))
                && body.inst(slot).opcode == Opcode::Alloca
            {
                let others = || uses.of(slot).iter().filter(|&&other| other != (store, 1));
                if others().all(|other| body.inst(other.0).opcode == Opcode::Load) {
                    pointers.extend(others().map(|other| Value::Inst(other.0)));
                }
            }
        }
    }
    pointers
}
