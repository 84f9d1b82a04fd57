//! The classes that the result of an operation may have, given those that its operands may have.
//!
//! The rules are those of the default environment, in which a number is rounded to the nearest. An
//! operation on a NaN gives a quiet one, or the same (LangRef, "Behavior of Floating-Point NaN
//! values").

use attributor_ir::{FloatOp, FloatPredicate, FpClasses as C};

pub(crate) const POSITIVE: C = C::POSITIVE_ZERO.union(POSITIVE_FINITE).union(C::POSITIVE_INFINITY);
const POSITIVE_FINITE: C = C::POSITIVE_ZERO.union(C::POSITIVE_SUBNORMAL).union(C::POSITIVE_NORMAL);
const NEGATIVE: C = negated(POSITIVE);
const FINITE: C = POSITIVE_FINITE.union(negated(POSITIVE_FINITE));
const ZERO: C = C::POSITIVE_ZERO;
const SMALL: C = C::POSITIVE_SUBNORMAL;
const NORMAL: C = C::POSITIVE_NORMAL;
const INFINITY: C = C::POSITIVE_INFINITY;
const INVALID: C = C::QUIET_NAN;

/// What a function of one operand gives for each class of numbers, from the least to the greatest.
#[derive(Clone, Copy)]
pub(crate) struct Rule([C; 8]);

impl Rule {
    /// `floor` and the other functions that round to an integer.
    pub(crate) const ROUND: Self =
        Self::odd([ZERO, ZERO.union(NORMAL), ZERO.union(NORMAL), INFINITY]);
    pub(crate) const SQUARE_ROOT: Self =
        Self([INVALID, INVALID, INVALID, C::NEGATIVE_ZERO, ZERO, NORMAL, NORMAL, INFINITY]);
    pub(crate) const EXPONENTIAL: Self = {
        let large: C = NORMAL.union(INFINITY);
        Self([ZERO, POSITIVE_FINITE, NORMAL, NORMAL, NORMAL, NORMAL, large, INFINITY])
    };
    pub(crate) const LOGARITHM: Self = {
        let (pole, finite): (C, C) = (C::NEGATIVE_INFINITY, FINITE.difference(C::NEGATIVE_ZERO));
        Self([INVALID, INVALID, INVALID, pole, pole, C::NEGATIVE_NORMAL, finite, INFINITY])
    };
    /// `sin` and `cos`.
    pub(crate) const WAVE: Self = Self::odd([FINITE, FINITE, FINITE, INVALID]);
    /// A multiplication by some power of two, or a conversion to a type with fewer exponents.
    pub(crate) const SCALE: Self = Self::odd([ZERO, POSITIVE, POSITIVE, INFINITY]);
    /// A multiplication by a power of two that is at least 1.
    pub(crate) const GROW: Self =
        Self::odd([ZERO, POSITIVE.difference(ZERO), NORMAL.union(INFINITY), INFINITY]);
    /// The same for one that is at most 1.
    pub(crate) const SHRINK: Self = Self::odd([ZERO, ZERO.union(SMALL), POSITIVE_FINITE, INFINITY]);
    /// A conversion to a type in which every subnormal of the old one is normal, or a fraction.
    pub(crate) const WIDEN: Self = Self::odd([ZERO, NORMAL, NORMAL, INFINITY]);
    /// A conversion to a type with the same exponents.
    pub(crate) const KEEP: Self = Self::odd([ZERO, SMALL, NORMAL, INFINITY]);

    /// The rule for a function that gives these for positive numbers, and their negations for others.
    const fn odd([zero, small, normal, infinity]: [C; 4]) -> Self {
        let [a, b, c, d] = [negated(infinity), negated(normal), negated(small), negated(zero)];
        Self([a, b, c, d, zero, small, normal, infinity])
    }

    pub(crate) fn apply(self, operand: C) -> C {
        numbers(operand).map(|class| self.0[rank(class)]).collect::<C>() | passed_on(operand)
    }
}

/// The classes of numbers in `classes`, one by one.
fn numbers(classes: C) -> impl Iterator<Item = C> {
    (classes - C::NAN).iter()
}

/// The place of one class of numbers in their order, from 0 to 7.
fn rank(class: C) -> usize {
    (class.bits().ilog2() - C::NEGATIVE_INFINITY.bits().ilog2()) as usize
}

/// The NaNs that an operation gives because its operands have these classes.
pub(crate) fn passed_on(operands: C) -> C {
    if operands.intersects(C::NAN) { C::QUIET_NAN | (operands & C::NAN) } else { C::empty() }
}

pub(crate) const fn negated(classes: C) -> C {
    let numbers = (classes.bits() >> 2) as u8;
    C::from_bits_retain((numbers.reverse_bits() as u16) << 2).union(classes.intersection(C::NAN))
}

pub(crate) fn absolute(classes: C) -> C {
    (classes | negated(classes)) - NEGATIVE
}

/// `magnitude` with the signs that `sign` may have. That of a NaN is unknown.
pub(crate) fn with_sign(magnitude: C, sign: C) -> C {
    let mut classes = C::empty();
    if sign.intersects(POSITIVE | C::NAN) {
        classes |= absolute(magnitude);
    }
    if sign.intersects(NEGATIVE | C::NAN) {
        classes |= negated(absolute(magnitude));
    }
    classes
}

/// `classes`, on a machine that may take a subnormal for the zero of its sign, or for a positive one.
pub(crate) fn flushed(mut classes: C) -> C {
    if classes.contains(C::NEGATIVE_SUBNORMAL) {
        classes |= C::ZERO;
    }
    if classes.contains(SMALL) {
        classes |= ZERO;
    }
    classes
}

/// The result of `op`. `fneg` ignores `right`.
pub(crate) fn arithmetic(op: FloatOp, left: C, right: C) -> C {
    let (rule, right): (fn(C, C) -> C, C) = match op {
        FloatOp::FNeg => return negated(left),
        FloatOp::FAdd => (sum, right),
        FloatOp::FSub => (sum, negated(right)),
        FloatOp::FMul => (product, right),
        FloatOp::FDiv => (quotient, right),
        FloatOp::FRem => (remainder, right),
        _ => return C::all(),
    };
    let results = numbers(left).flat_map(|a| numbers(right).map(move |b| rule(a, b)));
    results.collect::<C>() | passed_on(left | right)
}

fn sum(a: C, b: C) -> C {
    let have_one_sign: bool = POSITIVE.contains(a) == POSITIVE.contains(b);
    match (absolute(a), absolute(b)) {
        (INFINITY, INFINITY) if !have_one_sign => INVALID,
        (ZERO, ZERO) if !have_one_sign => ZERO,
        (INFINITY, _) | (_, ZERO) => a,
        (_, INFINITY) | (ZERO, _) => b,
        _ if !have_one_sign => FINITE - C::NEGATIVE_ZERO,
        (SMALL, SMALL) => with_sign(SMALL | NORMAL, a),
        _ => with_sign(NORMAL | INFINITY, a),
    }
}

fn product(a: C, b: C) -> C {
    let magnitude: C = match (absolute(a), absolute(b)) {
        (ZERO, INFINITY) | (INFINITY, ZERO) => INVALID,
        (ZERO, _) | (_, ZERO) => ZERO,
        (INFINITY, _) | (_, INFINITY) => INFINITY,
        _ => POSITIVE,
    };
    if POSITIVE.contains(a) == POSITIVE.contains(b) { magnitude } else { negated(magnitude) }
}

fn quotient(a: C, b: C) -> C {
    let inverse: C = match absolute(b) {
        ZERO => INFINITY,
        INFINITY => ZERO,
        _ => NORMAL,
    };
    product(a, with_sign(inverse, b))
}

fn remainder(a: C, b: C) -> C {
    match (absolute(a), absolute(b)) {
        (INFINITY, _) | (_, ZERO) => INVALID,
        (ZERO, _) => a,
        _ => with_sign(POSITIVE_FINITE, a),
    }
}

bitflags::bitflags! {
    /// How two numbers may relate.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Relations: u8 {
        const LESS = 1;
        const EQUAL = 2;
        const GREATER = 4;
        const UNORDERED = 8;
    }
}

impl Relations {
    /// Those between any of `left` and any of `right`.
    pub(crate) fn between(left: C, right: C) -> Self {
        let one = |a: C, b: C| match absolute(a | b) {
            ZERO => Self::EQUAL,
            INFINITY if a == b => Self::EQUAL,
            _ if a == b => Self::LESS | Self::EQUAL | Self::GREATER,
            _ if rank(a) < rank(b) => Self::LESS,
            _ => Self::GREATER,
        };
        let mut relations: Self =
            numbers(left).flat_map(|a| numbers(right).map(move |b| one(a, b))).collect();
        relations.set(Self::UNORDERED, (left | right).intersects(C::NAN));
        relations
    }

    /// Those for which `predicate` is true.
    pub(crate) fn accepted_by(predicate: FloatPredicate) -> Self {
        use FloatPredicate as P;
        let ordered: Self = match predicate {
            P::Oeq | P::Ueq => Self::EQUAL,
            P::Ogt | P::Ugt => Self::GREATER,
            P::Oge | P::Uge => Self::GREATER | Self::EQUAL,
            P::Olt | P::Ult => Self::LESS,
            P::Ole | P::Ule => Self::LESS | Self::EQUAL,
            P::One | P::Une => Self::LESS | Self::GREATER,
            P::Ord | P::True => Self::all() - Self::UNORDERED,
            _ => Self::empty(),
        };
        let accepts_nan = matches!(
            predicate,
            P::Ueq | P::Ugt | P::Uge | P::Ult | P::Ule | P::Une | P::Uno | P::True
        );
        if accepts_nan { ordered | Self::UNORDERED } else { ordered }
    }

    /// What `predicate` gives, if that is the same for all of these.
    pub(crate) fn decide(self, predicate: FloatPredicate) -> Option<bool> {
        let accepted: Self = Self::accepted_by(predicate);
        (accepted.contains(self) != (!accepted).contains(self)).then(|| accepted.contains(self))
    }
}
