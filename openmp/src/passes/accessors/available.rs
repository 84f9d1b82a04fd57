//! Which instructions already hold the value of a node at a place.
//!
//! An instruction serves if it equals the node and dominates the place. By the SSA property it then
//! still holds the node's present value there, even round a back edge.

use attributor_aa::FunctionFacts;
use attributor_aa::internals::{Equalities, Node};
use attributor_core::ControlFlow;
use attributor_ir::{Block, Body, Inst, Type, Value};
use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use smallvec::SmallVec;

/// The place in `block` just before the instruction with this index.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    index: usize,
}

/// The values of one function, by class and in the order of its dominator tree.
pub(super) struct Available<'f> {
    body: &'f Body,
    flow: &'f ControlFlow,
    /// The position of each block in the dominator tree's preorder.
    ranks: SecondaryMap<Block, u32>,
    /// For each class, the instructions in it that no other dominates, in preorder, each with the
    /// point from which it may be used.
    members: HashMap<Node, SmallVec<[(Point, Inst); 1]>>,
}

impl<'f> Available<'f> {
    /// `is_offered` says which instructions may stand in for others.
    pub(super) fn new(
        facts: FunctionFacts<'f>,
        classes: &Equalities,
        flow: &'f ControlFlow,
        is_offered: impl Fn(Inst) -> bool,
    ) -> Self {
        let body = facts.body();
        let mut ranks = SecondaryMap::with_default(u32::MAX);
        ranks.resize(body.block_count());
        for (rank, &block) in (0..).zip(flow.dominators.preorder()) {
            ranks[block] = rank;
        }
        let mut available = Self { body, flow, ranks, members: HashMap::new() };
        let mut offered: Vec<(Point, Inst)> = Vec::new();
        for inst in facts.live_insts().filter(|&inst| is_offered(inst)) {
            let ty = body.inst(inst).ty;
            if ty != Type::VOID
                && facts.ty(facts.node(Value::Inst(inst))) == ty
                && let Some(start) = available.start_of(inst)
            {
                offered.push((start, inst));
            }
        }
        offered.sort_by_key(|&(start, _)| available.order(start));
        for (start, inst) in offered {
            let leader = classes.leader(facts.node(Value::Inst(inst)));
            let last = available.members.get(&leader).and_then(|list| list.last());
            if !last.is_some_and(|&(earlier, _)| available.covers(earlier, start)) {
                available.members.entry(leader).or_default().push((start, inst));
            }
        }
        available
    }

    /// An instruction in the class of `leader` whose result may be used just before `at`.
    pub(super) fn find(&self, leader: Node, at: Inst) -> Option<Inst> {
        let list = self.members.get(&leader)?;
        let place = self.place(at);
        let before = list.partition_point(|&(start, _)| self.order(start) <= self.order(place));
        let &(start, inst) = list[..before].last()?;
        self.covers(start, place).then_some(inst)
    }

    /// Whether a phi of `block` may be used just before `at`.
    pub(super) fn is_phi_available(&self, block: Block, at: Inst) -> bool {
        self.flow.dominators.dominates(block, self.body.inst(at).block)
    }

    /// The point from which the result of `inst` may be used.
    fn start_of(&self, inst: Inst) -> Option<Point> {
        let body = self.body;
        if !body.inst(inst).opcode.is_terminator() {
            return Some(Point { block: body.inst(inst).block, index: inst.index() + 1 });
        }
        let next = body.targets(inst)[0];
        (self.flow.cfg.predecessors(next).len() == 1).then_some(Point { block: next, index: 0 })
    }

    fn place(&self, before: Inst) -> Point {
        Point { block: self.body.inst(before).block, index: before.index() }
    }

    fn order(&self, start: Point) -> (u32, usize) {
        (self.ranks[start.block], start.index)
    }

    fn covers(&self, start: Point, place: Point) -> bool {
        if start.block == place.block {
            start.index <= place.index
        } else {
            self.flow.dominators.dominates(start.block, place.block)
        }
    }

    /// A key that sorts instructions so that each comes after those that dominate it.
    pub(super) fn preorder_key(&self, inst: Inst) -> (u32, usize) {
        self.order(self.place(inst))
    }

    /// Whether `earlier` has always returned when `later` starts.
    pub(super) fn precedes(&self, earlier: Inst, later: Inst) -> bool {
        self.start_of(earlier).is_some_and(|start| self.covers(start, self.place(later)))
    }

    /// The first instruction that runs after `inst` has returned, and only then.
    pub(super) fn after(&self, inst: Inst) -> Option<Inst> {
        let start = self.start_of(inst)?;
        self.body.insts_after(inst).next().or_else(|| self.body.block_insts(start.block).next())
    }
}
