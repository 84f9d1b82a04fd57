//! Why a team ends where it does.

use attributor_core::{Location, Remark, Topic};
use attributor_ir::{Func, Inst, Module};

const NOT_MERGED: Topic = Topic::new("merge-regions", "region-not-merged");

/// What keeps a region from sharing its team with the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    Call,
    Operation,
    Rounding,
    ThreadLocal,
    Clauses,
    State,
    Nested,
    Waits,
    ControlFlow,
    LongCode,
    Stack,
    Function,
    Size,
}

/// A reason, and the instruction that gives it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Blocker(pub(super) Reason, pub(super) Inst);

impl Reason {
    /// The blocker in words, and the advice.
    fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Call => (
                "a call between the regions",
                "move the call before the first region or after the last",
            ),
            Self::Operation => (
                "serial code that a team cannot repeat",
                "move it before the first region or after the last",
            ),
            Self::Rounding => (
                "floating-point code that two threads may round differently",
                "compute the value before the first region, or inside the next",
            ),
            Self::ThreadLocal => (
                "thread-local data that serial code uses",
                "copy it to a local variable before the first region",
            ),
            Self::Clauses => (
                "num_threads, proc_bind or if clauses that may differ",
                "give both regions the same num_threads and proc_bind, and no if clause",
            ),
            Self::State => (
                "a region that may cancel, fork, or change a setting",
                "keep cancellation, nested regions, setters and calls of unknown functions out of the earlier region",
            ),
            Self::Nested => (
                "an enclosing region, in which libomp may give each team another size",
                "write them as one region",
            ),
            Self::Waits => (
                "serial code that shares memory with the regions on both sides",
                "keep the values that it uses in local variables",
            ),
            Self::ControlFlow => (
                "a path that enters or leaves between the regions, or may run none",
                "test the condition once, before the first region",
            ),
            Self::LongCode => (
                "a serial loop or long serial code between the regions",
                "move it out, or make it a parallel loop",
            ),
            Self::Stack => (
                "a local variable that is large, or set up across the regions",
                "declare and set it before the first region",
            ),
            Self::Function => (
                "a function whose code cannot move, or regions with too many variables for the target",
                "put the regions in a plain function of their own, built without a memory sanitizer",
            ),
            Self::Size => ("the size of its function", "split the function"),
        }
    }
}

impl Blocker {
    /// The remark for the region that `fork` starts.
    pub(super) fn remark(self, module: &Module, func: Func, fork: Inst) -> Remark {
        let Self(reason, inst) = self;
        let (blocker, advice) = reason.describe();
        let call = module.function(func).body().and_then(|body| body.call(inst));
        let blocker: String = match call.and_then(|call| module.callee(&call)) {
            Some(callee) if reason == Reason::Call => {
                format!("a call of {} between the regions", module.function_name(callee))
            }
            _ => blocker.to_owned(),
        };
        let message = format!("the next region forks a new team, because of {blocker}");
        Remark::missed(NOT_MERGED, Location::new(module, func, Some(fork)), message)
            .with_note(Location::new(module, func, Some(inst)), "the shared team cannot pass here")
            .blocked_by(blocker)
            .with_advice(advice)
    }
}
