//! A cache for the results of a pure function.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

/// Keeps the latest result for each hash. A collision only costs the work of computing again, so the
/// table never grows, and what it holds decides nothing.
pub(crate) struct Memo<K, V> {
    slots: Vec<Option<(K, V)>>,
}

impl<K: Copy + Eq + Hash, V: Copy> Memo<K, V> {
    /// A larger table would fall out of the processor's cache.
    const MAX_SLOTS: usize = 1 << 14;

    /// A table for a module with so many instructions.
    pub(crate) fn new(instructions: usize) -> Self {
        let slots = (instructions / 8).next_power_of_two().clamp(64, Self::MAX_SLOTS);
        Self { slots: vec![None; slots] }
    }

    /// Where `key` belongs.
    #[inline(always)]
    pub(crate) fn slot(&self, key: &K) -> usize {
        FxBuildHasher.hash_one(key) as usize & (self.slots.len() - 1)
    }

    #[inline]
    pub(crate) fn get(&self, slot: usize, key: &K) -> Option<V> {
        self.slots[slot].as_ref().filter(|(held, _)| held == key).map(|&(_, value)| value)
    }

    pub(crate) fn clear(&mut self) {
        self.slots.fill(None);
    }

    pub(crate) fn insert(&mut self, slot: usize, key: K, value: V) {
        self.slots[slot] = Some((key, value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collision_forgets_and_never_confuses() {
        let mut memo = Memo::new(0);
        for key in 0..1000u32 {
            memo.insert(memo.slot(&key), key, key + 1);
            assert_eq!(memo.get(memo.slot(&key), &key), Some(key + 1));
        }
        assert!(
            (0..1000)
                .all(|key| memo.get(memo.slot(&key), &key).is_none_or(|value| value == key + 1))
        );
        assert!((0..1000).any(|key| memo.get(memo.slot(&key), &key).is_none()));
    }
}
