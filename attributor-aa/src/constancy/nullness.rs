//! The pointers for which `nonnull` would tell LLVM something about a pinned value.
//!
//! Most pinned pointers are only addresses that a pinned value is read from. Whether one is null
//! matters only where it is compared or converted, so this walks back from those places alone.

use attributor_ir::{CastOp, Func, Inst, Opcode, Value};
use hashbrown::HashSet;

use crate::graph::{Graphs, Node, Op, PreAnalysis, Slot};

/// The pointers that flow into a comparison or a `ptrtoint` among `pinned`, other than through memory
/// that is not followed. `None` stands for the result of its function.
pub(super) fn find_compared(
    pre_analysis: &PreAnalysis<'_>,
    graphs: &Graphs,
    pinned: impl Iterator<Item = (Func, Inst)>,
) -> HashSet<(Func, Option<Node>)> {
    let (module, calls) = (pre_analysis.program.module(), pre_analysis.program.call_graph());
    let of_value = |func: Func, value: Value| (func, Some(graphs[func].node_of(value)));
    let mut pending: Vec<(Func, Option<Node>)> = Vec::new();
    for (func, inst) in pinned {
        if let Some(body) = module.function(func).body()
            && matches!(body.inst(inst).opcode, Opcode::ICmp(_) | Opcode::Cast(CastOp::PtrToInt))
        {
            let is_pointer = |value: &&Value| module.is_pointer(module.value_type(func, **value));
            pending.extend(
                body.operands(inst).iter().filter(is_pointer).map(|&it| of_value(func, it)),
            );
        }
    }
    let mut found: HashSet<(Func, Option<Node>)> = HashSet::new();
    while let Some((func, node)) = pending.pop() {
        let Some(body) = module.function(func).body() else { continue };
        if node == Some(Node::UNKNOWN) || !found.insert((func, node)) {
            continue;
        }
        let Some(node) = node else {
            let ends = body.blocks().map(|block| body.terminator(block));
            let returns = ends.filter(|&end| body.inst(end).opcode == Opcode::Ret);
            pending
                .extend(returns.flat_map(|end| body.operands(end)).map(|&it| of_value(func, it)));
            continue;
        };
        let (graph, data) = (&graphs[func], graphs[func].node(node));
        match data.op {
            Op::Parameter(position) => {
                let Some(Slot::Argument(parameter)) = graph.layout.input_at(position) else {
                    continue;
                };
                for (site, value) in calls.passed_as(module, func, parameter.into()) {
                    pending.push(of_value(site.caller, value));
                }
            }
            Op::Call(_) => {
                let callee = body.call(data.inst).and_then(|call| module.callee(&call));
                pending.extend(callee.map(|callee| (callee, None)));
            }
            _ => pending.extend(graph.operands(node).iter().map(|&operand| (func, Some(operand)))),
        }
    }
    found
}
