//! The typing rules of computations, for the reader and the editor.

use crate::{CastOp, ConstKind, FloatKind, FloatOp, Module, Opcode, Type, TypeData, Value};

/// An operand with its type.
#[derive(Clone, Copy)]
pub(crate) struct Typed {
    pub(crate) value: Value,
    pub(crate) ty: Type,
}

/// The length of a vector and whether it is scalable; `None` for a scalar.
type Lanes = Option<(u32, bool)>;

impl Module {
    /// The type of the address of a `pointee`, in this module's style.
    #[inline]
    pub(crate) fn pointer_to(&mut self, pointee: Type, address_space: u32) -> Type {
        match self.dialect.typed_pointers.then_some(pointee) {
            None if address_space == 0 => Type::PTR,
            pointee => self.context.intern_type(TypeData::Pointer { pointee, address_space }),
        }
    }

    /// The result type of a computation, if the operands fit it. `written` is the type that a cast
    /// converts to or that a `getelementptr` indexes.
    #[inline]
    pub(crate) fn infer_type(
        &mut self,
        opcode: Opcode,
        operands: &[Typed],
        written: Type,
    ) -> Option<Type> {
        let (first, rest) = operands.split_first()?;
        let (lanes, scalar) = self.split_vector(first.ty);
        let is_integer = self.integer_width(scalar).is_some();
        let is_float = matches!(self.ty(scalar), TypeData::Float(_));
        let is_index = |operand: &Typed| self.integer_width(operand.ty).is_some();
        match (opcode, rest) {
            (Opcode::Binary(_), [second]) => {
                (is_integer && second.ty == first.ty).then_some(first.ty)
            }
            (Opcode::Float(FloatOp::FNeg), []) => is_float.then_some(first.ty),
            (Opcode::Float(FloatOp::FNeg), _) => None,
            (Opcode::Float(_), [second]) => (is_float && second.ty == first.ty).then_some(first.ty),
            (Opcode::ICmp(_), [second]) => {
                let comparable = is_integer || self.is_pointer(scalar);
                (comparable && second.ty == first.ty).then(|| self.with_lanes(lanes, Type::I1))
            }
            (Opcode::FCmp(_), [second]) => {
                (is_float && second.ty == first.ty).then(|| self.with_lanes(lanes, Type::I1))
            }
            (Opcode::Cast(op), []) => self.can_cast(op, first.ty, written).then_some(written),
            (Opcode::Freeze, []) => Some(first.ty),
            (Opcode::Select, [chosen, other]) => {
                let lanes_agree = lanes.is_none() || lanes == self.split_vector(chosen.ty).0;
                (scalar == Type::I1 && lanes_agree && chosen.ty == other.ty).then_some(chosen.ty)
            }
            (Opcode::ExtractElement, [index]) => {
                (lanes.is_some() && is_index(index)).then_some(scalar)
            }
            (Opcode::InsertElement, [element, index]) => {
                (lanes.is_some() && element.ty == scalar && is_index(index)).then_some(first.ty)
            }
            (Opcode::ShuffleVector, [second, mask]) => {
                let (mask_lanes, mask_element) = self.split_vector(mask.ty);
                let vectors = lanes.is_some() && mask_lanes.is_some();
                (vectors && second.ty == first.ty && mask_element == Type::I32)
                    .then(|| self.with_lanes(mask_lanes, scalar))
            }
            (Opcode::ExtractValue, [_, ..]) => self.aggregate_member(first.ty, rest),
            (Opcode::InsertValue, [member, indices @ ..]) if !indices.is_empty() => {
                (self.aggregate_member(first.ty, indices)? == member.ty).then_some(first.ty)
            }
            (Opcode::GetElementPtr, _) => self.element_pointer(written, first.ty, rest),
            _ => None,
        }
    }

    #[inline]
    fn split_vector(&self, ty: Type) -> (Lanes, Type) {
        match *self.ty(ty) {
            TypeData::Vector { length, scalable, element } => (Some((length, scalable)), element),
            _ => (None, ty),
        }
    }

    #[inline]
    fn with_lanes(&mut self, lanes: Lanes, element: Type) -> Type {
        let Some((length, scalable)) = lanes else { return element };
        self.context.intern_type(TypeData::Vector { length, scalable, element })
    }

    fn can_cast(&self, op: CastOp, from: Type, to: Type) -> bool {
        use TypeData::{Float, Integer, Other, Pointer};
        let ((from_lanes, from), (to_lanes, to)) = (self.split_vector(from), self.split_vector(to));
        let (from, to) = (self.ty(from), self.ty(to));
        if op == CastOp::BitCast {
            let total = |lanes: Lanes, bits: u32| {
                let (length, scalable) = lanes.unwrap_or((1, false));
                (u64::from(length) * u64::from(bits), scalable)
            };
            return match (from, to) {
                (Pointer { address_space: from, .. }, Pointer { address_space: to, .. }) => {
                    from == to && total(from_lanes, 1) == total(to_lanes, 1)
                }
                (Other(_), _) | (_, Other(_)) => true,
                _ => match (number_bits(from), number_bits(to)) {
                    (Some(from), Some(to)) => total(from_lanes, from) == total(to_lanes, to),
                    _ => false,
                },
            };
        }
        from_lanes == to_lanes
            && match (op, from, to) {
                (CastOp::Trunc, Integer(_), Integer(_)) | (CastOp::FpTrunc, Float(_), Float(_)) => {
                    number_bits(from) > number_bits(to)
                }
                (CastOp::ZExt | CastOp::SExt, Integer(_), Integer(_))
                | (CastOp::FpExt, Float(_), Float(_)) => number_bits(from) < number_bits(to),
                (CastOp::FpToUi | CastOp::FpToSi, Float(_), Integer(_))
                | (CastOp::UiToFp | CastOp::SiToFp, Integer(_), Float(_))
                | (CastOp::PtrToInt | CastOp::PtrToAddr, Pointer { .. }, Integer(_))
                | (CastOp::IntToPtr, Integer(_), Pointer { .. })
                | (CastOp::AddrSpaceCast, Pointer { .. }, Pointer { .. }) => true,
                _ => false,
            }
    }

    fn aggregate_member(&self, aggregate: Type, indices: &[Typed]) -> Option<Type> {
        indices.iter().try_fold(aggregate, |ty, index| {
            let index = self.field_index(index.value)?;
            match self.structure(ty) {
                TypeData::Array { length, element } => (index < *length).then_some(*element),
                TypeData::Struct { .. } => self.member_type(ty, index),
                _ => None,
            }
        })
    }

    pub(crate) fn element_pointer(
        &mut self,
        indexed: Type,
        base: Type,
        indices: &[Typed],
    ) -> Option<Type> {
        let (mut lanes, base) = self.split_vector(base);
        let TypeData::Pointer { pointee, address_space } = *self.ty(base) else {
            return None;
        };
        if pointee.is_some_and(|pointee| pointee != indexed) {
            return None;
        }
        let mut member = indexed;
        for (position, index) in indices.iter().enumerate() {
            let (index_lanes, scalar) = self.split_vector(index.ty);
            self.integer_width(scalar)?;
            if lanes.is_some() && index_lanes.is_some() && lanes != index_lanes {
                return None;
            }
            lanes = lanes.or(index_lanes);
            if position > 0 {
                member = match self.structure(member) {
                    TypeData::Struct { fields, .. } => {
                        *fields.get(usize::try_from(self.field_index(index.value)?).ok()?)?
                    }
                    TypeData::Array { element, .. } | TypeData::Vector { element, .. } => *element,
                    _ => return None,
                };
            }
        }
        let pointer = self.pointer_to(member, address_space);
        Some(self.with_lanes(lanes, pointer))
    }

    /// The field that a constant, or a vector of equal constants, selects.
    fn field_index(&self, index: Value) -> Option<u64> {
        let Value::Const(constant) = index else { return None };
        let value = match &self.constant(constant).kind {
            ConstKind::Int(value) => *value,
            ConstKind::Zero => 0,
            kind @ (ConstKind::Splat(_) | ConstKind::Aggregate(_)) => {
                let first = kind.parts().first()?;
                if kind.parts().iter().any(|lane| lane != first) {
                    return None;
                }
                self.integer(*first)?
            }
            _ => return None,
        };
        value.try_into().ok()
    }
}

fn number_bits(ty: &TypeData) -> Option<u32> {
    match ty {
        TypeData::Integer(width) => Some(*width),
        TypeData::Float(kind) => Some(FloatKind::bits(*kind)),
        _ => None,
    }
}
