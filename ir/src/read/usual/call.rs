//! Usual calls.

use smallvec::smallvec;

use super::Line;
use crate::lex::scan::length_before;
use crate::read::attributes::{Place, before_name};
use crate::read::body::Operation;
use crate::read::call::{CallHead, CallTypes, intrinsic_name};
use crate::read::{Parser, PointerStyle};
use crate::{Attrs, CallData, Detail, InstFlags, Opcode, Span, Type, TypeData};

impl Line<'_, '_> {
    /// Reads a `call` or an `invoke` from after its opcode.
    pub(super) fn call(&mut self, opcode: Opcode, mut flags: InstFlags) -> Option<Operation> {
        let CallHead { fast_math, convention, result_attrs, address_space, written } =
            self.call_head()?;
        flags |= fast_math;
        self.expect(" ")?;
        let space = address_space.unwrap_or(self.parser.module.layout.program_address_space());
        let at_callee = self.rest;
        matches!(at_callee, [b'@' | b'%', ..]).then_some(())?;
        let mut callee = None;
        if self.parser.pointers == PointerStyle::Typed {
            self.take(1);
            self.word();
        } else {
            let ty = self.parser.module.pointer_to(written, space);
            callee = Some(self.value(ty)?);
        }
        let first_mention = self.parser.module.source.debug_mentions.len();
        let start = self.parser.body.argument_attrs.len() as u32;
        let at_arguments = self.rest;
        let (ty, signature) = self.arguments(written)?;
        let argument_attrs = Span { start, end: self.parser.body.argument_attrs.len() as u32 };
        // The type of a typed callee follows from the arguments, so it is read after them.
        let callee = callee.or_else(|| {
            let after_arguments = std::mem::replace(&mut self.rest, at_callee);
            let ty = self.parser.module.pointer_to(signature, space);
            let callee = self.value(ty).filter(|_| self.rest.len() == at_arguments.len());
            self.rest = after_arguments;
            callee
        })?;
        if let Some(intrinsic) = intrinsic_name(at_callee) {
            self.parser.note_intrinsic_call(callee, signature);
            if opcode == Opcode::Call && ty == Type::VOID && intrinsic.starts_with(b"dbg.") {
                flags |= InstFlags::DEBUG;
            }
        }

        let function_attrs = self.function_attributes()?;
        self.parser.body.operands.push(callee);
        if opcode == Opcode::Invoke {
            self.expect("\n          to ")?;
            self.successor()?;
            self.expect(" unwind ")?;
            self.successor()?;
        }
        // The general reader would pin these a second time if the short cut gave up later.
        let names_globals = self.parser.module.source.debug_mentions.len() > first_mention;
        (flags.contains(InstFlags::DEBUG) || !names_globals).then_some(())?;
        let body = &mut self.parser.body;
        let (detail, no_bundles) =
            (Detail::Call(body.calls.len() as u32), body.bundles.len() as u32);
        body.calls.push(CallData {
            signature,
            convention,
            address_space,
            function_attrs,
            result_attrs,
            argument_attrs,
            bundles: Span { start: no_bundles, end: no_bundles },
        });
        Some(Operation { opcode, flags, ty, detail })
    }

    #[inline]
    fn call_head(&mut self) -> Option<CallHead> {
        let plain = if self.rest.starts_with(b"void ") { self.ty() } else { self.common_type() };
        let Some(written) = plain else { return self.other_call_head() };
        let (fast_math, result_attrs) = (InstFlags::empty(), Attrs::NONE);
        Some(CallHead { fast_math, convention: None, result_attrs, address_space: None, written })
    }

    fn other_call_head(&mut self) -> Option<CallHead> {
        let (text, length) = (before_name(self.rest), self.rest.len());
        if let Some((text, &head)) =
            text.and_then(|text| self.parser.spellings.call_heads.get_key_value(text))
        {
            self.take(text.len());
            return Some(head);
        }
        let head = self.hand_over(Parser::call_head)?;
        if let Some(text) = text.filter(|text| text.len() == length - self.rest.len()) {
            self.parser.spellings.call_heads.insert(text, head);
        }
        Some(head)
    }

    /// Returns the result type and the function type, one of which is `written`.
    #[inline]
    fn arguments(&mut self, written: Type) -> Option<(Type, Type)> {
        self.expect("(")?;
        let mut types: CallTypes = smallvec![written];
        while !self.eat(")") {
            if types.len() > 1 {
                self.expect(", ")?;
            }
            let ty = self.value_type()?;
            types.push(ty);
            self.expect(" ")?;
            let attrs = self.argument_attributes()?;
            self.parser.body.argument_attrs.push(attrs);
            self.operand(ty)?;
        }
        let TypeData::Function { result, ref parameters, variadic } =
            *self.parser.module.ty(written)
        else {
            return Some((written, self.parser.signature(&types)));
        };
        let extra = types[1..].strip_prefix(&parameters[..])?;
        (variadic || extra.is_empty()).then_some((result, written))
    }

    /// Reads the attributes of an argument, and the space after them.
    #[inline]
    fn argument_attributes(&mut self) -> Option<Attrs> {
        let at_value = |rest: &[u8]| matches!(rest, [b'%' | b'@' | b'!' | b'-' | b'0'..=b'9', ..]);
        if at_value(self.rest) {
            return Some(Attrs::NONE);
        }
        if self.rest.strip_prefix(b"noundef ").is_some_and(at_value) {
            let attrs = self
                .parser
                .spellings
                .noundef
                .or_else(|| self.parser.attributes.spelled(b"noundef"));
            self.parser.spellings.noundef = attrs;
            if attrs.is_some() {
                self.take("noundef ".len());
                return attrs;
            }
        }
        if let Some((attrs, length)) = self.parser.attributes.spelled_before_name(self.rest) {
            self.take(length + 1);
            return Some(attrs);
        }
        let attrs = self.hand_over(|parser| parser.attribute_list(Place::Elsewhere))?;
        (attrs == Attrs::NONE || self.eat(" ")).then_some(attrs)
    }

    #[inline]
    fn function_attributes(&mut self) -> Option<Attrs> {
        let [b' ', rest @ ..] = self.rest else { return Some(Attrs::NONE) };
        if let (text @ [b'#', ..], after @ [b',' | b'\n', ..]) =
            rest.split_at(length_before(rest, b", \n"))
            && let Some(attrs) = self.parser.attributes.spelled(text)
        {
            self.rest = after;
            return Some(attrs);
        }
        self.hand_over(|parser| parser.attribute_list(Place::Elsewhere))
    }
}
