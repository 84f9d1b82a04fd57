//! Which parameters and results are never null.
//!
//! A pointer is non-null if the value analysis or a [dereference](super::dereferences) says so, or
//! if everything that flows into it is: the arguments of all calls, all returned values, all live
//! operands of a phi. Optimism round a cycle is sound, because a null must enter it somewhere. Each
//! state falls at most once, so the solve ends.

use attributor_core::{Attribute, Holds, Position, Query, Solver};
use attributor_ir::{AttrFlags, Block, Detail, Func, Inst, InstFlags, Opcode, Value};
use hashbrown::HashSet;

use super::dereferences::{Dereferences, excludes_null};
use super::solve::Solved;
use super::{believed_facts, followed_callee};
use crate::fact::{Doubts, Fact};
use crate::pointers::gep_offset;
use crate::{Analysis, FunctionFacts};

/// See the module's documentation.
#[derive(Default)]
pub(super) struct NonNull {
    dereferences: Vec<Dereferences>,
    /// Those of the solved positions that are non-null.
    proven: HashSet<Position>,
}

impl NonNull {
    pub(super) fn new(analysis: &Analysis<'_>, solved: &Solved) -> Self {
        let module = analysis.module();
        let dereferences = Dereferences::of_module(analysis, solved);
        let mut attribute = Flow { analysis, dereferences: &dereferences, hopeful: Vec::new() };
        let mut solver = Solver::new(analysis.program());
        let key = solver.add(&mut attribute);
        for &func in &solved.postorder {
            let function = module.function(func);
            if module.is_pointer(function.result_type) {
                solver.seed(key, Position::Returned(func));
            }
            for (index, parameter) in (0..).zip(&function.parameters) {
                if module.is_pointer(parameter.ty) {
                    solver.seed(key, Position::Argument(func, index));
                }
            }
        }
        let solution = solver.solve();
        let hopeful = attribute.hopeful.into_iter();
        let proven = hopeful.filter(|&at| solution.get(key, at) == Some(&Holds(true))).collect();
        Self { dereferences, proven }
    }

    /// Whether the pointer at `position` is not null, wherever it is not poison.
    pub(super) fn holds(&self, analysis: &Analysis<'_>, position: Position) -> bool {
        let solved = &mut |at| self.proven.contains(&at);
        let flow = Flow { analysis, dereferences: &self.dereferences, hopeful: Vec::new() };
        let facts = position.function().and_then(|func| analysis.function(func));
        match (position, facts) {
            (Position::CallSiteArgument(_, inst, index), Some(facts)) => {
                flow.operand(facts, inst, index as usize, solved)
            }
            (Position::CallSiteResult(_, inst) | Position::Floating(_, inst), Some(facts)) => {
                flow.value(facts, Value::Inst(inst), solved)
            }
            _ => solved(position),
        }
    }
}

fn is_certain(fact: &Fact) -> bool {
    fact.is_non_null() && !fact.doubts.contains(Doubts::INCLUDES_UNDEF)
}

struct Flow<'f> {
    analysis: &'f Analysis<'f>,
    dereferences: &'f [Dereferences],
    /// The positions that some update has found non-null.
    hopeful: Vec<Position>,
}

/// Says whether the pointer at another position is non-null.
type Ask<'a> = &'a mut dyn FnMut(Position) -> bool;

impl Attribute for Flow<'_> {
    type State = Holds;

    fn update(&mut self, position: Position, query: &mut Query<'_, Holds>) -> Holds {
        if !query.own(position).0 {
            return Holds(false);
        }
        let ask = &mut |other| query.own(other).0;
        let Some(facts) = position.function().and_then(|func| self.analysis.function(func)) else {
            return Holds(false);
        };
        let is_known = self.analysis.fact(position).is_some_and(|(fact, _)| is_certain(fact));
        let holds = match position {
            _ if is_known => true,
            Position::Argument(func, index) => self.parameter(func, index, ask),
            Position::Returned(_) => self.result(facts, ask),
            Position::Floating(_, inst) => self.merge(facts, inst, ask),
            _ => false,
        };
        self.hopeful.extend(holds.then_some(position));
        Holds(holds)
    }
}

impl Flow<'_> {
    fn parameter(&self, func: Func, index: u32, ask: Ask<'_>) -> bool {
        let (module, graph) = (self.analysis.module(), self.analysis.program().call_graph());
        let Some(parameter) = module.function(func).parameters.get(index as usize) else {
            return false;
        };
        if module.attrs(parameter.attrs).has(AttrFlags::PASSED_BY_COPY) {
            return false;
        }
        self.dereferences[func.index()].is_demanded(index)
            || (!graph.has_unknown_callers(func)
                && graph.callers(func).iter().all(|&site| {
                    !self.analysis.is_live(Position::CallSite(site.caller, site.inst))
                        || (self.analysis.function(site.caller))
                            .zip(graph.argument(module, site, index as usize))
                            .is_some_and(|(facts, at)| self.operand(facts, site.inst, at, ask))
                }))
    }

    fn result(&self, facts: FunctionFacts<'_>, ask: Ask<'_>) -> bool {
        let body = facts.body;
        let returns = body.blocks().map(|block| body.terminator(block));
        returns
            .filter(|&inst| body.inst(inst).opcode == Opcode::Ret && facts.is_live(inst))
            .all(|inst| self.operand(facts, inst, 0, ask))
    }

    /// Whether all that may flow into a phi or a select is non-null.
    fn merge(&self, facts: FunctionFacts<'_>, inst: Inst, ask: Ask<'_>) -> bool {
        let (body, data) = (facts.body, facts.body.inst(inst));
        if data.opcode == Opcode::Select {
            return (1..3).all(|arm| self.operand(facts, inst, arm, ask));
        }
        // The value graph has the operands as the branches that lead here narrow them.
        let (graph, node) = (facts.graph, facts.node(Value::Inst(inst)));
        let mut open: Vec<Block> = if graph.node(node).is_phi() && graph.node(node).inst == inst {
            let doubtful = facts.live_operands(node).filter(|&(_, n)| !is_certain(facts.fact(n)));
            doubtful.map(|(from, _)| from).collect()
        } else {
            facts.live_predecessors(data.block).map(|(from, _)| from).collect()
        };
        open.sort_unstable();
        body.targets(inst).iter().enumerate().all(|(index, from)| {
            open.binary_search(from).is_err() || self.operand(facts, inst, index, ask)
        })
    }

    fn operand(&self, facts: FunctionFacts<'_>, user: Inst, index: usize, ask: Ask<'_>) -> bool {
        let Some(&value) = facts.body.operands(user).get(index) else { return false };
        let narrowed = match facts.body.inst(user).opcode {
            Opcode::Ret => {
                let end = facts.graph.block_end[facts.body.inst(user).block.index()];
                facts.graph.operands(end).first().copied()
            }
            _ => facts.argument(user, index),
        };
        narrowed.is_some_and(|node| is_certain(facts.fact(node)))
            || self.dereferences[facts.func.index()].is_proven(user, index)
            || self.value(facts, value, ask)
    }

    fn value(&self, facts: FunctionFacts<'_>, value: Value, ask: Ask<'_>) -> bool {
        let (module, func) = (self.analysis.module(), facts.func);
        let root = self.dereferences[func.index()].root(value);
        let is_known = |value: Value| match value {
            Value::Const(constant) => is_certain(&Fact::of_constant(module, constant)),
            _ => is_certain(facts.fact(facts.node(value))),
        };
        if is_known(value) || is_known(root) || self.is_offset(facts, value) {
            return true;
        }
        match root {
            Value::Arg(index) => ask(Position::Argument(func, index)),
            Value::Inst(inst) => match facts.body.inst(inst).opcode {
                Opcode::Phi | Opcode::Select => ask(Position::Floating(func, inst)),
                _ => (facts.body.call(inst))
                    .and_then(|call| followed_callee(self.analysis, func, &call))
                    .filter(|&callee| believed_facts(self.analysis, callee).is_some())
                    .is_some_and(|callee| ask(Position::Returned(callee))),
            },
            _ => false,
        }
    }

    /// Whether `value` is in bounds of an object and not at the start of it, where null would be.
    fn is_offset(&self, facts: FunctionFacts<'_>, mut value: Value) -> bool {
        const MAX_CHAIN: usize = 8;
        let (module, body) = (self.analysis.module(), facts.body);
        for _ in 0..MAX_CHAIN {
            let Value::Inst(inst) = value else { break };
            let data = body.inst(inst);
            let (Detail::Indexed(source), Some((&base, indices))) =
                (data.detail, body.operands(inst).split_first())
            else {
                break;
            };
            if !data.flags.contains(InstFlags::INBOUNDS) || module.address_space(data.ty) != Some(0)
            {
                break;
            }
            // Every partial sum is in bounds too, so the constant indices in front are enough.
            let constant = |at: usize| match indices[at] {
                Value::Const(constant) => module.signed_integer(constant),
                _ => None,
            };
            let count = (0..indices.len()).take_while(|&at| constant(at).is_some()).count();
            let offset = gep_offset(module, source, count, constant);
            if offset.is_some_and(|offset| offset as i32 != 0) {
                return excludes_null(module, facts.func);
            }
            value = base;
        }
        false
    }
}
