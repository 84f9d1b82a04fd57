//! What attributes, metadata and plugins promise about a value.

use attributor_core::internals::Variable;
use attributor_ir::{AttrFlags, Attrs, Inst, MetadataItem, Type};

use super::builder::Builder;
use crate::fact::{Doubts, Fact, Values, tracked_width};
use crate::fact_pool::FactId;
use crate::integer::{ConstantRange, Integers};

impl Builder<'_> {
    /// What is true of `variable` when nothing else is known.
    pub(super) fn unknown_variable(&mut self, variable: Variable) -> (FactId, Type) {
        let info = self.pre_analysis.transfers.variables()[variable.index()];
        let fact = match (info.range, tracked_width(self.module, info.ty)) {
            (Some((low, high)), Some(width)) if low <= high => {
                let [low, high] =
                    [low, high].map(|bound| crate::fact::truncate(bound as u128, width));
                let range = ConstantRange::inclusive(width, low, high);
                Fact::from_integers(Integers::from_range(range), Doubts::empty())
            }
            _ => Fact::new(Values::Anything, Doubts::empty()),
        };
        (self.literal(fact), info.ty)
    }

    /// What the attributes of a parameter or result of type `ty` promise.
    pub(super) fn promise(&self, attrs: Attrs, ty: Type) -> Fact {
        let attrs = self.module.attrs(attrs);
        let doubts =
            if attrs.has(AttrFlags::NO_UNDEF) { Doubts::empty() } else { Doubts::UNDEFINED };
        if let Some(((low, high), width)) = attrs.range().zip(tracked_width(self.module, ty)) {
            let range = ConstantRange::from_half_open(width, low, high);
            return Fact::from_integers(Integers::from_range(range), doubts);
        }
        let is_non_null = self.module.is_pointer(ty)
            && (attrs.has(AttrFlags::NON_NULL)
                || ((attrs.dereferenceable() > 0 || attrs.has(AttrFlags::BY_VAL))
                    && self.excludes_null(ty)));
        Fact::new(if is_non_null { Values::NonNull } else { Values::Anything }, doubts)
    }

    /// Whether no object that a pointer of type `ty` points to can be at address 0.
    pub(super) fn excludes_null(&self, ty: Type) -> bool {
        !self.null_is_valid && self.module.address_space(ty) == Some(0)
    }

    /// What the metadata of a load or call promises about its result.
    #[inline]
    pub(super) fn metadata_promise(&self, inst: Inst) -> Fact {
        let ty = self.body.inst(inst).ty;
        let mut fact = Fact::UNKNOWN;
        for attachment in self.body.attachments(inst) {
            match self.module.text(attachment.kind) {
                b"noundef" => fact.doubts = Doubts::empty(),
                b"nonnull" if self.module.is_pointer(ty) => fact.values = Values::NonNull,
                b"range" => {
                    let items =
                        self.module.short_metadata_tuple(attachment.node).unwrap_or_default();
                    if let Some(ranges) =
                        tracked_width(self.module, ty).and_then(|w| union_of(&items, w))
                    {
                        fact.values = Fact::from_integers(ranges, Doubts::empty()).values;
                    }
                }
                _ => {}
            }
        }
        fact
    }
}

/// The union of the half-open pairs in `!range`.
fn union_of(items: &[MetadataItem], width: u32) -> Option<Integers> {
    let mut union = Integers::empty(width);
    for pair in items.chunks(2) {
        let [MetadataItem::Integer { value: low, .. }, MetadataItem::Integer { value: high, .. }] =
            pair
        else {
            return None;
        };
        let range = Integers::from_range(ConstantRange::from_half_open(width, *low, *high));
        let _ = union.join(&range, crate::Options::DEFAULT_POTENTIAL_VALUES);
    }
    (!union.is_empty()).then_some(union)
}
