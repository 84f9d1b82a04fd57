//! Imports a module of the `llvm-ir` crate, by printing it as text for the reader.
//!
//! The text says less than the original wherever that crate has dropped something, and never more.

mod attributes;
mod constant;
mod global;
mod instruction;

use std::ops::Deref;

use hashbrown::HashMap;

use crate::{Block, ConstKind, Func, GlobalKind, Module, Name, ParseError, Value};

/// A word that the reader does not know, so that the function or global that holds it is opaque.
const UNFAMILIAR: &str = "lost_in_import";

/// The prefix of the globals whose addresses stand for lost constants. No name in LLVM has a NUL.
const LOST: &str = "\0lost.";

/// A read-only [`Module`] made from an [`llvm_ir::Module`], for analysis.
///
/// What `llvm-ir` drops is taken at its worst:
///
/// | Dropped | Taken as |
/// |---|---|
/// | integers over 64 bits, floats but `float` and `double`, block addresses | unknown constants |
/// | the type that a constant `getelementptr` indexes | an unknown offset |
/// | the text of inline assembly | it has side effects and names every global |
/// | `externally_initialized` | true of every variable |
/// | `dso_local` and module flags | any exported definition may be interposed |
/// | metadata, and the attributes of declarations | nothing is promised |
/// | the targets of `callbr`, the parent of a `cleanuppad` with arguments, target extension types | the function is opaque |
///
/// Operand bundles are the exception. `llvm-ir` leaves no trace of them, so facts about memory do
/// not hold for a module in which a bundle captures a pointer or writes memory. A declaration
/// returns twice if the call says so or it has a name such as `setjmp`.
///
/// Named structs are replaced by their definitions. The module cannot be written back:
/// [`Module::write`] fails.
///
/// ```
/// use attributor_ir::{Imported, Opcode, Value};
///
/// let theirs = llvm_ir::Module::from_ir_str("define i1 @f(i8 %x) { %c = icmp eq i8 %x, 0 ret i1 %c }")?;
/// let ours = Imported::new(&theirs)?;
/// let f = ours.find_function("f").unwrap();
/// let Some(Value::Inst(c)) = ours.find_value(f, &"c".into()) else { panic!("no %c") };
/// assert!(matches!(ours.function(f).body().unwrap().inst(c).opcode, Opcode::ICmp(_)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Imported {
    module: Module,
    /// Arguments, results and blocks share one name space. A block is a [`Value::Label`].
    locals: HashMap<(Func, Name), Value>,
}

/// A module that the reader refuses in its imported form.
#[derive(Debug, thiserror::Error)]
#[error("cannot import the module: {}", .0.message)]
pub struct ImportError(ParseError);

impl Deref for Imported {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}

impl Imported {
    /// Imports `source`. Its functions and values keep their names.
    ///
    /// # Errors
    ///
    /// If it is ill-typed, as a module built by hand can be.
    pub fn new(source: &llvm_ir::Module) -> Result<Self, ImportError> {
        let mut printer = Printer::new(source);
        let mut module = Module::parse(printer.module()).map_err(ImportError)?;
        forget_lost_constants(&mut module);
        for global in &mut module.globals {
            global.named_by_opaque_text |= printer.may_name_any_global;
            if let GlobalKind::Variable(variable) = &mut global.kind {
                variable.externally_initialized = true;
            }
        }
        module.semantic_interposition = true;
        module.source.is_imported = true;
        Ok(Self { locals: locals(&module), module })
    }

    /// Vouches that the original has no `SemanticInterposition` flag and no `externally_initialized`
    /// variable, as is so for C and C++ that clang compiles for a CPU with its default options.
    ///
    /// Callers then learn from exported functions, and loads from initializers.
    pub fn assume_ordinary_linking(mut self) -> Self {
        self.module.semantic_interposition = false;
        for global in &mut self.module.globals {
            if let GlobalKind::Variable(variable) = &mut global.kind {
                variable.externally_initialized = false;
            }
        }
        self
    }

    /// The argument or instruction of `func` that `llvm-ir` calls `name`.
    pub fn find_value(&self, func: Func, name: &llvm_ir::Name) -> Option<Value> {
        self.local(func, name).filter(|value| !matches!(value, Value::Label(_)))
    }

    /// The block of `func` that `llvm-ir` calls `name`.
    pub fn find_block(&self, func: Func, name: &llvm_ir::Name) -> Option<Block> {
        let Value::Label(block) = self.local(func, name)? else { return None };
        Some(block)
    }

    fn local(&self, func: Func, name: &llvm_ir::Name) -> Option<Value> {
        let name = match name {
            llvm_ir::Name::Name(text) => Name::Text(self.find_symbol(text.as_bytes())?),
            llvm_ir::Name::Number(number) => Name::Number(u32::try_from(*number).ok()?),
        };
        self.locals.get(&(func, name)).copied()
    }
}

fn locals(module: &Module) -> HashMap<(Func, Name), Value> {
    let mut locals = HashMap::new();
    for (func, body) in module.bodies() {
        let parameters = module.function(func).parameters.iter().zip(0..);
        let arguments = parameters.map(|(parameter, index)| (parameter.name, Value::Arg(index)));
        let blocks = body.blocks().map(|block| (body.block_name(block), Value::Label(block)));
        let results = body.insts().map(|inst| (body.inst(inst).name, Value::Inst(inst)));
        let all = arguments.chain(blocks).chain(results);
        locals.extend(all.filter_map(|(name, value)| Some(((func, name?), value))));
    }
    locals
}

/// Turns each stand-in for a lost integer into a literal, which no analysis looks into. As an
/// address it would seem to be non-zero and to fit 64 bits.
fn forget_lost_constants(module: &mut Module) {
    for index in 0..module.constants.values.len() {
        let ConstKind::Expression(cast) = &module.constants.values[index].kind else { continue };
        let global = cast.operands.first().and_then(|&c| module.constant(c).kind.named_global());
        let Some(global) = global else { continue };
        if let Name::Text(name) = module.global(global).name
            && module.text(name).starts_with(LOST.as_bytes())
        {
            let spelling = module.context.intern_symbol(format!("lost.{index}").as_bytes());
            module.context.constants.values[index].kind = ConstKind::Literal(spelling);
            module.globals[global.index()].deleted = true;
        }
    }
}

/// Prints an `llvm-ir` module.
struct Printer<'m> {
    source: &'m llvm_ir::Module,
    /// The address space of each global that is not in the default one.
    address_spaces: HashMap<llvm_ir::Name, u32>,
    /// What each named struct is printed as.
    structs: HashMap<String, String>,
    lost_constants: usize,
    /// Whether something was dropped that may name any global, such as the text of inline assembly.
    may_name_any_global: bool,
}

fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn bare_name(name: &llvm_ir::Name) -> String {
    match name {
        llvm_ir::Name::Name(text) => quoted(text),
        llvm_ir::Name::Number(number) => number.to_string(),
    }
}

fn local(name: &llvm_ir::Name) -> String {
    format!("%{}", bare_name(name))
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// `word` if `present`, else nothing.
fn word_if(present: bool, word: &str) -> &str {
    if present { word } else { "" }
}
