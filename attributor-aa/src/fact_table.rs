//! A dense table of facts. Most say next to nothing, and take four bytes here.

use std::ops::{Index, IndexMut};

use crate::fact::{Doubts, Fact, Values};

/// The facts that need no storage: three kinds of values, each with every set of doubts.
static PLAIN: [Fact; 12] = {
    const fn plain(values: Values, doubts: u8) -> Fact {
        Fact::new(values, Doubts::from_bits_truncate(doubts))
    }
    use Values::{Anything, NonNull, Nothing};
    [
        plain(Nothing, 0),
        plain(Nothing, 1),
        plain(Nothing, 2),
        plain(Nothing, 3),
        plain(Anything, 0),
        plain(Anything, 1),
        plain(Anything, 2),
        plain(Anything, 3),
        plain(NonNull, 0),
        plain(NonNull, 1),
        plain(NonNull, 2),
        plain(NonNull, 3),
    ]
};
const UNREACHED: u32 = 0;
const UNKNOWN: u32 = 5;

#[inline]
fn plain_slot(fact: &Fact) -> Option<u32> {
    let kind = match fact.values {
        _ if fact.equals.is_some() => return None,
        Values::Nothing => 0,
        Values::Anything => 4,
        Values::NonNull => 8,
        _ => return None,
    };
    Some(kind + u32::from(fact.doubts.bits()))
}

#[derive(Default)]
pub(crate) struct FactTable {
    /// Each indexes `PLAIN`, or else `others` after it.
    slots: Vec<u32>,
    others: Vec<Fact>,
}

impl FactTable {
    pub(crate) fn with_capacity(count: usize, detailed: usize) -> Self {
        Self { slots: Vec::with_capacity(count), others: Vec::with_capacity(detailed) }
    }

    /// How many of the facts need storage.
    pub(crate) fn detailed_count(&self) -> usize {
        self.others.len()
    }

    /// Appends `fact`, and returns its index.
    #[inline]
    pub(crate) fn push(&mut self, fact: &Fact) -> u32 {
        let slot = self.store(fact);
        self.slots.push(slot);
        self.slots.len() as u32 - 1
    }

    #[inline]
    fn store(&mut self, fact: &Fact) -> u32 {
        plain_slot(fact).unwrap_or_else(|| {
            self.others.push(fact.clone());
            (PLAIN.len() + self.others.len() - 1) as u32
        })
    }

    /// Whether the fact at `index` can get no worse.
    #[inline]
    pub(crate) fn is_worst(&self, index: usize) -> bool {
        self.slots[index] == UNKNOWN
    }

    /// [`Fact::join`] on the fact at `index`.
    #[inline]
    pub(crate) fn join(&mut self, index: usize, other: &Fact, cap: usize) -> bool {
        let slot = self.slots[index];
        let new = match (slot as usize).checked_sub(PLAIN.len()) {
            Some(position) => {
                let changed = self.others[position].join(other, cap);
                self.slots[index] = plain_slot(&self.others[position]).unwrap_or(slot);
                return changed;
            }
            None if slot == UNKNOWN => return false,
            None if slot == UNREACHED && !other.is_unknown() => self.store(other),
            None => {
                let mut fact = PLAIN[slot as usize].clone();
                fact.join(other, cap);
                self.store(&fact)
            }
        };
        self.slots[index] = new;
        new != slot
    }
}

impl Index<usize> for FactTable {
    type Output = Fact;

    #[inline]
    fn index(&self, index: usize) -> &Fact {
        let slot = self.slots[index] as usize;
        PLAIN.get(slot).unwrap_or_else(|| &self.others[slot - PLAIN.len()])
    }
}

impl IndexMut<usize> for FactTable {
    fn index_mut(&mut self, index: usize) -> &mut Fact {
        if let Some(plain) = PLAIN.get(self.slots[index] as usize) {
            self.others.push(plain.clone());
            self.slots[index] = (PLAIN.len() + self.others.len() - 1) as u32;
        }
        &mut self.others[self.slots[index] as usize - PLAIN.len()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joining_in_the_table_agrees_with_joining_facts() {
        let detailed = [Fact::integer(8, 3), Fact { equals: Some(1), ..Fact::UNKNOWN }];
        let facts: Vec<&Fact> = PLAIN.iter().chain(&detailed).collect();
        for &old in &facts {
            for &new in &facts {
                let (mut table, mut expected) = (FactTable::default(), old.clone());
                table.push(old);
                assert_eq!(table.join(0, new, 7), expected.join(new, 7), "{old:?} with {new:?}");
                assert_eq!(table[0], expected);
            }
        }
    }
}
