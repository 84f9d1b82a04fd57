//! Reads from each branch which threads can take its edges.

use attributor_aa::FunctionFacts;
use attributor_aa::internals::{Definition, Equalities, Node};
use attributor_core::internals::Variable;
use attributor_ir::{BinaryOp, Block, CastOp, IntPredicate, Opcode, Type, Value};
use hashbrown::HashMap;

use super::domain::Domain;
use super::roles::{Role, Roles, is_generic_kernel};

/// How far a condition is taken apart.
const MAX_DEPTH: u32 = 6;

/// By block and successor: the domain that taking the edge guarantees.
pub(super) type Tests = HashMap<(Block, usize), Domain>;

pub(super) fn find_tests(
    roles: &Roles<'_>,
    thread_number: Option<Variable>,
    facts: &FunctionFacts<'_>,
) -> Tests {
    let body = facts.body();
    let mut tests = HashMap::new();
    let tracks = thread_number.is_some_and(|variable| facts.entry_version(variable).is_some());
    if !tracks && !facts.live_insts().any(|inst| roles.of(facts, inst).is_some()) {
        return tests;
    }
    let classes = Equalities::new(facts);
    for block in body.blocks().filter(|&block| facts.is_block_live(block)) {
        let number = thread_number.and_then(|variable| facts.version_at_end(block, variable));
        let test = Test {
            roles,
            facts,
            classes: &classes,
            number: number.map(|node| classes.leader(node)),
        };
        let terminator = body.terminator(block);
        let module = roles.module;
        let Some((&tested, cases)) = body.operands(terminator).split_first() else { continue };
        let case = |value: &Value| {
            if let Value::Const(case) = value { module.signed_integer(*case) } else { None }
        };
        for successor in 0..body.targets(terminator).len() {
            let domain = match (body.inst(terminator).opcode, successor) {
                (Opcode::Br, _) => test.condition(facts.node(tested), successor == 0, MAX_DEPTH),
                (Opcode::Switch, 0) => {
                    let ruled_out = cases.iter().filter_map(case);
                    ruled_out
                        .map(|case| {
                            test.relation(facts.node(tested), IntPredicate::Ne, case, MAX_DEPTH)
                        })
                        .min()
                        .unwrap_or(Domain::Any)
                }
                (Opcode::Switch, _) => case(&cases[successor - 1]).map_or(Domain::Any, |case| {
                    test.relation(facts.node(tested), IntPredicate::Eq, case, MAX_DEPTH)
                }),
                _ => Domain::Any,
            };
            if domain != Domain::Any {
                tests.insert((block, successor), domain);
            }
        }
    }
    tests
}

/// Reads the condition at the end of one block.
struct Test<'t> {
    roles: &'t Roles<'t>,
    facts: &'t FunctionFacts<'t>,
    classes: &'t Equalities,
    /// The class of the thread number there.
    number: Option<Node>,
}

impl Test<'_> {
    fn constant(&self, node: Node) -> Option<i128> {
        let (low, high) = self.facts.range(node)?.signed_bounds()?;
        (low == high).then_some(low)
    }

    /// The threads for which `condition` can have the value `holds`.
    fn condition(&self, condition: Node, holds: bool, depth: u32) -> Domain {
        let Some(depth) = depth.checked_sub(1) else { return Domain::Any };
        let both =
            |a: Domain, b: Domain, all_hold: bool| if all_hold { a.min(b) } else { a.max(b) };
        let part = |node: Node, holds: bool| match self.constant(node) {
            Some(value) if (value != 0) != holds => Domain::Unreached,
            _ => self.condition(node, holds, depth),
        };
        match self.facts.definition(self.classes.leader(condition)) {
            Definition::Compare(predicate, [left, right]) => {
                let predicate = if holds { predicate } else { predicate.inverse() };
                let against = |subject, predicate, bound| {
                    Some(self.relation(subject, predicate, self.constant(bound)?, depth))
                };
                against(left, predicate, right)
                    .or_else(|| against(right, predicate.swapped(), left))
                    .unwrap_or(Domain::Any)
            }
            Definition::Binary(op @ (BinaryOp::And | BinaryOp::Or), [a, b]) => {
                both(part(a, holds), part(b, holds), holds == (op == BinaryOp::And))
            }
            Definition::Binary(BinaryOp::Xor, [a, b]) if self.constant(b) == Some(-1) => {
                part(a, !holds)
            }
            Definition::Select([test, a, b]) => {
                part(test, true).min(part(a, holds)).max(part(test, false).min(part(b, holds)))
            }
            Definition::Cast(CastOp::Trunc, wide, _) => {
                match self.facts.definition(self.classes.leader(wide)) {
                    Definition::Cast(CastOp::ZExt, flag, _) if self.facts.ty(flag) == Type::I1 => {
                        part(flag, holds)
                    }
                    _ => Domain::Any,
                }
            }
            _ => Domain::Any,
        }
        .max(Domain::Primary)
    }

    /// The threads for which `subject predicate bound` can hold.
    fn relation(&self, subject: Node, predicate: IntPredicate, bound: i128, depth: u32) -> Domain {
        use IntPredicate::{Eq, Ne, Sgt, Sle, Slt, Ugt, Ule, Ult};
        let subject = self.classes.leader(subject);
        let is_zero = matches!((predicate, bound), (Eq | Ule | Sle, 0) | (Ult | Slt, 1));
        let is_one = matches!((predicate, bound), (Ne | Ugt | Sgt, 0) | (Eq, 1));
        let definition = self.facts.definition(subject);
        let source = match definition {
            Definition::Other(inst) if self.facts.node(Value::Inst(inst)) == subject => {
                self.roles.of(self.facts, inst).zip(Some(inst))
            }
            _ => None,
        };
        match (definition, source) {
            _ if depth == 0 => Domain::Any,
            _ if is_zero && Some(subject) == self.number => Domain::Primary,
            (_, Some((Role::HardwareIndex, _))) if is_zero => Domain::Primary,
            (_, Some((Role::Chooses, _))) if is_one => Domain::One,
            (_, Some((Role::StartsKernel, inst)))
                if (predicate, bound) == (Eq, -1)
                    && is_generic_kernel(self.roles.module, self.facts, inst) =>
            {
                Domain::Primary
            }
            (Definition::Cast(CastOp::ZExt, flag, _), _)
                if self.facts.ty(flag) == Type::I1 && (is_zero || is_one) =>
            {
                let chosen =
                    if is_one && self.is_masked(subject) { Domain::One } else { Domain::Any };
                self.condition(flag, is_one, depth - 1).min(chosen)
            }
            (Definition::Cast(CastOp::ZExt | CastOp::SExt, narrow, _), _)
                if is_zero && self.facts.ty(narrow) != Type::I1 =>
            {
                self.relation(narrow, predicate, bound, depth - 1)
            }
            _ => Domain::Any,
        }
    }

    /// Whether `result` is that of `__kmpc_masked`, which the plugin gives as a comparison, and the
    /// filter is not each thread's own number.
    fn is_masked(&self, result: Node) -> bool {
        let inst = self.facts.source(result);
        self.roles.of(self.facts, inst) == Some(Role::Chooses)
            && self.facts.node(Value::Inst(inst)) == result
            && self.facts.argument(inst, 2).map(|filter| self.classes.leader(filter)) != self.number
    }
}
