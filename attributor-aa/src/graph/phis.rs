//! The phi nodes.
//!
//! The walk may reach a predecessor before the block of a phi, or after it. So the room for every phi's
//! operands is reserved first, and each predecessor fills in its own.

use attributor_core::ControlFlow;
use attributor_core::internals::{Target, VariableSet};
use attributor_ir::{Block, Inst, Opcode, Value};
use cranelift_entity::SecondaryMap;

use super::builder::Builder;
use super::edges::Edge;
use super::phi_placement::{self, DefinitionSite, PendingPhi, PhiSource};
use super::{Node, Op};
use crate::semantics::PointerUse;

impl Builder<'_> {
    /// Every place where a variable gets a new value.
    fn definitions(&self, flow: &ControlFlow) -> Vec<(u32, DefinitionSite)> {
        let mut definitions: Vec<(u32, DefinitionSite)> = Vec::new();
        let mut add = |variable: u32, inst: Inst| {
            let data = self.body.inst(inst);
            definitions.push((variable, DefinitionSite::In(data.block)));
            if data.opcode != Opcode::Invoke {
                return;
            }
            // The two edges of an invoke may carry different values.
            for &target in self.body.targets(inst) {
                let is_join = flow.cfg.predecessors(target).len() > 1;
                let site = if is_join {
                    DefinitionSite::Entering(target)
                } else {
                    DefinitionSite::In(target)
                };
                definitions.push((variable, site));
            }
        };
        let tracked = self.graph.tracked();
        if !tracked.is_empty() {
            for inst in self.body.insts() {
                for position in self.defined_by(inst).iter().filter_map(|it| tracked.position(it)) {
                    add(position as u32, inst);
                }
            }
        }
        // One block needs no phis.
        if self.body.block_count() > 1 && !self.cells.all().is_empty() {
            for found in
                self.pointers.uses.iter().filter(|it| it.effect.contains(PointerUse::WRITE))
            {
                for cell in self.cells.written_by(self.module, self.body, found) {
                    add(self.cell_variable(cell), found.inst);
                }
            }
        }
        definitions
    }

    /// The hidden variables that `inst` may change.
    #[inline]
    fn defined_by(&self, inst: Inst) -> VariableSet {
        let Some(transfer) = self.pre_analysis.transfers.transfer(self.func, inst) else {
            return VariableSet::EMPTY;
        };
        let assigned = transfer.assignments.iter().filter(|a| a.target == Target::Variable);
        let assigned: VariableSet = assigned.filter_map(|a| a.variable).collect();
        transfer.clobbers | transfer.unwind_clobbers | transfer.follows | assigned
    }

    /// Decides on every phi, and reserves the room for its operands.
    pub(super) fn declare_phis(&mut self, flow: &ControlFlow) {
        let required = self.graph.tracked().len() as u32;
        let placement = phi_placement::place(self.body, flow, self.definitions(flow), required);
        if let Some(variable) = placement.first_lost {
            self.names.give_up_from(variable);
        }
        let mut variable_phis = placement.phis.iter().peekable();
        let mut value_from: SecondaryMap<Block, Option<Value>> = SecondaryMap::new();
        for block in self.body.blocks() {
            self.phis.first.push(self.phis.all.len() as u32);
            for inst in self.body.phis(block) {
                if !self.is_analysed(self.body.inst(inst).ty) {
                    continue;
                }
                value_from.resize(self.body.block_count());
                for (&from, &value) in self.body.targets(inst).iter().zip(self.body.operands(inst))
                {
                    value_from[from] = Some(value);
                }
                let start = self.phis.incoming_values.len() as u32;
                for &edge in self.graph.edges.incoming(block) {
                    let from = self.graph.edges.data[edge as usize].from;
                    // A phi that lacks an entry is ill-formed; a label is a value that says nothing.
                    self.phis.incoming_values.push(value_from[from].unwrap_or(Value::Label(from)));
                }
                for &from in self.body.targets(inst) {
                    value_from[from] = None;
                }
                self.add_phi(block, PhiSource::Inst(inst, start));
            }
            while let Some(&(_, variable)) = variable_phis.next_if(|&&(at, _)| at == block) {
                self.add_phi(block, PhiSource::Variable(variable));
            }
        }
        self.phis.first.push(self.phis.all.len() as u32);
    }

    fn add_phi(&mut self, block: Block, source: PhiSource) {
        let first_operand = self.graph.operands.len();
        let edge_count = self.graph.edges.incoming(block).len();
        self.graph.operands.resize(first_operand + edge_count, Node::UNKNOWN);
        self.phis.all.push(PendingPhi { first_operand: first_operand as u32, source });
    }

    /// Emits the phis of the block that has just been entered.
    pub(super) fn emit_phis(&mut self) {
        let first_inst = self.inst;
        let edge_count = self.graph.edges.incoming(self.block).len() as u32;
        for index in self.phis.of(self.block) {
            let PendingPhi { first_operand, source } = self.phis.all[index];
            let operands = (first_operand, first_operand + edge_count);
            match source {
                PhiSource::Inst(inst, _) => {
                    self.inst = inst;
                    let node = self.emit_with(Op::Phi, self.body.inst(inst).ty, operands);
                    self.graph.results[inst.index()] = node;
                }
                PhiSource::Variable(variable) => {
                    self.inst = first_inst;
                    let ty = self.graph.node(self.names.last_definition(variable)).ty;
                    let node = self.emit_with(Op::Phi, ty, operands);
                    self.names.define(variable, node);
                }
            }
        }
    }

    /// Gives the phis of this block's successors their operands.
    pub(super) fn feed_successors(&mut self) {
        for edge in self.graph.edges.out_of(self.block) {
            let Edge { to, position, .. } = self.graph.edges.data[edge];
            if self.phis.of(to).is_empty() {
                continue;
            }
            let mark = self.names.mark();
            self.cross(edge);
            for index in self.phis.of(to) {
                let PendingPhi { first_operand, source } = self.phis.all[index];
                self.graph.operands[(first_operand + position) as usize] = match source {
                    PhiSource::Inst(_, start) => {
                        self.value(self.phis.incoming_values[(start + position) as usize])
                    }
                    PhiSource::Variable(variable) => {
                        self.names.version(variable).unwrap_or(Node::UNKNOWN)
                    }
                };
            }
            self.names.roll_back(mark);
        }
    }
}
