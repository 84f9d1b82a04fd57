//! The new code before each instruction, to which several rewrites may add in turn.

use std::collections::BTreeMap;

use attributor_ir::{
    AttrFlags, Block, Builder, Call, Inst, Module, Opcode, Operand, Patch, Split, Type, Value,
};

/// The odds that a call can be skipped.
const SKIPS: [u32; 2] = [1000, 1];

pub(super) struct Preludes<'p> {
    pub(super) patch: &'p mut Patch,
    /// The cut before each instruction, and the block that has no terminator yet.
    open: BTreeMap<Inst, (Split, Block)>,
}

impl<'p> Preludes<'p> {
    pub(super) fn new(patch: &'p mut Patch) -> Self {
        Self { patch, open: BTreeMap::new() }
    }

    fn cut(&mut self, inst: Inst) -> (Split, Block) {
        *self.open.entry(inst).or_insert_with(|| {
            let split: Split = self.patch.split(inst);
            (split, split.head)
        })
    }

    /// Adds to the code before `inst`.
    pub(super) fn code(&mut self, inst: Inst) -> Builder<'_> {
        let (_, block) = self.cut(inst);
        self.patch.in_block(block)
    }

    /// Branches on `skips`, and returns the block for true. The code before `inst` goes on for false.
    pub(super) fn fork(&mut self, inst: Inst, skips: Operand) -> Block {
        let (split, block) = self.cut(inst);
        let [skipping, other]: [Block; 2] = [(); 2].map(|()| self.patch.new_block(split.head));
        self.patch.in_block(block).branch(skips, skipping, other, Some(SKIPS));
        self.open.insert(inst, (split, other));
        skipping
    }

    /// Lets the code before `inst` go on in the block from [`Self::fork`], on both ways.
    pub(super) fn rejoin(&mut self, inst: Inst, skipping: Block) {
        let (split, block) = self.cut(inst);
        self.patch.in_block(block).jump(skipping);
        self.open.insert(inst, (split, skipping));
    }

    /// Moves the call `inst` into the open block, so that the block `skipping` passes it by with
    /// `answer` for its result. Returns the result, and the block in which both ways meet.
    pub(super) fn bypass(
        &mut self,
        inst: Inst,
        call: &Call<'_>,
        skipping: Block,
        answer: Option<(Operand, Type)>,
    ) -> (Option<Operand>, Block) {
        let (split, block) = self.open.remove(&inst).expect("a fork has made the cut");
        self.patch.in_block(skipping).jump(split.tail);
        let asked: Operand = self.patch.in_block(block).repeat_call(inst, call.callee.into());
        let result: Option<Operand> = answer.map(|(answer, ty)| {
            let phi: Operand = self.patch.phi(split.tail, ty);
            self.patch.add_incoming(phi, skipping, answer);
            self.patch.add_incoming(phi, block, asked);
            self.patch.replace(Value::Inst(inst), phi);
            phi
        });
        self.patch.delete(inst);
        (result, split.tail)
    }

    /// The argument with this index of the call `inst`, as a value that a branch may depend on.
    pub(super) fn defined_argument(
        &mut self,
        module: &Module,
        inst: Inst,
        call: &Call<'_>,
        index: usize,
    ) -> Operand {
        let argument: Operand = call.arguments[index].into();
        match module.argument_flags(call, index).contains(AttrFlags::NO_UNDEF) {
            true => argument,
            false => self.code(inst).compute(Opcode::Freeze, &[argument]),
        }
    }

    pub(super) fn finish(self) {
        for (split, block) in self.open.into_values() {
            self.patch.in_block(block).jump(split.tail);
        }
    }
}
