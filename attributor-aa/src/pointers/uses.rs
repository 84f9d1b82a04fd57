//! What each instruction does with the pointers that it is given.

use attributor_core::internals::{Target, Transfers};
use attributor_core::{Program, Term};
use attributor_ir::{
    AttrFlags, Call, CastOp, Func, Inst, MemoryEffects, Module, Opcode, Type, Value,
};

use super::{ConstantOrigins, Object, Origin, Origins, PointerUse};
use crate::semantics::{MemoryIntrinsic, Trust, has_effectful_bundle, pointer_promises};

/// One use of a pointer into an argument, an alloca or a global.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub(crate) inst: Inst,
    pub(crate) origin: Origin,
    pub(crate) kind: UseKind,
    /// What may happen to the pointer here.
    pub(crate) effect: PointerUse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UseKind {
    /// A load that is neither volatile nor atomic.
    Load(Type),
    /// A store that is neither volatile nor atomic.
    Store(Type),
    /// The start or the end of a lifetime, either of which discards the contents.
    Lifetime,
    /// The call argument `index`. `receiver` is the parameter whose uses bound the effect.
    Argument {
        index: u32,
        receiver: Option<(Func, u32)>,
    },
    Other,
}

struct Collector<'a> {
    program: &'a Program<'a>,
    transfers: &'a dyn Transfers,
    trust: Trust,
    func: Func,
}

pub(super) fn collect(
    program: &Program<'_>,
    transfers: &dyn Transfers,
    trust: Trust,
    constants: &ConstantOrigins,
    origins: &Origins,
    func: Func,
    uses: &mut Vec<Use>,
) {
    let (module, Some((body, _))) = (program.module(), program.body(func)) else { return };
    let collector = Collector { program, transfers, trust, func };
    for inst in body.insts() {
        let (data, operands) = (body.inst(inst), body.operands(inst));
        for (position, &operand) in operands.iter().enumerate() {
            if origins.is_anonymous(operand) {
                continue;
            }
            let origin = origins.of(constants, operand);
            if (origin.object.is_none() && origin.arguments == 0)
                || !module.is_pointer(module.value_type(func, operand))
            {
                continue;
            }
            let other = |effect: PointerUse| (UseKind::Other, effect);
            // The new pointer carries the origin on. An object that it cannot name is out of sight.
            let flows_into = |new: Origin| match origin.object {
                Some(Object::Alloca(_) | Object::Global(_)) if new.object != origin.object => {
                    other(PointerUse::all())
                }
                _ => other(PointerUse::empty()),
            };
            let (kind, effect) = match (data.opcode, position) {
                (Opcode::Load, _) if data.is_simple_access() => {
                    (UseKind::Load(data.ty), PointerUse::READ)
                }
                (Opcode::Store, 1) if data.is_simple_access() => {
                    (UseKind::Store(module.value_type(func, operands[0])), PointerUse::WRITE)
                }
                (Opcode::Store, 0) => {
                    origins.spilled_in(operands[1]).map_or(other(PointerUse::all()), flows_into)
                }
                (Opcode::Load | Opcode::Store | Opcode::AtomicRmw(_) | Opcode::CmpXchg, _)
                    if data.flags.contains(attributor_ir::InstFlags::VOLATILE) =>
                {
                    other(PointerUse::all())
                }
                (Opcode::Load, _) => other(PointerUse::READ | PointerUse::ATOMIC),
                (Opcode::Store, _) => other(PointerUse::WRITE | PointerUse::ATOMIC),
                (Opcode::AtomicRmw(_) | Opcode::CmpXchg, 0) => {
                    other(PointerUse::READ | PointerUse::WRITE | PointerUse::ATOMIC)
                }
                (
                    Opcode::GetElementPtr
                    | Opcode::Phi
                    | Opcode::Select
                    | Opcode::Cast(CastOp::BitCast | CastOp::AddrSpaceCast),
                    _,
                ) if module.is_pointer(data.ty) => {
                    flows_into(origins.of(constants, Value::Inst(inst)))
                }
                (Opcode::ICmp(_), _) => other(PointerUse::COMPARE),
                (Opcode::Ret, _) => other(PointerUse::RETURN),
                _ => match body.call(inst) {
                    Some(call) if position < call.arguments.len() => {
                        collector.argument(inst, &call, position)
                    }
                    _ => other(PointerUse::all()),
                },
            };
            if !effect.is_empty() {
                uses.push(Use { inst, origin, kind, effect });
            }
        }
    }
}

impl Collector<'_> {
    fn argument(&self, inst: Inst, call: &Call<'_>, index: usize) -> (UseKind, PointerUse) {
        let module = self.program.module();
        let flags = module.argument_flags(call, index);
        let (receiver, effect) = match MemoryIntrinsic::of(module, call) {
            Some(MemoryIntrinsic::Lifetime) => return (UseKind::Lifetime, PointerUse::WRITE),
            Some(_) if index == 0 => (None, PointerUse::WRITE),
            Some(_) => (None, PointerUse::READ),
            None if flags.contains(AttrFlags::BY_VAL) => (None, PointerUse::READ),
            None if flags.intersects(AttrFlags::PASSED_BY_COPY | AttrFlags::SWIFT_ERROR)
                || has_effectful_bundle(module, call) =>
            {
                (None, PointerUse::all())
            }
            None => match self.described(inst, index as u32) {
                Some(effect) => (None, effect),
                None => (self.receiver(inst, call, index), declared(module, call, flags)),
            },
        };
        (UseKind::Argument { index: index as u32, receiver }, effect)
    }

    /// What the simplifier says about the argument.
    fn described(&self, inst: Inst, index: u32) -> Option<PointerUse> {
        let mut effect = PointerUse::empty();
        for assignment in &self.transfers.transfer(self.func, inst)?.assignments {
            if assignment.target == Target::Pointee(index) {
                // A getter that may fail leaves the old contents, which counts as reading them.
                effect |= PointerUse::READ | PointerUse::WRITE;
            }
            if assignment.term.mentions(&Term::Pointee(index)) {
                effect |= PointerUse::READ;
            }
            if assignment.term.mentions(&Term::Argument(index)) {
                return None;
            }
        }
        (!effect.is_empty()).then_some(effect)
    }

    /// The parameter that gets the argument, if nothing else does and its body can be believed.
    fn receiver(&self, inst: Inst, call: &Call<'_>, index: usize) -> Option<(Func, u32)> {
        let (module, graph) = (self.program.module(), self.program.call_graph());
        if let Some(callee) = self.trust.followed_callee(module, self.func, call) {
            return (index < module.function(callee).parameters.len())
                .then_some((callee, index as u32));
        }
        self.program.broker(module.callee(call)?).filter(|broker| broker.waits)?;
        let site = *graph.calls_at(self.func, inst).iter().find(|site| site.is_callback())?;
        let parameters = &module.function(site.callee).parameters;
        let mut receivers =
            (0..parameters.len()).filter(|&p| graph.argument(module, site, p) == Some(index));
        let only = receivers.next().filter(|_| receivers.next().is_none())?;
        let is_plain = !module.attrs(parameters[only].attrs).has(AttrFlags::PASSED_BY_COPY);
        (is_plain && self.trust.believes(module, site.callee)).then_some((site.callee, only as u32))
    }
}

/// What the attributes of a call allow it to do with an argument that has the attributes `flags`.
fn declared(module: &Module, call: &Call<'_>, flags: AttrFlags) -> PointerUse {
    let memory = module.call_memory(call);
    let flags = pointer_promises(module, call, flags);
    let mut effect = PointerUse::all();
    if flags.contains(AttrFlags::NO_CAPTURE) {
        // Whatever the callee does with it, atomically or not, is over when the call returns.
        effect = PointerUse::READ | PointerUse::WRITE;
    }
    if flags.intersects(AttrFlags::READ_ONLY | AttrFlags::READ_NONE)
        || !memory.contains(MemoryEffects::WRITE_ARGUMENT)
    {
        effect -= PointerUse::WRITE;
    }
    if flags.intersects(AttrFlags::WRITE_ONLY | AttrFlags::READ_NONE)
        || !memory.contains(MemoryEffects::READ_ARGUMENT)
    {
        effect -= PointerUse::READ;
    }
    effect
}
