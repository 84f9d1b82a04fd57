//! The nodes for calls.
//!
//! The call's own node comes last, because the solver stops there until the callee is known to return.

use attributor_core::internals::Target;
use attributor_ir::{
    AttrFlags, Call, CallSite, ConstKind, Inst, InstFlags, Opcode, Type, TypeData, Value,
};
use smallvec::SmallVec;

use super::builder::{Builder, NO_PROMISE, Nodes};
use super::transfers::Assigned;
use super::{CallNode, Exit, Exits, Handler, Layout, MAX_PARAMETERS, Node, Op, Outputs, Slot};

use crate::fact::Fact;
use crate::pointers::Object;
use crate::semantics::{has_effectful_bundle, is_known_intrinsic};

impl Builder<'_> {
    pub(super) fn visit_call(&mut self, inst: Inst) {
        let Some(call) = self.body.call(inst) else { return };
        let data = self.body.inst(inst);
        let transfer = self.pre_analysis.transfers.transfer(self.func, inst);
        if data.opcode == Opcode::Call && transfer.is_none() && self.visit_intrinsic(inst, &call) {
            return;
        }
        let before = transfer.map(|_| self.record_hidden_versions());
        let assigned = transfer.map(|transfer| self.lower_assignments(transfer, &call));
        let mut node = self.describe(inst, &call);
        if transfer.is_some_and(|transfer| transfer.never_unwinds) {
            node.allowed_exits.remove(Exits::UNWINDS);
        }
        let mut operands = self.pass_inputs(&mut node, &call, assigned.as_ref());

        // From here on, the versions are those after a return. `unwinding` has those that are
        // different after an exception.
        let mut unwinding: SmallVec<[(u32, Node); 16]> = SmallVec::new();
        let returned = self.returned_cells(&node);
        let stored = self.update_cells(&call, assigned.as_ref());
        if node.handler != Handler::None {
            unwinding.extend(stored.into_iter().map(|(variable, ty)| (variable, self.opaque(ty))));
        }
        if let Some((assigned, before)) = assigned.as_ref().zip(before) {
            let mut on_unwind: Nodes = self.hidden_versions().collect();
            self.update_variables(assigned, &mut node, &mut on_unwind);
            self.snapshot(before, &assigned.nodes);
            for ((variable, version), on_return) in (0..).zip(on_unwind).zip(self.hidden_versions())
            {
                if version != on_return {
                    unwinding.push((variable, version));
                }
            }
        }
        self.receive_cells(returned, &mut node, &mut unwinding);
        if node.unwinds_past() {
            self.add_unwinding_outputs(&unwinding, &mut operands);
        }
        if node.handler != Handler::None && !unwinding.is_empty() {
            self.unwind_versions.insert(self.block, unwinding.into_vec());
        }

        let own = self.emit_call(node, data.ty, &operands);
        let result: Node = assigned.and_then(|it| it.result).unwrap_or(own);
        self.graph.results[inst.index()] = result;
        if result != own {
            self.graph.rare_mut().simplified_calls.insert(inst, own);
        }
        if data.opcode.is_terminator() {
            self.feed_successors();
            let end = if data.opcode == Opcode::CallBr {
                self.emit(Op::Jump, Type::VOID, &[])
            } else {
                own
            };
            self.graph.bounds[self.block.index()][1] = end;
        }
    }

    /// Adds this function's outputs for an exception from the call, after which the variables in
    /// `differing` have other versions than after a return.
    fn add_unwinding_outputs(&mut self, differing: &[(u32, Node)], operands: &mut Nodes) {
        let mark = self.names.mark();
        for &(variable, version) in differing {
            self.names.define(variable, version);
        }
        operands.extend_from_slice(&self.outputs(Exit::Unwind, Node::UNKNOWN));
        self.names.roll_back(mark);
    }

    fn emit_call(&mut self, node: CallNode, ty: Type, operands: &[Node]) -> Node {
        self.graph.calls.push(node);
        self.emit(Op::Call(self.graph.calls.len() as u32 - 1), ty, operands)
    }

    /// What the IR says about the call.
    fn describe(&mut self, inst: Inst, call: &Call<'_>) -> CallNode {
        let data = self.body.inst(inst);
        // A bundle, or the assembly of a `callbr`, may do things that the callee does not.
        let is_ordinary = !has_effectful_bundle(self.module, call) && data.opcode != Opcode::CallBr;
        let mut allowed_exits = Exits::all();
        let flags = self.module.call_flags(call);
        if flags.contains(AttrFlags::NO_RETURN) && is_ordinary {
            allowed_exits.remove(Exits::RETURNS);
        }
        if flags.contains(AttrFlags::NO_UNWIND) || self.cannot_unwind(call) {
            allowed_exits.remove(Exits::UNWINDS);
        }
        let follows = if is_ordinary {
            self.pre_analysis.pointers.beliefs.followed_callee(self.module, self.func, call)
        } else {
            None
        };
        let is_used =
            self.graph.use_counts.as_value(inst) > 0 && !data.flags.contains(InstFlags::MUSTTAIL);
        CallNode {
            layout: Layout::of_arguments(call.arguments.len()),
            informs: self.module.callee(call).filter(|&it| self.pre_analysis.knows_all_callers(it)),
            follows,
            promise: self.literal(self.result_promise(inst, call)),
            returned: self.returned_argument(call, data.ty),
            allowed_exits,
            handler: self.handler(inst),
            outputs: if is_used { Outputs::Used } else { Outputs::Ignored },
        }
    }

    /// What the call's metadata and attributes, and those of its callee, promise about the result.
    fn result_promise(&self, inst: Inst, call: &Call<'_>) -> Fact {
        let ty = self.body.inst(inst).ty;
        let promise = self.metadata_promise(inst).restricted(&self.promise(call.result_attrs, ty));
        let Some(callee) = self.module.callee(call) else { return promise };
        promise.restricted(&self.promise(self.module.function(callee).result_attrs, ty))
    }

    /// The argument that is marked `returned`, if it is an input of the call and has the type `ty`.
    fn returned_argument(&self, call: &Call<'_>, ty: Type) -> Option<u16> {
        if ty == Type::VOID {
            return None;
        }
        // The inputs leave out the variadic arguments of a callee that has a body.
        let count = match self.module.callee(call).map(|callee| self.module.function(callee)) {
            Some(function) if function.body().is_some() => function.parameters.len(),
            _ => call.arguments.len(),
        };
        (0..count.min(MAX_PARAMETERS) as u16).find(|&index| {
            let flags = self.module.argument_flags(call, index.into());
            flags.contains(AttrFlags::RETURNED)
                && !flags.intersects(AttrFlags::PASSED_BY_COPY)
                && self.module.value_type(self.func, call.arguments[usize::from(index)]) == ty
        })
    }

    /// Whether the callee is inline assembly or an intrinsic that needs no `nounwind` to say so.
    fn cannot_unwind(&self, call: &Call<'_>) -> bool {
        if let Value::Const(callee) = call.callee
            && let ConstKind::InlineAsm(asm) = &self.module.constant(callee).kind
        {
            return !asm.unwinds;
        }
        is_known_intrinsic(self.module, call)
    }

    fn handler(&self, inst: Inst) -> Handler {
        if self.body.inst(inst).opcode != Opcode::Invoke {
            return Handler::None;
        }
        let mut insts = self.body.block_insts(self.body.targets(inst)[1]);
        match insts.find(|&inst| self.body.inst(inst).opcode == Opcode::LandingPad) {
            Some(pad) if self.catches_everything(pad) => Handler::CatchAll,
            Some(_) => Handler::Selective,
            None => Handler::Funclet,
        }
    }

    /// Whether the landing pad has `catch ptr null` or an empty filter.
    fn catches_everything(&self, pad: Inst) -> bool {
        self.body.operands(pad).iter().any(|&clause| {
            let Value::Const(clause) = clause else { return false };
            let clause = self.module.constant(clause);
            clause.kind == ConstKind::Null
                || matches!(self.module.ty(clause.ty), TypeData::Array { length: 0, .. })
        })
    }

    /// Emits the callbacks of the call, settles its layout, and returns its inputs.
    fn pass_inputs(
        &mut self,
        node: &mut CallNode,
        call: &Call<'_>,
        assigned: Option<&Assigned<'_>>,
    ) -> Nodes {
        let mut inputs: Option<Nodes> = None;
        for &site in self.pre_analysis.program.call_graph().calls_at(self.func, self.inst) {
            if site.is_callback() {
                self.visit_callback(site, call, assigned);
            } else if node.callee().is_some() {
                node.layout = self.pre_analysis.layout(site.callee);
                inputs = Some(self.inputs(node.layout, site, call, None));
            }
        }
        inputs.unwrap_or_else(|| self.values(&call.arguments[..node.layout.input_count()]))
    }

    fn visit_callback(&mut self, site: CallSite, call: &Call<'_>, assigned: Option<&Assigned<'_>>) {
        if !self.pre_analysis.knows_all_callers(site.callee) {
            return;
        }
        let layout = self.pre_analysis.layout(site.callee);
        let operands = self.inputs(layout, site, call, assigned);
        let node = CallNode {
            layout,
            informs: Some(site.callee),
            follows: None,
            promise: NO_PROMISE,
            returned: None,
            allowed_exits: Exits::RETURNS,
            handler: Handler::None,
            outputs: Outputs::Ignored,
        };
        self.emit_call(node, Type::VOID, &operands);
    }

    /// A node for each input of the callee at `site`, which has this `layout`.
    fn inputs(
        &mut self,
        layout: Layout,
        site: CallSite,
        call: &Call<'_>,
        assigned: Option<&Assigned<'_>>,
    ) -> Nodes {
        let mut nodes = Nodes::new();
        for slot in layout.inputs() {
            nodes.push(match slot {
                Slot::Argument(index) => match self.passed_value(site, call, index.into()) {
                    Some(value) => self.value(value),
                    None => Node::UNKNOWN,
                },
                Slot::Cell(index) => {
                    self.passed_cell(site, call, index.into()).unwrap_or(Node::UNKNOWN)
                }
                // A callback may run on another thread, or later.
                Slot::Variable(variable) if site.is_callback() => {
                    let entry = assigned.and_then(|it| it.value(Target::CallbackEntry, variable));
                    entry.unwrap_or_else(|| self.unknown_version(variable))
                }
                Slot::Variable(variable) => self.hidden_version(variable),
                Slot::Result => unreachable!("the result is no input"),
            });
        }
        nodes
    }

    /// The value that the callee gets for `parameter`. There is none for `byval`, where it gets a
    /// pointer to a copy.
    fn passed_value(&self, site: CallSite, call: &Call<'_>, parameter: usize) -> Option<Value> {
        // A direct call has the callee's own signature.
        let index: usize = match site.is_callback() {
            true => {
                self.pre_analysis.program.call_graph().argument(self.module, site, parameter)?
            }
            false => parameter,
        };
        let declared = self.module.function(site.callee).parameters[parameter].attrs;
        let at_call: AttrFlags = match site.is_callback() {
            true => self.module.argument_flags(call, index),
            false => self.module.attrs(call.argument_attrs[index]).flags(),
        };
        let flags: AttrFlags = at_call | self.module.attrs(declared).flags();
        if flags.intersects(AttrFlags::PASSED_BY_COPY | AttrFlags::SWIFT_ERROR) {
            return None;
        }
        Some(call.arguments[index])
    }

    /// What the callee finds in its cell with this index.
    fn passed_cell(&mut self, site: CallSite, call: &Call<'_>, index: usize) -> Option<Node> {
        let cells = &self.pre_analysis.cells[site.callee.index()];
        let cell = cells.all()[index];
        let Object::Argument(parameter) = cell.object else { return None };
        let parameter = parameter as usize;
        let is_copied = !site.is_callback()
            && self.module.argument_flags(call, parameter).contains(AttrFlags::BY_VAL);
        let pointer = if is_copied {
            call.arguments[parameter]
        } else {
            self.passed_value(site, call, parameter)?
        };
        // The callee follows a cell that it writes from the contents that it finds.
        if cells.is_output(index) {
            return self.read(pointer, cell.offset, cell.ty);
        }
        self.read_for_callee(pointer, cell.offset, cell.ty)
    }
}
