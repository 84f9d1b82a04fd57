//! A body in which anything can be changed in place, for edits that span functions.
//!
//! It allocates for each instruction, so a [`Patch`](crate::Patch) does not use it. Instructions
//! keep their ids while it is open, and also afterwards if none was added or moved.

use crate::graph::NONE;
use crate::{
    Attachment, Attrs, Block, BlockData, Body, Bundle, CallData, Definition, Detail, Edited, Func,
    Inst, InstData, Module, Opcode, Span, Type, Value, WrappedValues,
};

/// An instruction that owns its lists. The spans in `data` mean nothing.
#[derive(Clone)]
pub(super) struct OpenInst {
    pub(super) data: InstData,
    pub(super) operands: Vec<Value>,
    pub(super) targets: Vec<Block>,
    pub(super) attachments: Vec<Attachment>,
    pub(super) call: Option<CallData>,
    pub(super) argument_attrs: Vec<Attrs>,
    pub(super) bundles: Vec<Bundle>,
}

impl OpenInst {
    pub(super) fn new(opcode: Opcode, ty: Type, operands: Vec<Value>, targets: Vec<Block>) -> Self {
        Self {
            data: InstData::new(opcode, ty),
            operands,
            targets,
            attachments: Vec::new(),
            call: None,
            argument_attrs: Vec::new(),
            bundles: Vec::new(),
        }
    }

    pub(super) fn of(body: &Body, inst: Inst) -> Self {
        let data = *body.inst(inst);
        let call = match data.detail {
            Detail::Call(index) => Some(body.calls[index as usize]),
            _ => None,
        };
        Self {
            data,
            operands: body.operands(inst).to_vec(),
            targets: body.targets(inst).to_vec(),
            attachments: body.attachments(inst).to_vec(),
            call,
            argument_attrs: body.call(inst).map_or(Vec::new(), |call| call.argument_attrs.to_vec()),
            bundles: body.call(inst).map_or(Vec::new(), |call| call.bundles.to_vec()),
        }
    }
}

pub(super) struct OpenBlock {
    data: BlockData,
    pub(super) insts: Vec<Inst>,
    /// The block that follows it in the text.
    next: Option<Block>,
}

pub(super) struct OpenBody {
    /// Those that no block lists are dropped in the end, and must have no uses.
    pub(super) insts: Vec<OpenInst>,
    pub(super) blocks: Vec<OpenBlock>,
    pub(super) wrapped: Vec<WrappedValues>,
}

impl std::ops::Index<Inst> for OpenBody {
    type Output = OpenInst;

    fn index(&self, inst: Inst) -> &OpenInst {
        &self.insts[inst.index()]
    }
}

impl std::ops::IndexMut<Inst> for OpenBody {
    fn index_mut(&mut self, inst: Inst) -> &mut OpenInst {
        &mut self.insts[inst.index()]
    }
}

impl OpenBody {
    pub(super) fn new(body: &Body) -> Self {
        let blocks = body.blocks().map(|block| OpenBlock {
            data: body.blocks[block.index()],
            insts: body.block_insts(block).collect(),
            next: (block.index() + 1 < body.block_count()).then_some(Block(block.0 + 1)),
        });
        Self {
            insts: body.insts().map(|inst| OpenInst::of(body, inst)).collect(),
            blocks: blocks.collect(),
            wrapped: body.wrapped.clone(),
        }
    }

    /// Changes every operand, in debug information too.
    pub(super) fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        let operands = self.insts.iter_mut().flat_map(|inst| &mut inst.operands);
        for value in operands.chain(self.wrapped.iter_mut().flat_map(|wrapped| &mut wrapped.values))
        {
            *value = map(*value);
        }
    }

    /// Adds an instruction that is in no block yet.
    pub(super) fn add(&mut self, inst: OpenInst) -> Inst {
        self.insts.push(inst);
        Inst(self.insts.len() as u32 - 1)
    }

    /// Puts `inst` at the end of `block`.
    pub(super) fn place(&mut self, block: Block, inst: Inst) {
        self[inst].data.block = block;
        self.blocks[block.index()].insts.push(inst);
    }

    /// Adds an instruction at the end of `block`.
    pub(super) fn append(&mut self, block: Block, inst: OpenInst) -> Inst {
        let inst = self.add(inst);
        self.place(block, inst);
        inst
    }

    /// Adds an empty block, which follows `previous` in the text.
    pub(super) fn add_block_after(&mut self, previous: Block) -> Block {
        let block = Block(self.blocks.len() as u32);
        let next = self.blocks[previous.index()].next.replace(block);
        let data = BlockData { name: None, insts: Span::default(), address_taken: false };
        self.blocks.push(OpenBlock { data, insts: Vec::new(), next });
        block
    }

    /// Moves `inst` and the rest of its block to a new one. The old block is left without a
    /// terminator.
    pub(super) fn split_before(&mut self, inst: Inst) -> Block {
        let head = self[inst].data.block;
        let tail = self.add_block_after(head);
        let insts = &self.blocks[head.index()].insts;
        let successors = &self[insts[insts.len() - 1]].targets;
        let phis: Vec<Inst> = successors.iter().flat_map(|&block| self.phis(block)).collect();
        for phi in phis {
            for source in self[phi].targets.iter_mut().filter(|source| **source == head) {
                *source = tail;
            }
        }
        let position = self.position(inst);
        for moved in self.blocks[head.index()].insts.split_off(position) {
            self.place(tail, moved);
        }
        tail
    }

    /// The instruction that follows `inst`, which is no terminator.
    pub(super) fn after(&self, inst: Inst) -> Inst {
        self.blocks[self[inst].data.block.index()].insts[self.position(inst) + 1]
    }

    /// The search starts at the end, so it costs no more than a split there.
    fn position(&self, inst: Inst) -> usize {
        let insts = &self.blocks[self[inst].data.block.index()].insts;
        insts.iter().rposition(|&other| other == inst).expect("a block lists its instructions")
    }

    pub(super) fn phis(&self, block: Block) -> Vec<Inst> {
        let insts = self.blocks[block.index()].insts.iter().copied();
        insts.take_while(|&inst| self[inst].data.opcode == Opcode::Phi).collect()
    }

    /// A body with an entry block that is still empty.
    pub(super) fn empty() -> Self {
        let data = BlockData { name: None, insts: Span::default(), address_taken: false };
        let blocks = vec![OpenBlock { data, insts: Vec::new(), next: None }];
        Self { insts: Vec::new(), blocks, wrapped: Vec::new() }
    }

    /// The blocks that stay, in the order of the text. Emptying a block removes it.
    fn text_order(&self) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(Block::ENTRY), |block| self.blocks[block.index()].next)
            .filter(|block| !self.blocks[block.index()].insts.is_empty())
    }

    /// The id that each instruction gets when the body is closed; `NONE` if it is dropped.
    pub(super) fn final_ids(&self) -> Vec<Inst> {
        let mut ids = vec![Inst(NONE); self.insts.len()];
        let insts = self.text_order().flat_map(|block| &self.blocks[block.index()].insts);
        for (id, inst) in (0..).zip(insts) {
            ids[inst.index()] = Inst(id);
        }
        ids
    }

    fn close(mut self) -> Body {
        let order: Vec<Block> = self.text_order().collect();
        let mut block_ids = vec![Block(NONE); self.blocks.len()];
        for (id, block) in (0..).zip(&order) {
            block_ids[block.index()] = Block(id);
        }
        let inst_ids = self.final_ids();
        self.map_values(|value| match value {
            Value::Inst(inst) => Value::Inst(inst_ids[inst.index()]),
            Value::Label(block) => Value::Label(block_ids[block.index()]),
            _ => value,
        });

        let mut body = Body { wrapped: std::mem::take(&mut self.wrapped), ..Body::default() };
        for block in order {
            let start = body.insts.len() as u32;
            for &inst in &self.blocks[block.index()].insts {
                let open = &self[inst];
                let mut data = InstData {
                    block: block_ids[block.index()],
                    operands: Span::push(&mut body.operands, open.operands.iter().copied()),
                    targets: Span::push(
                        &mut body.targets,
                        open.targets.iter().map(|target| block_ids[target.index()]),
                    ),
                    attachments: Span::push(
                        &mut body.attachments,
                        open.attachments.iter().copied(),
                    ),
                    ..open.data
                };
                if let Some(call) = open.call {
                    data.detail = Detail::Call(body.calls.len() as u32);
                    body.calls.push(CallData {
                        argument_attrs: Span::push(
                            &mut body.argument_attrs,
                            open.argument_attrs.iter().copied(),
                        ),
                        bundles: Span::push(&mut body.bundles, open.bundles.iter().copied()),
                        ..call
                    });
                }
                body.insts.push(data);
            }
            let insts = Span { start, end: body.insts.len() as u32 };
            body.blocks.push(BlockData { insts, ..self.blocks[block.index()].data });
        }
        body
    }
}

impl Module {
    /// The body of a function that is known to have one.
    pub(super) fn body_of(&self, func: Func) -> &Body {
        self.function(func).body().unwrap_or_else(|| panic!("{func} has no body"))
    }

    pub(super) fn set_body(&mut self, func: Func, body: OpenBody) {
        let function = &mut self.functions[func.index()];
        function.definition = Definition::Body(body.close());
        function.edited = Edited::Everything;
    }
}
