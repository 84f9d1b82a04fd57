//! Skims metadata.
//!
//! Metadata is over half of a file with debug information, and little of it is ever asked for. So
//! a node is not parsed: a scan finds its end and the nodes and globals that it names.

use smallvec::SmallVec;

use super::opaque::Mentioner;
use super::{MAX_NESTING, Parsed, Parser, invalid, too_deep};
use crate::lex::scan::{length_before, name_length, scan_number, short_number};
use crate::lex::{Kind, Lexer, comment_end, line_end, on_one_line, string_end};
use crate::{Attachment, ConstKind, MetadataRef, Span, Type, Value, Wrapped, WrappedValues};

/// The bytes that the scan must stop at.
const SIGNIFICANT: &[u8; 10] = b"(){}\"!@;/=";

/// What a node holds that needs a closer look.
#[derive(Default)]
struct Contents {
    globals: bool,
    inline_nodes: bool,
}

impl Parser<'_> {
    /// Reads `!0 = ...`, and the usual definitions after it that start before `limit`.
    pub(super) fn metadata_definitions(&mut self, limit: u32) -> Parsed<()> {
        let (offset, id) = (self.offset(), self.lexer.token.number().unwrap_or(0));
        self.lexer.advance();
        self.expect(Kind::Equals, "`=`")?;
        let start = self.offset();
        self.lexer.eat_word("distinct");
        self.skim_node()?;
        let mut end = self.lexer.previous_end;
        self.define_node(id, offset, Span { start, end })?;
        while end + 1 < limit
            && let Some((id, span)) = self.usual_definition(end as usize)?
        {
            self.define_node(id, end + 1, span)?;
            end = span.end;
        }
        self.lexer = Lexer::new(self.lexer.source, end);
        Ok(())
    }

    /// Skims the line after `line_end` without the lexer, if it defines a node that needs no closer
    /// look in the layout of LLVM. Returns the node's id and text.
    #[inline]
    fn usual_definition(&mut self, line_end: usize) -> Parsed<Option<(u32, Span)>> {
        let source = self.lexer.source;
        let head = || {
            let rest = source[line_end..].strip_prefix(b"\n!")?;
            let (id, digits) = short_number(rest)?;
            let text = rest[digits..].strip_prefix(b" = ")?;
            let bracket = match text.strip_prefix(b"distinct ").unwrap_or(text) {
                [b'!', rest @ ..] if rest.starts_with(b"{") => rest,
                [b'!', rest @ ..] if rest.starts_with(b"D") => {
                    Some(&rest[name_length(rest)..]).filter(|rest| rest.starts_with(b"("))?
                }
                _ => return None,
            };
            Some((id, source.len() - text.len(), source.len() - bracket.len()))
        };
        let Some((id, start, bracket)) = head() else { return Ok(None) };
        let (end, contents) = self.scan_brackets(bracket)?;
        let is_plain = !contents.globals && !contents.inline_nodes;
        Ok(is_plain.then_some((id, Span { start: start as u32, end })))
    }

    #[inline]
    pub(super) fn define_node(&mut self, id: u32, offset: u32, text: Span) -> Parsed<()> {
        let metadata = &mut self.module.metadata;
        metadata.first_new_id = metadata.first_new_id.max(id + 1);
        if std::mem::replace(metadata.nodes.entry(id), text).end != 0 {
            return invalid(offset, format!("`!{id}` is defined twice"));
        }
        Ok(())
    }

    /// Reads `!name = !{...}`. As in LLVM, a second definition adds to the first.
    pub(super) fn named_metadata_definition(&mut self) -> Parsed<()> {
        let name = self.take_symbol();
        self.expect(Kind::Equals, "`=`")?;
        self.expect(Kind::Bang, "`!{`")?;
        self.expect(Kind::OpenBrace, "`{`")?;
        self.list(Kind::CloseBrace, |parser| {
            let node = parser.metadata_reference()?;
            parser.module.metadata.named.entry(name).or_default().push(node);
            Ok(())
        })
    }

    /// Reads `!kind !node`.
    #[inline]
    pub(super) fn attachment(&mut self) -> Parsed<Attachment> {
        if self.lexer.kind() != Kind::MetadataName {
            return self.expected("metadata such as `!dbg !0`");
        }
        Ok(Attachment { kind: self.take_symbol(), node: self.metadata_reference()? })
    }

    #[inline]
    fn metadata_reference(&mut self) -> Parsed<MetadataRef> {
        if let (Kind::MetadataNumber, Some(id)) = (self.lexer.kind(), self.lexer.token.number()) {
            self.mention_node(id, self.offset());
            self.lexer.advance();
            return Ok(MetadataRef::Numbered(id));
        }
        self.inline_metadata()
    }

    fn inline_metadata(&mut self) -> Parsed<MetadataRef> {
        let start = self.offset();
        if self.lexer.kind() == Kind::Bang && self.lexer.peek().kind() == Kind::String {
            self.lexer = self.lexer.peek().peek();
        } else {
            self.skim_node()?;
        }
        let text = on_one_line(self.lexer.text_since(start));
        Ok(MetadataRef::Inline(self.module.context.intern_symbol(&text)))
    }

    /// Until a node is defined, its span starts where it is first named and ends at 0.
    #[inline]
    pub(super) fn mention_node(&mut self, id: u32, offset: u32) {
        let span = self.module.metadata.nodes.entry(id);
        if span.start == 0 {
            span.start = offset;
        }
    }

    pub(super) fn check_metadata_defined(&self) -> Parsed<()> {
        let nodes = self.module.metadata.nodes.iter();
        let undefined = nodes.filter(|(_, span)| span.start != 0 && span.end == 0);
        match undefined.min_by_key(|(_, span)| span.start) {
            Some((id, span)) => invalid(span.start, format!("`!{id}` is not defined")),
            None => Ok(()),
        }
    }

    /// Reads an operand of the type `metadata`.
    pub(super) fn metadata_value(&mut self) -> Parsed<Value> {
        let is_list = self.lexer.text() == b"!DIArgList";
        if !is_list
            && matches!(self.lexer.kind(), Kind::MetadataNumber | Kind::MetadataName | Kind::Bang)
        {
            let node = ConstKind::Metadata(self.metadata_reference()?);
            return Ok(Value::Const(self.module.context.intern_constant(Type::METADATA, node)));
        }
        let mut values = SmallVec::new();
        if is_list {
            self.lexer.advance();
            self.expect(Kind::OpenParen, "`(`")?;
            self.list(Kind::CloseParen, |parser| {
                parser.wrapped_value().map(|value| values.push(value))
            })?;
        } else {
            values.push(self.wrapped_value()?);
        }
        Ok(self.wrap(is_list, values))
    }

    pub(super) fn wrap(&mut self, is_list: bool, values: SmallVec<[Value; 1]>) -> Value {
        self.body.wrapped.push(WrappedValues { is_list, values });
        Value::Wrapped(Wrapped(self.body.wrapped.len() as u32 - 1))
    }

    fn wrapped_value(&mut self) -> Parsed<Value> {
        let offset = self.offset();
        let ty = self.value_type()?;
        if ty == Type::METADATA {
            return invalid(offset, "metadata cannot wrap a value of the type `metadata`");
        }
        self.globals.in_metadata = true;
        let value = self.value(ty);
        self.globals.in_metadata = false;
        value
    }

    /// Skips `!{...}` or `!Kind(...)`.
    fn skim_node(&mut self) -> Parsed<()> {
        let head = self.lexer;
        let (open, wanted) = match head.kind() {
            Kind::Bang => (Kind::OpenBrace, "`{`"),
            Kind::MetadataName => (Kind::OpenParen, "`(`"),
            _ => return self.expected("a metadata node"),
        };
        self.lexer.advance();
        if self.lexer.kind() != open {
            return self.expected(wanted);
        }
        let (end, contents) = self.scan_brackets(self.offset() as usize)?;
        self.lexer = Lexer::new(head.source, end);
        if contents.globals {
            self.note_globals_in_node(head, end);
        }
        if contents.inline_nodes && head.kind() == Kind::Bang {
            self.intern_inline_nodes(head, end);
        }
        Ok(())
    }

    /// Finds the end of the brackets that open at `start`, and notes the nodes named in them.
    fn scan_brackets(&mut self, start: usize) -> Parsed<(u32, Contents)> {
        let source = self.lexer.source;
        let (mut offset, mut depth, mut contents) = (start + 1, 1, Contents::default());
        loop {
            let here = offset + length_before(&source[offset..], SIGNIFICANT);
            let Some(&byte) = source.get(here) else { break };
            offset = here + 1;
            match (byte, source.get(offset)) {
                (b'!', Some(b'0'..=b'9')) => {
                    let id;
                    (id, offset) = scan_number(source, offset);
                    let Some(id) = id else {
                        return invalid(here as u32, "this number is too large");
                    };
                    self.mention_node(id, here as u32);
                }
                (b'!', next) => contents.inline_nodes |= next != Some(&b'"'),
                (b'(' | b'{', _) if depth == MAX_NESTING => return too_deep(here as u32),
                (b'(' | b'{', _) => depth += 1,
                (b')' | b'}', _) if depth == 1 => return Ok((offset as u32, contents)),
                (b')' | b'}', _) => depth -= 1,
                (b'"', _) => offset = string_end(source, here).unwrap_or(source.len()),
                (b';', _) => offset = line_end(source, here),
                (b'/', Some(b'*')) => offset = comment_end(source, here).unwrap_or(source.len()),
                (b'@', _) => contents.globals = true,
                // No node holds `=`, so the scan has run into the next definition.
                (b'=', _) => break,
                _ => {}
            }
        }
        invalid(start as u32, "this bracket is never closed")
    }

    fn note_globals_in_node(&mut self, mut lexer: Lexer<'_>, end: u32) {
        let is_debug_info = lexer.text().starts_with(b"!DI");
        let mut mentioner =
            if is_debug_info { Mentioner::DebugInfo } else { Mentioner::OtherMetadata };
        while lexer.token.start < end {
            if lexer.kind() == Kind::Global {
                self.mention_global(lexer, mentioner);
            } else if let b"blockaddress" | b"no_cfi" | b"dso_local_equivalent" = lexer.word() {
                // These take only a global, so `poison` could not stand in for a deleted one.
                mentioner = Mentioner::OtherMetadata;
                if lexer.word() == b"blockaddress" {
                    self.mention_block(lexer);
                }
            }
            lexer.advance();
        }
    }

    /// Gives a symbol to each node written inside a tuple, so that a query can refer to it.
    fn intern_inline_nodes(&mut self, mut lexer: Lexer<'_>, end: u32) {
        lexer = lexer.peek().peek();
        while lexer.token.start < end {
            if lexer.at_inline_node() {
                let mut node = lexer.peek();
                node.skip_group();
                self.module.context.intern_symbol(&on_one_line(node.text_since(lexer.token.start)));
            }
            lexer.advance();
        }
    }
}
