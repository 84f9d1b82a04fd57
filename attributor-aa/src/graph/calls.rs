//! The nodes for calls.
//!
//! The call's own node comes last, because the solver stops there until the callee is known to return.

use attributor_core::Term;
use attributor_core::internals::{Target, Transfer, VariableSet};
use attributor_ir::{
    AttrFlags, Call, CallSite, ConstKind, Func, Inst, InstFlags, IntrinsicKind, Opcode, Type,
    TypeData, Value,
};
use smallvec::SmallVec;

use super::builder::{Builder, MAX_PARAMETERS, NO_PROMISE};
use super::terms::Bindings;
use super::{CallNode, Node, Op, Snapshot};
use crate::fact::{small_struct, tracked_width};
use crate::pointers::Object;
use crate::semantics::{MemoryIntrinsic, has_effectful_bundle, is_known_intrinsic};

type Nodes = SmallVec<[Node; 8]>;

/// The values of a transfer's assignments, in order.
struct Assigned<'t> {
    transfer: &'t Transfer,
    nodes: Nodes,
    /// The call's result, if the transfer gives or mentions it.
    result: Option<Node>,
}

impl<'a> Builder<'a> {
    pub(super) fn visit_call(&mut self, inst: Inst) {
        let (data, Some(call)) = (self.body.inst(inst), self.body.call(inst)) else { return };
        let transfer = self.pre_analysis.transfers.transfer(self.func, inst);
        if data.opcode == Opcode::Call && transfer.is_none() && self.visit_intrinsic(inst, &call) {
            return;
        }
        let before = transfer.map(|_| self.record_hidden_versions());
        let assigned = transfer.map(|transfer| self.lower_assignments(transfer, &call));
        let mut node = self.describe(inst, &call);
        node.may_unwind &= !transfer.is_some_and(|transfer| transfer.never_unwinds);
        let mut actuals = None;
        for &site in self.pre_analysis.program.call_graph().calls_at(self.func, inst) {
            if site.is_callback() {
                self.visit_callback(site, &call, assigned.as_ref());
            } else if node.informs.or(node.follows).is_some() {
                actuals = Some(self.actuals(site, &call, None));
            }
        }
        let mut operands = actuals.unwrap_or_else(|| self.values(call.arguments));
        node.actual_count = operands.len() as u32;
        let mut unwinding = self.update_cells(&call, assigned.as_ref(), node.is_invoke);
        let mut on_unwind: Nodes = self.hidden_versions().collect();
        if let Some((assigned, before)) = assigned.as_ref().zip(before) {
            self.update_variables(assigned, &mut node, &mut on_unwind);
            self.snapshot(before, &assigned.nodes);
        }
        if node.unwinds_past {
            operands.extend_from_slice(&on_unwind);
        }
        if node.is_invoke {
            let differing = (0..).zip(on_unwind).zip(self.hidden_versions());
            unwinding.extend(differing.filter(|&((_, a), b)| a != b).map(|(pair, _)| pair));
            if !unwinding.is_empty() {
                self.unwind_versions.insert(self.block, unwinding);
            }
        }
        let own = self.emit_call(node, data.ty, &operands);
        self.graph.results[inst.index()] =
            assigned.and_then(|assigned| assigned.result).unwrap_or(own);
        self.graph.call_nodes.resize(self.body.inst_count(), Node::UNKNOWN);
        self.graph.call_nodes[inst.index()] = own;
        if data.opcode.is_terminator() {
            self.feed_successors();
            let end = if data.opcode == Opcode::CallBr {
                self.emit(Op::Jump, Type::VOID, &[])
            } else {
                own
            };
            self.graph.block_end[self.block.index()] = end;
        }
    }

    fn emit_call(&mut self, node: CallNode, ty: Type, operands: &[Node]) -> Node {
        self.graph.calls.push(node);
        self.emit(Op::Call(self.graph.calls.len() as u32 - 1), ty, operands)
    }

    /// Applies the transfer of an instruction that is not a call.
    pub(super) fn clobber(&mut self, transfer: &Transfer) {
        let before = self.record_hidden_versions();
        for (position, variable) in (0..).zip(self.graph.tracked.iter()) {
            if transfer.clobbers.contains(variable) {
                let version = self.unknown_version(variable);
                self.define(position, version);
            }
        }
        self.snapshot(before, &[]);
    }

    fn snapshot(&mut self, before: u32, assigned: &[Node]) {
        let after = self.record_hidden_versions();
        let assignments = self.graph.recorded.len() as u32;
        self.graph.recorded.extend_from_slice(assigned);
        self.graph.snapshots.resize(self.body.inst_count(), None);
        self.graph.snapshots[self.inst.index()] = Some(Snapshot { before, after, assignments });
    }

    /// Handles an intrinsic that always returns and whose effect is known. Says whether it is one.
    fn visit_intrinsic(&mut self, inst: Inst, call: &Call<'_>) -> bool {
        if let Some(kind) = MemoryIntrinsic::of(self.module, call) {
            self.write_cells(|builder, cell| match kind {
                MemoryIntrinsic::Lifetime => builder.discard(call, cell),
                _ => builder.block_write(call, kind, cell),
            });
            return true;
        }
        let Some(kind) = self.module.intrinsic_kind(call) else { return false };
        let ty = self.body.inst(inst).ty;
        let Some(first) =
            call.arguments.first().map(|&first| self.module.value_type(self.func, first))
        else {
            return false;
        };
        if tracked_width(self.module, first).is_none() {
            return false;
        }
        if kind == IntrinsicKind::Assume {
            let condition = self.value(call.arguments[0]);
            self.assume(condition);
            return true;
        }
        let op = match kind {
            IntrinsicKind::Expect if first == ty => Op::Restrict(NO_PROMISE),
            IntrinsicKind::Integer(intrinsic) if first == ty => Op::Intrinsic(intrinsic),
            IntrinsicKind::WithOverflow { op, is_signed }
                if call.arguments.len() == 2
                    && small_struct(self.module, ty) == Some(&[first, Type::I1]) =>
            {
                Op::Checked(op, is_signed)
            }
            _ => return false,
        };
        let mut operands = Nodes::new();
        for &argument in
            call.arguments.iter().take(if matches!(op, Op::Restrict(_)) { 1 } else { 3 })
        {
            let node = self.value(argument);
            operands.push(self.typed(node, self.module.value_type(self.func, argument)));
        }
        self.graph.results[inst.index()] = self.emit(op, ty, &operands);
        true
    }

    /// What the IR says about the call.
    fn describe(&mut self, inst: Inst, call: &Call<'_>) -> CallNode {
        let (data, callee) = (self.body.inst(inst), self.module.callee(call));
        let flags = self.module.call_flags(call);
        let mut promise =
            self.metadata_promise(inst).restricted(&self.promise(call.result_attrs, data.ty));
        if let Some(callee) = callee {
            promise = promise
                .restricted(&self.promise(self.module.function(callee).result_attrs, data.ty));
        }
        let is_returned = |&index: &usize| {
            let flags = self.module.argument_flags(call, index);
            flags.contains(AttrFlags::RETURNED)
                && !flags.intersects(AttrFlags::PASSED_BY_COPY)
                && self.module.value_type(self.func, call.arguments[index]) == data.ty
        };
        let pad = (data.opcode == Opcode::Invoke).then(|| self.pad_of(inst));
        let is_quiet_asm = matches!(call.callee, Value::Const(constant)
            if matches!(&self.module.constant(constant).kind, ConstKind::InlineAsm(asm) if !asm.unwinds));
        let is_ordinary = !has_effectful_bundle(self.module, call) && data.opcode != Opcode::CallBr;
        // The node's operands leave out the variadic arguments of a callee that has a body.
        let listed = match callee.map(|callee| self.module.function(callee)) {
            Some(function) if function.body().is_some() => function.parameters.len(),
            _ => call.arguments.len(),
        };
        CallNode {
            actual_count: 0,
            informs: callee.filter(|&callee| self.pre_analysis.knows_all_callers(callee)),
            follows: self
                .pre_analysis
                .trust
                .followed_callee(self.module, self.func, call)
                .filter(|_| is_ordinary),
            returned: (0..listed.min(MAX_PARAMETERS)).find(is_returned).map(|index| index as u16),
            promise: self.literal(promise),
            may_return: !flags.contains(AttrFlags::NO_RETURN) || !is_ordinary,
            may_unwind: !flags.contains(AttrFlags::NO_UNWIND)
                && !is_quiet_asm
                && !is_known_intrinsic(self.module, call),
            unwinds_past: !pad
                .is_some_and(|pad| pad.is_some_and(|pad| self.catches_everything(pad))),
            is_invoke: pad.is_some(),
            always_unwinds: pad == Some(None),
            is_used: self.graph.use_counts.as_value(inst) > 0
                && !data.flags.contains(InstFlags::MUSTTAIL),
            outputs: VariableSet::EMPTY,
        }
    }

    /// The landing pad of an invoke; `None` for funclets, which hardware faults can enter too.
    fn pad_of(&self, invoke: Inst) -> Option<Inst> {
        let mut insts = self.body.block_insts(self.body.targets(invoke)[1]);
        insts.find(|&inst| self.body.inst(inst).opcode == Opcode::LandingPad)
    }

    /// The search for a handler looks past any other pad, even one that never resumes.
    fn catches_everything(&self, pad: Inst) -> bool {
        self.body.operands(pad).iter().any(|&clause| {
            let Value::Const(clause) = clause else { return false };
            let clause = self.module.constant(clause);
            clause.kind == ConstKind::Null
                || matches!(self.module.ty(clause.ty), TypeData::Array { length: 0, .. })
        })
    }

    /// A node for each parameter of the callee's graph.
    fn actuals(
        &mut self,
        site: CallSite,
        call: &Call<'_>,
        assigned: Option<&Assigned<'_>>,
    ) -> Nodes {
        let (module, graph) = (self.module, self.pre_analysis.program.call_graph());
        let parameters = &module.function(site.callee).parameters;
        // The callee gets a copy of what a `byval` argument points to, and so another pointer.
        let passed = |parameter: usize| {
            let index = graph.argument(module, site, parameter)?;
            let flags = module.argument_flags(call, index)
                | module.attrs(parameters[parameter].attrs).flags();
            (!flags.intersects(AttrFlags::PASSED_BY_COPY | AttrFlags::SWIFT_ERROR))
                .then(|| call.arguments[index])
        };
        let mut nodes = Nodes::new();
        for parameter in 0..parameters.len().min(MAX_PARAMETERS) {
            nodes.push(passed(parameter).map_or(Node::UNKNOWN, |value| self.value(value)));
        }
        for cell in self.pre_analysis.cells[site.callee.index()].behind_parameters() {
            let Object::Argument(parameter) = cell.object else { continue };
            let index = parameter as usize;
            let is_copied = !site.is_callback()
                && module.argument_flags(call, index).contains(AttrFlags::BY_VAL);
            let pointer = if is_copied { Some(call.arguments[index]) } else { passed(index) };
            let known =
                pointer.and_then(|pointer| self.read_for_callee(pointer, cell.offset, cell.ty));
            nodes.push(known.unwrap_or(Node::UNKNOWN));
        }
        for variable in self.pre_analysis.transfers.tracked(site.callee).iter() {
            let entry = assigned.and_then(|assigned| {
                let mut assignments = assigned.transfer.assignments.iter();
                let is_entry = |a: &attributor_core::internals::Assignment| {
                    a.target == Target::CallbackEntry && a.variable == Some(variable)
                };
                Some(assigned.nodes[assignments.position(is_entry)?])
            });
            nodes.push(match entry {
                Some(entry) => entry,
                None if site.is_callback() => self.unknown_version(variable),
                None => self.hidden_version(variable),
            });
        }
        nodes
    }

    fn visit_callback(&mut self, site: CallSite, call: &Call<'_>, assigned: Option<&Assigned<'_>>) {
        let callee: Func = site.callee;
        if !self.pre_analysis.knows_all_callers(callee) {
            return;
        }
        let operands = self.actuals(site, call, assigned);
        let node = CallNode {
            actual_count: operands.len() as u32,
            informs: Some(callee),
            follows: None,
            promise: NO_PROMISE,
            returned: None,
            may_return: true,
            may_unwind: false,
            unwinds_past: false,
            is_invoke: false,
            always_unwinds: false,
            is_used: false,
            outputs: VariableSet::EMPTY,
        };
        self.emit_call(node, Type::VOID, &operands);
    }

    fn lower_assignments(&mut self, transfer: &'a Transfer, call: &Call<'_>) -> Assigned<'a> {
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
                Target::Probe => self.condition(&assignment.term, variable_type, bindings),
                _ => self.lower(&assignment.term, variable_type, bindings),
            };
            if assignment.term == Term::Current && assignment.target == Target::Result {
                let version = self.original(node);
                self.saved_versions.extend(assignment.variable.map(|variable| (version, variable)));
            }
            if assignment.target == Target::Result && !needs_result {
                assigned.result = Some(node);
            }
            assigned.nodes.push(node);
        }
        assigned
    }

    /// Defines the cells that the call writes. Returns their versions on an invoke's unwind edge.
    fn update_cells(
        &mut self,
        call: &Call<'_>,
        assigned: Option<&Assigned<'_>>,
        is_invoke: bool,
    ) -> Vec<(u32, Node)> {
        let mut stores: SmallVec<[(Value, Node); 2]> = SmallVec::new();
        for (assignment, &node) in
            assigned.iter().flat_map(|a| a.transfer.assignments.iter().zip(&a.nodes))
        {
            if let Target::Pointee(index) = assignment.target {
                stores.extend(call.arguments.get(index as usize).map(|&pointer| (pointer, node)));
            }
        }
        let written = self.write_cells(|builder, cell| {
            // Two out-parameters into one object may be the same pointer, or overlap.
            let uses = builder.pointers.uses_at(builder.inst).iter();
            (uses.filter(|found| found.origin.object == Some(cell.object)).count() == 1)
                .then_some(())?;
            let is_it = |pointer: Value| {
                builder.origin(pointer).exact() == Some((cell.object, cell.offset))
            };
            stores.iter().find(|&&(pointer, _)| is_it(pointer)).map(|&(_, node)| node)
        });
        let differs = is_invoke && !stores.is_empty();
        written
            .into_iter()
            .filter(|_| differs)
            .map(|(variable, ty)| (variable, self.opaque(ty)))
            .collect()
    }

    /// Defines the hidden variables after the call, and puts those for unwinding in `on_unwind`.
    fn update_variables(
        &mut self,
        assigned: &Assigned<'_>,
        node: &mut CallNode,
        on_unwind: &mut Nodes,
    ) {
        let (transfer, tracked) = (assigned.transfer, self.graph.tracked);
        let callee_tracks =
            node.follows.map_or(VariableSet::EMPTY, |f| self.pre_analysis.transfers.tracked(f));
        node.outputs = transfer.follows & tracked & callee_tracks;
        let lost = transfer.follows - node.outputs;
        for (position, variable) in tracked.iter().enumerate() {
            let mut assignments = transfer.assignments.iter();
            let set = assignments
                .position(|a| a.target == Target::Variable && a.variable == Some(variable));
            let clobbered = (transfer.clobbers | lost)
                .contains(variable)
                .then(|| self.unknown_version(variable));
            if let Some(version) = clobbered.or(set.map(|index| assigned.nodes[index])) {
                self.define(position as u32, version);
            }
            if node.may_unwind
                && (set.is_some() || (transfer.unwind_clobbers | lost).contains(variable))
            {
                on_unwind[position] = clobbered.unwrap_or_else(|| self.unknown_version(variable));
            }
        }
        let variables = self.pre_analysis.transfers.variables();
        for unwinds in [false, true] {
            for (position, variable) in
                tracked.iter().enumerate().filter(|&(_, v)| node.outputs.contains(v))
            {
                let output = self.emit(Op::Output, variables[variable.index()].ty, &[]);
                if unwinds {
                    on_unwind[position] = output;
                } else {
                    self.define(position as u32, output);
                }
            }
        }
        node.is_used |= !node.outputs.is_empty();
    }
}
