//! Metadata, which stays text until someone asks for it.

pub(crate) mod text;

use std::collections::BTreeMap;

use hashbrown::HashMap;

use self::text::field;
use crate::lex::{Kind, Lexer, integer_type_width, integer_value, on_one_line};
use crate::{
    ConstKind, Func, Global, Inst, MetadataRef, Module, Name, NumberMap, Opcode, Span, Symbol,
    Value,
};

/// How many scopes are searched for a file. Scopes may form a cycle.
const MAX_SCOPE_DEPTH: usize = 1000;

/// Where the nodes of a module are.
#[derive(Clone, Debug, Default)]
pub(crate) struct Metadata {
    /// The text after `=` of each node in the source.
    pub(crate) nodes: NumberMap<Span>,
    pub(crate) named: HashMap<Symbol, Vec<MetadataRef>>,
    /// The id of the first of `added`, which is above all in the source.
    pub(crate) first_new_id: u32,
    pub(crate) added: Vec<Vec<u8>>,
    /// The new text of the nodes in the source that an edit changed.
    pub(crate) replaced: BTreeMap<u32, Vec<u8>>,
}

/// One member of a metadata tuple.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MetadataItem {
    /// Another node.
    Node(MetadataRef),
    /// An integer of at most 128 bits.
    Integer {
        /// The width of its type.
        width: u32,
        /// Its value, zero-extended.
        value: u128,
    },
    /// A string, with escapes decoded.
    String(Vec<u8>),
    /// The address of a global.
    Global(Global),
    /// `null`
    Null,
    /// Any other constant.
    Other,
}

/// A place in the program that the IR was compiled from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLocation {
    /// The name of the file, which may be relative to `directory`.
    pub file: String,
    /// The directory that the compiler ran in.
    pub directory: String,
    /// The line, or 0 if the code belongs to none.
    pub line: u32,
    /// The column, or 0 if it is unknown.
    pub column: u32,
}

impl Module {
    /// The members of `node`, if it is a tuple such as `!{i32 1, !"name"}`.
    pub fn metadata_tuple(&self, node: MetadataRef) -> Option<Vec<MetadataItem>> {
        self.tuple_of_at_most(node, usize::MAX)
    }

    /// The same, but `None` for a tuple of over 128 members. Each call reads the text again, so this is
    /// the one to use for a node that any number of instructions may share.
    pub fn short_metadata_tuple(&self, node: MetadataRef) -> Option<Vec<MetadataItem>> {
        self.tuple_of_at_most(node, 128)
    }

    fn tuple_of_at_most(&self, node: MetadataRef, limit: usize) -> Option<Vec<MetadataItem>> {
        let mut lexer = self.open_node(node)?;
        if !lexer.eat(Kind::Bang) || !lexer.eat(Kind::OpenBrace) {
            return None;
        }
        let mut items = Vec::new();
        while !lexer.eat(Kind::CloseBrace) {
            if items.len() == limit {
                return None;
            }
            let (first, mut last) = (lexer, lexer);
            while !matches!(lexer.kind(), Kind::Comma | Kind::CloseBrace) {
                last = lexer;
                if !lexer.skip_group() {
                    return None;
                }
            }
            items.push(self.item(first, last, lexer.text_since(first.token.start)));
            lexer.eat(Kind::Comma);
        }
        Some(items)
    }

    /// The member whose first and last tokens, or groups in brackets, are given.
    fn item(&self, first: Lexer<'_>, last: Lexer<'_>, text: &[u8]) -> MetadataItem {
        let item = match (first.kind(), last.kind()) {
            (Kind::MetadataNumber, _) => {
                first.token.number().map(MetadataRef::Numbered).map(MetadataItem::Node)
            }
            (Kind::Bang, Kind::String) => Some(MetadataItem::String(last.content().into_owned())),
            (Kind::Bang | Kind::MetadataName, _) => self
                .find_symbol(&on_one_line(text))
                .map(MetadataRef::Inline)
                .map(MetadataItem::Node),
            (_, Kind::Global) => self.global_at(last).map(MetadataItem::Global),
            _ if first.word() == b"null" => Some(MetadataItem::Null),
            _ => integer_item(first.word(), last.text()),
        };
        item.unwrap_or(MetadataItem::Other)
    }

    /// The name or number that `lexer` is on, if the module has it.
    pub(crate) fn name_at(&self, lexer: Lexer<'_>) -> Option<Name> {
        let text = || self.find_symbol(&lexer.content()).map(Name::Text);
        lexer.token.number().map(Name::Number).or_else(text)
    }

    /// The global whose name `lexer` is on.
    pub(crate) fn global_at(&self, lexer: Lexer<'_>) -> Option<Global> {
        self.global_names.get(&self.name_at(lexer)?).copied()
    }

    /// The nodes of `!name = !{...}`; none if there is no such list. `name` has no sigil.
    pub fn named_metadata(&self, name: &str) -> Vec<MetadataRef> {
        let nodes =
            self.find_symbol(name.as_bytes()).and_then(|name| self.metadata.named.get(&name));
        nodes.cloned().unwrap_or_default()
    }

    /// Whether the module has the flag `name`, such as `openmp`, with a value other than 0.
    pub fn has_flag(&self, name: &str) -> bool {
        let flags = self.named_metadata("llvm.module.flags");
        flags.into_iter().filter_map(|flag| self.metadata_tuple(flag)).any(|flag| match &flag[..] {
            [_, MetadataItem::String(key), value] if key == name.as_bytes() => {
                !matches!(value, MetadataItem::Integer { value: 0, .. })
            }
            _ => false,
        })
    }

    /// Where in the compiled program `inst` comes from, if it has debug information.
    pub fn debug_location(&self, func: Func, inst: Inst) -> Option<SourceLocation> {
        let body = self.function(func).body()?;
        let node = match (body.inst(inst).opcode, body.operands(inst).last()) {
            (Opcode::DebugRecord(_), Some(&Value::Const(last))) => match self.constant(last).kind {
                ConstKind::Metadata(node) => node,
                _ => return None,
            },
            _ => self.attachment(body.attachments(inst), "dbg")?,
        };
        let location = self.open_node(node)?;
        let scope_of = |&node: &_| self.node_field(node, "scope:");
        let scopes = std::iter::successors(scope_of(&location), scope_of);
        let file =
            scopes.take(MAX_SCOPE_DEPTH).find_map(|scope| self.node_field(scope, "file:"))?;
        let number = |name| field(location, name).and_then(|value| integer_value(value.text()));
        let string = |name| {
            let value = field(file, name).filter(|value| value.kind() == Kind::String)?;
            Some(String::from_utf8_lossy(&value.content()).into_owned())
        };
        Some(SourceLocation {
            file: string("filename:")?,
            directory: string("directory:").unwrap_or_default(),
            line: number("line:").unwrap_or(0) as u32,
            column: number("column:").unwrap_or(0) as u32,
        })
    }

    /// The number of the node that describes `func` to a debugger.
    pub(crate) fn subprogram(&self, func: Func) -> Option<u32> {
        match self.attachment(&self.symbol_of(func).attachments, "dbg")? {
            MetadataRef::Numbered(id) => Some(id),
            MetadataRef::Inline(_) => None,
        }
    }

    /// A lexer on the `!` that starts `node`.
    fn open_node(&self, node: MetadataRef) -> Option<Lexer<'_>> {
        let mut lexer = Lexer::new(self.node_text(node), 0);
        lexer.eat_word("distinct");
        (lexer.kind() != Kind::End).then_some(lexer)
    }

    /// The node that a field of `node` names or holds.
    fn node_field<'a>(&'a self, node: Lexer<'a>, label: &str) -> Option<Lexer<'a>> {
        let value = field(node, label)?;
        match value.kind() {
            Kind::MetadataNumber => self.open_node(MetadataRef::Numbered(value.token.number()?)),
            Kind::MetadataName => Some(value),
            _ => None,
        }
    }

    /// The text of `node`; empty if it is not defined.
    pub(crate) fn node_text(&self, node: MetadataRef) -> &[u8] {
        match node {
            MetadataRef::Numbered(id) => self.metadata_text(id).unwrap_or_default(),
            MetadataRef::Inline(text) => self.text(text),
        }
    }

    /// The node that the value of a field names or holds.
    pub(crate) fn node_spelled(&mut self, text: &[u8]) -> Option<MetadataRef> {
        let first = Lexer::new(text, 0);
        match first.kind() {
            Kind::MetadataNumber => first.token.number().map(MetadataRef::Numbered),
            _ if first.word() == b"null" => None,
            _ => Some(MetadataRef::Inline(self.context.intern_symbol(&on_one_line(text)))),
        }
    }

    /// Gives the node `!id` another text after its `=`.
    pub(crate) fn replace_metadata(&mut self, id: u32, text: Vec<u8>) {
        match id.checked_sub(self.metadata.first_new_id) {
            Some(index) => self.metadata.added[index as usize] = text,
            None => drop(self.metadata.replaced.insert(id, text)),
        }
    }

    /// The text of the node `!id` after its `=`.
    pub(crate) fn metadata_text(&self, id: u32) -> Option<&[u8]> {
        match id.checked_sub(self.metadata.first_new_id) {
            Some(index) => self.metadata.added.get(index as usize).map(Vec::as_slice),
            None if let Some(text) = self.metadata.replaced.get(&id) => Some(text),
            None => Some(&self.source.text[self.metadata.nodes.get(id).range()])
                .filter(|text| !text.is_empty()),
        }
    }

    /// The id that [`Module::add_metadata`] gives out next.
    pub(crate) fn next_metadata_id(&self) -> u32 {
        self.metadata.first_new_id + self.metadata.added.len() as u32
    }

    /// Adds a node with `text` after its `=`, and returns its id.
    pub(crate) fn add_metadata(&mut self, text: Vec<u8>) -> u32 {
        let id = self.next_metadata_id();
        self.metadata.added.push(text);
        id
    }
}

fn integer_item(ty: &[u8], value: &[u8]) -> Option<MetadataItem> {
    let width = integer_type_width(ty).filter(|width| (1..=128).contains(width))?;
    let value = match value {
        b"true" => 1,
        b"false" | b"zeroinitializer" => 0,
        _ => integer_value(value)?,
    };
    Some(MetadataItem::Integer { width, value: value & (u128::MAX >> (128 - width)) })
}
