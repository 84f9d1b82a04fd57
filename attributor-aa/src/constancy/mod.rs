//! The values whose being constant the program can see.
//!
//! `llvm.is.constant` and `llvm.objectsize` answer with what LLVM knows, and the code that they guard
//! counts on LLVM knowing as much there: often it calls a function that does not exist otherwise. A
//! fold on the way to their operand would let them learn what LLVM cannot repeat. So all that flows
//! into such an operand is *pinned*: its facts stay true and usable, but no edit or attribute states
//! them.
//!
//! The walk goes backwards through instructions, followed memory, arguments, results, and the branches
//! that choose between values. It first climbs to callers, and only then descends into callees, from
//! which it does not climb again: a helper such as `std::move` would otherwise lead to all its other
//! calls. It visits each value once, and costs nothing in a module without these intrinsics.
//!
//! An indirect call is taken to reach each function of its type whose address is taken, if LLVM may
//! yet make it direct.
//!
//! It gives up on a store that reaches the load only through a chain of pointers in other functions, and
//! on a function pointer that is read from the heap or through an argument.

mod indirect;
mod memory;
mod nullness;
mod sources;

use attributor_ir::{Block, Body, Func, Global, Inst, IntrinsicKind, Opcode, Value};
use cranelift_entity::EntitySet;
use hashbrown::{HashMap, HashSet};
use rustc_hash::FxBuildHasher;

use self::indirect::IndirectCalls;
use self::memory::{Place, Writes};
use self::sources::{Source, Sources};
use crate::graph::{Graph, Graphs, Node, Op, PreAnalysis, Slot};

/// All that flows into an operand of `llvm.is.constant` or `llvm.objectsize`.
#[derive(Default)]
pub(crate) struct Pinned {
    sources: Sources,
    /// The pointers whose being null counts too; see [`nullness`].
    compared: HashSet<(Func, Option<Node>)>,
}

impl Pinned {
    pub(crate) fn new(pre_analysis: &PreAnalysis<'_>, graphs: &Graphs) -> Self {
        let (module, calls) = (pre_analysis.program.module(), pre_analysis.program.call_graph());
        let is_test = |&func: &Func| {
            module.intrinsic(func).is_some_and(|it| it.kind == IntrinsicKind::ConstancyTest)
        };
        let mut walk = Walk {
            pre_analysis,
            graphs,
            pinned: Sources::default(),
            pending: Vec::new(),
            awaited_results: Vec::new(),
            climbs: true,
            global_stores: None,
            indirect_calls: None,
            writes: HashMap::new(),
            pinned_depths: HashMap::default(),
        };
        for site in module.functions().filter(is_test).flat_map(|test| calls.callers(test)) {
            walk.pin_operands(site.caller, site.inst);
        }
        walk.drain();
        walk.climbs = false;
        while let Some(callee) = walk.awaited_results.pop() {
            walk.pin(callee, Source::Result);
            walk.drain();
        }
        let compared = nullness::find_compared(pre_analysis, graphs, walk.pinned.insts());
        Self { sources: walk.pinned, compared }
    }

    /// Whether a pinned value depends on `node` in `func` being null. `None` stands for the result.
    pub(crate) fn is_compared(&self, func: Func, node: Option<Node>) -> bool {
        self.compared.contains(&(func, node))
    }

    /// Whether `value` in `func`, which has this `graph`, is pinned or is a name for what is.
    #[inline]
    pub(crate) fn has_value(&self, func: Func, graph: &Graph, value: Value) -> bool {
        self.sources.has_any(func)
            && (self.sources.contains(func, Source::Value(value))
                || self.sources.contains(func, Source::Node(graph.node_of(value))))
    }

    /// The functions in which something is pinned.
    pub(crate) fn functions(&self) -> EntitySet<Func> {
        let mut functions: EntitySet<Func> = EntitySet::new();
        functions.extend(self.sources.functions());
        functions
    }

    pub(crate) fn has_result(&self, func: Func) -> bool {
        self.sources.contains(func, Source::Result)
    }
}

/// Whether the value graph says where `node` comes from.
fn is_followed(graph: &Graph, node: Node) -> bool {
    node != Node::UNKNOWN && !matches!(graph.node(node).op, Op::Opaque(_))
}

struct Walk<'w> {
    pre_analysis: &'w PreAnalysis<'w>,
    graphs: &'w Graphs,
    pinned: Sources,
    pending: Vec<(Func, Source)>,
    /// The callees whose results wait for the descent.
    awaited_results: Vec<Func>,
    /// Whether a parameter leads to the arguments of every call.
    climbs: bool,
    /// The stores to each followed global that are not pinned yet, once any is needed.
    global_stores: Option<HashMap<Global, Vec<(Func, Node)>>>,
    /// Once any is needed.
    indirect_calls: Option<IndirectCalls>,
    /// What may write to each object in a function, once any is needed.
    writes: HashMap<Func, Writes>,
    /// The least depth in the dominator tree up to which the branches before a block are pinned.
    pinned_depths: HashMap<(Func, Block), u32, FxBuildHasher>,
}

impl<'w> Walk<'w> {
    fn body(&self, func: Func) -> Option<&'w Body> {
        self.pre_analysis.program.module().function(func).body()
    }

    fn pin(&mut self, func: Func, source: Source) {
        let is_variable = match source {
            Source::Value(value) => matches!(value, Value::Inst(_) | Value::Arg(_)),
            Source::Node(node) => node != Node::UNKNOWN,
            Source::Read(_) | Source::Written(_) | Source::Result => true,
        };
        if is_variable && self.pinned.insert(func, source) {
            self.pending.push((func, source));
        }
    }

    fn pin_operands(&mut self, func: Func, inst: Inst) {
        for &operand in self.body(func).map_or(&[][..], |body| body.operands(inst)) {
            self.pin(func, Source::Value(operand));
        }
    }

    fn drain(&mut self) {
        while let Some((func, source)) = self.pending.pop() {
            self.visit(func, source);
        }
    }

    fn visit(&mut self, func: Func, source: Source) {
        let Some(body) = self.body(func) else { return };
        if let Source::Value(value) = source {
            self.pin(func, Source::Node(self.graphs[func].node_of(value)));
        }
        match source {
            Source::Value(Value::Inst(inst)) => self.visit_instruction(func, body, inst),
            Source::Value(Value::Arg(index)) if self.climbs => {
                self.visit_argument(func, index as usize)
            }
            Source::Value(_) => {}
            Source::Node(node) => self.visit_node(func, node),
            Source::Read(place) => self.visit_read(func, place),
            Source::Written(place) => self.visit_written(func, body, place),
            Source::Result => self.visit_returns(func, body),
        }
    }

    fn visit_instruction(&mut self, func: Func, body: &Body, inst: Inst) {
        let data = body.inst(inst);
        let graph: &Graph = &self.graphs[func];
        if let (Opcode::Load, &[pointer]) = (data.opcode, body.operands(inst)) {
            // The node of a followed slot leads to just the stores that reach this load.
            if !is_followed(graph, graph.node_of(Value::Inst(inst)))
                || !self.pre_analysis.pointers.origin(func, pointer).is_in_frame()
            {
                self.pin_read(func, pointer, Some(0), data.ty);
            }
            return;
        }
        self.pin_operands(func, inst);
        let module = self.pre_analysis.program.module();
        if data.opcode == Opcode::Phi {
            self.pin_branches_before(func, data.block);
        } else if let Some(call) = body.call(inst) {
            let callees: Vec<Func> = match module.callee(&call) {
                Some(callee) => vec![callee],
                None => self.indirect_calls().take_targets((func, inst), call.signature),
            };
            self.awaited_results.extend(callees);
        }
    }

    fn indirect_calls(&mut self) -> &mut IndirectCalls {
        self.indirect_calls
            .get_or_insert_with(|| IndirectCalls::new(self.pre_analysis, self.graphs))
    }

    /// What each call passes for a parameter of `func`, with the caller.
    fn arguments_for(&mut self, func: Func, parameter: usize) -> Vec<(Func, Value)> {
        let (module, calls) =
            (self.pre_analysis.program.module(), self.pre_analysis.program.call_graph());
        let direct = calls.passed_as(module, func, parameter);
        let mut passed: Vec<(Func, Value)> =
            direct.map(|(site, value)| (site.caller, value)).collect();
        if calls.is_address_taken(func) {
            for &(caller, inst) in self.indirect_calls().calls(module.function(func).signature) {
                let body = module.function(caller).body();
                passed.extend(body.map(|body| (caller, body.operands(inst)[parameter])));
            }
        }
        passed
    }

    fn visit_argument(&mut self, func: Func, parameter: usize) {
        for (caller, argument) in self.arguments_for(func, parameter) {
            self.pin(caller, Source::Value(argument));
        }
    }

    fn visit_node(&mut self, func: Func, node: Node) {
        let graph = &self.graphs[func];
        let data = graph.node(node);
        if graph.node_of(Value::Inst(data.inst)) == node {
            self.pin(func, Source::Value(Value::Inst(data.inst)));
        }
        match data.op {
            Op::Parameter(position) if self.climbs => self.visit_parameter(func, position),
            Op::Phi => self.pin_branches_before(func, data.block),
            Op::LoadGlobal(global, _) => self.visit_global(global),
            // It may be the contents of a cell after a call, or after a write that is not followed.
            Op::Opaque(_) | Op::Output(_, Slot::Cell(_))
                if graph.node_of(Value::Inst(data.inst)) != node =>
            {
                for found in self.pre_analysis.pointers.of(func).uses_at(data.inst) {
                    self.pin(func, Source::Read(Place::new(found.origin, None, data.ty)));
                }
            }
            _ => {}
        }
        graph.operands(node).iter().for_each(|&operand| self.pin(func, Source::Node(operand)));
    }

    /// A parameter of the value graph, which may be the memory behind an argument.
    fn visit_parameter(&mut self, func: Func, position: u16) {
        let Some(slot) = self.graphs[func].layout.input_at(position) else { return };
        if let Slot::Argument(index) = slot {
            return self.pin(func, Source::Value(Value::Arg(index.into())));
        }
        for site in self.pre_analysis.program.call_graph().callers(func) {
            let graph = &self.graphs[site.caller];
            if let Some(node) = graph.call_node(site.inst)
                && graph.as_call(node).is_some_and(|call| call.callee() == Some(func))
                && let Some(passed) = graph.passed(node, slot)
            {
                self.pin(site.caller, Source::Node(passed));
            }
        }
    }

    fn visit_global(&mut self, global: Global) {
        let stores = self.global_stores.get_or_insert_with(|| {
            let mut stores: HashMap<Global, Vec<(Func, Node)>> = HashMap::new();
            for (func, _) in self.pre_analysis.program.module().bodies() {
                for (node, data) in (0..).map(Node).zip(&self.graphs[func].nodes) {
                    if let Op::StoreGlobal(global, _) = data.op {
                        stores.entry(global).or_default().push((func, node));
                    }
                }
            }
            stores
        });
        for (func, store) in stores.remove(&global).unwrap_or_default() {
            self.pin(func, Source::Node(store));
        }
    }

    fn visit_returns(&mut self, func: Func, body: &Body) {
        let ends = || body.blocks().map(|block| body.terminator(block));
        let returns = || ends().filter(|&end| body.inst(end).opcode == Opcode::Ret);
        returns().for_each(|end| self.pin_operands(func, end));
        if returns().count() > 1 {
            body.blocks().for_each(|block| self.pin_branch(func, body, block));
        }
    }

    fn pin_branch(&mut self, func: Func, body: &Body, block: Block) {
        let end = body.terminator(block);
        if matches!(body.inst(end).opcode, Opcode::Br | Opcode::Switch) {
            self.pin(func, Source::Value(Value::Inst(end)));
        }
    }

    /// Pins the branches that choose the way into `join`: those from its immediate dominator on.
    fn pin_branches_before(&mut self, func: Func, join: Block) {
        let Some((body, flow)) = self.pre_analysis.program.body(func) else { return };
        let Some(top) = flow.dominators.immediate(join) else { return };
        let depth = flow.dominators.depth(top);
        let mut pending = vec![join];
        while let Some(block) = pending.pop() {
            let pinned_depth = self.pinned_depths.entry((func, block)).or_insert(u32::MAX);
            if *pinned_depth <= depth {
                continue;
            }
            *pinned_depth = depth;
            for &before in flow.cfg.predecessors(block) {
                self.pin_branch(func, body, before);
                if before != top {
                    pending.push(before);
                }
            }
        }
    }
}
