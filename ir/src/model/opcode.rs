//! Opcodes and the flags that modify them.

keyword_enum! {
    /// An operator on two integers.
    BinaryOp {
        Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem",
        SRem = "srem", Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or",
        Xor = "xor",
    }
}

keyword_enum! {
    /// A floating-point operator. All but `fneg` have two operands.
    FloatOp {
        FNeg = "fneg", FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",
    }
}

keyword_enum! {
    /// A conversion.
    CastOp {
        Trunc = "trunc", ZExt = "zext", SExt = "sext", FpTrunc = "fptrunc", FpExt = "fpext",
        FpToUi = "fptoui", FpToSi = "fptosi", UiToFp = "uitofp", SiToFp = "sitofp",
        PtrToInt = "ptrtoint", PtrToAddr = "ptrtoaddr", IntToPtr = "inttoptr",
        BitCast = "bitcast", AddrSpaceCast = "addrspacecast",
    }
}

keyword_enum! {
    /// The condition of an `icmp`.
    IntPredicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

impl IntPredicate {
    /// The predicate that holds exactly when this one does not.
    pub fn inverse(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Ugt => Self::Ule,
            Self::Uge => Self::Ult,
            Self::Ult => Self::Uge,
            Self::Ule => Self::Ugt,
            Self::Sgt => Self::Sle,
            Self::Sge => Self::Slt,
            Self::Slt => Self::Sge,
            Self::Sle => Self::Sgt,
        }
    }

    /// The predicate that gives the same result with the operands exchanged.
    pub fn swapped(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Ugt => Self::Ult,
            Self::Uge => Self::Ule,
            Self::Ult => Self::Ugt,
            Self::Ule => Self::Uge,
            Self::Sgt => Self::Slt,
            Self::Sge => Self::Sle,
            Self::Slt => Self::Sgt,
            Self::Sle => Self::Sge,
        }
    }
}

keyword_enum! {
    /// The condition of an `fcmp`.
    FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole",
        One = "one", Ord = "ord", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Une = "une", Uno = "uno", True = "true",
    }
}

keyword_enum! {
    /// The operation of an `atomicrmw`.
    AtomicOp {
        Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or",
        Xor = "xor", Max = "max", Min = "min", UMax = "umax", UMin = "umin", FAdd = "fadd",
        FSub = "fsub", FMax = "fmax", FMin = "fmin", FMaximum = "fmaximum", FMinimum = "fminimum",
        UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap", USubCond = "usub_cond",
        USubSat = "usub_sat",
    }
}

keyword_enum! {
    /// The ordering of an atomic access.
    Ordering {
        Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire",
        Release = "release", AcqRel = "acq_rel", SeqCst = "seq_cst",
    }
}

keyword_enum! {
    /// The kind of a debug record.
    DebugKind {
        Value = "dbg_value", Declare = "dbg_declare", DeclareValue = "dbg_declare_value",
        Assign = "dbg_assign", Label = "dbg_label",
    }
}

/// What an instruction or a constant expression does.
///
/// Operands are in the order of the text unless a variant says otherwise. Blocks are not operands:
/// they are the instruction's *targets*, also in the order of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants are the LangRef's")]
pub enum Opcode {
    Ret,
    /// No operand and one target, or a condition and two.
    Br,
    /// Operands: the condition, then the cases. Targets: the default, then the cases'.
    Switch,
    IndirectBr,
    /// Operands as for `Call`. Targets: normal, unwind.
    Invoke,
    /// Operands as for `Call`. Targets: fallthrough, then the indirect ones.
    CallBr,
    Resume,
    /// Targets: the handlers, then the unwind block unless it unwinds to the caller.
    CatchSwitch,
    CatchRet,
    /// No target if it unwinds to the caller.
    CleanupRet,
    Unreachable,
    Binary(BinaryOp),
    Float(FloatOp),
    Cast(CastOp),
    ICmp(IntPredicate),
    FCmp(FloatPredicate),
    ExtractElement,
    InsertElement,
    ShuffleVector,
    /// The indices follow the aggregate as `i32` constants.
    ExtractValue,
    /// The indices follow the two values as `i32` constants.
    InsertValue,
    /// The element count is the operand, if there is one.
    Alloca,
    Load,
    /// Operands: the value, then the pointer.
    Store,
    Fence,
    CmpXchg,
    AtomicRmw(AtomicOp),
    GetElementPtr,
    /// Operand *i* arrives from target *i*.
    Phi,
    Select,
    Freeze,
    /// Operands: the arguments, the operands of all bundles, and last the callee.
    Call,
    VaArg,
    /// A clause of array type is a filter; any other is a catch.
    LandingPad,
    CatchPad,
    CleanupPad,
    /// A debug record. It stands among the instructions, and its operands are metadata.
    DebugRecord(DebugKind),
}

impl Opcode {
    /// How LLVM spells it, without a predicate or an atomic operation.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Ret => "ret",
            Self::Br => "br",
            Self::Switch => "switch",
            Self::IndirectBr => "indirectbr",
            Self::Invoke => "invoke",
            Self::CallBr => "callbr",
            Self::Resume => "resume",
            Self::CatchSwitch => "catchswitch",
            Self::CatchRet => "catchret",
            Self::CleanupRet => "cleanupret",
            Self::Unreachable => "unreachable",
            Self::ExtractElement => "extractelement",
            Self::InsertElement => "insertelement",
            Self::ShuffleVector => "shufflevector",
            Self::ExtractValue => "extractvalue",
            Self::InsertValue => "insertvalue",
            Self::Alloca => "alloca",
            Self::Load => "load",
            Self::Store => "store",
            Self::Fence => "fence",
            Self::CmpXchg => "cmpxchg",
            Self::GetElementPtr => "getelementptr",
            Self::Phi => "phi",
            Self::Select => "select",
            Self::Freeze => "freeze",
            Self::Call => "call",
            Self::LandingPad => "landingpad",
            Self::CatchPad => "catchpad",
            Self::CleanupPad => "cleanuppad",
            Self::VaArg => "va_arg",
            Self::ICmp(_) => "icmp",
            Self::FCmp(_) => "fcmp",
            Self::AtomicRmw(_) => "atomicrmw",
            Self::Binary(op) => op.keyword(),
            Self::Float(op) => op.keyword(),
            Self::Cast(op) => op.keyword(),
            Self::DebugRecord(kind) => kind.keyword(),
        }
    }

    /// The position of the first operand that is written as a number without a type.
    pub(crate) fn first_bare_index(self) -> usize {
        match self {
            Self::ExtractValue => 1,
            Self::InsertValue => 2,
            _ => usize::MAX,
        }
    }

    /// Whether it ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        matches!(
            self,
            Self::Ret
                | Self::Br
                | Self::Switch
                | Self::IndirectBr
                | Self::Invoke
                | Self::CallBr
                | Self::Resume
                | Self::CatchSwitch
                | Self::CatchRet
                | Self::CleanupRet
                | Self::Unreachable
        )
    }

    /// Whether it is `call`, `invoke` or `callbr`.
    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Invoke | Self::CallBr)
    }

    /// Whether it must be the first instruction after the phis of a block that unwinding enters.
    pub fn is_pad(self) -> bool {
        matches!(self, Self::LandingPad | Self::CatchPad | Self::CleanupPad | Self::CatchSwitch)
    }

    /// Whether it only computes a result from its operands. A division may still trap.
    #[inline]
    pub fn is_computation(self) -> bool {
        matches!(
            self,
            Self::Binary(_)
                | Self::Float(_)
                | Self::Cast(_)
                | Self::ICmp(_)
                | Self::FCmp(_)
                | Self::ExtractElement
                | Self::InsertElement
                | Self::ShuffleVector
                | Self::ExtractValue
                | Self::InsertValue
                | Self::GetElementPtr
                | Self::Phi
                | Self::Select
                | Self::Freeze
        )
    }
}

bitflags::bitflags! {
    /// The keywords that modify an instruction or a constant expression.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct InstFlags: u32 {
        /// `nuw`
        const NUW = 1;
        /// `nsw`
        const NSW = 1 << 1;
        /// `exact`
        const EXACT = 1 << 2;
        /// `disjoint`
        const DISJOINT = 1 << 3;
        /// `nneg`
        const NNEG = 1 << 4;
        /// `samesign`
        const SAMESIGN = 1 << 5;
        /// `inbounds`
        const INBOUNDS = 1 << 6;
        /// `nusw`
        const NUSW = 1 << 7;
        /// `volatile`
        const VOLATILE = 1 << 8;
        /// `weak`, on `cmpxchg`
        const WEAK = 1 << 9;
        /// `tail`
        const TAIL = 1 << 10;
        /// `musttail`
        const MUSTTAIL = 1 << 11;
        /// `notail`
        const NOTAIL = 1 << 12;
        /// `inalloca`, on `alloca`
        const INALLOCA = 1 << 13;
        /// `swifterror`, on `alloca`
        const SWIFTERROR = 1 << 14;
        /// `cleanup`, on `landingpad`
        const CLEANUP = 1 << 15;
        /// `unwind to caller`
        const UNWINDS_TO_CALLER = 1 << 16;
        /// A debug record or a call of `llvm.dbg.*`. No decision may depend on these.
        const DEBUG = 1 << 17;
        /// `reassoc`
        const REASSOC = 1 << 18;
        /// `nnan`
        const NNAN = 1 << 19;
        /// `ninf`
        const NINF = 1 << 20;
        /// `nsz`
        const NSZ = 1 << 21;
        /// `arcp`
        const ARCP = 1 << 22;
        /// `contract`
        const CONTRACT = 1 << 23;
        /// `afn`
        const AFN = 1 << 24;
    }
}

/// What `fast` stands for.
pub(crate) const FAST_MATH: InstFlags = InstFlags::REASSOC
    .union(InstFlags::NNAN)
    .union(InstFlags::NINF)
    .union(InstFlags::NSZ)
    .union(InstFlags::ARCP)
    .union(InstFlags::CONTRACT)
    .union(InstFlags::AFN);

/// The flags that may follow an opcode, in the order that LLVM prints them.
pub(crate) const FLAG_WORDS: [(InstFlags, &str); 16] = [
    (FAST_MATH, "fast"),
    (InstFlags::REASSOC, "reassoc"),
    (InstFlags::NNAN, "nnan"),
    (InstFlags::NINF, "ninf"),
    (InstFlags::NSZ, "nsz"),
    (InstFlags::ARCP, "arcp"),
    (InstFlags::CONTRACT, "contract"),
    (InstFlags::AFN, "afn"),
    (InstFlags::INBOUNDS, "inbounds"),
    (InstFlags::NUSW, "nusw"),
    (InstFlags::NUW, "nuw"),
    (InstFlags::NSW, "nsw"),
    (InstFlags::EXACT, "exact"),
    (InstFlags::DISJOINT, "disjoint"),
    (InstFlags::NNEG, "nneg"),
    (InstFlags::SAMESIGN, "samesign"),
];
