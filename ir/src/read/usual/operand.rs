//! Names, types and values in a usual instruction.

use super::Line;
use crate::lex::scan::{name_length, short_number};
use crate::lex::{is_name_byte, string_end, unescape};
use crate::read::{Parser, PointerStyle, Typed};
use crate::{Const, Context, Name, Symbol, Type, TypeData, Value};

/// The names of under 16 bytes that were seen lately, each with its bytes as one number. It spares
/// most of them the interner.
pub(super) struct ShortNames(Box<[(u128, Symbol)]>);

impl Default for ShortNames {
    fn default() -> Self {
        Self(vec![(0, Symbol(0)); 512].into())
    }
}

impl ShortNames {
    /// Interns the name that is the first `length` bytes of `text`.
    #[inline]
    fn intern(&mut self, text: &[u8], length: usize, context: &mut Context) -> Symbol {
        let (Some(&bytes), ..16) = (text.first_chunk(), length) else {
            return context.intern_symbol(&text[..length]);
        };
        // No name has a zero byte, so the padding tells its length.
        let key = u128::from_le_bytes(bytes) & ((1 << (8 * length)) - 1);
        let hash = (key as u64 ^ (key >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let entry = &mut self.0[(hash >> 55) as usize];
        if entry.0 != key {
            *entry = (key, context.intern_symbol(&text[..length]));
        }
        entry.1
    }
}

impl Line<'_, '_> {
    /// Reads what follows a sigil.
    #[inline(always)]
    pub(super) fn name(&mut self) -> Option<Name> {
        self.number().map(Name::Number).or_else(|| self.textual_name())
    }

    fn textual_name(&mut self) -> Option<Name> {
        let context = &mut self.parser.module.context;
        let (symbol, length) = match *self.rest.first()? {
            b'"' => {
                // The empty name is special to globals.
                let length = string_end(self.rest, 0).filter(|&length| length > 2)?;
                (context.intern_symbol(&unescape(&self.rest[1..length - 1])), length)
            }
            first if is_name_byte(first) && !first.is_ascii_digit() => {
                let length = name_length(self.rest);
                (self.parser.spellings.short_names.intern(self.rest, length, context), length)
            }
            _ => return None,
        };
        self.take(length);
        Some(Name::Text(symbol))
    }

    /// Reads one of the commonest types, if it is next and has no suffix.
    #[inline(always)]
    pub(super) fn common_type(&mut self) -> Option<Type> {
        let (&first, rest) = self.rest.split_first_chunk::<3>()?;
        let (ty, rest) = match &first {
            b"ptr" => (Type::PTR, rest),
            b"i32" => (Type::I32, rest),
            b"i64" => (Type::I64, rest),
            b"i16" => (Type::I16, rest),
            [b'i', b'8', _] => (Type::I8, &self.rest[2..]),
            [b'i', b'1', _] => (Type::I1, &self.rest[2..]),
            _ => return None,
        };
        if !ends_type(rest) {
            return None;
        }
        if ty == Type::PTR {
            (self.parser.pointers != PointerStyle::Typed).then_some(())?;
            self.parser.needs_version(15);
        }
        self.rest = rest;
        Some(ty)
    }

    #[inline]
    pub(super) fn ty(&mut self) -> Option<Type> {
        self.common_type().or_else(|| self.other_type())
    }

    fn other_type(&mut self) -> Option<Type> {
        let (start, offset) = (self.rest, self.offset());
        if self.eat("%") {
            let name = self.name()?;
            if ends_type(self.rest) {
                return self.parser.type_named(name, offset).ok();
            }
        } else if self.eat("void") && ends_type(self.rest) {
            return Some(Type::VOID);
        }
        self.rest = start;
        self.hand_over(Parser::ty)
    }

    /// Reads a type that a value can have.
    #[inline(always)]
    pub(super) fn value_type(&mut self) -> Option<Type> {
        self.common_type().or_else(|| {
            let ty = self.other_type()?;
            let data = self.parser.module.ty(ty);
            (!matches!(data, TypeData::Void | TypeData::Function { .. })).then_some(ty)
        })
    }

    /// Reads a type and an operand.
    pub(super) fn typed_operand(&mut self) -> Option<Typed> {
        let ty = self.value_type()?;
        self.expect(" ")?;
        self.operand(ty)
    }

    /// Reads a comma and an operand that is nearly always a local `ptr`. Returns its type.
    #[inline(always)]
    pub(super) fn address(&mut self) -> Option<Type> {
        if self.parser.pointers == PointerStyle::Typed || !self.eat(", ptr %") {
            self.expect(", ")?;
            return Some(self.typed_operand()?.ty);
        }
        self.parser.needs_version(15);
        let value = self.local(Type::PTR)?;
        self.parser.body.operands.push(value);
        Some(Type::PTR)
    }

    /// Reads a comma and an operand that is mostly the number of a field.
    #[inline(always)]
    pub(super) fn index(&mut self) -> Option<Typed> {
        if let Some(digits) = self.rest.strip_prefix(b", i32 ")
            && let Some((field, rest)) = whole_number(digits)
        {
            self.rest = rest;
            let value = Value::Const(self.parser.intern_integer(Type::I32, field.into()));
            self.parser.body.operands.push(value);
            return Some(Typed { value, ty: Type::I32 });
        }
        self.expect(", ")?;
        self.typed_operand()
    }

    /// Reads a value of the type `ty` and adds it to the operands of the instruction.
    #[inline(always)]
    pub(super) fn operand(&mut self, ty: Type) -> Option<Typed> {
        let value = self.value(ty)?;
        self.parser.body.operands.push(value);
        Some(Typed { value, ty })
    }

    #[inline(always)]
    pub(super) fn value(&mut self, ty: Type) -> Option<Value> {
        match ty {
            Type::METADATA => self.metadata_value(),
            Type::LABEL => None,
            _ if self.eat("%") => self.local(ty),
            _ => self.constant(ty).map(Value::Const),
        }
    }

    /// Reads the name of a local after its sigil.
    #[inline(always)]
    fn local(&mut self, ty: Type) -> Option<Value> {
        let (offset, name) = (self.offset() - 1, self.name()?);
        self.parser.locals.value(name, ty, offset)
    }

    fn constant(&mut self, ty: Type) -> Option<Const> {
        let offset = self.offset();
        if self.eat("@") {
            let name = self.name()?;
            let global = self.parser.global_named(name, offset);
            return self.parser.address_of_global(global, ty, offset).ok();
        }
        let is_negative = self.rest.starts_with(b"-");
        let digits = &self.rest[usize::from(is_negative)..];
        if let Some((magnitude, rest)) = whole_number(digits)
            && let Some(width @ 1..=64) = self.parser.module.integer_width(ty)
        {
            self.rest = rest;
            let value = if is_negative { -i64::from(magnitude) } else { magnitude.into() };
            let bits = value as u64 & (u64::MAX >> (64 - width));
            return Some(self.parser.intern_integer(ty, bits.into()));
        }
        let is_null = matches!(self.rest, [b'n', b'u', b'l', b'l', b',' | b'\n' | b')', ..]);
        if let (true, Type::PTR, Some(null)) = (is_null, ty, self.parser.spellings.null) {
            self.take("null".len());
            return Some(null);
        }
        let constant = self.hand_over(|parser| parser.constant(ty))?;
        if is_null && ty == Type::PTR {
            self.parser.spellings.null = Some(constant);
        }
        Some(constant)
    }

    fn metadata_value(&mut self) -> Option<Value> {
        let constant = match self.rest {
            [b'!', b'0'..=b'9', ..] => {
                self.take(1);
                let id = self.node()?;
                self.parser.intern_node(id)
            }
            [b'!', ..] => return self.inline_metadata(),
            _ => {
                let ty = self.value_type().filter(|&ty| ty != Type::METADATA)?;
                self.expect(" ")?;
                self.parser.globals.in_metadata = true;
                let value = self.value(ty);
                self.parser.globals.in_metadata = false;
                return Some(self.parser.wrap(false, [value?].into()));
            }
        };
        Some(Value::Const(constant))
    }

    fn inline_metadata(&mut self) -> Option<Value> {
        const EMPTY: &str = "!DIExpression()";
        if let Some(empty) = self.parser.spellings.empty_expression
            && self.eat(EMPTY)
        {
            return Some(Value::Const(empty));
        }
        let is_empty = self.rest.starts_with(EMPTY.as_bytes());
        let value = self.hand_over(Parser::metadata_value)?;
        if let (true, Value::Const(empty)) = (is_empty, value) {
            self.parser.spellings.empty_expression = Some(empty);
        }
        Some(value)
    }

    /// Reads the name of a block after its sigil, and adds it to the targets of the instruction.
    /// Returns whether it is the entry block.
    #[inline(always)]
    pub(super) fn target(&mut self) -> Option<bool> {
        let (offset, name) = (self.offset() - 1, self.name()?);
        let (target, is_entry) = self.parser.locals.target(name, offset)?;
        self.parser.body.targets.push(target);
        Some(is_entry)
    }

    /// Reads `label %name`.
    pub(super) fn successor(&mut self) -> Option<()> {
        self.expect("label %")?;
        (!self.target()?).then_some(())
    }
}

/// The short number that is the first token of `text`, and what follows it.
#[inline(always)]
fn whole_number(text: &[u8]) -> Option<(u32, &[u8])> {
    let (number, length) = short_number(text)?;
    let rest = &text[length..];
    matches!(rest, [b',' | b'\n' | b')' | b' ', ..]).then_some((number, rest))
}

/// Whether a type that `rest` follows has no usual suffix. No part that may come after a type starts
/// with an unusual one.
#[inline(always)]
fn ends_type(rest: &[u8]) -> bool {
    match rest {
        [b' ', b'(', ..] | [b' ', b'a', b'd', ..] => false,
        [b' ' | b',' | b'\n', ..] => true,
        _ => false,
    }
}
