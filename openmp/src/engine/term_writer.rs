//! Writes the code that computes a term at run time.

use attributor_core::Term;
use attributor_ir::{BinaryOp, Builder, CastOp, IntPredicate, Module, Operand, Type};

/// A value, and an `i1` that says whether it means anything.
#[derive(Clone, Copy)]
pub(crate) struct Computed {
    pub(crate) value: Operand,
    pub(crate) is_known: Operand,
}

/// What the leaves of a term stand for at one call.
pub(crate) struct TermWriter<'a> {
    pub(crate) module: &'a Module,
    pub(crate) arguments: &'a [(Operand, Type)],
    pub(crate) result: Option<(Operand, Type)>,
    pub(crate) current: Computed,
    pub(crate) state_type: Type,
}

pub(crate) fn zero(module: &Module, ty: Type) -> Operand {
    if module.is_pointer(ty) { Operand::Null(ty) } else { Operand::Int(ty, 0) }
}

impl TermWriter<'_> {
    /// `term` as a `ty`. The recursion is as deep as the term, which a plugin's author has written.
    pub(crate) fn value(&self, code: &mut Builder<'_>, term: &Term, ty: Type) -> Computed {
        let unknown = Computed { value: zero(self.module, ty), is_known: Operand::FALSE };
        let known = |value: Operand| Computed { value, is_known: Operand::TRUE };
        let typed = |leaf: Option<(Operand, Type)>| {
            leaf.filter(|&(_, own)| own == ty).map_or(unknown, |(value, _)| known(value))
        };
        let width: Option<u32> = self.module.integer_width(ty);
        match (term, width) {
            (Term::Constant(0), _) => known(unknown.value),
            (&Term::Constant(value), Some(width @ ..=128)) => {
                known(Operand::Int(ty, value as u128 & u128::MAX >> (128 - width)))
            }
            (Term::Current, _) if ty == self.state_type => self.current,
            (&Term::Argument(index), _) => typed(self.arguments.get(index as usize).copied()),
            (Term::Result, _) => typed(self.result),
            (&Term::Pointee(index), _)
                if let Some(&(pointer, _)) = self.arguments.get(index as usize) =>
            {
                let pointer: Operand = code.pointer_cast(pointer, ty);
                known(code.load(ty, pointer))
            }
            // Its condition may be what makes the load safe.
            (Term::Select(_), _) if term.walk().any(|it| matches!(it, Term::Pointee(_))) => unknown,
            (Term::Select(parts), _) => {
                let condition: Computed = self.condition(code, &parts[0]);
                let [yes, no] = [1, 2].map(|arm| self.value(code, &parts[arm], ty));
                let is_known: Operand = code.select(condition.value, yes.is_known, no.is_known);
                Computed {
                    value: code.select(condition.value, yes.value, no.value),
                    is_known: code.binary(BinaryOp::And, condition.is_known, is_known),
                }
            }
            (Term::Compare(..), Some(1)) => self.condition(code, term),
            (Term::Compare(..), Some(_)) => {
                let test: Computed = self.condition(code, term);
                Computed { value: code.cast(CastOp::ZExt, test.value, ty), ..test }
            }
            (Term::Binary(op, pair), Some(_)) if is_total(*op, &pair[1]) => {
                self.combine(code, [&pair[0], &pair[1]], ty, |code, a, b| code.binary(*op, a, b))
            }
            (Term::Max(pair) | Term::Min(pair), Some(_)) => {
                let wins = if matches!(term, Term::Max(_)) {
                    IntPredicate::Sgt
                } else {
                    IntPredicate::Slt
                };
                self.combine(code, [&pair[0], &pair[1]], ty, |code, a, b| {
                    let first_wins: Operand = code.icmp(wins, a, b);
                    code.select(first_wins, a, b)
                })
            }
            _ => unknown,
        }
    }

    /// Whether `term` is not 0, as an `i1`.
    pub(crate) fn condition(&self, code: &mut Builder<'_>, term: &Term) -> Computed {
        let (predicate, sides): (IntPredicate, [&Term; 2]) = match term {
            Term::Compare(predicate, pair) => (*predicate, [&pair[0], &pair[1]]),
            _ => (IntPredicate::Ne, [term, &Term::Constant(0)]),
        };
        let ty: Type = sides.iter().find_map(|it| self.type_of(it)).unwrap_or(Type::I64);
        self.combine(code, sides, ty, |code, a, b| code.icmp(predicate, a, b))
    }

    fn combine(
        &self,
        code: &mut Builder<'_>,
        terms: [&Term; 2],
        ty: Type,
        operate: impl FnOnce(&mut Builder<'_>, Operand, Operand) -> Operand,
    ) -> Computed {
        let [a, b] = terms.map(|term| self.value(code, term, ty));
        Computed {
            value: operate(code, a.value, b.value),
            is_known: code.binary(BinaryOp::And, a.is_known, b.is_known),
        }
    }

    /// `None` if the term takes the type of what it is combined with.
    fn type_of(&self, term: &Term) -> Option<Type> {
        match term {
            Term::Argument(index) => Some(self.arguments.get(*index as usize)?.1),
            Term::Result => Some(self.result?.1),
            Term::Current | Term::Pointee(_) => Some(self.state_type),
            Term::Compare(..) => None,
            Term::Select(parts) => parts[1..].iter().find_map(|it| self.type_of(it)),
            _ => term.operands().iter().find_map(|it| self.type_of(it)),
        }
    }
}

/// Whether the operation can neither trap nor give poison.
fn is_total(op: BinaryOp, right: &Term) -> bool {
    use BinaryOp::{AShr, Add, And, LShr, Mul, Or, Shl, Sub, Xor};
    matches!(op, Add | Sub | Mul | And | Or | Xor)
        || matches!((op, right), (Shl | LShr | AShr, Term::Constant(_)))
}
