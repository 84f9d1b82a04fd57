//! What every sweep of the solve would otherwise work out again.

use attributor_core::Program;
use attributor_ir::{Body, CallSite, Func, Inst, Module, Opcode, Value};
use cranelift_entity::EntitySet;

use super::calls::{CallKind, calls_outside_allocator, declared_use};
use super::islands::is_island;
use super::solve::constant_offset;
use crate::per_function::map_functions;
use crate::semantics::{MemoryIntrinsic, PointerUse};

/// An instruction that can move a pointer.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) inst: Inst,
    pub(super) action: Action,
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    /// A `getelementptr`, with its bytes if they are a constant.
    Offset(Option<i64>),
    Call(CallKind),
    /// A call that lets all its pointers escape, and gives an unknown one.
    Lose,
    Other,
}

/// The work of one sweep.
pub(super) struct Plan {
    /// By function index; `None` for a declaration or an [island](super::islands).
    steps: Vec<Option<Vec<Step>>>,
    /// The functions with a caller that is not followed.
    pub(super) open: EntitySet<Func>,
}

impl Plan {
    pub(super) fn new(program: &Program<'_>) -> Self {
        let (module, graph) = (program.module(), program.call_graph());
        let steps: Vec<Option<Vec<Step>>> = map_functions(program, |(), func| {
            let body = module.function(func).body().filter(|it| !is_island(program, func, it))?;
            Some(body.insts().filter_map(|inst| step(program, func, body, inst)).collect())
        });
        let mut open: EntitySet<Func> = EntitySet::with_capacity(module.function_count());
        for (func, _) in module.bodies() {
            let is_followed = |&site: &CallSite| {
                let steps: &[Step] = steps[site.caller.index()].as_deref().unwrap_or_default();
                let found = steps.binary_search_by_key(&site.inst, |step| step.inst);
                found.is_ok_and(|it| matches!(steps[it].action, Action::Call(CallKind::Followed(it)) if it == site))
            };
            if graph.has_unknown_callers(func) || !graph.callers(func).iter().all(is_followed) {
                open.insert(func);
            }
        }
        Self { steps, open }
    }

    /// The steps of `func` in order, unless it is left out.
    pub(super) fn of(&self, func: Func) -> Option<&[Step]> {
        self.steps[func.index()].as_deref()
    }
}

fn step(program: &Program<'_>, func: Func, body: &Body, inst: Inst) -> Option<Step> {
    let (module, data): (&Module, _) = (program.module(), body.inst(inst));
    let is_pointer = |&value: &Value| module.is_pointer(module.value_type(func, value));
    let action: Action = match (data.opcode, body.call(inst)) {
        _ if data.is_debug() => return None,
        (Opcode::ICmp(_), _) => return None,
        (Opcode::GetElementPtr, _) => Action::Offset(constant_offset(module, body, inst)),
        (_, Some(call)) => match CallKind::of(program, func, inst, &call) {
            CallKind::Memory(MemoryIntrinsic::Lifetime) | CallKind::Release => return None,
            CallKind::Unknown if !calls_outside_allocator(module, &call) => {
                let loses = |(index, argument): (usize, &Value)| {
                    !is_pointer(argument)
                        || declared_use(module, &call, index)
                            .intersects(PointerUse::ESCAPE | PointerUse::RETURN)
                };
                let loses_all: bool = call.arguments.iter().enumerate().all(loses);
                if loses_all { Action::Lose } else { Action::Call(CallKind::Unknown) }
            }
            kind => Action::Call(kind),
        },
        (Opcode::Ret, _) => Action::Other,
        _ if module.is_pointer(data.ty) || body.operands(inst).iter().any(is_pointer) => {
            Action::Other
        }
        _ => return None,
    };
    Some(Step { inst, action })
}
