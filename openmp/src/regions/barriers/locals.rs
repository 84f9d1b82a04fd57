//! Which local variables of a function no other thread can reach.

use attributor_ir::{AttrFlags, Body, CastOp, Inst, Module, Opcode, Value};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::icv::pointer_roles;
use crate::regions::slots::is_lifetime;

/// The instructions that use each argument and each instruction's result.
pub(super) struct Users(HashMap<Value, SmallVec<[Inst; 2]>>);

impl Users {
    pub(super) fn new(body: &Body) -> Self {
        let mut users: HashMap<Value, SmallVec<[Inst; 2]>> = HashMap::new();
        for inst in body.insts().filter(|&inst| !body.inst(inst).is_debug()) {
            for &operand in body.operands(inst) {
                if matches!(operand, Value::Inst(_) | Value::Arg(_)) {
                    users.entry(operand).or_default().push(inst);
                }
            }
        }
        Self(users)
    }

    pub(super) fn of(&self, value: Value) -> &[Inst] {
        self.0.get(&value).map_or(&[], SmallVec::as_slice)
    }
}

/// The `alloca`s of one function.
#[derive(Default)]
pub(super) struct Locals {
    /// The pointers into those whose address goes nowhere.
    private: HashSet<Value>,
    /// Those that are only loaded and stored, by their own name.
    slots: HashSet<Value>,
    /// Those whose address may reach another thread.
    pub(super) exposed: Vec<Inst>,
}

impl Locals {
    /// `is_trusted` says of a call whether the attributes of its arguments can be believed.
    pub(super) fn new(
        module: &Module,
        body: &Body,
        users: &Users,
        is_trusted: impl Fn(Inst) -> bool,
    ) -> Self {
        let mut locals = Self::default();
        // A call may take many locals, so it is read once for all of them.
        let mut kept: HashMap<Inst, Option<HashSet<Value>>> = HashMap::new();
        let mut is_only_lent = |user: Inst, pointer: Value| {
            let read = || kept_arguments(module, body, user).filter(|_| is_trusted(user));
            kept.entry(user).or_insert_with(read).as_ref().is_some_and(|it| !it.contains(&pointer))
        };
        for local in body.insts().filter(|&inst| body.inst(inst).opcode == Opcode::Alloca) {
            let Some(pointers) = pointers_into(body, users, local, &mut is_only_lent) else {
                locals.exposed.push(local);
                continue;
            };
            locals.private.extend(pointers);
            let is_marker = |inst: Inst| is_lifetime(module, body, inst);
            let is_plain = |&user: &Inst| match body.inst(user).opcode {
                Opcode::Cast(_) => users.of(Value::Inst(user)).iter().copied().all(is_marker),
                _ => body.inst(user).is_simple_access() || is_marker(user),
            };
            if users.of(Value::Inst(local)).iter().all(is_plain) {
                locals.slots.insert(Value::Inst(local));
            }
        }
        locals
    }

    pub(super) fn is_private(&self, pointer: Value) -> bool {
        self.private.contains(&pointer)
    }

    pub(super) fn is_slot(&self, pointer: Value) -> bool {
        self.slots.contains(&pointer)
    }
}

/// Every pointer into `local`; `None` if one may be kept or passed on.
fn pointers_into(
    body: &Body,
    users: &Users,
    local: Inst,
    mut is_only_lent: impl FnMut(Inst, Value) -> bool,
) -> Option<Vec<Value>> {
    let mut pointers: Vec<Value> = vec![Value::Inst(local)];
    let mut next = 0;
    // Each of these has one pointer operand, so none is found twice.
    while let Some(&pointer) = pointers.get(next) {
        next += 1;
        for &user in users.of(pointer) {
            match body.inst(user).opcode {
                Opcode::GetElementPtr | Opcode::Cast(CastOp::BitCast) => {
                    pointers.push(Value::Inst(user));
                }
                Opcode::Load | Opcode::ICmp(_) => {}
                Opcode::Store if body.operands(user)[0] != pointer => {}
                _ if is_only_lent(user, pointer) => {}
                _ => return None,
            }
        }
    }
    Some(pointers)
}

/// The arguments that the call `inst` may not be done with when it returns. `None` if it may keep
/// any operand.
fn kept_arguments(module: &Module, body: &Body, inst: Inst) -> Option<HashSet<Value>> {
    let call = body.call(inst).filter(|call| call.bundles.is_empty())?;
    let asks_for_bounds = |callee| {
        let name = module.function_name(callee);
        (name.starts_with("__kmpc_for_static_init_") || name.starts_with("__kmpc_dispatch_next_"))
            && pointer_roles(module, callee).is_some()
    };
    if module.callee(&call).is_some_and(asks_for_bounds) {
        return Some(HashSet::new());
    }
    let is_kept =
        |&index: &usize| !module.argument_flags(&call, index).contains(AttrFlags::NO_CAPTURE);
    Some((0..call.arguments.len()).filter(is_kept).map(|index| call.arguments[index]).collect())
}
