//! The state of one value or operand, from the states of what flows into it.

use attributor_core::{Bounded, Lattice, Position};
use attributor_ir::{AttrFlags, Block, ConstKind, Inst, Opcode, Value};

use super::implied::Implied;
use super::must_execute::MustExecute;
use super::offset::Offset;
use super::property::{Boundary, ValueProperty, improve};
use super::value_at::ValueAt;
use crate::effects::{believed_facts, followed_callee};
use crate::graph::Node;
use crate::{FunctionFacts, may_rewrite};

/// Gives the state at a position that the solver keeps.
pub(super) type Ask<'a, S> = &'a mut dyn FnMut(Position) -> S;

/// The rules by which the property `P` flows.
pub(super) struct Flow<'f, P: ValueProperty> {
    pub(super) must_execute: &'f MustExecute,
    /// By function index.
    pub(super) implied: &'f [Implied<P::State>],
}

impl<P: ValueProperty> Flow<'_, P> {
    /// The state of a parameter: what its uses imply, and what all live calls pass.
    pub(super) fn parameter(
        &self,
        function: FunctionFacts<'_>,
        index: u32,
        ask: Ask<'_, P::State>,
    ) -> P::State {
        let (analysis, func) = (function.analysis, function.func);
        let (module, graph) = (analysis.module(), analysis.program().call_graph());
        let mut state = P::known(&ValueAt::new(function, Value::Arg(index)));
        let attrs = module.function(func).parameters[index as usize].attrs;
        if module.attrs(attrs).has(AttrFlags::PASSED_BY_COPY) {
            return state;
        }
        improve::<P>(&mut state, || self.implied[func.index()].of_parameter(index));
        if graph.has_unknown_callers(func) {
            return state;
        }
        let is_rewritable: bool = may_rewrite(module, func);
        let passed = graph.callers(func).iter().filter_map(|&site| {
            let Some(caller) = analysis.function(site.caller) else {
                return analysis.is_live(Position::Function(site.caller)).then(P::State::worst);
            };
            if !caller.is_live(site.inst) {
                return None;
            }
            let (Some(argument), Some(call)) =
                (graph.argument(module, site, index as usize), caller.body.call(site.inst))
            else {
                return Some(P::State::worst());
            };
            let state = self.operand(caller, site.inst, argument, ask);
            let is_awaited: bool = is_rewritable && analysis.program().waits_for(site);
            let boundary = if is_awaited { Boundary::Argument } else { Boundary::DetachedArgument };
            Some(P::across(state, boundary, module.attrs(call.argument_attrs[argument])))
        });
        improve::<P>(&mut state, || {
            P::across(join_all(passed), Boundary::Argument, module.attrs(attrs))
        });
        state
    }

    /// The state of what `function` returns.
    pub(super) fn result(&self, function: FunctionFacts<'_>, ask: Ask<'_, P::State>) -> P::State {
        let body = function.body;
        let returned = (body.blocks().map(|block| body.terminator(block)))
            .filter(|&inst| body.inst(inst).opcode == Opcode::Ret && function.is_live(inst))
            .map(|inst| self.operand(function, inst, 0, ask));
        let mut state = P::known(&ValueAt::returned(function));
        let module = function.analysis.module();
        let attrs = module.attrs(module.function(function.func).result_attrs);
        improve::<P>(&mut state, || P::across(join_all(returned), Boundary::Result, attrs));
        state
    }

    /// The state of a phi, a select, or an instruction that the property has a rule for.
    pub(super) fn instruction(
        &self,
        function: FunctionFacts<'_>,
        inst: Inst,
        ask: Ask<'_, P::State>,
    ) -> P::State {
        let at = ValueAt::new(function, Value::Inst(inst));
        let mut state = P::known(&at);
        improve::<P>(&mut state, || {
            let operand = &mut |index: usize| self.operand(function, inst, index, ask);
            match (P::transfer(&at, operand), function.body.inst(inst).opcode) {
                (Some(state), _) => state,
                (None, Opcode::Select) => join_all((1..3).map(operand)),
                (None, Opcode::Phi) => self.phi(function, inst, ask),
                (None, _) => P::State::worst(),
            }
        });
        state
    }

    fn phi(&self, function: FunctionFacts<'_>, phi: Inst, ask: Ask<'_, P::State>) -> P::State {
        let edges = live_edges(function, phi);
        join_all(function.body.targets(phi).iter().enumerate().filter_map(|(index, from)| {
            let (_, narrowed) = edges[edges.binary_search_by_key(from, |edge| edge.0).ok()?];
            Some(self.narrowed_operand(function, phi, index, narrowed, ask))
        }))
    }

    /// The state of an operand where `user` reads it.
    pub(super) fn operand(
        &self,
        function: FunctionFacts<'_>,
        user: Inst,
        index: usize,
        ask: Ask<'_, P::State>,
    ) -> P::State {
        let data = function.body.inst(user);
        let narrowed = match data.opcode {
            Opcode::Ret => {
                let end = function.graph.block_end[data.block];
                function.graph.operands(end).first().copied()
            }
            _ => function.argument(user, index),
        };
        self.narrowed_operand(function, user, index, narrowed, ask)
    }

    /// `narrowed` is the operand's node below the branches that lead to `user`.
    fn narrowed_operand(
        &self,
        function: FunctionFacts<'_>,
        user: Inst,
        index: usize,
        narrowed: Option<Node>,
        ask: Ask<'_, P::State>,
    ) -> P::State {
        let module = function.analysis.module();
        let mut state = P::State::worst();
        let Some(&value) = function.body.operands(user).get(index) else { return state };
        if !P::applies(module, module.value_type(function.func, value)) {
            return state;
        }
        if let Some(node) = narrowed
            && node != function.node(value)
        {
            state = known::<P>(&ValueAt::narrowed(function, value, node));
        }
        improve::<P>(&mut state, || self.implied_before(function, user, index));
        improve::<P>(&mut state, || self.value(function, value, ask));
        state
    }

    /// What the uses that dominate an operand of `user` imply about it.
    fn implied_before(&self, function: FunctionFacts<'_>, user: Inst, index: usize) -> P::State {
        let (body, uses) = (function.body, self.must_execute.of(function.func));
        let implied = &self.implied[function.func.index()];
        if implied.is_empty() {
            return P::State::worst();
        }
        let mut block = body.inst(user).block;
        let sites = match body.inst(user).opcode {
            Opcode::Phi if !is_join(function, block) => return P::State::worst(),
            // A phi reads its operand at the end of the predecessor.
            Opcode::Phi => {
                block = body.targets(user)[index];
                uses.in_block(block).all().end
            }
            _ => uses.sites_up_to(block, user, index),
        };
        let (root, offset) = implied.roots.of(uses, body.operands(user)[index]);
        match implied.of_root(function, root, block, sites) {
            Some(state) => at_offset::<P>(state.clone(), offset),
            None => P::State::worst(),
        }
    }

    /// The state of `value` everywhere in `function`.
    pub(super) fn value(
        &self,
        function: FunctionFacts<'_>,
        value: Value,
        ask: Ask<'_, P::State>,
    ) -> P::State {
        let mut state = known::<P>(&ValueAt::new(function, value));
        improve::<P>(&mut state, || {
            let uses = self.must_execute.of(function.func);
            let (root, offset) = self.implied[function.func.index()].roots.of(uses, value);
            let mut of_root = P::State::worst();
            if root != value {
                of_root = known::<P>(&ValueAt::new(function, root));
            }
            improve::<P>(&mut of_root, || {
                solved_position::<P>(function, root).map_or_else(P::State::worst, ask)
            });
            at_offset::<P>(of_root, offset)
        });
        state
    }
}

fn known<P: ValueProperty>(at: &ValueAt<'_>) -> P::State {
    match at.value() {
        Some(Value::Const(constant)) if at.module().constant(constant).kind == ConstKind::Undef => {
            P::State::worst()
        }
        _ => P::known(at),
    }
}

fn at_offset<P: ValueProperty>(base: P::State, offset: Offset) -> P::State {
    if offset == Offset::ZERO { base } else { P::at_offset(&base, offset) }
}

/// The position at which the solver keeps what flows into `value`.
fn solved_position<P: ValueProperty>(
    function: FunctionFacts<'_>,
    value: Value,
) -> Option<Position> {
    let (analysis, func) = (function.analysis, function.func);
    let inst = match value {
        Value::Arg(index) => return Some(Position::Argument(func, index)),
        Value::Inst(inst) => inst,
        _ => return None,
    };
    if matches!(function.body.inst(inst).opcode, Opcode::Phi | Opcode::Select)
        || P::transfer(&ValueAt::new(function, value), &mut |_| P::State::worst()).is_some()
    {
        return Some(Position::Floating(func, inst));
    }
    let callee = followed_callee(analysis, func, &function.body.call(inst)?)?;
    believed_facts(analysis, callee)?;
    Some(Position::Returned(callee))
}

fn is_join(function: FunctionFacts<'_>, block: Block) -> bool {
    function.body.control_flow().cfg.predecessors(block).len() > 1
}

/// The blocks with a live edge to `phi`, sorted. Each has the node that it passes, if that is known.
fn live_edges(function: FunctionFacts<'_>, phi: Inst) -> Vec<(Block, Option<Node>)> {
    let node = function.node(Value::Inst(phi));
    let data = function.graph.node(node);
    let mut edges: Vec<(Block, Option<Node>)> = if data.is_phi() && data.inst == phi {
        function.live_operands(node).map(|(from, node)| (from, Some(node))).collect()
    } else {
        let block = function.body.inst(phi).block;
        function.live_predecessors(block).map(|(from, _)| (from, None)).collect()
    };
    edges.sort_unstable_by_key(|&(from, _)| from);
    // The cases of a switch can narrow one operand in different ways.
    edges.dedup_by(|next, kept| {
        if next.0 == kept.0 && next.1 != kept.1 {
            kept.1 = None;
        }
        next.0 == kept.0
    });
    edges
}

/// The join of `states`. It reads no more of them once the result is the worst.
fn join_all<S: Bounded + PartialEq>(states: impl Iterator<Item = S>) -> S {
    let mut joined = S::best();
    for state in states {
        if Lattice::join(&mut joined, &state).is_changed() && joined == S::worst() {
            break;
        }
    }
    joined
}
