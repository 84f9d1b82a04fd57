//! Prints attributes and calling conventions.
//!
//! An attribute that restricts an optimizer must be kept. One that makes a promise may be left out,
//! as may one that only code generation reads.

use llvm_ir::function::{CallingConvention, FunctionAttribute, MemoryEffect, ParameterAttribute};

use super::{Printer, quoted};

impl Printer<'_> {
    pub(super) fn parameter_attributes(&mut self, attributes: &[ParameterAttribute]) -> String {
        use ParameterAttribute as A;
        let words = attributes.iter().map(|attribute| match attribute {
            A::ByVal(ty) => format!("byval({})", self.ty(ty)),
            A::InAlloca(ty) => format!("inalloca({})", self.ty(ty)),
            A::Preallocated(ty) => format!("preallocated({})", self.ty(ty)),
            A::SRet(ty) => format!("sret({})", self.ty(ty)),
            A::Alignment(bytes) => format!("align {bytes}"),
            A::Dereferenceable(bytes) => format!("dereferenceable({bytes})"),
            A::DereferenceableOrNull(bytes) => format!("dereferenceable_or_null({bytes})"),
            A::ZeroExt => "zeroext".into(),
            A::SignExt => "signext".into(),
            A::InReg => "inreg".into(),
            A::NoAlias => "noalias".into(),
            A::NoCapture => "nocapture".into(),
            A::NoFree => "nofree".into(),
            A::Nest => "nest".into(),
            A::Returned => "returned".into(),
            A::NonNull => "nonnull".into(),
            A::SwiftSelf => "swiftself".into(),
            A::SwiftError => "swifterror".into(),
            A::ImmArg => "immarg".into(),
            A::NoUndef => "noundef".into(),
            A::StringAttribute { .. } | A::UnknownAttribute | A::UnknownTypeAttribute(_) => {
                String::new()
            }
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

pub(super) fn function_attributes(attributes: &[FunctionAttribute]) -> String {
    use FunctionAttribute as A;
    let access = |effect: &MemoryEffect| match effect {
        MemoryEffect::None => "none",
        MemoryEffect::Read => "read",
        MemoryEffect::Write => "write",
        MemoryEffect::ReadWrite => "readwrite",
    };
    let words = attributes.iter().map(|attribute| match attribute {
        A::StringAttribute { kind, value } => format!("{}={}", quoted(kind), quoted(value)),
        A::Memory { default, argmem, inaccessible_mem } => {
            let [rest, arguments, hidden] = [default, argmem, inaccessible_mem].map(access);
            format!("memory({rest}, argmem: {arguments}, inaccessiblemem: {hidden})")
        }
        A::Convergent => "convergent".into(),
        A::Naked => "naked".into(),
        A::NoBuiltin => "nobuiltin".into(),
        A::NoDuplicate => "noduplicate".into(),
        A::NoInline => "noinline".into(),
        A::NoMerge => "nomerge".into(),
        A::NullPointerIsValid => "null_pointer_is_valid".into(),
        A::OptNone => "optnone".into(),
        A::ReturnsTwice => "returns_twice".into(),
        A::StrictFP => "strictfp".into(),
        A::NoFree => "nofree".into(),
        A::NoRecurse => "norecurse".into(),
        A::NoReturn => "noreturn".into(),
        A::NoSync => "nosync".into(),
        A::NoUnwind => "nounwind".into(),
        A::WillReturn => "willreturn".into(),
        _ => String::new(),
    });
    words.collect::<Vec<_>>().join(" ")
}

/// The convention by its number, since analyses only compare conventions.
pub(super) fn convention(convention: CallingConvention) -> String {
    use CallingConvention as C;
    #[rustfmt::skip]
    let number = match convention {
        C::C => return String::new(),
        C::Numbered(number) => number,
        C::Fast => 8, C::Cold => 9, C::GHC => 10, C::HiPE => 11, C::WebKit_JS => 12,
        C::AnyReg => 13, C::PreserveMost => 14, C::PreserveAll => 15, C::Swift => 16,
        C::CXX_FastTLS => 17, C::X86_StdCall => 64, C::X86_FastCall => 65, C::ARM_APCS => 66,
        C::ARM_AAPCS => 67, C::ARM_AAPCS_VFP => 68, C::MSP430_INTR => 69, C::X86_ThisCall => 70,
        C::PTX_Kernel => 71, C::PTX_Device => 72, C::SPIR_FUNC => 75, C::SPIR_KERNEL => 76,
        C::Intel_OCL_BI => 77, C::X86_64_SysV => 78, C::Win64 => 79, C::X86_VectorCall => 80,
        C::HHVM => 81, C::HHVM_C => 82, C::X86_Intr => 83, C::AVR_Intr => 84, C::AVR_Signal => 85,
        C::AVR_Builtin => 86, C::AMDGPU_VS => 87, C::AMDGPU_GS => 88, C::AMDGPU_PS => 89,
        C::AMDGPU_CS => 90, C::AMDGPU_Kernel => 91, C::X86_RegCall => 92, C::AMDGPU_HS => 93,
        C::MSP430_Builtin => 94, C::AMDGPU_LS => 95, C::AMDGPU_ES => 96,
    };
    format!("cc {number}")
}
