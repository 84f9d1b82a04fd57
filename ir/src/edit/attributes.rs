//! Adds attributes to functions and calls, in the spelling of the module's dialect.
//!
//! The caller vouches that an attribute is true. This file keeps the lists acceptable to LLVM's
//! verifier. Equal lists are interned once, so repeating a change costs one look-up.

use smallvec::SmallVec;

use crate::{
    AttrFlags, AttrOwner, AttrPosition, Attribute, Attrs, Definition, Detail, Edited, Module, Type,
    TypeData,
};

/// The attributes that change how a result or an argument is passed.
const ABI_KEYWORDS: [&str; 15] = [
    "alignstack",
    "byref",
    "byval",
    "elementtype",
    "inalloca",
    "inreg",
    "nest",
    "noext",
    "preallocated",
    "signext",
    "sret",
    "swiftasync",
    "swifterror",
    "swiftself",
    "zeroext",
];

/// The attributes that limit access to memory.
const ACCESS: AttrFlags =
    AttrFlags::READ_NONE.union(AttrFlags::READ_ONLY).union(AttrFlags::WRITE_ONLY);

impl Module {
    /// Adds attributes that take no arguments, and says whether any was new.
    ///
    /// Those that do not fit the position or its type are skipped, and so are those that change the
    /// ABI. `readonly` and `writeonly` together become `readnone`.
    pub fn add_attributes(
        &mut self,
        owner: impl Into<AttrOwner>,
        position: AttrPosition,
        flags: AttrFlags,
    ) -> bool {
        let owner = owner.into();
        let Some((attrs, ty)) = self.editable_attrs(owner, position) else { return false };
        let mut changed = false;
        if position == AttrPosition::Function && flags.intersects(ACCESS) {
            changed = self.restrict_memory(owner, super::memory::allowed_by(flags));
        }
        let attrs = self.editable_attrs(owner, position).map_or(attrs, |(attrs, _)| attrs);
        let present = self.attrs(attrs).flags();
        let mut added = (flags & self.addable(owner, position, present, ty)) - present;
        let mut removed = Vec::new();
        if present.contains(AttrFlags::READ_NONE) {
            added -= ACCESS;
        } else if added.intersects(ACCESS) {
            if ((added | present) & ACCESS).bits().count_ones() > 1 {
                added = (added - ACCESS) | AttrFlags::READ_NONE;
                removed.extend(["readonly", "writeonly"]);
            }
            if !added.contains(AttrFlags::WRITE_ONLY) {
                removed.extend(["writable", "initializes"]);
            }
        }
        if added.is_empty() {
            return changed;
        }

        let mut keywords = Vec::new();
        if added.contains(AttrFlags::NO_CAPTURE)
            && (self.dialect.has_captures_attribute() || self.has_keyword(attrs, "captures"))
        {
            added -= AttrFlags::NO_CAPTURE;
            removed.push("captures");
            keywords.push(("captures", Some("none")));
        }
        let plain = AttrFlags::KEYWORDS.iter().filter(|(flag, _)| added.contains(*flag));
        keywords.extend(plain.map(|&(_, keyword)| (keyword, None)));
        let attrs = self.with_keywords(attrs, &removed, &keywords);
        self.set_attrs(owner, position, attrs);
        true
    }

    /// Sets the half-open, wrapping range of an integer result or parameter, replacing any other.
    ///
    /// It says whether that changed anything. Nothing happens before LLVM 19, or for equal bounds.
    pub fn set_range(
        &mut self,
        owner: impl Into<AttrOwner>,
        position: AttrPosition,
        lower: u128,
        upper: u128,
    ) -> bool {
        let owner = owner.into();
        let Some((attrs, ty)) = self.editable_attrs(owner, position) else { return false };
        let Some(width @ 1..=128) = self.integer_width(ty) else { return false };
        let unused_bits = 128 - width;
        let (lower, upper) = (lower << unused_bits, upper << unused_bits);
        if !self.dialect.has_range_attribute()
            || lower == upper
            || self.attrs(attrs).range() == Some((lower >> unused_bits, upper >> unused_bits))
        {
            return false;
        }
        let signed = |bound: u128| bound as i128 >> unused_bits;
        let bounds = format!("i{width} {}, {}", signed(lower), signed(upper));
        let attrs = self.with_keywords(attrs, &["range"], &[("range", Some(&bounds))]);
        self.set_attrs(owner, position, attrs);
        true
    }

    /// The attributes that may be added at a position of type `ty` that has those in `present`.
    fn addable(
        &self,
        owner: AttrOwner,
        position: AttrPosition,
        present: AttrFlags,
        ty: Type,
    ) -> AttrFlags {
        use AttrFlags as A;
        let when = |condition, flags| if condition { flags } else { A::empty() };
        let is_pointer = self.is_pointer(ty);
        let on_values =
            when(ty != Type::VOID, A::NO_UNDEF) | when(is_pointer, A::NON_NULL | A::NO_ALIAS);
        match position {
            AttrPosition::Function => {
                let progress = A::NO_UNWIND | A::NO_RETURN | A::WILL_RETURN | A::MUST_PROGRESS;
                let calls = A::NO_FREE | A::NO_SYNC | A::NO_RECURSE | A::NO_CALLBACK;
                progress | calls | when(!present.contains(A::ALWAYS_INLINE), A::NO_INLINE)
            }
            AttrPosition::Result => on_values,
            _ if present.intersects(A::IN_ALLOCA | A::PREALLOCATED | A::SWIFT_ERROR) => A::empty(),
            AttrPosition::Parameter(index) => {
                let can_be_returned = !present.intersects(A::BY_VAL | A::STRUCT_RET)
                    && self.can_be_returned(owner, index, ty);
                on_values
                    | when(is_pointer, ACCESS | A::NO_CAPTURE | A::NO_FREE)
                    | when(can_be_returned, A::RETURNED)
            }
        }
    }

    /// At most one parameter is `returned`. It is no variadic one, and has the type of the result.
    fn can_be_returned(&self, owner: AttrOwner, index: u32, ty: Type) -> bool {
        let Some((_, signature)) = self.attrs_at(owner, AttrPosition::Function) else {
            return false;
        };
        let TypeData::Function { result, ref parameters, .. } = *self.ty(signature) else {
            return false;
        };
        result == ty
            && (index as usize) < parameters.len()
            && !self.parameter_attrs(owner).any(|attrs| self.attrs(attrs).has(AttrFlags::RETURNED))
    }

    /// The attributes and the type at `position`, if they may change. LLVM fixes those of an
    /// intrinsic that the source declares.
    pub(super) fn editable_attrs(
        &self,
        owner: AttrOwner,
        position: AttrPosition,
    ) -> Option<(Attrs, Type)> {
        let (attrs, ty) = self.attrs_at(owner, position)?;
        let is_editable = match owner {
            AttrOwner::Function(func) => {
                let was_read = func.index() < self.source.function_count;
                self.is_editable(func) && !(was_read && self.intrinsic(func).is_some())
            }
            AttrOwner::Call(func, inst) => {
                self.is_editable(func) && !self.body_of(func).inst(inst).is_debug()
            }
        };
        let is_value =
            !matches!(self.ty(ty), TypeData::Metadata | TypeData::Label | TypeData::Token);
        (is_editable && is_value).then_some((attrs, ty))
    }

    pub(super) fn set_attrs(&mut self, owner: AttrOwner, position: AttrPosition, attrs: Attrs) {
        let (AttrOwner::Function(func) | AttrOwner::Call(func, _)) = owner;
        let function = &mut self.functions[func.index()];
        if let AttrOwner::Call(_, inst) = owner
            && let Definition::Body(body) = &mut function.definition
            && let Detail::Call(index) = body.inst(inst).detail
        {
            function.edited = Edited::Everything;
            let call = &mut body.calls[index as usize];
            match position {
                AttrPosition::Function => call.function_attrs = attrs,
                AttrPosition::Result => call.result_attrs = attrs,
                AttrPosition::Parameter(index) => {
                    body.argument_attrs[call.argument_attrs.range()][index as usize] = attrs
                }
            }
            return;
        }
        function.edited = function.edited.max(Edited::Header);
        match position {
            AttrPosition::Function => function.attrs = attrs,
            AttrPosition::Result => function.result_attrs = attrs,
            AttrPosition::Parameter(index) => function.parameters[index as usize].attrs = attrs,
        }
    }

    /// `attrs` without the keywords `removed`, and with those `added` and their arguments.
    pub(super) fn with_keywords(
        &mut self,
        attrs: Attrs,
        removed: &[&str],
        added: &[(&str, Option<&str>)],
    ) -> Attrs {
        // Thousands of parameters get the same change. No text has the bytes that end each part.
        let mut change: SmallVec<[u8; 128]> = SmallVec::from_slice(&attrs.0.to_le_bytes());
        let texts = added.iter().flat_map(|&(name, arguments)| {
            [(name, 0xfe), (arguments.unwrap_or_default(), 0xfc + u8::from(arguments.is_some()))]
        });
        for (text, end) in removed.iter().map(|&name| (name, 0xff)).chain(texts) {
            change.extend_from_slice(text.as_bytes());
            change.push(end);
        }
        if let Some(&known) = self.changed_attrs.get(&change[..]) {
            return known;
        }
        let mut members = self.attrs(attrs).members.to_vec();
        members.retain(|member| !self.is_keyword_in(member, removed));
        for (name, arguments) in added {
            let name = self.context.intern_symbol(name.as_bytes());
            let arguments = arguments.map(|text| self.context.intern_symbol(text.as_bytes()));
            let new = Attribute::Keyword { name, arguments };
            let index =
                members.iter().position(|member| self.sort_key(member) > self.sort_key(&new));
            members.insert(index.unwrap_or(members.len()), new);
        }
        let changed: Attrs = self.context.intern_attrs(&members);
        self.changed_attrs.insert(change[..].into(), changed);
        changed
    }

    /// The part of the attributes of a result or argument that says how it is passed.
    pub(super) fn abi_part(&mut self, attrs: Attrs) -> Attrs {
        let set = self.attrs(attrs);
        let in_memory = set.has(AttrFlags::PASSED_BY_COPY | AttrFlags::BY_REF);
        let mut members = set.members.to_vec();
        members.retain(|member| {
            matches!(member, Attribute::String { .. })
                || self.is_keyword_in(member, &ABI_KEYWORDS)
                || (in_memory && self.is_keyword_in(member, &["align"]))
        });
        self.context.intern_attrs(&members)
    }

    fn is_keyword_in(&self, member: &Attribute, keywords: &[&str]) -> bool {
        matches!(member, Attribute::Keyword { name, .. }
            if keywords.iter().any(|keyword| keyword.as_bytes() == self.text(*name)))
    }

    /// Roughly LLVM's order, so that the order of edits does not multiply the attribute groups.
    fn sort_key(&self, member: &Attribute) -> (u8, &[u8]) {
        match *member {
            Attribute::Keyword { name, arguments } => {
                let name = self.text(name);
                (u8::from(arguments.is_some() || name == b"uwtable"), name)
            }
            _ => (2, b""),
        }
    }
}
