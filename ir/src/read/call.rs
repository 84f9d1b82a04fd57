//! Reads `call`, `invoke` and `callbr`.

use smallvec::{SmallVec, smallvec};

use super::attributes::Place;
use super::body::Operation;
use super::{Parsed, Parser, PointerStyle, invalid};
use crate::lex::Kind;
use crate::{
    Attrs, Bundle, CallData, Detail, FAST_MATH, InstFlags, Opcode, Span, Symbol, Type, TypeData,
};

/// A result type followed by the types of the arguments.
pub(super) type CallTypes = SmallVec<[Type; 16]>;

/// What a call has between its opcode and its callee.
#[derive(Clone, Copy)]
pub(super) struct CallHead {
    pub(super) fast_math: InstFlags,
    pub(super) convention: Option<Symbol>,
    pub(super) result_attrs: Attrs,
    pub(super) address_space: Option<u32>,
    /// The result type or the function type.
    pub(super) written: Type,
}

impl Parser<'_> {
    pub(super) fn tail_call(&mut self, flag: InstFlags) -> Parsed<Operation> {
        self.expect_word("call")?;
        self.call(Opcode::Call, flag)
    }

    /// Reads a call from after its opcode.
    pub(super) fn call(&mut self, opcode: Opcode, mut flags: InstFlags) -> Parsed<Operation> {
        let CallHead { fast_math, convention, result_attrs, address_space, written } =
            self.call_head()?;
        flags |= fast_math;
        let callee_space = address_space.unwrap_or(self.module.layout.program_address_space());

        // The type of a typed callee follows from the arguments, so it is read after them.
        let at_callee = self.lexer;
        let early_callee = if self.pointers == PointerStyle::Typed {
            self.skip_callee()?;
            None
        } else {
            let ty = self.module.pointer_to(written, callee_space);
            Some(self.value(ty)?)
        };
        let first_mention = self.module.source.debug_mentions.len();
        let first_attrs = self.body.argument_attrs.len() as u32;
        let (ty, signature) = self.arguments(written)?;
        let argument_attrs =
            Span { start: first_attrs, end: self.body.argument_attrs.len() as u32 };
        let callee = match early_callee {
            Some(callee) => callee,
            None => {
                let after_arguments = std::mem::replace(&mut self.lexer, at_callee);
                let ty = self.module.pointer_to(signature, callee_space);
                let callee = self.value(ty)?;
                self.lexer = after_arguments;
                callee
            }
        };
        if let Some(intrinsic) = intrinsic_name(at_callee.text()) {
            self.note_intrinsic_call(callee, signature);
            if opcode == Opcode::Call && ty == Type::VOID && intrinsic.starts_with(b"dbg.") {
                flags |= InstFlags::DEBUG;
            }
        }

        let function_attrs = self.attribute_list(Place::Elsewhere)?;
        let bundles = self.bundles()?;
        self.body.operands.push(callee);
        if !flags.contains(InstFlags::DEBUG) {
            self.pin_mentions_since(first_mention);
        }
        if opcode != Opcode::Call {
            self.expect_word("to")?;
            self.successor()?;
            if opcode == Opcode::Invoke {
                self.expect_word("unwind")?;
                self.successor()?;
            } else {
                self.successor_list()?;
            }
        }
        let detail = Detail::Call(self.body.calls.len() as u32);
        self.body.calls.push(CallData {
            signature,
            convention,
            address_space,
            function_attrs,
            result_attrs,
            argument_attrs,
            bundles,
        });
        Ok(Operation { opcode, flags, ty, detail })
    }

    pub(super) fn call_head(&mut self) -> Parsed<CallHead> {
        Ok(CallHead {
            fast_math: self.flags(FAST_MATH)?,
            convention: self.convention()?,
            result_attrs: self.attribute_list(Place::Elsewhere)?,
            address_space: self.address_space()?,
            written: self.ty()?,
        })
    }

    fn skip_callee(&mut self) -> Parsed<()> {
        let is_expression = match (self.lexer.kind(), self.lexer.word()) {
            (Kind::Local | Kind::Global, _)
            | (_, b"null" | b"undef" | b"poison" | b"zeroinitializer")
            | (_, b"asm" | b"no_cfi" | b"dso_local_equivalent") => false,
            (Kind::Word, word) if self.vocabulary.knows(word) => true,
            _ => return self.expected("a value"),
        };
        while matches!(self.lexer.kind(), Kind::Word | Kind::String | Kind::Comma) {
            self.lexer.advance();
        }
        if is_expression || matches!(self.lexer.kind(), Kind::Local | Kind::Global) {
            self.skip_group()?;
        }
        Ok(())
    }

    /// Reads the arguments of a call that has `written` before its callee, which is either its
    /// result type or its function type. Returns both of those.
    fn arguments(&mut self, written: Type) -> Parsed<(Type, Type)> {
        let offset = self.offset();
        self.expect(Kind::OpenParen, "`(`")?;
        let mut types: CallTypes = smallvec![written];
        self.list(Kind::CloseParen, |parser| {
            // A `musttail` call forwards the variable arguments with `...`.
            if parser.ellipsis()? {
                return Ok(());
            }
            let offset = parser.offset();
            let ty = parser.value_type()?;
            if let TypeData::Function { parameters, .. } = parser.module.ty(written)
                && let Some(&wanted) = parameters.get(types.len() - 1)
            {
                parser.require_type(offset, ty, wanted)?;
            }
            types.push(ty);
            let attrs = parser.attribute_list(Place::Elsewhere)?;
            parser.body.argument_attrs.push(attrs);
            parser.operand(ty).map(drop)
        })?;
        let TypeData::Function { result, ref parameters, variadic } = *self.module.ty(written)
        else {
            return Ok((written, self.signature(&types)));
        };
        let (wanted, found) = (parameters.len(), types.len() - 1);
        if found < wanted || (found > wanted && !variadic) {
            let signature = self.quote_type(written);
            return invalid(offset, format!("{signature} takes {wanted} arguments, not {found}"));
        }
        Ok((result, written))
    }

    pub(super) fn signature(&mut self, types: &[Type]) -> Type {
        if let Some(&signature) = self.signatures.get(types) {
            return signature;
        }
        let data =
            TypeData::Function { result: types[0], parameters: types[1..].into(), variadic: false };
        let signature = self.module.context.intern_type(data);
        self.signatures.insert(types.into(), signature);
        signature
    }

    fn bundles(&mut self) -> Parsed<Span> {
        let start = self.body.bundles.len() as u32;
        if self.lexer.eat(Kind::OpenBracket) {
            self.list(Kind::CloseBracket, |parser| {
                let tag = parser.string()?;
                let first = parser.body.operands.len();
                parser.expect(Kind::OpenParen, "`(`")?;
                parser.list(Kind::CloseParen, |parser| parser.typed_operand().map(drop))?;
                let operand_count = (parser.body.operands.len() - first) as u32;
                parser.body.bundles.push(Bundle { tag, operand_count });
                Ok(())
            })?;
        }
        Ok(Span { start, end: self.body.bundles.len() as u32 })
    }
}

/// What follows `llvm.` in the token of a callee.
pub(super) fn intrinsic_name(token: &[u8]) -> Option<&[u8]> {
    token.strip_prefix(b"@llvm.").or_else(|| token.strip_prefix(b"@\"llvm."))
}
