//! What the uses in one function imply about its values, for one property.
//!
//! A use says something about its value in the code that it dominates. What is implied of a pointer is
//! kept at its *root*, the value that it is an offset from, so that it also reaches the other pointers
//! with that root.

use attributor_core::internals::PositionMap;
use attributor_core::{Bounded, Position};
use attributor_ir::{Block, Dominators, Value};

use super::certain_use::{CertainUse, UseKind};
use super::offset::Offset;
use super::property::{ValueProperty, improve};
use super::roots::{RootKey, Roots};
use super::uses::FunctionUses;
use crate::FunctionFacts;

/// Stands for no implication.
const NONE: u32 = u32::MAX;

/// What holds of a root from one use on, in the code that this dominates.
struct Implication<S> {
    /// The root, then the index in [`FunctionUses::sites`]; see [`place`].
    place: u64,
    block: Block,
    /// The index of the nearest implication for the same root that dominates this one.
    outer: u32,
    /// One further out, and how many steps of `outer` lead there. The lengths are those of a skew-binary
    /// list, so a search outwards takes a logarithmic number of steps.
    leap: (u32, u32),
    /// It includes the state of `outer`.
    state: S,
}

fn place(root: RootKey, site: usize) -> u64 {
    u64::from(root.0) << 32 | site as u64
}

/// What the uses in one function imply.
pub(super) struct Implied<S> {
    /// Sorted by place.
    implications: Vec<Implication<S>>,
}

/// Calls `visit` for each use that implies something: with its index, its root, and the root's state.
/// `at_entry` has what each callee needs of its arguments.
#[inline]
pub(super) fn for_each_implication<P: ValueProperty>(
    function: FunctionFacts<'_>,
    uses: &FunctionUses,
    roots: &Roots,
    at_entry: &PositionMap<P::State>,
    mut visit: impl FnMut(usize, Value, P::State),
) {
    let module = function.analysis.module();
    for (index, site) in uses.sites.iter().enumerate() {
        if !P::applies(module, site.ty) {
            continue;
        }
        let mut state: P::State = P::implied_by(&CertainUse { function, site });
        if let (UseKind::Argument(parameter), Some(callee)) = (site.kind, site.receiver) {
            improve::<P>(&mut state, || {
                at_entry.get(Position::Argument(callee, parameter)).clone()
            });
        }
        if state == P::State::worst() {
            continue;
        }
        let (root, offset) = roots.of(uses, site.value);
        if offset != Offset::ZERO {
            state = P::at_base(&state, offset);
        }
        if state != P::State::worst() {
            visit(index, root, state);
        }
    }
}

impl<S: Bounded + PartialEq> Implied<S> {
    /// `at_entry` has what each callee needs of its arguments.
    pub(super) fn new<P: ValueProperty<State = S>>(
        function: FunctionFacts<'_>,
        uses: &FunctionUses,
        roots: &Roots,
        at_entry: &PositionMap<S>,
    ) -> Self {
        // The place of each use that says something, and what each use says.
        let mut places: Vec<u64> = Vec::with_capacity(uses.sites.len());
        let mut states: Vec<S> = vec![S::worst(); uses.sites.len()];
        for_each_implication::<P>(function, uses, roots, at_entry, |index, root, state| {
            places.extend(RootKey::of(function, root).map(|key| place(key, index)));
            states[index] = state;
        });
        places.sort_unstable();
        let dominators: &Dominators = &function.body.control_flow().dominators;
        let mut implications: Vec<Implication<S>> = Vec::with_capacity(places.len());
        for place in places {
            let site = place as u32 as usize;
            let (block, mut state) = (uses.sites[site].block, states[site].clone());
            let outer: u32 = innermost(&implications, dominators, place, block);
            if let Some(known) = implications.get(outer as usize) {
                state = P::both(&known.state, &state);
                if state == known.state {
                    continue;
                }
            }
            let leap: (u32, u32) = leap_from(&implications, outer);
            implications.push(Implication { place, block, outer, leap, state });
        }
        Self { implications }
    }

    /// What those of the first `sites` uses that dominate `block` imply about `root`.
    pub(super) fn of_root(
        &self,
        function: FunctionFacts<'_>,
        root: Value,
        block: Block,
        sites: usize,
    ) -> Option<&S> {
        let wanted: u64 = place(RootKey::of(function, root)?, sites);
        let earlier =
            &self.implications[..self.implications.partition_point(|it| it.place < wanted)];
        let dominators: &Dominators = &function.body.control_flow().dominators;
        Some(&earlier.get(innermost(earlier, dominators, wanted, block) as usize)?.state)
    }
}

/// The leap of a new implication inside `outer`. Two leaps of one length in a row make a longer one.
fn leap_from<S>(earlier: &[Implication<S>], outer: u32) -> (u32, u32) {
    let leap_at = |index: u32| earlier.get(index as usize).map(|it| it.leap);
    match leap_at(outer).and_then(|(next, first)| Some((first, leap_at(next)?))) {
        Some((first, (end, second))) if first == second => (end, 1 + first + second),
        _ => (outer, 1),
    }
}

/// The index of the last of `earlier` that is about the root of `place` and dominates `block`.
#[inline]
fn innermost<S>(earlier: &[Implication<S>], tree: &Dominators, place: u64, block: Block) -> u32 {
    if earlier.last().is_none_or(|last| last.place >> 32 != place >> 32) {
        return NONE;
    }
    // Sites are in preorder, so one that dominates `block` also dominates all between the two.
    let miss =
        |index: u32| earlier.get(index as usize).filter(|it| !tree.dominates(it.block, block));
    let mut index = earlier.len() as u32 - 1;
    while let Some(&Implication { outer, leap: (further, _), .. }) = miss(index) {
        index = if further != outer && miss(further).is_some() { further } else { outer };
    }
    index
}
