//! Reads attribute lists and groups, and calling conventions.

use hashbrown::HashMap;

use super::vocabulary::attribute_version;
use super::{Parsed, Parser};
use crate::lex::scan::length_before;
use crate::lex::{Kind, Lexer, on_one_line};
use crate::{AttrFlags, AttrSet, Attribute, Attrs, Span, Symbol};

#[derive(Default)]
pub(super) struct AttributeTable<'a> {
    /// The list for each spelling seen. A module has few, and repeats them at every call.
    by_text: HashMap<&'a [u8], Attrs>,
    groups: HashMap<u32, Vec<Attribute>>,
    /// The first unknown keyword of each group that has one.
    unfamiliar: HashMap<u32, Span>,
}

impl AttributeTable<'_> {
    /// The list that is spelled exactly so, if the text has had it.
    pub(super) fn spelled(&self, text: &[u8]) -> Option<Attrs> {
        self.by_text.get(text).copied()
    }

    /// The list that `text` starts with and its length, if the text has had it and a name follows.
    #[inline]
    pub(super) fn spelled_before_name(&self, text: &[u8]) -> Option<(Attrs, usize)> {
        let list = before_name(text)?;
        Some((self.spelled(list)?, list.len()))
    }

    /// Adds the groups that a later piece of the text defines.
    pub(super) fn merge(&mut self, piece: Self, rename: impl Fn(Attribute) -> Attribute) {
        for (group, members) in piece.groups {
            self.groups.entry(group).or_default().extend(members.into_iter().map(&rename));
        }
        for (group, word) in piece.unfamiliar {
            self.unfamiliar.entry(group).or_insert(word);
        }
    }
}

/// The words that `text` starts with, if a space and a `%` or `@` soon follow them.
#[inline]
pub(super) fn before_name(text: &[u8]) -> Option<&[u8]> {
    /// Without a limit, each item of a long line could be searched to its end.
    const MAX_BYTES: usize = 160;
    let ahead = &text[..text.len().min(MAX_BYTES)];
    match ahead.split_at(length_before(ahead, b"%@\"\n")) {
        ([words @ .., b' '], [b'%' | b'@', ..]) => Some(words),
        _ => None,
    }
}

/// Where an attribute list stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// After the parameters of a function, where `align` is not an attribute.
    FunctionHeader,
    Elsewhere,
}

impl Parser<'_> {
    /// Reads the attributes that are next, if any.
    #[inline]
    pub(super) fn attribute_list(&mut self, place: Place) -> Parsed<Attrs> {
        if self.at_attribute(place) { self.present_attribute_list(place) } else { Ok(Attrs::NONE) }
    }

    #[inline]
    fn at_attribute(&self, place: Place) -> bool {
        match self.lexer.kind() {
            Kind::String | Kind::AttributeGroup => true,
            Kind::Word => match self.lexer.text() {
                b"noundef" => true,
                b"align" => place != Place::FunctionHeader,
                word => self.vocabulary.is_attribute(word),
            },
            _ => false,
        }
    }

    fn present_attribute_list(&mut self, place: Place) -> Parsed<Attrs> {
        let start = self.lexer;
        let rest = &start.source[start.token.start as usize..];
        if place == Place::Elsewhere
            && let Some((attrs, length)) = self.attributes.spelled_before_name(rest)
        {
            self.lexer = Lexer::new(start.source, start.token.start + length as u32);
            return Ok(attrs);
        }
        while self.at_attribute(place) {
            self.skip_attribute()?;
        }
        let text = self.lexer.text_since(start.token.start);
        if let Some(attrs) = self.attributes.spelled(text) {
            return Ok(attrs);
        }
        self.lexer = start;
        let mut list = Vec::new();
        while self.at_attribute(place) {
            list.push(self.attribute()?);
        }
        let attrs = self.module.context.intern_attrs(&list);
        self.attributes.by_text.insert(text, attrs);
        Ok(attrs)
    }

    #[inline]
    fn skip_attribute(&mut self) -> Parsed<()> {
        let takes_number = self.lexer.word() == b"align";
        self.lexer.advance();
        if self.lexer.eat(Kind::Equals) || takes_number || self.lexer.kind() == Kind::OpenParen {
            self.skip_group()?;
        }
        Ok(())
    }

    fn attribute(&mut self) -> Parsed<Attribute> {
        match (self.lexer.kind(), self.lexer.token.number()) {
            (Kind::AttributeGroup, Some(group)) => {
                self.note_attribute_group(group);
                self.lexer.advance();
                Ok(Attribute::Group(group))
            }
            (Kind::String, _) => {
                let key = self.take_symbol();
                let value = if self.lexer.eat(Kind::Equals) { Some(self.string()?) } else { None };
                Ok(Attribute::String { key, value })
            }
            (Kind::Word, _) => self.keyword_attribute(),
            _ => self.expected("an attribute"),
        }
    }

    fn keyword_attribute(&mut self) -> Parsed<Attribute> {
        let word = self.lexer.text();
        self.lexer.advance();
        let takes_type = matches!(
            word,
            b"byval" | b"byref" | b"sret" | b"inalloca" | b"preallocated" | b"elementtype"
        );
        let arguments = if takes_type && self.lexer.eat(Kind::OpenParen) {
            let ty = self.ty()?;
            self.expect(Kind::CloseParen, "`)`")?;
            Some(self.module.type_text(ty))
        } else if self.lexer.kind() == Kind::OpenParen {
            let start = self.offset();
            self.skip_group()?;
            let text = self.lexer.text_since(start);
            Some(on_one_line(&text[1..text.len() - 1]).trim_ascii().to_vec())
        } else if self.lexer.eat(Kind::Equals) || word == b"align" {
            let text = self.lexer.text();
            if self.vocabulary.is_attribute(word) {
                self.number::<u64>()?;
            } else {
                self.skip_group()?;
            }
            Some(text.to_vec())
        } else {
            None
        };
        self.needs_version(attribute_version(word, arguments.as_deref().unwrap_or_default()));
        let context = &mut self.module.context;
        let arguments = arguments.map(|text| context.intern_symbol(&text));
        Ok(Attribute::Keyword { name: context.intern_symbol(word), arguments })
    }

    /// The attributes of `first` followed by those of `second`.
    pub(super) fn join_attributes(&mut self, first: Attrs, second: Attrs) -> Attrs {
        if first == Attrs::NONE {
            return second;
        }
        let lists = &self.module.attribute_lists.values;
        let joined = [&*lists[first.index()], &*lists[second.index()]].concat();
        self.module.context.intern_attrs(&joined)
    }

    pub(super) fn note_attribute_group(&mut self, group: u32) {
        let next = &mut self.module.source.next_attribute_group;
        *next = (*next).max(group + 1);
    }

    /// Reads `attributes #0 = { ... }`. As in LLVM, a second definition adds to the first.
    pub(super) fn attribute_group(&mut self) -> Parsed<()> {
        self.lexer.advance();
        let group = self.lexer.token.number().unwrap_or(0);
        self.expect(Kind::AttributeGroup, "a group such as `#0`")?;
        self.note_attribute_group(group);
        self.expect(Kind::Equals, "`=`")?;
        self.expect(Kind::OpenBrace, "`{`")?;
        while !self.lexer.eat(Kind::CloseBrace) {
            if self.lexer.kind() == Kind::AttributeGroup || self.at_entity() {
                return self.expected("an attribute or `}`");
            }
            if self.lexer.kind() == Kind::Word && !self.vocabulary.is_attribute(self.lexer.text()) {
                let word = self.token_span();
                self.attributes.unfamiliar.entry(group).or_insert(word);
            }
            let attribute = self.attribute()?;
            self.attributes.groups.entry(group).or_default().push(attribute);
        }
        Ok(())
    }

    /// Gives each list that names a group the meaning of the group's members.
    pub(super) fn resolve_attribute_groups(&mut self) {
        let context = &mut self.module.context;
        for (index, list) in context.attribute_lists.values.iter().enumerate() {
            if !list.iter().any(|attribute| matches!(attribute, Attribute::Group(_))) {
                continue;
            }
            let members = list.iter().flat_map(|attribute| match attribute {
                Attribute::Group(group) => self.attributes.groups.get(group).map_or(&[][..], |g| g),
                _ => std::slice::from_ref(attribute),
            });
            context.attribute_sets[index] = AttrSet::new(context, members.copied().collect());
        }
    }

    pub(super) fn has_unfamiliar_groups(&self) -> bool {
        !self.attributes.unfamiliar.is_empty()
    }

    /// An unknown keyword that `attrs` has through a group.
    pub(super) fn unfamiliar_attribute(&self, attrs: Attrs) -> Option<Span> {
        if !self.module.attrs(attrs).has(AttrFlags::UNFAMILIAR) {
            return None;
        }
        self.module.attribute_lists.values[attrs.index()].iter().find_map(|member| match member {
            Attribute::Group(group) => self.attributes.unfamiliar.get(group).copied(),
            _ => None,
        })
    }

    /// Reads a calling convention, if one is next. C's is `None`.
    #[inline]
    pub(super) fn convention(&mut self) -> Parsed<Option<Symbol>> {
        let word = self.lexer.word();
        if !self.vocabulary.is_convention(word) {
            return Ok(None);
        }
        self.lexer.advance();
        let spelled;
        let text = if word == b"cc" {
            spelled = format!("cc{}", self.number::<u32>()?);
            spelled.as_bytes()
        } else if word == b"riscv_vls_cc" && self.lexer.eat(Kind::OpenParen) {
            spelled = format!("riscv_vls_cc({})", self.number::<u32>()?);
            self.expect(Kind::CloseParen, "`)`")?;
            spelled.as_bytes()
        } else {
            word
        };
        Ok((!matches!(text, b"ccc" | b"cc0")).then(|| self.module.context.intern_symbol(text)))
    }
}
