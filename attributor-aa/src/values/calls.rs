//! How a call informs its callee and learns from it.

use attributor_core::Position;
use attributor_ir::Func;
use smallvec::SmallVec;

use super::instance::{Exits, SparseSolver};
use crate::fact_pool::FactId;
use crate::graph::Node;

impl SparseSolver<'_, '_, '_> {
    /// Evaluates the call with this index, and says whether control goes on in the same block.
    pub(super) fn visit_call(&mut self, node: Node, index: usize) -> bool {
        let graph = self.graph;
        let call = &graph.calls[index];
        let (actuals, on_unwind) = graph.operands(node).split_at(call.actual_count as usize);
        if let Some(callee) = call.informs.filter(|_| !self.is_context) {
            self.gather(actuals);
            self.send(Position::Function(callee));
        }
        let (mut exits, mut result) = match call.follows {
            Some(callee) => self.follow(node, index, callee),
            None => (Exits::all(), FactId::UNKNOWN),
        };
        exits.set(Exits::RETURNS, exits.contains(Exits::RETURNS) && call.may_return);
        exits.set(Exits::UNWINDS, exits.contains(Exits::UNWINDS) && call.may_unwind);
        self.instance.calls[index].exits |= exits;
        let exits = self.instance.calls[index].exits;
        if exits.contains(Exits::RETURNS) {
            if let Some(returned) = call.returned {
                result = self.shared.pool.equated(result, returned);
            }
            let result = self.bring_back(node, result, actuals);
            let result = self.shared.pool.restricted(result, call.promise);
            self.update(node, result);
        }
        if exits.contains(Exits::UNWINDS) && call.unwinds_past {
            self.leave(Exits::UNWINDS, on_unwind);
        }
        if !call.is_invoke {
            return exits.contains(Exits::RETURNS);
        }
        if exits.contains(Exits::RETURNS) {
            self.take_edge(graph.node(node).block, 0);
        }
        if exits.contains(Exits::UNWINDS) || call.always_unwinds {
            self.take_edge(graph.node(node).block, 1);
        }
        false
    }

    /// Reads the callee's summary, sets the call's outputs, and returns its exits and its result as
    /// the callee sees it.
    fn follow(&mut self, node: Node, index: usize, callee: Func) -> (Exits, FactId) {
        let call = &self.graph.calls[index];
        let actuals = &self.graph.operands(node)[..call.actual_count as usize];
        let position = self.choose_context(index, callee, actuals);
        self.query.watch(self.query.own_key(), position, node.0);
        let summary = &self.shared.interfaces.at(position).summary;
        let (returning, unwinding) = (&summary.returning.arrivals, &summary.unwinding.arrivals);
        let mut exits = Exits::empty();
        exits.set(Exits::RETURNS, returning.reached);
        exits.set(Exits::UNWINDS, unwinding.reached);
        let result = returning.get(0);
        if call.outputs.is_empty() {
            return (exits, result);
        }
        let tracked = self.shared.graphs[callee.index()].tracked;
        let mut outputs: SmallVec<[FactId; 8]> = SmallVec::new();
        for (arrivals, first) in [(returning, 1), (unwinding, 0)] {
            let positions = call.outputs.iter().filter_map(|variable| tracked.position(variable));
            outputs.extend(positions.map(|position| arrivals.get(first + position)));
        }
        if call.always_unwinds {
            outputs[call.outputs.len()..].fill(FactId::UNKNOWN);
        }
        for (output, &fact) in (node.0 - outputs.len() as u32..).map(Node).zip(&outputs) {
            let fact = self.bring_back(output, fact, actuals);
            self.update(output, fact);
        }
        (exits, result)
    }

    /// A fact from a callee's exit, for `node` in this frame. What equals a parameter gets the facts
    /// of this call's own argument, which costs no context.
    fn bring_back(&mut self, node: Node, fact: FactId, actuals: &[Node]) -> FactId {
        let (equals, detached) = (self.shared.pool[fact].equals, self.shared.pool.detached(fact));
        let actual = equals.and_then(|parameter| actuals.get(usize::from(parameter)));
        let actual = actual.filter(|&&actual| actual != Node::UNKNOWN);
        self.instance.nodes[node.index()].handed_back = actual.and(equals);
        let Some(&actual) = actual else { return detached };
        self.shared.pool.handed_back(self.instance.fact(actual), detached)
    }
}
