//! Attributes in words, for remarks and for `attributor facts`.

use attributor_ir::{AttrPosition, IrAttribute, MemoryEffects};

/// `attribute` as LLVM spells it, except that a range has no type.
pub(super) fn spell(attribute: &IrAttribute) -> String {
    match attribute {
        IrAttribute::Flags(flags) => flags.keywords().collect::<Vec<&str>>().join(" "),
        IrAttribute::Align(bytes) => format!("align {bytes}"),
        IrAttribute::Dereferenceable(bytes) => format!("dereferenceable({bytes})"),
        IrAttribute::DereferenceableOrNull(bytes) => format!("dereferenceable_or_null({bytes})"),
        IrAttribute::Range(lower, upper) => format!("range({lower}, {upper})"),
        IrAttribute::NoFpClass(classes) => format!("nofpclass({})", classes.spell()),
        IrAttribute::Memory(effects) => spell_memory(*effects),
        IrAttribute::String(key, value) if value.is_empty() => format!("{key:?}"),
        IrAttribute::String(key, value) => format!("{key:?}={value:?}"),
        other => format!("{other:?}"),
    }
}

/// `attributes`, and where on a function they are.
pub(super) fn spell_at(attributes: String, position: AttrPosition) -> String {
    match position {
        AttrPosition::Function => attributes,
        AttrPosition::Result => format!("{attributes} on the result"),
        AttrPosition::Parameter(index) => format!("{attributes} on argument {index}"),
    }
}

fn spell_memory(effects: MemoryEffects) -> String {
    let access = |location: MemoryEffects| match (
        effects.intersects(location & MemoryEffects::READ),
        effects.intersects(location & MemoryEffects::WRITE),
    ) {
        (true, true) => "readwrite",
        (true, false) => "read",
        (false, true) => "write",
        (false, false) => "none",
    };
    let usual = access(MemoryEffects::OTHER);
    let mut text = format!("memory({usual}");
    for (name, location) in
        [("argmem", MemoryEffects::ARGUMENT), ("inaccessiblemem", MemoryEffects::INACCESSIBLE)]
    {
        if access(location) != usual {
            text += &format!(", {name}: {}", access(location));
        }
    }
    text + ")"
}
