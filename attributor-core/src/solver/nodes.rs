//! The solver's storage: states, subscriptions and the queue.

use std::any::Any;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::marker::PhantomData;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Key, Order};
use crate::{Bounded, Position, Program};

/// The states of one attribute.
pub(super) trait Table: Any {
    fn give_up(&mut self, slot: usize);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct NodeId(u32);

/// One attribute at one position.
struct Node {
    table: u32,
    slot: u32,
    position: Position,
    priority: u32,
    queued: bool,
    abandoned: bool,
    /// Who has read the state since it last changed, each with the tag to be woken with.
    readers: SmallVec<[(NodeId, Option<u32>); 2]>,
    wakeups: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Nodes {
    tables: Vec<Box<dyn Table>>,
    /// For each table, its order; `None` if its states are pushed.
    orders: Vec<Option<Order>>,
    nodes: Vec<Node>,
    /// By table, then by function index. Most nodes are here, and need no hashing.
    at_functions: Vec<Vec<Option<NodeId>>>,
    elsewhere: HashMap<(u32, Position), NodeId>,
    /// By priority, then first come first served. An entry is the priority, the number of the arrival
    /// and the node, from the highest bits down.
    queue: BinaryHeap<Reverse<u128>>,
    arrivals: u64,
    pub(super) steps: u64,
    pub(super) budget: u64,
}

impl Nodes {
    pub(super) fn add_table<S: Bounded>(&mut self, order: Option<Order>) -> Key<S> {
        self.tables.push(Box::new(Vec::<S>::new()));
        self.orders.push(order);
        self.at_functions.push(Vec::new());
        Key { table: self.tables.len() as u32 - 1, state: PhantomData }
    }

    #[inline]
    fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    #[inline]
    fn node_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.0 as usize]
    }

    pub(super) fn identity(&self, id: NodeId) -> (u32, Position) {
        (self.node(id).table, self.node(id).position)
    }

    pub(super) fn is_abandoned(&self, id: NodeId) -> bool {
        self.node(id).abandoned
    }

    pub(super) fn state<S: Bounded>(&self, key: Key<S>, id: NodeId) -> &S {
        &key.states(&self.tables)[self.node(id).slot as usize]
    }

    #[inline]
    pub(super) fn find<S>(&self, key: Key<S>, position: Position) -> Option<NodeId> {
        match position {
            Position::Function(func) => *self.at_functions[key.table as usize].get(func.index())?,
            _ => self.elsewhere.get(&(key.table, position)).copied(),
        }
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
        let id = NodeId(self.nodes.len() as u32);
        if let Position::Function(func) = position {
            let (ids, count) =
                (&mut self.at_functions[table as usize], program.module().function_count());
            if ids.is_empty() {
                ids.resize(count, None);
                self.nodes.reserve(count);
            }
            ids[func.index()] = Some(id);
        } else {
            self.elsewhere.insert((table, position), id);
        }
        let order = self.orders[table as usize];
        let height = position.function().map_or(0, |func| program.call_graph().scc(func));
        self.nodes.push(Node {
            table,
            slot,
            position,
            priority: if order == Some(Order::CallersFirst) { !height } else { height },
            queued: false,
            abandoned: false,
            readers: SmallVec::new(),
            wakeups: Vec::new(),
        });
        if order.is_some() {
            self.enqueue(id);
        }
        id
    }

    #[inline]
    pub(super) fn subscribe(&mut self, id: NodeId, reader: NodeId, tag: Option<u32>) {
        let readers = &mut self.node_mut(id).readers;
        if readers.last() != Some(&(reader, tag)) {
            readers.push((reader, tag));
        }
    }

    pub(super) fn join<S: Bounded>(&mut self, key: Key<S>, id: NodeId, state: &S) {
        let slot = self.node(id).slot as usize;
        if key.states_mut(&mut self.tables)[slot].join(state).is_changed() {
            for (reader, tag) in std::mem::take(&mut self.node_mut(id).readers) {
                self.node_mut(reader).wakeups.extend(tag);
                self.enqueue(reader);
            }
        }
    }

    pub(super) fn take_wakeups(&mut self, id: NodeId) -> Vec<u32> {
        std::mem::take(&mut self.node_mut(id).wakeups)
    }

    pub(super) fn enqueue(&mut self, id: NodeId) {
        if !std::mem::replace(&mut self.node_mut(id).queued, true) {
            self.arrivals += 1;
            let rank = u128::from(self.node(id).priority) << 64 | u128::from(self.arrivals);
            self.queue.push(Reverse(rank << 32 | u128::from(id.0)));
        }
    }

    pub(super) fn pop(&mut self) -> Option<NodeId> {
        let id = NodeId(self.queue.pop()?.0 as u32);
        self.node_mut(id).queued = false;
        Some(id)
    }

    pub(super) fn is_settled(&self) -> bool {
        self.queue.is_empty()
    }

    /// Gives the worst state to whatever may still be too optimistic.
    pub(super) fn abandon(&mut self) {
        let unfinished = |node: &Node| node.queued || self.orders[node.table as usize].is_none();
        let ids = (0..self.nodes.len() as u32).map(NodeId);
        let mut pending: Vec<NodeId> = ids.filter(|&id| unfinished(self.node(id))).collect();
        while let Some(id) = pending.pop() {
            let node = &mut self.nodes[id.0 as usize];
            if !std::mem::replace(&mut node.abandoned, true) {
                self.tables[node.table as usize].give_up(node.slot as usize);
                pending.extend(node.readers.iter().map(|&(reader, _)| reader));
            }
        }
    }
}
