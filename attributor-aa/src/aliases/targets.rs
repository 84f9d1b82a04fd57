//! The lattice of where one pointer may point.

use attributor_core::Change;
use cranelift_entity::entity_impl;
use smallvec::{SmallVec, smallvec};

/// A variable, a stack slot, all that one call allocates, or what a `noalias` parameter points to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Object(u32);
entity_impl!(Object, "object");

/// A half-open range of bytes in an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Extent {
    pub(super) start: i64,
    pub(super) end: i64,
}

impl Extent {
    pub(super) const ALL: Self = Self { start: i64::MIN, end: i64::MAX };

    /// `size` bytes at `offset`, either of which may be unknown.
    pub(super) fn new(offset: Option<i32>, size: Option<u64>) -> Self {
        let Some(start) = offset.map(i64::from) else { return Self::ALL };
        Self { start, end: size.map_or(i64::MAX, |size| start.saturating_add_unsigned(size)) }
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub(super) fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// What a pointer may be. The default is one that is undefined, or never computed.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Targets {
    /// In order, each with its offset if that is always the same.
    pub(super) objects: SmallVec<[(Object, Option<i32>); 2]>,
    /// It may point into any object that has escaped, or into memory that is out of sight.
    pub(super) unknown: bool,
    /// It may be null or undefined, so that a load through it could trap.
    pub(super) invalid: bool,
}

impl Clone for Targets {
    /// The derived one would copy the objects one by one.
    #[inline]
    fn clone(&self) -> Self {
        Self { objects: SmallVec::from_slice(&self.objects), ..*self }
    }
}

impl Targets {
    /// This bounds how often a set can change.
    const MOST_OBJECTS: usize = 32;
    /// Narrow address spaces wrap, so exact offsets stay below this in all of them.
    const OFFSET_LIMIT: u32 = 1 << 15;

    pub(super) const UNKNOWN: Self =
        Self { objects: SmallVec::new_const(), unknown: true, invalid: true };
    pub(super) const INVALID: Self =
        Self { objects: SmallVec::new_const(), unknown: false, invalid: true };

    pub(super) fn at(object: Object, offset: Option<i32>) -> Self {
        Self { objects: smallvec![(object, offset)], ..Self::default() }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Object> {
        self.objects.iter().map(|&(object, _)| object)
    }

    /// Joins `other` in. Objects for which there is no room go to `lost`, and must escape.
    pub(super) fn add(&mut self, other: &Self, lost: &mut Vec<Object>) -> Change {
        let before = (self.unknown, self.invalid, self.objects.len());
        let mut has_widened = false;
        self.unknown |= other.unknown;
        self.invalid |= other.invalid;
        for &(object, offset) in &other.objects {
            match self.objects.binary_search_by_key(&object, |&(known, _)| known) {
                Ok(index) if self.objects[index].1 != offset => {
                    has_widened |= self.objects[index].1.take().is_some();
                }
                Ok(_) => {}
                Err(_) if self.objects.len() == Self::MOST_OBJECTS => {
                    self.unknown = true;
                    lost.push(object);
                }
                Err(index) => self.objects.insert(index, (object, offset)),
            }
        }
        Change::when(has_widened || before != (self.unknown, self.invalid, self.objects.len()))
    }

    /// The targets after an addition of `bytes`.
    pub(super) fn moved(mut self, bytes: Option<i64>) -> Self {
        for (_, offset) in &mut self.objects {
            let sum = offset.zip(bytes).and_then(|(old, bytes)| bytes.checked_add(old.into()));
            let sum = sum.and_then(|sum| i32::try_from(sum).ok());
            *offset = sum.filter(|sum| sum.unsigned_abs() < Self::OFFSET_LIMIT);
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use cranelift_entity::EntityRef;

    use super::*;

    #[test]
    fn two_offsets_join_to_none() {
        let mut targets = Targets::at(Object::new(0), Some(0));
        let moved = targets.clone().moved(Some(8));
        assert!(targets.add(&moved, &mut Vec::new()).is_changed());
        assert!(!targets.add(&moved, &mut Vec::new()).is_changed());
        assert_eq!(targets, Targets::at(Object::new(0), None));
    }

    #[test]
    fn what_does_not_fit_is_reported() {
        let (mut targets, mut lost) = (Targets::default(), Vec::new());
        for index in 0..=Targets::MOST_OBJECTS {
            assert!(targets.add(&Targets::at(Object::new(index), None), &mut lost).is_changed());
        }
        assert!(targets.unknown);
        assert_eq!(lost, [Object::new(Targets::MOST_OBJECTS)]);
    }
}
