//! Keeps copied text in step with edits elsewhere.
//!
//! Copied text goes stale in two ways: debug information names a deleted global, or a
//! `blockaddress` names a block by a number that changed.

use std::ops::Range;

use hashbrown::HashMap;

use super::function::Numbering;
use super::printer::Printer;
use crate::read::lexer::{Kind, Lexer};
use crate::{Edited, Global, Module, Name};

pub(super) struct Patches {
    /// The offsets in the source at which a deleted global is named, in order.
    deleted_mentions: Vec<u32>,
    /// The new number of each address-taken block whose number changes.
    blocks: HashMap<(Global, Name), u32>,
}

impl Patches {
    pub(super) fn new(module: &Module) -> Self {
        let mentions = module.source.debug_mentions.iter();
        let mut deleted_mentions: Vec<_> = mentions
            .filter(|(_, global)| module.global(*global).deleted)
            .map(|(offset, _)| *offset)
            .collect();
        deleted_mentions.sort_unstable();
        Self { deleted_mentions, blocks: renumbered_blocks(module) }
    }

    /// Whether `text`, which is this part of the source, may be stale.
    pub(super) fn apply_to(&self, range: Range<usize>, text: &[u8]) -> bool {
        let next = self.deleted_mentions.partition_point(|&offset| (offset as usize) < range.start);
        (!self.blocks.is_empty() && memchr::memmem::find(text, b"blockaddress").is_some())
            || self.deleted_mentions.get(next).is_some_and(|&offset| (offset as usize) < range.end)
    }

    pub(super) fn block_name(&self, function: Global, name: Name) -> Name {
        self.blocks.get(&(function, name)).map_or(name, |&number| Name::Number(number))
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
                && self.module.global(global).deleted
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
        Some((block.token.start, Name::Number(*self.plan?.patches.blocks.get(&key)?)))
    }
}
