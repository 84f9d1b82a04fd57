//! Materializes a node of the value graph: finds or builds an IR value for it at a place.
//!
//! A value is never taken from another frame: what a callee computed is computed again from the
//! arguments of the call.

use attributor_aa::FunctionFacts;
use attributor_aa::internals::{Definition, Equalities, Exit, Node};
use attributor_core::internals::Variable;
use attributor_ir::{
    AttrFlags, BinaryOp, Block, Func, Inst, MemoryEffects, Opcode, Operand, Patch, Value,
};
use hashbrown::{HashMap, HashSet};

use super::available::Available;
use super::findings::Findings;
use super::parameters::StateParameter;

/// How many operators deep a value is rebuilt.
const MAX_DEPTH: u32 = 8;

/// The function that a node belongs to: this one, or a callee as seen from one call.
#[derive(Clone, Copy)]
struct Frame<'f> {
    facts: FunctionFacts<'f>,
    classes: &'f Equalities,
    called_from: Option<(&'f Frame<'f>, Inst)>,
}

/// Makes the values that the rewrites of one function need.
pub(super) struct Materializer<'f> {
    findings: &'f Findings<'f>,
    own: Frame<'f>,
    available: &'f Available<'f>,
    /// The phis and entry loads made so far.
    made: HashMap<Node, Operand>,
    hopeless_phis: HashSet<Node>,
}

impl<'f> Materializer<'f> {
    pub(super) fn new(
        findings: &'f Findings<'f>,
        facts: FunctionFacts<'f>,
        classes: &'f Equalities,
        available: &'f Available<'f>,
    ) -> Self {
        let own = Frame { facts, classes, called_from: None };
        Self { findings, own, available, made: HashMap::new(), hopeless_phis: HashSet::new() }
    }

    /// The value of `node` just before `at`.
    pub(super) fn value(&mut self, node: Node, at: Inst, patch: &mut Patch) -> Option<Operand> {
        let mut attempt = Attempt { shared: self, patch, at, new_phis: Vec::new() };
        let value = attempt.run(node);
        if value.is_none() {
            // Unused new instructions vanish, so an attempt that failed leaves nothing behind.
            for phi in attempt.new_phis {
                self.made.remove(&phi);
                self.hopeless_phis.insert(phi);
            }
        }
        value
    }
}

/// The making of one value.
struct Attempt<'a, 'f> {
    shared: &'a mut Materializer<'f>,
    patch: &'a mut Patch,
    /// New instructions go just before this one.
    at: Inst,
    new_phis: Vec<Node>,
}

impl Attempt<'_, '_> {
    /// Builds `node`, and then the incoming values of each phi that this takes. Phis start out empty,
    /// so a cycle through them ends.
    fn run(&mut self, node: Node) -> Option<Operand> {
        let own = self.shared.own;
        let value = self.build(&own, node, MAX_DEPTH)?;
        let mut filled = 0;
        while let Some(&phi) = self.new_phis.get(filled) {
            filled += 1;
            let mut incoming: Vec<(Block, Node)> = own.facts.live_operands(phi).collect();
            incoming.dedup_by_key(|(from, _)| *from);
            for (from, node) in incoming {
                self.at = own.facts.body().terminator(from);
                // Two edges from one block may narrow a value differently, so only its class counts.
                let value = self.build(&own, own.classes.leader(node), MAX_DEPTH)?;
                self.patch.add_incoming(self.shared.made[&phi], from, value);
            }
        }
        Some(value)
    }

    /// The value of `node`, which belongs to `frame`.
    fn build(&mut self, frame: &Frame<'_>, node: Node, depth: u32) -> Option<Operand> {
        let leader = frame.classes.leader(node);
        if let Some(constant) = frame.facts.constant(node).or(frame.facts.constant(leader)) {
            return Some(constant);
        }
        if frame.called_from.is_none()
            && let Some(existing) = self.reuse(leader)
        {
            return Some(existing);
        }
        let depth = depth.checked_sub(1)?;
        match (frame.facts.definition(leader), frame.called_from) {
            (Definition::Argument(index), None) => Some(Value::Arg(index).into()),
            (Definition::Entry(variable), None) => self.entry(variable, leader),
            (Definition::Phi(block), None) => self.phi(leader, block),
            (Definition::Argument(index), Some((caller, call))) => {
                self.build(caller, caller.facts.argument(call, index as usize)?, depth)
            }
            (Definition::Entry(variable), Some((caller, call))) => {
                self.build(caller, caller.facts.version_before(call, variable)?, depth)
            }
            (Definition::LeftBy(call, callee, variable, Exit::Return), _) => {
                let inner = frame.enter(self.shared.findings, call, callee)?;
                self.build(
                    &inner,
                    self.shared.findings.only_returned_version(callee, variable)?,
                    depth,
                )
            }
            (operation, _) => self.compute(frame, &operation, depth),
        }
    }

    /// Builds the operands of `operation`, and then the instructions for it.
    fn compute(
        &mut self,
        frame: &Frame<'_>,
        operation: &Definition,
        depth: u32,
    ) -> Option<Operand> {
        use BinaryOp::{SDiv, SRem, UDiv, URem};
        Some(match *operation {
            // A division may trap where the program would not have made it.
            Definition::Binary(UDiv | SDiv | URem | SRem, _) => return None,
            Definition::Binary(op, nodes) => {
                let [a, b] = self.build_pair(frame, nodes, depth)?;
                self.patch.before(self.at).binary(op, a, b)
            }
            Definition::Compare(predicate, nodes) => {
                let [a, b] = self.build_pair(frame, nodes, depth)?;
                self.patch.before(self.at).icmp(predicate, a, b)
            }
            Definition::Cast(op, node, ty) => {
                let operand = self.build(frame, node, depth)?;
                self.patch.before(self.at).cast(op, operand, ty)
            }
            Definition::Select([condition, a, b]) => {
                let condition = self.build(frame, condition, depth)?;
                let [a, b] = self.build_pair(frame, [a, b], depth)?;
                self.patch.before(self.at).select(condition, a, b)
            }
            Definition::Extreme(predicate, nodes) => {
                let [a, b] = self.build_pair(frame, nodes, depth)?;
                let first_wins = self.patch.before(self.at).icmp(predicate, a, b);
                self.patch.before(self.at).select(first_wins, a, b)
            }
            _ => return None,
        })
    }

    fn build_pair(
        &mut self,
        frame: &Frame<'_>,
        [a, b]: [Node; 2],
        depth: u32,
    ) -> Option<[Operand; 2]> {
        Some([self.build(frame, a, depth)?, self.build(frame, b, depth)?])
    }

    fn reuse(&mut self, leader: Node) -> Option<Operand> {
        let Materializer { findings, own, available, .. } = *self.shared;
        let inst = available.find(leader, self.at)?;
        if findings.tracker.has_accesses(own.facts.func(), inst) {
            self.patch.weaken_result(inst);
        }
        Some(Value::Inst(inst).into())
    }

    fn phi(&mut self, node: Node, block: Block) -> Option<Operand> {
        let shared = &mut *self.shared;
        if shared.hopeless_phis.contains(&node)
            || !shared.available.is_phi_available(block, self.at)
        {
            return None;
        }
        Some(*shared.made.entry(node).or_insert_with(|| {
            self.new_phis.push(node);
            self.patch.phi(block, shared.own.facts.ty(node))
        }))
    }

    /// The value that `variable` has on entry, which is `node`, from a parameter that holds it.
    fn entry(&mut self, variable: Variable, node: Node) -> Option<Operand> {
        let Materializer { findings, own: Frame { facts, .. }, .. } = *self.shared;
        let index = match findings.parameters.of(facts.func(), variable)? {
            StateParameter::ByValue(index) => return Some(Value::Arg(index).into()),
            StateParameter::ByReference(index) => index,
        };
        let module = findings.analysis.module();
        let function = module.function(facts.func());
        let parameter = &function.parameters[index as usize];
        let may_read = module.is_pointer(parameter.ty)
            && module.attrs(function.attrs).granted_memory().contains(MemoryEffects::READ_ARGUMENT)
            && !module.attrs(parameter.attrs).has(AttrFlags::READ_NONE | AttrFlags::WRITE_ONLY);
        if !may_read {
            return None;
        }
        if let Some(&load) = self.shared.made.get(&node) {
            return Some(load);
        }
        let is_code = |inst: &Inst| facts.body().inst(*inst).opcode != Opcode::Alloca;
        let first = facts.live_insts_in(Block::ENTRY).find(is_code)?;
        let load: Operand = self.patch.before(first).load(facts.ty(node), Value::Arg(index).into());
        self.shared.made.insert(node, load);
        Some(load)
    }
}

impl<'f> Frame<'f> {
    /// The frame of `callee`, as `call` in this one runs it.
    fn enter(&'f self, findings: &'f Findings<'f>, call: Inst, callee: Func) -> Option<Self> {
        Some(Self {
            facts: findings.analysis.function(callee)?,
            classes: findings.equalities.get(&callee)?,
            called_from: Some((self, call)),
        })
    }
}
