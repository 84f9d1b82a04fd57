//! The layout of the table in which a checked program keeps what its states should be.
//!
//! It is an array of words for each thread. Two are shared. Each variable then has its epoch, and entries
//! of three words that a hash of the key picks: one more than the epoch of the entry, the key, the value.

use attributor_aa::passes::CheckSite;
use attributor_core::Facts;
use attributor_core::internals::{Variable, VariableSet};
use attributor_ir::{BinaryOp, Builder, IntPredicate, NewConst, Operand, Type};

use crate::engine::{Computed, Descriptions};

pub(super) const NAME: &str = "attributor.states";

const SHARED_WORDS: u64 = 2;
const ENTRY_BITS: u64 = 6;
const WORDS_OF_VARIABLE: u64 = 1 + (3 << ENTRY_BITS);
/// An odd number whose multiples spread well.
pub(super) const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

pub(super) fn number(value: u64) -> Operand {
    Operand::Int(Type::I64, value.into())
}

/// The length of the table for `variables`; 0 if there are none.
pub(super) fn words_for(variables: VariableSet) -> u64 {
    if variables.is_empty() { 0 } else { SHARED_WORDS + variables.len() as u64 * WORDS_OF_VARIABLE }
}

#[derive(Clone, Copy)]
pub(super) struct Table {
    pub(super) address: Operand,
    pub(super) variables: VariableSet,
}

impl Table {
    /// One more than the index of the function that is about to be called.
    pub(super) const CALLEE: Operand = Operand::Int(Type::I64, 0);
    /// How often code out of sight has called into the module.
    pub(super) const ENTRIES: Operand = Operand::Int(Type::I64, 1);

    pub(super) fn find(facts: &Facts<'_>, site: &mut CheckSite<'_>) -> Option<Self> {
        let variables: VariableSet = Descriptions::of_module(facts).variables.dynamic();
        let global = (!variables.is_empty()).then(|| facts.module().find_global(NAME))??;
        Some(Self { address: site.patch().constant(NewConst::Address(global)).into(), variables })
    }

    fn word(self, code: &mut Builder<'_>, index: Operand) -> Operand {
        let start: Operand = code.pointer_cast(self.address, Type::I64);
        code.gep(Type::I64, start, &[index])
    }

    pub(super) fn get(self, code: &mut Builder<'_>, index: Operand) -> Operand {
        let word: Operand = self.word(code, index);
        code.load(Type::I64, word)
    }

    pub(super) fn set(self, code: &mut Builder<'_>, index: Operand, value: Operand) {
        let word: Operand = self.word(code, index);
        code.store(value, word);
    }

    pub(super) fn add(self, code: &mut Builder<'_>, index: Operand, amount: Operand) {
        let old: Operand = self.get(code, index);
        let new: Operand = code.binary(BinaryOp::Add, old, amount);
        self.set(code, index, new);
    }

    fn epoch(self, variable: Variable) -> u64 {
        SHARED_WORDS
            + self.variables.position(variable).expect("it has a place in the table") as u64
                * WORDS_OF_VARIABLE
    }

    /// Voids the entries of `variables`, unless `amount` is 0.
    pub(super) fn advance(self, code: &mut Builder<'_>, variables: VariableSet, amount: Operand) {
        variables.iter().for_each(|it| self.add(code, number(self.epoch(it)), amount));
    }

    /// The stamp that is valid now, and the indices of the three words for `key`.
    fn entry(
        self,
        code: &mut Builder<'_>,
        variable: Variable,
        key: Operand,
    ) -> (Operand, [Operand; 3]) {
        let epoch: Operand = self.get(code, number(self.epoch(variable)));
        let hash: Operand = code.binary(BinaryOp::Mul, key, number(SPREAD));
        let row: Operand = code.binary(BinaryOp::LShr, hash, number(64 - ENTRY_BITS));
        let start: Operand = code.binary(BinaryOp::Mul, row, number(3));
        let words = [1, 2, 3]
            .map(|word| code.binary(BinaryOp::Add, start, number(self.epoch(variable) + word)));
        (code.binary(BinaryOp::Add, epoch, number(1)), words)
    }

    pub(super) fn look_up(
        self,
        code: &mut Builder<'_>,
        variable: Variable,
        key: Operand,
    ) -> Computed {
        let (valid, words) = self.entry(code, variable, key);
        let [stamp, known_key, value] = words.map(|word| self.get(code, word));
        let [is_valid, is_it] =
            [(stamp, valid), (known_key, key)].map(|(a, b)| code.icmp(IntPredicate::Eq, a, b));
        Computed { value, is_known: code.binary(BinaryOp::And, is_valid, is_it) }
    }

    pub(super) fn record(
        self,
        code: &mut Builder<'_>,
        variable: Variable,
        key: Operand,
        new: Computed,
    ) {
        let (valid, words) = self.entry(code, variable, key);
        let stamp: Operand = code.select(new.is_known, valid, number(0));
        for (word, value) in words.into_iter().zip([stamp, key, new.value]) {
            self.set(code, word, value);
        }
    }
}
