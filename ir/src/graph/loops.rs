//! Natural loops.
//!
//! Loops are found from the inside out. A finished loop collapses into its header by union-find, so
//! each edge is followed once however deep the nesting.

use super::NONE;
use crate::{Block, Body, Cfg, Dominators};

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    is_header: bool,
    /// The header of the innermost loop round the block, other than its own.
    enclosing: Option<Block>,
    depth: u32,
    /// The position in a preorder of the loop forest, whose leaves are the other blocks.
    first: u32,
    /// How many blocks its loop has; 0 for other blocks.
    size: u32,
}

/// The natural loops of a function, each named by its header.
///
/// A cycle with several entries is not a loop; see [`Loops::is_reducible`].
#[derive(Clone, Debug)]
pub struct Loops {
    nodes: Vec<Node>,
    headers: Vec<Block>,
    is_reducible: bool,
}

impl Loops {
    /// Finds the loops of `body`.
    pub fn new(body: &Body, cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut nodes = vec![Node { first: NONE, ..Node::default() }; body.block_count()];
        let mut loops = Self { nodes: Vec::new(), headers: Vec::new(), is_reducible: true };
        let order = if cfg.has_cycle() { cfg.reverse_postorder() } else { &[] };
        let mut collapsed_into: Vec<Block> = body.blocks().collect();
        let mut pending = Vec::new();
        for &header in order.iter().rev() {
            for &latch in cfg.predecessors(header) {
                if dominators.dominates(header, latch) {
                    pending.push(latch);
                } else if cfg.order(latch) > cfg.order(header) {
                    loops.is_reducible = false;
                }
            }
            if pending.is_empty() {
                continue;
            }
            let mut size = 1;
            while let Some(block) = pending.pop() {
                let member = representative(&mut collapsed_into, block);
                if member != header {
                    collapsed_into[member.index()] = header;
                    nodes[member.index()].enclosing = Some(header);
                    size += nodes[member.index()].size.max(1);
                    pending.extend(cfg.predecessors(member));
                }
            }
            nodes[header.index()].is_header = true;
            nodes[header.index()].size = size;
            loops.headers.push(header);
        }
        loops.headers.reverse();

        let mut next_inside = vec![0; nodes.len()];
        let mut next_outside = 0;
        for block in order {
            let Node { is_header, enclosing, size, .. } = nodes[block.index()];
            let next = enclosing.map_or(&mut next_outside, |outer| &mut next_inside[outer.index()]);
            let first = *next;
            *next += size.max(1);
            next_inside[block.index()] = first + 1;
            let outer_depth = enclosing.map_or(0, |outer| nodes[outer.index()].depth);
            nodes[block.index()].first = first;
            nodes[block.index()].depth = outer_depth + u32::from(is_header);
        }
        Self { nodes, ..loops }
    }

    /// The header of the innermost loop that contains `block`. A header is in its own loop.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Block> {
        let node = &self.nodes[block.index()];
        if node.is_header { Some(block) } else { node.enclosing }
    }

    /// The header of the loop directly round that of `header`.
    #[inline]
    pub fn parent(&self, header: Block) -> Option<Block> {
        self.nodes[header.index()].enclosing
    }

    /// Whether `block` is in the loop of `header`, at any depth. This takes constant time.
    #[inline]
    pub fn contains(&self, header: Block, block: Block) -> bool {
        let outer = &self.nodes[header.index()];
        self.nodes[block.index()].first.wrapping_sub(outer.first) < outer.size
    }

    /// How many loops contain `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block.index()].depth
    }

    /// Every header in reverse postorder, so outer loops come before those in them.
    pub fn headers(&self) -> &[Block] {
        &self.headers
    }

    /// Whether every cycle passes through a block that dominates all of it.
    pub fn is_reducible(&self) -> bool {
        self.is_reducible
    }
}

/// The header of the outermost finished loop round `block`, or else the block.
fn representative(collapsed_into: &mut [Block], mut block: Block) -> Block {
    while collapsed_into[block.index()] != block {
        let above = collapsed_into[collapsed_into[block.index()].index()];
        collapsed_into[block.index()] = above;
        block = above;
    }
    block
}
