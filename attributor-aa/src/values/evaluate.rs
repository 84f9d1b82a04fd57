//! The transfer functions of the nodes that only compute.

use std::hash::{Hash, Hasher};

use attributor_ir::{BinaryOp, ConstKind, InstFlags, IntPredicate, Module, Type, sign_extend};
use smallvec::SmallVec;

use super::Instance;
use crate::fact::{Doubts, Fact, Values, tracked_width, truncate};
use crate::fact_pool::{FactId, FactPool};
use crate::graph::{Graph, Node, Op, Table};
use crate::integer::{self, Integers, Intrinsic, Outcome};
use crate::pointers::read_constant;

/// The most elements of a constant array that one load is joined over.
const MAX_LOOKED_UP: usize = 64;

/// The fact of each node of one function.
#[derive(Clone, Copy)]
pub(crate) struct NodeFacts<'a> {
    pub(super) pool: &'a FactPool,
    pub(super) instance: &'a Instance,
}

impl<'a> NodeFacts<'a> {
    #[inline]
    fn of(self, node: Node) -> &'a Fact {
        &self.pool[self.instance.fact(node)]
    }
}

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

/// The fact of `node`, given the `facts` of all nodes.
pub(super) fn evaluate(module: &Module, graph: &Graph, facts: NodeFacts<'_>, node: Node) -> Fact {
    let cap = facts.pool.cap;
    let (data, operands) = (graph.node(node), graph.operands(node));
    let fact = |index: usize| facts.of(operands[index]);
    let width = |ty: Type| tracked_width(module, ty).unwrap_or(1);
    let integers = |index: usize| fact(index).integers(width(graph.node(operands[index]).ty));
    let doubts =
        || (0..operands.len()).fold(Doubts::empty(), |all, index| all | fact(index).doubts);
    let finish = |outcome: Outcome| {
        let poison = if outcome.may_poison { Doubts::UNDEFINED } else { Doubts::empty() };
        Fact::from_integers(outcome.values, doubts() | poison)
    };
    let are_twins = || {
        (operands[0] == operands[1] && operands[0] != Node::UNKNOWN)
            || (fact(0).equals.is_some() && fact(0).equals == fact(1).equals)
    };
    // Both uses of one undef may be chosen alike.
    let of_twins = |value: u128| {
        let doubts = if doubts().is_empty() { Doubts::empty() } else { Doubts::all() };
        Fact { doubts, ..Fact::integer(width(data.ty), value) }
    };
    let equals =
        || copied_operand(module, graph, facts, node).and_then(|copied| facts.of(copied).equals);
    match data.op {
        Op::Binary(..)
        | Op::Compare(..)
        | Op::Cast(..)
        | Op::Intrinsic(_)
        | Op::Checked(..)
        | Op::Offset
            if (0..operands.len()).any(|index| fact(index).is_unreached_or_poison()) =>
        {
            Fact::new(Values::NoneDefined, doubts() - Doubts::INCLUDES_UNDEF)
        }
        Op::Binary(BinaryOp::Sub | BinaryOp::Xor, _) if are_twins() => of_twins(0),
        Op::Binary(op, flags) => Fact {
            equals: equals(),
            ..finish(integer::binary(op, flags, &integers(0), &integers(1), cap))
        },
        Op::Compare(predicate, _) if are_twins() => {
            use IntPredicate::{Eq, Sge, Sle, Uge, Ule};
            of_twins(matches!(predicate, Eq | Uge | Ule | Sge | Sle).into())
        }
        Op::Compare(predicate, flags) => {
            let values = if module.is_pointer(graph.node(operands[0]).ty) {
                compare_pointers(module, predicate, fact(0), fact(1))
            } else {
                integer::compare(predicate, &integers(0), &integers(1))
            };
            finish(Outcome { values, may_poison: flags.contains(InstFlags::SAMESIGN) })
        }
        Op::Cast(op, flags) => finish(integer::cast(op, flags, &integers(0), width(data.ty), cap)),
        Op::Intrinsic(intrinsic) => {
            let all: SmallVec<[_; 3]> = (0..operands.len()).map(integers).collect();
            let all: SmallVec<[&Integers; 3]> = all.iter().map(|operand| &**operand).collect();
            Fact { equals: equals(), ..finish(integer::intrinsic(intrinsic, &all, cap)) }
        }
        Op::Checked(op, signed) => {
            let wrapped =
                finish(integer::binary(op, InstFlags::empty(), &integers(0), &integers(1), cap));
            let overflows = integer::overflows(op, signed, &integers(0), &integers(1));
            Fact::of_fields([wrapped, Fact::from_integers(overflows, doubts())].into_iter())
        }
        Op::Select => {
            let (condition, mut result) = (integers(0), Fact::UNREACHED);
            for arm in [1, 2].into_iter().filter(|&arm| condition.contains((arm == 1).into())) {
                result.join(fact(arm), cap);
            }
            result.doubts |= fact(0).doubts;
            result
        }
        Op::Freeze if fact(0).doubts.is_empty() && !matches!(fact(0).values, Values::Fields(_)) => {
            fact(0).detached()
        }
        Op::Freeze => Fact::new(Values::Anything, Doubts::empty()),
        Op::Refine(predicate) | Op::Arm(predicate) => {
            let mut result =
                refine(fact(0), predicate, fact(1), tracked_width(module, data.ty), cap);
            // The test may have seen one value of an undef and the arm another.
            if matches!(data.op, Op::Arm(_))
                && !fact(0).doubts.is_empty()
                && result.values != fact(0).values
            {
                result.doubts = Doubts::all();
            }
            result
        }
        Op::Observe => fact(0).detached(),
        Op::Offset if fact(0).is_non_null() => {
            Fact::new(Values::NonNull, doubts() | Doubts::UNDEFINED)
        }
        Op::Field(index) => fact(0).field(index.into()),
        Op::Struct => Fact::of_fields((0..operands.len()).map(|index| fact(index).clone())),
        Op::Lookup(table) => {
            let mut result =
                look_up(module, &graph.tables[table as usize], &integers(0), data.ty, cap);
            result.doubts |= doubts();
            result
        }
        _ => Fact::UNKNOWN,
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
        result.join(&fact, cap);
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
    let (data, operands) = (graph.node(node), graph.operands(node));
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
            is(1, identity)
                .then(|| operands[0])
                .or_else(|| (commutes && is(0, identity)).then(|| operands[1]))
        }
        Op::Intrinsic(intrinsic) => {
            let wins = match intrinsic {
                Intrinsic::SMax => IntPredicate::Sge,
                Intrinsic::SMin => IntPredicate::Sle,
                Intrinsic::UMax => IntPredicate::Uge,
                Intrinsic::UMin => IntPredicate::Ule,
                _ => return None,
            };
            let (width, &[left, right]) = (tracked_width(module, data.ty)?, operands) else {
                return None;
            };
            // `max(undef, 1)` is at least 1 whatever the choice, and its operand is not.
            let always_wins = |a: Node, b: Node| {
                let (a, b) = (facts.of(a), facts.of(b));
                !(a.doubts | b.doubts).contains(Doubts::INCLUDES_UNDEF)
                    && integer::compare(wins, &a.integers(width), &b.integers(width)).as_constant()
                        == Some(1)
            };
            always_wins(left, right)
                .then_some(left)
                .or_else(|| always_wins(right, left).then_some(right))
        }
        _ => None,
    }
}
