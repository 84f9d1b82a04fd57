//! Proves that two accesses meet only on one thread, because each thread keeps to its own elements.
//!
//! libomp gives a thread the same iterations in two static loops with the same schedule, chunk and
//! range. A *share* says that an access lies within `stride * i + start .. stride * j + end`, for
//! iterations `i` and `j` of one of the thread's chunks. Chunks do not overlap. So two shares with
//! one stride are apart on different threads if neither ends more than a stride past the other's start.
//!
//! An index that may wrap does no harm if it is the iteration itself that wraps, since iterations
//! differ in their low bits. The distance between two iterations' elements is taken to fit an address.

use attributor_ir::{Block, Func, Inst, Value};

use super::atoms::{Atom, Atoms};
use super::polynomial::{Polynomial, Unknown};
use super::values::{Symbols, Values};
use crate::regions::static_loops::StaticSchedule;

/// With larger factors in a stride, few iterations would go round the address space.
const MAX_FACTOR: u128 = 1 << 28;

/// How many bytes an access has.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Length {
    Bytes(u64),
    Value(Value),
}

/// What decides which iterations a thread has.
#[derive(PartialEq, Eq)]
enum Partition {
    /// The one with its own number.
    ThreadNumber,
    Static {
        init: Func,
        lower: Polynomial,
        upper: Polynomial,
        chunk: Option<Polynomial>,
    },
}

/// The bytes of one access, for each iteration of a thread.
pub(super) struct Share {
    partition: Partition,
    stride: Polynomial,
    start: Polynomial,
    end: Polynomial,
    /// Each is at least 0 if the access runs.
    guards: Vec<Polynomial>,
}

impl Share {
    /// The share of `access`, which touches `length` bytes at `pointer`.
    pub(super) fn of(
        symbols: &mut Symbols<'_>,
        access: Inst,
        pointer: Value,
        length: Length,
    ) -> Option<Self> {
        let mut values = Values::at(symbols, access);
        let block = values.code.body.inst(access).block;
        let guards = values.guards_of(block);
        values.assume(guards);

        let mut address = values.of(pointer)?.modulo(u64::BITS);
        let mut wraps: Vec<Polynomial> = Vec::new();
        while let Some(unknown) = values.atoms().wraps_in(&address) {
            let (factor, rest) = address.split(unknown)?;
            wraps.push(factor);
            address = rest;
        }
        let length = match length {
            Length::Bytes(count) => Polynomial::constant(count.into()),
            Length::Value(count) => values
                .of(count)
                .filter(|_| values.width(count) == Some(u64::BITS))?
                .modulo(u64::BITS),
        };
        let (start, end) = extremes(&mut values, block, address.clone(), address.plus(&length)?)?;

        // The range of a loop must read the same whatever guards the access.
        let guards = values.assume(Vec::new());
        let index = values.atoms().loop_in(&start);
        let (partition, width) = partition(&mut values, index)?;
        let is_chunked = matches!(partition, Partition::Static { chunk: Some(_), .. });
        let atoms = values.atoms();
        let (stride, start) = without_iteration(atoms, index, &start)?;
        let (end_stride, end) = without_iteration(atoms, index, &end)?;
        let chunks = match index.filter(|_| is_chunked) {
            Some(index) => whole_chunks(atoms, index, &stride, &start)?,
            None => Polynomial::default(),
        };
        let (start, end) = (start.minus(&chunks)?, end.minus(&chunks)?);
        let moves_iteration = |factor: &Polynomial| matches!(factor.in_terms_of(&stride), Some((count, 0)) if count.trailing_zeros() >= width);
        let is_share = stride == end_stride
            && stride.terms().all(|(_, factor)| factor.unsigned_abs() <= MAX_FACTOR)
            && wraps.iter().all(moves_iteration)
            && [&stride, &start, &end].into_iter().all(|part| atoms.is_invariant(part));
        is_share.then_some(Self { partition, stride, start, end, guards })
    }

    /// Whether no thread's bytes here are another thread's bytes in `other`.
    pub(super) fn is_apart_from(&self, other: &Self, atoms: &mut Atoms) -> bool {
        if self.partition != other.partition || self.stride != other.stride {
            return false;
        }
        let guards: Vec<Polynomial> = self.guards.iter().chain(&other.guards).cloned().collect();
        let mut has_room = |sign: i128| {
            let room = self.stride.scaled(sign)?;
            let spare = |first: &Self, second: &Self| room.minus(&first.end)?.plus(&second.start);
            let margins = [spare(self, other)?, spare(other, self)?, room];
            Some(margins.iter().all(|margin| atoms.is_non_negative(margin, &guards)))
        };
        has_room(1) == Some(true) || has_room(-1) == Some(true)
    }
}

/// The least `start` and the greatest `end` in all rounds of the loops round `block`, apart from a
/// loop over chunks.
fn extremes(
    values: &mut Values<'_, '_>,
    block: Block,
    mut start: Polynomial,
    mut end: Polynomial,
) -> Option<(Polynomial, Polynomial)> {
    for header in values.code.plain_loops_round(block) {
        let round = values.atoms().number(Atom::Round(header));
        for (bound, direction) in [(&mut start, -1), (&mut end, 1)] {
            let (step, first) = bound.split(round)?;
            let is_stride =
                |unknown: Unknown| matches!(values.symbols.atoms.get(unknown), Atom::Stride(_));
            if step.as_constant() == Some(0) || step.unknowns().any(is_stride) {
                continue;
            }
            let outwards = step.scaled(direction)?;
            *bound = if values.is_non_negative(&outwards.scaled(-1)?) {
                first
            } else if values.is_non_negative(&outwards) {
                first.plus(&step.times(&values.last_round(header, block)?)?)?
            } else {
                return None;
            };
        }
    }
    Some((start, end))
}

/// The partition of the static loop with `index`, or else by the thread's number, with the width of
/// its iterations.
fn partition(values: &mut Values<'_, '_>, index: Option<usize>) -> Option<(Partition, u32)> {
    let Some(index) = index else { return Some((Partition::ThreadNumber, u32::BITS)) };
    let each = &values.code.static_loops[index];
    let chunk = match each.schedule {
        StaticSchedule::Blocks => None,
        StaticSchedule::Chunks => Some(values.invariant(each.chunk)?),
        _ => return None,
    };
    let (lower, upper) =
        (values.invariant(each.lower.stored?)?, values.invariant(each.upper.stored?)?);
    let partition = Partition::Static { init: each.callee, lower, upper, chunk };
    let counts_by_one = values.of(each.increment)?.as_constant() == Some(1);
    counts_by_one.then_some((partition, values.width(each.increment)?))
}

/// `(stride, rest)`, where `bound` is `stride * i + rest` for one of the thread's iterations `i`.
fn without_iteration(
    atoms: &mut Atoms,
    index: Option<usize>,
    bound: &Polynomial,
) -> Option<(Polynomial, Polynomial)> {
    let iterations =
        index.map_or(vec![Atom::Thread], |index| vec![Atom::Lower(index), Atom::Upper(index)]);
    let mut splits = iterations.into_iter().filter_map(|atom| bound.split(atoms.number(atom)));
    splits.find(|(stride, _)| stride.as_constant() != Some(0))
}

/// The part of `start` that only leads from the thread's first chunk to a later one.
fn whole_chunks(
    atoms: &mut Atoms,
    index: usize,
    stride: &Polynomial,
    start: &Polynomial,
) -> Option<Polynomial> {
    let Some(round) =
        start.unknowns().find(|&unknown| matches!(atoms.get(unknown), Atom::Round(_)))
    else {
        return Some(Polynomial::default());
    };
    stride.times(&atoms.of(Atom::Stride(index)))?.times(&Polynomial::unknown(round))
}
