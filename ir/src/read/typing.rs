//! Explains why the operands of a computation do not fit it.

use super::{Parsed, Parser, Stop, Typed, invalid};
use crate::{Opcode, Type};

impl Parser<'_> {
    /// The result type of a computation that starts at `offset`. `written` is the type that a cast
    /// converts to or that a `getelementptr` indexes.
    pub(super) fn result_type(
        &mut self,
        opcode: Opcode,
        operands: &[Typed],
        written: Type,
        offset: u32,
    ) -> Parsed<Type> {
        if let Some(ty) = self.module.infer_type(opcode, operands, written) {
            return Ok(ty);
        }
        if let Some(word) = self.types.unfamiliar {
            // The operands may reach into a struct whose definition could not be read.
            return Err(Box::new(Stop::Unfamiliar(word)));
        }
        let types: Vec<_> =
            operands.iter().take(8).map(|operand| self.quote_type(operand.ty)).collect();
        let (name, types, written) = (opcode.keyword(), types.join(", "), self.quote_type(written));
        let message = match opcode {
            Opcode::Cast(_) => format!("`{name}` cannot convert {types} to {written}"),
            Opcode::GetElementPtr => format!("`{name}` cannot index {written} with these operands"),
            Opcode::ExtractValue | Opcode::InsertValue => {
                format!("the operands of `{name}` do not match a member of the aggregate")
            }
            _ => format!("`{name}` cannot take operands of type {types}"),
        };
        invalid(offset, message)
    }
}
