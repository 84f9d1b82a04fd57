//! What the uses in one function imply about its values, for one property.
//!
//! A use says something about its value in the code that it dominates. It says so about a parameter
//! from the start if every way from the entry meets such a use before control can leave or stall.
//! What is implied of a pointer is kept at its *root*, the value that it is an offset from, so that
//! it also reaches the other pointers with that root.
//!
//! Callees go first and nothing is assumed round a cycle, so one pass over each function is enough.

use attributor_core::{Bounded, ControlFlow, Lattice};
use attributor_ir::{AttrFlags, Block, Inst, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::must_execute::{CertainUse, Derivation, FunctionUses, UseKind};
use super::offset::Offset;
use super::property::{ValueProperty, improve};
use super::value_at::ValueAt;
use crate::FunctionFacts;
use crate::effects::followed_callee;

/// Each block has a list of parameters, so their number is limited.
const MAX_PARAMETERS: u32 = 64;

/// The states of some parameters, each at most once. The others have the worst state.
type Parameters<S> = SmallVec<[(u32, S); 2]>;

/// What holds of a root from one use on, in the code that this dominates.
#[derive(Clone)]
struct Implication<S> {
    /// See [`root_key`].
    root: u32,
    /// An index into [`FunctionUses::sites`].
    site: u32,
    block: Block,
    /// The index of the nearest implication for the same root that dominates this one.
    outer: Option<u32>,
    /// It includes the state of `outer`.
    state: S,
}

/// What the uses in one function imply.
#[derive(Clone)]
pub(super) struct Implied<S> {
    /// What must hold of the arguments for a call to be defined.
    at_entry: Parameters<S>,
    /// Sorted by root and site.
    implications: Vec<Implication<S>>,
    /// One more than the index in `roots`, or 0 for an instruction that is its own root.
    root_numbers: SecondaryMap<Inst, u32>,
    roots: Vec<(Value, Offset)>,
}

impl<S> Default for Implied<S> {
    fn default() -> Self {
        Self {
            at_entry: Parameters::new(),
            implications: Vec::new(),
            root_numbers: SecondaryMap::new(),
            roots: Vec::new(),
        }
    }
}

impl<S: Bounded + PartialEq> Implied<S> {
    /// `callees` has the results so far, by function index.
    pub(super) fn new<P: ValueProperty<State = S>>(
        function: FunctionFacts<'_>,
        uses: &FunctionUses,
        callees: &[Self],
    ) -> Self {
        let mut implied = Self::default();
        let Some((body, flow)) = function.analysis.program().body(function.func) else {
            return implied;
        };
        implied.find_roots::<P>(function, uses);
        let mut found: Vec<Implication<S>> = Vec::with_capacity(uses.sites.len());
        let mut certain: SecondaryMap<Block, Parameters<S>> = SecondaryMap::new();
        for (index, &site) in uses.sites.iter().enumerate() {
            let mut state = implied_by::<P>(&CertainUse { function, site }, callees);
            let (root, offset) = implied.root(site.value);
            if offset != Offset::ZERO && state != S::worst() {
                state = P::at_base(&state, offset);
            }
            let Some(key) = root_key(function, root) else { continue };
            if state == S::worst() {
                continue;
            }
            let block = body.inst(site.inst).block;
            if let Value::Arg(parameter @ ..MAX_PARAMETERS) = root
                && uses.blocks[block].is_certain(index)
            {
                add_parameter::<P>(&mut certain[block], parameter, &state);
            }
            found.push(Implication { root: key, site: index as u32, block, outer: None, state });
        }
        found.sort_unstable_by_key(|implication| (implication.root, implication.site));
        for implication in found {
            implied.add_implication::<P>(flow, implication);
        }
        if !certain.is_empty() {
            implied.at_entry = implied_at_entry::<P>(function, flow, uses, certain);
        }
        implied
    }

    /// What must hold of an argument for a call to be defined.
    pub(super) fn of_parameter(&self, parameter: u32) -> S {
        let found = self.at_entry.iter().find(|(index, _)| *index == parameter);
        found.map_or_else(S::worst, |(_, state)| state.clone())
    }

    /// The value that `value` is an offset from, which may be itself.
    #[inline]
    pub(super) fn root(&self, value: Value) -> (Value, Offset) {
        match value {
            Value::Inst(inst) if let Some(index) = self.root_numbers[inst].checked_sub(1) => {
                self.roots[index as usize]
            }
            _ => (value, Offset::ZERO),
        }
    }

    /// What those of the first `sites` uses that dominate `block` imply about `root`.
    pub(super) fn of_root(
        &self,
        function: FunctionFacts<'_>,
        root: Value,
        block: Block,
        sites: usize,
    ) -> Option<&S> {
        let root = root_key(function, root)?;
        let (_, flow) = function.analysis.program().body(function.func)?;
        let end = self.implications.partition_point(|it| (it.root, it.site) < (root, sites as u32));
        Some(&self.implications[self.innermost(flow, root, block, end)? as usize].state)
    }

    /// The last implication before the index `end` that is about `root` and dominates `block`.
    fn innermost(&self, flow: &ControlFlow, root: u32, block: Block, end: usize) -> Option<u32> {
        // Sites are in preorder, so one that dominates `block` also dominates all between the two.
        let mut index = end.checked_sub(1)? as u32;
        if self.implications[index as usize].root != root {
            return None;
        }
        while !flow.dominators.dominates(self.implications[index as usize].block, block) {
            index = self.implications[index as usize].outer?;
        }
        Some(index)
    }

    /// Appends `new`, unless one that dominates it says as much.
    fn add_implication<P: ValueProperty<State = S>>(
        &mut self,
        flow: &ControlFlow,
        mut new: Implication<S>,
    ) {
        new.outer = self.innermost(flow, new.root, new.block, self.implications.len());
        if let Some(outer) = new.outer {
            let known = &self.implications[outer as usize].state;
            new.state = P::both(known, &new.state);
            if new.state == *known {
                return;
            }
        }
        self.implications.push(new);
    }

    fn find_roots<P: ValueProperty<State = S>>(
        &mut self,
        function: FunctionFacts<'_>,
        uses: &FunctionUses,
    ) {
        self.root_numbers.resize(function.body.inst_count());
        self.roots.reserve(uses.derivations.len());
        for &derivation in &uses.derivations {
            let (inst, root) = match derivation {
                Derivation::Reload(inst, parameter) => {
                    (inst, (Value::Arg(parameter), Offset::ZERO))
                }
                Derivation::Offset(inst) => {
                    let at = ValueAt::new(function, Value::Inst(inst));
                    let Some(step) = P::offset(&at) else { continue };
                    let (root, offset) = self.root(at.operands()[0]);
                    (inst, (root, offset.plus(step)))
                }
            };
            self.roots.push(root);
            self.root_numbers[inst] = self.roots.len() as u32;
        }
    }
}

/// A number for each instruction and parameter.
fn root_key(function: FunctionFacts<'_>, root: Value) -> Option<u32> {
    match root {
        Value::Inst(inst) => Some(inst.index() as u32),
        Value::Arg(index) => Some(function.body.inst_count() as u32 + index),
        _ => None,
    }
}

/// What `used` implies by itself, and by what its callee does with an argument.
#[inline]
fn implied_by<P: ValueProperty>(used: &CertainUse<'_>, callees: &[Implied<P::State>]) -> P::State {
    if !P::applies(used.module(), used.ty()) {
        return P::State::worst();
    }
    let (function, mut state) = (used.function, P::implied_by(used));
    improve::<P>(&mut state, || {
        if let UseKind::Argument(index) = used.kind()
            && let Some(call) = function.body.call(used.inst())
            && let Some(callee) = followed_callee(function.analysis, function.func, &call)
            && !used.flags().intersects(AttrFlags::PASSED_BY_COPY)
        {
            return callees[callee.index()].of_parameter(index);
        }
        P::State::worst()
    });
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

/// What every way from the entry implies about the parameters. `certain` has what each block implies
/// before control can leave it, and gains what follows the block.
fn implied_at_entry<P: ValueProperty>(
    function: FunctionFacts<'_>,
    flow: &ControlFlow,
    uses: &FunctionUses,
    mut certain: SecondaryMap<Block, Parameters<P::State>>,
) -> Parameters<P::State> {
    // A block from which every way leads to `unreachable` implies anything.
    let mut is_undefined: SecondaryMap<Block, bool> = SecondaryMap::new();
    // A successor that comes later in this order closes a loop, and counts for its own block only.
    for &block in flow.cfg.reverse_postorder().iter().rev() {
        if uses.blocks[block].may_leave || !function.is_block_live(block) {
            continue;
        }
        let mut ahead: Option<Parameters<P::State>> = None;
        for (index, &next) in function.body.successors(block).iter().enumerate() {
            if !function.is_edge_live(block, index) || is_undefined[next] {
                continue;
            }
            match &mut ahead {
                Some(common) => join_parameters(common, &certain[next]),
                None => ahead = Some(certain[next].clone()),
            }
        }
        let Some(ahead) = ahead else {
            is_undefined[block] = true;
            continue;
        };
        for (parameter, state) in &ahead {
            add_parameter::<P>(&mut certain[block], *parameter, state);
        }
    }
    // A function that is undefined whatever it gets says nothing about any one parameter.
    if is_undefined[Block::ENTRY] {
        return Parameters::new();
    }
    std::mem::take(&mut certain[Block::ENTRY])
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
