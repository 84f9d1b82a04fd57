//! The tables of interned names, types, constants and attribute sets.

use std::hash::{BuildHasher, Hash};

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use crate::read::lexer::is_plain_name;
use crate::{AttrSet, Attribute, Attrs, Const, ConstKind, Constant, Span, Symbol, Type, TypeData};

/// Gives equal values the same index, in order of first appearance.
#[derive(Clone, Debug)]
pub(crate) struct Interner<T> {
    pub(crate) values: Vec<T>,
    indices: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: Vec::new(), indices: HashTable::new(), hasher: Default::default() }
    }
}

impl<T: Hash + Eq> Interner<T> {
    pub(crate) fn intern(&mut self, value: T) -> u32 {
        let Self { values, indices, hasher } = self;
        let hash = hasher.hash_one(&value);
        if let Some(&index) = indices.find(hash, |&index| values[index as usize] == value) {
            return index;
        }
        let index = values.len() as u32;
        values.push(value);
        indices.insert_unique(hash, index, |&index| hasher.hash_one(&values[index as usize]));
        index
    }
}

/// Interned byte strings, stored end to end.
#[derive(Clone, Debug, Default)]
struct Symbols {
    bytes: Vec<u8>,
    spans: Vec<Span>,
    /// Whether each is printed without quotes as a name.
    is_plain: Vec<bool>,
    indices: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

/// Everything interned for one module. A [`Module`](crate::Module) dereferences to its context.
#[derive(Clone, Debug)]
pub struct Context {
    symbols: Symbols,
    pub(crate) types: Interner<TypeData>,
    pub(crate) constants: Interner<Constant>,
    /// The definition of each named type that has one. A definition is never itself a name.
    pub(crate) named_types: HashMap<Type, Type>,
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
            named_types: HashMap::new(),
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
        let hash = self.symbols.hasher.hash_one(text);
        let found = self.symbols.indices.find(hash, |&index| self.text(Symbol(index)) == text);
        found.map(|&index| Symbol(index))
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
        let Symbols { bytes, spans, is_plain, indices, hasher } = &mut self.symbols;
        let hash = hasher.hash_one(text);
        if let Some(&index) = indices.find(hash, |&i| &bytes[spans[i as usize].range()] == text) {
            return Symbol(index);
        }
        let index = spans.len() as u32;
        spans.push(Span { start: bytes.len() as u32, end: (bytes.len() + text.len()) as u32 });
        bytes.extend_from_slice(text);
        is_plain.push(is_plain_name(text));
        indices.insert_unique(hash, index, |&i| hasher.hash_one(&bytes[spans[i as usize].range()]));
        Symbol(index)
    }

    pub(crate) fn intern_type(&mut self, ty: TypeData) -> Type {
        Type(self.types.intern(ty))
    }

    pub(crate) fn intern_constant(&mut self, ty: Type, kind: ConstKind) -> Const {
        Const(self.constants.intern(Constant { ty, kind }))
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
