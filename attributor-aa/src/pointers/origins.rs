//! What each pointer in a function may be based on.
//!
//! Origins flow through address arithmetic, phis, selects and *spill slots*: places in the frame that
//! are only loaded and stored as whole pointers, as front ends make for every variable. A pointer from
//! anywhere else but an allocator has an unknown origin. That is sound because storing a pointer anywhere else counts
//! as an escape. Origins only grow and have a small height, so the passes end; a function that needs
//! too many is given up on.

use attributor_core::Program;
use attributor_ir::{Body, Call, CastOp, Detail, Func, Inst, Module, Opcode, Value};
use cranelift_entity::SecondaryMap;

use super::constants::ConstantOrigins;
use super::origin::{Object, Origin, Sources, constant_gep_offset};
use super::spill_slots::{SpillSlots, is_static_alloca};
use crate::semantics::gives_new_object;

/// The outcome of recomputing one instruction.
struct Update {
    changed: bool,
    /// Whether it depends on other instructions, so that a later pass could change it.
    is_derived: bool,
}

/// The origin of every pointer in a function.
#[derive(Default)]
pub(crate) struct Origins {
    /// An index into `origins`. Most results are no pointers or have an unknown origin.
    entries: SecondaryMap<Inst, u32>,
    /// [`Origins::SHARED`], then one for each instruction that needs its own.
    origins: Vec<Origin>,
    spilled: Option<Box<SpillSlots>>,
    /// Whether the passes ran out, so that every derived pointer may be based on anything.
    gave_up: bool,
}

impl Origins {
    const MAX_PASSES: usize = 24;
    /// The entry of an instruction that has not been reached, and that of an unknown pointer.
    const UNREACHED: u32 = 0;
    const UNKNOWN: u32 = 1;
    const SHARED: [Origin; 2] = [Origin::from_sources(Sources::empty()), Origin::UNKNOWN];

    pub(super) fn new(program: &Program<'_>, constants: &ConstantOrigins, func: Func) -> Self {
        let Some((body, flow)) = program.body(func) else { return Self::default() };
        let module = program.module();
        let mut origins = Self {
            entries: SecondaryMap::new(),
            origins: Vec::with_capacity(Self::SHARED.len() + body.inst_count() / 8),
            spilled: SpillSlots::find(module, func, body, flow).map(Box::new),
            gave_up: false,
        };
        origins.entries.resize(body.inst_count());
        origins.origins.extend(Self::SHARED);
        // Only phis in loops and spill slots look backwards, and only derived pointers need another look.
        let has_spills = origins.spilled.is_some();
        let mut looks_back: bool = has_spills;
        let mut derived: Vec<Inst> = Vec::new();
        for &block in flow.cfg.reverse_postorder() {
            for inst in body.block_insts(block) {
                let data = body.inst(inst);
                if (has_spills && data.opcode == Opcode::Store) || module.is_pointer(data.ty) {
                    looks_back |= data.opcode == Opcode::Phi && flow.cfg.has_cycle();
                    let update: Update = origins.update(module, constants, func, body, inst);
                    if update.is_derived && looks_back {
                        derived.push(inst);
                    }
                }
            }
        }
        for _ in 0..Self::MAX_PASSES {
            let mut changed = false;
            derived.retain(|&inst| {
                let update: Update = origins.update(module, constants, func, body, inst);
                changed |= update.changed;
                update.is_derived
            });
            if !changed {
                origins.origins.shrink_to_fit();
                return origins;
            }
        }
        let anything = Origin { arguments: u32::MAX, ..Origin::from_sources(Sources::all()) };
        origins.origins.fill(anything);
        Self { spilled: None, gave_up: true, ..origins }
    }

    #[inline]
    pub(crate) fn of(&self, constants: &ConstantOrigins, value: Value) -> Origin {
        match value {
            Value::Inst(inst) => self.origins[self.entries[inst] as usize],
            Value::Arg(index) => Origin::start_of(Object::Argument(index), Sources::empty()),
            Value::Const(constant) => constants.of(constant),
            _ => Origin::UNKNOWN,
        }
    }

    /// A quick test that holds only if `inst` is based on no named object and no argument.
    #[inline]
    pub(super) fn is_anonymous(&self, inst: Inst) -> bool {
        (self.entries[inst] as usize) < Self::SHARED.len() && !self.gave_up
    }

    /// What the spill slot `pointer` holds, if it is one.
    #[inline]
    pub(crate) fn spilled_in(&self, pointer: Value) -> Option<Origin> {
        self.spilled.as_ref()?.get(pointer)
    }

    /// Recomputes one instruction.
    fn update(
        &mut self,
        module: &Module,
        constants: &ConstantOrigins,
        func: Func,
        body: &Body,
        inst: Inst,
    ) -> Update {
        let (data, operands) = (body.inst(inst), body.operands(inst));
        let of = |value: &Value| self.of(constants, *value);
        let merge = |values: &[Value]| values.iter().map(of).fold(Origin::default(), Origin::join);
        let (origin, is_derived) = match (data.opcode, data.detail) {
            (Opcode::Store, _) => {
                let stored: Origin = of(&operands[0]);
                let Some(contents) = self.spilled.as_mut().and_then(|it| it.get_mut(operands[1]))
                else {
                    return Update { changed: false, is_derived: false };
                };
                let (old, new) = (*contents, contents.join(stored));
                *contents = new;
                let is_derived: bool = matches!(operands[0], Value::Inst(_));
                return Update { changed: new != old, is_derived };
            }
            (Opcode::Alloca, _) if is_static_alloca(body, inst) => {
                (Origin::start_of(Object::Alloca(inst), Sources::STACK), false)
            }
            (Opcode::Alloca, _) => (Origin::from_sources(Sources::STACK), false),
            (Opcode::GetElementPtr, Detail::Indexed(source)) => {
                let bytes = || constant_gep_offset(module, source, &operands[1..]);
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
            // Heap memory counts as any memory does, for the attributes of the function.
            _ if body.call(inst).is_some_and(|call| may_allocate(module, func, &call)) => {
                (Origin::start_of(Object::Heap(inst), Sources::UNKNOWN), false)
            }
            _ => (Origin::UNKNOWN, false),
        };
        Update { changed: self.widen(inst, origin), is_derived }
    }

    /// Joins `origin` into that of `inst`, and says whether that changes it.
    fn widen(&mut self, inst: Inst, origin: Origin) -> bool {
        let entry = &mut self.entries[inst];
        let old = self.origins[*entry as usize];
        let new =
            if *entry == Self::UNREACHED || old == origin { origin } else { old.join(origin) };
        if new == old {
            return false;
        }
        if *entry as usize >= Self::SHARED.len() {
            self.origins[*entry as usize] = new;
        } else if new == Origin::UNKNOWN {
            *entry = Self::UNKNOWN;
        } else {
            *entry = self.origins.len() as u32;
            self.origins.push(new);
        }
        true
    }
}

/// Whether the result of `call` is worth a name. A function that returns a pointer may hand on what its
/// callee has allocated.
fn may_allocate(module: &Module, caller: Func, call: &Call<'_>) -> bool {
    let is_defined = |callee: Func| module.function(callee).body().is_some();
    module.is_pointer(module.function(caller).result_type)
        && module.callee(call).is_some_and(is_defined)
        || gives_new_object(module, caller, call)
}
