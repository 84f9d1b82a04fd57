//! The unknowns in which addresses are written.

use attributor_ir::{Block, Func, Opcode, Type, Value};
use hashbrown::HashMap;

use super::polynomial::{Polynomial, Unknown};

/// An integer that is not taken apart. A pointer is its address, and any other value is read as signed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Atom {
    /// A value that is the same on all threads, throughout the window.
    Value(Value),
    /// What is at an address that the window does not write.
    Memory(Polynomial, Type),
    /// The result of an operation.
    Operation(Opcode, Vec<(Polynomial, Type)>, Type),
    /// The result of an intrinsic.
    Intrinsic(Func, Vec<(Polynomial, Type)>),
    /// So many of the low bits, read as signed.
    Signed(u32, Polynomial),
    /// So many of the low bits, read as unsigned.
    Unsigned(u32, Polynomial),
    /// The thread's first iteration of the static loop with this index.
    Lower(usize),
    /// Its last, or the last of its first chunk.
    Upper(usize),
    /// The distance between its chunks.
    Stride(usize),
    /// The thread's number.
    Thread,
    /// How often the loop with this header has gone round.
    Round(Block),
    /// How often an operation has wrapped. No two are the same.
    Wraps(usize),
}

impl Atom {
    /// Whether it is one number for all threads and the whole window.
    fn is_invariant(&self) -> bool {
        match self {
            Self::Value(_)
            | Self::Memory(..)
            | Self::Operation(..)
            | Self::Intrinsic(..)
            | Self::Signed(..)
            | Self::Unsigned(..) => true,
            Self::Lower(_)
            | Self::Upper(_)
            | Self::Stride(_)
            | Self::Thread
            | Self::Round(_)
            | Self::Wraps(_) => false,
        }
    }
}

/// Numbers the atoms of one window.
#[derive(Default)]
pub(super) struct Atoms {
    list: Vec<Atom>,
    numbers: HashMap<Atom, Unknown>,
}

impl Atoms {
    pub(super) fn number(&mut self, atom: Atom) -> Unknown {
        *self.numbers.entry(atom).or_insert_with_key(|atom| {
            self.list.push(atom.clone());
            self.list.len() as Unknown - 1
        })
    }

    pub(super) fn of(&mut self, atom: Atom) -> Polynomial {
        Polynomial::unknown(self.number(atom))
    }

    pub(super) fn get(&self, unknown: Unknown) -> &Atom {
        &self.list[unknown as usize]
    }

    pub(super) fn is_invariant(&self, polynomial: &Polynomial) -> bool {
        polynomial.unknowns().all(|unknown| self.get(unknown).is_invariant())
    }

    /// An unknown of `polynomial` that counts wraps.
    pub(super) fn wraps_in(&self, polynomial: &Polynomial) -> Option<Unknown> {
        polynomial.unknowns().find(|&unknown| matches!(self.get(unknown), Atom::Wraps(_)))
    }

    /// The static loop whose bounds `polynomial` has.
    pub(super) fn loop_in(&self, polynomial: &Polynomial) -> Option<usize> {
        polynomial.unknowns().find_map(|unknown| match *self.get(unknown) {
            Atom::Lower(index) | Atom::Upper(index) => Some(index),
            _ => None,
        })
    }

    /// Some number with the same low `width` bits as `polynomial`.
    pub(super) fn with_wraps(&mut self, polynomial: &Polynomial, width: u32) -> Option<Polynomial> {
        let wraps = self.of(Atom::Wraps(self.list.len()));
        polynomial.modulo(width).plus_times(1 << width, &wraps)
    }

    /// The low `width` bits of `polynomial`, read as signed.
    pub(super) fn wrapped(&mut self, polynomial: &Polynomial, width: u32) -> Option<Polynomial> {
        let low = polynomial.modulo(width);
        if let Some(number) = low.as_constant() {
            return Some(Polynomial::constant(attributor_ir::sign_extend(
                number.cast_unsigned(),
                width,
            )));
        }
        // An address has 64 bits, so there the terms are worth more than the exact value.
        if width < u64::BITS && self.is_invariant(&low) {
            return Some(self.of(Atom::Signed(width, low)));
        }
        self.with_wraps(&low, width)
    }

    /// `c`, if `polynomial` is `Upper - Lower + c` for one static loop.
    pub(super) fn beyond_span(&mut self, polynomial: &Polynomial) -> Option<i128> {
        let index = self.loop_in(polynomial)?;
        polynomial
            .minus(&self.of(Atom::Upper(index)))?
            .plus(&self.of(Atom::Lower(index)))?
            .as_constant()
    }

    /// Whether `polynomial` is at least 0 where all `guards` are. A thread without iterations runs
    /// none, so its span counts as not negative.
    pub(super) fn is_non_negative(
        &mut self,
        polynomial: &Polynomial,
        guards: &[Polynomial],
    ) -> bool {
        let follows = |polynomial: &Polynomial| {
            let mut forms = guards.iter().filter_map(|guard| polynomial.in_terms_of(guard));
            forms.any(|(factor, rest)| factor > 0 && rest >= 0)
        };
        let is_factor = |&unknown: &Unknown| {
            matches!(self.get(unknown), Atom::Unsigned(..))
                || follows(&Polynomial::unknown(unknown))
        };
        follows(polynomial)
            || polynomial
                .terms()
                .all(|(product, coefficient)| coefficient > 0 && product.iter().all(is_factor))
            || self.beyond_span(polynomial).is_some_and(|rest| rest >= 0)
    }
}
