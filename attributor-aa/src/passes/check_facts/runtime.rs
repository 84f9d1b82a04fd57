//! The functions that checks call. They need only the C library.
//!
//! A function is running on this thread while its slot holds the present epoch. An exception or a
//! `longjmp` skips the clearing of slots, so it starts a new epoch.

use attributor_ir::{
    BinaryOp, Block, Builder, Const, Func, IntPredicate, Module, NewConst, NewVariable, Operand,
    Patch, Refusal, Type, TypeData, Value,
};

use super::messages::Messages;

const PREFIX: &str = "attributor.facts.";
const PRINT: &str = "dprintf";
const ABORT: &str = "abort";

const ZERO: Operand = Operand::Int(Type::I32, 0);
const STANDARD_ERROR: Operand = Operand::Int(Type::I32, 2);

/// A function that the checks need, and whose name `module` uses for something else.
pub(super) fn hidden_library_function(module: &Module) -> Option<&'static str> {
    let is_hidden =
        |name: &&str| module.find_global(name).is_some() && module.find_function(name).is_none();
    [PRINT, ABORT].into_iter().find(is_hidden)
}

pub(super) struct Runtime {
    /// Takes whether a claim holds, and then its function, line and text.
    pub(super) check: Func,
    /// Marks a function as running, and says whether it was not.
    pub(super) enter: Func,
    pub(super) leave: Func,
    /// Marks every function as not running.
    pub(super) forget: Func,
    accesses: Option<RecentAccesses>,
}

/// A thread's table of recent accesses, by address.
pub(super) struct RecentAccesses {
    /// Takes the fields of a `Touch`, and says whether they agree with the table.
    pub(super) touch: Func,
    pub(super) forget: Func,
}

impl RecentAccesses {
    /// A prime, so that no stride always meets itself.
    const ROWS: u64 = 251;

    fn add(module: &mut Module) -> Result<Self, Refusal> {
        let column = module.add_type(TypeData::Array { length: Self::ROWS, element: Type::I64 })?;
        let mut new_column = |name| Variable::per_thread(module, name, NewConst::Zero(column));
        let columns: [Variable; 4] = [
            new_column("address")?,
            new_column("age")?,
            new_column("used")?,
            new_column("written")?,
        ];
        let age = Variable::per_thread(module, "present_age", NewConst::Int(Type::I64, 1))?;
        let age: Operand = age.address.into();
        let number = |number: u64| Operand::Int(Type::I64, number.into());

        let touch = define(module, "touch", "i1 (i64, i64, i64, i1)", |patch, entry| {
            let [address, scope, apart_from, is_write] = [0, 1, 2, 3].map(argument);
            let mut code = patch.in_block(entry);
            let row = code.binary(BinaryOp::URem, address, number(Self::ROWS));
            let fields: [Operand; 4] = columns.each_ref().map(|it| it.element(&mut code, row));
            let [old_address, old_age, used, written] = fields.map(|it| code.load(Type::I64, it));
            let age = code.load(Type::I64, age);
            let same_address = code.icmp(IntPredicate::Eq, old_address, address);
            let same_age = code.icmp(IntPredicate::Eq, old_age, age);
            let is_current = code.binary(BinaryOp::And, same_address, same_age);
            let [used, written] = [used, written].map(|it| code.select(is_current, it, number(0)));

            let rivals = code.select(is_write, used, written);
            let clashes = code.binary(BinaryOp::And, rivals, apart_from);
            let newly_written = code.select(is_write, scope, number(0));
            let used = code.binary(BinaryOp::Or, used, scope);
            let written = code.binary(BinaryOp::Or, written, newly_written);
            for (value, field) in [address, age, used, written].into_iter().zip(fields) {
                code.store(value, field);
            }
            let holds = code.icmp(IntPredicate::Eq, clashes, number(0));
            code.ret(Some(holds));
        })?;
        Ok(Self { touch, forget: define_increment(module, "forget_accesses", Type::I64, age)? })
    }
}

fn define_increment(
    module: &mut Module,
    name: &str,
    ty: Type,
    at: Operand,
) -> Result<Func, Refusal> {
    define(module, name, "void ()", |patch, entry| {
        let mut code = patch.in_block(entry);
        let present = code.load(ty, at);
        let next = code.binary(BinaryOp::Add, present, Operand::Int(ty, 1));
        code.store(next, at);
        code.ret(None);
    })
}

impl Runtime {
    /// Adds the functions to `module`, with a slot for each function that it has so far.
    pub(super) fn add(
        module: &mut Module,
        messages: &Messages,
        tracks_accesses: bool,
    ) -> Result<Self, Refusal> {
        let length = module.function_count() as u64;
        let slots = module.add_type(TypeData::Array { length, element: Type::I32 })?;
        let slots = Variable::per_thread(module, "slots", NewConst::Zero(slots))?;
        let epoch = Variable::per_thread(module, "epoch", NewConst::Int(Type::I32, 1))?;
        let epoch: Operand = epoch.address.into();

        let enter = define(module, "enter", "i1 (i32)", |patch, entry| {
            let mut code = patch.in_block(entry);
            let slot = slots.element(&mut code, argument(0));
            let present = code.load(Type::I32, epoch);
            let old = code.load(Type::I32, slot);
            code.store(present, slot);
            let is_outermost = code.icmp(IntPredicate::Ne, old, present);
            code.ret(Some(is_outermost));
        })?;
        let leave = define(module, "leave", "void (i32)", |patch, entry| {
            let mut code = patch.in_block(entry);
            let slot = slots.element(&mut code, argument(0));
            code.store(ZERO, slot);
            code.ret(None);
        })?;
        let forget = define_increment(module, "forget", Type::I32, epoch)?;
        let accesses = tracks_accesses.then(|| RecentAccesses::add(module)).transpose()?;
        Ok(Self { check: define_check(module, messages)?, enter, leave, forget, accesses })
    }

    pub(super) fn accesses(&self) -> &RecentAccesses {
        self.accesses.as_ref().expect("the table is added if any plan uses it")
    }
}

fn define_check(module: &mut Module, messages: &Messages) -> Result<Func, Refusal> {
    let texts = Variable::constant(module, "messages", NewConst::Bytes(messages.bytes().to_vec()))?;
    let print = LibraryFunction::find(module, PRINT, "i32 (i32, ptr, ...)")?;
    let abort = LibraryFunction::find(module, ABORT, "void ()")?;
    define(module, "check", "void (i1, i32, i32, i32)", |patch, entry| {
        let [holds, function, line, claim] = [0, 1, 2, 3].map(argument);
        let failed = patch.new_block(entry);
        let passed = patch.new_block(entry);
        patch.in_block(entry).branch(holds, passed, failed, None);
        patch.in_block(passed).ret(None);

        let mut code = patch.in_block(failed);
        let [format, function, claim] =
            [ZERO, function, claim].map(|offset| texts.element(&mut code, offset));
        print.call(&mut code, &[STANDARD_ERROR, format, function, line, claim]);
        abort.call(&mut code, &[]);
        code.unreachable();
    })
}

/// Adds a function, whose code `write` puts into the entry block that it is given.
fn define(
    module: &mut Module,
    name: &str,
    signature: &str,
    write: impl FnOnce(&mut Patch, Block),
) -> Result<Func, Refusal> {
    let func = module.define(&format!("{PREFIX}{name}"), signature)?;
    let mut patch = Patch::new(func);
    let entry = patch.new_entry();
    write(&mut patch, entry);
    patch.remove_dead_code();
    if module.apply(patch).changed { Ok(func) } else { Err(Refusal::BadType) }
}

fn argument(index: u32) -> Operand {
    Value::Arg(index).into()
}

struct Variable {
    ty: Type,
    address: Const,
}

impl Variable {
    fn per_thread(module: &mut Module, name: &str, contents: NewConst) -> Result<Self, Refusal> {
        Self::add(module, name, contents, |new| new.thread_local = true)
    }

    fn constant(module: &mut Module, name: &str, contents: NewConst) -> Result<Self, Refusal> {
        Self::add(module, name, contents, |new| new.is_constant = true)
    }

    fn add(
        module: &mut Module,
        name: &str,
        contents: NewConst,
        adjust: impl FnOnce(&mut NewVariable),
    ) -> Result<Self, Refusal> {
        let contents = module.add_constant(contents)?;
        let mut new = NewVariable::new(format!("{PREFIX}{name}"), contents);
        // The C library takes plain pointers.
        new.address_space = Some(0);
        adjust(&mut new);
        Ok(Self { ty: module.constant(contents).ty, address: module.add_variable(new)? })
    }

    /// The address of an element of this array.
    fn element(&self, code: &mut Builder<'_>, index: Operand) -> Operand {
        code.gep(self.ty, self.address.into(), &[ZERO, index])
    }
}

enum LibraryFunction {
    Declared(Func),
    /// The module has it with another type or linkage, as C without prototypes may.
    Mismatched {
        signature: Type,
        address: Const,
    },
}

impl LibraryFunction {
    fn find(module: &mut Module, name: &str, signature: &str) -> Result<Self, Refusal> {
        if let Ok(func) = module.declare(name, signature) {
            return Ok(Self::Declared(func));
        }
        let func = module.find_function(name).ok_or(Refusal::NameClash)?;
        let address = module.add_constant(NewConst::Address(module.function(func).global))?;
        Ok(Self::Mismatched { signature: module.parse_type(signature)?, address })
    }

    fn call(&self, code: &mut Builder<'_>, arguments: &[Operand]) {
        match *self {
            Self::Declared(func) => code.call(func, arguments),
            Self::Mismatched { signature, address } => {
                code.call_pointer(signature, address.into(), arguments)
            }
        };
    }
}
