//! The fixpoint: sweeps over all instructions, callers first, until no set grows.

use std::collections::BTreeSet;

use attributor_core::{Position, Program};
use attributor_ir::{
    AttrFlags, Body, Call, CallSite, CastOp, ConstKind, Detail, Func, Global, GlobalKind, Inst,
    InstFlags, Module, Opcode, Value,
};
use cranelift_entity::{EntitySet, SecondaryMap};
use hashbrown::HashMap;

use super::calls::{
    CallKind, calls_outside_allocator, declared_use, receivers, returns_fresh_memory,
};
use super::memory::{Kind, Memory};
use super::plan::{Action, Plan, Step};
use super::targets::{Object, Targets};
use crate::pointers::{self, ConstantOrigins, constant_gep_offset};
use crate::semantics::{MemoryIntrinsic, PointerUse, may_rewrite, may_share_with_task};

/// Real modules need about ten. The limit keeps the time linear.
const MOST_SWEEPS: usize = 64;

/// A parameter, by function and index.
pub(super) type Parameter = (Func, usize);

#[derive(Clone, Default)]
pub(super) struct FunctionTargets {
    pub(super) parameters: Vec<Targets>,
    /// By instruction.
    results: Vec<Targets>,
    returned: Targets,
}

pub(super) struct Solution {
    pub(super) memory: Memory,
    pub(super) functions: SecondaryMap<Func, FunctionTargets>,
    /// The objects that parameters and instructions make.
    pub(super) made_at: HashMap<Position, Object>,
    /// The functions with a caller that is not followed.
    pub(super) open: EntitySet<Func>,
    globals: SecondaryMap<Global, Option<Object>>,
    constants: ConstantOrigins,
}

impl Solution {
    /// `None` if the sweeps run out. The `noalias` parameters of open functions are restricted
    /// objects, and so are those in `restricted`.
    pub(super) fn new(
        program: &Program<'_>,
        plan: &Plan,
        restricted: &BTreeSet<Parameter>,
    ) -> Option<Self> {
        let module: &Module = program.module();
        let mut solution = Self {
            memory: Memory::default(),
            functions: SecondaryMap::new(),
            made_at: HashMap::new(),
            open: plan.open.clone(),
            globals: SecondaryMap::new(),
            constants: ConstantOrigins::new(module),
        };
        solution.add_globals(module);
        solution.functions.resize(module.function_count());
        for (func, body) in module.bodies().filter(|&(func, _)| plan.of(func).is_some()) {
            solution.add_function(program, func, body, restricted);
        }
        for _ in 0..MOST_SWEEPS {
            solution.memory.has_changed = false;
            for &func in program.call_graph().bottom_up().iter().rev() {
                let Some((body, steps)) = module.function(func).body().zip(plan.of(func)) else {
                    continue;
                };
                let mut sweep = Sweep { program, module, func, body, solution: &mut solution };
                steps.iter().for_each(|&step| sweep.visit(step));
            }
            solution.memory.spread_exposure(program.call_graph());
            if !solution.memory.has_changed {
                return Some(solution);
            }
        }
        None
    }

    fn add_globals(&mut self, module: &Module) {
        let mut exposed: Vec<Global> = self.constants.hidden.clone();
        for global in module.globals() {
            let data = module.global(global);
            for constant in pointers::constants_in_header(module, global) {
                if let Some(pointers::Object::Global(named)) = self.constants.of(constant).object {
                    exposed.push(named);
                }
            }
            let GlobalKind::Variable(variable) = &data.kind else { continue };
            let object = self.memory.add(Kind::Global, None);
            self.globals[global] = Some(object);
            let initial = variable.initializer.map(|it| raw_bytes(module, Value::Const(it)));
            let everywhere = Targets::at(object, None);
            self.memory.store(&everywhere, None, &initial.unwrap_or(Targets::UNKNOWN));
            // The linker names a section's bounds, through which anyone can reach it.
            if module.is_visible_outside(global)
                || module.has_section(global)
                || variable.externally_initialized
            {
                exposed.push(global);
            }
        }
        for object in exposed.into_iter().filter_map(|global| self.globals[global]) {
            self.memory.escape(&Targets::at(object, None));
        }
    }

    fn add_function(
        &mut self,
        program: &Program<'_>,
        func: Func,
        body: &Body,
        restricted: &BTreeSet<Parameter>,
    ) {
        let module: &Module = program.module();
        let is_open: bool = self.open.contains(func);
        let mut parameters: Vec<Targets> = Vec::new();
        for (index, parameter) in module.function(func).parameters.iter().enumerate() {
            let at = Position::Argument(func, index as u32);
            let attrs = module.attrs(parameter.attrs);
            let is_restricted = may_be_restricted(program, (func, index))
                && (is_open || restricted.contains(&(func, index)));
            parameters.push(if attrs.has(AttrFlags::BY_VAL) && may_rewrite(module, func) {
                let copy = self.object_at(at, Kind::Local(func));
                if is_open {
                    self.memory.store(&copy, None, &Targets::UNKNOWN);
                }
                copy
            } else if is_restricted {
                self.object_at(at, Kind::Restricted(func))
            } else if is_open {
                Targets::UNKNOWN
            } else {
                Targets::default()
            });
        }
        let results = vec![Targets::default(); body.inst_count()];
        self.functions[func] =
            FunctionTargets { parameters, results, returned: Targets::default() };
    }

    /// A pointer to the start of the object that is made `at` that place.
    fn object_at(&mut self, at: Position, kind: Kind) -> Targets {
        let object = *self.made_at.entry(at).or_insert_with(|| self.memory.add(kind, Some(at)));
        Targets::at(object, Some(0))
    }

    /// The object that `parameter` stands for, if it is a copy or is restricted.
    pub(super) fn object_of(&self, (func, index): Parameter) -> Option<Object> {
        self.made_at.get(&Position::Argument(func, index as u32)).copied()
    }

    /// The targets of an instruction or an argument. `None` for anything else.
    #[inline]
    fn stored(
        functions: &SecondaryMap<Func, FunctionTargets>,
        func: Func,
        value: Value,
    ) -> Option<&Targets> {
        match value {
            Value::Inst(inst) => functions[func].results.get(inst.index()),
            Value::Arg(index) => functions[func].parameters.get(index as usize),
            _ => None,
        }
    }

    pub(super) fn targets(&self, module: &Module, func: Func, value: Value) -> Targets {
        match value {
            // An island has none.
            Value::Inst(_) | Value::Arg(_) => {
                Self::stored(&self.functions, func, value).map_or(Targets::UNKNOWN, Targets::clone)
            }
            Value::Const(constant) => {
                let origin = self.constants.of(constant);
                match origin.object {
                    Some(pointers::Object::Global(global)) => self.globals[global]
                        .map_or(Targets::UNKNOWN, |object| Targets::at(object, origin.offset)),
                    _ => raw_bytes(module, value),
                }
            }
            _ => Targets::default(),
        }
    }
}

/// Whether `noalias` on `parameter` can be used. On a callback it says nothing of the other threads'
/// calls, and in a recursive function the name would stand for several calls at once. Clang also
/// puts it on its own helpers, whose names start with a dot, although their objects may point into
/// themselves.
pub(super) fn may_be_restricted(program: &Program<'_>, (func, index): Parameter) -> bool {
    let (module, graph) = (program.module(), program.call_graph());
    let attrs = module.attrs(module.function(func).parameters[index].attrs);
    attrs.has(AttrFlags::NO_ALIAS)
        && !attrs.has(AttrFlags::PASSED_BY_COPY)
        && !module.name_starts_with(func, ".")
        && may_rewrite(module, func)
        && !graph.is_recursive(func)
        && !graph.callers(func).iter().any(|site| site.is_callback())
}

/// What the bytes of `value` would be if they were read as a pointer.
fn raw_bytes(module: &Module, value: Value) -> Targets {
    let Value::Const(constant) = value else { return Targets::UNKNOWN };
    match module.constant(constant).kind {
        ConstKind::Null | ConstKind::Zero | ConstKind::Int(0) => Targets::INVALID,
        ConstKind::Undef | ConstKind::Poison => Targets::INVALID,
        _ => Targets::UNKNOWN,
    }
}

/// The bytes that the `getelementptr` `inst` adds, if that is a constant.
pub(super) fn constant_offset(module: &Module, body: &Body, inst: Inst) -> Option<i64> {
    let Detail::Indexed(source) = body.inst(inst).detail else { return None };
    constant_gep_offset(module, source, &body.operands(inst)[1..])
}

/// The length of a `memcpy` or `memset`, if that is a constant.
pub(super) fn constant_length(module: &Module, call: &Call<'_>) -> Option<u64> {
    let Value::Const(length) = call.arguments[2] else { return None };
    u64::try_from(module.integer(length)?).ok()
}

/// One pass over one function.
struct Sweep<'a> {
    program: &'a Program<'a>,
    module: &'a Module,
    func: Func,
    body: &'a Body,
    solution: &'a mut Solution,
}

impl Sweep<'_> {
    fn is_pointer(&self, value: Value) -> bool {
        matches!(value, Value::Inst(_) | Value::Arg(_) | Value::Const(_))
            && self.module.is_pointer(self.module.value_type(self.func, value))
    }

    fn targets(&self, value: Value) -> Targets {
        if self.is_pointer(value) {
            self.solution.targets(self.module, self.func, value)
        } else {
            raw_bytes(self.module, value)
        }
    }

    fn size_of(&self, value: Value) -> Option<u64> {
        self.module.store_size(self.module.value_type(self.func, value))
    }

    fn escape(&mut self, value: Value) {
        // Only a pointer has targets.
        let Solution { memory, functions, constants, .. } = &mut *self.solution;
        match (Solution::stored(functions, self.func, value), value) {
            (Some(targets), _) => memory.escape(targets),
            (None, Value::Const(it)) if constants.of(it).object.is_some() => {
                let targets = self.targets(value);
                self.solution.memory.escape(&targets);
            }
            (None, _) => {}
        }
    }

    fn visit(&mut self, Step { inst, action }: Step) {
        let (data, operands) = (self.body.inst(inst), self.body.operands(inst));
        self.solution.memory.here = Some(Position::Floating(self.func, inst));
        let result: Targets = match (action, self.body.call(inst)) {
            (Action::Offset(bytes), _) => self.targets(operands[0]).moved(bytes),
            (Action::Call(kind), Some(call)) => self.visit_call(inst, kind, &call),
            (Action::Lose, _) => {
                operands.iter().for_each(|&value| self.escape(value));
                Targets::UNKNOWN
            }
            _ => self.evaluate(inst),
        };
        let Solution { memory, functions, .. } = &mut *self.solution;
        if self.module.is_pointer(data.ty) {
            memory.flow(&mut functions[self.func].results[inst.index()], &result);
        } else {
            // Pointers are not followed through integers, vectors and aggregates.
            memory.escape(&result);
        }
    }

    /// Records what `inst` does, and returns the pointers that its result may hold.
    fn evaluate(&mut self, inst: Inst) -> Targets {
        let data = self.body.inst(inst);
        let operands: &[Value] = self.body.operands(inst);
        match data.opcode {
            Opcode::Alloca => {
                let at = Position::Floating(self.func, inst);
                let slot = self.solution.object_at(at, Kind::Local(self.func));
                // A coroutine's slots are yet to move into its frame.
                if !may_rewrite(self.module, self.func) {
                    self.solution.memory.escape(&slot);
                }
                slot
            }
            Opcode::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) | Opcode::Freeze => {
                self.targets(operands[0])
            }
            Opcode::Phi | Opcode::Select => {
                let mut all = Targets::default();
                for &choice in &operands[usize::from(data.opcode == Opcode::Select)..] {
                    let targets = self.targets(choice);
                    self.solution.memory.gather(&mut all, &targets);
                }
                all
            }
            Opcode::Load if data.is_simple_access() => {
                let (address, size) = (self.targets(operands[0]), self.module.store_size(data.ty));
                self.solution.memory.load(&address, size)
            }
            Opcode::Store if data.is_simple_access() => {
                let (value, address) = (self.targets(operands[0]), self.targets(operands[1]));
                let size = self.size_of(operands[0]);
                self.solution.memory.store(&address, size, &value);
                Targets::default()
            }
            Opcode::AtomicRmw(_) | Opcode::CmpXchg | Opcode::Load | Opcode::Store
                if !data.flags.contains(InstFlags::VOLATILE) =>
            {
                let place: usize = usize::from(data.opcode == Opcode::Store);
                let moved = operands.get(1 - place).copied().unwrap_or(Value::Inst(inst));
                let (address, size) = (self.targets(operands[place]), self.size_of(moved));
                self.expose_contents(&address, size, PointerUse::ACCESS);
                for (_, &value) in operands.iter().enumerate().filter(|&(index, _)| index != place)
                {
                    self.escape(value);
                }
                Targets::UNKNOWN
            }
            Opcode::Ret => {
                operands.iter().for_each(|&value| self.visit_return(value));
                Targets::default()
            }
            _ => {
                operands.iter().for_each(|&value| self.escape(value));
                Targets::UNKNOWN
            }
        }
    }

    fn visit_return(&mut self, value: Value) {
        let targets = self.targets(value);
        let Solution { memory, functions, open, .. } = &mut *self.solution;
        memory.flow(&mut functions[self.func].returned, &targets);
        if open.contains(self.func) {
            memory.hand_out(&targets);
        }
        for object in targets.iter() {
            if memory.objects[object].kind.owner() == Some(self.func) {
                memory.leak(object);
            }
        }
    }

    /// Code that is not followed makes the `uses` of `size` bytes at `address`.
    fn expose_contents(&mut self, address: &Targets, size: Option<u64>, uses: PointerUse) {
        let memory = &mut self.solution.memory;
        if uses.contains(PointerUse::READ) {
            let held = memory.load(address, size);
            memory.escape(&held);
        }
        if uses.contains(PointerUse::WRITE) {
            memory.store(address, size, &Targets::UNKNOWN);
        }
    }

    fn visit_call(&mut self, inst: Inst, kind: CallKind, call: &Call<'_>) -> Targets {
        let at = Position::Floating(self.func, inst);
        match kind {
            CallKind::Memory(MemoryIntrinsic::Lifetime) | CallKind::Release => Targets::default(),
            CallKind::Memory(intrinsic) => {
                let (to, from) = (self.targets(call.arguments[0]), self.targets(call.arguments[1]));
                let length = constant_length(self.module, call);
                match intrinsic {
                    MemoryIntrinsic::Copy => self.solution.memory.copy(&to, &from, length),
                    _ => self.solution.memory.store(&to, length, &from),
                }
                Targets::default()
            }
            CallKind::Allocation => self.allocation(at),
            CallKind::AllocationThroughPointer => {
                let fresh = self.allocation(at);
                let (address, size) =
                    (self.targets(call.arguments[0]), self.size_of(call.arguments[0]));
                self.solution.memory.store(&address, size, &fresh);
                Targets::default()
            }
            CallKind::Followed(site) => self.visit_followed(site, call),
            CallKind::Unknown => {
                (0..call.arguments.len()).for_each(|index| self.pass_out_of_sight(call, index));
                call.bundle_operands.iter().for_each(|&value| self.escape(value));
                self.escape(call.callee);
                if calls_outside_allocator(self.module, call) {
                    self.filled_allocation(at)
                } else {
                    Targets::UNKNOWN
                }
            }
        }
    }

    fn allocation(&mut self, at: Position) -> Targets {
        Targets { invalid: true, ..self.solution.object_at(at, Kind::Heap) }
    }

    /// Fresh memory, into which its maker may have put anything.
    fn filled_allocation(&mut self, at: Position) -> Targets {
        let fresh = self.allocation(at);
        self.solution.memory.store(&fresh.clone().moved(None), None, &Targets::UNKNOWN);
        fresh
    }

    fn pass_out_of_sight(&mut self, call: &Call<'_>, index: usize) {
        let argument: Value = call.arguments[index];
        if !self.is_pointer(argument) {
            return;
        }
        let uses = declared_use(self.module, call, index);
        if uses.intersects(PointerUse::ESCAPE | PointerUse::RETURN) {
            return self.escape(argument);
        }
        let targets = self.targets(argument).moved(None);
        if self.module.called_intrinsic(call).is_none() {
            self.solution.memory.lend(&targets);
        }
        if may_share_with_task(self.module, call) {
            for object in targets.iter() {
                self.solution.memory.leave_to_task(object);
            }
        }
        self.expose_contents(&targets, None, uses);
    }

    fn visit_followed(&mut self, site: CallSite, call: &Call<'_>) -> Targets {
        let callee = self.module.function(site.callee);
        for (index, receiver) in
            receivers(self.program, site, call.arguments.len()).iter().enumerate()
        {
            match receiver {
                Some(_) => {}
                // The broker may give it to the callback in another place.
                None if site.is_callback() => self.escape(call.arguments[index]),
                None => self.pass_out_of_sight(call, index),
            }
        }
        for (parameter, data) in callee.parameters.iter().enumerate() {
            if self.module.is_pointer(data.ty) {
                let index = self.program.call_graph().argument(self.module, site, parameter);
                let argument =
                    index.map_or(Targets::UNKNOWN, |it| self.targets(call.arguments[it]));
                self.pass((site.callee, parameter), &argument);
            }
        }
        let returned = self.solution.functions[site.callee].returned.clone();
        if site.is_callback() {
            self.solution.memory.escape(&returned);
            return Targets::UNKNOWN;
        }
        if !returns_fresh_memory(self.module, call) || !self.is_new(site.callee, &returned) {
            return returned;
        }
        // Each call of an allocator's wrapper makes an object of its own.
        let memory = &mut self.solution.memory;
        memory.hand_out(&returned);
        returned.iter().for_each(|object| memory.objects[object].is_renamed = true);
        self.filled_allocation(Position::Floating(self.func, site.inst))
    }

    /// Whether `func` allocates what it has `returned`, and forgets it. A pool is `noalias` too, but
    /// hands the same bytes out again, and once it is inlined no call keeps the two uses in order.
    fn is_new(&self, func: Func, returned: &Targets) -> bool {
        let is_new = |object: Object| {
            let data = &self.solution.memory.objects[object];
            data.kind == Kind::Heap
                && data.origin.and_then(Position::function) == Some(func)
                && !data.is_kept
        };
        !returned.unknown
            && !returned.objects.is_empty()
            && returned.iter().all(is_new)
            && !self.program.call_graph().is_recursive(func)
    }

    fn pass(&mut self, (callee, index): Parameter, argument: &Targets) {
        let flags = self.module.attrs(self.module.function(callee).parameters[index].attrs).flags();
        let Some(object) = self.solution.object_of((callee, index)) else {
            let Solution { memory, functions, .. } = &mut *self.solution;
            if PointerUse::of_special_argument(flags).is_some() {
                memory.escape(argument);
            }
            return memory.flow(&mut functions[callee].parameters[index], argument);
        };
        if flags.contains(AttrFlags::BY_VAL) {
            // With no end, the copy may seem to hold more than it does.
            let size = Some(u64::MAX);
            return self.solution.memory.copy(&Targets::at(object, Some(0)), argument, size);
        }
        self.solution.memory.bind(object, argument);
        self.expose_contents(&argument.clone().moved(None), None, PointerUse::allowed_by(flags));
    }
}
