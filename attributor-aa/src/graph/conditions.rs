//! What branches, switches, selects and assumptions say about the values that they test.
//!
//! Each value that is narrowed gets a pi node, as in e-SSA, and is renamed to it from there down.
//!
//! Branching on undef or poison is undefined behaviour (LangRef, `br`), so on an edge the test holds
//! for every value that the operands may take.

use attributor_ir::{BinaryOp, Block, CastOp, Inst, InstFlags, IntPredicate, Opcode, Type, Value};

use super::builder::Builder;
use super::{Node, Op};
use crate::fact::{Doubts, Fact, Values, tracked_width};
use crate::integer::Integers;

/// How far a condition is taken apart.
const MAX_DEPTH: u32 = 4;
/// The most cases that the default edge of a switch rules out.
const MAX_EXCLUDED_CASES: usize = 8;
/// The most constants that the edges into a block are summed up as.
const SET_SIZE: usize = crate::Options::DEFAULT_POTENTIAL_VALUES;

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

    /// Narrows a value that every edge into `block` has compared with a constant, as the cases of a
    /// switch that share a body do.
    pub(super) fn learn_from_join(&mut self, block: Block) {
        let mut union: Option<(Node, Integers)> = None;
        for &edge in self.graph.edges.incoming(block) {
            let Some((subject, allowed)) = self.allowed_on(edge as usize) else { return };
            match &mut union {
                None => union = Some((subject, allowed)),
                Some((shared, all)) if *shared == subject => _ = all.join(&allowed, SET_SIZE),
                Some(_) => return,
            }
        }
        if let Some((subject, all)) = union.filter(|(_, all)| !all.is_full()) {
            let fact = Fact::from_integers(all, Doubts::empty());
            let bound = self.constant(fact, self.graph.node(subject).ty);
            self.learn_relation(subject, IntPredicate::Eq, bound, MAX_DEPTH);
        }
    }

    /// The value that a forward edge compares with a constant, and what it may be on that edge.
    fn allowed_on(&self, edge: usize) -> Option<(Node, Integers)> {
        let graph = &self.graph;
        let data = graph.edges.data[edge];
        let end = graph.block_end(data.from);
        let successor = edge - graph.edges.out_of(data.from).start;
        let tested = || self.names.original(graph.operands(end)[0]);
        let (subject, predicate, constant) = match graph.node(end).op {
            _ if data.retreats => return None,
            Op::Switch if successor > 0 => {
                let Value::Const(case) = self.body.operands(graph.node(end).inst)[successor] else {
                    return None;
                };
                (tested(), IntPredicate::Eq, self.module.integer(case)?)
            }
            Op::Branch => {
                let Op::Compare(predicate, _) = graph.node(tested()).op else { return None };
                let &[left, right] = graph.operands(tested()) else { return None };
                let predicate = if successor == 0 { predicate } else { predicate.inverse() };
                (self.names.original(left), predicate, self.literal_integer(right)?)
            }
            _ => return None,
        };
        let width = tracked_width(self.module, graph.node(subject).ty)?;
        let constant = Integers::constant(width, constant);
        Some((subject, Integers::full(width).satisfying(predicate, &constant, SET_SIZE)))
    }

    /// From here down, `condition` is known to be true.
    pub(super) fn assume(&mut self, condition: Node) {
        self.learn(condition, true, MAX_DEPTH);
    }

    fn learn(&mut self, condition: Node, holds: bool, depth: u32) {
        let condition = self.names.original(condition);
        let Some(depth) = depth.checked_sub(1) else { return };
        let data = *self.graph.node(condition);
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
            Op::Cast(CastOp::Trunc, _) => {
                if let Some(flag) = self.widened_flag(operand(self, 0)) {
                    self.learn(flag, holds, depth);
                }
            }
            Op::Phi => self.learn_from_phi(condition, holds, depth),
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

    /// The `i1` that `node` is an extension of, so that its lowest bit and its being nonzero say the same.
    fn widened_flag(&self, mut node: Node) -> Option<Node> {
        for _ in 0..MAX_DEPTH {
            node = self.names.original(node);
            let is_extension = matches!(
                self.graph.node(node).op,
                Op::Cast(CastOp::ZExt | CastOp::SExt, _) | Op::Restrict(_)
            );
            if !is_extension {
                return None;
            }
            node = *self.graph.operands(node).first()?;
            if self.graph.node(node).ty == Type::I1 {
                return Some(node);
            }
        }
        None
    }

    /// Front ends make `a && b` a phi of `false` and `b`. If only one forward edge can have given
    /// `phi` its value, control came that way, and past the branch that leads only there.
    fn learn_from_phi(&mut self, phi: Node, holds: bool, depth: u32) {
        const MAX_EDGES: usize = 8;
        let edges = self.graph.edges.incoming(self.graph.node(phi).block);
        if edges.len() > MAX_EDGES {
            return;
        }
        let mut possible = (edges.iter().zip(self.graph.operands(phi)))
            .filter(|&(_, &value)| self.literal_integer(value) != Some((!holds).into()));
        let (Some((&edge, &value)), None) = (possible.next(), possible.next()) else { return };
        let mut edge = self.graph.edges.data[edge as usize];
        if edge.retreats {
            return;
        }
        self.learn(value, holds, depth);
        for _ in 0..depth {
            let &[only] = self.graph.edges.incoming(edge.from) else { return };
            edge = self.graph.edges.data[only as usize];
            let end = self.graph.block_end(edge.from);
            if self.graph.node(end).op == Op::Branch {
                let is_taken = only as usize == self.graph.edges.out_of(edge.from).start;
                self.learn(self.graph.operands(end)[0], is_taken, depth);
            }
        }
    }

    /// From here down, `subject predicate bound` holds.
    fn learn_relation(&mut self, subject: Node, predicate: IntPredicate, bound: Node, depth: u32) {
        let original = self.names.original(subject);
        let bound = self.names.renamed(bound);
        let data = *self.graph.node(original);
        if matches!(data.op, Op::Constant(_)) {
            return;
        }
        if tracked_width(self.module, data.ty).is_none() {
            // Equal pointers need not have the same provenance, so only "not null" is learned.
            let is_null = matches!(self.graph.node(bound).op, Op::Constant(literal)
                if self.fact(literal).values == Values::Null);
            if is_null && predicate == IntPredicate::Ne && self.is_worth_narrowing(original) {
                self.narrow(original, predicate, bound);
            }
            return;
        }
        // A step of arithmetic is undone, to narrow its operand as well.
        let (inner, mut inverse) = match (data.op, self.graph.operands(original)) {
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
        if is_zero_test && let Some(flag) = self.widened_flag(original) {
            self.learn(flag, predicate == IntPredicate::Ne, depth);
        }
        if inverse.is_some() && !self.is_worth_narrowing(self.names.original(inner)) {
            inverse = None;
        }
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
        let subject = self.names.renamed(subject);
        let narrower =
            self.emit(Op::Refine(predicate), self.graph.node(subject).ty, &[subject, bound]);
        self.names.rename(subject, narrower);
        narrower
    }

    /// Whether anything but the test can use `node`.
    fn is_worth_narrowing(&self, node: Node) -> bool {
        let data = self.graph.node(node);
        let is_result = self.graph.results[data.inst.index()] == node;
        let has_variables = !self.graph.tracked().is_empty() || !self.cells.all().is_empty();
        // A variable may hand the node to any number of readers.
        let may_be_stored = has_variables && data.ty != Type::I1;
        !matches!(data.op, Op::Constant(_))
            && (!is_result || may_be_stored || self.graph.use_counts.as_value(data.inst) > 1)
    }

    fn literal_integer(&self, node: Node) -> Option<u128> {
        let Op::Constant(literal) = self.graph.node(node).op else { return None };
        self.fact(literal).as_integer()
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
        let condition = self.names.original(condition);
        let data = *self.graph.node(arm);
        let &[left, right] = self.graph.operands(condition) else { return arm };
        match self.graph.node(condition).op {
            _ if depth == 0 || matches!(data.op, Op::Constant(_)) => arm,
            Op::Compare(predicate, _) => {
                let predicate = if holds { predicate } else { predicate.inverse() };
                let (predicate, bound) = match self.names.original(arm) {
                    subject if subject == self.names.original(left) => (predicate, right),
                    subject if subject == self.names.original(right) => (predicate.swapped(), left),
                    _ => return arm,
                };
                let narrowed = self.emit(narrowing(predicate), data.ty, &[arm, bound]);
                self.names.alias(narrowed, arm);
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
