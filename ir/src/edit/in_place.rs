//! Changes of single instructions that leave every id and every edge as it is.

use rayon::prelude::*;

use super::compact::copy_insts;
use super::open_body::OpenInst;
use crate::{
    Body, CallData, Definition, Detail, Edited, Func, Inst, InstData, Module, Span, Value,
};

/// A copy of a body in which instructions are overwritten. Their old lists stay in the pools until it
/// is [put back](Module::put_back).
pub(super) struct InPlace(Body);

impl InPlace {
    pub(super) fn new(body: &Body) -> Self {
        Self(body.clone())
    }

    /// Changes every operand, in debug information too.
    pub(super) fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        let Body { operands, wrapped, .. } = &mut self.0;
        for value in operands.iter_mut().chain(wrapped.iter_mut().flat_map(|it| &mut it.values)) {
            *value = map(*value);
        }
    }

    /// Every instruction, without its lists.
    pub(super) fn insts_mut(&mut self) -> &mut [InstData] {
        &mut self.0.insts
    }

    /// Has `change` edit the call `inst`, but not its targets or bundles.
    pub(super) fn edit_call(&mut self, inst: Inst, change: impl FnOnce(&mut OpenInst)) {
        let body: &mut Body = &mut self.0;
        let mut open = OpenInst::of(body, inst);
        change(&mut open);
        body.insts[inst.index()] = InstData {
            operands: Span::push(&mut body.operands, open.operands),
            attachments: Span::push(&mut body.attachments, open.attachments),
            ..open.data
        };
        if let (Detail::Call(index), Some(call)) = (open.data.detail, open.call) {
            let argument_attrs = Span::push(&mut body.argument_attrs, open.argument_attrs);
            body.calls[index as usize] = CallData { argument_attrs, ..call };
        }
    }

    /// The body without the lists that have been replaced.
    fn packed(self) -> Body {
        let mut edited: Body = self.0;
        let mut body = Body {
            blocks: std::mem::take(&mut edited.blocks),
            wrapped: std::mem::take(&mut edited.wrapped),
            control_flow: std::mem::take(&mut edited.control_flow),
            operands: Vec::with_capacity(edited.operands.len()),
            targets: Vec::with_capacity(edited.targets.len()),
            calls: Vec::with_capacity(edited.calls.len()),
            ..Body::default()
        };
        copy_insts(&edited, edited.insts(), &mut body);
        body
    }
}

impl Module {
    /// Makes each of `edited` the body of its function.
    pub(super) fn put_back(&mut self, edited: Vec<(Func, InPlace)>) {
        let packed: Vec<(Func, Body)> =
            edited.into_par_iter().map(|(func, it)| (func, it.packed())).collect();
        for (func, body) in packed {
            let function = &mut self.functions[func.index()];
            function.definition = Definition::Body(body);
            function.edited = Edited::Everything;
        }
    }
}
