//! The dominator tree, by the Semi-NCA algorithm of Georgiadis and Tarjan.
//!
//! Each node also keeps a jump to a far ancestor (Myers's skew-binary scheme), so that a climb takes
//! logarithmic time. Plain Semi-NCA is quadratic on deep trees.

use super::{Lists, NONE};
use crate::{Block, Body, Cfg};

#[derive(Clone, Copy, Debug)]
struct Node {
    /// The entry is its own parent.
    parent: Block,
    jump: Block,
    depth: u32,
    /// The position in the preorder of the tree; `NONE` if the block is unreachable.
    first: u32,
    /// How many blocks it dominates.
    size: u32,
}

/// Which blocks lie on every path from the entry to which others.
///
/// An unreachable block is not in the tree: it dominates, and is dominated by, only itself.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: Vec<Node>,
    children: Lists<Block>,
    preorder: Vec<Block>,
}

impl Dominators {
    /// Builds the tree of `body`.
    pub fn new(body: &Body, cfg: &Cfg) -> Self {
        let (count, root) = (body.block_count(), Block::ENTRY);
        let lone = Node { parent: root, jump: root, depth: 0, first: NONE, size: 1 };
        // Most functions of a C++ module have one block.
        if count == 1 {
            let nodes = vec![Node { first: 0, ..lone }];
            return Self { nodes, children: Lists::new(0, &[]), preorder: vec![root] };
        }
        let mut number = vec![NONE; count];
        for (position, (block, _)) in cfg.search_tree.iter().enumerate() {
            number[block.index()] = position as u32;
        }
        let semidominators = semidominators(cfg, &number);

        let mut nodes = vec![lone; count];
        for (&(block, above), &semi) in cfg.search_tree.iter().zip(&semidominators).skip(1) {
            let above = cfg.search_tree[above as usize].0;
            let parent = climb(&nodes, above, |ancestor| number[ancestor.index()] <= semi);
            let near = nodes[parent.index()];
            let far = nodes[near.jump.index()];
            let equal_jumps = near.depth - far.depth == far.depth - nodes[far.jump.index()].depth;
            let jump = if equal_jumps { far.jump } else { parent };
            nodes[block.index()] =
                Node { parent, jump, depth: near.depth + 1, first: NONE, size: 1 };
        }

        let order = cfg.reverse_postorder();
        let edges: Vec<_> =
            order[1..].iter().map(|&block| (nodes[block.index()].parent.0, block)).collect();
        for &(parent, block) in edges.iter().rev() {
            nodes[parent as usize].size += nodes[block.index()].size;
        }
        let children = Lists::new(count, &edges);
        let mut preorder = vec![root; order.len()];
        nodes[0].first = 0;
        for block in order {
            let mut next = nodes[block.index()].first + 1;
            for &child in children.get(block.index()) {
                nodes[child.index()].first = next;
                preorder[next as usize] = child;
                next += nodes[child.index()].size;
            }
        }
        Self { nodes, children, preorder }
    }

    /// The nearest other block that dominates `block`; `None` for the entry and unreachable blocks.
    #[inline]
    pub fn immediate(&self, block: Block) -> Option<Block> {
        let node = &self.nodes[block.index()];
        (node.depth > 0).then_some(node.parent)
    }

    /// The blocks that `block` dominates immediately, in reverse postorder.
    #[inline]
    pub fn children(&self, block: Block) -> &[Block] {
        self.children.get(block.index())
    }

    /// The reachable blocks, each directly followed by those that it dominates.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// How many other blocks dominate `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block.index()].depth
    }

    /// Whether `above` is `below` or lies on every path to it. This takes constant time.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (outer, inner) = (&self.nodes[above.index()], &self.nodes[below.index()]);
        above == below
            || (inner.first != NONE
                && inner.first.wrapping_sub(outer.first) < outer.size
                && outer.first != NONE)
    }

    /// The nearest block that dominates both; the entry if there is none.
    pub fn common(&self, one: Block, other: Block) -> Block {
        climb(&self.nodes, one, |ancestor| {
            ancestor == Block::ENTRY || self.dominates(ancestor, other)
        })
    }
}

/// The nearest of `block` and its ancestors that is high enough. All above it must be so too.
fn climb(nodes: &[Node], mut block: Block, is_high_enough: impl Fn(Block) -> bool) -> Block {
    while !is_high_enough(block) {
        let node = &nodes[block.index()];
        block = if is_high_enough(node.jump) { node.parent } else { node.jump };
    }
    block
}

/// The semidominator of each reachable block. Blocks are named by their `number` in the search tree.
fn semidominators(cfg: &Cfg, number: &[u32]) -> Vec<u32> {
    let mut ancestor: Vec<u32> = cfg.search_tree.iter().map(|&(_, parent)| parent).collect();
    let mut semi = ancestor.clone();
    // The least semidominator on the path from a finished block up to, but without, its `ancestor`.
    let mut least = ancestor.clone();
    let mut path = Vec::new();
    for (current, &(block, _)) in cfg.search_tree.iter().enumerate().skip(1).rev() {
        for predecessor in cfg.predecessors(block) {
            let start = number[predecessor.index()] as usize;
            if start <= current {
                semi[current] = semi[current].min(start as u32);
                continue;
            }
            let mut top = start;
            while ancestor[top] as usize > current {
                path.push(top);
                top = ancestor[top] as usize;
            }
            while let Some(below) = path.pop() {
                least[below] = least[below].min(least[top]);
                ancestor[below] = ancestor[top];
                top = below;
            }
            semi[current] = semi[current].min(least[start]);
        }
        least[current] = semi[current];
    }
    semi
}
