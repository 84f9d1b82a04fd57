//! The tables of interned names, types, constants and attribute sets.

use std::hash::{BuildHasher, Hash};

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::lex::is_plain_name;
use crate::{AttrSet, Attribute, Attrs, Const, ConstKind, Constant, Span, Symbol, Type, TypeData};

/// Finds the index of a value that is stored elsewhere.
#[derive(Clone, Debug, Default)]
struct Indices {
    /// Each with a part of its hash. Growing the table would otherwise visit the values in random order.
    table: HashTable<(u32, u32)>,
    hasher: DefaultHashBuilder,
}

impl Indices {
    fn spread(hash: u32) -> u64 {
        u64::from(hash) << 32 | u64::from(hash)
    }

    /// The index that `is_at` accepts, or else the hash of `value`.
    #[inline]
    fn find(&self, value: impl Hash, is_at: impl Fn(usize) -> bool) -> Result<u32, u32> {
        let hash = self.hasher.hash_one(value) as u32;
        let found = self
            .table
            .find(Self::spread(hash), |&(index, held)| held == hash && is_at(index as usize));
        found.map(|&(index, _)| index).ok_or(hash)
    }

    /// Gives the next index to a value that was not found.
    fn add(&mut self, hash: u32) -> u32 {
        let index = self.table.len() as u32;
        self.table
            .insert_unique(Self::spread(hash), (index, hash), |&(_, hash)| Self::spread(hash));
        index
    }
}

/// Gives equal values the same index, in order of first appearance.
#[derive(Clone, Debug)]
pub(crate) struct Interner<T> {
    pub(crate) values: Vec<T>,
    indices: Indices,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: Vec::new(), indices: Indices::default() }
    }
}

impl<T: Hash + Eq> Interner<T> {
    pub(crate) fn find(&self, value: &T) -> Option<u32> {
        self.indices.find(value, |index| self.values[index] == *value).ok()
    }

    pub(crate) fn intern(&mut self, value: T) -> u32 {
        self.indices.find(&value, |index| self.values[index] == value).unwrap_or_else(|hash| {
            self.values.push(value);
            self.indices.add(hash)
        })
    }
}

/// Interned byte strings, stored end to end.
#[derive(Clone, Debug, Default)]
struct Symbols {
    bytes: Vec<u8>,
    spans: Vec<Span>,
    /// Whether each is printed without quotes as a name.
    is_plain: Vec<bool>,
    indices: Indices,
}

impl Symbols {
    #[inline]
    fn find(&self, text: &[u8]) -> Result<u32, u32> {
        self.indices.find(text, |index| &self.bytes[self.spans[index].range()] == text)
    }
}

/// Everything interned for one module. A [`Module`](crate::Module) dereferences to its context.
#[derive(Clone, Debug)]
pub struct Context {
    symbols: Symbols,
    pub(crate) types: Interner<TypeData>,
    pub(crate) constants: Interner<Constant>,
    /// By constant: whether it refers to no global and no other constant.
    are_leaves: Vec<bool>,
    /// By type: the definition of a named type that has one, and otherwise the type itself. A
    /// definition is never itself a name.
    pub(crate) definitions: Vec<Type>,
    /// Attribute lists as written, and at the same index what each means.
    pub(crate) attribute_lists: Interner<Box<[Attribute]>>,
    pub(crate) attribute_sets: Vec<AttrSet>,
}

impl Default for Context {
    fn default() -> Self {
        let mut context = Self {
            symbols: Symbols::default(),
            types: Interner::default(),
            constants: Interner::default(),
            are_leaves: Vec::new(),
            definitions: Vec::new(),
            attribute_lists: Interner::default(),
            attribute_sets: Vec::new(),
        };
        for ty in Type::PREDEFINED {
            context.intern_type(ty);
        }
        context.intern_attrs(&[]);
        context
    }
}

impl Context {
    /// The bytes of a symbol.
    #[inline]
    pub fn text(&self, symbol: Symbol) -> &[u8] {
        &self.symbols.bytes[self.symbols.spans[symbol.index()].range()]
    }

    /// What a type is. Names are not looked through; see [`Context::structure`].
    #[inline]
    pub fn ty(&self, ty: Type) -> &TypeData {
        &self.types.values[ty.index()]
    }

    /// What a constant is.
    #[inline]
    pub fn constant(&self, constant: Const) -> &Constant {
        &self.constants.values[constant.index()]
    }

    /// Every constant, each after its parts.
    pub fn constants(&self) -> impl Iterator<Item = Const> + use<> {
        (0..self.constants.values.len() as u32).map(Const)
    }

    /// What a set of attributes says, with its groups looked up.
    #[inline]
    pub fn attrs(&self, attrs: Attrs) -> &AttrSet {
        &self.attribute_sets[attrs.index()]
    }

    /// The symbol for `text`, if the module has it.
    pub fn find_symbol(&self, text: &[u8]) -> Option<Symbol> {
        self.symbols.find(text).ok().map(Symbol)
    }

    /// Whether `symbol` is printed without quotes as a name.
    #[inline]
    pub(crate) fn is_plain_name(&self, symbol: Symbol) -> bool {
        self.symbols.is_plain[symbol.index()]
    }

    /// The bytes of every symbol, in the order of their ids.
    pub(crate) fn symbol_texts(&self) -> impl Iterator<Item = &[u8]> {
        self.symbols.spans.iter().map(|span| &self.symbols.bytes[span.range()])
    }

    pub(crate) fn intern_symbol(&mut self, text: &[u8]) -> Symbol {
        Symbol(self.symbols.find(text).unwrap_or_else(|hash| {
            let Symbols { bytes, spans, is_plain, indices } = &mut self.symbols;
            spans.push(Span { start: bytes.len() as u32, end: (bytes.len() + text.len()) as u32 });
            bytes.extend_from_slice(text);
            is_plain.push(is_plain_name(text));
            indices.add(hash)
        }))
    }

    pub(crate) fn intern_type(&mut self, ty: TypeData) -> Type {
        let ty = Type(self.types.intern(ty));
        if ty.index() == self.definitions.len() {
            self.definitions.push(ty);
        }
        ty
    }

    pub(crate) fn intern_constant(&mut self, ty: Type, kind: ConstKind) -> Const {
        let is_leaf: bool = kind.named_global().is_none() && kind.parts().is_empty();
        let constant = Const(self.constants.intern(Constant { ty, kind }));
        if constant.index() == self.are_leaves.len() {
            self.are_leaves.push(is_leaf);
        }
        constant
    }

    /// Whether `constant` refers to no global and no other constant.
    #[inline]
    pub(crate) fn is_leaf(&self, constant: Const) -> bool {
        self.are_leaves[constant.index()]
    }

    /// Interns a list of attributes. Its groups count as empty until the reader resolves them.
    pub(crate) fn intern_attrs(&mut self, list: &[Attribute]) -> Attrs {
        let index = self.attribute_lists.intern(list.into());
        if index as usize == self.attribute_sets.len() {
            let members = list.iter().copied().filter(|item| !matches!(item, Attribute::Group(_)));
            self.attribute_sets.push(AttrSet::new(self, members.collect()));
        }
        Attrs(index)
    }
}
