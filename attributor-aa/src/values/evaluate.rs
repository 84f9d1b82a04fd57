//! The transfer functions of the nodes that only compute.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use attributor_ir::{BinaryOp, ConstKind, InstFlags, IntPredicate, Module, Type, sign_extend};
use smallvec::SmallVec;

use super::instance::{Instance, NodeFacts};
use crate::fact::{Doubts, Fact, Values, tracked_width, truncate};
use crate::fact_pool::FactId;
use crate::graph::{Graph, Node, Op, Table};
use crate::integer::{self, Integers, Intrinsic, Outcome};
use crate::pointers::read_constant;

/// The most elements of a constant array that one load is joined over.
const MAX_LOOKED_UP: usize = 64;

/// All that [`evaluate`] looks at for a node with one or two operands, in any function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Operation {
    op: Op,
    ty: Type,
    operands: [(Type, FactId); 2],
    has_one_source: bool,
}

impl Hash for Operation {
    /// The other fields seldom tell two operations apart.
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.op, self.ty, self.operands[0], self.operands[1].1).hash(state);
    }
}

impl Operation {
    /// `None` if it does not cover the inputs of `node`.
    #[inline]
    pub(super) fn of(graph: &Graph, instance: &Instance, node: Node) -> Option<Self> {
        let data = graph.node(node);
        let input = |node: Node| (graph.node(node).ty, instance.fact(node));
        let (operands, has_one_source) = match (data.op, graph.operands(node)) {
            (Op::Lookup(_) | Op::Struct, _) => return None,
            (_, &[only]) => ([input(only), (Type::VOID, FactId::UNREACHED)], true),
            (_, &[left, right]) => {
                ([input(left), input(right)], left == right && left != Node::UNKNOWN)
            }
            _ => return None,
        };
        Some(Self { op: data.op, ty: data.ty, operands, has_one_source })
    }
}

/// The fact of `node`, which only computes, given the `facts` of all nodes.
pub(super) fn evaluate(module: &Module, graph: &Graph, facts: NodeFacts<'_>, node: Node) -> Fact {
    let data = graph.node(node);
    let it = Evaluation { module, graph, facts, node, operands: graph.operands(node) };
    let cap = facts.pool.cap;
    match data.op {
        // These pass poison on, and wait for an operand that has no value yet.
        Op::Binary(..)
        | Op::Compare(..)
        | Op::Cast(..)
        | Op::Intrinsic(_)
        | Op::Float(_)
        | Op::FloatCompare(_)
        | Op::FloatCast(_)
        | Op::Checked(..)
        | Op::Offset
            if it.operand_facts().any(Fact::is_unreached_or_poison) =>
        {
            Fact::new(Values::NoneDefined, it.doubts() - Doubts::INCLUDES_UNDEF)
        }
        Op::Binary(op, flags) => it.binary(op, flags),
        Op::Compare(predicate, flags) => it.compare(predicate, flags),
        Op::Cast(op, flags) => {
            it.finish(integer::cast(op, flags, &it.integers(0), it.width(node), cap))
        }
        Op::Intrinsic(intrinsic) => it.intrinsic(intrinsic),
        Op::Float(_) | Op::FloatCompare(_) | Op::FloatCast(_) => {
            let first = (it.fact(0), graph.node(it.operands[0]).ty);
            let last: &Fact = it.fact(it.operands.len() - 1);
            let result = super::floats::evaluate(module, data.op, data.ty, first, last);
            result.map_or(Fact::UNKNOWN, |fact| Fact { doubts: it.doubts(), ..fact })
        }
        Op::Checked(op, signed) => it.checked(op, signed),
        Op::Select => it.select(),
        Op::Freeze => freeze(it.fact(0)),
        Op::Refine(predicate) => it.refined(predicate),
        Op::Arm(predicate) => it.arm(predicate),
        Op::Observe => it.fact(0).detached(),
        Op::Offset if it.fact(0).is_non_null() => {
            Fact::new(Values::NonNull, it.doubts() | Doubts::UNDEFINED)
        }
        Op::Offset => Fact::UNKNOWN,
        Op::Field(index) => it.fact(0).field(index.into()),
        Op::Struct => Fact::of_fields(it.operand_facts().cloned()),
        Op::Lookup(table) => {
            let mut result = look_up(
                module,
                &graph.rare().tables[table as usize],
                &it.integers(0),
                data.ty,
                cap,
            );
            result.doubts |= it.doubts();
            result
        }
        Op::Constant(_)
        | Op::Opaque(_)
        | Op::Parameter(_)
        | Op::Phi
        | Op::Output(..)
        | Op::Restrict(_)
        | Op::LoadGlobal(..)
        | Op::StoreGlobal(..)
        | Op::Call(_)
        | Op::Jump
        | Op::Branch
        | Op::Switch
        | Op::Return
        | Op::Unwind
        | Op::Stop => unreachable!("the solver itself handles {:?}", data.op),
    }
}

/// One node, with the facts of its operands.
struct Evaluation<'a> {
    module: &'a Module,
    graph: &'a Graph,
    facts: NodeFacts<'a>,
    node: Node,
    operands: &'a [Node],
}

impl<'a> Evaluation<'a> {
    /// The fact of the operand with this index.
    #[inline]
    fn fact(&self, index: usize) -> &'a Fact {
        self.facts.of(self.operands[index])
    }

    #[inline]
    fn operand_facts(&self) -> impl Iterator<Item = &'a Fact> {
        self.operands.iter().map(|&operand| self.facts.of(operand))
    }

    #[inline]
    fn integers(&self, index: usize) -> Cow<'a, Integers> {
        self.fact(index).integers(self.width(self.operands[index]))
    }

    #[inline]
    fn width(&self, node: Node) -> u32 {
        tracked_width(self.module, self.graph.node(node).ty).unwrap_or(1)
    }

    #[inline]
    fn cap(&self) -> usize {
        self.facts.pool.cap
    }

    /// The doubts about any operand.
    fn doubts(&self) -> Doubts {
        self.operand_facts().fold(Doubts::empty(), |all, fact| all | fact.doubts)
    }

    /// The fact for the `outcome` of integer arithmetic on the operands.
    fn finish(&self, outcome: Outcome) -> Fact {
        let poison = if outcome.may_poison { Doubts::UNDEFINED } else { Doubts::empty() };
        Fact::from_integers(outcome.values, self.doubts() | poison)
    }

    /// The input that the node equals, because it copies an operand that does.
    fn equals(&self) -> Option<u16> {
        self.facts.of(copied_operand(self.module, self.graph, self.facts, self.node)?).equals
    }

    /// Whether the two operands are the same value.
    fn has_equal_operands(&self) -> bool {
        (self.operands[0] == self.operands[1] && self.operands[0] != Node::UNKNOWN)
            || (self.fact(0).equals.is_some() && self.fact(0).equals == self.fact(1).equals)
    }

    /// The constant that equal operands give. If they are undef, both uses must be chosen alike.
    fn of_equal_operands(&self, value: u128) -> Fact {
        let doubts = if self.doubts().is_empty() { Doubts::empty() } else { Doubts::all() };
        Fact { doubts, ..Fact::integer(self.width(self.node), value) }
    }

    fn binary(&self, op: BinaryOp, flags: InstFlags) -> Fact {
        if matches!(op, BinaryOp::Sub | BinaryOp::Xor) && self.has_equal_operands() {
            return self.of_equal_operands(0);
        }
        let outcome = integer::binary(op, flags, &self.integers(0), &self.integers(1), self.cap());
        Fact { equals: self.equals(), ..self.finish(outcome) }
    }

    fn compare(&self, predicate: IntPredicate, flags: InstFlags) -> Fact {
        use IntPredicate::{Eq, Sge, Sle, Uge, Ule};
        if self.has_equal_operands() {
            return self.of_equal_operands(matches!(predicate, Eq | Uge | Ule | Sge | Sle).into());
        }
        let values = if self.module.is_pointer(self.graph.node(self.operands[0]).ty) {
            compare_pointers(self.module, predicate, self.fact(0), self.fact(1))
        } else {
            integer::compare(predicate, &self.integers(0), &self.integers(1))
        };
        self.finish(Outcome { values, may_poison: flags.contains(InstFlags::SAMESIGN) })
    }

    fn intrinsic(&self, intrinsic: Intrinsic) -> Fact {
        let owned: SmallVec<[Cow<'_, Integers>; 3]> =
            (0..self.operands.len()).map(|index| self.integers(index)).collect();
        let operands: SmallVec<[&Integers; 3]> = owned.iter().map(Cow::as_ref).collect();
        let outcome = integer::intrinsic(intrinsic, &operands, self.cap());
        Fact { equals: self.equals(), ..self.finish(outcome) }
    }

    /// The struct of the wrapped result, and of whether it overflowed.
    fn checked(&self, op: BinaryOp, signed: bool) -> Fact {
        let [left, right] = [0, 1].map(|index| self.integers(index));
        let wrapped =
            self.finish(integer::binary(op, InstFlags::empty(), &left, &right, self.cap()));
        let overflows = integer::overflows(op, signed, &left, &right);
        Fact::of_fields([wrapped, Fact::from_integers(overflows, self.doubts())].into_iter())
    }

    fn select(&self) -> Fact {
        let condition = self.integers(0);
        let mut result = Fact::UNREACHED;
        if condition.contains(1) {
            let _ = result.join(self.fact(1), self.cap());
        }
        if condition.contains(0) {
            let _ = result.join(self.fact(2), self.cap());
        }
        result.doubts |= self.fact(0).doubts;
        result
    }

    fn refined(&self, predicate: IntPredicate) -> Fact {
        let width = tracked_width(self.module, self.graph.node(self.node).ty);
        refine(self.fact(0), predicate, self.fact(1), width, self.cap())
    }

    fn arm(&self, predicate: IntPredicate) -> Fact {
        let mut result = self.refined(predicate);
        // The test may have seen one value of an undef and the arm another.
        if !self.fact(0).doubts.is_empty() && result.values != self.fact(0).values {
            result.doubts = Doubts::all();
        }
        result
    }
}

/// Freezing what may be undef or poison gives anything. The fields of a struct have their own doubts.
fn freeze(operand: &Fact) -> Fact {
    if operand.doubts.is_empty() && !matches!(operand.values, Values::Fields(_)) {
        operand.detached()
    } else {
        Fact::new(Values::Anything, Doubts::empty())
    }
}

fn compare_pointers(
    module: &Module,
    predicate: IntPredicate,
    left: &Fact,
    right: &Fact,
) -> Integers {
    let is_unique = |address| matches!(module.constant(address).kind, ConstKind::Global(global) if module.has_own_address(global));
    let are_equal = match (&left.values, &right.values) {
        (Values::Null, Values::Null) => true,
        (Values::Address(a), Values::Address(b)) if a == b => true,
        (&Values::Address(a), &Values::Address(b)) if is_unique(a) && is_unique(b) => false,
        (Values::Null, _) if right.is_non_null() => false,
        (_, Values::Null) if left.is_non_null() => false,
        _ => return Integers::full(1),
    };
    match predicate {
        IntPredicate::Eq => Integers::constant(1, are_equal.into()),
        IntPredicate::Ne => Integers::constant(1, (!are_equal).into()),
        _ => Integers::full(1),
    }
}

/// `subject`, given that `subject predicate bound` holds. `width` is `None` for a pointer.
fn refine(
    subject: &Fact,
    predicate: IntPredicate,
    bound: &Fact,
    width: Option<u32>,
    cap: usize,
) -> Fact {
    let values = match width {
        _ if matches!(subject.values, Values::NoneDefined) => return subject.clone(),
        _ if bound.is_unreached_or_poison() => Values::NoneDefined,
        Some(width) => {
            let narrowed =
                subject.integers(width).satisfying(predicate, &bound.integers(width), cap);
            Fact::from_integers(narrowed, Doubts::empty()).values
        }
        None => match (&subject.values, predicate, &bound.values) {
            (Values::Anything, IntPredicate::Ne, Values::Null) => Values::NonNull,
            (Values::Null, IntPredicate::Ne, Values::Null) => Values::NoneDefined,
            _ => subject.values.clone(),
        },
    };
    if values == Values::NoneDefined {
        return Fact::UNREACHED;
    }
    let doubts =
        if bound.doubts.contains(Doubts::INCLUDES_UNDEF) { Doubts::all() } else { subject.doubts };
    Fact { values, doubts, equals: subject.equals }
}

fn look_up(module: &Module, table: &Table, index: &Integers, ty: Type, cap: usize) -> Fact {
    let mut result = Fact::UNREACHED;
    let Some(indices) = index.potential_values(MAX_LOOKED_UP) else { return Fact::UNKNOWN };
    for &value in indices.values() {
        let element = i32::try_from(sign_extend(value, index.width())).ok();
        let offset = element.and_then(|element| {
            table.stride.checked_mul(element.into())?.checked_add(table.offset)
        });
        let fact = offset
            .map_or(Fact::UNKNOWN, |offset| read_constant(module, table.initializer, offset, ty));
        let _ = result.join(&fact, cap);
    }
    result
}

/// The operand that `node` equals, given the `facts` of all nodes.
pub(crate) fn copied_operand(
    module: &Module,
    graph: &Graph,
    facts: NodeFacts<'_>,
    node: Node,
) -> Option<Node> {
    let data = graph.node(node);
    let operands = graph.operands(node);
    let is = |index: usize, value: u128| facts.of(operands[index]).as_integer() == Some(value);
    match data.op {
        Op::Refine(_) | Op::Arm(_) => Some(operands[0]),
        Op::Restrict(promise) => facts.pool[promise].is_unknown().then(|| operands[0]),
        Op::Select if is(0, 1) => Some(operands[1]),
        Op::Select if is(0, 0) => Some(operands[2]),
        Op::Binary(op, _) => {
            let (identity, commutes) = match op {
                BinaryOp::Add | BinaryOp::Or | BinaryOp::Xor => (0, true),
                BinaryOp::Sub | BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => (0, false),
                BinaryOp::Mul => (1, true),
                BinaryOp::UDiv | BinaryOp::SDiv => (1, false),
                BinaryOp::And => (truncate(u128::MAX, tracked_width(module, data.ty)?), true),
                _ => return None,
            };
            if is(1, identity) {
                return Some(operands[0]);
            }
            (commutes && is(0, identity)).then(|| operands[1])
        }
        Op::Intrinsic(intrinsic) => {
            let wins = match intrinsic {
                Intrinsic::SMax => IntPredicate::Sge,
                Intrinsic::SMin => IntPredicate::Sle,
                Intrinsic::UMax => IntPredicate::Uge,
                Intrinsic::UMin => IntPredicate::Ule,
                _ => return None,
            };
            let width = tracked_width(module, data.ty)?;
            let &[left, right] = operands else { return None };
            // `max(undef, 1)` is at least 1 whatever the choice, and its operand is not.
            let always_wins = |a: Node, b: Node| {
                let (a, b) = (facts.of(a), facts.of(b));
                !(a.doubts | b.doubts).contains(Doubts::INCLUDES_UNDEF)
                    && integer::compare(wins, &a.integers(width), &b.integers(width)).as_constant()
                        == Some(1)
            };
            if always_wins(left, right) {
                return Some(left);
            }
            always_wins(right, left).then_some(right)
        }
        _ => None,
    }
}
