//! A short cut for common instructions that are laid out as LLVM prints them.
//!
//! It matches bytes where the general reader matches tokens, which is several times faster. It
//! decides nothing: at anything unexpected, an error included, it gives up, and the general reader
//! takes the whole instruction. So it only has to accept no more than that does, and to intern the
//! same things in the same order. Rare parts, such as an array type, it hands over and then goes on.
//!
//! A method returns `None` to give up. Each part is followed by a test for the exact bytes after it,
//! and that is what shows that its token has ended.

mod call;
mod operand;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::body::{Operation, Pools};
use super::call::CallHead;
use super::instruction::{allowed_flags, computation_named, first_version};
use super::vocabulary::flag_named;
use super::{Parsed, Parser, Typed};
use crate::lex::scan::{length_before, name_length, short_number, space_count};
use crate::lex::{Kind, Lexer};
use crate::{
    Access, Attachment, Attrs, Block, Const, DebugKind, Detail, FloatOp, FloatPredicate, InstFlags,
    IntPredicate, MetadataRef, Name, Opcode, Span, Symbol, Type, TypeData,
};

/// What the commonest spellings mean, once the text has had them.
#[derive(Default)]
pub(super) struct Spellings<'a> {
    dbg: Option<Symbol>,
    tbaa: Option<Symbol>,
    noundef: Option<Attrs>,
    null: Option<Const>,
    empty_expression: Option<Const>,
    call_heads: HashMap<&'a [u8], CallHead>,
    short_names: operand::ShortNames,
}

impl Parser<'_> {
    /// Reads the label after `gap` with the rest of its line, if it is a usual one, and moves `gap`
    /// behind it.
    #[inline]
    pub(super) fn usual_label(&mut self, gap: &mut Span) -> Option<Name> {
        let mut line = Line { rest: &self.lexer.source[gap.end as usize..], parser: self };
        let length = name_length(line.rest);
        let after = line.rest[length..].strip_prefix(b":")?;
        let comment = &after[space_count(after)..];
        let comment_length =
            if comment.starts_with(b";") { length_before(comment, b"\n\r") } else { 0 };
        let next = match &comment[comment_length..] {
            [b'\n', b' ', b' ', b' ', b' ', next @ ..] if next.starts_with(b"#") => next,
            [b'\n', b' ', b' ', next @ ..] if matches!(next, [b'%' | b'a'..=b'z', ..]) => next,
            _ => return None,
        };
        let name = line.name().filter(|_| length > 0 && line.rest.len() == after.len() + 1)?;
        let source = self.lexer.source;
        *gap = Span { start: gap.end + length as u32 + 1, end: (source.len() - next.len()) as u32 };
        Some(name)
    }

    /// Reads the instruction after `gap` if it is a usual one, and moves `gap` behind it.
    ///
    /// Either way, the lexer is left anywhere.
    #[inline]
    pub(super) fn usual_instruction(
        &mut self,
        gap: &mut Span,
        block: Block,
        result_type: Type,
    ) -> Parsed<Option<Opcode>> {
        let (offset, starts) = (gap.end, Pools::of(&self.body));
        let (argument_attrs, calls) = (self.body.argument_attrs.len(), self.body.calls.len());
        let (wrapped, mentions) =
            (self.body.wrapped.len(), self.module.source.debug_mentions.len());
        let mut line = Line { rest: &self.lexer.source[offset as usize..], parser: self };
        if let Some((name, operation)) = line.instruction(result_type)
            && let Some(next) = line.gap_to_next()
        {
            *gap = next;
            return self.push_instruction(name, operation, starts, block, offset).map(Some);
        }
        self.body.operands.truncate(starts.operands);
        self.body.targets.truncate(starts.targets);
        self.body.attachments.truncate(starts.attachments);
        self.body.argument_attrs.truncate(argument_attrs);
        self.body.calls.truncate(calls);
        self.body.wrapped.truncate(wrapped);
        self.module.source.debug_mentions.truncate(mentions);
        Ok(None)
    }
}

/// A position inside an instruction.
struct Line<'p, 'a> {
    parser: &'p mut Parser<'a>,
    /// The text from here to the end of the input.
    rest: &'a [u8],
}

impl<'a> Line<'_, 'a> {
    #[inline]
    fn offset(&self) -> u32 {
        (self.parser.lexer.source.len() - self.rest.len()) as u32
    }

    #[inline]
    fn take(&mut self, length: usize) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    #[inline(always)]
    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    #[inline(always)]
    fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    #[inline]
    fn word(&mut self) -> &'a [u8] {
        self.take(name_length(self.rest))
    }

    #[inline(always)]
    fn number(&mut self) -> Option<u32> {
        let (number, length) = short_number(self.rest)?;
        self.take(length);
        Some(number)
    }

    /// Lets the general reader take the next part.
    #[inline(never)]
    fn hand_over<T>(&mut self, read: impl FnOnce(&mut Parser<'a>) -> Parsed<T>) -> Option<T> {
        let source = self.parser.lexer.source;
        self.parser.lexer = Lexer::new(source, self.offset());
        let part = read(self.parser).ok()?;
        self.rest = &source[self.parser.lexer.previous_end as usize..];
        Some(part)
    }

    /// The text up to the next token, unless that could go on with this instruction.
    #[inline(always)]
    fn gap_to_next(&self) -> Option<Span> {
        let start = self.offset();
        if self.rest.starts_with(b"\n  %") {
            Some(Span { start, end: start + 3 })
        } else {
            self.gap_to_other(start)
        }
    }

    fn gap_to_other(&self, start: u32) -> Option<Span> {
        let length = match self.rest {
            [b'\n', b' ', b' ', b'b', b'r', b' ', ..]
            | [b'\n', b' ', b' ', b'r', b'e', b't', b' ', ..]
            | [b'\n', b' ', b' ', b'c', b'a', b'l', b'l', b' ', ..]
            | [b'\n', b' ', b' ', b's', b't', b'o', b'r', b'e', b' ', ..] => 3,
            [b'\n', b'\n', b'0'..=b'9', ..] => 2,
            [b'\n', b'\n', label @ ..] if label.get(name_length(label)) == Some(&b':') => 2,
            [b'\n', b'}', ..] => 1,
            [b'\n', b' ', b' ', b' ', b' ', b'#', b'd', ..] => 5,
            [b'\n' | b'\r' | b' ', ..] => {
                let next = Lexer::new(self.parser.lexer.source, start);
                let is_apart = match next.kind() {
                    Kind::Local | Kind::Label | Kind::CloseBrace | Kind::Record => true,
                    Kind::Word => {
                        next.text() != b"addrspace"
                            && !self.parser.vocabulary.is_attribute(next.text())
                    }
                    _ => false,
                };
                return is_apart.then(|| next.gap());
            }
            _ => return None,
        };
        Some(Span { start, end: start + length })
    }

    /// Makes sure that no more operands follow, before a type that depends on them is interned.
    #[inline]
    fn end_of_operands(&self) -> Option<()> {
        (self.rest.starts_with(b", !") || self.gap_to_next().is_some()).then_some(())
    }

    #[inline]
    fn instruction(&mut self, result_type: Type) -> Option<(Option<Name>, Operation)> {
        let mut name = None;
        if self.eat("%") {
            name = Some(self.name()?);
            self.expect(" = ")?;
        }
        let operation = self.operation(result_type)?;
        while self.eat(", !") {
            let attachment = self.attachment()?;
            self.parser.body.attachments.push(attachment);
        }
        Some((name, operation))
    }

    #[inline]
    fn operation(&mut self, result_type: Type) -> Option<Operation> {
        match self.rest.first()? {
            b'l' if self.eat("load ") => self.load(),
            b'g' if self.eat("getelementptr ") => self.element_pointer(),
            b'b' if self.eat("br ") => self.branch(),
            b's' if self.eat("store ") => self.store(),
            b'c' if self.eat("call ") => self.call(Opcode::Call, InstFlags::empty()),
            b't' if self.eat("tail call ") => self.call(Opcode::Call, InstFlags::TAIL),
            b'i' if self.eat("invoke ") => self.call(Opcode::Invoke, InstFlags::empty()),
            b'p' if self.eat("phi ") => self.phi(),
            b'a' if self.eat("alloca ") => self.alloca(),
            b'r' if self.eat("ret ") => self.ret(result_type),
            b'#' if self.eat("#dbg_value(") => self.debug_record(DebugKind::Value),
            b'#' if self.eat("#dbg_declare(") => self.debug_record(DebugKind::Declare),
            _ => self.computation(),
        }
    }

    /// Reads `kind !0`.
    #[inline]
    fn attachment(&mut self) -> Option<Attachment> {
        let Spellings { dbg, tbaa, .. } = self.parser.spellings;
        let kind = match (dbg, tbaa) {
            (Some(dbg), _) if self.eat("dbg !") => dbg,
            (_, Some(tbaa)) if self.eat("tbaa !") => tbaa,
            _ => {
                self.rest.first().filter(|first| first.is_ascii_alphabetic())?;
                let word = self.word();
                self.expect(" !")?;
                let kind = self.parser.module.context.intern_symbol(word);
                match word {
                    b"dbg" => self.parser.spellings.dbg = Some(kind),
                    b"tbaa" => self.parser.spellings.tbaa = Some(kind),
                    _ => {}
                }
                kind
            }
        };
        Some(Attachment { kind, node: MetadataRef::Numbered(self.node()?) })
    }

    /// Reads the number after a `!`.
    #[inline]
    fn node(&mut self) -> Option<u32> {
        let (offset, id) = (self.offset() - 1, self.number()?);
        self.parser.mention_node(id, offset);
        Some(id)
    }

    /// Reads `, align 8`, and returns the logarithm.
    #[inline(always)]
    fn alignment(&mut self) -> Option<u8> {
        self.expect(", align ")?;
        let bytes = match *self.rest {
            [digit @ b'0'..=b'9', b',' | b'\n', ..] => {
                self.take(1);
                u32::from(digit - b'0')
            }
            _ => self.number()?,
        };
        bytes.is_power_of_two().then(|| bytes.trailing_zeros() as u8)
    }

    /// Reads the address of a value of the type `accessed`, and its alignment.
    #[inline(always)]
    fn access(&mut self, accessed: Type) -> Option<Detail> {
        let pointer = self.address()?;
        let fits = pointer == Type::PTR
            || matches!(*self.parser.module.ty(pointer), TypeData::Pointer { pointee, .. } if pointee.is_none_or(|pointee| pointee == accessed));
        fits.then_some(())?;
        Some(Detail::Access(Access { align_log2: Some(self.alignment()?), ..Access::default() }))
    }

    #[inline]
    fn load(&mut self) -> Option<Operation> {
        let ty = self.value_type()?;
        Some(Operation { detail: self.access(ty)?, ..Operation::plain(Opcode::Load, ty) })
    }

    #[inline]
    fn store(&mut self) -> Option<Operation> {
        let stored = self.typed_operand()?.ty;
        let detail = self.access(stored)?;
        Some(Operation { detail, ..Operation::plain(Opcode::Store, Type::VOID) })
    }

    fn alloca(&mut self) -> Option<Operation> {
        let ty = self.value_type()?;
        let detail = Detail::Alloca { ty, align_log2: Some(self.alignment()?) };
        self.end_of_operands()?;
        let pointer = self.parser.module.pointer_to(ty, 0);
        Some(Operation { detail, ..Operation::plain(Opcode::Alloca, pointer) })
    }

    #[inline]
    fn branch(&mut self) -> Option<Operation> {
        if self.eat("i1 ") {
            self.operand(Type::I1)?;
            self.expect(", ")?;
            self.successor()?;
            self.expect(", ")?;
        }
        self.successor()?;
        Some(Operation::plain(Opcode::Br, Type::VOID))
    }

    fn ret(&mut self, wanted: Type) -> Option<Operation> {
        (self.ty()? == wanted).then_some(())?;
        if wanted != Type::VOID {
            self.expect(" ")?;
            self.operand(wanted)?;
        }
        Some(Operation::plain(Opcode::Ret, Type::VOID))
    }

    fn phi(&mut self) -> Option<Operation> {
        let ty = self.value_type()?;
        self.expect(" [ ")?;
        loop {
            self.operand(ty)?;
            self.expect(", %")?;
            self.target()?;
            if !self.eat(" ], [ ") {
                return self.eat(" ]").then(|| Operation::plain(Opcode::Phi, ty));
            }
        }
    }

    fn debug_record(&mut self, kind: DebugKind) -> Option<Operation> {
        self.parser.needs_version(19);
        self.operand(Type::METADATA)?;
        for _ in 0..3 {
            self.expect(", ")?;
            self.operand(Type::METADATA)?;
        }
        self.expect(")")?;
        let record = Operation::plain(Opcode::DebugRecord(kind), Type::VOID);
        Some(Operation { flags: InstFlags::DEBUG, ..record })
    }

    /// Reads the flags of `opcode`, each with the space after it.
    #[inline]
    fn flags(&mut self, opcode: Opcode) -> Option<InstFlags> {
        let mut flags = InstFlags::empty();
        while !matches!(self.rest, [b'%' | b'p', ..] | [b'i', b'0'..=b'9', ..]) {
            let length = name_length(self.rest);
            let flag = flag_named(&self.rest[..length]);
            if flag.is_empty() {
                break;
            }
            self.take(length);
            self.expect(" ")?;
            flags |= flag;
        }
        allowed_flags(opcode).contains(flags).then_some(flags)
    }

    fn element_pointer(&mut self) -> Option<Operation> {
        let opcode = Opcode::GetElementPtr;
        let mut flags = InstFlags::empty();
        flags.set(InstFlags::INBOUNDS, self.eat("inbounds "));
        flags.set(InstFlags::NUW, self.eat("nuw "));
        let indexed = self.ty()?;
        let base = self.address()?;
        let mut indices = SmallVec::<[Typed; 4]>::new();
        while self.rest.starts_with(b", i") {
            indices.push(self.index()?);
        }
        self.end_of_operands()?;
        let ty = self.parser.module.element_pointer(indexed, base, &indices)?;
        self.parser.needs_version(first_version(opcode, flags));
        Some(Operation { opcode, flags, ty, detail: Detail::Indexed(indexed) })
    }

    /// Reads a cast, a comparison or an operation on two numbers.
    fn computation(&mut self) -> Option<Operation> {
        let mut opcode = Opcode::ICmp(IntPredicate::Eq);
        if !self.eat("icmp ") {
            opcode = computation_named(self.word())?;
            self.expect(" ")?;
        }
        let flags = self.flags(opcode)?;
        match opcode {
            Opcode::ICmp(_) => opcode = Opcode::ICmp(IntPredicate::from_keyword(self.word())?),
            Opcode::FCmp(_) => opcode = Opcode::FCmp(FloatPredicate::from_keyword(self.word())?),
            Opcode::Float(FloatOp::FNeg) => return None,
            Opcode::Binary(_) | Opcode::Float(_) | Opcode::Cast(_) => {}
            _ => return None,
        }
        if let Opcode::ICmp(_) | Opcode::FCmp(_) = opcode {
            self.expect(" ")?;
        }
        let first = self.typed_operand()?;
        let ty = if let Opcode::Cast(_) = opcode {
            self.expect(" to ")?;
            let written = self.value_type()?;
            self.parser.module.infer_type(opcode, &[first], written)?
        } else {
            self.expect(", ")?;
            let second = self.operand(first.ty)?;
            self.parser.module.infer_type(opcode, &[first, second], Type::VOID)?
        };
        self.parser.needs_version(first_version(opcode, flags));
        Some(Operation { opcode, flags, ty, detail: Detail::None })
    }
}
