//! Splits text into tokens, each of them a kind and a span.

pub(crate) mod scan;

use std::borrow::Cow;

use memchr::{memchr, memchr2, memmem};

use self::scan::{length_before, name_length, scan_number, space_count};
use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A keyword, or what may be one in another version.
    Word,
    /// `name:`, `"name":` or `0:`
    Label,
    /// `%name`, `%"name"` or `%0`
    Local,
    /// `@name`, `@"name"` or `@0`
    Global,
    /// `$name` or `$"name"`
    Comdat,
    /// `!name`
    MetadataName,
    /// `!0`
    MetadataNumber,
    /// `#0`
    AttributeGroup,
    /// `#name`
    Record,
    /// `^0`
    Summary,
    Integer,
    Float,
    String,
    Bang,
    Comma,
    Equals,
    Star,
    Dots,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    OpenAngle,
    CloseAngle,
    /// A string or a comment that runs to the end of the text.
    Unterminated,
    /// A sigil with a number that is too high.
    TooLarge,
    /// Any other byte.
    Stray,
    End,
}

impl Kind {
    pub(crate) fn opens(self) -> bool {
        matches!(self, Self::OpenParen | Self::OpenBracket | Self::OpenBrace | Self::OpenAngle)
    }

    pub(crate) fn closes(self) -> bool {
        matches!(self, Self::CloseParen | Self::CloseBracket | Self::CloseBrace | Self::CloseAngle)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) start: u32,
    pub(crate) end: u32,
    /// The number after a sigil or before a colon, or `Token::NO_NUMBER`.
    number: u32,
}

impl Token {
    const NO_NUMBER: u32 = u32::MAX;

    /// The number of `%0`, `@0`, `!0`, `#0` or `0:`.
    #[inline]
    pub(crate) fn number(self) -> Option<u32> {
        (self.number != Self::NO_NUMBER).then_some(self.number)
    }
}

const NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'$' | b'.' | b'_');
        byte += 1;
    }
    table
};

/// Whether `byte` may be in a name without quotes.
#[inline]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

/// Whether LLVM prints the name `text` without quotes.
pub(crate) fn is_plain_name(text: &[u8]) -> bool {
    text.first().is_some_and(|first| !first.is_ascii_digit())
        && name_length(text) == text.len()
        && length_before(text, b"$") == text.len()
}

/// A position in the text, with the token that is there. Copy it to look ahead or to go back.
#[derive(Clone, Copy)]
pub(crate) struct Lexer<'a> {
    pub(crate) source: &'a [u8],
    pub(crate) token: Token,
    /// Where the token before this one ends.
    pub(crate) previous_end: u32,
}

impl<'a> Lexer<'a> {
    /// Starts on the first token at or after `offset`.
    pub(crate) fn new(source: &'a [u8], offset: u32) -> Self {
        let token = Token { kind: Kind::End, start: offset, end: offset, number: Token::NO_NUMBER };
        let mut lexer = Self { source, token, previous_end: offset };
        lexer.advance();
        lexer
    }

    /// The text between the token before and this one.
    #[inline]
    pub(crate) fn gap(&self) -> Span {
        Span { start: self.previous_end, end: self.token.start }
    }

    /// Moves to the token after `gap`.
    #[inline]
    pub(crate) fn resume(&mut self, gap: Span) {
        self.token.end = gap.end;
        self.advance();
        self.previous_end = gap.start;
    }

    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        self.token.kind
    }

    #[inline]
    pub(crate) fn text(&self) -> &'a [u8] {
        &self.source[self.token.start as usize..self.token.end as usize]
    }

    /// The text from `start` up to the end of the token before this one.
    #[inline]
    pub(crate) fn text_since(&self, start: u32) -> &'a [u8] {
        &self.source[start as usize..self.previous_end.max(start) as usize]
    }

    /// The text of a word, and nothing for any other token.
    #[inline]
    pub(crate) fn word(&self) -> &'a [u8] {
        if self.token.kind == Kind::Word { self.text() } else { b"" }
    }

    /// A name or string without sigil, colon and quotes, and with escapes decoded.
    #[inline]
    pub(crate) fn content(&self) -> Cow<'a, [u8]> {
        let bare = match (self.token.kind, self.text()) {
            (Kind::String, text) | (Kind::Label, [text @ .., _]) | (_, [_, text @ ..]) => text,
            _ => &[],
        };
        match bare {
            [b'"', quoted @ .., _] => unescape(quoted),
            _ if self.token.kind == Kind::MetadataName => unescape(bare),
            _ => Cow::Borrowed(bare),
        }
    }

    pub(crate) fn peek(&self) -> Self {
        let mut next = *self;
        next.advance();
        next
    }

    /// Whether a line ends between the token before and this one.
    pub(crate) fn starts_line(&self) -> bool {
        self.source[self.previous_end as usize..self.token.start as usize].contains(&b'\n')
    }

    #[inline]
    pub(crate) fn eat(&mut self, kind: Kind) -> bool {
        let found = self.token.kind == kind;
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        let found = self.word() == word.as_bytes();
        if found {
            self.advance();
        }
        found
    }

    /// Skips one token, or all from an opening bracket to its match. False if the text ends first.
    pub(crate) fn skip_group(&mut self) -> bool {
        let mut depth = 0u32;
        loop {
            match self.kind() {
                Kind::End | Kind::Unterminated => return false,
                kind if kind.opens() => depth += 1,
                kind if kind.closes() => depth = depth.saturating_sub(1),
                _ => {}
            }
            self.advance();
            if depth == 0 {
                return true;
            }
        }
    }

    /// On the word `blockaddress`, the positions of the function's name and of the block's.
    pub(crate) fn block_address(&self) -> Option<(Self, Self)> {
        let function = self.peek().peek();
        let block = function.peek().peek();
        (function.kind() == Kind::Global && block.kind() == Kind::Local)
            .then_some((function, block))
    }

    /// Whether `!{` or `!Kind(` starts here.
    pub(crate) fn at_inline_node(&self) -> bool {
        match self.kind() {
            Kind::Bang => self.peek().kind() == Kind::OpenBrace,
            Kind::MetadataName => self.peek().kind() == Kind::OpenParen,
            _ => false,
        }
    }

    /// Moves to the next token.
    pub(crate) fn advance(&mut self) {
        self.previous_end = self.token.end;
        self.token.number = Token::NO_NUMBER;
        let mut start = self.token.end as usize;
        let (kind, end) = loop {
            let next = start + 1;
            let Some(&byte) = self.source.get(start) else { break (Kind::End, start) };
            // Most tokens follow one space, which this test predicts better than the table does.
            if byte == b' ' {
                start = next;
                if self.byte(next) == b' ' {
                    start += space_count(&self.source[next..]);
                }
                continue;
            }
            break match byte {
                b'\n' | b'\r' | b'\t' | 0 => {
                    start = next;
                    continue;
                }
                b';' => {
                    start = line_end(self.source, start);
                    continue;
                }
                b'/' if self.byte(next) == b'*' => match comment_end(self.source, start) {
                    Some(end) => {
                        start = end;
                        continue;
                    }
                    None => (Kind::Unterminated, self.source.len()),
                },
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => self.word_or_label(Kind::Word, next),
                b'%' => self.name(Kind::Local, next),
                b'@' => self.name(Kind::Global, next),
                b'0'..=b'9' | b'-' | b'+' => self.number(start),
                b',' => (Kind::Comma, next),
                b'=' => (Kind::Equals, next),
                b'*' => (Kind::Star, next),
                b'(' => (Kind::OpenParen, next),
                b')' => (Kind::CloseParen, next),
                b'[' => (Kind::OpenBracket, next),
                b']' => (Kind::CloseBracket, next),
                b'{' => (Kind::OpenBrace, next),
                b'}' => (Kind::CloseBrace, next),
                b'<' => (Kind::OpenAngle, next),
                b'>' => (Kind::CloseAngle, next),
                b'!' => self.metadata(next),
                _ => self.rare_token(start),
            };
        };
        self.token.kind = kind;
        self.token.start = start as u32;
        self.token.end = end as u32;
    }

    #[inline]
    fn byte(&self, offset: usize) -> u8 {
        self.source.get(offset).copied().unwrap_or(0)
    }

    #[inline]
    fn name_end(&self, offset: usize) -> usize {
        offset + name_length(&self.source[offset..])
    }

    #[inline]
    fn word_or_label(&self, kind: Kind, offset: usize) -> (Kind, usize) {
        let end = self.name_end(offset);
        if self.byte(end) == b':' { (Kind::Label, end + 1) } else { (kind, end) }
    }

    #[inline]
    fn numbered(&mut self, kind: Kind, offset: usize) -> (Kind, usize) {
        let (number, end) = scan_number(self.source, offset);
        self.token.number = number.unwrap_or(Token::NO_NUMBER);
        (if number.is_some() { kind } else { Kind::TooLarge }, end)
    }

    #[inline]
    fn name(&mut self, kind: Kind, offset: usize) -> (Kind, usize) {
        match self.byte(offset) {
            b'0'..=b'9' => self.numbered(kind, offset),
            b'"' => self.quoted(kind, offset),
            byte if is_name_byte(byte) => (kind, self.name_end(offset)),
            _ => (Kind::Stray, offset),
        }
    }

    fn quoted(&self, kind: Kind, quote: usize) -> (Kind, usize) {
        match string_end(self.source, quote) {
            Some(end) => (kind, end),
            None => (Kind::Unterminated, self.source.len()),
        }
    }

    #[inline]
    fn metadata(&mut self, offset: usize) -> (Kind, usize) {
        if self.byte(offset).is_ascii_digit() {
            return self.numbered(Kind::MetadataNumber, offset);
        }
        let mut end = self.name_end(offset);
        while self.byte(end) == b'\\' {
            end = self.name_end(end + 1);
        }
        (if end == offset { Kind::Bang } else { Kind::MetadataName }, end)
    }

    #[inline]
    fn number(&mut self, start: usize) -> (Kind, usize) {
        let signed = !self.byte(start).is_ascii_digit();
        let digits_start = start + usize::from(signed);
        let mut digits_end = digits_start;
        while self.byte(digits_end).is_ascii_digit() {
            digits_end += 1;
        }
        let end = self.name_end(digits_end);
        if self.byte(end) == b':' {
            let numeric = !signed && end == digits_end;
            (if numeric { self.numbered(Kind::Label, start).0 } else { Kind::Label }, end + 1)
        } else if digits_end == digits_start {
            (Kind::Word, end)
        } else if self.byte(digits_end) != b'.' && !self.source[digits_start..].starts_with(b"0x") {
            (Kind::Integer, digits_end)
        } else if self.byte(end) == b'+' && matches!(self.byte(end - 1), b'e' | b'E' | b'p' | b'P')
        {
            (Kind::Float, self.name_end(end + 1))
        } else {
            (Kind::Float, end)
        }
    }

    fn rare_token(&mut self, start: usize) -> (Kind, usize) {
        let next = start + 1;
        match (self.byte(start), self.byte(next)) {
            (b'"', _) => match self.quoted(Kind::String, start) {
                (_, end) if self.byte(end) == b':' => (Kind::Label, end + 1),
                string => string,
            },
            (b'#', b'0'..=b'9') => self.numbered(Kind::AttributeGroup, next),
            (b'#', b'a'..=b'z') => (Kind::Record, self.name_end(next)),
            (b'^', b'0'..=b'9') => self.numbered(Kind::Summary, next),
            (b'$', b'"') => self.quoted(Kind::Comdat, next),
            (b'$', _) => self.word_or_label(Kind::Comdat, next),
            (b'.', _) => match self.word_or_label(Kind::Stray, next) {
                (Kind::Stray, end) if &self.source[start..end] == b"..." => (Kind::Dots, end),
                other => other,
            },
            _ => (Kind::Stray, next),
        }
    }
}

/// The offset after the quote that closes the one at `quote`. A quote is never escaped.
pub(crate) fn string_end(source: &[u8], quote: usize) -> Option<usize> {
    Some(quote + 2 + memchr(b'"', &source[quote + 1..])?)
}

pub(crate) fn line_end(source: &[u8], offset: usize) -> usize {
    offset + length_before(&source[offset..], b"\n\r")
}

/// The offset after the `/* */` comment at `offset`.
pub(crate) fn comment_end(source: &[u8], offset: usize) -> Option<usize> {
    Some(offset + 4 + memmem::find(&source[offset + 2..], b"*/")?)
}

/// Decodes `\\` and `\41`. Any other backslash stands for itself.
pub(crate) fn unescape(mut text: &[u8]) -> Cow<'_, [u8]> {
    if length_before(text, b"\\") == text.len() {
        return Cow::Borrowed(text);
    }
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let mut decoded = Vec::with_capacity(text.len());
    while let Some(&first) = text.first() {
        let (byte, length) = match *text {
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => match (digit(high), digit(low)) {
                (Some(high), Some(low)) => (high << 4 | low, 3),
                _ => (first, 1),
            },
            _ => (first, 1),
        };
        decoded.push(byte);
        text = &text[length..];
    }
    Cow::Owned(decoded)
}

/// The low 128 bits of an integer written as `-12`, `u0xC` or `s0xC`.
pub(crate) fn integer_value(text: &[u8]) -> Option<u128> {
    let digits = |text: &[u8], radix: u32| {
        text.iter().try_fold(0u128, |value, &byte| {
            let digit = char::from(byte).to_digit(radix)?;
            Some(value.wrapping_mul(radix.into()).wrapping_add(digit.into()))
        })
    };
    match text {
        [b'-', text @ ..] => digits(text, 10).map(u128::wrapping_neg),
        [b'u', b'0', b'x', text @ ..] => digits(text, 16),
        // LLVM takes the highest set bit for the sign.
        [b's', b'0', b'x', text @ ..] => {
            let value = digits(text, 16)?;
            let is_wide = text.iter().skip_while(|&&byte| byte == b'0').count() > 32;
            let unused = if is_wide { 0 } else { value.leading_zeros().min(127) };
            Some((((value << unused) as i128) >> unused) as u128)
        }
        _ => digits(text, 10),
    }
}

/// The width that a word such as `i32` names.
#[inline]
pub(crate) fn integer_type_width(word: &[u8]) -> Option<u32> {
    let [b'i', b'0'..=b'9', ..] = word else { return None };
    let (width, end) = scan_number(word, 1);
    (end == word.len()).then_some(width.unwrap_or(u32::MAX))
}

/// `text` without comments and line breaks between its tokens.
pub(crate) fn on_one_line(text: &[u8]) -> Cow<'_, [u8]> {
    if memchr2(b'\n', b'\r', text).is_none() {
        return Cow::Borrowed(text);
    }
    let mut line = Vec::with_capacity(text.len());
    let mut lexer = Lexer::new(text, 0);
    while lexer.kind() != Kind::End {
        if lexer.token.start > lexer.previous_end && !line.is_empty() {
            line.push(b' ');
        }
        line.extend_from_slice(lexer.text());
        lexer.advance();
    }
    Cow::Owned(line)
}
