//! Checks of the abstract domains against concrete arithmetic, and the inputs that they share.

mod arithmetic;
mod examples;
mod exhaustive;
mod lattice;
mod random;

use attributor_ir::{BinaryOp, CastOp, InstFlags, IntPredicate};

use super::concrete::{self, Evaluation};
use super::word::mask;
use super::{ConstantRange, Integers, Intrinsic};

const CAP: usize = 7;
const NONE: InstFlags = InstFlags::empty();
const WRAP_FLAGS: [InstFlags; 4] =
    [NONE, InstFlags::NUW, InstFlags::NSW, InstFlags::NUW.union(InstFlags::NSW)];

const PREDICATES: [IntPredicate; 10] = {
    use IntPredicate::*;
    [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
};
const UNARY_INTRINSICS: [Intrinsic; 2] = [Intrinsic::CtPop, Intrinsic::BitReverse];
const FLAGGED_INTRINSICS: [Intrinsic; 3] = [Intrinsic::Abs, Intrinsic::Ctlz, Intrinsic::Cttz];
const BINARY_INTRINSICS: [Intrinsic; 8] = {
    use Intrinsic::*;
    [SMin, SMax, UMin, UMax, UAddSat, USubSat, SAddSat, SSubSat]
};
const FUNNEL_SHIFTS: [Intrinsic; 2] = [Intrinsic::FShl, Intrinsic::FShr];

/// Every operator with every combination of flags that it can have.
fn operators() -> Vec<(BinaryOp, InstFlags)> {
    use BinaryOp::*;
    let mut all = vec![(URem, NONE), (SRem, NONE), (And, NONE), (Xor, NONE)];
    all.extend([(Or, NONE), (Or, InstFlags::DISJOINT)]);
    for op in [Add, Sub, Mul, Shl] {
        all.extend(WRAP_FLAGS.map(|flags| (op, flags)));
    }
    for op in [UDiv, SDiv, LShr, AShr] {
        all.extend([(op, NONE), (op, InstFlags::EXACT)]);
    }
    all
}

/// Every cast from one width to the other.
fn casts(from: u32, to: u32) -> Vec<(CastOp, InstFlags)> {
    match from.cmp(&to) {
        std::cmp::Ordering::Less => {
            vec![(CastOp::ZExt, NONE), (CastOp::ZExt, InstFlags::NNEG), (CastOp::SExt, NONE)]
        }
        std::cmp::Ordering::Equal => Vec::new(),
        std::cmp::Ordering::Greater => WRAP_FLAGS.map(|flags| (CastOp::Trunc, flags)).to_vec(),
    }
}

/// The operations that have an overflow bit, each unsigned and signed.
fn checked_operators() -> impl Iterator<Item = (BinaryOp, bool)> {
    [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul]
        .into_iter()
        .flat_map(|op| [(op, false), (op, true)])
}

fn overflow_bit(op: BinaryOp, signed: bool, width: u32, a: u128, b: u128) -> u128 {
    let flags = if signed { InstFlags::NSW } else { InstFlags::NUW };
    (concrete::binary(op, flags, width, a, b) == Evaluation::Poison).into()
}

fn holds(predicate: IntPredicate, width: u32, a: u128, b: u128) -> bool {
    concrete::compare(predicate, width, a, b).unwrap()
}

/// Exactly `values`.
fn set(width: u32, values: impl IntoIterator<Item = u128>) -> Integers {
    let mut points = values.into_iter().map(super::interval::Interval::point).collect();
    Integers::covering(width, &mut points, usize::MAX)
}

fn range(width: u32, first: i128, last: i128) -> Integers {
    Integers::from_range(ConstantRange::inclusive(width, first as u128, last as u128))
}

fn all_ranges(width: u32) -> Vec<ConstantRange> {
    let mut all = vec![ConstantRange::empty(width), ConstantRange::full(width)];
    for first in 0..=mask(width) {
        all.extend((0..mask(width)).map(|span| ConstantRange::spanning(width, first, span)));
    }
    all
}

/// The values whose bit is set in `bits`.
fn values_in(bits: u32) -> impl Iterator<Item = u128> {
    (0..u32::BITS - bits.leading_zeros())
        .filter(move |index| bits >> index & 1 == 1)
        .map(u128::from)
}

/// Every range, and every other set of at most `max_set_size` members.
fn all_integers(width: u32, max_set_size: u32) -> Vec<Integers> {
    let subsets = (0..1_u32 << (1 << width)).filter(|bits| bits.count_ones() <= max_set_size);
    let sets =
        subsets.map(|bits| set(width, values_in(bits))).filter(|set| set.as_range().is_none());
    all_ranges(width).into_iter().map(Integers::from_range).chain(sets).collect()
}
