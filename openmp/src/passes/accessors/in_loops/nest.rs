//! The loops of one function, and what stays the same in them.
//!
//! The *scope* of a rewrite is an outermost loop, named by its header.

use std::borrow::Cow;

use attributor_aa::internals::{Definition, Equalities, Node, returns_twice};
use attributor_aa::{FunctionFacts, may_rewrite};
use attributor_core::ControlFlow;
use attributor_core::internals::{Transfers, Variable, VariableSet};
use attributor_ir::{Block, Body, Inst, Loops, Module, Opcode, Value};
use cranelift_entity::SecondaryMap;

use super::super::findings::Findings;
use super::super::keys::Keys;
use super::super::paths::{Verdict, allowance_for, search};
use crate::allowance::Allowance;
use crate::engine::Step;

/// The most operations that a value is traced through.
const MAX_TRACED: usize = 16;

pub(super) struct Nest<'f> {
    pub(super) findings: &'f Findings<'f>,
    pub(super) module: &'f Module,
    pub(super) facts: FunctionFacts<'f>,
    pub(super) body: &'f Body,
    pub(super) classes: &'f Equalities,
    pub(super) keys: Keys<'f>,
    /// The variables whose calls may be put behind tests.
    pub(super) dynamic: VariableSet,
    /// For the searches that are made for each call.
    pub(super) allowance: Allowance,
    flow: &'f ControlFlow,
    loops: Loops,
    /// The scope of each loop, by its header.
    scopes: SecondaryMap<Block, Option<Block>>,
}

impl<'f> Nest<'f> {
    /// `None` if there is nothing to do, or if local variables cannot be trusted or code not be added.
    pub(super) fn new(findings: &'f Findings<'f>, facts: FunctionFacts<'f>) -> Option<Self> {
        let (module, func) = (findings.analysis.module(), facts.func());
        let (body, flow) = findings.analysis.program().body(func)?;
        let dynamic =
            findings.tracker.descriptions.variables.dynamic() & findings.tracker.tracked(func);
        let is_obstacle = |inst: Inst| {
            use Opcode::{CallBr, CatchSwitch, CleanupPad, IndirectBr};
            matches!(body.inst(inst).opcode, CatchSwitch | CleanupPad | CallBr | IndirectBr)
                || body.call(inst).is_some_and(|call| returns_twice(module, &call))
        };
        if dynamic.is_empty()
            || !flow.cfg.has_cycle()
            || !may_rewrite(module, func)
            || body.insts().any(is_obstacle)
        {
            return None;
        }
        let (classes, loops) =
            (findings.equalities.get(&func)?, Loops::new(body, &flow.cfg, &flow.dominators));
        let keys = Keys::new(findings, facts);
        let mut scopes: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
        for &header in loops.headers() {
            scopes[header] = loops.parent(header).map_or(Some(header), |outer| scopes[outer]);
        }
        loops.is_reducible().then_some(Self {
            findings,
            module,
            facts,
            body,
            classes,
            keys,
            dynamic,
            allowance: allowance_for(body),
            flow,
            loops,
            scopes,
        })
    }

    pub(super) fn callee_name(&self, inst: Inst) -> Cow<'f, str> {
        let callee = self.body.call(inst).and_then(|call| self.module.callee(&call));
        callee.map(|it| self.module.function_name(it)).unwrap_or_default()
    }

    pub(super) fn scope_of(&self, inst: Inst) -> Option<Block> {
        self.scopes[self.loops.innermost(self.body.inst(inst).block)?]
    }

    pub(super) fn contains(&self, scope: Block, block: Block) -> bool {
        self.loops.contains(scope, block)
    }

    pub(super) fn step_at(&self, inst: Inst) -> Option<&'f Step> {
        self.findings.tracker.step_at(self.facts.func(), inst)
    }

    /// The live steps of the function, in order.
    pub(super) fn steps(&self) -> impl Iterator<Item = &'f Step> + use<'_, 'f> {
        self.findings
            .tracker
            .steps(self.facts.func())
            .iter()
            .filter(|it| self.facts.is_live(it.inst))
    }

    pub(super) fn steps_in(&self, scope: Block) -> impl Iterator<Item = &'f Step> + use<'_, 'f> {
        self.steps().filter(move |it| self.contains(scope, self.body.inst(it.inst).block))
    }

    /// The terminators that lead into `scope`.
    pub(super) fn entries(&self, scope: Block) -> impl Iterator<Item = Inst> + use<'_, 'f> {
        let sources = self.flow.cfg.predecessors(scope).iter();
        sources.filter(move |&&it| !self.contains(scope, it)).map(|&it| self.body.terminator(it))
    }

    /// The first instruction of `block` that new code may precede.
    pub(super) fn start_of(&self, block: Block) -> Inst {
        let is_code = |&inst: &Inst| {
            !matches!(self.body.inst(inst).opcode, Opcode::Phi | Opcode::LandingPad)
                && !self.body.inst(inst).is_debug()
        };
        self.body.block_insts(block).find(is_code).expect("a block has a terminator")
    }

    /// Whether `inst` loads a floating-point value or a vector from outside the frame, or is volatile.
    pub(super) fn may_load_operand(&self, inst: Inst) -> bool {
        let data = self.body.inst(inst);
        let is_word: bool =
            self.module.is_pointer(data.ty) || self.module.integer_width(data.ty).is_some();
        data.opcode == Opcode::Load
            && (!data.is_simple_access()
                || !is_word && !self.keys.is_in_frame(self.body.operands(inst)[0]))
    }

    /// Whether one of `variables` may be different when `step` returns.
    pub(super) fn changes(&self, step: &Step, variables: VariableSet) -> bool {
        let is_kept = |variable: Variable| {
            let before = self.facts.version_before(step.inst, variable);
            let versions = before.zip(self.facts.version_after(step.inst, variable));
            versions.is_some_and(|(a, b)| self.classes.leader(a) == self.classes.leader(b))
        };
        !(step.mod_ref.writes & variables).iter().all(is_kept)
    }

    /// Whether `inst` can run twice in its scope with nothing between that `is_barrier` accepts.
    pub(super) fn comes_round(
        &self,
        inst: Inst,
        scope: Block,
        is_barrier: impl Fn(&Step) -> bool,
    ) -> bool {
        let judge = |other: Inst| match self.step_at(other) {
            _ if other == inst => Verdict::Found,
            Some(step) if is_barrier(step) => Verdict::Stop,
            _ => Verdict::Pass,
        };
        search(self.facts, &self.allowance, &[inst], |block| self.contains(scope, block), judge)
            == Some(true)
    }

    /// Whether `node` has one value for as long as control stays in `scope`.
    pub(super) fn is_invariant(&self, node: Node, scope: Block) -> bool {
        let leader: Node = self.classes.leader(node);
        match self.facts.definition(leader) {
            Definition::Argument(_) | Definition::Entry(_) => true,
            Definition::Phi(block) => !self.contains(scope, block),
            _ => !self.contains(scope, self.body.inst(self.facts.source(leader)).block),
        }
    }

    /// Whether the operand `value` of `user` is likely to be the same in the next iteration: it comes
    /// from outside the innermost loop, or from memory at such an address. This only judges the gain.
    pub(super) fn may_repeat(&self, value: Value, user: Inst) -> bool {
        let Some(header) = self.loops.innermost(self.body.inst(user).block) else { return false };
        let mut pending: Vec<Value> = vec![value];
        for _ in 0..MAX_TRACED {
            let Some(value) = pending.pop() else { return true };
            let Value::Inst(_) = value else { continue };
            let node: Node = self.facts.node(value);
            if self.keys.constant(node).is_some() || self.is_invariant(node, header) {
                continue;
            }
            let leader: Node = self.classes.leader(node);
            let source: Inst = self.facts.source(leader);
            match (self.facts.definition(leader), self.body.inst(source).opcode) {
                (Definition::Phi(_), _) => return false,
                (_, Opcode::Load) => pending.push(self.body.operands(source)[0]),
                (_, opcode) if opcode.is_computation() => {
                    pending.extend(self.body.operands(source))
                }
                _ => return false,
            }
        }
        false
    }
}
