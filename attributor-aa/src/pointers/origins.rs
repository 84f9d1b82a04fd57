//! What each pointer may be based on.
//!
//! Origins flow through address arithmetic, phis, selects and *spill slots*: allocas that are only
//! loaded and stored as whole pointers, as front ends make for every variable. A pointer from
//! anywhere else has an unknown origin. That is sound because storing a pointer anywhere else counts
//! as an escape. Origins only grow and have a small height, so the passes end; a function that needs
//! too many is given up on.

use attributor_core::Program;
use attributor_ir::{
    Body, CastOp, Const, ConstKind, Detail, Func, Global, GlobalKind, Inst, InstFlags, Module,
    Opcode, Type, TypeData, Value,
};

use crate::semantics::{MemoryIntrinsic, parameter_bit};

/// A piece of memory with a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Object {
    /// What an argument points into.
    Argument(u32),
    /// An alloca that runs once, in the entry block.
    Alloca(Inst),
    Global(Global),
}

bitflags::bitflags! {
    /// The kinds of memory, besides arguments, that a pointer may point into.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Sources: u8 {
        /// This frame.
        const STACK = 1;
        /// A constant global.
        const CONSTANT = 2;
        /// A global that may be written.
        const GLOBAL = 4;
        const NULL = 8;
        /// Anything, including whatever has escaped.
        const UNKNOWN = 16;
    }
}

/// What a pointer may be based on. The default is a pointer that is never reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The only object that it can point into.
    pub(crate) object: Option<Object>,
    /// Its exact byte offset in that object.
    pub(crate) offset: Option<i32>,
    /// The arguments that it may be based on, as [`parameter_bit`] numbers them.
    pub(crate) arguments: u32,
    pub(crate) sources: Sources,
}

impl Origin {
    const UNKNOWN: Self = Self::from_sources(Sources::UNKNOWN);

    const fn from_sources(sources: Sources) -> Self {
        Self { object: None, offset: None, arguments: 0, sources }
    }

    fn start_of(object: Object, sources: Sources) -> Self {
        let arguments = if let Object::Argument(index) = object { parameter_bit(index) } else { 0 };
        Self { object: Some(object), offset: Some(0), arguments, sources }
    }

    /// The object and offset, if both are certain.
    pub(crate) fn exact(&self) -> Option<(Object, i32)> {
        self.object.zip(self.offset)
    }

    /// Whether it can only point into the function's own frame.
    #[inline]
    pub(crate) fn is_in_frame(&self) -> bool {
        self.sources == Sources::STACK && self.arguments == 0
    }

    fn join(self, other: Self) -> Self {
        let points_nowhere =
            |origin: &Self| origin.arguments == 0 && (origin.sources - Sources::NULL).is_empty();
        let (object, offset) = match (points_nowhere(&self), points_nowhere(&other)) {
            (true, _) => (other.object, other.offset.filter(|_| self.sources.is_empty())),
            (_, true) => (self.object, self.offset.filter(|_| other.sources.is_empty())),
            _ if self.object != other.object => (None, None),
            _ => (self.object, self.offset.filter(|_| self.offset == other.offset)),
        };
        let (arguments, sources) = (self.arguments | other.arguments, self.sources | other.sources);
        Self { object, offset, arguments, sources }
    }

    #[inline]
    fn moved(self, bytes: impl FnOnce() -> Option<i64>) -> Self {
        let moved = |offset: i32| i32::try_from(bytes()?.checked_add(offset.into())?).ok();
        // Narrow address spaces wrap, so offsets stay small enough for all of them.
        Self {
            offset: self.offset.and_then(moved).filter(|offset| offset.unsigned_abs() < 1 << 15),
            ..self
        }
    }
}

/// The bytes that a `getelementptr` adds. `index` gives the value of each of the `count` indices.
pub(crate) fn gep_offset(
    module: &Module,
    source: Type,
    count: usize,
    index: impl Fn(usize) -> Option<i128>,
) -> Option<i64> {
    let (mut ty, mut total) = (source, 0i64);
    for position in 0..count {
        let index = i64::try_from(index(position)?).ok()?;
        let outer = ty;
        let is_field;
        (ty, is_field) = match (position > 0).then(|| module.structure(ty)) {
            None => (ty, false),
            Some(TypeData::Struct { fields, .. }) => {
                (*fields.get(usize::try_from(index).ok()?)?, true)
            }
            Some(TypeData::Array { element, .. }) => (*element, false),
            Some(_) => return None,
        };
        let step = match index {
            0 => 0,
            _ if is_field => i64::try_from(module.field_offset(outer, index as u64)?).ok()?,
            _ => i64::try_from(module.alloc_size(ty)?).ok()?.checked_mul(index)?,
        };
        total = total.checked_add(step)?;
    }
    Some(total)
}

/// The origin of every constant, and the globals that constants hide from it.
pub(crate) struct ConstantOrigins {
    origins: Vec<Origin>,
    /// Globals that are part of a constant other than their own address plus an offset.
    pub(super) hidden: Vec<Global>,
}

impl ConstantOrigins {
    pub(super) fn new(module: &Module) -> Self {
        let mut table = Self { origins: Vec::new(), hidden: Vec::new() };
        for constant in module.constants() {
            let kind = &module.constant(constant).kind;
            let origin = table.derive(module, constant);
            if origin.is_none() {
                let parts =
                    kind.parts().iter().filter_map(|&part| table.origins[part.index()].object);
                table.hidden.extend(parts.filter_map(|object| match object {
                    Object::Global(global) => Some(global),
                    _ => None,
                }));
                table.hidden.extend(kind.named_global());
            }
            table.origins.push(origin.unwrap_or(Origin::UNKNOWN));
        }
        table
    }

    fn derive(&self, module: &Module, constant: Const) -> Option<Origin> {
        let data = module.constant(constant);
        match &data.kind {
            ConstKind::Undef | ConstKind::Poison => Some(Origin::default()),
            ConstKind::Null => Some(Origin::from_sources(Sources::NULL)),
            ConstKind::Global(global) => {
                let GlobalKind::Variable(variable) = &module.global(*global).kind else {
                    return None;
                };
                let sources =
                    if variable.is_constant { Sources::CONSTANT } else { Sources::GLOBAL };
                Some(Origin::start_of(Object::Global(*global), sources))
            }
            ConstKind::Expression(expression) if module.is_pointer(data.ty) => {
                let (base, indices) = expression.operands.split_first()?;
                module.is_pointer(module.constant(*base).ty).then_some(())?;
                let base = self.origins[base.index()];
                let index = |position: usize| module.signed_integer(indices[position]);
                match (expression.opcode, expression.source_type) {
                    (Opcode::Cast(CastOp::BitCast | CastOp::AddrSpaceCast), _) => Some(base),
                    (Opcode::GetElementPtr, Some(source))
                        if (0..indices.len()).all(|position| index(position).is_some()) =>
                    {
                        Some(base.moved(|| gep_offset(module, source, indices.len(), index)))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub(crate) fn of(&self, constant: Const) -> Origin {
        self.origins[constant.index()]
    }
}

/// The origin of every pointer in a function.
#[derive(Default)]
pub(crate) struct Origins {
    /// By instruction: an index into `origins`. Most results are no pointers or have an unknown origin.
    slots: Vec<u32>,
    /// [`Origins::SHARED`], then one for each instruction that needs its own.
    origins: Vec<Origin>,
    /// By instruction of the entry block: for a spill slot, the origin of all that is stored in it.
    spilled: Vec<Option<Origin>>,
    /// Whether the passes ran out, so that every derived pointer may be based on anything.
    gave_up: bool,
}

impl Origins {
    const MAX_PASSES: usize = 24;
    const SHARED: [Origin; 2] = [Origin::from_sources(Sources::empty()), Origin::UNKNOWN];

    pub(super) fn new(program: &Program<'_>, constants: &ConstantOrigins, func: Func) -> Self {
        let Some((body, flow)) = program.body(func) else { return Self::default() };
        let module = program.module();
        let mut origins = Self {
            slots: vec![0; body.inst_count()],
            origins: Vec::with_capacity(Self::SHARED.len() + body.inst_count() / 8),
            spilled: find_spill_slots(module, func, body),
            gave_up: false,
        };
        origins.origins.extend(Self::SHARED);
        // Only phis in loops and spill slots look backwards, and only derived pointers need another look.
        let has_spills = !origins.spilled.is_empty();
        let (mut derived, mut looks_back) = (Vec::<Inst>::new(), has_spills);
        for &block in flow.cfg.reverse_postorder() {
            for inst in body.block_insts(block) {
                let data = body.inst(inst);
                if (has_spills && data.opcode == Opcode::Store) || module.is_pointer(data.ty) {
                    looks_back |= data.opcode == Opcode::Phi && flow.cfg.has_cycle();
                    let (_, depends) = origins.update(module, constants, func, body, inst);
                    derived.extend((depends && looks_back).then_some(inst));
                }
            }
        }
        for _ in 0..Self::MAX_PASSES {
            let mut changed = false;
            derived.retain(|&inst| {
                let (moved, depends) = origins.update(module, constants, func, body, inst);
                changed |= moved;
                depends
            });
            if !changed {
                return origins;
            }
        }
        let anything = Origin { arguments: u32::MAX, ..Origin::from_sources(Sources::all()) };
        origins.origins.fill(anything);
        Self { spilled: Vec::new(), gave_up: true, ..origins }
    }

    #[inline]
    pub(crate) fn of(&self, constants: &ConstantOrigins, value: Value) -> Origin {
        match value {
            Value::Inst(inst) => self.origins[self.slots[inst.index()] as usize],
            Value::Arg(index) => Origin::start_of(Object::Argument(index), Sources::empty()),
            Value::Const(constant) => constants.of(constant),
            _ => Origin::UNKNOWN,
        }
    }

    /// A quick test that holds only if `value` is based on no named object and no argument.
    #[inline]
    pub(crate) fn is_anonymous(&self, value: Value) -> bool {
        matches!(value, Value::Inst(inst) if (self.slots[inst.index()] as usize) < Self::SHARED.len())
            && !self.gave_up
    }

    /// What the spill slot `pointer` holds, if it is one.
    #[inline]
    pub(crate) fn spilled_in(&self, pointer: Value) -> Option<Origin> {
        let Value::Inst(slot) = pointer else { return None };
        *self.spilled.get(slot.index())?
    }

    /// Recomputes one instruction. Says whether that changed anything, and whether it ever can.
    fn update(
        &mut self,
        module: &Module,
        constants: &ConstantOrigins,
        func: Func,
        body: &Body,
        inst: Inst,
    ) -> (bool, bool) {
        let (data, operands) = (body.inst(inst), body.operands(inst));
        let of = |value: &Value| self.of(constants, *value);
        let merge = |values: &[Value]| values.iter().map(of).fold(Origin::default(), Origin::join);
        let (origin, depends) = match (data.opcode, data.detail) {
            (Opcode::Store, _) => {
                let (Value::Inst(slot), Some(old)) = (operands[1], self.spilled_in(operands[1]))
                else {
                    return (false, false);
                };
                let new = old.join(of(&operands[0]));
                self.spilled[slot.index()] = Some(new);
                return (new != old, matches!(operands[0], Value::Inst(_)));
            }
            (Opcode::Alloca, _) if is_static_alloca(body, inst) => {
                (Origin::start_of(Object::Alloca(inst), Sources::STACK), false)
            }
            (Opcode::Alloca, _) => (Origin::from_sources(Sources::STACK), false),
            (Opcode::GetElementPtr, Detail::Indexed(source)) => {
                let index = |position: usize| match operands[position + 1] {
                    Value::Const(constant) => module.signed_integer(constant),
                    _ => None,
                };
                let bytes = || gep_offset(module, source, operands.len() - 1, index);
                (of(&operands[0]).moved(bytes), matches!(operands[0], Value::Inst(_)))
            }
            // A pointer that comes out of a vector escaped when it went in.
            (Opcode::Cast(CastOp::BitCast | CastOp::AddrSpaceCast), _)
                if module.is_pointer(module.value_type(func, operands[0])) =>
            {
                (of(&operands[0]), true)
            }
            (Opcode::Phi, _) => (merge(operands), true),
            (Opcode::Select, _) => (merge(&operands[1..]), true),
            (Opcode::Load, _) => match self.spilled_in(operands[0]) {
                Some(origin) => (origin, true),
                None => (Origin::UNKNOWN, false),
            },
            _ => (Origin::UNKNOWN, false),
        };
        (self.widen(inst, origin), depends)
    }

    /// Joins `origin` into that of `inst`, and says whether that changes it.
    fn widen(&mut self, inst: Inst, origin: Origin) -> bool {
        let slot = &mut self.slots[inst.index()];
        let old = self.origins[*slot as usize];
        let new = if *slot == 0 || old == origin { origin } else { old.join(origin) };
        if new == old {
            return false;
        } else if *slot as usize >= Self::SHARED.len() {
            self.origins[*slot as usize] = new;
        } else if new == Origin::UNKNOWN {
            *slot = 1;
        } else {
            *slot = self.origins.len() as u32;
            self.origins.push(new);
        }
        true
    }
}

fn is_static_alloca(body: &Body, inst: Inst) -> bool {
    let data = body.inst(inst);
    data.opcode == Opcode::Alloca
        && data.block == attributor_ir::Block::ENTRY
        && !data.flags.intersects(InstFlags::INALLOCA | InstFlags::SWIFTERROR)
}

fn find_spill_slots(module: &Module, func: Func, body: &Body) -> Vec<Option<Origin>> {
    let holds_pointer = |inst: Inst| {
        matches!(body.inst(inst).detail, Detail::Alloca { ty, .. } if module.is_pointer(ty))
            && is_static_alloca(body, inst)
    };
    let entry = || body.block_insts(attributor_ir::Block::ENTRY);
    if !entry().any(holds_pointer) {
        return Vec::new();
    }
    let mut slots: Vec<_> = entry().map(|inst| holds_pointer(inst).then(Origin::default)).collect();
    for inst in body.insts() {
        let (data, operands) = (body.inst(inst), body.operands(inst));
        for (position, operand) in operands.iter().enumerate() {
            let Value::Inst(slot) = *operand else { continue };
            let Some(state @ Some(_)) = slots.get_mut(slot.index()) else { continue };
            let Detail::Alloca { ty, .. } = body.inst(slot).detail else { continue };
            let is_plain = match data.opcode {
                Opcode::Load => data.is_simple_access() && data.ty == ty,
                Opcode::Store => {
                    data.is_simple_access()
                        && position == 1
                        && module.value_type(func, operands[0]) == ty
                }
                _ => {
                    body.call(inst).and_then(|call| MemoryIntrinsic::of(module, &call))
                        == Some(MemoryIntrinsic::Lifetime)
                }
            };
            if !is_plain {
                *state = None;
            }
        }
    }
    slots
}
