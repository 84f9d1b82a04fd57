//! What branches, switches, selects and assumptions say about the values that they test.
//!
//! Branching on undef or poison is undefined behaviour (LangRef, `br`), so on an edge the test holds
//! for every value that the operands may take.

use attributor_ir::{BinaryOp, CastOp, Inst, InstFlags, IntPredicate, Opcode, Type};

use super::builder::Builder;
use super::{Node, Op};
use crate::fact::{Fact, Values, tracked_width};

/// How far a condition is taken apart.
const MAX_DEPTH: u32 = 4;
/// The most cases that the default edge of a switch rules out.
const MAX_EXCLUDED_CASES: usize = 8;

impl Builder<'_> {
    /// Narrows what `terminator` tests, for the edge to its successor with this index.
    pub(super) fn learn_from_edge(&mut self, terminator: Inst, successor: usize) {
        match (self.body.inst(terminator).opcode, self.body.operands(terminator)) {
            (Opcode::Br, &[condition]) => {
                let condition = self.value(condition);
                self.learn(condition, successor == 0, MAX_DEPTH);
            }
            (Opcode::Switch, [tested, cases @ ..]) => {
                let (predicate, cases) = match successor.checked_sub(1) {
                    Some(case) => (IntPredicate::Eq, &cases[case..=case]),
                    None if cases.len() <= MAX_EXCLUDED_CASES => (IntPredicate::Ne, cases),
                    None => return,
                };
                for &case in cases {
                    let (tested, case) = (self.value(*tested), self.value(case));
                    self.learn_relation(tested, predicate, case, MAX_DEPTH);
                }
            }
            _ => {}
        }
    }

    /// From here down, `condition` is known to be true.
    pub(super) fn assume(&mut self, condition: Node) {
        self.learn(condition, true, MAX_DEPTH);
    }

    fn learn(&mut self, condition: Node, holds: bool, depth: u32) {
        let condition = self.original(condition);
        let (data, Some(depth)) = (*self.graph.node(condition), depth.checked_sub(1)) else {
            return;
        };
        let operand = |builder: &Self, index: usize| builder.graph.operands(condition)[index];
        if data.ty != Type::I1 {
            return;
        }
        if self.is_worth_narrowing(condition) {
            let truth = self.constant(Fact::integer(1, holds.into()), Type::I1);
            self.narrow(condition, IntPredicate::Eq, truth);
        }
        match data.op {
            Op::Compare(predicate, _) => {
                let (left, right) = (operand(self, 0), operand(self, 1));
                let predicate = if holds { predicate } else { predicate.inverse() };
                self.learn_relation(left, predicate, right, depth);
                self.learn_relation(right, predicate.swapped(), left, depth);
            }
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), _)
                if holds == (op == BinaryOp::And) =>
            {
                self.learn(operand(self, 0), holds, depth);
                self.learn(operand(self, 1), holds, depth);
            }
            Op::Binary(BinaryOp::Xor, _) if self.literal_integer(operand(self, 1)) == Some(1) => {
                self.learn(operand(self, 0), !holds, depth);
            }
            // `select c, x, false` is "c and x"; `select c, true, x` is "c or x".
            Op::Select => {
                let (ruled_out, taken) = if holds { (2, 1) } else { (1, 2) };
                if self.literal_integer(operand(self, ruled_out)) == Some((!holds).into()) {
                    self.learn(operand(self, 0), holds, depth);
                    self.learn(operand(self, taken), holds, depth);
                }
            }
            _ => {}
        }
    }

    /// From here down, `subject predicate bound` holds.
    fn learn_relation(&mut self, subject: Node, predicate: IntPredicate, bound: Node, depth: u32) {
        let (original, bound) = (self.original(subject), self.renamed(bound));
        let data = *self.graph.node(original);
        if matches!(data.op, Op::Constant(_)) {
            return;
        }
        if tracked_width(self.module, data.ty).is_none() {
            // Equal pointers need not have the same provenance, so only "not null" is learned.
            let is_null = matches!(self.graph.node(bound).op, Op::Constant(literal)
                if self.graph.literals[literal as usize].values == Values::Null);
            if is_null && predicate == IntPredicate::Ne && self.is_worth_narrowing(original) {
                self.narrow(original, predicate, bound);
            }
            return;
        }
        // A step of arithmetic is undone, to narrow its operand as well.
        let (inner, inverse) = match (data.op, self.graph.operands(original)) {
            (Op::Cast(CastOp::ZExt | CastOp::SExt, _), &[inner]) => {
                (inner, Some(Op::Cast(CastOp::Trunc, InstFlags::empty())))
            }
            (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), _), &[inner, step])
                if self.literal_integer(step).is_some() =>
            {
                let opposite = if op == BinaryOp::Add { BinaryOp::Sub } else { BinaryOp::Add };
                (inner, Some(Op::Binary(opposite, InstFlags::empty())))
            }
            _ => (original, None),
        };
        let inner_type = self.graph.node(inner).ty;
        let is_zero_test = matches!(predicate, IntPredicate::Eq | IntPredicate::Ne)
            && self.literal_integer(bound) == Some(0);
        if is_zero_test && inner_type == Type::I1 && matches!(data.op, Op::Cast(..)) {
            self.learn(inner, predicate == IntPredicate::Ne, depth);
        }
        let inverse = inverse.filter(|_| self.is_worth_narrowing(self.original(inner)));
        if inverse.is_none() && !self.is_worth_narrowing(original) {
            return;
        }
        let narrowed = self.narrow(original, predicate, bound);
        if let Some(inverse) = inverse {
            let mut operands: smallvec::SmallVec<[Node; 2]> = self.graph.operands(original).into();
            operands[0] = narrowed;
            let undone = self.emit(inverse, inner_type, &operands);
            self.narrow(inner, IntPredicate::Eq, undone);
        }
    }

    fn narrow(&mut self, subject: Node, predicate: IntPredicate, bound: Node) -> Node {
        let subject = self.renamed(subject);
        let narrower =
            self.emit(Op::Refine(predicate), self.graph.node(subject).ty, &[subject, bound]);
        self.rename(subject, narrower);
        narrower
    }

    /// Whether anything but the test can use `node`.
    fn is_worth_narrowing(&self, node: Node) -> bool {
        let data = self.graph.node(node);
        let is_result = self.graph.results[data.inst.index()] == node;
        let has_variables = !self.graph.tracked.is_empty() || !self.cells.all().is_empty();
        // A variable may hand the node to any number of readers.
        let may_be_stored = has_variables && data.ty != Type::I1;
        !matches!(data.op, Op::Constant(_))
            && (!is_result || may_be_stored || self.use_counts[data.inst.index()] > 1)
    }

    fn literal_integer(&self, node: Node) -> Option<u128> {
        let Op::Constant(literal) = self.graph.node(node).op else { return None };
        self.graph.literals[literal as usize].as_integer()
    }

    /// A select in which an arm that the condition tests is narrowed with `narrowing`.
    pub(super) fn select(
        &mut self,
        ty: Type,
        condition: Node,
        arms: [Node; 2],
        narrowing: fn(IntPredicate) -> Op,
    ) -> Node {
        let condition = self.typed(condition, Type::I1);
        let then = self.narrow_arm(arms[0], condition, true, narrowing, MAX_DEPTH);
        let otherwise = self.narrow_arm(arms[1], condition, false, narrowing, MAX_DEPTH);
        self.emit(Op::Select, ty, &[condition, then, otherwise])
    }

    fn narrow_arm(
        &mut self,
        arm: Node,
        condition: Node,
        holds: bool,
        narrowing: fn(IntPredicate) -> Op,
        depth: u32,
    ) -> Node {
        let (condition, data) = (self.original(condition), *self.graph.node(arm));
        let &[left, right] = self.graph.operands(condition) else { return arm };
        match self.graph.node(condition).op {
            _ if depth == 0 || matches!(data.op, Op::Constant(_)) => arm,
            Op::Compare(predicate, _) => {
                let predicate = if holds { predicate } else { predicate.inverse() };
                let (predicate, bound) = match self.original(arm) {
                    subject if subject == self.original(left) => (predicate, right),
                    subject if subject == self.original(right) => (predicate.swapped(), left),
                    _ => return arm,
                };
                let narrowed = self.emit(narrowing(predicate), data.ty, &[arm, bound]);
                self.alias(narrowed, arm);
                narrowed
            }
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), _)
                if holds == (op == BinaryOp::And) =>
            {
                let arm = self.narrow_arm(arm, left, holds, narrowing, depth - 1);
                self.narrow_arm(arm, right, holds, narrowing, depth - 1)
            }
            _ => arm,
        }
    }
}
