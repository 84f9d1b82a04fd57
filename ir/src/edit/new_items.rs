//! The types, constants and globals that a patch asks for while the module is borrowed.
//!
//! The patch gives each a provisional id at once. When it is applied they are added to the module
//! in order, and the real ids take the place of those.

use super::patch::{Edit, NEW, NewItem, Recipe, new_index};
use crate::{
    Const, Func, Module, NewConst, NewVariable, Operand, Patch, Refusal, Type, TypeData, Value,
};

/// These ids are for this patch's edits and later items only; the module does not know them. The
/// whole patch is refused if the module refuses an item. Globals stay even if the patch is refused.
impl Patch {
    /// A type, as [`Module::add_type`] makes it.
    pub fn ty(&mut self, data: TypeData) -> Type {
        Type(self.add_item(NewItem::Type(data)))
    }

    /// A constant, as [`Module::add_constant`] makes it.
    pub fn constant(&mut self, new: NewConst) -> Const {
        Const(self.add_item(NewItem::Constant(new)))
    }

    /// The address of a variable, as [`Module::add_variable`] makes it.
    pub fn variable(&mut self, new: NewVariable) -> Const {
        Const(self.add_item(NewItem::Variable(new)))
    }

    /// A function, as [`Module::declare`] finds or adds it.
    pub fn declare(&mut self, name: &str, signature: &str) -> Func {
        Func(self.add_item(NewItem::Declaration { name: name.into(), signature: signature.into() }))
    }

    fn add_item(&mut self, item: NewItem) -> u32 {
        self.new_items.push(item);
        NEW + self.new_items.len() as u32 - 1
    }
}

/// The id in the module of each item that has been added.
#[derive(Default)]
struct RealIds(Vec<u32>);

impl RealIds {
    fn resolve(&self, id: &mut u32) {
        if let Some(index) = new_index(*id) {
            *id = self.0[index];
        }
    }

    fn resolve_constant(&self, new: &mut NewConst) {
        match new {
            NewConst::Int(ty, _)
            | NewConst::Zero(ty)
            | NewConst::Poison(ty)
            | NewConst::Undef(ty) => self.resolve(&mut ty.0),
            NewConst::Aggregate(ty, members) => {
                self.resolve(&mut ty.0);
                members.iter_mut().for_each(|member| self.resolve(&mut member.0));
            }
            NewConst::Float(_)
            | NewConst::Double(_)
            | NewConst::Bytes(_)
            | NewConst::Address(_) => {}
        }
    }

    fn resolve_operand(&self, operand: &mut Operand) {
        match operand {
            Operand::Int(ty, _) | Operand::Null(ty) | Operand::Poison(ty) => {
                self.resolve(&mut ty.0)
            }
            Operand::Value(Value::Const(constant)) => self.resolve(&mut constant.0),
            Operand::Value(_) | Operand::New(_) => {}
        }
    }

    fn resolve_recipe(&self, recipe: &mut Recipe) {
        match recipe {
            Recipe::Computation { written: ty, .. }
            | Recipe::PointerCast(ty)
            | Recipe::Load { ty, .. }
            | Recipe::Alloca { ty, .. }
            | Recipe::IndirectCall(ty)
            | Recipe::Phi(ty) => self.resolve(&mut ty.0),
            Recipe::Call(callee) => self.resolve(&mut callee.0),
            Recipe::Store { .. }
            | Recipe::CompilerFence
            | Recipe::Copy(_)
            | Recipe::CopyCall(_)
            | Recipe::RepeatCall(_)
            | Recipe::Split(_)
            | Recipe::Terminator { .. } => {}
        }
    }
}

impl Module {
    /// Adds the items of `patch` to the module, and gives the patch their real ids.
    pub(super) fn add_items(&mut self, patch: &mut Patch) -> Result<(), Refusal> {
        if patch.new_items.is_empty() {
            return Ok(());
        }
        let mut ids = RealIds::default();
        for item in std::mem::take(&mut patch.new_items) {
            let id = match item {
                NewItem::Type(mut data) => {
                    data.for_each_part(|part| ids.resolve(&mut part.0));
                    self.add_type(data)?.0
                }
                NewItem::Constant(mut new) => {
                    ids.resolve_constant(&mut new);
                    self.add_constant(new)?.0
                }
                NewItem::Variable(mut new) => {
                    ids.resolve(&mut new.initializer.0);
                    self.add_variable(new)?.0
                }
                NewItem::Declaration { name, signature } => self.declare(&name, &signature)?.0,
            };
            ids.0.push(id);
        }
        for edit in &mut patch.edits {
            match edit {
                Edit::Replace(_, operand) | Edit::SetOperand(_, _, operand) => {
                    ids.resolve_operand(operand)
                }
                Edit::Redirect(_, callee) => ids.resolve(&mut callee.0),
                _ => {}
            }
        }
        for new in &mut patch.new_insts {
            ids.resolve_recipe(&mut new.recipe);
            new.operands.iter_mut().for_each(|operand| ids.resolve_operand(operand));
        }
        Ok(())
    }
}
