//! Which function bodies callers may learn from.

use attributor_ir::{AttrFlags, Call, Exactness, Func, Module};

use super::calls::has_effectful_bundle;

/// Which definitions an analysis believes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trust {
    /// Only those that are sure to run. The results justify rewrites.
    ExactBodies,
    /// Also ODR bodies, as if each had a private copy. The results only say which copies would pay.
    AsIfCopied,
}

impl Trust {
    /// The callee of `call` in `caller`, if what its body does is what the call does.
    pub fn followed_callee(self, module: &Module, caller: Func, call: &Call<'_>) -> Option<Func> {
        let callee = module.callee(call).filter(|&callee| self.believes(module, callee))?;
        is_plain_call(module, caller, call).then_some(callee)
    }

    /// Whether callers may learn from the body of `func`.
    pub fn believes(self, module: &Module, func: Func) -> bool {
        let is_sure = match module.exactness(module.function(func).global) {
            Exactness::Exact => true,
            Exactness::Equivalent => self == Self::AsIfCopied,
            Exactness::Unknown => false,
        };
        // Prologue data is code that runs before the body.
        is_sure && may_rewrite(module, func) && module.function(func).prologue.is_none()
    }
}

/// The call in a shallow wrapper stays as it is, or the wrapper would become a refined copy.
#[inline]
fn is_plain_call(module: &Module, caller: Func, call: &Call<'_>) -> bool {
    let may_be_wrapper: bool = module.attrs(call.function_attrs).has(AttrFlags::NO_INLINE);
    !(has_effectful_bundle(module, call)
        || module.is_marked_builtin(call)
        || may_be_wrapper && module.is_shallow_wrapper(caller))
}

/// The answers of one [`Trust`] about one module, for those that ask at every call.
pub struct Beliefs {
    /// By function index.
    believed: Vec<bool>,
}

impl Beliefs {
    /// Asks `trust` about every function of `module`.
    pub fn new(module: &Module, trust: Trust) -> Self {
        let mut believed: Vec<bool> = vec![false; module.function_count()];
        module.functions().for_each(|func| believed[func.index()] = trust.believes(module, func));
        Self { believed }
    }

    /// [`Trust::believes`].
    #[inline]
    pub fn believes(&self, func: Func) -> bool {
        self.believed[func.index()]
    }

    /// [`Trust::followed_callee`].
    #[inline]
    pub fn followed_callee(&self, module: &Module, caller: Func, call: &Call<'_>) -> Option<Func> {
        module.callee(call).filter(|&it| self.believes(it) && is_plain_call(module, caller, call))
    }
}

/// Whether `func` has a body that is [editable](Module::is_editable) and that means what it says. A
/// coroutine's frame is not what it seems until LLVM has split it.
#[inline]
pub fn may_rewrite(module: &Module, func: Func) -> bool {
    let function = module.function(func);
    function.body().is_some()
        && module.is_editable(func)
        && !module.attrs(function.attrs).has(AttrFlags::PRESPLIT_COROUTINE)
        && (module.dialect().version > 14
            || module.string_attribute(function.attrs, "coroutine.presplit").is_none())
}
