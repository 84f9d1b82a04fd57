//! How a call informs its callee and learns from it.
//!
//! This is what makes the propagation interprocedural, as in IPSCCP: the facts of a call's inputs are
//! joined into the callee's, and the callee's summary gives the call its exits and its outputs.

use std::num::NonZeroU8;

use attributor_core::Position;
use attributor_ir::Func;

use super::contexts::Request;
use super::instance::Binding;
use super::sparse::SparseSolver;
use crate::fact_pool::FactId;
use crate::graph::{Exit, Exits, Handler, Node, Outputs, Slot};

impl SparseSolver<'_, '_, '_> {
    /// Evaluates the call with this index, and says whether control goes on in the same block.
    pub(super) fn visit_call(&mut self, node: Node, index: usize) -> bool {
        let graph = self.graph;
        let call = &graph.calls[index];
        let (inputs, own_outputs) = graph.operands(node).split_at(call.layout.input_count());
        self.count(inputs.len());
        if let Some(callee) = call.informs
            && !self.is_context
        {
            self.inform(callee, inputs);
        }
        let (exits, mut result) = match call.follows {
            Some(callee) => self.follow(node, index, callee, inputs),
            None => (Exits::all(), FactId::UNKNOWN),
        };
        self.instance.calls[index].exits |= exits & call.allowed_exits;
        let exits = self.instance.calls[index].exits;
        if exits.contains(Exits::RETURNS) {
            if let Some(returned) = call.returned
                && let Some(position) = call.layout.input_position(Slot::Argument(returned))
            {
                result = self.shared.pool.equated(result, position as u16);
            }
            let result = self.bring_back(node, result, inputs);
            let result = self.shared.pool.restricted(result, call.promise);
            self.update(node, result);
        }
        if exits.contains(Exits::UNWINDS) && call.unwinds_past() {
            self.leave(Exit::Unwind, own_outputs);
        }
        if call.handler == Handler::None {
            return exits.contains(Exits::RETURNS);
        }
        if exits.contains(Exits::RETURNS) {
            self.take_edge(graph.node(node).block, 0);
        }
        if exits.contains(Exits::UNWINDS) || call.handler == Handler::Funclet {
            self.take_edge(graph.node(node).block, 1);
        }
        false
    }

    /// Reads the callee's summary, sets the call's output nodes, and returns its exits and its result
    /// as the callee sees it.
    fn follow(
        &mut self,
        node: Node,
        index: usize,
        callee: Func,
        inputs: &[Node],
    ) -> (Exits, FactId) {
        let graph = self.graph;
        let call = &graph.calls[index];
        let position = self.choose_summary(index, callee, inputs);
        self.query.watch(self.query.own_key(), position, node.0);
        for (output, exit, slot) in graph.outputs_of(node) {
            // A fault may interrupt the callee anywhere.
            let fact = if exit == Exit::Unwind && call.handler == Handler::Funclet {
                FactId::UNKNOWN
            } else {
                self.shared.interfaces.at(position).summary.output(call.layout, exit, slot)
            };
            let fact = self.bring_back(output, fact, inputs);
            self.update(output, fact);
        }
        let summary = &self.shared.interfaces.at(position).summary;
        let mut exits = Exits::empty();
        exits.set(Exits::RETURNS, summary.returning.arrivals.reached);
        exits.set(Exits::UNWINDS, summary.unwinding.arrivals.reached);
        (exits, summary.output(call.layout, Exit::Return, Slot::Result))
    }

    /// The position whose summary the call with this index should read.
    fn choose_summary(&mut self, index: usize, callee: Func, inputs: &[Node]) -> Position {
        let old = self.instance.calls[index].binding;
        let is_context_free = match old {
            Binding::ContextFree => true,
            Binding::Undecided => !self.may_gain_from_context(index, callee),
            Binding::Shared(_) | Binding::Own(_) => false,
        };
        if is_context_free {
            self.instance.calls[index].binding = Binding::ContextFree;
            return Position::Function(callee);
        }
        let request = Request {
            program: self.shared.pre_analysis.program,
            callee,
            graph: &self.shared.graphs[callee],
            inputs,
            facts: self.instance.facts(self.shared.pool),
            is_nested: self.is_context,
            old,
        };
        let choice = self.shared.contexts.choose(&request);
        self.instance.calls[index].binding = choice.binding;
        let Some(context) = choice.binding.context() else { return Position::Function(callee) };
        let position = Position::FunctionInContext(callee, context);
        if let Some(facts) = choice.to_send {
            self.send(position, &facts);
        }
        position
    }

    fn may_gain_from_context(&self, index: usize, callee: Func) -> bool {
        let call = &self.graph.calls[index];
        let callers = self.shared.pre_analysis.program.call_graph().callers(callee).len();
        // The only call already has the callee to itself.
        let is_only_call = callers == 1 && call.informs.is_some() && !self.is_context;
        call.outputs == Outputs::Used
            && !is_only_call
            && self.shared.contexts.admits(&self.shared.graphs[callee])
    }

    /// A fact from a callee's exit, for `node` in this function. What equals an input gets the facts
    /// of what this very call passes, which costs no context.
    fn bring_back(&mut self, node: Node, fact: FactId, inputs: &[Node]) -> FactId {
        let pool = &mut *self.shared.pool;
        let detached = pool.detached(fact);
        if let Some(position) = pool[fact].equals
            && let Some(&input) = inputs.get(usize::from(position))
            && input != Node::UNKNOWN
        {
            self.instance.nodes[node].handed_back =
                u8::try_from(position + 1).ok().and_then(NonZeroU8::new);
            return pool.handed_back(self.instance.fact(input), detached);
        }
        self.instance.nodes[node].handed_back = None;
        detached
    }
}
