//! Keeps copied text in step with edits elsewhere.
//!
//! Copied text goes stale in three ways: debug information names a deleted global, a
//! `blockaddress` names a block by a number that changed, or deleting `@0` leaves a gap in the
//! numbers, which LLVM rejects before version 19.

use std::ops::Range;

use hashbrown::HashMap;

use super::function::Numbering;
use super::printer::Printer;
use crate::read::lexer::{Kind, Lexer};
use crate::{Edited, EntityKind, Global, Module, Name};

#[derive(Default)]
pub(super) struct Patches {
    /// The offsets in the source at which a deleted global is named, in order.
    deleted_mentions: Vec<u32>,
    /// The new number of each address-taken block whose number changes.
    blocks: HashMap<(Global, Name), u32>,
    /// The new number of each unnamed global whose number changes.
    globals: HashMap<Global, u32>,
}

impl Patches {
    pub(super) fn new(module: &Module) -> Self {
        let mentions = module.source.debug_mentions.iter();
        let mut deleted_mentions: Vec<_> = mentions
            .filter(|(_, global)| module.global(*global).deleted)
            .map(|(offset, _)| *offset)
            .collect();
        deleted_mentions.sort_unstable();
        Self {
            deleted_mentions,
            blocks: renumbered_blocks(module),
            globals: renumbered_globals(module),
        }
    }

    fn renumbers(&self) -> bool {
        !self.blocks.is_empty() || !self.globals.is_empty()
    }

    /// Whether this part of the source may be stale.
    pub(super) fn apply_to(&self, range: Range<usize>) -> bool {
        let next = self.deleted_mentions.partition_point(|&offset| (offset as usize) < range.start);
        self.renumbers()
            || self.deleted_mentions.get(next).is_some_and(|&offset| (offset as usize) < range.end)
    }

    pub(super) fn block_name(&self, function: Global, name: Name) -> Name {
        self.blocks.get(&(function, name)).map_or(name, |&number| Name::Number(number))
    }

    #[inline]
    pub(super) fn global_name(&self, global: Global, name: Name) -> Name {
        match name {
            Name::Text(_) => name,
            Name::Number(number) => {
                Name::Number(self.globals.get(&global).copied().unwrap_or(number))
            }
        }
    }
}

fn renumbered_blocks(module: &Module) -> HashMap<(Global, Name), u32> {
    let mut blocks = HashMap::new();
    let mut numbering = Numbering::default();
    for (func, body) in module.bodies() {
        let function = module.function(func);
        if function.edited != Edited::Everything
            || !body.blocks.iter().any(|block| block.address_taken)
        {
            continue;
        }
        numbering.assign(function);
        for block in body.blocks().filter(|&block| body.is_address_taken(block)) {
            if let (Some(old), Name::Number(new)) =
                (body.block_name(block), numbering.block(body, block))
                && old != Name::Number(new)
            {
                blocks.insert((function.global, old), new);
            }
        }
    }
    blocks
}

fn renumbered_globals(module: &Module) -> HashMap<Global, u32> {
    let is_unnamed = |global: &crate::GlobalData| matches!(global.name, Name::Number(_));
    if module.dialect.version >= 19
        || !module.globals.iter().any(|global| global.deleted && is_unnamed(global))
    {
        return HashMap::new();
    }
    let unnamed = module.source.entities.iter().filter_map(|entity| match entity.kind {
        EntityKind::Global(global) => Some(global)
            .filter(|&global| is_unnamed(module.global(global)) && !module.global(global).deleted),
        EntityKind::Comdat(_) => None,
    });
    unnamed
        .zip(0..)
        .filter(|&(global, new)| module.global(global).name != Name::Number(new))
        .collect()
}

impl Printer<'_> {
    /// Prints text that starts and ends between tokens, with its stale names replaced.
    pub(super) fn patched(&mut self, text: &[u8]) {
        if memchr::memchr(b'@', text).is_none() {
            return self.put(text);
        }
        let (mut lexer, mut copied) = (Lexer::new(text, 0), 0);
        // Where the block of the `blockaddress` being passed is, and its new name.
        let mut block = None;
        while lexer.kind() != Kind::End {
            let before = &text[copied..lexer.token.start as usize];
            if lexer.word() == b"blockaddress" {
                block = self.renumbered_block(lexer);
            } else if let Some((_, name)) =
                block.take_if(|(offset, _)| *offset == lexer.token.start)
            {
                self.put(before);
                self.name("%", name);
                copied = lexer.token.end as usize;
            } else if lexer.kind() == Kind::Global
                && let Some(global) = self.module.global_at(lexer)
                && (self.module.global(global).deleted
                    || self.patches.globals.contains_key(&global))
            {
                self.put(before);
                self.global(global);
                copied = lexer.token.end as usize;
            }
            lexer.advance();
        }
        self.put(&text[copied..]);
    }

    fn renumbered_block(&self, lexer: Lexer<'_>) -> Option<(u32, Name)> {
        let (function, block) = lexer.block_address()?;
        let key = (self.module.global_at(function)?, self.module.name_at(block)?);
        Some((block.token.start, Name::Number(*self.patches.blocks.get(&key)?)))
    }
}
