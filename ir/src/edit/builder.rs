//! Describes new instructions to a patch.

use super::patch::{Place, Recipe};
use crate::{BinaryOp, Block, CastOp, Func, Inst, IntPredicate, Opcode, Operand, Patch, Type};

/// Adds instructions at one place; see [`Patch::before`] and [`Patch::in_block`].
///
/// Those without an effect vanish unless they are used. Only a new block other than the tail of a
/// split takes a terminator, and only one, whose targets are new blocks other than heads. Any other
/// terminator makes the editor refuse the whole patch.
#[derive(Debug)]
pub struct Builder<'a> {
    patch: &'a mut Patch,
    place: Place,
}

impl<'a> Builder<'a> {
    pub(super) fn new(patch: &'a mut Patch, place: Place) -> Self {
        Self { patch, place }
    }

    /// Adds an integer operation without flags.
    pub fn binary(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        self.plain(Opcode::Binary(op), None, &[left, right])
    }

    /// Adds a comparison of two scalars.
    pub fn icmp(&mut self, predicate: IntPredicate, left: Operand, right: Operand) -> Operand {
        self.plain(Opcode::ICmp(predicate), Some(Type::I1), &[left, right])
    }

    /// Adds a `select`.
    pub fn select(&mut self, condition: Operand, if_true: Operand, if_false: Operand) -> Operand {
        self.plain(Opcode::Select, None, &[condition, if_true, if_false])
    }

    /// Adds a conversion to `ty`.
    pub fn cast(&mut self, op: CastOp, value: Operand, ty: Type) -> Operand {
        self.plain(Opcode::Cast(op), Some(ty), &[value])
    }

    /// Adds a load, which assumes the ABI alignment of `ty`.
    pub fn load(&mut self, ty: Type, pointer: Operand) -> Operand {
        self.plain(Opcode::Load, Some(ty), &[pointer])
    }

    /// Adds a store, which assumes the ABI alignment of the value's type.
    pub fn store(&mut self, value: Operand, pointer: Operand) -> Operand {
        self.plain(Opcode::Store, Some(Type::VOID), &[value, pointer])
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
    /// The whole patch is refused if the arguments do not fit `callee`, or the place is in a funclet.
    pub fn call(&mut self, callee: Func, arguments: &[Operand]) -> Operand {
        let call = self.add(Recipe::Call(callee), arguments);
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

    fn plain(&mut self, opcode: Opcode, ty: Option<Type>, operands: &[Operand]) -> Operand {
        self.add(Recipe::Plain { opcode, ty }, operands)
    }

    fn add(&mut self, recipe: Recipe, operands: &[Operand]) -> Operand {
        self.patch.add(self.place, recipe, operands)
    }
}
