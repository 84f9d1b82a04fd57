//! Why a barrier stays, in the words of its remark.

/// What keeps a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Obstacle {
    Conflict,
    UnknownCall,
    Clock,
    Synchronisation,
    Task,
    Reduction,
    BarrierInCallee,
    UnseenBarriers,
    EndlessLoop,
    Callers,
    SharedLocal,
    PrivateArgument,
    UnknownCallers,
    Divergence,
    Cancellation,
    NestedTeam,
    Size,
}

const ADD_NOWAIT: &str = "add `nowait` or remove the barrier, if the threads need not wait here";

impl Obstacle {
    /// The blocker, and what the programmer could change.
    pub(super) fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Conflict => (
                "memory that different threads may use on its two sides",
                "if the arrays are distinct, declare them `restrict`; if each thread keeps to its \
                 own elements, give the loops the same bounds and `schedule(static)`, or add `nowait`",
            ),
            Self::UnknownCall => (
                "a call whose effects are unknown",
                "define the function in this file as `static`, or move the call out of the region",
            ),
            Self::Clock => ("a reading of the clock", "take the time outside the region"),
            Self::Synchronisation => {
                ("a lock, a flush, or an atomic or volatile access next to it", ADD_NOWAIT)
            }
            Self::Task => ("tasks that it may have to finish", ADD_NOWAIT),
            Self::Reduction => ("a reduction next to it", ADD_NOWAIT),
            Self::BarrierInCallee => ("a call next to it that has barriers too", ADD_NOWAIT),
            Self::UnseenBarriers => (
                "unknown calls before and after it, in which some threads may wait instead",
                "define those functions in this file as `static`, or move a call out of the region",
            ),
            Self::EndlessLoop => ("a loop that may not end", "give the loop a counter"),
            Self::Callers => (
                "what the callers of its function do before or after the call",
                "move the construct into the region's own code, or add `nowait`",
            ),
            Self::SharedLocal => (
                "a thread's local variable that others may still use",
                "declare the variable outside the region, or do not pass its address on",
            ),
            Self::PrivateArgument => (
                "a pointer argument that may differ between the threads",
                "pass the same pointers on all threads, or add `nowait`",
            ),
            Self::UnknownCallers => (
                "a function that unknown code may call",
                "make the function and its callers `static`, or optimize the whole program",
            ),
            Self::Divergence => (
                "a barrier under a condition that may differ between the threads",
                "decide it by a value that is the same for all, such as a `firstprivate` one",
            ),
            Self::Cancellation => ("cancellation in its region", ADD_NOWAIT),
            Self::NestedTeam => ("a nested region with an `if` clause", ADD_NOWAIT),
            Self::Size => ("the size of its function", ADD_NOWAIT),
        }
    }
}
