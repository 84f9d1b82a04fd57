//! Many lists in one allocation.

/// A list for each key below some count.
#[derive(Clone, Debug)]
pub(crate) struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// Groups items by their keys, keeping their order.
    pub(crate) fn new(key_count: usize, pairs: &[(u32, T)]) -> Self {
        if pairs.is_empty() {
            return Self { starts: Vec::new(), items: Vec::new() };
        }
        let mut starts = vec![0u32; key_count + 1];
        for &(key, _) in pairs {
            starts[key as usize] += 1;
        }
        let mut end = 0;
        for start in &mut starts {
            end += *start;
            *start = end;
        }
        let mut items: Vec<T> = pairs.iter().map(|&(_, item)| item).collect();
        for &(key, item) in pairs.iter().rev() {
            starts[key as usize] -= 1;
            items[starts[key as usize] as usize] = item;
        }
        Self { starts, items }
    }

    /// The items with `key`; none if it is beyond the count.
    #[inline]
    pub(crate) fn get(&self, key: usize) -> &[T] {
        match self.starts.get(key..key + 2) {
            Some(&[start, end]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}
