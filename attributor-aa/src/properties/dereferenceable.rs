//! How many bytes may be read at a pointer, and for how long.
//!
//! LLVM takes `dereferenceable` to hold for as long as the value exists, and moves loads past a call
//! that frees the memory. So the state has three counts. An access proves only that the bytes are there
//! now, an alloca that they outlast every callee, and a global that they stay.

use attributor_core::{Bounded, Change, Lattice};
use attributor_ir::{
    AttrFlags, AttrSet, ConstKind, Exactness, Func, GlobalKind, IrAttribute, Linkage, Module,
    Opcode, Type, Value,
};

use super::no_undef::may_poison;
use super::{Boundary, CertainUse, NonNull, Offset, UseKind, ValueAt, ValueProperty};
use crate::pointers::static_size;
use crate::{FunctionFacts, may_rewrite};

/// What is left after an offset is cut to this, so that a pointer that walks soon runs out.
const MOST_AFTER_OFFSET: u32 = 256;

/// The bytes that may be read at a pointer which is not poison: the property behind `dereferenceable`
/// and `dereferenceable_or_null`; LLVM's `AADereferenceable`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dereferenceable {
    /// When it is used; for a parameter, on entry.
    pub(crate) now: u32,
    /// Until the function that has it returns.
    pub(crate) lasting: u32,
    forever: u32,
    /// What `now` is if it is not 0. An access further on shows that, since an object has no holes.
    reach: u32,
    pub(crate) may_be_null: bool,
}

impl Dereferenceable {
    fn momentary(bytes: u64) -> Self {
        let now = u32::try_from(bytes).unwrap_or(u32::MAX - 1);
        Self { now, reach: now, may_be_null: now == 0, ..Self::worst() }
    }

    fn in_frame(bytes: u64) -> Self {
        let state = Self::momentary(bytes);
        Self { lasting: state.now, ..state }
    }

    fn in_global(bytes: u64) -> Self {
        let state = Self::in_frame(bytes);
        Self { forever: state.now, ..state }
    }

    fn with_counts(self, [now, lasting, forever]: [u32; 3]) -> Self {
        Self { now, lasting, forever, reach: now, may_be_null: self.may_be_null || now == 0 }
    }

    fn counts(self) -> [u32; 3] {
        [self.now, self.lasting, self.forever]
    }

    #[inline]
    fn combined(self, other: Self, choose: impl Fn(u32, u32) -> u32) -> Self {
        let counts: [u32; 3] = [
            choose(self.now, other.now),
            choose(self.lasting, other.lasting),
            choose(self.forever, other.forever),
        ];
        Self { reach: choose(self.reach, other.reach), ..self.with_counts(counts) }
    }

    /// The attribute for `bytes` of these. A pointer that is only ever null has none.
    pub(crate) fn attribute_for(&self, bytes: u32) -> Option<IrAttribute> {
        match bytes {
            0 | u32::MAX => None,
            _ if self.may_be_null => Some(IrAttribute::DereferenceableOrNull(bytes.into())),
            _ => Some(IrAttribute::Dereferenceable(bytes.into())),
        }
    }
}

impl Lattice for Dereferenceable {
    fn join(&mut self, other: &Self) -> Change {
        let before = *self;
        self.may_be_null |= other.may_be_null;
        *self = self.combined(*other, u32::min);
        Change::when(*self != before)
    }
}

impl Bounded for Dereferenceable {
    fn best() -> Self {
        Self {
            now: u32::MAX,
            lasting: u32::MAX,
            forever: u32::MAX,
            reach: u32::MAX,
            may_be_null: false,
        }
    }

    fn worst() -> Self {
        Self { now: 0, lasting: 0, forever: 0, reach: 0, may_be_null: true }
    }
}

impl ValueProperty for Dereferenceable {
    type State = Self;
    const NAME: &'static str = "dereferenceable";

    #[inline]
    fn applies(module: &Module, ty: Type) -> bool {
        module.is_pointer(ty)
    }

    fn known(at: &ValueAt<'_>) -> Self {
        let module: &Module = at.module();
        let may_say_or_null: bool = !may_access_null(at);
        if at.constant() == Some(&ConstKind::Null) && may_say_or_null {
            return Self { may_be_null: true, ..Self::best() };
        }
        if let Some(bytes) = bytes_in_global(at) {
            return Self::in_global(bytes);
        }
        if let Some(bytes) = bytes_in_frame(at) {
            return Self::in_frame(bytes);
        }
        match (at.value(), at.attributes().next()) {
            (Some(Value::Arg(index)), Some(attrs)) if attrs.has(AttrFlags::BY_VAL) => {
                let parameter = module.function(at.function().func).parameters[index as usize];
                let size =
                    module.pointee_type(parameter.attrs).and_then(|it| module.store_size(it));
                Self::in_frame(size.unwrap_or(0))
            }
            (Some(Value::Arg(_)), Some(attrs)) if !may_say_or_null => {
                Self::momentary(attrs.dereferenceable())
            }
            (Some(Value::Arg(_)), Some(attrs)) => {
                let or_null =
                    Self { may_be_null: true, ..Self::momentary(attrs.dereferenceable_or_null()) };
                Self::both(&Self::momentary(attrs.dereferenceable()), &or_null)
            }
            _ => Self::worst(),
        }
    }

    #[inline]
    fn both(a: &Self, b: &Self) -> Self {
        let both =
            Self { may_be_null: a.may_be_null && b.may_be_null, ..*a }.combined(*b, u32::max);
        if both.may_be_null { both } else { Self { now: both.reach, ..both } }
    }

    fn attribute(state: &Self) -> Option<IrAttribute> {
        state.attribute_for(state.lasting)
    }

    /// The attribute makes poison undefined behaviour, and a select gives that for a poison condition.
    fn transfer(at: &ValueAt<'_>, _: &mut dyn FnMut(usize) -> Self) -> Option<Self> {
        let opcode: Opcode = at.inst()?.opcode;
        (opcode == Opcode::Select
            || at.is_call_that_poisons()
            || opcode.is_call() && may_access_null(at))
        .then(Self::worst)
    }

    #[inline]
    fn implied_by(used: &CertainUse<'_>) -> Self {
        let stated = match used.kind() {
            UseKind::Argument(_) => used.attributes().map(AttrSet::dereferenceable).max(),
            _ => None,
        };
        Self::momentary(used.accessed_bytes().max(stated).unwrap_or(0))
    }

    #[inline]
    fn offset(at: &ValueAt<'_>) -> Option<Offset> {
        let offset: Offset = at.offset().filter(|it| it.constant().is_some())?;
        // Any other index could make the result poison, even if the sum is right.
        let goes_forwards = |index: &Value| matches!(*index, Value::Const(it) if at.module().signed_integer(it) >= Some(0));
        at.operands()[1..].iter().all(goes_forwards).then_some(offset)
    }

    fn at_offset(base: &Self, offset: Offset) -> Self {
        match offset.constant() {
            Some(bytes @ 0..) if !base.may_be_null => base.with_counts(
                base.counts().map(|it| it.saturating_sub(bytes as u32).min(MOST_AFTER_OFFSET)),
            ),
            _ => Self::worst(),
        }
    }

    /// Only a step that is in bounds shows that both ends are in one object.
    fn at_base(derived: &Self, offset: Offset) -> Self {
        let Some(bytes @ 0..) = offset.constant().filter(|_| derived.now > 0) else {
            return Self::worst();
        };
        let state = Self::momentary(bytes as u64 + u64::from(derived.now));
        if offset.is_in_bounds { state } else { Self { reach: state.now, ..Self::worst() } }
    }

    fn across(state: Self, boundary: Boundary, attrs: &AttrSet) -> Self {
        match boundary {
            _ if may_poison(attrs) => Self::worst(),
            Boundary::Argument => state.with_counts([state.lasting, state.lasting, state.forever]),
            Boundary::DetachedArgument | Boundary::Result => state.with_counts([state.forever; 3]),
        }
    }

    fn trusts_uses_in(module: &Module, func: Func) -> bool {
        // A caller's "or null" must not meet an access of null.
        NonNull::trusts_uses_in(module, func)
            || !module.is_sanitized(func) && module.is_visible_outside(module.function(func).global)
    }

    fn queried_values(_: FunctionFacts<'_>) -> Vec<Value> {
        Vec::new()
    }
}

/// Whether null is an address like any other for `at`. Such a value must never be "null or these
/// bytes", because an access is taken to rule out the first.
fn may_access_null(at: &ValueAt<'_>) -> bool {
    let (module, func) = (at.module(), at.function().func);
    module.address_space(at.ty()) != Some(0)
        || module.attrs(module.function(func).attrs).has(AttrFlags::NULL_POINTER_IS_VALID)
}

/// The bytes from `at` to the end of a variable whose size no other file can change.
fn bytes_in_global(at: &ValueAt<'_>) -> Option<u64> {
    let (module, (global, offset)) = (at.module(), at.place_in_global()?);
    let GlobalKind::Variable(variable) = &module.global(global).kind else { return None };
    // Of several common symbols, the linker keeps the largest.
    let is_sure: bool = module.exactness(global) != Exactness::Unknown
        || module.global(global).linkage == Linkage::Common;
    if !is_sure || module.global(global).thread_local {
        return None;
    }
    module.store_size(variable.ty)?.checked_sub(offset.try_into().ok()?)
}

/// The size of the alloca `at`, if it is a part of the frame. A coroutine's frame is on the heap.
fn bytes_in_frame(at: &ValueAt<'_>) -> Option<u64> {
    let (function, Value::Inst(inst)) = (at.function(), at.value()?) else { return None };
    static_size(at.module(), function.body, inst)
        .filter(|_| may_rewrite(at.module(), function.func))
}
