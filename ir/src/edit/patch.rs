//! Edits of one function body, as plain data.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::{BinaryOp, Block, CastOp, Func, Inst, IntPredicate, Opcode, Type, Value};

/// The result of an instruction that a [`Patch`] adds. It means nothing in another patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NewValue(pub(super) u32);

/// A value that an edit may use, whether or not the module has it yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A value that exists.
    Value(Value),
    /// A constant of a scalar integer type. Bits beyond its width are ignored.
    Int(Type, u128),
    /// The null pointer, or the zero of any other type.
    Null(Type),
    /// `poison`
    Poison(Type),
    /// The result of an instruction of the same patch.
    New(NewValue),
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Edit {
    Replace(Value, Operand),
    SetOperand(Inst, usize, Operand),
    Delete(Inst),
    Discard(Inst),
    BranchTo(Inst, Block),
    MakeUnreachable(Inst),
    NeverUnwinds(Inst),
    NeverReturns(Inst),
    Redirect(Inst, Func),
    WeakenResult(Inst),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Recipe {
    /// An instruction with this opcode, and this type unless its operands imply one.
    Plain {
        before: Inst,
        opcode: Opcode,
        ty: Option<Type>,
    },
    CopyCall {
        before: Inst,
        of: Inst,
    },
    Call {
        before: Inst,
        callee: Func,
    },
    Phi {
        block: Block,
        ty: Type,
    },
    StackSlot(Type),
}

#[derive(Clone, Debug)]
pub(super) struct NewInst {
    pub(super) recipe: Recipe,
    pub(super) operands: SmallVec<[Operand; 2]>,
    /// Where each operand of a phi comes from.
    pub(super) incoming: Vec<Block>,
    /// Whether it stays even if it is unused.
    pub(super) is_kept: bool,
}

/// Changes to the body of one function, which [`Module::apply`](crate::Module::apply) makes at once.
///
/// Ids mean what they do in the body before any of the changes. The author of a patch answers for
/// the program's behaviour, and for each new operand dominating its use. The editor answers for the
/// rest of the IR's rules, and skips an edit that would break one.
#[derive(Clone, Debug)]
pub struct Patch {
    func: Func,
    pub(super) edits: Vec<Edit>,
    pub(super) dead_cases: BTreeMap<Inst, Vec<usize>>,
    pub(super) new_insts: Vec<NewInst>,
    pub(super) removes_dead_code: bool,
}

impl Patch {
    /// A patch that does nothing to `func`.
    pub fn new(func: Func) -> Self {
        let (edits, dead_cases, new_insts) = Default::default();
        Self { func, edits, dead_cases, new_insts, removes_dead_code: false }
    }

    /// The function that it changes.
    pub fn func(&self) -> Func {
        self.func
    }

    /// Whether nothing has been asked of it.
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
            && self.dead_cases.is_empty()
            && self.new_insts.is_empty()
            && !self.removes_dead_code
    }

    /// Replaces every use of an instruction or argument, in debug information and new code too.
    ///
    /// If `with` is itself replaced, the uses follow. The last replacement of a value wins. Tokens,
    /// `swifterror` values and the result of a `musttail` call stay, and so does a value of another
    /// type than `with`.
    pub fn replace(&mut self, value: Value, with: Operand) {
        self.edits.push(Edit::Replace(value, with));
    }

    /// The values that it replaces, in the order asked, each with its replacement.
    pub fn replacements(&self) -> impl Iterator<Item = (Value, Operand)> {
        self.edits.iter().filter_map(|edit| match *edit {
            Edit::Replace(value, with) => Some((value, with)),
            _ => None,
        })
    }

    /// Replaces one operand with another of the same type.
    pub fn set_operand(&mut self, inst: Inst, index: usize, operand: Operand) {
        self.edits.push(Edit::SetOperand(inst, index, operand));
    }

    /// Deletes an instruction. Uses that are not replaced become poison.
    ///
    /// An `invoke` becomes a branch to its normal successor. Other terminators, pads, tokens and
    /// `musttail` calls stay.
    pub fn delete(&mut self, inst: Inst) {
        self.edits.push(Edit::Delete(inst));
    }

    /// Declares that a call or load has no effect, so that it goes if the edits leave it unused.
    ///
    /// Unwinding is an effect, so an `invoke` that stays becomes a `call`.
    pub fn discard(&mut self, inst: Inst) {
        self.edits.push(Edit::Discard(inst));
    }

    /// Turns a `br`, `switch` or `indirectbr` into a plain branch to one of its successors.
    pub fn branch_to(&mut self, terminator: Inst, target: Block) {
        self.edits.push(Edit::BranchTo(terminator, target));
    }

    /// Removes the targets of a `switch` that have these indices.
    ///
    /// Index 0 is the default, whose place the last live case then takes.
    pub fn remove_cases(&mut self, switch: Inst, dead: Vec<usize>) {
        if !dead.is_empty() {
            self.dead_cases.entry(switch).or_default().extend(dead);
        }
    }

    /// Replaces `inst` and the rest of its block with `unreachable`.
    ///
    /// Phis and pads stay, and so does the `ret` after a `musttail` call.
    pub fn make_unreachable(&mut self, inst: Inst) {
        self.edits.push(Edit::MakeUnreachable(inst));
    }

    /// Turns an `invoke` into a `call` and a branch.
    ///
    /// `nounwind` does not justify this under a personality that catches hardware faults.
    pub fn never_unwinds(&mut self, invoke: Inst) {
        self.edits.push(Edit::NeverUnwinds(invoke));
    }

    /// Makes the normal edge of an `invoke` lead to `unreachable`.
    pub fn never_returns(&mut self, invoke: Inst) {
        self.edits.push(Edit::NeverReturns(invoke));
    }

    /// Makes `call` call another function of the same type and convention.
    pub fn redirect(&mut self, call: Inst, callee: Func) {
        self.edits.push(Edit::Redirect(call, callee));
    }

    /// Drops what a call or load promises about its result, so that it can stand for another.
    pub fn weaken_result(&mut self, call: Inst) {
        self.edits.push(Edit::WeakenResult(call));
    }

    /// Cleans up after the other edits.
    ///
    /// This removes unreachable blocks, unused instructions without effects, allocas that are only
    /// written, and phis with one distinct input. A block is merged into its only predecessor if
    /// that has no other successor.
    pub fn remove_dead_code(&mut self) {
        self.removes_dead_code = true;
    }

    /// Adds instructions before `inst`, after those already added there.
    ///
    /// They move down past phis and pads, and up past a `musttail` call. A block with a
    /// `catchswitch` has no room for any, and the whole patch is then refused.
    pub fn before(&mut self, inst: Inst) -> Builder<'_> {
        Builder { patch: self, before: inst }
    }

    /// Adds a phi to `block`. It vanishes unless it is used.
    pub fn phi(&mut self, block: Block, ty: Type) -> Operand {
        self.add(Recipe::Phi { block, ty }, &[])
    }

    /// Sets what a new phi receives from a predecessor, on all its edges. The default is poison.
    ///
    /// # Panics
    ///
    /// If `phi` did not come from [`Patch::phi`] of this patch.
    pub fn add_incoming(&mut self, phi: Operand, from: Block, value: Operand) {
        let new = match phi {
            Operand::New(NewValue(index)) => self.new_insts.get_mut(index as usize),
            _ => None,
        };
        let phi = new.filter(|new| matches!(new.recipe, Recipe::Phi { .. }));
        let phi = phi.expect("only a phi of this patch takes incoming values");
        phi.operands.push(value);
        phi.incoming.push(from);
    }

    /// Adds an `alloca` of type `ty` to the entry block. The module must have opaque pointers, and
    /// its stack in address space 0.
    pub fn stack_slot(&mut self, ty: Type) -> Operand {
        self.add(Recipe::StackSlot(ty), &[])
    }

    /// Makes a new instruction stay even if nothing uses its result.
    pub fn keep(&mut self, new: Operand) {
        if let Operand::New(NewValue(index)) = new {
            self.new_insts[index as usize].is_kept = true;
        }
    }

    fn add(&mut self, recipe: Recipe, operands: &[Operand]) -> Operand {
        self.new_insts.push(NewInst {
            recipe,
            operands: operands.into(),
            incoming: Vec::new(),
            is_kept: false,
        });
        Operand::New(NewValue(self.new_insts.len() as u32 - 1))
    }
}

/// Adds instructions at one place; see [`Patch::before`]. Most vanish unless they are used.
#[derive(Debug)]
pub struct Builder<'a> {
    patch: &'a mut Patch,
    before: Inst,
}

impl Builder<'_> {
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

    /// Adds a plain `call` like the call or invoke `of`, with as many other arguments.
    ///
    /// It keeps the callee, the function attributes, the ABI attributes and the debug location.
    /// What else `of` says may hold only where it stands.
    pub fn copy_call(&mut self, of: Inst, arguments: &[Operand]) -> Operand {
        self.patch.add(Recipe::CopyCall { before: self.before, of }, arguments)
    }

    /// Adds a `call` without attributes, which stays even if its result is unused.
    ///
    /// The whole patch is refused if the arguments do not fit `callee`, or the place is in a funclet.
    pub fn call(&mut self, callee: Func, arguments: &[Operand]) -> Operand {
        let call = self.patch.add(Recipe::Call { before: self.before, callee }, arguments);
        self.patch.keep(call);
        call
    }

    fn plain(&mut self, opcode: Opcode, ty: Option<Type>, operands: &[Operand]) -> Operand {
        self.patch.add(Recipe::Plain { before: self.before, opcode, ty }, operands)
    }
}
