//! Reads one type for a module that exists already.

use super::{Parser, PointerStyle};
use crate::lex::Kind;
use crate::{Attrs, Module, Name, Refusal, Type, TypeData};

/// The attributes whose argument is a type.
const TYPED_KEYWORDS: [&str; 6] =
    ["byval", "byref", "sret", "inalloca", "preallocated", "elementtype"];

impl Module {
    /// The type that `text` spells, such as `[4 x i32]` or `void (ptr)`.
    ///
    /// Pointers are converted to the module's style: `ptr` stands for `i8*` among typed pointers,
    /// and `i32*` for `ptr` among opaque ones.
    ///
    /// # Errors
    ///
    /// If `text` is not one type, mixes both styles, or names a struct that the module lacks.
    pub fn parse_type(&mut self, text: &str) -> Result<Type, Refusal> {
        let (other, ty) = read_alone(text.as_bytes()).ok_or(Refusal::BadType)?;
        let mut known = Vec::new();
        for data in &other.types.values[..=ty.index()] {
            if let TypeData::Other(spelling) = *data {
                self.context.intern_symbol(other.text(spelling));
            }
            let data = self.translate_type(&other, data, &known);
            known.push(data.map(|data| self.context.intern_type(data)));
        }
        known[ty.index()].ok_or(Refusal::BadType)
    }

    /// The type in the `byval`, `byref`, `sret`, `inalloca`, `preallocated` or `elementtype` of
    /// `attrs`.
    pub fn pointee_type(&self, attrs: Attrs) -> Option<Type> {
        let text =
            TYPED_KEYWORDS.iter().find_map(|keyword| self.keyword_arguments(attrs, keyword))?;
        let (other, ty) = read_alone(text)?;
        let mut known = Vec::new();
        for data in &other.types.values[..=ty.index()] {
            let data = self.translate_type(&other, data, &known);
            known.push(data.and_then(|data| self.types.find(&data)).map(Type));
        }
        known[ty.index()]
    }

    /// A type of `other` in this module's terms. `known` has those before it, which include its
    /// parts.
    fn translate_type(
        &self,
        other: &Module,
        data: &TypeData,
        known: &[Option<Type>],
    ) -> Option<TypeData> {
        let (mut data, mut is_whole) = (data.clone(), true);
        data.for_each_part(|part| match known[part.index()] {
            Some(ty) => *part = ty,
            None => is_whole = false,
        });
        match &mut data {
            TypeData::Pointer { pointee, .. } if self.dialect.typed_pointers => {
                pointee.get_or_insert(Type::I8);
            }
            TypeData::Pointer { pointee, .. } => *pointee = None,
            TypeData::Other(symbol) | TypeData::Named(Name::Text(symbol)) => {
                *symbol = self.find_symbol(other.text(*symbol))?
            }
            _ => {}
        }
        let is_defined = !matches!(data, TypeData::Named(_)) || self.types.find(&data).is_some();
        (is_whole && is_defined).then_some(data)
    }
}

/// Reads `text` as the only type of a new module.
fn read_alone(text: &[u8]) -> Option<(Module, Type)> {
    for style in [PointerStyle::Opaque, PointerStyle::Typed] {
        let mut parser = Parser::new(text, style);
        if let Ok(ty) = parser.ty()
            && parser.lexer.kind() == Kind::End
        {
            return Some((parser.module, ty));
        }
    }
    None
}
