//! Which code of a function may run.

use attributor_ir::{Block, Body, Cfg, Func, Inst};

use crate::Program;

/// The blocks, edges and instructions of one function that may run.
///
/// A live edge joins two live blocks, and the live instructions of a block are a prefix of it. An
/// edge is live only if its terminator is.
pub trait LiveCode {
    /// The function.
    fn func(&self) -> Func;

    /// Its body.
    fn body(&self) -> &Body;

    /// Whether `block` may be entered.
    fn is_block_live(&self, block: Block) -> bool;

    /// Whether `inst` may run.
    fn is_live(&self, inst: Inst) -> bool;

    /// Whether the edge from `block` to its successor with this index may be taken.
    fn is_edge_live(&self, block: Block, successor: usize) -> bool;

    /// The source of each live edge into `block`.
    fn live_sources(&self, block: Block) -> impl Iterator<Item = Block>;

    /// Each live edge out of `block`, as the index of the successor and the successor.
    fn live_targets(&self, block: Block) -> impl Iterator<Item = (usize, Block)> {
        let edges = self.body().successors(block).iter().copied().enumerate();
        edges.filter(move |&(index, _)| self.is_edge_live(block, index))
    }
}

/// All the code that some path from the entry reaches, whatever the values are.
#[derive(Clone, Copy)]
pub struct Reachable<'a> {
    func: Func,
    body: &'a Body,
    cfg: &'a Cfg,
}

impl<'a> Reachable<'a> {
    /// The reachable code of `func`, if it has a body.
    pub fn of(program: &Program<'a>, func: Func) -> Option<Self> {
        let (body, flow) = program.body(func)?;
        Some(Self { func, body, cfg: &flow.cfg })
    }
}

impl LiveCode for Reachable<'_> {
    fn func(&self) -> Func {
        self.func
    }

    fn body(&self) -> &Body {
        self.body
    }

    fn is_block_live(&self, block: Block) -> bool {
        self.cfg.is_reachable(block)
    }

    fn is_live(&self, inst: Inst) -> bool {
        self.is_block_live(self.body.inst(inst).block)
    }

    fn is_edge_live(&self, block: Block, _: usize) -> bool {
        self.is_block_live(block)
    }

    fn live_sources(&self, block: Block) -> impl Iterator<Item = Block> {
        self.cfg.predecessors(block).iter().copied()
    }
}
