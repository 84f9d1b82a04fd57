//! The trait that defines a property.

use attributor_core::Bounded;
use attributor_ir::{AttrSet, Func, Inst, IrAttribute, Module, Type, Value};

use super::certain_use::CertainUse;
use super::offset::Offset;
use super::value_at::ValueAt;
use crate::FunctionFacts;

/// A way from one function to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Boundary {
    /// Into a callee.
    Argument,
    /// Into a callee that may still run when its caller has ended, such as a thread or a coroutine.
    DetachedArgument,
    /// Back to a caller.
    Result,
}

/// A fact about a value that holds wherever the value is not poison, for as long as it exists.
///
/// Any method may answer with a worse state than is true. One that is given a state must not answer
/// better for a worse one.
///
/// ```
/// use attributor_aa::passes::AnnotateProperty;
/// use attributor_aa::properties::{ValueAt, ValueProperty};
/// use attributor_core::{Holds, Journal, Schedule, Settings};
/// use attributor_ir::{FpClasses, IrAttribute, Module, Printing, Type, TypeData};
/// use attributor_ir::{CastOp, Opcode};
///
/// /// A float that was converted from an integer is a number.
/// struct NotNan;
///
/// impl ValueProperty for NotNan {
///     type State = Holds;
///     const NAME: &'static str = "not-nan";
///
///     fn applies(module: &Module, ty: Type) -> bool {
///         matches!(module.ty(ty), TypeData::Float(_))
///     }
///
///     fn known(at: &ValueAt<'_>) -> Holds {
///         Holds(at.inst().is_some_and(|inst| inst.opcode == Opcode::Cast(CastOp::SiToFp)))
///     }
///
///     fn both(a: &Holds, b: &Holds) -> Holds {
///         Holds(a.0 || b.0)
///     }
///
///     fn attribute(state: &Holds) -> Option<IrAttribute> {
///         state.0.then_some(IrAttribute::NoFpClass(FpClasses::NAN))
///     }
/// }
///
/// let mut module = Module::parse(
///     "define float @f(i32 %x, float nofpclass(inf) %y) {
///        %r = sitofp i32 %x to float
///        ret float %r
///      }",
/// )?;
/// let mut schedule = Schedule::default();
/// schedule.add(AnnotateProperty::<NotNan>::default());
/// schedule.run(&mut module, &Settings::default(), &mut Journal::default());
/// let text = module.to_bytes(Printing::Lossless);
/// assert!(String::from_utf8_lossy(&text).contains("define nofpclass(nan) float @f"));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub trait ValueProperty: 'static {
    /// What is known about one value. A join gives what holds of a value that may be either.
    type State: Bounded + PartialEq + Send + Sync;

    /// What `--passes`, remarks and statistics call it.
    const NAME: &'static str;

    /// Whether values of type `ty` can have the property.
    fn applies(module: &Module, ty: Type) -> bool;

    /// What holds of a value by itself: from its attributes, its instruction or the built-in facts.
    /// It is never asked about the constant `undef`, which has the worst state.
    fn known(at: &ValueAt<'_>) -> Self::State;

    /// What holds of a value of which `a` and `b` both hold: the meet of the lattice.
    fn both(a: &Self::State, b: &Self::State) -> Self::State;

    /// The attribute that says `state`, if any does.
    fn attribute(state: &Self::State) -> Option<IrAttribute>;

    /// The state of the instruction `at`, given that of each operand by its index. `None` for an
    /// instruction that it has no rule for, which must not depend on the operands' states. Phis,
    /// selects and calls then follow the built-in rules.
    fn transfer(
        _at: &ValueAt<'_>,
        _operand: &mut dyn FnMut(usize) -> Self::State,
    ) -> Option<Self::State> {
        None
    }

    /// What must hold of a value, or else `used` is undefined behaviour. To become poison is not
    /// enough.
    fn implied_by(_used: &CertainUse<'_>) -> Self::State {
        Self::State::worst()
    }

    /// For a `getelementptr` or a pointer's `bitcast`: its distance from its base, if the property
    /// passes between the two by [`at_offset`](Self::at_offset) and [`at_base`](Self::at_base).
    /// [`ValueAt::offset`] computes it.
    fn offset(_at: &ValueAt<'_>) -> Option<Offset> {
        None
    }

    /// The state of a pointer that is `offset` past one in the state `base`.
    fn at_offset(_base: &Self::State, _offset: Offset) -> Self::State {
        Self::State::worst()
    }

    /// The state of a pointer, if a use implies `derived` of the one that is `offset` past it.
    fn at_base(_derived: &Self::State, _offset: Offset) -> Self::State {
        Self::State::worst()
    }

    /// The state of a value in `state` after it has passed `boundary`, where it meets `attrs`. A
    /// property that rules out poison, or that lasts only for a time, may be lost there.
    fn across(state: Self::State, _boundary: Boundary, _attrs: &AttrSet) -> Self::State {
        state
    }

    /// Whether the uses and the offsets in `func` count at all.
    fn trusts_uses_in(_module: &Module, _func: Func) -> bool {
        true
    }

    /// The values in `function` whose states passes will read. Parameters, results and all
    /// that flows into them are solved anyway, so to name fewer only saves time.
    fn queried_values(function: FunctionFacts<'_>) -> Vec<Value> {
        function.live_insts().map(Value::Inst).collect()
    }

    /// The same for operands of live instructions, each as its user and its index.
    fn queried_operands(_function: FunctionFacts<'_>) -> Vec<(Inst, usize)> {
        Vec::new()
    }
}

/// Adds what `more` says to `state`. It is not called if nothing could be better than `state`.
#[inline]
pub(super) fn improve<P: ValueProperty>(state: &mut P::State, more: impl FnOnce() -> P::State) {
    if *state != P::State::best() {
        *state = P::both(state, &more());
    }
}
