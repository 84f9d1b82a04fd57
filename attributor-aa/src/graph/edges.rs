//! The control-flow edges of one function, numbered so that each can be marked executable.

use std::ops::Range;

use attributor_core::ControlFlow;
use attributor_ir::{Block, Body};
use cranelift_entity::SecondaryMap;

/// The edges of a function, numbered by source block and then by successor.
#[derive(Default)]
pub(crate) struct Edges {
    /// Where each block's edges start in `data`, and then where the last block's end. It is empty if
    /// the only block has none.
    first_out: Box<[u32]>,
    /// The same for `incoming`.
    first_in: Box<[u32]>,
    /// The edges into each block, from reachable blocks.
    incoming: Box<[u32]>,
    pub(crate) data: Box<[Edge]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub(crate) from: Block,
    pub(crate) to: Block,
    /// Its position among the edges into `to`, and so among the operands of a phi there.
    pub(crate) position: u32,
    /// Whether it leads backwards in reverse postorder. Every cycle has such an edge.
    pub(crate) retreats: bool,
}

impl Edges {
    pub(super) fn new(body: &Body, flow: &ControlFlow) -> Self {
        if body.block_count() == 1 && body.successors(Block::ENTRY).is_empty() {
            return Self::default();
        }
        let first_in = running_totals(body, |block| flow.cfg.predecessors(block).len());
        let first_out = running_totals(body, |block| body.successors(block).len());
        let mut incoming: Vec<u32> = vec![0; first_in[body.block_count()] as usize];
        let mut data: Vec<Edge> = Vec::with_capacity(first_out[body.block_count()] as usize);
        let mut filled: SecondaryMap<Block, u32> = SecondaryMap::new();
        filled.resize(body.block_count());
        for from in body.blocks() {
            for &to in body.successors(from) {
                let position = filled[to];
                if flow.cfg.is_reachable(from) {
                    incoming[(first_in[to.index()] + position) as usize] = data.len() as u32;
                    filled[to] += 1;
                }
                let retreats = flow.cfg.order(to) <= flow.cfg.order(from);
                data.push(Edge { from, to, position, retreats });
            }
        }
        Self { first_out, first_in, incoming: incoming.into(), data: data.into() }
    }

    #[inline]
    pub(crate) fn out_of(&self, block: Block) -> Range<usize> {
        part(&self.first_out, block)
    }

    #[inline]
    pub(crate) fn incoming(&self, block: Block) -> &[u32] {
        &self.incoming[part(&self.first_in, block)]
    }
}

#[inline]
fn part(starts: &[u32], block: Block) -> Range<usize> {
    match starts.get(block.index()..block.index() + 2) {
        Some(&[start, end]) => start as usize..end as usize,
        _ => 0..0,
    }
}

/// For each block, the sum of `count` over those before it; and then the sum over all.
fn running_totals(body: &Body, count: impl Fn(Block) -> usize) -> Box<[u32]> {
    let mut totals: Box<[u32]> = vec![0; body.block_count() + 1].into();
    for block in body.blocks() {
        totals[block.index() + 1] = totals[block.index()] + count(block) as u32;
    }
    totals
}
