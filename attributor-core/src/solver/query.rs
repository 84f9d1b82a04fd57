//! What an attribute can do during its update.

use super::Key;
use super::nodes::{NodeId, Nodes};
use crate::{Bounded, Position, Program};

/// Gives an update the states that it depends on. `S` is the state type of the running attribute.
pub struct Query<'a, S> {
    program: &'a Program<'a>,
    nodes: &'a mut Nodes,
    running: NodeId,
    own: Key<S>,
}

impl<'a, S: Bounded> Query<'a, S> {
    pub(super) fn new(
        program: &'a Program<'a>,
        nodes: &'a mut Nodes,
        running: NodeId,
        own: Key<S>,
    ) -> Self {
        Self { program, nodes, running, own }
    }

    /// The program being solved.
    pub fn program(&self) -> &'a Program<'a> {
        self.program
    }

    /// The key of the running attribute.
    pub fn own_key(&self) -> Key<S> {
        self.own
    }

    /// The present state of the running attribute at another position.
    pub fn own(&mut self, position: Position) -> &S {
        self.read(self.own, position, None)
    }

    /// The present state of any attribute.
    pub fn get<T: Bounded>(&mut self, key: Key<T>, position: Position) -> &T {
        self.read(key, position, None)
    }

    /// Like [`Query::get`]; when that state next changes, `tag` is among the [`Query::wakeups`].
    ///
    /// An attribute that keeps its own tables can then resume and redo only what depends on the
    /// change. A subscription ends with the change, so it must read the state again.
    pub fn watch<T: Bounded>(&mut self, key: Key<T>, position: Position, tag: u32) -> &T {
        self.read(key, position, Some(tag))
    }

    /// The tags of the watched states that have changed since this was last asked.
    pub fn wakeups(&mut self) -> Vec<u32> {
        self.nodes.take_wakeups(self.running)
    }

    /// Joins `state` into a state made by [`Solver::add_pushed`](super::Solver::add_pushed).
    pub fn push<T: Bounded>(&mut self, key: Key<T>, position: Position, state: &T) {
        let node = self.nodes.find_or_create(key, position, self.program);
        self.nodes.join(key, node, state);
    }

    /// Charges the budget for work done inside this update.
    pub fn spend(&mut self, steps: u64) {
        self.nodes.steps += steps;
    }

    /// Whether the budget is spent. If so, the running update counts as unfinished, and may return
    /// anything at once. An update that can take long asks this now and then.
    pub fn stops_early(&mut self) -> bool {
        let is_spent = self.nodes.steps >= self.nodes.budget;
        if is_spent {
            self.nodes.enqueue(self.running);
        }
        is_spent
    }

    fn read<T: Bounded>(&mut self, key: Key<T>, position: Position, tag: Option<u32>) -> &T {
        let node = self.nodes.find_or_create(key, position, self.program);
        self.nodes.subscribe(node, self.running, tag);
        self.nodes.state(key, node)
    }
}
