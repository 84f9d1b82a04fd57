//! What the attributes of one position claim, in a form that can be compared.

use std::collections::BTreeMap;

/// Attributes that are either there or not.
const PLAIN: [&str; 14] = [
    "nounwind",
    "noreturn",
    "nofree",
    "nosync",
    "willreturn",
    "norecurse",
    "nonnull",
    "noundef",
    "noalias",
    "returned",
    "readonly",
    "readnone",
    "writeonly",
    "captures(none)",
];

/// What each name in `nofpclass` excludes, a bit for each class.
const FLOAT_CLASSES: [(&str, u64); 16] = [
    ("snan", 0x001),
    ("qnan", 0x002),
    ("ninf", 0x004),
    ("nnorm", 0x008),
    ("nsub", 0x010),
    ("nzero", 0x020),
    ("pzero", 0x040),
    ("psub", 0x080),
    ("pnorm", 0x100),
    ("pinf", 0x200),
    ("nan", 0x003),
    ("inf", 0x204),
    ("norm", 0x108),
    ("sub", 0x090),
    ("zero", 0x060),
    ("all", 0x3ff),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Strength {
    Bytes(u64),
    /// A bit for each thing that is ruled out.
    Excludes(u64),
}

#[derive(Default)]
pub(super) struct Claims(BTreeMap<&'static str, Strength>);

impl Claims {
    /// Reads the attributes among the words of `text`, as `opt` prints them.
    pub(super) fn read(text: &str) -> Self {
        let unquoted: String = text.split('"').step_by(2).collect();
        let words: Vec<&str> = unquoted.split_whitespace().collect();
        let arguments = |name: &str| {
            let (_, rest) = unquoted.split_once(&format!("{name}("))?;
            Some(rest.split_once(')')?.0)
        };
        let mut claims = Self::default();
        for name in PLAIN {
            let is_implied: bool =
                matches!(name, "readonly" | "writeonly") && words.contains(&"readnone");
            if is_implied || words.contains(&name) {
                claims.0.insert(name, Strength::Excludes(1));
            }
        }
        let align: Option<&str> = words.windows(2).find(|it| it[0] == "align").map(|it| it[1]);
        for (name, number) in [("align", align), ("dereferenceable", arguments("dereferenceable"))]
        {
            let bytes: Option<u64> = number.and_then(|it| it.parse().ok());
            claims.0.extend(bytes.map(|it| (name, Strength::Bytes(it))));
        }
        claims.0.extend(arguments("nofpclass").map(|it| ("nofpclass", excluded_classes(it))));
        claims.0.extend(arguments("memory").map(|it| ("memory", excluded_accesses(it))));
        claims
    }

    pub(super) fn kinds(&self) -> impl Iterator<Item = &'static str> {
        self.0.keys().copied()
    }

    pub(super) fn has(&self, kind: &str) -> bool {
        self.0.contains_key(kind)
    }

    /// Whether these say of `kind` all that `other` says.
    pub(super) fn cover(&self, other: &Self, kind: &str) -> bool {
        match (self.0.get(kind), other.0.get(kind)) {
            (_, None | Some(Strength::Excludes(0))) => true,
            (Some(Strength::Bytes(own)), Some(Strength::Bytes(theirs))) => own >= theirs,
            (Some(Strength::Excludes(own)), Some(Strength::Excludes(theirs))) => theirs & !own == 0,
            _ => false,
        }
    }
}

fn excluded_classes(names: &str) -> Strength {
    let named = FLOAT_CLASSES.iter().filter(|(name, _)| names.split(' ').any(|it| it == *name));
    Strength::Excludes(named.fold(0, |all, (_, bits)| all | bits))
}

/// Two bits each for arguments, inaccessible memory and the rest.
fn excluded_accesses(list: &str) -> Strength {
    let access_to = |prefix: &str| {
        list.split(", ").find_map(|it| it.strip_prefix(prefix).filter(|it| !it.contains(':')))
    };
    let excluded = |prefix: &str| match access_to(prefix).or(access_to("")) {
        Some("readwrite") => 0b00,
        Some("read") => 0b10,
        Some("write") => 0b01,
        _ => 0b11,
    };
    Strength::Excludes(
        excluded("argmem: ") << 4 | excluded("inaccessiblemem: ") << 2 | excluded(""),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stronger_attribute_covers_a_weaker_one_and_not_the_reverse() {
        for (kind, strong, weak) in [
            ("align", "ptr align 16 %p", "ptr align 8 %p"),
            ("dereferenceable", "ptr dereferenceable(4)", "ptr dereferenceable_or_null(8)"),
            ("nofpclass", "float nofpclass(nan inf)", "float nofpclass(qnan pinf)"),
            ("memory", "{ memory(argmem: read) }", "{ memory(read, argmem: readwrite) }"),
            ("readonly", "ptr readnone %p", "ptr %readonly"),
            ("nofree", "{ nofree }", "{ \"a\"=\" nofree \" }"),
        ] {
            let (strong, weak) = (Claims::read(strong), Claims::read(weak));
            assert!(strong.cover(&weak, kind) && !weak.cover(&strong, kind), "{kind}");
        }
    }
}
