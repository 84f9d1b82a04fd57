//! Makes types and constants.

use super::Refusal;
use crate::{
    Const, ConstKind, FloatKind, Global, GlobalKind, MAX_INTEGER_WIDTH, Module, Type, TypeData,
};

/// A constant to make; see [`Module::add_constant`] and
/// [`Patch::constant`](crate::Patch::constant).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum NewConst {
    /// An integer of a scalar type. Bits beyond its width are ignored.
    Int(Type, u128),
    /// A `float`.
    Float(f32),
    /// A `double`.
    Double(f64),
    /// The null pointer, or the zero of any other type.
    Zero(Type),
    /// `poison`
    Poison(Type),
    /// `undef`
    Undef(Type),
    /// An array of `i8`. No terminating zero is added.
    Bytes(Vec<u8>),
    /// A struct, array or vector with these members.
    Aggregate(Type, Vec<Const>),
    /// The address of a function or variable.
    Address(Global),
}

impl Module {
    /// The type that `data` describes, which the module may have already.
    ///
    /// A pointer loses its pointee among opaque pointers, and points to `i8` among typed ones if it
    /// has none.
    ///
    /// # Errors
    ///
    /// If LLVM has no such type, or it is a name that the module lacks.
    pub fn add_type(&mut self, data: TypeData) -> Result<Type, Refusal> {
        let is_legal = match data {
            TypeData::Pointer { pointee, address_space } => {
                let pointee = pointee.filter(|&ty| ty != Type::VOID).unwrap_or(Type::I8);
                return Ok(self.pointer_to(pointee, address_space));
            }
            TypeData::Void
            | TypeData::Label
            | TypeData::Metadata
            | TypeData::Token
            | TypeData::Float(_) => true,
            TypeData::Integer(width) => (1..=MAX_INTEGER_WIDTH).contains(&width),
            TypeData::Array { element, .. } => self.is_sized(element),
            TypeData::Vector { length, element, .. } => {
                length > 0
                    && matches!(
                        self.ty(element),
                        TypeData::Integer(_) | TypeData::Float(_) | TypeData::Pointer { .. }
                    )
            }
            TypeData::Struct { ref fields, .. } => fields.iter().all(|&field| self.is_sized(field)),
            TypeData::Function { result, ref parameters, .. } => {
                (result == Type::VOID || self.has_values(result))
                    && parameters.iter().all(|&ty| self.has_values(ty))
            }
            TypeData::Named(_) | TypeData::Other(_) => self.types.find(&data).is_some(),
        };
        if is_legal { Ok(self.context.intern_type(data)) } else { Err(Refusal::BadType) }
    }

    /// The constant that `new` describes, which the module may have already.
    ///
    /// # Errors
    ///
    /// If its value or its members do not fit its type.
    pub fn add_constant(&mut self, new: NewConst) -> Result<Const, Refusal> {
        let (ty, kind) = match new {
            NewConst::Int(ty, value) => match self.integer_width(ty).ok_or(Refusal::BadType)? {
                width @ ..=128 => (ty, ConstKind::Int(value & (u128::MAX >> (128 - width)))),
                _ => (ty, self.literal(&value.to_string())),
            },
            NewConst::Float(value) => self.float(FloatKind::Float, widen(value)),
            NewConst::Double(value) => self.float(FloatKind::Double, value.to_bits()),
            NewConst::Zero(ty) | NewConst::Poison(ty) | NewConst::Undef(ty)
                if !self.has_values(ty) =>
            {
                return Err(Refusal::BadType);
            }
            NewConst::Poison(ty) => (ty, ConstKind::Poison),
            NewConst::Undef(ty) => (ty, ConstKind::Undef),
            NewConst::Zero(ty) => match self.ty(ty) {
                TypeData::Pointer { .. } => (ty, ConstKind::Null),
                TypeData::Integer(..=128) => (ty, ConstKind::Int(0)),
                _ => (ty, ConstKind::Zero),
            },
            NewConst::Bytes(bytes) => {
                let ty = self
                    .add_type(TypeData::Array { length: bytes.len() as u64, element: Type::I8 })?;
                (ty, ConstKind::Bytes(self.context.intern_symbol(&bytes)))
            }
            NewConst::Aggregate(ty, members) if self.has_members(ty, &members) => {
                (ty, ConstKind::Aggregate(members.into()))
            }
            NewConst::Aggregate(..) => return Err(Refusal::BadType),
            NewConst::Address(global) => {
                let contents = match &self.global(global).kind {
                    GlobalKind::Function(func) => self.function(*func).signature,
                    GlobalKind::Variable(variable) => variable.ty,
                    _ => return Err(Refusal::BadType),
                };
                (
                    self.pointer_to(contents, self.global(global).address_space),
                    ConstKind::Global(global),
                )
            }
        };
        Ok(self.context.intern_constant(ty, kind))
    }

    /// Whether an operand can have the type `ty`.
    fn has_values(&self, ty: Type) -> bool {
        !matches!(self.ty(ty), TypeData::Void | TypeData::Function { .. })
    }

    /// Whether memory can hold a value of the type `ty`.
    pub(super) fn is_sized(&self, ty: Type) -> bool {
        self.has_values(ty)
            && !matches!(
                self.structure(ty),
                TypeData::Label | TypeData::Metadata | TypeData::Token | TypeData::Named(_)
            )
    }

    fn has_members(&self, ty: Type, members: &[Const]) -> bool {
        let count = match *self.structure(ty) {
            TypeData::Struct { ref fields, .. } => fields.len() as u64,
            TypeData::Array { length, .. } => length,
            TypeData::Vector { length, scalable: false, .. } => length.into(),
            _ => return false,
        };
        count == members.len() as u64
            && (0..).zip(members).all(|(index, &member)| {
                self.member_type(ty, index) == Some(self.constant(member).ty)
            })
    }

    /// Both formats are written as the bits of a `double`.
    fn float(&mut self, kind: FloatKind, bits: u64) -> (Type, ConstKind) {
        (self.context.intern_type(TypeData::Float(kind)), self.literal(&format!("0x{bits:016X}")))
    }

    fn literal(&mut self, text: &str) -> ConstKind {
        ConstKind::Literal(self.context.intern_symbol(text.as_bytes()))
    }
}

/// The bits of the `double` that equals `value`. A conversion could change the payload of a NaN.
fn widen(value: f32) -> u64 {
    if !value.is_nan() {
        return f64::from(value).to_bits();
    }
    let bits = u64::from(value.to_bits());
    ((bits >> 31) << 63) | (0x7FF << 52) | ((bits & 0x7F_FFFF) << 29)
}
