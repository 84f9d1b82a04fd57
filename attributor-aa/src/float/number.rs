//! Floating-point constants, and the arithmetic on them that is the same in every environment.
//!
//! A result that is rounded depends on the rounding mode, a subnormal on whether the machine flushes
//! it, and the sign of a difference that is zero on the mode again. Those are not computed, and nor
//! is anything that raises a flag. So a fold is right even where a program changes the mode without
//! telling the compiler.

use attributor_ir::{
    Const, ConstKind, FloatKind, FloatOp, FpClasses, Module, NewConst, Type, TypeData,
};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Status, StatusAnd};

use super::classes::{Relations, negated};

/// A `float` or a `double` that is zero or normal. It holds the bits of the equal `double`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Number(u64);

impl Number {
    /// Whether values of type `ty` are computed.
    pub(crate) fn fits(module: &Module, ty: Type) -> bool {
        matches!(module.ty(ty), TypeData::Float(FloatKind::Float | FloatKind::Double))
    }

    pub(crate) fn of_constant(module: &Module, constant: Const) -> Option<Self> {
        let data = module.constant(constant);
        let ConstKind::Literal(text) = data.kind else { return None };
        Self::new(module, data.ty, read_double(str::from_utf8(module.text(text)).ok()?)?)
    }

    /// `value`, if the type `ty` holds it exactly, as zero or a normal number.
    fn new(module: &Module, ty: Type, value: Double) -> Option<Self> {
        let class: FpClasses = match module.ty(ty) {
            TypeData::Float(FloatKind::Float) => class::<Single>(exact(value.convert(&mut false))?),
            TypeData::Float(FloatKind::Double) => class(value),
            _ => return None,
        };
        (FpClasses::ZERO | FpClasses::NORMAL).contains(class).then(|| Self(value.to_bits() as u64))
    }

    fn double(self) -> Double {
        Double::from_bits(self.0.into())
    }

    pub(crate) fn value(self) -> f64 {
        f64::from_bits(self.0)
    }

    /// The constant of type `ty`, which is the type that it was computed in.
    pub(crate) fn to_constant(self, module: &Module, ty: Type) -> NewConst {
        match module.ty(ty) {
            TypeData::Float(FloatKind::Float) => NewConst::Float(self.value() as f32),
            _ => NewConst::Double(self.value()),
        }
    }

    /// The result of `op` in the type `ty`. `fneg` ignores `other`.
    pub(crate) fn apply(self, op: FloatOp, other: Self, module: &Module, ty: Type) -> Option<Self> {
        let (left, right) = (self.double(), other.double());
        let result: Double = match op {
            FloatOp::FNeg => -left,
            FloatOp::FAdd => exact(left + right).filter(|sum| !sum.is_zero() || self == other)?,
            FloatOp::FSub => exact(left - right).filter(|difference| !difference.is_zero())?,
            FloatOp::FMul => exact(left * right)?,
            FloatOp::FDiv => exact(left / right)?,
            _ => return None,
        };
        Self::new(module, ty, result)
    }

    pub(crate) fn converted(self, module: &Module, ty: Type) -> Option<Self> {
        Self::new(module, ty, self.double())
    }

    pub(crate) fn from_integer(value: i128, module: &Module, ty: Type) -> Option<Self> {
        Self::new(module, ty, exact(Double::from_i128(value))?)
    }

    /// The integer that it equals.
    pub(crate) fn to_integer(self) -> Option<i128> {
        exact(self.double().to_i128(128))
    }

    pub(crate) fn relation_to(self, other: Self) -> Relations {
        match self.value().partial_cmp(&other.value()) {
            Some(std::cmp::Ordering::Less) => Relations::LESS,
            Some(std::cmp::Ordering::Equal) => Relations::EQUAL,
            Some(std::cmp::Ordering::Greater) => Relations::GREATER,
            None => Relations::UNORDERED,
        }
    }
}

fn exact<T>(result: StatusAnd<T>) -> Option<T> {
    (result.status == Status::OK).then_some(result.value)
}

/// A decimal number, or the bits of a `double`. LLVM writes a `float` in the same two ways.
fn read_double(text: &str) -> Option<Double> {
    let bits: u64 = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => text.parse::<f64>().ok()?.to_bits(),
    };
    Some(Double::from_bits(bits.into()))
}

/// The class of the number that `text` spells in a type of this `kind`.
pub(crate) fn class_of_literal(kind: FloatKind, text: &[u8]) -> Option<FpClasses> {
    let text: &str = str::from_utf8(text).ok()?;
    let bits = |prefix: &str| u128::from_str_radix(text.strip_prefix(prefix)?, 16).ok();
    match kind {
        FloatKind::Half if let Some(bits) = bits("0xH") => Some(class(Half::from_bits(bits))),
        FloatKind::BFloat if let Some(bits) = bits("0xR") => Some(class(BFloat::from_bits(bits))),
        FloatKind::X86Fp80 => Some(class(X87DoubleExtended::from_bits(bits("0xK")?))),
        // The low half is written first.
        FloatKind::Fp128 => Some(class(Quad::from_bits(bits("0xL")?.rotate_left(64)))),
        FloatKind::Half => Some(narrowed_class::<Half>(read_double(text)?)),
        FloatKind::BFloat => Some(narrowed_class::<BFloat>(read_double(text)?)),
        FloatKind::Float => Some(narrowed_class::<Single>(read_double(text)?)),
        FloatKind::Double => Some(class(read_double(text)?)),
        _ => None,
    }
}

fn narrowed_class<F: Float>(value: Double) -> FpClasses
where
    Double: FloatConvert<F>,
{
    // A conversion would make a signalling NaN quiet.
    if value.is_nan() { class(value) } else { class::<F>(value.convert(&mut false).value) }
}

pub(super) fn class<F: Float>(value: F) -> FpClasses {
    let positive: FpClasses = if value.is_signaling() {
        FpClasses::SIGNALING_NAN
    } else if value.is_nan() {
        FpClasses::QUIET_NAN
    } else if value.is_infinite() {
        FpClasses::POSITIVE_INFINITY
    } else if value.is_zero() {
        FpClasses::POSITIVE_ZERO
    } else if value.is_denormal() {
        FpClasses::POSITIVE_SUBNORMAL
    } else {
        FpClasses::POSITIVE_NORMAL
    };
    if value.is_negative() { negated(positive) } else { positive }
}
