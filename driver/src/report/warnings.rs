//! Why a module, or a part of it, will not be optimized.

use attributor_ir::{AttrFlags, Module};

/// More would scroll the first away, and they tend to have one cause.
const MOST_OPAQUE_FUNCTIONS_NAMED: usize = 20;

/// A warning for each function that the reader could not understand.
pub(crate) fn opaque_functions(module: &Module, file: &str) -> Vec<String> {
    let mut opaque = module.functions().filter(|&func| module.function(func).is_opaque());
    let describe = |func| {
        let name = module.function_name(func);
        match module.opaque_reason(func) {
            Some((line, word)) => {
                format!("{file}:{line}: `{word}` is unfamiliar, so @{name} is left as it is")
            }
            None => format!("{file}: @{name} has unfamiliar syntax, so it is left as it is"),
        }
    };
    let mut warnings: Vec<_> =
        opaque.by_ref().take(MOST_OPAQUE_FUNCTIONS_NAMED).map(describe).collect();
    match opaque.count() {
        0 => {}
        more => warnings.push(format!("{file}: {more} more functions have unfamiliar syntax")),
    }
    warnings
}

/// Advice for a module that was compiled at `-O0`.
pub(crate) fn unoptimized_build(module: &Module, file: &str) -> Option<String> {
    let mut any_optnone = false;
    for (func, _) in module.bodies() {
        let attrs = module.attrs(module.function(func).attrs);
        if attrs.has(AttrFlags::OPT_NONE) {
            any_optnone = true;
        } else if !attrs.has(AttrFlags::NO_INLINE) && !attrs.has(AttrFlags::ALWAYS_INLINE) {
            // At -O0 clang gives one of these even to the few functions that it spares `optnone`.
            return None;
        }
    }
    any_optnone.then(|| {
        format!(
            "{file} looks compiled at -O0: its functions are `optnone`, which forbids changing them\n\
             Compile with `clang -O2 -Xclang -disable-llvm-passes -S -emit-llvm` instead."
        )
    })
}
