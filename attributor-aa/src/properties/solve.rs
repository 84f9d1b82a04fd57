//! Solves one property over a module.
//!
//! **What it computes.** A state for each parameter and result, and for the phis, selects and other
//! instructions that flow into them or that passes ask about.
//!
//! **Why that is sound.** A value has what all that flows into it has. Optimism round a cycle is
//! sound, because a value without the property must enter the cycle somewhere. What uses imply is
//! found first and assumes nothing, so a state never justifies the use that it rests on.
//!
//! **Why it ends.** States only get worse. If one can do so without end, the budget stops the solve.
//!
//! **What it gives up on.** Values in memory, except parameters in their spill slots; and the uses
//! and offsets in a body that the linker may replace.

use attributor_core::internals::PositionMap;
use attributor_core::{Attribute, Bounded, Deduced, Facts, Order, Position, Query};
use attributor_ir::{Func, Inst, Value};

use super::flow::Flow;
use super::implied::Implied;
use super::must_execute::MustExecute;
use super::property::ValueProperty;
use crate::per_function::{map_functions, map_in_order};
use crate::{Analysis, Effects};

/// The states of the property `P` in a module. Threads can share it.
///
/// ```
/// use attributor_aa::properties::{NonNull, Property};
/// use attributor_core::{Arena, Facts, Holds, Position, Settings};
/// use attributor_ir::Module;
///
/// let module = Module::parse("define i32 @get(ptr %p) { %v = load i32, ptr %p  ret i32 %v }")?;
/// let arena = Arena::default();
/// let facts = Facts::new(&module, &arena, Settings::default());
///
/// let get = module.find_function("get").unwrap();
/// assert_eq!(Property::<NonNull>::of(&facts).at(Position::Argument(get, 0)), Holds(true));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub struct Property<'a, P: ValueProperty> {
    analysis: Analysis<'a>,
    flow: Flow<'a, P>,
    states: &'a PositionMap<P::State>,
}

impl<'a, P: ValueProperty> Property<'a, P> {
    /// The states that `facts` keeps. They are solved when first asked for.
    pub fn of(facts: &'a Facts<'_>) -> Self {
        let solved: &SolvedProperty<P> = facts.get();
        let flow = Flow { must_execute: facts.get(), implied: &solved.implied };
        Self { analysis: Analysis::of(facts), flow, states: &solved.states }
    }

    /// The state of the value at `position`. It is the worst in dead code, and where the property
    /// does not apply.
    pub fn at(&self, position: Position) -> P::State {
        let analysis = &self.analysis;
        let (Some(func), Some((_, ty))) = (position.function(), analysis.fact(position)) else {
            return P::State::worst();
        };
        if !P::applies(analysis.module(), ty) || !analysis.is_live(position) {
            return P::State::worst();
        }
        match (position, analysis.function(func)) {
            (Position::CallSiteArgument(_, inst, index), _) => {
                self.at_operand(func, inst, index as usize)
            }
            (Position::CallSiteResult(_, inst) | Position::Floating(_, inst), Some(function)) => {
                self.flow.value(function, Value::Inst(inst), &mut |other| self.solved(other))
            }
            _ => self.solved(position),
        }
    }

    /// The state of an operand where `user` reads it, to which the uses that dominate it add.
    pub fn at_operand(&self, func: Func, user: Inst, index: usize) -> P::State {
        match self.analysis.function(func) {
            Some(function) if function.is_live(user) => {
                self.flow.operand(function, user, index, &mut |other| self.solved(other))
            }
            _ => P::State::worst(),
        }
    }

    fn solved(&self, position: Position) -> P::State {
        self.states.get(position).clone()
    }
}

/// The entry of a property in [`Facts`].
struct SolvedProperty<P: ValueProperty> {
    /// By function index.
    implied: Vec<Implied<P::State>>,
    states: PositionMap<P::State>,
}

impl<P: ValueProperty> Deduced for SolvedProperty<P> {
    fn deduce(facts: &Facts<'_>) -> Self {
        let (effects, must_execute) = (Effects::of(facts), facts.get::<MustExecute>());
        let (analysis, functions) = (&effects.analysis, effects.solved_functions());
        let implied = map_in_order(facts.program(), functions, |func, callees| {
            match analysis.function(func) {
                Some(function) if P::trusts_uses_in(analysis.module(), func) => {
                    Implied::new::<P>(function, must_execute.of(func), callees)
                }
                _ => Implied::default(),
            }
        });
        let flow: Flow<'_, P> = Flow { must_execute, implied: &implied };
        let seeds = seeds(analysis, &flow, functions);
        let mut attribute = FlowAttribute { analysis, flow, hopeful: Vec::new() };
        let solution = facts.solve(&mut attribute, seeds);
        let mut states: PositionMap<P::State> =
            PositionMap::new(facts.program(), P::State::worst());
        for position in attribute.hopeful {
            if let Some(state) = solution.get(position)
                && *state != P::State::worst()
            {
                states.set(position, state.clone());
            }
        }
        Self { implied, states }
    }
}

/// The results and parameters of `functions`, and the positions that the queried values rest on.
fn seeds<P: ValueProperty>(
    analysis: &Analysis<'_>,
    flow: &Flow<'_, P>,
    functions: &[Func],
) -> Vec<Position> {
    let module = analysis.module();
    let mut seeds: Vec<Position> = Vec::new();
    for &func in functions {
        let function = module.function(func);
        if P::applies(module, function.result_type) {
            seeds.push(Position::Returned(func));
        }
        for (index, parameter) in (0..).zip(&function.parameters) {
            if P::applies(module, parameter.ty) {
                seeds.push(Position::Argument(func, index));
            }
        }
    }
    let queried = map_functions(analysis.program(), |(), func| {
        let mut positions: Vec<Position> = Vec::new();
        let Some(function) = analysis.function(func) else { return positions };
        for value in P::queried_values(function) {
            if P::applies(module, module.value_type(func, value)) {
                flow.value(function, value, &mut |position| {
                    positions.push(position);
                    P::State::worst()
                });
            }
        }
        positions
    });
    seeds.extend(queried.into_iter().flatten());
    seeds
}

struct FlowAttribute<'f, P: ValueProperty> {
    analysis: &'f Analysis<'f>,
    flow: Flow<'f, P>,
    /// The positions that some update has found better than the worst.
    hopeful: Vec<Position>,
}

impl<P: ValueProperty> Attribute for FlowAttribute<'_, P> {
    type State = P::State;

    fn update(&mut self, position: Position, query: &mut Query<'_, P::State>) -> P::State {
        let worst = P::State::worst();
        let Some(function) = position.function().and_then(|func| self.analysis.function(func))
        else {
            return worst;
        };
        if *query.own(position) == worst {
            return worst;
        }
        let ask = &mut |other: Position| query.own(other).clone();
        let state = match position {
            Position::Argument(_, index) => self.flow.parameter(function, index, ask),
            Position::Returned(_) => self.flow.result(function, ask),
            Position::Floating(_, inst) => self.flow.instruction(function, inst, ask),
            _ => return worst,
        };
        if state != worst {
            self.hopeful.push(position);
        }
        state
    }

    /// A parameter is then mostly evaluated once, and stops at the first call that passes the worst.
    fn order(&self) -> Order {
        Order::ResultsFirst
    }
}
