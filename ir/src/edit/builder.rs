//! Describes new instructions to a patch.

use super::patch::{Place, Recipe};
use crate::{
    BinaryOp, Block, CastOp, Func, Inst, InstFlags, IntPredicate, Opcode, Operand, Patch, Type,
};

/// Adds instructions at one place; see [`Patch::before`] and [`Patch::in_block`].
///
/// Those without an effect vanish unless they are used. Only a new block other than the tail of a
/// split takes a terminator, and only one, whose targets are new blocks other than heads. Any other
/// terminator makes the editor refuse the whole patch, and so do operands of the wrong type and an
/// alignment that is no power of two.
#[derive(Debug)]
pub struct Builder<'a> {
    patch: &'a mut Patch,
    place: Place,
}

impl Patch {
    /// Adds instructions before `inst`, after those already added there.
    ///
    /// They move down past phis and pads, and up past a `musttail` call. A block with a
    /// `catchswitch` has no room for any, and the whole patch is then refused.
    pub fn before(&mut self, inst: Inst) -> Builder<'_> {
        Builder::new(self, Place::Before(inst))
    }

    /// Adds instructions to a new block, after those already added to it. In the tail of a split
    /// they come before the old code. They get the debug location of the place of the split.
    ///
    /// # Panics
    ///
    /// If `block` is not a new block of this patch.
    pub fn in_block(&mut self, block: Block) -> Builder<'_> {
        self.added_block(block);
        Builder::new(self, Place::In(block))
    }

    /// Adds an `alloca` of type `ty` to the entry block.
    pub fn stack_slot(&mut self, ty: Type) -> Operand {
        self.at_entry().alloca(ty, None, None)
    }

    /// Adds instructions at the start of the function, after those already added there.
    pub fn at_entry(&mut self) -> Builder<'_> {
        self.before(Inst(0))
    }
}

impl<'a> Builder<'a> {
    fn new(patch: &'a mut Patch, place: Place) -> Self {
        Self { patch, place }
    }

    /// Adds a computation without flags whose operands imply its type, such as an `fadd`, a
    /// `freeze` or an `extractvalue`.
    pub fn compute(&mut self, opcode: Opcode, operands: &[Operand]) -> Operand {
        self.computation(opcode, InstFlags::empty(), Type::VOID, operands)
    }

    /// Adds an integer operation without flags.
    pub fn binary(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        self.compute(Opcode::Binary(op), &[left, right])
    }

    /// Adds a comparison of integers or pointers.
    pub fn icmp(&mut self, predicate: IntPredicate, left: Operand, right: Operand) -> Operand {
        self.compute(Opcode::ICmp(predicate), &[left, right])
    }

    /// Adds a `select`.
    pub fn select(&mut self, condition: Operand, if_true: Operand, if_false: Operand) -> Operand {
        self.compute(Opcode::Select, &[condition, if_true, if_false])
    }

    /// Adds a conversion to `ty`.
    pub fn cast(&mut self, op: CastOp, value: Operand, ty: Type) -> Operand {
        self.computation(Opcode::Cast(op), InstFlags::empty(), ty, &[value])
    }

    /// `pointer` as a pointer to `pointee`. It adds an instruction only among typed pointers.
    pub fn pointer_cast(&mut self, pointer: Operand, pointee: Type) -> Operand {
        self.add(Recipe::PointerCast(pointee), &[pointer])
    }

    /// Adds a `getelementptr` that indexes `ty`.
    pub fn gep(&mut self, ty: Type, base: Operand, indices: &[Operand]) -> Operand {
        self.computation(
            Opcode::GetElementPtr,
            InstFlags::empty(),
            ty,
            &[&[base], indices].concat(),
        )
    }

    /// Adds a `getelementptr inbounds` that indexes `ty`.
    pub fn inbounds_gep(&mut self, ty: Type, base: Operand, indices: &[Operand]) -> Operand {
        self.computation(
            Opcode::GetElementPtr,
            InstFlags::INBOUNDS,
            ty,
            &[&[base], indices].concat(),
        )
    }

    /// Adds an `alloca` of `count` values of `ty`, or of one, aligned to `align` bytes or as the
    /// target prefers. For a place in the frame, use [`Patch::at_entry`] and a constant count.
    pub fn alloca(&mut self, ty: Type, count: Option<Operand>, align: Option<u64>) -> Operand {
        self.add(Recipe::Alloca { ty, align }, count.as_slice())
    }

    /// Adds a load, which assumes the ABI alignment of `ty`.
    pub fn load(&mut self, ty: Type, pointer: Operand) -> Operand {
        self.add(Recipe::Load { ty, align: None }, &[pointer])
    }

    /// Adds a load that assumes an alignment of `align` bytes.
    pub fn aligned_load(&mut self, ty: Type, pointer: Operand, align: u64) -> Operand {
        self.add(Recipe::Load { ty, align: Some(align) }, &[pointer])
    }

    /// Adds a store, which assumes the ABI alignment of the value's type.
    pub fn store(&mut self, value: Operand, pointer: Operand) -> Operand {
        self.add(Recipe::Store { align: None }, &[value, pointer])
    }

    /// Adds a store that assumes an alignment of `align` bytes.
    pub fn aligned_store(&mut self, value: Operand, pointer: Operand, align: u64) -> Operand {
        self.add(Recipe::Store { align: Some(align) }, &[value, pointer])
    }

    /// Adds a fence that keeps LLVM from moving accesses across it, and makes no machine code.
    pub fn compiler_fence(&mut self) {
        self.add(Recipe::CompilerFence, &[]);
    }

    /// Adds a copy of a computation or a memory access, with other operands of the same types.
    ///
    /// It keeps the flags, the alignment and the debug location, and no other metadata. The whole
    /// patch is refused for any other instruction, or if a constant that selects a member changes.
    pub fn copy(&mut self, of: Inst, operands: &[Operand]) -> Operand {
        self.add(Recipe::Copy(of), operands)
    }

    /// Adds a plain `call` like the call or invoke `of`, with as many other arguments.
    ///
    /// It keeps the callee, the function attributes, the ABI attributes and the debug location.
    /// What else `of` says may hold only where it stands.
    pub fn copy_call(&mut self, of: Inst, arguments: &[Operand]) -> Operand {
        self.add(Recipe::CopyCall(of), arguments)
    }

    /// Adds a `call` without attributes, which stays even if its result is unused.
    ///
    /// The whole patch is refused if the arguments do not fit `callee`, or the place is in a
    /// funclet.
    pub fn call(&mut self, callee: Func, arguments: &[Operand]) -> Operand {
        let call = self.add(Recipe::Call(callee), arguments);
        self.patch.keep(call);
        call
    }

    /// Adds a call like [`Builder::call`], through any pointer, with the function type `signature`
    /// and C's convention.
    pub fn call_pointer(
        &mut self,
        signature: Type,
        callee: Operand,
        arguments: &[Operand],
    ) -> Operand {
        let callee = self.pointer_cast(callee, signature);
        let call = self.add(Recipe::IndirectCall(signature), &[arguments, &[callee]].concat());
        self.patch.keep(call);
        call
    }

    /// Ends a new block with the call or invoke `of`, made through the pointer `callee`, and goes
    /// on to the tail of the split. The arguments, the attributes and the unwind edge are those of
    /// `of`.
    ///
    /// The whole patch is refused unless the split is in the block of `of`, or if that is
    /// `musttail`.
    pub fn repeat_call(mut self, of: Inst, callee: Operand) -> Operand {
        let call = self.add(Recipe::RepeatCall(of), &[callee]);
        self.patch.keep(call);
        call
    }

    /// Ends the block with a jump.
    pub fn jump(self, target: Block) {
        self.terminate(Opcode::Br, None, &[target], None);
    }

    /// Ends the block with a branch on an `i1`. `weights` says how often each target is taken.
    pub fn branch(
        self,
        condition: Operand,
        if_true: Block,
        if_false: Block,
        weights: Option<[u32; 2]>,
    ) {
        self.terminate(Opcode::Br, Some(condition), &[if_true, if_false], weights);
    }

    /// Ends the block with a `ret`.
    pub fn ret(self, result: Option<Operand>) {
        self.terminate(Opcode::Ret, result, &[], None);
    }

    /// Ends the block with `unreachable`.
    pub fn unreachable(self) {
        self.terminate(Opcode::Unreachable, None, &[], None);
    }

    fn terminate(
        mut self,
        opcode: Opcode,
        operand: Option<Operand>,
        targets: &[Block],
        weights: Option<[u32; 2]>,
    ) {
        self.add(Recipe::Terminator { opcode, weights }, operand.as_slice());
        let index = self.patch.new_insts.len() - 1;
        self.patch.new_insts[index].targets = targets.to_vec();
    }

    fn computation(
        &mut self,
        opcode: Opcode,
        flags: InstFlags,
        written: Type,
        operands: &[Operand],
    ) -> Operand {
        self.add(Recipe::Computation { opcode, flags, written }, operands)
    }

    fn add(&mut self, recipe: Recipe, operands: &[Operand]) -> Operand {
        self.patch.add(self.place, recipe, operands)
    }
}
