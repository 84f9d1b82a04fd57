//! The lattice of what one pointer may be based on.

use attributor_ir::{Global, Inst, Module, Type, TypeData, Value};

use crate::semantics::parameter_bit;

/// A piece of memory with a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Object {
    /// What an argument points into.
    Argument(u32),
    /// An alloca that runs once, in the entry block.
    Alloca(Inst),
    /// What a call gives that may allocate, each time that it runs. Only an object of the library's
    /// allocators is sure to be new, and the others count as lost.
    Heap(Inst),
    Global(Global),
}

bitflags::bitflags! {
    /// The kinds of memory, besides arguments, that a pointer may point into.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Sources: u8 {
        /// This frame.
        const STACK = 1;
        /// A constant global.
        const CONSTANT = 2;
        /// A global that may be written.
        const GLOBAL = 4;
        const NULL = 8;
        /// Anything, including whatever has escaped.
        const UNKNOWN = 16;
    }
}

/// What a pointer may be based on. The default is a pointer that is never reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The only object that it can point into.
    pub(crate) object: Option<Object>,
    /// Its exact byte offset in that object.
    pub(crate) offset: Option<i32>,
    /// The arguments that it may be based on, as [`parameter_bit`] numbers them.
    pub(crate) arguments: u32,
    pub(crate) sources: Sources,
}

impl Origin {
    /// Narrow address spaces wrap, so exact offsets stay below this in all of them.
    pub(super) const OFFSET_LIMIT: u32 = 1 << 15;
    pub(super) const UNKNOWN: Self = Self::from_sources(Sources::UNKNOWN);

    pub(super) const fn from_sources(sources: Sources) -> Self {
        Self { object: None, offset: None, arguments: 0, sources }
    }

    pub(super) fn start_of(object: Object, sources: Sources) -> Self {
        let arguments = if let Object::Argument(index) = object { parameter_bit(index) } else { 0 };
        Self { object: Some(object), offset: Some(0), arguments, sources }
    }

    /// The object and offset, if both are certain.
    pub(crate) fn exact(&self) -> Option<(Object, i32)> {
        self.object.zip(self.offset)
    }

    /// Whether it can only point into the function's own frame.
    #[inline]
    pub(crate) fn is_in_frame(&self) -> bool {
        self.sources == Sources::STACK && self.arguments == 0
    }

    /// Whether it can only be null.
    pub(crate) fn is_null(&self) -> bool {
        self.sources == Sources::NULL && self.arguments == 0
    }

    /// Whether it is null or never reached.
    fn points_nowhere(&self) -> bool {
        self.arguments == 0 && (self.sources - Sources::NULL).is_empty()
    }

    pub(super) fn join(self, other: Self) -> Self {
        // A pointer that may be null keeps its object, and loses its offset.
        let beside = |pointer: Self, nowhere: Self| {
            (pointer.object, if nowhere.sources.is_empty() { pointer.offset } else { None })
        };
        let (object, offset) = if self.points_nowhere() {
            beside(other, self)
        } else if other.points_nowhere() {
            beside(self, other)
        } else if self.object != other.object {
            (None, None)
        } else if self.offset != other.offset {
            (self.object, None)
        } else {
            (self.object, self.offset)
        };
        let arguments: u32 = self.arguments | other.arguments;
        Self { object, offset, arguments, sources: self.sources | other.sources }
    }

    /// The origin after an addition of `bytes`, which is only called if the offset is known.
    #[inline]
    pub(super) fn moved(self, bytes: impl FnOnce() -> Option<i64>) -> Self {
        let moved = |offset: i32| i32::try_from(bytes()?.checked_add(offset.into())?).ok();
        let offset: Option<i32> = self.offset.and_then(moved);
        Self { offset: offset.filter(|offset| offset.unsigned_abs() < Self::OFFSET_LIMIT), ..self }
    }
}

/// The bytes that a `getelementptr` with these `indices` adds, if they are all constants.
#[inline]
pub(crate) fn constant_gep_offset(module: &Module, source: Type, indices: &[Value]) -> Option<i64> {
    let index = |position: usize| match indices[position] {
        Value::Const(constant) => module.signed_integer(constant),
        _ => None,
    };
    // Nearly all select a field of a struct.
    if let &[Value::Const(first), Value::Const(field)] = indices
        && module.integer(first) == Some(0)
        && let TypeData::Struct { .. } = module.structure(source)
        && let Some(field @ 1..0x8000_0000) = module.integer(field)
    {
        return module.field_offset(source, field as u64)?.try_into().ok();
    }
    gep_offset(module, source, indices.len(), index)
}

/// The bytes that a `getelementptr` adds. `index` gives the value of each of the `count` indices.
#[inline]
pub(crate) fn gep_offset(
    module: &Module,
    source: Type,
    count: usize,
    index: impl Fn(usize) -> Option<i128>,
) -> Option<i64> {
    let stride = |element: Type, index: i64| match index {
        0 => Some(0),
        _ => i64::try_from(module.alloc_size(element)?).ok()?.checked_mul(index),
    };
    let mut ty: Type = source;
    let mut total: i64 = 0;
    for position in 0..count {
        let index = i64::try_from(index(position)?).ok()?;
        // The first index steps over whole values, and the others into one.
        if position == 0 {
            total = stride(ty, index)?;
            continue;
        }
        let (inner, step): (Type, i64) = match module.structure(ty) {
            TypeData::Struct { fields, .. } => {
                let field: Type = *fields.get(usize::try_from(index).ok()?)?;
                let offset: u64 =
                    if index == 0 { 0 } else { module.field_offset(ty, index as u64)? };
                (field, i64::try_from(offset).ok()?)
            }
            TypeData::Array { element, .. } => (*element, stride(*element, index)?),
            _ => return None,
        };
        ty = inner;
        total = total.checked_add(step)?;
    }
    Some(total)
}
