//! Checks the operands of a patch's instructions, and works out the types of their results.

use smallvec::SmallVec;

use super::interned::Interned;
use super::patch::{NewValue, Recipe};
use crate::{Func, Inst, Module, Opcode, Operand, Patch, Type, TypeData, Typed, Value};

impl Module {
    /// Gives each new instruction its type, or gives up if one is ill-typed.
    pub(super) fn type_new_code(&mut self, patch: &mut Patch, interned: &Interned) -> Option<()> {
        let func = patch.func();
        // Only a phi can use a later instruction, so phis are checked last.
        for new in &mut patch.new_insts {
            if let Recipe::Phi(ty) = new.recipe {
                new.ty = ty;
            }
        }
        for checks_phis in [false, true] {
            for index in 0..patch.new_insts.len() {
                let new = &patch.new_insts[index];
                if matches!(new.recipe, Recipe::Phi(_)) == checks_phis {
                    let operands =
                        new.operands.iter().map(|&operand| self.typed(operand, patch, interned));
                    let operands: SmallVec<[Typed; 4]> = operands.collect::<Option<_>>()?;
                    patch.new_insts[index].ty = self.result_type(func, new.recipe, &operands)?;
                }
            }
        }
        Some(())
    }

    fn typed(&self, operand: Operand, patch: &Patch, interned: &Interned) -> Option<Typed> {
        let value = match operand {
            // The rules ask of a value only whether it is a constant.
            Operand::New(NewValue(index)) => {
                return Some(Typed {
                    value: Value::Inst(Inst(index)),
                    ty: patch.new_insts[index as usize].ty,
                });
            }
            Operand::Value(value) => value,
            _ => Value::Const(*interned.constants.get(&operand)?),
        };
        Some(Typed { value, ty: self.value_type(patch.func(), value) })
    }

    fn result_type(&mut self, func: Func, recipe: Recipe, operands: &[Typed]) -> Option<Type> {
        if operands.iter().any(|operand| operand.ty == Type::VOID) {
            return None;
        }
        match recipe {
            Recipe::Computation { opcode: Opcode::GetElementPtr, written, .. }
                if !self.is_sized(written) =>
            {
                None
            }
            Recipe::Computation { opcode, written, .. } => {
                self.infer_type(opcode, operands, written)
            }
            Recipe::PointerCast(pointee) => {
                Some(self.pointer_to(pointee, self.address_space(operands[0].ty)?))
            }
            Recipe::Load { ty, .. } => self.can_access(operands[0].ty, ty).then_some(ty),
            Recipe::Store { .. } => {
                self.can_access(operands[1].ty, operands[0].ty).then_some(Type::VOID)
            }
            Recipe::CompilerFence => Some(Type::VOID),
            Recipe::Alloca { ty, .. } => {
                let is_legal = self.is_sized(ty)
                    && operands.iter().all(|count| self.integer_width(count.ty).is_some());
                is_legal.then(|| self.pointer_to(ty, self.layout.alloca_address_space()))
            }
            Recipe::Copy(of) | Recipe::CopyCall(of) | Recipe::RepeatCall(of) => {
                Some(self.value_type(func, Value::Inst(of)))
            }
            Recipe::Call(callee) => self.call_type(self.function(callee).signature, operands),
            Recipe::IndirectCall(signature) => self.call_type(signature, operands.split_last()?.1),
            Recipe::Phi(ty) => operands.iter().all(|operand| operand.ty == ty).then_some(ty),
            Recipe::Split(_) | Recipe::Terminator { .. } => Some(Type::VOID),
        }
    }

    fn can_access(&self, pointer: Type, ty: Type) -> bool {
        let TypeData::Pointer { pointee, .. } = *self.ty(pointer) else { return false };
        self.is_sized(ty) && pointee.is_none_or(|pointee| pointee == ty)
    }

    fn call_type(&self, signature: Type, arguments: &[Typed]) -> Option<Type> {
        let TypeData::Function { result, ref parameters, variadic } = *self.ty(signature) else {
            return None;
        };
        let fixed = if variadic { arguments.get(..parameters.len())? } else { arguments };
        fixed.iter().map(|argument| argument.ty).eq(parameters.iter().copied()).then_some(result)
    }
}
