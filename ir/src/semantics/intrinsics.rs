//! What can be known about an intrinsic.

use crate::BinaryOp;

/// What an intrinsic does. One that is not in the table is [`IntrinsicKind::Other`] with no flags.
///
/// ```
/// use attributor_ir::{IntrinsicFlags, IntrinsicKind, Module};
///
/// let module = Module::parse("declare void @llvm.lifetime.end.p0(ptr)")?;
/// let marker = module.intrinsic(module.functions().next().unwrap()).unwrap();
/// assert_eq!(marker.kind, IntrinsicKind::Lifetime);
/// assert!(marker.has(IntrinsicFlags::PLAIN_ACCESS));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Intrinsic {
    /// Which operation it is.
    pub kind: IntrinsicKind,
    /// What it has in common with others.
    pub flags: IntrinsicFlags,
}

impl Intrinsic {
    /// Whether it has any of `flags`.
    #[inline]
    pub fn has(self, flags: IntrinsicFlags) -> bool {
        self.flags.intersects(flags)
    }
}

/// The intrinsics that some analysis or edit treats in a way of their own.
///
/// Only the name decides the kind. The types of a call may still be wrong for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IntrinsicKind {
    /// `lifetime.start` or `lifetime.end`. The last argument is the pointer.
    Lifetime,
    /// `memset`.
    SetMemory,
    /// `memcpy` or `memmove`.
    CopyMemory,
    /// An inline, atomic or pattern form of `memset`, `memcpy` or `memmove`.
    SpecialTransfer,
    /// `prefetch`.
    Prefetch,
    /// `type.checked.load`, which is declared `memory(none)` and becomes a load from a virtual table.
    VirtualLoad,
    /// `assume`.
    Assume,
    /// `expect`, which returns its first argument.
    Expect,
    /// An operation on integers.
    Integer(IntegerIntrinsic),
    /// `sadd.with.overflow` or one of its kin.
    WithOverflow {
        /// Addition, subtraction or multiplication.
        op: BinaryOp,
        /// Whether the overflow is that of signed numbers.
        is_signed: bool,
    },
    /// `is.constant` or `objectsize`, which answer with what LLVM knows about their operand.
    ConstancyTest,
    /// `experimental.noalias.scope.decl`.
    AliasScope,
    /// One whose answer depends on how many frames are above, such as `returnaddress`.
    FrameQuery,
    /// `localescape`, through which other functions find the allocas of this one.
    LocalEscape,
    /// `eh.sjlj.setjmp`, which returns twice.
    SetJump,
    /// `experimental.deoptimize`, which only a `ret` may follow.
    Deoptimize,
    /// `trap`, `debugtrap` or `ubsantrap`.
    Trap,
    /// A part of a coroutine. After it, another thread may be running the caller.
    Coroutine,
    /// The thread's index in the first dimension of a GPU block.
    GpuThreadIndex,
    /// Any other.
    Other,
}

/// An intrinsic whose result is an integer as wide as its first argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is named as in the LangRef")]
pub enum IntegerIntrinsic {
    SMin,
    SMax,
    UMin,
    UMax,
    Abs,
    CtPop,
    Ctlz,
    Cttz,
    BSwap,
    BitReverse,
    UAddSat,
    USubSat,
    SAddSat,
    SSubSat,
    FShl,
    FShr,
}

bitflags::bitflags! {
    /// Properties that intrinsics of several kinds share.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct IntrinsicFlags: u8 {
        /// It returns, accesses no memory and captures no pointer, whatever its declaration says.
        const PURE = 1;
        /// It only computes on integers, marks something or moves bytes. So it uses no state of the
        /// machine or of a runtime, such as the rounding mode.
        const STATELESS = 1 << 1;
        /// It only accesses memory through its pointers, and their attributes mean what they say.
        /// Others stand for code that LLVM writes later: `coro.promise` is `captures(none)`, and
        /// returns its argument plus an offset.
        const PLAIN_ACCESS = 1 << 2;
        /// It may run the program's code, or a handler.
        const RUNS_CODE = 1 << 3;
        /// It concerns the function that calls it, which therefore cannot be inlined.
        const TIED_TO_FUNCTION = 1 << 4;
        /// It must stand in the entry block or in the header of a loop.
        const TIED_TO_BLOCK = 1 << 5;
    }
}
