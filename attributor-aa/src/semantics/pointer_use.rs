//! What may be done with a pointer, and how attributes say so.

use attributor_ir::{AttrFlags, Call, IntrinsicFlags, MemoryEffects, Module};

use super::calls::{has_effectful_bundle, may_share_with_task};

bitflags::bitflags! {
    /// What may be done with a pointer.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct PointerUse: u8 {
        const READ = 1;
        const WRITE = 1 << 1;
        /// Its address is observed, which gives no access to the memory.
        const COMPARE = 1 << 2;
        const RETURN = 1 << 3;
        /// A copy goes out of sight, and anything may be done through that copy at any time.
        const ESCAPE = 1 << 4;
        /// The value graph does not model the access: it is atomic, or a `va_arg`.
        const SPECIAL_ACCESS = 1 << 5;
        /// The memory is freed through it, which is a write too.
        const FREE = 1 << 6;
    }
}

impl PointerUse {
    pub(crate) const ACCESS: Self = Self::READ.union(Self::WRITE);
    /// The uses that `captures(none)` denies.
    pub(crate) const CAPTURES: Self = Self::COMPARE.union(Self::RETURN).union(Self::ESCAPE);
    /// The uses after which the memory's contents cannot be followed.
    pub(crate) const UNTRACKABLE: Self =
        Self::RETURN.union(Self::ESCAPE).union(Self::SPECIAL_ACCESS);

    /// What a callee may do with a pointer that has the attributes `flags`.
    pub(crate) fn allowed_by(flags: AttrFlags) -> Self {
        let mut uses = Self::all();
        if flags.contains(AttrFlags::NO_CAPTURE) {
            // Whatever the callee does with it, atomically or not, is over when the call returns.
            uses = Self::ACCESS | Self::FREE;
        }
        if flags.intersects(AttrFlags::READ_ONLY | AttrFlags::READ_NONE) {
            uses -= Self::WRITE | Self::FREE;
        }
        if flags.contains(AttrFlags::NO_FREE) {
            uses -= Self::FREE;
        }
        if flags.intersects(AttrFlags::WRITE_ONLY | AttrFlags::READ_NONE) {
            uses -= Self::READ;
        }
        uses
    }

    /// What `call` may do with an argument that has the attributes `flags`.
    ///
    /// They do not bind an operand bundle, nor an intrinsic that stands for other code.
    pub(crate) fn of_argument(module: &Module, call: &Call<'_>, mut flags: AttrFlags) -> Self {
        if flags.contains(AttrFlags::NO_CAPTURE) && may_share_with_task(module, call) {
            flags -= AttrFlags::NO_CAPTURE;
        }
        let is_bound: bool = !has_effectful_bundle(module, call)
            && module.called_intrinsic(call).is_none_or(|it| it.has(IntrinsicFlags::PLAIN_ACCESS));
        let never_frees: AttrFlags = module.call_flags(call) & AttrFlags::NO_FREE;
        if is_bound { Self::allowed_by(flags | never_frees) } else { Self::all() }
    }

    /// What the call instruction itself does with an argument that has the attributes `flags`, if
    /// the callee does not get it as an ordinary pointer.
    pub(crate) fn of_special_argument(flags: AttrFlags) -> Option<Self> {
        if flags.contains(AttrFlags::BY_VAL) {
            // The caller makes the copy, and the callee never sees the original.
            Some(Self::READ)
        } else if flags.intersects(AttrFlags::PASSED_BY_COPY | AttrFlags::SWIFT_ERROR) {
            Some(Self::all())
        } else {
            None
        }
    }

    /// These uses of an argument, without the accesses that `memory` denies.
    pub(crate) fn within(mut self, memory: MemoryEffects) -> Self {
        if !memory.contains(MemoryEffects::READ_ARGUMENT) {
            self -= Self::READ;
        }
        if !memory.contains(MemoryEffects::WRITE_ARGUMENT) {
            self -= Self::WRITE | Self::FREE;
        }
        self
    }

    /// The kinds of access among these uses, at every location.
    pub(crate) fn accesses(self) -> MemoryEffects {
        let mut memory = MemoryEffects::empty();
        memory.set(MemoryEffects::READ, self.contains(Self::READ));
        memory.set(MemoryEffects::WRITE, self.contains(Self::WRITE));
        memory
    }

    /// The attributes of a pointer that may have these uses.
    pub(crate) fn attributes(self) -> AttrFlags {
        let mut flags: AttrFlags = match (self.contains(Self::READ), self.contains(Self::WRITE)) {
            (false, false) => AttrFlags::READ_NONE,
            (true, false) => AttrFlags::READ_ONLY,
            (false, true) => AttrFlags::WRITE_ONLY,
            (true, true) => AttrFlags::empty(),
        };
        flags.set(AttrFlags::NO_CAPTURE, !self.intersects(Self::CAPTURES));
        flags.set(AttrFlags::NO_FREE, !self.contains(Self::FREE));
        flags
    }
}

/// The bit for parameter `index` in a set of parameters. The last bit stands for all later ones too.
#[inline]
pub(crate) fn parameter_bit(index: u32) -> u32 {
    1 << index.min(31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn written_attributes_read_back_as_at_least_the_same_uses() {
        for bits in 0..=PointerUse::all().bits() {
            let uses = PointerUse::from_bits_truncate(bits) - PointerUse::SPECIAL_ACCESS;
            if uses.contains(PointerUse::FREE) && !uses.contains(PointerUse::WRITE) {
                continue;
            }
            let allowed = PointerUse::allowed_by(uses.attributes());
            assert!(allowed.contains(uses), "{uses:?}");
            assert_eq!(allowed.attributes(), uses.attributes());
        }
    }
}
