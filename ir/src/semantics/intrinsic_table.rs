//! The table of intrinsics.

use super::IntegerIntrinsic as Int;
use super::IntrinsicKind::{self, *};
use super::{Intrinsic, IntrinsicFlags as Flags};
use crate::BinaryOp::{Add, Mul, Sub};

const ARITHMETIC: Flags = Flags::PURE.union(Flags::STATELESS);
const MEMORY: Flags = Flags::STATELESS.union(Flags::PLAIN_ACCESS);
const CONTROL: Flags = Flags::RUNS_CODE.union(Flags::TIED_TO_FUNCTION);

/// Each row lists patterns for what follows `llvm.`. A pattern matches whole words at the start of a
/// name, or any start if it ends in `*`. The longest pattern that matches decides.
const TABLE: &[(&str, IntrinsicKind, Flags)] = &[
    // Integers.
    ("smin", Integer(Int::SMin), ARITHMETIC),
    ("smax", Integer(Int::SMax), ARITHMETIC),
    ("umin", Integer(Int::UMin), ARITHMETIC),
    ("umax", Integer(Int::UMax), ARITHMETIC),
    ("abs", Integer(Int::Abs), ARITHMETIC),
    ("ctpop", Integer(Int::CtPop), ARITHMETIC),
    ("ctlz", Integer(Int::Ctlz), ARITHMETIC),
    ("cttz", Integer(Int::Cttz), ARITHMETIC),
    ("bswap", Integer(Int::BSwap), ARITHMETIC),
    ("bitreverse", Integer(Int::BitReverse), ARITHMETIC),
    ("uadd.sat", Integer(Int::UAddSat), ARITHMETIC),
    ("usub.sat", Integer(Int::USubSat), ARITHMETIC),
    ("sadd.sat", Integer(Int::SAddSat), ARITHMETIC),
    ("ssub.sat", Integer(Int::SSubSat), ARITHMETIC),
    ("fshl", Integer(Int::FShl), ARITHMETIC),
    ("fshr", Integer(Int::FShr), ARITHMETIC),
    ("sadd.with.overflow", WithOverflow { op: Add, is_signed: true }, ARITHMETIC),
    ("uadd.with.overflow", WithOverflow { op: Add, is_signed: false }, ARITHMETIC),
    ("ssub.with.overflow", WithOverflow { op: Sub, is_signed: true }, ARITHMETIC),
    ("usub.with.overflow", WithOverflow { op: Sub, is_signed: false }, ARITHMETIC),
    ("smul.with.overflow", WithOverflow { op: Mul, is_signed: true }, ARITHMETIC),
    ("umul.with.overflow", WithOverflow { op: Mul, is_signed: false }, ARITHMETIC),
    ("smul umul scmp ucmp", Other, ARITHMETIC),
    ("sshl ushl", Other, Flags::PURE),
    // Floating-point numbers.
    (
        "fabs sqrt fma fmuladd floor ceil trunc round roundeven copysign minnum maxnum minimum \
         maximum sin cos pow powi exp exp2 log log2 log10",
        Other,
        Flags::PURE,
    ),
    // Hints. LLVM says that an assumption writes, but only so that it stays where it is.
    ("assume", Assume, ARITHMETIC),
    ("expect", Expect, ARITHMETIC),
    ("dbg donothing", Other, ARITHMETIC),
    ("is.constant objectsize", ConstancyTest, Flags::STATELESS),
    ("experimental.noalias.scope.decl", AliasScope, Flags::STATELESS),
    ("fake is sideeffect", Other, Flags::STATELESS),
    // Memory.
    ("lifetime", Lifetime, MEMORY),
    ("memset.p*", SetMemory, MEMORY),
    ("memcpy.p* memmove.p*", CopyMemory, MEMORY),
    ("memset memset.pattern memcpy memmove", SpecialTransfer, MEMORY),
    ("prefetch", Prefetch, MEMORY),
    ("invariant", Other, MEMORY),
    ("type.checked.load", VirtualLoad, Flags::empty()),
    (
        "masked matrix vp.load vp.store experimental.vp.strided experimental.memset \
         aarch64.neon.st* riscv.vle riscv.vse",
        Other,
        Flags::PLAIN_ACCESS,
    ),
    ("ptrmask stackrestore stacksave threadlocal va_copy va_end va_start", Other, Flags::STATELESS),
    // Frames.
    (
        "returnaddress addressofreturnaddress frameaddress sponentry",
        FrameQuery,
        Flags::TIED_TO_FUNCTION,
    ),
    ("localescape", LocalEscape, Flags::TIED_TO_BLOCK),
    ("stackprotector*", Other, Flags::TIED_TO_FUNCTION),
    ("coro", Coroutine, Flags::TIED_TO_FUNCTION),
    // Control.
    ("trap debugtrap ubsantrap", Trap, Flags::RUNS_CODE),
    ("eh.sjlj.setjmp", SetJump, CONTROL),
    ("experimental.deoptimize", Deoptimize, CONTROL),
    ("eh.sjlj icall.branch.funnel", Other, CONTROL),
    (
        "call eh experimental.gc experimental.guard experimental.patchpoint icall objc seh wasm \
         xray amdgcn.cs",
        Other,
        Flags::RUNS_CODE,
    ),
    ("eh.typeid", Other, Flags::empty()),
    // GPUs.
    ("nvvm.read.ptx.sreg.tid.x amdgcn.workitem.id.x", GpuThreadIndex, Flags::empty()),
    ("experimental.convergence", Other, Flags::TIED_TO_FUNCTION),
    (
        "experimental.convergence.entry experimental.convergence.loop",
        Other,
        Flags::TIED_TO_FUNCTION.union(Flags::TIED_TO_BLOCK),
    ),
];

impl Intrinsic {
    /// What a function called `name` is, if that starts with `llvm.`.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        let name: &[u8] = name.strip_prefix(b"llvm.")?;
        let mut found = Self { kind: Other, flags: Flags::empty() };
        let mut longest: usize = 0;
        for &(patterns, kind, flags) in TABLE {
            for pattern in patterns.as_bytes().split(|&byte| byte == b' ') {
                if pattern.len() > longest && matches(pattern, name) {
                    found = Self { kind, flags };
                    longest = pattern.len();
                }
            }
        }
        Some(found)
    }
}

fn matches(pattern: &[u8], name: &[u8]) -> bool {
    match pattern.strip_suffix(b"*") {
        Some(start) => name.starts_with(start),
        None => matches!(name.strip_prefix(pattern), Some([] | [b'.', ..])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(name: &str) -> Intrinsic {
        Intrinsic::from_name(name.as_bytes()).unwrap()
    }

    #[test]
    fn the_longest_pattern_decides() {
        assert_eq!(find("llvm.memset.p0.i64").kind, SetMemory);
        assert_eq!(find("llvm.memset.pattern.p0.i8").kind, SpecialTransfer);
        assert_eq!(find("llvm.memcpy.inline.p0.p0.i64").kind, SpecialTransfer);
        assert!(find("llvm.eh.dwarf.cfa").has(Flags::RUNS_CODE));
        assert!(!find("llvm.eh.typeid.for.p0").has(Flags::RUNS_CODE));
    }

    #[test]
    fn a_pattern_matches_whole_words() {
        assert!(find("llvm.exp.f64").has(Flags::PURE));
        assert_eq!(find("llvm.experimental.stackmap").flags, Flags::empty());
        assert!(find("llvm.aarch64.neon.st2lane.v8i8.p0").has(Flags::PLAIN_ACCESS));
        assert_eq!(Intrinsic::from_name(b"memset"), None);
    }

    #[test]
    fn no_pattern_is_listed_twice() {
        let mut seen = hashbrown::HashSet::<&str>::new();
        for pattern in TABLE.iter().flat_map(|row| row.0.split(' ')) {
            assert!(seen.insert(pattern), "{pattern}");
        }
    }
}
