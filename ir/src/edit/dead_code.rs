//! Decides which instructions of a draft stay, by marking from those with effects.
//!
//! A write to an alloca is not such a root: it is marked when the alloca is. So an alloca stays only
//! if something live reads it or lets it escape. Debug information marks nothing.

use hashbrown::HashMap;

use super::draft::{Draft, Fate};
use crate::{
    AttrFlags, Body, Call, CastOp, ConstKind, DebugKind, Detail, Inst, InstData, IntrinsicKind,
    MemoryEffects, MetadataRef, Opcode, Span, Value, Wrapped, WrappedValues,
};

/// Why an instruction must stay even if its result is unused.
enum Effect {
    None,
    /// It only writes through this pointer, or marks its lifetime.
    Writes(Value),
    Other,
}

/// The outcome of marking.
pub(super) struct Liveness {
    /// For each instruction, whether it stays.
    pub(super) is_live: Vec<bool>,
    /// The writes to allocas, each with its alloca.
    writes: Vec<(u32, Inst)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    /// Not live so far, and the sweep has yet to come to it.
    Ahead,
    /// Not live so far, and the sweep will not come to it.
    Behind,
    Live,
}

struct Marks {
    states: Vec<Mark>,
    /// Those that were marked behind the sweep, and whose operands are not marked yet.
    pending: Vec<Inst>,
}

impl Marks {
    fn new(count: usize) -> Self {
        Self { states: vec![Mark::Behind; count], pending: Vec::new() }
    }

    #[inline]
    fn add(&mut self, inst: Inst) {
        if std::mem::replace(&mut self.states[inst.index()], Mark::Live) == Mark::Behind {
            self.pending.push(inst);
        }
    }

    #[inline]
    fn add_operands(&mut self, body: &Body, inst: Inst) {
        for &operand in body.operands(inst) {
            if let Value::Inst(used) = operand {
                self.add(used);
            }
        }
    }
}

impl Draft<'_> {
    /// Finds what stays. Without `removes_dead_code`, that is all that the patch does not give up.
    pub(super) fn mark(&self, removes_dead_code: bool) -> Liveness {
        let body = &*self.body;
        let is_wrapper = self.module.only_forwards(self.func, self.original);
        let mut marks = Marks::new(body.inst_count());
        let mut allocas: Vec<Option<Inst>> = vec![None; body.inst_count()];
        let alloca_of = |allocas: &[Option<Inst>], pointer: Option<&Value>| match pointer {
            Some(Value::Inst(inst)) => allocas[inst.index()],
            _ => None,
        };
        let mut writes: Vec<(u32, Inst)> = Vec::new();
        for &inst in &self.layout {
            let data = body.inst(inst);
            allocas[inst.index()] = match data.opcode {
                Opcode::Alloca => Some(inst),
                Opcode::GetElementPtr | Opcode::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => {
                    alloca_of(&allocas, body.operands(inst).first())
                }
                _ => None,
            };
            let effect = match self.fates[inst.index()] {
                Fate::Deleted => continue,
                _ if data.is_debug() => Effect::Other,
                _ if is_wrapper && inst.index() == 0 => Effect::Other,
                Fate::Discarded => Effect::None,
                Fate::Unstated if removes_dead_code => self.effect(inst, data),
                Fate::Unstated => Effect::Other,
            };
            marks.states[inst.index()] = match effect {
                Effect::None => Mark::Ahead,
                Effect::Writes(pointer)
                    if let Some(alloca) = alloca_of(&allocas, Some(&pointer)) =>
                {
                    writes.push((alloca.0, inst));
                    Mark::Ahead
                }
                Effect::Writes(_) | Effect::Other => Mark::Live,
            };
        }

        // Operands mostly come before their users, so one sweep backwards marks nearly everything.
        for &inst in self.layout.iter().rev() {
            match marks.states[inst.index()] {
                Mark::Live if self.fates[inst.index()] != Fate::Deleted => {
                    marks.add_operands(body, inst)
                }
                _ => marks.states[inst.index()] = Mark::Behind,
            }
        }
        let mut waiting: Vec<(u32, Inst)> = writes.clone();
        waiting.retain(|&(alloca, write)| {
            let is_live: bool = marks.states[alloca as usize] == Mark::Live
                && self.fates[alloca as usize] != Fate::Deleted;
            if is_live {
                marks.add(write);
            }
            !is_live
        });
        waiting.sort_unstable();
        while let Some(inst) = marks.pending.pop() {
            if self.fates[inst.index()] == Fate::Deleted {
                marks.states[inst.index()] = Mark::Behind;
                continue;
            }
            marks.add_operands(body, inst);
            if body.inst(inst).opcode == Opcode::Alloca {
                let own = &waiting[waiting.partition_point(|it| it.0 < inst.0)..];
                own.iter().take_while(|it| it.0 == inst.0).for_each(|it| marks.add(it.1));
            }
        }
        Liveness { is_live: marks.states.iter().map(|&it| it == Mark::Live).collect(), writes }
    }

    fn effect(&self, inst: Inst, data: &InstData) -> Effect {
        match data.opcode {
            Opcode::Alloca => Effect::None,
            Opcode::Load if data.is_simple_access() => Effect::None,
            Opcode::Store if data.is_simple_access() => Effect::Writes(self.body.operands(inst)[1]),
            Opcode::Call if let Some(call) = self.body.call(inst) => {
                match self.call_effect(&call) {
                    Effect::Other => Effect::Other,
                    _ if self.is_token(Value::Inst(inst)) || self.is_in_forced_tail(inst) => {
                        Effect::Other
                    }
                    effect => effect,
                }
            }
            opcode if opcode.is_computation() => Effect::None,
            _ => Effect::Other,
        }
    }

    fn call_effect(&self, call: &Call<'_>) -> Effect {
        use IntrinsicKind::{Assume, CopyMemory, Lifetime, SetMemory, SpecialTransfer};
        let module = self.module;
        if call.bundles.iter().any(|bundle| module.text(bundle.tag) != b"funclet") {
            return Effect::Other;
        }
        let is_constant = |value: Value, expected| matches!(value, Value::Const(constant) if module.integer(constant) == Some(expected));
        match (module.intrinsic_kind(call), call.arguments) {
            (Some(Lifetime), &[.., pointer]) => return Effect::Writes(pointer),
            (Some(SetMemory | CopyMemory | SpecialTransfer), &[pointer, _, _, volatile])
                if is_constant(volatile, 0) =>
            {
                return Effect::Writes(pointer);
            }
            (Some(Assume), &[condition]) if is_constant(condition, 1) => return Effect::None,
            _ => {}
        }

        let flags = module.call_flags(call);
        let is_volatile_asm = || {
            matches!(call.callee, Value::Const(callee)
                if matches!(&module.constant(callee).kind, ConstKind::InlineAsm(asm) if asm.side_effect))
        };
        let pops_arguments = || {
            call.argument_attrs.iter().any(|&attrs| module.attrs(attrs).has(AttrFlags::IN_ALLOCA))
        };
        let is_harmless = flags.contains(AttrFlags::NO_UNWIND | AttrFlags::WILL_RETURN)
            && !flags.intersects(AttrFlags::UNFAMILIAR | AttrFlags::RETURNS_TWICE)
            && !module.call_memory(call).intersects(MemoryEffects::WRITE)
            && !is_volatile_asm()
            && !pops_arguments();
        if is_harmless { Effect::None } else { Effect::Other }
    }

    /// Lets a debugger still show a variable whose alloca is deleted.
    ///
    /// Each store of the whole variable becomes a record of the value stored. After any other write
    /// the variable is unknown.
    pub(super) fn describe_dead_variables(&mut self, liveness: &mut Liveness) {
        let Liveness { is_live, writes } = liveness;
        writes.retain(|&(alloca, _)| !is_live[alloca as usize]);
        if writes.is_empty() {
            return;
        }
        let declarations: HashMap<Inst, Inst> = self
            .layout
            .iter()
            .filter_map(|&inst| Some((self.declared_alloca(inst)?, inst)))
            .collect();
        for &(alloca, write) in writes.iter() {
            let alloca = Inst(alloca);
            let Some(&declaration) = declarations.get(&alloca) else { continue };
            let Detail::Alloca { ty, .. } = self.body.inst(alloca).detail else { continue };
            let value = match (self.body.inst(write).opcode, self.body.operands(write)) {
                (Opcode::Store, &[value, pointer])
                    if pointer == Value::Inst(alloca) && self.type_of(value) == ty =>
                {
                    value
                }
                (Opcode::Call, operands) if operands.len() <= 3 => continue, // A lifetime marker.
                // The alloca is dead, so this turns into poison.
                _ => Value::Inst(alloca),
            };
            let mut operands = self.body.operands(declaration).to_vec();
            let body = &mut *self.body;
            operands[0] = Value::Wrapped(Wrapped(body.wrapped.len() as u32));
            body.wrapped.push(WrappedValues { is_list: false, values: [value].into() });
            body.insts[write.index()] = InstData {
                opcode: Opcode::DebugRecord(DebugKind::Value),
                operands: Span::push(&mut body.operands, operands),
                ..*body.inst(declaration)
            };
            is_live[write.index()] = true;
            is_live[declaration.index()] = false;
        }
    }

    /// The alloca that `inst` declares to hold exactly one variable.
    fn declared_alloca(&self, inst: Inst) -> Option<Inst> {
        if self.body.inst(inst).opcode != Opcode::DebugRecord(DebugKind::Declare) {
            return None;
        }
        let &[Value::Wrapped(address), _, Value::Const(expression), _] = self.body.operands(inst)
        else {
            return None;
        };
        let &[Value::Inst(alloca)] = &self.body.wrapped[address.index()].values[..] else {
            return None;
        };
        let text = match self.module.constant(expression).kind {
            ConstKind::Metadata(MetadataRef::Inline(text)) => self.module.text(text),
            _ => return None,
        };
        let is_single = match *self.body.operands(alloca) {
            [Value::Const(count)] => self.module.integer(count) == Some(1),
            ref count => count.is_empty(),
        };
        (text == b"!DIExpression()" && is_single).then_some(alloca)
    }
}
