//! The walk down the dominator tree that builds a value graph.

use attributor_core::ControlFlow;
use attributor_ir::{Block, Func, Inst, Opcode};

use super::anonymous::anonymous_parameters;
use super::builder::{Buffers, Builder, NO_PROMISE};
use super::renaming::Mark;
use super::{Graph, Graphs, Node, Op, Parameter, PreAnalysis, Slot};
use crate::fact::Fact;
use crate::fact_pool::{Additions, FactPool};
use crate::per_function::map_functions;
use crate::pointers::Object;
use crate::semantics::Allocator;

/// Builds the graphs, on all threads, and adds their constants to `pool`.
pub(crate) fn build_graphs(pre_analysis: &PreAnalysis<'_>, pool: &mut FactPool) -> Graphs {
    let built = map_functions(pre_analysis.program, |buffers, func| {
        build(pre_analysis, pool, func, buffers)
    });
    let settled = built.into_iter().map(|(mut graph, additions)| {
        additions.settle(pool, graph.facts_mut());
        graph
    });
    settled.collect()
}

fn build(
    pre_analysis: &PreAnalysis<'_>,
    pool: &FactPool,
    func: Func,
    buffers: &mut Buffers,
) -> (Graph, Additions) {
    let Some((body, flow)) = pre_analysis.program.body(func) else { return Default::default() };
    let mut builder = Builder::new(pre_analysis, pool, func, body, flow, std::mem::take(buffers));
    builder.declare_parameters();
    builder.declare_variables();
    builder.declare_phis(flow);
    builder.walk(flow);
    builder.finish(buffers)
}

impl Builder<'_> {
    fn declare_parameters(&mut self) {
        let anonymous: Vec<u16> = anonymous_parameters(self.pre_analysis.program, self.func);
        if !anonymous.is_empty() {
            self.graph.rare_mut().anonymous_parameters = anonymous;
        }
        for (position, slot) in self.graph.layout.inputs().enumerate() {
            let (ty, parameter) = match slot {
                Slot::Argument(index) => {
                    let declared = &self.module.function(self.func).parameters[usize::from(index)];
                    let promise = self.literal(self.promise(declared.attrs, declared.ty));
                    (declared.ty, Parameter { promise, unknown: promise })
                }
                Slot::Cell(index) => {
                    let ty = self.cells.all()[usize::from(index)].ty;
                    (ty, Parameter { promise: NO_PROMISE, unknown: NO_PROMISE })
                }
                Slot::Variable(variable) => {
                    let (unknown, ty) = self.unknown_variable(variable);
                    (ty, Parameter { promise: NO_PROMISE, unknown })
                }
                Slot::Result => unreachable!("the result is no input"),
            };
            self.graph.parameters.push(parameter);
            self.emit(Op::Parameter(position as u16), ty, &[]);
        }
    }

    /// Gives each SSA variable its version on entry: an input, or what a new object holds.
    fn declare_variables(&mut self) {
        for variable in self.graph.tracked().iter() {
            let version = self.graph.input(Slot::Variable(variable));
            self.names.add_variable(version.expect("a tracked variable is an input"));
        }
        for (index, cell) in self.cells.all().iter().enumerate() {
            let version = match cell.object {
                Object::Argument(_) => {
                    self.graph.input(Slot::Cell(index as u16)).expect("the cell is an input")
                }
                Object::Heap(call) if self.allocates_zeros(call) => {
                    self.constant(Fact::zero(self.module, cell.ty), cell.ty)
                }
                _ => self.constant(Fact::UNDEF, cell.ty),
            };
            self.names.add_variable(version);
        }
    }

    fn allocates_zeros(&self, call: Inst) -> bool {
        let call = self.body.call(call);
        let allocator = call.and_then(|call| Allocator::of_library(self.module, self.func, &call));
        allocator.is_some_and(|allocator| allocator.is_zeroed)
    }

    fn walk(&mut self, flow: &ControlFlow) {
        if !self.graph.tracked().is_empty() {
            self.graph.rare_mut().final_states.resize(self.body.block_count());
        }
        // For each block on the path from the entry, the names as they were when it began.
        let mut marks: Vec<Mark> = Vec::new();
        for &block in flow.dominators.preorder() {
            let depth =
                (flow.dominators.depth(block) - flow.dominators.depth(Block::ENTRY)) as usize;
            if let Some(&mark) = marks.get(depth) {
                self.names.roll_back(mark);
            }
            marks.truncate(depth);
            marks.push(self.names.mark());
            self.visit_block(block);
        }
    }

    fn visit_block(&mut self, block: Block) {
        let terminator = self.body.terminator(block);
        self.block = block;
        let mut code = self.body.block_insts(block).filter(|&it| !self.body.inst(it).is_debug());
        self.inst = code.next().unwrap_or(terminator);
        self.graph.bounds[block.index()][0] = Node(self.graph.nodes.len() as u32);
        self.emit_phis();
        match self.graph.edges.incoming(block) {
            &[only] => {
                self.cross(only as usize);
                self.reconsider_flags();
            }
            _ => self.learn_from_join(block),
        }
        for inst in self.body.block_insts(block) {
            self.inst = inst;
            if inst == terminator && !self.graph.tracked().is_empty() {
                let start: u32 = self.record_hidden_versions();
                self.graph.rare_mut().final_states[block] = start;
            }
            self.visit_instruction(inst);
        }
    }

    /// Applies what is known on `edge` and not at the end of its source.
    pub(super) fn cross(&mut self, edge: usize) {
        let from = self.graph.edges.data[edge].from;
        let successor = edge - self.graph.edges.out_of(from).start;
        let terminator = self.body.terminator(from);
        if self.body.inst(terminator).opcode != Opcode::Invoke {
            self.learn_from_edge(terminator, successor);
        } else if successor == 1
            && let Some(versions) = self.unwind_versions.get(&from)
        {
            for &(variable, version) in versions {
                self.names.define(variable, version);
            }
        }
    }
}
