//! The solver's storage: states, subscriptions and the queue.

use std::any::Any;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::marker::PhantomData;
use std::num::NonZeroU32;

use super::chains::{Chain, Chains};
use super::{Key, Order};
use crate::position_map::PositionMap;
use crate::{Bounded, Position, Program};

/// The states of one attribute.
pub(super) trait States: Any {
    fn give_up(&mut self, slot: usize);
}

/// One attribute.
pub(super) struct Table {
    pub(super) states: Box<dyn States>,
    /// `None` if its states are pushed.
    order: Option<Order>,
    nodes: PositionMap<Option<NodeId>>,
}

/// One more than an index into [`Nodes::nodes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct NodeId(NonZeroU32);

impl NodeId {
    fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    #[inline]
    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// One attribute at one position.
struct Node {
    table: u32,
    slot: u32,
    position: Position,
    priority: u32,
    queued: bool,
    abandoned: bool,
    /// Who has read the state since it last changed.
    readers: Chain,
    wakeups: Chain,
}

#[derive(Default)]
pub(super) struct Nodes {
    tables: Vec<Table>,
    nodes: Vec<Node>,
    /// Each reader, with the tag to wake it with.
    readers: Chains<(NodeId, Option<u32>)>,
    wakeups: Chains<u32>,
    /// The queued nodes of each priority, first come first served.
    queues: Vec<Chain>,
    queued: Chains<NodeId>,
    /// The priorities that have queued nodes, lowest first.
    waiting: BinaryHeap<Reverse<u32>>,
    pub(super) steps: u64,
    pub(super) budget: u64,
}

impl Nodes {
    pub(super) fn add_table<S: Bounded>(
        &mut self,
        order: Option<Order>,
        program: &Program<'_>,
    ) -> Key<S> {
        let states = Box::new(Vec::<S>::new());
        self.tables.push(Table { states, order, nodes: PositionMap::new(program, None) });
        Key { table: self.tables.len() as u32 - 1, state: PhantomData }
    }

    pub(super) fn identity(&self, id: NodeId) -> (u32, Position) {
        (self.nodes[id.index()].table, self.nodes[id.index()].position)
    }

    pub(super) fn is_abandoned(&self, id: NodeId) -> bool {
        self.nodes[id.index()].abandoned
    }

    #[inline]
    pub(super) fn state<S: Bounded>(&self, key: Key<S>, id: NodeId) -> &S {
        &key.states(&self.tables)[self.nodes[id.index()].slot as usize]
    }

    #[inline]
    pub(super) fn find<S>(&self, key: Key<S>, position: Position) -> Option<NodeId> {
        *self.tables[key.table as usize].nodes.get(position)
    }

    #[inline]
    pub(super) fn find_or_create<S: Bounded>(
        &mut self,
        key: Key<S>,
        position: Position,
        program: &Program<'_>,
    ) -> NodeId {
        self.find(key, position).unwrap_or_else(|| {
            let states = key.states_mut(&mut self.tables);
            states.push(S::best());
            let slot = states.len() as u32 - 1;
            self.create(key.table, slot, position, program)
        })
    }

    /// A new node is queued and never run at once, so the native stack stays flat.
    fn create(
        &mut self,
        table: u32,
        slot: u32,
        position: Position,
        program: &Program<'_>,
    ) -> NodeId {
        let id = NodeId::new(self.nodes.len());
        let Table { order, nodes, .. } = &mut self.tables[table as usize];
        nodes.set(position, Some(id));
        let height: u32 = position.function().map_or(0, |func| program.call_graph().scc(func));
        let goes_down: bool = match order {
            Some(Order::CallersFirst) => true,
            Some(Order::ResultsFirst) => !matches!(position, Position::Returned(_)),
            Some(Order::CalleesFirst) | None => false,
        };
        let highest = program.module().function_count() as u32;
        self.nodes.push(Node {
            table,
            slot,
            position,
            priority: if goes_down { 2 * highest - height } else { height },
            queued: false,
            abandoned: false,
            readers: Chain::default(),
            wakeups: Chain::default(),
        });
        if order.is_some() {
            self.enqueue(id);
        }
        id
    }

    #[inline]
    pub(super) fn subscribe(&mut self, id: NodeId, reader: NodeId, tag: Option<u32>) {
        let readers: &mut Chain = &mut self.nodes[id.index()].readers;
        if self.readers.last(*readers) != Some((reader, tag)) {
            self.readers.push(readers, (reader, tag));
        }
    }

    #[inline]
    pub(super) fn join<S: Bounded>(&mut self, key: Key<S>, id: NodeId, state: &S) {
        let slot = self.nodes[id.index()].slot as usize;
        if key.states_mut(&mut self.tables)[slot].join(state).is_changed() {
            self.wake_readers(id);
        }
    }

    fn wake_readers(&mut self, id: NodeId) {
        let mut readers: Chain = std::mem::take(&mut self.nodes[id.index()].readers);
        while let Some((reader, tag)) = self.readers.pop(&mut readers) {
            if let Some(tag) = tag {
                self.wakeups.push(&mut self.nodes[reader.index()].wakeups, tag);
            }
            self.enqueue(reader);
        }
    }

    pub(super) fn take_wakeups(&mut self, id: NodeId) -> Vec<u32> {
        std::iter::from_fn(|| self.wakeups.pop(&mut self.nodes[id.index()].wakeups)).collect()
    }

    pub(super) fn enqueue(&mut self, id: NodeId) {
        let node: &mut Node = &mut self.nodes[id.index()];
        if std::mem::replace(&mut node.queued, true) {
            return;
        }
        if self.queues.len() <= node.priority as usize {
            self.queues.resize(node.priority as usize + 1, Chain::default());
        }
        let queue: &mut Chain = &mut self.queues[node.priority as usize];
        if queue.is_empty() {
            self.waiting.push(Reverse(node.priority));
        }
        self.queued.push(queue, id);
    }

    pub(super) fn pop(&mut self) -> Option<NodeId> {
        let queue: &mut Chain = &mut self.queues[self.waiting.peek()?.0 as usize];
        let id: NodeId = self.queued.pop(queue)?;
        if queue.is_empty() {
            self.waiting.pop();
        }
        self.nodes[id.index()].queued = false;
        Some(id)
    }

    pub(super) fn is_settled(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Gives the worst state to whatever may still be too optimistic.
    pub(super) fn abandon(&mut self) {
        let is_unfinished = |&index: &usize| {
            let node: &Node = &self.nodes[index];
            node.queued || self.tables[node.table as usize].order.is_none()
        };
        let mut pending: Vec<NodeId> =
            (0..self.nodes.len()).filter(is_unfinished).map(NodeId::new).collect();
        while let Some(id) = pending.pop() {
            let node: &mut Node = &mut self.nodes[id.index()];
            if !std::mem::replace(&mut node.abandoned, true) {
                self.tables[node.table as usize].states.give_up(node.slot as usize);
                while let Some((reader, _)) = self.readers.pop(&mut node.readers) {
                    pending.push(reader);
                }
            }
        }
    }
}
