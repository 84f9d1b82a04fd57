//! Chooses the setters of a loop that can wait until their state is read.
//!
//! A setter that waits is *pending*. It is dropped if a later one overwrites it first, as a guard's
//! restore is by the next guard, or if it is the very call that was made last.

use attributor_core::internals::{Variable, VariableSet};
use attributor_core::{Destination, KeyPart, Term, Write};
use attributor_ir::{Block, Func, Inst, MemoryEffects, Opcode, Value};

use super::super::expressions::Expressions;
use super::super::getters::is_pinned;
use super::super::keys::{Identity, Relation, keeps_or_ignores_old};
use super::super::paths::{Verdict, search};
use super::MAX_REWRITES;
use super::nest::Nest;
use crate::allowance::Allowance;
use crate::engine::{Description, Step};

/// The most functions among the setters of one deferral.
const MAX_CALLEES: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Setter<'n> {
    pub(super) inst: Inst,
    pub(super) callee: Func,
    pub(super) description: &'n Description,
    /// Whether it leaves nothing of what an earlier one has set.
    pub(super) overwrites: bool,
    /// Whether it is never pending, and so is only skipped if it repeats the last call.
    pub(super) is_eager: bool,
}

/// The setters in one scope that set the same variables, with the same key.
pub(super) struct Deferral<'n> {
    pub(super) nest: &'n Nest<'n>,
    pub(super) scope: Block,
    pub(super) variables: VariableSet,
    key: Vec<Identity>,
    /// In order.
    pub(super) setters: Vec<Setter<'n>>,
    /// The getters that just return one of the variables.
    pub(super) getters: Vec<(Inst, Variable)>,
}

/// Where a setter may still be pending.
#[derive(Default)]
pub(super) struct Pending {
    /// The instructions that need the state to be up to date. A getter does only if it must run.
    pub(super) readers: Vec<Inst>,
    /// The blocks outside the scope.
    pub(super) exits: Vec<Block>,
    is_ever_overwritten: bool,
}

impl<'n> Deferral<'n> {
    pub(super) fn find(nest: &'n Nest<'n>) -> Vec<Self> {
        let mut found: Vec<Self> = Vec::new();
        for step in nest.steps() {
            let Some(new) = Self::of_setter(nest, step) else { continue };
            let is_alike = |it: &&mut Self| {
                (it.scope, it.variables) == (new.scope, new.variables)
                    && Relation::of(&it.key, &new.key) == Relation::Same
            };
            let has_room: bool = found.len() < MAX_REWRITES;
            match found.iter_mut().find(is_alike) {
                Some(known) => known.setters.extend(new.setters),
                None if has_room => found.push(new),
                None => {}
            }
        }
        for deferral in &mut found {
            deferral.getters =
                nest.steps_in(deferral.scope).filter_map(|it| deferral.as_getter(it)).collect();
            for index in 0..deferral.setters.len() {
                deferral.setters[index].is_eager =
                    deferral.must_stay_in_place(deferral.setters[index].inst);
            }
        }
        found.retain(|it| it.templates().len() <= MAX_CALLEES && it.gains());
        found
    }

    fn of_setter(nest: &'n Nest<'n>, step: &'n Step) -> Option<Self> {
        let (inst, description) = (step.inst, step.description()?);
        let (_, first) = description.setters.first()?;
        let (scope, call) = (nest.scope_of(inst)?, nest.body.call(inst)?);
        let key: Vec<Identity> = nest.keys.of_call(step, &first.keys)?;
        let is_fixed = |part: &Identity| match *part {
            Identity::Class(node) => nest.is_invariant(node, scope),
            Identity::Loaded(..) => false,
            _ => true,
        };
        let is_scalar = |&value: &Value| {
            let ty = nest.module.value_type(nest.facts.func(), value);
            nest.module.is_pointer(ty) || nest.module.integer_width(ty).is_some()
        };
        let can_wait: bool = nest.findings.accessor(&nest.facts, step).is_some()
            && (description.sets() - nest.dynamic).is_empty()
            && description.depends_on().is_empty()
            && description.advances.is_empty()
            && description
                .setters
                .iter()
                .all(|(_, write)| write.keys == first.keys && rests_on_arguments(write))
            && nest.body.inst(inst).opcode == Opcode::Call
            && !nest.facts.is_used(Value::Inst(inst))
            && !is_pinned(nest.module, &call)
            && call.arguments.iter().all(is_scalar)
            && key.iter().all(is_fixed);
        let expressions = Expressions { facts: &nest.facts, classes: nest.classes };
        let overwrites: bool =
            description.setters.iter().all(|(variable, write)| match key.is_empty() {
                true => expressions.overwrites(inst, *variable, &write.value),
                false => !write.value.mentions(&Term::Current),
            });
        let setters = vec![Setter {
            inst,
            callee: nest.module.callee(&call)?,
            description,
            overwrites,
            is_eager: false,
        }];
        can_wait.then(|| Self {
            nest,
            scope,
            variables: description.sets(),
            key,
            setters,
            getters: Vec::new(),
        })
    }

    fn as_getter(&self, step: &Step) -> Option<(Inst, Variable)> {
        let (nest, description) = (self.nest, step.description()?);
        let [(variable, read)] = &description.getters[..] else { return None };
        let is_plain: bool = self.variables.contains(*variable)
            && description.setters.is_empty()
            && (read.destination, &read.value) == (Destination::Result, &Term::Current)
            && nest.body.inst(step.inst).ty
                == nest.findings.tracker.descriptions.variables.ty(*variable)
            && nest.findings.accessor(&nest.facts, step).is_some_and(|it| !it.may_start)
            && !is_pinned(nest.module, &nest.body.call(step.inst)?)
            && self.relation(step, &read.keys) == Relation::Same;
        is_plain.then_some((step.inst, *variable))
    }

    fn relation(&self, step: &Step, keys: &[KeyPart]) -> Relation {
        self.nest.keys.relation(step, keys, &self.key)
    }

    /// The first setter of each function.
    pub(super) fn templates(&self) -> Vec<Setter<'n>> {
        let mut templates: Vec<Setter<'n>> = self.setters.clone();
        templates.sort_by_key(|it| it.callee);
        templates.dedup_by_key(|it| it.callee);
        templates
    }

    fn setter_at(&self, inst: Inst) -> Option<&Setter<'n>> {
        self.setters
            .binary_search_by_key(&inst, |it| it.inst)
            .ok()
            .map(|index| &self.setters[index])
    }

    pub(super) fn is_getter(&self, inst: Inst) -> bool {
        self.getters.binary_search_by_key(&inst, |it| it.0).is_ok()
    }

    /// Whether `step` does nothing but get or set other entries, or other state.
    fn is_elsewhere(&self, step: &Step) -> bool {
        let Some(description) = step.description() else { return false };
        let reads = description.getters.iter().map(|(variable, it)| (variable, &it.keys));
        let mut accesses =
            reads.chain(description.setters.iter().map(|(variable, it)| (variable, &it.keys)));
        self.nest.findings.accessor(&self.nest.facts, step).is_some()
            && (step.touches_besides() & self.variables).is_empty()
            && accesses.all(|(&variable, keys)| {
                !self.variables.contains(variable)
                    || self.relation(step, keys) == Relation::Different
            })
    }

    /// Whether `step` is none of the setters and getters, and may change the state.
    pub(super) fn is_other_writer(&self, step: &Step) -> bool {
        !((step.mod_ref.writes | step.mod_ref.unwind_writes) & self.variables).is_empty()
            && self.setter_at(step.inst).is_none()
            && !self.is_getter(step.inst)
            && !self.is_elsewhere(step)
    }

    /// A handler may read anything.
    fn may_read(&self, inst: Inst) -> bool {
        let (nest, opcode) = (self.nest, self.nest.body.inst(inst).opcode);
        let step: Option<&Step> = nest.step_at(inst);
        opcode == Opcode::Invoke
            || !step.is_some_and(|it| self.is_elsewhere(it))
                && (step.is_some_and(|it| !(it.mod_ref.touches() & self.variables).is_empty())
                    || opcode.is_call()
                        && (nest.facts.call_may_unwind(inst) || !nest.facts.call_may_return(inst)))
    }

    /// LLVM moves a floating-point operation as far up as its operands allow, and often only their loads
    /// keep it behind a setter. So a setter that such operations depend on may not pass those loads.
    fn must_stay_in_place(&self, setter: Inst) -> bool {
        let (nest, module) = (self.nest, self.nest.module);
        let variables = &nest.findings.tracker.descriptions.variables;
        if (variables.those(|it| it.read_by_floating_point || it.read_by_rounding) & self.variables)
            .is_empty()
        {
            return false;
        }
        let is_anchored = |inst: Inst| {
            nest.body.call(inst).is_some_and(|call| {
                module.callee(&call).is_some_and(|it| {
                    module.function(it).is_declaration() && module.intrinsic(it).is_none()
                }) && module.call_memory(&call) == MemoryEffects::all()
            })
        };
        let judge = |inst: Inst| match self.setter_at(inst) {
            Some(_) => Verdict::Stop,
            None if self.is_getter(inst) || !self.may_read(inst) => Verdict::Pass,
            None if is_anchored(inst) => Verdict::Stop,
            None => Verdict::Found,
        };
        let mut loads: Vec<Inst> = Vec::new();
        let note_load = |inst: Inst| {
            loads.extend(nest.may_load_operand(inst).then_some(inst));
            judge(inst)
        };
        if search(
            nest.facts,
            &nest.allowance,
            &[setter],
            |it| nest.contains(self.scope, it),
            note_load,
        ) != Some(false)
        {
            return true;
        }
        // An operation after the loop may use what was loaded in it.
        let is_outside = |inst: Inst| match nest.contains(self.scope, nest.body.inst(inst).block) {
            true => judge(inst),
            false => Verdict::Found,
        };
        search(nest.facts, &nest.allowance, &loads, |_| true, is_outside) != Some(false)
    }

    /// `None` if the scope is too large to search.
    pub(super) fn pending(&self) -> Option<Pending> {
        let mut pending = Pending::default();
        let starts: Vec<Inst> =
            self.setters.iter().filter(|it| !it.is_eager).map(|it| it.inst).collect();
        let may_enter = |block: Block| {
            let is_inside: bool = self.nest.contains(self.scope, block);
            pending.exits.extend(Some(block).filter(|_| !is_inside));
            is_inside
        };
        let judge = |inst: Inst| match self.setter_at(inst) {
            Some(setter) if setter.overwrites => {
                pending.is_ever_overwritten = true;
                Verdict::Stop
            }
            None if self.is_getter(inst) && self.nest.body.inst(inst).opcode == Opcode::Call => {
                pending.readers.push(inst);
                Verdict::Pass
            }
            None if !self.may_read(inst) => Verdict::Pass,
            _ => {
                pending.readers.push(inst);
                Verdict::Stop
            }
        };
        search(self.nest.facts, &Allowance::unlimited(), &starts, may_enter, judge)?;
        pending.readers.sort_unstable();
        pending.readers.dedup();
        Some(pending)
    }

    fn gains(&self) -> bool {
        let nest: &Nest<'_> = self.nest;
        let repeats = |setter: &Setter<'_>| {
            let is_barrier =
                |step: &Step| self.is_other_writer(step) || self.setter_at(step.inst).is_some();
            nest.body.operands(setter.inst).iter().all(|&it| nest.may_repeat(it, setter.inst))
                && nest.comes_round(setter.inst, self.scope, is_barrier)
        };
        self.pending().is_some_and(|it| {
            it.is_ever_overwritten || self.setters.iter().take(MAX_REWRITES).any(repeats)
        })
    }
}

/// Whether the values of its arguments and the old state decide all that `write` does.
fn rests_on_arguments(write: &Write) -> bool {
    let is_plain = |term: &Term| {
        matches!(term, Term::Current | Term::Constant(_) | Term::Argument(_))
            || !term.operands().is_empty()
    };
    write.value.walk().chain(write.removable.walk()).all(is_plain)
        && keeps_or_ignores_old(&write.value)
        && !write.removable.mentions(&Term::Current)
        && !write.keys.iter().any(|key| matches!(key, KeyPart::Pointee(..)))
}
