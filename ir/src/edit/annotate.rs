//! Writes any attribute at any position, without weakening what is there.

use super::alignment::alignment_log2;
use crate::{
    AttrFlags, AttrOwner, AttrPosition, Attribute, Attrs, FpClasses, IrAttribute, Module, Type,
    TypeData,
};

impl Module {
    /// Makes `position` say `attribute` as well as all that it says now, and tells whether that is
    /// more.
    ///
    /// Nothing happens if the attribute does not fit the position, its type or the dialect, if it
    /// would change the ABI, or if a string's key has a value already. A range narrows the present
    /// one where one range can say both.
    pub fn annotate(
        &mut self,
        owner: impl Into<AttrOwner>,
        position: AttrPosition,
        attribute: &IrAttribute,
    ) -> bool {
        let owner = owner.into();
        let Some((attrs, ty)) = self.editable_attrs(owner, position) else { return false };
        let stronger = match *attribute {
            IrAttribute::Flags(flags) => return self.add_attributes(owner, position, flags),
            IrAttribute::Memory(effects) => {
                return position == AttrPosition::Function && self.restrict_memory(owner, effects);
            }
            IrAttribute::Range(lower, upper) => {
                let range = self.narrowed_range(attrs, ty, lower, upper);
                return range
                    .is_some_and(|(lower, upper)| self.set_range(owner, position, lower, upper));
            }
            IrAttribute::Align(bytes) => self.with_alignment(attrs, ty, bytes),
            IrAttribute::Dereferenceable(bytes) => self.with_dereferenceable(attrs, ty, bytes),
            IrAttribute::DereferenceableOrNull(bytes) => {
                self.with_dereferenceable_or_null(attrs, ty, bytes)
            }
            IrAttribute::NoFpClass(classes) => self.without_classes(attrs, ty, classes),
            IrAttribute::String(ref key, ref value) => self.with_string(attrs, ty, key, value),
        };
        if let Some(attrs) = stronger {
            self.set_attrs(owner, position, attrs);
        }
        stronger.is_some()
    }

    fn with_alignment(&mut self, attrs: Attrs, ty: Type, bytes: u64) -> Option<Attrs> {
        let set = self.attrs(attrs);
        // The alignment of what is passed in memory is a part of the ABI.
        let is_abi = set.has(AttrFlags::PASSED_BY_COPY | AttrFlags::BY_REF);
        let is_more = alignment_log2(bytes).is_some() && bytes > set.align().unwrap_or(1);
        (self.is_pointer(ty) && is_more && !is_abi).then(|| self.with_number(attrs, "align", bytes))
    }

    fn with_dereferenceable(&mut self, mut attrs: Attrs, ty: Type, bytes: u64) -> Option<Attrs> {
        if !self.is_pointer(ty) || bytes <= self.attrs(attrs).dereferenceable() {
            return None;
        }
        if bytes >= self.attrs(attrs).dereferenceable_or_null() {
            attrs = self.with_keywords(attrs, &["dereferenceable_or_null"], &[]);
        }
        Some(self.with_number(attrs, "dereferenceable", bytes))
    }

    fn with_dereferenceable_or_null(
        &mut self,
        attrs: Attrs,
        ty: Type,
        bytes: u64,
    ) -> Option<Attrs> {
        let set = self.attrs(attrs);
        let is_more = bytes > set.dereferenceable().max(set.dereferenceable_or_null());
        (self.is_pointer(ty) && is_more)
            .then(|| self.with_number(attrs, "dereferenceable_or_null", bytes))
    }

    fn with_number(&mut self, attrs: Attrs, keyword: &str, number: u64) -> Attrs {
        self.with_keywords(attrs, &[keyword], &[(keyword, Some(&number.to_string()))])
    }

    fn without_classes(&mut self, attrs: Attrs, ty: Type, classes: FpClasses) -> Option<Attrs> {
        let scalar = if let TypeData::Vector { element, .. } = *self.ty(ty) { element } else { ty };
        let present = self.attrs(attrs).excluded_classes();
        let fits =
            self.dialect.has_nofpclass_attribute() && matches!(self.ty(scalar), TypeData::Float(_));
        if !fits || present.contains(classes) {
            return None;
        }
        Some(self.with_keywords(
            attrs,
            &["nofpclass"],
            &[("nofpclass", Some(&(present | classes).spell()))],
        ))
    }

    fn with_string(&mut self, attrs: Attrs, ty: Type, key: &str, value: &str) -> Option<Attrs> {
        if ty == Type::VOID || key.is_empty() || self.string_attribute(attrs, key).is_some() {
            return None;
        }
        let key = self.context.intern_symbol(key.as_bytes());
        let value = (!value.is_empty()).then(|| self.context.intern_symbol(value.as_bytes()));
        let members =
            [&self.attrs(attrs).members[..], &[Attribute::String { key, value }]].concat();
        Some(self.context.intern_attrs(&members))
    }

    /// The values in both the present range and the new one, unless they are none or form two
    /// ranges.
    fn narrowed_range(
        &self,
        attrs: Attrs,
        ty: Type,
        lower: u128,
        upper: u128,
    ) -> Option<(u128, u128)> {
        let Some((start, end)) = self.attrs(attrs).range() else { return Some((lower, upper)) };
        let mask = u128::MAX.checked_shr(128u32.checked_sub(self.integer_width(ty)?)?)?;
        // Measured from `start`, the present range does not wrap.
        let [size, first, past] = [end, lower, upper].map(|bound| bound.wrapping_sub(start) & mask);
        let (first, past) = match (first < size, past) {
            _ if first == past => return None,
            (true, 0) => (first, size),
            (true, _) if first < past => (first, past.min(size)),
            (false, 1..) if past < first => (0, past.min(size)),
            _ => return None,
        };
        Some((start.wrapping_add(first), start.wrapping_add(past)))
    }
}
