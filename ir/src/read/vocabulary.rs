//! The words of LLVM 14 to 22.
//!
//! One of these in the wrong place is a syntax error. Any other word may come from a later LLVM.

use hashbrown::HashSet;

use crate::lex::integer_type_width;
use crate::{
    AtomicOp, AttrFlags, BinaryOp, CastOp, DllStorage, FLAG_WORDS, FloatKind, FloatOp,
    FloatPredicate, InstFlags, IntPredicate, Linkage, OTHER_KEYWORDS, Ordering, UnnamedAddr,
    Visibility,
};

const CONVENTIONS: &str = "aarch64_sme_preservemost_from_x0 aarch64_sme_preservemost_from_x1 \
    aarch64_sme_preservemost_from_x2 aarch64_sve_vector_pcs aarch64_vector_pcs amdgpu_cs \
    amdgpu_cs_chain amdgpu_cs_chain_preserve amdgpu_es amdgpu_gfx amdgpu_gfx_whole_wave amdgpu_gs \
    amdgpu_hs amdgpu_kernel amdgpu_ls amdgpu_ps amdgpu_vs anyregcc arm_aapcs_vfpcc arm_aapcscc \
    arm_apcscc avr_intrcc avr_signalcc cc ccc cfguard_checkcc cheriot_compartmentcallcc \
    cheriot_compartmentcalleecc cheriot_librarycallcc coldcc cxx_fast_tlscc fastcc ghccc graalcc \
    hhvm_ccc hhvmcc intel_ocl_bicc m68k_rtdcc msp430_intrcc preserve_allcc preserve_mostcc \
    preserve_nonecc ptx_device ptx_kernel riscv_vector_cc riscv_vls_cc spir_func spir_kernel \
    swiftcc swifttailcc tailcc webkit_jscc win64cc x86_64_sysvcc x86_fastcallcc x86_intrcc \
    x86_regcallcc x86_stdcallcc x86_thiscallcc x86_vectorcallcc";

/// The words that no table of the model lists.
const OTHER_WORDS: &str = "addrspace alias alloca asm atomic atomicrmw attributes blockaddress br c \
    call callbr caller catch catchpad catchret catchswitch cleanup cleanuppad cleanupret cmpxchg \
    comdat constant datalayout declare define distinct dso_local dso_local_equivalent \
    dso_preemptable externally_initialized extractelement extractvalue fcmp fence filter freeze \
    from gc getelementptr global icmp ifunc indirectbr inrange insertelement insertvalue \
    inteldialect invoke label landingpad load metadata module musttail no_cfi none notail null \
    opaque partition personality phi poison prefix prologue ptr ptrauth resume ret section select \
    shufflevector sideeffect source_filename splat store switch syncscope tail target \
    thread_local to token triple type undef unreachable unwind uselistorder uselistorder_bb \
    va_arg void volatile vscale within x x86_amx x86_mmx zeroinitializer";

pub(super) struct Vocabulary {
    attributes: HashSet<&'static [u8]>,
    conventions: HashSet<&'static [u8]>,
    others: HashSet<&'static [u8]>,
}

impl Vocabulary {
    pub(super) fn new() -> Self {
        let words = |list: &'static str| list.split(' ').map(str::as_bytes);
        let flagged = AttrFlags::KEYWORDS.iter().map(|(_, keyword)| keyword.as_bytes());
        Self {
            attributes: words(OTHER_KEYWORDS).chain(flagged).collect(),
            conventions: words(CONVENTIONS).collect(),
            others: words(OTHER_WORDS).collect(),
        }
    }

    #[inline]
    pub(super) fn is_attribute(&self, word: &[u8]) -> bool {
        self.attributes.contains(word)
    }

    #[inline]
    pub(super) fn is_convention(&self, word: &[u8]) -> bool {
        matches!(word, [b'c', b'c', b'0'..=b'9', ..]) || self.conventions.contains(word)
    }

    pub(super) fn knows(&self, word: &[u8]) -> bool {
        self.others.contains(word)
            || self.is_attribute(word)
            || self.is_convention(word)
            || integer_type_width(word).is_some()
            || !flag_named(word).is_empty()
            || AtomicOp::from_keyword(word).is_some()
            || BinaryOp::from_keyword(word).is_some()
            || CastOp::from_keyword(word).is_some()
            || DllStorage::from_keyword(word).is_some()
            || FloatKind::from_keyword(word).is_some()
            || FloatOp::from_keyword(word).is_some()
            || FloatPredicate::from_keyword(word).is_some()
            || IntPredicate::from_keyword(word).is_some()
            || Linkage::from_keyword(word).is_some()
            || Ordering::from_keyword(word).is_some()
            || UnnamedAddr::from_keyword(word).is_some()
            || Visibility::from_keyword(word).is_some()
    }
}

#[inline]
pub(super) fn flag_named(word: &[u8]) -> InstFlags {
    let found = FLAG_WORDS.iter().find(|(_, name)| name.as_bytes() == word);
    found.map_or(InstFlags::empty(), |(flag, _)| *flag)
}

/// The first LLVM that reads this attribute.
pub(super) fn attribute_version(name: &[u8], arguments: &[u8]) -> u32 {
    let mentions = |text: &str| memchr::memmem::find(arguments, text.as_bytes()).is_some();
    match name {
        b"nocreateundeforpoison" | b"sanitize_alloc_token" => 22,
        b"memory" if mentions("target_mem") => 22,
        b"memory" if mentions("errnomem") => 21,
        b"captures" | b"dead_on_return" => 21,
        b"noext" | b"nodivergencesource" | b"sanitize_realtime" | b"sanitize_type" => 20,
        b"range" | b"initializes" => 19,
        b"writable" | b"dead_on_unwind" | b"optdebug" => 18,
        b"nofpclass" => 17,
        b"memory" => 16,
        b"allockind" | b"allocptr" | b"allocalign" | b"presplitcoroutine" => 15,
        _ => 14,
    }
}
