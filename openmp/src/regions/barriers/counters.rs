//! The counters of loops, how often a loop goes round, and what the branches above an access say.

use attributor_ir::{
    BinaryOp, Block, Detail, Inst, InstFlags, IntPredicate, IntegerIntrinsic, IntrinsicKind,
    Opcode, Value,
};

use super::actions::Code;
use super::atoms::Atom;
use super::polynomial::Polynomial;
use super::values::Values;

/// How many loops round an access are looked at.
const MAX_NESTING: usize = 8;
/// How many dominators are searched for a branch.
const MAX_DOMINATORS: usize = 32;
/// How many operations may lead from a counter to its next value.
const MAX_OPERATIONS: usize = 4;

/// A comparison that holds.
#[derive(Clone, Copy)]
pub(super) struct Condition {
    pub(super) predicate: IntPredicate,
    is_same_sign: bool,
    pub(super) left: Value,
    pub(super) right: Value,
}

impl Condition {
    /// The smaller and the larger side of an inequality.
    pub(super) fn ordered(self) -> Option<(Value, Value)> {
        use IntPredicate::{Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
        match self.predicate {
            Slt | Ult | Sle | Ule => Some((self.left, self.right)),
            Sgt | Ugt | Sge | Uge => Some((self.right, self.left)),
            _ => None,
        }
    }
}

impl Code<'_> {
    /// The headers of the loops round `block` that have no barrier, from the inside out.
    pub(super) fn plain_loops_round(&self, block: Block) -> impl Iterator<Item = Block> {
        let headers =
            std::iter::successors(self.loops.innermost(block), |&inner| self.loops.parent(inner));
        headers.take_while(|header| !self.waiting_loops.contains(header)).take(MAX_NESTING)
    }

    fn dominators_from(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |&below| self.flow.dominators.immediate(below))
            .take(MAX_DOMINATORS)
    }

    /// What holds when `from` branches to `to`.
    pub(super) fn condition(&self, from: Block, to: Block) -> Option<Condition> {
        let branch = self.body.terminator(from);
        let (Opcode::Br, &[test], &[yes, no]) =
            (self.body.inst(branch).opcode, self.body.operands(branch), self.body.targets(branch))
        else {
            return None;
        };
        self.comparison(test, to == yes).filter(|_| yes != no)
    }

    /// What holds when the phi or select `choice` takes its first or second value.
    pub(super) fn condition_of_way(&self, choice: Inst, way: usize) -> Option<Condition> {
        let data = self.body.inst(choice);
        if data.opcode == Opcode::Select {
            return self.comparison(self.body.operands(choice)[0], way == 0);
        }
        let from = self.body.targets(choice)[way];
        self.condition(from, data.block).or_else(|| match *self.flow.cfg.predecessors(from) {
            [above] => self.condition(above, from),
            _ => None,
        })
    }

    /// What holds when `test` gives `outcome`.
    fn comparison(&self, test: Value, outcome: bool) -> Option<Condition> {
        let Value::Inst(test) = test else { return None };
        let data = self.body.inst(test);
        let (Opcode::ICmp(predicate), &[left, right]) = (data.opcode, self.body.operands(test))
        else {
            return None;
        };
        Some(Condition {
            predicate: if outcome { predicate } else { predicate.inverse() },
            is_same_sign: data.flags.contains(InstFlags::SAMESIGN),
            left,
            right,
        })
    }
}

impl Values<'_, '_> {
    /// The value of `phi`, which is in a loop's header, if it moves by the same step in each round.
    pub(super) fn counter(&mut self, phi: Inst, width: u32) -> Option<Polynomial> {
        let code = self.code;
        let header = code.body.inst(phi).block;
        let (start, next) = match (code.body.operands(phi), code.body.targets(phi)) {
            _ if code.waiting_loops.contains(&header) => return None,
            (&[one, other], &[first, second]) => {
                match [first, second].map(|from| code.loops.contains(header, from)) {
                    [false, true] => (one, other),
                    [true, false] => (other, one),
                    _ => return None,
                }
            }
            _ => return None,
        };
        let start = self.of(start)?;
        let (step, is_exact) = self.step(phi, next, &start.modulo(width))?;
        let value = start.plus(&step.times(&self.atoms().of(Atom::Round(header)))?)?;
        if is_exact { Some(value) } else { self.atoms().with_wraps(&value, width) }
    }

    /// How far `next` is from `phi`, and whether that cannot wrap.
    fn step(
        &mut self,
        phi: Inst,
        mut next: Value,
        start: &Polynomial,
    ) -> Option<(Polynomial, bool)> {
        let Code { body, loops, module, .. } = self.code;
        let header = body.inst(phi).block;
        let is_outside = |value: Value| !matches!(value, Value::Inst(inst) if loops.contains(header, body.inst(inst).block));
        let split = |one: Value, other: Value| {
            if is_outside(other) {
                Some((one, other))
            } else {
                is_outside(one).then_some((other, one))
            }
        };
        let (mut step, mut is_exact) = (Polynomial::default(), true);
        for _ in 0..MAX_OPERATIONS {
            let Value::Inst(inst) = next else { return None };
            let data = body.inst(inst);
            match (data.opcode, body.operands(inst), data.detail) {
                _ if inst == phi => return Some((step, is_exact)),
                (Opcode::Binary(BinaryOp::Add), &[one, other], _) => {
                    let (earlier, amount) = split(one, other)?;
                    (next, step) = (earlier, step.plus(&self.of(amount)?)?);
                    is_exact &= data.flags.contains(InstFlags::NSW);
                }
                (Opcode::GetElementPtr, &[base, ref indices @ ..], Detail::Indexed(ty))
                    if indices.iter().copied().all(is_outside) =>
                {
                    (next, step) = (base, step.plus(&self.offset(ty, indices)?)?);
                }
                // The end of each chunk is clamped to that of the whole loop.
                (Opcode::Call, &[one, other, _], _) => {
                    let IntrinsicKind::Integer(IntegerIntrinsic::SMin | IntegerIntrinsic::UMin) =
                        module.intrinsic_kind(&body.call(inst)?)?
                    else {
                        return None;
                    };
                    let (earlier, end) = split(one, other)?;
                    let index = self.atoms().loop_in(start)?;
                    let is_clamp =
                        *start == self.atoms().of(Atom::Upper(index)) && self.is_end_of(index, end);
                    next = is_clamp.then_some(earlier)?;
                }
                _ => return None,
            }
        }
        None
    }

    /// What is at least 0 whenever `block` runs.
    pub(super) fn guards_of(&mut self, block: Block) -> Vec<Polynomial> {
        let code = self.code;
        let entering = |to: Block| match *code.flow.cfg.predecessors(to) {
            [from] => code.condition(from, to),
            // LLVM may have left a loop without a block before its header.
            [one, other] if code.flow.dominators.dominates(to, other) => code.condition(one, to),
            [one, other] if code.flow.dominators.dominates(to, one) => code.condition(other, to),
            _ => None,
        };
        let conditions = code.dominators_from(block).filter_map(entering);
        conditions.filter_map(|condition| self.guard(condition)).collect()
    }

    fn guard(&mut self, condition: Condition) -> Option<Polynomial> {
        let guard = if condition.predicate == IntPredicate::Ne {
            let width = self.width(condition.left).filter(|&width| width < u64::BITS)?;
            self.of(condition.right).filter(|right| right.as_constant() == Some(0))?;
            let tested = self.of(condition.left)?;
            self.unsigned(&tested, width)?.offset(-1)?
        } else {
            self.signed_margin(condition)?
        };
        self.atoms().wraps_in(&guard).is_none().then_some(guard)
    }

    /// By how much an inequality holds, if its sides are read as signed, with its larger side.
    fn margin(&mut self, condition: Condition) -> Option<(Polynomial, Polynomial)> {
        use IntPredicate::{Sgt, Slt, Ugt, Ult};
        let (small, large) = condition.ordered()?;
        let (small, large) = (self.of(small)?, self.of(large)?);
        let gap = i128::from(matches!(condition.predicate, Slt | Ult | Sgt | Ugt));
        Some((large.minus(&small)?.offset(-gap)?, large))
    }

    /// What `condition` proves to be at least 0.
    fn signed_margin(&mut self, condition: Condition) -> Option<Polynomial> {
        use IntPredicate::{Sge, Sgt, Sle, Slt};
        let (margin, large) = self.margin(condition)?;
        // An address is only known modulo 2 to the power of 64.
        let module = self.code.module;
        let is_integer = !module.is_pointer(module.value_type(self.code.func, condition.left));
        let is_signed =
            condition.is_same_sign || matches!(condition.predicate, Slt | Sle | Sgt | Sge);
        (is_integer && (is_signed || self.is_non_negative(&large))).then_some(margin)
    }

    /// An upper bound of how often the loop of `header` has gone round when its `block` runs.
    pub(super) fn last_round(&mut self, header: Block, block: Block) -> Option<Polynomial> {
        let code = self.code;
        let sources: &[Block] = code.flow.cfg.predecessors(header);
        self.symbols.walker.steps.take_for_edges(sources.len()).ok()?;
        let mut latches = sources.iter().filter(|&&from| code.loops.contains(header, from));
        let (Some(&latch), None) = (latches.next(), latches.next()) else { return None };
        let mut on_every_round =
            code.dominators_from(latch).filter(|&test| code.loops.innermost(test) == Some(header));
        on_every_round.find_map(|test| {
            let &[yes, no] = code.body.successors(test) else { return None };
            let stay = match [yes, no].map(|next| code.loops.contains(header, next)) {
                [true, false] => yes,
                [false, true] => no,
                _ => return None,
            };
            let limit = self.last_to_stay(header, test, code.condition(test, stay)?)?;
            let is_after_test = code.flow.cfg.predecessors(stay) == [test]
                && code.flow.dominators.dominates(stay, block);
            if is_after_test {
                return Some(limit);
            }
            limit.offset(1).filter(|last| self.is_non_negative(last))
        })
    }

    /// The last round in which `condition` can keep the loop going.
    fn last_to_stay(
        &mut self,
        header: Block,
        test: Block,
        condition: Condition,
    ) -> Option<Polynomial> {
        let round = self.atoms().number(Atom::Round(header));
        let width = self.width(condition.left)?;
        if condition.predicate == IntPredicate::Ne {
            let distance =
                self.of(condition.right)?.minus(&self.of(condition.left)?)?.modulo(width);
            let (step, first) = distance.split(round)?;
            let last = first.divided(step.as_constant()?.checked_neg()?)?;
            // With no other way out, a negative count would mean more rounds than any run has.
            let must_be_met = width == u64::BITS
                && step.as_constant()?.unsigned_abs() <= 1 << 8
                && self.is_only_exit(header, test);
            if must_be_met && !self.is_non_negative(&last) && self.atoms().is_invariant(&last) {
                self.guards.push(last.clone());
            }
            return last.offset(-1).filter(|_| self.is_non_negative(&last));
        }
        // The front end's own test is right, whatever flags it has left.
        let (step, first) = self.margin(condition)?.0.modulo(width).split(round)?;
        if step.as_constant() == Some(-1)
            && matches!(self.atoms().beyond_span(&first), Some(-1 | 0))
        {
            return Some(first);
        }
        let margin = self.signed_margin(condition)?;
        let (step, first) =
            margin.split(round).filter(|_| self.atoms().wraps_in(&margin).is_none())?;
        let step = step.as_constant()?.checked_neg().filter(|&step| step > 0)?;
        first
            .as_constant()
            .map(|first| Polynomial::constant(first.div_euclid(step)))
            .or_else(|| first.divided(step))
    }

    fn is_only_exit(&self, header: Block, test: Block) -> bool {
        let Code { body, loops, .. } = self.code;
        let mut blocks: Vec<Block> = vec![header];
        while let Some(block) = blocks.pop() {
            let leaves = body.successors(block).iter().any(|&next| !loops.contains(header, next));
            if (leaves && block != test) || self.symbols.walker.steps.take().is_err() {
                return false;
            }
            blocks.extend(
                self.code
                    .flow
                    .dominators
                    .children(block)
                    .iter()
                    .filter(|&&next| loops.contains(header, next)),
            );
        }
        true
    }
}
