//! Functions that only get or set hidden state, and so count as getters or setters themselves.

use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::internals::{Target, Transfers, Variable, VariableSet};
use attributor_core::{Destination, KeyPart, Status};
use attributor_ir::{
    AttrFlags, BinaryOp, CastOp, Func, Inst, InstFlags, IntrinsicKind, Opcode, Operand, Value,
};
use hashbrown::HashMap;

use crate::engine::{StartUpStage, Step, Tracker};

/// The most instructions in a wrapper.
const MAX_SIZE: usize = 64;

/// A call that always returns, and does nothing but compute and access hidden state.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Accessor {
    pub(crate) gets: VariableSet,
    pub(crate) sets: VariableSet,
    /// Whether it may run where the program would not have run it.
    pub(crate) is_speculatable: bool,
    /// Whether it must run at least once even if nothing uses it.
    pub(crate) is_needed: bool,
    /// Whether it stores through its arguments.
    pub(crate) has_out_parameters: bool,
    /// Whether it reads through its arguments.
    pub(crate) reads_memory: bool,
    /// The stage of start-up that it may bring about. It is speculated only where that is reached.
    pub(crate) start_up: Option<StartUpStage>,
    /// Whether that stage may not be reached yet where the call stands. The call then stays, or gives
    /// way to an equal one that is sure to run.
    pub(crate) may_start: bool,
}

impl Accessor {
    /// Whether it may be deleted if nothing uses its result.
    pub(crate) fn is_pure(self) -> bool {
        !self.is_needed && !self.may_start && !self.has_out_parameters
    }
}

pub(crate) struct Wrappers(HashMap<Func, Accessor>);

impl Wrappers {
    pub(crate) fn find(tracker: &Tracker, analysis: &Analysis<'_>) -> Self {
        let mut wrappers = Self(HashMap::new());
        for &func in analysis.program().call_graph().bottom_up() {
            let is_acyclic =
                analysis.program().body(func).is_some_and(|(_, flow)| !flow.cfg.has_cycle());
            if is_acyclic
                && !tracker.tracked(func).is_empty()
                && let Some(facts) = analysis.function(func)
                && let Some(accessor) = wrappers.summarise(tracker, analysis, &facts)
            {
                wrappers.0.insert(func, accessor);
            }
        }
        wrappers
    }

    /// What the call of `step` is, if it may be deleted once its values are not needed.
    pub(crate) fn accessor(
        &self,
        analysis: &Analysis<'_>,
        facts: &FunctionFacts<'_>,
        step: &Step,
    ) -> Option<Accessor> {
        let data = facts.body().inst(step.inst);
        let call = facts.body().call(step.inst)?;
        if data.flags.contains(InstFlags::MUSTTAIL)
            || data.opcode == Opcode::CallBr
            || !call.bundles.is_empty()
        {
            return None;
        }
        let is_special = |index: usize| {
            analysis
                .module()
                .argument_flags(&call, index)
                .intersects(AttrFlags::PASSED_BY_COPY | AttrFlags::SWIFT_ERROR)
        };
        if (0..call.arguments.len()).any(is_special) {
            return None;
        }
        let mut accessor = match step.callee {
            Some(callee) => *self.0.get(&callee)?,
            None => Self::declared(facts, step)?,
        };
        accessor.may_start =
            accessor.start_up.is_some_and(|stage| !stage.is_reached_before(facts, step.inst));
        Some(accessor)
    }

    /// What the plugins say about the call of `step`.
    fn declared(facts: &FunctionFacts<'_>, step: &Step) -> Option<Accessor> {
        let description = step.description().filter(|description| description.is_removable)?;
        let is_removable_here = |variable: Variable| {
            step.assignment(Target::Probe, variable).is_none_or(|probe| {
                let value = facts.assigned(step.inst, probe).and_then(|it| facts.constant(it));
                matches!(value, Some(Operand::Int(_, 1)))
            })
        };
        if !(description.sets() | description.gets()).iter().all(is_removable_here) {
            return None;
        }
        let reads = || description.getters.iter().map(|(_, read)| read);
        Some(Accessor {
            gets: description.gets(),
            sets: description.sets(),
            is_speculatable: description.setters.is_empty()
                && reads().all(|read| read.speculatable),
            is_needed: reads()
                .any(|read| read.starts_runtime || matches!(read.status, Status::SuccessIs(_))),
            has_out_parameters: reads().any(|read| read.destination != Destination::Result),
            reads_memory: reads()
                .flat_map(|read| &read.keys)
                .any(|key| matches!(key, KeyPart::Pointee(..) | KeyPart::Text(_))),
            start_up: description.start_up,
            may_start: false,
        })
    }

    fn summarise(
        &self,
        tracker: &Tracker,
        analysis: &Analysis<'_>,
        facts: &FunctionFacts<'_>,
    ) -> Option<Accessor> {
        let body = facts.body();
        let module = analysis.module();
        // What is known about the arguments and the state need not hold where a call is moved to,
        // so dead code may run there, and a computation on an argument may give poison.
        let has_parameters = !module.function(facts.func()).parameters.is_empty();
        let is_speculatable = body.blocks().all(|block| facts.is_block_live(block));
        let mut summary = Accessor { is_speculatable, ..Accessor::default() };
        let is_own_slot = |pointer: Value| matches!(pointer, Value::Inst(slot) if body.inst(slot).opcode == Opcode::Alloca);
        let is_marker = |inst: Inst| {
            body.call(inst).and_then(|call| module.intrinsic_kind(&call))
                == Some(IntrinsicKind::Lifetime)
        };
        for (count, inst) in facts.live_insts().enumerate() {
            let data = body.inst(inst);
            let operands = body.operands(inst);
            match data.opcode {
                _ if count == MAX_SIZE => return None,
                Opcode::Binary(
                    BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem,
                ) => {
                    summary.is_speculatable = false;
                }
                // Floating-point code may read state of its own.
                opcode
                    if opcode.is_computation() && tracker.step_at(facts.func(), inst).is_none() =>
                {
                    let is_widening = matches!(opcode, Opcode::Cast(CastOp::SExt | CastOp::ZExt));
                    summary.is_speculatable &= !has_parameters || is_widening;
                }
                Opcode::Br | Opcode::Switch => summary.is_speculatable &= !has_parameters,
                Opcode::Ret | Opcode::Alloca => {}
                Opcode::Load | Opcode::Store
                    if data.is_simple_access() && is_own_slot(*operands.last()?) => {}
                Opcode::Call if is_marker(inst) => {}
                Opcode::Call | Opcode::Invoke => {
                    let step = tracker.step_at(facts.func(), inst)?;
                    let call = body.call(inst)?;
                    let inner = self.accessor(analysis, facts, step)?;
                    let is_convergent = module.call_flags(&call).contains(AttrFlags::CONVERGENT);
                    if inner.has_out_parameters || inner.reads_memory || is_convergent {
                        return None;
                    }
                    summary.gets |= inner.gets;
                    summary.sets |= inner.sets;
                    summary.is_speculatable &= inner.is_speculatable
                        && (step.callee.is_none() || call.arguments.is_empty());
                    summary.is_needed |= inner.is_needed;
                    summary.start_up = StartUpStage::later(summary.start_up, inner.start_up);
                }
                _ => return None,
            }
        }
        Some(summary)
    }
}
