//! The argument pathway: the values that lead from an argument to a return or a branch.
//!
//! It is the intersection of a forward walk from the parameters and a backward walk from the returns
//! and branch conditions, each limited to a number of levels. A context is keyed by the parameters on
//! it. The forward walk starts at them, so they are the parameters that the backward walk reaches.

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;

use crate::graph::{Graph, Node, Op};

/// The parameters of `graph` that are on the pathway, in order.
pub(crate) fn argument_pathway(graph: &Graph, depth: u32) -> Vec<u16> {
    let mut levels: SecondaryMap<Node, u32> = SecondaryMap::with_default(u32::MAX);
    levels.resize(graph.nodes.len());
    let mut pending: VecDeque<(Node, u32)> = VecDeque::new();
    for node in graph.all_nodes() {
        if matches!(graph.node(node).op, Op::Return | Op::Branch | Op::Switch) {
            pending.extend(graph.operands(node).iter().map(|&operand| (operand, 0)));
        }
    }
    while let Some((node, level)) = pending.pop_front() {
        if level > depth || level >= levels[node] {
            continue;
        }
        levels[node] = level;
        let operands = graph.operands(node);
        match graph.node(node).op {
            Op::Output(..) => pending.push_front((graph.call_after(node).0, level)),
            Op::Call(index) if graph.calls[index as usize].follows.is_none() => {}
            // These only rename a value, and do not count as a level.
            Op::Refine(_) | Op::Arm(_) | Op::Restrict(_) | Op::Observe | Op::Phi => {
                operands.iter().for_each(|&operand| pending.push_front((operand, level)));
            }
            _ => pending.extend(operands.iter().map(|&operand| (operand, level + 1))),
        }
    }
    let is_reached = |&index: &u16| levels[Graph::parameter(index.into())] != u32::MAX;
    (0..graph.parameters.len() as u16).filter(is_reached).collect()
}
