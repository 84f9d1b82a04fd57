//! Finds, or builds, an IR value for a node at a place.
//!
//! An existing value serves if it equals the node and dominates the place. By the SSA property it
//! then still holds the node's present value there, even round a back edge. A value is never taken
//! from another frame: what a callee computed is computed again from the arguments of the call.

use attributor_aa::FunctionFacts;
use attributor_aa::internals::{Definition, Equalities, Exit, Node};
use attributor_core::ControlFlow;
use attributor_core::internals::Variable;
use attributor_ir::{
    AttrFlags, BinaryOp, Block, Inst, MemoryEffects, Opcode, Operand, Patch, Value,
};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::Findings;
use super::entry::Holder;

/// How many operators deep a value is rebuilt.
const MAX_DEPTH: u32 = 8;

/// The function that a node belongs to: this one, or a callee as seen from one call.
#[derive(Clone, Copy)]
struct Frame<'f> {
    facts: FunctionFacts<'f>,
    classes: &'f Equalities,
    called_from: Option<(&'f Frame<'f>, Inst)>,
}

/// Where a value is first available: a block, and the first instruction in it that may use it.
#[derive(Clone, Copy)]
struct Start {
    block: Block,
    index: usize,
}

pub(crate) struct Supply<'f> {
    findings: &'f Findings<'f>,
    own: Frame<'f>,
    flow: &'f ControlFlow,
    /// By block: its position in the dominator tree's preorder.
    ranks: Vec<u32>,
    /// For each class, the instructions in it that no other dominates, in preorder.
    existing: HashMap<Node, SmallVec<[(Start, Inst); 1]>>,
    /// The phis and entry loads made so far.
    made: HashMap<Node, Operand>,
    hopeless_phis: HashSet<Node>,
    /// The phis of the attempt under way.
    attempt: Vec<Node>,
}

impl<'f> Supply<'f> {
    /// `is_offered` says which instructions may stand in for others.
    pub(crate) fn new(
        findings: &'f Findings<'f>,
        facts: FunctionFacts<'f>,
        classes: &'f Equalities,
        flow: &'f ControlFlow,
        is_offered: impl Fn(Inst) -> bool,
    ) -> Self {
        let body = facts.body();
        let mut ranks = vec![u32::MAX; body.block_count()];
        (0..).zip(flow.dominators.preorder()).for_each(|(rank, block)| ranks[block.index()] = rank);
        let own = Frame { facts, classes, called_from: None };
        let (existing, made, hopeless_phis, attempt) = Default::default();
        let mut supply =
            Self { findings, own, flow, ranks, existing, made, hopeless_phis, attempt };
        let mut offered: Vec<(Start, Inst)> = Vec::new();
        for inst in facts.live_insts().filter(|&inst| is_offered(inst)) {
            let (ty, node) = (body.inst(inst).ty, facts.node(Value::Inst(inst)));
            if ty != attributor_ir::Type::VOID && facts.ty(node) == ty {
                offered.extend(supply.start_of(inst).map(|start| (start, inst)));
            }
        }
        offered.sort_by_key(|&(start, _)| supply.order(start));
        for (start, inst) in offered {
            let leader = classes.leader(facts.node(Value::Inst(inst)));
            let last = supply.existing.get(&leader).and_then(|list| list.last());
            if !last.is_some_and(|&(earlier, _)| supply.covers(earlier, start)) {
                supply.existing.entry(leader).or_default().push((start, inst));
            }
        }
        supply
    }

    fn start_of(&self, inst: Inst) -> Option<Start> {
        let body = self.own.facts.body();
        if !body.inst(inst).opcode.is_terminator() {
            return Some(Start { block: body.inst(inst).block, index: inst.index() + 1 });
        }
        let next = body.targets(inst)[0];
        (self.flow.cfg.predecessors(next).len() == 1).then_some(Start { block: next, index: 0 })
    }

    fn place(&self, before: Inst) -> Start {
        Start { block: self.own.facts.body().inst(before).block, index: before.index() }
    }

    fn order(&self, start: Start) -> (u32, usize) {
        (self.ranks[start.block.index()], start.index)
    }

    fn covers(&self, start: Start, place: Start) -> bool {
        if start.block == place.block {
            start.index <= place.index
        } else {
            self.flow.dominators.dominates(start.block, place.block)
        }
    }

    /// A key that sorts instructions so that each comes after those that dominate it.
    pub(crate) fn preorder_key(&self, inst: Inst) -> (u32, usize) {
        self.order(self.place(inst))
    }

    /// Whether `earlier` has always returned when `later` starts.
    pub(crate) fn precedes(&self, earlier: Inst, later: Inst) -> bool {
        self.start_of(earlier).is_some_and(|start| self.covers(start, self.place(later)))
    }

    /// The first instruction that runs after `inst` has returned, and only then.
    pub(crate) fn after(&self, inst: Inst) -> Option<Inst> {
        let (body, start) = (self.own.facts.body(), self.start_of(inst)?);
        body.insts_after(inst).next().or_else(|| body.block_insts(start.block).next())
    }

    /// The value of `node` just before `at`.
    pub(crate) fn value(&mut self, node: Node, at: Inst, patch: &mut Patch) -> Option<Operand> {
        let own = self.own;
        let value = self
            .build(&own, node, at, patch, MAX_DEPTH)
            .filter(|_| self.fill_phis(patch).is_some());
        for phi in self.attempt.drain(..).filter(|_| value.is_none()) {
            // Unused new instructions vanish, so an attempt that failed leaves nothing behind.
            self.made.remove(&phi);
            self.hopeless_phis.insert(phi);
        }
        value
    }

    fn fill_phis(&mut self, patch: &mut Patch) -> Option<()> {
        let (own, mut filled) = (self.own, 0);
        while let Some(&phi) = self.attempt.get(filled) {
            filled += 1;
            let Definition::Phi(_, mut incoming) = own.facts.definition(phi) else { return None };
            // Two edges from one block may narrow a value differently, so only its class counts.
            incoming.iter_mut().for_each(|(_, node)| *node = own.classes.leader(*node));
            incoming.dedup_by_key(|(from, _)| *from);
            for (from, node) in incoming {
                let value =
                    self.build(&own, node, own.facts.body().terminator(from), patch, MAX_DEPTH)?;
                patch.add_incoming(self.made[&phi], from, value);
            }
        }
        Some(())
    }

    fn build(
        &mut self,
        frame: &Frame<'_>,
        node: Node,
        at: Inst,
        patch: &mut Patch,
        depth: u32,
    ) -> Option<Operand> {
        let leader = frame.classes.leader(node);
        if let Some(constant) = frame.facts.constant(node).or(frame.facts.constant(leader)) {
            return Some(constant);
        }
        if frame.called_from.is_none()
            && let Some(inst) = self.find_existing(leader, at)
        {
            if self
                .findings
                .tracker
                .step_at(frame.facts.func(), inst)
                .is_some_and(|step| !step.effect.accesses.is_empty())
            {
                patch.weaken_result(inst);
            }
            return Some(Value::Inst(inst).into());
        }
        let depth = depth.checked_sub(1)?;
        let mut operand =
            |supply: &mut Self, node: Node| supply.build(frame, node, at, patch, depth);
        Some(match (frame.facts.definition(leader), frame.called_from) {
            (Definition::Argument(index), None) => Value::Arg(index).into(),
            (Definition::Argument(index), Some((outer, call))) => {
                self.build(outer, outer.facts.argument(call, index as usize)?, at, patch, depth)?
            }
            (Definition::Entry(variable), None) => self.entry(variable, leader, patch)?,
            (Definition::Entry(variable), Some((outer, call))) => {
                self.build(outer, outer.facts.version_before(call, variable)?, at, patch, depth)?
            }
            (Definition::Phi(block, _), None) => self.phi(leader, block, at, patch)?,
            (Definition::LeftBy(call, callee, variable, Exit::Return), _) => {
                let (facts, classes) = (
                    self.findings.analysis.function(callee)?,
                    self.findings.equalities.get(&callee)?,
                );
                let mut versions = facts
                    .returned_versions(variable)
                    .into_iter()
                    .map(|version| classes.leader(version));
                let only = versions.next().filter(|&first| versions.all(|other| other == first))?;
                self.build(
                    &Frame { facts, classes, called_from: Some((frame, call)) },
                    only,
                    at,
                    patch,
                    depth,
                )?
            }
            (
                Definition::Binary(
                    BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem,
                    _,
                ),
                _,
            ) => return None,
            (Definition::Binary(op, [a, b]), _) => {
                let (a, b) = (operand(self, a)?, operand(self, b)?);
                patch.before(at).binary(op, a, b)
            }
            (Definition::Compare(predicate, [a, b]), _) => {
                let (a, b) = (operand(self, a)?, operand(self, b)?);
                patch.before(at).icmp(predicate, a, b)
            }
            (Definition::Cast(op, a, ty), _) => {
                let a = operand(self, a)?;
                patch.before(at).cast(op, a, ty)
            }
            (Definition::Select([condition, a, b]), _) => {
                let (condition, a, b) =
                    (operand(self, condition)?, operand(self, a)?, operand(self, b)?);
                patch.before(at).select(condition, a, b)
            }
            (Definition::Extreme(predicate, [a, b]), _) => {
                let (a, b) = (operand(self, a)?, operand(self, b)?);
                let first_wins = patch.before(at).icmp(predicate, a, b);
                patch.before(at).select(first_wins, a, b)
            }
            _ => return None,
        })
    }

    fn find_existing(&self, leader: Node, at: Inst) -> Option<Inst> {
        let (list, place) = (self.existing.get(&leader)?, self.place(at));
        let before = list.partition_point(|&(start, _)| self.order(start) <= self.order(place));
        let &(start, inst) = list[..before].last()?;
        self.covers(start, place).then_some(inst)
    }

    fn phi(&mut self, node: Node, block: Block, at: Inst, patch: &mut Patch) -> Option<Operand> {
        if self.hopeless_phis.contains(&node)
            || !self.flow.dominators.dominates(block, self.place(at).block)
        {
            return None;
        }
        Some(*self.made.entry(node).or_insert_with(|| {
            self.attempt.push(node);
            patch.phi(block, self.own.facts.ty(node))
        }))
    }

    fn entry(&mut self, variable: Variable, node: Node, patch: &mut Patch) -> Option<Operand> {
        let (facts, module) = (self.own.facts, self.findings.analysis.module());
        let index = match self.findings.holders.of(facts.func(), variable)? {
            Holder::Argument(index) => return Some(Value::Arg(index).into()),
            Holder::Pointee(index) => index,
        };
        let function = module.function(facts.func());
        let parameter = &function.parameters[index as usize];
        let may_read = module.is_pointer(parameter.ty)
            && module.attrs(function.attrs).granted_memory().contains(MemoryEffects::READ_ARGUMENT)
            && !module.attrs(parameter.attrs).has(AttrFlags::READ_NONE | AttrFlags::WRITE_ONLY);
        let is_code = |inst: &Inst| facts.body().inst(*inst).opcode != Opcode::Alloca;
        let first = facts.live_insts_in(Block::ENTRY).find(is_code).filter(|_| may_read)?;
        let load = || patch.before(first).load(facts.ty(node), Value::Arg(index).into());
        Some(*self.made.entry(node).or_insert_with(load))
    }
}
