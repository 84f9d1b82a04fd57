//! Types.

use crate::{Context, Name, Symbol, Type};

/// The widest integer type that LLVM has.
pub(crate) const MAX_INTEGER_WIDTH: u32 = 1 << 23;

keyword_enum! {
    /// A floating-point format.
    FloatKind {
        Half = "half", BFloat = "bfloat", Float = "float", Double = "double",
        X86Fp80 = "x86_fp80", Fp128 = "fp128", PpcFp128 = "ppc_fp128",
    }
}

/// What a [`Type`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants and fields are the LangRef's")]
pub enum TypeData {
    Void,
    Label,
    Metadata,
    Token,
    Integer(u32),
    Float(FloatKind),
    /// `pointee` is `None` for `ptr`.
    Pointer {
        pointee: Option<Type>,
        address_space: u32,
    },
    Array {
        length: u64,
        element: Type,
    },
    Vector {
        length: u32,
        scalable: bool,
        element: Type,
    },
    Struct {
        fields: Box<[Type]>,
        packed: bool,
    },
    /// `%name`; see [`Context::structure`].
    Named(Name),
    Function {
        result: Type,
        parameters: Box<[Type]>,
        variadic: bool,
    },
    /// A type that analyses need not look into, such as `x86_amx` or `target("...")`, as text.
    Other(Symbol),
}

impl TypeData {
    /// Visits the types that this one is built from.
    pub(crate) fn for_each_part(&mut self, mut visit: impl FnMut(&mut Type)) {
        match self {
            Self::Pointer { pointee: Some(part), .. }
            | Self::Array { element: part, .. }
            | Self::Vector { element: part, .. } => visit(part),
            Self::Struct { fields, .. } => fields.iter_mut().for_each(visit),
            Self::Function { result, parameters, .. } => {
                visit(result);
                parameters.iter_mut().for_each(visit);
            }
            _ => {}
        }
    }
}

impl Type {
    /// `void`
    pub const VOID: Self = Self(0);
    /// `i1`
    pub const I1: Self = Self(1);
    /// `i8`
    pub const I8: Self = Self(2);
    /// `i16`
    pub const I16: Self = Self(3);
    /// `i32`
    pub const I32: Self = Self(4);
    /// `i64`
    pub const I64: Self = Self(5);
    /// `ptr`
    pub const PTR: Self = Self(6);
    /// `metadata`
    pub const METADATA: Self = Self(7);
    /// `label`
    pub const LABEL: Self = Self(8);

    /// The types above, in the order of their ids.
    pub(crate) const PREDEFINED: [TypeData; 9] = [
        TypeData::Void,
        TypeData::Integer(1),
        TypeData::Integer(8),
        TypeData::Integer(16),
        TypeData::Integer(32),
        TypeData::Integer(64),
        TypeData::Pointer { pointee: None, address_space: 0 },
        TypeData::Metadata,
        TypeData::Label,
    ];
}

impl Context {
    /// What `ty` is, looking through a name to its definition. An opaque struct stays named.
    #[inline]
    pub fn structure(&self, ty: Type) -> &TypeData {
        self.ty(self.definitions[ty.index()])
    }

    /// The width of a scalar integer type.
    #[inline]
    pub fn integer_width(&self, ty: Type) -> Option<u32> {
        match self.ty(ty) {
            TypeData::Integer(width) => Some(*width),
            _ => None,
        }
    }

    /// The address space of a scalar pointer type.
    #[inline]
    pub fn address_space(&self, ty: Type) -> Option<u32> {
        match self.ty(ty) {
            TypeData::Pointer { address_space, .. } => Some(*address_space),
            _ => None,
        }
    }

    /// Whether `ty` is a scalar pointer.
    #[inline]
    pub fn is_pointer(&self, ty: Type) -> bool {
        self.address_space(ty).is_some()
    }

    /// The type of a struct's field, or of an array's or vector's element.
    pub fn member_type(&self, ty: Type, index: u64) -> Option<Type> {
        match self.structure(ty) {
            TypeData::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            TypeData::Array { element, .. } | TypeData::Vector { element, .. } => Some(*element),
            _ => None,
        }
    }
}

impl FloatKind {
    /// The size in bits.
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}
