//! Which indirect calls may reach which functions, once LLVM has made them direct.

use attributor_ir::{Func, Inst, InstFlags, Opcode, Type, Value};
use hashbrown::{HashMap, HashSet};

use crate::graph::{Graphs, Node, Op, PreAnalysis, Slot};
use crate::pointers::Object;

/// The indirect calls that may become direct, and the functions whose address is taken.
pub(super) struct IndirectCalls {
    resolvable: HashSet<(Func, Inst)>,
    /// Those calls by their function type.
    calls: HashMap<Type, Vec<(Func, Inst)>>,
    targets: HashMap<Type, Vec<Func>>,
}

impl IndirectCalls {
    pub(super) fn new(pre_analysis: &PreAnalysis<'_>, graphs: &Graphs) -> Self {
        let (module, call_graph) =
            (pre_analysis.program.module(), pre_analysis.program.call_graph());
        let mut search = Search { pre_analysis, graphs, fruitless: HashSet::new() };
        let mut all =
            Self { resolvable: HashSet::new(), calls: HashMap::new(), targets: HashMap::new() };
        for (func, body) in module.bodies() {
            if call_graph.is_address_taken(func) {
                all.targets.entry(module.function(func).signature).or_default().push(func);
            }
            for inst in body.insts() {
                if let Some(call) = body.call(inst)
                    && !matches!(call.callee, Value::Const(_))
                    && search.may_become_known(func, call.callee)
                {
                    all.resolvable.insert((func, inst));
                    all.calls.entry(call.signature).or_default().push((func, inst));
                }
            }
        }
        all
    }

    /// The calls of type `signature`, each with its function.
    pub(super) fn calls(&self, signature: Type) -> &[(Func, Inst)] {
        self.calls.get(&signature).map_or(&[], Vec::as_slice)
    }

    /// The functions that `call`, of type `signature`, may reach. Each is given only once.
    pub(super) fn take_targets(&mut self, call: (Func, Inst), signature: Type) -> Vec<Func> {
        if !self.resolvable.contains(&call) {
            return Vec::new();
        }
        self.targets.remove(&signature).unwrap_or_default()
    }
}

/// Looks backwards from a function pointer for a place from which LLVM could learn it.
struct Search<'s> {
    pre_analysis: &'s PreAnalysis<'s>,
    graphs: &'s Graphs,
    /// The nodes from which an earlier search found none.
    fruitless: HashSet<(Func, Node)>,
}

impl Search<'_> {
    fn may_become_known(&mut self, func: Func, pointer: Value) -> bool {
        let mut pending: Vec<(Func, Node)> = Vec::new();
        let mut seen: HashSet<(Func, Node)> = HashSet::new();
        if self.visit_value(func, pointer, &mut pending) {
            return true;
        }
        while let Some(next) = pending.pop() {
            if !self.fruitless.contains(&next)
                && seen.insert(next)
                && self.visit_node(next.0, next.1, &mut pending)
            {
                return true;
            }
        }
        self.fruitless.extend(seen);
        false
    }

    /// Whether `value` is such a place. If not, what it comes from joins `pending`.
    fn visit_value(&self, func: Func, value: Value, pending: &mut Vec<(Func, Node)>) -> bool {
        let module = self.pre_analysis.program.module();
        match value {
            Value::Const(constant) => return module.addressed_global(constant).is_some(),
            Value::Inst(inst) if self.loads_from_named_memory(func, inst) => return true,
            _ => pending.push((func, self.graphs[func].node_of(value))),
        }
        false
    }

    /// Like [`Search::visit_value`], for a node.
    fn visit_node(&self, func: Func, node: Node, pending: &mut Vec<(Func, Node)>) -> bool {
        if node == Node::UNKNOWN {
            return false;
        }
        let graph = &self.graphs[func];
        match graph.node(node).op {
            Op::Constant(_) | Op::LoadGlobal(..) | Op::Lookup(_) | Op::Call(_) => true,
            Op::Opaque(_) => self.loads_from_named_memory(func, graph.node(node).inst),
            Op::Parameter(position) => match graph.layout.input_at(position) {
                Some(Slot::Argument(index)) => self.visit_callers(func, index.into(), pending),
                _ => false,
            },
            _ => {
                pending.extend(graph.operands(node).iter().map(|&operand| (func, operand)));
                false
            }
        }
    }

    fn visit_callers(&self, func: Func, parameter: usize, pending: &mut Vec<(Func, Node)>) -> bool {
        let (module, calls) =
            (self.pre_analysis.program.module(), self.pre_analysis.program.call_graph());
        let mut passed = calls.passed_as(module, func, parameter);
        passed.any(|(site, value)| self.visit_value(site.caller, value, pending))
    }

    /// Whether `inst` loads from a global, or from a stack slot that the value graph does not follow.
    fn loads_from_named_memory(&self, func: Func, inst: Inst) -> bool {
        let Some(body) = self.pre_analysis.program.module().function(func).body() else {
            return false;
        };
        let (Opcode::Load, &[pointer]) = (body.inst(inst).opcode, body.operands(inst)) else {
            return false;
        };
        if body.inst(inst).flags.contains(InstFlags::VOLATILE) {
            return false;
        }
        match self.pre_analysis.pointers.origin(func, pointer).object {
            Some(Object::Global(_)) => true,
            Some(object @ Object::Alloca(_)) => {
                self.pre_analysis.cells[func.index()].in_object(object).is_empty()
            }
            _ => false,
        }
    }
}
