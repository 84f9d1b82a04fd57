//! The checks of one function, before the functions that they call exist.

use attributor_ir::{Inst, Module, Operand, Patch, Type};

use super::messages::Messages;
use super::runtime::Runtime;

/// Where a check goes, and the instruction whose line it reports.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) before: Inst,
    pub(super) about: Inst,
}

/// What the program does at a place, through the [`Runtime`].
pub(super) enum Action {
    /// Aborts with `claim` unless the `i1` `holds` is true.
    Require { holds: Operand, claim: String },
    /// Marks the function as running, and aborts with `claim` if it already was.
    Enter { claim: String },
    /// Marks the function as not running.
    Leave,
    /// Marks every function as not running.
    Forget,
    /// Records an access, and aborts with `claim` if a recent one overlaps it and should not.
    Touch { touch: Touch, claim: String },
    /// Forgets the recent accesses.
    ForgetAccesses,
}

/// An access, with its alias scopes as bits.
pub(super) struct Touch {
    /// An `i64`.
    pub(super) address: Operand,
    pub(super) scope: u64,
    pub(super) apart_from: u64,
    pub(super) is_write: bool,
}

impl Action {
    fn claim(&self) -> Option<&str> {
        match self {
            Self::Require { claim, .. } | Self::Enter { claim } | Self::Touch { claim, .. } => {
                Some(claim)
            }
            Self::Leave | Self::Forget | Self::ForgetAccesses => None,
        }
    }
}

pub(super) struct Plan {
    /// Computes the conditions. At each place they all come before the actions.
    pub(super) patch: Patch,
    pub(super) actions: Vec<(Place, Action)>,
}

impl Plan {
    pub(super) fn is_empty(&self) -> bool {
        self.actions.is_empty() && self.patch.is_empty()
    }

    pub(super) fn tracks_accesses(&self) -> bool {
        self.actions.iter().any(|(_, action)| matches!(action, Action::ForgetAccesses))
    }

    pub(super) fn add_messages(&self, module: &Module, messages: &mut Messages) {
        messages.add(&module.function_name(self.patch.func()));
        for claim in self.actions.iter().filter_map(|(_, action)| action.claim()) {
            messages.add(claim);
        }
    }

    /// The patch with the calls of `runtime`. `messages` has those of this plan.
    pub(super) fn into_patch(
        self,
        module: &Module,
        runtime: &Runtime,
        messages: &Messages,
    ) -> Patch {
        let Self { mut patch, actions } = self;
        let func = patch.func();
        let number = |number: u32| Operand::Int(Type::I32, number.into());
        let name = number(messages.offset(&module.function_name(func)));
        let slot = [number(func.index() as u32)];
        for (place, action) in actions {
            let mut code = patch.before(place.before);
            let (holds, claim) = match action {
                Action::Require { holds, claim } => (holds, claim),
                Action::Enter { claim } => (code.call(runtime.enter, &slot), claim),
                Action::Leave => {
                    code.call(runtime.leave, &slot);
                    continue;
                }
                Action::Touch { touch, claim } => {
                    let bits = |bits: u64| Operand::Int(Type::I64, bits.into());
                    let is_write = Operand::Int(Type::I1, touch.is_write.into());
                    let access =
                        [touch.address, bits(touch.scope), bits(touch.apart_from), is_write];
                    (code.call(runtime.accesses().touch, &access), claim)
                }
                Action::ForgetAccesses => {
                    code.call(runtime.accesses().forget, &[]);
                    continue;
                }
                Action::Forget => {
                    code.call(runtime.forget, &[]);
                    continue;
                }
            };
            let line = number(module.source_line(func, place.about));
            code.call(runtime.check, &[holds, name, line, number(messages.offset(&claim))]);
        }
        patch
    }
}
