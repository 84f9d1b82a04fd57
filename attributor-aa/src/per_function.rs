//! Work that treats each function by itself, on all threads.

use attributor_core::Program;
use attributor_ir::Func;
use cranelift_entity::{EntitySet, SecondaryMap};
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

/// A table by function index, the same as if `compute` ran for each function of `order` in turn and saw
/// the table so far. It may look only at the entries of the function's callees.
///
/// The functions run in waves, each after the callees that come before it.
pub(crate) fn map_in_order<T: Clone + Default + Send + Sync>(
    program: &Program<'_>,
    order: &[Func],
    compute: impl Fn(Func, &[T]) -> T + Sync,
) -> Vec<T> {
    /// Less is not worth waking a thread for.
    const MIN_SHARE: usize = 8;
    let count = program.module().function_count();
    let mut waves: SecondaryMap<Func, u32> = SecondaryMap::with_capacity(count);
    let mut placed: EntitySet<Func> = EntitySet::with_capacity(count);
    for &func in order {
        let calls = program.call_graph().calls(func);
        let mut wave: u32 = waves[func];
        for site in calls.iter().filter(|site| placed.contains(site.callee)) {
            wave = wave.max(waves[site.callee] + 1);
        }
        // Round a cycle, a callee that comes later must not be finished first.
        for site in calls.iter().filter(|site| !placed.contains(site.callee)) {
            waves[site.callee] = waves[site.callee].max(wave);
        }
        waves[func] = wave;
        placed.insert(func);
    }
    let mut order = order.to_vec();
    order.sort_by_key(|&func| waves[func]);
    let mut table: Vec<T> = vec![T::default(); count];
    let mut results: Vec<T> = Vec::new();
    for wave in order.chunk_by(|&a, &b| waves[a] == waves[b]) {
        wave.par_iter()
            .with_min_len(MIN_SHARE)
            .map(|&func| compute(func, &table))
            .collect_into_vec(&mut results);
        wave.iter().zip(results.drain(..)).for_each(|(func, result)| table[func.index()] = result);
    }
    table
}

#[cfg(test)]
mod tests {
    use attributor_core::Arena;
    use attributor_ir::Module;

    use super::*;

    #[test]
    fn waves_give_what_one_function_after_another_would() {
        const COUNT: usize = 200;
        let function = |index: usize| {
            let [a, b] = [(index * 7 + 3) % COUNT, index / 3];
            format!("define void @f{index}() {{ call void @f{a}() call void @f{b}() ret void }}\n")
        };
        let module = Module::parse((0..COUNT).map(function).collect::<String>()).unwrap();
        let arena = Arena::default();
        let program = Program::new(&module, &arena);
        let compute = |func: Func, table: &[u64]| {
            let callees = program.call_graph().calls(func).iter();
            callees.fold(1u64, |sum, site| {
                sum.wrapping_mul(31).wrapping_add(table[site.callee.index()])
            })
        };
        for order in [program.call_graph().bottom_up().to_vec(), module.functions().collect()] {
            let mut expected = vec![0; COUNT];
            order.iter().for_each(|&func| expected[func.index()] = compute(func, &expected));
            assert_eq!(map_in_order(&program, &order, compute), expected);
        }
    }
}
