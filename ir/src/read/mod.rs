//! The reader: one pass of recursive descent over tokens, straight into the model.
//!
//! It checks what later code takes for granted: that names are defined once, that each opcode has
//! the operands it should, and that types agree. It leaves the rest, such as dominance, to LLVM's
//! verifier. Metadata is only skimmed. A word that no known LLVM has makes the function or global
//! that holds it opaque, and is no error.
//!
//! Two things only make it faster: `usual` reads common instructions without tokens, and `pieces`
//! shares a large text among threads.

mod attributes;
mod body;
mod call;
mod constant;
mod error;
mod finish;
mod global;
mod instruction;
mod locals;
mod merge;
mod metadata;
mod opaque;
mod pieces;
#[cfg(test)]
mod tests;
mod top_level;
mod type_text;
mod types;
mod typing;
mod usual;
mod vocabulary;

use hashbrown::HashMap;

pub use self::error::ParseError;
use self::error::{Parsed, Stop, invalid};
use self::vocabulary::Vocabulary;
use crate::lex::{Kind, Lexer, integer_value};
use crate::{Body, Module, Name, NumberMap, Span, Symbol, Type, Typed};

/// How deeply types, constants and metadata written in place may nest. Deeper input is refused, so
/// that code which recurses over them is safe on any stack.
pub const MAX_NESTING: u32 = 256;

impl Module {
    /// Reads textual IR of LLVM 14 or later.
    ///
    /// A text of 8 MiB or more is read on the threads of the current `rayon` pool. The result
    /// does not depend on their number.
    ///
    /// # Errors
    ///
    /// If the text is malformed or ill-typed, nests deeper than [`MAX_NESTING`], or has 4 GB or more.
    ///
    /// # Examples
    ///
    /// ```
    /// use attributor_ir::{Module, Printing};
    ///
    /// let text = "define i32 @one() { ret i32 1 } ; kept\n";
    /// let module = Module::parse(text)?;
    /// assert!(module.find_function("one").is_some());
    /// assert_eq!(module.to_bytes(Printing::Lossless), text.as_bytes());
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn parse(source: impl Into<Vec<u8>>) -> Result<Self, ParseError> {
        let mut text = source.into();
        if text.len() >= 4_000_000_000 {
            return Err(ParseError::new(b"", 0, "the input has 4 GB or more".into()));
        }
        if text.starts_with(b"BC\xC0\xDE") || text.starts_with(b"\xDE\xC0\x17\x0B") {
            let message = "this is bitcode; turn it into text with llvm-dis";
            return Err(ParseError::new(b"", 0, message.into()));
        }
        if text.starts_with(b"\xEF\xBB\xBF") {
            text.drain(..3);
        }
        let mut module = read(&text).map_err(|stop| match *stop {
            Stop::Invalid { offset, message } => ParseError::new(&text, offset, message),
            Stop::Unfamiliar(word) => {
                let spelling = quote(&text[word.range()]);
                ParseError::new(&text, word.start, format!("unexpected {spelling}"))
            }
            Stop::OtherPointerStyle => unreachable!("the last attempt accepts both styles"),
        })?;
        module.source.text = text;
        module.semantic_interposition = module.has_flag("SemanticInterposition");
        finish::mark_globals_in_attributes(&mut module);
        Ok(module)
    }
}

/// Which pointer types an attempt to read the text accepts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PointerStyle {
    /// Only `ptr`.
    Opaque,
    /// Only `i8*`.
    Typed,
    /// Both, and `i8*` means `ptr`, as it does from LLVM 17 on.
    Upgraded,
}

/// The type of an `alloca` or a global depends on the pointer style, which the text may show only
/// later. So guess, and start again if a type disagrees; that is nearly always in the first lines.
fn read(source: &[u8]) -> Parsed<Module> {
    let cuts = pieces::cuts(source);
    let attempt = |style| {
        let in_pieces = if cuts.is_empty() { None } else { pieces::read(source, style, &cuts) };
        in_pieces.map_or_else(|| Parser::new(source, style).module(), Ok)
    };
    let wrong_style = |stop: &Stop| matches!(stop, Stop::OtherPointerStyle);
    match attempt(PointerStyle::Opaque) {
        Err(stop) if wrong_style(&stop) => {}
        result => return result,
    }
    attempt(PointerStyle::Typed).or_else(|typed| {
        attempt(PointerStyle::Upgraded).map_err(|upgraded| match (&*typed, &*upgraded) {
            (Stop::Invalid { offset, .. }, Stop::Invalid { offset: same, .. })
                if offset == same =>
            {
                typed
            }
            _ => upgraded,
        })
    })
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    module: Module,
    vocabulary: Vocabulary,
    pointers: PointerStyle,
    nesting: u32,
    types: types::TypeTable,
    attributes: attributes::AttributeTable<'a>,
    globals: global::GlobalTable,
    mentions: opaque::Mentions,
    numbers: constant::NumberCache,
    spellings: usual::Spellings<'a>,
    locals: locals::Locals,
    /// The body being read. Its buffers serve one function after another.
    body: Body,
    /// The function type for a result type followed by parameter types.
    signatures: HashMap<Box<[Type]>, Type>,
}

impl<'a> Parser<'a> {
    fn new(source: &'a [u8], pointers: PointerStyle) -> Self {
        let mut module = Module::default();
        module.dialect.typed_pointers = pointers == PointerStyle::Typed;
        module.metadata.nodes = NumberMap::for_source(source);
        Self {
            lexer: Lexer::new(source, 0),
            module,
            vocabulary: Vocabulary::new(),
            pointers,
            nesting: 0,
            types: Default::default(),
            attributes: Default::default(),
            globals: Default::default(),
            mentions: Default::default(),
            numbers: Default::default(),
            spellings: Default::default(),
            locals: locals::Locals::new(source),
            body: Body::default(),
            signatures: HashMap::new(),
        }
    }

    /// Where the current token starts.
    #[inline]
    fn offset(&self) -> u32 {
        self.lexer.token.start
    }

    fn token_span(&self) -> Span {
        Span { start: self.offset(), end: self.lexer.token.end }
    }

    /// Records evidence that no LLVM before `version` reads this text.
    #[inline]
    fn needs_version(&mut self, version: u32) {
        self.module.dialect.version = self.module.dialect.version.max(version);
    }

    /// Stops at the current token, which is not `wanted`.
    #[cold]
    fn expected<T>(&self, wanted: &str) -> Parsed<T> {
        let found = quote(self.lexer.text());
        let message = match self.lexer.kind() {
            Kind::Word if !self.vocabulary.knows(self.lexer.text()) => return self.unfamiliar(),
            Kind::Unterminated => "this string or comment is never closed".into(),
            Kind::TooLarge => format!("the number in {found} is too large"),
            Kind::End => {
                let message = format!("expected {wanted}, found the end of the input");
                return invalid(self.lexer.previous_end, message);
            }
            _ => format!("expected {wanted}, found {found}"),
        };
        invalid(self.offset(), message)
    }

    #[cold]
    fn unfamiliar<T>(&self) -> Parsed<T> {
        Err(Box::new(Stop::Unfamiliar(self.token_span())))
    }

    #[inline]
    fn expect(&mut self, kind: Kind, wanted: &str) -> Parsed<()> {
        if self.lexer.eat(kind) { Ok(()) } else { self.expected(wanted) }
    }

    #[inline]
    fn comma(&mut self) -> Parsed<()> {
        self.expect(Kind::Comma, "`,`")
    }

    #[inline]
    fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.lexer.eat_word(word) { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    /// Reads a word that `lookup` knows, if one is next.
    #[inline]
    fn keyword<T>(&mut self, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let found = lookup(self.lexer.word())?;
        self.lexer.advance();
        Some(found)
    }

    /// Reads items separated by commas, and the bracket that closes them.
    #[inline]
    fn list(&mut self, close: Kind, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if self.lexer.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.lexer.eat(Kind::Comma) {
                let wanted = match close {
                    Kind::CloseParen => "`,` or `)`",
                    Kind::CloseBracket => "`,` or `]`",
                    Kind::CloseBrace => "`,` or `}`",
                    _ => "`,` or `>`",
                };
                return self.expect(close, wanted);
            }
        }
    }

    /// Runs `read` one level deeper.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return too_deep(self.offset());
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    fn skip_group(&mut self) -> Parsed<()> {
        if self.lexer.skip_group() { Ok(()) } else { self.expected("a closing bracket") }
    }

    /// Reads a decimal integer that fits in `T`.
    #[inline]
    fn number<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        let text = self.lexer.text();
        if self.lexer.kind() != Kind::Integer {
            return self.expected("a number");
        }
        let value = if text.len() < 38 { integer_value(text) } else { None };
        let Some(value) = value.and_then(|value| T::try_from(value as i128).ok()) else {
            return invalid(self.offset(), format!("{} is out of range", quote(text)));
        };
        self.lexer.advance();
        Ok(value)
    }

    /// Consumes the current token and interns its name or string.
    #[inline]
    fn take_symbol(&mut self) -> Symbol {
        let symbol = self.module.context.intern_symbol(&self.lexer.content());
        self.lexer.advance();
        symbol
    }

    /// Consumes the current token, which is a name of some kind.
    #[inline]
    fn take_name(&mut self) -> Name {
        match self.lexer.token.number() {
            Some(number) => {
                self.lexer.advance();
                Name::Number(number)
            }
            None => Name::Text(self.take_symbol()),
        }
    }

    fn string(&mut self) -> Parsed<Symbol> {
        if self.lexer.kind() != Kind::String {
            return self.expected("a string");
        }
        Ok(self.take_symbol())
    }

    /// A name with its sigil, for a message.
    fn quote_name(&self, sigil: char, name: Name) -> String {
        quote(format!("{sigil}{}", self.module.display_name(name)).as_bytes())
    }

    /// A type, for a message.
    fn quote_type(&self, ty: Type) -> String {
        quote(self.module.display_type(ty).as_bytes())
    }

    /// Checks that what starts at `offset`, which has the type `found`, is of the type `wanted`.
    #[inline]
    fn require_type(&self, offset: u32, found: Type, wanted: Type) -> Parsed<()> {
        if found == wanted { Ok(()) } else { self.wrong_type(offset, found, wanted) }
    }

    #[cold]
    fn wrong_type(&self, offset: u32, found: Type, wanted: Type) -> Parsed<()> {
        let (found, wanted) = (self.quote_type(found), self.quote_type(wanted));
        invalid(offset, format!("expected a value of type {wanted}, found one of type {found}"))
    }
}

fn too_deep<T>(offset: u32) -> Parsed<T> {
    invalid(offset, format!("this is nested more than {MAX_NESTING} levels deep"))
}

/// Text of the input for a message: in backticks, short, and safe to show on a terminal.
fn quote(text: &[u8]) -> String {
    const LIMIT: usize = 80;
    let shown = String::from_utf8_lossy(&text[..text.len().min(LIMIT)]);
    let rest = if text.len() > LIMIT { "..." } else { "" };
    format!("`{}{rest}`", shown.replace(char::is_control, "\u{FFFD}"))
}
