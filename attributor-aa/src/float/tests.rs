//! The rules for classes against this machine's arithmetic, and the reading of constants.

use attributor_ir::{FloatKind, FloatOp, FloatPredicate, FpClasses};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Double, Single};

use super::class_of_literal;
use super::classes::{Relations, Rule, arithmetic, with_sign};

fn class(value: f32) -> FpClasses {
    super::number::class(Single::from_bits(value.to_bits().into()))
}

/// The ends of each class, and some numbers between.
fn samples() -> impl Iterator<Item = f32> {
    let subnormals = [1, 2, 0x007f_ffff].map(f32::from_bits);
    let normals =
        [f32::MIN_POSITIVE, 1.5 * f32::MIN_POSITIVE, 1e-20, 0.5, 1.0, 3.0, 1e20, f32::MAX];
    let others = [0.0, f32::INFINITY, f32::NAN, f32::from_bits(0x7f80_0001)];
    subnormals.into_iter().chain(normals).chain(others).flat_map(|value| [value, -value])
}

#[test]
fn functions_of_one_operand_give_a_class_that_their_rule_allows() {
    type Function = fn(f32) -> f32;
    let rules: [(Rule, &[Function]); 8] = [
        (Rule::GROW, &[|x| x * 1.0, |x| x * 1024.0]),
        (Rule::SHRINK, &[|x| x * 1.0, |x| x / 1024.0]),
        (Rule::ROUND, &[f32::floor, f32::ceil, f32::trunc, f32::round, f32::round_ties_even]),
        (Rule::SQUARE_ROOT, &[f32::sqrt]),
        (Rule::EXPONENTIAL, &[f32::exp, f32::exp2]),
        (Rule::LOGARITHM, &[f32::ln, f32::log2, f32::log10]),
        (Rule::WAVE, &[f32::sin, f32::cos]),
        (Rule::SCALE, &[|x| x * 1024.0, |x| x / 1024.0]),
    ];
    for x in samples() {
        for (index, (rule, functions)) in rules.iter().enumerate() {
            for function in *functions {
                assert!(rule.apply(class(x)).contains(class(function(x))), "rule {index}, {x:e}");
            }
        }
        let wide = super::number::class(Double::from_bits(f64::from(x).to_bits().into()));
        assert!(Rule::WIDEN.apply(class(x)).contains(wide), "{x:e}");
    }
}

#[test]
fn operators_give_a_class_that_their_rule_allows() {
    use FloatOp::*;
    for (x, y) in samples().flat_map(|x| samples().map(move |y| (x, y))) {
        let results = [(FNeg, -x), (FAdd, x + y), (FSub, x - y), (FMul, x * y), (FDiv, x / y)];
        for (op, result) in results.into_iter().chain([(FRem, x % y)]) {
            assert!(arithmetic(op, class(x), class(y)).contains(class(result)), "{x} {op:?} {y}");
        }
        assert!(with_sign(class(x), class(y)).contains(class(x.copysign(y))));
    }
}

#[test]
fn a_decided_comparison_agrees_with_the_machine() {
    use FloatPredicate::*;
    let mut decided = 0;
    for (x, y) in samples().flat_map(|x| samples().map(move |y| (x, y))) {
        let nan = x.is_nan() || y.is_nan();
        let ordered = [(Oeq, x == y), (Ogt, x > y), (Oge, x >= y), (Olt, x < y), (Ole, x <= y)];
        let unordered = [(Ueq, x == y), (Ugt, x > y), (Uge, x >= y), (Ult, x < y), (Ule, x <= y)];
        let others = [(One, x != y && !nan), (Une, x != y), (Ord, !nan), (Uno, nan), (True, true)];
        let all = ordered.into_iter().chain(unordered.map(|(it, holds)| (it, holds || nan)));
        for (predicate, holds) in all.chain(others) {
            if let Some(answer) = Relations::between(class(x), class(y)).decide(predicate) {
                assert_eq!(answer, holds, "{x} {predicate:?} {y}");
                decided += 1;
            }
        }
    }
    assert!(decided > 10_000);
}

#[test]
fn a_literal_has_the_class_of_its_own_type() {
    use FloatKind::*;
    let cases = [
        (Float, "0x36A0000000000000", "psub"),
        (Double, "0x36A0000000000000", "pnorm"),
        (Float, "0x7FF4000000000000", "snan"),
        (Double, "-0.000000e+00", "nzero"),
        (Half, "0xHFC00", "ninf"),
        (BFloat, "0xR0001", "psub"),
        (X86Fp80, "0xKBFFF8000000000000000", "nnorm"),
        (Fp128, "0xL00000000000000007FFF000000000000", "pinf"),
    ];
    for (kind, text, wanted) in cases {
        assert_eq!(class_of_literal(kind, text.as_bytes()).unwrap().spell(), wanted, "{text}");
    }
}
