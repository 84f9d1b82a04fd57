//! Attributes of functions, calls, parameters and results.

use std::sync::LazyLock;

use hashbrown::HashSet;

use crate::{Attrs, Context, FpClasses, Lowering, MemoryEffects, Symbol};

/// One attribute as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Attribute {
    /// `name` or `name(arguments)`. `align 8` and `align=8` both have the arguments `8`.
    Keyword { name: Symbol, arguments: Option<Symbol> },
    /// `"key"` or `"key"="value"`, with escapes decoded.
    String { key: Symbol, value: Option<Symbol> },
    /// `#0`
    Group(u32),
}

macro_rules! attribute_flags {
    ($($flag:ident = $keyword:literal),* $(,)?) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { UNFAMILIAR, $($flag),* }

        bitflags::bitflags! {
            /// The attributes that analyses ask about, whatever their arguments.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct AttrFlags: u64 {
                /// A keyword that LLVM 22 does not have. It may mean anything.
                const UNFAMILIAR = 1 << Bit::UNFAMILIAR as u32;
                $(#[doc = concat!("`", $keyword, "`")] const $flag = 1 << Bit::$flag as u32;)*
            }
        }

        impl AttrFlags {
            /// Each flag with its keyword.
            pub(crate) const KEYWORDS: &[(Self, &str)] = &[$((Self::$flag, $keyword)),*];
        }
    };
}

attribute_flags! {
    ALIGN = "align", ALWAYS_INLINE = "alwaysinline", BUILTIN = "builtin", BY_REF = "byref",
    BY_VAL = "byval", CONVERGENT = "convergent", DEREFERENCEABLE = "dereferenceable",
    DEREFERENCEABLE_OR_NULL = "dereferenceable_or_null", IMM_ARG = "immarg",
    IN_ALLOCA = "inalloca", MUST_PROGRESS = "mustprogress", NAKED = "naked", NEST = "nest",
    NO_ALIAS = "noalias", NO_BUILTIN = "nobuiltin", NO_CALLBACK = "nocallback",
    NO_CAPTURE = "nocapture", NO_DUPLICATE = "noduplicate", NO_FP_CLASS = "nofpclass",
    NO_FREE = "nofree", NO_INLINE = "noinline", NO_MERGE = "nomerge", NON_NULL = "nonnull",
    NO_RECURSE = "norecurse", NO_RETURN = "noreturn", NO_SYNC = "nosync", NO_UNDEF = "noundef",
    NO_UNWIND = "nounwind", NULL_POINTER_IS_VALID = "null_pointer_is_valid", OPT_NONE = "optnone",
    PREALLOCATED = "preallocated", PRESPLIT_COROUTINE = "presplitcoroutine", RANGE = "range",
    READ_NONE = "readnone", READ_ONLY = "readonly", RETURNED = "returned",
    RETURNS_TWICE = "returns_twice", SPECULATABLE = "speculatable", STRICT_FP = "strictfp",
    STRUCT_RET = "sret", SWIFT_ASYNC = "swiftasync", SWIFT_ERROR = "swifterror",
    SWIFT_SELF = "swiftself", WILL_RETURN = "willreturn", WRITABLE = "writable",
    WRITE_ONLY = "writeonly", INITIALIZES = "initializes", DEAD_ON_UNWIND = "dead_on_unwind",
    DEAD_ON_RETURN = "dead_on_return",
}

impl AttrFlags {
    /// The keyword of each flag that is set.
    pub fn keywords(self) -> impl Iterator<Item = &'static str> {
        Self::KEYWORDS
            .iter()
            .filter(move |(flag, _)| self.contains(*flag))
            .map(|&(_, keyword)| keyword)
    }

    /// The callee gets a copy of the pointee, not the pointer that the caller passed.
    pub const PASSED_BY_COPY: Self = Self::BY_VAL.union(Self::IN_ALLOCA).union(Self::PREALLOCATED);
}

/// The other attribute keywords of LLVM 14 to 22.
pub(crate) const OTHER_KEYWORDS: &str = "alignstack allocalign allockind allocptr allocsize argmemonly captures \
    cold coro_elide_safe coro_only_destroy_when_complete disable_sanitizer_instrumentation \
    elementtype fn_ret_thunk_extern hot hybrid_patchable inaccessiblememonly \
    inaccessiblemem_or_argmemonly inlinehint inreg jumptable memory minsize nocf_check \
    nocreateundeforpoison nodivergencesource noext noimplicitfloat nonlazybind noprofile noredzone \
    nosanitize_bounds nosanitize_coverage optdebug optforfuzzing optsize safestack sanitize_address \
    sanitize_alloc_token sanitize_hwaddress sanitize_memory sanitize_memtag \
    sanitize_numerical_stability sanitize_realtime sanitize_realtime_blocking sanitize_thread \
    sanitize_type shadowcallstack signext skipprofile speculative_load_hardening ssp sspreq \
    sspstrong uwtable vscale_range zeroext";

impl Attrs {
    /// No attributes.
    pub const NONE: Self = Self(0);
}

/// What a list of attributes says, in terms that do not depend on the dialect.
#[derive(Clone, Debug)]
pub struct AttrSet {
    /// The attributes, with each group replaced by its members.
    pub(crate) members: Box<[Attribute]>,
    flags: AttrFlags,
    pub(crate) lowering: Lowering,
    memory: MemoryEffects,
    granted_memory: MemoryEffects,
    range: Option<(u128, u128)>,
    dereferenceable: u64,
    dereferenceable_or_null: u64,
    align: Option<u64>,
    excluded_classes: FpClasses,
}

impl AttrSet {
    pub(crate) fn new(context: &Context, members: Box<[Attribute]>) -> Self {
        let mut set = Self {
            members: Box::default(),
            flags: AttrFlags::empty(),
            lowering: Lowering::empty(),
            memory: MemoryEffects::all(),
            granted_memory: MemoryEffects::all(),
            range: None,
            dereferenceable: 0,
            dereferenceable_or_null: 0,
            align: None,
            excluded_classes: FpClasses::empty(),
        };
        let text = |symbol: Symbol| str::from_utf8(context.text(symbol)).unwrap_or_default();
        for member in &members {
            match *member {
                Attribute::Keyword { name, arguments } => {
                    set.add_keyword(text(name), arguments.map_or("", text));
                }
                Attribute::String { key, value } => {
                    set.lowering |= Lowering::of_string(text(key), value.map_or("", text));
                }
                Attribute::Group(_) => {}
            }
        }
        Self { members, ..set }
    }

    fn add_keyword(&mut self, name: &str, arguments: &str) {
        static OTHERS: LazyLock<HashSet<&str>> =
            LazyLock::new(|| OTHER_KEYWORDS.split(' ').collect());
        match AttrFlags::KEYWORDS.iter().find(|(_, keyword)| *keyword == name) {
            Some((flag, _)) => self.flags |= *flag,
            None if OTHERS.contains(name) => {}
            None => self.flags |= AttrFlags::UNFAMILIAR,
        }
        self.lowering |= Lowering::of_keyword(name);
        match name {
            "memory" => {
                self.memory &= MemoryEffects::upper_bound(arguments);
                self.granted_memory &= MemoryEffects::lower_bound(arguments);
            }
            "readnone" => self.memory = MemoryEffects::empty(),
            "readonly" => self.memory &= MemoryEffects::READ,
            "writeonly" => self.memory &= MemoryEffects::WRITE,
            "argmemonly" => self.memory &= MemoryEffects::ARGUMENT,
            "inaccessiblememonly" => self.memory &= MemoryEffects::INACCESSIBLE,
            "inaccessiblemem_or_argmemonly" => self.memory -= MemoryEffects::OTHER,
            "captures" if arguments.trim() == "none" => self.flags |= AttrFlags::NO_CAPTURE,
            "dereferenceable" => self.dereferenceable = arguments.trim().parse().unwrap_or(0),
            "dereferenceable_or_null" => {
                self.dereferenceable_or_null = arguments.trim().parse().unwrap_or(0)
            }
            "align" => self.align = arguments.trim().parse().ok(),
            "nofpclass" => self.excluded_classes |= FpClasses::parse(arguments),
            "range" => self.range = parse_range(arguments),
            _ => {}
        }
    }

    /// The attributes present. `captures(none)` counts as `nocapture`.
    #[inline]
    pub fn flags(&self) -> AttrFlags {
        self.flags
    }

    /// Whether any of `flags` is present.
    #[inline]
    pub fn has(&self, flags: AttrFlags) -> bool {
        self.flags.intersects(flags)
    }

    /// An upper bound on the accesses that `memory(...)` or the older keywords allow: what the code
    /// may do.
    #[inline]
    pub fn memory(&self) -> MemoryEffects {
        self.memory
    }

    /// A lower bound on the same: what an edit may make the code do.
    #[inline]
    pub fn granted_memory(&self) -> MemoryEffects {
        self.granted_memory & self.memory
    }

    /// The half-open, wrapping bounds of `range(...)`, zero-extended.
    pub fn range(&self) -> Option<(u128, u128)> {
        self.range
    }

    /// The byte count of `dereferenceable(...)`, or 0.
    pub fn dereferenceable(&self) -> u64 {
        self.dereferenceable
    }

    /// The byte count of `dereferenceable_or_null(...)`, or 0.
    pub fn dereferenceable_or_null(&self) -> u64 {
        self.dereferenceable_or_null
    }

    /// The bytes of `align`.
    pub fn align(&self) -> Option<u64> {
        self.align
    }

    /// The classes that `nofpclass(...)` rules out.
    pub fn excluded_classes(&self) -> FpClasses {
        self.excluded_classes
    }
}

/// Parses `i32 -1, 10`.
fn parse_range(text: &str) -> Option<(u128, u128)> {
    let mut words = text.split([' ', ',']).filter(|word| !word.is_empty());
    let width: u32 = words.next()?.strip_prefix('i')?.parse().ok()?;
    let mask = u128::MAX.checked_shr(128u32.checked_sub(width)?)?;
    let mut bound = || {
        let word = words.next()?;
        let value = word.parse::<u128>().or_else(|_| word.parse::<i128>().map(|v| v as u128));
        Some(value.ok()? & mask)
    };
    Some((bound()?, bound()?))
}

impl Context {
    /// The value of the string attribute `key`; empty if it is present without one.
    pub fn string_attribute(&self, attrs: Attrs, key: &str) -> Option<&[u8]> {
        self.attrs(attrs).members.iter().find_map(|member| match *member {
            Attribute::String { key: found, value } if self.text(found) == key.as_bytes() => {
                Some(value.map_or(&[][..], |value| self.text(value)))
            }
            _ => None,
        })
    }

    /// The text of the arguments of `keyword` in `attrs`.
    pub(crate) fn keyword_arguments(&self, attrs: Attrs, keyword: &str) -> Option<&[u8]> {
        self.attrs(attrs).members.iter().find_map(|member| match *member {
            Attribute::Keyword { name, arguments } if self.text(name) == keyword.as_bytes() => {
                Some(self.text(arguments?))
            }
            _ => None,
        })
    }

    /// Whether `attrs` has the keyword attribute `keyword`, for those that have no flag.
    pub fn has_keyword(&self, attrs: Attrs, keyword: &str) -> bool {
        self.attrs(attrs).members.iter().any(|member| {
            matches!(member, Attribute::Keyword { name, .. } if self.text(*name) == keyword.as_bytes())
        })
    }
}
