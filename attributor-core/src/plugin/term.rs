//! Small expressions that say what a call computes.

use attributor_ir::{BinaryOp, Inst, IntPredicate};

/// A value in terms of a call's arguments and of the hidden state before the call.
///
/// Constants take the type of what they are combined with. A term whose types do not fit together
/// is [`Term::Unknown`].
///
/// ```
/// use attributor_core::Term;
///
/// // A negative argument is ignored.
/// let level = Term::Argument(0).is_between(0, i32::MAX.into()).select(Term::Argument(0), Term::Current);
/// assert!(level.mentions(&Term::Current));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Term {
    /// Any value.
    Unknown,
    /// The state before the call.
    Current,
    /// Another piece of state before the call, by the name in its [`Properties`](crate::Properties).
    State(String),
    /// An integer; 0 is also the null pointer.
    Constant(i128),
    /// The argument with this index.
    Argument(u32),
    /// What the pointer argument with this index points to before the call. The call must neither
    /// keep that pointer nor write through it.
    Pointee(u32),
    /// What the call returns, for a write whose success is known only at run time.
    Result,
    /// The state before another call, which dominates this one. The engine uses it for brackets.
    Before(Inst),
    /// The state before the call that made the argument with this index, such as a task's descriptor.
    WhenMade(u32),
    /// 1 if a getter of this state is seen to have handed back the argument with this index, else 0.
    IsSaved(u32),
    /// Wrapping integer arithmetic.
    Binary(BinaryOp, Box<[Term; 2]>),
    /// 1 if the comparison holds, else 0.
    Compare(IntPredicate, Box<[Term; 2]>),
    /// The signed maximum.
    Max(Box<[Term; 2]>),
    /// The signed minimum.
    Min(Box<[Term; 2]>),
    /// The second term if the first is not 0, else the third.
    Select(Box<[Term; 3]>),
}

impl From<i128> for Term {
    fn from(value: i128) -> Self {
        Self::Constant(value)
    }
}

impl Term {
    /// `self op other`
    pub fn binary(self, op: BinaryOp, other: impl Into<Self>) -> Self {
        Self::Binary(op, Box::new([self, other.into()]))
    }

    /// 1 if `self predicate other`, else 0.
    pub fn compare(self, predicate: IntPredicate, other: impl Into<Self>) -> Self {
        Self::Compare(predicate, Box::new([self, other.into()]))
    }

    /// 1 if `low <= self <= high` as signed numbers, else 0.
    pub fn is_between(self, low: i128, high: i128) -> Self {
        let above = self.clone().compare(IntPredicate::Sge, low);
        above.binary(BinaryOp::And, self.compare(IntPredicate::Sle, high))
    }

    /// The signed maximum of `self` and `other`.
    pub fn at_least(self, other: impl Into<Self>) -> Self {
        Self::Max(Box::new([self, other.into()]))
    }

    /// The signed minimum of `self` and `other`.
    pub fn at_most(self, other: impl Into<Self>) -> Self {
        Self::Min(Box::new([self, other.into()]))
    }

    /// `then` if `self` is not 0, else `otherwise`.
    pub fn select(self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        Self::Select(Box::new([self, then.into(), otherwise.into()]))
    }

    /// The terms that this one combines.
    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Binary(_, pair) | Self::Compare(_, pair) | Self::Max(pair) | Self::Min(pair) => {
                &pair[..]
            }
            Self::Select(triple) => &triple[..],
            _ => &[],
        }
    }

    /// This term and all that are inside it.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending: smallvec::SmallVec<[&Self; 8]> = smallvec::smallvec![self];
        std::iter::from_fn(move || pending.pop().inspect(|term| pending.extend(term.operands())))
    }

    /// Whether `part` occurs in this term.
    pub fn mentions(&self, part: &Self) -> bool {
        self.walk().any(|term| term == part)
    }
}
