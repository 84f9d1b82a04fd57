//! The optimistic worklist solver.
//!
//! **What it computes.** For each (attribute, position) that is seeded or read, a state that is no
//! better than what `update` returns from the final states.
//!
//! **Why that is sound.** Reading a state subscribes the reader, and a change queues all readers, so
//! with an empty queue every state has been checked against the final value of all that it read.
//!
//! **Why it ends.** States only get worse, and steps are counted. When the budget runs out, every
//! queued node and all its transitive readers fall to the worst state. So does every pushed state,
//! because a node that was abandoned may not have pushed everything yet.

mod chains;
mod nodes;
mod query;

use std::any::Any;
use std::marker::PhantomData;

use nodes::{NodeId, Nodes, Table};
pub use query::Query;

use crate::{Bounded, Budget, Position, Program};

/// A fact that can be computed at a position from other facts.
pub trait Attribute {
    /// What is known at one position.
    type State: Bounded;

    /// Computes the state at `position` from the states that `query` gives, which may still be too
    /// optimistic. The solver joins the result into the old state, and calls again when a state that
    /// was read has changed.
    fn update(&mut self, position: Position, query: &mut Query<'_, Self::State>) -> Self::State;

    /// Which way facts mostly flow. It changes the speed of a solve.
    fn order(&self) -> Order {
        Order::CalleesFirst
    }
}

/// The order in which queued functions are updated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// Up the call graph.
    CalleesFirst,
    /// Down the call graph.
    CallersFirst,
    /// Results up the call graph, and then all other positions down it.
    ResultsFirst,
}

/// Names an attribute with states of type `S`, in the solver that made the key.
pub struct Key<S> {
    table: u32,
    state: PhantomData<fn() -> S>,
}

impl<S> Clone for Key<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Key<S> {}

/// An attribute whose state type is hidden.
trait Updater {
    fn run(&mut self, node: NodeId, nodes: &mut Nodes, program: &Program<'_>);
}

impl<A: Attribute> Updater for A {
    fn run(&mut self, node: NodeId, nodes: &mut Nodes, program: &Program<'_>) {
        let (table, position) = nodes.identity(node);
        let own = Key { table, state: PhantomData };
        let state = self.update(position, &mut Query::new(program, nodes, node, own));
        tracing::trace!(attribute = std::any::type_name::<A>(), ?position, "updated");
        nodes.join(own, node, &state);
    }
}

/// Finds a fixpoint of some attributes over a program.
pub struct Solver<'a> {
    program: &'a Program<'a>,
    budget: &'a Budget,
    /// For each table, what updates it; `None` if its states are pushed.
    updaters: Vec<Option<&'a mut dyn Updater>>,
    nodes: Nodes,
}

impl<'a> Solver<'a> {
    /// A solver with no attributes. It draws on the [budget](Program::budget) of `program`.
    pub fn new(program: &'a Program<'a>) -> Self {
        Self::with_budget(program, program.budget())
    }

    /// The same, but it draws on `budget`.
    pub fn with_budget(program: &'a Program<'a>, budget: &'a Budget) -> Self {
        Self { program, budget, updaters: Vec::new(), nodes: Nodes::default() }
    }

    /// Solves one attribute, from the positions in `seeds` and all that they read.
    pub fn solve_one<A: Attribute>(
        program: &'a Program<'a>,
        attribute: &'a mut A,
        seeds: impl IntoIterator<Item = Position>,
    ) -> States<A::State> {
        let mut solver = Self::new(program);
        let key = solver.add(attribute);
        seeds.into_iter().for_each(|position| solver.seed(key, position));
        States { solution: solver.solve(), key }
    }

    /// Adds an attribute. Its states come into being when they are seeded or read.
    pub fn add<A: Attribute>(&mut self, attribute: &'a mut A) -> Key<A::State> {
        let key = self.nodes.add_table(Some(attribute.order()), self.program);
        self.updaters.push(Some(attribute));
        key
    }

    /// Adds states that have no update of their own: attributes [`Query::push`] into them.
    pub fn add_pushed<S: Bounded>(&mut self) -> Key<S> {
        self.updaters.push(None);
        self.nodes.add_table(None, self.program)
    }

    /// Asks for the state at `position`.
    pub fn seed<S: Bounded>(&mut self, key: Key<S>, position: Position) {
        self.nodes.find_or_create(key, position, self.program);
    }

    /// Runs to the fixpoint, or until the budget is spent.
    pub fn solve(mut self) -> Solution {
        let budget: &Budget = self.budget;
        self.nodes.budget = budget.left(self.program.size());
        while self.nodes.steps < self.nodes.budget
            && let Some(node) = self.nodes.pop()
        {
            self.nodes.steps += 1;
            let (table, _) = self.nodes.identity(node);
            if let Some(updater) = &mut self.updaters[table as usize] {
                updater.run(node, &mut self.nodes, self.program);
            }
        }
        let stop = if self.nodes.is_settled() { Stop::Fixpoint } else { Stop::BudgetSpent };
        if stop == Stop::BudgetSpent {
            self.nodes.abandon();
        }
        budget.charge(self.nodes.steps, stop == Stop::BudgetSpent);
        tracing::debug!(steps = self.nodes.steps, ?stop, "solved");
        Solution { nodes: self.nodes, stop }
    }
}

/// Why a solve ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// Nothing was left to update.
    Fixpoint,
    /// The steps ran out. The states are sound, but a position without one may still be reachable.
    BudgetSpent,
}

/// The states after a solve. Only these may justify a rewrite.
pub struct Solution {
    nodes: Nodes,
    stop: Stop,
}

impl Solution {
    /// The state at `position`, if it was ever asked for.
    pub fn get<S: Bounded>(&self, key: Key<S>, position: Position) -> Option<&S> {
        Some(self.nodes.state(key, self.nodes.find(key, position)?))
    }

    /// Whether the state at `position` was solved to the end, so that what the attribute noted on
    /// the way is final too.
    pub fn is_final<S: Bounded>(&self, key: Key<S>, position: Position) -> bool {
        self.nodes.find(key, position).is_some_and(|node| !self.nodes.is_abandoned(node))
    }

    /// Why the solve ended.
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// The number of steps taken.
    pub fn steps(&self) -> u64 {
        self.nodes.steps
    }
}

/// The final states of one attribute.
pub struct States<S> {
    solution: Solution,
    key: Key<S>,
}

impl<S: Bounded> States<S> {
    /// The state at `position`, if it was ever asked for.
    pub fn get(&self, position: Position) -> Option<&S> {
        self.solution.get(self.key, position)
    }
}

impl<S: Bounded> nodes::States for Vec<S> {
    fn give_up(&mut self, slot: usize) {
        self[slot] = S::worst();
    }
}

impl<S: Bounded> Key<S> {
    #[inline]
    fn states(self, tables: &[Table]) -> &Vec<S> {
        let table: &dyn Any = &*tables[self.table as usize].states;
        table.downcast_ref().expect("the key belongs to another solver")
    }

    #[inline]
    fn states_mut(self, tables: &mut [Table]) -> &mut Vec<S> {
        let table: &mut dyn Any = &mut *tables[self.table as usize].states;
        table.downcast_mut().expect("the key belongs to another solver")
    }
}
