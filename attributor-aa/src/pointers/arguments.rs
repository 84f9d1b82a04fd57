//! What each function does with its pointer parameters, through all its callees.
//!
//! The state is a set of effects for each parameter, which only grows, so the solve ends. Optimism
//! round a cycle is sound: a pointer that is only handed round is never used.

use attributor_core::{Attribute, Bounded, Change, Lattice, Position, Program, Query, Solver};
use attributor_ir::Func;
use smallvec::SmallVec;

use super::{FunctionPointers, Origin, Use, UseKind};

bitflags::bitflags! {
    /// What may be done with a pointer.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct PointerUse: u8 {
        const READ = 1;
        const WRITE = 2;
        /// Its address is observed, which gives no access to the memory.
        const COMPARE = 4;
        const RETURN = 8;
        /// A copy goes out of sight, and anything may be done through that copy at any time.
        const ESCAPE = 16;
        const ATOMIC = 32;
    }
}

impl PointerUse {
    /// The uses after which the memory's contents cannot be followed.
    pub(crate) const UNTRACKABLE: Self = Self::RETURN.union(Self::ESCAPE).union(Self::ATOMIC);

    /// What a call does with an argument, if this is what the callee does with the parameter.
    fn seen_by_caller(self) -> Self {
        if self.intersects(Self::RETURN | Self::ESCAPE) { Self::all() } else { self }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct ParameterUses {
    each: SmallVec<[PointerUse; 16]>,
    /// Applies to every parameter.
    all: PointerUse,
}

impl ParameterUses {
    pub(super) fn get(&self, index: usize) -> PointerUse {
        self.all | self.each.get(index).copied().unwrap_or_default()
    }
}

impl Lattice for ParameterUses {
    fn join(&mut self, other: &Self) -> Change {
        let mut changed = !self.all.contains(other.all);
        self.all |= other.all;
        self.each.resize(self.each.len().max(other.each.len()), PointerUse::empty());
        for (mine, &theirs) in self.each.iter_mut().zip(&other.each) {
            changed |= !mine.contains(theirs);
            *mine |= theirs;
        }
        Change::when(changed)
    }
}

impl Bounded for ParameterUses {
    fn best() -> Self {
        Self::default()
    }

    fn worst() -> Self {
        Self { each: SmallVec::new(), all: PointerUse::all() }
    }
}

/// The effect of `found`, given what its receiver does.
fn effect(found: &Use, mut receiver_use: impl FnMut(Func, usize) -> PointerUse) -> PointerUse {
    let UseKind::Argument { receiver: Some((callee, index)), .. } = found.kind else {
        return found.effect;
    };
    found.effect & receiver_use(callee, index as usize).seen_by_caller()
}

struct ParameterAttribute<'a>(&'a [FunctionPointers]);

impl Attribute for ParameterAttribute<'_> {
    type State = ParameterUses;

    fn update(
        &mut self,
        position: Position,
        query: &mut Query<'_, ParameterUses>,
    ) -> ParameterUses {
        let Position::Function(func) = position else { return ParameterUses::worst() };
        let count = query.program().module().function(func).parameters.len();
        let mut state = query.own(position).clone();
        state.each.resize(count, PointerUse::empty());
        let mut open: u32 = u32::MAX;
        for found in &self.0[func.index()].uses {
            if found.origin.arguments & open == 0 {
                continue;
            }
            let effect =
                effect(found, |callee, index| query.own(Position::Function(callee)).get(index));
            for (index, slot) in (0..).zip(&mut state.each) {
                if found.origin.arguments & Origin::bit(index) != 0 {
                    *slot |= effect;
                }
            }
            if effect.is_all() {
                open &= !found.origin.arguments;
            }
        }
        state
    }
}

/// Solves all parameters, and makes the effect of every use final.
pub(super) fn solve(
    program: &Program<'_>,
    functions: &mut [FunctionPointers],
) -> Vec<ParameterUses> {
    let mut attribute = ParameterAttribute(functions);
    let mut solver = Solver::new(program);
    let key = solver.add(&mut attribute);
    for (func, _) in program.module().bodies() {
        solver.seed(key, Position::Function(func));
    }
    let solution = solver.solve();
    let mut parameters = vec![ParameterUses::worst(); functions.len()];
    for (func, _) in program.module().bodies() {
        if let Some(state) = solution.get(key, Position::Function(func)) {
            parameters[func.index()] = state.clone();
        }
    }
    for found in functions.iter_mut().flat_map(|function| &mut function.uses) {
        found.effect = effect(found, |callee, index| parameters[callee.index()].get(index));
    }
    parameters
}
