//! The calls that allocate and free memory for the C and C++ libraries.

use attributor_ir::{AttrFlags, Call, Func, Module};

use super::library::{LibraryKind, is_builtin_call};

/// An allocator whose calls LLVM's languages let a compiler remove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocator {
    /// The function that allocates.
    pub name: &'static str,
    /// How the names start of the functions that free, which take the pointer first.
    pub freed_by: &'static str,
    /// The arguments whose product is the size.
    pub size: &'static [usize],
    /// The argument that is the alignment.
    pub alignment: Option<usize>,
    /// Whether the memory starts as zeros.
    pub is_zeroed: bool,
}

impl Allocator {
    /// One that takes the size first, and leaves the memory undefined.
    pub const fn new(name: &'static str, freed_by: &'static str) -> Self {
        Self { name, freed_by, size: &[0], alignment: None, is_zeroed: false }
    }

    /// The library's allocator that `call` in `caller` calls.
    pub(crate) fn of_library(module: &Module, caller: Func, call: &Call<'_>) -> Option<Self> {
        let callee = module.callee(call).filter(|&it| module.function(it).is_declaration())?;
        let name = module.function_name(callee);
        let allocator: Self = LIBRARY.into_iter().find(|it| it.name == name)?;
        // C++ lets a new-expression go, and not a call of `operator new` ([expr.new]).
        (!name.starts_with("_Z") || module.attrs(call.function_attrs).has(AttrFlags::BUILTIN))
            .then(|| LibraryKind::of_call(module, caller, call).map(|_| allocator))?
    }

    /// Whether `call` in `caller` frees its first argument, if that is from this allocator.
    pub(crate) fn is_freed_by(&self, module: &Module, caller: Func, call: &Call<'_>) -> bool {
        let Some(callee) = module.callee(call) else { return false };
        let is_library: bool = LIBRARY.contains(self);
        module.name_starts_with(callee, self.freed_by)
            && module.function(callee).is_declaration()
            && call.bundles.is_empty()
            && (!is_library
                || LibraryKind::of(module, callee).is_some()
                    && is_builtin_call(module, caller, call))
    }
}

const LIBRARY: [Allocator; 7] = [
    Allocator::new("malloc", "free"),
    Allocator { size: &[0, 1], is_zeroed: true, ..Allocator::new("calloc", "free") },
    Allocator { size: &[1], alignment: Some(0), ..Allocator::new("aligned_alloc", "free") },
    Allocator::new("_Znwm", "_ZdlPv"),
    Allocator::new("_Znam", "_ZdaPv"),
    Allocator { alignment: Some(1), ..Allocator::new("_ZnwmSt11align_val_t", "_ZdlPv") },
    Allocator { alignment: Some(1), ..Allocator::new("_ZnamSt11align_val_t", "_ZdaPv") },
];

/// Whether `call` in `caller` is said to give memory that no other pointer points into.
pub(crate) fn gives_new_object(module: &Module, caller: Func, call: &Call<'_>) -> bool {
    let declared = module.callee(call).map(|callee| module.function(callee).result_attrs);
    let mut lists = [Some(call.result_attrs), declared].into_iter().flatten();
    lists.any(|attrs| module.attrs(attrs).has(AttrFlags::NO_ALIAS))
        || Allocator::of_library(module, caller, call).is_some()
}
