//! Which nodes of a function are the same value.
//!
//! Each node points to one that it copies: a narrower name to the wider, a select with a known
//! condition to its arm, a call to the argument that comes back, a phi to the only value that arrives
//! along live edges. The node at the end of that chain dominates, along live edges, all that lead to it.

use cranelift_entity::PrimaryMap;

use super::FunctionFacts;
use crate::graph::{Node, Op};
use crate::values::copied_operand;

/// Nested loops need a pass for each change of direction; real code needs two or three.
const MAX_PASSES: usize = 8;

/// The classes of equal nodes in one function.
pub struct Equalities {
    leaders: PrimaryMap<Node, Node>,
}

impl Equalities {
    /// Finds the classes.
    pub fn new(facts: &FunctionFacts<'_>) -> Self {
        let nodes = || facts.graph.all_nodes();
        let mut classes = Self { leaders: nodes().collect() };
        let mut phis: Vec<Node> = Vec::new();
        for node in nodes().filter(|&node| facts.instance.is_reached(node)) {
            if facts.graph.node(node).is_phi() {
                phis.push(node);
            } else if let Some(copied) = facts.copied(node).filter(|&copied| copied < node) {
                classes.leaders[node] = classes.leaders[copied];
            }
        }
        for _ in 0..MAX_PASSES {
            let before = phis.len();
            phis.retain(|&phi| !classes.merge_trivial(facts, phi));
            if phis.len() == before {
                break;
            }
            phis.reverse();
        }
        for node in nodes() {
            classes.find(node);
        }
        classes
    }

    /// The first of the nodes that equal `node`.
    pub fn leader(&self, node: Node) -> Node {
        self.leaders[node]
    }

    fn find(&mut self, node: Node) -> Node {
        let mut leader = node;
        while self.leaders[leader] != leader {
            leader = self.leaders[leader];
        }
        let mut next = node;
        while next != leader {
            next = std::mem::replace(&mut self.leaders[next], leader);
        }
        leader
    }

    fn merge_trivial(&mut self, facts: &FunctionFacts<'_>, phi: Node) -> bool {
        let mut only: Option<Node> = None;
        for (_, operand) in facts.live_operands(phi) {
            let leader = self.find(operand);
            if leader == Node::UNKNOWN || (leader != phi && *only.get_or_insert(leader) != leader) {
                return false;
            }
        }
        self.leaders[phi] = only.unwrap_or(phi);
        true
    }
}

impl FunctionFacts<'_> {
    /// The node that `node` is a copy of, unless it is a phi.
    pub(crate) fn copied(&self, node: Node) -> Option<Node> {
        let copied = match self.graph.node(node).op {
            Op::Output(..) => self.graph.operands(self.graph.call_after(node).0)
                [self.instance.handed_back(node)?],
            // A promise could make the result poison where the argument is not.
            Op::Call(index)
                if self.analysis.results.pool[self.graph.calls[index as usize].promise]
                    .is_unknown() =>
            {
                self.graph.operands(node)[self.instance.handed_back(node)?]
            }
            _ => copied_operand(
                self.analysis.module(),
                self.graph,
                self.instance.facts(&self.analysis.results.pool),
                node,
            )?,
        };
        (copied != Node::UNKNOWN).then_some(copied)
    }
}
