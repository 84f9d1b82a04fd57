//! The reference arithmetic against Rust's own.

use attributor_ir::BinaryOp::*;
use quickcheck::Gen;

use super::random::edge_value;
use super::*;
use Evaluation::{Poison, UndefinedBehavior, Value};

macro_rules! agrees_with_native {
    ($name:ident, $unsigned:ty, $signed:ty) => {
        #[test]
        fn $name() {
            const WIDTH: u32 = <$unsigned>::BITS;
            let mut random = Gen::from_size_and_seed(100, 1);
            let unsigned = |value: $unsigned| Value(value as u128);
            let signed = |value: $signed| unsigned(value as $unsigned);
            for _ in 0..2000 {
                let [x, y, z] = [(); 3].map(|()| edge_value(&mut random, WIDTH));
                let (a, b, s, t) = (x as $unsigned, y as $unsigned, x as $signed, y as $signed);
                let by = u32::try_from(y).ok().filter(|&by| by < WIDTH);
                let shl = by.map(|by| a << by);
                let lshr = by.map(|by| a >> by);
                let ashr = by.map(|by| (s >> by) as $unsigned);
                let undone = |undo: &dyn Fn(u32) -> bool| by.is_some_and(undo);
                let bits = |value: Option<$signed>| value.map(|value| value as $unsigned);
                let is_aligned = undone(&|by| a.trailing_zeros() >= by);
                for (op, flags, expected) in [
                    (Add, NONE, Some(a.wrapping_add(b))),
                    (Sub, NONE, Some(a.wrapping_sub(b))),
                    (Mul, NONE, Some(a.wrapping_mul(b))),
                    (Add, InstFlags::NUW, a.checked_add(b)),
                    (Sub, InstFlags::NUW, a.checked_sub(b)),
                    (Mul, InstFlags::NUW, a.checked_mul(b)),
                    (Add, InstFlags::NSW, bits(s.checked_add(t))),
                    (Sub, InstFlags::NSW, bits(s.checked_sub(t))),
                    (Mul, InstFlags::NSW, bits(s.checked_mul(t))),
                    (Shl, NONE, shl),
                    (Shl, InstFlags::NUW, shl.filter(|_| undone(&|by| a << by >> by == a))),
                    (Shl, InstFlags::NSW, shl.filter(|_| undone(&|by| s << by >> by == s))),
                    (LShr, NONE, lshr),
                    (AShr, NONE, ashr),
                    (LShr, InstFlags::EXACT, lshr.filter(|_| is_aligned)),
                    (AShr, InstFlags::EXACT, ashr.filter(|_| is_aligned)),
                    (And, NONE, Some(a & b)),
                    (Or, NONE, Some(a | b)),
                    (Or, InstFlags::DISJOINT, (a & b == 0).then_some(a | b)),
                    (Xor, NONE, Some(a ^ b)),
                ] {
                    let actual = concrete::binary(op, flags, WIDTH, x, y);
                    assert_eq!(
                        actual,
                        expected.map_or(Poison, unsigned),
                        "{op:?} {flags:?} {x} {y}"
                    );
                }
                for (div, rem, quotient, remainder) in [
                    (UDiv, URem, a.checked_div(b), a.checked_rem(b)),
                    (SDiv, SRem, bits(s.checked_div(t)), bits(s.checked_rem(t))),
                ] {
                    let apply = |op, flags| concrete::binary(op, flags, WIDTH, x, y);
                    let quotient = quotient.map_or(UndefinedBehavior, unsigned);
                    let exact = if remainder.unwrap_or(0) == 0 { quotient } else { Poison };
                    assert_eq!(apply(div, NONE), quotient);
                    assert_eq!(apply(div, InstFlags::EXACT), exact);
                    assert_eq!(apply(rem, NONE), remainder.map_or(UndefinedBehavior, unsigned));
                }
                let count = |count: u32| Value(count.into());
                let turn = (z % u128::from(WIDTH)) as u32;
                for (which, second, expected) in [
                    (Intrinsic::SMin, y, signed(s.min(t))),
                    (Intrinsic::SMax, y, signed(s.max(t))),
                    (Intrinsic::UMin, y, unsigned(a.min(b))),
                    (Intrinsic::UMax, y, unsigned(a.max(b))),
                    (Intrinsic::Abs, 0, signed(s.wrapping_abs())),
                    (Intrinsic::Abs, 1, s.checked_abs().map_or(Poison, signed)),
                    (Intrinsic::CtPop, 0, count(a.count_ones())),
                    (Intrinsic::Ctlz, 0, count(a.leading_zeros())),
                    (Intrinsic::Cttz, 0, count(a.trailing_zeros())),
                    (Intrinsic::Ctlz, 1, if a == 0 { Poison } else { count(a.leading_zeros()) }),
                    (Intrinsic::Cttz, 1, if a == 0 { Poison } else { count(a.trailing_zeros()) }),
                    (Intrinsic::BSwap, 0, unsigned(a.swap_bytes())),
                    (Intrinsic::BitReverse, 0, unsigned(a.reverse_bits())),
                    (Intrinsic::UAddSat, y, unsigned(a.saturating_add(b))),
                    (Intrinsic::USubSat, y, unsigned(a.saturating_sub(b))),
                    (Intrinsic::SAddSat, y, signed(s.saturating_add(t))),
                    (Intrinsic::SSubSat, y, signed(s.saturating_sub(t))),
                    (Intrinsic::FShl, y, unsigned(a << turn | b.unbounded_shr(WIDTH - turn))),
                    (Intrinsic::FShr, y, unsigned(a.unbounded_shl(WIDTH - turn) | b >> turn)),
                ] {
                    let actual = concrete::intrinsic(which, WIDTH, [x, second, z]);
                    assert_eq!(actual, expected, "{which:?} {x} {second} {z}");
                }
                let orders =
                    [a == b, a != b, a > b, a >= b, a < b, a <= b, s > t, s >= t, s < t, s <= t];
                assert_eq!(PREDICATES.map(|predicate| holds(predicate, WIDTH, x, y)), orders);

                let byte = |value: Option<u8>| value.map_or(Poison, |value| Value(value.into()));
                let trunc = |flags| concrete::cast(CastOp::Trunc, flags, WIDTH, 8, x);
                assert_eq!(trunc(NONE), byte(Some(a as u8)));
                assert_eq!(trunc(InstFlags::NUW), byte(u8::try_from(a).ok()));
                assert_eq!(trunc(InstFlags::NSW), byte(i8::try_from(s).ok().map(|v| v as u8)));
                let extend = |op, flags| concrete::cast(op, flags, 8, WIDTH, x & 0xff);
                assert_eq!(extend(CastOp::SExt, NONE), signed((a as i8).into()));
                assert_eq!(extend(CastOp::ZExt, NONE), byte(Some(a as u8)));
                assert_eq!(extend(CastOp::ZExt, InstFlags::NNEG), byte(u8::try_from(a as i8).ok()));
            }
        }
    };
}

agrees_with_native!(agrees_at_16_bits, u16, i16);
agrees_with_native!(agrees_at_32_bits, u32, i32);
agrees_with_native!(agrees_at_64_bits, u64, i64);
agrees_with_native!(agrees_at_128_bits, u128, i128);
