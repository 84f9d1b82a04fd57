//! What flows into a value, with all that does not depend on the solve worked out.

use attributor_core::{Bounded, Position};

use super::offset::Offset;
use super::property::{ValueProperty, improve};

/// The state of a value or an operand, as a function of at most one state that is solved.
#[derive(Clone)]
pub(super) struct Inflow<S> {
    /// What holds in any case.
    pub(super) own: S,
    pub(super) source: Option<Source<S>>,
}

/// A solved value that another is an offset from.
#[derive(Clone)]
pub(super) struct Source<S> {
    pub(super) position: Position,
    /// What holds of it in any case.
    pub(super) known: S,
    pub(super) offset: Offset,
}

impl<S: Bounded + PartialEq> Inflow<S> {
    pub(super) fn constant(own: S) -> Self {
        Self { own, source: None }
    }

    /// The state, if `solved` gives that of the source.
    #[inline]
    pub(super) fn state<P: ValueProperty<State = S>>(
        &self,
        solved: impl FnOnce(Position) -> S,
    ) -> S {
        let mut state: S = self.own.clone();
        if let Some(Source { position, known, offset }) = &self.source {
            improve::<P>(&mut state, || {
                let mut of_root: S = known.clone();
                improve::<P>(&mut of_root, || solved(*position));
                at_offset::<P>(of_root, *offset)
            });
        }
        state
    }
}

pub(super) fn at_offset<P: ValueProperty>(base: P::State, offset: Offset) -> P::State {
    if offset == Offset::ZERO { base } else { P::at_offset(&base, offset) }
}
