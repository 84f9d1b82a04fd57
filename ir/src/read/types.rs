//! Reads types and their definitions.

use hashbrown::HashMap;

use super::{MAX_NESTING, Parsed, Parser, PointerStyle, Stop, invalid, too_deep};
use crate::lex::{Kind, integer_type_width, on_one_line};
use crate::{FloatKind, MAX_INTEGER_WIDTH, Name, Span, Type, TypeData};

#[derive(Clone, Default)]
pub(super) struct TypeTable {
    names: HashMap<Name, NamedType>,
    /// How deeply each type nests. Aliases and `*` build deep types without deep syntax.
    depths: Vec<u32>,
    /// The word that kept some definition from being read.
    pub(super) unfamiliar: Option<Span>,
    /// How many definitions of types and targets were read. They change what later text means.
    pub(super) definitions: u32,
}

impl TypeTable {
    pub(super) fn name_count(&self) -> usize {
        self.names.len()
    }
}

#[derive(Clone, Copy)]
struct NamedType {
    ty: Type,
    first_mention: u32,
    defined: bool,
    unfamiliar: Option<Span>,
}

impl Parser<'_> {
    #[inline]
    pub(super) fn ty(&mut self) -> Parsed<Type> {
        let ty = match self.lexer.word() {
            b"ptr" => self.opaque_pointer()?,
            b"i32" => self.take_type(Type::I32),
            b"i64" => self.take_type(Type::I64),
            b"i8" => self.take_type(Type::I8),
            b"i1" => self.take_type(Type::I1),
            b"i16" => self.take_type(Type::I16),
            b"void" => self.take_type(Type::VOID),
            _ => self.other_type()?,
        };
        if matches!(self.lexer.kind(), Kind::Star | Kind::OpenParen)
            || self.lexer.word() == b"addrspace"
        {
            return self.type_suffixes(ty);
        }
        Ok(ty)
    }

    /// Reads a type that a value can have.
    #[inline]
    pub(super) fn value_type(&mut self) -> Parsed<Type> {
        let offset = self.offset();
        let ty = self.ty()?;
        if matches!(self.module.ty(ty), TypeData::Void | TypeData::Function { .. }) {
            return invalid(offset, format!("no value has the type {}", self.quote_type(ty)));
        }
        Ok(ty)
    }

    #[inline]
    fn take_type(&mut self, ty: Type) -> Type {
        self.lexer.advance();
        ty
    }

    #[inline]
    fn opaque_pointer(&mut self) -> Parsed<Type> {
        if self.pointers == PointerStyle::Typed {
            return Err(Box::new(Stop::OtherPointerStyle));
        }
        self.needs_version(15);
        self.lexer.advance();
        match self.address_space()? {
            None => Ok(Type::PTR),
            Some(address_space) => Ok(self.module.pointer_to(Type::I8, address_space)),
        }
    }

    fn other_type(&mut self) -> Parsed<Type> {
        let offset = self.offset();
        let data = match self.lexer.kind() {
            Kind::Local => {
                let name = self.take_name();
                return self.type_named(name, offset);
            }
            kind if kind.opens() && kind != Kind::OpenParen => self.nested(Self::composite_type)?,
            _ => self.keyword_type()?,
        };
        self.checked_type(data, offset)
    }

    fn keyword_type(&mut self) -> Parsed<TypeData> {
        let (word, offset) = (self.lexer.word(), self.offset());
        let data = match word {
            b"label" => TypeData::Label,
            b"metadata" => TypeData::Metadata,
            b"token" => TypeData::Token,
            b"x86_amx" | b"x86_mmx" => TypeData::Other(self.module.context.intern_symbol(word)),
            b"target" => {
                self.needs_version(16);
                self.lexer.advance();
                if self.lexer.kind() != Kind::OpenParen {
                    return self.expected("`(`");
                }
                return self.nested(Self::target_type);
            }
            _ => match (FloatKind::from_keyword(word), integer_type_width(word)) {
                (Some(kind), _) => TypeData::Float(kind),
                (_, Some(width @ 1..=MAX_INTEGER_WIDTH)) => TypeData::Integer(width),
                (_, Some(_)) => return invalid(offset, "this integer width is out of range"),
                _ => return self.expected("a type"),
            },
        };
        self.lexer.advance();
        Ok(data)
    }

    /// Reads `("name", types, numbers)` and spells it in one way, so that equal types are equal.
    fn target_type(&mut self) -> Parsed<TypeData> {
        let mut parts = Vec::new();
        self.lexer.advance();
        self.list(Kind::CloseParen, |parser| {
            if matches!(parser.lexer.kind(), Kind::String | Kind::Integer) {
                parts.push(on_one_line(parser.lexer.text()).into_owned());
                parser.lexer.advance();
            } else {
                let ty = parser.ty()?;
                parts.push(parser.module.type_text(ty));
            }
            Ok(())
        })?;
        let text = [b"target(", &parts.join(&b", "[..])[..], b")"].concat();
        Ok(TypeData::Other(self.module.context.intern_symbol(&text)))
    }

    fn composite_type(&mut self) -> Parsed<TypeData> {
        if self.lexer.eat(Kind::OpenBracket) {
            let length = self.number()?;
            self.expect_word("x")?;
            let element = self.value_type()?;
            self.expect(Kind::CloseBracket, "`]`")?;
            return Ok(TypeData::Array { length, element });
        }
        let angled = self.lexer.eat(Kind::OpenAngle);
        let data = if self.lexer.eat(Kind::OpenBrace) {
            let mut fields = Vec::new();
            self.list(Kind::CloseBrace, |parser| parser.value_type().map(|ty| fields.push(ty)))?;
            TypeData::Struct { fields: fields.into(), packed: angled }
        } else {
            self.vector_type()?
        };
        if angled {
            self.expect(Kind::CloseAngle, "`>`")?;
        }
        Ok(data)
    }

    fn vector_type(&mut self) -> Parsed<TypeData> {
        let offset = self.offset();
        let scalable = self.lexer.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let length = self.number()?;
        self.expect_word("x")?;
        let element = self.ty()?;
        let is_scalar = matches!(
            self.module.ty(element),
            TypeData::Integer(_)
                | TypeData::Float(_)
                | TypeData::Pointer { .. }
                | TypeData::Other(_)
        );
        if length == 0 || !is_scalar {
            return invalid(offset, "a vector holds one or more numbers or pointers");
        }
        Ok(TypeData::Vector { length, scalable, element })
    }

    /// Reads the stars and parameter lists after `ty`.
    fn type_suffixes(&mut self, mut ty: Type) -> Parsed<Type> {
        loop {
            let offset = self.offset();
            let data = if self.lexer.kind() == Kind::OpenParen {
                self.nested(|parser| parser.function_type(ty))?
            } else if self.lexer.kind() == Kind::Star || self.lexer.word() == b"addrspace" {
                let address_space = self.address_space()?.unwrap_or(0);
                self.expect(Kind::Star, "`*`")?;
                let pointee = match self.pointers {
                    PointerStyle::Opaque => return Err(Box::new(Stop::OtherPointerStyle)),
                    PointerStyle::Typed => Some(ty),
                    PointerStyle::Upgraded => {
                        self.needs_version(15);
                        None
                    }
                };
                TypeData::Pointer { pointee, address_space }
            } else {
                return Ok(ty);
            };
            ty = self.checked_type(data, offset)?;
        }
    }

    fn function_type(&mut self, result: Type) -> Parsed<TypeData> {
        let (mut parameters, mut variadic) = (Vec::new(), false);
        self.lexer.advance();
        self.list(Kind::CloseParen, |parser| {
            variadic = parser.ellipsis()?;
            if !variadic {
                parameters.push(parser.value_type()?);
            }
            Ok(())
        })?;
        Ok(TypeData::Function { result, parameters: parameters.into(), variadic })
    }

    /// Reads the `...` that ends a list in parentheses, if it is next.
    #[inline]
    pub(super) fn ellipsis(&mut self) -> Parsed<bool> {
        let found = self.lexer.eat(Kind::Dots);
        if found && self.lexer.kind() != Kind::CloseParen {
            return self.expected("`)`");
        }
        Ok(found)
    }

    /// Interns a type that the text spells at `offset`.
    fn checked_type(&mut self, data: TypeData, offset: u32) -> Parsed<Type> {
        let ty = self.module.context.intern_type(data);
        let depths = &mut self.types.depths;
        for data in &self.module.context.types.values[depths.len()..] {
            let depth = |part: &Type| depths[part.index()] + 1;
            let deepest = |parts: &[Type]| parts.iter().map(depth).max().unwrap_or(0);
            depths.push(match data {
                TypeData::Pointer { pointee: Some(element), .. }
                | TypeData::Array { element, .. }
                | TypeData::Vector { element, .. } => depth(element),
                TypeData::Struct { fields, .. } => deepest(fields),
                TypeData::Function { result, parameters, .. } => {
                    deepest(parameters).max(depth(result))
                }
                _ => 0,
            });
        }
        if depths[ty.index()] > MAX_NESTING { too_deep(offset) } else { Ok(ty) }
    }

    /// Reads `addrspace(N)`, if it is next.
    #[inline]
    pub(super) fn address_space(&mut self) -> Parsed<Option<u32>> {
        if self.lexer.eat_word("addrspace") {
            self.address_space_number().map(Some)
        } else {
            Ok(None)
        }
    }

    fn address_space_number(&mut self) -> Parsed<u32> {
        self.expect(Kind::OpenParen, "`(`")?;
        let space = if self.lexer.kind() == Kind::String {
            let Some(space) = self.module.layout.named_address_space(&self.lexer.content()) else {
                return self.unfamiliar();
            };
            self.lexer.advance();
            space
        } else {
            self.number()?
        };
        self.expect(Kind::CloseParen, "`)`")?;
        Ok(space)
    }

    /// The type that `%name` at `offset` stands for.
    pub(super) fn type_named(&mut self, name: Name, offset: u32) -> Parsed<Type> {
        let named = self.named_type(name, offset);
        named.unfamiliar.map_or(Ok(named.ty), |word| Err(Stop::Unfamiliar(word).into()))
    }

    fn named_type(&mut self, name: Name, offset: u32) -> &mut NamedType {
        self.types.names.entry(name).or_insert_with(|| NamedType {
            ty: self.module.context.intern_type(TypeData::Named(name)),
            first_mention: offset,
            defined: false,
            unfamiliar: None,
        })
    }

    /// Reads `%name = type ...`.
    pub(super) fn type_definition(&mut self) -> Parsed<()> {
        let offset = self.offset();
        let name = self.take_name();
        self.expect(Kind::Equals, "`=`")?;
        self.expect_word("type")?;
        self.types.definitions += 1;
        if std::mem::replace(&mut self.named_type(name, offset).defined, true) {
            return invalid(
                offset,
                format!("the type {} is defined twice", self.quote_name('%', name)),
            );
        }
        if self.lexer.eat_word("opaque") {
            return Ok(());
        }
        let start = self.lexer;
        let definition = match self.ty().map_err(|stop| *stop) {
            Ok(definition) => definition,
            Err(Stop::Unfamiliar(word)) => {
                self.named_type(name, offset).unfamiliar = Some(word);
                self.types.unfamiliar = Some(word);
                self.lexer = start;
                return self.skip_rest_of_entity();
            }
            Err(stop) => return Err(stop.into()),
        };
        let named = *self.named_type(name, offset);
        if matches!(self.module.ty(definition), TypeData::Struct { .. }) {
            self.module.context.definitions[named.ty.index()] = definition;
        } else if named.first_mention == offset {
            // Only structs have an identity. Any other name is a second spelling of its type.
            self.named_type(name, offset).ty = definition;
        } else {
            return invalid(
                named.first_mention,
                "only a struct type may be used before it is defined",
            );
        }
        Ok(())
    }

    pub(super) fn check_types_defined(&self) -> Parsed<()> {
        let undefined = self.types.names.iter().filter(|(_, named)| !named.defined);
        match undefined.min_by_key(|(_, named)| named.first_mention) {
            Some((&name, named)) => {
                let message = format!("the type {} is not defined", self.quote_name('%', name));
                invalid(named.first_mention, message)
            }
            None => Ok(()),
        }
    }
}
