//! Text that the model cannot see into: unfamiliar syntax and assembly.
//!
//! Such text is copied as it is, and may do anything with the globals and blocks that it names.

use hashbrown::HashSet;

use super::{Parsed, Parser, Stop, invalid};
use crate::lex::{Kind, Lexer};
use crate::{
    Definition, EntityKind, Func, Function, GlobalData, GlobalKind, Name, Span, Symbol, Type,
    TypeData,
};

/// Names to look up once the whole module is read.
#[derive(Default)]
pub(super) struct Mentions {
    pub(super) globals: Vec<(Name, u32, Mentioner)>,
    /// The function, the block and the offset of each `blockaddress`.
    pub(super) blocks: Vec<(Name, Name, u32)>,
    pub(super) assembly: HashSet<Symbol>,
}

/// The kind of text that names a global.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mentioner {
    DebugInfo,
    OtherMetadata,
    UnfamiliarSyntax,
}

impl Parser<'_> {
    /// Reads the body of `func`, whose text starts at `start`, or skips it if it is unfamiliar.
    pub(super) fn definition(
        &mut self,
        func: Func,
        result: Type,
        start: u32,
    ) -> Parsed<Definition> {
        let at_brace = self.lexer;
        let word = match self.function_body(result).map_err(|stop| *stop) {
            Ok(body) => return Ok(Definition::Body(body)),
            Err(Stop::Unfamiliar(word)) => word,
            Err(stop) => return Err(stop.into()),
        };
        self.lexer = at_brace;
        self.skip_group()?;
        self.module.source.opaque_words.insert(func, word);
        self.scan_unfamiliar(Span { start, end: self.lexer.previous_end });
        Ok(Definition::Opaque)
    }

    /// Reads a variable, an alias or a function whose header holds the unfamiliar `word`.
    pub(super) fn opaque_global(&mut self, word: Span) -> Parsed<()> {
        let (start, has_body) = (self.offset(), self.lexer.word() == b"define");
        let mut data = GlobalData::blank(Name::Number(0));
        if self.lexer.kind() == Kind::Word {
            self.lexer.advance();
            self.linkage(&mut data);
            while self.lexer.kind() != Kind::Global && !self.at_entity() {
                self.skip_group()?;
            }
        }
        let name_offset = self.offset();
        let global = self.global_reference()?;
        if self.lexer.eat(Kind::Equals) {
            self.linkage(&mut data);
        }
        let (mut ends_in_braces, mut ends) = (false, false);
        while !ends && !self.at_entity() {
            ends_in_braces = self.lexer.kind() == Kind::OpenBrace;
            if self.lexer.word() == b"comdat" {
                data.comdat = Some(self.comdat_membership(self.module.global(global).name)?);
            } else {
                self.skip_group()?;
            }
            ends = (ends_in_braces || !has_body)
                && self.offset() > word.start
                && self.lexer.starts_line();
        }
        if has_body {
            if !ends_in_braces {
                return invalid(self.lexer.previous_end, "expected the body of the function");
            }
            let func = Func(self.module.functions.len() as u32);
            let unknown =
                TypeData::Function { result: Type::VOID, parameters: [].into(), variadic: true };
            let signature = self.module.context.intern_type(unknown);
            let blank = Function::blank(&self.module, global, signature);
            self.module.functions.push(Function { definition: Definition::Opaque, ..blank });
            self.module.source.opaque_words.insert(func, word);
            data.kind = GlobalKind::Function(func);
        }
        self.define_global(global, data, None, name_offset)?;
        self.push_entity(EntityKind::Global(global), start, None);
        self.scan_unfamiliar(Span { start, end: self.lexer.previous_end });
        Ok(())
    }

    /// Skips to the end of the line, or of the brackets that open on it.
    pub(super) fn skip_rest_of_entity(&mut self) -> Parsed<()> {
        loop {
            self.skip_group()?;
            if self.lexer.starts_line() || self.at_entity() {
                return Ok(());
            }
        }
    }

    /// Notes everything that the text of an opaque entity names.
    pub(super) fn scan_unfamiliar(&mut self, span: Span) {
        let mut lexer = Lexer::new(self.lexer.source, span.start);
        while lexer.token.start < span.end {
            match (lexer.kind(), lexer.token.number()) {
                (Kind::Global, _) => self.mention_global(lexer, Mentioner::UnfamiliarSyntax),
                (Kind::AttributeGroup, Some(group)) => self.note_attribute_group(group),
                (Kind::Word, _) if lexer.text() == b"blockaddress" => self.mention_block(lexer),
                (Kind::Word, _) if lexer.text() == b"asm" => {
                    while lexer.eat(Kind::Word) {}
                    self.mentions
                        .assembly
                        .insert(self.module.context.intern_symbol(&lexer.content()));
                    continue;
                }
                (Kind::Word, _) if lexer.text() == b"uselistorder" => {
                    self.note_use_list_order(lexer)
                }
                _ => {}
            }
            lexer.advance();
        }
    }

    fn note_use_list_order(&mut self, lexer: Lexer<'_>) {
        let resume = self.lexer;
        self.lexer = Lexer::new(resume.source, lexer.token.start);
        // A directive that cannot be read stays in the text, like all else that is unfamiliar.
        self.use_list_order().ok();
        self.lexer = resume;
    }

    fn name_at(&mut self, lexer: Lexer<'_>) -> Name {
        let text = || Name::Text(self.module.context.intern_symbol(&lexer.content()));
        lexer.token.number().map_or_else(text, Name::Number)
    }

    /// Notes the `@name` that `lexer` is on.
    pub(super) fn mention_global(&mut self, lexer: Lexer<'_>, mentioner: Mentioner) {
        let name = self.name_at(lexer);
        self.mentions.globals.push((name, lexer.token.start, mentioner));
    }

    /// Notes the `blockaddress` that `lexer` is on.
    pub(super) fn mention_block(&mut self, lexer: Lexer<'_>) {
        if let Some((function, block)) = lexer.block_address() {
            let mention = (self.name_at(function), self.name_at(block), block.token.start);
            self.mentions.blocks.push(mention);
        }
    }

    /// Marks the globals that assembly may name.
    ///
    /// Assemblers differ in what a name may hold, so both names and assembly are cut into runs of
    /// letters, digits and underscores, and a name counts if the assembly has all of its runs.
    pub(super) fn mark_globals_in_assembly(&mut self) {
        /// What object formats put before a symbol or a private label.
        const PREFIXES: [&str; 7] = ["", "_", "L", "L_", "l_", "L__", "__imp_"];
        fn ends_run(byte: &u8) -> bool {
            !byte.is_ascii_alphanumeric() && *byte != b'_'
        }
        fn runs(text: &[u8]) -> impl Iterator<Item = &[u8]> {
            text.split(ends_run).filter(|run| !run.is_empty())
        }
        if self.mentions.assembly.is_empty() {
            return;
        }
        let context = &self.module.context;
        let words: HashSet<&[u8]> = (self.mentions.assembly.iter())
            .flat_map(|&assembly| runs(context.text(assembly)))
            .flat_map(|run| {
                PREFIXES.iter().filter_map(|prefix| run.strip_prefix(prefix.as_bytes()))
            })
            .collect();
        // Mangled names are long, and their start is enough to rule most of them out.
        let longest = words.iter().map(|word| word.len()).max().unwrap_or(0);
        for global in &mut self.module.globals {
            let Name::Text(name) = global.name else { continue };
            let name = context.text(name);
            global.named_by_opaque_text |=
                name.get(..=longest).is_none_or(|start| start.iter().any(ends_run))
                    && runs(name).all(|run| words.contains(run));
        }
    }

    /// Makes opaque each function that has an unknown attribute through a group.
    pub(super) fn hide_functions_with_unfamiliar_attributes(&mut self) {
        if !self.has_unfamiliar_groups() {
            return;
        }
        for index in 0..self.module.source.entities.len() {
            let entity = self.module.source.entities[index];
            let EntityKind::Global(global) = entity.kind else { continue };
            let Some(func) = self.module.as_function(global) else { continue };
            let function = self.module.function(func);
            let Some(body) = function.body() else { continue };
            let calls = body.calls.iter().map(|call| call.function_attrs);
            let mut lists = std::iter::once(function.attrs).chain(calls);
            if let Some(word) = lists.find_map(|attrs| self.unfamiliar_attribute(attrs)) {
                self.module.functions[func.index()].definition = Definition::Opaque;
                self.module.source.opaque_words.insert(func, word);
                self.scan_unfamiliar(entity.span);
            }
        }
    }
}
