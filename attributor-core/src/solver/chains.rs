//! Many short queues in one allocation.

const END: u32 = u32::MAX;

/// One queue in a [`Chains`].
#[derive(Clone, Copy)]
pub(super) struct Chain {
    first: u32,
    last: u32,
}

impl Default for Chain {
    fn default() -> Self {
        Self { first: END, last: END }
    }
}

impl Chain {
    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self.first == END
    }
}

/// The items of all queues, each with the index of the next. A place that is freed is used again.
pub(super) struct Chains<T> {
    links: Vec<(T, u32)>,
    free: u32,
}

impl<T> Default for Chains<T> {
    fn default() -> Self {
        Self { links: Vec::new(), free: END }
    }
}

impl<T: Copy> Chains<T> {
    #[inline]
    pub(super) fn push(&mut self, chain: &mut Chain, item: T) {
        let index: u32 = match self.links.get_mut(self.free as usize) {
            Some(link) => std::mem::replace(&mut self.free, std::mem::replace(link, (item, END)).1),
            None => {
                self.links.push((item, END));
                self.links.len() as u32 - 1
            }
        };
        if chain.is_empty() {
            chain.first = index;
        } else {
            self.links[chain.last as usize].1 = index;
        }
        chain.last = index;
    }

    /// Takes the oldest item.
    #[inline]
    pub(super) fn pop(&mut self, chain: &mut Chain) -> Option<T> {
        let (item, next) = self.links.get_mut(chain.first as usize)?;
        let rest: u32 = std::mem::replace(next, self.free);
        self.free = std::mem::replace(&mut chain.first, rest);
        Some(*item)
    }

    /// The newest item.
    #[inline]
    pub(super) fn last(&self, chain: Chain) -> Option<T> {
        (!chain.is_empty()).then(|| self.links[chain.last as usize].0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queues_keep_their_order_and_share_their_places() {
        let (mut chains, [mut even, mut odd]) = (Chains::default(), [Chain::default(); 2]);
        for _round in 0..3 {
            (0..6).for_each(|it| chains.push(if it % 2 == 0 { &mut even } else { &mut odd }, it));
            assert_eq!((chains.last(even), chains.last(odd)), (Some(4), Some(5)));
            assert!(std::iter::from_fn(|| chains.pop(&mut odd)).eq([1, 3, 5]));
            assert!(std::iter::from_fn(|| chains.pop(&mut even)).eq([0, 2, 4]));
            assert_eq!(chains.last(even), None);
        }
        assert_eq!(chains.links.len(), 6);
    }
}
