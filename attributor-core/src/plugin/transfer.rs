//! What value analysis is told about each instruction, beyond what the IR says.
//!
//! A simplifier describes and the analysis computes. Hidden state becomes *variables* that the
//! analysis puts in SSA form and solves together with values and liveness, so a folded getter can
//! kill a branch, which kills a setter, which folds another getter, all in one fixpoint.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use attributor_ir::{Callback, Func, Inst, Type};

use super::Term;

/// The transfers of one state of a module. Every default describes nothing.
pub trait Transfers: Sync {
    /// What the instruction `inst` of `func` does, beyond what the IR says.
    fn transfer(&self, func: Func, inst: Inst) -> Option<&Transfer> {
        let _ = (func, inst);
        None
    }

    /// The hidden variables, at most [`VariableSet::CAPACITY`] of them.
    fn variables(&self) -> &[VariableInfo] {
        &[]
    }

    /// The variable that [`Term::State`] means by `name`.
    fn variable_named(&self, name: &str) -> Option<Variable> {
        let _ = name;
        None
    }

    /// What people call `variable`.
    fn variable_name(&self, variable: Variable) -> &str {
        let _ = variable;
        "state"
    }

    /// The variables to follow in `func`. Each keeps its value wherever no transfer mentions it.
    fn tracked(&self, func: Func) -> VariableSet {
        let _ = func;
        VariableSet::EMPTY
    }
}

/// No transfers.
impl Transfers for () {}

/// An index into [`Transfers::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(pub u8);

impl Variable {
    /// The index.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// What is always true of a variable.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct VariableInfo {
    /// Its type.
    pub ty: Type,
    /// Its least and greatest value, signed.
    pub range: Option<(i128, i128)>,
}

impl VariableInfo {
    /// A variable of type `ty` that stays within `range`.
    pub fn new(ty: Type, range: Option<(i128, i128)>) -> Self {
        Self { ty, range }
    }
}

/// A set of variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct VariableSet(u64);

impl VariableSet {
    /// How many variables there can be.
    pub const CAPACITY: usize = 64;
    /// No variable.
    pub const EMPTY: Self = Self(0);
    /// Every variable.
    pub const ALL: Self = Self(u64::MAX);

    /// Whether it has no member.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The number of members.
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether `variable` is a member.
    pub fn contains(self, variable: Variable) -> bool {
        self.0 >> variable.0 & 1 == 1
    }

    /// Where `variable` comes among the members.
    pub fn position(self, variable: Variable) -> Option<usize> {
        self.contains(variable).then(|| (self.0 & ((1 << variable.0) - 1)).count_ones() as usize)
    }

    /// The members in ascending order.
    pub fn iter(self) -> impl Iterator<Item = Variable> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let lowest = (rest != 0).then(|| Variable(rest.trailing_zeros() as u8));
            rest &= rest.wrapping_sub(1);
            lowest
        })
    }
}

impl From<Variable> for VariableSet {
    fn from(variable: Variable) -> Self {
        Self(1 << variable.0)
    }
}

impl FromIterator<Variable> for VariableSet {
    fn from_iter<I: IntoIterator<Item = Variable>>(variables: I) -> Self {
        variables.into_iter().fold(Self::EMPTY, |set, variable| set | variable.into())
    }
}

impl BitOr for VariableSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for VariableSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for VariableSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for VariableSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// What one instruction does to its result, to memory and to the variables.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Transfer {
    /// The variables that may hold anything once it has finished.
    pub clobbers: VariableSet,
    /// The variables that may hold anything if it unwinds.
    pub unwind_clobbers: VariableSet,
    /// Whether the call cannot unwind, whatever its attributes say.
    pub never_unwinds: bool,
    /// The variables that end up as the body of the callee, which tracks them, leaves them.
    pub follows: VariableSet,
    /// What it computes. All terms see the state before the call.
    pub assignments: Vec<Assignment>,
}

/// One thing that a call computes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assignment {
    /// Where the value goes.
    pub target: Target,
    /// The variable that [`Term::Current`] means, and that the target may mean.
    pub variable: Option<Variable>,
    /// The value.
    pub term: Term,
}

impl Assignment {
    /// `target` gets the value of `term`.
    pub fn new(target: Target, variable: Option<Variable>, term: Term) -> Self {
        Self { target, variable, term }
    }
}

/// Where a call puts a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// In its result.
    Result,
    /// In the variable.
    Variable,
    /// At the pointer argument with this index, which it does not keep. The type is the variable's.
    Pointee(u32),
    /// In the variable, as the callback finds it on entry.
    CallbackEntry,
    /// Nowhere: after the fixpoint, the simplifier asks for the value.
    Note,
    /// Nowhere: after the fixpoint, the simplifier asks whether the value is not 0, as an `i1`.
    Probe,
}

/// A declared function that runs one of its arguments.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Broker {
    /// Which argument it runs, and what it passes on.
    pub callback: Callback,
    /// Whether every run has finished when it returns, and it does nothing else with what it passes
    /// on. That is true of a fork, and false of `pthread_create`.
    pub waits: bool,
}

impl Broker {
    /// A broker whose callback may run at any later time.
    pub fn new(callback: Callback) -> Self {
        Self { callback, waits: false }
    }

    /// A broker whose callback has finished when it returns.
    pub fn waiting(callback: Callback) -> Self {
        Self { callback, waits: true }
    }
}
