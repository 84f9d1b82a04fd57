//! What flows into each value and operand of one function.

use std::sync::OnceLock;

use attributor_core::internals::PositionMap;
use attributor_core::{Bounded, Position};
use attributor_ir::{Block, ConstKind, Inst, Opcode, Value};

use super::implied::Implied;
use super::inflow::{Inflow, Source, at_offset};
use super::property::{ValueProperty, improve};
use super::roots::Roots;
use super::uses::FunctionUses;
use super::value_at::ValueAt;
use crate::FunctionFacts;
use crate::effects::{believed_facts, followed_callee};
use crate::graph::Node;

/// What a [`Flow`] works out about its function, once it is needed.
pub(super) struct Tables<S> {
    roots: OnceLock<Roots>,
    implied: OnceLock<Implied<S>>,
}

impl<S> Default for Tables<S> {
    fn default() -> Self {
        Self { roots: OnceLock::new(), implied: OnceLock::new() }
    }
}

/// The rules by which the property `P` flows in one function.
pub(super) struct Flow<'f, P: ValueProperty> {
    pub(super) function: FunctionFacts<'f>,
    uses: &'f FunctionUses,
    /// What each function needs of its arguments.
    at_entry: &'f PositionMap<P::State>,
    tables: &'f Tables<P::State>,
}

impl<'f, P: ValueProperty> Flow<'f, P> {
    pub(super) fn new(
        function: FunctionFacts<'f>,
        uses: &'f FunctionUses,
        at_entry: &'f PositionMap<P::State>,
        tables: &'f Tables<P::State>,
    ) -> Self {
        let is_trusted: bool = P::trusts_uses_in(function.analysis.module(), function.func);
        Self {
            function,
            uses: if is_trusted { uses } else { FunctionUses::NONE },
            at_entry,
            tables,
        }
    }

    fn roots(&self) -> &Roots {
        self.tables.roots.get_or_init(|| Roots::new::<P>(self.function, self.uses))
    }

    /// What flows into an operand where `user` reads it.
    pub(super) fn operand(&self, user: Inst, index: usize) -> Inflow<P::State> {
        let (function, data) = (self.function, self.function.body.inst(user));
        let narrowed: Option<Node> = match data.opcode {
            Opcode::Ret => {
                let end = function.graph.block_end(data.block);
                function.graph.operands(end).first().copied()
            }
            _ => function.argument(user, index),
        };
        self.narrowed_operand(user, index, narrowed)
    }

    /// `narrowed` is the operand's node below the branches that lead to `user`.
    pub(super) fn narrowed_operand(
        &self,
        user: Inst,
        index: usize,
        narrowed: Option<Node>,
    ) -> Inflow<P::State> {
        let (function, module) = (self.function, self.function.analysis.module());
        let value: Option<Value> = function.body.operands(user).get(index).copied();
        let Some(value) =
            value.filter(|&it| P::applies(module, module.value_type(function.func, it)))
        else {
            return Inflow::constant(P::State::worst());
        };
        let mut own: P::State = known::<P>(&ValueAt::new(function, value));
        if let Some(node) = narrowed
            && node != function.node(value)
        {
            improve::<P>(&mut own, || known::<P>(&ValueAt::narrowed(function, value, node)));
        }
        if !matches!(value, Value::Const(_)) {
            improve::<P>(&mut own, || self.implied_before(user, index));
        }
        self.with_source(value, own)
    }

    /// What flows into `value`, everywhere in the function.
    pub(super) fn value(&self, value: Value) -> Inflow<P::State> {
        self.with_source(value, known::<P>(&ValueAt::new(self.function, value)))
    }

    /// What the uses that dominate an operand of `user` imply about it.
    fn implied_before(&self, user: Inst, index: usize) -> P::State {
        let (function, body, uses) = (self.function, self.function.body, self.uses);
        let mut block: Block = body.inst(user).block;
        let sites: usize = match body.inst(user).opcode {
            _ if uses.sites.is_empty() => return P::State::worst(),
            Opcode::Phi if body.control_flow().cfg.predecessors(block).len() <= 1 => {
                return P::State::worst();
            }
            // A phi reads its operand at the end of the predecessor.
            Opcode::Phi => {
                block = body.targets(user)[index];
                uses.sites_through(block)
            }
            _ => uses.sites_up_to(block, user, index),
        };
        let (root, offset) = self.roots().of(uses, body.operands(user)[index]);
        let find = || Implied::new::<P>(function, uses, self.roots(), self.at_entry);
        match self.tables.implied.get_or_init(find).of_root(function, root, block, sites) {
            Some(state) => at_offset::<P>(state.clone(), offset),
            None => P::State::worst(),
        }
    }

    /// Adds to `own`, which holds of `value`, what it has from its root.
    fn with_source(&self, value: Value, mut own: P::State) -> Inflow<P::State> {
        if own == P::State::best() || matches!(value, Value::Const(_)) {
            return Inflow::constant(own);
        }
        let (root, offset) = self.roots().of(self.uses, value);
        let known: P::State = match root == value {
            true => P::State::worst(),
            false => known::<P>(&ValueAt::new(self.function, root)),
        };
        match solved_position::<P>(self.function, root) {
            Some(position) => Inflow { own, source: Some(Source { position, known, offset }) },
            None => {
                improve::<P>(&mut own, || at_offset::<P>(known, offset));
                Inflow::constant(own)
            }
        }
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

/// The blocks with a live edge to `phi`, sorted. Each has the node that it passes, if that is known.
pub(super) fn live_edges(function: FunctionFacts<'_>, phi: Inst) -> Vec<(Block, Option<Node>)> {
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
