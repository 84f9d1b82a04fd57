//! Whether a step of serial code and a region, or two such steps, may meet in memory.

use std::cell::RefCell;

use attributor_aa::{Aliases, Footprint};
use attributor_core::Facts;
use attributor_ir::{AttrFlags, Body, Func, Inst, Module, Opcode, Value};
use hashbrown::HashMap;

use crate::regions::forks::{Fork, RUNTIME_PARAMETERS};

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
    of_bodies: RefCell<HashMap<Func, Footprint>>,
}

impl<'a> Memory<'a> {
    pub(super) fn new(facts: &'a Facts<'_>) -> Self {
        Self { module: facts.module(), facts, of_bodies: RefCell::default() }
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
        let Some(Fork { body, .. }) = Fork::of(self.module, func, call) else { return true };
        let aliases = self.facts.aliases();
        let touched: Footprint = aliases.footprint(func, access);
        // Inside the body, what a `noalias` capture points to goes by another name.
        let captures = &self.module.function(body).parameters[RUNTIME_PARAMETERS..];
        if captures.iter().any(|it| self.module.attrs(it.attrs).has(AttrFlags::NO_ALIAS)) {
            return aliases.may_conflict(body, &aliases.footprint(func, call), &touched);
        }
        let mut known = self.of_bodies.borrow_mut();
        let region = known.entry(body).or_insert_with(|| self.of_body(&aliases, body));
        aliases.may_conflict(body, region, &touched)
    }

    fn of_body(&self, aliases: &Aliases<'_>, func: Func) -> Footprint {
        let module = self.module;
        let body = module.function(func).body().expect("a fork's body is defined");
        let is_harmless = |callee: Func| {
            let name = module.function_name(callee);
            module.function(callee).is_declaration()
                && OWN_SLOTS_ONLY.iter().any(|start| name.starts_with(start))
        };
        let mut footprint = Footprint::default();
        for inst in body.insts() {
            let loads_thread_number = body.inst(inst).opcode == Opcode::Load
                && matches!(body.operands(inst), &[Value::Arg(it)] if (it as usize) < RUNTIME_PARAMETERS);
            let callee = body.call(inst).and_then(|call| module.callee(&call));
            if !loads_thread_number && !callee.is_some_and(is_harmless) {
                footprint.add(&aliases.footprint(func, inst));
            }
        }
        footprint
    }
}
