//! Edits of one function body, as plain data.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::{
    Block, Const, Func, Inst, InstFlags, NewConst, NewVariable, Opcode, Type, TypeData, Value,
};

/// Marks an id that a patch gave out. The other bits index one of that patch's tables.
pub(super) const NEW: u32 = 1 << 31;

/// The index in a patch's table that `id` stands for, if a patch gave it out.
pub(super) fn new_index(id: u32) -> Option<usize> {
    id.checked_sub(NEW).map(|index| index as usize)
}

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

impl Operand {
    /// `i1 false`
    pub const FALSE: Self = Self::Int(Type::I1, 0);
    /// `i1 true`
    pub const TRUE: Self = Self::Int(Type::I1, 1);
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<Const> for Operand {
    fn from(constant: Const) -> Self {
        Self::Value(Value::Const(constant))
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
    RaiseAlignment(Inst, u64),
    ForgetTail(Inst),
}

/// Where a new instruction stands.
#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    Before(Inst),
    /// Among the phis of any block, or after what a new block has been given so far.
    In(Block),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Recipe {
    /// `written` is the type that a cast converts to or that a `getelementptr` indexes.
    Computation {
        opcode: Opcode,
        flags: InstFlags,
        written: Type,
    },
    /// A bitcast to a pointer to this type, if the operand is not one already.
    PointerCast(Type),
    Load {
        ty: Type,
        align: Option<u64>,
    },
    Store {
        align: Option<u64>,
    },
    CompilerFence,
    Alloca {
        ty: Type,
        align: Option<u64>,
    },
    Copy(Inst),
    CopyCall(Inst),
    /// The same call or invoke, of the operand.
    RepeatCall(Inst),
    Call(Func),
    /// A call of the last operand, with this signature.
    IndirectCall(Type),
    Phi(Type),
    /// The jump from the code before a split to the split's head.
    Split(Split),
    Terminator {
        opcode: Opcode,
        weights: Option<[u32; 2]>,
    },
}

#[derive(Clone, Debug)]
pub(super) struct NewInst {
    pub(super) place: Place,
    pub(super) recipe: Recipe,
    /// The type of its result, which is worked out when the patch is applied.
    pub(super) ty: Type,
    pub(super) operands: SmallVec<[Operand; 2]>,
    /// The successors of a terminator, or where each operand of a phi comes from.
    pub(super) targets: Vec<Block>,
    /// Whether it stays even if it is unused.
    pub(super) is_kept: bool,
}

/// What a patch asks the module to add.
#[derive(Clone, Debug)]
pub(super) enum NewItem {
    Type(TypeData),
    Constant(NewConst),
    Variable(NewVariable),
    Declaration { name: String, signature: String },
}

/// The two sides of a cut through a block; see [`Patch::split`].
///
/// Like those of [`Patch::new_block`], these ids mean something only to the patch that made them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split {
    /// Continues the code before the cut. Nothing may branch to it.
    pub head: Block,
    /// Holds the code after the cut, and has its terminator already.
    pub tail: Block,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct NewBlock {
    /// The split that it is a side of, or lies within.
    pub(super) split: Split,
    /// The instruction that the split is before.
    pub(super) before: Inst,
}

/// Changes to the body of one function, which [`Module::apply`](crate::Module::apply) makes at
/// once.
///
/// Ids mean what they do in the body before any of the changes. The author of a patch answers for
/// the program's behaviour, and for each new operand dominating its use. The editor answers for the
/// rest of the IR's rules, and skips an edit that would break one. If new code would break one, it
/// refuses the whole patch.
#[derive(Clone, Debug)]
pub struct Patch {
    func: Func,
    /// Most functions are small, and get one at most.
    pub(super) edits: SmallVec<[Edit; 1]>,
    pub(super) dead_cases: BTreeMap<Inst, Vec<usize>>,
    pub(super) new_insts: Vec<NewInst>,
    pub(super) new_blocks: Vec<NewBlock>,
    pub(super) new_items: Vec<NewItem>,
    pub(super) removes_dead_code: bool,
}

impl Patch {
    /// A patch that does nothing to `func`.
    pub fn new(func: Func) -> Self {
        Self {
            func,
            edits: SmallVec::new(),
            dead_cases: BTreeMap::new(),
            new_insts: Vec::new(),
            new_blocks: Vec::new(),
            new_items: Vec::new(),
            removes_dead_code: false,
        }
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

    /// Declares that a call or load has no effect, so that it is deleted if the edits leave it
    /// unused.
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

    /// Gives a memory access or an alloca an alignment of `bytes`, a power of two, if that is known
    /// to be more than its [present one](crate::Module::alignment).
    pub fn raise_alignment(&mut self, inst: Inst, bytes: u64) {
        self.edits.push(Edit::RaiseAlignment(inst, bytes));
    }

    /// Removes the `tail` of a call, which promises that the callee uses no alloca of this function.
    pub fn forget_tail(&mut self, call: Inst) {
        self.edits.push(Edit::ForgetTail(call));
    }

    /// Cleans up after the other edits.
    ///
    /// This removes unreachable blocks, unused instructions without effects, allocas that are only
    /// written, and phis with one distinct input. A block is merged into its only predecessor if
    /// that has no other successor.
    pub fn remove_dead_code(&mut self) {
        self.removes_dead_code = true;
    }

    /// Cuts the block of `inst` where [`Patch::before`] would add the next instruction.
    ///
    /// A new block that is given no terminator jumps to the tail of its split. The id of the old
    /// block still names its start as a target and its end as the source of a phi's value. Allocas
    /// of a fixed size stay in the entry block. The whole patch is refused if the cut would move an
    /// intrinsic that is tied to its block, such as `llvm.localescape`.
    pub fn split(&mut self, inst: Inst) -> Split {
        let head = NEW + self.new_blocks.len() as u32;
        let split = Split { head: Block(head), tail: Block(head + 1) };
        self.new_blocks.extend([NewBlock { split, before: inst }; 2]);
        self.add(Place::Before(inst), Recipe::Split(split), &[]);
        split
    }

    /// Adds an empty block to the split that `beside` belongs to. In the text it follows the head
    /// and the blocks added earlier.
    ///
    /// # Panics
    ///
    /// If `beside` is not a new block of this patch.
    pub fn new_block(&mut self, beside: Block) -> Block {
        self.new_blocks.push(self.added_block(beside));
        Block(NEW + self.new_blocks.len() as u32 - 1)
    }

    pub(super) fn added_block(&self, block: Block) -> NewBlock {
        self.new_blocks[new_index(block.0).expect("the block is not new in this patch")]
    }

    /// Adds a phi to an old or a new block. It vanishes unless it is used.
    pub fn phi(&mut self, block: Block, ty: Type) -> Operand {
        self.add(Place::In(block), Recipe::Phi(ty), &[])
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
        let phi = new.filter(|new| matches!(new.recipe, Recipe::Phi(_)));
        let phi = phi.expect("only a phi of this patch takes incoming values");
        phi.operands.push(value);
        phi.targets.push(from);
    }

    /// A new block that the function starts with. The old code runs only if it is left without a
    /// terminator, so this is the way to write the body of a function from
    /// [`define`](crate::Module::define).
    pub fn new_entry(&mut self) -> Block {
        self.split(Inst(0)).head
    }

    /// Makes a new instruction stay even if nothing uses its result.
    pub fn keep(&mut self, new: Operand) {
        if let Operand::New(NewValue(index)) = new {
            self.new_insts[index as usize].is_kept = true;
        }
    }

    pub(super) fn add(&mut self, place: Place, recipe: Recipe, operands: &[Operand]) -> Operand {
        self.new_insts.push(NewInst {
            place,
            recipe,
            ty: Type::VOID,
            operands: operands.into(),
            targets: Vec::new(),
            is_kept: false,
        });
        Operand::New(NewValue(self.new_insts.len() as u32 - 1))
    }
}
