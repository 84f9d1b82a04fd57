//! Finds the names in copied text that edits elsewhere made stale.
//!
//! That happens in two ways: debug information names a deleted global, or a
//! `blockaddress` names a block by a number that changed.

use std::ops::Range;

use hashbrown::HashMap;

use super::numbering::Numbering;
use crate::{Edited, Global, Module, Name};

pub(super) struct StaleNames {
    /// The offsets in the source at which a deleted global is named, in order.
    deleted_mentions: Vec<u32>,
    /// The new number of each address-taken block whose number changes.
    pub(super) blocks: HashMap<(Global, Name), u32>,
}

impl StaleNames {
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
    pub(super) fn may_be_in(&self, range: Range<usize>, text: &[u8]) -> bool {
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
