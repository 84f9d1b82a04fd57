//! The control-flow graph.

use smallvec::{SmallVec, smallvec};

use super::{Lists, NONE};
use crate::{Block, Body};

/// The predecessors and the order of the blocks that the entry reaches.
#[derive(Clone, Debug)]
pub struct Cfg {
    predecessors: Lists<Block>,
    reverse_postorder: Vec<Block>,
    order: Vec<u32>,
    /// The depth-first preorder, with the position in it of each block's parent.
    pub(super) search_tree: Vec<(Block, u32)>,
    has_cycle: bool,
}

impl Cfg {
    /// Builds the graph of `body`.
    pub fn new(body: &Body) -> Self {
        let count = body.block_count();
        let mut order = vec![NONE; count];
        let mut postorder = Vec::with_capacity(count);
        let mut search_tree = Vec::with_capacity(count);
        search_tree.push((Block::ENTRY, 0));
        order[0] = 0;
        // Taking the last successor first makes the reverse postorder resemble the text.
        let mut stack: SmallVec<[_; 32]> = smallvec![(0, body.successors(Block::ENTRY).iter())];
        while let Some((position, successors)) = stack.last_mut() {
            match successors.rfind(|next| order[next.index()] == NONE) {
                Some(&next) => {
                    order[next.index()] = 0;
                    search_tree.push((next, *position));
                    stack.push((search_tree.len() as u32 - 1, body.successors(next).iter()));
                }
                None => {
                    postorder.push(search_tree[*position as usize].0);
                    stack.pop();
                }
            }
        }
        postorder.reverse();
        for (position, block) in postorder.iter().enumerate() {
            order[block.index()] = position as u32;
        }

        let mut edges = Vec::with_capacity(count * 2);
        let mut has_cycle = false;
        for block in body.blocks().filter(|block| order[block.index()] != NONE) {
            for next in body.successors(block) {
                has_cycle |= order[next.index()] <= order[block.index()];
                edges.push((next.0, block));
            }
        }
        let predecessors = Lists::new(count, &edges);
        Self { predecessors, reverse_postorder: postorder, order, search_tree, has_cycle }
    }

    /// The reachable blocks that branch to `block`, one for each edge, in the order of the text.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.get(block.index())
    }

    /// The reachable blocks, each before its successors except round a cycle.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// The position of a reachable block in the reverse postorder.
    #[inline]
    pub fn order(&self, block: Block) -> Option<u32> {
        Some(self.order[block.index()]).filter(|&position| position != NONE)
    }

    /// Whether a path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.order(block).is_some()
    }

    /// Whether the reachable blocks have a cycle.
    pub fn has_cycle(&self) -> bool {
        self.has_cycle
    }
}
