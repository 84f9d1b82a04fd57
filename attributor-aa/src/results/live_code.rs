//! Lets the helpers of [`attributor_core::dataflow`] skip what value analysis has found dead.

use attributor_core::dataflow::LiveCode;
use attributor_ir::{Block, Body, Func, Inst};

use super::FunctionFacts;

impl LiveCode for FunctionFacts<'_> {
    fn func(&self) -> Func {
        FunctionFacts::func(self)
    }

    fn body(&self) -> &Body {
        FunctionFacts::body(self)
    }

    #[inline]
    fn is_block_live(&self, block: Block) -> bool {
        FunctionFacts::is_block_live(self, block)
    }

    #[inline]
    fn is_live(&self, inst: Inst) -> bool {
        FunctionFacts::is_live(self, inst)
    }

    #[inline]
    fn is_edge_live(&self, block: Block, successor: usize) -> bool {
        FunctionFacts::is_edge_live(self, block, successor)
    }

    fn live_sources(&self, block: Block) -> impl Iterator<Item = Block> {
        self.live_predecessors(block).map(|(source, _)| source)
    }
}
