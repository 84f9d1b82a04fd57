//! A table keyed by the numbers in `%0`, `@0` and `!0`.

use hashbrown::HashMap;

/// An array for the numbers that real files use, and a hash table for those so high that an array
/// would dwarf the input. An absent entry reads as the default.
#[derive(Clone, Debug, Default)]
pub(crate) struct NumberMap<T> {
    dense: Vec<T>,
    dense_limit: usize,
    sparse: HashMap<u32, T>,
}

impl<T: Copy + Default> NumberMap<T> {
    pub(crate) fn for_source(source: &[u8]) -> Self {
        Self { dense: Vec::new(), dense_limit: source.len() / 4, sparse: HashMap::new() }
    }

    pub(crate) fn get(&self, number: u32) -> T {
        let entry = self.dense.get(number as usize).or_else(|| self.sparse.get(&number));
        entry.copied().unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn entry(&mut self, number: u32) -> &mut T {
        if (number as usize) < self.dense.len() {
            &mut self.dense[number as usize]
        } else {
            self.new_entry(number)
        }
    }

    #[cold]
    fn new_entry(&mut self, number: u32) -> &mut T {
        let index = number as usize;
        if index >= self.dense_limit {
            return self.sparse.entry(number).or_default();
        }
        self.dense.resize((index + 1024).min(self.dense_limit), T::default());
        &mut self.dense[index]
    }

    /// The entries, in no particular order, some of them defaults.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, T)> {
        let sparse = self.sparse.iter().map(|(&number, &entry)| (number, entry));
        (0..).zip(self.dense.iter().copied()).chain(sparse)
    }
}
