//! Which classes a floating-point value may have: NaN, infinite, zero, subnormal or normal, by sign.
//!
//! Classes come from constants, attributes and the flags `nnan` and `ninf`, and pass through arithmetic
//! and the usual intrinsics. An operation that LLVM may rearrange or approximate can give anything
//! that its flags allow.

use attributor_core::{Bounded, Change, Lattice};
use attributor_ir::{
    AttrFlags, CastOp, Const, ConstKind, FloatKind, FloatOp, FpClasses, Inst, InstData, InstFlags,
    IrAttribute, Module, Opcode, Type, TypeData, Value,
};

use super::{CertainUse, NoUndef, ValueAt, ValueProperty};
use crate::FunctionFacts;
use crate::float::class_of_literal;
use crate::float::classes::{
    POSITIVE, Relations, Rule, absolute, arithmetic, flushed, negated, passed_on, with_sign,
};

/// The classes that a value may have: the property behind `nofpclass`; LLVM's `AANoFPClass`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatClasses(pub FpClasses);

impl Lattice for FloatClasses {
    fn join(&mut self, other: &Self) -> Change {
        let change = Change::when(!self.0.contains(other.0));
        self.0 |= other.0;
        change
    }
}

impl Bounded for FloatClasses {
    fn best() -> Self {
        Self(FpClasses::empty())
    }

    fn worst() -> Self {
        Self(FpClasses::all())
    }
}

impl ValueProperty for FloatClasses {
    type State = Self;
    const NAME: &'static str = "nofpclass";

    #[inline]
    fn applies(module: &Module, ty: Type) -> bool {
        kind_of(module, ty).is_some() || is_fraction_and_exponent(module, ty)
    }

    fn known(at: &ValueAt<'_>) -> Self {
        if let Some(Value::Const(constant)) = at.value() {
            return Self(classes_of_constant(at.module(), constant));
        }
        let mut excluded: FpClasses = at.attributes().map(|it| it.excluded_classes()).collect();
        let flags: InstFlags = at.inst().map_or(InstFlags::empty(), |inst| inst.flags);
        if flags.contains(InstFlags::NNAN) {
            excluded |= FpClasses::NAN;
        }
        if flags.contains(InstFlags::NINF) {
            excluded |= FpClasses::INFINITY;
        }
        Self(!excluded)
    }

    fn both(a: &Self, b: &Self) -> Self {
        Self(a.0 & b.0)
    }

    fn attribute(state: &Self) -> Option<IrAttribute> {
        (!state.0.is_all()).then_some(IrAttribute::NoFpClass(!state.0))
    }

    fn transfer(at: &ValueAt<'_>, operand: &mut dyn FnMut(usize) -> Self) -> Option<Self> {
        let inst: &InstData = at.inst()?;
        let is_inexact = InstFlags::REASSOC | InstFlags::ARCP | InstFlags::AFN;
        if inst.flags.intersects(is_inexact) {
            return Some(Self::worst());
        }
        let mut read = |index: usize| match inst.flags.contains(InstFlags::NSZ) {
            true => with_either_zero(operand(index).0),
            false => operand(index).0,
        };
        let mut operation = Operation { at, operand: &mut read };
        let mut classes: FpClasses = match operation.result(inst) {
            Some(classes) => classes,
            // The built-in rules for phis and calls would keep the sign of a zero.
            None if inst.flags.contains(InstFlags::NSZ) => FpClasses::all(),
            None => return None,
        };
        // A fused operation does not round its product to zero, and so may give the other zero.
        if inst.flags.intersects(InstFlags::NSZ | InstFlags::CONTRACT) {
            classes = with_either_zero(classes);
        }
        Some(Self(classes))
    }

    #[inline]
    fn implied_by(used: &CertainUse<'_>) -> Self {
        if !used.flags().contains(AttrFlags::NO_UNDEF) {
            return Self::worst();
        }
        Self(!used.attributes().map(|attrs| attrs.excluded_classes()).collect::<FpClasses>())
    }

    fn queried_values(_: FunctionFacts<'_>) -> Vec<Value> {
        Vec::new()
    }

    fn queried_operands(function: FunctionFacts<'_>) -> Vec<(Inst, usize)> {
        let operands = |test: FloatTest| {
            (0..function.body.operands(test.inst).len()).map(move |index| (test.inst, index))
        };
        FloatTest::undecided_in(function).flat_map(operands).collect()
    }
}

/// An `fcmp`, or a call of `llvm.is.fpclass`, of scalars.
#[derive(Clone, Copy)]
pub(crate) struct FloatTest {
    pub(crate) inst: Inst,
}

impl FloatTest {
    /// The live tests whose results are used, and unknown to value analysis, in order.
    fn undecided_in(function: FunctionFacts<'_>) -> impl Iterator<Item = Self> {
        let body = function.body;
        let is_test = move |&inst: &Inst| {
            let name = || ValueAt::new(function, Value::Inst(inst)).intrinsic_name();
            let InstData { ty, opcode, .. } = *body.inst(inst);
            ty == Type::I1
                && (matches!(opcode, Opcode::FCmp(_)) || opcode.is_call() && name() == Some("is"))
        };
        body.insts()
            .filter(is_test)
            .filter(move |&it| function.is_undecided(it))
            .map(|inst| Self { inst })
    }

    /// Its result, if that follows from the classes of each operand.
    pub(crate) fn decide(
        self,
        function: FunctionFacts<'_>,
        operand: impl Fn(usize) -> FloatClasses,
    ) -> Option<bool> {
        let module: &Module = function.analysis.module();
        match (function.body.inst(self.inst).opcode, function.body.operands(self.inst)) {
            // A program may make the machine flush subnormals without telling the compiler.
            (Opcode::FCmp(predicate), _) => {
                Relations::between(flushed(operand(0).0), flushed(operand(1).0)).decide(predicate)
            }
            (_, &[_, Value::Const(mask), _]) => {
                let (classes, tested) = (operand(0).0, module.integer(mask)? as u16);
                let is_among: bool = classes.bits() & tested != 0;
                (is_among != (classes.bits() & !tested != 0)).then_some(is_among)
            }
            _ => None,
        }
    }
}

/// The kind of the numbers in `ty`. The pairs of PowerPC do not fall into classes as the others do.
#[inline]
fn kind_of(module: &Module, ty: Type) -> Option<FloatKind> {
    let scalar = if let TypeData::Vector { element, .. } = *module.ty(ty) { element } else { ty };
    match *module.ty(scalar) {
        TypeData::Float(kind) if kind != FloatKind::PpcFp128 => Some(kind),
        _ => None,
    }
}

/// Whether `ty` is what `llvm.frexp` gives. Its classes are those of the first field.
fn is_fraction_and_exponent(module: &Module, ty: Type) -> bool {
    matches!(module.ty(ty), TypeData::Struct { fields, .. }
        if matches!(fields[..], [first, second] if kind_of(module, first).is_some() && kind_of(module, second).is_none()))
}

fn classes_of_constant(module: &Module, constant: Const) -> FpClasses {
    let of_scalar = |&constant: &Const| match module.constant(constant).kind {
        ConstKind::Zero => FpClasses::POSITIVE_ZERO,
        ConstKind::Poison => FpClasses::empty(),
        ConstKind::Literal(text) => kind_of(module, module.constant(constant).ty)
            .and_then(|kind| class_of_literal(kind, module.text(text)))
            .unwrap_or(FpClasses::all()),
        _ => FpClasses::all(),
    };
    match &module.constant(constant).kind {
        _ if kind_of(module, module.constant(constant).ty).is_none() => FpClasses::all(),
        vector @ (ConstKind::Aggregate(_) | ConstKind::Splat(_)) => {
            vector.parts().iter().map(of_scalar).collect()
        }
        _ => of_scalar(&constant),
    }
}

fn with_either_zero(classes: FpClasses) -> FpClasses {
    if classes.intersects(FpClasses::ZERO) { classes | FpClasses::ZERO } else { classes }
}

/// The number of bits in the exponent.
fn exponent_bits(kind: FloatKind) -> u32 {
    match kind {
        FloatKind::Half => 5,
        FloatKind::BFloat | FloatKind::Float => 8,
        FloatKind::X86Fp80 | FloatKind::Fp128 => 15,
        _ => 11,
    }
}

/// One instruction, with the classes of its operands.
struct Operation<'o> {
    at: &'o ValueAt<'o>,
    operand: &'o mut dyn FnMut(usize) -> FpClasses,
}

impl Operation<'_> {
    fn result(&mut self, inst: &InstData) -> Option<FpClasses> {
        let computed: FpClasses = match inst.opcode {
            Opcode::Float(FloatOp::FNeg) => return Some(negated((self.operand)(0))),
            Opcode::ExtractElement => return Some((self.operand)(0)),
            Opcode::ExtractValue => {
                let is_first = matches!(self.at.operand(1)?.constant(), Some(ConstKind::Int(0)));
                return (is_first && self.at.operands().len() == 2).then(|| (self.operand)(0));
            }
            Opcode::ShuffleVector => {
                // An undef in the mask gives an undef element before LLVM 17.
                let is_undef = |kind: &ConstKind| *kind == ConstKind::Undef;
                let mask: &ConstKind = self.at.operand(2)?.constant()?;
                let mut parts = mask.parts().iter().map(|&it| &self.at.module().constant(it).kind);
                return (!is_undef(mask) && !parts.any(is_undef))
                    .then(|| (self.operand)(0) | (self.operand)(1));
            }
            Opcode::InsertElement => return Some((self.operand)(0) | (self.operand)(1)),
            Opcode::Select => return Some((self.operand)(1) | (self.operand)(2)),
            Opcode::Cast(op @ (CastOp::SiToFp | CastOp::UiToFp)) => return self.of_integer(op),
            Opcode::Call => return self.of_intrinsic(),
            Opcode::Float(FloatOp::FMul) => self.product(),
            Opcode::Float(op) => arithmetic(op, self.input(0), self.input(1)),
            Opcode::Cast(CastOp::FpTrunc) => Rule::SCALE.apply(self.input(0)),
            Opcode::Cast(CastOp::FpExt) => {
                let module: &Module = self.at.module();
                let [from, to] = [self.at.operand(0)?.ty(), inst.ty]
                    .map(|ty| kind_of(module, ty).map(exponent_bits));
                (if from? == to? { Rule::KEEP } else { Rule::WIDEN }).apply(self.input(0))
            }
            _ => return None,
        };
        Some(self.on_this_machine(computed))
    }

    /// An operand, as arithmetic sees it.
    fn input(&mut self, index: usize) -> FpClasses {
        let classes: FpClasses = (self.operand)(index);
        self.on_this_machine(classes)
    }

    fn on_this_machine(&self, classes: FpClasses) -> FpClasses {
        let module: &Module = self.at.module();
        let attrs = module.function(self.at.function().func).attrs;
        let flushes = |key: &str| {
            let mode: Option<&[u8]> = module.string_attribute(attrs, key);
            mode.is_some_and(|mode| !matches!(mode, b"ieee" | b"ieee,ieee"))
        };
        let may_flush: bool = classes.intersects(FpClasses::SUBNORMAL)
            && (flushes("denormal-fp-math") || flushes("denormal-fp-math-f32"));
        if may_flush { flushed(classes) } else { classes }
    }

    /// The product of the first two operands. Each use of an undef may have another sign.
    fn product(&mut self) -> FpClasses {
        let (left, right) = (self.input(0), self.input(1));
        let is_square = matches!(self.at.operands(), [a, b, ..] if a == b) && self.is_defined(0);
        let product: FpClasses = arithmetic(FloatOp::FMul, left, right);
        if is_square { (product & POSITIVE) | passed_on(left) } else { product }
    }

    fn of_integer(&self, op: CastOp) -> Option<FpClasses> {
        let (module, ty) = (self.at.module(), self.at.operand(0)?.ty());
        let scalar =
            if let TypeData::Vector { element, .. } = *module.ty(ty) { element } else { ty };
        let bits: u32 = module.integer_width(scalar)? - u32::from(op == CastOp::SiToFp);
        let mut classes = FpClasses::POSITIVE_NORMAL;
        if bits >= 1 << (exponent_bits(kind_of(module, self.at.ty())?) - 1) {
            classes |= FpClasses::POSITIVE_INFINITY;
        }
        if op == CastOp::SiToFp {
            classes |= negated(classes);
        }
        Some(classes | FpClasses::POSITIVE_ZERO)
    }

    fn of_intrinsic(&mut self) -> Option<FpClasses> {
        let computed: FpClasses = match self.at.intrinsic_name()? {
            "fabs" => return Some(absolute((self.operand)(0))),
            "copysign" => return Some(with_sign((self.operand)(0), (self.operand)(1))),
            "arithmetic" => return Some((self.operand)(0)),
            "canonicalize" => Rule::KEEP.apply(self.input(0)) - FpClasses::SIGNALING_NAN,
            "floor" | "ceil" | "trunc" | "round" | "roundeven" | "rint" | "nearbyint" => {
                Rule::ROUND.apply(self.input(0))
            }
            "sqrt" => Rule::SQUARE_ROOT.apply(self.input(0)),
            "exp" | "exp2" | "exp10" => Rule::EXPONENTIAL.apply(self.input(0)),
            // No logarithm is so small that it could be flushed.
            "log" | "log2" | "log10" => return Some(Rule::LOGARITHM.apply(self.input(0))),
            "sin" | "cos" => Rule::WAVE.apply(self.input(0)),
            "frexp" => Rule::WIDEN.apply(self.input(0)),
            "ldexp" => self.scaling().apply(self.input(0)),
            "powi" => self.power(),
            "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum" => {
                let either: FpClasses = self.input(0) | self.input(1);
                either | passed_on(either)
            }
            "fma" | "fmuladd" => {
                with_either_zero(arithmetic(FloatOp::FAdd, self.product(), self.input(2)))
            }
            _ => return None,
        };
        Some(self.on_this_machine(computed))
    }

    /// The least and the greatest exponent, which is the second operand.
    fn exponents(&self) -> Option<(i128, i128)> {
        self.at.operand(1)?.range()?.signed_bounds()
    }

    fn scaling(&self) -> Rule {
        match self.exponents() {
            Some((0, 0)) => Rule::KEEP,
            Some((0.., _)) => Rule::GROW,
            Some((_, ..=0)) => Rule::SHRINK,
            _ => Rule::SCALE,
        }
    }

    /// Each use of an undef may have another sign, and LLVM expands a power to products.
    fn power(&mut self) -> FpClasses {
        let is_even = self.exponents().is_some_and(|(least, most)| least == most && least % 2 == 0);
        let is_positive: bool = (POSITIVE | FpClasses::NAN).contains(self.input(0));
        if is_positive || is_even && self.is_defined(0) {
            POSITIVE | FpClasses::NAN
        } else {
            FpClasses::all()
        }
    }

    fn is_defined(&self, index: usize) -> bool {
        self.at.operand(index).is_some_and(|it| NoUndef::known(&it).0)
    }
}
