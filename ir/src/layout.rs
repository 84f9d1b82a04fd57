//! The sizes of types and the offsets of fields.
//!
//! The text does not always settle them. Without a `target datalayout`, the tool that reads the
//! output supplies its own, and LLVM adds an alignment for `i128` to old layouts that lack one. So
//! every type is measured under the tightest and the loosest rules that may apply. Sizes and
//! offsets only grow with alignments and pointer sizes, so where those two agree, all targets do.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::{Context, Module, Type, TypeData};

/// The data layout of a module.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    tightest: Target,
    loosest: Target,
    /// By type, for those that the reader saw: its shape, if all targets agree on every part of it.
    settled: Vec<Option<Shape>>,
    program_space: u32,
    alloca_space: u32,
    global_space: u32,
    is_big_endian: Option<bool>,
}

/// One set of rules, and the types measured by them.
#[derive(Clone, Debug)]
struct Target {
    /// Alignments in bytes, by size in bits.
    integers: BTreeMap<u64, u64>,
    floats: BTreeMap<u64, u64>,
    vectors: BTreeMap<u64, u64>,
    aggregate_align: u64,
    /// No type is aligned to more bytes than this.
    max_align: u64,
    pointers: BTreeMap<u32, Pointer>,
    /// By type, for those that the reader saw.
    shapes: Vec<Option<Shape>>,
}

#[derive(Clone, Copy, Debug)]
struct Pointer {
    bits: u64,
    align: u64,
    index_bits: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Shape {
    store_size: u64,
    align: u64,
    field_offsets: Box<[u64]>,
}

impl Shape {
    #[inline]
    fn alloc_size(&self) -> Option<u64> {
        // A division would be most of the time that an offset takes.
        if self.align.is_power_of_two() && self.store_size & (self.align - 1) == 0 {
            return Some(self.store_size);
        }
        self.store_size.checked_next_multiple_of(self.align)
    }
}

impl Default for Layout {
    /// The bounds for an unknown target: 8-bit microcontrollers align nothing.
    fn default() -> Self {
        let tightest = Target {
            max_align: 1,
            pointers: [(0, Pointer { bits: 16, align: 1, index_bits: 16 })].into(),
            ..Target::default()
        };
        let mut loosest = Target::default();
        loosest.integers.extend([(64, 8), (128, 16)]);
        Self {
            tightest,
            loosest,
            settled: Vec::new(),
            program_space: 0,
            alloca_space: 0,
            global_space: 0,
            is_big_endian: None,
        }
    }
}

impl Default for Target {
    /// What the LangRef gives for all that a layout leaves out.
    fn default() -> Self {
        Self {
            integers: [(8, 1), (16, 2), (32, 4), (64, 4)].into(),
            floats: BTreeMap::new(),
            vectors: BTreeMap::new(),
            aggregate_align: 1,
            max_align: u64::MAX,
            pointers: [(0, Pointer { bits: 64, align: 8, index_bits: 64 })].into(),
            shapes: Vec::new(),
        }
    }
}

impl Layout {
    /// Reads the string of a `target datalayout`. One that is empty or malformed says nothing.
    pub(crate) fn parse(text: &str) -> Self {
        let mut layout = Self { tightest: Target::default(), ..Self::default() };
        if text.split('-').try_for_each(|entry| layout.add_entry(entry)).is_none() {
            return Self::default();
        }
        layout.loosest = layout.tightest.clone();
        layout.loosest.integers.entry(128).or_insert(16);
        layout
    }

    fn add_entry(&mut self, entry: &str) -> Option<()> {
        let (letter, rest) = entry.split_at_checked(1)?;
        // Letters after a `p` say how pointers behave, and a name may follow the address space.
        let mut fields = rest.trim_start_matches(char::is_alphabetic).split(':');
        let mut number = || match fields.next()?.split('(').next()? {
            "" => Some(0),
            digits => digits.parse::<u32>().ok(),
        };
        let bytes = |bits: u32| u64::from(bits / 8).max(1);
        let target = &mut self.tightest;
        match letter {
            "e" | "E" => self.is_big_endian = Some(letter == "E"),
            "P" => self.program_space = number()?,
            "A" => self.alloca_space = number()?,
            "G" => self.global_space = number()?,
            "a" => target.aggregate_align = bytes(number().and(number())?),
            "i" => drop(target.integers.insert(number()?.into(), bytes(number()?))),
            "f" => drop(target.floats.insert(number()?.into(), bytes(number()?))),
            // `ve` aligns vectors like their elements, which these rules cannot express.
            "v" if rest == "e" => return None,
            "v" => drop(target.vectors.insert(number()?.into(), bytes(number()?))),
            "p" => {
                let (space, bits, align) = (number()?, number()?, bytes(number()?));
                let index_bits = number().and(number()).unwrap_or(bits);
                if bits == 0 || index_bits == 0 {
                    return None;
                }
                target.pointers.insert(space, Pointer { bits: bits.into(), align, index_bits });
            }
            _ => {}
        }
        Some(())
    }

    /// The address space of functions that name none.
    pub(crate) fn program_address_space(&self) -> u32 {
        self.program_space
    }

    /// The address space of the stack.
    pub(crate) fn alloca_address_space(&self) -> u32 {
        self.alloca_space
    }

    /// The address space of new variables.
    pub(crate) fn global_address_space(&self) -> u32 {
        self.global_space
    }

    /// What `addrspace("A")` and its kin stand for.
    pub(crate) fn named_address_space(&self, name: &[u8]) -> Option<u32> {
        match name {
            b"A" => Some(self.alloca_space),
            b"G" => Some(self.global_space),
            b"P" => Some(self.program_space),
            _ => None,
        }
    }

    /// Measures every type of `context`, so that queries need not recurse.
    pub(crate) fn measure(&mut self, context: &Context) {
        let order = members_first(context);
        for target in [&mut self.tightest, &mut self.loosest] {
            // A type that contains itself meets its own `None`.
            target.shapes = vec![None; order.len()];
            for &ty in &order {
                target.shapes[ty.index()] = target.compute(context, ty);
            }
        }
        let pairs = self.tightest.shapes.iter().zip(&self.loosest.shapes);
        self.settled = pairs.map(|(one, other)| one.clone().filter(|_| one == other)).collect();
    }

    #[inline]
    fn settled(&self, ty: Type) -> Option<&Shape> {
        self.settled.get(ty.index())?.as_ref()
    }

    #[inline(never)]
    fn agreed(&self, answer: impl Fn(&Target) -> Option<u64>) -> Option<u64> {
        answer(&self.tightest).filter(|&tightest| answer(&self.loosest) == Some(tightest))
    }
}

/// Every type, each after those that it contains.
fn members_first(context: &Context) -> Vec<Type> {
    let count = context.types.values.len();
    let (mut order, mut seen) = (Vec::with_capacity(count), vec![false; count]);
    let mut stack: Vec<_> = (0..count as u32).map(|index| (Type(index), false)).collect();
    while let Some((ty, members_done)) = stack.pop() {
        if members_done {
            order.push(ty);
        } else if !std::mem::replace(&mut seen[ty.index()], true) {
            stack.push((ty, true));
            match context.structure(ty) {
                TypeData::Struct { fields, .. } => {
                    stack.extend(fields.iter().map(|&field| (field, false)))
                }
                TypeData::Array { element, .. } => stack.push((*element, false)),
                _ => {}
            }
        }
    }
    order
}

impl Target {
    fn shape(&self, context: &Context, ty: Type) -> Option<Cow<'_, Shape>> {
        match self.shapes.get(ty.index()) {
            Some(measured) => measured.as_ref().map(Cow::Borrowed),
            None => self.compute(context, ty).map(Cow::Owned),
        }
    }

    fn pointer(&self, address_space: u32) -> Pointer {
        *self.pointers.get(&address_space).unwrap_or_else(|| &self.pointers[&0])
    }

    fn scalar_bits(&self, ty: &TypeData) -> Option<u64> {
        match *ty {
            TypeData::Integer(width) => Some(width.into()),
            TypeData::Float(kind) => Some(kind.bits().into()),
            TypeData::Pointer { address_space, .. } => Some(self.pointer(address_space).bits),
            _ => None,
        }
    }

    fn compute(&self, context: &Context, ty: Type) -> Option<Shape> {
        let listed_or_natural = |table: &BTreeMap<u64, u64>, bits: u64| {
            table.get(&bits).copied().or(bits.div_ceil(8).checked_next_power_of_two())
        };
        let data = context.structure(ty);
        let (bits, align) = match *data {
            TypeData::Integer(width) => {
                let wider = self.integers.range(u64::from(width)..).next();
                (width.into(), *wider.or(self.integers.last_key_value())?.1)
            }
            TypeData::Float(kind) => {
                (kind.bits().into(), listed_or_natural(&self.floats, kind.bits().into())?)
            }
            TypeData::Pointer { address_space, .. } => {
                let pointer = self.pointer(address_space);
                (pointer.bits, pointer.align)
            }
            TypeData::Vector { length, scalable: false, element } => {
                let bits = self.scalar_bits(context.ty(element))?.checked_mul(length.into())?;
                (bits, listed_or_natural(&self.vectors, bits)?)
            }
            TypeData::Array { length, element } => {
                let element = self.shape(context, element)?;
                (element.alloc_size()?.checked_mul(length)?.checked_mul(8)?, element.align)
            }
            TypeData::Struct { ref fields, packed } => {
                return self.compute_struct(context, fields, packed);
            }
            _ => return None,
        };
        let align = align.min(self.max_align);
        Some(Shape { store_size: bits.div_ceil(8), align, field_offsets: Box::default() })
    }

    fn compute_struct(&self, context: &Context, fields: &[Type], packed: bool) -> Option<Shape> {
        let (mut size, mut align, mut offsets) = (0u64, 1, Vec::with_capacity(fields.len()));
        for &field in fields {
            let field = self.shape(context, field)?;
            let field_align = if packed { 1 } else { field.align };
            let offset = size.checked_next_multiple_of(field_align)?;
            offsets.push(offset);
            size = offset.checked_add(field.alloc_size()?)?;
            align = align.max(field_align);
        }
        Some(Shape {
            store_size: size.checked_next_multiple_of(align)?,
            align: if packed { 1 } else { align.max(self.aggregate_align) },
            field_offsets: offsets.into(),
        })
    }
}

impl Module {
    /// The number of bytes that a store of `ty` may write.
    ///
    /// `None` for a type that is unsized, scalable or too large, and where the module leaves the
    /// answer to the target, as it does for pointers if it has no `target datalayout`.
    #[inline]
    pub fn store_size(&self, ty: Type) -> Option<u64> {
        match self.layout.settled(ty) {
            Some(shape) => Some(shape.store_size),
            None => self.layout.agreed(|target| Some(target.shape(self, ty)?.store_size)),
        }
    }

    /// The distance in bytes between two values of `ty` in an array; `None` as for
    /// [`Module::store_size`].
    #[inline]
    pub fn alloc_size(&self, ty: Type) -> Option<u64> {
        match self.layout.settled(ty) {
            Some(shape) => shape.alloc_size(),
            None => self.layout.agreed(|target| target.shape(self, ty)?.alloc_size()),
        }
    }

    /// The alignment in bytes that the ABI gives `ty`; `None` as for [`Module::store_size`].
    pub fn abi_alignment(&self, ty: Type) -> Option<u64> {
        self.layout.agreed(|target| Some(target.shape(self, ty)?.align))
    }

    /// The offset in bytes of a struct's field, or of an array's or a vector's element; `None` as
    /// for [`Module::store_size`]. An element may lie past the end.
    #[inline]
    pub fn field_offset(&self, ty: Type, index: u64) -> Option<u64> {
        if let Some(shape) = self.layout.settled(ty)
            && let Some(&offset) = shape.field_offsets.get(usize::try_from(index).ok()?)
        {
            return Some(offset);
        }
        self.layout.agreed(|target| match *self.structure(ty) {
            TypeData::Struct { .. } => {
                target.shape(self, ty)?.field_offsets.get(usize::try_from(index).ok()?).copied()
            }
            TypeData::Array { element, .. } => {
                target.shape(self, element)?.alloc_size()?.checked_mul(index)
            }
            TypeData::Vector { element, scalable: false, .. } => {
                // Lanes have no padding, so they are addressable only if they need none.
                let stride = target.shape(self, element)?.alloc_size()?;
                if target.scalar_bits(self.ty(element))? != stride * 8 {
                    return None;
                }
                stride.checked_mul(index)
            }
            _ => None,
        })
    }

    /// The lowest bit of the integer `part` within the integer `whole`, if in memory it starts
    /// `offset` bytes later.
    ///
    /// `None` if it does not lie inside, if either has a partial byte, or if the module does not give
    /// the byte order.
    pub fn bit_position(&self, whole: Type, part: Type, offset: u64) -> Option<u32> {
        let bits = |ty: Type| self.integer_width(ty).filter(|width| width % 8 == 0);
        let before = u32::try_from(offset).ok()?.checked_mul(8)?;
        let after = bits(whole)?.checked_sub(bits(part)?)?.checked_sub(before)?;
        Some(if self.layout.is_big_endian? { after } else { before })
    }

    /// The width in bits of address arithmetic in `address_space`; 64 if the module does not say.
    pub fn index_width(&self, address_space: u32) -> u32 {
        self.layout.loosest.pointer(address_space).index_bits
    }
}
