//! What the uses in one function imply about its values, for one property.
//!
//! A use says something about its value in the code that it dominates. It says so about a parameter
//! from the start if every way from the entry meets such a use before control can leave or stall.
//! What is implied of a pointer is kept at its *root*, the value that it is an offset from, so that
//! it also reaches the other pointers with that root.
//!
//! Callees go first and nothing is assumed round a cycle, so one pass over each function is enough.

use attributor_core::{Bounded, Lattice};
use attributor_ir::{Block, Dominators, Value};
use smallvec::SmallVec;

use super::must_execute::{CertainUse, FunctionUses, UseKind};
use super::offset::Offset;
use super::property::{ValueProperty, improve};
use super::roots::{RootKey, Roots};
use crate::FunctionFacts;

/// Each block has a list of parameters, so their number is limited.
const MAX_PARAMETERS: u32 = 64;

/// Stands for no implication.
const NONE: u32 = u32::MAX;

/// The states of some parameters, each at most once. The others have the worst state.
type Parameters<S> = SmallVec<[(u32, S); 2]>;

/// What holds of a root from one use on, in the code that this dominates.
#[derive(Clone)]
struct Implication<S> {
    /// The root, then the index in [`FunctionUses::sites`]; see [`place`].
    place: u64,
    block: Block,
    /// The index of the nearest implication for the same root that dominates this one.
    outer: u32,
    /// It includes the state of `outer`.
    state: S,
}

fn place(root: RootKey, site: usize) -> u64 {
    u64::from(root.0) << 32 | site as u64
}

/// What the uses in one function imply.
#[derive(Clone)]
pub(super) struct Implied<S> {
    /// What must hold of the arguments for a call to be defined.
    at_entry: Box<[(u32, S)]>,
    /// Sorted by place.
    implications: Box<[Implication<S>]>,
    pub(super) roots: Roots,
}

impl<S> Default for Implied<S> {
    fn default() -> Self {
        Self { at_entry: Box::default(), implications: Box::default(), roots: Roots::default() }
    }
}

impl<S: Bounded + PartialEq> Implied<S> {
    /// `callees` has the results so far, by function index.
    pub(super) fn new<P: ValueProperty<State = S>>(
        function: FunctionFacts<'_>,
        uses: &FunctionUses,
        callees: &[Self],
    ) -> Self {
        let (module, roots) = (function.analysis.module(), Roots::new::<P>(function, uses));
        // The place of each use that says something, and what each use says.
        let mut places: Vec<u64> = Vec::new();
        let mut states: Vec<S> = Vec::new();
        let mut certain: Vec<Parameters<S>> = Vec::new();
        for (index, site) in uses.sites.iter().enumerate() {
            if !P::applies(module, site.ty) {
                continue;
            }
            let mut state: S = implied_by::<P>(&CertainUse { function, site }, callees);
            if state == S::worst() {
                continue;
            }
            let (root, offset) = roots.of(uses, site.value);
            if offset != Offset::ZERO {
                state = P::at_base(&state, offset);
            }
            let Some(key) = RootKey::of(function, root).filter(|_| state != S::worst()) else {
                continue;
            };
            if let Value::Arg(parameter @ ..MAX_PARAMETERS) = root
                && let Some(early) = uses.in_block(site.block).early_number_of(index)
            {
                certain.resize(uses.early_count, Parameters::new());
                add_parameter::<P>(&mut certain[early], parameter, &state);
            }
            if places.is_empty() {
                places.reserve(uses.sites.len() - index);
                states.resize(uses.sites.len(), S::worst());
            }
            places.push(place(key, index));
            states[index] = state;
        }
        places.sort_unstable();
        let implications = nest::<P>(function, uses, &places, &states);
        Self { at_entry: implied_at_entry::<P>(function, uses, certain), implications, roots }
    }

    /// What must hold of an argument for a call to be defined.
    #[inline]
    pub(super) fn of_parameter(&self, parameter: u32) -> S {
        let found = self.at_entry.iter().find(|(index, _)| *index == parameter);
        found.map_or_else(S::worst, |(_, state)| state.clone())
    }

    /// Whether no use implies anything.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.implications.is_empty()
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

/// The implications at the sorted `places`, without those that say no more than one that dominates them.
fn nest<P: ValueProperty>(
    function: FunctionFacts<'_>,
    uses: &FunctionUses,
    places: &[u64],
    states: &[P::State],
) -> Box<[Implication<P::State>]> {
    let dominators: &Dominators = &function.body.control_flow().dominators;
    let mut kept: Vec<Implication<P::State>> = Vec::with_capacity(places.len());
    for &place in places {
        let site = place as u32 as usize;
        let (block, mut state) = (uses.sites[site].block, states[site].clone());
        let outer: u32 = innermost(&kept, dominators, place, block);
        if let Some(known) = kept.get(outer as usize) {
            state = P::both(&known.state, &state);
            if state == known.state {
                continue;
            }
        }
        kept.push(Implication { place, block, outer, state });
    }
    kept.into()
}

/// The index of the last of `earlier` that is about the root of `place` and dominates `block`.
#[inline]
fn innermost<S>(earlier: &[Implication<S>], tree: &Dominators, place: u64, block: Block) -> u32 {
    if earlier.last().is_none_or(|last| last.place >> 32 != place >> 32) {
        return NONE;
    }
    // Sites are in preorder, so one that dominates `block` also dominates all between the two.
    let mut index = earlier.len() as u32 - 1;
    while let Some(found) = earlier.get(index as usize)
        && !tree.dominates(found.block, block)
    {
        index = found.outer;
    }
    index
}

/// What `used` implies by itself, and by what its callee does with an argument.
#[inline]
fn implied_by<P: ValueProperty>(used: &CertainUse<'_>, callees: &[Implied<P::State>]) -> P::State {
    let mut state: P::State = P::implied_by(used);
    if let (UseKind::Argument(index), Some(callee)) = (used.site.kind, used.site.receiver) {
        improve::<P>(&mut state, || callees[callee.index()].of_parameter(index));
    }
    state
}

fn add_parameter<P: ValueProperty>(
    parameters: &mut Parameters<P::State>,
    parameter: u32,
    state: &P::State,
) {
    match parameters.iter_mut().find(|(index, _)| *index == parameter) {
        Some((_, known)) => *known = P::both(known, state),
        None => parameters.push((parameter, state.clone())),
    }
}

/// What every way from the entry implies about the parameters. `certain` has what each early block
/// implies before control can leave it, and gains what follows the block.
fn implied_at_entry<P: ValueProperty>(
    function: FunctionFacts<'_>,
    uses: &FunctionUses,
    mut certain: Vec<Parameters<P::State>>,
) -> Box<[(u32, P::State)]> {
    if certain.is_empty() {
        return Box::default();
    }
    // A block from which every way leads to `unreachable` implies anything.
    let mut is_undefined: SmallVec<[bool; 32]> = smallvec::smallvec![false; certain.len()];
    // A successor that comes later in this order closes a loop, and counts for its own block only.
    for &block in &uses.passed_through {
        let own: usize = uses.in_block(block).early_number();
        let mut ahead: Option<Parameters<P::State>> = None;
        for (index, &next) in function.body.successors(block).iter().enumerate() {
            if !function.is_edge_live(block, index) {
                continue;
            }
            let next: usize = uses.in_block(next).early_number();
            match &mut ahead {
                _ if is_undefined[next] => {}
                Some(common) => join_parameters(common, &certain[next]),
                None => ahead = Some(certain[next].clone()),
            }
        }
        is_undefined[own] = ahead.is_none();
        for (parameter, state) in ahead.iter().flatten() {
            add_parameter::<P>(&mut certain[own], *parameter, state);
        }
    }
    // A function that is undefined whatever it gets says nothing about any one parameter.
    let entry: usize = uses.in_block(Block::ENTRY).early_number();
    if is_undefined[entry] { Box::default() } else { certain[entry].as_slice().into() }
}

fn join_parameters<S: Lattice>(parameters: &mut Parameters<S>, others: &Parameters<S>) {
    parameters.retain(|(parameter, state)| {
        let Some((_, other)) = others.iter().find(|(index, _)| index == parameter) else {
            return false;
        };
        let _ = state.join(other);
        true
    });
}
