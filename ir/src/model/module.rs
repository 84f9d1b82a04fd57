//! A module, and the questions that span its tables.

use std::borrow::Cow;
use std::ffi::CStr;
use std::ops::Deref;

use hashbrown::HashMap;

use crate::{
    Attachment, AttrFlags, Attrs, Body, Call, CastOp, Const, ConstKind, Context, Detail, Dialect,
    Exactness, Func, Function, Global, GlobalData, GlobalKind, InstData, Intrinsic, IntrinsicKind,
    Linkage, MemoryEffects, MetadataRef, Name, Opcode, Symbol, Type, Value, Visibility,
};

/// An LLVM module.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub(crate) context: Context,
    pub(crate) globals: Vec<GlobalData>,
    pub(crate) global_names: HashMap<Name, Global>,
    /// For each stem of a new name that was taken: the last number that has been put after it.
    pub(crate) name_attempts: HashMap<Vec<u8>, u32>,
    /// The result of each change of a list of attributes so far; see `with_keywords`.
    pub(crate) changed_attrs: HashMap<Box<[u8]>, Attrs>,
    pub(crate) functions: Vec<Function>,
    pub(crate) dialect: Dialect,
    pub(crate) triple: String,
    /// Whether the module flag `SemanticInterposition` is set.
    pub(crate) semantic_interposition: bool,
    pub(crate) source: crate::Source,
    pub(crate) metadata: crate::metadata::Metadata,
    pub(crate) layout: crate::layout::Layout,
}

impl Deref for Module {
    type Target = Context;

    #[inline]
    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Module {
    /// The spellings that new text will use.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Overrides the LLVM version that the reader inferred.
    pub fn set_llvm_version(&mut self, version: u32) {
        self.dialect.version = version;
    }

    /// The target triple; empty if there is none.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// Whether its target is a GPU.
    pub fn is_for_gpu(&self) -> bool {
        ["nvptx", "amdgcn", "spir"].iter().any(|target| self.triple().starts_with(target))
    }

    /// The address space of allocas.
    pub fn alloca_address_space(&self) -> u32 {
        self.layout.alloca_address_space()
    }

    /// One more than the highest [`Global::index`].
    pub fn global_count(&self) -> usize {
        self.globals.len()
    }

    /// One more than the highest [`Func::index`].
    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    /// Every global that has not been deleted.
    pub fn globals(&self) -> impl Iterator<Item = Global> {
        (0..self.globals.len() as u32).map(Global).filter(|&global| !self.global(global).deleted)
    }

    /// Every function that has not been deleted, in the order of the text and then of creation.
    pub fn functions(&self) -> impl Iterator<Item = Func> {
        (0..self.functions.len() as u32).map(Func).filter(|&func| !self.symbol_of(func).deleted)
    }

    /// Every function that has a body, with it.
    pub fn bodies(&self) -> impl Iterator<Item = (Func, &Body)> {
        self.functions().filter_map(|func| Some((func, self.function(func).body()?)))
    }

    /// A global.
    #[inline]
    pub fn global(&self, global: Global) -> &GlobalData {
        &self.globals[global.index()]
    }

    /// A function.
    #[inline]
    pub fn function(&self, func: Func) -> &Function {
        &self.functions[func.index()]
    }

    /// The name and linkage of a function.
    #[inline]
    pub fn symbol_of(&self, func: Func) -> &GlobalData {
        self.global(self.function(func).global)
    }

    /// The global called `name`, which has no sigil.
    pub fn find_global(&self, name: &str) -> Option<Global> {
        let global = *self.global_names.get(&Name::Text(self.find_symbol(name.as_bytes())?))?;
        (!self.global(global).deleted).then_some(global)
    }

    /// The function called `name`, which has no sigil.
    pub fn find_function(&self, name: &str) -> Option<Func> {
        self.as_function(self.find_global(name)?)
    }

    /// The function that `global` is.
    #[inline]
    pub fn as_function(&self, global: Global) -> Option<Func> {
        match self.global(global).kind {
            GlobalKind::Function(func) => Some(func),
            _ => None,
        }
    }

    /// A name for people to read, without its sigil.
    pub fn display_name(&self, name: Name) -> Cow<'_, str> {
        match name {
            // Checking first is several times as fast on ASCII.
            Name::Text(symbol) => str::from_utf8(self.text(symbol))
                .map_or_else(|_| String::from_utf8_lossy(self.text(symbol)), Cow::Borrowed),
            Name::Number(number) => Cow::Owned(number.to_string()),
        }
    }

    /// The name of a function, without its sigil.
    pub fn function_name(&self, func: Func) -> Cow<'_, str> {
        self.display_name(self.symbol_of(func).name)
    }

    /// The same as bytes, which costs nothing however long it is. A numbered function has none.
    #[inline]
    pub fn name_bytes(&self, func: Func) -> &[u8] {
        match self.symbol_of(func).name {
            Name::Text(symbol) => self.text(symbol),
            Name::Number(_) => &[],
        }
    }

    /// Whether the name of `func` starts with `prefix`.
    #[inline]
    pub fn name_starts_with(&self, func: Func, prefix: &str) -> bool {
        self.name_bytes(func).starts_with(prefix.as_bytes())
    }

    /// What `func` does, if it is an intrinsic.
    #[inline]
    pub fn intrinsic(&self, func: Func) -> Option<Intrinsic> {
        let function: &Function = self.function(func);
        if function.is_declaration() { function.intrinsic } else { None }
    }

    /// What the [callee](Self::callee) of `call` does, if it is an intrinsic.
    #[inline(always)]
    pub fn called_intrinsic(&self, call: &Call<'_>) -> Option<Intrinsic> {
        self.intrinsic(self.callee(call)?)
    }

    /// Which intrinsic `call` calls.
    #[inline(always)]
    pub fn intrinsic_kind(&self, call: &Call<'_>) -> Option<IntrinsicKind> {
        Some(self.called_intrinsic(call)?.kind)
    }

    /// The type of an operand in `func`.
    #[inline]
    pub fn value_type(&self, func: Func, value: Value) -> Type {
        let function = self.function(func);
        match value {
            Value::Inst(inst) => function.body().map_or(Type::VOID, |body| body.inst(inst).ty),
            Value::Arg(index) => function.parameters[index as usize].ty,
            Value::Const(constant) => self.constant(constant).ty,
            Value::Wrapped(_) => Type::METADATA,
            Value::Label(_) => Type::LABEL,
        }
    }

    /// The global whose address `constant` is, looking through the bitcasts of typed pointers.
    #[inline]
    pub fn addressed_global(&self, mut constant: Const) -> Option<Global> {
        loop {
            match &self.constant(constant).kind {
                ConstKind::Global(global) => return Some(*global),
                ConstKind::Expression(cast) if cast.opcode == Opcode::Cast(CastOp::BitCast) => {
                    constant = *cast.operands.first()?;
                }
                _ => return None,
            }
        }
    }

    /// The C string that `pointer` points to the start of, without its 0, if that can never change.
    pub fn constant_text(&self, mut pointer: Const) -> Option<&[u8]> {
        // Among typed pointers, the first element of an array is not the array.
        if let ConstKind::Expression(step) = &self.constant(pointer).kind
            && let (Opcode::GetElementPtr, [base, indices @ ..]) = (step.opcode, &*step.operands)
            && indices.iter().all(|&index| self.integer(index) == Some(0))
        {
            pointer = *base;
        }
        let global: Global = self.addressed_global(pointer)?;
        let GlobalKind::Variable(variable) = &self.global(global).kind else { return None };
        let ConstKind::Bytes(bytes) = self.constant(variable.initializer?).kind else {
            return None;
        };
        let is_fixed: bool = variable.is_constant
            && !variable.externally_initialized
            && self.exactness(global) != Exactness::Unknown;
        is_fixed.then(|| Some(CStr::from_bytes_until_nul(self.text(bytes)).ok()?.to_bytes()))?
    }

    /// The function that `call` calls, if it is direct and agrees with it on type and convention.
    #[inline(always)]
    pub fn callee(&self, call: &Call<'_>) -> Option<Func> {
        let Value::Const(constant) = call.callee else { return None };
        self.function_called(constant, call.signature, call.convention)
    }

    /// The function at `address`, if it has this type and convention.
    #[inline(always)]
    pub(crate) fn function_called(
        &self,
        address: Const,
        signature: Type,
        convention: Option<Symbol>,
    ) -> Option<Func> {
        let ConstKind::Global(global) = self.constant(address).kind else { return None };
        let func = self.as_function(global)?;
        let function = self.function(func);
        (function.signature == signature && function.convention == convention).then_some(func)
    }

    /// The function attributes of `call` together with those of its callee.
    #[inline(always)]
    pub fn call_flags(&self, call: &Call<'_>) -> AttrFlags {
        let declared = self.callee(call).map(|func| self.attrs(self.function(func).attrs).flags());
        self.attrs(call.function_attrs).flags() | declared.unwrap_or_default()
    }

    /// The memory that the attributes of both `call` and its callee let it access.
    #[inline(always)]
    pub fn call_memory(&self, call: &Call<'_>) -> MemoryEffects {
        let memory: MemoryEffects = self.attrs(call.function_attrs).memory();
        match self.callee(call) {
            Some(callee) => memory & self.attrs(self.function(callee).attrs).memory(),
            None => memory,
        }
    }

    /// The attributes of an argument of `call` together with those of the callee's parameter.
    #[inline(always)]
    pub fn argument_flags(&self, call: &Call<'_>, index: usize) -> AttrFlags {
        let parameter =
            self.callee(call).and_then(|func| self.function(func).parameters.get(index));
        let declared = parameter.map(|parameter| self.attrs(parameter.attrs).flags());
        self.attrs(call.argument_attrs[index]).flags() | declared.unwrap_or_default()
    }

    /// Whether `inst` is a fence that orders nothing for other threads, and so makes no machine code.
    pub fn is_compiler_fence(&self, inst: &InstData) -> bool {
        inst.opcode == Opcode::Fence
            && matches!(inst.detail, Detail::Access(access)
                if access.sync_scope.is_some_and(|scope| self.text(scope) == b"singlethread"))
    }

    /// How far the definition of `global` in this module tells what runs.
    pub fn exactness(&self, global: Global) -> Exactness {
        let data = self.global(global);
        let is_known = match &data.kind {
            GlobalKind::Function(func) => {
                self.function(*func).body().is_some() && !self.changes_later(*func)
            }
            GlobalKind::Variable(variable) => variable.initializer.is_some(),
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) | GlobalKind::Opaque => false,
        };
        let preemptible = self.semantic_interposition
            && !data.dso_local
            && !data.linkage.is_local()
            && data.visibility == Visibility::Default;
        if !is_known || preemptible {
            return Exactness::Unknown;
        }
        match data.linkage {
            Linkage::External | Linkage::Private | Linkage::Internal => Exactness::Exact,
            Linkage::AvailableExternally | Linkage::LinkOnceOdr | Linkage::WeakOdr => {
                Exactness::Equivalent
            }
            Linkage::LinkOnce
            | Linkage::Weak
            | Linkage::Common
            | Linkage::Appending
            | Linkage::ExternWeak => Exactness::Unknown,
        }
    }

    /// Whether `global` is a variable whose address no other global can share. Aliases do not count.
    pub fn has_own_address(&self, global: Global) -> bool {
        let data = self.global(global);
        let GlobalKind::Variable(variable) = &data.kind else { return false };
        let size = variable.initializer.and_then(|it| self.store_size(self.constant(it).ty));
        data.unnamed_addr.is_none() && self.exactness(global) == Exactness::Exact && size > Some(0)
    }

    /// Whether code that the model cannot see may name `global`.
    pub fn is_visible_outside(&self, global: Global) -> bool {
        let data = self.global(global);
        !data.linkage.is_local() || data.named_by_opaque_text
    }

    /// Whether text in this module that the model cannot see into names `global`, as an opaque
    /// function does. It may use `global` in any way.
    pub fn has_hidden_uses(&self, global: Global) -> bool {
        self.global(global).named_by_opaque_text
    }

    /// The metadata of the given kind among `attachments`.
    pub fn attachment(&self, attachments: &[Attachment], kind: &str) -> Option<MetadataRef> {
        let found = attachments.iter().find(|found| self.text(found.kind) == kind.as_bytes());
        found.map(|attachment| attachment.node)
    }
}
