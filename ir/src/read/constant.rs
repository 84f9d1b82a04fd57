//! Reads constants.

use super::{Parsed, Parser, Typed, invalid, quote};
use crate::lex::{Kind, integer_value};
use crate::{
    Const, ConstKind, Expression, InRange, InlineAsm, MetadataRef, Opcode, Type, TypeData, Value,
};

/// The integers and numbered nodes seen lately as constants. It spares most of them the interner.
pub(super) struct NumberCache(Box<[(Type, u64, Const); NumberCache::SIZE]>);

impl NumberCache {
    const SIZE: usize = 1024;
}

impl Default for NumberCache {
    fn default() -> Self {
        Self(Box::new([(Type::VOID, 0, Const(0)); Self::SIZE]))
    }
}

impl Parser<'_> {
    pub(super) fn typed_constant(&mut self) -> Parsed<Const> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    /// Reads a constant that must have the type `ty`.
    pub(super) fn constant(&mut self, ty: Type) -> Parsed<Const> {
        match self.lexer.kind() {
            Kind::Integer => self.integer(ty),
            Kind::Global => self.global_address(ty),
            _ => self.other_constant(ty),
        }
    }

    fn other_constant(&mut self, ty: Type) -> Parsed<Const> {
        let kind = match (self.lexer.kind(), self.lexer.word()) {
            (Kind::Float, _) => self.float(ty)?,
            (Kind::OpenBrace | Kind::OpenBracket | Kind::OpenAngle, _) => {
                self.nested(|parser| parser.aggregate(ty))?
            }
            (_, word @ [b'u' | b's', b'0', b'x', ..]) if integer_value(word).is_some() => {
                return self.integer(ty);
            }
            _ => match self.keyword_constant(ty)? {
                Some(kind) => kind,
                None => self.nested(|parser| parser.compound_constant(ty))?,
            },
        };
        Ok(self.module.context.intern_constant(ty, kind))
    }

    #[cold]
    fn not_of_type<T>(&self, ty: Type) -> Parsed<T> {
        let (text, ty) = (quote(self.lexer.text()), self.quote_type(ty));
        invalid(self.offset(), format!("expected a value of type {ty}, found {text}"))
    }

    fn integer(&mut self, ty: Type) -> Parsed<Const> {
        let text = self.lexer.text();
        let constant = match (self.module.integer_width(ty), integer_value(text)) {
            (Some(width @ 1..=128), Some(value)) => {
                self.intern_integer(ty, value & (u128::MAX >> (128 - width)))
            }
            (Some(_), Some(_)) => {
                let literal = ConstKind::Literal(self.module.context.intern_symbol(text));
                self.module.context.intern_constant(ty, literal)
            }
            _ => return self.not_of_type(ty),
        };
        self.lexer.advance();
        Ok(constant)
    }

    #[inline]
    pub(super) fn intern_integer(&mut self, ty: Type, value: u128) -> Const {
        self.intern_number(ty, value, || ConstKind::Int(value))
    }

    /// The constant for `!id`.
    #[inline]
    pub(super) fn intern_node(&mut self, id: u32) -> Const {
        self.intern_number(Type::METADATA, id.into(), || {
            ConstKind::Metadata(MetadataRef::Numbered(id))
        })
    }

    #[inline]
    fn intern_number(&mut self, ty: Type, value: u128, kind: impl FnOnce() -> ConstKind) -> Const {
        let index = (value as usize).wrapping_add(ty.index() * 205) % NumberCache::SIZE;
        let (same_type, same, constant) = self.numbers.0[index];
        if same_type == ty && u128::from(same) == value {
            return constant;
        }
        let constant = self.module.context.intern_constant(ty, kind());
        if let Ok(value) = u64::try_from(value) {
            self.numbers.0[index] = (ty, value, constant);
        }
        constant
    }

    fn float(&mut self, ty: Type) -> Parsed<ConstKind> {
        let text = self.lexer.text();
        let well_formed = match text {
            // A hexadecimal fraction is a spelling that later versions add.
            [b'0', b'x', ..] | [_, b'0', b'x', ..] if text.contains(&b'.') => {
                return self.unfamiliar();
            }
            [b'0', b'x', b'H' | b'K' | b'L' | b'M' | b'R', digits @ ..]
            | [b'0', b'x', digits @ ..] => {
                !digits.is_empty() && digits.iter().all(u8::is_ascii_hexdigit)
            }
            _ => str::from_utf8(text).is_ok_and(|text| text.parse::<f64>().is_ok()),
        };
        if !well_formed || !matches!(self.module.ty(ty), TypeData::Float(_)) {
            return self.not_of_type(ty);
        }
        self.lexer.advance();
        Ok(ConstKind::Literal(self.module.context.intern_symbol(text)))
    }

    /// Reads a constant that is one word, if one is next.
    fn keyword_constant(&mut self, ty: Type) -> Parsed<Option<ConstKind>> {
        let (kind, fits) = match (self.lexer.word(), self.module.ty(ty)) {
            (b"true", _) => (ConstKind::Int(1), ty == Type::I1),
            (b"false", _) => (ConstKind::Int(0), ty == Type::I1),
            (b"null", _) => (ConstKind::Null, self.module.is_pointer(ty)),
            (b"none", data) => (ConstKind::NoToken, *data == TypeData::Token),
            (b"undef", _) => (ConstKind::Undef, true),
            (b"poison", _) => (ConstKind::Poison, true),
            (b"zeroinitializer", TypeData::Pointer { .. }) => (ConstKind::Null, true),
            (b"zeroinitializer", TypeData::Integer(..=128)) => (ConstKind::Int(0), true),
            (b"zeroinitializer", _) => (ConstKind::Zero, true),
            _ => return Ok(None),
        };
        if !fits {
            return self.not_of_type(ty);
        }
        self.lexer.advance();
        Ok(Some(kind))
    }

    fn aggregate(&mut self, ty: Type) -> Parsed<ConstKind> {
        let offset = self.offset();
        let (open, close, length, packed) = match *self.module.structure(ty) {
            TypeData::Array { length, .. } => {
                (Kind::OpenBracket, Kind::CloseBracket, length, false)
            }
            TypeData::Vector { length, scalable: false, .. } => {
                (Kind::OpenAngle, Kind::CloseAngle, length.into(), false)
            }
            TypeData::Struct { ref fields, packed } => {
                (Kind::OpenBrace, Kind::CloseBrace, fields.len() as u64, packed)
            }
            _ => return self.not_of_type(ty),
        };
        if (packed && !self.lexer.eat(Kind::OpenAngle)) || !self.lexer.eat(open) {
            return self.not_of_type(ty);
        }
        let mut parts = Vec::new();
        self.list(close, |parser| {
            let offset = parser.offset();
            let found = parser.value_type()?;
            if let Some(wanted) = parser.module.member_type(ty, parts.len() as u64) {
                parser.require_type(offset, found, wanted)?;
            }
            parser.constant(found).map(|part| parts.push(part))
        })?;
        if packed {
            self.expect(Kind::CloseAngle, "`>`")?;
        }
        if parts.len() as u64 != length {
            let (ty, found) = (self.quote_type(ty), parts.len());
            return invalid(offset, format!("{ty} has {length} members, but this has {found}"));
        }
        Ok(ConstKind::Aggregate(parts.into()))
    }

    /// Reads a constant that starts with a word and goes on.
    fn compound_constant(&mut self, ty: Type) -> Parsed<ConstKind> {
        let word = self.lexer.word();
        match word {
            b"c" => self.byte_string(ty),
            b"splat" => {
                let TypeData::Vector { element, .. } = *self.module.ty(ty) else {
                    return self.not_of_type(ty);
                };
                self.needs_version(18);
                self.lexer.advance();
                self.expect(Kind::OpenParen, "`(`")?;
                let offset = self.offset();
                let lane = self.typed_constant()?;
                self.require_type(offset, self.module.constant(lane).ty, element)?;
                self.expect(Kind::CloseParen, "`)`")?;
                Ok(ConstKind::Splat(lane))
            }
            b"asm" | b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" | b"ptrauth" => {
                if !self.module.is_pointer(ty) {
                    return self.not_of_type(ty);
                }
                self.lexer.advance();
                let first_mention = self.module.source.debug_mentions.len();
                let kind = match word {
                    b"asm" => self.inline_assembly(),
                    b"blockaddress" => self.block_address(),
                    b"no_cfi" => self.global_reference().map(ConstKind::NoCfi),
                    b"ptrauth" => self.signed_pointer(),
                    _ => self.global_reference().map(ConstKind::DsoLocalEquivalent),
                };
                // These take only a global, so `poison` could not stand in for a deleted one.
                self.pin_mentions_since(first_mention);
                kind
            }
            _ => self.expression(ty),
        }
    }

    fn byte_string(&mut self, ty: Type) -> Parsed<ConstKind> {
        let offset = self.offset();
        self.lexer.advance();
        let bytes = self.string()?;
        let found =
            TypeData::Array { length: self.module.text(bytes).len() as u64, element: Type::I8 };
        let found = self.module.context.intern_type(found);
        self.require_type(offset, found, ty)?;
        Ok(ConstKind::Bytes(bytes))
    }

    fn inline_assembly(&mut self) -> Parsed<ConstKind> {
        let side_effect = self.lexer.eat_word("sideeffect");
        let align_stack = self.lexer.eat_word("alignstack");
        let intel_dialect = self.lexer.eat_word("inteldialect");
        let unwinds = self.lexer.eat_word("unwind");
        let template = self.string()?;
        self.mentions.assembly.insert(template);
        self.comma()?;
        let constraints = self.string()?;
        let assembly =
            InlineAsm { template, constraints, side_effect, unwinds, align_stack, intel_dialect };
        Ok(ConstKind::InlineAsm(Box::new(assembly)))
    }

    fn block_address(&mut self) -> Parsed<ConstKind> {
        self.expect(Kind::OpenParen, "`(`")?;
        let function = self.global_reference()?;
        self.comma()?;
        if self.lexer.kind() != Kind::Local {
            return self.expected("a block");
        }
        let (offset, block) = (self.offset(), self.take_name());
        self.mentions.blocks.push((self.module.global(function).name, block, offset));
        self.expect(Kind::CloseParen, "`)`")?;
        Ok(ConstKind::BlockAddress(function, block))
    }

    fn signed_pointer(&mut self) -> Parsed<ConstKind> {
        self.needs_version(19);
        self.expect(Kind::OpenParen, "`(`")?;
        let mut parts = Vec::new();
        self.list(Kind::CloseParen, |parser| parser.typed_constant().map(|part| parts.push(part)))?;
        Ok(ConstKind::PtrAuth(parts.into()))
    }

    fn expression(&mut self, ty: Type) -> Parsed<ConstKind> {
        let offset = self.offset();
        let (found, expression) = self.untyped_expression()?;
        self.require_type(offset, found, ty)?;
        Ok(expression)
    }

    /// Reads a constant expression and works out its type.
    pub(super) fn untyped_expression(&mut self) -> Parsed<(Type, ConstKind)> {
        let offset = self.offset();
        let Some((opcode, flags)) = self.computation_head()? else {
            return self.expected("a value");
        };
        let mut in_range = self.byte_range()?;
        self.expect(Kind::OpenParen, "`(`")?;
        let mut written = Type::VOID;
        if opcode == Opcode::GetElementPtr {
            written = self.ty()?;
            self.comma()?;
        }
        let (mut operands, mut typed) = (Vec::new(), Vec::new());
        self.list(Kind::CloseParen, |parser| {
            if parser.lexer.eat_word("inrange") {
                in_range = Some(InRange::Operand(operands.len() as u32));
            }
            let operand = if operands.len() >= opcode.first_bare_index() {
                parser.bare_index()?
            } else {
                parser.typed_constant()?
            };
            if let Opcode::Cast(_) = opcode {
                parser.expect_word("to")?;
                written = parser.value_type()?;
            }
            operands.push(operand);
            typed.push(Typed {
                value: Value::Const(operand),
                ty: parser.module.constant(operand).ty,
            });
            Ok(())
        })?;
        let ty = self.result_type(opcode, &typed, written, offset)?;
        let source_type = (opcode == Opcode::GetElementPtr).then_some(written);
        let expression =
            Expression { opcode, flags, operands: operands.into(), source_type, in_range };
        Ok((ty, ConstKind::Expression(Box::new(expression))))
    }

    /// Reads an index of `extractvalue` or `insertvalue`.
    pub(super) fn bare_index(&mut self) -> Parsed<Const> {
        let index: u32 = self.number()?;
        Ok(self.intern_integer(Type::I32, index.into()))
    }

    /// Reads `inrange(start, end)`, if it is next.
    fn byte_range(&mut self) -> Parsed<Option<InRange>> {
        if !self.lexer.eat_word("inrange") {
            return Ok(None);
        }
        self.needs_version(19);
        self.expect(Kind::OpenParen, "`(`")?;
        let start = self.number()?;
        self.comma()?;
        let end = self.number()?;
        self.expect(Kind::CloseParen, "`)`")?;
        Ok(Some(InRange::Bytes(start, end)))
    }
}
