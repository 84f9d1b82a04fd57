//! Numbers the unnamed values of a function.

use crate::{Block, Body, Edited, Function, Inst, Name, Type};

/// The names that a function's values are printed with.
///
/// A body that was edited is numbered afresh, since LLVM rejects gaps before version 18. Any other
/// keeps the numbers of the source, and then these tables are empty.
#[derive(Default)]
pub(super) struct Numbering {
    arguments: Vec<Name>,
    blocks: Vec<Name>,
    insts: Vec<Name>,
}

impl Numbering {
    pub(super) fn assign(&mut self, function: &Function) {
        self.arguments.clear();
        self.blocks.clear();
        self.insts.clear();
        let (Some(body), Edited::Everything) = (function.body(), function.edited) else {
            return;
        };
        let mut next = 0;
        let mut take = |name: Option<Name>, ty: Type| match name {
            Some(name @ Name::Text(_)) => name,
            _ => {
                let number = next;
                next += u32::from(ty != Type::VOID);
                Name::Number(number)
            }
        };
        self.arguments
            .extend(function.parameters.iter().map(|parameter| take(parameter.name, parameter.ty)));
        for block in &body.blocks {
            self.blocks.push(take(block.name, Type::LABEL));
            self.insts.extend(
                body.insts[block.insts.range()].iter().map(|inst| take(inst.name, inst.ty)),
            );
        }
    }

    #[inline]
    fn name(fresh: Option<&Name>, written: impl FnOnce() -> Option<Name>) -> Name {
        fresh.copied().or_else(written).unwrap_or(Name::Number(0))
    }

    #[inline]
    pub(super) fn argument(&self, function: &Function, index: usize) -> Name {
        Self::name(self.arguments.get(index), || function.parameters[index].name)
    }

    #[inline]
    pub(super) fn block(&self, body: &Body, block: Block) -> Name {
        Self::name(self.blocks.get(block.index()), || body.block_name(block))
    }

    #[inline]
    pub(super) fn inst(&self, body: &Body, inst: Inst) -> Name {
        Self::name(self.insts.get(inst.index()), || body.inst(inst).name)
    }
}
