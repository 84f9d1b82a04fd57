//! The few functions that an indirect call may run.
//!
//! A fact holds one address at most. So the callee is traced backwards through the value graphs: along
//! live edges, into callers and callees, and to the stores of a global. Every source must be a function
//! or null, which cannot be called.

use std::cell::OnceCell;

use attributor_core::Position;
use attributor_ir::{Const, ConstKind, Exactness, Func, Global, GlobalKind, Inst, Opcode, Value};
use hashbrown::{HashMap, HashSet};

use super::{Analysis, FunctionFacts};
use crate::fact::{Fact, Values};
use crate::graph::{Node, Op};
use crate::pointers::Object;

/// The most callees of one call.
const MAX_CALLEES: usize = 4;
/// The most nodes, calls, blocks and constants that are looked at for one call.
const MAX_STEPS: usize = 200;

/// Finds the callees of indirect calls.
pub(crate) struct Callees<'a> {
    analysis: &'a Analysis<'a>,
    stores: OnceCell<Option<Stores>>,
    ambiguous: OnceCell<HashSet<Global>>,
}

/// The live nodes that are stored in each cell of a global.
type Stores = HashMap<(Global, u8), Vec<(Func, Node)>>;

impl<'a> Callees<'a> {
    pub(crate) fn new(analysis: &'a Analysis<'a>) -> Self {
        Self { analysis, stores: OnceCell::new(), ambiguous: OnceCell::new() }
    }

    /// The functions that the live call `inst` may run, in the order of their ids, if its callee is no
    /// constant and they are few.
    pub(crate) fn of(&self, function: FunctionFacts<'_>, inst: Inst) -> Option<Vec<Func>> {
        let callee: Value = function.body.call(inst)?.callee;
        if matches!(callee, Value::Const(_)) || function.constant(function.node(callee)).is_some() {
            return None;
        }
        let pending = vec![(function.func, function.node(callee))];
        let mut trace = Trace { callees: self, pending, found: Vec::new(), steps_left: MAX_STEPS };
        let mut seen: HashSet<(Func, Node)> = HashSet::new();
        while let Some((func, node)) = trace.pending.pop() {
            if seen.insert((func, node)) {
                trace.visit(self.analysis.function(func)?, node)?;
            }
        }
        trace.found.sort_unstable();
        let can_be_told_apart = |found: &[Func]| found.iter().all(|&it| self.has_one_address(it));
        (trace.found.len() == 1 || trace.found.len() > 1 && can_be_told_apart(&trace.found))
            .then_some(trace.found)
    }

    /// Whether `func` is in no variable that another shared library may supply. That one would hold
    /// the library's own copy of a hidden function.
    fn has_one_address(&self, func: Func) -> bool {
        let module = self.analysis.module();
        let ambiguous = self.ambiguous.get_or_init(|| {
            let mut found: HashSet<Global> = HashSet::new();
            for global in
                module.globals().filter(|&it| module.exactness(it) == Exactness::Equivalent)
            {
                if let GlobalKind::Variable(variable) = &module.global(global).kind
                    && let Some(initializer) = variable.initializer
                    && !module.global(global).dso_local
                {
                    module.visit_globals(initializer, &mut |it| found.extend([it]));
                }
            }
            found
        });
        !ambiguous.contains(&module.function(func).global)
    }

    /// `None` if some function that may run has not been solved.
    fn stores(&self) -> Option<&Stores> {
        let find = || {
            let mut stores = Stores::new();
            for (func, _) in self.analysis.module().bodies() {
                if !self.analysis.is_live(Position::Function(func)) {
                    continue;
                }
                let FunctionFacts { graph, instance, .. } = self.analysis.function(func)?;
                for node in graph.all_nodes().filter(|&node| instance.is_reached(node)) {
                    if let Op::StoreGlobal(global, cell) = graph.node(node).op {
                        stores
                            .entry((global, cell))
                            .or_default()
                            .push((func, graph.operands(node)[0]));
                    }
                }
            }
            Some(stores)
        };
        self.stores.get_or_init(find).as_ref()
    }
}

/// The search for one call. Each method gives `None` if the callees are unknown or too many.
struct Trace<'t> {
    callees: &'t Callees<'t>,
    pending: Vec<(Func, Node)>,
    found: Vec<Func>,
    steps_left: usize,
}

impl Trace<'_> {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(steps)?;
        Some(())
    }

    fn visit(&mut self, function: FunctionFacts<'_>, node: Node) -> Option<()> {
        let (func, graph) = (function.func, function.graph);
        let operands: &[Node] = graph.operands(node);
        self.spend(1 + operands.len())?;
        match function.fact(node).values {
            Values::Address(address) => return self.add(address),
            Values::Null | Values::NoneDefined => return Some(()),
            _ => {}
        }
        match graph.node(node).op {
            Op::Phi => self.pending.extend(function.live_operands(node).map(|(_, it)| (func, it))),
            Op::Select => self.pending.extend(operands[1..].iter().map(|&it| (func, it))),
            Op::Refine(_) | Op::Arm(_) | Op::Restrict(_) | Op::Observe => {
                self.pending.push((func, operands[0]));
            }
            Op::LoadGlobal(global, cell) => {
                let stores =
                    self.callees.stores()?.get(&(global, cell)).map_or(&[][..], Vec::as_slice);
                self.spend(stores.len())?;
                self.pending.extend(stores.iter().copied().chain([(func, operands[0])]));
            }
            Op::Parameter(position) => self.visit_callers(function, position)?,
            Op::Call(_) => self.visit_returns(graph.as_call(node)?.follows?)?,
            Op::Lookup(_) | Op::Opaque(_) => self.visit_table(function, node)?,
            _ => return None,
        }
        Some(())
    }

    fn add(&mut self, address: Const) -> Option<()> {
        let module = self.callees.analysis.module();
        let callee: Func = module.as_function(module.addressed_global(address)?)?;
        if !self.found.contains(&callee) {
            self.found.push(callee);
        }
        (self.found.len() <= MAX_CALLEES).then_some(())
    }

    fn visit_callers(&mut self, function: FunctionFacts<'_>, position: u16) -> Option<()> {
        let (analysis, slot) = (function.analysis, function.graph.layout.input_at(position)?);
        let graph = analysis.program().call_graph();
        if graph.has_unknown_callers(function.func) {
            return None;
        }
        for site in graph.callers(function.func) {
            self.spend(1)?;
            if analysis.is_live(Position::CallSite(site.caller, site.inst)) {
                let caller = analysis.function(site.caller).filter(|_| !site.is_callback())?;
                let passed: Node = caller.graph.passed(caller.graph.call_node(site.inst)?, slot)?;
                self.pending.push((site.caller, passed));
            }
        }
        Some(())
    }

    fn visit_returns(&mut self, func: Func) -> Option<()> {
        let callee: FunctionFacts<'_> = self.callees.analysis.function(func)?;
        self.spend(callee.body.block_count())?;
        for end in callee.body.blocks().map(|block| callee.graph.block_end(block)) {
            if callee.graph.node(end).op == Op::Return && callee.instance.is_reached(end) {
                self.pending.push((func, callee.graph.operands(end)[0]));
            }
        }
        Some(())
    }

    /// Adds every function in the global that `node` is loaded from, if nothing writes that.
    fn visit_table(&mut self, function: FunctionFacts<'_>, node: Node) -> Option<()> {
        let (results, module) = (&function.analysis.results, function.analysis.module());
        let load: Inst = function.graph.node(node).inst;
        let data = function.body.inst(load);
        if data.opcode != Opcode::Load
            || !data.is_simple_access()
            || function.node(Value::Inst(load)) != node
        {
            return None;
        }
        let origin = results.pointers.origin(function.func, function.body.operands(load)[0]);
        let Object::Global(global) = origin.object? else { return None };
        let contents = results.globals.contents(global).filter(|it| it.written.is_empty())?;
        let mut pending: Vec<Const> = vec![contents.initializer];
        while let Some(constant) = pending.pop() {
            match &module.constant(constant).kind {
                ConstKind::Aggregate(parts) => {
                    self.spend(parts.len())?;
                    pending.extend(parts);
                }
                ConstKind::Null | ConstKind::Zero => {}
                _ => match Fact::of_constant(module, constant).values {
                    Values::Address(address) => self.add(address)?,
                    _ => return None,
                },
            }
        }
        Some(())
    }
}
