//! The graphs of one body, which it keeps once they have been asked for.

use std::sync::{Arc, LazyLock};

use crate::{BlockData, Body, Cfg, Dominators, InstData, Opcode, Span, Type};

/// The control flow of one function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ControlFlow {
    /// Its predecessors and block order.
    pub cfg: Cfg,
    /// Its dominator tree.
    pub dominators: Dominators,
}

/// Most functions of a C++ module have one block, and all of those have the same graphs.
static STRAIGHT_LINE: LazyLock<ControlFlow> = LazyLock::new(|| {
    let mut body = Body::default();
    let insts = Span::push(&mut body.insts, [InstData::new(Opcode::Unreachable, Type::VOID)]);
    body.blocks.push(BlockData { name: None, insts, address_taken: false });
    ControlFlow::new(&body)
});

impl ControlFlow {
    fn new(body: &Body) -> Self {
        let cfg = Cfg::new(body);
        Self { dominators: Dominators::new(body, &cfg), cfg }
    }
}

impl Body {
    /// Its control flow. That is worked out on first use, and outlasts each edit that changes no edge.
    #[inline]
    pub fn control_flow(&self) -> &ControlFlow {
        if self.blocks.len() == 1 && self.targets.is_empty() {
            return &STRAIGHT_LINE;
        }
        self.control_flow.get_or_init(|| Arc::new(ControlFlow::new(self)))
    }

    /// Whether `other` has the same blocks with the same successors.
    pub(crate) fn has_same_edges(&self, other: &Self) -> bool {
        self.block_count() == other.block_count()
            && self.blocks().all(|block| self.successors(block).iter().eq(other.successors(block)))
    }
}
