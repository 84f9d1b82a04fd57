//! The text that a module was read from, and where its parts are.

use std::sync::OnceLock;

use hashbrown::{HashMap, HashSet};

use crate::{Func, Global, Inst, Module, Span, Symbol};

/// The input, with what the writer must know to copy it round an edit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    pub(crate) text: Vec<u8>,
    /// The globals and comdats, in order. The text between them is always copied.
    pub(crate) entities: Vec<Entity>,
    /// The `uselistorder` directives and summary entries, in order. Any edit may falsify them.
    pub(crate) fragile: Vec<Span>,
    /// Where debug information names a global, which does not keep the global alive.
    pub(crate) debug_mentions: Vec<(u32, Global)>,
    /// The number of functions read, implicit declarations included.
    pub(crate) function_count: usize,
    /// One more than the highest attribute group that is defined or referenced.
    pub(crate) next_attribute_group: u32,
    /// The unfamiliar word that made each opaque function so.
    pub(crate) opaque_words: HashMap<Func, Span>,
    /// The variables that an edit made internal, whose text has another linkage.
    pub(crate) internalized_variables: HashSet<Global>,
    /// The variables that edits added, each with its alignment.
    pub(crate) added_variables: Vec<Global>,
    /// Whether the text is an import's, which says less than the module that it stands for.
    pub(crate) is_imported: bool,
    line_ends: OnceLock<Vec<u32>>,
}

/// A top-level definition or declaration.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entity {
    pub(crate) kind: EntityKind,
    pub(crate) span: Span,
    /// The offset of the brace that opens a body; the end of the entity if there is none.
    pub(crate) body_start: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum EntityKind {
    Global(Global),
    Comdat(Symbol),
}

impl Source {
    fn line_of(&self, offset: u32) -> u32 {
        let ends = self
            .line_ends
            .get_or_init(|| memchr::memchr_iter(b'\n', &self.text).map(|end| end as u32).collect());
        ends.partition_point(|&end| end < offset) as u32 + 1
    }
}

impl Module {
    /// The line of the IR text, counted from 1, that holds `inst` or the instruction it stands for.
    pub fn source_line(&self, func: Func, inst: Inst) -> u32 {
        let offset = self.function(func).body().map_or(0, |body| body.inst(inst).offset);
        self.source.line_of(offset)
    }

    /// For an opaque function, the line and the spelling of the word that the reader did not know.
    pub fn opaque_reason(&self, func: Func) -> Option<(u32, String)> {
        let span = self.source.opaque_words.get(&func)?;
        let word = String::from_utf8_lossy(&self.source.text[span.range()]);
        Some((self.source.line_of(span.start), word.into_owned()))
    }
}
