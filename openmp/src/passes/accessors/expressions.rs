//! Compares versions of a variable by the expressions that define them.

use attributor_aa::FunctionFacts;
use attributor_aa::internals::{Definition, Equalities, Node};
use attributor_core::Term;
use attributor_core::internals::Variable;
use attributor_ir::{Inst, Operand, Type};

/// How many operators deep an expression is taken apart.
const MAX_DEPTH: u32 = 6;

/// The expressions of one function.
#[derive(Clone, Copy)]
pub(super) struct Expressions<'a> {
    pub(super) facts: &'a FunctionFacts<'a>,
    pub(super) classes: &'a Equalities,
}

impl Expressions<'_> {
    /// Whether `a` and `b` are sure to be equal.
    pub(super) fn are_same(self, a: Node, b: Node) -> bool {
        self.are_same_within(a, b, MAX_DEPTH)
    }

    /// Whether `setter`, which gives `variable` the `value`, leaves nothing of the old one.
    pub(super) fn overwrites(self, setter: Inst, variable: Variable, value: &Term) -> bool {
        let Some(old) = self.facts.version_before(setter, variable) else { return false };
        let Some(new) = self.facts.version_after(setter, variable) else { return false };
        let chosen: &Term = self.chosen_arm(value, new).unwrap_or(value);
        let may_keep = chosen.mentions(&Term::Current) || chosen.mentions(&Term::Unknown);
        // Under a branch, an old version that is a select may have become one of its arms.
        let mut olds: Vec<Node> = vec![old];
        for node in [old, self.classes.leader(old)] {
            if let Definition::Select([_, a, b]) = self.facts.definition(node) {
                olds.extend([a, b]);
            }
        }
        let is_independent = |&old: &Node| {
            self.is_independent_within(setter, self.classes.leader(old), new, MAX_DEPTH)
        };
        !may_keep || olds.iter().all(is_independent)
    }

    /// The arm of the select `value` that gives `node`, if the arguments alone decide that.
    fn chosen_arm(self, value: &Term, node: Node) -> Option<&Term> {
        let (Term::Select(parts), Definition::Select([condition, ..])) =
            (value, self.facts.definition(node))
        else {
            return None;
        };
        let Operand::Int(_, holds) = self.facts.constant(condition)? else { return None };
        (!parts[0].mentions(&Term::Current)).then(|| &parts[if holds == 0 { 2 } else { 1 }])
    }

    fn are_same_within(self, a: Node, b: Node, depth: u32) -> bool {
        let Self { facts, classes } = self;
        if facts.constant(a).is_some() && facts.constant(a) == facts.constant(b) {
            return true;
        }
        let (a, b) = (classes.leader(a), classes.leader(b));
        let all_same = |xs: &[Node], ys: &[Node]| {
            xs.iter().zip(ys).all(|(&x, &y)| self.are_same_within(x, y, depth - 1))
        };
        match (facts.definition(a), facts.definition(b)) {
            _ if a == b => facts.ty(a) != Type::VOID,
            _ if depth == 0 => false,
            (Definition::Binary(p, xs), Definition::Binary(q, ys)) => p == q && all_same(&xs, &ys),
            (Definition::Compare(p, xs), Definition::Compare(q, ys))
            | (Definition::Extreme(p, xs), Definition::Extreme(q, ys)) => {
                p == q && all_same(&xs, &ys)
            }
            (Definition::Cast(p, x, s), Definition::Cast(q, y, t)) => {
                p == q && s == t && all_same(&[x], &[y])
            }
            (Definition::Select(xs), Definition::Select(ys)) => all_same(&xs, &ys),
            _ => false,
        }
    }

    fn is_independent_within(self, setter: Inst, old: Node, node: Node, depth: u32) -> bool {
        let node = self.classes.leader(node);
        let all = |nodes: &[Node]| {
            depth > 0
                && nodes.iter().all(|&it| self.is_independent_within(setter, old, it, depth - 1))
        };
        match self.facts.definition(node) {
            _ if node == old => false,
            Definition::Binary(_, nodes)
            | Definition::Compare(_, nodes)
            | Definition::Extreme(_, nodes) => all(&nodes),
            Definition::Cast(_, operand, _) => all(&[operand]),
            Definition::Select(nodes) => all(&nodes),
            // An unknown value that the setter leaves may be the old one.
            Definition::Other(source) => source != setter || self.facts.constant(node).is_some(),
            _ => true,
        }
    }
}
