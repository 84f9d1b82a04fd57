//! What LLVM's passes and code generator make of attributes later, which no instruction shows yet.

use crate::{AttrFlags, Call, Func, Global, IntrinsicKind, Module};

bitflags::bitflags! {
    /// What the attributes of one list turn into.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Lowering: u8 {
        /// A call of a hook, or room for one to be patched in.
        const HOOK = 1;
        /// A place in a named section.
        const SECTION = 1 << 1;
        /// Calls may be deleted, merged or rewritten as those of an allocator.
        const ALLOCATOR = 1 << 2;
        /// A sanitizer's checks of the accesses.
        const SANITIZER = 1 << 3;
    }
}

impl Lowering {
    pub(crate) fn of_keyword(keyword: &str) -> Self {
        match keyword {
            "allockind" => Self::ALLOCATOR,
            "hybrid_patchable" => Self::HOOK,
            "sanitize_address" | "sanitize_hwaddress" | "sanitize_memory" | "sanitize_memtag"
            | "sanitize_thread" => Self::SANITIZER,
            _ => Self::empty(),
        }
    }

    pub(crate) fn of_string(key: &str, value: &str) -> Self {
        match (key, value) {
            ("fentry-call", "false")
            | ("function-instrument", "xray-never")
            | ("patchable-function-entry", "0") => Self::empty(),
            (
                "fentry-call"
                | "function-instrument"
                | "xray-instruction-threshold"
                | "patchable-function"
                | "patchable-function-entry"
                | "loader-replaceable"
                | "marked_for_windows_hot_patching"
                | "trap-func-name",
                _,
            ) => Self::HOOK,
            _ if key.starts_with("instrument-function-") => Self::HOOK,
            _ if key.ends_with("-section") || key == "implicit-section-name" => Self::SECTION,
            _ => Self::empty(),
        }
    }
}

/// Whether the value of the string attribute or module flag `key` holds the name of a symbol that
/// LLVM will refer to.
pub(crate) fn names_symbol(key: &[u8]) -> bool {
    key.starts_with(b"instrument-function-")
        || matches!(
            key,
            b"trap-func-name"
                | b"probe-stack"
                | b"stack-protector-guard-symbol"
                | b"alloc-variant-zeroed"
                | b"modular-format"
                | b"vector-function-abi-variant"
        )
}

impl Module {
    /// Whether a sanitizer will check the accesses of `func`, so that a wrong one is to be reported.
    pub fn is_sanitized(&self, func: Func) -> bool {
        self.attrs(self.function(func).attrs).lowering.contains(Lowering::SANITIZER)
    }

    /// Whether `func` will call a hook that its body does not show, as under `-finstrument-functions`.
    /// The hook may do anything, and learns the function's address.
    #[inline]
    fn is_instrumented(&self, func: Func) -> bool {
        self.attrs(self.function(func).attrs).lowering.contains(Lowering::HOOK)
    }

    /// Whether `call` of an intrinsic will become a call of a hook, as under `-ftrap-function`.
    #[inline]
    pub fn becomes_hook(&self, call: &Call<'_>) -> bool {
        // Clang puts the attribute on every call, and only these intrinsics heed it.
        self.attrs(call.function_attrs).lowering.contains(Lowering::HOOK)
            && self.intrinsic_kind(call) == Some(IntrinsicKind::Trap)
    }

    /// Whether LLVM may give calls of `func` the meaning of a library function, whatever its body says.
    ///
    /// C++ lets a new-expression omit its call of a replaced `operator new` ([expr.new]). Clang marks
    /// such a definition `nobuiltin`, and the call `builtin`.
    #[inline]
    fn may_act_as_builtin(&self, func: Func) -> bool {
        let attrs = self.attrs(self.function(func).attrs);
        attrs.has(AttrFlags::NO_BUILTIN)
            || attrs.lowering.contains(Lowering::ALLOCATOR)
            || self.function(func).has_allocator_name
    }

    /// Whether LLVM may make a call of `func` do more or less than the body says, or add calls of it.
    #[inline]
    pub(crate) fn changes_later(&self, func: Func) -> bool {
        self.is_instrumented(func) || self.may_act_as_builtin(func)
    }

    /// Whether the attributes of `call` itself let LLVM give it the meaning of a library function.
    #[inline]
    pub fn is_marked_builtin(&self, call: &Call<'_>) -> bool {
        let attrs = self.attrs(call.function_attrs);
        attrs.has(AttrFlags::BUILTIN) || attrs.lowering.contains(Lowering::ALLOCATOR)
    }

    /// Whether `global` goes in a section of the program's choice: by `section`, or by an attribute
    /// such as those of `#pragma clang section`.
    pub fn has_section(&self, global: Global) -> bool {
        let data = self.global(global);
        let attrs = self.as_function(global).map_or(data.attrs, |func| self.function(func).attrs);
        data.section.is_some() || self.attrs(attrs).lowering.contains(Lowering::SECTION)
    }
}
