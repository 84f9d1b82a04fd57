//! How a call informs its callee and learns from it.

use attributor_core::Position;
use attributor_ir::Func;
use smallvec::SmallVec;

use super::instance::{Exits, Run};
use crate::fact::{Doubts, Fact};
use crate::graph::Node;

impl Run<'_, '_, '_> {
    /// Evaluates the call with this index, and says whether control goes on in the same block.
    pub(super) fn visit_call(&mut self, node: Node, index: usize) -> bool {
        let (graph, cap) = (self.graph, self.shared.cap);
        let call = &graph.calls[index];
        let (actuals, on_unwind) = graph.operands(node).split_at(call.actual_count as usize);
        if let Some(callee) = call.informs.filter(|_| !self.is_context) {
            let facts = actuals.iter().map(|actual| self.instance.facts[actual.index()].detached());
            self.shared.outgoing.set(facts, cap);
            self.query.push(
                self.shared.arrivals,
                Position::Function(callee),
                &self.shared.outgoing,
            );
        }
        let (mut exits, mut result) = match call.follows {
            Some(callee) => self.follow(node, index, callee),
            None => (Exits::all(), Fact::UNKNOWN),
        };
        exits.set(Exits::RETURNS, exits.contains(Exits::RETURNS) && call.may_return);
        exits.set(Exits::UNWINDS, exits.contains(Exits::UNWINDS) && call.may_unwind);
        self.instance.exits[index] |= exits;
        let exits = self.instance.exits[index];
        if exits.contains(Exits::RETURNS) {
            result.equals = call.returned.or(result.equals);
            let result = self.bring_back(node, &result, actuals);
            self.update(node, &result.restricted(&graph.literals[call.promise as usize]));
        }
        if exits.contains(Exits::UNWINDS) && call.unwinds_past {
            let facts = on_unwind.iter().map(|version| &self.instance.facts[version.index()]);
            self.summary_grew |= self.instance.summary.unwinding.add(facts, cap);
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
    fn follow(&mut self, node: Node, index: usize, callee: Func) -> (Exits, Fact) {
        let call = &self.graph.calls[index];
        let actuals = &self.graph.operands(node)[..call.actual_count as usize];
        let position = self.choose_context(index, callee, actuals);
        let summary = self.query.watch(self.query.own_key(), position, node.0);
        let mut exits = Exits::empty();
        exits.set(Exits::RETURNS, summary.returning.reached);
        exits.set(Exits::UNWINDS, summary.unwinding.reached);
        let result = summary.returning.get(0).clone();
        let tracked = self.shared.graphs[callee.index()].tracked;
        let mut outputs: SmallVec<[Fact; 2]> = SmallVec::new();
        for (arrivals, first) in [(&summary.returning, 1), (&summary.unwinding, 0)] {
            let positions = call.outputs.iter().filter_map(|variable| tracked.position(variable));
            outputs.extend(positions.map(|position| arrivals.get(first + position).clone()));
        }
        if call.always_unwinds {
            outputs[call.outputs.len()..].fill(Fact::UNKNOWN);
        }
        for (output, fact) in (node.0 - outputs.len() as u32..).map(Node).zip(&outputs) {
            let fact = self.bring_back(output, fact, actuals);
            self.update(output, &fact);
        }
        (exits, result)
    }

    /// A fact from a callee's exit, for `node` in this frame. What equals a parameter gets the facts
    /// of this call's own argument, which costs no context.
    fn bring_back(&mut self, node: Node, fact: &Fact, actuals: &[Node]) -> Fact {
        let actual = fact.equals.and_then(|parameter| actuals.get(usize::from(parameter)));
        let actual = actual.filter(|&&actual| actual != Node::UNKNOWN);
        self.instance.states[node.index()].handed_back = actual.and(fact.equals);
        let Some(&actual) = actual else { return fact.detached() };
        let mut result = self
            .fact(actual)
            .clone()
            .restricted(&Fact::new(fact.values.clone(), Doubts::UNDEFINED));
        result.doubts |= fact.doubts;
        result
    }
}
