//! The solved states of one property.

use std::sync::OnceLock;

use attributor_core::internals::PositionMap;
use attributor_core::{Bounded, Facts, Position};
use attributor_ir::{Func, Inst, Value};

use super::equations::Query;
use super::flow::{Flow, Tables};
use super::inflow::Inflow;
use super::property::ValueProperty;
use super::solve::{self, Ranks};
use super::uses::{Extent, FunctionUses};
use crate::{Analysis, FunctionFacts};

/// What [`Facts`] keeps of the property `P`.
pub(super) struct Solved<P: ValueProperty> {
    pub(super) states: PositionMap<P::State>,
    /// What each function needs of its arguments.
    pub(super) at_entry: PositionMap<P::State>,
    /// Sorted by function.
    pub(super) answers: Vec<Query<P::State>>,
    /// By function index, for the questions that were not announced.
    pub(super) bodies: OnceLock<Vec<LazyTables<P::State>>>,
}

pub(super) type BodyTables<S> = (FunctionUses, Tables<S>);
type LazyTables<S> = OnceLock<Box<BodyTables<S>>>;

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
    ranks: &'a Ranks,
    solved: &'a Solved<P>,
}

impl<'a, P: ValueProperty> Property<'a, P> {
    /// The states that `facts` keeps. They are solved when first asked for.
    pub fn of(facts: &'a Facts<'_>) -> Self {
        Self { analysis: Analysis::of(facts), ranks: facts.get(), solved: solve::solved(facts) }
    }

    /// The state of the value at `position`. It is the worst in dead code, and where the property
    /// does not apply.
    pub fn at(&self, position: Position) -> P::State {
        let (analysis, solved) = (&self.analysis, self.solved.states.get(position));
        if position.inst().is_none() && *solved == P::State::worst() {
            return P::State::worst();
        }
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
                self.state(self.flow(function).value(Value::Inst(inst)))
            }
            _ if self.ranks.is_solved(func) => solved.clone(),
            _ => P::State::worst(),
        }
    }

    /// The state of an operand where `user` reads it, to which the uses that dominate it add.
    pub fn at_operand(&self, func: Func, user: Inst, index: usize) -> P::State {
        match self.analysis.function(func) {
            Some(function) if function.is_live(user) => {
                self.state(self.flow(function).operand(user, index))
            }
            _ => P::State::worst(),
        }
    }

    /// The states of the [queried operands](ValueProperty::queried_operands) of `func`, in their order.
    pub(crate) fn answers(&self, func: Func) -> &[Query<P::State>] {
        let answers: &[Query<P::State>] = &self.solved.answers;
        &answers[answers.partition_point(|it| it.func < func)
            ..answers.partition_point(|it| it.func <= func)]
    }

    fn state(&self, inflow: Inflow<P::State>) -> P::State {
        inflow.state::<P>(|source| self.solved.states.get(source).clone())
    }

    fn flow<'f>(&'f self, function: FunctionFacts<'f>) -> Flow<'f, P> {
        let count: usize = self.analysis.module().function_count();
        let bodies =
            self.solved.bodies.get_or_init(|| (0..count).map(|_| OnceLock::new()).collect());
        let (uses, tables) = &**bodies[function.func.index()].get_or_init(|| {
            let mut uses = FunctionUses::default();
            if self.ranks.is_solved(function.func) {
                uses.read(function, &self.ranks.0, Extent::All);
            }
            Box::new((uses, Tables::default()))
        });
        Flow::new(function, uses, &self.solved.at_entry, tables)
    }
}
