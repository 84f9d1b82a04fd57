//! Writes the integers and pointers that one access depends on as polynomials of [`Atom`]s.
//!
//! A polynomial is the exact signed value, unless that is poison. An operation that may wrap adds a
//! multiple of its modulus. Addresses are right modulo 2 to the power of 64.

use attributor_aa::{Aliases, Footprint};
use attributor_ir::{
    BinaryOp, Block, CastOp, Const, ConstKind, Inst, InstFlags, IntegerIntrinsic, IntrinsicKind,
    Opcode, Type, TypeData, Value,
};
use hashbrown::HashMap;

use super::actions::Code;
use super::atoms::{Atom, Atoms};
use super::polynomial::Polynomial;
use super::window::{Walker, Window};

/// How deep expressions are followed, which bounds the recursion.
const MAX_DEPTH: u32 = 32;

/// What a load from one of a static loop's slots gives.
#[derive(Clone)]
pub(super) enum SlotLoad {
    Answer(Atom),
    Stored(Value),
}

/// The loads from the slots of the static loops in `code`.
pub(super) fn slot_loads(code: &Code<'_>) -> HashMap<Inst, SlotLoad> {
    let mut loads: HashMap<Inst, SlotLoad> = HashMap::new();
    for (index, each) in code.static_loops.iter().enumerate() {
        let slots = [
            (&each.lower, Atom::Lower(index)),
            (&each.upper, Atom::Upper(index)),
            (&each.stride, Atom::Stride(index)),
        ];
        for (slot, atom) in slots {
            loads.extend(slot.answers.iter().map(|&load| (load, SlotLoad::Answer(atom.clone()))));
            loads.extend(slot.reloads.iter().map(|&(load, value)| (load, SlotLoad::Stored(value))));
        }
    }
    loads
}

/// What the accesses of one window share.
pub(super) struct Symbols<'a> {
    pub(super) walker: &'a Walker<'a>,
    pub(super) window: &'a Window,
    pub(super) aliases: &'a Aliases<'a>,
    /// All that the window touches.
    pub(super) footprint: &'a Footprint,
    pub(super) slot_loads: &'a HashMap<Inst, SlotLoad>,
    pub(super) atoms: Atoms,
    /// For an instruction and an anchor: whether [`Values::is_fixed`], and [`Values::is_fresh`].
    pub(super) fixed: HashMap<(Inst, Inst), bool>,
    pub(super) fresh: HashMap<(Inst, Inst), bool>,
}

/// The values as one access sees them.
pub(super) struct Values<'v, 'a> {
    pub(super) symbols: &'v mut Symbols<'a>,
    pub(super) code: &'a Code<'a>,
    /// The header of the outermost loop without a barrier round the access.
    nest: Option<Block>,
    /// The start of that loop, or else the access. No barrier lies between it and the access.
    anchor: Inst,
    /// Each is at least 0 when the access runs.
    pub(super) guards: Vec<Polynomial>,
    known: HashMap<Value, Option<Polynomial>>,
    depth: u32,
}

impl<'v, 'a> Values<'v, 'a> {
    pub(super) fn at(symbols: &'v mut Symbols<'a>, access: Inst) -> Self {
        let code = symbols.walker.code;
        let nest = code.plain_loops_round(code.body.inst(access).block).last();
        let anchor = nest.and_then(|header| code.body.block_insts(header).next()).unwrap_or(access);
        Self { symbols, code, nest, anchor, guards: Vec::new(), known: HashMap::new(), depth: 0 }
    }

    /// From now on, uses `guards` to simplify.
    pub(super) fn assume(&mut self, guards: Vec<Polynomial>) -> Vec<Polynomial> {
        self.known.clear();
        std::mem::replace(&mut self.guards, guards)
    }

    pub(super) fn atoms(&mut self) -> &mut Atoms {
        &mut self.symbols.atoms
    }

    pub(super) fn is_non_negative(&mut self, polynomial: &Polynomial) -> bool {
        self.symbols.atoms.is_non_negative(polynomial, &self.guards)
    }

    /// The width of an integer of at most 64 bits, or of a plain pointer.
    pub(super) fn width(&self, value: Value) -> Option<u32> {
        let module = self.code.module;
        let ty = module.value_type(self.code.func, value);
        match module.address_space(ty) {
            Some(space) => (space == 0 && module.index_width(0) == u64::BITS).then_some(u64::BITS),
            None => module.integer_width(ty).filter(|&width| width <= u64::BITS),
        }
    }

    pub(super) fn of(&mut self, value: Value) -> Option<Polynomial> {
        if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        let width = self.width(value).filter(|_| self.depth < MAX_DEPTH)?;
        self.symbols.walker.steps.take().ok()?;
        // A cycle that is no counter finds this.
        self.known.insert(value, None);
        self.depth += 1;
        let parts = match value {
            Value::Const(constant) => self.constant(constant),
            Value::Inst(inst) => self.instruction(inst, width),
            _ => None,
        };
        self.depth -= 1;
        let result =
            parts.or_else(|| self.is_fixed(value).then(|| self.atoms().of(Atom::Value(value))));
        self.known.insert(value, result.clone());
        result
    }

    /// The low `width` bits of `value`, if they are invariant.
    pub(super) fn invariant(&mut self, value: Value) -> Option<Polynomial> {
        let bits = self.of(value)?.modulo(self.width(value)?);
        self.atoms().is_invariant(&bits).then_some(bits)
    }

    /// Whether the access sees what `value` is at the barrier, and that is the same on all threads.
    fn is_fixed(&mut self, value: Value) -> bool {
        let Symbols { walker, window, fixed, .. } = self.symbols;
        let is_current = |inst: Inst| {
            !window.after.insts.contains(&inst)
                && (!window.before.insts.contains(&inst)
                    || walker.leads_to(self.anchor, inst) == Ok(false))
        };
        walker.team.divergence.is_uniform(value)
            && match value {
                Value::Inst(inst) => {
                    *fixed.entry((inst, self.anchor)).or_insert_with(|| is_current(inst))
                }
                Value::Const(constant) => !matches!(
                    self.code.module.constant(constant).kind,
                    ConstKind::Undef | ConstKind::Poison
                ),
                _ => true,
            }
    }

    /// Whether the `load` that the access sees has run within the window.
    fn is_fresh(&mut self, load: Inst) -> bool {
        let Symbols { walker, window, fresh, .. } = self.symbols;
        let block = self.code.body.inst(load).block;
        self.nest.is_some_and(|header| self.code.loops.contains(header, block))
            || *fresh.entry((load, self.anchor)).or_insert_with(|| {
                walker.is_unbroken(load, self.anchor, window.barrier) == Ok(true)
            })
    }

    fn constant(&mut self, constant: Const) -> Option<Polynomial> {
        let module = self.code.module;
        let ConstKind::Expression(expression) = &module.constant(constant).kind else {
            return module.signed_integer(constant).map(Polynomial::constant);
        };
        let operands: Vec<Value> =
            expression.operands.iter().map(|&part| Value::Const(part)).collect();
        // Only a whole operand is known to be uniform or not.
        if !self.symbols.walker.team.divergence.is_uniform(Value::Const(constant)) {
            return None;
        }
        match expression.opcode {
            Opcode::GetElementPtr => self
                .of(*operands.first()?)?
                .plus(&self.offset(expression.source_type?, &operands[1..])?),
            Opcode::Cast(CastOp::BitCast) => self.of(*operands.first()?),
            _ => None,
        }
    }

    /// What a `getelementptr` on `ty` adds to its pointer.
    pub(super) fn offset(&mut self, mut ty: Type, indices: &[Value]) -> Option<Polynomial> {
        let module = self.code.module;
        let mut sum = Polynomial::default();
        for (position, &index) in indices.iter().enumerate() {
            let index = self.of(index)?;
            match module.structure(ty) {
                _ if position == 0 => {}
                &TypeData::Array { element, .. } => ty = element,
                TypeData::Struct { .. } => {
                    let field = u64::try_from(index.as_constant()?).ok()?;
                    sum = sum.offset(module.field_offset(ty, field)?.into())?;
                    ty = module.member_type(ty, field)?;
                    continue;
                }
                _ => return None,
            }
            sum = sum.plus_times(module.alloc_size(ty)?.into(), &index)?;
        }
        Some(sum)
    }

    fn instruction(&mut self, inst: Inst, width: u32) -> Option<Polynomial> {
        let body = self.code.body;
        let data = body.inst(inst);
        let parts = match (data.opcode, body.operands(inst)) {
            (Opcode::Load, &[address]) => return self.load(inst, address, width),
            (Opcode::GetElementPtr, &[base, ref indices @ ..]) => {
                let attributor_ir::Detail::Indexed(ty) = data.detail else { return None };
                return self.of(base)?.plus(&self.offset(ty, indices)?);
            }
            (Opcode::Phi, _) if self.code.loops.innermost(data.block) == Some(data.block) => {
                return self.counter(inst, width);
            }
            (Opcode::Phi, &[_, _]) => return self.chosen_end(inst),
            (Opcode::Select, _) => self.chosen_end(inst),
            (Opcode::Binary(op), &[left, right]) => self.binary(op, data.flags, left, right, width),
            (Opcode::Cast(op), &[operand]) => self.cast(op, data.flags, operand, width),
            (Opcode::Call, _) => return self.call(inst),
            (Opcode::ICmp(_), _) => None,
            _ => return None,
        };
        parts.or_else(|| {
            let operands = self.invariants(body.operands(inst))?;
            Some(self.atoms().of(Atom::Operation(data.opcode, operands, data.ty)))
        })
    }

    fn invariants(&mut self, values: &[Value]) -> Option<Vec<(Polynomial, Type)>> {
        let code = self.code;
        values
            .iter()
            .map(|&value| Some((self.invariant(value)?, code.module.value_type(code.func, value))))
            .collect()
    }

    fn load(&mut self, load: Inst, address: Value, width: u32) -> Option<Polynomial> {
        let Code { body, func, module, .. } = *self.code;
        match self.symbols.slot_loads.get(&load).cloned() {
            Some(SlotLoad::Stored(value)) => return self.of(value),
            Some(SlotLoad::Answer(atom)) => {
                let is_unsigned = |index: usize| {
                    module.function_name(self.code.static_loops[index].callee).ends_with('u')
                };
                let may_be_negative =
                    matches!(atom, Atom::Lower(index) | Atom::Upper(index) if is_unsigned(index));
                let answer = self.atoms().of(atom);
                return if may_be_negative {
                    self.atoms().with_wraps(&answer, width)
                } else {
                    Some(answer)
                };
            }
            None => {}
        }
        let address = self.invariant(address).filter(|_| body.inst(load).is_simple_access())?;
        let Symbols { aliases, footprint, .. } = *self.symbols;
        let is_unchanged = !aliases.may_conflict(func, &aliases.footprint(func, load), footprint);
        (is_unchanged && self.is_fresh(load))
            .then(|| self.atoms().of(Atom::Memory(address, body.inst(load).ty)))
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        flags: InstFlags,
        left: Value,
        right: Value,
        width: u32,
    ) -> Option<Polynomial> {
        let second = self.of(right)?;
        let shift = second
            .as_constant()
            .and_then(|amount| u32::try_from(amount).ok())
            .filter(|&amount| amount < width);
        let result = match op {
            BinaryOp::Add => self.of(left)?.plus(&second)?,
            BinaryOp::Sub => self.of(left)?.minus(&second)?,
            BinaryOp::Mul => self.of(left)?.times(&second)?,
            BinaryOp::Shl => self.of(left)?.scaled(1 << shift?)?,
            BinaryOp::Or if flags.contains(InstFlags::DISJOINT) => {
                return self.of(left)?.plus(&second);
            }
            BinaryOp::Xor if second.as_constant() == Some(-1) => {
                return second.minus(&self.of(left)?);
            }
            BinaryOp::AShr => return self.extension(left, shift?, width),
            // This is how LLVM widens the `int` in a capture, if it knows that it is not negative.
            BinaryOp::And if width == u64::BITS => {
                let bits = [31, 32]
                    .into_iter()
                    .find(|bits| second.as_constant() == Some((1 << bits) - 1))?;
                let whole = self.of(left)?;
                let low = self.atoms().wrapped(&whole, u32::BITS)?;
                return self.unsigned(&low, bits);
            }
            _ => return None,
        };
        if flags.contains(InstFlags::NSW) {
            Some(result)
        } else {
            self.atoms().wrapped(&result, width)
        }
    }

    /// `shifted >> right`, where `shifted` was shifted left at least as far.
    fn extension(&mut self, shifted: Value, right: u32, width: u32) -> Option<Polynomial> {
        let body = self.code.body;
        let Value::Inst(inst) = shifted else { return None };
        let (Opcode::Binary(BinaryOp::Shl), &[source, amount]) =
            (body.inst(inst).opcode, body.operands(inst))
        else {
            return None;
        };
        let left = u32::try_from(self.of(amount)?.as_constant()?)
            .ok()
            .filter(|left| (right..width).contains(left))?;
        let source = self.of(source)?;
        self.atoms().wrapped(&source, width - left)?.scaled(1 << (left - right))
    }

    fn cast(
        &mut self,
        op: CastOp,
        flags: InstFlags,
        operand: Value,
        width: u32,
    ) -> Option<Polynomial> {
        let source = self.of(operand)?;
        match op {
            CastOp::SExt | CastOp::BitCast => Some(source),
            CastOp::ZExt if flags.contains(InstFlags::NNEG) => Some(source),
            CastOp::ZExt => self.unsigned(&source, self.width(operand)?),
            CastOp::Trunc if flags.contains(InstFlags::NSW) => Some(source),
            CastOp::Trunc => self.atoms().wrapped(&source, width),
            _ => None,
        }
    }

    /// The low `width` bits of `signed`, which has at most one bit more, read as unsigned.
    pub(super) fn unsigned(&mut self, signed: &Polynomial, width: u32) -> Option<Polynomial> {
        let low = signed.modulo(width);
        let is_count = width >= u32::BITS && matches!(self.atoms().beyond_span(&low), Some(0 | 1));
        if is_count {
            Some(low)
        } else if self.is_non_negative(signed) {
            Some(signed.clone())
        } else if self.atoms().is_invariant(&low) {
            Some(self.atoms().of(Atom::Unsigned(width, low)))
        } else {
            self.atoms().with_wraps(&low, width)
        }
    }

    fn call(&mut self, inst: Inst) -> Option<Polynomial> {
        if self.code.calls(inst, "omp_get_thread_num") {
            return Some(self.atoms().of(Atom::Thread));
        }
        let call = self.code.body.call(inst)?;
        let IntrinsicKind::Integer(kind) = self.code.module.intrinsic_kind(&call)? else {
            return None;
        };
        let chosen = match (kind, call.arguments) {
            (IntegerIntrinsic::SMin | IntegerIntrinsic::UMin, &[one, other]) => {
                self.clamped(one, other).or_else(|| self.clamped(other, one))
            }
            (IntegerIntrinsic::SMax, &[one, other]) => {
                self.larger(one, other).or_else(|| self.larger(other, one))
            }
            _ => None,
        };
        chosen.or_else(|| {
            let atom = Atom::Intrinsic(self.code.callee(inst)?, self.invariants(call.arguments)?);
            Some(self.atoms().of(atom))
        })
    }

    fn larger(&mut self, one: Value, other: Value) -> Option<Polynomial> {
        let first = self.of(one)?;
        let excess = first.minus(&self.of(other)?)?;
        self.is_non_negative(&excess).then_some(first)
    }

    /// The thread's last iteration, if the phi or select `choice` takes the smaller of the runtime's
    /// answer and the end of the whole loop.
    fn chosen_end(&mut self, choice: Inst) -> Option<Polynomial> {
        let code = self.code;
        let &[.., one, other] = code.body.operands(choice) else { return None };
        [(0, one, other), (1, other, one)].into_iter().find_map(|(way, end, answer)| {
            let upper = self.clamped(answer, end)?;
            let (small, large) = code.condition_of_way(choice, way)?.ordered()?;
            let tested = self.clamped(large, small)?;
            (self.atoms().loop_in(&tested) == self.atoms().loop_in(&upper)).then_some(upper)
        })
    }

    /// The thread's last iteration, if `answer` is the runtime's for it and `end` ends the whole
    /// loop. The smaller of the two is the thread's too.
    fn clamped(&mut self, answer: Value, end: Value) -> Option<Polynomial> {
        let width = self.width(answer)?;
        let upper = self.of(answer)?;
        let index = self.atoms().loop_in(&upper)?;
        let is_upper = upper.modulo(width) == self.atoms().of(Atom::Upper(index));
        (is_upper && self.is_end_of(index, end)).then_some(upper)
    }

    pub(super) fn is_end_of(&mut self, index: usize, value: Value) -> bool {
        self.code.static_loops[index].upper.stored.is_some_and(|end| {
            end == value
                || self.invariant(end).is_some_and(|end| Some(end) == self.invariant(value))
        })
    }
}
