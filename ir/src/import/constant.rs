//! Prints types and constants.
//!
//! `llvm-ir` drops the name of a struct constant's type. So that such a constant agrees with its
//! uses, every struct is printed as its definition.

use std::fmt;

use llvm_ir::constant::Float;
use llvm_ir::types::{FPType, NamedStructDef};
use llvm_ir::{Constant, ConstantRef, Operand, Type, TypeRef};

use super::{LOST, Printer, UNFAMILIAR, bare_name, list, local, quoted, word_if};
use crate::MAX_NESTING;

/// Definitions that mention each other can double in length at each level.
const MAX_STRUCT_TEXT: usize = 1 << 16;
/// The reader counts a constant and its type as two levels.
const MAX_DEPTH: u32 = MAX_NESTING / 2;

/// A value and its type.
pub(super) struct Typed {
    pub(super) ty: String,
    pub(super) value: String,
}

impl fmt::Display for Typed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.value)
    }
}

fn typed(ty: impl Into<String>, value: impl Into<String>) -> Typed {
    Typed { ty: ty.into(), value: value.into() }
}

fn pointer(address_space: u32) -> String {
    match address_space {
        0 => "ptr".to_owned(),
        _ => format!("ptr addrspace({address_space})"),
    }
}

fn braces(members: String, packed: bool) -> String {
    if packed { format!("<{{ {members} }}>") } else { format!("{{ {members} }}") }
}

impl Printer<'_> {
    pub(super) fn ty(&mut self, ty: &Type) -> String {
        self.nested_type(ty, 0)
    }

    fn nested_type(&mut self, ty: &Type, depth: u32) -> String {
        if depth > MAX_DEPTH {
            return UNFAMILIAR.to_owned();
        }
        let mut inner = |ty: &TypeRef| self.nested_type(ty, depth + 1);
        match ty {
            Type::VoidType => "void".to_owned(),
            Type::IntegerType { bits } => format!("i{bits}"),
            Type::PointerType { addr_space } => pointer(*addr_space),
            Type::FPType(FPType::Half) => "half".to_owned(),
            Type::FPType(FPType::BFloat) => "bfloat".to_owned(),
            Type::FPType(FPType::Single) => "float".to_owned(),
            Type::FPType(FPType::Double) => "double".to_owned(),
            Type::FPType(FPType::FP128) => "fp128".to_owned(),
            Type::FPType(FPType::X86_FP80) => "x86_fp80".to_owned(),
            Type::FPType(FPType::PPC_FP128) => "ppc_fp128".to_owned(),
            Type::FuncType { result_type, param_types, is_var_arg } => {
                let result = inner(result_type);
                let rest = is_var_arg.then(|| "...".to_owned());
                format!("{result} ({})", list(param_types.iter().map(inner).chain(rest)))
            }
            Type::VectorType { element_type, num_elements, scalable } => {
                let scale = word_if(*scalable, "vscale x ");
                format!("<{scale}{num_elements} x {}>", inner(element_type))
            }
            Type::ArrayType { element_type, num_elements } => {
                format!("[{num_elements} x {}]", inner(element_type))
            }
            Type::StructType { element_types, is_packed } => {
                braces(list(element_types.iter().map(inner)), *is_packed)
            }
            Type::NamedStructType { name } => self.named_struct(name, depth),
            Type::X86_MMXType => "x86_mmx".to_owned(),
            Type::X86_AMXType => "x86_amx".to_owned(),
            Type::MetadataType => "metadata".to_owned(),
            Type::LabelType => "label".to_owned(),
            Type::TokenType => "token".to_owned(),
            Type::TargetExtType => UNFAMILIAR.to_owned(),
        }
    }

    fn named_struct(&mut self, name: &str, depth: u32) -> String {
        if let Some(text) = self.structs.get(name) {
            return text.clone();
        }
        let text = match self.source.types.named_struct_def(name) {
            Some(NamedStructDef::Defined(ty)) => Some(self.nested_type(ty, depth + 1)),
            Some(NamedStructDef::Opaque) | None => None,
        };
        let text = text.filter(|text| text.len() <= MAX_STRUCT_TEXT);
        let text = text.unwrap_or_else(|| UNFAMILIAR.to_owned());
        self.structs.insert(name.to_owned(), text.clone());
        text
    }

    pub(super) fn operand(&mut self, operand: &Operand) -> Typed {
        match operand {
            Operand::LocalOperand { name, ty } => typed(self.ty(ty), local(name)),
            Operand::ConstantOperand(constant) => self.constant(constant),
            Operand::MetadataOperand => typed("metadata", "!{}"),
        }
    }

    pub(super) fn constant(&mut self, constant: &Constant) -> Typed {
        self.nested_constant(constant, 0)
    }

    /// An integer that may have any value, and that no other constant is known to equal.
    fn lost_integer(&mut self, bits: u32) -> Typed {
        self.lost_constants += 1;
        let stand_in = quoted(&format!("{LOST}{}", self.lost_constants));
        typed(format!("i{bits}"), format!("ptrtoint (ptr @{stand_in} to i{bits})"))
    }

    fn lost_float(&mut self, ty: &str, bits: u32) -> Typed {
        typed(ty, format!("bitcast ({} to {ty})", self.lost_integer(bits)))
    }

    pub(super) fn lost_pointer(&mut self) -> Typed {
        typed("ptr", format!("inttoptr ({} to ptr)", self.lost_integer(64)))
    }

    fn nested_constant(&mut self, constant: &Constant, depth: u32) -> Typed {
        if depth > MAX_DEPTH {
            self.may_name_any_global = true;
            return typed(UNFAMILIAR, "");
        }
        let mut parts = |constants: &[&ConstantRef]| -> Vec<Typed> {
            constants.iter().map(|part| self.nested_constant(part, depth + 1)).collect()
        };
        let joined = |parts: &[Typed]| list(parts.iter().map(Typed::to_string));
        let apply = |name: &str, parts: Vec<Typed>| {
            let ty = if name == UNFAMILIAR { name } else { &parts[0].ty };
            typed(ty, format!("{name} ({})", joined(&parts)))
        };
        let (cast, operand, to) = match constant {
            Constant::Int { bits: bits @ ..=64, value } => {
                return typed(format!("i{bits}"), value.to_string());
            }
            Constant::Int { bits, .. } => return self.lost_integer(*bits),
            Constant::Float(float) => return self.float(float),
            Constant::Null(ty) | Constant::AggregateZero(ty) => {
                return typed(self.ty(ty), "zeroinitializer");
            }
            Constant::Undef(ty) => return typed(self.ty(ty), "undef"),
            Constant::Poison(ty) => return typed(self.ty(ty), "poison"),
            Constant::TokenNone => return typed("token", "none"),
            Constant::BlockAddress => return self.lost_pointer(),
            Constant::GlobalReference { name, .. } => {
                let address_space = self.address_spaces.get(name).copied().unwrap_or(0);
                return typed(pointer(address_space), format!("@{}", bare_name(name)));
            }
            Constant::Struct { values, is_packed, .. } => {
                let fields = parts(&Vec::from_iter(values));
                let types = list(fields.iter().map(|field| field.ty.clone()));
                return typed(braces(types, *is_packed), braces(joined(&fields), *is_packed));
            }
            Constant::Array { element_type, elements } => {
                let value = format!("[{}]", joined(&parts(&Vec::from_iter(elements))));
                return typed(format!("[{} x {}]", elements.len(), self.ty(element_type)), value);
            }
            Constant::Vector(elements) => {
                let lanes = parts(&Vec::from_iter(elements));
                let lane_type = lanes.first().map_or(UNFAMILIAR, |lane| &lane.ty);
                let ty = format!("<{} x {lane_type}>", lanes.len());
                return typed(ty, format!("<{}>", joined(&lanes)));
            }
            Constant::Add(c) => return apply("add", parts(&[&c.operand0, &c.operand1])),
            Constant::Sub(c) => return apply("sub", parts(&[&c.operand0, &c.operand1])),
            Constant::Mul(c) => return apply("mul", parts(&[&c.operand0, &c.operand1])),
            Constant::Xor(c) => return apply("xor", parts(&[&c.operand0, &c.operand1])),
            Constant::PtrAuth { ptr, key, disc, addr_disc } => {
                return apply("ptrauth", parts(&[ptr, key, disc, addr_disc]));
            }
            // These survive LLVM's folding only on scalable vectors, where they are rare.
            Constant::ExtractElement(c) => return apply(UNFAMILIAR, parts(&[&c.vector, &c.index])),
            Constant::InsertElement(c) => {
                return apply(UNFAMILIAR, parts(&[&c.vector, &c.element, &c.index]));
            }
            Constant::ShuffleVector(c) => {
                return apply(UNFAMILIAR, parts(&[&c.operand0, &c.operand1]));
            }
            Constant::GetElementPtr(c) => {
                let mut all = parts(&Vec::from_iter([&c.address].into_iter().chain(&c.indices)));
                let is_number = |index: &ConstantRef| matches!(**index, Constant::Int { .. });
                if !c.indices.iter().all(is_number) {
                    return apply(UNFAMILIAR, all);
                }
                let (base, offset) = (all.swap_remove(0), self.lost_integer(64));
                return typed(&base.ty, format!("getelementptr (i8, {base}, {offset})"));
            }
            Constant::Trunc(c) => ("trunc", &c.operand, &c.to_type),
            Constant::PtrToInt(c) => ("ptrtoint", &c.operand, &c.to_type),
            Constant::IntToPtr(c) => ("inttoptr", &c.operand, &c.to_type),
            Constant::BitCast(c) => ("bitcast", &c.operand, &c.to_type),
            Constant::AddrSpaceCast(c) => ("addrspacecast", &c.operand, &c.to_type),
        };
        let (operand, to) = (self.nested_constant(operand, depth + 1), self.ty(to));
        typed(&to, format!("{cast} ({operand} to {to})"))
    }

    fn float(&mut self, float: &Float) -> Typed {
        let hexadecimal = |value: f64| format!("0x{:016X}", value.to_bits());
        match *float {
            // The way through `double` and back may have changed a NaN's bits.
            Float::Single(value) if value.is_nan() => self.lost_float("float", 32),
            Float::Single(value) => typed("float", hexadecimal(value.into())),
            Float::Double(value) => typed("double", hexadecimal(value)),
            Float::Half => self.lost_float("half", 16),
            Float::BFloat => self.lost_float("bfloat", 16),
            Float::X86_FP80 => self.lost_float("x86_fp80", 80),
            Float::Quadruple => self.lost_float("fp128", 128),
            Float::PPC_FP128 => self.lost_float("ppc_fp128", 128),
        }
    }
}
