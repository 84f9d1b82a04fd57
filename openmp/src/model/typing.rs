//! Checks the terms of a model against its signatures, and infers the type of each state.
//!
//! The engine takes an ill-typed term for an unknown value. That is safe but silent, so a model file
//! is refused instead. The recursion here is bounded by the length limit on expressions.

use attributor_core::Term;
use attributor_ir::{BinaryOp, IntPredicate};

use super::description::State;
use super::document::{Checked, Problem};
use super::signature::{Signature, ValueType};

/// A term, with what it takes to check it once the types of the states are known.
pub(super) struct Obligation {
    pub(super) term: Term,
    pub(super) role: Role,
    pub(super) state: usize,
    pub(super) signature: Signature,
    pub(super) offset: usize,
}

/// Where the value of a term goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    State,
    /// Through an out-parameter, with the type of the state.
    Stored,
    Result,
    Condition,
}

pub(super) fn check(states: &mut [State], obligations: &[Obligation]) -> Checked<()> {
    for obligation in obligations {
        let state = &mut states[obligation.state];
        state.ty = state.ty.take().or_else(|| obligation.implied_state_type().cloned());
    }
    // A pointer does not tell how many bytes are meant, and a guess could be wrong code.
    for obligation in obligations.iter().filter(|obligation| obligation.accesses_memory()) {
        let state = &states[obligation.state];
        if state.ty.as_ref().and_then(ValueType::predefined).is_none() {
            let name = &state.properties.name;
            let message = format!("`{name}` is passed through a pointer, so it needs a `type`");
            return Err(Problem { offset: obligation.offset, message });
        }
    }
    for state in states.iter_mut() {
        let ty = state.ty.get_or_insert(ValueType::Integer(32));
        state.properties.ty = ty.predefined();
        let Some((least, greatest)) = state.properties.range else { continue };
        let holds = |value| matches!(*ty, ValueType::Integer(width) if fits_signed(value, width));
        if !holds(least) || !holds(greatest) {
            let message = format!("this range is not one of signed `{ty}` values");
            return Err(Problem { offset: state.range_offset, message });
        }
    }
    obligations.iter().try_for_each(|obligation| {
        let checked = obligation.check(states);
        checked.map_err(|message| Problem { offset: obligation.offset, message })
    })
}

impl Obligation {
    fn accesses_memory(&self) -> bool {
        self.role == Role::Stored || self.term.walk().any(|term| matches!(term, Term::Pointee(_)))
    }

    fn implied_state_type(&self) -> Option<&ValueType> {
        match (self.role, &self.term) {
            (Role::State, term) => {
                Scope { signature: &self.signature, state: None, all: &[] }.type_of(term)
            }
            (Role::Result, Term::Current) => self.signature.returned().ok(),
            _ => None,
        }
    }

    fn check(&self, all: &[State]) -> Result<(), String> {
        let state: &State = &all[self.state];
        let scope = Scope { signature: &self.signature, state: Some(state), all };
        let expected = match self.role {
            Role::State | Role::Stored => state.ty.as_ref(),
            Role::Result => Some(self.signature.returned()?),
            Role::Condition => scope.type_of(&self.term),
        };
        scope.check(&self.term, expected)
    }
}

/// What gives the leaves of a term their types.
#[derive(Clone, Copy)]
struct Scope<'s> {
    signature: &'s Signature,
    state: Option<&'s State>,
    all: &'s [State],
}

impl<'s> Scope<'s> {
    /// `None` if the term takes the type of what it is combined with.
    fn type_of(self, term: &Term) -> Option<&'s ValueType> {
        match term {
            Term::Current | Term::Pointee(_) | Term::WhenMade(_) => self.state?.ty.as_ref(),
            Term::Argument(index) => self.signature.parameter(*index).ok(),
            Term::Result => self.signature.returned().ok(),
            Term::State(name) => {
                self.all.iter().find(|it| it.properties.name == *name)?.ty.as_ref()
            }
            Term::Compare(..) | Term::IsSaved(_) => None,
            Term::Select(parts) => self.common_type(&parts[1..]),
            _ => self.common_type(term.operands()),
        }
    }

    fn common_type(self, terms: &[Term]) -> Option<&'s ValueType> {
        terms.iter().find_map(|term| self.type_of(term))
    }

    fn check_all(self, terms: &[Term], expected: Option<&ValueType>) -> Result<(), String> {
        terms.iter().try_for_each(|term| self.check(term, expected))
    }

    fn check(self, term: &Term, expected: Option<&ValueType>) -> Result<(), String> {
        let leaf = match term {
            Term::Unknown => return Ok(()),
            Term::Constant(value) => return check_constant(*value, expected),
            Term::Select(parts) => {
                let condition = self.type_of(&parts[0]);
                require_comparable(condition)?;
                self.check(&parts[0], condition)?;
                return self.check_all(&parts[1..], expected);
            }
            Term::Compare(predicate, pair) => {
                let compared = self.common_type(&pair[..]);
                match predicate {
                    IntPredicate::Eq | IntPredicate::Ne => require_comparable(compared)?,
                    _ => require_integer(compared)?,
                }
                require_integer(expected)?;
                return self.check_all(&pair[..], compared);
            }
            Term::Current => {
                format!("the state `{}`", self.state.map_or("", |state| &state.properties.name))
            }
            Term::State(name)
                if self
                    .all
                    .iter()
                    .any(|it| it.properties.name == *name && it.key_parts > Some(0)) =>
            {
                return Err(format!("`{name}` has a key, and so no single value"));
            }
            Term::State(name) => format!("the state `{name}`"),
            Term::IsSaved(index) => {
                return self.signature.parameter(*index).and(require_integer(expected));
            }
            Term::Pointee(index) => {
                self.signature.require_pointer(*index).map(|()| format!("`*arg{index}`"))?
            }
            Term::WhenMade(index) => {
                self.signature.parameter(*index).map(|_| format!("`when_made(arg{index})`"))?
            }
            Term::Argument(index) => {
                self.signature.parameter(*index).map(|_| format!("argument {index}"))?
            }
            Term::Result => self.signature.returned().map(|_| "the result".to_owned())?,
            _ => {
                require_integer(expected)?;
                check_shift(term, expected)?;
                return self.check_all(term.operands(), expected);
            }
        };
        match (self.type_of(term), expected) {
            (Some(found), Some(expected)) if found != expected => Err(format!(
                "{leaf} is `{found}` where `{expected}` is needed; values are never converted"
            )),
            _ => Ok(()),
        }
    }
}

fn require_integer(ty: Option<&ValueType>) -> Result<(), String> {
    match ty {
        None | Some(ValueType::Integer(_)) => Ok(()),
        Some(ty) => Err(format!("this operator is for integers, not for `{ty}`")),
    }
}

fn require_comparable(ty: Option<&ValueType>) -> Result<(), String> {
    require_integer(ty.filter(|&ty| *ty != ValueType::Pointer))
}

/// An oversized shift is poison in LLVM, which a model must not be able to introduce.
fn check_shift(term: &Term, ty: Option<&ValueType>) -> Result<(), String> {
    let Term::Binary(BinaryOp::Shl | BinaryOp::AShr, pair) = term else { return Ok(()) };
    let width = if let Some(ValueType::Integer(width)) = ty { *width } else { 32 };
    match pair[1] {
        Term::Constant(amount) if (0..width.into()).contains(&amount) => Ok(()),
        _ => Err(format!("a shift amount must be a constant from 0 to {}", width - 1)),
    }
}

fn fits_signed(value: i128, width: u32) -> bool {
    matches!(value >> (width - 1), 0 | -1)
}

fn check_constant(value: i128, ty: Option<&ValueType>) -> Result<(), String> {
    match ty {
        None => Ok(()),
        Some(ValueType::Pointer) if value == 0 => Ok(()),
        // A mask is most readable unsigned.
        Some(&ValueType::Integer(width)) if matches!(value >> (width - 1), -1..=1) => Ok(()),
        Some(ty) => Err(format!("{value} is not a value of type `{ty}`")),
    }
}
