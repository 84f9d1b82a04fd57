//! Constants.

use crate::{Const, Context, Global, InstFlags, Name, Opcode, Symbol, Type};

/// A constant and its type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Constant {
    /// Its type.
    pub ty: Type,
    /// Its value.
    pub kind: ConstKind,
}

/// The value of a [`Constant`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConstKind {
    /// An integer of at most 128 bits, zero-extended, however it was spelled.
    Int(u128),
    /// A floating-point number, or an integer of more than 128 bits, as written.
    Literal(Symbol),
    /// The null pointer, however it was spelled.
    Null,
    /// `zeroinitializer` of a type that is neither a pointer nor an integer of at most 128 bits.
    Zero,
    /// `undef`
    Undef,
    /// `poison`
    Poison,
    /// The token `none`.
    NoToken,
    /// The address of a global.
    Global(Global),
    /// A struct, array or vector.
    Aggregate(Box<[Const]>),
    /// `c"..."`, with escapes decoded.
    Bytes(Symbol),
    /// `splat (...)`
    Splat(Const),
    /// A constant expression.
    Expression(Box<Expression>),
    /// `blockaddress`: a function, and the name that the block had in the input.
    BlockAddress(Global, Name),
    /// `dso_local_equivalent`
    DsoLocalEquivalent(Global),
    /// `no_cfi`
    NoCfi(Global),
    /// `ptrauth (...)`
    PtrAuth(Box<[Const]>),
    /// Inline assembly as a callee.
    InlineAsm(Box<InlineAsm>),
    /// Metadata that wraps no value of a function.
    Metadata(MetadataRef),
}

/// A constant expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Expression {
    /// What it computes.
    pub opcode: Opcode,
    /// Its modifiers.
    pub flags: InstFlags,
    /// Its operands, as an instruction would have them.
    pub operands: Box<[Const]>,
    /// The type that a `getelementptr` indexes.
    pub source_type: Option<Type>,
    pub(crate) in_range: Option<InRange>,
}

/// The two spellings of `inrange`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum InRange {
    /// Before the operand with this index, up to LLVM 18.
    Operand(u32),
    /// `inrange(start, end)`
    Bytes(i64, i64),
}

/// Inline assembly.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct InlineAsm {
    /// The assembly text, with escapes decoded.
    pub template: Symbol,
    /// The constraints, with escapes decoded.
    pub constraints: Symbol,
    /// `sideeffect`
    pub side_effect: bool,
    /// `unwind`
    pub unwinds: bool,
    pub(crate) align_stack: bool,
    pub(crate) intel_dialect: bool,
}

/// A mention of metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MetadataRef {
    /// `!12`
    Numbered(u32),
    /// A node or string written in place, as text on one line.
    Inline(Symbol),
}

impl Context {
    /// The value of an integer constant of at most 128 bits, zero-extended.
    #[inline]
    pub fn integer(&self, constant: Const) -> Option<u128> {
        match self.constant(constant).kind {
            ConstKind::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The value of an integer constant of at most 128 bits, sign-extended.
    #[inline]
    pub fn signed_integer(&self, constant: Const) -> Option<i128> {
        Some(sign_extend(self.integer(constant)?, self.integer_width(self.constant(constant).ty)?))
    }
}

/// The low `width` bits of `value`, read as signed. A width outside 1 to 128 counts as the nearest inside.
#[inline]
pub fn sign_extend(value: u128, width: u32) -> i128 {
    let unused_bits = u128::BITS - width.clamp(1, u128::BITS);
    (value << unused_bits).cast_signed() >> unused_bits
}

impl ConstKind {
    /// The constants that this one is built from. Their ids are below its own.
    pub fn parts(&self) -> &[Const] {
        match self {
            Self::Aggregate(parts) | Self::PtrAuth(parts) => parts,
            Self::Splat(element) => std::slice::from_ref(element),
            Self::Expression(expression) => &expression.operands,
            _ => &[],
        }
    }

    /// The global that this constant names directly.
    pub fn named_global(&self) -> Option<Global> {
        match self {
            Self::Global(global)
            | Self::BlockAddress(global, _)
            | Self::DsoLocalEquivalent(global)
            | Self::NoCfi(global) => Some(*global),
            _ => None,
        }
    }
}
