//! Reads and rewrites the text of one node.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::lex::{Kind, Lexer};

pub(crate) fn without_distinct(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"distinct").unwrap_or(text).trim_ascii_start()
}

/// The value after `label` in the node `!Kind(...)` that `lexer` is on.
pub(super) fn field<'a>(mut lexer: Lexer<'a>, label: &str) -> Option<Lexer<'a>> {
    if !lexer.eat(Kind::MetadataName) || !lexer.eat(Kind::OpenParen) {
        return None;
    }
    while lexer.text() != label.as_bytes() {
        if lexer.kind() == Kind::CloseParen || !lexer.skip_group() {
            return None;
        }
    }
    Some(lexer.peek())
}

fn field_range(text: &[u8], label: &str) -> Option<Range<usize>> {
    let mut lexer = Lexer::new(text, 0);
    lexer.eat_word("distinct");
    let mut value = field(lexer, label)?;
    let start = value.token.start;
    while !matches!(value.kind(), Kind::Comma | Kind::CloseParen) && value.skip_group() {}
    Some(start as usize..start as usize + value.text_since(start).len())
}

/// The value after `label` in the node `!Kind(...)`.
pub(crate) fn field_text<'a>(text: &'a [u8], label: &str) -> Option<&'a [u8]> {
    Some(&text[field_range(text, label)?])
}

/// The node `!Kind(...)`, which has some field, with `value` after `label`.
pub(crate) fn with_field(text: &[u8], label: &str, value: &str) -> Vec<u8> {
    match field_range(text, label) {
        Some(old) => [&text[..old.start], value.as_bytes(), &text[old.end..]].concat(),
        None => [text.strip_suffix(b")").unwrap_or(text), format!(", {label} {value})").as_bytes()]
            .concat(),
    }
}

/// `text` with each mention of a cloned node changed to the clone.
pub(crate) fn renumber(text: &[u8], clones: &BTreeMap<u32, u32>) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len() + 8);
    let mut copied = 0;
    for (id, digits) in mentions(text) {
        if let Some(clone) = clones.get(&id) {
            result.extend_from_slice(&text[copied..digits.start]);
            result.extend_from_slice(clone.to_string().as_bytes());
            copied = digits.end;
        }
    }
    result.extend_from_slice(&text[copied..]);
    result
}

/// Each `!12` in `text`, with the place of its digits.
pub(crate) fn mentions(text: &[u8]) -> impl Iterator<Item = (u32, Range<usize>)> {
    let mut lexer = Lexer::new(text, 0);
    let tokens = std::iter::from_fn(move || {
        let token = lexer.token;
        lexer.advance();
        (token.kind != Kind::End).then_some(token)
    });
    let numbers = tokens.filter(|token| token.kind == Kind::MetadataNumber);
    numbers
        .filter_map(|token| Some((token.number()?, token.start as usize + 1..token.end as usize)))
}
