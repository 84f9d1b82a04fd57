//! Adds globals to a module.

use super::Refusal;
use super::alignment::alignment_log2;
use crate::{
    BlockData, Body, Const, Definition, Edited, Func, Function, Global, GlobalData, GlobalKind,
    InstData, Linkage, Module, Name, NewConst, Opcode, Span, Type, TypeData, Variable,
};

/// An internal variable to add to a module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewVariable {
    /// Its name, which gets a suffix if it is taken.
    pub name: String,
    /// What it starts with. That also gives its type.
    pub initializer: Const,
    /// Whether it is never written.
    pub is_constant: bool,
    /// Whether each thread has its own.
    pub thread_local: bool,
    /// Its alignment in bytes; `None` for what the target prefers.
    pub align: Option<u64>,
    /// `None` for the address space that the data layout gives globals.
    pub address_space: Option<u32>,
}

impl NewVariable {
    /// A writable variable that all threads share.
    pub fn new(name: impl Into<String>, initializer: Const) -> Self {
        Self {
            name: name.into(),
            initializer,
            is_constant: false,
            thread_local: false,
            align: None,
            address_space: None,
        }
    }
}

impl Module {
    /// Finds the external function `name`, or declares it. `signature` is a function type such as
    /// `i32 (ptr, ...)`, as [`Module::parse_type`] reads it.
    ///
    /// [`Module::add_attributes`] and [`Module::restrict_memory`] work on a declaration that this
    /// adds, even of an intrinsic.
    ///
    /// # Errors
    ///
    /// If `signature` is no function type, or the module uses `name` for anything else: a variable,
    /// a local or `extern_weak` function, or one of another type.
    pub fn declare(&mut self, name: &str, signature: &str) -> Result<Func, Refusal> {
        let signature = self.parse_signature(signature)?;
        if let Some(func) = self.find_function(name) {
            let linkage = self.symbol_of(func).linkage;
            let is_external = !linkage.is_local() && linkage != Linkage::ExternWeak;
            let fits = is_external && self.function(func).signature == signature;
            return if fits { Ok(func) } else { Err(Refusal::NameClash) };
        }
        self.add_function(name, signature)
    }

    /// Adds an internal function whose body is `unreachable`, to be filled in through
    /// [`Patch::new_entry`](crate::Patch::new_entry). Its name gets a suffix if it is taken.
    ///
    /// # Errors
    ///
    /// If `signature` is no function type or has parameters that only intrinsics may have, or if
    /// `name` is empty or an intrinsic's.
    pub fn define(&mut self, name: &str, signature: &str) -> Result<Func, Refusal> {
        let signature = self.parse_signature(signature)?;
        let func = self.add_function(&self.local_name(name)?, signature)?;
        let mut body = Body::default();
        let insts = Span::push(&mut body.insts, [InstData::new(Opcode::Unreachable, Type::VOID)]);
        body.blocks.push(BlockData { name: None, insts, address_taken: false });
        let function = &mut self.functions[func.index()];
        function.definition = Definition::Body(body);
        self.globals[function.global.index()].linkage = Linkage::Internal;
        Ok(func)
    }

    /// Adds an internal variable, and returns its address.
    ///
    /// # Errors
    ///
    /// If its type has no size, its alignment is no power of two, or its name is empty or reserved.
    pub fn add_variable(&mut self, new: NewVariable) -> Result<Const, Refusal> {
        let ty = self.constant(new.initializer).ty;
        if !self.is_sized(ty) || new.align.is_some_and(|bytes| alignment_log2(bytes).is_none()) {
            return Err(Refusal::BadType);
        }
        let variable = Variable {
            ty,
            initializer: Some(new.initializer),
            is_constant: new.is_constant,
            externally_initialized: false,
            align: new.align,
        };
        let global =
            self.add_global(&self.local_name(&new.name)?, GlobalKind::Variable(variable))?;
        let data = &mut self.globals[global.index()];
        data.linkage = Linkage::Internal;
        data.thread_local = new.thread_local;
        data.address_space = new.address_space.unwrap_or(self.layout.global_address_space());
        self.source.added_variables.push(global);
        self.add_constant(NewConst::Address(global))
    }

    fn parse_signature(&mut self, text: &str) -> Result<Type, Refusal> {
        let ty = self.parse_type(text)?;
        if matches!(self.ty(ty), TypeData::Function { .. }) {
            Ok(ty)
        } else {
            Err(Refusal::BadType)
        }
    }

    /// `name`, with a suffix if a global has or had it.
    fn local_name(&self, name: &str) -> Result<String, Refusal> {
        if name.starts_with("llvm.") {
            return Err(Refusal::NameClash);
        }
        let is_taken = |name: &str| {
            self.find_symbol(name.as_bytes())
                .is_some_and(|name| self.global_names.contains_key(&Name::Text(name)))
        };
        let mut unique = name.to_owned();
        // The count of globals is seldom taken, however many have been added under one name.
        let mut suffix = self.globals.len();
        while is_taken(&unique) {
            unique = format!("{name}.{suffix}");
            suffix += 1;
        }
        Ok(unique)
    }

    fn add_function(&mut self, name: &str, signature: Type) -> Result<Func, Refusal> {
        let mut needs_intrinsic = false;
        self.ty(signature)
            .clone()
            .for_each_part(|part| needs_intrinsic |= *part != Type::VOID && !self.is_sized(*part));
        if needs_intrinsic && !name.starts_with("llvm.") {
            return Err(Refusal::BadType);
        }
        let func = Func(self.functions.len() as u32);
        let global = self.add_global(name, GlobalKind::Function(func))?;
        self.globals[global.index()].address_space = self.layout.program_address_space();
        let function = Function::blank(self, global, signature);
        self.functions.push(Function { edited: Edited::Everything, ..function });
        Ok(func)
    }

    /// Adds an external global. The name of a deleted one stays taken, since old text may hold it.
    fn add_global(&mut self, name: &str, kind: GlobalKind) -> Result<Global, Refusal> {
        let is_legal = !name.is_empty() && !name.contains('\0');
        let name = Name::Text(self.context.intern_symbol(name.as_bytes()));
        if !is_legal || self.global_names.contains_key(&name) {
            return Err(Refusal::NameClash);
        }
        let global = Global(self.globals.len() as u32);
        self.global_names.insert(name, global);
        self.globals.push(GlobalData { kind, ..GlobalData::blank(name) });
        Ok(global)
    }
}
