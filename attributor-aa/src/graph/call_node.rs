//! What the value graph knows about a call.

use attributor_ir::Func;

use super::layout::{Exits, Layout};
use crate::fact_pool::FactId;

/// A call, or the callback that it makes.
///
/// The node's operands are the callee's inputs. If the call can unwind out of the caller, the caller's
/// own outputs at that exit follow. The `Op::Output` nodes stand just before it.
#[derive(Clone, Debug)]
pub(crate) struct CallNode {
    /// The callee's layout if there is a [callee](Self::callee); otherwise just the IR's arguments.
    pub(crate) layout: Layout,
    /// The callee that must hear of the arguments.
    pub(crate) informs: Option<Func>,
    /// The callee whose summary says what the call does.
    pub(crate) follows: Option<Func>,
    /// What the call's attributes and metadata promise about the result.
    pub(crate) promise: FactId,
    /// The argument marked `returned`.
    pub(crate) returned: Option<u16>,
    /// The exits that `noreturn`, `nounwind` and the like leave open.
    pub(crate) allowed_exits: Exits,
    pub(crate) handler: Handler,
    pub(crate) outputs: Outputs,
}

/// Where an exception from a call arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Handler {
    /// The call is no invoke, so the exception leaves the function.
    None,
    /// At a landing pad that takes some exceptions. The search for a handler looks past it, even if it
    /// never resumes.
    Selective,
    /// At a landing pad that takes every exception.
    CatchAll,
    /// At a funclet pad. Under SEH a hardware fault enters it too, even if the callee never unwinds.
    Funclet,
}

/// Whether anything depends on the result or on another output of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outputs {
    Ignored,
    Used,
}

impl CallNode {
    /// The callee whose graph the call is linked with, in either direction.
    #[inline]
    pub(crate) fn callee(&self) -> Option<Func> {
        self.informs.or(self.follows)
    }

    /// Whether an exception from the call can leave the caller without entering a pad.
    #[inline]
    pub(crate) fn unwinds_past(&self) -> bool {
        self.handler != Handler::CatchAll
    }
}
