//! What each instruction does with the pointers that it is given.
//!
//! This is the only classification of uses. The attributes read it too, and leave out dead code.

use attributor_core::internals::{Target, Transfers};
use attributor_core::{Program, Term};
use attributor_ir::{
    AttrFlags, Body, Call, CastOp, Func, Inst, InstData, InstFlags, Module, Opcode, Type, Value,
};

use super::choices::Choices;
use super::constants::ConstantOrigins;
use super::origin::{Object, Origin};
use super::origins::Origins;
use crate::semantics::{Allocator, Beliefs, MemoryIntrinsic, PointerUse, has_effectful_bundle};

/// One use of a pointer into an argument, an alloca, a heap object or a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Use {
    pub(crate) inst: Inst,
    pub(crate) origin: Origin,
    pub(crate) kind: UseKind,
    /// What may happen to the pointer here.
    pub(crate) effect: PointerUse,
    /// The same, before the body of a callee is looked at.
    pub(super) allowed: PointerUse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UseKind {
    /// A load that is neither volatile nor atomic.
    Load(Type),
    /// A store that is neither volatile nor atomic.
    Store(Type),
    /// The start or the end of a lifetime, either of which discards the contents.
    Lifetime,
    /// The library's function that frees a heap object of this function.
    Free,
    /// The call argument `index`. `receiver` is the parameter whose uses bound the effect.
    Argument {
        index: u32,
        receiver: Option<(Func, u32)>,
    },
    Other,
}

/// Finds the uses in one function.
pub(super) struct Classifier<'a> {
    pub(super) program: &'a Program<'a>,
    pub(super) transfers: &'a dyn Transfers,
    pub(super) beliefs: &'a Beliefs,
    pub(super) constants: &'a ConstantOrigins,
    pub(super) origins: &'a Origins,
    pub(super) choices: &'a Choices,
    pub(super) func: Func,
}

impl Classifier<'_> {
    /// Appends the uses in the order of the instructions. A callee's body does not count yet.
    pub(super) fn collect(&self, uses: &mut Vec<Use>) {
        let module: &Module = self.program.module();
        let Some(body) = module.function(self.func).body() else { return };
        let parameters = &module.function(self.func).parameters;
        let has_choices: bool = !self.choices.is_empty();
        for inst in body.insts() {
            for (position, &operand) in body.operands(inst).iter().enumerate() {
                let may_be_named: bool = match operand {
                    // A choice among heap objects has no name of its own.
                    Value::Inst(_)
                        if has_choices && let Some(places) = self.choices.places(body, operand) =>
                    {
                        places
                            .iter()
                            .for_each(|&place| self.add(body, inst, position, place, uses));
                        continue;
                    }
                    Value::Inst(used) => !self.origins.is_anonymous(used),
                    Value::Arg(index) => module.is_pointer(parameters[index as usize].ty),
                    Value::Const(constant) => self.constants.is_named(constant),
                    _ => false,
                };
                if may_be_named {
                    self.add(body, inst, position, operand, uses);
                }
            }
        }
    }

    /// Appends the use of `pointer` by the operand of `inst` at `position`, if it matters.
    fn add(&self, body: &Body, inst: Inst, position: usize, pointer: Value, uses: &mut Vec<Use>) {
        let module: &Module = self.program.module();
        let origin: Origin = self.origins.of(self.constants, pointer);
        let is_named: bool = origin.object.is_some() || origin.arguments != 0;
        if is_named && module.is_pointer(module.value_type(self.func, pointer)) {
            let (kind, effect) = self.classify(body, inst, position, origin);
            if !effect.is_empty() || matches!(kind, UseKind::Argument { .. }) {
                uses.push(Use { inst, origin, kind, effect, allowed: effect });
            }
        }
    }

    /// What `inst` does with its operand at `position`, a pointer of this `origin`.
    #[inline]
    fn classify(
        &self,
        body: &Body,
        inst: Inst,
        position: usize,
        origin: Origin,
    ) -> (UseKind, PointerUse) {
        let module: &Module = self.program.module();
        let data: &InstData = body.inst(inst);
        let operands: &[Value] = body.operands(inst);
        let effect: PointerUse = match (data.opcode, position) {
            (Opcode::Load, _) if data.is_simple_access() => {
                return (UseKind::Load(data.ty), PointerUse::READ);
            }
            (Opcode::Store, 1) if data.is_simple_access() => {
                let stored: Type = module.value_type(self.func, operands[0]);
                return (UseKind::Store(stored), PointerUse::WRITE);
            }
            (Opcode::Store, 0) => match self.origins.spilled_in(operands[1]) {
                Some(spilled) => flow_into(origin, spilled),
                None => PointerUse::all(),
            },
            // LangRef, "Volatile Memory Accesses": the address is observed.
            (Opcode::Load | Opcode::Store | Opcode::AtomicRmw(_) | Opcode::CmpXchg, _)
                if data.flags.contains(InstFlags::VOLATILE) =>
            {
                PointerUse::all()
            }
            (Opcode::Load, _) => PointerUse::READ | PointerUse::SPECIAL_ACCESS,
            (Opcode::Store, _) => PointerUse::WRITE | PointerUse::SPECIAL_ACCESS,
            (Opcode::AtomicRmw(_) | Opcode::CmpXchg | Opcode::VaArg, 0) => {
                PointerUse::ACCESS | PointerUse::SPECIAL_ACCESS
            }
            _ if self.choices.places(body, Value::Inst(inst)).is_some() => PointerUse::empty(),
            (
                Opcode::GetElementPtr
                | Opcode::Phi
                | Opcode::Select
                | Opcode::Cast(CastOp::BitCast | CastOp::AddrSpaceCast),
                _,
            ) if module.is_pointer(data.ty) => {
                flow_into(origin, self.origins.of(self.constants, Value::Inst(inst)))
            }
            (Opcode::ICmp(_), _) => PointerUse::COMPARE,
            (Opcode::Ret, _) => PointerUse::RETURN,
            _ => match body.call(inst) {
                Some(call) if position == 0 && self.frees(body, &call, origin) => {
                    return (UseKind::Free, PointerUse::WRITE | PointerUse::FREE);
                }
                Some(call) if position < call.arguments.len() => {
                    return self.argument(inst, &call, position);
                }
                // This covers the operands of bundles, and the callee, which could name its address.
                _ => PointerUse::all(),
            },
        };
        (UseKind::Other, effect)
    }

    /// Whether `call` frees the heap object of `origin`.
    fn frees(&self, body: &Body, call: &Call<'_>, origin: Origin) -> bool {
        let module: &Module = self.program.module();
        let Some(Object::Heap(allocation)) = origin.object else { return false };
        let allocator =
            body.call(allocation).and_then(|it| Allocator::of_library(module, self.func, &it));
        allocator.is_some_and(|allocator| allocator.is_freed_by(module, self.func, call))
    }

    fn argument(&self, inst: Inst, call: &Call<'_>, index: usize) -> (UseKind, PointerUse) {
        let module: &Module = self.program.module();
        let without_receiver = UseKind::Argument { index: index as u32, receiver: None };
        match MemoryIntrinsic::of(module, call) {
            Some(MemoryIntrinsic::Lifetime) => return (UseKind::Lifetime, PointerUse::WRITE),
            Some(_) if index == 0 => return (without_receiver, PointerUse::WRITE),
            Some(_) => return (without_receiver, PointerUse::READ),
            None => {}
        }
        let flags: AttrFlags = module.argument_flags(call, index);
        if let Some(effect) = PointerUse::of_special_argument(flags) {
            return (without_receiver, effect);
        }
        if has_effectful_bundle(module, call) {
            return (without_receiver, PointerUse::all());
        }
        if let Some(effect) = self.described(inst, index as u32) {
            return (without_receiver, effect);
        }
        let receiver: Option<(Func, u32)> = self.receiver(inst, call, index);
        let allowed = PointerUse::of_argument(module, call, flags).within(module.call_memory(call));
        (UseKind::Argument { index: index as u32, receiver }, allowed)
    }

    /// What the simplifier says about the argument.
    fn described(&self, inst: Inst, index: u32) -> Option<PointerUse> {
        let mut effect = PointerUse::empty();
        for assignment in &self.transfers.transfer(self.func, inst)?.assignments {
            if assignment.target == Target::Pointee(index) {
                // A getter that may fail leaves the old contents, which counts as reading them.
                effect |= PointerUse::ACCESS;
            }
            if assignment.term.mentions(&Term::Pointee(index)) {
                effect |= PointerUse::READ;
            }
            if assignment.term.mentions(&Term::Argument(index)) {
                return None;
            }
        }
        if effect.is_empty() { None } else { Some(effect) }
    }

    /// The parameter that gets the argument, if nothing else does and its body can be believed.
    fn receiver(&self, inst: Inst, call: &Call<'_>, index: usize) -> Option<(Func, u32)> {
        let module: &Module = self.program.module();
        if let Some(callee) = self.beliefs.followed_callee(module, self.func, call) {
            return (index < module.function(callee).parameters.len())
                .then_some((callee, index as u32));
        }
        if !self.program.broker(module.callee(call)?)?.waits {
            return None;
        }
        let graph = self.program.call_graph();
        let site = *graph.calls_at(self.func, inst).iter().find(|site| site.is_callback())?;
        let parameters = &module.function(site.callee).parameters;
        let mut receivers = graph.receivers(module, site, index);
        let (Some(only), None) = (receivers.next(), receivers.next()) else { return None };
        let is_plain = !module.attrs(parameters[only].attrs).has(AttrFlags::PASSED_BY_COPY);
        (is_plain && self.beliefs.believes(site.callee)).then_some((site.callee, only as u32))
    }
}

/// The use of a pointer of origin `old` that becomes part of one of origin `new`. That carries the
/// origin on, but an object that it cannot name is out of sight.
fn flow_into(old: Origin, new: Origin) -> PointerUse {
    match old.object {
        Some(Object::Alloca(_) | Object::Heap(_) | Object::Global(_))
            if new.object != old.object =>
        {
            PointerUse::all()
        }
        _ => PointerUse::empty(),
    }
}
