//! The nodes for what a plugin says that an instruction does to its result, to memory and to the
//! hidden variables.

use attributor_core::Term;
use attributor_core::internals::{Target, Transfer, Variable, VariableSet};
use attributor_ir::{Call, Type, Value};
use smallvec::SmallVec;

use super::builder::{Builder, Nodes};
use super::terms::Bindings;
use super::{CallNode, Exit, Exits, Node, Op, Outputs, Slot, Snapshot};

/// The values of a transfer's assignments, in order.
pub(super) struct Assigned<'t> {
    transfer: &'t Transfer,
    pub(super) nodes: Nodes,
    /// The call's result, if the transfer gives or mentions it.
    pub(super) result: Option<Node>,
}

impl Assigned<'_> {
    /// The value that is assigned to `target` for `variable`.
    pub(super) fn value(&self, target: Target, variable: Variable) -> Option<Node> {
        let mut assignments = self.transfer.assignments.iter();
        let index = assignments.position(|a| a.target == target && a.variable == Some(variable))?;
        Some(self.nodes[index])
    }
}

impl<'a> Builder<'a> {
    /// Applies the transfer of an instruction that is not a call.
    pub(super) fn clobber(&mut self, transfer: &Transfer) {
        let before = self.record_hidden_versions();
        for (position, variable) in (0..).zip(self.graph.tracked().iter()) {
            if transfer.clobbers.contains(variable) {
                let version = self.unknown_version(variable);
                self.names.define(position, version);
            }
        }
        self.snapshot(before, &[]);
    }

    pub(super) fn snapshot(&mut self, before: u32, assigned: &[Node]) {
        let after = self.record_hidden_versions();
        let assignments = self.graph.rare().recorded.len() as u32;
        self.graph.rare_mut().recorded.extend_from_slice(assigned);
        self.graph.rare_mut().snapshots.resize(self.body.inst_count());
        self.graph.rare_mut().snapshots[self.inst] = Some(Snapshot { before, after, assignments });
    }

    pub(super) fn lower_assignments(
        &mut self,
        transfer: &'a Transfer,
        call: &Call<'_>,
    ) -> Assigned<'a> {
        let result_type = self.body.inst(self.inst).ty;
        let needs_result = transfer.assignments.iter().any(|a| a.term.mentions(&Term::Result));
        let mut assigned = Assigned { transfer, nodes: Nodes::new(), result: None };
        assigned.result = needs_result.then(|| self.opaque(result_type));
        for assignment in &transfer.assignments {
            let bindings =
                Bindings { call, variable: assignment.variable, result: assigned.result };
            let variables = self.pre_analysis.transfers.variables();
            let variable_type =
                assignment.variable.map_or(Type::I32, |variable| variables[variable.index()].ty);
            let node = match assignment.target {
                Target::Result => self.lower(&assignment.term, result_type, bindings),
                // A constant other than 0 is no pointer.
                Target::Probe if self.module.is_pointer(variable_type) => {
                    self.condition(&assignment.term, Type::I32, bindings)
                }
                Target::Probe => self.condition(&assignment.term, variable_type, bindings),
                _ => self.lower(&assignment.term, variable_type, bindings),
            };
            if assignment.term == Term::Current && assignment.target == Target::Result {
                let version = self.names.original(node);
                self.saved_versions.extend(assignment.variable.map(|variable| (version, variable)));
            }
            if assignment.target == Target::Result && !needs_result {
                assigned.result = Some(node);
            }
            assigned.nodes.push(node);
        }
        assigned
    }

    /// Defines the cells that the call writes. Returns those variables, with their types, to which an
    /// out-parameter may have given a known value. That value holds only if the call returns.
    pub(super) fn update_cells(
        &mut self,
        call: &Call<'_>,
        assigned: Option<&Assigned<'_>>,
    ) -> SmallVec<[(u32, Type); 4]> {
        let mut stores: SmallVec<[(Value, Node); 2]> = SmallVec::new();
        if let Some(assigned) = assigned {
            for (assignment, &node) in assigned.transfer.assignments.iter().zip(&assigned.nodes) {
                if let Target::Pointee(index) = assignment.target
                    && let Some(&pointer) = call.arguments.get(index as usize)
                {
                    stores.push((pointer, node));
                }
            }
        }
        let written = self.write_cells(|builder, cell| {
            let is_it = |pointer: Value| {
                builder.origin(pointer).exact() == Some((cell.object, cell.offset))
            };
            let &(_, node) = stores.iter().find(|&&(pointer, _)| is_it(pointer))?;
            // Two out-parameters into one object may be the same pointer, or overlap.
            let uses = builder.pointers.uses_at(builder.inst).iter();
            (uses.filter(|found| found.origin.object == Some(cell.object)).count() == 1)
                .then_some(node)
        });
        if stores.is_empty() { SmallVec::new() } else { written }
    }

    /// Defines the hidden variables after the call. `on_unwind` has their versions before it, and gets
    /// those for unwinding.
    pub(super) fn update_variables(
        &mut self,
        assigned: &Assigned<'_>,
        call: &mut CallNode,
        on_unwind: &mut Nodes,
    ) {
        let transfer = assigned.transfer;
        let tracked = self.graph.tracked();
        let from_callee = match call.follows {
            Some(callee) => {
                transfer.follows & tracked & self.pre_analysis.transfers.tracked(callee)
            }
            None => VariableSet::EMPTY,
        };
        let lost = transfer.follows - from_callee;
        for (position, variable) in tracked.iter().enumerate() {
            let set = assigned.value(Target::Variable, variable);
            let is_clobbered = (transfer.clobbers | lost).contains(variable);
            let clobbered = is_clobbered.then(|| self.unknown_version(variable));
            if let Some(version) = clobbered.or(set) {
                self.names.define(position as u32, version);
            }
            if call.allowed_exits.contains(Exits::UNWINDS)
                && (set.is_some() || (transfer.unwind_clobbers | lost).contains(variable))
            {
                on_unwind[position] = clobbered.unwrap_or_else(|| self.unknown_version(variable));
            }
        }
        for exit in [Exit::Return, Exit::Unwind] {
            for (position, variable) in tracked.iter().enumerate() {
                if !from_callee.contains(variable) {
                    continue;
                }
                let ty = self.pre_analysis.transfers.variables()[variable.index()].ty;
                let output = self.emit(Op::Output(exit, Slot::Variable(variable)), ty, &[]);
                match exit {
                    Exit::Return => self.names.define(position as u32, output),
                    Exit::Unwind => on_unwind[position] = output,
                }
                call.outputs = Outputs::Used;
            }
        }
    }
}
