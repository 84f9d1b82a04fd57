//! Polynomials with integer coefficients. An operation gives `None` where the result grows too large.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};

const MAX_TERMS: usize = 24;
const MAX_DEGREE: usize = 5;

/// The number of an unknown.
pub(super) type Unknown = u32;

/// A product of unknowns, in rising order.
type Product = SmallVec<[Unknown; 4]>;

/// A sum of products, each with a coefficient that is not 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Polynomial(BTreeMap<Product, i128>);

impl Polynomial {
    pub(super) fn constant(value: i128) -> Self {
        Self((value != 0).then_some((Product::new(), value)).into_iter().collect())
    }

    pub(super) fn unknown(unknown: Unknown) -> Self {
        Self(BTreeMap::from([(smallvec![unknown], 1)]))
    }

    fn sum(terms: impl IntoIterator<Item = Option<(Product, i128)>>) -> Option<Self> {
        let mut sum: BTreeMap<Product, i128> = BTreeMap::new();
        for term in terms {
            let (product, coefficient) = term.filter(|(product, _)| product.len() <= MAX_DEGREE)?;
            let total = sum.entry(product).or_default();
            *total = total.checked_add(coefficient)?;
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        (sum.len() <= MAX_TERMS).then_some(Self(sum))
    }

    pub(super) fn terms(&self) -> impl Iterator<Item = (&[Unknown], i128)> {
        self.0.iter().map(|(product, &coefficient)| (product.as_slice(), coefficient))
    }

    pub(super) fn unknowns(&self) -> impl Iterator<Item = Unknown> {
        self.0.keys().flatten().copied()
    }

    pub(super) fn as_constant(&self) -> Option<i128> {
        self.unknowns().next().is_none().then(|| self.0.values().sum())
    }

    /// `self + factor * other`
    pub(super) fn plus_times(&self, factor: i128, other: &Self) -> Option<Self> {
        let own = self.terms().map(|(product, coefficient)| Some((product.into(), coefficient)));
        let added = other
            .terms()
            .map(|(product, coefficient)| Some((product.into(), coefficient.checked_mul(factor)?)));
        Self::sum(own.chain(added))
    }

    pub(super) fn plus(&self, other: &Self) -> Option<Self> {
        self.plus_times(1, other)
    }

    pub(super) fn minus(&self, other: &Self) -> Option<Self> {
        self.plus_times(-1, other)
    }

    pub(super) fn offset(&self, amount: i128) -> Option<Self> {
        self.plus(&Self::constant(amount))
    }

    pub(super) fn scaled(&self, factor: i128) -> Option<Self> {
        Self::default().plus_times(factor, self)
    }

    pub(super) fn times(&self, other: &Self) -> Option<Self> {
        Self::sum(self.terms().flat_map(|(left, first)| {
            other.terms().map(move |(right, second)| {
                let mut product: Product = left.iter().chain(right).copied().collect();
                product.sort_unstable();
                Some((product, first.checked_mul(second)?))
            })
        }))
    }

    /// The quotient, if `divisor` divides every coefficient.
    pub(super) fn divided(&self, divisor: i128) -> Option<Self> {
        Self::sum(self.terms().map(|(product, coefficient)| {
            (coefficient.checked_rem(divisor)? == 0)
                .then(|| (product.into(), coefficient / divisor))
        }))
    }

    /// Without the terms that are multiples of 2 to the power of `width`, which is at most 64.
    pub(super) fn modulo(&self, width: u32) -> Self {
        let mut rest = self.clone();
        rest.0.retain(|_, coefficient| coefficient.trailing_zeros() < width);
        rest
    }

    /// `(factor, rest)` such that `self` is `factor * unknown + rest`, and neither has `unknown`.
    pub(super) fn split(&self, unknown: Unknown) -> Option<(Self, Self)> {
        let (mut factor, mut rest) = (Self::default(), Self::default());
        for (product, coefficient) in self.terms() {
            let others: Product =
                product.iter().copied().filter(|&other| other != unknown).collect();
            match product.len() - others.len() {
                0 => rest.0.insert(others, coefficient),
                1 => factor.0.insert(others, coefficient),
                _ => return None,
            };
        }
        Some((factor, rest))
    }

    /// `(factor, rest)` such that `self` is `factor * other + rest`, for an `other` that is not 0.
    pub(super) fn in_terms_of(&self, other: &Self) -> Option<(i128, i128)> {
        let (product, &coefficient) = other.0.last_key_value()?;
        let factor = self.0.get(product)?.checked_div(coefficient)?;
        Some((factor, self.plus_times(factor.checked_neg()?, other)?.as_constant()?))
    }
}

#[cfg(test)]
mod tests {
    use super::Polynomial;

    fn linear(factor: i128, unknown: u32, rest: i128) -> Polynomial {
        Polynomial::constant(rest).plus_times(factor, &Polynomial::unknown(unknown)).unwrap()
    }

    #[test]
    fn a_product_splits_into_its_factors() {
        let product = linear(2, 0, 3).times(&linear(1, 1, -1)).unwrap();
        assert_eq!(product.split(1), Some((linear(2, 0, 3), linear(-2, 0, -3))));
        assert_eq!(product.times(&product).unwrap().split(1), None);
        assert_eq!(product.minus(&product).unwrap().as_constant(), Some(0));
    }

    #[test]
    fn division_is_exact() {
        assert_eq!(linear(8, 0, -4).divided(-4), Some(linear(-2, 0, 1)));
        assert_eq!(linear(8, 0, 2).divided(4), None);
        assert_eq!(linear(8, 0, 2).divided(0), None);
        assert_eq!(linear(8, 0, 2).in_terms_of(&linear(1, 0, -1)), Some((8, 10)));
        assert_eq!(linear(3, 0, 0).in_terms_of(&linear(2, 0, 0)), None);
    }

    #[test]
    fn overflow_gives_no_result() {
        assert_eq!(linear(i128::MAX, 0, 0).scaled(2), None);
        assert_eq!(linear(1 << 32, 0, 5).modulo(32), Polynomial::constant(5));
    }
}
