//! Functions, variables and the other things named with `@`.

use crate::semantics::is_allocator_name;
use crate::{
    Attachment, Attrs, Body, Const, Func, Global, Intrinsic, Module, Name, Symbol, Type, TypeData,
};

keyword_enum! {
    /// How a global links.
    Linkage {
        External = "external", Private = "private", Internal = "internal",
        AvailableExternally = "available_externally", LinkOnce = "linkonce", Weak = "weak",
        Common = "common", Appending = "appending", ExternWeak = "extern_weak",
        LinkOnceOdr = "linkonce_odr", WeakOdr = "weak_odr",
    }
}

impl Linkage {
    /// Whether other modules cannot name the global.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }
}

keyword_enum! {
    /// Who can see a global at run time.
    Visibility { Default = "default", Hidden = "hidden", Protected = "protected" }
}

keyword_enum! {
    /// How a global crosses a DLL boundary.
    DllStorage { Import = "dllimport", Export = "dllexport" }
}

keyword_enum! {
    /// Where a global's address is insignificant.
    UnnamedAddr { Everywhere = "unnamed_addr", InModule = "local_unnamed_addr" }
}

/// How far the definition in this module tells what runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exactness {
    /// This definition is the one that runs.
    Exact,
    /// The linker may pick another copy of the same source, perhaps a less refined one.
    Equivalent,
    /// It is a declaration, an unrelated definition may take its place, or LLVM will make calls of it
    /// do more or less than its body says.
    Unknown,
}

/// Anything named with `@`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GlobalData {
    /// Its name.
    pub name: Name,
    /// What it is.
    pub kind: GlobalKind,
    /// Its linkage.
    pub linkage: Linkage,
    /// Its visibility.
    pub visibility: Visibility,
    /// Whether it is marked `dso_local`.
    pub dso_local: bool,
    /// The address space that it lives in.
    pub address_space: u32,
    /// Whether it is `thread_local`.
    pub thread_local: bool,
    /// The name of its comdat.
    pub comdat: Option<Symbol>,
    /// Its explicit section. Attributes can give one too; see [`has_section`](crate::Module::has_section).
    pub section: Option<Symbol>,
    /// Its metadata.
    pub attachments: Vec<Attachment>,
    /// The attributes of a variable. A function has its own.
    pub(crate) attrs: Attrs,
    pub(crate) dll_storage: Option<DllStorage>,
    pub(crate) unnamed_addr: Option<UnnamedAddr>,
    /// Whether text that the model cannot see into names it: an opaque function or global, assembly,
    /// an attribute, or metadata other than debug information. Anything may then be done with it.
    pub(crate) named_by_opaque_text: bool,
    pub(crate) deleted: bool,
}

/// What a global is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum GlobalKind {
    /// A function.
    Function(Func),
    /// A variable.
    Variable(Variable),
    /// An alias, with its aliasee.
    Alias(Const),
    /// An ifunc, with its resolver.
    IFunc(Const),
    /// Something whose syntax is unfamiliar.
    Opaque,
}

/// A global variable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variable {
    /// The type of its contents.
    pub ty: Type,
    /// `None` for a declaration.
    pub initializer: Option<Const>,
    /// Whether it is `constant`.
    pub is_constant: bool,
    /// Whether it is `externally_initialized`.
    pub externally_initialized: bool,
    /// The alignment in bytes that it states.
    pub align: Option<u64>,
}

/// A parameter of a function.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// Its type.
    pub ty: Type,
    /// Its attributes.
    pub attrs: Attrs,
    /// Its name, which a declaration may lack.
    pub name: Option<Name>,
}

/// What a function has after its header.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a box would add a load to every look at a body")]
pub(crate) enum Definition {
    Declared,
    Body(Body),
    /// It has unfamiliar syntax, and is copied as it is.
    Opaque,
}

/// Which parts of a function differ from the source, and so must be printed from the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Edited {
    Nothing,
    Header,
    /// The header and the body, with values renumbered. New functions are in this state.
    Everything,
}

/// A declared or defined function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// Its name and linkage.
    pub global: Global,
    /// Its function type.
    pub signature: Type,
    /// The type that it returns.
    pub result_type: Type,
    /// Its fixed parameters.
    pub parameters: Vec<Parameter>,
    /// Whether it takes more arguments than those.
    pub variadic: bool,
    /// Its calling convention; `None` for C's, however it was spelled.
    pub convention: Option<Symbol>,
    /// The attributes of the function as a whole.
    pub attrs: Attrs,
    /// The attributes of its result.
    pub result_attrs: Attrs,
    /// Its personality routine.
    pub personality: Option<Const>,
    /// Its prefix data.
    pub prefix: Option<Const>,
    /// Its prologue data.
    pub prologue: Option<Const>,
    /// Its garbage collector.
    pub gc: Option<Symbol>,
    pub(crate) align: Option<u64>,
    pub(crate) partition: Option<Symbol>,
    pub(crate) definition: Definition,
    pub(crate) edited: Edited,
    /// What its name means if it is a declaration.
    pub(crate) intrinsic: Option<Intrinsic>,
    pub(crate) has_allocator_name: bool,
}

impl Function {
    /// Whether it is new, or has been changed in any way since it was read.
    pub fn is_edited(&self) -> bool {
        self.edited != Edited::Nothing
    }

    /// A declaration about which only the name and the type are known.
    pub(crate) fn blank(module: &Module, global: Global, signature: Type) -> Self {
        let TypeData::Function { result, ref parameters, variadic } = *module.ty(signature) else {
            unreachable!("{signature} is the signature of {global}, but is no function type");
        };
        let name: &[u8] = match module.global(global).name {
            Name::Text(name) => module.text(name),
            Name::Number(_) => b"",
        };
        let parameter = |&ty| Parameter { ty, attrs: Attrs::NONE, name: None };
        Self {
            global,
            signature,
            result_type: result,
            parameters: parameters.iter().map(parameter).collect(),
            variadic,
            convention: None,
            attrs: Attrs::NONE,
            result_attrs: Attrs::NONE,
            personality: None,
            prefix: None,
            prologue: None,
            gc: None,
            align: None,
            partition: None,
            definition: Definition::Declared,
            edited: Edited::Nothing,
            intrinsic: Intrinsic::from_name(name),
            has_allocator_name: is_allocator_name(name),
        }
    }

    /// Its body, unless it is a declaration or opaque.
    #[inline]
    pub fn body(&self) -> Option<&Body> {
        match &self.definition {
            Definition::Body(body) => Some(body),
            Definition::Declared | Definition::Opaque => None,
        }
    }

    /// Whether it is defined elsewhere.
    pub fn is_declaration(&self) -> bool {
        matches!(self.definition, Definition::Declared)
    }

    /// Whether it is defined with syntax that the reader does not know.
    pub fn is_opaque(&self) -> bool {
        matches!(self.definition, Definition::Opaque)
    }
}

impl GlobalData {
    /// A global about which only the name is known.
    pub(crate) fn blank(name: Name) -> Self {
        Self {
            name,
            kind: GlobalKind::Opaque,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            address_space: 0,
            thread_local: false,
            comdat: None,
            section: None,
            attachments: Vec::new(),
            attrs: Attrs::NONE,
            dll_storage: None,
            unnamed_addr: None,
            named_by_opaque_text: false,
            deleted: false,
        }
    }
}
