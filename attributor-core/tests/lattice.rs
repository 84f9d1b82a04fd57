//! The laws of the lattices, on random states from a fixed seed.

use std::fmt::Debug;

use attributor_core::{Bounded, Flat, Holds};
use quickcheck::{Arbitrary, Gen, QuickCheck};

const SEED: u64 = 0x1a77;
const CASES: u64 = 2_000;

/// A lattice whose states can be drawn at random.
trait Sampled: Bounded + Debug + PartialEq {
    fn sample(source: &mut Gen) -> Self;
}

impl Sampled for Holds {
    fn sample(source: &mut Gen) -> Self {
        Self(bool::arbitrary(source))
    }
}

impl Sampled for Flat<u8> {
    fn sample(source: &mut Gen) -> Self {
        // With few values, two samples often agree.
        match u8::arbitrary(source) % 5 {
            0 => Self::Unreached,
            1 => Self::Many,
            value => Self::One(value),
        }
    }
}

impl<A: Sampled, B: Sampled> Sampled for (A, B) {
    fn sample(source: &mut Gen) -> Self {
        (A::sample(source), B::sample(source))
    }
}

#[derive(Clone, Debug)]
struct Any<L>(L);

impl<L: Sampled> Arbitrary for Any<L> {
    fn arbitrary(source: &mut Gen) -> Self {
        Self(L::sample(source))
    }
}

fn joined<L: Sampled>(a: &L, b: &L) -> L {
    let mut result = a.clone();
    let _ = result.join(b);
    result
}

fn obeys_laws<L: Sampled>(Any(a): Any<L>, Any(b): Any<L>, Any(c): Any<L>) {
    assert_eq!(joined(&a, &a), a, "join is idempotent");
    assert_eq!(joined(&a, &b), joined(&b, &a), "join is commutative");
    assert_eq!(joined(&joined(&a, &b), &c), joined(&a, &joined(&b, &c)), "join is associative");
    assert_eq!(joined(&a, &L::best()), a, "best is the bottom");
    assert_eq!(joined(&a, &L::worst()), L::worst(), "worst is the top");
    assert_eq!(a.clone().join(&b).is_changed(), joined(&a, &b) != a, "join reports each change");
}

fn check_laws<L: Sampled>() {
    let mut checker = QuickCheck::new().rng(Gen::from_size_and_seed(8, SEED)).tests(CASES);
    checker.quickcheck(obeys_laws::<L> as fn(Any<L>, Any<L>, Any<L>));
}

#[test]
fn holds_obeys_the_laws() {
    check_laws::<Holds>();
}

#[test]
fn flat_obeys_the_laws() {
    check_laws::<Flat<u8>>();
}

#[test]
fn pairs_obey_the_laws() {
    check_laws::<(Holds, Flat<u8>)>();
    check_laws::<(Flat<u8>, (Flat<u8>, Holds))>();
}
