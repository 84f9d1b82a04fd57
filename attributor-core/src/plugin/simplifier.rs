//! The registry of call simplifiers.

use std::sync::Arc;

use attributor_ir::{Func, Inst};

use super::{Broker, Term, Transfers};
use crate::Facts;

/// Tells value analysis what calls return. Every default says nothing.
///
/// It is asked afresh after each round of edits, before values are solved, so what it says takes part
/// in their fixpoint. It may read any fact that does not itself rest on values.
///
/// ```
/// use attributor_core::{CallSimplifier, Facts, Simplification, Term};
/// use attributor_ir::{Func, Inst};
///
/// /// `rt_clamp(x)` is `x`, brought into the range of a byte.
/// struct Clamp;
///
/// impl CallSimplifier for Clamp {
///     fn simplify(&self, facts: &Facts<'_>, caller: Func, inst: Inst) -> Option<Simplification> {
///         let callee = facts.runtime_callee(caller, inst)?;
///         let byte = Term::Argument(0).at_least(0).at_most(255);
///         callee.is("rt_clamp", "i32 (i32)").then(|| Simplification::pure(byte))
///     }
/// }
/// ```
#[allow(unused_variables, reason = "the names document the parameters")]
pub trait CallSimplifier: Send + Sync {
    /// What the call `inst` in `caller` returns. The first simplifier that answers decides.
    fn simplify(&self, facts: &Facts<'_>, caller: Func, inst: Inst) -> Option<Simplification> {
        None
    }

    /// How the declaration `func` runs a callback. The call graph waits for this answer, so it must
    /// not ask for [`Facts::program`].
    fn broker(&self, facts: &Facts<'_>, func: Func) -> Option<Broker> {
        None
    }

    /// Hidden variables, and what each instruction does to them. Only the first simplifier that has
    /// any is heard. The engine behind [`HiddenState`](super::HiddenState) plugins is one.
    fn transfers<'f>(&self, facts: &'f Facts<'_>) -> Option<&'f dyn Transfers> {
        None
    }

    /// Whether [`CallSimplifier::simplify`] may answer at all. False saves a walk over the module.
    fn simplifies_calls(&self) -> bool {
        true
    }
}

/// What one call returns.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Simplification {
    /// Its result, in terms of its arguments.
    pub result: Term,
    /// Whether it always returns and does nothing else, so that it is deleted once it is not needed.
    pub is_pure: bool,
}

impl Simplification {
    /// A call that returns `result`, and may do anything besides.
    pub fn new(result: Term) -> Self {
        Self { result, is_pure: false }
    }

    /// A call that only computes `result`.
    pub fn pure(result: Term) -> Self {
        Self { result, is_pure: true }
    }
}

/// The [setting](crate::Settings) that lists the call simplifiers, in the order in which they are asked.
#[derive(Clone, Default)]
pub struct Simplifiers(Vec<Arc<dyn CallSimplifier>>);

impl Simplifiers {
    /// Adds `simplifier` after the others.
    pub fn add(&mut self, simplifier: impl CallSimplifier + 'static) {
        self.0.push(Arc::new(simplifier));
    }

    /// The simplifiers, in order.
    pub fn iter(&self) -> impl Iterator<Item = &dyn CallSimplifier> + Clone {
        self.0.iter().map(Arc::as_ref)
    }
}
