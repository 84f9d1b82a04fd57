//! The lattice of what is known about one value.
//!
//! SCCP's lattice has three levels: unreached, one constant, anything. Here integers climb from one
//! constant through small sets and ranges, and pointers through "not null". A fact bounds the value
//! wherever it is not poison.
//!
//! Three different things lie at the bottom, and [`Doubts`] tells them apart:
//!
//! | Fact | Doubts | Joined with the constant 5 |
//! |---|---|---|
//! | [unreached](Fact::UNREACHED) | none | 5 |
//! | [poison](Fact::POISON) | `UNDEFINED` | 5, or poison |
//! | [undef](Fact::UNDEF) | both | 5, if the undef is chosen to be 5 |

use std::borrow::Cow;
use std::sync::Arc;

use attributor_core::Change;
use attributor_ir::{
    Const, ConstKind, GlobalKind, Linkage, Module, Operand, Type, TypeData, Value,
};
use smallvec::SmallVec;

use crate::float::Number;
use crate::integer::Integers;

/// The most fields of a struct that are followed one by one.
pub(crate) const MAX_FIELDS: usize = 4;

/// The values that something may have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Values {
    /// No defined value has arrived: it is unreached, poison or undef.
    #[default]
    NoneDefined,
    /// Neither empty nor full.
    Integers(Integers),
    Null,
    /// A constant pointer that is not null.
    Address(Const),
    NonNull,
    /// Any other constant.
    Constant(Const),
    /// A floating-point number that has been computed, and that the module may not have as a constant.
    Number(Number),
    /// A small struct. The fields are not structs themselves.
    Fields(Arc<[Fact]>),
    Anything,
}

bitflags::bitflags! {
    /// Reasons to handle a fact with care.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub(crate) struct Doubts: u8 {
        /// It may be poison or undef, so freezing it may give anything.
        const UNDEFINED = 1;
        /// The values hold for some choice of an undef, not for all. That justifies folding a use,
        /// and never an attribute, which would turn the other choices into poison.
        const INCLUDES_UNDEF = 2;
    }
}

/// What is known about one value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fact {
    pub(crate) values: Values,
    pub(crate) doubts: Doubts,
    /// The parameter of the function's value graph that it equals. It means nothing in other frames.
    pub(crate) equals: Option<u16>,
}

impl Fact {
    pub(crate) const UNREACHED: Self = Self::new(Values::NoneDefined, Doubts::empty());
    pub(crate) const POISON: Self = Self::new(Values::NoneDefined, Doubts::UNDEFINED);
    pub(crate) const UNDEF: Self = Self::new(Values::NoneDefined, Doubts::all());
    pub(crate) const UNKNOWN: Self = Self::new(Values::Anything, Doubts::UNDEFINED);

    pub(crate) const fn new(values: Values, doubts: Doubts) -> Self {
        Self { values, doubts, equals: None }
    }

    pub(crate) fn from_integers(integers: Integers, doubts: Doubts) -> Self {
        if integers.is_full() {
            Self::new(
                Values::Anything,
                (doubts - Doubts::INCLUDES_UNDEF) | Self::undefined_if(doubts),
            )
        } else if integers.is_empty() {
            Self::new(Values::NoneDefined, doubts | Self::undefined_if(doubts))
        } else {
            Self::new(Values::Integers(integers), doubts)
        }
    }

    fn undefined_if(doubts: Doubts) -> Doubts {
        if doubts.is_empty() { doubts } else { Doubts::UNDEFINED }
    }

    /// `value`, cut to `width` bits.
    pub(crate) fn integer(width: u32, value: u128) -> Self {
        Self::from_integers(Integers::constant(width, truncate(value, width)), Doubts::empty())
    }

    /// The value whose bits are all 0.
    pub(crate) fn zero(module: &Module, ty: Type) -> Self {
        match tracked_width(module, ty) {
            Some(width) => Self::integer(width, 0),
            None if module.address_space(ty) == Some(0) => Self::new(Values::Null, Doubts::empty()),
            None => Self::UNKNOWN,
        }
    }

    pub(crate) fn of_constant(module: &Module, constant: Const) -> Self {
        let data = module.constant(constant);
        let Some(types) = small_struct(module, data.ty) else {
            return Self::of_scalar(module, constant);
        };
        let fields = match &data.kind {
            ConstKind::Aggregate(parts) if parts.len() == types.len() => {
                parts.iter().map(|&part| Self::of_scalar(module, part)).collect()
            }
            ConstKind::Zero => types.iter().map(|&ty| Self::zero(module, ty)).collect(),
            _ => return Self::of_scalar(module, constant),
        };
        Self::new(Values::Fields(fields), Doubts::empty())
    }

    fn of_scalar(module: &Module, constant: Const) -> Self {
        let data = module.constant(constant);
        match (&data.kind, tracked_width(module, data.ty)) {
            (ConstKind::Int(value), Some(width)) => Self::integer(width, *value),
            (ConstKind::Null, _) => Self::new(Values::Null, Doubts::empty()),
            (ConstKind::Undef, _) => Self::UNDEF,
            (ConstKind::Poison, _) => Self::POISON,
            (ConstKind::Literal(_), _) => Self::new(Values::Constant(constant), Doubts::empty()),
            (ConstKind::Global(_) | ConstKind::Expression(_), _) => {
                Self::of_address(module, constant)
            }
            _ => Self::UNKNOWN,
        }
    }

    /// The address of a global, or of something inside one.
    fn of_address(module: &Module, constant: Const) -> Self {
        let (base, doubts) = match &module.constant(constant).kind {
            ConstKind::Expression(offset)
                if offset.flags.contains(attributor_ir::InstFlags::INBOUNDS)
                    && offset.operands[1..]
                        .iter()
                        .all(|&index| module.integer(index).is_some()) =>
            {
                (offset.operands[0], Doubts::UNDEFINED)
            }
            _ => (constant, Doubts::empty()),
        };
        let Some(global) = module.addressed_global(base) else { return Self::UNKNOWN };
        let data = module.global(global);
        let never_null = data.linkage != Linkage::ExternWeak
            && module.address_space(module.constant(constant).ty) == Some(0)
            && matches!(data.kind, GlobalKind::Function(_) | GlobalKind::Variable(_))
            && module.attachment(&data.attachments, "absolute_symbol").is_none();
        // Each thread has its own address for a thread-local, and the linker may discard a local
        // member of a comdat, so neither may be named in another function.
        let stays_put = data.thread_local || (data.linkage.is_local() && data.comdat.is_some());
        match (never_null, stays_put) {
            (true, false) => Self::new(Values::Address(constant), doubts),
            (true, true) => Self::new(Values::NonNull, doubts),
            (false, _) => Self::UNKNOWN,
        }
    }

    /// Whether no value but poison has arrived.
    #[inline]
    pub(crate) fn is_unreached_or_poison(&self) -> bool {
        matches!(self.values, Values::NoneDefined) && !self.doubts.contains(Doubts::INCLUDES_UNDEF)
    }

    /// Whether it says nothing about the value's bits.
    #[inline]
    pub(crate) fn is_unknown(&self) -> bool {
        matches!(self.values, Values::Anything)
    }

    pub(crate) fn is_non_null(&self) -> bool {
        matches!(self.values, Values::NonNull | Values::Address(_))
    }

    pub(crate) fn as_integer(&self) -> Option<u128> {
        match &self.values {
            Values::Integers(integers) => integers.as_constant(),
            _ => None,
        }
    }

    /// The constant of type `ty` that may replace the value.
    pub(crate) fn as_operand(&self, ty: Type) -> Option<Operand> {
        match &self.values {
            Values::Integers(integers) => Some(Operand::Int(ty, integers.as_constant()?)),
            Values::Null => Some(Operand::Null(ty)),
            Values::Address(constant) | Values::Constant(constant) => {
                Some(Operand::Value(Value::Const(*constant)))
            }
            Values::NoneDefined
            | Values::NonNull
            | Values::Number(_)
            | Values::Fields(_)
            | Values::Anything => None,
        }
    }

    /// The values as integers. For a plain undef the choice is 0.
    #[inline]
    pub(crate) fn integers(&self, width: u32) -> Cow<'_, Integers> {
        match &self.values {
            Values::Integers(integers) => Cow::Borrowed(integers),
            Values::NoneDefined if self.is_unreached_or_poison() => {
                Cow::Owned(Integers::empty(width))
            }
            Values::NoneDefined => Cow::Owned(Integers::constant(width, 0)),
            _ => Cow::Owned(Integers::full(width)),
        }
    }

    /// One field of a small struct.
    pub(crate) fn field(&self, index: usize) -> Self {
        match &self.values {
            Values::Fields(fields) if index < fields.len() => {
                Self { doubts: fields[index].doubts | self.doubts, ..fields[index].clone() }
            }
            Values::NoneDefined => self.detached(),
            _ => Self::new(Values::Anything, Self::undefined_if(self.doubts)),
        }
    }

    /// A struct with these fields.
    pub(crate) fn of_fields(fields: impl Iterator<Item = Self>) -> Self {
        let flat = |field: Self| match field.values {
            Values::Fields(_) => Self::UNKNOWN,
            _ => field.detached(),
        };
        Self::new(Values::Fields(fields.map(flat).collect()), Doubts::empty())
    }

    /// The same fact, fit to be carried into another frame.
    #[inline]
    pub(crate) fn detached(&self) -> Self {
        Self::new(self.values.clone(), self.doubts)
    }

    /// Makes `self` cover `other` too, keeping sets of up to `cap` integers.
    pub(crate) fn join(&mut self, other: &Self, cap: usize) -> Change {
        let adds_nothing = |fact: &Self| fact.is_unreached_or_poison() && fact.equals.is_none();
        let equals = if adds_nothing(self) {
            other.equals
        } else if adds_nothing(other) || self.equals == other.equals {
            self.equals
        } else {
            None
        };
        let mut doubts = self.doubts | other.doubts;
        let had_fields =
            [&self.values, &other.values].iter().any(|v| matches!(v, Values::Fields(_)));
        let change = self.join_values(&other.values, cap);
        if self.is_unknown() {
            // The fields kept their own doubts, and no choice is needed to say nothing.
            doubts = if had_fields { Doubts::UNDEFINED } else { Self::undefined_if(doubts) };
        }
        // Two different parameters that are both poison so far must not read as "nothing yet".
        let loses_equality = equals.is_none() && (self.equals.is_some() || other.equals.is_some());
        if loses_equality && self.is_unreached_or_poison() {
            doubts = Doubts::all();
        }
        let change = change | Change::when(doubts != self.doubts || equals != self.equals);
        self.doubts = doubts;
        self.equals = equals;
        change
    }

    fn join_values(&mut self, other: &Values, cap: usize) -> Change {
        use Values::{Address, Anything, Fields, NonNull, NoneDefined};
        self.values = match (&mut self.values, other) {
            (_, NoneDefined) | (Anything, _) | (NonNull, NonNull | Address(_)) => {
                return Change::Unchanged;
            }
            (NoneDefined, _) => other.clone(),
            (Values::Integers(mine), Values::Integers(theirs)) => {
                let change = mine.join(theirs, cap);
                if !mine.is_full() {
                    return change;
                }
                Anything
            }
            (mine, _) if mine == other => return Change::Unchanged,
            (Address(_), Address(_) | NonNull) => NonNull,
            (Fields(mine), Fields(theirs)) if mine.len() == theirs.len() => {
                let pairs = Arc::make_mut(mine).iter_mut().zip(theirs.iter());
                return pairs.fold(Change::Unchanged, |change, (a, b)| change | a.join(b, cap));
            }
            _ => Anything,
        };
        Change::Changed
    }

    /// Makes a range that has grown from `previous` jump to the next of `thresholds`, or else to the end
    /// of its type. A set of up to `cap` integers stays as it is.
    pub(crate) fn widen(&mut self, previous: &Values, thresholds: &[u128], cap: usize) {
        if let (Values::Integers(now), Values::Integers(before)) = (&self.values, previous)
            && now != before
            && !now.has_at_most(cap)
        {
            let mut now = now.clone();
            let cut: SmallVec<[u128; 16]> =
                thresholds.iter().map(|&bound| truncate(bound, now.width())).collect();
            now.widen(before, &cut);
            *self = Self { equals: self.equals, ..Self::from_integers(now, self.doubts) };
        }
    }

    /// Applies a promise whose breach makes the value poison, such as `range` or `nonnull`.
    /// A `promise` without doubts is `noundef`: the breach is then undefined behaviour.
    pub(crate) fn restricted(mut self, promise: &Self) -> Self {
        if !promise.is_unknown() && !matches!(self.values, Values::NoneDefined) {
            let values = match (&self.values, &promise.values) {
                (Values::Anything, _) => promise.values.clone(),
                (Values::Integers(mine), Values::Integers(bound)) => {
                    Self::from_integers(mine.intersect(bound), Doubts::empty()).values
                }
                _ => self.values.clone(),
            };
            if values != self.values || (values == Values::Null && promise.is_non_null()) {
                self.doubts |= Doubts::UNDEFINED;
                self.values = values;
            }
        }
        if promise.doubts.is_empty() && !self.doubts.contains(Doubts::INCLUDES_UNDEF) {
            self.doubts = Doubts::empty();
        }
        self
    }
}

impl Fact {
    /// The fact in words, without its equality.
    pub(crate) fn display(&self, module: &Module) -> String {
        let values = self.display_values(module);
        match self.values {
            Values::NoneDefined | Values::Fields(_) => values,
            _ if self.doubts.contains(Doubts::INCLUDES_UNDEF) => values + " or undef",
            _ if self.doubts.is_empty() => values + " noundef",
            _ => values,
        }
    }

    /// Its values in words.
    pub(crate) fn display_values(&self, module: &Module) -> String {
        match &self.values {
            Values::NoneDefined if self.doubts.is_empty() => "no value".to_owned(),
            Values::NoneDefined if self.is_unreached_or_poison() => "poison".to_owned(),
            Values::NoneDefined => "undef".to_owned(),
            Values::Integers(integers) => integers.to_string(),
            Values::Null => "null".to_owned(),
            Values::Address(constant) | Values::Constant(constant) => {
                module.display_constant(*constant)
            }
            Values::NonNull => "nonnull".to_owned(),
            Values::Number(number) => format!("{:?}", number.value()),
            Values::Fields(fields) => {
                let fields: Vec<String> =
                    (0..fields.len()).map(|index| self.field(index).display(module)).collect();
                format!("({})", fields.join(", "))
            }
            Values::Anything => "anything".to_owned(),
        }
    }
}

/// The low `width` bits of `value`.
pub(crate) fn truncate(value: u128, width: u32) -> u128 {
    value & (u128::MAX >> (128 - width))
}

/// The width of `ty`, if it is an integer type that is analysed.
#[inline]
pub(crate) fn tracked_width(module: &Module, ty: Type) -> Option<u32> {
    module.integer_width(ty).filter(|width| (1..=128).contains(width))
}

/// Whether values of type `ty` are followed through memory.
#[inline]
pub(crate) fn is_scalar(module: &Module, ty: Type) -> bool {
    matches!(module.ty(ty), TypeData::Integer(_) | TypeData::Pointer { .. } | TypeData::Float(_))
}

/// The field types of `ty`, if it is a struct of a few scalars.
#[inline]
pub(crate) fn small_struct(module: &Module, ty: Type) -> Option<&[Type]> {
    if !matches!(module.ty(ty), TypeData::Struct { .. } | TypeData::Named(_)) {
        return None;
    }
    let TypeData::Struct { fields, .. } = module.structure(ty) else { return None };
    let fits = (1..=MAX_FIELDS).contains(&fields.len());
    (fits && fields.iter().all(|&field| is_scalar(module, field))).then_some(&fields[..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples() -> Vec<Fact> {
        let parameter = |index, fact: Fact| Fact { equals: Some(index), ..fact };
        vec![
            Fact::UNREACHED,
            Fact::POISON,
            Fact::UNDEF,
            Fact::UNKNOWN,
            Fact::new(Values::Anything, Doubts::empty()),
            Fact::integer(8, 2),
            Fact::integer(8, 4),
            parameter(0, Fact::integer(8, 2)),
            parameter(1, Fact::UNKNOWN),
            Fact::new(Values::Null, Doubts::empty()),
            Fact::new(Values::NonNull, Doubts::empty()),
        ]
    }

    fn joined(a: &Fact, b: &Fact) -> Fact {
        let mut result = a.clone();
        assert_eq!(result.join(b, 7).is_changed(), result != *a, "{a:?} with {b:?}");
        result
    }

    #[test]
    fn joining_obeys_the_lattice_laws() {
        for a in &samples() {
            assert_eq!(joined(a, a), *a);
            assert_eq!(joined(a, &Fact::UNKNOWN), Fact::UNKNOWN);
            for b in &samples() {
                assert_eq!(joined(a, b), joined(b, a));
                for c in &samples() {
                    assert_eq!(joined(&joined(a, b), c), joined(a, &joined(b, c)));
                }
            }
        }
    }

    #[test]
    fn undef_breaks_an_equality_and_poison_does_not() {
        let argument = Fact { equals: Some(0), ..Fact::UNKNOWN };
        assert_eq!(joined(&argument, &Fact::UNDEF).equals, None);
        assert_eq!(joined(&argument, &Fact::POISON).equals, Some(0));
    }
}
