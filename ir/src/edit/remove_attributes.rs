//! Takes attributes away from functions and calls.

use crate::{AttrFlags, AttrOwner, AttrPosition, Module};

/// The attributes that say how a value is passed, or that the verifier may ask for.
const REQUIRED: AttrFlags = AttrFlags::PASSED_BY_COPY
    .union(AttrFlags::BY_REF)
    .union(AttrFlags::IMM_ARG)
    .union(AttrFlags::NEST)
    .union(AttrFlags::STRICT_FP)
    .union(AttrFlags::STRUCT_RET)
    .union(AttrFlags::SWIFT_ASYNC)
    .union(AttrFlags::SWIFT_ERROR)
    .union(AttrFlags::SWIFT_SELF);

impl Module {
    /// Removes attributes, whatever their arguments, and says whether any was there.
    ///
    /// Those that the ABI needs stay, and so does `memory(...)`. The calls of a function keep their
    /// own.
    pub fn remove_attributes(
        &mut self,
        owner: impl Into<AttrOwner>,
        position: AttrPosition,
        flags: AttrFlags,
    ) -> bool {
        let owner = owner.into();
        let Some((attrs, _)) = self.editable_attrs(owner, position) else { return false };
        let present = self.attrs(attrs).flags();
        let mut removed = (flags & present) - REQUIRED;
        if present.intersects(AttrFlags::PASSED_BY_COPY | AttrFlags::BY_REF) {
            removed -= AttrFlags::ALIGN;
        }
        let mut keywords: Vec<&str> = removed.keywords().collect();
        if keywords.is_empty() {
            return false;
        }
        if removed.contains(AttrFlags::NO_CAPTURE) {
            keywords.push("captures");
        }
        let attrs = self.with_keywords(attrs, &keywords, &[]);
        self.set_attrs(owner, position, attrs);
        true
    }
}
