//! The constants and attribute lists that patches need.
//!
//! Interning needs the module mutably, so it is done first. The heavy work can then share the module.

use hashbrown::HashMap;

use super::patch::{Edit, Recipe};
use crate::{
    Attachment, Attrs, Const, ConstKind, Func, Inst, MetadataRef, Module, NewConst, Operand, Patch,
    Symbol,
};

/// What [`Module::intern_for`] made.
#[derive(Default)]
pub(super) struct Interned {
    /// Operands that make no sense, such as an integer of pointer type, are missing.
    pub(super) constants: HashMap<Operand, Const>,
    pub(super) addresses: HashMap<Func, Const>,
    /// For a list on a result or argument, the part of it that the ABI needs.
    pub(super) abi_attrs: HashMap<Attrs, Attrs>,
    pub(super) weights: HashMap<[u32; 2], Attachment>,
    /// For a function with debug information, a location at line 0.
    pub(super) unknown_locations: HashMap<Func, Attachment>,
    /// The tag of the `funclet` bundle, if any patch adds a call.
    pub(super) funclet: Option<Symbol>,
    /// The scope of a fence for the compiler alone, if any patch adds one.
    pub(super) single_thread: Option<Symbol>,
}

impl Module {
    /// Interns all that `patch` needs.
    pub(super) fn intern_for(&mut self, patch: &Patch, interned: &mut Interned) {
        let func = patch.func();
        for edit in &patch.edits {
            match *edit {
                Edit::Replace(_, operand) | Edit::SetOperand(_, _, operand) => {
                    self.intern_operand(operand, interned);
                }
                Edit::Delete(inst) => {
                    let ty = self.value_type(func, crate::Value::Inst(inst));
                    self.intern_operand(Operand::Poison(ty), interned);
                }
                Edit::Redirect(_, callee) => {
                    interned.addresses.insert(callee, self.intern_address(callee));
                }
                Edit::WeakenResult(call) => self.intern_abi_attrs(func, call, interned),
                Edit::Discard(_)
                | Edit::RaiseAlignment(..)
                | Edit::ForgetTail(_)
                | Edit::BranchTo(..)
                | Edit::MakeUnreachable(_)
                | Edit::NeverUnwinds(_)
                | Edit::NeverReturns(_) => {}
            }
        }
        for new in &patch.new_insts {
            for &operand in &new.operands {
                self.intern_operand(operand, interned);
            }
            match new.recipe {
                Recipe::Terminator { weights: Some(weights), .. } => {
                    interned.weights.insert(weights, self.intern_weights(weights));
                }
                Recipe::Phi(ty) => self.intern_operand(Operand::Poison(ty), interned),
                Recipe::Call(callee) => {
                    interned.addresses.insert(callee, self.intern_address(callee));
                    self.intern_unknown_location(func, interned);
                }
                Recipe::IndirectCall(_) => self.intern_unknown_location(func, interned),
                Recipe::CompilerFence => {
                    interned.single_thread = Some(self.context.intern_symbol(b"singlethread"));
                }
                Recipe::CopyCall(of) => {
                    self.intern_abi_attrs(func, of, interned);
                    interned.funclet = Some(self.context.intern_symbol(b"funclet"));
                }
                _ => {}
            }
        }
    }

    /// The address of `func` as a constant.
    pub(super) fn intern_address(&mut self, func: Func) -> Const {
        let (global, signature) = (self.function(func).global, self.function(func).signature);
        let ty = self.pointer_to(signature, self.global(global).address_space);
        self.context.intern_constant(ty, ConstKind::Global(global))
    }

    fn intern_unknown_location(&mut self, func: Func, interned: &mut Interned) {
        if !interned.unknown_locations.contains_key(&func)
            && let Some(location) = self.unknown_location(func)
        {
            interned.unknown_locations.insert(func, location);
        }
    }

    /// The node is written in place, so that a refused patch leaves nothing behind.
    fn intern_weights(&mut self, [if_true, if_false]: [u32; 2]) -> Attachment {
        let text = format!("!{{!\"branch_weights\", i32 {if_true}, i32 {if_false}}}");
        let node = MetadataRef::Inline(self.context.intern_symbol(text.as_bytes()));
        Attachment { kind: self.context.intern_symbol(b"prof"), node }
    }

    fn intern_operand(&mut self, operand: Operand, interned: &mut Interned) {
        let constant = match operand {
            Operand::Value(_) | Operand::New(_) => return,
            Operand::Poison(ty) => NewConst::Poison(ty),
            Operand::Null(ty) => NewConst::Zero(ty),
            Operand::Int(ty, value) => NewConst::Int(ty, value),
        };
        if let Ok(constant) = self.add_constant(constant) {
            interned.constants.insert(operand, constant);
        }
    }

    fn intern_abi_attrs(&mut self, func: Func, inst: Inst, interned: &mut Interned) {
        let Some(call) = self.function(func).body().and_then(|body| body.call(inst)) else {
            return;
        };
        for attrs in [call.argument_attrs, &[call.result_attrs]].concat() {
            interned.abi_attrs.entry(attrs).or_insert_with(|| self.abi_part(attrs));
        }
    }
}
