//! Reads the lists of addresses that go to `__kmpc_reduce` and `__kmpc_reduce_nowait`.

use std::collections::BTreeMap;

use attributor_ir::{Body, Detail, Func, Inst, Module, Opcode, Value};

use super::escapes::Pointers;
use crate::regions::slots::is_lifetime;

/// Which arguments of the call are the list and the combiner.
const LIST: usize = 4;
const COMBINER: usize = 5;

/// The address of an `alloca` in the list of one call.
pub(super) struct Entry {
    pub(super) variable: Inst,
    /// Where in the list it is, in bytes.
    pub(super) offset: u64,
    /// What puts it there, in the block of the call.
    pub(super) store: Inst,
    pub(super) call: Inst,
    pub(super) combiner: Value,
}

/// The entries of those lists that only `calls` read, and that are filled anew for each call.
pub(super) fn entries(
    module: &Module,
    func: Func,
    body: &Body,
    pointers: &Pointers<'_>,
    calls: &[Inst],
) -> Vec<Entry> {
    let mut lists: BTreeMap<Inst, Vec<Inst>> = BTreeMap::new();
    for &call in calls.iter().filter(|&&call| body.inst(call).opcode == Opcode::Call) {
        if let Some(list) = pointers.whole_slot(body.operands(call)[LIST]) {
            lists.entry(list).or_default().push(call);
        }
    }
    let read = |(list, calls): (Inst, Vec<Inst>)| read(module, func, body, pointers, list, &calls);
    lists.into_iter().filter_map(read).flatten().collect()
}

fn read(
    module: &Module,
    func: Func,
    body: &Body,
    pointers: &Pointers<'_>,
    list: Inst,
    calls: &[Inst],
) -> Option<Vec<Entry>> {
    let Detail::Alloca { ty, .. } = body.inst(list).detail else { return None };
    // For each call, the stores by their offsets.
    let mut filled: Vec<BTreeMap<u64, Inst>> = vec![BTreeMap::new(); calls.len()];
    for (user, index, offset) in pointers.uses_at_offsets(Value::Inst(list))? {
        let data = body.inst(user);
        if data.opcode == Opcode::Store && data.is_simple_access() && index == 1 {
            let next = calls.partition_point(|&call| call < user);
            let is_first = body.inst(*calls.get(next)?).block == data.block
                && filled[next].insert(offset, user).is_none();
            is_first.then_some(())?;
        } else if !is_lifetime(module, body, user) {
            calls.binary_search(&user).ok().filter(|_| index == LIST)?;
        }
    }

    let mut entries: Vec<Entry> = Vec::new();
    for (&call, stores) in calls.iter().zip(filled) {
        let mut end: u64 = 0;
        for (offset, store) in stores {
            let address = body.operands(store)[0];
            (offset == end).then_some(())?;
            end += module.store_size(module.value_type(func, address))?;
            if let Some(variable) = pointers.whole_slot(address) {
                let combiner = body.operands(call)[COMBINER];
                entries.push(Entry { variable, offset, store, call, combiner });
            }
        }
        (Some(end) == module.alloc_size(ty)).then_some(())?;
    }
    Some(entries)
}
