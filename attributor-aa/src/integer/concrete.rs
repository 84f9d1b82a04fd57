//! The arithmetic of the LangRef on single values: the reference for the abstract domains.

use attributor_ir::{BinaryOp, CastOp, InstFlags, IntPredicate};

use super::Intrinsic;
use super::word::{
    MAX_WIDTH, divide, from_signed, is_negative, leading_zeros, mask, negate, signed_max,
    signed_min, to_signed,
};

/// What one operation on known operands does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Evaluation {
    Value(u128),
    Poison,
    UndefinedBehavior,
    /// The operation is not modelled, so it may give anything.
    Unknown,
}

/// How the bits of an operand are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Signedness {
    Unsigned,
    Signed,
}

impl Signedness {
    /// The bits to flip in a value so that unsigned order becomes this order.
    #[inline]
    pub(super) fn bias(self, width: u32) -> u128 {
        match self {
            Self::Unsigned => 0,
            Self::Signed => signed_min(width),
        }
    }

    /// The readings under which `flags` make an overflow poison.
    #[inline]
    pub(super) fn without_wrap(flags: InstFlags) -> impl Iterator<Item = Self> {
        let unsigned = flags.contains(InstFlags::NUW).then_some(Self::Unsigned);
        unsigned.into_iter().chain(flags.contains(InstFlags::NSW).then_some(Self::Signed))
    }
}

/// An operation whose true result may not fit the type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Overflowing {
    Add,
    Sub,
    Mul,
    /// The shift amount is unsigned and less than the width.
    Shl,
}

impl Overflowing {
    #[inline]
    pub(super) fn of(op: BinaryOp) -> Option<Self> {
        match op {
            BinaryOp::Add => Some(Self::Add),
            BinaryOp::Sub => Some(Self::Sub),
            BinaryOp::Mul => Some(Self::Mul),
            BinaryOp::Shl => Some(Self::Shl),
            _ => None,
        }
    }

    /// The representable value nearest to the true result, and whether the two differ.
    #[inline]
    pub(super) fn saturate(self, sign: Signedness, width: u32, a: u128, b: u128) -> (u128, bool) {
        match sign {
            Signedness::Unsigned => self.saturate_unsigned(width, a, b),
            Signedness::Signed => self.saturate_signed(width, a, b),
        }
    }

    fn saturate_unsigned(self, width: u32, a: u128, b: u128) -> (u128, bool) {
        let max = mask(width);
        let (exact, limit) = match self {
            Self::Add => (a.checked_add(b), max),
            Self::Sub => (a.checked_sub(b), 0),
            Self::Mul => (a.checked_mul(b), max),
            Self::Shl => (Some(a << b).filter(|shifted| shifted >> b == a), max),
        };
        exact.filter(|&value| value <= max).map_or((limit, true), |value| (value, false))
    }

    fn saturate_signed(self, width: u32, a: u128, b: u128) -> (u128, bool) {
        let (x, y) = (to_signed(width, a), to_signed(width, b));
        let (exact, overflows_downward) = match self {
            Self::Add => (x.checked_add(y), x < 0),
            Self::Sub => (x.checked_sub(y), x < 0),
            Self::Mul => (x.checked_mul(y), (x < 0) != (y < 0)),
            Self::Shl => (Some(x << b).filter(|shifted| shifted >> b == x), x < 0),
        };
        match exact.filter(|&value| to_signed(width, value.cast_unsigned()) == value) {
            Some(value) => (from_signed(width, value), false),
            None if overflows_downward => (signed_min(width), true),
            None => (signed_max(width), true),
        }
    }
}

fn poison_if(is_poison: bool, value: u128) -> Evaluation {
    if is_poison { Evaluation::Poison } else { Evaluation::Value(value) }
}

fn magnitude(width: u32, value: u128) -> u128 {
    if is_negative(width, value) { negate(width, value) } else { value }
}

pub(super) fn binary(op: BinaryOp, flags: InstFlags, width: u32, a: u128, b: u128) -> Evaluation {
    use BinaryOp::*;
    let unless_wrapped = |op: Overflowing, value: u128| {
        let wraps = Signedness::without_wrap(flags).any(|sign| op.saturate(sign, width, a, b).1);
        poison_if(wraps, value & mask(width))
    };
    let unless_inexact =
        |lost: u128, value| poison_if(flags.contains(InstFlags::EXACT) && lost != 0, value);
    let with_sign = |negative, value| if negative { negate(width, value) } else { value };
    let divide_magnitudes = || divide(magnitude(width, a), magnitude(width, b));
    match op {
        UDiv | SDiv | URem | SRem if b == 0 => Evaluation::UndefinedBehavior,
        SDiv | SRem if a == signed_min(width) && b == mask(width) => Evaluation::UndefinedBehavior,
        Shl | LShr | AShr if b >= u128::from(width) => Evaluation::Poison,
        Add => unless_wrapped(Overflowing::Add, a.wrapping_add(b)),
        Sub => unless_wrapped(Overflowing::Sub, a.wrapping_sub(b)),
        Mul => unless_wrapped(Overflowing::Mul, a.wrapping_mul(b)),
        Shl => unless_wrapped(Overflowing::Shl, a << b),
        UDiv => {
            let (quotient, remainder) = divide(a, b);
            unless_inexact(remainder, quotient)
        }
        SDiv => {
            let (quotient, remainder) = divide_magnitudes();
            unless_inexact(remainder, with_sign(is_negative(width, a ^ b), quotient))
        }
        URem => Evaluation::Value(divide(a, b).1),
        SRem => Evaluation::Value(with_sign(is_negative(width, a), divide_magnitudes().1)),
        LShr => unless_inexact(a & ((1 << b) - 1), a >> b),
        AShr => unless_inexact(a & ((1 << b) - 1), from_signed(width, to_signed(width, a) >> b)),
        And => Evaluation::Value(a & b),
        Or => poison_if(flags.contains(InstFlags::DISJOINT) && a & b != 0, a | b),
        Xor => Evaluation::Value(a ^ b),
        _ => Evaluation::Unknown,
    }
}

/// `None` if the predicate is not modelled.
pub(super) fn compare(predicate: IntPredicate, width: u32, a: u128, b: u128) -> Option<bool> {
    let (x, y) = (to_signed(width, a), to_signed(width, b));
    Some(match predicate {
        IntPredicate::Eq => a == b,
        IntPredicate::Ne => a != b,
        IntPredicate::Ugt => a > b,
        IntPredicate::Uge => a >= b,
        IntPredicate::Ult => a < b,
        IntPredicate::Ule => a <= b,
        IntPredicate::Sgt => x > y,
        IntPredicate::Sge => x >= y,
        IntPredicate::Slt => x < y,
        IntPredicate::Sle => x <= y,
        _ => return None,
    })
}

pub(super) fn cast(op: CastOp, flags: InstFlags, from: u32, to: u32, a: u128) -> Evaluation {
    match op {
        CastOp::Trunc => {
            let kept = a & mask(to);
            let wraps = Signedness::without_wrap(flags).any(|sign| match sign {
                Signedness::Unsigned => kept != a,
                Signedness::Signed => to_signed(to, kept) != to_signed(from, a),
            });
            poison_if(wraps, kept)
        }
        CastOp::ZExt => poison_if(flags.contains(InstFlags::NNEG) && is_negative(from, a), a),
        CastOp::SExt => Evaluation::Value(from_signed(to, to_signed(from, a))),
        _ => Evaluation::Unknown,
    }
}

/// `arguments` are those of the call, padded with zeros.
pub(super) fn intrinsic(which: Intrinsic, width: u32, arguments: [u128; 3]) -> Evaluation {
    use Signedness::{Signed, Unsigned};
    let [a, b, c] = arguments;
    let sign_bit = signed_min(width);
    let amount = || divide(c, width.into()).1;
    Evaluation::Value(match which {
        Intrinsic::Abs if b != 0 && a == sign_bit => return Evaluation::Poison,
        Intrinsic::Ctlz | Intrinsic::Cttz if b != 0 && a == 0 => return Evaluation::Poison,
        Intrinsic::SMin => (a ^ sign_bit).min(b ^ sign_bit) ^ sign_bit,
        Intrinsic::SMax => (a ^ sign_bit).max(b ^ sign_bit) ^ sign_bit,
        Intrinsic::UMin => a.min(b),
        Intrinsic::UMax => a.max(b),
        Intrinsic::Abs => magnitude(width, a),
        Intrinsic::CtPop => a.count_ones().into(),
        Intrinsic::Ctlz => leading_zeros(width, a).into(),
        Intrinsic::Cttz => a.trailing_zeros().min(width).into(),
        Intrinsic::BSwap => a.swap_bytes() >> (MAX_WIDTH - width),
        Intrinsic::BitReverse => a.reverse_bits() >> (MAX_WIDTH - width),
        Intrinsic::UAddSat => Overflowing::Add.saturate(Unsigned, width, a, b).0,
        Intrinsic::USubSat => Overflowing::Sub.saturate(Unsigned, width, a, b).0,
        Intrinsic::SAddSat => Overflowing::Add.saturate(Signed, width, a, b).0,
        Intrinsic::SSubSat => Overflowing::Sub.saturate(Signed, width, a, b).0,
        Intrinsic::FShl => match amount() {
            0 => a,
            by => (a << by | b >> (u128::from(width) - by)) & mask(width),
        },
        Intrinsic::FShr => match amount() {
            0 => b,
            by => (a << (u128::from(width) - by) | b >> by) & mask(width),
        },
    })
}
