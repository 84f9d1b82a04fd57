//! Function bodies.
//!
//! A body does not change: an edit builds a new one. So instructions are numbered in the order of
//! the text, and a block is a run of consecutive ids.

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use crate::graph::{ControlFlow, Digest, Lists};
use crate::{
    Attrs, Block, Const, Inst, InstFlags, MetadataRef, Name, Opcode, Ordering, Span, Symbol, Type,
    Wrapped,
};

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Value {
    /// The result of an instruction.
    Inst(Inst),
    /// The function's argument with this index.
    Arg(u32),
    /// A constant, which includes the addresses of globals.
    Const(Const),
    /// Values wrapped as metadata. Such a use keeps nothing alive.
    Wrapped(Wrapped),
    /// A block passed as an argument of type `label`.
    Label(Block),
}

/// `metadata i32 %x`, or `!DIArgList(...)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct WrappedValues {
    pub(crate) is_list: bool,
    pub(crate) values: SmallVec<[Value; 1]>,
}

/// `!kind !node` after an instruction or on a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attachment {
    /// The name, without `!`.
    pub kind: Symbol,
    /// The metadata.
    pub node: MetadataRef,
}

/// How an instruction accesses memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// The base-2 logarithm of the alignment, if one is given.
    pub align_log2: Option<u8>,
    /// `None` unless it is atomic.
    pub ordering: Option<Ordering>,
    /// The second ordering of a `cmpxchg`.
    pub failure_ordering: Option<Ordering>,
    pub(crate) sync_scope: Option<Symbol>,
}

/// What an instruction has besides flags, operands and targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// Nothing.
    None,
    /// For `alloca`. The address space is in the result's type.
    #[non_exhaustive]
    Alloca {
        /// The type allocated.
        ty: Type,
        /// The base-2 logarithm of the alignment, if one is given.
        align_log2: Option<u8>,
    },
    /// For loads, stores, fences and atomic updates.
    Access(Access),
    /// The type that a `getelementptr` indexes.
    Indexed(Type),
    /// For calls, an index that [`Body::call`] follows.
    Call(u32),
}

/// An instruction.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct InstData {
    /// What it does.
    pub opcode: Opcode,
    /// Its modifiers.
    pub flags: InstFlags,
    /// The type of its result.
    pub ty: Type,
    /// The block that it is in.
    pub block: Block,
    /// The name of its result; `None` if it has no result or is new.
    pub name: Option<Name>,
    /// The rest.
    pub detail: Detail,
    pub(crate) operands: Span,
    pub(crate) targets: Span,
    pub(crate) attachments: Span,
    /// Where it, or the instruction that it stands for, starts in the source.
    pub(crate) offset: u32,
}

impl InstData {
    /// An instruction in the entry block, without a name, operands or a place in the source.
    pub(crate) fn new(opcode: Opcode, ty: Type) -> Self {
        Self {
            opcode,
            flags: InstFlags::empty(),
            ty,
            block: Block::ENTRY,
            name: None,
            detail: Detail::None,
            operands: Span::default(),
            targets: Span::default(),
            attachments: Span::default(),
            offset: 0,
        }
    }

    /// Whether it only carries debug information.
    #[inline]
    pub fn is_debug(&self) -> bool {
        self.flags.contains(InstFlags::DEBUG)
    }

    /// Whether it is an alloca that, with `operands`, is a part of the frame if it is in the entry block.
    pub(crate) fn is_fixed_alloca(&self, operands: &[Value]) -> bool {
        self.opcode == Opcode::Alloca
            && !self.flags.contains(InstFlags::INALLOCA)
            && matches!(operands, [] | [Value::Const(_)])
    }

    /// Whether it is a load or store that is neither volatile nor atomic.
    #[inline]
    pub fn is_simple_access(&self) -> bool {
        matches!(self.opcode, Opcode::Load | Opcode::Store)
            && !self.flags.contains(InstFlags::VOLATILE)
            && matches!(self.detail, Detail::Access(Access { ordering: None, .. }))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CallData {
    pub(crate) signature: Type,
    /// `None` for the C convention, however it was spelled.
    pub(crate) convention: Option<Symbol>,
    pub(crate) address_space: Option<u32>,
    pub(crate) function_attrs: Attrs,
    pub(crate) result_attrs: Attrs,
    /// In `Body::argument_attrs`; one for each argument.
    pub(crate) argument_attrs: Span,
    pub(crate) bundles: Span,
}

impl CallData {
    /// A call with C's convention, and without attributes of its own or bundles.
    pub(crate) fn plain(signature: Type, argument_attrs: Span) -> Self {
        Self {
            signature,
            convention: None,
            address_space: None,
            function_attrs: Attrs::NONE,
            result_attrs: Attrs::NONE,
            argument_attrs,
            bundles: Span::default(),
        }
    }
}

/// An operand bundle. Its operands follow those of the bundles before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bundle {
    /// Its tag.
    pub tag: Symbol,
    /// How many operands it has.
    pub operand_count: u32,
}

/// The parts of a `call`, `invoke` or `callbr`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// What is called.
    pub callee: Value,
    /// The arguments.
    pub arguments: &'a [Value],
    /// The attributes of each argument.
    pub argument_attrs: &'a [Attrs],
    /// The operand bundles.
    pub bundles: &'a [Bundle],
    /// The operands of all bundles.
    pub bundle_operands: &'a [Value],
    /// The function type that the call uses.
    pub signature: Type,
    /// The calling convention; `None` for C's.
    pub convention: Option<Symbol>,
    /// The attributes of the call as a whole.
    pub function_attrs: Attrs,
    /// The attributes of its result.
    pub result_attrs: Attrs,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockData {
    /// `None` if it is new.
    pub(crate) name: Option<Name>,
    pub(crate) insts: Span,
    /// Whether a `blockaddress` or a `label` argument names it.
    pub(crate) address_taken: bool,
}

/// The blocks and instructions of a function. It has an entry block, and every block ends in its
/// only terminator.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub(crate) blocks: Vec<BlockData>,
    pub(crate) insts: Vec<InstData>,
    pub(crate) operands: Vec<Value>,
    pub(crate) targets: Vec<Block>,
    pub(crate) attachments: Vec<Attachment>,
    pub(crate) calls: Vec<CallData>,
    pub(crate) argument_attrs: Vec<Attrs>,
    pub(crate) bundles: Vec<Bundle>,
    pub(crate) wrapped: Vec<WrappedValues>,
    /// These two are worked out on first use. An edit in place must empty those that it outdates.
    pub(crate) control_flow: OnceLock<Arc<ControlFlow>>,
    pub(crate) digest: OnceLock<Digest>,
}

impl Block {
    /// The entry block of every body.
    pub const ENTRY: Self = Self(0);
}

impl Body {
    /// Makes this a copy of `other` in the memory that it has.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        self.blocks.clone_from(&other.blocks);
        self.insts.clone_from(&other.insts);
        self.operands.clone_from(&other.operands);
        self.targets.clone_from(&other.targets);
        self.attachments.clone_from(&other.attachments);
        self.calls.clone_from(&other.calls);
        self.argument_attrs.clone_from(&other.argument_attrs);
        self.bundles.clone_from(&other.bundles);
        self.wrapped.clone_from(&other.wrapped);
        self.control_flow.take();
        self.digest.take();
    }

    /// Empties every table and keeps its memory.
    pub(crate) fn clear(&mut self) {
        self.copy_from(&Self::default());
    }

    /// The number of blocks.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The number of instructions, debug records included.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// Every block.
    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }

    /// Every instruction.
    #[inline]
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = Inst> + ExactSizeIterator + use<> {
        (0..self.insts.len() as u32).map(Inst)
    }

    /// The instructions of `block`.
    #[inline]
    pub fn block_insts(&self, block: Block) -> impl DoubleEndedIterator<Item = Inst> + use<> {
        let Span { start, end } = self.blocks[block.index()].insts;
        (start..end).map(Inst)
    }

    /// The instructions that come before `inst` in its block.
    #[inline]
    pub fn insts_before(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Inst> + use<> {
        (self.blocks[self.inst(inst).block.index()].insts.start..inst.0).map(Inst)
    }

    /// The instructions that come after `inst` in its block.
    #[inline]
    pub fn insts_after(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Inst> + use<> {
        (inst.0 + 1..self.blocks[self.inst(inst).block.index()].insts.end).map(Inst)
    }

    /// The phis of `block`.
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.block_insts(block).take_while(|&inst| self.inst(inst).opcode == Opcode::Phi)
    }

    /// The last instruction of `block`.
    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        Inst(self.blocks[block.index()].insts.end - 1)
    }

    /// The blocks that `block` may branch to, one for each edge.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.targets(self.terminator(block))
    }

    /// For each block, the source of each edge into it, in the order of the text.
    pub(crate) fn predecessors(&self) -> Lists<Block> {
        let mut edges = Vec::with_capacity(self.targets.len());
        for from in self.blocks() {
            edges.extend(self.successors(from).iter().map(|to| (to.0, from)));
        }
        Lists::new(self.blocks.len(), &edges)
    }

    /// The name of `block`; `None` if an edit made it.
    pub fn block_name(&self, block: Block) -> Option<Name> {
        self.blocks[block.index()].name
    }

    /// Whether the address of `block` is taken.
    pub fn is_address_taken(&self, block: Block) -> bool {
        self.blocks[block.index()].address_taken
    }

    /// An instruction.
    #[inline]
    pub fn inst(&self, inst: Inst) -> &InstData {
        &self.insts[inst.index()]
    }

    /// The operands of `inst`, in the order that its [`Opcode`] gives.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        &self.operands[self.inst(inst).operands.range()]
    }

    /// The successors of a terminator, or the incoming blocks of a phi.
    #[inline]
    pub fn targets(&self, inst: Inst) -> &[Block] {
        &self.targets[self.inst(inst).targets.range()]
    }

    /// The metadata attached to `inst`.
    #[inline]
    pub fn attachments(&self, inst: Inst) -> &[Attachment] {
        &self.attachments[self.inst(inst).attachments.range()]
    }

    /// The parts of `inst`, if it is a call of any kind.
    // Most callers want one field, or only to know that it is no call.
    #[inline(always)]
    pub fn call(&self, inst: Inst) -> Option<Call<'_>> {
        let Detail::Call(index) = self.inst(inst).detail else { return None };
        let data = &self.calls[index as usize];
        let argument_attrs = &self.argument_attrs[data.argument_attrs.range()];
        let (&callee, operands) = self.operands(inst).split_last()?;
        let (arguments, bundle_operands) = operands.split_at(argument_attrs.len());
        Some(Call {
            callee,
            arguments,
            argument_attrs,
            bundles: &self.bundles[data.bundles.range()],
            bundle_operands,
            signature: data.signature,
            convention: data.convention,
            function_attrs: data.function_attrs,
            result_attrs: data.result_attrs,
        })
    }
}
