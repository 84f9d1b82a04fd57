//! Works out what one instruction may do to the hidden variables, without looking into its callee.

use attributor_aa::Trust;
use attributor_aa::internals::{Beliefs, has_effectful_bundle, returns_twice};
use attributor_core::internals::VariableSet;
use attributor_core::{Scope, Touch};
use attributor_ir::{
    AttrFlags, Attrs, Body, Call, CastOp, Detail, FloatOp, Func, Inst, InstFlags, MemoryEffects,
    Module, Opcode, TypeData,
};

use super::descriptions::Descriptions;
use super::mod_ref::{InstModRef, ModRef};

/// Sorts instructions by what they do.
pub(crate) struct Classifier<'a> {
    module: &'a Module,
    descriptions: &'a Descriptions,
    beliefs: Beliefs,
    all: VariableSet,
    shared: VariableSet,
    restored: VariableSet,
    changed_by_signals: VariableSet,
    in_memory: VariableSet,
    read_by_floats: VariableSet,
    read_by_rounding: VariableSet,
    /// Whether the module spells any assumption that a plugin knows.
    has_assumptions: bool,
}

impl<'a> Classifier<'a> {
    pub(crate) fn new(module: &'a Module, descriptions: &'a Descriptions, trust: Trust) -> Self {
        let variables = &descriptions.variables;
        let is_spelled = |name: &str| module.find_symbol(name.as_bytes()).is_some();
        Self {
            has_assumptions: is_spelled("llvm.assume")
                || variables.assumptions().iter().any(|it| is_spelled(&it.name)),
            module,
            descriptions,
            beliefs: Beliefs::new(module, trust),
            all: variables.those(|_| true),
            shared: variables.those(|state| state.scope == Scope::Process),
            restored: variables.those(|state| state.restored_by_calls),
            changed_by_signals: variables.those(|state| state.changed_by_signals),
            in_memory: variables.those(|state| state.obeys_memory_attributes),
            read_by_floats: variables.those(|state| state.read_by_floating_point),
            read_by_rounding: variables
                .those(|state| state.read_by_floating_point || state.read_by_rounding),
        }
    }

    /// The instructions of `func` that matter, in order.
    pub(crate) fn classify(&self, func: Func, body: &Body) -> Vec<InstModRef> {
        let mut found: Vec<InstModRef> = Vec::new();
        for inst in body.insts().filter(|&inst| !body.inst(inst).is_debug()) {
            let local = match body.call(inst) {
                Some(call) => self.call(func, inst, &call),
                None => InstModRef { inst, bound: self.instruction(body, inst), callee: None },
            };
            if local.bound != ModRef::default() || local.callee.is_some() {
                found.push(local);
            }
        }
        found
    }

    #[inline]
    fn instruction(&self, body: &Body, inst: Inst) -> ModRef {
        use CastOp::{FpExt, FpToSi, FpToUi, FpTrunc, SiToFp, UiToFp};
        let data = body.inst(inst);
        let mut writes = match data.opcode {
            // Hardware faults and the personality's own filters run code that the CFG does not show.
            Opcode::CatchPad | Opcode::CleanupPad | Opcode::CatchRet => self.all,
            _ => VariableSet::EMPTY,
        };
        if data.flags.contains(InstFlags::VOLATILE) {
            writes |= self.shared | self.changed_by_signals;
        }
        if matches!(data.detail, Detail::Access(access) if access.ordering.is_some()) {
            writes |= self.shared;
        }
        let read_by_it: VariableSet = match data.opcode {
            Opcode::Float(FloatOp::FNeg) | Opcode::FCmp(_) | Opcode::Cast(FpExt) => {
                self.read_by_floats
            }
            Opcode::Float(_) | Opcode::Cast(FpToSi | FpToUi | FpTrunc | SiToFp | UiToFp) => {
                self.read_by_rounding
            }
            Opcode::AtomicRmw(_) if !matches!(self.module.ty(data.ty), TypeData::Integer(_)) => {
                self.read_by_rounding
            }
            _ => VariableSet::EMPTY,
        };
        let reads = writes | read_by_it;
        ModRef { reads, writes, ..ModRef::default() }
    }

    fn call(&self, caller: Func, inst: Inst, call: &Call<'_>) -> InstModRef {
        let mut bound = ModRef::default();
        let description = self.descriptions.of_call(self.module, caller, call);
        if returns_twice(self.module, call) || has_effectful_bundle(self.module, call) {
            let bound =
                ModRef { reads: self.all, writes: self.all, unwind_writes: self.all, ..bound };
            return InstModRef { inst, bound, callee: None };
        }
        let callee = self.beliefs.followed_callee(self.module, caller, call);
        let undescribed = description.map_or(self.all, |description| description.undescribed);
        if !undescribed.is_empty() {
            let (reads, writes) = self.allowed(call);
            // A body may show that it does not restore the state after all. So may a runtime's name
            // that is called with the wrong type.
            let is_mismatched = description.is_none() && self.names_declaration(call);
            let restored =
                if callee.is_some() || is_mismatched { VariableSet::EMPTY } else { self.restored };
            bound.reads = undescribed & reads;
            bound.writes = (undescribed & writes) - restored;
        }
        if let Some(description) = description {
            bound.accesses = description.accesses();
            bound.reads |= description.depends_on();
            bound.writes |= description.writes();
        }
        let flags = self.module.call_flags(call);
        // A barrier on a GPU is an intrinsic, and lets other threads through.
        if flags.contains(AttrFlags::CONVERGENT) && description.is_some_and(|d| !d.is_accessor()) {
            bound.reads |= self.shared;
            bound.writes |= self.shared;
        }
        if !flags.contains(AttrFlags::NO_UNWIND) {
            bound.unwind_writes = bound.writes;
        }
        InstModRef { inst, bound, callee }
    }

    fn names_declaration(&self, call: &Call<'_>) -> bool {
        let attributor_ir::Value::Const(callee) = call.callee else { return false };
        let func =
            self.module.addressed_global(callee).and_then(|global| self.module.as_function(global));
        let description = func.and_then(|func| self.descriptions.of(func));
        description
            .is_some_and(|description| !(description.clobbers | description.accesses()).is_empty())
    }

    /// What the attributes and assumptions of a call that no plugin describes let it read and write.
    fn allowed(&self, call: &Call<'_>) -> (VariableSet, VariableSet) {
        let declared = self
            .module
            .callee(call)
            .map_or(Attrs::NONE, |callee| self.module.function(callee).attrs);
        let memory = self.module.call_memory(call);
        let elsewhere = memory - MemoryEffects::ARGUMENT;
        let mut reads = self.all;
        let mut writes = self.all;
        if !elsewhere.intersects(MemoryEffects::WRITE) {
            writes = writes - self.in_memory;
        }
        if elsewhere.is_empty() {
            reads = reads - self.in_memory;
        }
        if self.has_assumptions {
            for attrs in [call.function_attrs, declared] {
                let untouched = self.assumed(attrs, Touch::No);
                reads = reads - untouched;
                writes = writes - untouched - self.assumed(attrs, Touch::Reads);
            }
        }
        if !memory.is_empty() && !self.module.call_flags(call).contains(AttrFlags::NO_SYNC) {
            reads |= self.shared;
            writes |= self.shared;
        }
        (reads, writes)
    }

    /// The variables for which an assumption among `attrs` promises `touch`.
    fn assumed(&self, attrs: Attrs, touch: Touch) -> VariableSet {
        let listed = self.module.string_attribute(attrs, "llvm.assume").unwrap_or_default();
        let holds = |name: &str| {
            listed.split(|&byte| byte == b',').any(|entry| entry == name.as_bytes())
                || self.module.string_attribute(attrs, name).is_some()
        };
        let mut variables = VariableSet::EMPTY;
        for assumption in self.descriptions.variables.assumptions() {
            if assumption.touch == touch && holds(&assumption.name) {
                variables |= assumption.variables;
            }
        }
        variables
    }
}
