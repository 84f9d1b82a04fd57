//! Adds globals to a module.

use super::Refusal;
use crate::{
    Edited, Func, Function, Global, GlobalData, GlobalKind, Linkage, Module, Name, TypeData,
};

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
        let signature = self.parse_type(signature)?;
        if !matches!(self.ty(signature), TypeData::Function { .. }) {
            return Err(Refusal::BadType);
        }
        if let Some(func) = self.find_function(name) {
            let linkage = self.symbol_of(func).linkage;
            let is_external = !linkage.is_local() && linkage != Linkage::ExternWeak;
            let fits = is_external && self.function(func).signature == signature;
            return if fits { Ok(func) } else { Err(Refusal::NameClash) };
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
