//! Work that treats each function by itself, on all threads.

use attributor_core::Program;
use attributor_ir::Func;
use rayon::prelude::*;

/// A table by function index. Functions without a body get the default.
///
/// `compute` also gets scratch space, which it shares with the calls before it on its thread.
pub(crate) fn map_functions<S: Default, T: Default + Send>(
    program: &Program<'_>,
    compute: impl Fn(&mut S, Func) -> T + Sync,
) -> Vec<T> {
    let mut defined = vec![None; program.module().function_count()];
    for (func, _) in program.module().bodies() {
        defined[func.index()] = Some(func);
    }
    let each = |scratch: &mut S, func: &Option<Func>| {
        func.map(|func| compute(scratch, func)).unwrap_or_default()
    };
    defined.par_iter().map_init(S::default, each).collect()
}
