//! Reads one type for a module that exists already.

use super::lexer::Kind;
use super::{Parser, PointerStyle};
use crate::{Module, Name, Refusal, Type, TypeData};

impl Module {
    /// The type that `text` spells, such as `[4 x i32]` or `void (ptr)`.
    ///
    /// Pointers are converted to the module's style: `ptr` stands for `i8*` among typed pointers, and
    /// `i32*` for `ptr` among opaque ones.
    ///
    /// # Errors
    ///
    /// If `text` is not one type, mixes both styles, or names a struct that the module lacks.
    pub fn parse_type(&mut self, text: &str) -> Result<Type, Refusal> {
        for style in [PointerStyle::Opaque, PointerStyle::Typed] {
            let mut parser = Parser::new(text.as_bytes(), style);
            if let Ok(ty) = parser.ty()
                && parser.lexer.kind() == Kind::End
            {
                return self.adopt_type(&parser.module, ty).ok_or(Refusal::BadType);
            }
        }
        Err(Refusal::BadType)
    }

    /// The counterpart here of a type of `other`, in which each type comes after its parts.
    fn adopt_type(&mut self, other: &Module, ty: Type) -> Option<Type> {
        let mut adopted: Vec<Type> = Vec::new();
        for data in &other.types.values[..=ty.index()] {
            let mut data = data.clone();
            data.for_each_part(|part| *part = adopted[part.index()]);
            match &mut data {
                TypeData::Pointer { pointee, .. } if self.dialect.typed_pointers => {
                    pointee.get_or_insert(Type::I8);
                }
                TypeData::Pointer { pointee, .. } => *pointee = None,
                TypeData::Other(text) => *text = self.context.intern_symbol(other.text(*text)),
                TypeData::Named(Name::Text(name)) => *name = self.find_symbol(other.text(*name))?,
                _ => {}
            }
            if matches!(data, TypeData::Named(_)) && !self.types.values.contains(&data) {
                return None;
            }
            adopted.push(self.context.intern_type(data));
        }
        adopted.pop()
    }
}
