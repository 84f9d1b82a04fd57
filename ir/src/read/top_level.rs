//! The loop over a module's entities, and the small ones among them.

use super::{Parsed, Parser, Stop, invalid, quote};
use crate::layout::Layout;
use crate::lex::Kind;
use crate::{Module, Span};

impl Parser<'_> {
    pub(super) fn module(mut self) -> Parsed<Module> {
        self.entities(u32::MAX)?;
        self.finish()
    }

    /// Reads the entities that start before `limit`.
    pub(super) fn entities(&mut self, limit: u32) -> Parsed<()> {
        while self.lexer.kind() != Kind::End && self.offset() < limit {
            self.entity(limit)?;
        }
        Ok(())
    }

    /// Reads an entity, and perhaps more that start before `limit`.
    pub(super) fn entity(&mut self, limit: u32) -> Parsed<()> {
        match (self.lexer.kind(), self.lexer.word()) {
            (Kind::MetadataNumber, _) => self.metadata_definitions(limit),
            (Kind::MetadataName, _) => self.named_metadata_definition(),
            (Kind::Global, _) => self.or_opaque(Self::variable_or_alias),
            (_, b"define" | b"declare") => self.or_opaque(Self::function),
            (Kind::Local, _) => self.type_definition(),
            (Kind::Comdat, _) => self.comdat_definition(),
            (Kind::Summary, _) => self.summary_entry(),
            (_, b"attributes") => self.attribute_group(),
            (_, b"target") => self.target(),
            (_, b"uselistorder" | b"uselistorder_bb") => self.use_list_order(),
            (_, b"source_filename") => {
                self.lexer.advance();
                self.expect(Kind::Equals, "`=`")?;
                self.expect(Kind::String, "a string")
            }
            (_, b"module") => {
                self.lexer.advance();
                self.expect_word("asm")?;
                let assembly = self.string()?;
                self.mentions.assembly.insert(assembly);
                Ok(())
            }
            (Kind::Word, word) => {
                let message =
                    format!("expected a definition or a declaration, found {}", quote(word));
                invalid(self.offset(), message)
            }
            _ => self.expected("a definition or a declaration"),
        }
    }

    /// Whether the current token can only start a top-level entity.
    pub(super) fn at_entity(&self) -> bool {
        match (self.lexer.kind(), self.lexer.word()) {
            (Kind::Global | Kind::Local | Kind::Comdat | Kind::Summary, _)
            | (Kind::MetadataName | Kind::MetadataNumber, _) => {
                self.lexer.peek().kind() == Kind::Equals
            }
            (_, b"target") => self.lexer.peek().kind() == Kind::Word,
            (_, b"define" | b"declare" | b"attributes" | b"module" | b"source_filename")
            | (_, b"uselistorder" | b"uselistorder_bb")
            | (Kind::End, _) => true,
            _ => false,
        }
    }

    /// Reads a global with `read`, or as an opaque one if that meets an unfamiliar word.
    fn or_opaque(&mut self, read: fn(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let start = self.lexer;
        read(self).or_else(|stop| match *stop {
            Stop::Unfamiliar(word) => {
                self.lexer = start;
                self.opaque_global(word)
            }
            _ => Err(stop),
        })
    }

    fn target(&mut self) -> Parsed<()> {
        self.lexer.advance();
        self.types.definitions += 1;
        let is_triple = self.lexer.eat_word("triple");
        if !is_triple {
            self.expect_word("datalayout")?;
        }
        self.expect(Kind::Equals, "`=`")?;
        let text = self.string()?;
        let text = String::from_utf8_lossy(self.module.text(text)).into_owned();
        if is_triple {
            self.module.triple = text;
        } else {
            self.module.layout = Layout::parse(&text);
        }
        Ok(())
    }

    /// Skips a directive, which ends in `, { indices }`.
    pub(super) fn use_list_order(&mut self) -> Parsed<()> {
        let start = self.offset();
        self.lexer.advance();
        while !(self.lexer.eat(Kind::Comma) && self.lexer.eat(Kind::OpenBrace)) {
            if self.at_entity() {
                return self.expected("`,` and a list of indices");
            }
            self.skip_group()?;
        }
        self.list(Kind::CloseBrace, |parser| parser.number::<u32>().map(drop))?;
        self.module.source.fragile.push(Span { start, end: self.lexer.previous_end });
        Ok(())
    }

    /// Skips `^0 = kind: (...)`.
    fn summary_entry(&mut self) -> Parsed<()> {
        let start = self.offset();
        self.lexer.advance();
        self.expect(Kind::Equals, "`=`")?;
        self.expect(Kind::Label, "a kind of summary entry")?;
        self.skip_group()?;
        self.module.source.fragile.push(Span { start, end: self.lexer.previous_end });
        Ok(())
    }
}
